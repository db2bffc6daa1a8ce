//! Finds NVRTC's library, where a setting names it or in the usual places.
//!
//! The search only looks at file names, and is cheap enough for start-up. It comes out the same for
//! the rest of the process.

use crate::driver::api;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::ur_api::nvidia::{NVRTC, NVRTC_SETTING, find_nvrtc};

/// The library's file, or an error that says how to install it.
pub fn library_file() -> Result<&'static Path> {
    static FILE: LazyLock<Result<PathBuf>> = LazyLock::new(search);
    FILE.as_deref().map_err(Error::clone)
}

fn search() -> Result<PathBuf> {
    let cuda = api::version()? / 1000;
    find_nvrtc(cuda).ok_or_else(|| {
        error!(
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
            "SPIR-V needs NVRTC, and there is no {}; run `{}`, or name its folder in {NVRTC_SETTING}",
            NVRTC.soname(cuda),
            NVRTC.install_command(cuda)
        )
    })
}
