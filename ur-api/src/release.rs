//! The oneAPI releases, whose ABIs differ under one file name.

use libloading::os::unix::{Library, RTLD_LAZY};
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The library of this name, if the process has loaded it.
pub fn loaded_library(name: impl AsRef<OsStr>) -> Option<Library> {
    // SAFETY: with RTLD_NOLOAD nothing is loaded, so no initialiser runs.
    unsafe { Library::open(Some(name.as_ref()), RTLD_LAZY | libc::RTLD_NOLOAD) }.ok()
}

/// Whether the process has Intel's loader from before 2026.2, whose dispatch tables have another layout.
pub fn older_intel_loader_is_loaded() -> bool {
    // SAFETY: the symbol is only looked for.
    loaded_library("libur_loader.so.0")
        .is_some_and(|loader| unsafe { loader.get::<*const ()>("urEventCreateExp") }.is_err())
}

pub fn is_libsycl(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("libsycl.so") || name.starts_with("libsycl-preview.so")
}

/// The files of the libraries that this process has loaded, in that order.
pub fn loaded_files() -> Vec<PathBuf> {
    unsafe extern "C" fn visit(
        library: *mut libc::dl_phdr_info,
        _: usize,
        found: *mut c_void,
    ) -> c_int {
        // SAFETY: every library has a name, and `found` is the variable below.
        unsafe {
            let path = OsStr::from_bytes(CStr::from_ptr((*library).dlpi_name).to_bytes());
            (*found.cast::<Vec<PathBuf>>()).extend((!path.is_empty()).then(|| path.into()));
        }
        0
    }
    let mut found = Vec::<PathBuf>::new();
    // SAFETY: the callback only adds to `found`.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

pub fn loaded_libsycl() -> Option<PathBuf> {
    loaded_files().into_iter().find(|path| is_libsycl(path))
}
