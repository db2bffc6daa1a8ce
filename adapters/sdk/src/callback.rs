//! Running the program's callbacks, none of whose exceptions may reach Rust's frames.
//!
//! An event's callback may call the API and may block, so it runs on one of a few threads of ours
//! and never on the driver's. Some drivers return from a wait only after the event's callbacks, and
//! programs rely on that. There the driver's thread is held until the callback has returned, or
//! until it waits for the driver itself.

use crate::background::ThreadPool;
use crate::command::Address;
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use ur_api::UR_RESULT_ERROR_UNKNOWN;
use ur_api::exception::{self, Exception};
use ur_trace::PerProcess;

const MOST_THREADS: usize = 16;

/// A callback that takes longer may be waiting for a lock that a waiter holds, as Python's do.
const LONGEST_HOLD: Duration = Duration::from_secs(1);

/// This is set for good once a callback has taken too long, so that such a program pays only once.
static HOLDING_STALLS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
    /// Dropping this lets the driver's thread go on.
    static HOLD: RefCell<Option<mpsc::Sender<()>>> = const { RefCell::new(None) };
    /// The exception of a callback that ran inside this thread's current call.
    static THROWN: Cell<Option<Exception>> = const { Cell::new(None) };
}

/// A function of the program's with its data, to be called at most once. It may throw.
pub struct ProgramCallback {
    function: unsafe extern "C-unwind" fn(*mut c_void),
    data: Address,
}

/// A function of the program's that is called for each run of a command.
#[derive(Clone, Copy)]
pub struct RepeatedCallback {
    function: unsafe extern "C" fn(*mut c_void),
    data: Address,
}

impl RepeatedCallback {
    /// # Safety
    /// `function` may be called with `data` on any thread, once for each run of the command.
    pub unsafe fn new(function: unsafe extern "C" fn(*mut c_void), data: *mut c_void) -> Self {
        let data = Address::of(data);
        Self { function, data }
    }

    pub fn for_one_run(self) -> ProgramCallback {
        // SAFETY: the maker of this value allowed a call for each run.
        unsafe { ProgramCallback::new(self.function, self.data.as_ptr()) }
    }
}

impl ProgramCallback {
    /// # Safety
    /// `function` may be called with `data`, once and on any thread, while the result lives.
    pub unsafe fn new(function: unsafe extern "C" fn(*mut c_void), data: *mut c_void) -> Self {
        type MayThrow = unsafe extern "C-unwind" fn(*mut c_void);
        Self {
            // SAFETY: the two ABIs differ only in whether an exception may leave the function.
            function: unsafe { std::mem::transmute::<*const (), MayThrow>(function as _) },
            data: Address::of(data),
        }
    }

    /// Calls the function. This belongs inside [`without_exceptions`] or [`keeping_exceptions`].
    pub fn call(self) {
        // SAFETY: the maker of this value allowed one call with this data, and `self` is used up.
        unsafe { (self.function)(self.data.as_ptr()) };
    }
}

/// What the thread that delivers a callback does next.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    GoesOn,
    /// It waits for the callback, within the limits that this module's comment gives.
    Waits,
}

/// Starts an event's callback on one of our threads.
pub fn deliver(callback: impl FnOnce() + Send + 'static, caller: Caller) {
    static POOL: PerProcess<ThreadPool> = PerProcess::new();
    let pool = POOL.get_or_init(|| ThreadPool::new("ur-callback", MOST_THREADS));
    let (hold, released) = mpsc::channel();
    pool.run(Box::new(move || {
        IS_CALLBACK_THREAD.set(true);
        HOLD.set(Some(hold));
        callback();
        HOLD.take();
    }));

    // A callback that sets the next one must not wait for it, or a chain of them would use up the
    // threads.
    let waits = caller == Caller::Waits && !IS_CALLBACK_THREAD.get();
    if waits && !HOLDING_STALLS.load(Relaxed) {
        let timed_out = released.recv_timeout(LONGEST_HOLD) == Err(RecvTimeoutError::Timeout);
        HOLDING_STALLS.fetch_or(timed_out, Relaxed);
    }
}

/// Lets the driver's thread go on, if this thread's callback holds it. It must come before any wait
/// for the driver, which could otherwise be waiting for this very callback.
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

/// Runs a callback that the program waits for. Its exception fails the call, and is kept for
/// [`rethrow_kept`].
pub fn keeping_exceptions(callback: impl FnOnce()) -> Result {
    exception::catch(callback).map_err(|exception| {
        THROWN.set(Some(exception));
        Error::new(
            UR_RESULT_ERROR_UNKNOWN,
            "the callback threw an exception to the caller",
        )
    })
}

/// Throws the exception that [`keeping_exceptions`] has kept on this thread, if there is one.
///
/// # Safety
/// Every Rust frame up to the program allows unwinding, and none catches a panic.
pub unsafe fn rethrow_kept() {
    if let Ok(Some(exception)) = THROWN.try_with(Cell::take) {
        // SAFETY: the frames up to the program allow unwinding, and none catches a panic.
        unsafe { exception.rethrow() }
    }
}
