//! Device memory, USM, and asking the driver what an address lies in.
//!
//! A buffer's memory has an owning handle here. USM has none, because the SDK's heap owns it: it is
//! handed out as an address, and freed only on the SDK's word. Every free waits for the whole GPU.

use super::api::cuda;
use super::context::{Context, Current};
use super::gpu::Gpu;
use super::host_memory::allocate_pinned;
use super::span::Span;
use cudarc::driver::sys::CUpointer_attribute::*;
use cudarc::driver::sys::CUresult::CUDA_ERROR_INVALID_DEVICE;
use cudarc::driver::sys::{CUdevice, CUmem_advise, CUmemAttach_flags, CUmemorytype};
use ur_adapter_sdk::backend::{Backend, NativeHandle, Ownership, UsmRequest};
use ur_adapter_sdk::prelude::*;

/// An allocation that the driver knows.
#[derive(Clone, Copy)]
pub struct Allocation {
    pub kind: ur_usm_type_t,
    pub start: Address,
    pub bytes: usize,
    /// Pinned host memory belongs to no GPU.
    pub gpu: Option<Gpu>,
}

impl Allocation {
    /// Looks `address` up, and never follows it. Ordinary host memory gives `None`, and so does a
    /// driver that cannot answer.
    pub fn containing(address: Address) -> Option<Self> {
        Self::look_up(address).ok()?
    }

    pub(super) fn look_up(address: Address) -> Result<Option<Self>> {
        let mut attributes = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        // Some values are narrower than a word, and the rest of their word stays zero.
        let mut values = [0usize; 5];
        let mut outputs = values
            .each_mut()
            .map(|value| std::ptr::from_mut(value).cast());
        let count = attributes.len() as u32;
        // SAFETY: both arrays have `count` items, and each output is a word, which holds any of
        // these attributes.
        let outcome = unsafe {
            cuda().cuPointerGetAttributes(
                count,
                attributes.as_mut_ptr(),
                outputs.as_mut_ptr(),
                address.0 as u64,
            )
        };
        outcome.check()?;

        let [memory_type, is_managed, ordinal, start, bytes] = values;
        if memory_type == 0 {
            return Ok(None);
        }
        let kind = if is_managed != 0 {
            UR_USM_TYPE_SHARED
        } else if memory_type == CUmemorytype::CU_MEMORYTYPE_HOST as usize {
            UR_USM_TYPE_HOST
        } else {
            UR_USM_TYPE_DEVICE
        };
        let gpu = (kind != UR_USM_TYPE_HOST).then_some(Gpu::from_native(ordinal));
        Ok(Some(Self {
            kind,
            start: Address(start),
            bytes,
            gpu,
        }))
    }
}

pub struct DeviceMemory {
    start: Address,
    bytes: usize,
    is_owned: bool,
    context: Context,
}

impl DeviceMemory {
    /// Allocates in `context`, which must be current.
    pub fn allocate(context: &Context, bytes: usize) -> Result<Self> {
        Ok(Self {
            start: allocate_device(bytes)?,
            bytes,
            is_owned: true,
            context: context.clone(),
        })
    }

    /// Wraps the program's memory from its device pointer to the end of that allocation.
    /// `context_on` gives the context for the GPU that the memory lies on.
    pub fn import<'a>(
        native: NativeHandle<ur_mem_handle_t>,
        context_on: impl FnOnce(Gpu) -> Result<&'a Context>,
    ) -> Result<Self> {
        let start = Address(native.raw());
        let Some(allocation @ Allocation { gpu: Some(gpu), .. }) = Allocation::containing(start)
        else {
            let code = UR_RESULT_ERROR_INVALID_MEM_OBJECT;
            return Err(error!(code, "{:#x} is not device memory", start.0));
        };
        let context = context_on(gpu)?;
        Ok(Self {
            start,
            bytes: allocation.start.0 + allocation.bytes - start.0,
            is_owned: native.ownership() == Ownership::Taken,
            context: context.clone(),
        })
    }

    pub fn gpu(&self) -> Gpu {
        self.context.gpu()
    }

    #[inline(always)]
    pub fn span(&self) -> Span<'_> {
        // SAFETY: the range is allocated as long as `self` lives, and only commands access it.
        unsafe { Span::new(self.start, self.bytes, None) }
    }

    /// Whether dropping this handle frees the memory.
    pub fn is_owned(&self) -> bool {
        self.is_owned
    }

    /// Leaves the memory allocated.
    pub fn leak(mut self) {
        self.is_owned = false;
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the allocation is ours, and no span of it is left.
            unsafe { cuda().cuMemFree_v2(self.start.0 as u64) }.log_failure();
        }
    }
}

fn allocate_device(bytes: usize) -> Result<Address> {
    let mut start = 0;
    // SAFETY: the call only writes `start`.
    unsafe { cuda().cuMemAlloc_v2(&mut start, bytes) }.check()?;
    Ok(Address(start as usize))
}

fn allocate_managed(bytes: usize) -> Result<Address> {
    let flags = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
    let mut start = 0;
    // SAFETY: the call only writes `start`.
    unsafe { cuda().cuMemAllocManaged(&mut start, bytes, flags) }.check()?;
    Ok(Address(start as usize))
}

/// Allocates memory in the current context for the SDK to own.
pub fn allocate_usm(_: &Current, kind: ur_usm_type_t, bytes: usize) -> Result<Address> {
    match kind {
        UR_USM_TYPE_HOST => allocate_pinned(bytes),
        UR_USM_TYPE_SHARED => allocate_managed(bytes),
        _ => allocate_device(bytes),
    }
}

/// Frees the allocation that the SDK gives back with `request`.
pub fn free_usm<B: Backend>(_: &Current, request: &UsmRequest<B>) -> Result {
    let Some(freed) = request.freed() else {
        return Ok(());
    };
    if request.kind == UR_USM_TYPE_HOST {
        // SAFETY: the SDK gives up this pinned allocation once, when nothing uses it any more.
        unsafe { cuda().cuMemFreeHost(freed.start().as_ptr()) }.check()
    } else {
        // SAFETY: the SDK gives up this device or managed allocation once, when nothing uses it
        // any more.
        unsafe { cuda().cuMemFree_v2(freed.start().0 as u64) }.check()
    }
}

/// A place where managed pages can live.
#[derive(Clone, Copy)]
pub enum Location {
    Host,
    Gpu(Gpu),
}

impl Location {
    pub(super) fn as_device(self) -> CUdevice {
        /// cuda.h has this as a macro, which cudarc lacks.
        const CU_DEVICE_CPU: CUdevice = -1;
        match self {
            Self::Host => CU_DEVICE_CPU,
            Self::Gpu(gpu) => gpu.0,
        }
    }
}

/// Tells the driver how managed pages will be used, which changes no byte: it only looks the range
/// up. This is a hint, so it is no error that a GPU which cannot migrate pages on demand rejects
/// it.
pub fn advise(start: Address, bytes: usize, advice: CUmem_advise, about: Location) -> Result {
    // SAFETY: the driver refuses a range that it cannot migrate, and follows no address.
    unsafe { cuda().cuMemAdvise(start.0 as u64, bytes, advice, about.as_device()) }
        .succeeded_unless(&[CUDA_ERROR_INVALID_DEVICE])?;
    Ok(())
}
