//! Buffers and images. They need nothing beyond the driver's own object.

use crate::driver::Memory;
use crate::driver::convert::{CHANNEL_ORDERS, CHANNEL_TYPES};
use crate::query::forward;
use opencl_sys::*;
use ur_adapter_sdk::prelude::*;

impl backend::Native for Memory {
    fn native(&self) -> Result<usize> {
        Ok(self.native_handle())
    }
}

impl backend::Memory for Memory {
    fn size(&self) -> usize {
        self.bytes()
    }

    fn sub_buffer(&self, flags: ur_mem_flags_t, offset: usize, bytes: usize) -> Result<Self> {
        self.create_sub_buffer(flags, offset, bytes)
    }

    fn image_info(&self, query: ur_image_info_t, reply: &mut Reply) -> Result {
        let name = match query {
            UR_IMAGE_INFO_FORMAT => {
                let [channel_order, channel_type] = self.query_image(CL_IMAGE_FORMAT)?.fields();
                return reply.value([
                    CHANNEL_ORDERS.to_ours(channel_order)?,
                    CHANNEL_TYPES.to_ours(channel_type)?,
                ]);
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
        };
        forward(self.query_image(name), reply)
    }
}
