//! Finds NVRTC's library, where a setting names it or in the usual places.
//!
//! The search only looks at file names, and is cheap enough for start-up. It comes out the same for
//! the rest of the process.

use crate::driver::api;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::ur_api::nvidia::NVRTC;

/// The setting that names the library or its folder, and turns the search off.
pub const PATH_SETTING: &str = "UR_CUDA_NVRTC";

/// The library's file, or an error that says how to install it.
pub fn library_file() -> Result<&'static Path> {
    static FILE: LazyLock<Result<PathBuf>> = LazyLock::new(search);
    FILE.as_deref().map_err(Error::clone)
}

fn search() -> Result<PathBuf> {
    let cuda = api::version()? / 1000;
    let found = match setting::get(PATH_SETTING).map(PathBuf::from) {
        Some(given) if given.is_file() => Some(given),
        Some(given) => NVRTC.in_folder(&given, cuda),
        None => NVRTC.find(cuda, &[]),
    };
    found.ok_or_else(|| {
        error!(
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
            "SPIR-V needs NVRTC, and there is no {}; run `{}`, or name its folder in {PATH_SETTING}",
            NVRTC.soname(cuda),
            NVRTC.install_command(cuda)
        )
    })
}
