//! Links `libur_preload.so` from its archive and a stub for each function that it stands in for.
//!
//! It has the loader's soname, so every libsycl that imports the API must find its symbols here,
//! also those of the releases that are only passed on to Intel's loader.

use crate::{dist, mkl, oneapi};
use anyhow::Result;
use std::path::Path;
use xshell::{Shell, cmd};

/// `functions` are those that the loader exports.
pub fn link(sh: &Shell, functions: &[String], folder: &Path) -> Result<()> {
    let mut assembly = sh.read_file("loader/preload/src/stubs.s")?;
    let mut current = functions.to_vec();
    current.extend(oneapi::UNSERVED_IMPORTS.iter().map(ToString::to_string));
    let onemkl = mkl::listed_symbols()?;
    for name in current.iter().chain(&onemkl) {
        assembly += &format!("stub {name}\n");
    }
    assembly += &format!("stub {}\n", dist::OWN_FUNCTION);

    // What has no version here, such as oneMKL's symbols, is exported without one.
    let mut versions = String::new();
    for version in oneapi::UNSERVED_SYMBOL_VERSIONS {
        versions += &format!("{version} {{ }};\n");
        for name in current.iter().filter(|name| !name.starts_with("urPrint")) {
            assembly += &format!(".symver {name}, {name}@{version}\n");
        }
    }
    let version = oneapi::SYMBOL_VERSION;
    versions += &format!("{version} {{ }};\n");
    for name in &current {
        assembly += &format!(".symver {name}, {name}@@{version}, remove\n");
    }
    versions += &dist::own_version();

    let assembly_file = "target/release/preload.s";
    let version_file = "target/release/preload.map";
    sh.write_file(assembly_file, assembly)?;
    sh.write_file(version_file, versions)?;
    let output = folder.join(oneapi::PRELOAD_LINK);
    let soname = oneapi::LOADER;
    cmd!(sh, "cc -shared -o {output} -Wl,-soname,{soname}")
        .arg(dist::LINKER_FLAGS)
        .arg(format!(
            "-Wl,--exclude-libs,ALL,--version-script,{version_file}"
        ))
        .args([assembly_file, "target/release/libur_preload.a"])
        .args(["-nodefaultlibs", "-lc"])
        .quiet()
        .run()?;
    Ok(())
}
