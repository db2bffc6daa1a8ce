//! Prepares and runs the unit tests and the system tests.

use crate::{dist, package, sycl, tools};
use anyhow::Result;
use xshell::{Shell, cmd};

/// These packages have the same features under test as in `target/dist`, so cargo reuses that build for them.
/// The SDK is left out because its model checker turns on more features of `tracing`.
const AS_IN_DIST: [&str; 4] = [
    "--release",
    "--workspace",
    "--exclude=xtask",
    "--exclude=ur-adapter-sdk",
];

pub fn run(sh: &Shell, with_sycl: bool, filter: Option<&str>) -> Result<()> {
    install_beside_the_build(sh)?;
    package::pack(sh)?;
    if with_sycl {
        tools::install_sycl(sh)?;
        sycl::build(sh, sycl::Target::Spirv, "")?;
        sycl::build(sh, sycl::Target::Nvidia, "vector_add")?;
    }
    // The examples are the faulty adapters that the system tests load.
    cmd!(sh, "cargo build {AS_IN_DIST...} --examples").run()?;
    let unit = cmd!(
        sh,
        "cargo test --workspace --exclude=ur-conformance --no-fail-fast -- {filter...}"
    )
    .run();
    let system = cmd!(
        sh,
        "cargo test {AS_IN_DIST...} --test system -- {filter...}"
    )
    .run();
    Ok(unit.and(system)?)
}

/// pip keeps at most one core busy, so the build runs meanwhile.
fn install_beside_the_build(sh: &Shell) -> Result<()> {
    let installer = sh.clone();
    let installing = std::thread::spawn(move || tools::install_oneapi(&installer));
    let built = dist::build(sh);
    installing
        .join()
        .expect("the installer only runs commands")
        .and(built)
}
