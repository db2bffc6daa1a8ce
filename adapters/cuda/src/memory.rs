//! A memory object, which is a buffer or an image, and the parts of it that a command touches.

use crate::buffer::Buffer;
use crate::driver::{Gpu, StreamOptions};
use crate::image::Image;
use crate::residence::Access;
use crate::stream::Stream;
use std::ops::Range;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

#[derive(Clone)]
pub enum Memory {
    Buffer(Buffer),
    Image(Arc<Image>),
}

impl Memory {
    #[inline]
    pub fn buffer(&self) -> Result<&Buffer> {
        match self {
            Self::Buffer(buffer) => Ok(buffer),
            Self::Image(_) => Err(wrong_kind("a buffer, not an image")),
        }
    }

    pub fn image(&self) -> Result<&Image> {
        match self {
            Self::Image(image) => Ok(image),
            Self::Buffer(_) => Err(wrong_kind("an image, not a buffer")),
        }
    }

    /// The program may read and write through the handle at once, so the contents move there now.
    fn native_on_gpu(&self, gpu: Option<Gpu>) -> Result<usize> {
        let contexts = match self {
            Self::Buffer(buffer) => buffer.contexts(),
            Self::Image(image) => &image.contexts,
        };
        let context = contexts.chosen_for_native_handle(gpu)?;
        if contexts.len() > 1 {
            let _current = context.enter()?;
            let stream = Arc::new(Stream::new(context, StreamOptions::default())?);
            MemoryUse::whole(self, Access::Update).bring_to(&stream)?;
            stream.handle.synchronize()?;
        }
        match self {
            Self::Buffer(buffer) => Ok(buffer.span_on(context)?.start().0),
            Self::Image(image) => image.native_array_on(context),
        }
    }
}

#[cold]
fn wrong_kind(wanted: &str) -> Error {
    error!(
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "this call takes {wanted}"
    )
}

/// The bytes of a buffer, or the pixels of an image, that a command touches.
pub struct MemoryUse {
    pub memory: Memory,
    pub range: Range<usize>,
    pub access: Access,
}

impl MemoryUse {
    pub fn whole(memory: &Memory, access: Access) -> Self {
        let length = match memory {
            Memory::Buffer(buffer) => buffer.bytes,
            Memory::Image(image) => image.shape.extent().iter().product(),
        };
        Self {
            memory: memory.clone(),
            range: 0..length,
            access,
        }
    }

    /// Queues whatever gives the GPU of `stream` the current contents.
    pub fn bring_to(&self, stream: &Arc<Stream>) -> Result {
        let range = self.range.clone();
        match &self.memory {
            Memory::Buffer(buffer) => buffer.bring_to(stream, range, self.access),
            Memory::Image(image) => image.bring_to(stream, range, self.access),
        }
    }
}

impl backend::Native for Memory {
    fn native(&self) -> Result<usize> {
        self.native_on_gpu(None)
    }
}

impl backend::Memory for Memory {
    fn size(&self) -> usize {
        match self {
            Self::Buffer(buffer) => buffer.bytes,
            Self::Image(image) => image.shape.bytes(),
        }
    }

    fn sub_buffer(&self, _: ur_mem_flags_t, offset: usize, bytes: usize) -> Result<Self> {
        Ok(Self::Buffer(self.buffer()?.part(offset, bytes)))
    }

    fn image_info(&self, query: ur_image_info_t, reply: &mut Reply) -> Result {
        self.image()?.shape.answer(query, reply)
    }

    fn native_on(&self, native_device: usize) -> Result<usize> {
        self.native_on_gpu(Some(Gpu::from_native(native_device)))
    }
}
