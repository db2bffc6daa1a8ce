//! Which of Intel's libraries are in this process.
//!
//! [`oneapi`] describes the releases. The functions here only look: none of them loads a library.

pub mod oneapi;

use libloading::os::unix::{Library, RTLD_LAZY};
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The library of this name, if the process has loaded it.
pub fn loaded_library(name: impl AsRef<OsStr>) -> Option<Library> {
    // SAFETY: with RTLD_NOLOAD nothing is loaded, so no initialiser runs.
    unsafe { Library::open(Some(name.as_ref()), RTLD_LAZY | libc::RTLD_NOLOAD) }.ok()
}

/// Whether the process has Intel's loader from before 2026.2, whose dispatch tables have another
/// layout.
pub fn older_intel_loader_is_loaded() -> bool {
    let Some(loader) = loaded_library(oneapi::LOADER) else {
        return false;
    };
    // SAFETY: any symbol is an address, and this one is never followed.
    unsafe { loader.get::<*const ()>(oneapi::CURRENT_LOADER_MARKER) }.is_err()
}

/// Whether the file's name is that of a libsycl, of any version.
pub fn is_libsycl(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    oneapi::LIBSYCL_NAMES
        .iter()
        .any(|start| name.starts_with(start))
}

/// The files of the libraries that this process has loaded, in the order of their loading.
pub fn loaded_files() -> Vec<PathBuf> {
    unsafe extern "C" fn add_file(
        library: *mut libc::dl_phdr_info,
        _size: usize,
        files: *mut c_void,
    ) -> c_int {
        // SAFETY: `dl_iterate_phdr` passes a valid description, whose name is a C string.
        let name = unsafe { CStr::from_ptr((*library).dlpi_name) };
        // SAFETY: the data pointer is the vector below, which nothing else uses during the call.
        let files = unsafe { &mut *files.cast::<Vec<PathBuf>>() };
        // The program itself has an empty name.
        if !name.is_empty() {
            files.push(OsStr::from_bytes(name.to_bytes()).into());
        }
        0
    }
    let mut files = Vec::<PathBuf>::new();
    // SAFETY: the data pointer has the type that the callback expects.
    unsafe { libc::dl_iterate_phdr(Some(add_file), (&raw mut files).cast()) };
    files
}

/// The file of the first libsycl that this process has loaded.
pub fn loaded_libsycl() -> Option<PathBuf> {
    loaded_files().into_iter().find(|path| is_libsycl(path))
}
