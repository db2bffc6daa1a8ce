//! Keeps the tracer's work from raising or taking the host's signals.
//!
//! The host's signal handlers are not ours to change. So a signal is blocked on this thread alone,
//! for as long as the work lasts, and one that the work itself raised is taken before it can be
//! delivered. A handler may call `exit`, so signals are also [`held`] while the tracer allocates or
//! holds locks that the exit handlers would need.

use std::cell::Cell;
use std::io;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::time::Duration;

/// The signals that an instruction raises. Blocked, they would kill the process past its handlers.
const FAULTS: [i32; 6] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGSYS,
];

thread_local! {
    /// The host's own mask, while [`held`] has put another in its place.
    static HOST_MASK: Cell<Option<libc::sigset_t>> = const { Cell::new(None) };
}

/// Runs `work` with the host's signals put off until it ends, or until it calls [`released`].
pub fn held<T>(work: impl FnOnce() -> T) -> T {
    let outer_mask = HOST_MASK.get();
    hold();
    let result = work();
    release();
    HOST_MASK.set(outer_mask);
    result
}

/// Runs `work` with the host's own mask, also inside [`held`].
pub fn released<T>(work: impl FnOnce() -> T) -> T {
    let was_held = release();
    let result = work();
    if was_held {
        hold();
    }
    result
}

fn hold() {
    let mut signals = all_signals();
    for fault in FAULTS {
        // SAFETY: the set is initialised.
        unsafe { libc::sigdelset(&mut signals, fault) };
    }
    HOST_MASK.set(Some(block(&signals)));
}

/// Returns whether signals were held.
fn release() -> bool {
    HOST_MASK.take().map(|mask| set_mask(&mask)).is_some()
}

/// Waits for a signal that this thread has blocked, and returns whether it has come.
pub fn take(signal: i32, time_limit: Duration) -> bool {
    let time_limit = libc::timespec {
        tv_sec: time_limit.as_secs() as _,
        tv_nsec: time_limit.subsec_nanos().into(),
    };
    // SAFETY: the set and the time limit live through the call, and the middle pointer may be null.
    unsafe { libc::sigtimedwait(&set_of([signal]), null_mut(), &time_limit) == signal }
}

/// Runs a write that could raise a fatal signal, at a closed pipe or a limit on file sizes, so that
/// it only returns the error.
pub fn without_write_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    with_blocked(&set_of([libc::SIGPIPE, libc::SIGXFSZ]), || {
        let outcome = write();
        if let Err(error) = &outcome {
            match error.kind() {
                io::ErrorKind::BrokenPipe => take(libc::SIGPIPE, Duration::ZERO),
                io::ErrorKind::FileTooLarge => take(libc::SIGXFSZ, Duration::ZERO),
                _ => false,
            };
        }
        outcome
    })
}

/// Runs `work` with every signal blocked. A thread that it starts keeps them blocked for good, and
/// so is never handed one that was meant for the host.
pub fn with_all_blocked<T>(work: impl FnOnce() -> T) -> T {
    with_blocked(&all_signals(), work)
}

fn with_blocked<T>(signals: &libc::sigset_t, work: impl FnOnce() -> T) -> T {
    let previous = block(signals);
    let result = work();
    set_mask(&previous);
    result
}

/// Returns the mask from before.
fn block(signals: &libc::sigset_t) -> libc::sigset_t {
    let mut previous = set_of([]);
    // SAFETY: both pointers are to sets that live through the call.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut previous) };
    previous
}

fn set_mask(mask: &libc::sigset_t) {
    // SAFETY: the set lives through the call, and the last pointer may be null.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, null_mut()) };
}

fn all_signals() -> libc::sigset_t {
    let mut set = set_of([]);
    // SAFETY: the call only writes to the set.
    unsafe { libc::sigfillset(&mut set) };
    set
}

fn set_of(signals: impl IntoIterator<Item = i32>) -> libc::sigset_t {
    // SAFETY: a set is an array of bits, and all zeroes is the empty one.
    let mut set = unsafe { MaybeUninit::zeroed().assume_init() };
    for signal in signals {
        // SAFETY: the set is initialised, and a number that is out of range is only refused.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}
