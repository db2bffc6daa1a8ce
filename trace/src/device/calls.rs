//! The calls that the timer makes for itself. They go to what lies behind the tracer, so they never
//! show in a trace.
//!
//! # Safety
//! Each method needs a live handle.

#![allow(non_snake_case)]

use super::track::DeviceTimes;
use crate::tracer::Untraced;
use std::ffi::c_void;
use ur_api::call::*;
use ur_api::client::{text, value};
use ur_api::*;

macro_rules! own_calls {
    ($($name:ident),*) => {
        /// The functions that timing needs, so that the timer itself need not be generic.
        pub struct Calls {
            $($name: unsafe fn($name) -> ur_result_t,)*
        }

        impl Calls {
            pub const fn of<U: Untraced>() -> Self {
                Self { $($name: U::call,)* }
            }
        }
    };
}

own_calls!(
    urEventRetain,
    urEventRelease,
    urEventGetInfo,
    urEventGetProfilingInfo,
    urKernelGetInfo,
    urQueueGetInfo,
    urDeviceGetInfo,
    urUSMGetMemAllocInfo
);

/// Puts a query with these leading arguments, and reads its answer with `value` or `text`.
macro_rules! ask {
    ($calls:ident, $read:ident, $name:ident { $($fields:tt)* }) => {
        // SAFETY: the handle is live, and the reader supplies pointers that are valid for the answer.
        // Each answer is text, a number or a handle, for which any bytes are valid.
        unsafe {
            $read(|propSize, pPropValue, pPropSizeRet| {
                ($calls.$name)($name { $($fields)*, propSize, pPropValue, pPropSizeRet })
            })
        }
        .ok()
    };
}

impl Calls {
    pub(super) unsafe fn retain(&self, hEvent: ur_event_handle_t) {
        // SAFETY: the event is live.
        unsafe { (self.urEventRetain)(urEventRetain { hEvent }) };
    }

    pub(super) unsafe fn release(&self, hEvent: ur_event_handle_t) {
        // SAFETY: the event is live.
        unsafe { (self.urEventRelease)(urEventRelease { hEvent }) };
    }

    /// Whether the command has completed or failed. An event that cannot say counts as over, so that
    /// it does not hold up those behind it.
    pub(super) unsafe fn is_over(&self, hEvent: ur_event_handle_t) -> bool {
        let propName = UR_EVENT_INFO_COMMAND_EXECUTION_STATUS;
        let status = ask!(self, value, urEventGetInfo { hEvent, propName });
        matches!(
            status,
            None | Some(UR_EVENT_STATUS_COMPLETE | UR_EVENT_STATUS_ERROR)
        )
    }

    pub(super) unsafe fn times(&self, hEvent: ur_event_handle_t) -> Option<DeviceTimes> {
        let moments = [
            UR_PROFILING_INFO_COMMAND_QUEUED,
            UR_PROFILING_INFO_COMMAND_START,
            UR_PROFILING_INFO_COMMAND_END,
        ];
        let [queued, start, end] =
            moments.map(|propName| ask!(self, value, urEventGetProfilingInfo { hEvent, propName }));
        Some(DeviceTimes {
            queued: queued?,
            start: start?,
            end: end?,
        })
    }

    pub(super) unsafe fn reference_count(&self, hQueue: ur_queue_handle_t) -> Option<u32> {
        let propName = UR_QUEUE_INFO_REFERENCE_COUNT;
        ask!(self, value, urQueueGetInfo { hQueue, propName })
    }

    pub(super) unsafe fn device_name(&self, hQueue: ur_queue_handle_t) -> String {
        let propName = UR_QUEUE_INFO_DEVICE;
        let hDevice = ask!(self, value, urQueueGetInfo { hQueue, propName }).unwrap_or_default();
        let propName = UR_DEVICE_INFO_NAME;
        ask!(self, text, urDeviceGetInfo { hDevice, propName }).unwrap_or_default()
    }

    pub(super) unsafe fn kernel_name(&self, hKernel: ur_kernel_handle_t) -> String {
        let propName = UR_KERNEL_INFO_FUNCTION_NAME;
        ask!(self, text, urKernelGetInfo { hKernel, propName }).unwrap_or_default()
    }

    /// What kind of memory an address is in the queue's context.
    pub(super) unsafe fn usm_type(
        &self,
        hQueue: ur_queue_handle_t,
        pMem: *const c_void,
    ) -> Option<ur_usm_type_t> {
        let propName = UR_QUEUE_INFO_CONTEXT;
        let hContext = ask!(self, value, urQueueGetInfo { hQueue, propName }).unwrap_or_default();
        let propName = UR_USM_ALLOC_INFO_TYPE;
        ask!(
            self,
            value,
            urUSMGetMemAllocInfo {
                hContext,
                pMem,
                propName
            }
        )
    }
}
