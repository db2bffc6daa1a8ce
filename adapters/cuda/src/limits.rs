//! What a GPU can run: the facts that launches, builds and device queries share.
//!
//! None of them changes while the process lives, and asking for them needs no context.

use crate::driver::Gpu;
use crate::driver::GpuAttribute::*;
use ur_adapter_sdk::Result;

/// The threads of a warp, which is the one size of sub-group that NVIDIA has.
pub const WARP_SIZE: usize = 32;

/// The size of a kernel's arguments that every GPU and driver allows, less the room for the hidden
/// parameter with the global offset.
pub const MAX_PARAMETER_BYTES: usize = 4096 - 40;

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most threads of a block, in each dimension.
    pub block: [usize; 3],
    /// The most blocks of a grid, in each dimension.
    pub grid: [usize; 3],
    /// The most shared memory that a block can have if its kernel opts in.
    pub shared_bytes: usize,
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
