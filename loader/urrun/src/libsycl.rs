//! Finds the libsycl that a command will use, without running the command.
//!
//! A compiled program names it among its libraries. Python opens it later, so there it is looked
//! for in the interpreter's environment, and then where the variables point.

use anyhow::{Result, bail, ensure};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use ur_api::release::is_libsycl;
use ur_loader::release::{Release, library_folders};

/// The kernel reads no more of a `#!` line.
const SHEBANG_BYTES: u64 = 256;
/// Each word that is a program costs a run of `ldd`, so only this many are looked at.
const MOST_WORDS: usize = 32;

/// A linked libsycl counts before an installed one. `wanted` chooses among the installed ones.
pub fn find(command: &[OsString], wanted: Option<Release>) -> Result<Option<PathBuf>> {
    let programs = programs_in(command);
    for program in &programs {
        if let Some(libsycl) = linked_libsycl(program)? {
            return Ok(Some(libsycl));
        }
    }
    for folder in library_folders(&programs) {
        let mut found = Release::in_folder(&folder);
        if let Some(wanted) = wanted {
            found.retain(|&(release, _)| release == wanted);
        }
        match &found[..] {
            [] => {}
            [(_, libsycl)] => return Ok(Some(libsycl.clone())),
            [(older, _), .., (newer, _)] => bail!(
                "{} has libsycl of oneAPI {older} and of {newer}; choose with --oneapi",
                folder.display()
            ),
        }
    }
    Ok(None)
}

/// Any word may be the program, as in `mpirun -n 2 ./app`. A script stands for its interpreter.
fn programs_in(command: &[OsString]) -> Vec<PathBuf> {
    command
        .iter()
        .take(MOST_WORDS)
        .filter_map(|word| which::which(word).ok())
        .map(|program| interpreter(&program).unwrap_or(program))
        .collect()
}

/// The program in a script's `#!` line.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut head = Vec::new();
    let file = File::open(script).ok()?;
    file.take(SHEBANG_BYTES).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(head.strip_prefix(b"#!")?);
    // A launcher that pip wrote for a path with spaces names a shell here. The launcher itself lies
    // in its environment, so it is the better guide.
    if head.contains("'''exec'") {
        return None;
    }
    let mut words = head.lines().next()?.split_whitespace();
    let program = words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    which::which(program).ok()
}

/// The libsycl that the dynamic linker would load for this program. It is an error if it is
/// missing.
fn linked_libsycl(program: &Path) -> Result<Option<PathBuf>> {
    let Ok(ldd) = Command::new("ldd")
        .arg(program)
        .env_remove("LD_PRELOAD")
        .output()
    else {
        return Ok(None);
    };
    // A line reads `NAME => PATH (0xADDRESS)` or `NAME => not found`.
    for line in String::from_utf8_lossy(&ldd.stdout).lines() {
        if let Some((name, location)) = line.trim().split_once(" => ")
            && is_libsycl(Path::new(name))
        {
            ensure!(
                location != "not found",
                "{} needs {name}, which is not installed or not on LD_LIBRARY_PATH; activate its \
                 oneAPI environment",
                program.display()
            );
            return Ok(location.rsplit_once(" (0x").map(|(path, _)| path.into()));
        }
    }
    Ok(None)
}
