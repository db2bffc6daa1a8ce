//! Compiles the programs of `conformance/programs/mkl` into `target/mkl/<release>`.
//!
//! They have no kernels of their own. So for the releases whose compiler we lack, the system's C++
//! compiler builds them from the headers.

use crate::oneapi::{self, OneApi};
use crate::sycl::{Compilation, is_up_to_date, run_on_all_cores};
use crate::tools::{self, COMPILER_RELEASE};
use anyhow::{Context, Result};
use std::path::PathBuf;
use xshell::{Shell, cmd};

const SOURCES: &str = "conformance/programs/mkl";

/// The programs that `conformance/system/mkl.rs` runs.
pub const TESTS: &[&str] = &["blas", "lapack", "transforms", "calls"];
/// Those that depend on more of a release than the names of its symbols.
const ABOUT_THE_ABI: &[&str] = &["transforms", "calls"];

pub fn folder(release: &OneApi) -> String {
    format!("target/mkl/{}", release.name)
}

/// The libraries of oneMKL's that a program links.
pub fn libraries(release: &OneApi, program: &str) -> Result<Vec<PathBuf>> {
    let domains = match program {
        "kernels" => &["sycl_vm", "sycl_rng"][..],
        _ => &["sycl_blas", "sycl_lapack", "sycl_dft", "sycl_sparse"],
    };
    let names = domains.iter().chain(&["intel_ilp64", "sequential", "core"]);
    names.map(|name| library(release, name)).collect()
}

/// The wheels have each library only under its soname, whose number differs between releases.
pub fn library(release: &OneApi, name: &str) -> Result<PathBuf> {
    let folder = tools::onemkl_prefix(release).join("lib");
    let start = format!("libmkl_{name}.so.");
    let mut files = folder.read_dir()?.flatten();
    let file = files.find(|file| file.file_name().to_string_lossy().starts_with(&start));
    Ok(file
        .with_context(|| format!("there is no {start}*"))?
        .path())
}

/// Builds the tests for the releases that come from pip.
pub fn build_without_icpx(sh: &Shell) -> Result<()> {
    build(sh, &oneapi::V2026_1, ABOUT_THE_ABI)?;
    build(sh, &oneapi::V2026_2, TESTS)
}

pub fn build(sh: &Shell, release: &OneApi, programs: &[&str]) -> Result<()> {
    tools::install_onemkl(sh, release)?;
    let prefix = tools::prefix(release);
    let folder = folder(release);
    sh.create_dir(&folder)?;
    let mut compilations = Vec::new();
    for program in programs {
        let source = format!("{SOURCES}/{program}.cpp");
        let output = format!("{folder}/{program}");
        if is_up_to_date(
            &output,
            &[&source, &format!("{SOURCES}/trial.hpp"), file!()],
        ) {
            continue;
        }
        let compiler = if release == COMPILER_RELEASE {
            cmd!(sh, "{prefix}/bin/icpx -fsycl -static-intel {source}")
        } else {
            let libsycl = format!("lib/libsycl.so.{}", release.libsycl_version);
            cmd!(
                sh,
                "c++ -std=c++17 -I{prefix}/include {source} {prefix}/{libsycl}"
            )
        };
        let optimisation = if *program == "speed" { "-O2" } else { "-O0" };
        let command = compiler
            .args([
                optimisation,
                "-w",
                "-pthread",
                "-DMKL_ILP64",
                "-o",
                &output,
                "-I",
            ])
            .arg(tools::onemkl_prefix(release).join("include"))
            // oneMKL's libraries do not say that they need each other.
            .arg("-Wl,--no-as-needed,--allow-shlib-undefined")
            .args(libraries(release, program)?)
            .into();
        compilations.push(Compilation { output, command });
    }
    run_on_all_cores(compilations)
}
