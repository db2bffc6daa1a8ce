//! The table of USM blocks, which the heap keeps under one lock. Nothing here blocks or frees
//! memory.
//!
//! A block is *live* until the program frees it. It is then *parked* until the work that was queued
//! before the free has run, then *cached* for another allocation, and at last *surplus*, on its way
//! back to the driver.

use super::account::Account;
use super::fence::Fences;
use crate::backend::FreeWaits;
use crate::command::Address;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use ur_api::*;

/// An allocation in a queue's order looks at this many of the blocks that were freed last.
const RECENTLY_PARKED: usize = 64;

/// Where a block lies. The context and the device are the addresses of objects that the block keeps
/// alive.
#[derive(Clone, Copy, PartialEq)]
pub struct Placement {
    pub context: usize,
    pub kind: ur_usm_type_t,
    /// This is 0 for host memory.
    pub device: usize,
}

/// Names an in-order queue, for as long as the process lives.
#[derive(Clone, Copy, PartialEq)]
pub struct QueueId(pub u64);

/// A driver's allocation. Dropping it without [`Self::free`] leaves the memory to the driver.
pub trait DriverMemory: Send {
    fn start(&self) -> Address;
    fn free_waits(&self) -> FreeWaits;
    /// The native handle of the GPU whose own memory this is.
    fn gpu(&self) -> Option<usize>;
    fn free(self: Box<Self>);
}

/// One allocation of the program's, and the driver's memory behind it.
pub struct Block {
    pub placement: Placement,
    pub account: Arc<Account>,
    /// What the program asked for, or 0 once it has freed the block.
    pub bytes: usize,
    /// What a later allocation can have of it.
    pub capacity: usize,
    pub is_reusable: bool,
    /// How many blocks had been cached before this one was.
    pub age: u64,
    pub memory: Box<dyn DriverMemory>,
}

/// What interchangeable blocks share. The capacity comes last, so that similar sizes lie side by
/// side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    account: usize,
    device: usize,
    kind: u32,
    capacity: usize,
}

impl Class {
    /// An account belongs to one context, so the class need not name that.
    pub fn new(account: &Arc<Account>, placement: Placement, capacity: usize) -> Self {
        Self {
            account: Arc::as_ptr(account).addr(),
            device: placement.device,
            kind: placement.kind.0,
            capacity,
        }
    }

    /// The classes whose blocks can stand in for one of this class, and waste at most an eighth.
    fn and_similar(self) -> std::ops::RangeInclusive<Self> {
        self..=Self {
            capacity: self.capacity + self.capacity / 8,
            ..self
        }
    }
}

impl Block {
    #[inline]
    pub fn is_live(&self) -> bool {
        self.bytes != 0
    }

    /// Ends the program's hold on the block. The caller then parks, caches or removes it.
    #[inline]
    pub fn mark_freed(&mut self) {
        self.account.used.subtract(self.bytes);
        self.bytes = 0;
    }

    fn class(&self) -> Class {
        Class::new(&self.account, self.placement, self.capacity)
    }

    /// The part of the block that counts against the heap's bound.
    fn bounded_bytes(&self) -> usize {
        if self.account.threshold.is_some() {
            0
        } else {
            self.capacity
        }
    }
}

/// Something that must be left alone until its fences have passed.
pub struct Parked {
    pub fences: Fences,
    pub item: ParkedItem,
}

pub enum ParkedItem {
    Block {
        address: Address,
        /// Later commands of this queue run after all that may use the block.
        freed_on: Option<QueueId>,
    },
    /// Bytes of ours that a pending copy reads.
    Source(#[expect(dead_code, reason = "held for a copy that reads it")] Arc<[u8]>),
}

#[derive(Default)]
pub struct Blocks {
    /// Every block, by the address that the program knows it by.
    all: BTreeMap<Address, Block>,
    /// The oldest is first.
    parked: VecDeque<Parked>,
    pub parked_bytes: usize,
    cached: BTreeMap<Class, Vec<Address>>,
    /// This leaves out the blocks of pools that have a threshold, which is their only bound.
    pub cached_bytes: usize,
    cached_so_far: u64,
    surplus: Vec<Address>,
    pub surplus_bytes: usize,
}

impl Blocks {
    pub fn insert(&mut self, address: Address, block: Block) {
        block.account.reserved.add(block.capacity);
        if let Some(stale) = self.all.insert(address, block) {
            // The program has freed that one with the driver directly, which has now given the
            // address out again.
            stale.account.reserved.subtract(stale.capacity);
            stale.account.used.subtract(stale.bytes);
        }
    }

    /// Takes out a block that is in none of the lists.
    pub fn remove(&mut self, address: Address) -> Option<Block> {
        let block = self.all.remove(&address)?;
        block.account.reserved.subtract(block.capacity);
        Some(block)
    }

    pub fn get_mut(&mut self, address: Address) -> Option<&mut Block> {
        self.all.get_mut(&address)
    }

    /// The block that holds `address`, live or freed, and its start.
    pub fn containing(&self, address: Address) -> Option<(Address, &Block)> {
        let (&start, block) = self.all.range(..=address).next_back()?;
        (address.0 - start.0 < block.capacity).then_some((start, block))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Address, &mut Block)> {
        self.all
            .iter_mut()
            .map(|(&address, block)| (address, block))
    }

