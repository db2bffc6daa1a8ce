//! A kernel function in a module, and the sizes of its parameters.
//!
//! A function is never destroyed by itself. It keeps its module loaded instead.

use super::api::cuda;
use super::context::Current;
use super::module::Module;
use cudarc::driver::sys::CUfunction_attribute::{self, *};
use cudarc::driver::sys::CUresult::{CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_FOUND};
use cudarc::driver::sys::{CUfunc_cache, CUfunction};
use std::ffi::{CStr, CString, c_int};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use ur_adapter_sdk::backend::NativeHandle;
use ur_adapter_sdk::prelude::*;

pub struct Function {
    pub(super) raw: CUfunction,
    /// The program keeps the module of an imported function loaded.
    _module: Option<Arc<Module>>,
}

// SAFETY: the driver's functions for kernels may be called from any thread.
unsafe impl Send for Function {}
// SAFETY: the driver lets any number of threads launch, query and configure one kernel.
unsafe impl Sync for Function {}

impl Function {
    /// The function of this name in `module`, if it has one.
    pub fn find(_: &Current, module: &Arc<Module>, name: &CStr) -> Result<Option<Self>> {
        let mut raw = null_mut();
        // SAFETY: the module is borrowed, and the call only reads `name` and writes `raw`.
        let is_found = unsafe { cuda().cuModuleGetFunction(&mut raw, module.raw, name.as_ptr()) }
            .succeeded_unless(&[CUDA_ERROR_NOT_FOUND, CUDA_ERROR_INVALID_VALUE])?;
        Ok(is_found.then(|| Self {
            raw,
            _module: Some(module.clone()),
        }))
    }

    pub fn all_in(_: &Current, module: &Arc<Module>) -> Result<Vec<Self>> {
        let mut count = 0;
        // SAFETY: the module is borrowed, and the call only writes `count`.
        unsafe { cuda().cuModuleGetFunctionCount(&mut count, module.raw) }.check()?;
        let mut all = vec![null_mut(); count as usize];
        if count != 0 {
            // SAFETY: the module is borrowed, and `all` has room for `count` functions.
            unsafe { cuda().cuModuleEnumerateFunctions(all.as_mut_ptr(), count, module.raw) }
                .check()?;
        }
        let wrap = |raw| Self {
            raw,
            _module: Some(module.clone()),
        };
        Ok(all.into_iter().map(wrap).collect())
    }

    pub fn import(native: NativeHandle<ur_kernel_handle_t>) -> Self {
        Self {
            raw: Address(native.raw()).as_ptr(),
            _module: None,
        }
    }

    pub fn native(&self) -> usize {
        Address::of(self.raw).0
    }

    pub fn name(&self) -> Result<CString> {
        let mut name = null();
        // SAFETY: the function lives as long as `self`, and the call only writes `name`.
        unsafe { cuda().cuFuncGetName(&mut name, self.raw) }.check()?;
        // SAFETY: the driver has given a C string that lives as long as the module.
        Ok(unsafe { CStr::from_ptr(name) }.into())
    }

    pub fn attribute(&self, which: CUfunction_attribute) -> Result<usize> {
        let mut value = 0;
        // SAFETY: the function lives as long as `self`, and the call only writes `value`.
        unsafe { cuda().cuFuncGetAttribute(&mut value, which, self.raw) }.check()?;
        Ok(value as usize)
    }

    fn set_attribute(&self, which: CUfunction_attribute, value: c_int) -> Result {
        // SAFETY: the function lives as long as `self`.
        unsafe { cuda().cuFuncSetAttribute(self.raw, which, value) }.check()
    }

    pub fn allow_dynamic_shared_memory(&self, bytes: usize) -> Result {
        self.set_attribute(
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            bytes as c_int,
        )
    }

    /// Allows clusters of more blocks than every GPU with clusters can run.
    pub fn allow_non_portable_clusters(&self) -> Result {
        self.set_attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)
    }

    pub fn prefer_cache(&self, preference: CUfunc_cache) -> Result {
        // SAFETY: the function lives as long as `self`.
        unsafe { cuda().cuFuncSetCacheConfig(self.raw, preference) }.check()
    }

    /// How many blocks of this size one multiprocessor can run at once.
    pub fn max_active_blocks(&self, threads: usize, shared_bytes: usize) -> Result<u32> {
        let mut blocks = 0;
        // SAFETY: the function lives as long as `self`, and the call only writes `blocks`.
        let outcome = unsafe {
            cuda().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut blocks,
                self.raw,
                threads as c_int,
                shared_bytes,
            )
        };
        outcome.check()?;
        Ok(blocks as u32)
    }
}

/// The size of each of a function's parameters.
pub struct Signature {
    pub(super) sizes: Vec<usize>,
}

impl Signature {
    /// Drivers tell signatures from CUDA 12.4 on.
    pub fn is_available() -> bool {
        cuda().cuFuncGetParamInfo.is_some()
    }

    pub fn of(_: &Current, function: &Function) -> Result<Self> {
        let mut sizes = Vec::new();
        loop {
            let index = sizes.len();
            let mut offset = 0;
            let mut size = 0;
            // SAFETY: the function is borrowed, and the call only writes the two numbers.
            let outcome =
                unsafe { cuda().cuFuncGetParamInfo(function.raw, index, &mut offset, &mut size) };
            // The driver gives no count, but refuses the index after the last.
            if !outcome.succeeded_unless(&[CUDA_ERROR_INVALID_VALUE])? {
                return Ok(Self { sizes });
            }
            sizes.push(size);
        }
    }

    /// Leaves out the last parameter, which the adapter supplies in the program's stead.
    pub fn hide_last(&mut self) {
        self.sizes.pop();
    }

    #[inline(always)]
    pub fn parameter_count(&self) -> usize {
        self.sizes.len()
    }

    /// Refuses an argument of the wrong size, since the driver reads as many bytes as the function
    /// declares.
    #[inline(always)]
    pub fn ensure_size(&self, index: usize, given: usize) -> Result {
        match self.sizes.get(index) {
            Some(&declared) if declared != given => Err(wrong_size(index, given, declared)),
            _ => Ok(()),
        }
    }
}

#[cold]
fn wrong_size(index: usize, given: usize, declared: usize) -> Error {
    error!(
        UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        "argument {index} has {given} bytes, but the kernel takes {declared}"
    )
}
