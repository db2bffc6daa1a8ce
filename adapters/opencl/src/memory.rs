//! Buffers, images and samplers.

use crate::driver::to_bits;
use crate::prelude::*;

const MEMORY_BITS: &[(u64, u32)] = &[
    (CL_MEM_READ_WRITE, UR_MEM_FLAG_READ_WRITE.0),
    (CL_MEM_WRITE_ONLY, UR_MEM_FLAG_WRITE_ONLY.0),
    (CL_MEM_READ_ONLY, UR_MEM_FLAG_READ_ONLY.0),
    (CL_MEM_USE_HOST_PTR, UR_MEM_FLAG_USE_HOST_POINTER.0),
    (CL_MEM_ALLOC_HOST_PTR, UR_MEM_FLAG_ALLOC_HOST_POINTER.0),
    (CL_MEM_COPY_HOST_PTR, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER.0),
];

// OpenCL's value for each of ours, in the order of our numbers.
const IMAGE_TYPES: &[u32] = &[
    CL_MEM_OBJECT_IMAGE2D,
    CL_MEM_OBJECT_IMAGE3D,
    CL_MEM_OBJECT_IMAGE2D_ARRAY,
    CL_MEM_OBJECT_IMAGE1D,
    CL_MEM_OBJECT_IMAGE1D_ARRAY,
];
const CHANNEL_ORDERS: &[u32] = &[
    CL_A,
    CL_R,
    CL_RG,
    CL_RA,
    CL_RGB,
    CL_RGBA,
    CL_BGRA,
    CL_ARGB,
    CL_ABGR,
    CL_INTENSITY,
    CL_LUMINANCE,
    CL_Rx,
    CL_RGx,
    CL_RGBx,
    CL_sRGBA,
];
const CHANNEL_TYPES: &[u32] = &[
    CL_SNORM_INT8,
    CL_SNORM_INT16,
    CL_UNORM_INT8,
    CL_UNORM_INT16,
    CL_UNORM_SHORT_565,
    CL_UNORM_SHORT_555,
    CL_UNORM_INT_101010,
    CL_SIGNED_INT8,
    CL_SIGNED_INT16,
    CL_SIGNED_INT32,
    CL_UNSIGNED_INT8,
    CL_UNSIGNED_INT16,
    CL_UNSIGNED_INT32,
    CL_HALF_FLOAT,
    CL_FLOAT,
];
const ADDRESSING: &[u32] = &[
    CL_ADDRESS_NONE,
    CL_ADDRESS_CLAMP_TO_EDGE,
    CL_ADDRESS_CLAMP,
    CL_ADDRESS_REPEAT,
    CL_ADDRESS_MIRRORED_REPEAT,
];
const FILTERS: &[u32] = &[CL_FILTER_NEAREST, CL_FILTER_LINEAR];

fn ours(table: &[u32], theirs: u32) -> Result<u32> {
    let found = table
        .iter()
        .position(|&value| value == theirs)
        .map(|index| index as u32);
    found.ok_or_else(|| {
        error!(
            UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
            "OpenCL's value {theirs:#x} has no counterpart"
        )
    })
}

pub struct Memory {
    handle: Owned<Self>,
    bytes: usize,
}

counted!(Memory.handle, clRetainMemObject, clReleaseMemObject);

impl Memory {
    pub fn new(handle: Owned<Self>) -> Result<Self> {
        let id = handle.raw();
        Ok(Self {
            bytes: info!(clGetMemObjectInfo(id, CL_MEM_SIZE)).value()?,
            handle,
        })
    }

    pub fn buffer(
        context: cl_context,
        flags: ur_mem_flags_t,
        bytes: usize,
        host: Option<Address>,
    ) -> Result<Self> {
        let buffer = create!(clCreateBuffer(
            context,
            to_bits(flags.0, MEMORY_BITS),
            bytes,
            host.unwrap_or_default().as_ptr()
        ))?;
        Ok(Self {
            handle: Owned::new(buffer),
            bytes,
        })
    }

