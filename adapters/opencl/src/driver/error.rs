//! OpenCL's status codes as errors of ours.
//!
//! An error names the function that failed and keeps the driver's own code, which callers match
//! on and which `urAdapterGetLastError` reports. Making one is kept out of line, so that a call
//! that succeeds pays for one comparison.

use cl3::error_codes::{DLOPEN_FUNCTION_NOT_AVAILABLE, error_text};
use opencl_sys::*;
use opencl3::error_codes::ClError;
use std::fmt::Display;
use ur_adapter_sdk::prelude::*;

/// Converts a result of opencl3's or cl3's, neither of which says what was called.
pub trait Check<T> {
    fn check(self, function: impl Display) -> Result<T>;
}

impl<T, Status: Into<ClError>> Check<T> for Result<T, Status> {
    #[inline]
    fn check(self, function: impl Display) -> Result<T> {
        self.map_err(|status| failure(status.into().0, &function))
    }
}

#[inline]
pub fn check_status(status: cl_int, function: &str) -> Result {
    if status == CL_SUCCESS {
        Ok(())
    } else {
        Err(failure(status, &function))
    }
}

#[cold]
pub fn missing(function: &dyn Display) -> Error {
    error!(
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "this OpenCL driver has no {function}"
    )
}

#[cold]
fn failure(status: cl_int, function: &dyn Display) -> Error {
    if status == DLOPEN_FUNCTION_NOT_AVAILABLE {
        return missing(function);
    }
    let name = error_text(status);
    error!(result_code(status), "{function} fails with {name}").with_driver_code(status)
}

fn result_code(status: cl_int) -> ur_result_t {
    match status {
        CL_DEVICE_NOT_FOUND => UR_RESULT_ERROR_DEVICE_NOT_FOUND,
        CL_DEVICE_NOT_AVAILABLE => UR_RESULT_ERROR_DEVICE_NOT_AVAILABLE,
        CL_COMPILER_NOT_AVAILABLE | CL_LINKER_NOT_AVAILABLE => {
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE
        }
        CL_MEM_OBJECT_ALLOCATION_FAILURE => UR_RESULT_ERROR_MEM_OBJECT_ALLOCATION_FAILURE,
        CL_OUT_OF_RESOURCES => UR_RESULT_ERROR_OUT_OF_RESOURCES,
        CL_OUT_OF_HOST_MEMORY => UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        CL_PROFILING_INFO_NOT_AVAILABLE => UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
        CL_MEM_COPY_OVERLAP => UR_RESULT_ERROR_OVERLAPPING_REGIONS,
        CL_IMAGE_FORMAT_NOT_SUPPORTED => UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE => {
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE
        }
        CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS => {
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE
        }
        CL_LINK_PROGRAM_FAILURE | CL_INVALID_LINKER_OPTIONS => UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
        CL_MISALIGNED_SUB_BUFFER_OFFSET => UR_RESULT_ERROR_MISALIGNED_SUB_BUFFER_OFFSET,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS,
        CL_DEVICE_PARTITION_FAILED => UR_RESULT_ERROR_DEVICE_PARTITION_FAILED,
        CL_INVALID_DEVICE_PARTITION_COUNT => UR_RESULT_ERROR_INVALID_DEVICE_PARTITION_COUNT,
        CL_INVALID_VALUE
        | CL_INVALID_GLOBAL_OFFSET
        | CL_INVALID_PROPERTY
        | CL_INVALID_ARG_VALUE => UR_RESULT_ERROR_INVALID_VALUE,
        CL_INVALID_PLATFORM => UR_RESULT_ERROR_INVALID_PLATFORM,
        CL_INVALID_DEVICE => UR_RESULT_ERROR_INVALID_DEVICE,
        CL_INVALID_CONTEXT => UR_RESULT_ERROR_INVALID_CONTEXT,
        CL_INVALID_QUEUE_PROPERTIES => UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
        CL_INVALID_COMMAND_QUEUE => UR_RESULT_ERROR_INVALID_QUEUE,
        CL_INVALID_HOST_PTR => UR_RESULT_ERROR_INVALID_HOST_PTR,
        CL_INVALID_MEM_OBJECT => UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR | CL_INVALID_IMAGE_DESCRIPTOR => {
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR
        }
        CL_INVALID_IMAGE_SIZE => UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
        CL_INVALID_SAMPLER => UR_RESULT_ERROR_INVALID_SAMPLER,
        CL_INVALID_BINARY => UR_RESULT_ERROR_INVALID_BINARY,
        CL_INVALID_PROGRAM => UR_RESULT_ERROR_INVALID_PROGRAM,
        CL_INVALID_PROGRAM_EXECUTABLE => UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
        CL_INVALID_KERNEL_NAME => UR_RESULT_ERROR_INVALID_KERNEL_NAME,
        CL_INVALID_KERNEL => UR_RESULT_ERROR_INVALID_KERNEL,
        CL_INVALID_ARG_INDEX => UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
        CL_INVALID_ARG_SIZE => UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        CL_INVALID_KERNEL_ARGS => UR_RESULT_ERROR_INVALID_KERNEL_ARGS,
        CL_INVALID_WORK_DIMENSION | CL_INVALID_GLOBAL_WORK_SIZE => {
            UR_RESULT_ERROR_INVALID_WORK_DIMENSION
        }
        CL_INVALID_WORK_GROUP_SIZE => UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
        CL_INVALID_WORK_ITEM_SIZE => UR_RESULT_ERROR_INVALID_WORK_ITEM_SIZE,
        CL_INVALID_EVENT_WAIT_LIST => UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
        CL_INVALID_EVENT => UR_RESULT_ERROR_INVALID_EVENT,
        CL_INVALID_OPERATION => UR_RESULT_ERROR_INVALID_OPERATION,
        CL_INVALID_BUFFER_SIZE => UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        CL_INVALID_SPEC_ID => UR_RESULT_ERROR_INVALID_SPEC_ID,
        _ => UR_RESULT_ERROR_ADAPTER_SPECIFIC,
    }
}
