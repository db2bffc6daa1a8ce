//! Keeps the tracer's work from raising or taking the host's signals.
//!
//! The host's signal handlers are not ours to change. So a signal is blocked on this thread alone,
//! for as long as the work lasts, and one that the work itself raised is taken before it can be
//! delivered.

use std::io;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

/// Runs a write that could raise a fatal signal, at a closed pipe or a limit on file sizes, so that
/// it only returns the error.
pub fn without_write_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    with_blocked(&set_of([libc::SIGPIPE, libc::SIGXFSZ]), || {
        let outcome = write();
        if let Err(error) = &outcome {
            match error.kind() {
                io::ErrorKind::BrokenPipe => discard_pending(libc::SIGPIPE),
                io::ErrorKind::FileTooLarge => discard_pending(libc::SIGXFSZ),
                _ => {}
            }
        }
        outcome
    })
}

/// Runs `work` with every signal blocked. A thread that it starts keeps them blocked for good, and
/// so is never handed one that was meant for the host.
pub fn with_all_blocked<T>(work: impl FnOnce() -> T) -> T {
    with_blocked(&set_of(1..=libc::SIGRTMAX()), work)
}

fn with_blocked<T>(signals: &libc::sigset_t, work: impl FnOnce() -> T) -> T {
    let mut previous = set_of([]);
    // SAFETY: both pointers are to sets that live through the call.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut previous) };
    let result = work();
    // SAFETY: the set lives through the call, and the last pointer may be null.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &previous, null_mut()) };
    result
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

fn discard_pending(signal: i32) {
    let no_wait = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the set and the time limit live through the call, and the middle pointer may be null.
    unsafe { libc::sigtimedwait(&set_of([signal]), null_mut(), &no_wait) };
}
