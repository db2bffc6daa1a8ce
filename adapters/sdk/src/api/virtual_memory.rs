//! Reserved addresses, and the physical memory that is mapped into them.
//!
//! The program manages its ranges itself, so the SDK keeps an object only for physical memory.

use super::prelude::*;
use crate::memory::with_retry;
use backend::{Context as _, Native, VirtualMemory};

pub struct PhysicalMemory<B: Backend> {
    pub backend: Box<dyn Native>,
    pub bytes: usize,
    pub flags: ur_physical_mem_flags_t,
    pub device: Ref<Device<B>>,
    pub context: Ref<Context<B>>,
}

fn capability<B: Backend>(
    context: Input<'_, ur_context_handle_t>,
) -> Result<&dyn VirtualMemory<B>> {
    context.object::<B>()?.backend().virtual_memory()
}

/// The range that a call is about.
fn range(start: Input<*const c_void>, bytes: usize) -> Region {
    // SAFETY: the program has reserved the range, and asks for this change to it.
    unsafe { Region::new(start.memory().address(), bytes) }
}

pub fn get_granularity<B: Backend>(call: &Checked<urVirtualMemGranularityGetInfo>) -> Result {
    let context = call.hContext().object::<B>()?;
    let device = call.hDevice().optional_object::<B>()?;
    let device = device.unwrap_or(&context.devices[0]);
    let memory = context.backend().virtual_memory()?;
    let granularity = memory.granularity(&device.backend, call.propName)?;
    answer!(call, |reply| reply.number(granularity))
}

pub fn reserve<B: Backend>(call: &Checked<urVirtualMemReserve>) -> Result {
    let memory = capability::<B>(call.hContext())?;
    let start = memory.reserve(Address::of(call.pStart), call.size)?;
    call.ppStart().set(start.as_ptr());
    Ok(())
}

pub fn free<B: Backend>(call: &Checked<urVirtualMemFree>) -> Result {
    capability::<B>(call.hContext())?.free_range(range(call.pStart(), call.size))
}

pub fn map<B: Backend>(call: &Checked<urVirtualMemMap>) -> Result {
    let memory = capability::<B>(call.hContext())?;
    let physical = call.hPhysicalMem().object::<B>()?;
    let range = range(call.pStart(), call.size);
    memory.map_range(range, &*physical.backend, call.offset)?;
    let outcome = memory.set_range_access(range, call.flags);
    if outcome.is_err() {
        // The first error is the one to report.
        let _ = memory.unmap_range(range);
    }
    outcome
}

pub fn unmap<B: Backend>(call: &Checked<urVirtualMemUnmap>) -> Result {
    capability::<B>(call.hContext())?.unmap_range(range(call.pStart(), call.size))
}

pub fn set_access<B: Backend>(call: &Checked<urVirtualMemSetAccess>) -> Result {
    let memory = capability::<B>(call.hContext())?;
    memory.set_range_access(range(call.pStart(), call.size), call.flags)
}

pub fn get_info<B: Backend>(call: &Checked<urVirtualMemGetInfo>) -> Result {
    let access = capability::<B>(call.hContext())?.access(Address::of(call.pStart))?;
    answer!(call, |reply| reply.value(access))
}

pub fn physical_create<B: Backend>(call: &Checked<urPhysicalMemCreate>) -> Result {
    let context = call.hContext().object::<B>()?;
    let memory = context.backend().virtual_memory()?;
    let device = context.device(call.hDevice())?;
    let properties = call.pProperties().optional();
    let flags = properties.map(|given| given.flags).unwrap_or_default();
    let bytes = call.size;
    let page = memory.granularity(&device.backend, UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM)?;
    ensure!(
        bytes != 0 && bytes.is_multiple_of(page),
        UR_RESULT_ERROR_INVALID_SIZE,
        "{bytes} is not a multiple of {page}"
    );
    let create = || {
        if flags.contains(UR_PHYSICAL_MEM_FLAG_ENABLE_IPC) {
            let exportable = context.backend().exportable_memory()?;
            return exportable.create(&device.backend, bytes);
        }
        memory.create_physical(&device.backend, bytes)
    };
    let physical = PhysicalMemory {
        backend: with_retry(create)?,
        bytes,
        flags,
        device: device.share(),
        context: context.share(),
    };
    call.phPhysicalMem().set(Object::publish(physical));
    Ok(())
}

pub fn physical_get_info<B: Backend>(call: &Checked<urPhysicalMemGetInfo>) -> Result {
    let memory = call.hPhysicalMem().object::<B>()?;
    answer!(call, |reply| match call.propName {
        UR_PHYSICAL_MEM_INFO_CONTEXT => reply.value::<ur_context_handle_t>(memory.context.handle()),
        UR_PHYSICAL_MEM_INFO_DEVICE => reply.value::<ur_device_handle_t>(memory.device.handle()),
        UR_PHYSICAL_MEM_INFO_SIZE => reply.number(memory.bytes),
        UR_PHYSICAL_MEM_INFO_PROPERTIES => reply.value(ur_physical_mem_properties_t {
            flags: memory.flags,
            ..ur_physical_mem_properties_t::empty()
        }),
        UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT => reply.number(memory.references()),
        _ => Ok(()),
    })
}
