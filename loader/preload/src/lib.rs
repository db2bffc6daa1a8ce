//! `libur_preload.so`: leads each process to the runtime that its own libsycl needs.
//!
//! `urrun` puts this library into every process of a tree, and `unified_runtime.activate()` into a
//! running Python. It has the loader's soname, and exports the API and oneMKL's entry points as
//! [`stubs`] that find their function on the first call. [`notice`] sees libsycl arrive, [`route`]
//! chooses the libraries for its release, and [`environment`] sets what libsycl will read. A
//! program whose kernels are built with a [`sanitizer`] is handed to Intel's loader.
//!
//! Most processes have no SYCL. In those it must allocate nothing, open nothing and change nothing,
//! and it needs no library but libc.
//!
//! The dynamic linker holds its own lock while it runs [`notice`]. So no lock of ours is ever held
//! during a call of the dynamic linker's.

mod environment;
mod notice;
mod route;
mod sanitizer;
mod stubs;

use std::ffi::c_char;
use std::io::Write;

/// Tells the user. There is no log here, since the loader that has one may never be loaded.
fn warn(message: &str) {
    // A path in the message must not steer the terminal.
    let message = message.replace(char::is_control, "\u{fffd}");
    let _ = std::io::stderr().write_all(format!("<UR>[WARNING]: {message}\n").as_bytes());
}

/// Exported as `__asan_default_options`.
///
/// AddressSanitizer wants to be the first library, in case another replaces `malloc`. This one does
/// not. `ASAN_OPTIONS` says so too, but a script may replace that, as a program may this function.
#[unsafe(no_mangle)]
extern "C" fn ur_preload_asan_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
