//! Which libraries serve this process.
//!
//! A libsycl that imports the API gets the build of our loader that has its signatures. One that
//! has Intel's loader inside it is given our adapters. One that is not served gets Intel's own
//! loader and oneMKL, so the program runs as it would without us, after one warning.

use crate::{environment, sanitizer, stubs, warn};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LOCAL, RTLD_NOW};
use std::error::Error;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};
use ur_api::release::oneapi::{self, Linkage};
use ur_api::release::{other_definition, own_file};
use ur_api::routine::MKL_LIBRARY;
use ur_locate::libsycl::{Libsycl, Objection, library_folders};
use ur_locate::release::Release;

/// The process's libsycl once it has arrived, or `None` if its file cannot be read.
static LIBSYCL: OnceLock<Option<Libsycl>> = OnceLock::new();

pub fn has_seen_libsycl() -> bool {
    LIBSYCL.get().is_some()
}

fn libsycl() -> Option<&'static Libsycl> {
    LIBSYCL.get()?.as_ref()
}

/// The `lib` folder of the installed tree.
fn our_libraries() -> PathBuf {
    let file = own_file().and_then(|file| file.canonicalize().ok());
    file.unwrap_or_default().with_file_name("")
}

/// Prepares the process for the libsycl that has just been loaded.
pub fn serve_libsycl() {
    if LIBSYCL.set(Libsycl::of_process()).is_err() {
        return;
    }
    let Some(libsycl) = libsycl() else {
        return;
    };
    // The program may have made calls of its own, with other signatures than this libsycl's.
    stubs::forget_functions();
    environment::undo_inherited();
    if let Some(Objection { cause, advice }) = libsycl.objection() {
        warn(&format!(
            "{cause}, so this process is left to Intel's runtime; {advice}"
        ));
        return;
    }
    environment::register_cpu_driver(libsycl.folder());
    environment::lift_stock_allowlist(libsycl.folder());
    if linkage(libsycl.release) == Some(&Linkage::Static) {
        environment::force_adapters(&our_libraries(), libsycl.folder());
    } else {
        // The first call may come from libsycl's destructor, and a library that is loaded as late
        // as that never has its own destructor run. So the loader is loaded now.
        our_function("urLoaderInit");
    }
}

/// Exported as [`PRELOAD_PREPARE`](ur_api::release::PRELOAD_PREPARE).
#[unsafe(no_mangle)]
extern "C" fn ur_preload_prepare() {
    if has_seen_libsycl() {
        return;
    }
    environment::undo_inherited();
    // This is the name by which the program was started. A virtual environment's python is a link.
    // SAFETY: Linux gives every process this entry, which is the address of a C string.
    let program = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const _) };
    let folders = library_folders(&[OsStr::from_bytes(program.to_bytes()).into()]);
    let holds_libsycl = |folder: &&PathBuf| !Libsycl::in_folder(folder).is_empty();
    if let Some(folder) = folders.iter().find(holds_libsycl) {
        environment::register_cpu_driver(folder);
    }
}

fn linkage(release: Release) -> Option<&'static Linkage> {
    Some(&release.facts()?.linkage)
}

/// The release whose signatures the process calls, if anything tells.
fn release() -> Option<Release> {
    static WARNED: Once = Once::new();
    if let Some(libsycl) = libsycl() {
        return Some(libsycl.release);
    }
    Release::from_environment().unwrap_or_else(|problem| {
        WARNED.call_once(|| warn(&problem));
        None
    })
}

/// The address of the function that serves an exported symbol.
pub fn function(name: &str) -> Option<usize> {
    let is_served = release() != Some(Release::Unserved);
    let is_of_onemkl = !name.starts_with("ur");
    match (is_served, is_of_onemkl) {
        (true, false) => sanitizer::function(name).or_else(|| our_function(name)),
        (false, false) => intel_function(name),
        // The CUDA adapter looks for that library in the global scope.
        (true, true) => symbol(&our_libraries().join(MKL_LIBRARY), RTLD_GLOBAL, name)
            .or_else(|| other_definition(name)),
        (false, true) => other_definition(name),
    }
}

/// A function of our loader, in the build for this process.
pub fn our_function(name: &str) -> Option<usize> {
    let mut folder = our_libraries();
    if let Some(Linkage::Dynamic { build, .. }) = release().and_then(linkage) {
        folder.extend(build.subfolder);
    }
    symbol(&folder.join(oneapi::LOADER), RTLD_LOCAL, name)
}

/// A function of the loader that libsycl would have found without us.
pub fn intel_function(name: &str) -> Option<usize> {
    let library_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let beside_libsycl = libsycl().map(|libsycl| libsycl.folder().to_owned());
    let mut folders = beside_libsycl
        .into_iter()
        .chain(std::env::split_paths(&library_path));
    let has_intel_s_loader = |folder: &PathBuf| {
        folder.join(oneapi::LOADER).exists() && !folder.join(oneapi::PRELOAD_LINK).exists()
    };
    let folder = std::path::absolute(folders.find(has_intel_s_loader)?).ok()?;
    symbol(&folder.join(oneapi::LOADER), RTLD_LOCAL, name)
}

/// Loads a library for good, and looks a symbol up in it.
fn symbol(file: &Path, scope: c_int, name: &str) -> Option<usize> {
    static WARNED: Once = Once::new();
    // SAFETY: the file is one that the program would otherwise have loaded, or our stand-in for it.
    let library = match unsafe { Library::open(Some(file), RTLD_NOW | scope) } {
        Ok(library) => std::mem::ManuallyDrop::new(library),
        Err(error) => {
            let cause = error.source().unwrap_or(&error);
            WARNED.call_once(|| warn(&format!("{cause}; install the runtime again")));
            return None;
        }
    };
    // SAFETY: any symbol is an address, and it is not followed here.
    let found = unsafe { library.get::<*const c_void>(name) }.ok()?;
    Some(found.expose_provenance())
}
