//! Which libraries, of Intel's and of ours, are in this process.
//!
//! [`oneapi`] describes the releases. The functions here only look: none of them loads a library.

pub mod oneapi;

use libloading::os::unix::{Library, RTLD_LAZY};
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Only the preloaded library exports this function, which takes and returns nothing. It registers
/// the CPU driver of the active environment, for a process that has no libsycl.
pub const PRELOAD_PREPARE: &CStr = c"urxPreloadPrepare";

/// [`PRELOAD_PREPARE`], if the process has the preloaded library.
pub fn preload_prepare() -> Option<extern "C" fn()> {
    // SAFETY: the global scope is always there, and the symbol is null or such a function.
    unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, PRELOAD_PREPARE.as_ptr())) }
}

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
    // The copy that a wheel bundles has a hash in its name, as in `libsycl-0a1b2c3d.so.8`.
    if let Some(rest) = name.strip_prefix("libsycl-")
        && let Some((hash, _version)) = rest.split_once(".so")
        && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    {
        return true;
    }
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

/// The file of the library that this code is part of, as the dynamic linker was given it.
pub fn own_file() -> Option<PathBuf> {
    let name = describe((own_file as *const ()).addr()).dli_fname;
    // SAFETY: a name that is not null is a C string, which lives as long as this code is mapped.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })?;
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// The address of the first definition of a symbol that is neither this library's nor the preloaded
/// one's. Its library then stays loaded.
///
/// Python loads its modules' libraries outside of the global scope, where `RTLD_NEXT` does not
/// look. So each loaded library is asked in turn.
pub fn other_definition(symbol: &str) -> Option<usize> {
    let own_library = describe((other_definition as *const ()).addr()).dli_fbase;
    let preloaded_library = preload_prepare().map(|found| describe(found as usize).dli_fbase);
    for library in loaded_files().into_iter().filter_map(loaded_library) {
        // SAFETY: any symbol is an address, and it is not followed here.
        let Ok(found) = (unsafe { library.get::<*const c_void>(symbol) }) else {
            continue;
        };
        let address = found.expose_provenance();
        let defining_library = describe(address).dli_fbase;
        if defining_library != own_library && Some(defining_library) != preloaded_library {
            library.into_raw();
            return Some(address);
        }
    }
    None
}

/// The library and the exported symbol at an address. What is not known is null.
pub fn describe(address: usize) -> libc::Dl_info {
    let mut description = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` only compares the address, and zeroes are valid where it writes nothing.
    unsafe {
        libc::dladdr(address as *const c_void, description.as_mut_ptr());
        description.assume_init()
    }
}
