//! Which images a GPU can hold, and the device queries that tell.
//!
//! The driver answers a size that is too large with a bare "invalid value", so each is checked here
//! first. A surface has lower limits than a texture of the same shape.

use crate::driver::GpuAttribute::{self, *};
use crate::driver::{ElementFormat, Gpu, Surfaces};
use ur_adapter_sdk::backend::{ImageShape, ImageUse};
use ur_adapter_sdk::prelude::*;

/// A kernel's images and samplers are only numbers among its arguments. This is what OpenCL asks for.
const ARGUMENTS_OF_A_KIND: u32 = 128;
/// The driver takes any larger ratio for this one.
const MAX_ANISOTROPY: u32 = 16;

/// The limits of an image's width and of its further sizes, in the order of [`sizes`].
type Limits = &'static [GpuAttribute];

fn sizes(shape: &ImageShape) -> Vec<usize> {
    let all = [shape.width, shape.height, shape.depth, shape.layers];
    all.into_iter().filter(|&size| size != 0).collect()
}

fn texture_limits(shape: &ImageShape) -> Limits {
    match shape.kind {
        UR_MEM_TYPE_IMAGE1D if shape.levels > 1 => {
            &[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH]
        }
        UR_MEM_TYPE_IMAGE1D => &[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH],
        UR_MEM_TYPE_IMAGE2D if shape.levels > 1 => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT,
        ],
        UR_MEM_TYPE_IMAGE2D => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
        ],
        UR_MEM_TYPE_IMAGE_GATHER_EXP => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT,
        ],
        UR_MEM_TYPE_IMAGE1D_ARRAY => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS,
        ],
        UR_MEM_TYPE_IMAGE2D_ARRAY => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
        ],
        UR_MEM_TYPE_IMAGE_CUBEMAP_EXP => &[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH],
        _ => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
        ],
    }
}

fn surface_limits(shape: &ImageShape) -> Limits {
    match shape.kind {
        UR_MEM_TYPE_IMAGE1D => &[CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH],
        UR_MEM_TYPE_IMAGE2D | UR_MEM_TYPE_IMAGE_GATHER_EXP => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT,
        ],
        UR_MEM_TYPE_IMAGE1D_ARRAY => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS,
        ],
        UR_MEM_TYPE_IMAGE2D_ARRAY => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS,
        ],
        UR_MEM_TYPE_IMAGE_CUBEMAP_EXP => &[CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH],
        _ => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH,
        ],
    }
}

fn ensure_within(gpu: Gpu, shape: &ImageShape, limits: Limits) -> Result {
    let sizes = sizes(shape);
    let most = limits.iter().map(|&limit| gpu.attribute(limit));
    let most = most.collect::<Result<Vec<_>>>()?;
    ensure!(
        sizes.iter().zip(&most).all(|(size, most)| size <= most),
        UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
        "a {:?} of {sizes:?} is too large: for this use, {gpu} has at most {most:?}",
        shape.kind
    );
    Ok(())
}

/// Whether an array of this shape can also be a surface.
pub fn surfaces_for(gpu: Gpu, shape: &ImageShape) -> Surfaces {
    match ensure_within(gpu, shape, surface_limits(shape)) {
        Ok(()) => Surfaces::Allowed,
        Err(_) => Surfaces::NotNeeded,
    }
}

pub fn check(gpu: Gpu, shape: &ImageShape, usage: ImageUse) -> Result {
    ensure!(
        ElementFormat::of(shape).channels != 3,
        UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
        "CUDA has no pixels of three separate channels; add a fourth"
    );
    let is_sampled = matches!(usage, ImageUse::Sample | ImageUse::SampleUsm { .. });
    let is_packed = matches!(
        shape.order,
        UR_IMAGE_CHANNEL_ORDER_RGB | UR_IMAGE_CHANNEL_ORDER_RGBX
    );
    ensure!(
        !(is_sampled && is_packed),
        UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
        "CUDA's textures have no packed pixels such as {:?}",
        shape.channel_type
    );
    if let ImageUse::SampleUsm { pitch } = usage {
        return check_in_usm(gpu, shape, pitch);
    }
    ensure_within(gpu, shape, texture_limits(shape))?;
    if usage == ImageUse::Access {
        ensure!(
            shape.levels == 1,
            UR_RESULT_ERROR_INVALID_VALUE,
            "an unsampled image has one level; get that with urBindlessImagesMipmapGetLevelExp"
        );
        ensure_within(gpu, shape, surface_limits(shape))?;
    }
    Ok(())
}

