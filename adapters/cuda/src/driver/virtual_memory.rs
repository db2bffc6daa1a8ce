//! Reserved address ranges, and the physical memory that is mapped into them.
//!
//! The program owns the ranges, so they have no handle here, and come as regions that it has named.
//! Where a function takes a bare address, the driver only looks that up.

use super::api::cuda;
use super::context::{Context, Current};
use super::gpu::Gpu;
pub use cudarc::driver::sys::{
    CUmemAccess_flags as Access, CUmemAllocationGranularity_flags as Granularity,
};
use cudarc::driver::sys::{
    CUmemAccessDesc, CUmemAllocationHandleType, CUmemAllocationProp, CUmemAllocationType,
    CUmemGenericAllocationHandle, CUmemLocation, CUmemLocationType,
};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use ur_adapter_sdk::prelude::*;

const AS_DESCRIPTOR: CUmemAllocationHandleType =
    CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

fn location(gpu: Gpu) -> CUmemLocation {
    CUmemLocation {
        type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
        id: gpu.0,
    }
}

/// Plain memory on a GPU, which cannot be exported.
fn properties(gpu: Gpu) -> CUmemAllocationProp {
    CUmemAllocationProp {
        type_: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        location: location(gpu),
        // SAFETY: each field is an integer, a pointer, or an enum that has a variant for zero.
        ..unsafe { std::mem::zeroed() }
    }
}

pub fn granularity(gpu: Gpu, which: Granularity) -> Result<usize> {
    let mut bytes = 0;
    // SAFETY: the call only reads the properties and writes `bytes`.
    unsafe { cuda().cuMemGetAllocationGranularity(&mut bytes, &properties(gpu), which) }.check()?;
    Ok(bytes)
}

/// Reserves a range with the default alignment, at `near` if the driver can.
pub fn reserve(_: &Current, near: Address, bytes: usize) -> Result<Address> {
    let mut start = 0;
    // SAFETY: `near` is only a hint, and the call only writes `start`.
    unsafe { cuda().cuMemAddressReserve(&mut start, bytes, 0, near.0 as u64, 0) }.check()?;
    Ok(Address(start as usize))
}

pub fn free(_: &Current, range: Region) -> Result {
    // SAFETY: the program has named this range as a reservation that it no longer uses.
    unsafe { cuda().cuMemAddressFree(range.start().0 as u64, range.bytes()) }.check()
}

pub fn unmap(_: &Current, range: Region) -> Result {
    // SAFETY: the program has named this range as mappings that it no longer uses.
    unsafe { cuda().cuMemUnmap(range.start().0 as u64, range.bytes()) }.check()
}

/// Gives each of `gpus` the same access to a mapped range.
pub fn set_access(
    _: &Current,
    range: Region,
    gpus: impl Iterator<Item = Gpu>,
    access: Access,
) -> Result {
    let describe = |gpu| CUmemAccessDesc {
        location: location(gpu),
        flags: access,
    };
    let each: Vec<_> = gpus.map(describe).collect();
    // SAFETY: the pointer and the count are those of `each`, and the driver refuses a range that
    // is not mapped.
    unsafe {
        cuda().cuMemSetAccess(
            range.start().0 as u64,
            range.bytes(),
            each.as_ptr(),
            each.len(),
        )
    }
    .check()
}

pub fn access(_: &Current, start: Address, gpu: Gpu) -> Result<Access> {
    let mut flags = 0;
    // SAFETY: the driver only looks `start` up, reads the location, and writes `flags`.
    unsafe { cuda().cuMemGetAccess(&mut flags, &location(gpu), start.0 as u64) }.check()?;
    let granted = [
        Access::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        Access::CU_MEM_ACCESS_FLAGS_PROT_READ,
    ];
    let found = granted.into_iter().find(|&access| access as u64 == flags);
    Ok(found.unwrap_or(Access::CU_MEM_ACCESS_FLAGS_PROT_NONE))
}

pub struct PhysicalMemory {
    raw: CUmemGenericAllocationHandle,
    _context: Context,
}

impl PhysicalMemory {
    /// Allocates on the GPU of `context`, which must be current.
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        Self::with_properties(context, bytes, &properties(context.gpu()))
    }

    /// As [`Self::new`], for memory that can be exported.
    pub fn exportable(context: &Context, bytes: usize) -> Result<Self> {
        let properties = CUmemAllocationProp {
            requestedHandleTypes: AS_DESCRIPTOR,
            ..properties(context.gpu())
        };
        Self::with_properties(context, bytes, &properties)
    }

    fn with_properties(
        context: &Context,
        bytes: usize,
        properties: &CUmemAllocationProp,
    ) -> Result<Self> {
        let mut raw = 0;
        // SAFETY: the call only reads the properties and writes `raw`.
        unsafe { cuda().cuMemCreate(&mut raw, bytes, properties, 0) }.check()?;
        Ok(Self {
            raw,
            _context: context.clone(),
        })
    }

    pub fn export(&self) -> Result<OwnedFd> {
        let mut number: RawFd = -1;
        let output = (&raw mut number).cast();
        // SAFETY: the handle lives as long as `self`, and for this type the call writes an `int`.
        unsafe { cuda().cuMemExportToShareableHandle(output, self.raw, AS_DESCRIPTOR, 0) }
            .check()?;
        // SAFETY: the call has opened this descriptor for us.
        Ok(unsafe { OwnedFd::from_raw_fd(number) })
    }

    /// Opens exported memory in `context`, which must be current.
    pub fn import(context: &Context, file: BorrowedFd) -> Result<Self> {
        let number = Address(file.as_raw_fd() as usize).as_ptr();
        let mut raw = 0;
        // SAFETY: for this type the pointer is an open descriptor, and the call only writes `raw`.
        unsafe { cuda().cuMemImportFromShareableHandle(&mut raw, number, AS_DESCRIPTOR) }
            .check()?;
        Ok(Self {
            raw,
            _context: context.clone(),
        })
    }

    pub fn native(&self) -> usize {
        self.raw as usize
    }

    /// Maps this memory, from `offset` on, into `range`.
    pub fn map(&self, _: &Current, range: Region, offset: usize) -> Result {
        // SAFETY: the handle lives as long as `self`, and the driver refuses a range that is not
        // reserved or is mapped already.
        unsafe { cuda().cuMemMap(range.start().0 as u64, range.bytes(), offset, self.raw, 0) }
            .check()
    }
}

impl Drop for PhysicalMemory {
    /// The driver keeps the memory until its last mapping ends.
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and this is its only copy.
        let _ = unsafe { cuda().cuMemRelease(self.raw) }.check();
    }
}
