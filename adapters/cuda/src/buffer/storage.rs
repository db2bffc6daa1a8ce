//! The memory behind a buffer and its sub-buffers.
//!
//! In a context of several GPUs, each gets a copy when it first uses the buffer, and the contents
//! move to where a command needs them. The copies are freed only when every GPU that has one is idle.

use crate::copy::{CopyMode, copy, drop_after_copies};
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::driver::{DeviceMemory, HostMemory, Rows, Span, StreamOptions};
use crate::program_memory::ProgramMemory;
use crate::residence::{Access, Residence, Source};
use crate::stream::Stream;
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::backend::{BufferRequest, NativeHandle};
use ur_adapter_sdk::memory;
use ur_adapter_sdk::prelude::*;

pub struct Storage {
    pub contexts: DeviceContexts,
    pub bytes: usize,
    /// If this is there it is the buffer, and no GPU has a copy.
    program_memory: Option<ProgramMemory>,
    /// There is one for each of the contexts.
    copies: Vec<OnceLock<DeviceMemory>>,
    residence: Mutex<Residence>,
    /// The memory that the program has given to be used. Mappings lie in it, pinned or not.
    host_pointer: Option<Region>,
    mappings: Mutex<Vec<Mapping>>,
}

/// The host's view of a range of the storage.
struct Mapping {
    memory: MappedMemory,
    range: Range<usize>,
    is_written: bool,
}

#[derive(Clone)]
enum MappedMemory {
    Program(Region),
    Ours(HostMemory),
}

impl MappedMemory {
    fn span(&self) -> Span<'_> {
        match self {
            Self::Program(region) => (*region).into(),
            Self::Ours(memory) => memory.span(),
        }
    }
}

impl Storage {
    fn empty(contexts: &DeviceContexts, bytes: usize) -> Self {
        Self {
            contexts: contexts.clone(),
            bytes,
            program_memory: None,
            copies: contexts.iter().map(|_| OnceLock::new()).collect(),
            residence: Mutex::new(Residence::new(bytes, None)),
            host_pointer: None,
            mappings: Mutex::default(),
        }
    }

    pub fn new(contexts: &DeviceContexts, request: &BufferRequest) -> Result<Self> {
        let mut storage = Self::empty(contexts, request.bytes);
        if request.flags.contains(UR_MEM_FLAG_USE_HOST_POINTER)
            && let Some(host) = request.host
        {
            storage.host_pointer = Some(host);
            storage.program_memory = ProgramMemory::new(contexts, host);
        }
        if storage.program_memory.is_some() {
            return Ok(storage);
        }
        if contexts.len() == 1 {
            storage.allocate_and_fill(request.host)?;
        } else if let Some(host) = request.host {
            // Which GPU will use the buffer is not known yet.
            storage.residence.get_mut().first_contents = Some(HostMemory::copy_of(host)?);
        }
        Ok(storage)
    }

    /// Makes the copy of the only GPU, and waits until it has `contents`.
    fn allocate_and_fill(&self, contents: Option<Region>) -> Result {
        let target = self.allocate(0)?;
        let Some(contents) = contents else {
            return Ok(());
        };
        let context = self.contexts.first();
        let _current = context.enter()?;
        let stream = Stream::new(context, StreamOptions::default())?;
        let unpinned;
        let source = if self.host_pointer.is_some() {
            // This memory could not be pinned, perhaps because a part of it is pinned already. The
            // driver refuses to copy from such memory.
            unpinned = HostMemory::copy_of(contents)?;
            unpinned.span()
        } else {
            contents.into()
        };
        copy(
            &stream,
            Rows::contiguous(target, source)?,
            CopyMode::Blocking,
        )?;
        stream.handle.synchronize()
    }

    /// The storage reaches from the device pointer to the end of its allocation.
    pub fn import(
        contexts: &DeviceContexts,
        native: NativeHandle<ur_mem_handle_t>,
    ) -> Result<Self> {
        let memory = DeviceMemory::import(native, |gpu| Ok(&contexts.on(gpu)?.handle))?;
        let home = contexts.index_of(memory.gpu())?;
        let mut storage = Self::empty(contexts, memory.span().bytes());
        storage.copies[home] = memory.into();
        *storage.residence.get_mut() = Residence::new(storage.bytes, Some(home));
        Ok(storage)
    }

