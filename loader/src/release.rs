//! Whether this build of the loader serves the libsycl that the process has.

use std::sync::{LazyLock, OnceLock};
use ur_api::error::Result;
use ur_api::release::oneapi::{self, Linkage, LoaderBuild};
use ur_api::{UR_RESULT_ERROR_UNSUPPORTED_VERSION, error};
use ur_locate::libsycl::{Libsycl, Objection};

pub use ur_locate::libsycl::library_folders;
pub use ur_locate::release::Release;

/// The libsycl that was in this process at the first `urLoaderInit`.
pub(crate) static LIBSYCL: LazyLock<Option<Libsycl>> = LazyLock::new(Libsycl::of_process);

/// All builds are linked from one archive, so any but the main one says in its own `urLoaderInit`
/// which it is.
pub(crate) static OLDER_BUILD: OnceLock<&LoaderBuild> = OnceLock::new();

/// The build of the loader that this library is.
pub(crate) fn own_build() -> &'static LoaderBuild {
    OLDER_BUILD.get().copied().unwrap_or(&oneapi::MAIN_BUILD)
}

/// Fails if the process has a libsycl that calls other signatures than this build's.
pub(crate) fn ensure_served() -> Result {
    let Some(libsycl) = &*LIBSYCL else {
        return Ok(());
    };
    let code = UR_RESULT_ERROR_UNSUPPORTED_VERSION;
    if let Some(Objection { cause, advice }) = libsycl.objection() {
        return Err(error!(code, "{cause}").with_advice(advice));
    }
    match libsycl.release.facts().map(|facts| &facts.linkage) {
        Some(Linkage::Dynamic { build, .. }) if *build != own_build() => Err(error!(
            code,
            "{} is from {}, whose calls this loader would misread; use {}/{}, or start the program \
             with `urrun --`",
            libsycl.path.display(),
            libsycl.origin(),
            build.folder(),
            oneapi::LOADER
        )),
        // A libsycl that has a loader of its own is not the caller.
        _ => Ok(()),
    }
}
