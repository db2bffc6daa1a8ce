//! A context's USM allocations, and the freed ones that it keeps for reuse.
//!
//! A freed block is *parked* until the work that was queued before the free has run. Then it is *cached*
//! for an allocation of the same pool, kind, device and size class, or it goes back to the driver.
//! Parked and cached bytes are each bounded by [`Heap::limit`].

mod activity;

pub use activity::Stream;

use crate::api::device::Device;
use crate::backend::{Backend, Context as _, Event as _, ForeignUsm, USM_ALIGNMENT, UsmRequest};
use crate::command::Address;
use crate::object::{Object, Ref};
use crate::{Result, process};
use parking_lot::{Mutex, MutexGuard};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Weak};
use ur_api::*;

pub struct Heap<B: Backend> {
    state: Mutex<State<B>>,
    limit: usize,
    pub context: B::Context,
}

/// The settings and statistics of one pool. The counters only change under the heap's lock.
#[derive(Default)]
pub struct Account {
    /// The pool's handle while it lives, or 0.
    pub handle: AtomicUsize,
    pub largest_cached: Option<usize>,
    pub used: Gauge,
    pub reserved: Gauge,
}

#[derive(Default)]
pub struct Gauge {
    pub now: AtomicUsize,
    pub high: AtomicUsize,
}

impl Gauge {
    fn change(&self, by: isize) {
        let now = self.now.load(Relaxed).wrapping_add_signed(by);
        self.now.store(now, Relaxed);
        self.high.store(now.max(self.high.load(Relaxed)), Relaxed);
    }
}

pub struct Block<B: Backend> {
    pub kind: ur_usm_type_t,
    pub device: Option<Ref<Device<B>>>,
    pub account: Arc<Account>,
    /// What the program asked for, or 0 once it has freed the block.
    pub bytes: usize,
    /// What the driver gave.
    capacity: usize,
    /// How far into that the block starts, to align it.
    padding: usize,
    reusable: bool,
}

/// The account, kind, device and capacity that interchangeable blocks share.
type Class = [usize; 4];

enum Parked<B: Backend> {
    /// What follows in the list waits for this.
    Fence(Arc<B::Event>),
    Block(Address),
    Source(#[expect(dead_code, reason = "held for a copy that reads it")] Arc<[u8]>),
}

struct State<B: Backend> {
    blocks: BTreeMap<Address, Block<B>>,
    cached: BTreeMap<Class, Vec<Address>>,
    cached_bytes: usize,
    parked: VecDeque<Parked<B>>,
    parked_bytes: usize,
    /// The queues that have had work since their last fence, by address.
    active: BTreeMap<usize, Arc<Stream<B>>>,
    /// Blocks for the driver to free once the lock is released.
    surplus: Vec<(Address, Block<B>)>,
}

trait Trim: Send + Sync {
    fn trim_all(&self);
}

/// All of this adapter's heaps, because they compete for the same memory.
static HEAPS: Mutex<Vec<Weak<dyn Trim>>> = Mutex::new(Vec::new());

static LIMIT: LazyLock<Option<usize>> = LazyLock::new(|| {
    let mebibytes =
        |text: &str| text.parse::<u32>().map_err(|_| format!("{text:?} is not a whole number of MiB"));
    let setting =
        setting::parse("UR_USM_POOL_MIB", mebibytes).inspect_err(|problem| tracing::warn!("{problem}"));
    Some((setting.ok()?? as usize) << 20)
});

/// Runs `allocate`, and if memory is short runs it again after all heaps have given back what they can.
pub fn with_retry<T>(allocate: impl Fn() -> Result<T>) -> Result<T> {
    allocate().or_else(|error| match error.code() {
        UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
        | UR_RESULT_ERROR_OUT_OF_HOST_MEMORY
        | UR_RESULT_ERROR_OUT_OF_RESOURCES
        | UR_RESULT_ERROR_MEM_OBJECT_ALLOCATION_FAILURE => {
            let heaps: Vec<_> = HEAPS.lock().iter().filter_map(Weak::upgrade).collect();
            heaps.iter().for_each(|heap| heap.trim_all());
            allocate()
        }
        _ => Err(error),
    })
}

/// Eight sizes for each doubling, which wastes at most an eighth.
fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(USM_ALIGNMENT))
}

