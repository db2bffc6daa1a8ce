//! Slots of pinned memory, through which ordinary host memory travels to and from a GPU.
//!
//! A call leases slots from its context's pool, and returns them when it ends, perhaps while its
//! stream is still using them. So each slot has an event behind its last use. Freeing pinned memory
//! waits for the whole GPU, so the slots stay until the context ends.

use crate::driver::{Context, Event, EventKind, HostMemory, Stream, StreamId};
use parking_lot::Mutex;
use ur_adapter_sdk::Result;

pub const SLOT_BYTES: usize = 8 << 20;

pub struct Slot {
    pub memory: HostMemory,
    /// This lies behind the last command that uses the memory.
    pub last_use: Event,
    /// The stream that has that command.
    last_stream: Option<StreamId>,
}

impl Slot {
    fn new(context: &Context) -> Result<Self> {
        let last_use = Event::new(context, EventKind::Untimed)?;
        let memory = HostMemory::pinned(context, SLOT_BYTES)?;
        Ok(Self {
            memory,
            last_use,
            last_stream: None,
        })
    }

    /// Notes that the commands which `stream` has been given so far may use the slot.
    pub fn record_use(&mut self, stream: &Stream) -> Result {
        self.last_stream = Some(stream.id());
        stream.record(&self.last_use)
    }
}

#[derive(Default)]
pub struct SlotPool(Mutex<Inventory>);

#[derive(Default)]
struct Inventory {
    /// The slots that no call is using, though a stream may be.
    unleased: Vec<Slot>,
    /// The number of all slots, leased or not.
    total: usize,
}

/// The slots that one call has taken. They go back however the call ends.
///
/// Each method that adds a slot returns whether it has found one.
pub struct Lease<'a> {
    pool: &'a SlotPool,
    pub slots: Vec<Slot>,
}

impl<'a> Lease<'a> {
    pub fn new(pool: &'a SlotPool) -> Self {
        Self {
            pool,
            slots: Vec::new(),
        }
    }

    pub fn add_idle(&mut self) -> bool {
        self.add_unleased(|slot| slot.last_use.is_over())
    }

    /// Adds a slot that only `stream` may still be using.
    pub fn add_last_used_by(&mut self, stream: &Stream) -> bool {
        self.add_unleased(|slot| slot.last_stream == Some(stream.id()))
    }

    fn add_unleased(&mut self, suits: impl Fn(&Slot) -> bool) -> bool {
        let mut inventory = self.pool.0.lock();
        let Some(index) = inventory.unleased.iter().position(suits) else {
            return false;
        };
        self.slots.push(inventory.unleased.remove(index));
        true
    }

    /// Pins a new slot in `context`, which is current, unless the pool has `max_total` already.
    pub fn add_new(&mut self, context: &Context, max_total: usize) -> bool {
        let mut inventory = self.pool.0.lock();
        if inventory.total >= max_total {
            return false;
        }
        inventory.total += 1;
        // Pinning takes milliseconds, for which other copies should not wait.
        drop(inventory);
        let Ok(slot) = Slot::new(context) else {
            self.pool.0.lock().total -= 1;
            return false;
        };
        self.slots.push(slot);
        true
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.0.lock().unleased.append(&mut self.slots);
    }
}
