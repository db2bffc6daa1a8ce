//! Device memory that another API can open. It is exportable physical memory, mapped into a
//! reservation of its own.

use super::external::only_descriptors;
use super::owned::{self, Key};
use super::prelude::*;
use crate::memory::{self, with_retry};
use backend::{Context as _, Device as _, Native};
use std::os::fd::IntoRawFd;
use std::sync::Arc;

struct Exportable<B: Backend> {
    physical: Box<dyn Native>,
    _mapping: Mapping<B>,
}

/// A reservation of ours, which may have memory mapped into it.
struct Mapping<B: Backend> {
    range: Region,
    context: Arc<B::Context>,
    devices: Vec<Ref<Device<B>>>,
}

impl<B: Backend> Drop for Mapping<B> {
    fn drop(&mut self) {
        let range = self.range;
        let context = self.context.clone();
        let devices = std::mem::take(&mut self.devices);
        memory::release(move || {
            // Unmapping does not wait for the kernels that use the range.
            for device in devices {
                let _ = device.backend.wait_until_idle();
            }
            if let Ok(addresses) = context.virtual_memory() {
                // This fails if the allocation has failed before anything was mapped.
                let _ = addresses.unmap_range(range);
                let _ = addresses.free_range(range);
            }
        });
    }
}

pub fn allocate<B: Backend>(call: &Checked<urMemoryExportAllocExportableMemoryExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let exportable = context.backend().exportable_memory()?;
    let addresses = context.backend().virtual_memory()?;
    let device = context.device(call.hDevice())?;
    let alignment = call.alignment;
    ensure!(
        alignment == 0 || alignment.is_power_of_two(),
        UR_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
        "the alignment {alignment} is not a power of two"
    );
    let page = addresses.granularity(&device.backend, UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM)?;
    ensure!(
        alignment <= page,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the alignment {alignment} is more than the device's {page}"
    );
    ensure!(
        call.size != 0,
        UR_RESULT_ERROR_INVALID_USM_SIZE,
        "the size is 0; skip the call instead"
    );
    let most = device.number(UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE);
    ensure!(
        call.size as u64 <= most,
        UR_RESULT_ERROR_UNSUPPORTED_SIZE,
        "{} bytes are more than the device's {most}",
        call.size
    );
    if call.handleTypeToExport != UR_EXP_EXTERNAL_MEM_TYPE_OPAQUE_FD {
        return Err(only_descriptors(call.handleTypeToExport));
    }

    let bytes = call.size.next_multiple_of(page);
    let physical = with_retry(|| exportable.create(&device.backend, bytes))?;
    let start = addresses.reserve(Address(0), bytes)?;
    let mapping = Mapping::<B> {
        // SAFETY: the range has just been reserved, and stays so until the mapping is dropped.
        range: unsafe { Region::new(start, bytes) },
        context: context.share_backend(),
        devices: context.devices.clone(),
    };
    addresses.map_range(mapping.range, &*physical, 0)?;
    addresses.set_range_access(mapping.range, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE)?;
    let memory = Exportable {
        physical,
        _mapping: mapping,
    };
    owned::insert(context.id(), Key::Exportable(start), Arc::new(memory));
    call.ppMem().set(start.as_ptr());
    Ok(())
}

fn not_exportable(start: Address) -> Error {
    error!(
        UR_RESULT_ERROR_INVALID_VALUE,
        "no exportable memory starts at {:#x}; was it freed already?", start.0
    )
}

pub fn free<B: Backend>(call: &Checked<urMemoryExportFreeExportableMemoryExp>) -> Result {
    let Some(context) = call.hContext().object_for_release::<B>()? else {
        return Ok(());
    };
    context.backend().exportable_memory()?;
    context.device(call.hDevice())?;
    let start = Address::of(call.pMem);
    if !owned::remove(Key::Exportable(start)) {
        return Err(not_exportable(start));
    }
    Ok(())
}

/// Each call gives a new descriptor, which is the program's to close or to hand over.
pub fn export<B: Backend>(call: &Checked<urMemoryExportExportMemoryHandleExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let exportable = context.backend().exportable_memory()?;
    if call.handleTypeToExport != UR_EXP_EXTERNAL_MEM_TYPE_OPAQUE_FD {
        return Err(only_descriptors(call.handleTypeToExport));
    }
    context.device(call.hDevice())?;
    let start = Address::of(call.pMem);
    let memory = owned::find::<Exportable<B>>(Key::Exportable(start));
    let memory = memory.ok_or_else(|| not_exportable(start))?;
    let file = exportable.export(&*memory.physical)?;
    // SAFETY: for this type of handle, the program has room for an `int`.
    let output = unsafe { Output::new(call.pMemHandleRet.cast()) };
    output.set(file.into_raw_fd());
    Ok(())
}
