//! The functions that this layer calls through pointers of its own.
//!
//! [`Core`] comes from the library that cl3 has loaded, and [`Extensions`] from each platform.
//! Every pointer has the type that opencl-sys declares for its name, so the compiler checks each
//! call against that declaration. Only the four functions in [`unregistered`] have none there.
//! A function that the driver lacks is an error when it is called, and harms nothing else.

#![allow(non_snake_case, non_camel_case_types)]

use super::error::{check_status, missing};
use opencl_sys::cl_function_types::*;
use opencl_sys::*;
use std::ffi::{CStr, CString, c_void};
use std::sync::OnceLock;
use unregistered::*;
use ur_adapter_sdk::prelude::*;

/// A function of the driver's, with the name to give in errors. `P` is an `Option` of its pointer.
pub struct Function<P> {
    name: &'static str,
    pointer: P,
}

impl<F: Copy> Function<Option<F>> {
    /// # Safety
    ///
    /// `F` must be a function pointer, and `find(name)` null or a function of that type.
    unsafe fn resolve(name: &'static str, find: impl Fn(&CStr) -> *mut c_void) -> Self {
        const { assert!(size_of::<Option<F>>() == size_of::<*mut c_void>()) };
        let address = find(&CString::new(name).unwrap_or_default());
        // SAFETY: an optional function pointer has the layout of a pointer, with null for `None`,
        // and this function's contract makes `F` the type of what was found.
        let pointer = unsafe { std::mem::transmute_copy(&address) };
        Self { name, pointer }
    }

    pub fn exists(&self) -> bool {
        self.pointer.is_some()
    }

    #[inline]
    pub fn get(&self) -> Result<F> {
        match self.pointer {
            Some(function) => Ok(function),
            None => Err(missing(&{ self.name })),
        }
    }

    #[inline]
    pub fn check(&self, status: cl_int) -> Result {
        check_status(status, self.name)
    }

    /// For a function that returns a status. `call` is given the function to call.
    #[inline]
    pub fn call(&self, call: impl FnOnce(F) -> cl_int) -> Result {
        self.check(call(self.get()?))
    }

    /// For a function that returns what it makes. `call` is also given the place for the status.
    #[inline]
    pub fn create<T>(&self, call: impl FnOnce(F, &mut cl_int) -> T) -> Result<T> {
        let mut status = CL_SUCCESS;
        let made = call(self.get()?, &mut status);
        self.check(status)?;
        Ok(made)
    }
}

