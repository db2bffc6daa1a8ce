//! CUDA arrays, which hold pixels in the GPU's own layout, and mipmaps of them.
//!
//! An array knows its extent, so that every copy can be checked against it. Destroying one waits for
//! the whole GPU.

use super::api::cuda;
use super::context::Context;
use super::external::ExternalMemory;
use cudarc::driver::sys::CUarray_format::{self, *};
use cudarc::driver::sys::{
    CUDA_ARRAY3D_CUBEMAP, CUDA_ARRAY3D_DESCRIPTOR, CUDA_ARRAY3D_LAYERED, CUDA_ARRAY3D_SURFACE_LDST,
    CUDA_ARRAY3D_TEXTURE_GATHER, CUarray, CUmipmappedArray,
};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Arc;
use ur_adapter_sdk::backend::{ImageShape, NativeHandle, Ownership};
use ur_adapter_sdk::prelude::*;

/// The types of channel that CUDA has, as they are without a conversion.
const PLAIN_TYPES: [(ur_image_channel_type_t, CUarray_format); 8] = [
    (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT8),
    (
        UR_IMAGE_CHANNEL_TYPE_SIGNED_INT16,
        CU_AD_FORMAT_SIGNED_INT16,
    ),
    (
        UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32,
        CU_AD_FORMAT_SIGNED_INT32,
    ),
    (
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8,
        CU_AD_FORMAT_UNSIGNED_INT8,
    ),
    (
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16,
        CU_AD_FORMAT_UNSIGNED_INT16,
    ),
    (
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32,
        CU_AD_FORMAT_UNSIGNED_INT32,
    ),
    (UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT, CU_AD_FORMAT_HALF),
    (UR_IMAGE_CHANNEL_TYPE_FLOAT, CU_AD_FORMAT_FLOAT),
];

/// How CUDA holds a pixel.
#[derive(Clone, Copy)]
pub struct ElementFormat {
    pub(super) format: CUarray_format,
    pub channels: u32,
}

impl ElementFormat {
    /// A fraction is held as its integer, and a packed pixel as one channel.
    pub fn of(shape: &ImageShape) -> Self {
        let (format, channel_bytes) = match shape.channel_type {
            UR_IMAGE_CHANNEL_TYPE_SNORM_INT8 | UR_IMAGE_CHANNEL_TYPE_SIGNED_INT8 => {
                (CU_AD_FORMAT_SIGNED_INT8, 1)
            }
            UR_IMAGE_CHANNEL_TYPE_UNORM_INT8 | UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8 => {
                (CU_AD_FORMAT_UNSIGNED_INT8, 1)
            }
            UR_IMAGE_CHANNEL_TYPE_SNORM_INT16 | UR_IMAGE_CHANNEL_TYPE_SIGNED_INT16 => {
                (CU_AD_FORMAT_SIGNED_INT16, 2)
            }
            UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT => (CU_AD_FORMAT_HALF, 2),
            UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32 => (CU_AD_FORMAT_SIGNED_INT32, 4),
            UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32 | UR_IMAGE_CHANNEL_TYPE_INT_101010 => {
                (CU_AD_FORMAT_UNSIGNED_INT32, 4)
            }
            UR_IMAGE_CHANNEL_TYPE_FLOAT => (CU_AD_FORMAT_FLOAT, 4),
            _ => (CU_AD_FORMAT_UNSIGNED_INT16, 2),
        };
        let channels = (shape.pixel_bytes / channel_bytes) as u32;
        Self { format, channels }
    }
}

/// Whether kernels will write an array, or read it without a sampler. That lowers its largest size.
#[derive(Clone, Copy, PartialEq)]
pub enum Surfaces {
    Allowed,
    NotNeeded,
}

pub(super) fn descriptor(shape: &ImageShape, surfaces: Surfaces) -> CUDA_ARRAY3D_DESCRIPTOR {
    let kind = match shape.kind {
        UR_MEM_TYPE_IMAGE1D_ARRAY | UR_MEM_TYPE_IMAGE2D_ARRAY => CUDA_ARRAY3D_LAYERED,
        UR_MEM_TYPE_IMAGE_CUBEMAP_EXP => CUDA_ARRAY3D_CUBEMAP,
        UR_MEM_TYPE_IMAGE_GATHER_EXP => CUDA_ARRAY3D_TEXTURE_GATHER,
        _ => 0,
    };
    let usage = match surfaces {
        Surfaces::Allowed => CUDA_ARRAY3D_SURFACE_LDST,
        Surfaces::NotNeeded => 0,
    };
    let element = ElementFormat::of(shape);
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: shape.width,
        Height: shape.height,
        Depth: shape.depth.max(shape.layers),
        Format: element.format,
        NumChannels: element.channels,
        Flags: kind | usage,
    }
}

enum Owner {
    Itself,
    Program,
    Mipmap { _whole: Arc<Mipmap> },
}

pub struct Array {
    pub(super) raw: CUarray,
    pub shape: ImageShape,
    owner: Owner,
    pub(super) context: Context,
}

// SAFETY: the driver's functions for arrays may be called from any thread.
unsafe impl Send for Array {}
// SAFETY: through a shared reference, only commands reach the array.
unsafe impl Sync for Array {}

