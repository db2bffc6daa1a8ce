use super::prelude::*;
use crate::memory::with_retry;
use backend::{Context as _, Native, VirtualMemory};

pub struct PhysicalMemory<B: Backend> {
    backend: Box<dyn Native>,
    bytes: usize,
    device: Ref<Device<B>>,
    context: Ref<Context<B>>,
}

unsafe fn of<'a, B: Backend>(context: ur_context_handle_t) -> Result<&'a dyn VirtualMemory<B>> {
    Object::<Context<B>>::get(context)?
        .backend()
        .virtual_memory()
}

pub unsafe fn get_granularity<B: Backend>(a: urVirtualMemGranularityGetInfo) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    let device = Object::<Device<B>>::optional(a.hDevice)?.unwrap_or(&context.devices[0]);
    answer!(a, |reply| reply.number(
        of::<B>(a.hContext)?.granularity(&device.backend, a.propName)?
    ))
}

pub unsafe fn reserve<B: Backend>(a: urVirtualMemReserve) -> Result {
    put(
        a.ppStart,
        of::<B>(a.hContext)?
            .reserve(Address::of(a.pStart), a.size)?
            .as_ptr(),
    )
}

pub unsafe fn free<B: Backend>(a: urVirtualMemFree) -> Result {
    of::<B>(a.hContext)?.free(Address::of(a.pStart), a.size)
}

pub unsafe fn map<B: Backend>(a: urVirtualMemMap) -> Result {
    let (memory, start) = (of::<B>(a.hContext)?, Address::of(a.pStart));
    memory.map(
        start,
        a.size,
        &*Object::<PhysicalMemory<B>>::get(a.hPhysicalMem)?.backend,
        a.offset,
    )?;
    memory
        .set_access(start, a.size, a.flags)
        .inspect_err(|_| _ = memory.unmap(start, a.size))
}

pub unsafe fn unmap<B: Backend>(a: urVirtualMemUnmap) -> Result {
    of::<B>(a.hContext)?.unmap(Address::of(a.pStart), a.size)
}

pub unsafe fn set_access<B: Backend>(a: urVirtualMemSetAccess) -> Result {
    of::<B>(a.hContext)?.set_access(Address::of(a.pStart), a.size, a.flags)
}

pub unsafe fn get_info<B: Backend>(a: urVirtualMemGetInfo) -> Result {
    answer!(a, |reply| reply
        .value(of::<B>(a.hContext)?.access(Address::of(a.pStart))?))
}

pub unsafe fn physical_create<B: Backend>(a: urPhysicalMemCreate) -> Result {
    let (context, memory, bytes) = (
        Object::<Context<B>>::get(a.hContext)?,
        of::<B>(a.hContext)?,
        a.size,
    );
    let device = context.device(a.hDevice)?;
    if a.pProperties
        .as_ref()
        .is_some_and(|properties| properties.flags.contains(UR_PHYSICAL_MEM_FLAG_ENABLE_IPC))
    {
        return Err(Error::unsupported(
            "sharing physical memory between processes",
        ));
    }
    let page = memory.granularity(&device.backend, UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM)?;
    ensure!(
        bytes != 0 && bytes.is_multiple_of(page),
        UR_RESULT_ERROR_INVALID_SIZE,
        "{bytes} is not a multiple of {page}"
    );
    let backend = with_retry(|| memory.create_physical(&device.backend, bytes))?;
    put(
        a.phPhysicalMem,
        Object::publish(PhysicalMemory {
            backend,
            bytes,
            device: device.share(),
            context: context.share(),
        }),
    )
}

pub unsafe fn physical_get_info<B: Backend>(a: urPhysicalMemGetInfo) -> Result {
    let memory = Object::<PhysicalMemory<B>>::get(a.hPhysicalMem)?;
    answer!(a, |reply| match a.propName {
        UR_PHYSICAL_MEM_INFO_CONTEXT => reply.value::<ur_context_handle_t>(memory.context.handle()),
        UR_PHYSICAL_MEM_INFO_DEVICE => reply.value::<ur_device_handle_t>(memory.device.handle()),
        UR_PHYSICAL_MEM_INFO_SIZE => reply.number(memory.bytes),
        UR_PHYSICAL_MEM_INFO_PROPERTIES => reply.value(ur_physical_mem_properties_t::empty()),
        UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT => reply.number(memory.references()),
        _ => Ok(()),
    })
}
