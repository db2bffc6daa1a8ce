//! Compiles the SYCL programs into `target/sycl/<target>`.
//!
//! The compiler is slow, so programs are compiled side by side, and only when they are older than
//! their source, the shared header or this file.

use crate::root;
use crate::tools::{self, COMPILER_RELEASE};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use xshell::{Cmd, Shell, cmd};

const SOURCES: &str = "conformance/programs/sycl";

/// Built for NVIDIA's target, these programs would test the compiler and nothing of ours.
const ONLY_FOR_SPIRV: &[&str] = &[
    "builtins",
    "groups",
    "lowering",
    "mistakes",
    "sanitized",
    "unoptimised",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Spirv,
    Nvidia,
}

impl Target {
    fn folder(self) -> &'static str {
        match self {
            Self::Spirv => "target/sycl/spir64",
            Self::Nvidia => "target/sycl/nvptx64",
        }
    }

    fn flags(self) -> Vec<String> {
        let toolkit = tools::prefix(COMPILER_RELEASE).join("cuda");
        match self {
            Self::Spirv => Vec::new(),
            Self::Nvidia => vec![
                "-fsycl-targets=nvptx64-nvidia-cuda".into(),
                "-Xsycl-target-backend".into(),
                "--cuda-gpu-arch=sm_80".into(),
                format!("--cuda-path={}", toolkit.display()),
            ],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Programs {
    All,
    Only(&'static str),
}

struct Program {
    output: &'static str,
    /// Relative to the checkout.
    source: String,
    flags: &'static [&'static str],
}

fn programs() -> Vec<Program> {
    let test = |output, source, flags| Program {
        output,
        source: format!("{SOURCES}/{source}"),
        flags,
    };
    let example = |output, flags| Program {
        output,
        source: "examples/vector_add.cpp".into(),
        flags,
    };
    let split = &["-fsycl-device-code-split=per_kernel"][..];
    vec![
        test("language", "language.cpp", split),
        test("builtins", "builtins.cpp", split),
        test("groups", "groups.cpp", &[]),
        test("lowering", "lowering.cpp", &[]),
        test("unoptimised", "lowering.cpp", &["-O0", "-g"]),
        test("assertion", "assertion.cpp", &[]),
        // This restores icpx's default.
        test(
            "fast_math",
            "fast_math.cpp",
            &["-fp-model=fast", "-Wno-overriding-option"],
        ),
        test("globals", "globals.cpp", &[]),
        test(
            "mistakes",
            "mistakes.cpp",
            &["-g", "--offload-compress", "-fsycl-device-code-split=off"],
        ),
        test("images", "images.cpp", &[]),
        test("bindless", "bindless.cpp", &[]),
        test("graphs", "graphs.cpp", &[]),
        test("runtime", "runtime.cpp", &["-pthread"]),
        test("founding", "founding.cpp", &["-ldl"]),
        test(
            "plugin_1.so",
            "plugin.cpp",
            &["-shared", "-fPIC", "-DVALUE=1111"],
        ),
        test(
            "plugin_2.so",
            "plugin.cpp",
            &["-shared", "-fPIC", "-DVALUE=2222"],
        ),
        example("vector_add", &[]),
        test(
            "sanitized",
            "overflow.cpp",
            &["-g", "-O0", "-Xarch_device", "-fsanitize=address"],
        ),
        example("unlinked.o", &["-c", "-Wno-unused-command-line-argument"]),
    ]
}

pub fn build(sh: &Shell, target: Target, wanted: Programs) -> Result<()> {
    let prefix = tools::prefix(COMPILER_RELEASE);
    let icpx = prefix.join("bin/icpx");
    let rpath = format!("-Wl,-rpath,{}", prefix.join("lib").display());
    let folder = target.folder();
    sh.create_dir(folder)?;

    let mut compilations = Vec::new();
    for program in programs() {
        let is_wanted = wanted == Programs::All || wanted == Programs::Only(program.output);
        let is_pointless = target == Target::Nvidia && ONLY_FOR_SPIRV.contains(&program.output);
        let output = format!("{folder}/{}", program.output);
        if !is_wanted || is_pointless || is_up_to_date(&output, &[&program.source, file!()]) {
            continue;
        }
        // Intel's own maths libraries are linked in, so that a program needs only libsycl.
        let mut compile = cmd!(sh, "{icpx} -fsycl -O2 -fp-model=precise -static-intel")
            .arg("-Wno-deprecated-declarations")
            .args(target.flags())
            .arg(&program.source)
            .args(program.flags);
        if !output.ends_with(".o") {
            compile = compile.arg(&rpath);
        }
        let command = compile.args(["-o", &output]).into();
        compilations.push(Compilation { output, command });
    }
    run_on_all_cores(compilations)?;

    if wanted == Programs::All {
        // `urinfo --inspect` must recognise this mistake: compiled with -fsycl, linked without.
        cmd!(
            sh,
            "{icpx} -static-intel {folder}/unlinked.o -lsycl {rpath} -o {folder}/unlinked"
        )
        .quiet()
        .run()?;
    }
    Ok(())
}

/// The command for a program that holds both SPIR-V and code for GPUs of this architecture.
fn for_both_targets<'a>(sh: &'a Shell, architecture: &str, source: &str, output: &str) -> Cmd<'a> {
    let prefix = tools::prefix(COMPILER_RELEASE);
    let icpx = prefix.join("bin/icpx");
    let toolkit = prefix.join("cuda");
    cmd!(
        sh,
        "{icpx} -fsycl -static-intel {SOURCES}/{source} -o {output}"
    )
    .arg("-fsycl-targets=nvptx64-nvidia-cuda,spir64")
    .arg("-Xsycl-target-backend=nvptx64-nvidia-cuda")
    .arg(format!("--cuda-gpu-arch={architecture}"))
    .arg(format!("--cuda-path={}", toolkit.display()))
}

