//! Copies, and when each is done with ordinary host memory.
//!
//! The driver reads such memory, or fills it, before the call returns. So do we, at every size. The exception
//! is a copy behind a host task: the task may write the source, or be waiting for the caller. That copy's host
//! half is a step of the stream, as the task is.

use super::hazard::Hazard;
use super::host_copy::HostCopy;
use super::lane::Lane;
use super::{host_step, staging};
use crate::prelude::*;
use crate::usm;

/// Below this size the driver is as fast as staging.
const WORTH_STAGING: usize = 8 << 20;

/// One end of a copy.
#[derive(Clone, Copy)]
pub struct Side {
    pub start: Address,
    /// From one row to the next.
    pub pitch: usize,
}

/// Rows of bytes to copy. A plain copy has one.
#[derive(Clone, Copy)]
pub struct Rows {
    pub to: Side,
    pub from: Side,
    pub width: usize,
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Memory {
    Ordinary,
    Pinned,
    /// Device or managed memory.
    Gpu,
}

fn memory_at(address: Address) -> Memory {
    match usm::describe(address).map(|found| found.kind) {
        None => Memory::Ordinary,
        Some(UR_USM_TYPE_HOST) => Memory::Pinned,
        Some(_) => Memory::Gpu,
    }
}

impl Rows {
    #[inline(always)]
    pub fn plain(to: Address, from: Address, bytes: usize) -> Self {
        let side = |start| Side {
            start,
            pitch: bytes,
        };
        Self {
            to: side(to),
            from: side(from),
            width: bytes,
            count: 1,
        }
    }

    /// Splits the copy into parts of at most `bytes`, not counting the gaps between rows.
    pub fn parts(self, bytes: usize) -> impl Iterator<Item = Self> {
        let rows_in_part = (bytes / self.width.max(1)).max(1);
        (0..self.count).step_by(rows_in_part).flat_map(move |row| {
            (0..self.width).step_by(bytes).map(move |column| {
                let moved = |side: Side| Side {
                    start: side.start.offset(row * side.pitch + column),
                    ..side
                };
                let (width, count) = (
                    bytes.min(self.width - column),
                    rows_in_part.min(self.count - row),
                );
                Self {
                    to: moved(self.to),
                    from: moved(self.from),
                    width,
                    count,
                }
            })
        })
    }

    /// The two copies that pass through packed memory at `slot`: into it, and out of it.
    pub fn through(self, slot: Address) -> [Self; 2] {
        let packed = Side {
            start: slot,
            pitch: self.width,
        };
        [
            Self { to: packed, ..self },
            Self {
                from: packed,
                ..self
            },
        ]
    }

    #[inline(always)]
    pub fn copy_by_driver(self, stream: Id) -> Result {
        if self.count == 1 {
            cu!(cuMemcpyAsync(
                self.to.start,
                self.from.start,
                self.width,
                stream
            ))
        } else {
            cu!(cuMemcpy2DAsync_v2(&self.as_2d(), stream))
        }
    }

    fn as_2d(self) -> sys::CUDA_MEMCPY2D {
        sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            srcHost: null(),
            srcDevice: self.from.start.0 as u64,
            srcArray: null_mut(),
            srcPitch: self.from.pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            dstHost: null_mut(),
            dstDevice: self.to.start.0 as u64,
            dstArray: null_mut(),
            dstPitch: self.to.pitch,
            WidthInBytes: self.width,
            Height: self.count,
        }
    }
}

/// `may_block` says that the caller waits for the copy anyway.
#[inline(always)]
pub fn copy(lane: &Lane, rows: Rows, may_block: bool) -> Result {
    if rows.width < WORTH_STAGING && !lane.hazards.may_have_any() {
        return rows.copy_by_driver(lane.stream);
    }
    copy_with_care(lane, rows, may_block)
}

#[inline(never)]
fn copy_with_care(lane: &Lane, rows: Rows, may_block: bool) -> Result {
    let (to, from) = (memory_at(rows.to.start), memory_at(rows.from.start));
    // The GPU makes these copies on its own, in the stream's order.
    if matches!(
        (to, from),
        (Memory::Gpu, Memory::Gpu | Memory::Pinned) | (Memory::Pinned, Memory::Gpu)
    ) {
        return rows.copy_by_driver(lane.stream);
    }
    match lane.hazards.worst() {
        Some(Hazard::Host) if !may_block => {
            return match (to, from) {
                (Memory::Gpu, _) => staging::upload_in_order(lane, rows),
                (_, Memory::Gpu) => staging::download_in_order(lane, rows),
                _ => host_step::queue(lane, move || HostCopy::start(rows).wait()),
            };
        }
        Some(_) => lane.finish()?,
        None => {}
    }
    match (to, from) {
        (Memory::Gpu, _) if rows.width >= WORTH_STAGING => staging::upload(lane, rows),
        (_, Memory::Gpu) if rows.width >= WORTH_STAGING => staging::download(lane, rows),
        _ => rows.copy_by_driver(lane.stream),
    }
}

/// Drops host memory of ours once the copies that the lane has been given are done with it.
pub fn drop_after_copies(lane: &Lane, memory: impl Send + 'static) -> Result {
    if lane.hazards.worst() != Some(Hazard::Host) {
        return Ok(());
    }
    // If the step cannot be queued the memory must leak, since a copy may still use it.
    let memory = std::mem::ManuallyDrop::new(memory);
    host_step::queue(lane, move || {
        drop(std::mem::ManuallyDrop::into_inner(memory))
    })
}
