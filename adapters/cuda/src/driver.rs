//! Calling `libcuda`: its entry points and its errors.
//!
//! The types are cudarc's, but not the calls: cudarc panics on a missing symbol, may pick a toolkit's stub
//! library, and takes results as a Rust enum, which a newer driver's codes would break.
//!
//! The `cu!` macro holds the adapter's calls into C. A call is sound because each handle is owned by an
//! object that lives across it, and each pointer comes from a Rust value or from the program.

#![allow(non_snake_case)]

use crate::prelude::*;
use std::ffi::c_char;
use sys::cudaError_enum::*;
use sys::*;

/// A driver's handle, which any thread may use.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Id(pub usize);

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// A function that the driver lacks is `None`.
        pub struct Driver {
            $(pub $name: Option<unsafe extern "C" fn($($parameter),*) -> i32>,)*
        }

        impl Driver {
            fn find(library: &'static libloading::Library) -> Self {
                // SAFETY: these are the signatures in cuda.h, and the library is never unloaded.
                unsafe { Self { $($name: library.get(stringify!($name)).ok().map(|function| *function),)* } }
            }
        }
    };
}

type Callback = unsafe extern "C" fn(Id, i32, *mut c_void);
type Options = *const CUjit_option;

functions! {
    cuInit(u32);
    cuDriverGetVersion(*mut i32);
    cuGetErrorName(i32, *mut *const c_char);
    cuGetErrorString(i32, *mut *const c_char);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetAttribute(*mut i32, CUdevice_attribute, i32);
    cuDeviceGetName(*mut u8, i32, i32);
    cuDeviceGetPCIBusId(*mut u8, i32, i32);
    cuDeviceGetUuid_v2(*mut [u8; 16], i32);
    cuDeviceTotalMem_v2(*mut usize, i32);
    cuDeviceGetP2PAttribute(*mut i32, CUdevice_P2PAttribute, i32, i32);
    cuDevicePrimaryCtxRetain(*mut Id, i32);

    cuCtxGetCurrent(*mut Id);
    cuCtxSetCurrent(Id);
    cuCtxPushCurrent_v2(Id);
    cuCtxPopCurrent_v2(*mut Id);
    cuCtxGetDevice(*mut i32);
    cuCtxDestroy_v2(Id);
    cuCtxSynchronize();
    cuCtxGetStreamPriorityRange(*mut i32, *mut i32);
    cuCtxEnablePeerAccess(Id, u32);
    cuCtxDisablePeerAccess(Id);

    cuStreamCreateWithPriority(*mut Id, u32, i32);
    cuStreamDestroy_v2(Id);
    cuStreamGetCtx(Id, *mut Id);
    cuStreamQuery(Id);
    cuStreamSynchronize(Id);
    cuStreamWaitEvent(Id, Id, u32);
    cuStreamAddCallback(Id, Callback, *mut c_void, u32);
    cuStreamBatchMemOp_v2(Id, u32, *mut CUstreamBatchMemOpParams, u32);
    cuEventCreate(*mut Id, u32);
    cuEventDestroy_v2(Id);
    cuEventRecord(Id, Id);
    cuEventQuery(Id);
    cuEventSynchronize(Id);
    cuEventElapsedTime(*mut f32, Id, Id);

    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut Address, usize);
    cuMemAllocManaged(*mut Address, usize, u32);
    cuMemHostAlloc(*mut Address, usize, u32);
    cuMemFree_v2(Address);
    cuMemFreeHost(Address);
    cuMemHostRegister_v2(Address, usize, u32);
    cuMemHostUnregister(Address);
    cuMemHostGetDevicePointer_v2(*mut Address, Address, u32);
    cuPointerGetAttributes(u32, *const CUpointer_attribute, *const *mut c_void, Address);
    cuMemcpyAsync(Address, Address, usize, Id);
    cuMemcpy2DAsync_v2(*const CUDA_MEMCPY2D, Id);
    cuMemsetD8Async(Address, u8, usize, Id);
    cuMemsetD16Async(Address, u16, usize, Id);
    cuMemsetD32Async(Address, u32, usize, Id);
    cuMemsetD2D32Async(Address, usize, u32, usize, usize, Id);
    cuMemPrefetchAsync(Address, usize, i32, Id);
    cuMemAdvise(Address, usize, CUmem_advise, i32);
    cuIpcGetMemHandle(*mut CUipcMemHandle, Address);
    cuIpcOpenMemHandle_v2(*mut Address, CUipcMemHandle, u32);
    cuIpcCloseMemHandle(Address);

    cuMemGetAllocationGranularity(*mut usize, *const CUmemAllocationProp, CUmemAllocationGranularity_flags);
    cuMemAddressReserve(*mut Address, usize, usize, Address, u64);
    cuMemAddressFree(Address, usize);
    cuMemCreate(*mut Id, usize, *const CUmemAllocationProp, u64);
    cuMemRelease(Id);
    cuMemMap(Address, usize, usize, Id, u64);
    cuMemUnmap(Address, usize);
    cuMemSetAccess(Address, usize, *const CUmemAccessDesc, usize);
    cuMemGetAccess(*mut u64, *const CUmemLocation, Address);

    cuModuleLoadDataEx(*mut Id, *const u8, u32, Options, *mut usize);
    cuModuleUnload(Id);
    cuModuleGetFunction(*mut Id, Id, *const c_char);
    cuModuleGetGlobal_v2(*mut Address, *mut usize, Id, *const c_char);
    cuModuleGetFunctionCount(*mut u32, Id);
    cuModuleEnumerateFunctions(*mut Id, u32, Id);
    cuLinkCreate_v2(u32, Options, *mut usize, *mut Id);
    cuLinkAddData_v2(Id, CUjitInputType, *const u8, usize, *const c_char, u32, Options, *mut usize);
    cuLinkComplete(Id, *mut *const u8, *mut usize);
    cuLinkDestroy(Id);
    cuFuncGetModule(*mut Id, Id);
    cuFuncGetName(*mut *const c_char, Id);
    cuFuncGetParamInfo(Id, usize, *mut usize, *mut usize);
    cuFuncGetAttribute(*mut i32, CUfunction_attribute, Id);
    cuFuncSetAttribute(Id, CUfunction_attribute, i32);
    cuFuncSetCacheConfig(Id, CUfunc_cache);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut i32, Id, i32, usize);
    cuLaunchKernel(Id, u32, u32, u32, u32, u32, u32, u32, Id, *const *const u8, *const c_void);
    cuLaunchKernelEx(*const CUlaunchConfig, Id, *const *const u8, *const c_void);

    cuGraphCreate(*mut Id, u32);
    cuGraphDestroy(Id);
    cuGraphAddKernelNode_v2(*mut Id, Id, *const Id, usize, *const CUDA_KERNEL_NODE_PARAMS);
    cuGraphAddMemcpyNode(*mut Id, Id, *const Id, usize, *const CUDA_MEMCPY3D, Id);
    cuGraphAddMemsetNode(*mut Id, Id, *const Id, usize, *const CUDA_MEMSET_NODE_PARAMS, Id);
    cuGraphAddChildGraphNode(*mut Id, Id, *const Id, usize, Id);
    cuGraphInstantiateWithFlags(*mut Id, Id, u64);
    cuGraphExecKernelNodeSetParams_v2(Id, Id, *const CUDA_KERNEL_NODE_PARAMS);
    cuGraphExecDestroy(Id);
    cuGraphLaunch(Id, Id);
}

