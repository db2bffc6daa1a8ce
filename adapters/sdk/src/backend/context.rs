//! The context: the maker of queues, buffers and programs, and the source of USM.
//!
//! The SDK pools USM and keeps the memory model of `docs/architecture.md`. A context only
//! allocates from its driver and frees to it, and says what such a free waits for.

use super::{
    Backend, BindlessImages, ContextImports, ExportableMemory, ExternalObjects, Graphs,
    HostRegistration, Images, Linker, Native, SharedEvents, SharedMemory, VirtualMemory,
};
use crate::command::{Address, Region};
use crate::deprecated::{self, Forward};
use crate::{Error, Result};
use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use ur_api::*;

/// The owner of memory, programs and queues. It is dropped after all of them, its USM included, on
/// whichever thread lets go of the last.
///
/// The accessors of capabilities are called for each use. They do not wait.
pub trait Context<B: Backend>: Native {
    /// Makes a queue for a device of this context, or for a sub-device of one. It does not wait.
    ///
    /// The SDK also makes short-lived queues of its own, for work outside the program's queues.
    fn create_queue(&self, device: &B::Device, flags: ur_queue_flags_t) -> Result<B::Queue>;

    /// Makes a buffer. An adapter must implement this; the default serves those of release 1.0.
    ///
    /// It waits for no queue of the program's. If it fails for lack of memory, the SDK gives its
    /// cached USM back to the driver and calls it again.
    fn allocate_buffer(&self, request: &BufferRequest) -> Result<B::Memory> {
        deprecated::allocate_buffer(self, request)
    }

    /// Makes a program that is not built yet, without waiting. It copies what it needs of `image`
    /// and `metadata`.
    fn create_program(
        &self,
        devices: &[&B::Device],
        image: Image,
        metadata: &Metadata,
    ) -> Result<B::Program>;

    /// Allocates USM from the driver, aligned to [`USM_ALIGNMENT`]. It is valid until
    /// [`Self::free`], which never comes for memory that the program leaves to the driver.
    ///
    /// It does not wait. If it fails for lack of memory, the SDK waits for what the program has
    /// freed, gives that back and calls it again.
    fn allocate(&self, request: &UsmRequest<B>) -> Result<Address>;

    /// Gives an allocation back to the driver. It came from [`Self::allocate`] with an equal
    /// request, or [`Self::find_foreign_usm`] described it.
    ///
    /// No queued work uses it any more, but for what [`Self::free_waits`] says that this waits for.
    /// It may block for just that. It can come on any thread, long after the program's own free.
    fn free(&self, address: Address, request: &UsmRequest<B>);

    /// What [`Self::free`] waits for. The answer never changes. It is asked under the heap's lock,
    /// so it must not block or call the SDK.
    fn free_waits(&self) -> FreeWaits {
        FreeWaits::Never
    }

    /// Asks the driver which allocation holds an address, without waiting. The address may be any
    /// number, so it must only be looked up.
    fn find_foreign_usm(&self, _address: Address) -> Option<ForeignUsm> {
        None
    }

    /// Whether [`Command::Fill`](crate::command::Command::Fill) takes this pattern size. It must
    /// take 1. The SDK builds other fills from copies. It does not wait.
    fn fills_with(&self, pattern_bytes: usize) -> bool {
        pattern_bytes == 1
    }

    /// Whether a [`Command::CopyRect`](crate::command::Command::CopyRect) of USM is one command of
    /// the driver's, and not one for each row. It does not wait.
    fn copies_rectangles(&self) -> bool {
        true
    }

    /// The capability to link programs.
    fn linker(&self) -> Result<&dyn Linker<B>>
    where
        Self: Sized,
    {
        Ok(Forward::of(self))
    }

    /// The capability to make images and samplers.
    fn images(&self) -> Result<&dyn Images<B>>
    where
        Self: Sized,
    {
        Ok(Forward::of(self))
    }

    /// The capability to hand command buffers to the driver. Without it, the SDK replays them.
    fn graphs(&self) -> Result<&dyn Graphs<B>>
    where
        Self: Sized,
    {
        Ok(Forward::of(self))
    }

    /// The capability to pin ordinary host memory.
    fn host_registration(&self) -> Result<&dyn HostRegistration<B>>
    where
        Self: Sized,
    {
        Ok(Forward::of(self))
    }

