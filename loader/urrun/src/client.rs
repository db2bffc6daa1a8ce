//! Finds the libsycl that a command will use, without running the command.

use anyhow::{Result, bail, ensure};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use ur_api::release::is_libsycl;
use ur_loader::release::{Release, library_folders};

/// The kernel reads no more of a `#!` line.
const SHEBANG_BYTES: u64 = 256;

/// Any word may be the program, as in `mpirun -n 2 ./app`. A linked libsycl counts before an installed one.
pub fn find_libsycl(command: &[OsString], wanted: Option<Release>) -> Result<Option<PathBuf>> {
    let programs: Vec<_> = command
        .iter()
        .take(32)
        .filter_map(|word| which::which(word).ok())
        .collect();
    let programs: Vec<_> = programs
        .into_iter()
        .map(|path| interpreter(&path).unwrap_or(path))
        .collect();
    if let Some(linked) = programs
        .iter()
        .find_map(|program| linked_libsycl(program).transpose())
    {
        return linked.map(Some);
    }
    for folder in library_folders(&programs) {
        let mut found = Release::in_folder(&folder);
        found.retain(|(release, _)| wanted.is_none_or(|wanted| wanted == *release));
        if let [(older, _), .., (newer, _)] = found[..] {
            bail!(
                "{} has libsycl of oneAPI {older} and of {newer}; choose with --oneapi",
                folder.display()
            );
        }
        if let Some((_, libsycl)) = found.pop() {
            return Ok(Some(libsycl));
        }
    }
    Ok(None)
}

/// The program in a script's `#!` line.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut head = Vec::new();
    std::fs::File::open(script)
        .ok()?
        .take(SHEBANG_BYTES)
        .read_to_end(&mut head)
        .ok()?;
    let head = String::from_utf8_lossy(head.strip_prefix(b"#!")?);
    // A launcher that pip wrote for a path with spaces names a shell here, and lies in its environment.
    let mut words = head
        .lines()
        .next()?
        .split_whitespace()
        .filter(|_| !head.contains("'''exec'"));
    which::which(words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?).ok()
}

fn linked_libsycl(program: &Path) -> Result<Option<PathBuf>> {
    let listing = Command::new("ldd")
        .arg(program)
        .env_remove("LD_PRELOAD")
        .output();
    let listing =
        String::from_utf8_lossy(&listing.map(|ldd| ldd.stdout).unwrap_or_default()).into_owned();
    let mut libraries = listing
        .lines()
        .filter_map(|line| line.trim().split_once(" => "));
    let Some((name, place)) = libraries.find(|(name, _)| is_libsycl(Path::new(name))) else {
        return Ok(None);
    };
    ensure!(
        place != "not found",
        "{} needs {name}, which is not installed or not on LD_LIBRARY_PATH; activate its oneAPI environment",
        program.display()
    );
    Ok(place.rsplit_once(" (0x").map(|(path, _)| path.into()))
}