/// Declares a struct of [`Function`]s, each of which is looked up by its field's name.
macro_rules! function_table {
    ($(#[$doc:meta])* pub struct $table:ident { $($name:ident: $pointer:ty,)* }) => {
        $(#[$doc])*
        pub struct $table {
            $(pub $name: Function<$pointer>,)*
        }

        impl $table {
            /// # Safety
            ///
            /// `find` must return null or the OpenCL function that has the given name.
            pub unsafe fn resolve(find: impl Fn(&CStr) -> *mut c_void) -> Self {
                Self {
                    // SAFETY: `find` gives OpenCL's functions, and each field has the type that is
                    // declared for its name.
                    $($name: unsafe { Function::resolve(stringify!($name), &find) },)*
                }
            }
        }
    };
}

function_table! {
    /// The core functions whose wrappers in opencl3 and cl3 do not suit. [`super`] says why.
    pub struct Core {
        clCreateProgramWithBinary: clCreateProgramWithBinary_t,
        clCreateProgramWithSource: clCreateProgramWithSource_t,
        clCreateSubDevices: clCreateSubDevices_t,
        clGetExtensionFunctionAddressForPlatform: clGetExtensionFunctionAddressForPlatform_t,
        clGetKernelSubGroupInfo: clGetKernelSubGroupInfo_t,
        clGetProgramInfo: clGetProgramInfo_t,
        clGetSupportedImageFormats: clGetSupportedImageFormats_t,
        clLinkProgram: clLinkProgram_t,

        clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t,
        clEnqueueCopyBuffer: clEnqueueCopyBuffer_t,
        clEnqueueCopyBufferRect: clEnqueueCopyBufferRect_t,
        clEnqueueCopyImage: clEnqueueCopyImage_t,
        clEnqueueFillBuffer: clEnqueueFillBuffer_t,
        clEnqueueMapBuffer: clEnqueueMapBuffer_t,
        clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t,
        clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
        clEnqueueReadBuffer: clEnqueueReadBuffer_t,
        clEnqueueReadBufferRect: clEnqueueReadBufferRect_t,
        clEnqueueReadImage: clEnqueueReadImage_t,
        clEnqueueSVMMemFill: clEnqueueSVMMemFill_t,
        clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
        clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
        clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
        clEnqueueWriteBufferRect: clEnqueueWriteBufferRect_t,
        clEnqueueWriteImage: clEnqueueWriteImage_t,
    }
}

function_table! {
    /// One platform's extension functions. They may only be given that platform's objects.
    pub struct Extensions {
        clHostMemAllocINTEL: clHostMemAllocINTEL_t,
        clDeviceMemAllocINTEL: clDeviceMemAllocINTEL_t,
        clSharedMemAllocINTEL: clSharedMemAllocINTEL_t,
        clMemBlockingFreeINTEL: clMemBlockingFreeINTEL_t,
        clGetMemAllocInfoINTEL: clGetMemAllocInfoINTEL_t,
        clSetKernelArgMemPointerINTEL: clSetKernelArgMemPointerINTEL_t,
        clEnqueueMemFillINTEL: clEnqueueMemFillINTEL_t,
        clEnqueueMemcpyINTEL: clEnqueueMemcpyINTEL_t,

        clCreateProgramWithILKHR: clCreateProgramWithILKHR_t,
        clGetKernelSuggestedLocalWorkSizeKHR: clGetKernelSuggestedLocalWorkSizeKHR_t,
        clGetDeviceFunctionPointerINTEL: clGetDeviceFunctionPointerINTEL_t,
        clGetDeviceGlobalVariablePointerINTEL: clGetDeviceGlobalVariablePointerINTEL_t,
        clEnqueueReadGlobalVariableINTEL: clEnqueueReadGlobalVariableINTEL_t,
        clEnqueueWriteGlobalVariableINTEL: clEnqueueWriteGlobalVariableINTEL_t,
        clEnqueueReadHostPipeINTEL: clEnqueueReadHostPipeINTEL_t,
        clEnqueueWriteHostPipeINTEL: clEnqueueWriteHostPipeINTEL_t,

        clCreateCommandBufferKHR: clCreateCommandBufferKHR_t,
        clFinalizeCommandBufferKHR: clFinalizeCommandBufferKHR_t,
        clReleaseCommandBufferKHR: clReleaseCommandBufferKHR_t,
        clEnqueueCommandBufferKHR: clEnqueueCommandBufferKHR_t,
    }
}

/// Functions of Intel's drivers that opencl-sys does not declare.
mod unregistered {
    use opencl_sys::*;
    use std::ffi::{c_char, c_void};

    pub type clGetDeviceFunctionPointerINTEL_t = Option<
        unsafe extern "C" fn(
            device: cl_device_id,
            program: cl_program,
            name: *const c_char,
            address: *mut cl_ulong,
        ) -> cl_int,
    >;

    pub type clGetDeviceGlobalVariablePointerINTEL_t = Option<
        unsafe extern "C" fn(
            device: cl_device_id,
            program: cl_program,
            name: *const c_char,
            size: *mut usize,
            address: *mut *mut c_void,
        ) -> cl_int,
    >;

    pub type clEnqueueReadGlobalVariableINTEL_t = CopyGlobalVariable<*mut c_void>;
    pub type clEnqueueWriteGlobalVariableINTEL_t = CopyGlobalVariable<*const c_void>;

    type CopyGlobalVariable<HostPointer> = Option<
        unsafe extern "C" fn(
            queue: cl_command_queue,
            program: cl_program,
            name: *const c_char,
            blocking: cl_bool,
            size: usize,
            offset: usize,
            host: HostPointer,
            num_events_in_wait_list: cl_uint,
            event_wait_list: *const cl_event,
            event: *mut cl_event,
        ) -> cl_int,
    >;
}

static CORE: OnceLock<Core> = OnceLock::new();

/// The core functions. The first call loads the ICD loader, which then stays for good.
#[inline]
pub fn core() -> Result<&'static Core> {
    match CORE.get() {
        Some(core) => Ok(core),
        None => load(),
    }
}

/// cl3 tries each path in `OPENCL_DYLIB_PATH` as it stands, and then `libOpenCL.so.1`. To `dlopen`
/// an empty path means the program itself, so cl3 is shown a cleaned list while `load` runs.
fn with_clean_dylib_path<T>(load: impl FnOnce() -> T) -> T {
    const VARIABLE: &str = "OPENCL_DYLIB_PATH";
    let Ok(given) = std::env::var(VARIABLE) else {
        return load();
    };
    let mut cleaned = Vec::from_iter(setting::parts(&given, &[';'])).join(";");
    if cleaned.is_empty() {
        cleaned = "libOpenCL.so.1".into();
    }
    if cleaned == given {
        return load();
    }
    // SAFETY: glibc gives a variable that exists its new value by swapping one pointer, and frees
    // nothing, so a thread that reads the environment meanwhile sees one value or the other.
    let set = |value: &str| unsafe { std::env::set_var(VARIABLE, value) };
    set(&cleaned);
    let loaded = load();
    set(&given);
    loaded
}

#[cold]
fn load() -> Result<&'static Core> {
    let library = with_clean_dylib_path(cl3::load_library);
    let library = library.as_ref().map_err(|error| {
        error!(
            UR_RESULT_ERROR_UNINITIALIZED,
            "no OpenCL ICD loader ({error})"
        )
        .with_advice("install one, such as the package ocl-icd-libopencl1")
    })?;
    // SAFETY: cl3 keeps the library in a static, so its handle is never closed.
    let find = |name: &CStr| unsafe { libc::dlsym(library.into_raw(), name.as_ptr()) };
    // SAFETY: the library is an ICD loader, whose symbols of these names are OpenCL's functions.
    Ok(CORE.get_or_init(|| unsafe { Core::resolve(find) }))
}
