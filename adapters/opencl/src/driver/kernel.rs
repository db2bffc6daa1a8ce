//! Kernels, their arguments and their launches.
//!
//! The driver keeps arguments on the kernel, and the functions that set them are the only ones in
//! OpenCL that are not thread-safe. So they belong to a [`LockedKernel`], which a launch holds from
//! its first argument to its enqueue. The same lock guards whatever `State` the owner keeps about
//! those arguments.

use super::context::Context;
use super::device::Device;
use super::enqueue::Enqueue;
use super::error::Check;
use super::functions::{Extensions, core};
use super::handle::{CountFunction, Importable, Object, Owned, RawHandle, raw_handle};
use super::info::Info;
use super::memory::Memory;
use super::program::Program;
use super::queue::CommandQueue;
use super::sampler::Sampler;
use super::usm::{SvmList, UsmApi, no_usm};
use opencl_sys::*;
use parking_lot::{Mutex, MutexGuard};
use std::any::Any;
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use ur_adapter_sdk::backend::{Backend, NativeHandle};
use ur_adapter_sdk::prelude::*;

impl Object for opencl3::kernel::Kernel {
    const NAME: &str = "Kernel";
    const RETAIN: CountFunction = cl3::kernel::retain_kernel;
    const RELEASE: CountFunction = cl3::kernel::release_kernel;

    fn wrap(raw: RawHandle) -> Self {
        Self::new(raw)
    }

    fn raw(&self) -> RawHandle {
        self.get()
    }
}

impl Importable for opencl3::kernel::Kernel {
    type UrHandle = ur_kernel_handle_t;
}

pub struct Kernel<State> {
    object: Owned<opencl3::kernel::Kernel>,
    extensions: Arc<Extensions>,
    usm: UsmApi,
    state: Mutex<State>,
}

pub struct LockedKernel<'a, State> {
    kernel: &'a Kernel<State>,
    pub state: MutexGuard<'a, State>,
}

/// The argument of a launch that the driver has refused.
pub struct ArgumentError {
    pub index: u32,
    pub error: Error,
}

impl<State: Default> Kernel<State> {
    pub fn create(context: &Context, program: &Program, name: &CStr) -> Result<Self> {
        let raw = cl3::kernel::create_kernel(program.raw(), name).check("clCreateKernel")?;
        // SAFETY: the driver has just created the kernel.
        Ok(Self::new(context, unsafe { Owned::from_raw(raw) }))
    }

    pub fn import(context: &Context, native: NativeHandle<ur_kernel_handle_t>) -> Result<Self> {
        Ok(Self::new(context, Owned::import(native)?))
    }

    /// Another kernel for the same function, with no argument set.
    pub fn recreate(&self, context: &Context) -> Result<Self> {
        let program = self.object.program().check("clGetKernelInfo")?;
        let name = self.info(CL_KERNEL_FUNCTION_NAME)?;
        let name = CStr::from_bytes_until_nul(name.bytes()).unwrap_or_default();
        let raw = cl3::kernel::create_kernel(program, name).check("clCreateKernel")?;
        // SAFETY: the driver has just created the kernel.
        Ok(Self::new(context, unsafe { Owned::from_raw(raw) }))
    }

    fn new(context: &Context, object: Owned<opencl3::kernel::Kernel>) -> Self {
        Self {
            object,
            extensions: context.extensions.clone(),
            usm: context.usm(),
            state: Mutex::default(),
        }
    }
}

/// The native handle of the program that a kernel of the program's belongs to.
pub fn native_program_of(kernel: NativeHandle<ur_kernel_handle_t>) -> Result<usize> {
    let answer = cl3::kernel::get_kernel_info(raw_handle(&kernel), CL_KERNEL_PROGRAM);
    Ok(answer.check("clGetKernelInfo")?.to_ptr() as usize)
}

impl<State> Kernel<State> {
    pub fn native(&self) -> usize {
        self.object.native()
    }

