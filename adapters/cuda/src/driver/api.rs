//! The functions of `libcuda` that we call, loading that library, and the outcome of a call.
//!
//! The library is opened once and never closed. A function that the driver lacks gives an error
//! when it is called, so that only its own feature is lost.

use super::status::{self, Description};
use super::table::{SUCCESS, Status, checked_function_table};
use cudarc::driver::sys::{self, *};
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};
use std::sync::OnceLock;
use ur_adapter_sdk::ur_api::{UR_RESULT_ERROR_UNINITIALIZED, error};
use ur_adapter_sdk::{Error, Result};

checked_function_table! { Api matches sys with CUresult {
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(driver_version: *mut c_int);
    fn cuGetErrorName(status: Status, text: *mut *const c_char);
    fn cuGetErrorString(status: Status, text: *mut *const c_char);
    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    fn cuDeviceGetName(name: *mut c_char, room: c_int, device: CUdevice);
    fn cuDeviceGetPCIBusId(pci_bus_id: *mut c_char, room: c_int, device: CUdevice);
    fn cuDeviceGetUuid_v2(uuid: *mut CUuuid, device: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    fn cuDeviceGetP2PAttribute(
        value: *mut c_int, attribute: CUdevice_P2PAttribute, src_device: CUdevice,
        dst_device: CUdevice,
    );
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);

    fn cuCtxGetCurrent(context: *mut CUcontext);
    fn cuCtxSetCurrent(context: CUcontext);
    fn cuCtxPushCurrent_v2(context: CUcontext);
    fn cuCtxPopCurrent_v2(context: *mut CUcontext);
    fn cuCtxGetDevice(device: *mut CUdevice);
    fn cuCtxDestroy_v2(context: CUcontext);
    fn cuCtxSynchronize();
    fn cuCtxGetStreamPriorityRange(least_priority: *mut c_int, greatest_priority: *mut c_int);
    fn cuCtxEnablePeerAccess(peer_context: CUcontext, flags: c_uint);
    fn cuCtxDisablePeerAccess(peer_context: CUcontext);

    fn cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, priority: c_int);
    fn cuStreamDestroy_v2(stream: CUstream);
    fn cuStreamGetCtx(stream: CUstream, context: *mut CUcontext);
    fn cuStreamQuery(stream: CUstream);
    fn cuStreamSynchronize(stream: CUstream);
    fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    fn cuStreamAddCallback(
        stream: CUstream, callback: Option<unsafe extern "C" fn(CUstream, Status, *mut c_void)>,
        user_data: *mut c_void, flags: c_uint,
    );
    fn cuStreamBatchMemOp_v2(
        stream: CUstream, count: c_uint, param_array: *mut CUstreamBatchMemOpParams, flags: c_uint,
    );
    fn cuEventCreate(event: *mut CUevent, flags: c_uint);
    fn cuEventDestroy_v2(event: CUevent);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventQuery(event: CUevent);
    fn cuEventSynchronize(event: CUevent);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    fn cuMemAllocManaged(address: *mut CUdeviceptr, bytes: usize, flags: c_uint);
    fn cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemFree_v2(address: CUdeviceptr);
    fn cuMemFreeHost(address: *mut c_void);
    fn cuMemHostRegister_v2(address: *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemHostUnregister(address: *mut c_void);
    fn cuMemHostGetDevicePointer_v2(on_gpu: *mut CUdeviceptr, address: *mut c_void, flags: c_uint);
    fn cuPointerGetAttributes(
        num_attributes: c_uint, attributes: *mut CUpointer_attribute, data: *mut *mut c_void,
        address: CUdeviceptr,
    );
    fn cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    fn cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: CUstream);
    fn cuMemsetD8Async(to: CUdeviceptr, value: c_uchar, count: usize, stream: CUstream);
    fn cuMemsetD16Async(to: CUdeviceptr, value: c_ushort, count: usize, stream: CUstream);
    fn cuMemsetD32Async(to: CUdeviceptr, value: c_uint, count: usize, stream: CUstream);
    fn cuMemsetD2D32Async(
        to: CUdeviceptr, pitch: usize, value: c_uint, width: usize, height: usize, stream: CUstream,
    );
    fn cuMemPrefetchAsync(
        address: CUdeviceptr, count: usize, dst_device: CUdevice, stream: CUstream,
    );
    fn cuMemAdvise(address: CUdeviceptr, count: usize, advice: CUmem_advise, device: CUdevice);
    fn cuIpcGetMemHandle(handle: *mut CUipcMemHandle, address: CUdeviceptr);
    fn cuIpcOpenMemHandle_v2(address: *mut CUdeviceptr, handle: CUipcMemHandle, flags: c_uint);
    fn cuIpcCloseMemHandle(address: CUdeviceptr);
    fn cuIpcGetEventHandle(handle: *mut CUipcEventHandle, event: CUevent);
    fn cuIpcOpenEventHandle(event: *mut CUevent, handle: CUipcEventHandle);

    fn cuArray3DCreate_v2(array: *mut CUarray, description: *const CUDA_ARRAY3D_DESCRIPTOR);
    fn cuArray3DGetDescriptor_v2(description: *mut CUDA_ARRAY3D_DESCRIPTOR, array: CUarray);
    fn cuArrayDestroy(array: CUarray);
    fn cuMipmappedArrayCreate(
        mipmap: *mut CUmipmappedArray, description: *const CUDA_ARRAY3D_DESCRIPTOR, levels: c_uint,
    );
    fn cuMipmappedArrayGetLevel(array: *mut CUarray, mipmap: CUmipmappedArray, level: c_uint);
    fn cuMipmappedArrayDestroy(mipmap: CUmipmappedArray);
    fn cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: CUstream);
    fn cuMemcpy3DPeerAsync(copy: *const CUDA_MEMCPY3D_PEER, stream: CUstream);
    fn cuSurfObjectCreate(surface: *mut CUsurfObject, resource: *const CUDA_RESOURCE_DESC);
    fn cuSurfObjectDestroy(surface: CUsurfObject);
    fn cuTexObjectCreate(
        texture: *mut CUtexObject, resource: *const CUDA_RESOURCE_DESC,
        sampling: *const CUDA_TEXTURE_DESC, view: *const CUDA_RESOURCE_VIEW_DESC,
    );
    fn cuTexObjectDestroy(texture: CUtexObject);

    fn cuImportExternalMemory(
        memory: *mut CUexternalMemory, description: *const CUDA_EXTERNAL_MEMORY_HANDLE_DESC,
    );
    fn cuExternalMemoryGetMappedBuffer(
        address: *mut CUdeviceptr, memory: CUexternalMemory,
        description: *const CUDA_EXTERNAL_MEMORY_BUFFER_DESC,
    );
    fn cuExternalMemoryGetMappedMipmappedArray(
        mipmap: *mut CUmipmappedArray, memory: CUexternalMemory,
        description: *const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC,
    );
    fn cuDestroyExternalMemory(memory: CUexternalMemory);
    fn cuImportExternalSemaphore(
        semaphore: *mut CUexternalSemaphore,
        description: *const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC,
    );
    fn cuWaitExternalSemaphoresAsync(
        semaphores: *const CUexternalSemaphore,
        parameters: *const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS, count: c_uint, stream: CUstream,
    );
    fn cuSignalExternalSemaphoresAsync(
        semaphores: *const CUexternalSemaphore,
        parameters: *const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS, count: c_uint, stream: CUstream,
    );
    fn cuDestroyExternalSemaphore(semaphore: CUexternalSemaphore);

    fn cuMemGetAllocationGranularity(
        granularity: *mut usize, properties: *const CUmemAllocationProp,
        option: CUmemAllocationGranularity_flags,
    );
    fn cuMemAddressReserve(
        address: *mut CUdeviceptr, size: usize, alignment: usize, near: CUdeviceptr,
        flags: c_ulonglong,
    );
    fn cuMemAddressFree(address: CUdeviceptr, size: usize);
    fn cuMemCreate(
        handle: *mut CUmemGenericAllocationHandle, size: usize,
        properties: *const CUmemAllocationProp, flags: c_ulonglong,
    );
    fn cuMemRelease(handle: CUmemGenericAllocationHandle);
    fn cuMemExportToShareableHandle(
        shareable: *mut c_void, handle: CUmemGenericAllocationHandle,
        kind: CUmemAllocationHandleType, flags: c_ulonglong,
    );
    fn cuMemImportFromShareableHandle(
        handle: *mut CUmemGenericAllocationHandle, shareable: *mut c_void,
        kind: CUmemAllocationHandleType,
    );
    fn cuMemMap(
        address: CUdeviceptr, size: usize, offset: usize, handle: CUmemGenericAllocationHandle,
        flags: c_ulonglong,
    );
    fn cuMemUnmap(address: CUdeviceptr, size: usize);
    fn cuMemSetAccess(
        address: CUdeviceptr, size: usize, descriptions: *const CUmemAccessDesc, count: usize,
    );
    fn cuMemGetAccess(
        flags: *mut c_ulonglong, location: *const CUmemLocation, address: CUdeviceptr,
    );

    fn cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void, num_options: c_uint,
        options: *mut CUjit_option, option_values: *mut *mut c_void,
    );
    fn cuModuleUnload(module: CUmodule);
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuModuleGetGlobal_v2(
        address: *mut CUdeviceptr, bytes: *mut usize, module: CUmodule, name: *const c_char,
    );
    fn cuModuleGetFunctionCount(count: *mut c_uint, module: CUmodule);
    fn cuModuleEnumerateFunctions(
        functions: *mut CUfunction, num_functions: c_uint, module: CUmodule,
    );
    fn cuLinkCreate_v2(
        num_options: c_uint, options: *mut CUjit_option, option_values: *mut *mut c_void,
        state_out: *mut CUlinkState,
    );
    fn cuLinkAddData_v2(
        state: CUlinkState, kind: CUjitInputType, data: *mut c_void, size: usize,
        name: *const c_char, num_options: c_uint, options: *mut CUjit_option,
        option_values: *mut *mut c_void,
    );
    fn cuLinkComplete(state: CUlinkState, cubin_out: *mut *mut c_void, size_out: *mut usize);
    fn cuLinkDestroy(state: CUlinkState);
    fn cuFuncGetModule(module: *mut CUmodule, function: CUfunction);
    fn cuFuncGetName(name: *mut *const c_char, function: CUfunction);
    fn cuFuncGetParamInfo(
        function: CUfunction, param_index: usize, param_offset: *mut usize, param_size: *mut usize,
    );
    fn cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    fn cuFuncSetCacheConfig(function: CUfunction, config: CUfunc_cache);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        num_blocks: *mut c_int, function: CUfunction, block_size: c_int, shared_bytes: usize,
    );
    fn cuLaunchKernel(
        function: CUfunction, grid_dim_x: c_uint, grid_dim_y: c_uint, grid_dim_z: c_uint,
        block_dim_x: c_uint, block_dim_y: c_uint, block_dim_z: c_uint, shared_bytes: c_uint,
        stream: CUstream, params: *mut *mut c_void, extra: *mut *mut c_void,
    );
    fn cuLaunchKernelEx(
        config: *const CUlaunchConfig, function: CUfunction, params: *mut *mut c_void,
        extra: *mut *mut c_void,
    );

    fn cuGraphCreate(graph: *mut CUgraph, flags: c_uint);
    fn cuGraphDestroy(graph: CUgraph);
    fn cuGraphAddKernelNode_v2(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        params: *const CUDA_KERNEL_NODE_PARAMS,
    );
    fn cuGraphKernelNodeSetAttribute(
        node: CUgraphNode, attribute: CUkernelNodeAttrID, value: *const CUkernelNodeAttrValue,
    );
    fn cuGraphAddMemcpyNode(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        params: *const CUDA_MEMCPY3D, context: CUcontext,
    );
    fn cuGraphAddMemsetNode(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        params: *const CUDA_MEMSET_NODE_PARAMS, context: CUcontext,
    );
    fn cuGraphAddChildGraphNode(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        child_graph: CUgraph,
    );
    fn cuGraphInstantiateWithFlags(
        executable: *mut CUgraphExec, graph: CUgraph, flags: c_ulonglong,
    );
    fn cuGraphExecKernelNodeSetParams_v2(
        executable: CUgraphExec, node: CUgraphNode, params: *const CUDA_KERNEL_NODE_PARAMS,
    );
    fn cuGraphExecDestroy(executable: CUgraphExec);
    fn cuGraphLaunch(executable: CUgraphExec, stream: CUstream);
}}

