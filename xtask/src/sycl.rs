//! Compiles the SYCL programs into `target/sycl/<target>`.

use crate::root;
use crate::tools::COMPILER;
use anyhow::Result;
use std::path::Path;
use xshell::{Shell, cmd};

#[derive(Clone, Copy)]
pub enum Target {
    Spirv,
    Nvidia,
}

/// Each output, its source, and its own flags.
const PROGRAMS: &[(&str, &str, &[&str])] = &[
    ("language", "conformance/sycl/language.cpp", &["-fsycl-device-code-split=per_kernel"]),
    ("globals", "conformance/sycl/globals.cpp", &[]),
    ("runtime", "conformance/sycl/runtime.cpp", &["-pthread"]),
    ("founding", "conformance/sycl/founding.cpp", &["-ldl"]),
    ("plugin_1.so", "conformance/sycl/plugin.cpp", &["-shared", "-fPIC", "-DVALUE=1111"]),
    ("plugin_2.so", "conformance/sycl/plugin.cpp", &["-shared", "-fPIC", "-DVALUE=2222"]),
    ("vector_add", "examples/vector_add.cpp", &[]),
    ("unlinked.o", "examples/vector_add.cpp", &["-c"]),
];

fn is_current(output: &str, source: &str) -> bool {
    let time = |file: &str| root().join(file).metadata().and_then(|about| about.modified()).ok();
    [source, "conformance/sycl/checks.hpp", file!()].into_iter().all(|input| time(output) > time(input))
}

/// Builds the programs whose names start with `only`.
pub fn build(sh: &Shell, target: Target, only: &str) -> Result<()> {
    let prefix = root().join(COMPILER);
    let (icpx, toolkit) = (prefix.join("bin/icpx"), format!("--cuda-path={}/cuda", prefix.display()));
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
    let common = ["-O2", "-fp-model=precise", "-static-intel", "-Wno-deprecated-declarations"];
    let libraries = format!("-Wl,-rpath,{}", prefix.join("lib").display());
    for &(name, source, flags) in PROGRAMS.iter().filter(|program| program.0.starts_with(only)) {
        let (output, target_flags) = (format!("{folder}/{name}"), &target_flags);
        if !is_current(&output, source) {
            let link = (Path::new(name).extension() != Some("o".as_ref())).then_some(&libraries);
            cmd!(sh, "{icpx} -fsycl {common...} {target_flags...} {source} {flags...} {link...} -o {output}")
                .run()?;
        }
    }
    if only.is_empty() {
        // The classic mistake: compiled with -fsycl, linked without.
        cmd!(sh, "{icpx} -static-intel {folder}/unlinked.o -lsycl {libraries} -o {folder}/unlinked")
            .quiet()
            .run()?;
    }
    Ok(())
}
