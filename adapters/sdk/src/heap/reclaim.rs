//! When freed blocks go back to the driver.

use super::blocks::{Blocks, Item, Parked};
use super::sync::MutexGuard;
use super::{Account, Block, Heap, State};
use crate::{Result, callback, host_task, memory};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Why the heap is being tidied, which says how far it may go.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Allocation,
    /// The program could have been in the driver's own free here.
    Free,
    /// The program has waited for some work.
    Wait,
}

impl Heap {
    /// For a pool that is going away.
    pub fn close_account(&self, account: &Arc<Account>) {
        self.stop_reusing(|block| Arc::ptr_eq(&block.account, account));
    }

    /// For a context that is going away. Its live blocks go too, unless the native context may live on.
    pub fn close_context(&self, context: usize) {
        let fences = self.busy.fence_all();
        let mut state = self.state.lock();
        let is_live = |block: &Block| block.placement.context == context && block.bytes != 0;
        let live: Vec<_> = state
            .blocks
            .iter_mut()
            .filter(|(_, block)| is_live(block))
            .map(|(address, _)| address)
            .collect();
        let mut abandoned = Vec::new();
        for address in live {
            let Some(block) = state.blocks.get_mut(address) else {
                continue;
            };
            block
                .account
                .used
                .subtract(std::mem::take(&mut block.bytes));
            if self.is_exposed.load(SeqCst) {
                abandoned.push(state.blocks.remove(address));
            } else {
                state.blocks.park(Parked {
                    fences: fences.clone(),
                    item: Item::Block {
                        address,
                        freed_on: None,
                    },
                });
            }
        }
        drop(state);
        drop(abandoned);
        self.stop_reusing(|block| block.placement.context == context);
    }

    pub(super) fn stop_reusing(&self, is_chosen: impl Fn(&Block) -> bool) {
        let mut state = self.state.lock();
        for (_, block) in state.blocks.iter_mut() {
            block.is_reusable &= !is_chosen(block);
        }
        state.blocks.uncache_unusable();
        self.tidy(state, Occasion::Wait);
    }

    /// Gives a pool's cached blocks to the driver until it has no more than `keep` bytes reserved.
    pub fn trim(&self, account: &Arc<Account>, keep: usize) {
        let mut state = self.state.lock();
        state.blocks.unpark();
        let Some((mut state, _exclusion)) = self.prepare_to_free(state) else {
            return;
        };
        let evicted = state.blocks.evict(|block, _| {
            Arc::ptr_eq(&block.account, account) && account.reserved.now() > keep
        });
        drop(state);
        give_back(evicted);
    }

    /// To be called after the program has waited for work, which may have been all that blocks waited for.
    #[inline]
    pub fn after_wait(&self) {
        if self.is_untidy.load(SeqCst) {
            self.tidy(self.state.lock(), Occasion::Wait);
        }
    }

    /// For a pool whose threshold has changed.
    pub fn check_thresholds(&self) {
        let mut state = self.state.lock();
        state.has_pool_to_trim = true;
        self.tidy(state, Occasion::Wait);
    }

    pub fn release_other(&self, release: Box<dyn FnOnce() + Send>) {
        if let Some(_exclusion) = host_task::exclude() {
            callback::before_waiting();
            return release();
        }
        self.state.lock().releases.push(release);
        self.is_untidy.store(true, SeqCst);
    }

