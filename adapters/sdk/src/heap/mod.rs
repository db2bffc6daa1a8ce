//! The adapter's USM allocations, and the freed ones that it keeps for reuse.
//!
//! This is the memory model of docs/architecture.md. One heap serves all contexts, because several of them can
//! wrap one native context and use each other's memory.
//!
//! - A free waits for the commands that name the block, which each queue's [`Ledger`] knows.
//! - The block is reused, or goes back to the driver, only after all work that was queued before the free.
//! - Some drivers' free waits for all work and stalls every other thread meanwhile. It is called only where
//!   the program would have called it, where the queues are idle, or where memory has run out.

mod account;
mod blocks;
mod fence;
mod ledger;
#[cfg(test)]
mod model;
mod reclaim;
mod sync;

pub use account::Account;
pub use blocks::{Block, DriverMemory, Placement, QueueId};
pub use fence::{EventFence, Fence};
pub use ledger::{ANY_BLOCK, ANY_WORK, LOWEST_ADDRESS, Ledger, MarkerQueue};

use crate::backend::{FreeWaits, USM_ALIGNMENT};
use crate::command::Address;
use crate::{Result, host_task};
use blocks::{Blocks, Class, Item, Parked};
use ledger::BusyLedgers;
use reclaim::{Occasion, give_back};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, Weak};
use sync::{AtomicBool, Mutex, MutexGuard};
use ur_api::*;
use ur_trace::PerProcess;

#[derive(Default)]
pub struct Heap {
    state: Mutex<State>,
    busy: Arc<BusyLedgers>,
    /// The bound on cached bytes.
    limit: usize,
    /// The program has native handles, and so may have work that no ledger knows.
    is_exposed: AtomicBool,
    /// There is something to do when the program next waits.
    is_untidy: AtomicBool,
}

#[derive(Default)]
struct State {
    blocks: Blocks,
    /// What back ends could not release, because a host task was pending.
    releases: Vec<Box<dyn FnOnce() + Send>>,
    /// Some block has come from a driver whose free waits for all work.
    frees_stall: bool,
    /// A pool with a threshold has cached a block since all such pools were last trimmed.
    has_pool_to_trim: bool,
}

pub struct Request<'a> {
    pub placement: Placement,
    pub account: &'a Arc<Account>,
    pub bytes: usize,
    pub alignment: usize,
    /// A power of two. The block starts and ends at multiples of it, as all of its class do.
    pub granule: usize,
    /// The memory is first used by later commands of this queue.
    pub ordered_on: Option<QueueId>,
}

