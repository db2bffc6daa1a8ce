//! When freed blocks go back to the driver.
//!
//! Each function here picks blocks under the heap's lock, and frees them after it has let go. If
//! the driver's free waits for all work, host tasks are kept out meanwhile.

use super::blocks::{Blocks, Parked, ParkedItem};
use super::sync::MutexGuard;
use super::{Account, Block, Heap, Release, State};
use crate::host_task::{self, Exclusion};
use crate::{Result, callback, memory};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Why the heap looks for blocks to give back, which says how far it may go.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// No freed block could serve an allocation.
    Allocation,
    /// The program could have been in the driver's own free here.
    Free,
    /// The program has waited for some work.
    Wait,
}

/// The heap's lock, held by a thread that may go on to call the driver's free.
struct FreePermit<'a> {
    state: MutexGuard<'a, State>,
    /// This is there if that free would wait for a host task.
    exclusion: Option<Exclusion>,
}

impl FreePermit<'_> {
    /// Lets go of the heap's lock, and then frees.
    fn give_back(self, blocks: Vec<Block>, releases: Vec<Release>) {
        drop(self.state);
        give_back(blocks);
        for release in releases {
            release();
        }
        drop(self.exclusion);
    }
}

impl Heap {
    /// Lets go of the blocks of a pool that is going away, each once it is freed.
    pub fn close_account(&self, account: &Arc<Account>) {
        self.stop_reusing(|block| Arc::ptr_eq(&block.account, account));
    }

    /// Lets go of the blocks of a context that is going away. Its live blocks are freed too, unless
    /// the native context may live on.
    pub fn close_context(&self, context: usize) {
        let fences = self.busy.fence_all();
        let mut state = self.state.lock();
        let mut were_live = Vec::new();
        for (address, block) in state.blocks.iter_mut() {
            if block.placement.context == context && block.is_live() {
                block.mark_freed();
                were_live.push(address);
            }
        }
        let mut abandoned = Vec::new();
        for address in were_live {
            if self.is_exposed.load(SeqCst) {
                abandoned.push(state.blocks.remove(address));
            } else {
                state.blocks.park(Parked {
                    fences: fences.clone(),
                    item: ParkedItem::Block {
                        address,
                        freed_on: None,
                    },
                });
            }
        }
        // A block may hold the last reference to a device, which must not go under the lock.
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
        self.reclaim(state, Occasion::Wait);
    }

    /// Gives a pool's cached blocks to the driver until it has no more than `keep` bytes reserved.
    pub fn trim(&self, account: &Arc<Account>, keep: usize) {
        let mut state = self.state.lock();
        state.blocks.unpark();
        let Some(mut permit) = self.permit_to_free(state) else {
            return;
        };
        let evicted = permit.state.blocks.evict(|block, _| {
            Arc::ptr_eq(&block.account, account) && account.reserved.now() > keep
        });
        permit.give_back(evicted, Vec::new());
    }

    /// Follows each wait of the program's, which may have been for all that blocks were waiting
    /// for.
    #[inline]
    pub fn after_wait(&self) {
        if self.may_reclaim.load(SeqCst) {
            self.reclaim(self.state.lock(), Occasion::Wait);
        }
    }

    /// Trims the pools after a threshold has changed.
    pub fn check_thresholds(&self) {
        let mut state = self.state.lock();
        state.has_pool_to_trim = true;
        self.reclaim(state, Occasion::Wait);
    }

    /// See [`memory::release`].
    pub fn release_other(&self, release: Release) {
        if let Some(_exclusion) = host_task::exclude() {
            callback::before_waiting();
            return release();
        }
        self.state.lock().releases.push(release);
        self.may_reclaim.store(true, SeqCst);
    }

    /// Gives the driver what the heap should not keep, if that holds up nothing that it must not.
    pub(super) fn reclaim<'a>(&'a self, mut state: MutexGuard<'a, State>, occasion: Occasion) {
        state.blocks.unpark();
        let trims_pools = occasion == Occasion::Wait && state.has_pool_to_trim;
        let has_excess = state.blocks.cached_bytes > self.limit
            || state.blocks.surplus_bytes != 0
            || !state.releases.is_empty();
        self.may_reclaim
            .store(has_excess || state.has_later_work(), SeqCst);
        if !has_excess && !trims_pools {
            return;
        }

