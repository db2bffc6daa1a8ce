//! For memory that a back end allocates on its own, such as a buffer's, beside the USM that the SDK pools.

use crate::heap::Heap;
use crate::{Result, host_task};
use ur_api::*;

/// Runs `allocate`. If memory is short, it waits for all that the program has freed, and runs it again.
pub fn with_retry<T>(allocate: impl Fn() -> Result<T>) -> Result<T> {
    Heap::get().with_retry(allocate)
}

/// Runs `release`, which waits for all of a device's work, now or else once no host task is pending.
pub fn release(release: impl FnOnce() + Send + 'static) {
    Heap::get().release_other(Box::new(release));
}

/// Like [`release`], but it waits for pending host tasks to end, unless it is called from one.
pub fn release_now(release: impl FnOnce() + Send + 'static) {
    while !host_task::in_host_task() {
        host_task::wait_for_all();
        if let Some(_exclusion) = host_task::exclude() {
            return release();
        }
    }
    self::release(release);
}

pub(crate) fn is_short(code: ur_result_t) -> bool {
    matches!(
        code,
        UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
            | UR_RESULT_ERROR_OUT_OF_HOST_MEMORY
            | UR_RESULT_ERROR_OUT_OF_RESOURCES
            | UR_RESULT_ERROR_MEM_OBJECT_ALLOCATION_FAILURE
    )
}
