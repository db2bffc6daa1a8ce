//! A CUDA module: device code that is loaded into a context, and its global variables.
//!
//! Loading and unloading a module wait for the whole GPU.

use super::api::cuda;
use super::binary::Binary;
use super::context::{Context, Current};
use super::jit::{Jit, JitOptions};
use super::span::Span;
use cudarc::driver::sys::CUmodule;
use cudarc::driver::sys::CUresult::CUDA_ERROR_NOT_FOUND;
use std::ffi::CStr;
use std::ptr::null_mut;
use ur_adapter_sdk::backend::{NativeHandle, Ownership};
use ur_adapter_sdk::prelude::*;

pub struct Module {
    pub(super) raw: CUmodule,
    is_owned: bool,
    _context: Context,
}

// SAFETY: the driver's functions for modules may be called from any thread.
unsafe impl Send for Module {}
// SAFETY: the driver locks a module within each call.
unsafe impl Sync for Module {}

impl Module {
    /// Loads `binary` into `context`, which must be current. The driver compiles it if it is PTX.
    pub fn load(context: &Context, binary: &Binary, options: JitOptions) -> Result<Self> {
        let mut jit = Jit::new(options);
        let image = binary.bytes_with_nul().as_ptr().cast();
        let count = jit.names.len() as u32;
        let names = jit.names.as_mut_ptr();
        let values = jit.values.as_mut_ptr();
        let mut raw = null_mut();
        // SAFETY: a `Binary` is whole and ends in a NUL. Both arrays have `count` items, and the
        // log that they name is alive.
        unsafe { cuda().cuModuleLoadDataEx(&mut raw, image, count, names, values) }
            .check()
            .map_err(|error| jit.explain(error, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE))?;
        Ok(Self {
            raw,
            is_owned: true,
            _context: context.clone(),
        })
    }

    pub fn import(context: &Context, native: NativeHandle<ur_program_handle_t>) -> Self {
        Self {
            raw: Address(native.raw()).as_ptr(),
            is_owned: native.ownership() == Ownership::Taken,
            _context: context.clone(),
        }
    }

    /// The native handle of the module that a function of the program's lies in.
    pub fn containing(_: &Current, function: NativeHandle<ur_kernel_handle_t>) -> Result<usize> {
        let function = Address(function.raw()).as_ptr();
        let mut module = null_mut();
        // SAFETY: the program has passed this handle as a live function, and the call only writes
        // `module`.
        unsafe { cuda().cuFuncGetModule(&mut module, function) }.check()?;
        Ok(Address::of(module).0)
    }

    pub fn native(&self) -> usize {
        Address::of(self.raw).0
    }

    /// The memory of a global variable, or `None` if the module has none of that name.
    pub fn global(&self, _: &Current, name: &CStr) -> Result<Option<Span<'_>>> {
        let mut start = 0;
        let mut bytes = 0;
        // SAFETY: the module lives as long as `self`, and the call only reads `name` and writes
        // the two numbers.
        let is_found =
            unsafe { cuda().cuModuleGetGlobal_v2(&mut start, &mut bytes, self.raw, name.as_ptr()) }
                .succeeded_unless(&[CUDA_ERROR_NOT_FOUND])?;
        if !is_found {
            return Ok(None);
        }
        // SAFETY: the driver has given this range, which lasts until the module is unloaded.
        Ok(Some(unsafe {
            Span::new(Address(start as usize), bytes, None)
        }))
    }

    /// Whether dropping this handle unloads the module.
    pub fn is_owned(&self) -> bool {
        self.is_owned
    }

    /// Leaves the module loaded.
    pub fn leak(mut self) {
        self.is_owned = false;
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the module is ours, and no function or span of it is left.
            unsafe { cuda().cuModuleUnload(self.raw) }.log_failure();
        }
    }
}
