//! The adapter's USM allocations, and the freed ones that it keeps for reuse.
//!
//! This is the memory model of docs/architecture.md. One heap serves all contexts, because several
//! of them can wrap one native context and use each other's memory.
//!
//! - A free waits for the commands that name the block, which each queue's [`Ledger`] knows.
//! - The block is reused, or goes back to the driver, only after all work that was queued before
//!   the free.
//! - Some drivers' free waits for all work and stalls every other thread meanwhile. It is called
//!   only where the program would have called it, where the queues are idle, or where memory has
//!   run out.
//!
//! Nothing waits, allocates from the driver or frees to it under the heap's lock.

mod account;
mod allocate;
mod blocks;
mod busy;
mod fence;
mod free;
mod ledger;
mod reclaim;
mod sync;
#[cfg(test)]
mod tests;

pub use account::Account;
pub use allocate::Request;
pub use blocks::{Block, DriverMemory, Placement, QueueId};
pub use fence::{EventFence, Fence};
pub use free::Free;
pub use ledger::{ANY_BLOCK, ANY_WORK, LOWEST_ADDRESS, Ledger, MarkerQueue};

use crate::backend::FreeWaits;
use crate::command::Address;
use crate::host_task;
use blocks::Blocks;
use busy::BusyLedgers;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, Weak};
use sync::{AtomicBool, Mutex};
use ur_api::*;
use ur_trace::PerProcess;

/// A back end's release of something other than USM, which waits for all of a device's work.
type Release = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Heap {
    state: Mutex<State>,
    busy: Arc<BusyLedgers>,
    /// The bound on cached bytes.
    limit: usize,
    /// Whether the program has native handles, and so may have work that no ledger knows.
    is_exposed: AtomicBool,
    /// Whether there may be something to reclaim when the program next waits.
    may_reclaim: AtomicBool,
}

#[derive(Default)]
struct State {
    blocks: Blocks,
    /// What back ends could not release, because a host task was pending.
    releases: Vec<Release>,
    /// Whether some block has come from a driver whose free waits for all work.
    frees_stall: bool,
    /// Whether a pool with a threshold has cached a block since all such pools were last trimmed.
    has_pool_to_trim: bool,
}

static LIMIT: OnceLock<usize> = OnceLock::new();

/// Reads the bound on cached bytes, which is `usual` unless `UR_USM_POOL_MIB` says otherwise.
pub fn read_limit(usual: usize) {
    let parse_mebibytes = |text: &str| {
        text.parse::<u32>()
            .map_err(|_| format!("{text:?} is not a whole number of MiB"))
    };
    LIMIT.get_or_init(
        || match setting::parse("UR_USM_POOL_MIB", parse_mebibytes) {
            Ok(Some(mebibytes)) => (mebibytes as usize) << 20,
            Ok(None) => usual,
            Err(problem) => {
                tracing::warn!("{problem}");
                usual
            }
        },
    );
}

impl Heap {
    /// This process's heap. A forked child starts with an empty one.
    #[inline]
    pub fn get() -> &'static Self {
        static HEAP: PerProcess<Heap> = PerProcess::new();
        HEAP.get_or_init(|| Self::with_limit(LIMIT.get().copied().unwrap_or(0)))
    }

    fn with_limit(limit: usize) -> Self {
        Self {
            limit,
            ..Self::default()
        }
    }

    pub fn new_ledger(&self, queue: Weak<dyn MarkerQueue>) -> Arc<Ledger> {
        Ledger::new(queue, &self.busy)
    }

    /// Calls `look` with the start of the block that holds `address`, and that block, live or
    /// freed.
    pub fn find<T>(&self, address: Address, look: impl FnOnce(Address, &Block) -> T) -> Option<T> {
        let state = self.state.lock();
        let (start, block) = state.blocks.containing(address)?;
        Some(look(start, block))
    }

    /// Makes sure that a block is never reused, because another process may know it.
    pub fn forbid_reuse(&self, address: Address) {
        if let Some(block) = self.state.lock().blocks.get_mut(address) {
            block.is_reusable = false;
        }
    }

    /// The memory of a GPU that the program has freed, and that the driver still counts as taken.
    pub fn freed_bytes_on(&self, gpu: usize) -> usize {
        let is_there = |block: &&Block| {
            block.placement.kind == UR_USM_TYPE_DEVICE && block.memory.gpu() == Some(gpu)
        };
        let state = self.state.lock();
        let there = state.blocks.freed().filter(is_there);
        there.map(|block| block.capacity).sum()
    }

    /// Notes that the program has given or taken a native handle.
    pub fn expose(&self) {
        let was_exposed = self.is_exposed.swap(true, SeqCst);
        if !was_exposed {
            // The program's own allocations need the memory that we have cached.
            self.stop_reusing(|block| {
                !block.is_live() && block.memory.free_waits() != FreeWaits::Never
            });
        }
    }

    /// Whether the program has given or taken a native handle.
    pub fn is_exposed(&self) -> bool {
        self.is_exposed.load(SeqCst)
    }

    /// Whether all pending work ends by itself: none of it can be waiting for a thread of the
    /// program.
    pub fn has_only_device_work(&self) -> bool {
        !self.is_exposed() && !host_task::host_tasks_are_pending()
    }
}
