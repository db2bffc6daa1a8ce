//! The `clRetain*` functions, exported from this library.
//!
//! libsycl's OpenCL interop looks them up through the adapter, because Intel's adapter links the
//! ICD loader. This one loads the ICD loader at run time, so it has to forward them itself.

#![allow(non_snake_case)]

use cl3::error_codes::{DLOPEN_FUNCTION_NOT_AVAILABLE, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl_sys::*;

fn status(outcome: Result<(), cl_int>) -> cl_int {
    match outcome {
        Ok(()) => CL_SUCCESS,
        Err(DLOPEN_RUNTIME_LOAD_FAILED | DLOPEN_FUNCTION_NOT_AVAILABLE) => CL_INVALID_OPERATION,
        Err(status) => status,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clRetainContext(context: cl_context) -> cl_int {
    // SAFETY: OpenCL lets this function be called only with a live context.
    status(unsafe { cl3::context::retain_context(context) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clRetainDevice(device: cl_device_id) -> cl_int {
    // SAFETY: OpenCL lets this function be called only with a live device.
    status(unsafe { cl3::device::retain_device(device) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clRetainCommandQueue(queue: cl_command_queue) -> cl_int {
    // SAFETY: OpenCL lets this function be called only with a live queue.
    status(unsafe { cl3::command_queue::retain_command_queue(queue) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clRetainProgram(program: cl_program) -> cl_int {
    // SAFETY: OpenCL lets this function be called only with a live program.
    status(unsafe { cl3::program::retain_program(program) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clRetainKernel(kernel: cl_kernel) -> cl_int {
    // SAFETY: OpenCL lets this function be called only with a live kernel.
    status(unsafe { cl3::kernel::retain_kernel(kernel) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clRetainMemObject(memory: cl_mem) -> cl_int {
    // SAFETY: OpenCL lets this function be called only with a live memory object.
    status(unsafe { cl3::memory::retain_mem_object(memory) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clRetainEvent(event: cl_event) -> cl_int {
    // SAFETY: OpenCL lets this function be called only with a live event.
    status(unsafe { cl3::event::retain_event(event) })
}
