//! Moves ordinary host memory through pinned slots.
//!
//! The driver does the same, on one thread. Here several threads fill or empty a slot while the GPU moves
//! another. All of a copy's commands are in its own queue's stream, and it never waits for another queue's slot.

use super::copy::Rows;
use super::host_step;
use super::lane::Lane;
use crate::event::{Mark, is_over};
use crate::prelude::*;
use crate::usm;
use rayon::prelude::*;
use std::collections::VecDeque;
use std::sync::LazyLock;

const SLOT_BYTES: usize = 8 << 20;
const SLOTS_IN_A_COPY: usize = 4;
/// With this many slots in use, further copies are left to the driver.
const MOST_SLOTS: usize = 16;
const PIECE_BYTES: usize = 256 << 10;
const MOST_THREADS: usize = 8;

static THREADS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "ur-cuda-copy".into()).build().ok()
});

/// A site's slots. Freeing pinned memory waits for the whole GPU, so they stay until the site ends.
#[derive(Default)]
pub struct SlotPool {
    /// Those that no call is using, though a stream may be.
    unused: Vec<Slot>,
    made: usize,
}

struct Slot {
    memory: Address,
    /// Behind the last command that uses the memory, which is in `stream`.
    last_use: Mark,
    stream: Id,
}

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = cu!(cuMemFreeHost(self.memory));
    }
}

impl Slot {
    fn new() -> Result<Self> {
        let last_use = Mark::new(false)?;
        Ok(Self { memory: usm::pin(SLOT_BYTES)?, last_use, stream: Id(0) })
    }

    fn is_idle(&self) -> bool {
        is_over(self.last_use.0)
    }

    fn mark_use(&mut self, stream: Id) -> Result {
        self.stream = stream;
        cu!(cuEventRecord(self.last_use.0, stream))
    }

    fn wait(&self) -> Result {
        cu!(cuEventSynchronize(self.last_use.0))
    }
}

/// The slots that one call has taken, the least recently used first. They go back however the call ends.
struct Taken<'a> {
    lane: &'a Lane,
    slots: VecDeque<Slot>,
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        self.lane.site.slots.lock().unused.extend(self.slots.drain(..));
    }
}

impl<'a> Taken<'a> {
    fn new(lane: &'a Lane) -> Self {
        Self { lane, slots: VecDeque::new() }
    }

    fn take_unused(&mut self, suits: impl Fn(&Slot) -> bool) -> bool {
        let mut pool = self.lane.site.slots.lock();
        let found = pool.unused.iter().position(suits).map(|index| pool.unused.remove(index));
        found.map(|slot| self.slots.push_back(slot)).is_some()
    }

    fn make(&mut self, most: usize) -> bool {
        let mut pool = self.lane.site.slots.lock();
        if pool.made >= most {
            return false;
        }
        pool.made += 1;
        drop(pool);
        let slot = Slot::new().inspect_err(|_| self.lane.site.slots.lock().made -= 1);
        slot.map(|slot| self.slots.push_back(slot)).is_ok()
    }

    /// Takes a slot for each part of a copy, as far as there are any that only this lane may still be using.
    fn take_for(&mut self, parts: usize) {
        let stream = self.lane.stream;
        while self.slots.len() < parts.min(SLOTS_IN_A_COPY)
            && (self.take_unused(Slot::is_idle)
                || self.make(MOST_SLOTS)
                || self.take_unused(|slot| slot.stream == stream))
        {}
    }
}

/// The parts of a copy: small enough that the host and the GPU overlap in a small copy too.
fn parts_of(rows: Rows) -> Vec<Rows> {
    let bytes = (rows.width * rows.count / 2).next_multiple_of(PIECE_BYTES);
    rows.parts(bytes.min(SLOT_BYTES)).collect()
}

/// Has read the source when it returns.
pub fn upload(lane: &Lane, rows: Rows) -> Result {
    let (parts, mut taken) = (parts_of(rows), Taken::new(lane));
    taken.take_for(parts.len());
    if taken.slots.is_empty() {
        return rows.copy_by_driver(lane.stream);
    }
    for part in parts {
        let slot = &mut taken.slots[0];
        let [into_slot, out_of_slot] = part.through(slot.memory);
        slot.wait()?;
        copy_on_host(into_slot);
        out_of_slot.copy_by_driver(lane.stream)?;
        slot.mark_use(lane.stream)?;
        taken.slots.rotate_left(1);
    }
    Ok(())
}

/// Has filled the target when it returns.
pub fn download(lane: &Lane, rows: Rows) -> Result {
    let (parts, mut taken) = (parts_of(rows), Taken::new(lane));
    taken.take_for(parts.len());
    let ahead = taken.slots.len();
    if ahead == 0 {
        return rows.copy_by_driver(lane.stream);
    }
    // Each round empties a slot, and has the GPU fill it with the part that is `ahead` further on.
    for round in 0..parts.len() + ahead {
        let slot = &mut taken.slots[round % ahead];
        slot.wait()?;
        if let Some(arrived) = round.checked_sub(ahead) {
            copy_on_host(parts[arrived].through(slot.memory)[1]);
        }
        if let Some(next) = parts.get(round) {
            next.through(slot.memory)[0].copy_by_driver(lane.stream)?;
            slot.mark_use(lane.stream)?;
        }
    }
    Ok(())
}

/// Reads the source when the stream gets to the copy.
pub fn upload_in_order(lane: &Lane, rows: Rows) -> Result {
    in_order(lane, rows, |[into_slot, out_of_slot]| {
        host_step::queue(lane, move || copy_on_host(into_slot))?;
        out_of_slot.copy_by_driver(lane.stream)
    })
}

/// Fills the target when the stream gets to the copy.
pub fn download_in_order(lane: &Lane, rows: Rows) -> Result {
    in_order(lane, rows, |[into_slot, out_of_slot]| {
        into_slot.copy_by_driver(lane.stream)?;
        host_step::queue(lane, move || copy_on_host(out_of_slot))
    })
}

/// Only the stream touches the slot, so one serves all parts and all such copies of a lane.
fn in_order(lane: &Lane, rows: Rows, queue_part: impl Fn([Rows; 2]) -> Result) -> Result {
    let mut taken = Taken::new(lane);
    let has_slot = taken.take_unused(|slot| slot.stream == lane.stream)
        || taken.take_unused(Slot::is_idle)
        || taken.make(usize::MAX);
    ensure!(has_slot, UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, "the host has no memory left to pin for a copy");
    let slot = &mut taken.slots[0];
    // A new stream may have the handle of one that is destroyed and still at work.
    cu!(cuStreamWaitEvent(lane.stream, slot.last_use.0, 0))?;
    let queued = rows.parts(SLOT_BYTES).try_for_each(|part| queue_part(part.through(slot.memory)));
    queued.and(slot.mark_use(lane.stream))
}

/// Both sides are host memory.
pub fn copy_on_host(rows: Rows) {
    let copy_piece = |piece: Rows| {
        for row in 0..piece.count {
            let [to, from] = [piece.to, piece.from].map(|side| side.start.offset(row * side.pitch));
            // SAFETY: each side is a slot that this copy has to itself, or memory that the program named for it.
            unsafe { to.as_ptr::<u8>().copy_from(from.as_ptr(), piece.width) };
        }
    };
    let pieces: Vec<_> = rows.parts(PIECE_BYTES).collect();
    match (pieces.len() > 1).then(|| THREADS.as_ref()).flatten() {
        Some(threads) => threads.install(|| pieces.into_par_iter().for_each(copy_piece)),
        None => pieces.into_iter().for_each(copy_piece),
    }
}
