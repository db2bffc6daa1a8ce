//! Shows the sentence of a failure that libsycl would reduce to a number.
//!
//! A program that handles the exception must print what it prints on Intel's runtime. So the latest
//! failure is kept, and shown only if the process then ends badly: by an exception that nothing
//! catches, or with a status other than 0.
//!
//! In Python an exception may end a notebook's cell or a worker's task, and not the process. So
//! there, what this runtime does not support is said at once, the first time.

use crate::log;
use crate::probe::{has_libsycl, is_probe};
use crate::process::PerProcess;
use crate::settings::{Format, SETTINGS};
use parking_lot::Mutex;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use ur_api::call::{self, Call, Function};
use ur_api::*;

/// After this many different sentences, further ones wait for a bad end.
const MOST_SAID_AT_ONCE: usize = 16;

#[derive(Default)]
struct Failures {
    /// The latest, unless the user has been told of it.
    latest: Option<String>,
    /// Why the device took none of the images. It counts only if no image was ever taken.
    no_image: Option<String>,
    said: Vec<String>,
}

static FAILURES: PerProcess<Mutex<Failures>> = PerProcess::new();
static HAS_TAKEN_AN_IMAGE: AtomicBool = AtomicBool::new(false);

/// Takes note of how a call of the program's has ended, and returns its result.
#[inline(always)]
pub fn noted<C: Call>(result: ur_result_t) -> ur_result_t {
    if result != UR_RESULT_SUCCESS {
        note_failure(C::FUNCTION, result);
    } else if C::FUNCTION.id == call::urDeviceSelectBinary::ID {
        HAS_TAKEN_AN_IMAGE.store(true, Relaxed);
    }
    result
}

#[cold]
fn note_failure(function: &Function, result: ur_result_t) {
    if !has_libsycl() {
        return;
    }
    let may_lack_an_image =
        function.id == call::urDeviceSelectBinary::ID && !HAS_TAKEN_AN_IMAGE.load(Relaxed);
    let is_in_sight = SETTINGS.calls
        && SETTINGS.format == Format::Text
        && SETTINGS.file.is_none()
        && SETTINGS.filter.has(function)
        && !may_lack_an_image;
    if (is_probe(function, result) && !may_lack_an_image) || is_in_sight {
        return;
    }
    let (sentence, _driver_code) = error::last_sentence().unwrap_or_default();
    let text = format!("{} failed with {result:?}: {sentence}", function.name);
    watch_for_a_bad_end();

    let mut failures = FAILURES.get_or_init(Mutex::default).lock();
    if may_lack_an_image {
        failures.no_image = Some(text);
    } else if is_told_otherwise(function, result) || failures.said.contains(&text) {
        failures.latest = None;
    } else if result == UR_RESULT_ERROR_UNSUPPORTED_FEATURE
        && is_python()
        && failures.said.len() < MOST_SAID_AT_ONCE
    {
        failures.latest = None;
        failures.said.push(text.clone());
        drop(failures);
        say(&text);
    } else {
        failures.latest = Some(text);
    }
}

/// libsycl puts the sentence of these into its exception. The loader logs why it cannot start, and
/// the CUDA adapter that a kernel has faulted.
fn is_told_otherwise(function: &Function, result: ur_result_t) -> bool {
    function.name.starts_with("urLoader")
        || matches!(
            result,
            UR_RESULT_ERROR_ADAPTER_SPECIFIC
                | UR_RESULT_ERROR_DEVICE_LOST
                | UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE
                | UR_RESULT_ERROR_PROGRAM_LINK_FAILURE
        )
}

fn is_python() -> bool {
    // SAFETY: the global scope is always there to be searched, and the address is not followed.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"Py_IsInitialized".as_ptr()) }.is_null()
}

fn say(text: &str) {
    log::write(UR_LOGGER_LEVEL_ERROR, "loader", text);
}

fn say_the_latest() {
    // A signal's handler may have interrupted the holder of the lock.
    let Some(mut failures) = FAILURES.get().and_then(Mutex::try_lock) else {
        return;
    };
    let no_image = failures.no_image.take();
    let no_image = no_image.filter(|_| !HAS_TAKEN_AN_IMAGE.load(Relaxed));
    if let Some(text) = failures.latest.take().or(no_image) {
        say(&format!("before the program ended, {text}"));
    }
}

type Handler = Option<unsafe extern "C-unwind" fn()>;

/// What `std::terminate` called before.
static EARLIER_HANDLER: OnceLock<Handler> = OnceLock::new();

fn watch_for_a_bad_end() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    }
    extern "C" fn at_exit(status: c_int, _: *mut c_void) {
        if status != 0 {
            say_the_latest();
        }
    }
    unsafe extern "C-unwind" fn at_terminate() {
        say_the_latest();
        if let Some(Some(earlier)) = EARLIER_HANDLER.get() {
            // SAFETY: it is a handler for `std::terminate`, which is what has called this one.
            unsafe { earlier() };
        }
    }
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if WATCHING.swap(true, Relaxed) {
        return;
    }
    // SAFETY: this library stays mapped, so the handler is still there at exit.
    unsafe { on_exit(at_exit, std::ptr::null_mut()) };
    if let Some(address) = release::other_definition("_ZSt13set_terminatePFvvE") {
        // SAFETY: the symbol is `std::set_terminate`, which has this signature.
        let earlier = unsafe {
            let set: unsafe extern "C" fn(Handler) -> Handler = std::mem::transmute(address);
            set(Some(at_terminate))
        };
        EARLIER_HANDLER.get_or_init(|| earlier);
    }
}
