//! Copies to and from ordinary host memory.
//!
//! The driver moves such memory through its own pinned buffer, on one thread and at the time of the call.
//! Here each chunk is two steps in a stream: several threads copy it to or from a pinned slot, and the
//! GPU moves the slot. Chunks in different slots overlap, and all of it runs in the queue's order.

use super::issue::{host_tasks_are_pending, on_host};
use super::lane::{Lane, create_stream};
use crate::event::Mark;
use crate::prelude::*;
use crate::usm;
use rayon::prelude::*;
use std::sync::LazyLock;

const SLOTS: usize = 3;
const SLOT_BYTES: usize = 16 << 20;
/// Below this size the driver is as fast.
const WORTH_STAGING: usize = 8 << 20;
const PIECE_BYTES: usize = 256 << 10;
const MOST_THREADS: usize = 8;

static THREADS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "ur-cuda-copy".into()).build().ok()
});

/// A site's pinned slots.
pub struct Stager {
    slots: Vec<Slot>,
}

/// The order of its stream keeps one chunk from overwriting another.
struct Slot {
    memory: Address,
    stream: Id,
    done: Mark,
}

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = cu!(cuStreamSynchronize(self.stream));
        let _ = cu!(cuStreamDestroy_v2(self.stream));
        let _ = cu!(cuMemFreeHost(self.memory));
    }
}

#[inline(always)]
pub fn copy(lane: &Lane, to: Address, from: Address, bytes: usize) -> Result {
    if (bytes >= WORTH_STAGING || host_tasks_are_pending()) && try_staging(lane, to, from, bytes)? {
        return Ok(());
    }
    cu!(cuMemcpyAsync(to, from, bytes, lane.stream))
}

/// Returns false if the driver should copy.
#[inline(never)]
fn try_staging(lane: &Lane, to: Address, from: Address, bytes: usize) -> Result<bool> {
    let kinds = [to, from].map(|address| usm::describe(address).map(|found| found.kind));
    let to_host = match kinds {
        [Some(_), Some(_)] => return Ok(false),
        [None | Some(UR_USM_TYPE_HOST), None | Some(UR_USM_TYPE_HOST)] => {
            return on_host(lane.stream, move || copy_on_host(to, from, bytes)).map(|()| true);
        }
        [to, _] => to.is_none(),
    };
    let mut stager = lane.site.stager.lock();
    let stager = match &mut *stager {
        Some(stager) => stager,
        empty => match Stager::new() {
            Ok(stager) => empty.insert(stager),
            // Waiting keeps the order too.
            Err(_) => return lane.finish().map(|()| false),
        },
    };
    stager.copy(lane, to, from, bytes, to_host).map(|()| true)
}

impl Stager {
    fn new() -> Result<Self> {
        let slot = |_| {
            let mut slot = Slot {
                done: Mark::new(false)?,
                stream: create_stream(ur_queue_flags_t::NONE)?,
                memory: Address(0),
            };
            slot.memory = usm::pin(SLOT_BYTES)?;
            Ok(slot)
        };
        Ok(Self { slots: (0..SLOTS).map(slot).collect::<Result<_>>()? })
    }

    fn copy(&mut self, lane: &Lane, to: Address, from: Address, bytes: usize, to_host: bool) -> Result {
        let chunk = (bytes / 4).next_multiple_of(PIECE_BYTES).clamp(PIECE_BYTES, SLOT_BYTES);
        let slots = &self.slots[..bytes.div_ceil(chunk).min(SLOTS)];
        let ready = lane.mark(false)?;
        slots.iter().try_for_each(|slot| cu!(cuStreamWaitEvent(slot.stream, ready.0, 0)))?;
        lane.recycle(ready, false);
        for (offset, &Slot { memory, stream, .. }) in (0..bytes).step_by(chunk).zip(slots.iter().cycle()) {
            let (to, from, bytes) = (to.offset(offset), from.offset(offset), chunk.min(bytes - offset));
            if to_host {
                cu!(cuMemcpyAsync(memory, from, bytes, stream))?;
                on_host(stream, move || copy_on_host(to, memory, bytes))?;
            } else {
                on_host(stream, move || copy_on_host(memory, from, bytes))?;
                cu!(cuMemcpyAsync(to, memory, bytes, stream))?;
            }
        }
        slots.iter().try_for_each(|slot| {
            cu!(cuEventRecord(slot.done.0, slot.stream))?;
            cu!(cuStreamWaitEvent(lane.stream, slot.done.0, 0))
        })
    }
}

fn copy_on_host(to: Address, from: Address, bytes: usize) {
    let piece = |index: usize| {
        let offset = index * PIECE_BYTES;
        // SAFETY: one side is a slot that this step has to itself, and the program vouches for the rest.
        unsafe {
            to.offset(offset)
                .as_ptr::<u8>()
                .copy_from(from.offset(offset).as_ptr(), PIECE_BYTES.min(bytes - offset))
        };
    };
    let pieces = 0..bytes.div_ceil(PIECE_BYTES);
    match (pieces.len() > 1).then(|| THREADS.as_ref()).flatten() {
        Some(threads) => threads.install(|| pieces.into_par_iter().for_each(piece)),
        None => pieces.for_each(piece),
    }
}
