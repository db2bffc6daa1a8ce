//! Builds `target/dist`, a tree that works wherever it is copied.

use crate::package::{NAME, fill_in};
use crate::table::{Table, print};
use anyhow::Result;
use xshell::{Shell, cmd};

/// Each built file and its place in the tree.
const FILES: &[(&str, &str)] = &[
    ("ur-api/include/ur_api.h", "include/ur_api.h"),
    ("ur-api/include/ur_print.h", "include/ur_print.h"),
    (
        "adapters/host/include/ur_host_kernel.h",
        "include/ur_host_kernel.h",
    ),
    (
        "target/release/libur_adapter_cuda.so",
        "lib/libur_adapter_cuda.so.0",
    ),
    (
        "target/release/libur_adapter_opencl.so",
        "lib/libur_adapter_opencl.so.0",
    ),
    (
        "target/release/libur_adapter_host.so",
        "lib/optional/libur_adapter_host.so.0",
    ),
    ("target/release/urinfo", "bin/urinfo"),
    ("target/release/urtrace", "bin/urtrace"),
    ("target/release/urrun", "bin/urrun"),
    ("target/release/ur-conformance", "bin/ur-conformance"),
    ("target/release/ur-bench", "bin/ur-bench"),
    ("LICENSE", "share/doc/unified-runtime-rs/LICENSE"),
];

/// The functions that `loader/src/older/v2025_3.rs` defines again.
const CHANGED_SINCE_2025_3: &[&str] = &[
    "urLoaderInit",
    "urEnqueueKernelLaunch",
    "urProgramBuildExp",
    "urProgramCompileExp",
    "urProgramLinkExp",
    "urBindlessImagesImageCopyExp",
];

pub fn build(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo build --release --workspace --exclude xtask").run()?;
    sh.remove_path("target/dist")?;
    for folder in [
        "bin",
        "include",
        "lib/optional",
        "lib/oneapi-2025.3",
        "share/doc/unified-runtime-rs",
    ] {
        sh.create_dir(format!("target/dist/{folder}"))?;
    }
    for (from, to) in FILES {
        sh.copy_file(from, format!("target/dist/{to}"))?;
    }
    fill_in(sh, &format!("{NAME}.pc"), "target/dist/lib/pkgconfig")?;
    for file in ["config", "config-version"] {
        fill_in(
            sh,
            &format!("{NAME}-{file}.cmake"),
            &format!("target/dist/lib/cmake/{NAME}"),
        )?;
    }
    link_loader(sh, "target/dist/lib/libur_loader.so.0", &[])?;
    link_loader(
        sh,
        "target/dist/lib/oneapi-2025.3/libur_loader.so.0",
        CHANGED_SINCE_2025_3,
    )?;
    for link in [
        "libur_loader.so",
        "libur_preload.so",
        "oneapi-2025.3/libur_preload.so",
    ] {
        std::os::unix::fs::symlink(
            "libur_loader.so.0",
            crate::root().join("target/dist/lib").join(link),
        )?;
    }
    Ok(())
}

/// Gives each function its public name and version, and hides everything else.
fn link_loader(sh: &Shell, output: &str, older: &[&str]) -> Result<()> {
    let (mut aliases, mut names) = (String::new(), String::new());
    let table = Table::read()?;
    let printers = print::printers(&table)
        .map(|printer| printer.0)
        .chain([print::ANY_FUNCTION.into()]);
    for name in table
        .of_kind("function")
        .map(|function| function.name.clone())
        .chain(printers)
    {
        let symbol = format!(
            "ur_{}_{name}",
            if older.contains(&name.as_str()) {
                "2025_3"
            } else {
                "entry"
            }
        );
        aliases += &format!("EXTERN({symbol}) {name} = {symbol};\n");
        names += &format!("{name}; ");
    }
    let script = "target/release/loader.ld";
    let versions = format!(
        "LIBUR_LOADER_0.12 {{ global: {names} local: *; }}; URX_1.0 {{ urxLoaderGetReport; }};"
    );
    sh.write_file(
        script,
        format!("{aliases}EXTERN(urxLoaderGetReport)\nVERSION {{ {versions} }}\n"),
    )?;
    // With `nodelete`, dlclose leaves the loader mapped, so handles outlive it.
    let flags =
        "-Wl,-soname,libur_loader.so.0,-z,nodelete,-z,defs,-z,now,--gc-sections,--strip-debug";
    Ok(cmd!(
        sh,
        "cc -shared -o {output} {flags} {script} target/release/libur_loader.a -lpthread -ldl -lm"
    )
    .quiet()
    .run()?)
}
