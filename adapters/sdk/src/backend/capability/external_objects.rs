//! Memory and semaphores of another API, such as Vulkan, which come as file descriptors.

use crate::Result;
use crate::backend::{Backend, ImageShape, Native};
use std::os::fd::OwnedFd;

/// Imports another API's objects. See
/// [`Context::external_objects`](crate::backend::Context::external_objects).
///
/// No method waits. What they return is dropped before the context, in any order, and perhaps while
/// commands that use it are pending.
pub trait ExternalObjects<B: Backend> {
    /// Opens an opaque allocation of this size, which is not 0.
    fn import_memory(
        &self,
        device: &B::Device,
        file: OwnedFd,
        bytes: usize,
    ) -> Result<Box<dyn Native>>;

    /// Maps a range that lies inside imported memory. The result's native handle is its address.
    fn map_range(
        &self,
        memory: &dyn Native,
        offset: usize,
        bytes: usize,
    ) -> Result<Box<dyn Native>>;

    /// Views the start of imported memory as what
    /// [`BindlessImages::allocate`](super::BindlessImages::allocate) would make.
    fn map_image(&self, memory: &dyn Native, shape: &ImageShape) -> Result<Box<dyn Native>>;

    /// Opens a semaphore for [`Command::Semaphore`](crate::command::Command::Semaphore).
    fn import_semaphore(
        &self,
        device: &B::Device,
        file: OwnedFd,
        kind: SemaphoreKind,
    ) -> Result<Box<dyn Native>>;
}

/// What a semaphore's state is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SemaphoreKind {
    /// It is signalled or not, and a wait resets it.
    Binary,
    /// It is a number that only rises.
    Timeline,
}