pub static DRIVER: OnceLock<Driver> = OnceLock::new();

pub fn load() -> Result {
    // SAFETY: this is NVIDIA's driver, made to be loaded.
    let library = unsafe { libloading::Library::new("libcuda.so.1") }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        error!(UR_RESULT_ERROR_UNINITIALIZED, "no NVIDIA driver ({cause})")
            .with_advice("install it to use NVIDIA GPUs")
    })?;
    DRIVER.get_or_init(|| Driver::find(Box::leak(Box::new(library))));
    Ok(())
}

/// Whether the driver has this function.
macro_rules! has {
    ($name:ident) => {
        $crate::driver::DRIVER
            .get()
            .is_some_and(|driver| driver.$name.is_some())
    };
}

/// Calls the driver. A status given after `unless` gives `Ok(false)`, and success then `Ok(true)`.
macro_rules! cu {
    ($name:ident($($argument:expr),* $(,)?) unless $($tolerated:ident)|*) => {
        match $crate::driver::DRIVER.get().and_then(|driver| driver.$name) {
            // SAFETY: see the module's comment.
            #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
            Some(function) => match unsafe { function($($argument),*) } {
                0 => Ok(true),
                $(status if status == sys::CUresult::$tolerated as i32 => Ok(false),)*
                status => Err($crate::driver::failure(status, stringify!($name))),
            },
            None => Err($crate::driver::missing(stringify!($name))),
        }
    };
    ($name:ident($($argument:expr),* $(,)?)) => {
        cu!($name($($argument),*) unless).map(drop)
    };
}

/// Calls a function whose first parameter receives its result.
macro_rules! get {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut result = Default::default();
        cu!($name(&raw mut result, $($argument),*)).map(|()| result)
    }};
}

#[cold]
pub fn missing(function: &str) -> Error {
    error!(
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "this NVIDIA driver has no {function}; a newer one does"
    )
}

