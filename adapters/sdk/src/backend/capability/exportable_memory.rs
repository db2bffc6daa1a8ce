//! Physical memory that travels as a file descriptor, to another API or another process.

use crate::Result;
use crate::backend::{Backend, Native};
use std::os::fd::{BorrowedFd, OwnedFd};

/// See [`Context::exportable_memory`](crate::backend::Context::exportable_memory).
///
/// The memory is of the kind that
/// [`VirtualMemory::create_physical`](super::VirtualMemory::create_physical) makes, and the SDK
/// maps it through that capability. No method waits.
pub trait ExportableMemory<B: Backend> {
    /// Allocates memory that can be exported, of a multiple of the least granularity.
    fn create(&self, device: &B::Device, bytes: usize) -> Result<Box<dyn Native>>;

    /// A new descriptor for what [`Self::create`] or [`Self::import`] has made. It keeps the memory
    /// allocated.
    fn export(&self, physical: &dyn Native) -> Result<OwnedFd>;

    /// Opens what [`Self::export`] gave, in this process or another.
    fn import(&self, device: &B::Device, file: BorrowedFd) -> Result<Box<dyn Native>>;
}
