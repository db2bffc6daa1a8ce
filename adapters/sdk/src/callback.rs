//! Running the program's callbacks, none of whose exceptions may reach Rust's frames.
//!
//! An event's callback may call the API and may block, so it runs on one of a few threads of ours and never on the
//! driver's. Some drivers return from a wait only after the event's callbacks, and programs rely on that. There
//! the driver's thread is held until the callback has returned, or until it waits for the driver itself.

use crate::background::Pool;
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use ur_api::UR_RESULT_ERROR_UNKNOWN;
use ur_api::exception::{self, Exception};
use ur_trace::PerProcess;

const MOST_THREADS: usize = 16;

/// A callback that takes longer may be waiting for a lock that a waiter holds, as Python's do.
const LONGEST_HOLD: Duration = Duration::from_secs(1);

/// Set for good once a callback has taken too long, so that such a program pays for it once.
static HOLDING_STALLS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
    /// Dropping this lets the driver's thread go on.
    static HOLD: RefCell<Option<mpsc::Sender<()>>> = const { RefCell::new(None) };
}

/// Starts `callback`. With `holds_caller` it also waits for it, within the limits above.
pub fn deliver(callback: impl FnOnce() + Send + 'static, holds_caller: bool) {
    static POOL: PerProcess<Pool> = PerProcess::new();
    let (hold, released) = mpsc::channel();
    POOL.get_or_init(|| Pool::new("ur-callback", MOST_THREADS))
        .run(Box::new(move || {
            IS_CALLBACK_THREAD.set(true);
            HOLD.set(Some(hold));
            callback();
            HOLD.take();
        }));
    // A callback that sets the next one must not wait for it, or a chain of them would use up the threads.
    if holds_caller
        && !IS_CALLBACK_THREAD.get()
        && !HOLDING_STALLS.load(Relaxed)
        && released.recv_timeout(LONGEST_HOLD) == Err(RecvTimeoutError::Timeout)
    {
        HOLDING_STALLS.store(true, Relaxed);
    }
}

/// To be called before any wait for the driver, which could otherwise be waiting for this very callback.
#[inline]
pub fn before_waiting() {
    if IS_CALLBACK_THREAD.get() {
        HOLD.take();
    }
}

/// Runs a callback whose exception has no caller to go to.
pub fn without_exceptions(what: &str, callback: impl FnOnce()) {
    if exception::catch(callback).is_err() {
        tracing::error!(
            "{what} threw an exception, which is dropped; catch it inside the function"
        );
    }
}

thread_local!(static THROWN: Cell<Option<Exception>> = const { Cell::new(None) });

/// Runs a callback that the program waits for. Its exception fails the call, and is kept for [`rethrow_kept`].
pub fn keeping_exceptions(callback: impl FnOnce()) -> Result {
    exception::catch(callback).map_err(|exception| {
        THROWN.set(Some(exception));
        Error::new(
            UR_RESULT_ERROR_UNKNOWN,
            "the callback threw an exception to the caller",
        )
    })
}

/// # Safety
/// As for [`Exception::rethrow`].
pub unsafe fn rethrow_kept() {
    if let Ok(Some(exception)) = THROWN.try_with(Cell::take) {
        // SAFETY: the caller vouches for the frames above.
        unsafe { exception.rethrow() }
    }
}
