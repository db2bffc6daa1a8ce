//! A range of memory that is known to exist: the only way to name memory for a copy or a fill.
//!
//! A span starts as a whole allocation of this layer's, which it borrows, or as a region that the
//! program has named. From there it can only shrink.

use super::api::cuda;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

/// Keeps host memory of ours alive.
pub(super) type Owner = Arc<dyn Send + Sync>;

#[derive(Clone, Copy)]
pub struct Span<'a> {
    /// This never leaves the span, since the memory may last no longer than `'a`.
    region: Region,
    /// This is there for host memory of ours, so that a copy which outlasts the borrow can keep it.
    pub(super) owner: Option<&'a Owner>,
}

impl From<Region> for Span<'static> {
    #[inline(always)]
    fn from(region: Region) -> Self {
        Self {
            region,
            owner: None,
        }
    }
}

impl<'a> Span<'a> {
    /// # Safety
    ///
    /// The range is allocated for `'a`, or as long as `owner` lives if there is one, and no Rust
    /// reference points into it. With an owner, it is host memory.
    #[inline(always)]
    pub(super) unsafe fn new(start: Address, bytes: usize, owner: Option<&'a Owner>) -> Self {
        // SAFETY: the range is allocated for as long as the span, which alone holds the region.
        let region = unsafe { Region::new(start, bytes) };
        Self { region, owner }
    }

    /// The GPUs' view of a region that is pinned. Their address may differ from the host's.
    pub fn on_gpu(pinned: Region) -> Result<Span<'static>> {
        let host = pinned.start().as_ptr();
        let mut start = 0;
        // SAFETY: the driver only looks `host` up, and writes `start`.
        unsafe { cuda().cuMemHostGetDevicePointer_v2(&mut start, host, 0) }.check()?;
        // SAFETY: the driver maps the pinned region at this address, for as long as it is pinned.
        Ok(unsafe { Span::new(Address(start as usize), pinned.bytes(), None) })
    }

    #[inline(always)]
    pub fn start(self) -> Address {
        self.region.start()
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.region.bytes()
    }

    /// The `bytes` that begin at `offset`, or an error if they do not lie inside this span.
    #[inline(always)]
    pub fn slice(self, offset: usize, bytes: usize) -> Result<Self> {
        Ok(Self {
            region: self.region.slice(offset, bytes)?,
            owner: self.owner,
        })
    }

    /// The start, for a command that would go on using host memory of ours after it is freed, and
    /// that must therefore not be given any.
    #[inline(always)]
    pub(super) fn lasting_start(self) -> Result<Address> {
        match self.owner {
            None => Ok(self.start()),
            Some(_) => Err(not_lasting()),
        }
    }
}

#[cold]
pub(super) fn not_lasting() -> Error {
    error!(
        UR_RESULT_ERROR_INVALID_OPERATION,
        "this command cannot use the adapter's own host memory"
    )
}