    pub fn image(
        context: cl_context,
        flags: ur_mem_flags_t,
        format: &ur_image_format_t,
        shape: &ur_image_desc_t,
        host: Option<Address>,
    ) -> Result<Self> {
        let format = cl_image_format {
            image_channel_order: CHANNEL_ORDERS[format.channelOrder.0 as usize],
            image_channel_data_type: CHANNEL_TYPES[format.channelType.0 as usize],
        };
        let shape = cl_image_desc {
            image_type: IMAGE_TYPES[shape.r#type.0 as usize],
            image_width: shape.width,
            image_height: shape.height,
            image_depth: shape.depth,
            image_array_size: shape.arraySize,
            image_row_pitch: shape.rowPitch,
            image_slice_pitch: shape.slicePitch,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        let (flags, host) = (
            to_bits(flags.0, MEMORY_BITS),
            host.unwrap_or_default().as_ptr(),
        );
        Self::new(Owned::new(create!(clCreateImage(
            context, flags, &format, &shape, host
        ))?))
    }
}

impl backend::Memory for Memory {
    fn size(&self) -> usize {
        self.bytes
    }

    fn sub_buffer(&self, flags: ur_mem_flags_t, origin: usize, size: usize) -> Result<Self> {
        let (flags, region) = (
            to_bits(flags.0, &MEMORY_BITS[..3]),
            cl_buffer_region { origin, size },
        );
        let part = create!(clCreateSubBuffer(
            self.raw(),
            flags,
            CL_BUFFER_CREATE_TYPE_REGION,
            (&raw const region).cast()
        ))?;
        Ok(Self {
            handle: Owned::new(part),
            bytes: size,
        })
    }

    fn image_info(&self, query: ur_image_info_t, reply: &mut Reply) -> Result {
        let ask = |name| info!(clGetImageInfo(self.raw(), name));
        ask(match query {
            UR_IMAGE_INFO_FORMAT => {
                let [order, kind] = ask(CL_IMAGE_FORMAT).value::<[u32; 2]>()?;
                return reply.value([ours(CHANNEL_ORDERS, order)?, ours(CHANNEL_TYPES, kind)?]);
            }
            UR_IMAGE_INFO_ELEMENT_SIZE => CL_IMAGE_ELEMENT_SIZE,
            UR_IMAGE_INFO_ROW_PITCH => CL_IMAGE_ROW_PITCH,
            UR_IMAGE_INFO_SLICE_PITCH => CL_IMAGE_SLICE_PITCH,
            UR_IMAGE_INFO_WIDTH => CL_IMAGE_WIDTH,
            UR_IMAGE_INFO_HEIGHT => CL_IMAGE_HEIGHT,
            UR_IMAGE_INFO_DEPTH => CL_IMAGE_DEPTH,
            UR_IMAGE_INFO_ARRAY_SIZE => CL_IMAGE_ARRAY_SIZE,
            UR_IMAGE_INFO_NUM_MIP_LEVELS => CL_IMAGE_NUM_MIP_LEVELS,
            UR_IMAGE_INFO_NUM_SAMPLES => CL_IMAGE_NUM_SAMPLES,
            _ => return Ok(()),
        })
        .forward(reply)
    }
}

pub struct Sampler(pub Owned<Self>);

counted!(Sampler.0, clRetainSampler, clReleaseSampler);

impl Sampler {
    pub fn new(context: cl_context, how: &ur_sampler_desc_t) -> Result<Self> {
        let (addressing, filter) = (
            ADDRESSING[how.addressingMode.0 as usize],
            FILTERS[how.filterMode.0 as usize],
        );
        Ok(Self(Owned::new(create!(clCreateSampler(
            context,
            bool::from(how.normalizedCoords).into(),
            addressing,
            filter
        ))?)))
    }
}

impl backend::Sampler for Sampler {
    fn info(&self, query: ur_sampler_info_t, reply: &mut Reply) -> Result {
        let ask = |name| info!(clGetSamplerInfo(self.raw(), name)).value::<u32>();
        match query {
            UR_SAMPLER_INFO_NORMALIZED_COORDS => reply.number(ask(CL_SAMPLER_NORMALIZED_COORDS)?),
            UR_SAMPLER_INFO_ADDRESSING_MODE => {
                reply.number(ours(ADDRESSING, ask(CL_SAMPLER_ADDRESSING_MODE)?)?)
            }
            UR_SAMPLER_INFO_FILTER_MODE => {
                reply.number(ours(FILTERS, ask(CL_SAMPLER_FILTER_MODE)?)?)
            }
            _ => Ok(()),
        }
    }
}
