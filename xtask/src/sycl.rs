//! Compiles the SYCL programs into `target/sycl/<target>`.

use crate::root;
use crate::tools::COMPILER;
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use xshell::{Shell, cmd};

#[derive(Clone, Copy)]
pub enum Target {
    Spirv,
    Nvidia,
}

/// Each output, its source, and its own flags.
const PROGRAMS: &[(&str, &str, &[&str])] = &[
    (
        "language",
        "conformance/programs/sycl/language.cpp",
        &["-fsycl-device-code-split=per_kernel"],
    ),
    (
        "builtins",
        "conformance/programs/sycl/builtins.cpp",
        &["-fsycl-device-code-split=per_kernel"],
    ),
    ("assertion", "conformance/programs/sycl/assertion.cpp", &[]),
    (
        "speed",
        "conformance/programs/sycl/speed.cpp",
        &["-ffp-contract=fast", "-Wno-overriding-option"],
    ),
    ("globals", "conformance/programs/sycl/globals.cpp", &[]),
    (
        "runtime",
        "conformance/programs/sycl/runtime.cpp",
        &["-pthread"],
    ),
    (
        "founding",
        "conformance/programs/sycl/founding.cpp",
        &["-ldl"],
    ),
    (
        "plugin_1.so",
        "conformance/programs/sycl/plugin.cpp",
        &["-shared", "-fPIC", "-DVALUE=1111"],
    ),
    (
        "plugin_2.so",
        "conformance/programs/sycl/plugin.cpp",
        &["-shared", "-fPIC", "-DVALUE=2222"],
    ),
    ("vector_add", "examples/vector_add.cpp", &[]),
    (
        "unlinked.o",
        "examples/vector_add.cpp",
        &["-c", "-Wno-unused-command-line-argument"],
    ),
];

fn is_current(output: &str, source: &str) -> bool {
    let time = |file: &str| {
        root()
            .join(file)
            .metadata()
            .and_then(|about| about.modified())
            .ok()
    };
    [source, "conformance/programs/sycl/checks.hpp", file!()]
        .into_iter()
        .all(|input| time(output) > time(input))
}

fn run_on_all_cores(commands: Vec<(String, Command)>) -> Result<()> {
    let waiting = Mutex::new(commands.into_iter());
    let work = || {
        std::iter::from_fn(|| waiting.lock().ok()?.next()).try_for_each(|(output, mut command)| {
            eprintln!("compiling {output}");
            ensure!(command.status()?.success(), "{command:?} fails");
            Ok(())
        })
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..std::thread::available_parallelism()?.get())
            .map(|_| scope.spawn(work))
            .collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("a worker only waits for commands"))
    })
}

/// Builds the programs whose names start with `only`. The built-in functions for NVIDIA are the compiler's own.
pub fn build(sh: &Shell, target: Target, only: &str) -> Result<()> {
    let prefix = root().join(COMPILER);
    let (icpx, toolkit) = (
        prefix.join("bin/icpx"),
        format!("--cuda-path={}/cuda", prefix.display()),
    );
    let (folder, target_flags) = match target {
        Target::Spirv => ("target/sycl/spir64", vec![]),
        Target::Nvidia => (
            "target/sycl/nvptx64",
            vec![
                "-fsycl-targets=nvptx64-nvidia-cuda",
                "-Xsycl-target-backend",
                "--cuda-gpu-arch=sm_80",
                &toolkit,
            ],
        ),
    };
    sh.create_dir(folder)?;
    // Intel's own maths libraries are linked in, so that a program needs only libsycl.
    let common = [
        "-O2",
        "-fp-model=precise",
        "-static-intel",
        "-Wno-deprecated-declarations",
    ];
    let libraries = format!("-Wl,-rpath,{}", prefix.join("lib").display());
    let is_wanted = |name: &str| {
        name.starts_with(only) && !matches!((target, name), (Target::Nvidia, "builtins"))
    };
    let mut compilations = Vec::new();
    for &(name, source, flags) in PROGRAMS.iter().filter(|program| is_wanted(program.0)) {
        let (output, target_flags) = (format!("{folder}/{name}"), &target_flags);
        if !is_current(&output, source) {
            let link = (Path::new(name).extension() != Some("o".as_ref())).then_some(&libraries);
            let compile = cmd!(
                sh,
                "{icpx} -fsycl {common...} {target_flags...} {source} {flags...} {link...} -o {output}"
            );
            compilations.push((output.clone(), Command::from(compile)));
        }
    }
    run_on_all_cores(compilations)?;
    if only.is_empty() {
        // The classic mistake: compiled with -fsycl, linked without.
        cmd!(
            sh,
            "{icpx} -static-intel {folder}/unlinked.o -lsycl {libraries} -o {folder}/unlinked"
        )
        .quiet()
        .run()?;
    }
    Ok(())
}
