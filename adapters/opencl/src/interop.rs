//! libsycl's OpenCL interop looks these functions up through the adapter, which upstream links to the
//! ICD loader. This one loads it at run time, so it exports them itself.

#![allow(non_snake_case)]

use crate::prelude::*;

macro_rules! forward {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(handle: *mut c_void) -> cl_int {
            raw!($name(handle)).unwrap_or(CL_INVALID_OPERATION)
        }
    )*};
}

forward!(clRetainContext clRetainDevice clRetainCommandQueue clRetainProgram clRetainKernel clRetainMemObject clRetainEvent);
