//! Unified shared memory: what the program can ask about it, and the calls that need no queue.
//!
//! The heap holds every allocation and decides when memory is reused. These files check the
//! program's requests and translate between its objects and the heap's terms.

pub mod allocate;
pub mod free;
mod source;

use super::owned::{self, InContext, Key};
use super::prelude::*;
use crate::heap::Heap;
use crate::owned_command::OwnedPlace;
use crate::transfer;
use backend::{Context as _, DeviceAccess};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// What `urUSMGetMemAllocInfo` tells about an allocation.
#[derive(Default)]
pub struct Description {
    kind: ur_usm_type_t,
    pub base: Address,
    pub bytes: usize,
    /// Whether it is the heap's. Beyond one of the driver's there may be more of the same memory.
    pub is_ours: bool,
    device: ur_device_handle_t,
    /// The address of the pool's object, or 0.
    pool: usize,
}

/// What the heap knows about an address.
enum Known {
    /// It lies in an allocation of the context that asks.
    Own(Description),
    /// It lies in a freed block, or in the padding behind an allocation.
    NotAllocated,
    /// It lies in another context's allocation, which may wrap the same native context.
    OtherContext,
}

/// Describes the allocation that holds an address. There is none for ordinary memory, and for
/// memory that is freed or another native context's.
pub fn describe<B: Backend>(context: &Context<B>, address: Address) -> Option<Description> {
    let known = Heap::get().find(address, |base, block| {
        if address.0 - base.0 >= block.bytes {
            return Known::NotAllocated;
        }
        if block.placement.context != context.id() {
            return Known::OtherContext;
        }
        Known::Own(Description {
            kind: block.placement.kind,
            base,
            bytes: block.bytes,
            is_ours: true,
            device: ur_device_handle_t(Address(block.placement.device).as_ptr()),
            pool: block.account.handle.load(Relaxed),
        })
    });
    match known {
        Some(Known::Own(description)) => Some(description),
        Some(Known::NotAllocated) => None,
        Some(Known::OtherContext) | None => describe_by_driver(context, address),
    }
}

fn describe_by_driver<B: Backend>(context: &Context<B>, address: Address) -> Option<Description> {
    let found = context.backend().find_foreign_usm(address)?;
    let device = found
        .native_device
        .and_then(|native| context.device_from_native(native).ok());
    Some(Description {
        kind: found.kind,
        base: found.base,
        bytes: found.bytes,
        is_ours: false,
        device: device.map(|device| device.handle()).unwrap_or_default(),
        pool: 0,
    })
}

pub fn get_info<B: Backend>(call: &Checked<urUSMGetMemAllocInfo>) -> Result {
    let context = call.hContext().object::<B>()?;
    let found = describe(context, Address::of(call.pMem)).unwrap_or(Description {
        kind: UR_USM_TYPE_UNKNOWN,
        ..Description::default()
    });
    answer!(call, |reply| match call.propName {
        UR_USM_ALLOC_INFO_TYPE => reply.value(found.kind),
        UR_USM_ALLOC_INFO_BASE_PTR => reply.value(found.base.0),
        UR_USM_ALLOC_INFO_SIZE => reply.value(found.bytes),
        UR_USM_ALLOC_INFO_DEVICE => reply.value(found.device),
        UR_USM_ALLOC_INFO_POOL => reply.value(found.pool),
        _ => Ok(()),
    })
}

/// The device of the context that holds this memory, if there is one.
fn device_holding<B: Backend>(context: &Context<B>, address: Address) -> Option<Ref<Device<B>>> {
    let handle = describe(context, address)?.device;
    // SAFETY: the handle is null, or that of a device which the allocation or the platform keeps
    // alive, and the program keeps the allocation during the call.
    let handle = unsafe { Input::new(handle) };
    context.device(handle).ok().map(Object::share)
}

pub fn context_memcpy<B: Backend>(call: &Checked<urUSMContextMemcpyExp>) -> Result {
    let to = call.pDst().memory();
    let from = call.pSrc().memory();
    let copy = transfer::copy(
        OwnedPlace::Pointer(to),
        OwnedPlace::Pointer(from),
        call.size,
    )?;
    let context = call.hContext().object::<B>()?;
    let device =
        device_holding(context, to.address()).or_else(|| device_holding(context, from.address()));
    copy.lend(|command, grant| context.run_now(device.as_deref(), command, grant))
}

pub fn register_host_memory<B: Backend>(call: &Checked<urUSMHostAllocRegisterExp>) -> Result {
    ensure!(
        call.size != 0,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the size is 0; skip the call instead"
    );
    let properties = call.pProperties().optional();
    let flags = properties.map(|given| given.flags).unwrap_or_default();
    let access = if flags.contains(UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY) {
        DeviceAccess::ReadOnly
    } else {
        DeviceAccess::ReadWrite
    };
    // SAFETY: the program keeps `size` bytes at `pHostMem` until it unregisters them.
    let memory = unsafe { Region::new(Address::of(call.pHostMem), call.size) };
    let context = call.hContext().object::<B>()?.backend();
    context.host_registration()?.register(memory, access)
}

pub fn unregister_host_memory<B: Backend>(call: &Checked<urUSMHostAllocUnregisterExp>) -> Result {
    // SAFETY: the program says that it is done with the registration at this address.
    let start = unsafe { Region::new(Address::of(call.pHostMem), 0) };
    let context = call.hContext().object::<B>()?.backend();
    context.host_registration()?.unregister(start)
}

/// This is a hint, so it is no error that a driver has no use for it, or that the memory is USM.
pub fn import<B: Backend>(call: &Checked<urUSMImportExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let start = Address::of(call.pMem);
    transfer::check_pointer_range(start, call.size)?;
    let Ok(registration) = context.backend().host_registration() else {
        return Ok(());
    };
    // SAFETY: the program keeps `size` bytes at `pMem` until it releases them.
    let memory = unsafe { Region::new(start, call.size) };
    if let Some(object) = registration.prepare_for_copies(memory) {
        let prepared = InContext {
            _object: object,
            _context: context.share_backend(),
        };
        owned::insert(context.id(), Key::Imported(start), Arc::new(prepared));
    }
    Ok(())
}

pub fn release<B: Backend>(call: &Checked<urUSMReleaseExp>) -> Result {
    if call.hContext().object_for_release::<B>()?.is_some() {
        owned::remove(Key::Imported(Address::of(call.pMem)));
    }
    Ok(())
}
