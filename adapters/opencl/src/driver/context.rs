//! Contexts, and the USM that is allocated in them.
//!
//! A context allocates through Intel's extension or through SVM, as it is told when it is made.
//! With SVM it also keeps the list of its allocations, which holds none that has been freed.

use super::device::Device;
use super::error::Check;
use super::functions::{Extensions, core};
use super::handle::{Borrowed, CountFunction, Importable, Object, Owned, RawHandle, raw_handle};
use super::info::Info;
use super::platform::Platform;
use super::usm::{SvmList, UsmApi, no_usm};
use super::waiting::Waiting;
use opencl_sys::*;
use parking_lot::{RwLock, RwLockReadGuard};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use ur_adapter_sdk::backend::{Backend, ForeignUsm, NativeHandle, USM_ALIGNMENT, UsmRequest};
use ur_adapter_sdk::prelude::*;

impl Object for opencl3::context::Context {
    const NAME: &str = "Context";
    const RETAIN: CountFunction = cl3::context::retain_context;
    const RELEASE: CountFunction = cl3::context::release_context;

    /// The device list is left empty, since nothing would free it.
    fn wrap(raw: RawHandle) -> Self {
        Self::new(raw, &[])
    }

    fn raw(&self) -> RawHandle {
        self.get()
    }
}

impl Importable for opencl3::context::Context {
    type UrHandle = ur_context_handle_t;
}

pub struct Context {
    pub(super) object: Owned<opencl3::context::Context>,
    pub(super) extensions: Arc<Extensions>,
    usm: UsmApi,
    pub(super) waiting: Waiting,
    svm_list: RwLock<SvmList>,
}

impl Context {
    pub fn create(platform: &Platform, devices: &[&Device], usm: UsmApi) -> Result<Self> {
        let ids = Device::raw_list(devices);
        let properties = [CL_CONTEXT_PLATFORM, platform.native() as isize, 0];
        let raw = cl3::context::create_context(&ids, properties.as_ptr(), None, null_mut());
        let raw = raw.check("clCreateContext")?;
        // SAFETY: the driver has just created the context.
        let object = unsafe { Owned::from_raw(raw) };
        Ok(Self::new(object, platform, usm))
    }

    pub fn import(
        platform: &Platform,
        native: NativeHandle<ur_context_handle_t>,
        usm: UsmApi,
    ) -> Result<Self> {
        Ok(Self::new(Owned::import(native)?, platform, usm))
    }

    fn new(object: Owned<opencl3::context::Context>, platform: &Platform, usm: UsmApi) -> Self {
        Self {
            object,
            extensions: platform.extensions.clone(),
            usm,
            waiting: Waiting::Together,
            svm_list: RwLock::default(),
        }
    }

    /// Makes the queues and events that are made from now on wait in this way.
    pub fn set_waiting(&mut self, waiting: Waiting) {
        self.waiting = waiting;
    }

    /// The native handles of the devices in a context of the program's.
    pub fn native_devices(native: NativeHandle<ur_context_handle_t>) -> Result<Vec<usize>> {
        let bytes = cl3::context::get_context_data(raw_handle(&native), CL_CONTEXT_DEVICES);
        Ok(Info(bytes.check("clGetContextInfo")?).words())
    }

    pub(super) fn raw(&self) -> cl_context {
        self.object.raw()
    }

    pub fn native(&self) -> usize {
        self.object.native()
    }

    pub fn usm(&self) -> UsmApi {
        self.usm
    }

    /// The channel order of each format in which a kernel can read a 2-D image.
    pub fn readable_channel_orders(&self) -> Result<Vec<cl_channel_order>> {
        let function = &core()?.clGetSupportedImageFormats;
        let flags = CL_MEM_READ_ONLY;
        let kind = CL_MEM_OBJECT_IMAGE2D;

        let mut count = 0;
        // SAFETY: with no list the call only writes `count`.
        function.call(|get| unsafe { get(self.raw(), flags, kind, 0, null_mut(), &mut count) })?;
        if count == 0 {
            return Ok(Vec::new());
        }

        let mut formats = Vec::new();
        formats.resize_with(count as usize, || cl_image_format {
            image_channel_order: 0,
            image_channel_data_type: 0,
        });
        let list = formats.as_mut_ptr();
        // SAFETY: the list has room for `count` formats.
        function.call(|get| unsafe { get(self.raw(), flags, kind, count, list, null_mut()) })?;
        let orders = formats.iter().map(|format| format.image_channel_order);
        Ok(orders.collect())
    }

