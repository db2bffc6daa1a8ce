//! Virtual memory, which maps directly onto the driver's.
//!
//! Addresses are the same on all GPUs, so any context serves for a range, and access to it is
//! always set for every GPU of the UR context at once.

use crate::Cuda;
use crate::device::Device;
use crate::device_context::DeviceContexts;
use crate::downcast::own;
use crate::driver::virtual_memory::{self as driver, Access, Granularity, PhysicalMemory};
use std::os::fd::{BorrowedFd, OwnedFd};
use ur_adapter_sdk::prelude::*;

impl backend::Native for PhysicalMemory {
    fn native(&self) -> Result<usize> {
        Ok(PhysicalMemory::native(self))
    }
}

impl backend::ExportableMemory<Cuda> for DeviceContexts {
    fn create(&self, device: &Device, bytes: usize) -> Result<Box<dyn backend::Native>> {
        let context = self.on(device.gpu)?;
        let _current = context.enter()?;
        Ok(Box::new(PhysicalMemory::exportable(
            &context.handle,
            bytes,
        )?))
    }

    fn export(&self, physical: &dyn backend::Native) -> Result<OwnedFd> {
        let _current = self.first().enter()?;
        own::<PhysicalMemory>(physical).export()
    }

    fn import(&self, device: &Device, file: BorrowedFd) -> Result<Box<dyn backend::Native>> {
        let context = self.on(device.gpu)?;
        let _current = context.enter()?;
        Ok(Box::new(PhysicalMemory::import(&context.handle, file)?))
    }
}

impl backend::VirtualMemory<Cuda> for DeviceContexts {
    fn granularity(
        &self,
        device: &Device,
        query: ur_virtual_mem_granularity_info_t,
    ) -> Result<usize> {
        let which = if query == UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM {
            Granularity::CU_MEM_ALLOC_GRANULARITY_MINIMUM
        } else {
            Granularity::CU_MEM_ALLOC_GRANULARITY_RECOMMENDED
        };
        driver::granularity(device.gpu, which)
    }

    fn reserve(&self, near: Address, bytes: usize) -> Result<Address> {
        let current = self.first().enter()?;
        driver::reserve(&current, near, bytes)
    }

    fn free_range(&self, range: Region) -> Result {
        let current = self.first().enter()?;
        driver::free(&current, range)
    }

    fn create_physical(&self, device: &Device, bytes: usize) -> Result<Box<dyn backend::Native>> {
        let context = self.on(device.gpu)?;
        let _current = context.enter()?;
        Ok(Box::new(PhysicalMemory::new(&context.handle, bytes)?))
    }

    fn map_range(&self, range: Region, physical: &dyn backend::Native, offset: usize) -> Result {
        let current = self.first().enter()?;
        own::<PhysicalMemory>(physical).map(&current, range, offset)
    }

    fn unmap_range(&self, range: Region) -> Result {
        let current = self.first().enter()?;
        driver::unmap(&current, range)
    }

    fn set_range_access(&self, range: Region, flags: ur_virtual_mem_access_flags_t) -> Result {
        let access = if flags.contains(UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE) {
            Access::CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        } else if flags.contains(UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY) {
            Access::CU_MEM_ACCESS_FLAGS_PROT_READ
        } else {
            Access::CU_MEM_ACCESS_FLAGS_PROT_NONE
        };
        let gpus = self.iter().map(|context| context.gpu());
        let current = self.first().enter()?;
        driver::set_access(&current, range, gpus, access)
    }

    fn access(&self, start: Address) -> Result<ur_virtual_mem_access_flags_t> {
        let context = self.first();
        let current = context.enter()?;
        Ok(match driver::access(&current, start, context.gpu())? {
            Access::CU_MEM_ACCESS_FLAGS_PROT_READWRITE => UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE,
            Access::CU_MEM_ACCESS_FLAGS_PROT_READ => UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY,
            _ => UR_VIRTUAL_MEM_ACCESS_FLAG_NONE,
        })
    }
}
