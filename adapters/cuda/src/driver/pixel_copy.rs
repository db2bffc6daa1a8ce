//! The description of a copy that has an array at one end or both.
//!
//! As with rows, the bounds are checked once, when the copy is made, and splitting it keeps each
//! part inside the whole. Sizes and positions count the bytes in a row, rows, and slices or layers.

use super::api::cuda;
use super::array::Array;
use super::copy::{Pitched, Rows};
use super::host_memory::HostMemory;
use super::span::{self, Span};
use super::stream::Stream;
use cudarc::driver::sys::CUmemorytype::{self, CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_UNIFIED};
use cudarc::driver::sys::{CUDA_MEMCPY3D, CUDA_MEMCPY3D_PEER, CUarray};
use std::ptr::{null, null_mut};
use ur_adapter_sdk::prelude::*;

#[derive(Clone, Copy)]
pub enum PixelEnd<'a> {
    Array(&'a Array, [usize; 3]),
    /// The first row is at the start of the span.
    Linear {
        span: Span<'a>,
        row_pitch: usize,
        slice_pitch: usize,
    },
}

/// One end in the driver's terms.
struct RawEnd {
    origin: [usize; 3],
    kind: CUmemorytype,
    address: u64,
    array: CUarray,
    pitch: usize,
    height: usize,
}

impl PixelEnd<'_> {
    fn check(self, size: [usize; 3]) -> Result {
        match self {
            Self::Array(array, origin) => {
                let [width, rows, slices] = array.shape.extent();
                check::image_region(
                    origin,
                    size,
                    [width * array.shape.pixel_bytes, rows, slices],
                )
            }
            Self::Linear {
                span,
                row_pitch,
                slice_pitch,
            } => {
                let [width, rows, slices] = size;
                let last_row = (slice_pitch.saturating_mul(slices - 1))
                    .saturating_add(row_pitch.saturating_mul(rows - 1));
                span.slice(last_row, width).map(drop)
            }
        }
    }

    /// The same end, from this row and slice of the copy on.
    fn at(self, row: usize, slice: usize) -> Result<Self> {
        Ok(match self {
            Self::Array(array, [x, y, z]) => Self::Array(array, [x, y + row, z + slice]),
            Self::Linear {
                span,
                row_pitch,
                slice_pitch,
            } => {
                let offset = slice * slice_pitch + row * row_pitch;
                Self::Linear {
                    span: span.slice(offset, span.bytes().saturating_sub(offset))?,
                    row_pitch,
                    slice_pitch,
                }
            }
        })
    }

    /// The driver takes the distance between slices as a number of rows.
    fn has_whole_rows_in_a_slice(self) -> bool {
        match self {
            Self::Array(..) => true,
            Self::Linear {
                row_pitch,
                slice_pitch,
                ..
            } => slice_pitch.is_multiple_of(row_pitch),
        }
    }

    fn as_raw(self, [_, rows, slices]: [usize; 3]) -> RawEnd {
        match self {
            Self::Array(array, origin) => RawEnd {
                origin,
                kind: CU_MEMORYTYPE_ARRAY,
                address: 0,
                array: array.raw,
                pitch: 0,
                height: 0,
            },
            Self::Linear {
                span,
                row_pitch,
                slice_pitch,
            } => RawEnd {
                origin: [0; 3],
                kind: CU_MEMORYTYPE_UNIFIED,
                address: span.start().0 as u64,
                array: null_mut(),
                pitch: row_pitch,
                height: if slices == 1 {
                    rows
                } else {
                    slice_pitch / row_pitch
                },
            },
        }
    }
}

#[derive(Clone, Copy)]
pub struct PixelCopy<'a> {
    to: PixelEnd<'a>,
    from: PixelEnd<'a>,
    size: [usize; 3],
}

/// The two halves of a copy that passes through a slot of host memory.
pub struct StagedPixels<'a> {
    pub on_host: Rows<'a>,
    pub on_gpu: PixelCopy<'a>,
}

impl<'a> PixelCopy<'a> {
    pub fn new(to: PixelEnd<'a>, from: PixelEnd<'a>, size: [usize; 3]) -> Result<Self> {
        ensure!(
            !size.contains(&0),
            UR_RESULT_ERROR_INVALID_SIZE,
            "the region {size:?} is empty"
        );
        to.check(size)?;
        from.check(size)?;
        Ok(Self { to, from, size })
    }

