//! Memory and semaphores that another API has shared as opaque file descriptors.
//!
//! The driver takes a descriptor over if the import succeeds. Each mapping keeps its memory open.

use super::api::cuda;
use super::array::{Mipmap, Surfaces, descriptor};
use super::context::Context;
use super::stream::Stream;
use cudarc::driver::sys::CUexternalMemoryHandleType::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD;
use cudarc::driver::sys::CUexternalSemaphoreHandleType::{
    CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD,
    CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
};
use cudarc::driver::sys::*;
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::Arc;
use ur_adapter_sdk::backend::{ImageShape, SemaphoreKind};
use ur_adapter_sdk::prelude::*;

pub struct ExternalMemory {
    raw: CUexternalMemory,
    context: Context,
}

// SAFETY: the driver's functions for imported memory may be called from any thread.
unsafe impl Send for ExternalMemory {}
// SAFETY: through a shared reference the memory is only mapped, which the driver locks.
unsafe impl Sync for ExternalMemory {}

impl ExternalMemory {
    /// Imports into `context`, which must be current.
    pub fn import(context: &Context, file: OwnedFd, bytes: usize) -> Result<Self> {
        let description = CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            type_: CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
            handle: CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1 {
                fd: file.as_raw_fd(),
            },
            size: bytes as u64,
            flags: 0,
            reserved: [0; _],
        };
        let mut raw = null_mut();
        // SAFETY: the descriptor is open, and the call only writes `raw`.
        unsafe { cuda().cuImportExternalMemory(&mut raw, &description) }.check()?;
        let _taken_by_the_driver = file.into_raw_fd();
        Ok(Self {
            raw,
            context: context.clone(),
        })
    }

    /// The memory's context must be current, here and in [`Self::map_image`].
    pub fn map_range(self: &Arc<Self>, offset: usize, bytes: usize) -> Result<MappedRange> {
        let description = CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
            offset: offset as u64,
            size: bytes as u64,
            flags: 0,
            reserved: [0; _],
        };
        let mut start = 0;
        // SAFETY: the memory lives as long as `self`, and the call only writes `start`.
        unsafe { cuda().cuExternalMemoryGetMappedBuffer(&mut start, self.raw, &description) }
            .check()?;
        Ok(MappedRange {
            start: Address(start as usize),
            _memory: self.clone(),
        })
    }

    pub fn map_image(self: &Arc<Self>, shape: &ImageShape, surfaces: Surfaces) -> Result<Mipmap> {
        let description = CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
            offset: 0,
            arrayDesc: descriptor(shape, surfaces),
            numLevels: shape.levels,
            reserved: [0; _],
        };
        let mut raw = null_mut();
        // SAFETY: the memory lives as long as `self`, and the call only writes `raw`.
        unsafe { cuda().cuExternalMemoryGetMappedMipmappedArray(&mut raw, self.raw, &description) }
            .check()?;
        Ok(Mipmap {
            raw,
            shape: *shape,
            _memory: Some(self.clone()),
            context: self.context.clone(),
        })
    }
}

impl Drop for ExternalMemory {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: the memory is ours, and no mapping of it is left.
            unsafe { cuda().cuDestroyExternalMemory(self.raw) }.log_failure();
        }
    }
}

/// Device addresses for a part of imported memory. Freeing them waits for the whole GPU.
pub struct MappedRange {
    pub start: Address,
    _memory: Arc<ExternalMemory>,
}

impl Drop for MappedRange {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and the program has given its addresses up.
        unsafe { cuda().cuMemFree_v2(self.start.0 as u64) }.log_failure();
    }
}

/// Its waits and signals must be over before it is dropped.
pub struct Semaphore {
    raw: CUexternalSemaphore,
    context: Context,
}

// SAFETY: the driver's functions for semaphores may be called from any thread.
unsafe impl Send for Semaphore {}
// SAFETY: through a shared reference, only commands reach the semaphore.
unsafe impl Sync for Semaphore {}

impl Semaphore {
    /// Imports into `context`, which must be current.
    pub fn import(context: &Context, file: OwnedFd, kind: SemaphoreKind) -> Result<Self> {
        let description = CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
            type_: match kind {
                SemaphoreKind::Timeline => CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
                _ => CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD,
            },
            handle: CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1 {
                fd: file.as_raw_fd(),
            },
            flags: 0,
            reserved: [0; _],
        };
        let mut raw = null_mut();
        // SAFETY: the descriptor is open, and the call only writes `raw`.
        unsafe { cuda().cuImportExternalSemaphore(&mut raw, &description) }.check()?;
        let _taken_by_the_driver = file.into_raw_fd();
        Ok(Self {
            raw,
            context: context.clone(),
        })
    }

    /// A binary semaphore ignores `value`, here and in [`Self::signal`].
    pub fn wait(&self, stream: &Stream, value: u64) -> Result {
        // SAFETY: each field is an integer or a pointer.
        let mut parameters: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS = unsafe { std::mem::zeroed() };
        parameters.params.fence.value = value;
        // SAFETY: each list has one item, and the semaphore and the stream are borrowed.
        unsafe { cuda().cuWaitExternalSemaphoresAsync(&self.raw, &parameters, 1, stream.raw) }
            .check()
    }

    pub fn signal(&self, stream: &Stream, value: u64) -> Result {
        // SAFETY: each field is an integer or a pointer.
        let mut parameters: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS = unsafe { std::mem::zeroed() };
        parameters.params.fence.value = value;
        // SAFETY: each list has one item, and the semaphore and the stream are borrowed.
        unsafe { cuda().cuSignalExternalSemaphoresAsync(&self.raw, &parameters, 1, stream.raw) }
            .check()
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: the semaphore is ours, and this is its only handle.
            unsafe { cuda().cuDestroyExternalSemaphore(self.raw) }.log_failure();
        }
    }
}
