//! Host memory: allocations of ours, pinned or not, and pinning the program's.
//!
//! All pinned memory is portable and mapped, so every GPU reaches it directly. Freeing or unpinning
//! it waits for the whole GPU.

use super::api::cuda;
use super::context::{Context, Current};
use super::span::{Owner, Span};
use cudarc::driver::sys::{
    CU_MEMHOSTALLOC_DEVICEMAP, CU_MEMHOSTALLOC_PORTABLE, CU_MEMHOSTREGISTER_DEVICEMAP,
    CU_MEMHOSTREGISTER_PORTABLE, CU_MEMHOSTREGISTER_READ_ONLY,
};
use std::ptr::null_mut;
use std::sync::Arc;
use ur_adapter_sdk::backend::DeviceAccess;
use ur_adapter_sdk::prelude::*;

const REGISTER_FLAGS: u32 = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;

/// An allocation of ours that the host can access. It is freed with its last clone.
#[derive(Clone)]
pub struct HostMemory {
    start: Address,
    bytes: usize,
    owner: Owner,
}

impl HostMemory {
    /// Allocates ordinary memory, aligned to 16 bytes and not initialised.
    pub fn ordinary(bytes: usize) -> Result<Self> {
        let mut room = Vec::<u128>::new();
        let reserved = room.try_reserve_exact(bytes.div_ceil(size_of::<u128>()));
        ensure!(
            reserved.is_ok(),
            UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
            "the host has no {bytes} bytes to spare"
        );
        Ok(Self {
            start: Address::of(room.as_mut_ptr()),
            bytes,
            owner: Arc::new(room),
        })
    }

    /// Copies the host memory that the program has given as a buffer's contents.
    pub fn copy_of(contents: Region) -> Result<Self> {
        let copy = Self::ordinary(contents.bytes())?;
        let target: *mut u8 = copy.start.as_ptr();
        // SAFETY: the program has named `contents` for reading, and `copy` is a new allocation of
        // the same size.
        unsafe { target.copy_from_nonoverlapping(contents.start().as_ptr(), copy.bytes) };
        Ok(copy)
    }

    /// Allocates pinned memory in `context`, which must be current.
    pub fn pinned(context: &Context, bytes: usize) -> Result<Self> {
        let start = allocate_pinned(bytes)?;
        let owner = Arc::new(Pinned {
            start,
            _context: context.clone(),
        });
        Ok(Self {
            start,
            bytes,
            owner,
        })
    }

    pub fn span(&self) -> Span<'_> {
        // SAFETY: `owner` holds this whole range of host memory, and lends no reference into it.
        unsafe { Span::new(self.start, self.bytes, Some(&self.owner)) }
    }
}

struct Pinned {
    start: Address,
    _context: Context,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and nothing that could name it is left.
        let _ = unsafe { cuda().cuMemFreeHost(self.start.as_ptr()) }.check();
    }
}

/// Allocates pinned memory in the current context, for the caller to free.
pub(super) fn allocate_pinned(bytes: usize) -> Result<Address> {
    let flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
    let mut start = null_mut();
    // SAFETY: the call only writes `start`.
    match unsafe { cuda().cuMemHostAlloc(&mut start, bytes, flags) }.check() {
        Ok(()) => Ok(Address::of(start)),
        // The driver has one code for running out of either kind of memory.
        Err(error) if error.code() == UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY => {
            Err(error.with_code(UR_RESULT_ERROR_OUT_OF_HOST_MEMORY))
        }
        Err(error) => Err(error),
    }
}

/// A region of the program's that stays pinned until this is dropped.
pub struct Registration {
    start: Address,
    is_owned: bool,
    _context: Context,
}

impl Registration {
    /// Pins `region` in `context`, which must be current.
    pub fn new(context: &Context, region: Region) -> Result<Self> {
        register(region, REGISTER_FLAGS)?;
        Ok(Self {
            start: region.start(),
            is_owned: true,
            _context: context.clone(),
        })
    }

    /// Leaves the region pinned.
    pub fn leak(mut self) {
        self.is_owned = false;
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: we pinned the region that starts here. It stays allocated.
            unsafe { cuda().cuMemHostUnregister(self.start.as_ptr()) }.log_failure();
        }
    }
}

/// Pins `region` until the program asks for [`unpin_for_program`].
pub fn pin_for_program(_: &Current, region: Region, access: DeviceAccess) -> Result {
    match access {
        DeviceAccess::ReadOnly => register(region, REGISTER_FLAGS | CU_MEMHOSTREGISTER_READ_ONLY),
        _ => register(region, REGISTER_FLAGS),
    }
}

/// Unpins the region that starts where `start` does.
pub fn unpin_for_program(_: &Current, start: Region) -> Result {
    // SAFETY: the driver refuses any address but the start of a registered region, and that memory
    // stays allocated.
    unsafe { cuda().cuMemHostUnregister(start.start().as_ptr()) }.check()
}

fn register(region: Region, flags: u32) -> Result {
    // SAFETY: the program has named this memory, and pinning it changes no byte.
    unsafe { cuda().cuMemHostRegister_v2(region.start().as_ptr(), region.bytes(), flags) }.check()
}
