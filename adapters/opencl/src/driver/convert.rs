//! Flags and enumerations that both APIs have under different numbers.
//!
//! The tables are here, and not with the objects that use them, because the format and flags that
//! the driver is given decide how much of the program's memory it reads.

use opencl_sys::*;
use ur_adapter_sdk::prelude::*;

/// Pairs of a bit of OpenCL's and a bit of ours. A bit may be in several pairs.
pub struct FlagTable(pub &'static [(cl_bitfield, u32)]);

impl FlagTable {
    pub fn to_opencl(&self, flags: u32) -> cl_bitfield {
        let mut bits = 0;
        for &(bit, flag) in self.0 {
            if flags & flag != 0 {
                bits |= bit;
            }
        }
        bits
    }

    pub fn to_ours(&self, bits: cl_bitfield) -> u32 {
        let mut flags = 0;
        for &(bit, flag) in self.0 {
            if bits & bit != 0 {
                flags |= flag;
            }
        }
        flags
    }
}

/// OpenCL's value for each enumerator of ours, in the order of our numbers.
pub struct EnumTable(&'static [cl_uint]);

impl EnumTable {
    /// The SDK has checked that the API defines `ours`.
    pub fn to_opencl(&self, ours: u32) -> cl_uint {
        self.0[ours as usize]
    }

    pub fn to_ours(&self, theirs: cl_uint) -> Result<u32> {
        match self.0.iter().position(|&value| value == theirs) {
            Some(index) => Ok(index as u32),
            None => Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                "OpenCL's value {theirs:#x} has no counterpart"
            )),
        }
    }
}

pub const QUEUE_FLAGS: FlagTable = FlagTable(&[
    (
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE.0,
    ),
    (CL_QUEUE_PROFILING_ENABLE, UR_QUEUE_FLAG_PROFILING_ENABLE.0),
    (CL_QUEUE_ON_DEVICE, UR_QUEUE_FLAG_ON_DEVICE.0),
    (
        CL_QUEUE_ON_DEVICE_DEFAULT,
        UR_QUEUE_FLAG_ON_DEVICE_DEFAULT.0,
    ),
]);

pub const MEMORY_FLAGS: FlagTable = FlagTable(&[
    (CL_MEM_READ_WRITE, UR_MEM_FLAG_READ_WRITE.0),
    (CL_MEM_WRITE_ONLY, UR_MEM_FLAG_WRITE_ONLY.0),
    (CL_MEM_READ_ONLY, UR_MEM_FLAG_READ_ONLY.0),
    (CL_MEM_USE_HOST_PTR, UR_MEM_FLAG_USE_HOST_POINTER.0),
    (CL_MEM_ALLOC_HOST_PTR, UR_MEM_FLAG_ALLOC_HOST_POINTER.0),
    (CL_MEM_COPY_HOST_PTR, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER.0),
]);

pub const MAP_FLAGS: FlagTable = FlagTable(&[
    (CL_MAP_READ, UR_MAP_FLAG_READ.0),
    (CL_MAP_WRITE, UR_MAP_FLAG_WRITE.0),
    (
        CL_MAP_WRITE_INVALIDATE_REGION,
        UR_MAP_FLAG_WRITE_INVALIDATE_REGION.0,
    ),
]);

pub const IMAGE_TYPES: EnumTable = EnumTable(&[
    CL_MEM_OBJECT_IMAGE2D,
    CL_MEM_OBJECT_IMAGE3D,
    CL_MEM_OBJECT_IMAGE2D_ARRAY,
    CL_MEM_OBJECT_IMAGE1D,
    CL_MEM_OBJECT_IMAGE1D_ARRAY,
]);

pub const CHANNEL_ORDERS: EnumTable = EnumTable(&[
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
]);

pub const CHANNEL_TYPES: EnumTable = EnumTable(&[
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
]);

pub const ADDRESSING_MODES: EnumTable = EnumTable(&[
    CL_ADDRESS_NONE,
    CL_ADDRESS_CLAMP_TO_EDGE,
    CL_ADDRESS_CLAMP,
    CL_ADDRESS_REPEAT,
    CL_ADDRESS_MIRRORED_REPEAT,
]);

pub const FILTER_MODES: EnumTable = EnumTable(&[CL_FILTER_NEAREST, CL_FILTER_LINEAR]);
