//! The memory of a program's global variables on one GPU.
//!
//! The kernels lie in modules of their own, so they share the variables through one allocation,
//! whose address each launch passes. Making it waits for no queue of the program's.

use crate::device_context::DeviceContext;
use crate::driver::{DeviceMemory, Priority, Span, Stream, StreamOptions};
use crate::usm::DRIVER_ALIGNMENT;
use ur_adapter_sdk::spirv::Buffer;
use ur_adapter_sdk::{Result, memory};

pub struct Globals {
    memory: DeviceMemory,
    /// The bytes that lie before the variables, so that those are aligned.
    padding: usize,
}

impl Globals {
    /// Allocates the variables and gives them their first values. Returns `None` if there are none.
    pub fn new(context: &DeviceContext, buffer: &Buffer) -> Result<Option<Self>> {
        if buffer.bytes == 0 {
            return Ok(None);
        }
        let alignment = buffer.alignment.max(DRIVER_ALIGNMENT);
        let bytes = buffer.bytes.saturating_add(alignment - DRIVER_ALIGNMENT);
        let _current = context.enter()?;
        let memory = memory::with_retry(|| DeviceMemory::allocate(&context.handle, bytes))?;
        let start = memory.span().start().0;
        let globals = Self {
            memory,
            padding: start.next_multiple_of(alignment) - start,
        };

        let options = StreamOptions {
            priority: Priority::Highest,
            joins_default_stream: false,
        };
        let stream = Stream::new(&context.handle, options)?;
        let whole = globals.slice(0, buffer.bytes)?;
        stream.fill(whole, &[0])?;
        for (offset, contents) in buffer.initial_contents(whole.start().0 as u64) {
            stream.write_and_wait(globals.slice(offset, contents.len())?, &contents)?;
        }
        stream.synchronize()?;
        Ok(Some(globals))
    }

    /// The memory at an offset that the translation has given.
    pub fn slice(&self, offset: usize, bytes: usize) -> Result<Span<'_>> {
        self.memory.span().slice(self.padding + offset, bytes)
    }

    /// Leaves the memory allocated.
    pub fn leak(self) {
        self.memory.leak();
    }
}
