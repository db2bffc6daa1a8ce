//! Giving out blocks: a freed one if one is ready, and otherwise a new one from the driver.

use super::blocks::Class;
use super::reclaim::Occasion;
use super::sync::MutexGuard;
use super::{Account, Block, DriverMemory, Heap, Placement, QueueId, State};
use crate::Result;
use crate::backend::{FreeWaits, USM_ALIGNMENT};
use crate::command::Address;
use std::sync::Arc;
use ur_api::*;

pub struct Request<'a> {
    pub placement: Placement,
    pub account: &'a Arc<Account>,
    pub bytes: usize,
    /// This is a power of two, or 0 if the program does not care.
    pub alignment: usize,
    /// The block starts and ends at multiples of this power of two, as all of its class do.
    pub granule: usize,
    /// The queue whose later commands are the first to use the memory.
    pub ordered_on: Option<QueueId>,
}

impl Request<'_> {
    /// The size, rounded up to the granule with a mask, which is faster than a division.
    #[inline]
    fn capacity(&self) -> usize {
        (self.bytes + self.granule - 1) & !(self.granule - 1)
    }

    /// Whether a freed block can serve this request, and its own block a later one. Shared memory
    /// is not reused, because advice and its location would stay with it.
    #[inline]
    fn allows_reuse(&self) -> bool {
        self.placement.kind != UR_USM_TYPE_SHARED
            && self.alignment <= USM_ALIGNMENT.max(self.granule)
            && self.bytes <= self.account.largest_cached.unwrap_or(usize::MAX)
    }
}

impl State {
    #[inline]
    fn reuse(&mut self, request: &Request) -> Option<Address> {
        let class = Class::new(request.account, request.placement, request.capacity());
        if let Some(address) = self.blocks.take_cached(class, request.bytes) {
            return Some(address);
        }
        // Only now is it worth asking the driver which parked blocks are ready.
        self.blocks.unpark();
        if let Some(address) = self.blocks.take_cached(class, request.bytes) {
            return Some(address);
        }
        let queue = request.ordered_on?;
        self.blocks.take_parked(class, request.bytes, queue)
    }

    fn insert(&mut self, address: Address, block: Block) {
        self.frees_stall |= block.memory.free_waits() == FreeWaits::ForAllWork;
        self.blocks.insert(address, block);
    }
}

impl Heap {
    /// `from_driver` allocates that many bytes, if no freed block will do.
    #[inline]
    pub fn allocate(
        &self,
        request: Request,
        from_driver: impl Fn(usize) -> Result<Box<dyn DriverMemory>>,
    ) -> Result<Address> {
        let Request { account, bytes, .. } = request;
        let mut state = self.state.lock();
        if let Some(maximum) = account.most_used {
            let used = account.used.now();
            ensure!(
                used + bytes <= maximum,
                UR_RESULT_ERROR_OUT_OF_RESOURCES,
                "the pool has given out {used} bytes, and {bytes} more exceed its maximum size of \
                 {maximum}"
            );
        }
        // This counts at once, so that no other thread passes the pool's maximum size meanwhile.
        account.used.add(bytes);
        if request.allows_reuse()
            && let Some(address) = state.reuse(&request)
        {
            return Ok(address);
        }
        self.allocate_anew(state, &request, &from_driver)
    }

    #[inline(never)]
    fn allocate_anew(
        &self,
        state: MutexGuard<State>,
        request: &Request,
        from_driver: &dyn Fn(usize) -> Result<Box<dyn DriverMemory>>,
    ) -> Result<Address> {
        let Request { account, bytes, .. } = *request;
        self.reclaim(state, Occasion::Allocation);
        if let Some(maximum) = account.most_used
            && account.reserved.now() + bytes > maximum
        {
            self.trim(account, maximum - bytes);
        }

        let capacity = request.capacity();
        let alignment = request.alignment.max(request.granule);
        let padded = capacity + alignment.saturating_sub(USM_ALIGNMENT);
        let outcome = self.with_retry(|| from_driver(padded));

        let mut state = self.state.lock();
        let memory = match outcome {
            Ok(memory) => memory,
            Err(error) => {
                account.used.subtract(bytes);
                return Err(error);
            }
        };
        let address = Address(memory.start().0.next_multiple_of(alignment));
        let block = Block {
            placement: request.placement,
            account: account.clone(),
            bytes,
            capacity,
            is_reusable: request.allows_reuse() && self.limit != 0,
            age: 0,
            memory,
        };
        state.insert(address, block);
        Ok(address)
    }

    /// Takes in an allocation that the program made with the driver directly, so that it can be
    /// freed.
    pub fn adopt(
        &self,
        placement: Placement,
        account: &Arc<Account>,
        bytes: usize,
        memory: Box<dyn DriverMemory>,
    ) {
        let address = memory.start();
        let block = Block {
            placement,
            account: account.clone(),
            bytes,
            capacity: bytes,
            is_reusable: false,
            age: 0,
            memory,
        };
        let mut state = self.state.lock();
        account.used.add(bytes);
        state.insert(address, block);
    }
}
