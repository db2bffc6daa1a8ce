//! Words of pinned memory through which the host and a stream signal to each other.
//!
//! They are made a page at a time. No span of such a page leaves this file, so the host only ever
//! accesses the words atomically.

use super::context::Context;
use super::host_memory::HostMemory;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;
use ur_adapter_sdk::prelude::*;

const PAGE_BYTES: usize = 4096;

#[derive(Clone)]
pub struct PinnedWord {
    pub(super) address: Address,
    _page: HostMemory,
}

impl PinnedWord {
    /// Allocates a page of zeroed words in `context`, which must be current. The page is freed with
    /// the last of them.
    pub fn page(context: &Context) -> Result<Vec<Self>> {
        let page = HostMemory::pinned(context, PAGE_BYTES)?;
        let start = page.span().start();
        // SAFETY: the page has just been allocated with this size.
        unsafe { start.as_ptr::<u8>().write_bytes(0, PAGE_BYTES) };
        let offsets = (0..PAGE_BYTES).step_by(size_of::<AtomicU32>());
        let word_at = |offset| Self {
            address: start.offset(offset),
            _page: page.clone(),
        };
        Ok(offsets.map(word_at).collect())
    }
}

impl Deref for PinnedWord {
    type Target = AtomicU32;

    fn deref(&self) -> &AtomicU32 {
        // SAFETY: the word is aligned and initialised, `_page` keeps it alive, and every access to
        // it is atomic.
        unsafe { AtomicU32::from_ptr(self.address.as_ptr()) }
    }
}