fn class<B: Backend>(
    account: &Arc<Account>,
    kind: ur_usm_type_t,
    device: Option<&Object<Device<B>>>,
    capacity: usize,
) -> Class {
    let device = device.map_or(0, |device| std::ptr::from_ref(device).addr());
    [Arc::as_ptr(account).addr(), kind.0 as usize, device, capacity]
}

impl<B: Backend> Block<B> {
    fn request(&self) -> UsmRequest<'_, B> {
        let device = self.device.as_ref().map(|device| &device.backend);
        UsmRequest { kind: self.kind, device, bytes: self.capacity }
    }

    fn give_back(&self, address: Address, context: &B::Context) {
        context.free(Address(address.0 - self.padding), &self.request());
    }
}

impl<B: Backend> Heap<B> {
    pub fn new(context: B::Context) -> Arc<Self> {
        let state = State {
            blocks: BTreeMap::new(),
            cached: BTreeMap::new(),
            cached_bytes: 0,
            parked: VecDeque::new(),
            parked_bytes: 0,
            active: BTreeMap::new(),
            surplus: Vec::new(),
        };
        let heap = Arc::new(Self { state: state.into(), limit: LIMIT.unwrap_or(B::POOL_BYTES), context });
        let mut heaps = HEAPS.lock();
        if heaps.len() == heaps.capacity() {
            heaps.retain(|heap| heap.strong_count() > 0);
        }
        heaps.push(Arc::downgrade(&heap) as _);
        heap
    }

    pub fn allocate(
        &self,
        account: &Arc<Account>,
        kind: ur_usm_type_t,
        device: Option<&Object<Device<B>>>,
        bytes: usize,
        alignment: usize,
    ) -> Result<Address> {
        // Shared memory is not reused, because advice and placement would stay with it.
        let reusable = kind != UR_USM_TYPE_SHARED
            && alignment <= USM_ALIGNMENT
            && bytes <= account.largest_cached.unwrap_or(usize::MAX).min(self.limit / 4);
        let capacity =
            if reusable { size_class(bytes) } else { bytes + alignment.saturating_sub(USM_ALIGNMENT) };
        let mut state = self.state.lock();
        self.reclaim(&mut state);
        let wanted = class(account, kind, device, capacity);
        let cached = state.cached.get_mut(&wanted).filter(|_| reusable).and_then(Vec::pop);
        let address = if let Some(address) = cached {
            state.cached_bytes -= capacity;
            state.blocks.entry(address).and_modify(|block| block.bytes = bytes);
            address
        } else {
            self.unlock(state);
            let (device, account) = (device.map(Object::share), account.clone());
            let mut block = Block { kind, device, account, bytes, capacity, padding: 0, reusable };
            let start = with_retry(|| self.context.allocate(&block.request()))?;
            let address = Address(start.0.next_multiple_of(alignment.max(1)));
            block.padding = address.0 - start.0;
            state = self.state.lock();
            block.account.reserved.change(capacity as isize);
            state.blocks.insert(address, block);
            address
        };
        account.used.change(bytes as isize);
        self.unlock(state);
        Ok(address)
    }

    /// Returns false if no live block of this heap starts at `address`.
    pub fn free(&self, address: Address) -> bool {
        let mut state = self.state.lock();
        let Some(block) = state.blocks.get_mut(&address).filter(|block| block.bytes != 0) else {
            return false;
        };
        block.account.used.change(-(std::mem::take(&mut block.bytes) as isize));
        state.parked_bytes += block.capacity;
        state.park(Parked::Block(address));
        self.settle(state, self.limit);
        true
    }

    /// Frees an allocation that the program made with the driver directly.
    pub fn adopt_and_free(&self, account: &Arc<Account>, found: &ForeignUsm, device: Option<Ref<Device<B>>>) {
        let ForeignUsm { kind, base, bytes, .. } = *found;
        let block = Block {
            kind,
            device,
            account: account.clone(),
            bytes,
            capacity: bytes,
            padding: 0,
            reusable: false,
        };
        let mut state = self.state.lock();
        state.blocks.insert(base, block);
        account.used.change(bytes as isize);
        account.reserved.change(bytes as isize);
        drop(state);
        self.free(base);
    }

    /// Keeps the source of a copy until the work queued so far has run.
    pub fn keep(&self, source: Arc<[u8]>) {
        let mut state = self.state.lock();
        state.park(Parked::Source(source));
        self.settle(state, self.limit);
    }

