//! The list of this project's releases, each with the commit that it was made from.
//!
//! The system tests build each release's C host and reference adapter from that commit, to show
//! that what was released still works. So the list only grows, and every commit in it must stay in
//! the repository's history.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

const LIST: &str = "conformance/frozen/releases.txt";

struct Release<'a> {
    name: &'a str,
    commit: &'a str,
}

fn releases(list: &str) -> impl Iterator<Item = Release<'_>> {
    list.lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(' '))
        .map(|(name, commit)| Release { name, commit })
}

/// Records HEAD as the commit of a new release.
pub fn record(sh: &Shell, name: &str) -> Result<()> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".-+_".contains(letter);
    ensure!(
        !name.is_empty() && name.chars().all(is_plain),
        "{name:?} is not the name of a release; give one such as 1.1"
    );
    let list = sh.read_file(LIST)?;
    ensure!(
        releases(&list).all(|release| release.name != name),
        "{LIST} has release {name}, which never changes; name a new release"
    );
    let commit = cmd!(sh, "git rev-parse HEAD").read()?;
    sh.write_file(LIST, format!("{}\n{name} {commit}\n", list.trim_end()))?;
    eprintln!("release {name} is commit {commit}; commit {LIST}, and never rebase that commit");
    Ok(())
}

/// Fetches the released commits that a shallow clone lacks.
///
/// A failed fetch is only a warning, since most tests do not need those commits. The tests that do
/// say which commit is missing.
pub fn fetch_missing_commits(sh: &Shell) -> Result<()> {
    let list = sh.read_file(LIST)?;
    for Release { name, commit } in releases(&list) {
        let look_up = cmd!(sh, "git cat-file -e {commit}").quiet().ignore_stderr();
        if look_up.run().is_ok() {
            continue;
        }
        // A request for a password would hang an unattended run.
        let fetch = cmd!(sh, "git fetch --quiet origin {commit}").env("GIT_TERMINAL_PROMPT", "0");
        if fetch.run().is_err() {
            eprintln!("warning: neither this clone nor its origin gives release {name}'s commit");
        }
    }
    Ok(())
}