/// After one of these, the context fails every call until the process ends.
const FAULTS: &[CUresult] = &[
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_LAUNCH_TIMEOUT,
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUDA_ERROR_INVALID_PC,
    CUDA_ERROR_LAUNCH_FAILED,
];

const CODES: &[(CUresult, ur_result_t, &str)] = &[
    (CUDA_ERROR_INVALID_VALUE, UR_RESULT_ERROR_INVALID_VALUE, ""),
    (
        CUDA_ERROR_OUT_OF_MEMORY,
        UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        "",
    ),
    (
        CUDA_ERROR_NOT_INITIALIZED,
        UR_RESULT_ERROR_INVALID_OPERATION,
        "CUDA does not survive a fork, so start the child with exec or spawn",
    ),
    (
        CUDA_ERROR_DEINITIALIZED,
        UR_RESULT_ERROR_UNINITIALIZED,
        "the process is exiting",
    ),
    (
        CUDA_ERROR_NO_DEVICE,
        UR_RESULT_ERROR_DEVICE_NOT_FOUND,
        "check nvidia-smi and CUDA_VISIBLE_DEVICES",
    ),
    (
        CUDA_ERROR_INVALID_DEVICE,
        UR_RESULT_ERROR_INVALID_DEVICE,
        "",
    ),
    (
        CUDA_ERROR_INVALID_CONTEXT,
        UR_RESULT_ERROR_INVALID_CONTEXT,
        "",
    ),
    (CUDA_ERROR_INVALID_IMAGE, UR_RESULT_ERROR_INVALID_BINARY, ""),
    (
        CUDA_ERROR_NO_BINARY_FOR_GPU,
        UR_RESULT_ERROR_INVALID_BINARY,
        "compile for this GPU's architecture, or include PTX",
    ),
    (
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
        UR_RESULT_ERROR_INVALID_BINARY,
        "update the driver, or use an older toolkit",
    ),
    (
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        UR_RESULT_ERROR_OUT_OF_RESOURCES,
        "use smaller work-groups",
    ),
    (
        CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
        UR_RESULT_ERROR_OUT_OF_RESOURCES,
        "see urKernelSuggestMaxCooperativeGroupCount",
    ),
    (
        CUDA_ERROR_NOT_PERMITTED,
        UR_RESULT_ERROR_INVALID_OPERATION,
        "a CUDA stream's callback must not call the API",
    ),
    (
        CUDA_ERROR_NOT_SUPPORTED,
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "",
    ),
];

#[cold]
pub fn failure(status: i32, function: &str) -> Error {
    let describe = |lookup: Option<unsafe extern "C" fn(i32, *mut *const c_char) -> i32>| {
        let mut text = null();
        // SAFETY: on success the driver gives a static C string.
        unsafe { (lookup?(status, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy()) }
    };
    let name = DRIVER
        .get()
        .and_then(|driver| describe(driver.cuGetErrorName))
        .unwrap_or(format!("error {status}").into());
    let meaning = DRIVER
        .get()
        .and_then(|driver| describe(driver.cuGetErrorString))
        .unwrap_or("no description".into());
    let is_fault = FAULTS.iter().any(|&fault| fault as i32 == status);
    let (code, advice) = match CODES.iter().find(|row| row.0 as i32 == status) {
        _ if is_fault => (
            UR_RESULT_ERROR_DEVICE_LOST,
            "a kernel has faulted, and this process cannot use the GPU again. compute-sanitizer finds the kernel",
        ),
        Some(&(_, code, advice)) => (code, advice),
        None => (UR_RESULT_ERROR_ADAPTER_SPECIFIC, ""),
    };
    let mut error =
        error!(code, "{function} fails with {name} ({meaning})").with_driver_code(status);
    if !advice.is_empty() {
        error = error.with_advice(advice);
    }
    if is_fault {
        // libsycl shows only the code.
        static TOLD: std::sync::Once = std::sync::Once::new();
        TOLD.call_once(|| tracing::error!("{error}"));
    }
    error
}

/// Runs `then` on a thread of the driver's, in its place in `stream`, even after a fault. It must not call CUDA.
pub fn in_stream(stream: Id, then: impl FnOnce() + Send + 'static) -> Result {
    unsafe extern "C" fn reached<F: FnOnce()>(_: Id, _: i32, then: *mut c_void) {
        // SAFETY: this is the box from below, and the driver calls back once.
        let then = unsafe { Box::from_raw(then.cast::<F>()) };
        drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(then)));
    }
    fn add<F: FnOnce()>(stream: Id, then: *mut F) -> Result {
        // SAFETY: after a failure the driver has not taken the box.
        cu!(cuStreamAddCallback(stream, reached::<F>, then.cast(), 0))
            .inspect_err(|_| drop(unsafe { Box::from_raw(then) }))
    }
    add(stream, Box::into_raw(Box::new(then)))
}
