//! Moves ordinary host memory through pinned slots.
//!
//! The driver does the same, on one thread. Here several threads fill or empty a slot while the GPU
//! moves another. All of a copy's commands are in its own queue's stream, and it never waits for
//! another queue's slot.

use super::threads::{HostCopy, PIECE_BYTES, copy_in_order};
use crate::driver::{HostMemory, PixelCopy, Rows, Staged};
use crate::slots::{Lease, SLOT_BYTES, Slot};
use crate::stream::Stream;
use ur_adapter_sdk::prelude::*;

/// With fewer slots than this, the host and the GPU could not work at the same time.
const MIN_SLOTS_IN_A_COPY: usize = 2;
const MAX_SLOTS_IN_A_COPY: usize = 4;
/// With this many slots in use, further copies are left to the driver.
const MAX_SLOTS: usize = 16;

/// The parts of a copy: small enough that the host and the GPU overlap in a small copy too.
fn parts_of(rows: Rows) -> Vec<Rows> {
    let half = rows.width() * rows.count() / 2;
    rows.parts(half.next_multiple_of(PIECE_BYTES).min(SLOT_BYTES))
        .collect()
}

/// Leases a slot for each part of a copy, as far as there are any that no other stream is using.
fn lease_slots(stream: &Stream, parts: usize) -> Option<Lease<'_>> {
    let mut lease = Lease::new(&stream.context.slots);
    while lease.slots.len() < parts.min(MAX_SLOTS_IN_A_COPY) {
        let has_added = lease.add_idle()
            || lease.add_new(&stream.context.handle, MAX_SLOTS)
            || lease.add_last_used_by(&stream.handle);
        if !has_added {
            break;
        }
    }
    (lease.slots.len() >= MIN_SLOTS_IN_A_COPY).then_some(lease)
}

/// Copies to the GPU, and has read the whole source when it returns.
pub fn upload(stream: &Stream, rows: Rows) -> Result {
    let parts = parts_of(rows);
    let Some(mut lease) = lease_slots(stream, parts.len()) else {
        return stream.handle.copy(rows);
    };
    let slots = &mut lease.slots;
    let slot_count = slots.len();

    // The threads get the next part before they end the last, so that they never sleep in between.
    let mut filling = start_filling(parts[0], &slots[0])?;
    for index in 1..parts.len() {
        let next = start_filling(parts[index], &slots[index % slot_count])?;
        std::mem::replace(&mut filling, next).wait();
        send(
            stream,
            parts[index - 1],
            &mut slots[(index - 1) % slot_count],
        )?;
    }
    filling.wait();
    let last = parts.len() - 1;
    send(stream, parts[last], &mut slots[last % slot_count])
}

/// Waits until the GPU is done with `slot`, and has the threads fill it with `part`.
fn start_filling(part: Rows, slot: &Slot) -> Result<HostCopy> {
    slot.last_use.synchronize()?;
    let into_slot = part.through(&slot.memory)?.into_slot;
    Ok(HostCopy::start(into_slot.on_host()?))
}

/// Queues the GPU's copy of `part` out of `slot`.
fn send(stream: &Stream, part: Rows, slot: &mut Slot) -> Result {
    stream
        .handle
        .copy(part.through(&slot.memory)?.out_of_slot)?;
    slot.record_use(&stream.handle)
}

/// Copies from the GPU, and has filled the whole target when it returns.
pub fn download(stream: &Stream, rows: Rows) -> Result {
    let parts = parts_of(rows);
    let Some(mut lease) = lease_slots(stream, parts.len()) else {
        return stream.handle.copy(rows);
    };
    let slots = &mut lease.slots;
    let slot_count = slots.len();

    for (&part, slot) in parts.iter().zip(slots.iter_mut()) {
        slot.last_use.synchronize()?;
        fetch(stream, part, slot)?;
    }
    // As in an upload, the threads get the next part before they end the last. The slot that they
    // have emptied then takes the first part that has not been fetched.
    let mut emptying = start_emptying(parts[0], &slots[0])?;
    for index in 1..parts.len() {
        let next = start_emptying(parts[index], &slots[index % slot_count])?;
        std::mem::replace(&mut emptying, next).wait();
        if let Some(&unfetched) = parts.get(index - 1 + slot_count) {
            fetch(stream, unfetched, &mut slots[(index - 1) % slot_count])?;
        }
    }
    emptying.wait();
    Ok(())
}

/// Queues the GPU's copy of `part` into `slot`.
fn fetch(stream: &Stream, part: Rows, slot: &mut Slot) -> Result {
    stream.handle.copy(part.through(&slot.memory)?.into_slot)?;
    slot.record_use(&stream.handle)
}

/// Waits until `part` is in `slot`, and has the threads copy it out.
fn start_emptying(part: Rows, slot: &Slot) -> Result<HostCopy> {
    slot.last_use.synchronize()?;
    let out_of_slot = part.through(&slot.memory)?.out_of_slot;
    Ok(HostCopy::start(out_of_slot.on_host()?))
}

/// Copies to the GPU, and reads the source only when the stream gets to the copy.
pub fn upload_in_order(stream: &Stream, rows: Rows) -> Result {
    stage_in_order(stream, rows, |part| {
        copy_in_order(stream, part.into_slot)?;
        stream.handle.copy(part.out_of_slot)
    })
}

/// Copies from the GPU, and fills the target only when the stream gets to the copy.
pub fn download_in_order(stream: &Stream, rows: Rows) -> Result {
    stage_in_order(stream, rows, |part| {
        stream.handle.copy(part.into_slot)?;
        copy_in_order(stream, part.out_of_slot)
    })
}

fn stage_in_order(stream: &Stream, rows: Rows, queue_part: impl Fn(Staged) -> Result) -> Result {
    with_slot_in_order(stream, |slot| {
        rows.parts(SLOT_BYTES)
            .try_for_each(|part| queue_part(part.through(slot)?))
    })
}

/// Copies between an array and host memory, which it uses only when the stream gets to the copy.
pub fn pixels_in_order(stream: &Stream, pixels: PixelCopy) -> Result {
    with_slot_in_order(stream, |slot| {
        for part in pixels.parts(SLOT_BYTES) {
            let mut part = part?.through(slot)?;
            part.on_host.locate();
            if pixels.is_upload() {
                copy_in_order(stream, part.on_host)?;
                part.on_gpu.run(&stream.handle)?;
            } else {
                part.on_gpu.run(&stream.handle)?;
                copy_in_order(stream, part.on_host)?;
            }
        }
        Ok(())
    })
}

/// Only the stream touches the slot, so one serves all parts, and all such copies of that stream.
fn with_slot_in_order(stream: &Stream, queue_parts: impl FnOnce(&HostMemory) -> Result) -> Result {
    let mut lease = Lease::new(&stream.context.slots);
    // The driver cannot make this copy in our stead, so the limit on slots does not hold.
    let has_slot = lease.add_last_used_by(&stream.handle)
        || lease.add_idle()
        || lease.add_new(&stream.context.handle, usize::MAX);
    ensure!(
        has_slot,
        UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        "the host has no memory left to pin for a copy"
    );
    let slot = &mut lease.slots[0];
    // A new stream may have the identity of one that is destroyed and still at work.
    stream.handle.wait_for(&slot.last_use)?;
    let queued = queue_parts(&slot.memory);
    // The parts before a failure use the slot too.
    let recorded = slot.record_use(&stream.handle);
    queued.and(recorded)
}
