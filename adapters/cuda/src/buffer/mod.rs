//! Buffers. A buffer is a range of a storage, which it shares with its sub-buffers.
//!
//! Offsets here count from the start of the buffer, and those of [`Storage`] from the start of the
//! whole. In a context of several GPUs, a command must first bring the bytes that it uses to its
//! own.

mod contents;
mod program_memory;
mod storage;

pub use storage::Access;

use crate::copy::CopyMode;
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::driver::{Gpu, Span, StreamOptions};
use crate::stream::Stream;
use std::ops::Range;
use std::sync::Arc;
use storage::Storage;
use ur_adapter_sdk::backend::{BufferRequest, NativeHandle};
use ur_adapter_sdk::prelude::*;

#[derive(Clone)]
pub struct Buffer {
    storage: Arc<Storage>,
    offset: usize,
    bytes: usize,
}

impl Buffer {
    pub fn new(contexts: &DeviceContexts, request: &BufferRequest) -> Result<Self> {
        Ok(Self::whole(Storage::new(contexts, request)?))
    }

    pub fn import(
        contexts: &DeviceContexts,
        native: NativeHandle<ur_mem_handle_t>,
    ) -> Result<Self> {
        Ok(Self::whole(Storage::import(contexts, native)?))
    }

    fn whole(storage: Storage) -> Self {
        Self {
            offset: 0,
            bytes: storage.bytes,
            storage: Arc::new(storage),
        }
    }

    fn in_storage(&self, range: Range<usize>) -> Range<usize> {
        self.offset + range.start..self.offset + range.end
    }

    /// Where the buffer lies on a GPU. [`BufferUse::bring_to`] puts its contents there.
    #[inline]
    pub fn span_on(&self, context: &DeviceContext) -> Result<Span<'_>> {
        self.storage
            .span_on(context)?
            .slice(self.offset, self.bytes)
    }

    /// Queues the copy of a range to host memory, and returns the address of that memory.
    pub fn map(
        &self,
        stream: &Arc<Stream>,
        range: Range<usize>,
        flags: ur_map_flags_t,
        mode: CopyMode,
    ) -> Result<Address> {
        self.storage
            .map(stream, self.in_storage(range), flags, mode)
    }

    /// Ends the mapping at `start`, and queues the copy of what the host may have written.
    pub fn unmap(&self, stream: &Arc<Stream>, start: Address) -> Result {
        self.storage.unmap(stream, start)
    }
}

/// The bytes of a buffer that a command touches.
pub struct BufferUse {
    pub buffer: Buffer,
    pub range: Range<usize>,
    pub access: Access,
}

impl BufferUse {
    pub fn whole(buffer: &Buffer, access: Access) -> Self {
        Self {
            buffer: buffer.clone(),
            range: 0..buffer.bytes,
            access,
        }
    }

    /// Queues whatever gives the GPU of `stream` the current contents.
    pub fn bring_to(&self, stream: &Arc<Stream>) -> Result {
        let range = self.buffer.in_storage(self.range.clone());
        self.buffer.storage.bring_to(stream, range, self.access)
    }
}

impl backend::Native for Buffer {
    fn native(&self) -> Result<usize> {
        let contexts = &self.storage.contexts;
        ensure!(
            contexts.len() == 1,
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            "the buffer has an address on each GPU; pass hDevice"
        );
        Ok(self.span_on(contexts.first())?.start().0)
    }
}

impl backend::Memory for Buffer {
    fn size(&self) -> usize {
        self.bytes
    }

    fn sub_buffer(&self, _: ur_mem_flags_t, offset: usize, bytes: usize) -> Result<Self> {
        Ok(Self {
            storage: self.storage.clone(),
            offset,
            bytes,
        })
    }

    /// The program may read and write through the address at once, so the contents move there now.
    fn native_on(&self, native_device: usize) -> Result<usize> {
        let contexts = &self.storage.contexts;
        let context = contexts.on(Gpu::from_native(native_device))?;
        if contexts.len() > 1 {
            let _current = context.enter()?;
            let stream = Arc::new(Stream::new(context, StreamOptions::default())?);
            BufferUse::whole(self, Access::Update).bring_to(&stream)?;
            stream.handle.synchronize()?;
        }
        Ok(self.span_on(context)?.start().0)
    }
}
