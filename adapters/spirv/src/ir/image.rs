//! The operations on images.
//!
//! An image and a sampler are each a 64-bit integer. In CUDA C++ that is the word of
//! [`crate::image`]. OpenCL C has no variables of those types, so there it is the number of a
//! kernel's argument, or [`LITERAL_SAMPLER`] plus a sampler's word.

use super::{Type, U32, U64};

/// No kernel has this many arguments.
pub const LITERAL_SAMPLER: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageType {
    /// From 1 to 3, not counting an array's layers.
    pub dimensions: usize,
    pub is_array: bool,
    pub access: ImageAccess,
}

impl ImageType {
    /// How many coordinates a pixel has. The last of an array's is the layer.
    pub fn axes(self) -> usize {
        self.dimensions + usize::from(self.is_array)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageAccess {
    Read,
    Write,
    ReadWrite,
}

/// What a kernel takes a pixel for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Texel {
    /// Whether its four words are the bits of floats, and not integers.
    pub is_float: bool,
    /// The [`plain_layout`](crate::image::plain_layout) of the kernel's own type for it.
    pub layout: u8,
}

/// The first operand is the image. Each place has three coordinates of 32 bits, of which those
/// beyond the image's axes are zero. Each pixel is four words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageOp {
    /// The place.
    Read(Texel),
    /// The place, and the pixel.
    Write(Texel),
    /// The sampler, the place, and the bits of the floats that `level` asks for.
    Sample {
        is_float: bool,
        /// Whether the coordinates are integers, and not the bits of floats.
        is_whole: bool,
        level: MipLevel,
    },
    /// The number of pixels or layers along this axis.
    Size(usize),
    /// SPIR-V's number for the order of the channels.
    Order,
    /// SPIR-V's number for the type of the channels.
    ChannelType,
}

/// How a sample chooses among the levels of a mipmap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MipLevel {
    First,
    /// One operand gives it.
    Given,
    /// Two gradients give it, each with three operands.
    FromGradients,
}

impl ImageOp {
    pub fn fits(self, operands: &[Type], results: &[Type]) -> bool {
        let (handles, words, result_count) = match self {
            Self::Read(_) => (1, 3, 4),
            Self::Write(_) => (1, 7, 0),
            Self::Sample { level, .. } => match level {
                MipLevel::First => (2, 3, 4),
                MipLevel::Given => (2, 4, 4),
                MipLevel::FromGradients => (2, 9, 4),
            },
            Self::Size(_) | Self::Order | Self::ChannelType => (1, 0, 1),
        };
        operands == [vec![U64; handles], vec![U32; words]].concat()
            && results == vec![U32; result_count]
    }
}