/// Compiles the speed benchmark as a user would, with icpx's default flags.
pub fn build_benchmark(sh: &Shell, architecture: &str, output: &str) -> Result<()> {
    for_both_targets(sh, architecture, "speed.cpp", output)
        // The host pass cannot unroll the kernels' loops, and would say so for each.
        .arg("-Wno-pass-failed")
        .arg("-Wno-deprecated-declarations")
        .run()?;
    Ok(())
}

/// Compiles the program that shares memory with the Vulkan in this prefix. It needs a GPU to run.
pub fn build_vulkan_program(
    sh: &Shell,
    architecture: &str,
    vulkan: &Path,
    output: &str,
) -> Result<()> {
    for_both_targets(sh, architecture, "vulkan.cpp", output)
        .args(["-std=c++20", "-idirafter"])
        .arg(vulkan.join("include"))
        .arg(vulkan.join("lib/libvulkan.so.1"))
        .run()?;
    Ok(())
}

/// Every program also depends on `checks.hpp`.
pub fn is_up_to_date(output: &str, inputs: &[&str]) -> bool {
    // A missing file has no time, which compares as older than any.
    let modified = |file: &str| root().join(file).metadata().ok()?.modified().ok();
    let is_older = |input: &str| modified(input) < modified(output);
    is_older(&format!("{SOURCES}/checks.hpp")) && inputs.iter().all(|input| is_older(input))
}

pub struct Compilation {
    pub output: String,
    pub command: Command,
}

pub fn run_on_all_cores(compilations: Vec<Compilation>) -> Result<()> {
    let waiting = Mutex::new(compilations.into_iter());
    let take_next = || waiting.lock().expect("the lock is held only here").next();
    let work = || {
        while let Some(Compilation {
            output,
            mut command,
        }) = take_next()
        {
            eprintln!("compiling {output}");
            ensure!(command.status()?.success(), "{command:?} fails");
        }
        Ok(())
    };
    let cores = thread::available_parallelism()?.get();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        for worker in workers {
            worker.join().expect("a worker only waits for commands")?;
        }
        Ok(())
    })
}
