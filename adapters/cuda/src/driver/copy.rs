//! The description of a copy: rows of bytes between two spans.
//!
//! The bounds are checked once, when the rows are made, and splitting them keeps each part inside
//! the whole. The host's own threads may copy rows only after each end is known to be host memory.

use super::host_memory::HostMemory;
use super::memory::Allocation;
use super::span::{self, Owner, Span};
use cudarc::driver::sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED;
use cudarc::driver::sys::{CUDA_MEMCPY2D, CUDA_MEMCPY3D};
use std::ptr::{null, null_mut};
use ur_adapter_sdk::prelude::*;

/// One end of a copy of several rows.
#[derive(Clone, Copy)]
pub struct Pitched<'a> {
    /// The first row is at the start of this span.
    pub span: Span<'a>,
    /// The bytes from the start of one row to the start of the next.
    pub pitch: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MemoryKind {
    /// Host memory that the driver knows nothing of.
    Ordinary,
    Pinned,
    /// Device or managed memory.
    Gpu,
}

/// What the two ends of a copy lie in.
#[derive(Clone, Copy)]
pub struct MemoryKinds {
    pub to: MemoryKind,
    pub from: MemoryKind,
}

#[derive(Clone, Copy)]
struct Side {
    start: Address,
    pitch: usize,
    /// The memory is known to be the host's.
    is_host: bool,
}

impl Side {
    #[inline(always)]
    fn new(span: Span, pitch: usize) -> Self {
        Self {
            start: span.start(),
            pitch,
            is_host: span.owner.is_some(),
        }
    }

    fn at(self, row: usize, column: usize) -> Self {
        Self {
            start: self.start.offset(row * self.pitch + column),
            ..self
        }
    }

    fn locate(&mut self) -> MemoryKind {
        // Without an answer the memory may still be a GPU's, so the host is not let at it.
        let Ok(allocation) = Allocation::look_up(self.start) else {
            return MemoryKind::Ordinary;
        };
        let kind = match allocation {
            None => MemoryKind::Ordinary,
            Some(allocation) if allocation.kind == UR_USM_TYPE_HOST => MemoryKind::Pinned,
            Some(_) => MemoryKind::Gpu,
        };
        self.is_host = kind != MemoryKind::Gpu;
        kind
    }
}

/// The addresses and sizes of a copy, without what keeps its memory alive.
#[derive(Clone, Copy)]
struct Layout {
    to: Side,
    from: Side,
    width: usize,
    count: usize,
}

impl Layout {
    /// Splits the copy into parts of at most `bytes`, not counting the gaps between rows.
    fn parts(self, bytes: usize) -> impl Iterator<Item = Self> {
        let rows_in_part = (bytes / self.width.max(1)).max(1);
        (0..self.count).step_by(rows_in_part).flat_map(move |row| {
            (0..self.width).step_by(bytes).map(move |column| Self {
                to: self.to.at(row, column),
                from: self.from.at(row, column),
                width: bytes.min(self.width - column),
                count: rows_in_part.min(self.count - row),
            })
        })
    }
}

/// Rows of bytes to copy. A contiguous copy has one.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    layout: Layout,
    to_owner: Option<&'a Owner>,
    from_owner: Option<&'a Owner>,
}

/// The two halves of a copy that passes through a slot of host memory.
pub struct Staged<'a> {
    pub into_slot: Rows<'a>,
    pub out_of_slot: Rows<'a>,
}

impl<'a> Rows<'a> {
    /// Copies all of `from` to the start of `to`.
    #[inline(always)]
    pub fn contiguous(to: Span<'a>, from: Span<'a>) -> Result<Self> {
        let bytes = from.bytes();
        let layout = Layout {
            to: Side::new(to.slice(0, bytes)?, bytes),
            from: Side::new(from, bytes),
            width: bytes,
            count: 1,
        };
        Ok(Self {
            layout,
            to_owner: to.owner,
            from_owner: from.owner,
        })
    }

    /// Copies `count` rows of `width` bytes.
    pub fn pitched(to: Pitched<'a>, from: Pitched<'a>, width: usize, count: usize) -> Result<Self> {
        let checked = |end: Pitched| -> Result<Side> {
            let last_row = end.pitch.saturating_mul(count.saturating_sub(1));
            end.span.slice(last_row, width)?;
            Ok(Side::new(end.span, end.pitch))
        };
        let layout = Layout {
            to: checked(to)?,
            from: checked(from)?,
            width,
            count,
        };
        Ok(Self {
            layout,
            to_owner: to.span.owner,
            from_owner: from.span.owner,
        })
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.layout.width
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.layout.count
    }

    #[inline(always)]
    pub(super) fn target(&self) -> Address {
        self.layout.to.start
    }

    #[inline(always)]
    pub(super) fn source(&self) -> Address {
        self.layout.from.start
    }

    /// The addresses at each end, from the first byte to the last.
    pub fn ends(&self) -> [std::ops::Range<Address>; 2] {
        let Layout {
            to,
            from,
            width,
            count,
        } = self.layout;
        [to, from].map(|side| side.start..side.at(count - 1, width).start)
    }

    /// Asks the driver what each end lies in, and remembers that for [`Self::on_host`].
    pub fn locate(&mut self) -> MemoryKinds {
        MemoryKinds {
            to: self.layout.to.locate(),
            from: self.layout.from.locate(),
        }
    }

    /// Splits the copy into parts of at most `bytes`, not counting the gaps between rows.
    pub fn parts(self, bytes: usize) -> impl Iterator<Item = Self> {
        self.layout
            .parts(bytes)
            .map(move |layout| Self { layout, ..self })
    }

