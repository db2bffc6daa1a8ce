//! Living inside someone else's process: `fork`, `exit` and `dlclose`.
//!
//! Few drivers survive a fork, so each object records the generation of the process that made it.
//! At exit a driver may be torn down before the program's last releases, so those must not reach
//! it.

use crate::Error;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use ur_api::*;
use ur_trace::PerProcess;

/// How many forks lie between the process that loaded the adapter and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);

/// This is held while a thread of ours makes driver calls that the program knows nothing of.
static IN_DRIVER: PerProcess<Mutex<()>> = PerProcess::new();

/// An exit waits no longer for those calls, in case the driver hangs.
const LONGEST_EXIT_DELAY: Duration = Duration::from_secs(1);

/// Says in which processes an object can be used.
#[derive(Clone, Copy, PartialEq)]
pub struct Generation(u32);

impl Generation {
    /// The generation of what a driver still serves in a forked child.
    pub const EVERY: Self = Self(u32::MAX);

    /// This process, and none that it forks.
    #[inline(always)]
    pub fn current() -> Self {
        Self(FORKS.load(Relaxed))
    }

    #[inline(always)]
    pub fn is_usable(self) -> bool {
        self == Self::current() || self == Self::EVERY
    }
}

/// Installs the handlers for `fork` and `exit`. It must come after the driver is up, so that our
/// exit handler runs before the driver's.
pub fn watch() {
    extern "C" fn forked() {
        FORKS.fetch_add(1, Relaxed);
    }
    extern "C" fn exiting() {
        EXITING.store(true, Relaxed);
        let in_driver = IN_DRIVER.get_or_init(Mutex::default);
        drop(in_driver.try_lock_for(LONGEST_EXIT_DELAY));
    }
    // Miri has no such handlers, and neither forks nor loads a driver.
    if cfg!(miri) {
        return;
    }
    // SAFETY: neither handler unwinds, the fork's only changes a number, and `stay_mapped` keeps
    // their code there.
    unsafe {
        libc::pthread_atfork(None, None, Some(forked));
        libc::atexit(exiting);
    }
}

/// Makes `dlclose` leave this library alone: its threads and objects outlive any loader.
pub fn stay_mapped() {
    if cfg!(miri) {
        return;
    }
    let mut library = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` only looks the address up, and `library` has room for its answer.
    let is_found = unsafe { libc::dladdr(stay_mapped as *const _, library.as_mut_ptr()) } != 0;
    if is_found {
        let flags = libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: `dladdr` has filled in the name of this library, and with `RTLD_NOLOAD` no code
        // is loaded or run.
        unsafe { libc::dlopen(library.assume_init().dli_fname, flags) };
    }
}

/// Whether the driver may be gone, so that a release must not reach it.
#[inline]
pub fn is_exiting() -> bool {
    EXITING.load(Relaxed)
}

/// Runs `calls` unless the process is exiting. An exit that begins meanwhile waits for them before
/// the driver goes.
pub fn unless_exiting<T>(calls: impl FnOnce() -> T) -> Option<T> {
    let _in_driver = IN_DRIVER.get_or_init(Mutex::default).lock();
    (!is_exiting()).then(calls)
}

/// The error for an object of the parent process.
#[cold]
pub fn forked() -> Error {
    Error::new(
        UR_RESULT_ERROR_INVALID_OPERATION,
        "this object is from before a fork, which it does not survive; make a new context in the child, \
         or if the device is refused too, fork before the first call or start the child with exec or spawn",
    )
}