    /// Calls `look` with the block that holds `address`, live or freed, and its start.
    pub fn find<T>(&self, address: Address, look: impl FnOnce(Address, &Block<B>) -> T) -> Option<T> {
        let state = self.state.lock();
        let (start, block) = state.blocks.range(..=address).next_back()?;
        (address.0 - start.0 < block.capacity - block.padding).then(|| look(*start, block))
    }

    /// Makes sure that a block is never reused, because another process may know it.
    pub fn forbid_reuse(&self, address: Address) {
        self.state.lock().blocks.entry(address).and_modify(|block| block.reusable = false);
    }

    /// Gives a pool's cached blocks to the driver until it has no more than `keep` bytes reserved.
    pub fn trim(&self, account: &Arc<Account>, keep: usize) {
        let mut state = self.state.lock();
        self.reclaim(&mut state);
        state.evict(|class| {
            class[0] == Arc::as_ptr(account).addr() && account.reserved.now.load(Relaxed) > keep
        });
        self.unlock(state);
    }

    /// Waits for queued work until no more than `most` bytes are parked.
    fn settle<'a>(&'a self, mut state: MutexGuard<'a, State<B>>, most: usize) {
        self.reclaim(&mut state);
        while state.parked_bytes > most
            && let Some(Parked::Fence(fence)) = state.parked.front()
        {
            let fence = fence.clone();
            let _ = MutexGuard::unlocked(&mut state, || fence.wait());
            self.reclaim(&mut state);
        }
        self.unlock(state);
    }

    #[inline]
    fn reclaim(&self, state: &mut State<B>) {
        while let Some(first) = state.parked.front() {
            // Work that failed will not touch memory either.
            let is_running = |status| !matches!(status, UR_EVENT_STATUS_COMPLETE | UR_EVENT_STATUS_ERROR);
            if matches!(first, Parked::Fence(fence) if fence.status().is_ok_and(is_running)) {
                return;
            }
            if let Some(Parked::Block(address)) = state.parked.pop_front() {
                state.cache(address, self.limit);
            }
        }
    }

    #[inline]
    fn unlock(&self, mut state: MutexGuard<State<B>>) {
        if !state.surplus.is_empty() {
            let surplus = std::mem::take(&mut state.surplus);
            drop(state);
            surplus.iter().for_each(|(address, block)| block.give_back(*address, &self.context));
        }
    }
}

impl<B: Backend> State<B> {
    fn park(&mut self, item: Parked<B>) {
        self.fence_all();
        self.parked.push_back(item);
    }

    fn cache(&mut self, address: Address, limit: usize) {
        let block = &self.blocks[&address];
        let capacity = block.capacity;
        self.parked_bytes -= capacity;
        if !block.reusable {
            return self.discard(address);
        }
        let class = class(&block.account, block.kind, block.device.as_deref(), capacity);
        if self.cached_bytes + capacity > limit {
            // Sizes that the program no longer asks for must not hold the cache for ever.
            self.evict(|other| *other != class);
        }
        if self.cached_bytes + capacity > limit {
            return self.discard(address);
        }
        self.cached_bytes += capacity;
        self.cached.entry(class).or_default().push(address);
    }

    fn evict(&mut self, chosen: impl Fn(&Class) -> bool) {
        let mut cached = std::mem::take(&mut self.cached);
        cached.retain(|class, addresses| {
            while let Some(address) = addresses.pop_if(|_| chosen(class)) {
                self.cached_bytes -= class[3];
                self.discard(address);
            }
            !addresses.is_empty()
        });
        self.cached = cached;
    }

    fn discard(&mut self, address: Address) {
        if let Some(block) = self.blocks.remove(&address) {
            block.account.reserved.change(-(block.capacity as isize));
            self.surplus.push((address, block));
        }
    }
}

impl<B: Backend> Trim for Heap<B> {
    fn trim_all(&self) {
        self.settle(self.state.lock(), 0);
        let mut state = self.state.lock();
        state.evict(|_| true);
        self.unlock(state);
    }
}

impl<B: Backend> Drop for Heap<B> {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if process::must_leak() {
            return;
        }
        for parked in state.parked.drain(..) {
            if let Parked::Fence(fence) = parked {
                let _ = fence.wait();
            }
        }
        state.blocks.iter().for_each(|(address, block)| block.give_back(*address, &self.context));
    }
}
