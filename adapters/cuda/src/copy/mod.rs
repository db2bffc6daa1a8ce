//! Copies, and when each is done with ordinary host memory.
//!
//! The driver reads such memory, or fills it, before the call returns. So do we, at every size. The
//! exception is a copy behind a host task: the task may write the source, or be waiting for the
//! caller. That copy's host half is a step of the stream, as the task is.

mod staging;
mod threads;

use crate::driver::{Allocation, MemoryKind, MemoryKinds, PixelCopy, Rows};
use crate::program_memory::is_any_pinned;
use crate::stream::{Hazard, Stream};
use std::mem::ManuallyDrop;
use ur_adapter_sdk::prelude::*;

/// For rows narrower than this, the driver is as fast as staging.
const MIN_STAGED_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum CopyMode {
    /// The caller waits for the copy anyway, so the copy may wait for a host task.
    Blocking,
    NonBlocking,
}

/// Queues a copy in `stream`, whose context is current.
#[inline(always)]
pub fn copy(stream: &Stream, rows: Rows, mode: CopyMode) -> Result {
    if rows.width() < MIN_STAGED_BYTES && !stream.hazards.may_have_any() {
        return by_the_driver(stream, rows);
    }
    copy_by_kind_of_memory(stream, rows, mode)
}

#[inline(never)]
fn copy_by_kind_of_memory(stream: &Stream, mut rows: Rows, mode: CopyMode) -> Result {
    let kinds = rows.locate();
    let is_to_gpu = kinds.to == MemoryKind::Gpu;
    let is_from_gpu = kinds.from == MemoryKind::Gpu;
    let has_ordinary_end = kinds.to == MemoryKind::Ordinary || kinds.from == MemoryKind::Ordinary;
    // The GPU makes these copies on its own, in the stream's order.
    if (is_to_gpu || is_from_gpu) && !has_ordinary_end {
        return by_the_driver(stream, rows);
    }

    match stream.hazards.worst() {
        Some(Hazard::Host) if mode == CopyMode::NonBlocking => {
            return in_order(stream, rows, kinds);
        }
        Some(_) => stream.handle.synchronize()?,
        None => {}
    }

    let is_large = rows.width() >= MIN_STAGED_BYTES;
    if is_large && is_to_gpu {
        staging::upload(stream, rows)
    } else if is_large && is_from_gpu {
        staging::download(stream, rows)
    } else {
        by_the_driver(stream, rows)
    }
}

/// Queues a copy whose host half is a step of the stream. Its ends have been located as `kinds`.
fn in_order(stream: &Stream, rows: Rows, kinds: MemoryKinds) -> Result {
    if kinds.to == MemoryKind::Gpu {
        staging::upload_in_order(stream, rows)
    } else if kinds.from == MemoryKind::Gpu {
        staging::download_in_order(stream, rows)
    } else {
        threads::copy_in_order(stream, rows)
    }
}

#[inline(always)]
fn by_the_driver(stream: &Stream, rows: Rows) -> Result {
    stream.handle.copy(rows).or_else(|error| {
        let is_partly_pinned = rows.ends().into_iter().any(is_any_pinned);
        let queue_in_order = || {
            let mut rows = rows;
            let kinds = rows.locate();
            in_order(stream, rows, kinds)
        };
        after_refusal(stream, error, is_partly_pinned, &queue_in_order)
    })
}

/// The driver refuses host memory of which only a part is pinned. If it is we who have pinned that,
/// the program has done nothing wrong, and the copy goes through a slot.
#[cold]
fn after_refusal(
    stream: &Stream,
    error: Error,
    is_partly_pinned: bool,
    queue_in_order: &dyn Fn() -> Result,
) -> Result {
    if error.code() != UR_RESULT_ERROR_INVALID_VALUE || !is_partly_pinned {
        return Err(error);
    }
    let is_behind_host = stream.may_wait_for_host();
    queue_in_order()?;
    if !is_behind_host {
        stream.handle.synchronize()?;
    }
    Ok(())
}

/// Queues a copy to or from an array in `stream`, whose context is current.
pub fn copy_pixels(stream: &Stream, pixels: PixelCopy, mode: CopyMode) -> Result {
    let Some(linear) = pixels.linear_end() else {
        return pixels.run(&stream.handle);
    };
    if stream.hazards.may_have_any() && Allocation::containing(linear.start()).is_none() {
        match stream.hazards.worst() {
            Some(Hazard::Host) if mode == CopyMode::NonBlocking => {
                return staging::pixels_in_order(stream, pixels);
            }
            Some(_) => stream.handle.synchronize()?,
            None => {}
        }
    }
    pixels.run(&stream.handle).or_else(|error| {
        let start = linear.start();
        let is_partly_pinned = is_any_pinned(start..start.offset(linear.bytes()));
        let queue_in_order = || staging::pixels_in_order(stream, pixels);
        after_refusal(stream, error, is_partly_pinned, &queue_in_order)
    })
}

/// Drops host memory of ours once the host steps that `stream` has been given are done with it.
pub fn drop_after_copies(stream: &Stream, memory: impl Send + 'static) -> Result {
    if stream.hazards.worst() != Some(Hazard::Host) {
        return Ok(());
    }
    // If this step cannot be queued the memory must leak, since an earlier one may still use it.
    let memory = ManuallyDrop::new(memory);
    stream.run_on_host(move || drop(ManuallyDrop::into_inner(memory)))
}
