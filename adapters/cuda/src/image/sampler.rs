//! Samplers. CUDA has no such object, so a kernel takes the modes as one word and filters by itself.

use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv;

/// The lowest bit of a sampler's word says that coordinates run from 0 to 1.
const IS_NORMALIZED: u32 = 1;

pub struct Sampler {
    is_normalized: ur_bool_t,
    addressing: ur_sampler_addressing_mode_t,
    filter: ur_sampler_filter_mode_t,
    word: u32,
}

impl Sampler {
    pub fn new(description: &ur_sampler_desc_t) -> Self {
        Self {
            is_normalized: description.normalizedCoords,
            addressing: description.addressingMode,
            filter: description.filterMode,
            word: spirv::image::sampler(description),
        }
    }

    pub fn for_translated_kernel(&self) -> u32 {
        self.word
    }

    /// Code for NVIDIA's target takes the same word. In the modes that repeat it scales coordinates
    /// by the image's size whatever that says, and then once more if it says to.
    pub fn for_native_kernel(&self) -> u32 {
        match self.addressing {
            UR_SAMPLER_ADDRESSING_MODE_REPEAT | UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT => {
                self.word & !IS_NORMALIZED
            }
            _ => self.word,
        }
    }
}

impl backend::Native for Sampler {}

impl backend::Sampler for Sampler {
    fn info(&self, query: ur_sampler_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_SAMPLER_INFO_NORMALIZED_COORDS => reply.value(self.is_normalized),
            UR_SAMPLER_INFO_ADDRESSING_MODE => reply.value(self.addressing),
            UR_SAMPLER_INFO_FILTER_MODE => reply.value(self.filter),
            _ => Ok(()),
        }
    }
}