    /// Gives the driver what the heap should not keep, if that holds up nothing that it must not.
    pub(super) fn tidy<'a>(&'a self, mut state: MutexGuard<'a, State>, occasion: Occasion) {
        state.blocks.unpark();
        let trims_pools = occasion == Occasion::Wait && state.has_pool_to_trim;
        let State {
            blocks, releases, ..
        } = &*state;
        let has_excess =
            blocks.cached_bytes > self.limit || blocks.surplus_bytes != 0 || !releases.is_empty();
        self.is_untidy.store(
            has_excess || blocks.has_parked() || state.has_pool_to_trim,
            SeqCst,
        );
        if !has_excess && !trims_pools {
            return;
        }
        // Beside endless work the heap must shrink at some point, and the driver's free would have waited here.
        let must_shrink =
            occasion == Occasion::Free && blocks.cached_bytes + blocks.surplus_bytes > self.limit;
        if (state.frees_stall || !releases.is_empty()) && !must_shrink {
            drop(state);
            if !self.busy.fence_all().is_empty() {
                return;
            }
            state = self.state.lock();
        }
        let Some((mut state, _exclusion)) = self.prepare_to_free(state) else {
            return;
        };
        let mut leaving = state.blocks.take_surplus();
        if state.blocks.cached_bytes > self.limit {
            let is_bounded = |block: &Block| block.account.threshold.is_none();
            leaving.extend(
                state
                    .blocks
                    .evict(|block, _| is_bounded(block) && block.capacity > self.limit),
            );
        }
        if state.blocks.cached_bytes > self.limit {
            // Going well below the bound spares the next frees another look at every block.
            let goal = self.limit / 4 * 3;
            let is_unwanted = |block: &Block, all: &Blocks| {
                block.account.threshold.is_none() && all.cached_bytes > goal
            };
            leaving.extend(state.blocks.evict(is_unwanted));
        }
        if trims_pools {
            leaving.extend(
                state
                    .blocks
                    .evict(|block, _| block.account.is_over_threshold()),
            );
            state.has_pool_to_trim = state.blocks.has_parked();
        }
        let releases = std::mem::take(&mut state.releases);
        self.is_untidy
            .store(state.blocks.has_parked() || state.has_pool_to_trim, SeqCst);
        drop(state);
        give_back(leaving);
        releases.into_iter().for_each(|release| release());
    }

    /// Keeps host tasks out while the second part of the result lives, if the driver's free would wait for them.
    /// It is `None` if one is pending.
    fn prepare_to_free<'a>(
        &'a self,
        state: MutexGuard<'a, State>,
    ) -> Option<(MutexGuard<'a, State>, Option<impl Sized + use<>>)> {
        if !state.frees_stall && state.releases.is_empty() {
            return Some((state, None));
        }
        drop(state);
        let exclusion = host_task::exclude()?;
        Some((self.state.lock(), Some(exclusion)))
    }

    /// See [`memory::with_retry`].
    pub fn with_retry<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        let is_short = |outcome: &Result<T>| {
            outcome
                .as_ref()
                .is_err_and(|error| memory::is_short(error.code()))
        };
        let mut outcome = allocate();
        if is_short(&outcome) {
            self.give_back_all();
            outcome = allocate();
        }
        // A host task would be waiting for itself.
        if is_short(&outcome) && !host_task::in_host_task() {
            let fences = self.state.lock().blocks.parked_fences();
            fences.iter().for_each(|fence| fence.wait());
            while !self.give_back_all() {
                host_task::wait_for_all();
            }
            outcome = allocate();
        }
        outcome
    }

    /// Empties the cache. Returns false if a pending host task stands in the way.
    fn give_back_all(&self) -> bool {
        let mut state = self.state.lock();
        state.blocks.unpark();
        if state.blocks.freed().next().is_none() && state.releases.is_empty() {
            return true;
        }
        let Some((mut state, _exclusion)) = self.prepare_to_free(state) else {
            return false;
        };
        let mut leaving = state.blocks.take_surplus();
        leaving.extend(state.blocks.evict(|_, _| true));
        let releases = std::mem::take(&mut state.releases);
        drop(state);
        give_back(leaving);
        releases.into_iter().for_each(|release| release());
        true
    }
}

pub fn give_back(blocks: impl IntoIterator<Item = Block>) {
    for block in blocks {
        callback::before_waiting();
        block.memory.free();
    }
}
