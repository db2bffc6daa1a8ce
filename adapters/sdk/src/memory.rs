//! For memory that a back end allocates on its own, such as a buffer's, beside the USM that the SDK
//! pools.
//!
//! Such memory competes with the SDK's cache, and releasing it may wait for host tasks. These
//! functions keep it within the memory model. They take the heap's lock.

use crate::heap::Heap;
use crate::{Result, host_task};
use ur_api::*;

/// Runs `allocate`. If memory is short, it waits for all that the program has freed, and runs it
/// again.
pub fn with_retry<T>(allocate: impl Fn() -> Result<T>) -> Result<T> {
    Heap::get().with_retry(allocate)
}

/// Runs `release`, which waits for all of a device's work, now or else once no host task is
/// pending.
pub fn release(release: impl FnOnce() + Send + 'static) {
    Heap::get().release_other(Box::new(release));
}

/// Like [`release()`], but it waits for pending host tasks to end, unless it is called from one.
pub fn release_now(release: impl FnOnce() + Send + 'static) {
    if host_task::in_host_task() {
        return self::release(release);
    }
    // Another thread may queue a task between the wait and the exclusion.
    loop {
        host_task::wait_for_all();
        if let Some(_exclusion) = host_task::exclude() {
            return release();
        }
    }
}

pub(crate) fn is_lack_of_memory(code: ur_result_t) -> bool {
    matches!(
        code,
        UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
            | UR_RESULT_ERROR_OUT_OF_HOST_MEMORY
            | UR_RESULT_ERROR_OUT_OF_RESOURCES
            | UR_RESULT_ERROR_MEM_OBJECT_ALLOCATION_FAILURE
    )
}