    /// Allocates USM with the SDK's alignment. `device` is `None` for host memory.
    pub fn allocate(
        &self,
        kind: ur_usm_type_t,
        device: Option<&Device>,
        bytes: usize,
    ) -> Result<Address> {
        let start = match self.usm {
            UsmApi::Intel => self.allocate_intel(kind, device, bytes)?,
            UsmApi::Svm { capabilities } => self.allocate_svm(kind, capabilities, bytes)?,
            UsmApi::Absent => return Err(no_usm()),
        };
        ensure!(
            !start.is_null(),
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "the driver has no {bytes} bytes to spare"
        );
        let start = Address::of(start);
        if self.usm != UsmApi::Intel {
            self.svm_list.write().insert(start, bytes);
        }
        Ok(start)
    }

    fn allocate_intel(
        &self,
        kind: ur_usm_type_t,
        device: Option<&Device>,
        bytes: usize,
    ) -> Result<*mut c_void> {
        let alignment = USM_ALIGNMENT as cl_uint;
        if kind == UR_USM_TYPE_HOST {
            let function = &self.extensions.clHostMemAllocINTEL;
            // SAFETY: the context is live, and the properties may be null.
            return function.create(|allocate, status| unsafe {
                allocate(self.raw(), null(), bytes, alignment, status)
            });
        }
        let function = match kind {
            UR_USM_TYPE_DEVICE => &self.extensions.clDeviceMemAllocINTEL,
            _ => &self.extensions.clSharedMemAllocINTEL,
        };
        let device = device.map_or(null_mut(), Device::raw);
        // SAFETY: the context is live, the device is live or null, and the properties may be null.
        function.create(|allocate, status| unsafe {
            allocate(self.raw(), device, null(), bytes, alignment, status)
        })
    }

    /// Gives null if the driver has no memory.
    fn allocate_svm(
        &self,
        kind: ur_usm_type_t,
        capabilities: cl_device_svm_capabilities,
        bytes: usize,
    ) -> Result<*mut c_void> {
        let mut flags = CL_MEM_READ_WRITE;
        if kind != UR_USM_TYPE_DEVICE {
            ensure!(
                capabilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
                UR_RESULT_ERROR_INVALID_OPERATION,
                "host and shared USM need fine-grained SVM, which this OpenCL driver lacks; \
                 use device memory"
            );
            flags |= CL_MEM_SVM_FINE_GRAIN_BUFFER;
            if capabilities & CL_DEVICE_SVM_ATOMICS != 0 {
                flags |= CL_MEM_SVM_ATOMICS;
            }
        }
        let alignment = USM_ALIGNMENT as cl_uint;
        // SAFETY: the context is live, and the other arguments are numbers.
        match unsafe { cl3::memory::svm_alloc(self.raw(), flags, bytes, alignment) } {
            // `clSVMAlloc` has no status. cl3 makes this one up when it returns null.
            Err(CL_INVALID_VALUE) => Ok(null_mut()),
            outcome => outcome.check("clSVMAlloc"),
        }
    }

    /// Frees the allocation that the SDK is giving back.
    pub fn free<B: Backend>(&self, request: &UsmRequest<B>) -> Result {
        let Some(freed) = request.freed() else {
            return Ok(());
        };
        // SAFETY: the SDK only gives back what it has allocated, once, after its last use.
        unsafe { self.free_address(freed.start()) }
    }

