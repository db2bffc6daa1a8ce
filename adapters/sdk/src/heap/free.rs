//! Taking back the program's blocks.
//!
//! Beside idle queues a free only moves the block to the cache. Otherwise it waits for the commands
//! that name the block, and parks it behind all other pending work.

use super::blocks::{Parked, ParkedItem};
use super::reclaim::{Occasion, give_back};
use super::{ANY_BLOCK, Heap, Placement, QueueId};
use crate::backend::FreeWaits;
use crate::command::Address;
use crate::host_task;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// How the program frees a block.
#[derive(Clone, Copy, PartialEq)]
pub enum Free {
    /// As `urUSMFree` does, which waits.
    Now,
    /// In the order of a queue, which is named if it is in order. This never blocks.
    Queued(Option<QueueId>),
}

impl Heap {
    /// Frees a block. It returns false if no live block starts at `address` whose placement
    /// `may_free` accepts.
    #[inline]
    pub fn free(
        &self,
        address: Address,
        how: Free,
        may_free: impl FnOnce(Placement) -> bool,
    ) -> bool {
        let mut state = self.state.lock();
        let Some(block) = state.blocks.get_mut(address) else {
            return false;
        };
        if !block.is_live() || !may_free(block.placement) {
            return false;
        }
        block.mark_freed();
        let is_plain = block.is_reusable && block.account.threshold.is_none();
        let capacity = block.capacity;
        if is_plain
            && self.busy.is_empty()
            && !self.is_exposed.load(SeqCst)
            && state.blocks.cached_bytes + capacity <= self.limit
        {
            state.blocks.cache(address);
        } else {
            drop(state);
            self.free_beside_work(address, capacity, how);
        }
        true
    }

    #[inline(never)]
    fn free_beside_work(&self, address: Address, capacity: usize, how: Free) {
        if how == Free::Now {
            self.wait_for_users(address, capacity);
        }
        let fences = self.busy.fence_all();
        let mut state = self.state.lock();
        let is_past_bound = !fences.is_empty() && state.blocks.parked_bytes + capacity > self.limit;
        let Some(block) = state.blocks.get_mut(address) else {
            return;
        };
        let free_waits = block.memory.free_waits();
        let driver_waits = free_waits != FreeWaits::Never;
        // Only the driver knows the program's native work.
        let is_for_driver = driver_waits && (self.is_exposed.load(SeqCst) || self.limit == 0);
        // A GPU says when it is full, and the allocation then waits. A host that is full kills the
        // process.
        let cannot_be_held = driver_waits && is_past_bound && block.memory.gpu().is_none();
        if how == Free::Now && (is_for_driver || cannot_be_held) {
            drop(state);
            if self.try_to_give_back(address, free_waits) {
                return;
            }
            state = self.state.lock();
        }

        let Some(block) = state.blocks.get_mut(address) else {
            return;
        };
        block.is_reusable &= !is_for_driver;
        state.has_pool_to_trim |= block.account.threshold.is_some();
        if fences.is_empty() {
            state.blocks.cache(address);
        } else {
            let freed_on = match how {
                Free::Now => None,
                Free::Queued(queue) => queue,
            };
            let item = ParkedItem::Block { address, freed_on };
            state.blocks.park(Parked { fences, item });
        }
        self.may_reclaim.store(true, SeqCst);
        if how == Free::Now {
            self.reclaim(state, Occasion::Free);
        }
    }

    fn wait_for_users(&self, address: Address, capacity: usize) {
        self.busy.wait_for_users(address..address.offset(capacity));
        // A kernel that only might use the block can lie behind a host task that waits for this
        // thread.
        if !host_task::host_tasks_are_pending() {
            self.busy.wait_for_users(ANY_BLOCK..ANY_BLOCK.offset(1));
        }
    }

    /// Calls the driver's own free, unless that would wait for a pending host task.
    fn try_to_give_back(&self, address: Address, free_waits: FreeWaits) -> bool {
        let _exclusion = if free_waits == FreeWaits::ForAllWork {
            let Some(exclusion) = host_task::exclude() else {
                return false;
            };
            Some(exclusion)
        } else {
            None
        };
        let block = self.state.lock().blocks.remove(address);
        give_back(block);
        true
    }

    /// Keeps the source of a copy until the work queued so far has run.
    pub fn keep(&self, source: Arc<[u8]>) {
        let fences = self.busy.fence_all();
        let item = ParkedItem::Source(source);
        let mut state = self.state.lock();
        state.blocks.park(Parked { fences, item });
        state.blocks.unpark();
        self.may_reclaim.store(true, SeqCst);
    }
}
