use crate::context::Context;
use crate::prelude::*;
use sys::CUmemAccess_flags::*;
use sys::CUmemAllocationGranularity_flags::*;

struct Physical(Id);

impl backend::Native for Physical {
    fn native(&self) -> Result<usize> {
        Ok(self.0.0)
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        let _ = cu!(cuMemRelease(self.0));
    }
}

fn location(ordinal: i32) -> sys::CUmemLocation {
    sys::CUmemLocation {
        type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
        id: ordinal,
    }
}

fn on_device(device: &Device) -> sys::CUmemAllocationProp {
    sys::CUmemAllocationProp {
        type_: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        location: location(device.ordinal),
        // SAFETY: zero is a valid value of every field: no export, no flags.
        ..unsafe { std::mem::zeroed() }
    }
}

impl backend::VirtualMemory<Cuda> for Context {
    fn granularity(
        &self,
        device: &Device,
        query: ur_virtual_mem_granularity_info_t,
    ) -> Result<usize> {
        let is_least = query == UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM;
        let which = if is_least {
            CU_MEM_ALLOC_GRANULARITY_MINIMUM
        } else {
            CU_MEM_ALLOC_GRANULARITY_RECOMMENDED
        };
        get!(cuMemGetAllocationGranularity(&on_device(device), which))
    }

    fn reserve(&self, near: Address, bytes: usize) -> Result<Address> {
        self.first()
            .run(|| get!(cuMemAddressReserve(bytes, 0, near, 0)))
    }

    fn free(&self, start: Address, bytes: usize) -> Result {
        self.first().run(|| cu!(cuMemAddressFree(start, bytes)))
    }

    fn create_physical(&self, device: &Device, bytes: usize) -> Result<Box<dyn backend::Native>> {
        Ok(Box::new(Physical(self.sites.of(Some(device))?.run(
            || get!(cuMemCreate(bytes, &on_device(device), 0)),
        )?)))
    }

    fn map(
        &self,
        start: Address,
        bytes: usize,
        physical: &dyn backend::Native,
        offset: usize,
    ) -> Result {
        let physical = Id(physical.native()?);
        self.first()
            .run(|| cu!(cuMemMap(start, bytes, offset, physical, 0)))
    }

    fn unmap(&self, start: Address, bytes: usize) -> Result {
        self.first().run(|| cu!(cuMemUnmap(start, bytes)))
    }

    fn set_access(
        &self,
        start: Address,
        bytes: usize,
        access: ur_virtual_mem_access_flags_t,
    ) -> Result {
        let flags = match access {
            _ if access.contains(UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE) => {
                CU_MEM_ACCESS_FLAGS_PROT_READWRITE
            }
            _ if access.contains(UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY) => {
                CU_MEM_ACCESS_FLAGS_PROT_READ
            }
            _ => CU_MEM_ACCESS_FLAGS_PROT_NONE,
        };
        let each: Vec<_> = self
            .sites
            .0
            .iter()
            .map(|site| sys::CUmemAccessDesc {
                location: location(site.ordinal),
                flags,
            })
            .collect();
        self.first()
            .run(|| cu!(cuMemSetAccess(start, bytes, each.as_ptr(), each.len())))
    }

    fn access(&self, start: Address) -> Result<ur_virtual_mem_access_flags_t> {
        Ok(
            match self
                .first()
                .run(|| get!(cuMemGetAccess(&location(self.first().ordinal), start)))?
            {
                flags if flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE as u64 => {
                    UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE
                }
                flags if flags == CU_MEM_ACCESS_FLAGS_PROT_READ as u64 => {
                    UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY
                }
                _ => UR_VIRTUAL_MEM_ACCESS_FLAG_NONE,
            },
        )
    }
}
