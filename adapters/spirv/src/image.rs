//! The values that stand for images and samplers in a kernel that is translated to CUDA C++.
//!
//! SPIR-V does not say what format an image has, and CUDA's surfaces hold only bits. So the format
//! travels in the upper half of the handle, and the kernel converts each pixel by it. The helpers
//! in `write/library/images.cu` take these words apart again.

pub use spirv::{ImageChannelDataType, ImageChannelOrder, SamplerAddressingMode};

const TYPE_SHIFT: u32 = 32;
const ORDER_SHIFT: u32 = 37;
const LAYERS_SHIFT: u32 = 42;
const LAYOUT_SHIFT: u32 = 56;

/// This is far more than a GPU has.
const MOST_LAYERS: usize = (1 << (LAYOUT_SHIFT - LAYERS_SHIFT)) - 1;

/// The layout of a surface whose pixels no kernel can take as they are.
const CONVERTED: u8 = 0xfe;
/// The layout of a texture, whose pixels the hardware converts.
const TEXTURE: u8 = 0xff;

/// The sampler of a bindless image, which is a part of its texture object.
pub(crate) const SAMPLER_OF_TEXTURE: u64 = 0x80;

/// The number for pixels that are just this many channels of this many bits, in the order red,
/// green, blue and alpha. A kernel that asks for the layout which an image has converts nothing.
pub(crate) fn plain_layout(channels: usize, bits: u32, is_half: bool) -> u8 {
    (channels as u8) | (bits as u8 / 8) << 3 | u8::from(is_half) << 6
}

fn layout_of(order: ImageChannelOrder, ty: ImageChannelDataType) -> u8 {
    use ImageChannelDataType::*;
    let channels = match order {
        ImageChannelOrder::R => 1,
        ImageChannelOrder::RG => 2,
        ImageChannelOrder::RGBA => 4,
        _ => return CONVERTED,
    };
    match ty {
        SignedInt8 | UnsignedInt8 => plain_layout(channels, 8, false),
        SignedInt16 | UnsignedInt16 => plain_layout(channels, 16, false),
        HalfFloat => plain_layout(channels, 16, true),
        SignedInt32 | UnsignedInt32 | Float => plain_layout(channels, 32, false),
        _ => CONVERTED,
    }
}

/// What a kernel takes for a CUDA surface object, as an argument or as a bindless handle.
///
/// A kernel that is given the bare object takes its pixels for what it asks of them. The layers of
/// an array are here because the driver loads no code that asks a surface for them.
pub fn surface_word(
    object: u32,
    order: ImageChannelOrder,
    ty: ImageChannelDataType,
    layers: usize,
) -> u64 {
    u64::from(object)
        | (ty as u64) << TYPE_SHIFT
        | (order as u64) << ORDER_SHIFT
        | (layers.min(MOST_LAYERS) as u64) << LAYERS_SHIFT
        | u64::from(layout_of(order, ty)) << LAYOUT_SHIFT
}

/// What a kernel takes for a CUDA texture object, as a bindless handle.
///
/// A kernel that is given the bare object can only sample it.
pub fn texture_word(object: u32) -> u64 {
    u64::from(object) | u64::from(TEXTURE) << LAYOUT_SHIFT
}

/// What a kernel takes for a sampler.
pub fn sampler_word(
    addressing: SamplerAddressingMode,
    is_normalized: bool,
    is_linear: bool,
) -> u32 {
    u32::from(is_normalized) | u32::from(is_linear) << 1 | (addressing as u32) << 2
}
