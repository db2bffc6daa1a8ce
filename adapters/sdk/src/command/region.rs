//! Addresses, and the proof that the program has named them.
//!
//! An [`Address`] is only a number. A [`Region`] is memory that someone has vouched for in an
//! `unsafe` block, so a driver layer can take one in a safe function. Commands hold plain
//! addresses, and the [`Grant`] that comes with a command turns exactly those into regions.

use super::{Command, ImageEnd, Place};
use crate::Result;
use crate::backend::Backend;
use ur_api::*;

/// A host or device address. It proves nothing: see [`Region`].
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub usize);

impl Address {
    /// The address of a pointer, from which [`Self::as_ptr`] gets the pointer back.
    #[inline(always)]
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    /// The address as a pointer.
    #[inline(always)]
    pub fn as_ptr<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    /// The address that lies this many bytes further on.
    #[inline(always)]
    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

/// A range of host or device memory that safe code cannot forge or enlarge.
///
/// It proves where the range came from, but not that it is still valid: a command runs after the
/// call that queued it, so no Rust lifetime fits. Whoever hands out a region says how long it
/// lasts, and what it is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    start: Address,
    bytes: usize,
}

impl Region {
    const EMPTY: Self = Self {
        start: Address(0),
        bytes: 0,
    };

    /// Vouches for a range.
    ///
    /// # Safety
    /// The range is fit for what the region is handed out for, such as to be the target of a copy,
    /// and stays so for as long as that takes.
    #[inline(always)]
    pub unsafe fn new(start: Address, bytes: usize) -> Self {
        Self { start, bytes }
    }

    /// Where the range starts.
    #[inline(always)]
    pub fn start(self) -> Address {
        self.start
    }

    /// The size of the range.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// A part of the range, or an error if that would pass its end.
    #[inline(always)]
    pub fn slice(self, offset: usize, bytes: usize) -> Result<Self> {
        let whole = self.bytes;
        ensure!(
            self.holds(offset, bytes),
            UR_RESULT_ERROR_INVALID_SIZE,
            "{bytes} bytes from {offset} pass the end of the memory, which is at {whole}"
        );
        Ok(Self {
            start: self.start.offset(offset),
            bytes,
        })
    }

    #[inline(always)]
    fn holds(self, offset: usize, bytes: usize) -> bool {
        offset <= self.bytes && bytes <= self.bytes - offset
    }

    #[inline(always)]
    fn covers(self, start: Address, bytes: usize) -> bool {
        // An address below the start wraps around to an offset that no region holds.
        self.holds(start.0.wrapping_sub(self.start.0), bytes)
    }
}

/// The memory that the program has named in one command.
pub struct Grant {
    regions: [Region; 2],
    /// The host's side of an image transfer, whose size only the back end can work out.
    pixels: Option<Address>,
}

impl Grant {
    /// The grant of a command that names no memory.
    pub const NONE: &'static Self = &Self {
        regions: [Region::EMPTY; 2],
        pixels: None,
    };

    /// The region for an address of the command, which is valid until the command completes. It
    /// fails for memory that the command does not name.
    ///
    /// A command names the ends of a copy, each rectangle from its first byte to its last, the
    /// target of a fill or a hint, and the host's side of other transfers. An unmap names 0 bytes
    /// at its address. A launch names nothing here, since a `&Launch` is proof by itself.
    #[inline(always)]
    pub fn region(&self, start: Address, bytes: usize) -> Result<Region> {
        let [first, second] = self.regions;
        ensure!(
            first.covers(start, bytes) || second.covers(start, bytes) || self.pixels == Some(start),
            UR_RESULT_ERROR_UNKNOWN,
            "internal error (the command does not name {bytes} bytes at {:#x}); please report it",
            start.0
        );
        Ok(Region { start, bytes })
    }

    /// Vouches for the addresses in a command.
    ///
    /// # Safety
    /// The memory that `command` names is fit for it, and stays so until it completes.
    #[inline(always)]
    pub(crate) unsafe fn of<B: Backend>(command: Command<B>) -> Self {
        let region_at = |place: Place<B>, bytes| match place {
            Place::Pointer(start) => Region { start, bytes },
            Place::Buffer(..) => Region::EMPTY,
        };
        let only = |start, bytes| [Region { start, bytes }, Region::EMPTY];
        let mut pixels = None;
        let regions = match command {
            Command::Copy { to, from, bytes } => [region_at(to, bytes), region_at(from, bytes)],
            Command::CopyRect { to, from, size } => [
                region_at(to.start, to.extent(size)),
                region_at(from.start, from.extent(size)),
            ],
            Command::BindlessCopy { to, from, size } => [to, from].map(|end| match end {
                ImageEnd::Linear(rect) => region_at(rect.start, rect.extent(size)),
                ImageEnd::Image(..) => Region::EMPTY,
            }),
            Command::Fill { to, bytes, .. } => [region_at(to, bytes), Region::EMPTY],
            Command::Prefetch { start, bytes, .. } | Command::Advise { start, bytes, .. } => {
                only(start, bytes)
            }
            Command::Variable { host, bytes, .. } | Command::Pipe { host, bytes, .. } => {
                only(host, bytes)
            }
            Command::Unmap { mapped, .. } => only(mapped, 0),
            Command::ImageTransfer { host, .. } => {
                pixels = Some(host);
                [Region::EMPTY; 2]
            }
            _ => [Region::EMPTY; 2],
        };
        Self { regions, pixels }
    }
}