    #[inline]
    pub fn lock(&self) -> LockedKernel<'_, State> {
        LockedKernel {
            kernel: self,
            state: self.state.lock(),
        }
    }

    pub fn info(&self, query: cl_kernel_info) -> Result<Info> {
        Ok(Info(self.object.get_data(query).check("clGetKernelInfo")?))
    }

    pub fn work_group_info(
        &self,
        device: &Device,
        query: cl_kernel_work_group_info,
    ) -> Result<Info> {
        let bytes = self.object.get_work_group_data(device.raw(), query);
        Ok(Info(bytes.check("clGetKernelWorkGroupInfo")?))
    }

    /// The most work-items that a work-group of this kernel can have.
    pub fn max_work_group_size(&self, device: &Device) -> Result<usize> {
        let size = self.object.get_work_group_size(device.raw());
        size.check("clGetKernelWorkGroupInfo")
    }

    /// For a query whose answer is one size. `input` is empty if the query takes none.
    pub fn sub_group_info(
        &self,
        device: &Device,
        query: cl_kernel_sub_group_info,
        input: &[usize],
    ) -> Result<usize> {
        let input_start = match input {
            [] => null(),
            _ => input.as_ptr().cast(),
        };
        let mut answer = 0usize;
        // SAFETY: the input and the answer each go with their own size.
        core()?.clGetKernelSubGroupInfo.call(|get| unsafe {
            get(
                self.object.raw(),
                device.raw(),
                query,
                size_of_val(input),
                input_start,
                size_of::<usize>(),
                (&raw mut answer).cast(),
                null_mut(),
            )
        })?;
        Ok(answer)
    }
}

