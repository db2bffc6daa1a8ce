//! What a GPU can run: the facts that launches, builds and device queries share.
//!
//! None of them changes while the process lives, and asking for them needs no context.

use crate::driver::GpuAttribute::*;
use crate::driver::{Gpu, LaunchAttributes};
use ur_adapter_sdk::Result;

/// The threads of a warp, which is a sub-group unless a kernel from SPIR-V requires another size.
pub const WARP_SIZE: usize = 32;

/// The sizes that a kernel from SPIR-V may require. Programs take the last for the largest.
pub const SPIRV_SUB_GROUP_SIZES: [u32; 3] = [8, 16, WARP_SIZE as u32];

/// The size of a kernel's arguments that every GPU and driver allows, less the room for the hidden
/// parameter of a kernel from SPIR-V.
pub const MAX_PARAMETER_BYTES: usize = 4096 - 40;

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most threads of a block, in each dimension.
    pub block: [usize; 3],
    /// The most blocks of a grid, in each dimension.
    pub grid: [usize; 3],
    /// The most shared memory that a block can have if its kernel opts in.
    pub shared_bytes: usize,
    /// Whether a launch can have all of its blocks run at once.
    pub has_cooperative_launch: bool,
}

impl Limits {
    pub fn of(gpu: Gpu) -> Result<Self> {
        Ok(Self {
            block: [
                gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            grid: [
                gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            shared_bytes: gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            has_cooperative_launch: LaunchAttributes::are_available()
                && gpu.attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
        })
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct ComputeCapability {
    pub major: usize,
    pub minor: usize,
}

impl ComputeCapability {
    pub fn of(gpu: Gpu) -> Result<Self> {
        Ok(Self {
            major: gpu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            minor: gpu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        })
    }

    pub fn is_at_least(self, major: usize, minor: usize) -> bool {
        self >= Self { major, minor }
    }

    /// The number in the architecture's name, such as 90 for `sm_90`.
    pub fn architecture(self) -> usize {
        10 * self.major + self.minor
    }
}
