//! `cargo xtask demo`: builds `examples/vector_add.c` and runs it, traced, on every device.
//!
//! It must show something on any machine, so with no driver it falls back to the host adapter.

use crate::{dist, oneapi};
use anyhow::Result;
use xshell::{Shell, cmd};

pub fn run(sh: &Shell) -> Result<()> {
    dist::build(sh)?;
    sh.create_dir("target/demo")?;
    let program = "target/demo/vector_add";
    let host_kernel = "target/demo/add_on_host.so";
    let headers = "-Itarget/dist/include";
    cmd!(sh, "cc {headers} examples/vector_add.c -o {program} -ldl").run()?;
    cmd!(
        sh,
        "cc {headers} -shared -fPIC examples/add_on_host.c -o {host_kernel}"
    )
    .run()?;

    let devices = cmd!(sh, "target/dist/bin/urinfo").read()?;
    if devices.is_empty() {
        eprintln!("no GPU or OpenCL device here, so the demo runs on the host adapter");
        sh.set_var("UR_ADAPTERS_FORCE_LOAD", "host");
    }
    sh.set_var("UR_TRACE", "-1");
    let loader = oneapi::LOADER;
    cmd!(sh, "{program} target/dist/lib/{loader} {host_kernel}").run()?;
    Ok(())
}
