//! The ways in which `target/dist` leaves the checkout: into a prefix, as a tarball, and as a
//! wheel.
//!
//! Intel's runtime has libraries of the same names as ours, so none of these may put ours over
//! them.

use crate::oneapi;
use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use regex::Regex;
use sha2::{Digest, Sha256};
use std::env::consts::ARCH;
use std::path::Path;
use xshell::{Shell, cmd};

pub const NAME: &str = "unified-runtime-rs";
const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const OUTPUT: &str = "target/packages";
const MODULE: &str = "unified_runtime";
const WHEEL_TOOLS: [&str; 3] = ["urinfo", "urrun", "urtrace"];

/// Copies a file of `xtask/package` into a folder, with the version filled in.
pub fn fill_in(sh: &Shell, file: &str, folder: &Path) -> Result<()> {
    let template = sh.read_file(format!("xtask/package/{file}"))?;
    sh.write_file(folder.join(file), template.replace("@VERSION@", VERSION))?;
    Ok(())
}

pub fn install(sh: &Shell, prefix: &Path) -> Result<()> {
    let has_a_loader = prefix.join("lib").join(oneapi::LOADER).exists();
    let is_ours = prefix.join(format!("lib/pkgconfig/{NAME}.pc")).exists();
    ensure!(
        is_ours || !has_a_loader,
        "{} holds another Unified Runtime, which this would overwrite; choose a prefix of its own",
        prefix.display()
    );
    sh.create_dir(prefix)?;
    // Each file is replaced and not written over, so a program that is running keeps the old one.
    cmd!(
        sh,
        "cp --recursive --no-dereference --remove-destination target/dist/. {prefix}"
    )
    .run()?;
    Ok(())
}

/// Makes the tarball and the wheel.
pub fn pack(sh: &Shell) -> Result<()> {
    sh.remove_path(OUTPUT)?;
    let output = sh.create_dir(OUTPUT)?;
    let folder = format!("{NAME}-{VERSION}");
    cmd!(
        sh,
        "tar -czf {OUTPUT}/{folder}-linux-{ARCH}.tar.gz --owner=0 --group=0"
    )
    .arg(format!("--transform=s,^dist,{folder},"))
    .args(["-C", "target", "dist"])
    .run()?;
    pack_wheel(sh, &output)
}

/// The minor version of the newest glibc whose symbols the binaries use.
fn glibc_minor_version(sh: &Shell) -> Result<u32> {
    let listing = cmd!(
        sh,
        "find target/dist/bin target/dist/lib -type f -executable"
    )
    .args(["-exec", "readelf", "--version-info", "{}", "+"])
    .read()?;
    Regex::new(r"GLIBC_2\.(\d+)")?
        .captures_iter(&listing)
        .filter_map(|found| found[1].parse().ok())
        .max()
        .context("no glibc version")
}

fn pack_wheel(sh: &Shell, output: &Path) -> Result<()> {
    let tag = format!("py3-none-manylinux_2_{}_{ARCH}", glibc_minor_version(sh)?);
    let stem = format!("{}-{VERSION}", NAME.replace('-', "_"));
    let scratch = sh.create_temp_dir()?;
    lay_out_wheel_data(sh, &scratch.path().join(format!("{stem}.data")))?;

    let module = sh.create_dir(scratch.path().join(MODULE))?;
    for file in sh.read_dir(format!("loader/python/{MODULE}"))? {
        // Python may have left a folder of compiled files there.
        if file.is_file() {
            sh.copy_file(file, &module)?;
        }
    }

    let dist_info = scratch.path().join(format!("{stem}.dist-info"));
    fill_in(sh, "METADATA", &dist_info)?;
    sh.write_file(
        dist_info.join("WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;

    // The record and the archive name each file by its path from the wheel's root.
    let _in_scratch = sh.push_dir(scratch.path());
    let mut record = format!("{stem}.dist-info/RECORD,,\n");
    let files = cmd!(sh, "find {MODULE} {stem}.data {stem}.dist-info -type f").read()?;
    for file in files.lines() {
        let contents = sh.read_binary_file(file)?;
        let digest = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&contents));
        record += &format!("{file},sha256={digest},{}\n", contents.len());
    }
    sh.write_file(dist_info.join("RECORD"), record)?;
    let wheel = output.join(format!("{stem}-{tag}.whl"));
    cmd!(
        sh,
        "python3 -m zipfile --create {wheel} {MODULE} {stem}.data {stem}.dist-info"
    )
    .run()?;
    Ok(())
}

/// The tree goes into a folder of its own, because Intel's wheels put their libraries into `lib`.
/// The tools find the libraries from their own path, so the environment's `bin` gets only scripts.
fn lay_out_wheel_data(sh: &Shell, data: &Path) -> Result<()> {
    let tree = data.join("data/lib").join(NAME);
    let tools = sh.create_dir(tree.join("bin"))?;
    // A wheel cannot hold links.
    cmd!(sh, "cp --recursive --dereference")
        .args([
            "target/dist/lib",
            "target/dist/include",
            "target/dist/share",
        ])
        .arg(&tree)
        .quiet()
        .run()?;
    for tool in WHEEL_TOOLS {
        sh.copy_file(format!("target/dist/bin/{tool}"), &tools)?;
        let script = data.join("scripts").join(tool);
        let target = format!(r#"$(dirname "$(readlink -f "$0")")/../lib/{NAME}/bin/{tool}"#);
        sh.write_file(&script, format!("#!/bin/sh\nexec \"{target}\" \"$@\"\n"))?;
        cmd!(sh, "chmod +x {script}").quiet().run()?;
    }
    Ok(())
}
