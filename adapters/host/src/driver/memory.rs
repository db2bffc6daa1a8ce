//! Plain host memory.
//!
//! Commands on different queues may touch the same bytes, so no Rust reference to them is ever
//! made. As on any device, it is for the program to order such commands.

use backend::{Backend, UsmRequest};
use std::alloc::Layout;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

/// Memory from the allocator, which goes back to it when this is dropped.
struct Allocation {
    start: Address,
    layout: Layout,
}

fn layout_for(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), backend::USM_ALIGNMENT).ok()
}

impl Allocation {
    fn new(bytes: usize) -> Result<Self> {
        let exhausted = || {
            error!(
                UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
                "the host has no {bytes} bytes to spare"
            )
        };
        let layout = layout_for(bytes).ok_or_else(exhausted)?;
        // SAFETY: the layout has at least one byte.
        let start = unsafe { std::alloc::alloc(layout) };
        if start.is_null() {
            return Err(exhausted());
        }
        Ok(Self {
            start: Address::of(start),
            layout,
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the allocator gave out this address for this layout, and nothing else owns it.
        unsafe { std::alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

/// Allocates memory that the SDK keeps until it passes it to [`free_usm`].
pub fn allocate_usm<B: Backend>(request: &UsmRequest<B>) -> Result<Address> {
    let allocation = Allocation::new(request.bytes)?;
    let start = allocation.start;
    std::mem::forget(allocation);
    Ok(start)
}

/// Frees the allocation that the SDK gives back, which comes with the size that it was made with.
pub fn free_usm<B: Backend>(request: &UsmRequest<B>) {
    if let Some(freed) = request.freed()
        && let Some(layout) = layout_for(request.bytes)
    {
        let start = freed.start();
        drop(Allocation { start, layout });
    }
}

/// A range of memory: the program's, or part of an allocation that the span keeps alive.
#[derive(Clone)]
pub struct Span {
    region: Region,
    _allocation: Option<Arc<Allocation>>,
}

impl Span {
    pub fn allocate(bytes: usize) -> Result<Self> {
        let allocation = Allocation::new(bytes)?;
        Ok(Self {
            // SAFETY: the allocation has these bytes, and the region never leaves a span that
            // holds it.
            region: unsafe { Region::new(allocation.start, bytes) },
            _allocation: Some(Arc::new(allocation)),
        })
    }

    pub fn of_program(region: Region) -> Self {
        Self {
            region,
            _allocation: None,
        }
    }

    pub fn start(&self) -> Address {
        self.region.start()
    }

    pub fn bytes(&self) -> usize {
        self.region.bytes()
    }

    pub fn slice(&self, offset: usize, bytes: usize) -> Result<Self> {
        Ok(Self {
            region: self.region.slice(offset, bytes)?,
            _allocation: self._allocation.clone(),
        })
    }

    /// Copies as many bytes as both spans have. They may overlap.
    pub fn copy_from(&self, source: &Self) {
        let bytes = self.bytes().min(source.bytes());
        let target = self.start().as_ptr::<u8>();
        // SAFETY: each region is valid memory of at least `bytes` bytes.
        unsafe { target.copy_from(source.start().as_ptr(), bytes) };
    }

    pub fn fill(&self, byte: u8) {
        let target = self.start().as_ptr::<u8>();
        // SAFETY: the region is valid memory of this size.
        unsafe { target.write_bytes(byte, self.bytes()) };
    }
}
