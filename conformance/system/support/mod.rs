//! What every system test uses, for one glob import.
//!
//! `paths` says where things are, `run` starts programs in a known environment, `child` runs a
//! function in a new process, and `c` compiles C programs and libraries and lists their symbols.
//! This file has the assertions on text.

mod c;
mod child;
mod paths;
mod run;

pub use c::{SUMS_ARE_RIGHT, compile, exports, fixture_sources, vector_add, with_opencl_shim};
pub use child::{be_the_child_if_asked, child, open};
pub use paths::{
    Missing, dist, dpnp_folder, loader, missing, need, nvrtc_12_folder, oneapi, repository,
    scratch, xtask,
};
pub use run::{Driver, Output, Run, run, tool};

pub use std::fs;
pub use std::path::{Path, PathBuf};
pub use tempfile::TempDir;
pub use ur_conformance::prelude::*;

/// The end of a text, which is short enough for a failure's message.
fn tail(text: &str) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(3000));
    &text[start..]
}

#[track_caller]
pub fn contains(text: &str, part: &str) {
    assert!(!part.is_empty(), "every text contains an empty string");
    assert!(text.contains(part), "no {part:?} in:\n{}", tail(text));
}

#[track_caller]
pub fn contains_all(text: &str, parts: &[&str]) {
    for part in parts {
        contains(text, part);
    }
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{}", tail(text));
}

/// The number in an environment variable with which a developer makes a test longer.
pub fn setting(name: &str, default: usize) -> usize {
    match std::env::var(name) {
        Ok(text) => text.parse().expect("the variable holds a number"),
        Err(_) => default,
    }
}
