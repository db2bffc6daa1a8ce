//! Samplers. They need nothing beyond the driver's own object.

use crate::driver::convert::{ADDRESSING_MODES, FILTER_MODES};
use crate::driver::{Context, Sampler};
use ur_adapter_sdk::prelude::*;

pub fn create(context: &Context, description: &ur_sampler_desc_t) -> Result<Sampler> {
    let normalized_coords = bool::from(description.normalizedCoords).into();
    let addressing = ADDRESSING_MODES.to_opencl(description.addressingMode.0);
    let filter = FILTER_MODES.to_opencl(description.filterMode.0);
    Sampler::create(context, normalized_coords, addressing, filter)
}

impl backend::Native for Sampler {
    fn native(&self) -> Result<usize> {
        Ok(self.native_handle())
    }
}

impl backend::Sampler for Sampler {
    fn info(&self, query: ur_sampler_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_SAMPLER_INFO_NORMALIZED_COORDS => reply.number(self.has_normalized_coords()?),
            UR_SAMPLER_INFO_ADDRESSING_MODE => {
                reply.number(ADDRESSING_MODES.to_ours(self.addressing_mode()?)?)
            }
            UR_SAMPLER_INFO_FILTER_MODE => reply.number(FILTER_MODES.to_ours(self.filter_mode()?)?),
            _ => Ok(()),
        }
    }
}