    /// # Safety
    ///
    /// `start` must come from this context's [`Self::allocate`], and nothing may use it again.
    pub(super) unsafe fn free_address(&self, start: Address) -> Result {
        if self.usm == UsmApi::Intel {
            let function = &self.extensions.clMemBlockingFreeINTEL;
            // SAFETY: by this function's contract `start` is an unused allocation of the context.
            return function.call(|free| unsafe { free(self.raw(), start.as_ptr()) });
        }
        self.svm_list.write().remove(start);
        // SAFETY: by this function's contract `start` is an unused allocation of the context.
        unsafe { cl3::memory::svm_free(self.raw(), start.as_ptr()) }.check("clSVMFree")
    }

    /// The list of SVM allocations, which is not empty. None of them is freed while it is held.
    pub fn svm_list(&self) -> Result<RwLockReadGuard<'_, SvmList>> {
        let list = self.svm_list.read();
        if list.anchor.is_some() {
            return Ok(list);
        }
        drop(list);

        let ours = self.allocate(UR_USM_TYPE_DEVICE, None, USM_ALIGNMENT)?;
        let anchor = *self.svm_list.write().anchor.get_or_insert(ours);
        if anchor != ours {
            // SAFETY: another thread's anchor came first, so ours was never used.
            unsafe { self.free_address(ours) }?;
        }
        Ok(self.svm_list.read())
    }

    /// Whether the address is inside one of this context's SVM allocations.
    pub fn is_svm(&self, address: Address) -> bool {
        self.svm_list.read().contains(address)
    }

    /// What Intel's extension knows of an address. The driver only looks the address up.
    pub fn describe(&self, address: Address) -> Option<ForeignUsm> {
        let kind = match self.allocation_info(address, CL_MEM_ALLOC_TYPE_INTEL)? as u32 {
            CL_MEM_TYPE_HOST_INTEL => UR_USM_TYPE_HOST,
            CL_MEM_TYPE_DEVICE_INTEL => UR_USM_TYPE_DEVICE,
            CL_MEM_TYPE_SHARED_INTEL => UR_USM_TYPE_SHARED,
            _ => return None,
        };
        let base = self.allocation_info(address, CL_MEM_ALLOC_BASE_PTR_INTEL);
        let bytes = self.allocation_info(address, CL_MEM_ALLOC_SIZE_INTEL);
        let device = self.allocation_info(address, CL_MEM_ALLOC_DEVICE_INTEL);
        Some(ForeignUsm {
            kind,
            base: Address(base?),
            bytes: bytes?,
            native_device: device.filter(|&native| native != 0),
        })
    }

    /// The device whose device memory holds the address, if Intel's extension knows of one.
    pub fn device_of(&self, address: Address) -> Option<Borrowed<'_, Device>> {
        let allocation = self.describe(address)?;
        if allocation.kind != UR_USM_TYPE_DEVICE {
            return None;
        }
        let raw = std::ptr::with_exposed_provenance_mut(allocation.native_device?);
        // SAFETY: USM is allocated on a device of its context, which the context keeps alive.
        Some(unsafe { Device::borrow_raw(raw) })
    }

    /// An answer of at most one word.
    fn allocation_info(&self, address: Address, query: cl_mem_info_intel) -> Option<usize> {
        if self.usm != UsmApi::Intel {
            return None;
        }
        let function = &self.extensions.clGetMemAllocInfoINTEL;
        let pointer = address.as_ptr();

        let mut size = 0;
        // SAFETY: the address is only looked up, and with no room the call only writes `size`.
        let outcome = function
            .call(|get| unsafe { get(self.raw(), pointer, query, 0, null_mut(), &mut size) });
        outcome.ok()?;

        let mut answer = 0usize;
        let size = size.min(size_of_val(&answer));
        if size > 0 {
            let room = (&raw mut answer).cast();
            // SAFETY: the address is only looked up, and `answer` has at least `size` bytes.
            let outcome = function
                .call(|get| unsafe { get(self.raw(), pointer, query, size, room, null_mut()) });
            outcome.ok()?;
        }
        Some(answer)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(anchor) = self.svm_list.get_mut().anchor {
            // SAFETY: the anchor is ours, and its address is only ever put in kernels' lists.
            let _ = unsafe { self.free_address(anchor) };
        }
    }
}
