//! This adapter's "driver": plain host memory.

use std::alloc::Layout;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

pub fn allocate(bytes: usize) -> Result<Address> {
    // SAFETY: the SDK asks for no empty allocation.
    let start = Layout::from_size_align(bytes, backend::USM_ALIGNMENT)
        .map(|layout| unsafe { std::alloc::alloc(layout) })
        .unwrap_or_default();
    ensure!(
        !start.is_null(),
        UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        "the host has no {bytes} bytes to spare"
    );
    Ok(Address::of(start))
}

pub fn free(start: Address, bytes: usize) {
    // SAFETY: `allocate` returned this address for this layout.
    unsafe {
        std::alloc::dealloc(
            start.as_ptr(),
            Layout::from_size_align_unchecked(bytes, backend::USM_ALIGNMENT),
        )
    };
}

pub fn copy(to: Address, from: Address, bytes: usize) {
    // SAFETY: the SDK has checked ranges in buffers, and the program vouches for its pointers.
    unsafe { to.as_ptr::<u8>().copy_from(from.as_ptr(), bytes) };
}

pub fn fill(to: Address, byte: u8, bytes: usize) {
    // SAFETY: as for `copy`.
    unsafe { to.as_ptr::<u8>().write_bytes(byte, bytes) };
}

/// Queued commands hold a clone, so a buffer may be released while they wait.
#[derive(Clone)]
pub struct Buffer {
    pub start: Address,
    bytes: usize,
    _allocation: Option<Arc<Allocation>>,
}

struct Allocation(Address, usize);

impl Drop for Allocation {
    fn drop(&mut self) {
        free(self.0, self.1);
    }
}

impl Buffer {
    pub fn new(flags: ur_mem_flags_t, bytes: usize, host: Option<Address>) -> Result<Self> {
        if let Some(start) = host.filter(|_| flags.contains(UR_MEM_FLAG_USE_HOST_POINTER)) {
            return Ok(Self {
                start,
                bytes,
                _allocation: None,
            });
        }
        let start = allocate(bytes)?;
        host.inspect(|&host| copy(start, host, bytes));
        Ok(Self {
            start,
            bytes,
            _allocation: Some(Arc::new(Allocation(start, bytes))),
        })
    }
}

impl backend::Native for Buffer {}

impl backend::Memory for Buffer {
    fn size(&self) -> usize {
        self.bytes
    }

    fn sub_buffer(&self, _: ur_mem_flags_t, offset: usize, bytes: usize) -> Result<Self> {
        Ok(Self {
            start: self.start.offset(offset),
            bytes,
            ..self.clone()
        })
    }
}
