//! Packs every check that needs an NVIDIA GPU into one archive, for a machine with no Rust and no oneAPI.

use crate::sycl::{self, Target};
use crate::tools::{self, COMPILER};
use anyhow::Result;
use xshell::{Shell, cmd};

const PACK: &str = "target/gpu-pack";

pub fn build(sh: &Shell) -> Result<()> {
    tools::install_oneapi(sh)?;
    tools::install_sycl(sh)?;
    crate::dist::build(sh)?;
    sycl::build(sh, Target::Nvidia, "")?;
    sh.remove_path(PACK)?;
    sh.create_dir(format!("{PACK}/oneapi"))?;
    cmd!(sh, "cp -a target/dist target/sycl/nvptx64 conformance/gpu-checks.sh {PACK}").run()?;
    let intel_header = "-Itarget/tools/oneapi-2026.2/include/unified-runtime";
    for (name, header) in [("vector_add", "-Itarget/dist/include"), ("vector_add_intel", intel_header)] {
        cmd!(sh, "cc {header} examples/vector_add.c -o {PACK}/{name} -ldl").run()?;
    }
    sh.copy_file(format!("{COMPILER}/lib/libsycl.so.8"), format!("{PACK}/oneapi"))?;
    cmd!(sh, "tar -czf {PACK}.tar.gz -C target gpu-pack").run()?;
    println!("on the GPU machine: tar -xzf gpu-pack.tar.gz && gpu-pack/gpu-checks.sh");
    Ok(())
}
