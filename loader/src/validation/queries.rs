//! The queries that the layers put to an adapter about a call's objects.
//!
//! They pass neither the tracer nor the layers. Each gives `None` if the adapter does not answer, and
//! a check that needs the answer then lets the call through.
//!
//! # Safety
//! Each function needs a live handle.

use crate::dispatch::forward;
use ur_api::call::*;
use ur_api::*;

macro_rules! ask {
    ($query:ident { $($field:ident: $value:expr),* }) => {
        // SAFETY: the handle is live, and `value` supplies pointers that are valid for the answer.
        // Each answer is a number or a handle, for which any bytes are valid.
        unsafe {
            client::value(|room, to, size| {
                forward($query { $($field: $value,)* propSize: room, pPropValue: to, pPropSizeRet: size })
            })
        }
        .ok()
    };
}

/// An answer that is a number or a set of flags, of at most eight bytes.
pub unsafe fn device_number(device: ur_device_handle_t, query: ur_device_info_t) -> Option<u64> {
    ask!(urDeviceGetInfo {
        hDevice: device,
        propName: query
    })
}

pub unsafe fn buffer_size(buffer: ur_mem_handle_t) -> Option<usize> {
    ask!(urMemGetInfo {
        hMemory: buffer,
        propName: UR_MEM_INFO_SIZE
    })
}

pub unsafe fn image_extent(image: ur_mem_handle_t) -> Option<[usize; 3]> {
    check::image_extent(|query| {
        ask!(urMemImageGetInfo {
            hMemory: image,
            propName: query
        })
    })
}

pub unsafe fn event_status(event: ur_event_handle_t) -> Option<ur_event_status_t> {
    ask!(urEventGetInfo {
        hEvent: event,
        propName: UR_EVENT_INFO_COMMAND_EXECUTION_STATUS
    })
}

pub unsafe fn queue_context(queue: ur_queue_handle_t) -> Option<ur_context_handle_t> {
    ask!(urQueueGetInfo {
        hQueue: queue,
        propName: UR_QUEUE_INFO_CONTEXT
    })
}

pub unsafe fn usm_type(context: ur_context_handle_t, address: usize) -> Option<ur_usm_type_t> {
    ask!(urUSMGetMemAllocInfo {
        hContext: context,
        pMem: std::ptr::with_exposed_provenance(address),
        propName: UR_USM_ALLOC_INFO_TYPE
    })
}