        // Beside endless work the heap must shrink at some point, and the driver's free would have
        // waited here.
        let held = state.blocks.cached_bytes + state.blocks.surplus_bytes;
        let must_shrink = occasion == Occasion::Free && held > self.limit;
        if state.freeing_stalls() && !must_shrink {
            drop(state);
            let is_idle = self.busy.fence_all().is_empty();
            if !is_idle {
                return;
            }
            state = self.state.lock();
        }

        let Some(mut permit) = self.permit_to_free(state) else {
            return;
        };
        let state = &mut *permit.state;
        let mut leaving = state.blocks.take_surplus();
        leaving.extend(self.evict_past_limit(&mut state.blocks));
        if trims_pools {
            let is_over = |block: &Block, _: &Blocks| block.account.is_over_threshold();
            leaving.extend(state.blocks.evict(is_over));
            state.has_pool_to_trim = state.blocks.has_parked();
        }
        let releases = std::mem::take(&mut state.releases);
        self.may_reclaim.store(state.has_later_work(), SeqCst);
        permit.give_back(leaving, releases);
    }

    /// Takes out cached blocks until the heap is within its bound.
    fn evict_past_limit(&self, blocks: &mut Blocks) -> Vec<Block> {
        let is_bounded = |block: &Block| block.account.threshold.is_none();
        let mut evicted = Vec::new();
        // A block that could never stay goes first, so that it does not push out all the others.
        if blocks.cached_bytes > self.limit {
            evicted = blocks.evict(|block, _| is_bounded(block) && block.capacity > self.limit);
        }
        // Going well below the bound spares the next frees another look at every block.
        if blocks.cached_bytes > self.limit {
            let goal = self.limit / 4 * 3;
            evicted.extend(blocks.evict(|block, all| is_bounded(block) && all.cached_bytes > goal));
        }
        evicted
    }

    /// There is no permit while a host task is pending that the driver's free would wait for.
    fn permit_to_free<'a>(&'a self, state: MutexGuard<'a, State>) -> Option<FreePermit<'a>> {
        if !state.freeing_stalls() {
            return Some(FreePermit {
                state,
                exclusion: None,
            });
        }
        // Keeping host tasks out can block, so it must not happen under the heap's lock.
        drop(state);
        let exclusion = host_task::exclude()?;
        Some(FreePermit {
            state: self.state.lock(),
            exclusion: Some(exclusion),
        })
    }

    /// See [`memory::with_retry`].
    pub fn with_retry<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        let lacks_memory = |outcome: &Result<T>| match outcome {
            Ok(_) => false,
            Err(error) => memory::is_lack_of_memory(error.code()),
        };
        let mut outcome = allocate();
        if lacks_memory(&outcome) {
            self.give_back_all();
            outcome = allocate();
        }
        // A host task would be waiting for itself.
        if lacks_memory(&outcome) && !host_task::in_host_task() {
            let fences = self.state.lock().blocks.parked_fences();
            for fence in fences {
                fence.wait();
            }
            while !self.give_back_all() {
                host_task::wait_for_all();
            }
            outcome = allocate();
        }
        outcome
    }

    /// Empties the cache. It returns false if a pending host task stands in the way.
    fn give_back_all(&self) -> bool {
        let mut state = self.state.lock();
        state.blocks.unpark();
        if state.blocks.freed().next().is_none() && state.releases.is_empty() {
            return true;
        }
        let Some(mut permit) = self.permit_to_free(state) else {
            return false;
        };
        let mut leaving = permit.state.blocks.take_surplus();
        leaving.extend(permit.state.blocks.evict(|_, _| true));
        let releases = std::mem::take(&mut permit.state.releases);
        permit.give_back(leaving, releases);
        true
    }
}

impl State {
    /// Whether giving things back now could wait for all of a device's work.
    fn freeing_stalls(&self) -> bool {
        self.frees_stall || !self.releases.is_empty()
    }

    /// Whether a later wait may leave something to give back.
    fn has_later_work(&self) -> bool {
        self.blocks.has_parked() || self.has_pool_to_trim
    }
}

/// Calls the driver's free, outside the heap's lock.
pub fn give_back(blocks: impl IntoIterator<Item = Block>) {
    for block in blocks {
        callback::before_waiting();
        block.memory.free();
    }
}
