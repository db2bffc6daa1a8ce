//! Surface and texture objects: the numbers through which kernels reach pixels.
//!
//! An object does not keep its memory alive. A kernel that uses it afterwards faults, which is the
//! program's affair, as with any other argument. Destroying an object waits for nothing.

use super::api::cuda;
use super::array::{Array, ElementFormat, Mipmap};
use super::context::Context;
use cudarc::driver::sys::CUaddress_mode::{self, *};
use cudarc::driver::sys::CUfilter_mode::{self, *};
use cudarc::driver::sys::CUresourcetype::*;
use cudarc::driver::sys::{
    CU_TRSF_NORMALIZED_COORDINATES, CU_TRSF_READ_AS_INTEGER, CU_TRSF_SEAMLESS_CUBEMAP,
    CU_TRSF_SRGB, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC,
};
use ur_adapter_sdk::backend::{ImageShape, Sampling};
use ur_adapter_sdk::prelude::*;

/// What a texture object reads.
#[derive(Clone, Copy)]
pub enum Texels<'a> {
    Array(&'a Array),
    Mipmap(&'a Mipmap),
    /// The region holds all rows of the shape that goes with it.
    Linear {
        rows: Region,
        pitch: usize,
    },
}

fn resource(texels: Texels, shape: &ImageShape) -> CUDA_RESOURCE_DESC {
    // SAFETY: each field is an integer, a pointer, or an enum that has a variant for zero.
    let mut resource: CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
    let element = ElementFormat::of(shape);
    match texels {
        Texels::Array(array) => {
            resource.resType = CU_RESOURCE_TYPE_ARRAY;
            resource.res.array.hArray = array.raw;
        }
        Texels::Mipmap(mipmap) => {
            resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
            resource.res.mipmap.hMipmappedArray = mipmap.raw;
        }
        Texels::Linear { rows, .. } if shape.height == 0 => {
            resource.resType = CU_RESOURCE_TYPE_LINEAR;
            resource.res.linear.devPtr = rows.start().0 as u64;
            resource.res.linear.format = element.format;
            resource.res.linear.numChannels = element.channels;
            resource.res.linear.sizeInBytes = rows.bytes();
        }
        Texels::Linear { rows, pitch } => {
            resource.resType = CU_RESOURCE_TYPE_PITCH2D;
            resource.res.pitch2D.devPtr = rows.start().0 as u64;
            resource.res.pitch2D.format = element.format;
            resource.res.pitch2D.numChannels = element.channels;
            resource.res.pitch2D.width = shape.width;
            resource.res.pitch2D.height = shape.height;
            resource.res.pitch2D.pitchInBytes = pitch;
        }
    }
    resource
}

pub struct Surface {
    pub raw: u64,
    context: Context,
}

impl Surface {
    /// The array's context must be current.
    pub fn new(array: &Array) -> Result<Self> {
        let resource = resource(Texels::Array(array), &array.shape);
        let mut raw = 0;
        // SAFETY: the array is borrowed, and the call only writes `raw`.
        unsafe { cuda().cuSurfObjectCreate(&mut raw, &resource) }.check()?;
        Ok(Self {
            raw,
            context: array.context.clone(),
        })
    }
}

impl Drop for Surface {
    /// The number means an object only in its own context.
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: the object is ours, and this is its only handle.
            unsafe { cuda().cuSurfObjectDestroy(self.raw) }.log_failure();
        }
    }
}

pub struct Texture {
    pub raw: u64,
    context: Context,
}

impl Texture {
    /// Creates an object in `context`, which must be current. It gives pixels in the shape's format.
    pub fn new(
        context: &Context,
        texels: Texels,
        shape: &ImageShape,
        sampling: &Sampling,
    ) -> Result<Self> {
        let resource = resource(texels, shape);
        let description = describe_sampling(shape, sampling);
        let mut raw = 0;
        // SAFETY: the memory is borrowed or the program's, and the call only writes `raw`.
        unsafe { cuda().cuTexObjectCreate(&mut raw, &resource, &description, std::ptr::null()) }
            .check()?;
        Ok(Self {
            raw,
            context: context.clone(),
        })
    }
}

impl Drop for Texture {
    /// The number means an object only in its own context.
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: the object is ours, and this is its only handle.
            unsafe { cuda().cuTexObjectDestroy(self.raw) }.log_failure();
        }
    }
}

fn describe_sampling(shape: &ImageShape, sampling: &Sampling) -> CUDA_TEXTURE_DESC {
    let is_fraction = matches!(
        shape.channel_type,
        UR_IMAGE_CHANNEL_TYPE_UNORM_INT8
            | UR_IMAGE_CHANNEL_TYPE_UNORM_INT16
            | UR_IMAGE_CHANNEL_TYPE_SNORM_INT8
            | UR_IMAGE_CHANNEL_TYPE_SNORM_INT16
    );
    let mut flags = 0;
    for (flag, is_set) in [
        (CU_TRSF_READ_AS_INTEGER, !is_fraction),
        (CU_TRSF_NORMALIZED_COORDINATES, sampling.is_normalized),
        (CU_TRSF_SRGB, shape.order == UR_IMAGE_CHANNEL_ORDER_SRGBA),
        (CU_TRSF_SEAMLESS_CUBEMAP, sampling.is_seamless),
    ] {
        if is_set {
            flags |= flag;
        }
    }
    // The hardware filters a line as it does one row of a picture, so a border along an axis that
    // the image lacks would be mixed in.
    let sizes = [shape.width, shape.height, shape.depth];
    let along = |axis: usize| match sizes[axis] {
        0 => CU_TR_ADDRESS_MODE_CLAMP,
        _ => address_mode(sampling.addressing[axis]),
    };
    CUDA_TEXTURE_DESC {
        addressMode: [0, 1, 2].map(along),
        filterMode: filter_mode(sampling.filter),
        flags,
        maxAnisotropy: sampling.anisotropy as u32,
        mipmapFilterMode: filter_mode(sampling.level_filter),
        mipmapLevelBias: 0.0,
        minMipmapLevelClamp: sampling.levels[0],
        maxMipmapLevelClamp: sampling.levels[1],
        borderColor: [0.0; 4],
        reserved: [0; _],
    }
}

/// The API and CUDA mean different things by "clamp".
fn address_mode(mode: ur_sampler_addressing_mode_t) -> CUaddress_mode {
    match mode {
        UR_SAMPLER_ADDRESSING_MODE_CLAMP => CU_TR_ADDRESS_MODE_BORDER,
        UR_SAMPLER_ADDRESSING_MODE_REPEAT => CU_TR_ADDRESS_MODE_WRAP,
        UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT => CU_TR_ADDRESS_MODE_MIRROR,
        _ => CU_TR_ADDRESS_MODE_CLAMP,
    }
}

fn filter_mode(mode: ur_sampler_filter_mode_t) -> CUfilter_mode {
    match mode {
        UR_SAMPLER_FILTER_MODE_LINEAR => CU_TR_FILTER_MODE_LINEAR,
        _ => CU_TR_FILTER_MODE_POINT,
    }
}
