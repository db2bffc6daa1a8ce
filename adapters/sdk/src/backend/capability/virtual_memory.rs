//! Reserving addresses, and mapping physical memory into them.
//!
//! The program manages these ranges itself, and the SDK keeps no record of them. A range may span
//! several reservations, or come from the driver directly.

use crate::backend::{Backend, Native};
use crate::command::{Address, Region};
use crate::{Result, deprecated};
use ur_api::*;

/// Virtual memory. See [`Context::virtual_memory`](crate::backend::Context::virtual_memory).
///
/// An adapter must implement all the current methods; the defaults serve those of release 1.0. A
/// method waits for commands only if it says so.
pub trait VirtualMemory<B: Backend> {
    /// The least or the recommended unit of ranges and physical memory on a device.
    fn granularity(
        &self,
        device: &B::Device,
        query: ur_virtual_mem_granularity_info_t,
    ) -> Result<usize>;

    /// Reserves addresses until [`Self::free_range`]. `near` is only a wish, and may be 0.
    fn reserve(&self, near: Address, bytes: usize) -> Result<Address>;

    /// Ends a reservation.
    fn free_range(&self, range: Region) -> Result {
        deprecated::free_range(self, range)
    }

    /// Allocates memory that has no address yet, of a multiple of the least granularity. The result
    /// may be dropped while it is mapped, and its memory must then last until it is unmapped.
    fn create_physical(&self, device: &B::Device, bytes: usize) -> Result<Box<dyn Native>>;

    /// Maps what [`Self::create_physical`] made, from `offset` on. The SDK sets the access next.
    fn map_range(&self, range: Region, physical: &dyn Native, offset: usize) -> Result {
        deprecated::map_range(self, range, physical, offset)
    }

    /// Unmaps a range. It blocks as the driver's own call does.
    fn unmap_range(&self, range: Region) -> Result {
        deprecated::unmap_range(self, range)
    }

    /// Sets what the context's devices may do with a mapped range. It blocks as the driver's own
    /// call does.
    fn set_range_access(&self, range: Region, access: ur_virtual_mem_access_flags_t) -> Result {
        deprecated::set_range_access(self, range, access)
    }

    /// Looks up what devices may do at an address, which may be any number.
    fn access(&self, start: Address) -> Result<ur_virtual_mem_access_flags_t>;

    deprecated::virtual_memory_methods!();
}