    /// Splits the copy in two at `slot`, in which the rows lie without gaps.
    pub fn through(self, slot: &'a HostMemory) -> Result<Staged<'a>> {
        let packed = slot
            .span()
            .slice(0, self.width().saturating_mul(self.count()))?;
        let mut into_slot = self;
        into_slot.layout.to = Side::new(packed, self.width());
        into_slot.to_owner = packed.owner;
        let mut out_of_slot = self;
        out_of_slot.layout.from = Side::new(packed, self.width());
        out_of_slot.from_owner = packed.owner;
        Ok(Staged {
            into_slot,
            out_of_slot,
        })
    }

    /// The same copy for the host's own threads. Each end must be host memory of ours, or have been
    /// found to be host memory by [`Self::locate`].
    pub fn on_host(self) -> Result<HostRows> {
        ensure!(
            self.layout.to.is_host && self.layout.from.is_host,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "the host cannot copy memory that may lie on a GPU"
        );
        Ok(HostRows {
            layout: self.layout,
            owners: [self.to_owner.cloned(), self.from_owner.cloned()],
        })
    }

    pub(super) fn as_2d(&self) -> CUDA_MEMCPY2D {
        let Layout {
            to,
            from,
            width,
            count,
        } = self.layout;
        CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CU_MEMORYTYPE_UNIFIED,
            srcHost: null(),
            srcDevice: from.start.0 as u64,
            srcArray: null_mut(),
            srcPitch: from.pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: CU_MEMORYTYPE_UNIFIED,
            dstHost: null_mut(),
            dstDevice: to.start.0 as u64,
            dstArray: null_mut(),
            dstPitch: to.pitch,
            WidthInBytes: width,
            Height: count,
        }
    }

    /// The copy as a graph's node takes it. A graph keeps no memory alive, so it may have no host
    /// memory of ours.
    pub(super) fn as_node(&self) -> Result<CUDA_MEMCPY3D> {
        if self.to_owner.is_some() || self.from_owner.is_some() {
            return Err(span::not_lasting());
        }
        let Layout {
            to,
            from,
            width,
            count,
        } = self.layout;
        // One row needs no pitch, and may be wider than the driver's limit for one.
        let pitch_of = |side: Side| if count == 1 { 0 } else { side.pitch };
        Ok(CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: CU_MEMORYTYPE_UNIFIED,
            srcHost: null(),
            srcDevice: from.start.0 as u64,
            srcArray: null_mut(),
            reserved0: null_mut(),
            srcPitch: pitch_of(from),
            srcHeight: 0,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: CU_MEMORYTYPE_UNIFIED,
            dstHost: null_mut(),
            dstDevice: to.start.0 as u64,
            dstArray: null_mut(),
            reserved1: null_mut(),
            dstPitch: pitch_of(to),
            dstHeight: 0,
            WidthInBytes: width,
            Height: count,
            Depth: 1,
        })
    }
}

/// A copy within host memory. It keeps our memory alive, so any thread can run it later.
pub struct HostRows {
    layout: Layout,
    owners: [Option<Owner>; 2],
}

impl HostRows {
    /// Splits the copy into parts of at most `bytes`, not counting the gaps between rows.
    pub fn parts(&self, bytes: usize) -> impl Iterator<Item = Self> {
        self.layout.parts(bytes).map(|layout| Self {
            layout,
            owners: self.owners.clone(),
        })
    }

    pub fn copy(self) {
        let Layout {
            to,
            from,
            width,
            count,
        } = self.layout;
        for row in 0..count {
            let target: *mut u8 = to.at(row, 0).start.as_ptr();
            let source: *const u8 = from.at(row, 0).start.as_ptr();
            // SAFETY: the row lies inside a span of host memory at each end. `owners` keeps ours
            // alive, and the program keeps its own until the command that names it is complete.
            unsafe { target.copy_from(source, width) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pitched(memory: &HostMemory, pitch: usize) -> Pitched<'_> {
        Pitched {
            span: memory.span(),
            pitch,
        }
    }

    #[test]
    fn rows_that_leave_their_memory_are_refused() {
        let large = HostMemory::ordinary(100).unwrap();
        let small = HostMemory::ordinary(24).unwrap();
        let fits = |pitch, width, count| {
            let small = pitched(&small, pitch);
            let large = pitched(&large, 10);
            let inward = Rows::pitched(small, large, width, count).is_ok();
            assert_eq!(Rows::pitched(large, small, width, count).is_ok(), inward);
            inward
        };
        assert!(fits(10, 4, 3));
        assert!(!fits(10, 5, 3));
        assert!(!fits(10, 4, 4));
        assert!(!fits(usize::MAX / 2 + 1, 4, 3));
        assert!(Rows::contiguous(small.span(), large.span()).is_err());

        let whole = Rows::contiguous(large.span(), large.span()).unwrap();
        assert!(whole.through(&small).is_err());
        assert!(whole.parts(24).all(|part| part.through(&small).is_ok()));
    }

    #[test]
    fn the_host_copies_only_what_is_known_to_be_its_own() {
        let ours = HostMemory::ordinary(8).unwrap();
        // SAFETY: `ours` outlives the span.
        let unknown = unsafe { Span::new(ours.span().start(), 8, None) };
        let on_host = |to, from| Rows::contiguous(to, from).unwrap().on_host();
        assert!(on_host(ours.span(), ours.span()).is_ok());
        assert!(on_host(unknown, ours.span()).is_err());
        assert!(on_host(ours.span(), unknown).is_err());
    }
}
