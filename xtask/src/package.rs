//! The ways in which `target/dist` leaves the checkout: into a prefix, as a tarball, and as a wheel.

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use regex::Regex;
use sha2::{Digest, Sha256};
use std::path::Path;
use xshell::{Shell, cmd};

pub const NAME: &str = "unified-runtime-rs";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const OUTPUT: &str = "target/packages";
const TOOLS: [&str; 3] = ["urinfo", "urrun", "urtrace"];

/// Copies a file of `xtask/package` into a folder, with the version filled in.
pub fn fill_in(sh: &Shell, file: &str, folder: &str) -> Result<()> {
    Ok(sh.write_file(
        format!("{folder}/{file}"),
        sh.read_file(format!("xtask/package/{file}"))?
            .replace("@VERSION@", VERSION),
    )?)
}

pub fn install(sh: &Shell, prefix: &Path) -> Result<()> {
    let is_foreign = prefix.join("lib/libur_loader.so.0").exists()
        && !prefix.join(format!("lib/pkgconfig/{NAME}.pc")).exists();
    ensure!(
        !is_foreign,
        "{} holds another Unified Runtime, which this would overwrite; choose a prefix of its own",
        prefix.display()
    );
    sh.create_dir(prefix)?;
    // A program that is running keeps the old files.
    Ok(cmd!(
        sh,
        "cp --recursive --no-dereference --remove-destination target/dist/. {prefix}"
    )
    .run()?)
}

pub fn pack(sh: &Shell) -> Result<()> {
    sh.remove_path(OUTPUT)?;
    sh.create_dir(OUTPUT)?;
    let (folder, machine) = (format!("{NAME}-{VERSION}"), std::env::consts::ARCH);
    cmd!(sh, "tar -czf {OUTPUT}/{folder}-linux-{machine}.tar.gz --owner=0 --group=0 --transform=s,^dist,{folder}, -C target dist").run()?;
    wheel(
        sh,
        &format!("py3-none-manylinux_2_{}_{machine}", glibc_minor(sh)?),
    )
}

/// Of the newest glibc whose symbols the binaries use.
fn glibc_minor(sh: &Shell) -> Result<u32> {
    let versions = cmd!(
        sh,
        "find target/dist/bin target/dist/lib -type f -executable -exec readelf --version-info"
    )
    .args(["{}", "+"])
    .read()?;
    Regex::new(r"GLIBC_2\.(\d+)")?
        .captures_iter(&versions)
        .flat_map(|found| found[1].parse())
        .max()
        .context("no glibc version")
}

/// The tree goes into a folder of its own, because Intel's wheels put libraries of the same names into `lib`.
fn wheel(sh: &Shell, tag: &str) -> Result<()> {
    let (scratch, stem) = (
        sh.create_temp_dir()?,
        format!("{}-{VERSION}", NAME.replace('-', "_")),
    );
    let (data, about) = (
        format!("{}/{stem}.data", scratch.path().display()),
        format!("{}/{stem}.dist-info", scratch.path().display()),
    );
    let tree = format!("{data}/data/lib/{NAME}");
    sh.create_dir(format!("{tree}/bin"))?;
    cmd!(
        sh,
        "cp --recursive --dereference target/dist/lib target/dist/include target/dist/share {tree}"
    )
    .quiet()
    .run()?;
    for tool in TOOLS {
        sh.copy_file(format!("target/dist/bin/{tool}"), format!("{tree}/bin"))?;
        let script = format!(
            "#!/bin/sh\nexec \"$(dirname \"$(readlink -f \"$0\")\")/../lib/{NAME}/bin/{tool}\" \"$@\"\n"
        );
        sh.write_file(format!("{data}/scripts/{tool}"), script)?;
        cmd!(sh, "chmod +x {data}/scripts/{tool}").quiet().run()?;
    }
    fill_in(sh, "METADATA", &about)?;
    sh.write_file(
        format!("{about}/WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;
    let (output, _inside) = (
        sh.current_dir().join(format!("{OUTPUT}/{stem}-{tag}.whl")),
        sh.push_dir(scratch.path()),
    );
    let mut record = format!("{stem}.dist-info/RECORD,,\n");
    for file in cmd!(sh, "find {stem}.data {stem}.dist-info -type f")
        .read()?
        .lines()
    {
        let contents = sh.read_binary_file(file)?;
        record += &format!(
            "{file},sha256={},{}\n",
            BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&contents)),
            contents.len()
        );
    }
    sh.write_file(format!("{about}/RECORD"), record)?;
    Ok(cmd!(
        sh,
        "python3 -m zipfile --create {output} {stem}.data {stem}.dist-info"
    )
    .run()?)
}
