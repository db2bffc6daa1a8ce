//! The extension functions of one platform. Each is there only if the platform names it.

#![allow(non_snake_case)]

use crate::prelude::*;
use std::ffi::{CString, c_char};

type Handle = *mut c_void;
type Events = *const cl_event;
type Event = *mut cl_event;
type Properties = *const u64;

macro_rules! extensions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        pub struct Extensions {
            $(pub $name: Option<unsafe extern "C" fn($($parameter),*) -> $result>,)*
        }

        impl Extensions {
            pub fn of(platform: Id) -> Self {
                let find = |name: &str| {
                    let name = CString::new(name).unwrap_or_default();
                    raw!(clGetExtensionFunctionAddressForPlatform(platform.raw(), name.as_ptr())).unwrap_or_default()
                };
                Self {$(
                    // SAFETY: the extension's specification gives the function this signature.
                    $name: unsafe {
                        std::mem::transmute::<Handle, Option<unsafe extern "C" fn($($parameter),*) -> $result>>(find(stringify!($name)))
                    },
                )*}
            }
        }
    };
}

extensions! {
    clHostMemAllocINTEL(Handle, Properties, usize, u32, *mut i32) -> Handle;
    clDeviceMemAllocINTEL(Handle, Handle, Properties, usize, u32, *mut i32) -> Handle;
    clSharedMemAllocINTEL(Handle, Handle, Properties, usize, u32, *mut i32) -> Handle;
    clMemBlockingFreeINTEL(Handle, Handle) -> i32;
    clGetMemAllocInfoINTEL(Handle, Handle, u32, usize, Handle, *mut usize) -> i32;
    clSetKernelArgMemPointerINTEL(Handle, u32, Handle) -> i32;
    clEnqueueMemFillINTEL(Handle, Handle, *const u8, usize, usize, u32, Events, Event) -> i32;
    clEnqueueMemcpyINTEL(Handle, u32, Handle, Handle, usize, u32, Events, Event) -> i32;

    clCreateProgramWithILKHR(Handle, *const u8, usize, *mut i32) -> Handle;
    clGetKernelSuggestedLocalWorkSizeKHR(Handle, Handle, u32, *const usize, *const usize, *mut usize) -> i32;
    clGetDeviceFunctionPointerINTEL(Handle, Handle, *const c_char, *mut usize) -> i32;
    clGetDeviceGlobalVariablePointerINTEL(Handle, Handle, *const c_char, *mut usize, *mut Handle) -> i32;
    clEnqueueReadGlobalVariableINTEL(Handle, Handle, *const c_char, u32, usize, usize, Handle, u32, Events, Event) -> i32;
    clEnqueueWriteGlobalVariableINTEL(Handle, Handle, *const c_char, u32, usize, usize, Handle, u32, Events, Event) -> i32;
    clEnqueueReadHostPipeINTEL(Handle, Handle, *const c_char, u32, Handle, usize, u32, Events, Event) -> i32;
    clEnqueueWriteHostPipeINTEL(Handle, Handle, *const c_char, u32, Handle, usize, u32, Events, Event) -> i32;

    clCreateCommandBufferKHR(u32, *const Handle, Properties, *mut i32) -> Handle;
    clFinalizeCommandBufferKHR(Handle) -> i32;
    clReleaseCommandBufferKHR(Handle) -> i32;
    clEnqueueCommandBufferKHR(u32, *const Handle, Handle, u32, Events, Event) -> i32;
}
