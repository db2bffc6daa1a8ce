//! Builds `target/dist`, a tree that works wherever it is copied.
//!
//! Cargo builds the loader as an archive, because rustc cannot give symbols a version. The system's
//! linker then makes each build of `libur_loader.so.0` from it, with a script that gives the
//! functions their public names.

use crate::oneapi::{self, LoaderBuild};
use crate::package::{NAME, fill_in};
use crate::table::{Table, print};
use crate::{preload, root};
use anyhow::Result;
use std::os::unix::fs::symlink;
use std::path::Path;
use xshell::{Shell, cmd};

const TREE: &str = "target/dist";

const HEADERS: &[&str] = &[
    "ur-api/include/ur_api.h",
    "ur-api/include/ur_print.h",
    "adapters/host/include/ur_host_kernel.h",
];

const PROGRAMS: &[&str] = &["urinfo", "urtrace", "urrun", "ur-conformance", "ur-bench"];

/// Each adapter, and its folder in the tree. The loader does not search `lib/optional`.
const ADAPTERS: &[(&str, &str)] = &[("cuda", "lib"), ("opencl", "lib"), ("host", "lib/optional")];

/// The loader's one function beyond upstream's.
pub const OWN_FUNCTION: &str = "urxLoaderGetReport";

/// With `nodelete`, dlclose leaves a library mapped, so handles outlive it.
pub const LINKER_FLAGS: &str = "-Wl,-z,nodelete,-z,defs,-z,now,--gc-sections,--strip-debug";

pub fn build(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo build --release --workspace --exclude xtask").run()?;
    sh.remove_path(TREE)?;
    let folder = |name: &str| sh.create_dir(format!("{TREE}/{name}"));

    for header in HEADERS {
        sh.copy_file(header, folder("include")?)?;
    }
    for program in PROGRAMS {
        sh.copy_file(format!("target/release/{program}"), folder("bin")?)?;
    }
    for (name, place) in ADAPTERS {
        let built = format!("target/release/libur_adapter_{name}.so");
        sh.copy_file(
            built,
            folder(place)?.join(format!("libur_adapter_{name}.so.0")),
        )?;
    }
    sh.copy_file(
        "target/release/libur_mkl.so",
        folder("lib")?.join("libur_mkl.so.0"),
    )?;
    sh.copy_file("LICENSE", folder(&format!("share/doc/{NAME}"))?)?;

    fill_in(sh, &format!("{NAME}.pc"), &folder("lib/pkgconfig")?)?;
    let cmake = folder(&format!("lib/cmake/{NAME}"))?;
    fill_in(sh, &format!("{NAME}-config.cmake"), &cmake)?;
    fill_in(sh, &format!("{NAME}-config-version.cmake"), &cmake)?;

    let functions = public_functions(&Table::read()?);
    for build in oneapi::LOADER_BUILDS {
        let libraries = folder(&build.folder())?;
        link_loader(sh, &linker_script(&functions, build), &libraries)?;
        if build.subfolder.is_some() {
            symlink(oneapi::LOADER, libraries.join(oneapi::PRELOAD_LINK))?;
        }
    }
    preload::link(sh, &functions, &folder("lib")?)?;
    // This is the name that `-lur_loader` looks for.
    symlink(
        oneapi::LOADER,
        root().join(TREE).join("lib/libur_loader.so"),
    )?;
    Ok(())
}

/// The names of the API's functions and of the `urPrint*` functions.
fn public_functions(table: &Table) -> Vec<String> {
    let printers = print::printers(table)
        .map(|printer| printer.0)
        .chain([print::ANY_FUNCTION.into()]);
    let functions = table.functions().map(|function| function.name.clone());
    functions.chain(printers).collect()
}

/// The node of a version script that holds [`OWN_FUNCTION`].
pub fn own_version() -> String {
    format!("URX_1.0 {{ {OWN_FUNCTION}; }};")
}

/// Gives each function its public name and version, and hides everything else.
fn linker_script(functions: &[String], build: &LoaderBuild) -> String {
    let mut script = String::new();
    let mut names = String::new();
    for name in functions {
        let prefix = if build.changed_functions.contains(&name.as_str()) {
            build.symbol_prefix
        } else {
            "ur_entry_"
        };
        // Without EXTERN, the linker would not take the function out of the archive.
        script += &format!("EXTERN({prefix}{name}) {name} = {prefix}{name};\n");
        names += &format!("{name}; ");
    }
    script += &format!("EXTERN({OWN_FUNCTION})\n");
    let version = oneapi::SYMBOL_VERSION;
    let upstream_version = format!("{version} {{ global: {names} local: *; }};");
    script + &format!("VERSION {{ {upstream_version} {} }}\n", own_version())
}

fn link_loader(sh: &Shell, script: &str, folder: &Path) -> Result<()> {
    let script_file = "target/release/loader.ld";
    sh.write_file(script_file, script)?;
    let soname = oneapi::LOADER;
    let output = folder.join(soname);
    cmd!(sh, "cc -shared -o {output} -Wl,-soname,{soname}")
        .arg(LINKER_FLAGS)
        .args([script_file, "target/release/libur_loader.a"])
        .args(["-lpthread", "-ldl", "-lm"])
        .quiet()
        .run()?;
    Ok(())
}
