//! `cargo xtask test`: prepares and runs the unit tests and the system tests.
//!
//! The system tests use the installed tree, real drivers and real clients, and build none of them.
//! So this module first builds and installs all of those. The unit tests are not optimised, and the
//! system tests reuse the optimised build of `target/dist`.

use crate::{dist, frozen, fuzz, onemkl, package, sycl, tools};
use anyhow::Result;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Options {
    /// Also install the SYCL compiler and PoCL 7.1 (4 GB, needs micromamba)
    #[arg(long)]
    sycl: bool,
    /// Fail a test whose driver or tool is missing, instead of ignoring it
    #[arg(long)]
    require_tools: bool,
    /// Run only tests whose names contain this
    filter: Option<String>,
}

/// These packages have the same features under test as in `target/dist`, so cargo reuses that build
/// for them. The SDK is left out because its model checker turns on more features of `tracing`.
const AS_IN_DIST: [&str; 4] = [
    "--release",
    "--workspace",
    "--exclude=xtask",
    "--exclude=ur-adapter-sdk",
];

/// `conformance/system/fuzz.rs` has the same number.
const FUZZ_SEEDS: usize = 10;

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    prepare(sh, options)?;
    if options.require_tools {
        sh.set_var("SYSTEM_TEST_REQUIRE_TOOLS", "1");
    }
    // The system tests run even if a unit test fails, so that one run shows every failure.
    let filter = options.filter.as_deref();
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
    unit?;
    system?;
    Ok(())
}

fn prepare(sh: &Shell, options: &Options) -> Result<()> {
    frozen::fetch_missing_commits(sh)?;
    install_beside_the_build(sh)?;
    package::pack(sh)?;
    onemkl::build_without_icpx(sh)?;
    if options.sycl {
        tools::install_sycl(sh)?;
        onemkl::build(sh, tools::COMPILER_RELEASE, onemkl::TESTS)?;
        sycl::build(sh, sycl::Target::Spirv, sycl::Programs::All)?;
        sycl::build(sh, sycl::Target::Nvidia, sycl::Programs::Only("vector_add"))?;
        fuzz::build_campaign(sh, "target/fuzz/slice", FUZZ_SEEDS)?;
    }
    // The examples are the faulty adapters that the system tests load.
    cmd!(sh, "cargo build {AS_IN_DIST...} --examples").run()?;
    Ok(())
}

/// pip keeps at most one core busy, so the build runs meanwhile.
fn install_beside_the_build(sh: &Shell) -> Result<()> {
    let installer = sh.clone();
    let installing = std::thread::spawn(move || tools::install_oneapi(&installer));
    let built = dist::build(sh);
    installing
        .join()
        .expect("the installer only runs commands")?;
    built
}