fn check_in_usm(gpu: Gpu, shape: &ImageShape, pitch: usize) -> Result {
    let limits: Limits = match shape.kind {
        UR_MEM_TYPE_IMAGE1D if shape.levels == 1 => {
            &[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH]
        }
        UR_MEM_TYPE_IMAGE2D if shape.levels == 1 => &[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT,
        ],
        _ => {
            return Err(error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "USM holds only images of one level in one or two dimensions; allocate image memory"
            ));
        }
    };
    ensure_within(gpu, shape, limits)?;
    let unit = gpu.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?;
    let most = gpu.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)?;
    ensure!(
        shape.height == 0 || (pitch.is_multiple_of(unit) && pitch <= most),
        UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
        "the row pitch {pitch} is not a multiple of {unit} up to {most}; see urUSMPitchedAllocExp"
    );
    Ok(())
}

/// Answers the queries about images, and leaves any other unanswered.
pub fn answer(gpu: Gpu, query: ur_device_info_t, reply: &mut Reply) -> Result {
    let attribute = match query {
        UR_DEVICE_INFO_IMAGE2D_MAX_WIDTH => CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH,
        UR_DEVICE_INFO_IMAGE2D_MAX_HEIGHT => CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT,
        UR_DEVICE_INFO_IMAGE3D_MAX_WIDTH => CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH,
        UR_DEVICE_INFO_IMAGE3D_MAX_HEIGHT => CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT,
        UR_DEVICE_INFO_IMAGE3D_MAX_DEPTH => CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH,
        UR_DEVICE_INFO_IMAGE_MAX_BUFFER_SIZE => CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH,
        UR_DEVICE_INFO_IMAGE_MAX_ARRAY_SIZE => CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS,
        UR_DEVICE_INFO_IMAGE_PITCH_ALIGN_EXP => CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT,
        UR_DEVICE_INFO_MAX_IMAGE_LINEAR_WIDTH_EXP => {
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH
        }
        UR_DEVICE_INFO_MAX_IMAGE_LINEAR_HEIGHT_EXP => {
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT
        }
        UR_DEVICE_INFO_MAX_IMAGE_LINEAR_PITCH_EXP => {
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH
        }
        UR_DEVICE_INFO_MAX_READ_IMAGE_ARGS
        | UR_DEVICE_INFO_MAX_WRITE_IMAGE_ARGS
        | UR_DEVICE_INFO_MAX_READ_WRITE_IMAGE_ARGS
        | UR_DEVICE_INFO_MAX_SAMPLERS => return reply.number(ARGUMENTS_OF_A_KIND),
        UR_DEVICE_INFO_MIPMAP_MAX_ANISOTROPY_EXP => return reply.number(MAX_ANISOTROPY),
        // CUDA only fetches from a line in USM, and only samples a line in an array.
        UR_DEVICE_INFO_IMAGE_SUPPORT
        | UR_DEVICE_INFO_IMAGE_SRGB
        | UR_DEVICE_INFO_IMAGE_ARRAY_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_SHARED_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_1D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_2D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_GATHER_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_1D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_2D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_2D_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_3D_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLE_2D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_UNIQUE_ADDRESSING_PER_DIM_SUPPORT_EXP
        | UR_DEVICE_INFO_MIPMAP_SUPPORT_EXP
        | UR_DEVICE_INFO_MIPMAP_ANISOTROPY_SUPPORT_EXP
        | UR_DEVICE_INFO_MIPMAP_LEVEL_REFERENCE_SUPPORT_EXP
        | UR_DEVICE_INFO_CUBEMAP_SUPPORT_EXP
        | UR_DEVICE_INFO_CUBEMAP_SEAMLESS_FILTERING_SUPPORT_EXP => return reply.number(true),
        _ => return Ok(()),
    };
    reply.number(gpu.attribute(attribute)?)
}