    /// The capability to wrap the driver's queues, events, memory, programs and kernels.
    fn imports(&self) -> Result<&dyn ContextImports<B>>
    where
        Self: Sized,
    {
        Ok(Forward::of(self))
    }

    /// The capability to reserve addresses and map memory into them.
    fn virtual_memory(&self) -> Result<&dyn VirtualMemory<B>> {
        Err(Error::unsupported("virtual memory"))
    }

    /// The capability to share device memory with other processes.
    fn shared_memory(&self) -> Result<&dyn SharedMemory<B>> {
        Err(Error::unsupported("sharing memory between processes"))
    }

    /// The capability to share events with other processes.
    fn shared_events(&self) -> Result<&dyn SharedEvents<B>> {
        Err(Error::unsupported("sharing events between processes"))
    }

    /// The capability to make bindless images.
    fn bindless_images(&self) -> Result<&dyn BindlessImages<B>> {
        Err(Error::unsupported("bindless images"))
    }

    /// The capability to import the memory and the semaphores of other APIs.
    fn external_objects(&self) -> Result<&dyn ExternalObjects<B>> {
        Err(Error::unsupported("importing memory and semaphores"))
    }

    /// The capability to share physical memory as file descriptors.
    fn exportable_memory(&self) -> Result<&dyn ExportableMemory<B>> {
        Err(Error::unsupported("exporting memory"))
    }

    deprecated::context_methods!();
}

/// The buffer that a program asks for.
#[non_exhaustive]
pub struct BufferRequest {
    /// How kernels may use the buffer, and what `host` is for.
    pub flags: ur_mem_flags_t,
    /// The size, which is never 0.
    pub bytes: usize,
    /// The program's memory of that size, if and only if `flags` ask to use or copy it. Memory to
    /// copy is valid during the call. Memory to use is valid until the buffer has been dropped and
    /// its commands have run.
    pub host: Option<Region>,
}

/// Every allocation must have this alignment. The SDK pads for larger ones, which not all drivers
/// honour.
pub const USM_ALIGNMENT: usize = 128;

/// The kind, place and size of a USM allocation.
#[non_exhaustive]
pub struct UsmRequest<'a, B: Backend> {
    /// Host, device or shared memory.
    pub kind: ur_usm_type_t,
    /// The device, or `None` for host memory.
    pub device: Option<&'a B::Device>,
    /// The size, which is never 0.
    pub bytes: usize,
    /// The address that is being freed, until [`Self::freed`] takes it, and otherwise 0.
    pub(crate) freed: AtomicUsize,
}

impl<B: Backend> UsmRequest<'_, B> {
    /// The allocation that is being freed. It is there in [`Context::free`], and only for the first call.
    pub fn freed(&self) -> Option<FreedUsm<'_>> {
        let start = self.freed.swap(0, Relaxed);
        (start != 0).then_some(FreedUsm {
            start: Address(start),
            request: PhantomData,
        })
    }
}

/// Proof that an allocation of the driver's starts at an address, and that nobody needs it any
/// more.
pub struct FreedUsm<'a> {
    start: Address,
    request: PhantomData<&'a ()>,
}

impl FreedUsm<'_> {
    /// Where the allocation starts. This uses the proof up, so that nothing is freed twice.
    pub fn start(self) -> Address {
        self.start
    }
}

/// What a driver's own free waits for.
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum FreeWaits {
    /// It frees at once, even under a running command.
    Never,
    /// It waits for the commands that name the allocation, on any of the driver's queues.
    ForUsers,
    /// It waits for every command, as CUDA's does.
    ForAllWork,
}

/// An allocation that the program made with the driver directly.
pub struct ForeignUsm {
    /// Host, device or shared memory.
    pub kind: ur_usm_type_t,
    /// Where the allocation starts.
    pub base: Address,
    /// The size of the whole allocation.
    pub bytes: usize,
    /// The native handle of its device, or `None` for host memory.
    pub native_device: Option<usize>,
}

/// The device code that a program is made from.
#[non_exhaustive]
pub enum Image<'a> {
    /// An intermediate language, which is SPIR-V in practice.
    Il(&'a [u8]),
    /// One binary for each device, none of them empty.
    Binaries(&'a [&'a [u8]]),
}

/// A program's metadata, as pairs of a name and a value. Integers arrive as their bytes.
pub type Metadata<'a> = [(&'a CStr, &'a [u8])];
