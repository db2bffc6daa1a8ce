//! Buffers. A buffer is a span of host memory, and so is a sub-buffer.
//!
//! Queued commands hold a clone of the span, so the program may release a buffer while they wait.

use crate::driver::Span;
use backend::BufferRequest;
use ur_adapter_sdk::prelude::*;

pub fn allocate_buffer(request: &BufferRequest) -> Result<Span> {
    let Some(host) = request.host.map(Span::of_program) else {
        return Span::allocate(request.bytes);
    };
    if request.flags.contains(UR_MEM_FLAG_USE_HOST_POINTER) {
        return Ok(host);
    }
    let buffer = Span::allocate(request.bytes)?;
    buffer.copy_from(&host);
    Ok(buffer)
}

impl backend::Native for Span {}

impl backend::Memory for Span {
    fn size(&self) -> usize {
        self.bytes()
    }

    fn sub_buffer(&self, _: ur_mem_flags_t, offset: usize, bytes: usize) -> Result<Self> {
        self.slice(offset, bytes)
    }
}
