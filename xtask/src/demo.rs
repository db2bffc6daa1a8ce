//! Runs `examples/vector_add.c`.

use anyhow::Result;
use xshell::{Shell, cmd};

pub fn run(sh: &Shell) -> Result<()> {
    crate::dist::build(sh)?;
    sh.create_dir("target/demo")?;
    cmd!(
        sh,
        "cc -Itarget/dist/include examples/vector_add.c -o target/demo/vector_add -ldl"
    )
    .run()?;
    cmd!(sh, "cc -Itarget/dist/include -shared -fPIC examples/add_on_host.c -o target/demo/add_on_host.so")
        .run()?;
    if cmd!(sh, "target/dist/bin/urinfo").read()?.is_empty() {
        eprintln!("no GPU or OpenCL device here, so the demo runs on the host adapter");
        sh.set_var("UR_ADAPTERS_FORCE_LOAD", "host");
    }
    sh.set_var("UR_TRACE", "-1");
    Ok(cmd!(
        sh,
        "target/demo/vector_add target/dist/lib/libur_loader.so.0 target/demo/add_on_host.so"
    )
    .run()?)
}
