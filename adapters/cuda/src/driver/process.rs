//! What the adapter asks of the C library, where `std` has no call for it.

/// The user who owns the files that this process creates.
pub fn effective_user() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}
