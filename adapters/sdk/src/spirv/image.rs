//! What a kernel that is translated to CUDA C++ takes for an image or a sampler.

use crate::Result;
use crate::backend::ImageShape;
use ur_api::*;
use ur_spirv::image::{self, ImageChannelDataType, ImageChannelOrder, SamplerAddressingMode};

/// The kernel finds the format above the 32 bits in which NVIDIA's drivers number their objects.
fn narrow(object: u64) -> Result<u32> {
    object.try_into().map_err(|_| {
        error!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "the driver has given an image the handle {object:#x}, which is too large for a \
             translated kernel"
        )
    })
}

/// The value for a surface object of this shape's format.
pub fn surface(object: u64, shape: &ImageShape) -> Result<u64> {
    use ImageChannelOrder::*;
    let order = match shape.order {
        UR_IMAGE_CHANNEL_ORDER_A => A,
        UR_IMAGE_CHANNEL_ORDER_R => R,
        UR_IMAGE_CHANNEL_ORDER_RG => RG,
        UR_IMAGE_CHANNEL_ORDER_RA => RA,
        UR_IMAGE_CHANNEL_ORDER_RGB => RGB,
        UR_IMAGE_CHANNEL_ORDER_BGRA => BGRA,
        UR_IMAGE_CHANNEL_ORDER_ARGB => ARGB,
        UR_IMAGE_CHANNEL_ORDER_ABGR => ABGR,
        UR_IMAGE_CHANNEL_ORDER_INTENSITY => Intensity,
        UR_IMAGE_CHANNEL_ORDER_LUMINANCE => Luminance,
        UR_IMAGE_CHANNEL_ORDER_RX => Rx,
        UR_IMAGE_CHANNEL_ORDER_RGX => RGx,
        UR_IMAGE_CHANNEL_ORDER_RGBX => RGBx,
        UR_IMAGE_CHANNEL_ORDER_SRGBA => sRGBA,
        _ => RGBA,
    };
    let channel_type = ImageChannelDataType::from_u32(shape.channel_type.0)
        .expect("the API numbers the types of channels as SPIR-V does");
    Ok(image::surface_word(
        narrow(object)?,
        order,
        channel_type,
        shape.layers,
    ))
}

/// The value for a texture object.
pub fn texture(object: u64) -> Result<u64> {
    Ok(image::texture_word(narrow(object)?))
}

/// The value for a sampler.
pub fn sampler(description: &ur_sampler_desc_t) -> u32 {
    // The API numbers the modes as SPIR-V does.
    let addressing = SamplerAddressingMode::from_u32(description.addressingMode.0);
    image::sampler_word(
        addressing.unwrap_or(SamplerAddressingMode::None),
        description.normalizedCoords.into(),
        description.filterMode == UR_SAMPLER_FILTER_MODE_LINEAR,
    )
}