    /// The memory at the end that is no array, if there is one.
    pub fn linear_end(&self) -> Option<Span<'a>> {
        [self.to, self.from].into_iter().find_map(|end| match end {
            PixelEnd::Linear { span, .. } => Some(span),
            PixelEnd::Array(..) => None,
        })
    }

    pub fn is_upload(&self) -> bool {
        matches!(self.from, PixelEnd::Linear { .. })
    }

    /// Splits the copy into parts of one slice, and of at most `bytes` unless one row has more.
    pub fn parts(self, bytes: usize) -> impl Iterator<Item = Result<Self>> {
        let [width, rows, slices] = self.size;
        let rows_in_part = (bytes / width).max(1);
        (0..slices).flat_map(move |slice| {
            (0..rows).step_by(rows_in_part).map(move |row| {
                Ok(Self {
                    to: self.to.at(row, slice)?,
                    from: self.from.at(row, slice)?,
                    size: [width, rows_in_part.min(rows - row), 1],
                })
            })
        })
    }

    /// Splits a copy of one slice in two at `slot`, in which the rows lie without gaps.
    pub fn through(self, slot: &'a HostMemory) -> Result<StagedPixels<'a>> {
        let [width, rows, _] = self.size;
        let packed = Pitched {
            span: slot.span(),
            pitch: width,
        };
        let in_slot = PixelEnd::Linear {
            span: packed.span,
            row_pitch: width,
            slice_pitch: width * rows,
        };
        let pitched = |span, pitch| Pitched { span, pitch };
        Ok(match (self.to, self.from) {
            (
                to,
                PixelEnd::Linear {
                    span, row_pitch, ..
                },
            ) => StagedPixels {
                on_host: Rows::pitched(packed, pitched(span, row_pitch), width, rows)?,
                on_gpu: Self::new(to, in_slot, self.size)?,
            },
            (
                PixelEnd::Linear {
                    span, row_pitch, ..
                },
                from,
            ) => StagedPixels {
                on_host: Rows::pitched(pitched(span, row_pitch), packed, width, rows)?,
                on_gpu: Self::new(in_slot, from, self.size)?,
            },
            _ => return Err(Error::unsupported("staging a copy between two arrays")),
        })
    }

    /// The copy as the driver takes it, which is in one piece if the pitches allow that.
    fn as_3d(self) -> Result<Vec<CUDA_MEMCPY3D>> {
        if self.to.has_whole_rows_in_a_slice() && self.from.has_whole_rows_in_a_slice() {
            return Ok(vec![self.in_one_piece()]);
        }
        let slices = self.parts(usize::MAX);
        slices.map(|slice| Ok(slice?.in_one_piece())).collect()
    }

    /// The copy as a graph's nodes. A graph keeps no memory alive, so it may have no host memory of
    /// ours.
    pub(super) fn as_nodes(self) -> Result<Vec<CUDA_MEMCPY3D>> {
        if self.linear_end().is_some_and(|span| span.owner.is_some()) {
            return Err(span::not_lasting());
        }
        self.as_3d()
    }

    fn in_one_piece(self) -> CUDA_MEMCPY3D {
        let to = self.to.as_raw(self.size);
        let from = self.from.as_raw(self.size);
        CUDA_MEMCPY3D {
            srcXInBytes: from.origin[0],
            srcY: from.origin[1],
            srcZ: from.origin[2],
            srcLOD: 0,
            srcMemoryType: from.kind,
            srcHost: null(),
            srcDevice: from.address,
            srcArray: from.array,
            reserved0: null_mut(),
            srcPitch: from.pitch,
            srcHeight: from.height,
            dstXInBytes: to.origin[0],
            dstY: to.origin[1],
            dstZ: to.origin[2],
            dstLOD: 0,
            dstMemoryType: to.kind,
            dstHost: null_mut(),
            dstDevice: to.address,
            dstArray: to.array,
            reserved1: null_mut(),
            dstPitch: to.pitch,
            dstHeight: to.height,
            WidthInBytes: self.size[0],
            Height: self.size[1],
            Depth: self.size[2],
        }
    }

    pub fn run(self, stream: &Stream) -> Result {
        if let (PixelEnd::Array(to, target), PixelEnd::Array(from, source)) = (self.to, self.from) {
            // An address tells the driver its GPU, but an array does not.
            let copy = CUDA_MEMCPY3D_PEER {
                srcXInBytes: source[0],
                srcY: source[1],
                srcZ: source[2],
                srcLOD: 0,
                srcMemoryType: CU_MEMORYTYPE_ARRAY,
                srcHost: null(),
                srcDevice: 0,
                srcArray: from.raw,
                srcContext: from.context.raw,
                srcPitch: 0,
                srcHeight: 0,
                dstXInBytes: target[0],
                dstY: target[1],
                dstZ: target[2],
                dstLOD: 0,
                dstMemoryType: CU_MEMORYTYPE_ARRAY,
                dstHost: null_mut(),
                dstDevice: 0,
                dstArray: to.raw,
                dstContext: to.context.raw,
                dstPitch: 0,
                dstHeight: 0,
                WidthInBytes: self.size[0],
                Height: self.size[1],
                Depth: self.size[2],
            };
            // SAFETY: both arrays are borrowed, and `new` has checked the box against each.
            return unsafe { cuda().cuMemcpy3DPeerAsync(&copy, stream.raw) }.check();
        }
        for copy in self.as_3d()? {
            // SAFETY: `new` has checked that the box lies inside the array and inside the span.
            unsafe { cuda().cuMemcpy3DAsync_v2(&copy, stream.raw) }.check()?;
        }
        Ok(())
    }
}
