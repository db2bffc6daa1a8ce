//! Builds `target/dist`, a tree that works wherever it is copied.
//!
//! Cargo builds the loader as an archive, because rustc cannot give symbols a version. The system's
//! linker then makes each build of `libur_loader.so.0` from it, with a script that gives the
//! functions their public names.

use crate::oneapi::{self, LoaderBuild};
use crate::package::{NAME, fill_in};
use crate::root;
use crate::table::{Table, print};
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

    let functions = public_functions()?;
    for build in oneapi::LOADER_BUILDS {
        let libraries = folder(&build.folder())?;
        link_loader(sh, &linker_script(&functions, build), &libraries)?;
        symlink(oneapi::LOADER, libraries.join(oneapi::PRELOAD_LINK))?;
    }
    // This is the name that `-lur_loader` looks for.
    symlink(
        oneapi::LOADER,
        root().join(TREE).join("lib/libur_loader.so"),
    )?;
    Ok(())
}

/// The names of the API's functions and of the `urPrint*` functions.
fn public_functions() -> Result<Vec<String>> {
    let table = Table::read()?;
    let printers = print::printers(&table)
        .map(|printer| printer.0)
        .chain([print::ANY_FUNCTION.into()]);
    let functions = table.functions().map(|function| function.name.clone());
    Ok(functions.chain(printers).collect())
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
    script += "EXTERN(urxLoaderGetReport)\n";
    let upstream_version = format!("LIBUR_LOADER_0.12 {{ global: {names} local: *; }};");
    let own_version = "URX_1.0 { urxLoaderGetReport; };";
    script + &format!("VERSION {{ {upstream_version} {own_version} }}\n")
}

fn link_loader(sh: &Shell, script: &str, folder: &Path) -> Result<()> {
    let script_file = "target/release/loader.ld";
    sh.write_file(script_file, script)?;
    let soname = oneapi::LOADER;
    let output = folder.join(soname);
    cmd!(sh, "cc -shared -o {output} -Wl,-soname,{soname}")
        // With `nodelete`, dlclose leaves the loader mapped, so handles outlive it.
        .arg("-Wl,-z,nodelete,-z,defs,-z,now,--gc-sections,--strip-debug")
        .args([script_file, "target/release/libur_loader.a"])
        .args(["-lpthread", "-ldl", "-lm"])
        .quiet()
        .run()?;
    Ok(())
}