impl Array {
    /// Allocates an array of one level in `context`, which must be current.
    pub fn new(context: &Context, shape: &ImageShape, surfaces: Surfaces) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the call only reads the descriptor and writes `raw`.
        unsafe { cuda().cuArray3DCreate_v2(&mut raw, &descriptor(shape, surfaces)) }.check()?;
        Ok(Self {
            raw,
            shape: *shape,
            owner: Owner::Itself,
            context: context.clone(),
        })
    }

    /// Wraps an array of the program's that lies in `context`, which must be current. Its shape is
    /// the driver's, and `check` may refuse it before the wrapper takes it over.
    pub fn import<H>(
        context: &Context,
        native: NativeHandle<H>,
        check: impl FnOnce(&ImageShape) -> Result,
    ) -> Result<Self> {
        let raw = Address(native.raw()).as_ptr();
        let shape = shape_of(raw)?;
        check(&shape)?;
        let owner = match native.ownership() {
            Ownership::Taken => Owner::Itself,
            Ownership::Borrowed => Owner::Program,
        };
        Ok(Self {
            raw,
            shape,
            owner,
            context: context.clone(),
        })
    }

    pub fn native(&self) -> usize {
        Address::of(self.raw).0
    }

    /// Whether dropping this handle may free memory.
    pub fn is_owned(&self) -> bool {
        !matches!(self.owner, Owner::Program)
    }
}

fn shape_of(array: CUarray) -> Result<ImageShape> {
    let mut room = MaybeUninit::<CUDA_ARRAY3D_DESCRIPTOR>::zeroed();
    // SAFETY: the program has passed this handle as a live array, and the call only writes `room`.
    unsafe { cuda().cuArray3DGetDescriptor_v2(room.as_mut_ptr(), array) }.check()?;
    // SAFETY: the field is initialised. It is read as a number, since a newer driver may have
    // formats that the enum lacks.
    let number = unsafe { (&raw const (*room.as_ptr()).Format).cast::<u32>().read() };
    let found = PLAIN_TYPES.iter().find(|row| row.1 as u32 == number);
    let Some(&(channel_type, _)) = found else {
        let code = UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT;
        return Err(error!(
            code,
            "the API has no name for the array's format {number:#x}"
        ));
    };
    // SAFETY: the one field that is no integer has just been found to be a value of its enum.
    let given = unsafe { room.assume_init() };

    let is_layered = given.Flags & CUDA_ARRAY3D_LAYERED != 0;
    let kind = match (given.Height, given.Depth) {
        _ if given.Flags & CUDA_ARRAY3D_CUBEMAP != 0 => UR_MEM_TYPE_IMAGE_CUBEMAP_EXP,
        (0, _) if is_layered => UR_MEM_TYPE_IMAGE1D_ARRAY,
        _ if is_layered => UR_MEM_TYPE_IMAGE2D_ARRAY,
        (0, _) => UR_MEM_TYPE_IMAGE1D,
        (_, 0) => UR_MEM_TYPE_IMAGE2D,
        _ => UR_MEM_TYPE_IMAGE3D,
    };
    let format = ur_image_format_t {
        channelOrder: match given.NumChannels {
            1 => UR_IMAGE_CHANNEL_ORDER_R,
            2 => UR_IMAGE_CHANNEL_ORDER_RG,
            _ => UR_IMAGE_CHANNEL_ORDER_RGBA,
        },
        channelType: channel_type,
    };
    let description = ur_image_desc_t {
        r#type: kind,
        width: given.Width,
        height: given.Height,
        depth: given.Depth,
        arraySize: given.Depth,
        ..ur_image_desc_t::empty()
    };
    ImageShape::new(&format, &description)
}

impl Drop for Array {
    fn drop(&mut self) {
        if matches!(self.owner, Owner::Itself) {
            // SAFETY: the array is ours, and this is its only handle.
            unsafe { cuda().cuArrayDestroy(self.raw) }.log_failure();
        }
    }
}

pub struct Mipmap {
    pub(super) raw: CUmipmappedArray,
    pub(super) shape: ImageShape,
    /// The memory of another API's that the levels lie in, if they do.
    pub(super) _memory: Option<Arc<ExternalMemory>>,
    pub(super) context: Context,
}

// SAFETY: the driver's functions for arrays may be called from any thread.
unsafe impl Send for Mipmap {}
// SAFETY: through a shared reference, only commands reach the levels.
unsafe impl Sync for Mipmap {}

impl Mipmap {
    /// Allocates all levels in `context`, which must be current.
    pub fn new(context: &Context, shape: &ImageShape, surfaces: Surfaces) -> Result<Self> {
        let first_level = descriptor(shape, surfaces);
        let mut raw = null_mut();
        // SAFETY: the call only reads the descriptor and writes `raw`.
        unsafe { cuda().cuMipmappedArrayCreate(&mut raw, &first_level, shape.levels) }.check()?;
        Ok(Self {
            raw,
            shape: *shape,
            _memory: None,
            context: context.clone(),
        })
    }

    pub fn native(&self) -> usize {
        Address::of(self.raw).0
    }

    pub fn level(self: &Arc<Self>, level: u32) -> Result<Array> {
        let mut raw = null_mut();
        // SAFETY: the mipmap lives as long as `self`, and the call only writes `raw`.
        unsafe { cuda().cuMipmappedArrayGetLevel(&mut raw, self.raw, level) }.check()?;
        Ok(Array {
            raw,
            shape: self.shape.level(level),
            owner: Owner::Mipmap {
                _whole: self.clone(),
            },
            context: self.context.clone(),
        })
    }
}

impl Drop for Mipmap {
    fn drop(&mut self) {
        // SAFETY: the mipmap is ours, and neither another handle nor a level of it is left.
        unsafe { cuda().cuMipmappedArrayDestroy(self.raw) }.log_failure();
    }
}
