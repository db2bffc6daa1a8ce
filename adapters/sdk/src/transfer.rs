//! Copies, fills and hints: checked, then lowered to the commands that every back end has.
//!
//! Queues and command buffers both get their transfers from here. A fill whose pattern the back end
//! cannot take starts with an upload of the repeated pattern, and then doubles what is there with
//! copies.

use crate::Result;
use crate::api::context::Context;
use crate::api::memory::{Memory, MemoryKind};
use crate::backend::{Backend, Context as _, Memory as _};
use crate::checked::ProgramMemory;
use crate::command::Address;
use crate::object::Object;
use crate::owned_command::{OwnedCommand, OwnedPlace, OwnedRect};
use smallvec::{SmallVec, smallvec};
use ur_api::*;

/// A pattern that the back end cannot fill with is repeated to about this size, and uploaded.
const UPLOAD_BYTES: usize = 16 << 10;

/// The sizes of pattern that a back end may be able to fill with.
const PATTERN_SIZES: [usize; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

/// Commands that each run after the one before.
pub type Chain<B> = SmallVec<[OwnedCommand<B>; 1]>;

/// One side of a rectangle copy, as the program gives it. A pitch of 0 means packed.
pub struct RectSide<B: Backend> {
    pub base: OwnedPlace<B>,
    pub origin: ur_rect_offset_t,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

pub fn region_size(region: ur_rect_region_t) -> [usize; 3] {
    [region.width, region.height, region.depth].map(|size| size as usize)
}

pub fn position(origin: ur_rect_offset_t) -> [usize; 3] {
    [origin.x, origin.y, origin.z].map(|offset| offset as usize)
}

pub fn ensure_not_empty(size: [usize; 3]) -> Result {
    ensure!(
        !size.contains(&0),
        UR_RESULT_ERROR_INVALID_SIZE,
        "the region {size:?} is empty; skip the call instead"
    );
    Ok(())
}

/// Checks that there are some bytes, and that they end within `limit`.
#[inline(always)]
fn check_range(start: usize, bytes: usize, limit: usize) -> Result {
    ensure!(
        bytes != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "the size is 0; skip the call instead"
    );
    ensure!(
        start.saturating_add(bytes) <= limit,
        UR_RESULT_ERROR_INVALID_SIZE,
        "{bytes} bytes from {start} pass the end of the memory, which is at {limit}"
    );
    Ok(())
}

/// Checks that there are some bytes, and that the address space can hold them.
#[inline(always)]
pub fn check_pointer_range(start: Address, bytes: usize) -> Result {
    check_range(start.0, bytes, isize::MAX as usize)
}

impl<B: Backend> OwnedPlace<B> {
    pub fn buffer(memory: &Object<Memory<B>>, offset: usize) -> Result<Self> {
        ensure!(
            memory.kind == MemoryKind::Buffer,
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "this call takes a buffer, not an image"
        );
        Ok(Self::Buffer(memory.share(), offset))
    }

    /// Checks that `bytes` from here exist, as far as that can be known.
    #[inline(always)]
    pub fn check(&self, bytes: usize) -> Result {
        match self {
            Self::Pointer(memory) => check_pointer_range(memory.address(), bytes),
            Self::Buffer(memory, offset) => check_range(*offset, bytes, memory.backend.size()),
        }
    }

    fn offset(&self, bytes: usize) -> Self {
        match self {
            Self::Pointer(memory) => Self::Pointer(memory.offset(bytes)),
            Self::Buffer(memory, offset) => {
                Self::Buffer(memory.clone(), offset.saturating_add(bytes))
            }
        }
    }

    fn is_aligned_to(&self, unit: usize) -> bool {
        match self {
            Self::Pointer(memory) => memory.address().0.is_multiple_of(unit),
            Self::Buffer(_, offset) => offset.is_multiple_of(unit),
        }
    }
}

impl<B: Backend> RectSide<B> {
    /// Works out the pitches and the first byte, and checks that the rectangle fits.
    pub fn resolve(self, size: [usize; 3]) -> Result<OwnedRect<B>> {
        ensure_not_empty(size)?;
        let [width, rows, slices] = size;
        let row_pitch = match self.row_pitch {
            0 => width,
            given => given,
        };
        let packed_slice = row_pitch.saturating_mul(rows);
        let slice_pitch = match self.slice_pitch {
            0 => packed_slice,
            given => given,
        };
        ensure!(
            row_pitch >= width
                && slice_pitch >= packed_slice
                && slice_pitch.is_multiple_of(row_pitch),
            UR_RESULT_ERROR_INVALID_SIZE,
            "row pitch {row_pitch} and slice pitch {slice_pitch} do not suit the region {size:?}; \
             a row must hold its width, and a slice whole rows for its height"
        );
        let offset_of = |[x, y, z]: [usize; 3]| {
            x.saturating_add(y.saturating_mul(row_pitch))
                .saturating_add(z.saturating_mul(slice_pitch))
        };
        let start = self.base.offset(offset_of(position(self.origin)));
        start.check(offset_of([width, rows - 1, slices - 1]))?;
        Ok(OwnedRect {
            start,
            row_pitch,
            slice_pitch,
        })
    }
}

#[inline]
pub fn copy<B: Backend>(
    to: OwnedPlace<B>,
    from: OwnedPlace<B>,
    bytes: usize,
) -> Result<OwnedCommand<B>> {
    to.check(bytes)?;
    from.check(bytes)?;
    Ok(OwnedCommand::Copy { to, from, bytes })
}

/// A copy to or from a buffer, which unlike one of USM may be empty.
pub fn buffer_copy<B: Backend>(
    to: OwnedPlace<B>,
    from: OwnedPlace<B>,
    bytes: usize,
) -> Result<OwnedCommand<B>> {
    if bytes == 0 {
        return Ok(OwnedCommand::Marker);
    }
    copy(to, from, bytes)
}

pub fn prefetch<B: Backend>(
    start: ProgramMemory,
    bytes: usize,
    flags: ur_usm_migration_flags_t,
) -> Result<OwnedCommand<B>> {
    check_pointer_range(start.address(), bytes)?;
    Ok(OwnedCommand::Prefetch {
        start,
        bytes,
        to_host: flags.contains(UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST),
    })
}

pub fn advise<B: Backend>(
    start: ProgramMemory,
    bytes: usize,
    advice: ur_usm_advice_flags_t,
) -> Result<OwnedCommand<B>> {
    check_pointer_range(start.address(), bytes)?;
    Ok(OwnedCommand::Advise {
        start,
        bytes,
        advice,
    })
}

pub fn fill<B: Backend>(
    context: &Context<B>,
    to: OwnedPlace<B>,
    pattern: &[u8],
    bytes: usize,
) -> Result<Chain<B>> {
    check_pattern(pattern, bytes)?;
    to.check(bytes)?;
    Ok(lower_fill(context, to, pattern, bytes))
}

/// Fills rows that lie `pitch` apart. The pattern runs on from the end of one row into the next.
pub fn fill_2d<B: Backend>(
    context: &Context<B>,
    to: ProgramMemory,
    pitch: usize,
    pattern: &[u8],
    [width, height]: [usize; 2],
) -> Result<Chain<B>> {
    check_pattern(pattern, width.saturating_mul(height))?;
    ensure!(
        pitch >= width,
        UR_RESULT_ERROR_INVALID_SIZE,
        "the pitch {pitch} is less than the width {width}"
    );
    check_pointer_range(to.address(), pitch.saturating_mul(height))?;
    let row = |index: usize| OwnedPlace::Pointer(to.offset(index * pitch));

    // After this many rows the pattern starts a row again, so the rest are copies of them.
    let period = (1..height)
        .find(|rows| (rows * width).is_multiple_of(pattern.len()))
        .unwrap_or(height);
    let mut chain = Chain::new();
    for index in 0..period {
        let (used, rest) = pattern.split_at(index * width % pattern.len());
        let rotated = [rest, used].concat();
        chain.extend(lower_fill(context, row(index), &rotated, width));
    }
    for Doubling { done, more } in doublings(period, height) {
        let rows_from = |index| OwnedRect {
            start: row(index),
            row_pitch: pitch,
            slice_pitch: pitch * more,
        };
        chain.push(OwnedCommand::CopyRect {
            to: rows_from(done),
            from: rows_from(0),
            size: [width, more, 1],
        });
    }
    Ok(chain)
}

fn lower_fill<B: Backend>(
    context: &Context<B>,
    to: OwnedPlace<B>,
    pattern: &[u8],
    bytes: usize,
) -> Chain<B> {
    // A pattern that only repeats a shorter one is filled with that.
    let is_one_fill_of = |&unit: &usize| {
        pattern.len().is_multiple_of(unit)
            && bytes.is_multiple_of(unit)
            && to.is_aligned_to(unit)
            && context.backend().fills_with(unit)
            && pattern.chunks(unit).all(|chunk| chunk == &pattern[..unit])
    };
    if let Some(unit) = PATTERN_SIZES.into_iter().find(is_one_fill_of) {
        let pattern = SmallVec::from_slice(&pattern[..unit]);
        return smallvec![OwnedCommand::Fill { to, pattern, bytes }];
    }

    let uploaded = UPLOAD_BYTES.next_multiple_of(pattern.len()).min(bytes);
    let mut chain: Chain<B> = smallvec![OwnedCommand::Upload {
        to: to.offset(0),
        source: pattern.iter().copied().cycle().take(uploaded).collect(),
    }];
    for Doubling { done, more } in doublings(uploaded, bytes) {
        chain.push(OwnedCommand::Copy {
            to: to.offset(done),
            from: to.offset(0),
            bytes: more,
        });
    }
    chain
}

fn check_pattern(pattern: &[u8], bytes: usize) -> Result {
    ensure!(
        !pattern.is_empty() && bytes != 0 && bytes.is_multiple_of(pattern.len()),
        UR_RESULT_ERROR_INVALID_SIZE,
        "a pattern of {} bytes cannot fill {bytes}; the size must be a multiple of it, and neither \
         may be 0",
        pattern.len()
    );
    Ok(())
}

/// A copy of the first `more` units to the place behind the `done` that are filled.
struct Doubling {
    done: usize,
    more: usize,
}

/// The copies that grow `first` filled units to `total`.
fn doublings(first: usize, total: usize) -> impl Iterator<Item = Doubling> {
    std::iter::successors(Some(first), |done| done.checked_mul(2))
        .take_while(move |&done| done < total)
        .map(move |done| Doubling {
            done,
            more: done.min(total - done),
        })
}
