//! Where the installed tree, the drivers and the tools are.
//!
//! A test reaches each of them through [`need`], so a missing one ends the test with a reason and a
//! remedy, and not with some later failure.

use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// The reason why a test cannot run. It unwinds to the harness in `main.rs`.
pub struct Missing(pub String);

/// Ends a test that cannot run here. The harness ignores it, or fails it if tools are required.
pub fn missing(reason: String) -> ! {
    std::panic::resume_unwind(Box::new(Missing(reason)))
}

/// Returns the path if it exists, and otherwise ends the test.
pub fn need(path: PathBuf, remedy: &str) -> PathBuf {
    if !path.exists() {
        let shown = path.strip_prefix(repository("")).unwrap_or(&path);
        missing(format!("{} is missing: {remedy}", shown.display()));
    }
    path
}

/// A path in the checkout.
pub fn repository(path: &str) -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().unwrap().join(path)
}

/// A path in the installed tree.
pub fn dist(path: &str) -> PathBuf {
    need(repository("target/dist"), "run `cargo xtask test`").join(path)
}

pub fn loader() -> PathBuf {
    dist("lib/libur_loader.so.0")
}

pub fn xtask() -> PathBuf {
    need(repository("target/debug/xtask"), "run `cargo xtask test`")
}

/// A path in a oneAPI release that `cargo xtask test` installs.
pub fn oneapi(release: &str, path: &str) -> PathBuf {
    let remedy = if release == "2025.3" {
        "run `cargo xtask test --sycl`"
    } else {
        "run `cargo xtask test`"
    };
    let folder = repository(&format!("target/tools/oneapi-{release}"));
    need(folder, remedy).join(path)
}

/// dpnp's package, without those that it depends on.
pub fn dpnp_folder() -> PathBuf {
    need(repository("target/tools/dpnp"), "run `cargo xtask test`")
}

/// The libraries of CUDA 12's NVRTC, which the fake driver takes too.
pub fn nvrtc_12_folder() -> PathBuf {
    let folder = repository("target/tools/nvrtc-12/nvidia/cuda_nvrtc/lib");
    need(folder, "run `cargo xtask test`")
}

/// An empty folder, which is removed when the value is dropped.
pub fn scratch() -> TempDir {
    tempfile::tempdir().unwrap()
}
