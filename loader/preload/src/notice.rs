//! Sees libsycl arrive, before any of its code runs.
//!
//! The start-up code of every shared library calls `__gmon_start__` if the process defines it,
//! which only a program built with `-pg` does. So defining it tells us of each library, whether it
//! was linked or opened later, and replaces no function that the program uses.

use crate::route;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use ur_api::release::is_libsycl;

/// A program built with `-pg` keeps `__gmon_start__` to itself, so its libsycl is seen from here,
/// or else at the first call.
#[used]
#[unsafe(link_section = ".init_array")]
static WHEN_LOADED: extern "C" fn() = ur_preload_library_starts;

/// Exported as `__gmon_start__`.
#[unsafe(no_mangle)]
pub extern "C" fn ur_preload_library_starts() {
    if !route::has_seen_libsycl() && libsycl_has_arrived() {
        route::serve_libsycl();
    }
}

/// Looks through the loaded libraries, unless none has been added since the last look.
fn libsycl_has_arrived() -> bool {
    // Any answer but `GO_ON` ends the walk.
    const GO_ON: c_int = 0;
    const FOUND: c_int = 1;
    const NOTHING_NEW: c_int = 2;
    static LIBRARIES_ADDED: AtomicU64 = AtomicU64::new(0);

    unsafe extern "C" fn look(
        library: *mut libc::dl_phdr_info,
        _size: usize,
        is_first: *mut c_void,
    ) -> c_int {
        // SAFETY: `dl_iterate_phdr` passes a valid description, and the flag that it was given.
        let (library, is_first) = unsafe { (&*library, &mut *is_first.cast::<bool>()) };
        if std::mem::take(is_first)
            && LIBRARIES_ADDED.swap(library.dlpi_adds, Relaxed) == library.dlpi_adds
        {
            return NOTHING_NEW;
        }
        // SAFETY: a library's name is a C string.
        let name = unsafe { CStr::from_ptr(library.dlpi_name) };
        if is_libsycl(OsStr::from_bytes(name.to_bytes()).as_ref()) {
            FOUND
        } else {
            GO_ON
        }
    }
    let mut is_first = true;
    // SAFETY: the data pointer has the type that the callback expects.
    unsafe { libc::dl_iterate_phdr(Some(look), (&raw mut is_first).cast()) == FOUND }
}
