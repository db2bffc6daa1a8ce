//! Copies and fills: checked, then lowered to the commands that every back end has.

use crate::Result;
use crate::api::context::Context;
use crate::api::memory::Memory;
use crate::backend::{Backend, Context as _, Memory as _};
use crate::command::{Address, Command, Place, Rect};
use crate::object::{Object, Ref};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;
use ur_api::*;

/// A pattern that the back end cannot fill with is repeated to about this size, and copied.
const SEED_BYTES: usize = 16 << 10;

/// Each runs after the one before.
pub type Transfers<B> = SmallVec<[Transfer<B>; 1]>;

pub enum Location<B: Backend> {
    Pointer(Address),
    Buffer(Ref<Memory<B>>, usize),
}

pub struct Pitched<B: Backend> {
    start: Location<B>,
    pitches: [usize; 2],
}

pub enum Transfer<B: Backend> {
    Copy {
        to: Location<B>,
        from: Location<B>,
        bytes: usize,
    },
    Rect {
        to: Pitched<B>,
        from: Pitched<B>,
        size: [usize; 3],
    },
    Fill {
        to: Location<B>,
        pattern: SmallVec<[u8; 16]>,
        bytes: usize,
    },
    /// A copy from bytes that must be kept until it has run.
    Seed { to: Location<B>, bytes: Arc<[u8]> },
    Prefetch {
        start: Address,
        bytes: usize,
        to_host: bool,
    },
    Advise {
        start: Address,
        bytes: usize,
        advice: ur_usm_advice_flags_t,
    },
}

impl<B: Backend> Location<B> {
    pub fn pointer<T>(pointer: *const T) -> Self {
        Self::Pointer(Address::of(pointer))
    }

    pub fn buffer(memory: &Object<Memory<B>>, offset: usize) -> Result<Self> {
        ensure!(
            !memory.is_image,
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "this call takes a buffer, not an image"
        );
        Ok(Self::Buffer(memory.share(), offset))
    }

    fn plus(&self, bytes: usize) -> Self {
        match self {
            Self::Pointer(address) => Self::Pointer(address.offset(bytes)),
            Self::Buffer(memory, offset) => {
                Self::Buffer(memory.clone(), offset.saturating_add(bytes))
            }
        }
    }

    fn position(&self) -> usize {
        let (Self::Pointer(Address(position)) | Self::Buffer(_, position)) = self;
        *position
    }

    /// Checks that `bytes` from here exist, as far as that can be known.
    #[inline(always)]
    pub fn check(&self, bytes: usize) -> Result {
        ensure!(
            bytes != 0,
            UR_RESULT_ERROR_INVALID_SIZE,
            "the size is 0; skip the call instead"
        );
        let (start, size) = match self {
            Self::Pointer(address) => (address.0, isize::MAX as usize),
            Self::Buffer(memory, offset) => (*offset, memory.backend.size()),
        };
        ensure!(
            start.saturating_add(bytes) <= size,
            UR_RESULT_ERROR_INVALID_SIZE,
            "{bytes} bytes from {start} pass the end of the memory, which is at {size}"
        );
        Ok(())
    }

    fn place(&self) -> Place<'_, B> {
        match self {
            Self::Pointer(address) => Place::Pointer(*address),
            Self::Buffer(memory, offset) => Place::Buffer(&memory.backend, *offset),
        }
    }

    /// One side of a rectangle copy. A pitch of 0 means packed.
    pub fn pitched(
        self,
        origin: ur_rect_offset_t,
        size: [usize; 3],
        [row, slice]: [usize; 2],
    ) -> Result<Pitched<B>> {
        ensure!(
            !size.contains(&0),
            UR_RESULT_ERROR_INVALID_SIZE,
            "the region {size:?} is empty; skip the call instead"
        );
        let row = if row == 0 { size[0] } else { row };
        let packed = row.saturating_mul(size[1]);
        let slice = if slice == 0 { packed } else { slice };
        ensure!(
            row >= size[0] && slice >= packed && slice.is_multiple_of(row),
            UR_RESULT_ERROR_INVALID_SIZE,
            "row pitch {row} and slice pitch {slice} do not suit the region {size:?}; \
             a row must hold its width, and a slice whole rows for its height"
        );
        let offset = |[x, y, z]: [usize; 3]| {
            x.saturating_add(y.saturating_mul(row))
                .saturating_add(z.saturating_mul(slice))
        };
        let start = self.plus(offset([origin.x, origin.y, origin.z].map(|n| n as usize)));
        start.check(offset([size[0], size[1] - 1, size[2] - 1]))?;
        Ok(Pitched {
            start,
            pitches: [row, slice],
        })
    }
}

impl<B: Backend> Pitched<B> {
    fn rect(&self) -> Rect<'_, B> {
        Rect {
            start: self.start.place(),
            row_pitch: self.pitches[0],
            slice_pitch: self.pitches[1],
        }
    }
}

