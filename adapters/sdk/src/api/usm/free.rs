//! Freeing USM, at once or in a queue's order.

use super::source::UsmSource;
use crate::api::enqueue::{Enqueue, enqueue_of};
use crate::api::owned::{self, Key};
use crate::api::prelude::*;
use crate::heap::{Free, Heap};
use backend::{Context as _, ForeignUsm};

#[inline]
fn free_block<B: Backend>(context: &Context<B>, address: Address, how: Free) -> Result {
    if Heap::get().free(address, how, |placement| placement.context == context.id()) {
        return Ok(());
    }
    free_foreign(context, address, how)
}

/// Frees memory of the same native context that came from another wrapper of it, or from the driver
/// directly.
#[cold]
fn free_foreign<B: Backend>(context: &Context<B>, address: Address, how: Free) -> Result {
    // The driver takes these for USM too, but its free is not theirs.
    let mappings = [Key::Mapping(address), Key::Exportable(address)];
    if mappings.into_iter().any(owned::remove) {
        return Ok(());
    }
    if let Some(found) = context.backend().find_foreign_usm(address) {
        let is_known = || Heap::get().find(address, |_, _| ()).is_some();
        if found.base == address && !is_known() {
            adopt(context, &found)?;
        }
        if Heap::get().free(address, how, |_| true) {
            return Ok(());
        }
    }
    Err(not_allocated(address))
}

fn not_allocated(address: Address) -> Error {
    error!(
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "no live allocation of this context starts at {:#x}; was it freed already?", address.0
    )
}

/// Takes an allocation of the driver's into the heap, so that its free waits as any other does.
fn adopt<B: Backend>(context: &Context<B>, found: &ForeignUsm) -> Result {
    let device = match found.native_device {
        Some(native) => Some(context.device_from_native(native)?),
        None => None,
    };
    let source = UsmSource {
        context,
        kind: found.kind,
        device: device.as_deref(),
    };
    // A program that allocates with the driver queues work there too.
    Heap::get().expose();
    let memory = source.adopt(found.base, found.bytes);
    let account = &context.pools.implicit;
    Heap::get().adopt(source.placement(), account, found.bytes, memory);
    Ok(())
}

pub fn now<B: Backend>(call: &Checked<urUSMFree>) -> Result {
    match call.hContext().object_for_release::<B>()? {
        Some(context) => free_block(context, Address::of(call.pMem), Free::Now),
        None => Ok(()),
    }
}

/// The block is held for the work queued so far, and the marker makes the wait list part of that.
pub fn in_order<B: Backend>(call: &Checked<urEnqueueUSMFreeExp>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let queue = enqueue.queue;
    if enqueue.is_captured() {
        let address = Address::of(call.pMem);
        if super::describe(&queue.context, address).is_none_or(|found| found.base != address) {
            return Err(not_allocated(address));
        }
        return enqueue.capture_free(address);
    }
    enqueue.submit_with(UR_COMMAND_ENQUEUE_USM_FREE_EXP, |submission| {
        let span = queue.submit_one(Command::Marker, submission)?;
        let how = Free::Queued(queue.tracked.id);
        free_block(&queue.context, Address::of(call.pMem), how)?;
        Ok(span)
    })
}
