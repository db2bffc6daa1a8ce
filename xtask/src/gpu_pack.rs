//! `cargo xtask gpu-pack`: packs every check that needs an NVIDIA GPU into one archive.
//!
//! The machine that runs it has no Rust and no oneAPI, so every program is compiled here, and the
//! compiler's libsycl goes along. `conformance/gpu-checks.sh` knows the names in the archive.

use crate::sycl::{self, Programs, Target};
use crate::tools::{self, COMPILER_RELEASE};
use crate::{dist, fuzz, oneapi, onemkl, package, root};
use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

const PACK: &str = "target/gpu-pack";
const FUZZ_SEEDS: usize = 200;

/// What is copied into the pack as it is.
const CONTENTS: &[&str] = &[
    "target/dist",
    "target/sycl/nvptx64",
    "target/sycl/spir64",
    fuzz::PROGRAM,
    "conformance/gpu-checks.sh",
    "conformance/suite/expected-skips",
];

pub fn build(sh: &Shell, architecture: &str) -> Result<()> {
    tools::install_oneapi(sh)?;
    tools::install_sycl(sh)?;
    dist::build(sh)?;
    package::pack(sh)?;
    sycl::build(sh, Target::Nvidia, Programs::All)?;
    sycl::build(sh, Target::Spirv, Programs::All)?;

    sh.remove_path(PACK)?;
    sh.create_dir(PACK)?;
    cmd!(sh, "cp -a {CONTENTS...} {PACK}").run()?;
    for file in sh.read_dir(package::OUTPUT)? {
        if file.extension() == Some("whl".as_ref()) {
            sh.copy_file(file, PACK)?;
        }
    }
    fuzz::build_campaign(sh, &format!("{PACK}/campaign"), FUZZ_SEEDS)?;
    sycl::build_benchmark(sh, architecture, &format!("{PACK}/speed"))?;
    compile_c_hosts(sh)?;
    copy_libsycl(sh)?;
    let vulkan = tools::install_vulkan(sh)?;
    sycl::build_vulkan_program(sh, architecture, &vulkan, &format!("{PACK}/vulkan"))?;
    sh.copy_file(vulkan.join("lib/libvulkan.so.1"), format!("{PACK}/oneapi"))?;
    compile_newest_extensions(sh)?;
    cmd!(sh, "tar -czf {PACK}.tar.gz -C target gpu-pack").run()?;
    add_onemkl(sh)?;
    cmd!(sh, "tar -czf {PACK}-mkl.tar.gz -C target gpu-pack/mkl").run()?;
    println!("on the GPU machine, unpack both archives and run gpu-pack/gpu-checks.sh");
    Ok(())
}

/// Adds the programs that call oneMKL, its libraries, and the results that it gives on the CPU. The
/// libraries are large, so all this has an archive of its own.
fn add_onemkl(sh: &Shell) -> Result<()> {
    let release = COMPILER_RELEASE;
    let programs = [onemkl::TESTS, &["kernels", "speed"]].concat();
    onemkl::build(sh, release, &programs)?;
    let folder = sh.create_dir(format!("{PACK}/mkl"))?;
    let libraries = sh.create_dir(folder.join("lib"))?;
    let mut files = std::collections::BTreeSet::new();
    for program in programs {
        sh.copy_file(format!("{}/{program}", onemkl::folder(release)), &folder)?;
        files.extend(onemkl::libraries(release, program)?);
    }
    // oneMKL opens these for the work that it does on the host, such as seeding an engine.
    for name in ["def", "vml_def"] {
        files.insert(onemkl::library(release, name)?);
    }
    // This release's oneMKL links OpenCL.
    let runtime = tools::prefix(release).join("lib");
    files.insert(runtime.join("libOpenCL.so.1"));
    for file in files {
        sh.copy_file(file, &libraries)?;
    }
    for script in sh.read_dir("conformance/programs/python")? {
        if script.extension() == Some("py".as_ref()) {
            sh.copy_file(script, &folder)?;
        }
    }

    let results = sh.create_dir(folder.join("results"))?;
    let library_path = std::env::join_paths([tools::onemkl_prefix(release).join("lib"), runtime])?;
    for program in ["blas", "lapack", "transforms"] {
        sh.cmd(folder.join(program))
            .env("LD_LIBRARY_PATH", &library_path)
            .env("OCL_ICD_VENDORS", root().join("target/tools/icd/intel"))
            .env("ONEAPI_DEVICE_SELECTOR", "opencl:cpu")
            .env("RECORD_RESULTS", &results)
            .run()?;
    }
    Ok(())
}

/// Reads an architecture as nvcc writes it (`sm_90`), or as a compute capability (`9.0`).
pub fn architecture(text: &str) -> Result<String> {
    let text = text.trim().to_lowercase();
    let number = text.trim_start_matches("sm_").replace('.', "");
    ensure!(
        number.starts_with(|first: char| first.is_ascii_digit()),
        "write it as sm_90 or 9.0"
    );
    Ok(format!("sm_{number}"))
}

/// Compiles the C example against our header, and again against Intel's.
fn compile_c_hosts(sh: &Shell) -> Result<()> {
    let source = "examples/vector_add.c";
    let intel = tools::prefix(&oneapi::V2026_2).join("include/unified-runtime");
    cmd!(
        sh,
        "cc -Itarget/dist/include {source} -o {PACK}/vector_add -ldl"
    )
    .run()?;
    cmd!(sh, "cc -I{intel} {source} -o {PACK}/vector_add_intel -ldl").run()?;
    Ok(())
}

/// This program has no kernels, so it needs only the headers and the libsycl of its release.
fn compile_newest_extensions(sh: &Shell) -> Result<()> {
    let release = &oneapi::V2026_2;
    let prefix = tools::prefix(release);
    let libsycl = prefix.join(format!("lib/libsycl.so.{}", release.libsycl_version));
    let headers = prefix.join("include");
    let source = "conformance/programs/sycl/extensions_2026.cpp";
    cmd!(
        sh,
        "c++ -std=c++17 -w -I{headers} {source} {libsycl} -o {PACK}/extensions_2026"
    )
    .run()?;
    sh.copy_file(libsycl, format!("{PACK}/oneapi"))?;
    Ok(())
}

/// Copies libsycl, with the device libraries that it reads from its own folder.
fn copy_libsycl(sh: &Shell) -> Result<()> {
    let destination = sh.create_dir(format!("{PACK}/oneapi"))?;
    let soname = format!("libsycl.so.{}", COMPILER_RELEASE.libsycl_version);
    for file in sh.read_dir(tools::prefix(COMPILER_RELEASE).join("lib"))? {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_device_library = name.starts_with("libsycl-fallback") && name.ends_with(".spv");
        if name == soname || is_device_library {
            sh.copy_file(&file, &destination)?;
        }
    }
    Ok(())
}