    /// Makes a cached block live.
    #[inline]
    pub fn take_cached(&mut self, wanted: Class, bytes: usize) -> Option<Address> {
        let address = match self.cached.get_mut(&wanted).and_then(Vec::pop) {
            Some(address) => address,
            None => self.take_similar(wanted)?,
        };
        let block = self.all.get_mut(&address)?;
        block.bytes = bytes;
        self.cached_bytes -= block.bounded_bytes();
        Some(address)
    }

    /// Takes the smallest cached block that can stand in. The lists that [`Self::take_cached`] has
    /// emptied are only removed here, so that allocating and freeing one size never allocates.
    fn take_similar(&mut self, wanted: Class) -> Option<Address> {
        loop {
            let (&class, addresses) = self.cached.range_mut(wanted.and_similar()).next()?;
            let address = addresses.pop();
            if addresses.is_empty() {
                self.cached.remove(&class);
            }
            if address.is_some() {
                return address;
            }
        }
    }

    /// Makes a block live that was freed in this queue's order, for use in that order.
    pub fn take_parked(&mut self, wanted: Class, bytes: usize, queue: QueueId) -> Option<Address> {
        let suitable_address = |parked: &Parked| {
            let ParkedItem::Block { address, freed_on } = parked.item else {
                return None;
            };
            let block = self.all.get(&address)?;
            let suits = block.is_reusable && wanted.and_similar().contains(&block.class());
            (suits && freed_on == Some(queue)).then_some(address)
        };
        let mut latest = self.parked.iter().enumerate().rev().take(RECENTLY_PARKED);
        let (index, address) =
            latest.find_map(|(index, parked)| Some((index, suitable_address(parked)?)))?;
        self.parked.remove(index);
        let block = self.all.get_mut(&address)?;
        block.bytes = bytes;
        self.parked_bytes -= block.capacity;
        Some(address)
    }

    pub fn park(&mut self, parked: Parked) {
        if let ParkedItem::Block { address, .. } = parked.item {
            self.parked_bytes += self.all[&address].capacity;
        }
        self.parked.push_back(parked);
    }

    /// Moves on the parked blocks whose fences have passed. A block waits for all work that was
    /// pending at its free, so none can be ready ahead of an earlier one.
    pub fn unpark(&mut self) {
        let is_ready = |parked: &mut Parked| parked.fences.iter().all(|fence| fence.is_passed());
        while let Some(parked) = self.parked.pop_front_if(is_ready) {
            if let ParkedItem::Block { address, .. } = parked.item {
                self.parked_bytes -= self.all[&address].capacity;
                self.cache(address);
            }
        }
    }

    /// What all parked blocks wait for.
    pub fn parked_fences(&self) -> Fences {
        self.parked
            .iter()
            .flat_map(|parked| parked.fences.iter().cloned())
            .collect()
    }

    pub fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    /// Caches a freed block that no work can touch any more, or makes surplus of it if it must not
    /// be reused.
    #[inline]
    pub fn cache(&mut self, address: Address) {
        let Some(block) = self.all.get_mut(&address) else {
            return;
        };
        if block.is_reusable {
            block.age = self.cached_so_far;
            self.cached_so_far += 1;
            self.cached_bytes += block.bounded_bytes();
            self.cached.entry(block.class()).or_default().push(address);
        } else {
            self.surplus_bytes += block.capacity;
            self.surplus.push(address);
        }
    }

    /// Offers each cached block to `is_unwanted`, the oldest first, and takes out those that it
    /// picks.
    pub fn evict(&mut self, mut is_unwanted: impl FnMut(&Block, &Self) -> bool) -> Vec<Block> {
        let mut addresses: Vec<_> = std::mem::take(&mut self.cached)
            .into_values()
            .flatten()
            .collect();
        addresses.sort_unstable_by_key(|address| self.all[address].age);
        let mut evicted = Vec::new();
        for address in addresses {
            let block = &self.all[&address];
            if is_unwanted(block, self) {
                self.cached_bytes -= block.bounded_bytes();
                evicted.extend(self.remove(address));
            } else {
                self.cached.entry(block.class()).or_default().push(address);
            }
        }
        evicted
    }

    /// Makes surplus of the cached blocks that are no longer reusable.
    pub fn uncache_unusable(&mut self) {
        for (_, addresses) in std::mem::take(&mut self.cached) {
            for address in addresses {
                self.cached_bytes -= self.all[&address].bounded_bytes();
                self.cache(address);
            }
        }
    }

    /// Takes out the blocks that are on their way back to the driver.
    pub fn take_surplus(&mut self) -> Vec<Block> {
        self.surplus_bytes = 0;
        let addresses = std::mem::take(&mut self.surplus);
        addresses
            .into_iter()
            .filter_map(|address| self.remove(address))
            .collect()
    }

    /// The blocks that the program has freed and the driver has not got back.
    pub fn freed(&self) -> impl Iterator<Item = &Block> {
        let parked = self.parked.iter().filter_map(|parked| match &parked.item {
            ParkedItem::Block { address, .. } => Some(address),
            ParkedItem::Source(_) => None,
        });
        self.cached
            .values()
            .flatten()
            .chain(&self.surplus)
            .chain(parked)
            .map(|address| &self.all[address])
    }
}
