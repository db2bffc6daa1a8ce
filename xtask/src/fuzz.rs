//! `cargo xtask fuzz`: runs `ur-fuzz`, the translator's differential fuzzer, with the tools that it
//! needs. This also builds the fixed campaigns of the system tests and of the GPU checks.

use crate::tools::{self, COMPILER_RELEASE};
use crate::{dist, root};
use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

pub const PROGRAM: &str = "target/release/ur-fuzz";
const CAMPAIGN: &str = "target/fuzz/campaign";

pub fn run(sh: &Shell, arguments: &[String]) -> Result<()> {
    tools::use_cpu_driver(sh)?;
    tools::install_sycl(sh)?;
    dist::build(sh)?;
    // The C++ sources stay, for `--keep-sources`.
    for file in sh.read_dir(sh.create_dir(CAMPAIGN)?)? {
        if file.extension() != Some("cpp".as_ref()) {
            sh.remove_path(file)?;
        }
    }
    fuzzer(sh, "check", CAMPAIGN)?.args(arguments).run()?;
    Ok(())
}

/// Makes a campaign of the first `count` seeds of each mode, after `target/dist` has been built.
pub fn build_campaign(sh: &Shell, folder: &str, count: usize) -> Result<()> {
    sh.remove_path(folder)?;
    let build = fuzzer(sh, "build", folder)?;
    // Intel's driver rejects some kernels untranslated, and with them their whole modules.
    build
        .arg(format!("--count={count}"))
        .arg("--per-module=1")
        .run()?;
    Ok(())
}

fn fuzzer<'a>(sh: &'a Shell, action: &str, folder: &str) -> Result<Cmd<'a>> {
    let program = root().join(PROGRAM);
    let icpx = tools::prefix(COMPILER_RELEASE).join("bin/icpx");
    let assembler = tools::install_assembler(sh)?;
    let command = cmd!(sh, "{program} {action} {folder}");
    Ok(command
        .arg("--icpx")
        .arg(icpx)
        .arg("--assembler")
        .arg(assembler))
}