impl<State> LockedKernel<'_, State> {
    #[inline]
    fn raw(&self) -> cl_kernel {
        self.kernel.object.raw()
    }

    /// Sets each argument that the launch has, in order, and stops at the first that fails.
    #[inline]
    pub fn set_arguments<B>(&mut self, launch: &Launch<B>) -> Result<(), ArgumentError>
    where
        B: Backend<Memory = Memory>,
    {
        for &(index, argument) in launch.arguments {
            let outcome = match argument {
                Argument::Value(bytes) => self.set_value(index, bytes),
                Argument::Local(bytes) => self.set_without_value(index, bytes),
                // SAFETY: a `Launch` proves that the program gave this pointer for its kernel.
                Argument::Pointer(address) => unsafe { self.set_pointer(index, address) },
                Argument::Buffer(buffer, _) => self.set_buffer(index, buffer),
                Argument::Sampler(sampler) => self.set_sampler(index, sampler),
                _ => Err(Error::unsupported("this kind of kernel argument")),
            };
            outcome.map_err(|error| ArgumentError { index, error })?;
        }
        Ok(())
    }

    /// `value` must be what the program gave for this argument. If the parameter is a buffer or a
    /// sampler, the driver takes the bytes for a handle.
    #[inline]
    pub fn set_value(&mut self, index: u32, value: &[u8]) -> Result {
        let start = value.as_ptr().cast();
        // SAFETY: the kernel is locked, and the driver copies the slice during the call.
        unsafe { cl3::kernel::set_kernel_arg(self.raw(), index, value.len(), start) }
            .check("clSetKernelArg")
    }

    /// This gives a parameter in local memory its size, and makes a global pointer null.
    #[inline]
    fn set_without_value(&mut self, index: u32, bytes: usize) -> Result {
        // SAFETY: the kernel is locked, and the driver is given no memory.
        unsafe { self.kernel.object.set_arg_local_buffer(index, bytes) }.check("clSetKernelArg")
    }

    #[inline]
    pub fn set_buffer(&mut self, index: u32, buffer: Option<&Memory>) -> Result {
        let raw = buffer.map_or(null_mut(), Memory::raw);
        // SAFETY: the kernel is locked, and the handle is live or null.
        unsafe { self.kernel.object.set_arg(index, &raw) }.check("clSetKernelArg")
    }

    fn set_sampler(&mut self, index: u32, sampler: &dyn Any) -> Result {
        let Some(sampler) = sampler.downcast_ref::<Sampler>() else {
            return Err(Error::unsupported("this kind of sampler"));
        };
        // SAFETY: the kernel is locked, and the handle is live.
        unsafe { self.kernel.object.set_arg(index, &sampler.raw()) }.check("clSetKernelArg")
    }

    /// # Safety
    ///
    /// `address` must be fit for what the kernel does with it, until its next launch has run.
    #[inline]
    pub(super) unsafe fn set_pointer(&mut self, index: u32, address: Address) -> Result {
        let pointer = address.as_ptr();
        match self.kernel.usm {
            UsmApi::Intel => {
                let function = &self.kernel.extensions.clSetKernelArgMemPointerINTEL;
                // SAFETY: the kernel is locked, and the pointer is fit by this function's contract.
                function.call(|set| unsafe { set(self.raw(), index, pointer) })
            }
            UsmApi::Svm { .. } => {
                // SAFETY: the kernel is locked, and the pointer is fit by this function's contract.
                let outcome = unsafe { self.kernel.object.set_arg_svm_pointer(index, pointer) };
                outcome.check("clSetKernelArgSVMPointer")
            }
            UsmApi::Absent if pointer.is_null() => {
                self.set_without_value(index, size_of::<cl_mem>())
            }
            UsmApi::Absent => Err(no_usm()),
        }
    }

    /// With Intel's extension, says whether the kernel may reach any USM of any kind.
    pub fn set_indirect_usm_access(&mut self, is_allowed: bool) -> Result {
        let value = cl_bool::from(is_allowed);
        for kind in [
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
        ] {
            // SAFETY: the kernel is locked, and each of these settings is one `cl_bool`.
            unsafe { self.kernel.object.set_exec_info(kind, &value) }
                .check("clSetKernelExecInfo")?;
        }
        Ok(())
    }

    /// With Intel's extension, names the USM that the kernel reaches other than by its arguments.
    /// The driver only looks the addresses up among its allocations.
    pub fn set_usm_pointers(&mut self, pointers: &[Address]) -> Result {
        self.set_pointer_list(CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, pointers)
    }

    /// Lets the kernel reach every allocation in the list.
    pub fn set_svm_pointers(&mut self, list: &SvmList) -> Result {
        self.set_pointer_list(CL_KERNEL_EXEC_INFO_SVM_PTRS, &list.starts())
    }

    fn set_pointer_list(&mut self, setting: cl_kernel_exec_info, pointers: &[Address]) -> Result {
        let bytes = size_of_val(pointers);
        let start = pointers.as_ptr().cast();
        // SAFETY: the kernel is locked, an `Address` has a pointer's layout, and the driver copies
        // the list during the call.
        unsafe { cl3::kernel::set_kernel_exec_info(self.raw(), setting, bytes, start) }
            .check("clSetKernelExecInfo")
    }

    /// Asks through `cl_khr_suggested_local_work_size`, which looks at the arguments that are set.
    pub fn suggested_local_size(&self, queue: &CommandQueue, range: &Range) -> Result<[usize; 3]> {
        ensure_dimensions(range)?;
        let function = &self.kernel.extensions.clGetKernelSuggestedLocalWorkSizeKHR;
        let mut local = [1; 3];
        // SAFETY: each array has three sizes, and there are at most three dimensions.
        function.call(|suggest| unsafe {
            suggest(
                queue.raw(),
                self.raw(),
                range.dimensions,
                range.offset.as_ptr(),
                range.global.as_ptr(),
                local.as_mut_ptr(),
            )
        })?;
        Ok(local)
    }

    /// Queues the kernel with the arguments that are set.
    #[inline]
    pub fn enqueue(&mut self, enqueue: Enqueue, range: &Range) -> Result {
        ensure_dimensions(range)?;
        let offset = match &range.offset {
            [0, 0, 0] => null(),
            offset => offset.as_ptr(),
        };
        let local = range.local.as_ref().map_or(null(), |local| local.as_ptr());
        // SAFETY: the kernel is locked. Each array is null or has three sizes, and there are at
        // most three dimensions.
        enqueue.call(&core()?.clEnqueueNDRangeKernel, |launch, raw| unsafe {
            launch(
                raw.queue,
                self.raw(),
                range.dimensions,
                offset,
                range.global.as_ptr(),
                local,
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }
}

/// The driver reads one size for each dimension, and a range has room for three.
#[inline]
fn ensure_dimensions(range: &Range) -> Result {
    ensure!(
        range.dimensions <= 3,
        UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
        "a range has at most 3 dimensions"
    );
    Ok(())
}
