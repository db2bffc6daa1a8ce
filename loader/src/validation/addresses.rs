//! What lies at an address now, for a pointer that was once USM.
//!
//! Freed USM may come back as the driver's own allocation or as memory from `malloc`, and the program
//! may then use it by right. These tests keep the lifetime layer from refusing that.

use super::{inputs, queries};
use std::ptr::with_exposed_provenance_mut;
use ur_api::reflect::Arguments;
use ur_api::*;

/// Whether the call's adapter knows the address as USM, as it does memory that the program got from
/// the driver.
///
/// # Safety
/// The call's handles are live.
pub unsafe fn is_usm(call: Arguments, address: usize) -> bool {
    let context = inputs::first_handle(call).or_else(|| {
        // SAFETY: the queue is one of the call's handles, so it is live.
        unsafe { queries::queue_context(inputs::first_handle(call)?) }
    });
    let Some(context) = context else {
        return false;
    };
    // SAFETY: the context is the call's own, or is kept alive by the call's queue.
    let kind = unsafe { queries::usm_type(context, address) };
    kind.is_some_and(|kind| kind != UR_USM_TYPE_UNKNOWN)
}

/// Whether the host can read there, so that it may be memory from `malloc`.
pub fn is_readable(address: usize) -> bool {
    let mut byte = 0u8;
    let to = libc::iovec {
        iov_base: (&raw mut byte).cast(),
        iov_len: 1,
    };
    let from = libc::iovec {
        iov_base: with_exposed_provenance_mut(address),
        iov_len: 1,
    };
    // SAFETY: the kernel checks the address that it reads, and writes only `byte`.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    // A sandbox may forbid the call, which says nothing about the address.
    read == 1 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}
