//! Wrapping objects that the program has made with the driver directly.
//!
//! A wrapper of an [`Ownership::Taken`] handle releases the program's reference when it is dropped.
//! A wrapper of a borrowed one leaves that reference alone. None of these methods waits.

use crate::backend::{Backend, Sampler};
use crate::{Error, Result};
use std::marker::PhantomData;
use ur_api::*;

/// A handle of the driver's that safe code cannot forge. `H` is the API's handle type for that kind
/// of object, such as `ur_queue_handle_t` for a CUDA stream.
///
/// It cannot be copied, so only one wrapper can take over the program's reference.
pub struct NativeHandle<H> {
    raw: usize,
    ownership: Ownership,
    kind: PhantomData<fn() -> H>,
}

/// Who releases a native handle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    /// The program keeps its reference, and keeps the object alive for the wrapper.
    Borrowed,
    /// The wrapper takes over the program's reference.
    Taken,
}

impl<H> NativeHandle<H> {
    /// Vouches for a handle.
    ///
    /// # Safety
    /// `raw` names a live object of the driver's, of the kind that `H` stands for. If it is
    /// [`Ownership::Taken`], nobody else releases that reference.
    pub unsafe fn new(raw: usize, ownership: Ownership) -> Self {
        Self {
            raw,
            ownership,
            kind: PhantomData,
        }
    }

    /// The handle as the driver knows it. Only a device's or a queue's can be 0.
    pub fn raw(&self) -> usize {
        self.raw
    }

    /// Who releases the handle.
    pub fn ownership(&self) -> Ownership {
        self.ownership
    }

    /// The same handle without the reference, for asking the driver about it.
    pub fn borrowed(&self) -> Self {
        Self {
            ownership: Ownership::Borrowed,
            ..*self
        }
    }
}

/// Wraps the driver's contexts and sub-devices. See
/// [`Platform::imports`](crate::backend::Platform::imports).
pub trait PlatformImports<B: Backend> {
    /// The native handles of a native context's devices, for a program that does not name them.
    /// The adapter's first platform is asked, whichever one the context belongs to.
    fn context_devices(&self, context: NativeHandle<ur_context_handle_t>) -> Result<Vec<usize>>;

    /// Wraps a context, for at least one device of this platform.
    fn import_context(
        &self,
        context: NativeHandle<ur_context_handle_t>,
        devices: &[&B::Device],
    ) -> Result<B::Context>;

    /// Wraps a sub-device that the adapter did not make. Each platform is asked in turn, and
    /// returns `None` for a device that is not its own, without releasing the handle.
    fn import_device(
        &self,
        _device: NativeHandle<ur_device_handle_t>,
    ) -> Result<Option<ImportedDevice<B>>> {
        Ok(None)
    }
}

/// Wraps the driver's objects that belong to a context. Each wrapper is dropped before the context.
/// See [`Context::imports`](crate::backend::Context::imports).
pub trait ContextImports<B: Backend> {
    /// Wraps a queue, on which the program may go on queueing work of its own. `device` is there
    /// if the program named one.
    fn import_queue(
        &self,
        queue: NativeHandle<ur_queue_handle_t>,
        device: Option<&B::Device>,
    ) -> Result<ImportedQueue<B>>;

    /// Wraps an event, whose command may still be pending.
    fn import_event(&self, event: NativeHandle<ur_event_handle_t>) -> Result<B::Event>;

    /// Wraps a buffer or an image.
    fn import_memory(&self, memory: NativeHandle<ur_mem_handle_t>) -> Result<B::Memory>;

    /// Wraps an image, for a driver that does not know all of its format and shape. These are as
    /// the program gave them.
    fn import_image(
        &self,
        image: NativeHandle<ur_mem_handle_t>,
        _format: &ur_image_format_t,
        _shape: &ur_image_desc_t,
    ) -> Result<B::Memory> {
        self.import_memory(image)
    }

    /// Wraps a sampler.
    fn import_sampler(
        &self,
        _sampler: NativeHandle<ur_sampler_handle_t>,
    ) -> Result<Box<dyn Sampler>> {
        Err(Error::unsupported("importing a sampler"))
    }

    /// Wraps a program, built or not.
    fn import_program(
        &self,
        program: NativeHandle<ur_program_handle_t>,
    ) -> Result<ImportedProgram<B>>;

    /// The native handle of a kernel's program, which the SDK then imports as a borrowed one.
    fn program_of_kernel(&self, kernel: NativeHandle<ur_kernel_handle_t>) -> Result<usize>;

    /// Wraps a kernel of `program`, which outlives the wrapper.
    fn import_kernel(
        &self,
        program: &B::Program,
        kernel: NativeHandle<ur_kernel_handle_t>,
    ) -> Result<B::Kernel>;
}

/// A wrapped sub-device.
pub struct ImportedDevice<B: Backend> {
    /// The wrapper.
    pub device: B::Device,
    /// The native handle of the device that it is a part of.
    pub native_parent: usize,
}

/// A wrapped queue.
pub struct ImportedQueue<B: Backend> {
    /// The wrapper.
    pub queue: B::Queue,
    /// The native handle of its device.
    pub native_device: usize,
    /// What the queue was made with, above all whether it is out of order or timed.
    pub flags: ur_queue_flags_t,
}

/// A wrapped program.
pub struct ImportedProgram<B: Backend> {
    /// The wrapper.
    pub program: B::Program,
    /// The native handles of its devices.
    pub native_devices: Vec<usize>,
}