impl Request<'_> {
    #[inline]
    fn capacity(&self) -> usize {
        (self.bytes + self.granule - 1) & !(self.granule - 1)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Free {
    /// As `urUSMFree`, which waits.
    Now,
    /// In the order of a queue, which is named if it is in order. This never blocks.
    Queued(Option<QueueId>),
}

static LIMIT: OnceLock<usize> = OnceLock::new();

/// Reads the bound on cached bytes, which is `usual` unless `UR_USM_POOL_MIB` says otherwise.
pub fn read_limit(usual: usize) {
    let mebibytes = |text: &str| {
        text.parse::<u32>()
            .map_err(|_| format!("{text:?} is not a whole number of MiB"))
    };
    LIMIT.get_or_init(|| {
        let given = setting::parse("UR_USM_POOL_MIB", mebibytes)
            .inspect_err(|problem| tracing::warn!("{problem}"));
        given
            .ok()
            .flatten()
            .map_or(usual, |mebibytes| (mebibytes as usize) << 20)
    });
}

impl Heap {
    /// A forked child starts with an empty heap.
    #[inline]
    pub fn get() -> &'static Self {
        static HEAP: PerProcess<Heap> = PerProcess::new();
        HEAP.get_or_init(|| Self {
            limit: LIMIT.get().copied().unwrap_or(0),
            ..Self::default()
        })
    }

    pub fn new_ledger(&self, queue: Weak<dyn MarkerQueue>) -> Arc<Ledger> {
        Ledger::new(queue, &self.busy)
    }

    /// `from_driver` allocates that many bytes, if no freed block will do.
    #[inline]
    pub fn allocate(
        &self,
        request: Request,
        from_driver: impl Fn(usize) -> Result<Box<dyn DriverMemory>>,
    ) -> Result<Address> {
        let Request {
            placement,
            account,
            bytes,
            alignment,
            granule,
            ordered_on,
        } = request;
        // Shared memory is not reused, because advice and placement would stay with it.
        let is_reusable = placement.kind != UR_USM_TYPE_SHARED
            && alignment <= USM_ALIGNMENT.max(granule)
            && bytes <= account.largest_cached.unwrap_or(usize::MAX);
        let mut state = self.state.lock();
        if let Some(most) = account.most_used {
            let used = account.used.now();
            ensure!(
                used + bytes <= most,
                UR_RESULT_ERROR_OUT_OF_RESOURCES,
                "the pool has given out {used} bytes, and {bytes} more exceed its maximum size of {most}"
            );
        }
        if is_reusable {
            let (blocks, class) = (
                &mut state.blocks,
                Class::new(account, placement, request.capacity()),
            );
            let reused = blocks.take_cached(class, bytes).or_else(|| {
                blocks.unpark();
                blocks
                    .take_cached(class, bytes)
                    .or_else(|| blocks.take_parked(class, bytes, ordered_on?))
            });
            if let Some(address) = reused {
                account.used.add(bytes);
                return Ok(address);
            }
        }
        self.allocate_anew(state, &request, is_reusable, &from_driver)
    }

    #[inline(never)]
    fn allocate_anew(
        &self,
        state: MutexGuard<State>,
        request: &Request,
        is_reusable: bool,
        from_driver: &dyn Fn(usize) -> Result<Box<dyn DriverMemory>>,
    ) -> Result<Address> {
        let Request {
            placement,
            account,
            bytes,
            ..
        } = *request;
        let (capacity, alignment) = (request.capacity(), request.alignment.max(request.granule));
        // Counted at once, so that another thread cannot pass the pool's maximum size meanwhile.
        account.used.add(bytes);
        self.tidy(state, Occasion::Allocation);
        if let Some(most) = account
            .most_used
            .filter(|&most| account.reserved.now() + bytes > most)
        {
            self.trim(account, most - bytes);
        }
        let padded = capacity + alignment.saturating_sub(USM_ALIGNMENT);
        let memory = self.with_retry(|| from_driver(padded));
        let mut state = self.state.lock();
        let memory = memory.inspect_err(|_| account.used.subtract(bytes))?;
        let address = Address(memory.start().0.next_multiple_of(alignment));
        state.frees_stall |= memory.free_waits() == FreeWaits::ForAllWork;
        let is_reusable = is_reusable && self.limit != 0;
        let block = Block {
            placement,
            account: account.clone(),
            bytes,
            capacity,
            is_reusable,
            age: 0,
            memory,
        };
        state.blocks.insert(address, block);
        Ok(address)
    }

    /// Takes in an allocation that the program made with the driver directly, so that it can be freed.
    pub fn adopt(
        &self,
        placement: Placement,
        account: &Arc<Account>,
        bytes: usize,
        memory: Box<dyn DriverMemory>,
    ) {
        let mut state = self.state.lock();
        state.frees_stall |= memory.free_waits() == FreeWaits::ForAllWork;
        account.used.add(bytes);
        let (address, account) = (memory.start(), account.clone());
        let block = Block {
            placement,
            account,
            bytes,
            capacity: bytes,
            is_reusable: false,
            age: 0,
            memory,
        };
        state.blocks.insert(address, block);
    }

    /// Returns false if no live block starts at `address` whose placement `may_free` accepts.
    #[inline]
    pub fn free(
        &self,
        address: Address,
        how: Free,
        may_free: impl FnOnce(Placement) -> bool,
    ) -> bool {
        let mut state = self.state.lock();
        let is_live = |block: &&mut Block| block.bytes != 0 && may_free(block.placement);
        let Some(block) = state.blocks.get_mut(address).filter(is_live) else {
            return false;
        };
        block
            .account
            .used
            .subtract(std::mem::take(&mut block.bytes));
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
            self.busy.wait_for_users(address..address.offset(capacity));
            // A kernel that only might use the block can lie behind a host task that waits for this thread.
            if !host_task::host_tasks_are_pending() {
                self.busy.wait_for_users(ANY_BLOCK..ANY_BLOCK.offset(1));
            }
        }
        let fences = self.busy.fence_all();
        let mut state = self.state.lock();
        let is_past_bound = !fences.is_empty() && state.blocks.parked_bytes + capacity > self.limit;
        let Some(block) = state.blocks.get_mut(address) else {
            return;
        };
        let driver_waits = block.memory.free_waits() != FreeWaits::Never;
        // Only the driver knows the program's native work.
        let is_for_driver = driver_waits && (self.is_exposed.load(SeqCst) || self.limit == 0);
        // A GPU says when it is full, and the allocation then waits. A host that is full kills the process.
        let cannot_be_held = driver_waits && is_past_bound && block.memory.gpu().is_none();
        if how == Free::Now && (is_for_driver || cannot_be_held) {
            let may_stall = block.memory.free_waits() == FreeWaits::ForAllWork;
            drop(state);
            let exclusion = may_stall.then(host_task::exclude);
            if !matches!(exclusion, Some(None)) {
                let block = self.state.lock().blocks.remove(address);
                return give_back(block);
            }
            state = self.state.lock();
        }
        let Some(block) = state.blocks.get_mut(address) else {
            return;
        };
        block.is_reusable &= !is_for_driver;
        state.has_pool_to_trim |= block.account.threshold.is_some();
        let freed_on = if let Free::Queued(queue) = how {
            queue
        } else {
            None
        };
        if fences.is_empty() {
            state.blocks.cache(address);
        } else {
            state.blocks.park(Parked {
                fences,
                item: Item::Block { address, freed_on },
            });
        }
        self.is_untidy.store(true, SeqCst);
        if how == Free::Now {
            self.tidy(state, Occasion::Free);
        }
    }

    /// Keeps the source of a copy until the work queued so far has run.
    pub fn keep(&self, source: Arc<[u8]>) {
        let fences = self.busy.fence_all();
        let mut state = self.state.lock();
        state.blocks.park(Parked {
            fences,
            item: Item::Source(source),
        });
        state.blocks.unpark();
        self.is_untidy.store(true, SeqCst);
    }

    /// Calls `look` with the block that holds `address`, live or freed, and its start.
    pub fn find<T>(&self, address: Address, look: impl FnOnce(Address, &Block) -> T) -> Option<T> {
        self.state
            .lock()
            .blocks
            .containing(address)
            .map(|(start, block)| look(start, block))
    }

    /// Makes sure that a block is never reused, because another process may know it.
    pub fn forbid_reuse(&self, address: Address) {
        if let Some(block) = self.state.lock().blocks.get_mut(address) {
            block.is_reusable = false;
        }
    }

    /// The memory of a GPU that the program has freed, and that the driver still counts as taken.
    pub fn freed_bytes_on(&self, gpu: usize) -> usize {
        let state = self.state.lock();
        let is_there = |block: &&Block| {
            block.placement.kind == UR_USM_TYPE_DEVICE && block.memory.gpu() == Some(gpu)
        };
        state
            .blocks
            .freed()
            .filter(is_there)
            .map(|block| block.capacity)
            .sum()
    }

    /// To be called when the program gives or takes a native handle.
    pub fn expose(&self) {
        if !self.is_exposed.swap(true, SeqCst) {
            // The program's own allocations need the memory that we have cached.
            self.stop_reusing(|block| {
                block.bytes == 0 && block.memory.free_waits() != FreeWaits::Never
            });
        }
    }

    /// Whether all pending work ends by itself: none of it can be waiting for a thread of the program.
    pub fn has_only_device_work(&self) -> bool {
        !self.is_exposed.load(SeqCst) && !host_task::host_tasks_are_pending()
    }
}