impl<B: Backend> Transfer<B> {
    pub fn command(&self) -> Command<'_, B> {
        match *self {
            Self::Copy {
                ref to,
                ref from,
                bytes,
            } => Command::Copy {
                to: to.place(),
                from: from.place(),
                bytes,
            },
            Self::Rect {
                ref to,
                ref from,
                size,
            } => Command::CopyRect {
                to: to.rect(),
                from: from.rect(),
                size,
            },
            Self::Fill {
                ref to,
                ref pattern,
                bytes,
            } => Command::Fill {
                to: to.place(),
                pattern,
                bytes,
            },
            Self::Seed { ref to, ref bytes } => Command::Copy {
                to: to.place(),
                from: Place::Pointer(Address::of(bytes.as_ptr())),
                bytes: bytes.len(),
            },
            Self::Prefetch {
                start,
                bytes,
                to_host,
            } => Command::Prefetch {
                start,
                bytes,
                to_host,
            },
            Self::Advise {
                start,
                bytes,
                advice,
            } => Command::Advise {
                start,
                bytes,
                advice,
            },
        }
    }

    /// The bytes that the command reads, if they are ours to keep until it has run.
    pub fn source(&self) -> Option<Arc<[u8]>> {
        if let Self::Seed { bytes, .. } = self {
            Some(bytes.clone())
        } else {
            None
        }
    }

    #[inline]
    pub fn copy(to: Location<B>, from: Location<B>, bytes: usize) -> Result<Self> {
        to.check(bytes)?;
        from.check(bytes)?;
        Ok(Self::Copy { to, from, bytes })
    }

    /// A copy to or from a buffer, which unlike one of USM may be empty.
    pub fn buffer_copy(to: Location<B>, from: Location<B>, bytes: usize) -> Result<Option<Self>> {
        (bytes != 0)
            .then(|| Self::copy(to, from, bytes))
            .transpose()
    }

    pub fn prefetch(start: Address, bytes: usize, flags: ur_usm_migration_flags_t) -> Result<Self> {
        Location::<B>::Pointer(start).check(bytes)?;
        Ok(Self::Prefetch {
            start,
            bytes,
            to_host: flags.contains(UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST),
        })
    }

    pub fn advise(start: Address, bytes: usize, advice: ur_usm_advice_flags_t) -> Result<Self> {
        Location::<B>::Pointer(start).check(bytes)?;
        Ok(Self::Advise {
            start,
            bytes,
            advice,
        })
    }

    pub fn fill(
        context: &Context<B>,
        to: Location<B>,
        pattern: &[u8],
        bytes: usize,
    ) -> Result<Transfers<B>> {
        check_pattern(pattern, bytes)?;
        to.check(bytes)?;
        Ok(Self::lower_fill(context, to, pattern, bytes))
    }

    /// The pattern runs on from the end of one row into the next.
    pub fn fill_2d(
        context: &Context<B>,
        to: Address,
        pitch: usize,
        pattern: &[u8],
        [width, height]: [usize; 2],
    ) -> Result<Transfers<B>> {
        check_pattern(pattern, width.saturating_mul(height))?;
        ensure!(
            pitch >= width,
            UR_RESULT_ERROR_INVALID_SIZE,
            "the pitch {pitch} is less than the width {width}"
        );
        Location::<B>::Pointer(to).check(pitch.saturating_mul(height))?;
        let row = |index: usize| Location::Pointer(to.offset(index * pitch));
        let period = (1..height)
            .find(|rows| (rows * width).is_multiple_of(pattern.len()))
            .unwrap_or(height);
        let mut steps = Transfers::new();
        for index in 0..period {
            let (tail, head) = pattern.split_at(index * width % pattern.len());
            steps.extend(Self::lower_fill(
                context,
                row(index),
                &[head, tail].concat(),
                width,
            ));
        }
        for (done, more) in doublings(period, height) {
            let side = |start| Pitched {
                start,
                pitches: [pitch, pitch * more],
            };
            steps.push(Self::Rect {
                to: side(row(done)),
                from: side(row(0)),
                size: [width, more, 1],
            });
        }
        Ok(steps)
    }

    fn lower_fill(
        context: &Context<B>,
        to: Location<B>,
        pattern: &[u8],
        bytes: usize,
    ) -> Transfers<B> {
        let fits = |&unit: &usize| {
            [pattern.len(), bytes, to.position()]
                .iter()
                .all(|n| n.is_multiple_of(unit))
                && context.backend().fills_with(unit)
                && pattern.chunks(unit).all(|chunk| chunk == &pattern[..unit])
        };
        if let Some(unit) = (0..8).map(|power| 1 << power).find(fits) {
            return smallvec![Self::Fill {
                to,
                pattern: pattern[..unit].into(),
                bytes
            }];
        }
        let seeded = SEED_BYTES.next_multiple_of(pattern.len()).min(bytes);
        let seed = Self::Seed {
            to: to.plus(0),
            bytes: pattern.iter().copied().cycle().take(seeded).collect(),
        };
        let copies = doublings(seeded, bytes).map(|(done, bytes)| Self::Copy {
            to: to.plus(done),
            from: to.plus(0),
            bytes,
        });
        std::iter::once(seed).chain(copies).collect()
    }
}

fn check_pattern(pattern: &[u8], bytes: usize) -> Result {
    ensure!(
        !pattern.is_empty() && bytes != 0 && bytes.is_multiple_of(pattern.len()),
        UR_RESULT_ERROR_INVALID_SIZE,
        "a pattern of {} bytes cannot fill {bytes}; the size must be a multiple of it, and neither may be 0",
        pattern.len()
    );
    Ok(())
}

/// The (done, more) steps that grow `first` units to `total` by copying what is already there.
fn doublings(first: usize, total: usize) -> impl Iterator<Item = (usize, usize)> {
    std::iter::successors(Some(first), |done| done.checked_mul(2))
        .take_while(move |&done| done < total)
        .map(move |done| (done, done.min(total - done)))
}