    /// The whole storage as a GPU sees it. [`Self::bring_to`] puts the contents there.
    #[inline]
    pub fn span_on(&self, context: &DeviceContext) -> Result<Span<'_>> {
        self.span_at(self.contexts.index_of(context.gpu())?)
    }

    #[inline]
    fn span_at(&self, device: usize) -> Result<Span<'_>> {
        if let Some(copy) = self.copies[device].get() {
            return Ok(copy.span());
        }
        match &self.program_memory {
            Some(memory) => Ok(memory.on_gpu),
            None => memory::with_retry(|| self.allocate(device)),
        }
    }

    fn allocate(&self, device: usize) -> Result<Span<'_>> {
        // Two threads must not both allocate, since freeing the spare would wait for the whole GPU.
        // The lock on the residence will not do, because a move may be holding it.
        let _one_at_a_time = self.mappings.lock();
        if let Some(copy) = self.copies[device].get() {
            return Ok(copy.span());
        }
        let context = &self.contexts[device];
        let _current = context.enter()?;
        let memory = DeviceMemory::allocate(&context.handle, self.bytes)?;
        Ok(self.copies[device].get_or_init(|| memory).span())
    }

    /// Queues whatever gives the GPU of `stream` the current contents of a range.
    pub fn bring_to(&self, stream: &Arc<Stream>, range: Range<usize>, access: Access) -> Result {
        if self.contexts.len() == 1 || self.program_memory.is_some() {
            return Ok(());
        }
        let here = self.contexts.index_of(stream.context.gpu())?;
        let target = self.span_at(here)?;
        let queue_copy = |source: Source, bytes: Range<usize>| {
            let source = match source {
                Source::Gpu(device) => self.span_at(device)?,
                Source::Host(first_contents) => first_contents.span(),
            };
            let [to, from] = [target, source].map(|span| span.slice(bytes.start, bytes.len()));
            copy(stream, Rows::contiguous(to?, from?)?, CopyMode::NonBlocking)
        };
        let mut residence = self.residence.lock();
        residence.bring_to(stream, here, range, access, queue_copy)
    }

    /// Queues the copy of a range to host memory, and returns the address of that memory.
    pub fn map(
        &self,
        stream: &Arc<Stream>,
        range: Range<usize>,
        flags: ur_map_flags_t,
        mode: CopyMode,
    ) -> Result<Address> {
        let memory = match self.host_pointer {
            Some(host) => MappedMemory::Program(host.slice(range.start, range.len())?),
            None => MappedMemory::Ours(HostMemory::ordinary(range.len())?),
        };
        let discards = flags.contains(UR_MAP_FLAG_WRITE_INVALIDATE_REGION);
        self.mappings.lock().push(Mapping {
            memory: memory.clone(),
            range: range.clone(),
            is_written: discards || flags.contains(UR_MAP_FLAG_WRITE),
        });
        if !discards && self.program_memory.is_none() {
            self.bring_to(stream, range.clone(), Access::Read)?;
            let source = self
                .span_on(&stream.context)?
                .slice(range.start, range.len())?;
            copy(stream, Rows::contiguous(memory.span(), source)?, mode)?;
        }
        Ok(memory.span().start())
    }

    /// Ends the mapping at `start`, and queues the copy of what the host may have written.
    pub fn unmap(&self, stream: &Arc<Stream>, start: Address) -> Result {
        let mapping = self.take_mapping(start)?;
        let written = self.write_back(stream, &mapping);
        // A host task that was queued before the unmap may use the memory, even after a failure.
        let dropped = drop_after_copies(stream, mapping);
        written.and(dropped)
    }

    fn take_mapping(&self, start: Address) -> Result<Mapping> {
        let mut mappings = self.mappings.lock();
        match mappings
            .iter()
            .position(|mapping| mapping.memory.span().start() == start)
        {
            Some(index) => Ok(mappings.remove(index)),
            None => Err(error!(
                UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                "the buffer is not mapped at {:#x}", start.0
            )),
        }
    }

    fn write_back(&self, stream: &Arc<Stream>, mapping: &Mapping) -> Result {
        if !mapping.is_written || self.program_memory.is_some() {
            return Ok(());
        }
        let range = &mapping.range;
        self.bring_to(stream, range.clone(), Access::Overwrite)?;
        let target = self
            .span_on(&stream.context)?
            .slice(range.start, range.len())?;
        copy(
            stream,
            Rows::contiguous(target, mapping.memory.span())?,
            CopyMode::NonBlocking,
        )
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let mappings = std::mem::take(self.mappings.get_mut());
        let mut copies = Vec::new();
        for (context, copy) in self.contexts.iter().zip(&mut self.copies) {
            if let Some(memory) = copy.take() {
                copies.push((context.clone(), memory));
            }
        }
        let has_any_to_free = copies.iter().any(|(_, memory)| memory.is_owned());
        if !has_any_to_free && mappings.is_empty() {
            return;
        }
        memory::release(move || {
            // A GPU may be reading another's copy, so all are idle before any is freed.
            for (context, _) in &copies {
                context.enter_when_idle();
            }
            drop(mappings);
            for (context, memory) in copies {
                if !memory.is_owned() {
                    continue;
                }
                match context.enter_when_idle() {
                    Some(_current) => drop(memory),
                    None => memory.leak(),
                }
            }
        });
    }
}
