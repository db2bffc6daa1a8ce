//! What the adapter asks of the C library, where `std` has no call for it.

/// The user who owns the files that this process creates.
pub fn effective_user() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// Whether this is the thread that the process started with.
pub fn is_main_thread() -> bool {
    // SAFETY: the calls have no arguments and cannot fail.
    unsafe { libc::gettid() == libc::getpid() }
}

/// Has `exit` call `function`, and returns whether it will.
pub fn call_at_exit(function: extern "C" fn()) -> bool {
    // SAFETY: the function takes no arguments, and the adapter's library is never unmapped.
    unsafe { libc::atexit(function) == 0 }
}
