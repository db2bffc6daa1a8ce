//! Moves ordinary host memory through pinned slots.
//!
//! The driver does the same, on one thread. Here several threads fill or empty a slot while the GPU moves
//! another. All of a copy's commands are in its own queue's stream, and it never waits for another queue's slot.

use super::copy::Rows;
use super::host_copy::{HostCopy, PIECE_BYTES};
use super::host_step;
use super::lane::Lane;
use crate::event::{Mark, is_over};
use crate::prelude::*;
use crate::usm;

const SLOT_BYTES: usize = 8 << 20;
const SLOTS_IN_A_COPY: usize = 4;
/// With this many slots in use, further copies are left to the driver.
const MOST_SLOTS: usize = 16;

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
        Ok(Self {
            memory: usm::pin(SLOT_BYTES)?,
            last_use,
            stream: Id(0),
        })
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

/// The slots that one call has taken. They go back however the call ends.
struct Taken<'a> {
    lane: &'a Lane,
    slots: Vec<Slot>,
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        self.lane.site.slots.lock().unused.append(&mut self.slots);
    }
}

impl<'a> Taken<'a> {
    fn new(lane: &'a Lane) -> Self {
        Self {
            lane,
            slots: Vec::new(),
        }
    }

    fn take_unused(&mut self, suits: impl Fn(&Slot) -> bool) -> bool {
        let mut pool = self.lane.site.slots.lock();
        let found = pool
            .unused
            .iter()
            .position(suits)
            .map(|index| pool.unused.remove(index));
        found.map(|slot| self.slots.push(slot)).is_some()
    }

    fn make(&mut self, most: usize) -> bool {
        let mut pool = self.lane.site.slots.lock();
        if pool.made >= most {
            return false;
        }
        pool.made += 1;
        drop(pool);
        let slot = Slot::new().inspect_err(|_| self.lane.site.slots.lock().made -= 1);
        slot.map(|slot| self.slots.push(slot)).is_ok()
    }

    /// Takes a slot for each part of a copy, as far as there are any that only this lane may still be using.
    /// It is `None` if there are not two to take turns.
    fn take_for(&mut self, parts: usize) -> Option<&mut [Slot]> {
        let stream = self.lane.stream;
        while self.slots.len() < parts.min(SLOTS_IN_A_COPY)
            && (self.take_unused(Slot::is_idle)
                || self.make(MOST_SLOTS)
                || self.take_unused(|slot| slot.stream == stream))
        {}
        (self.slots.len() >= 2).then_some(&mut self.slots)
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
    let Some(slots) = taken.take_for(parts.len()) else {
        return rows.copy_by_driver(lane.stream);
    };
    let count = slots.len();
    // The threads get the next part before they end the last, so that they never sleep in between.
    let mut filling = None;
    for round in 0..=parts.len() {
        let mut next = None;
        if let Some(part) = parts.get(round) {
            let slot = &slots[round % count];
            slot.wait()?;
            next = Some(HostCopy::start(part.through(slot.memory)[0]));
        }
        if let Some(filled) = std::mem::replace(&mut filling, next) {
            filled.wait();
            let slot = &mut slots[(round - 1) % count];
            parts[round - 1].through(slot.memory)[1].copy_by_driver(lane.stream)?;
            slot.mark_use(lane.stream)?;
        }
    }
    Ok(())
}

/// Has filled the target when it returns.
pub fn download(lane: &Lane, rows: Rows) -> Result {
    let (parts, mut taken) = (parts_of(rows), Taken::new(lane));
    let Some(slots) = taken.take_for(parts.len()) else {
        return rows.copy_by_driver(lane.stream);
    };
    let count = slots.len();
    let fetch = |index: usize, slot: &mut Slot| match parts.get(index) {
        Some(part) => {
            part.through(slot.memory)[0].copy_by_driver(lane.stream)?;
            slot.mark_use(lane.stream)
        }
        None => Ok(()),
    };
    for (index, slot) in slots.iter_mut().enumerate() {
        slot.wait()?;
        fetch(index, slot)?;
    }
    let mut emptying = None;
    for (round, part) in parts.iter().enumerate() {
        let slot = &slots[round % count];
        slot.wait()?;
        if let Some(emptied) = emptying.replace(HostCopy::start(part.through(slot.memory)[1])) {
            emptied.wait();
            fetch(round - 1 + count, &mut slots[(round - 1) % count])?;
        }
    }
    emptying.into_iter().for_each(HostCopy::wait);
    Ok(())
}

/// Reads the source when the stream gets to the copy.
pub fn upload_in_order(lane: &Lane, rows: Rows) -> Result {
    in_order(lane, rows, |[into_slot, out_of_slot]| {
        host_step::queue(lane, move || HostCopy::start(into_slot).wait())?;
        out_of_slot.copy_by_driver(lane.stream)
    })
}

/// Fills the target when the stream gets to the copy.
pub fn download_in_order(lane: &Lane, rows: Rows) -> Result {
    in_order(lane, rows, |[into_slot, out_of_slot]| {
        into_slot.copy_by_driver(lane.stream)?;
        host_step::queue(lane, move || HostCopy::start(out_of_slot).wait())
    })
}

/// Only the stream touches the slot, so one serves all parts and all such copies of a lane.
fn in_order(lane: &Lane, rows: Rows, queue_part: impl Fn([Rows; 2]) -> Result) -> Result {
    let mut taken = Taken::new(lane);
    let has_slot = taken.take_unused(|slot| slot.stream == lane.stream)
        || taken.take_unused(Slot::is_idle)
        || taken.make(usize::MAX);
    ensure!(
        has_slot,
        UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        "the host has no memory left to pin for a copy"
    );
    let slot = &mut taken.slots[0];
    // A new stream may have the handle of one that is destroyed and still at work.
    cu!(cuStreamWaitEvent(lane.stream, slot.last_use.0, 0))?;
    let queued = rows
        .parts(SLOT_BYTES)
        .try_for_each(|part| queue_part(part.through(slot.memory)));
    queued.and(slot.mark_use(lane.stream))
}
