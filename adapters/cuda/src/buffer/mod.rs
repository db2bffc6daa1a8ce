//! Buffers. A buffer is a range of a storage, which it shares with its sub-buffers.
//!
//! Offsets here count from the start of the buffer, and those of [`Storage`] from the start of the
//! whole. In a context of several GPUs, a command must first bring the bytes that it uses to its
//! own.

mod storage;

use crate::copy::CopyMode;
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::driver::Span;
use crate::residence::Access;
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
    pub bytes: usize,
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

    /// Where the buffer lies on a GPU. [`Self::bring_to`] puts its contents there.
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

    /// Queues whatever gives the GPU of `stream` the current contents of a range.
    pub fn bring_to(&self, stream: &Arc<Stream>, range: Range<usize>, access: Access) -> Result {
        self.storage
            .bring_to(stream, self.in_storage(range), access)
    }

    /// A sub-buffer of this whole buffer.
    pub fn part(&self, offset: usize, bytes: usize) -> Self {
        Self {
            storage: self.storage.clone(),
            offset,
            bytes,
        }
    }

    pub fn contexts(&self) -> &DeviceContexts {
        &self.storage.contexts
    }
}
