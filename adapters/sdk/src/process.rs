//! Living inside someone else's process: `fork`, `exit` and `dlclose`.

use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use ur_api::*;

static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);

/// To be called once the driver is up, so that our exit handler runs before the driver's.
pub fn watch() {
    extern "C" fn forked() {
        FORKED.store(true, Relaxed);
    }
    extern "C" fn exiting() {
        EXITING.store(true, Relaxed);
    }
    // SAFETY: both handlers only set a flag, and `stay_mapped` keeps their code there.
    unsafe {
        libc::pthread_atfork(None, None, Some(forked));
        libc::atexit(exiting);
    }
}

/// Makes `dlclose` leave this library alone: its threads and objects outlive any loader.
pub fn stay_mapped() {
    // SAFETY: `dladdr` fills `about` with the name of the library that holds this function.
    unsafe {
        let mut about = std::mem::zeroed();
        if libc::dladdr(stay_mapped as *const _, &mut about) != 0 {
            libc::dlopen(about.dli_fname, libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
    }
}

/// Whether the driver may be gone, so that a release must not reach it.
#[inline]
pub fn must_leak() -> bool {
    FORKED.load(Relaxed) || EXITING.load(Relaxed)
}

#[inline(always)]
pub fn ensure_not_forked() -> Result {
    if FORKED.load(Relaxed) {
        return Err(Error::new(
            UR_RESULT_ERROR_INVALID_OPERATION,
            "this process was forked after its parent opened the driver, which does not survive a fork; \
             fork before the first call, or start the child with exec or spawn",
        ));
    }
    Ok(())
}
