//! What lies at an address now, for a pointer that was once USM.

use ur_api::call::{urQueueGetInfo, urUSMGetMemAllocInfo};
use ur_api::reflect::Arguments;
use ur_api::*;

/// Whether the call's adapter knows the address as USM, as it does memory that the program got from the driver.
pub fn is_usm(call: Arguments, address: usize) -> bool {
    let context_of = |queue| {
        ask!(urQueueGetInfo {
            hQueue: queue,
            propName: UR_QUEUE_INFO_CONTEXT
        })
    };
    let Some(context) = call
        .get("hContext")
        .or_else(|| context_of(call.get("hQueue")?))
    else {
        return false;
    };
    let pointer = std::ptr::with_exposed_provenance(address);
    let kind = ask!(urUSMGetMemAllocInfo {
        hContext: context,
        pMem: pointer,
        propName: UR_USM_ALLOC_INFO_TYPE
    });
    kind.is_some_and(|kind: ur_usm_type_t| kind != UR_USM_TYPE_UNKNOWN)
}

/// Whether the host can read there, so that it may be memory from `malloc`.
pub fn is_readable(address: usize) -> bool {
    let mut byte = 0u8;
    let to = libc::iovec {
        iov_base: (&raw mut byte).cast(),
        iov_len: 1,
    };
    let from = libc::iovec {
        iov_base: std::ptr::with_exposed_provenance_mut(address),
        iov_len: 1,
    };
    // SAFETY: the kernel checks the address that it reads, and writes only `byte`.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    // A sandbox may forbid the call, which says nothing about the address.
    read == 1 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}
