//! Packs every check that needs an NVIDIA GPU into one archive, for a machine with no Rust and no oneAPI.

use crate::sycl::{self, Target};
use crate::tools::{self, COMPILER_RELEASE};
use anyhow::Result;
use xshell::{Shell, cmd};

const PACK: &str = "target/gpu-pack";

pub fn build(sh: &Shell) -> Result<()> {
    tools::install_oneapi(sh)?;
    tools::install_sycl(sh)?;
    crate::dist::build(sh)?;
    sycl::build(sh, Target::Nvidia, "")?;
    sycl::build(sh, Target::Spirv, "")?;
    sh.remove_path(PACK)?;
    sh.create_dir(format!("{PACK}/oneapi"))?;
    cmd!(
        sh,
        "cp -a target/dist target/sycl/nvptx64 target/sycl/spir64 conformance/gpu-checks.sh conformance/suite/expected-skips {PACK}"
    )
    .run()?;
    let intel_header = "-Itarget/tools/oneapi-2026.2/include/unified-runtime";
    for (name, header) in [
        ("vector_add", "-Itarget/dist/include"),
        ("vector_add_intel", intel_header),
    ] {
        cmd!(
            sh,
            "cc {header} examples/vector_add.c -o {PACK}/{name} -ldl"
        )
        .run()?;
    }
    let is_needed = |name: &str| {
        name == "libsycl.so.8" || name.starts_with("libsycl-fallback") && name.ends_with(".spv")
    };
    for file in sh.read_dir(tools::prefix(COMPILER_RELEASE).join("lib"))? {
        if file
            .file_name()
            .is_some_and(|name| is_needed(&name.to_string_lossy()))
        {
            sh.copy_file(file, format!("{PACK}/oneapi"))?;
        }
    }
    cmd!(sh, "tar -czf {PACK}.tar.gz -C target gpu-pack").run()?;
    println!("on the GPU machine: tar -xzf gpu-pack.tar.gz && gpu-pack/gpu-checks.sh");
    Ok(())
}