static API: OnceLock<Api> = OnceLock::new();

/// The driver's functions. Until [`start`] has loaded it, all of them are missing.
#[inline(always)]
pub fn cuda() -> &'static Api {
    // SAFETY: each field is an optional function pointer, for which zero is `None`.
    static NOT_LOADED: Api = unsafe { std::mem::zeroed() };
    API.get().unwrap_or(&NOT_LOADED)
}

/// Loads and initialises the driver. This creates no context.
pub fn start() -> Result {
    // SAFETY: this is the name of NVIDIA's driver, whose initialisers may run in any process.
    let library = unsafe { Library::new("libcuda.so.1") }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        error!(UR_RESULT_ERROR_UNINITIALIZED, "no NVIDIA driver ({cause})")
            .with_advice("install it to use NVIDIA GPUs")
    })?;
    // SAFETY: the library is libcuda, and the signatures are those that cudarc has from cuda.h.
    API.get_or_init(|| unsafe { Api::find(Box::leak(Box::new(library))) });
    // SAFETY: the call takes no pointer.
    unsafe { cuda().cuInit(0) }.check()
}

/// The newest CUDA that the driver supports, as 1000 times the major version plus 10 times the
/// minor.
pub fn version() -> Result<i32> {
    let mut version = 0;
    // SAFETY: the call only writes `version`.
    unsafe { cuda().cuDriverGetVersion(&mut version) }.check()?;
    Ok(version)
}

