//! Copies, and when each is done with ordinary host memory.
//!
//! The driver reads such memory, or fills it, before the call returns. So do we, at every size. The
//! exception is a copy behind a host task: the task may write the source, or be waiting for the
//! caller. That copy's host half is a step of the stream, as the task is.

mod staging;
mod threads;

use crate::driver::{MemoryKind, Rows};
use crate::stream::{Hazard, Stream};
use std::mem::ManuallyDrop;
use ur_adapter_sdk::Result;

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
        return stream.handle.copy(rows);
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
        return stream.handle.copy(rows);
    }

    match stream.hazards.worst() {
        Some(Hazard::Host) if mode == CopyMode::NonBlocking => {
            return if is_to_gpu {
                staging::upload_in_order(stream, rows)
            } else if is_from_gpu {
                staging::download_in_order(stream, rows)
            } else {
                threads::copy_in_order(stream, rows)
            };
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
        stream.handle.copy(rows)
    }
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