/// What a call into the driver came to.
#[must_use]
pub struct Outcome {
    function: &'static str,
    /// This is `None` if the driver lacks the function.
    status: Option<Status>,
}

impl Outcome {
    #[inline(always)]
    pub fn check(self) -> Result {
        self.succeeded_unless(&[])?;
        Ok(())
    }

    /// Returns whether the call succeeded. A failure is an error unless it is among the `expected`
    /// ones, which cost no allocation.
    #[inline(always)]
    pub fn succeeded_unless(self, expected: &[CUresult]) -> Result<bool> {
        match self.status {
            Some(SUCCESS) => Ok(true),
            Some(status) if expected.iter().any(|&other| other as Status == status) => Ok(false),
            Some(status) => Err(failure(self.function, status)),
            None => Err(status::missing(self.function)),
        }
    }

    /// Ends a call in a `Drop`, where a failure has nobody to go to but the debug log.
    pub fn log_failure(self) {
        if let Err(error) = self.check() {
            tracing::debug!("{error}");
        }
    }
}

#[cold]
#[inline(never)]
fn failure(function: &str, status: Status) -> Error {
    let mut name = std::ptr::null();
    let mut meaning = std::ptr::null();
    // SAFETY: the call only writes `name`.
    let has_name = unsafe { cuda().cuGetErrorName(status, &mut name) }.status == Some(SUCCESS);
    // SAFETY: the call only writes `meaning`.
    let has_meaning =
        unsafe { cuda().cuGetErrorString(status, &mut meaning) }.status == Some(SUCCESS);
    let description = Description {
        // SAFETY: the lookup has succeeded, so `name` points to a static C string.
        name: has_name.then(|| unsafe { CStr::from_ptr(name) }),
        // SAFETY: the lookup has succeeded, so `meaning` points to a static C string.
        meaning: has_meaning.then(|| unsafe { CStr::from_ptr(meaning) }),
    };
    status::failure(function, status, description)
}
