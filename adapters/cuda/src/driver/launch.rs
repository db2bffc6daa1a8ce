//! A kernel launch as the driver takes it, in a stream or as a graph's node.
//!
//! The driver copies the parameters' values during the call, so they are only borrowed for that
//! long.

use super::api::cuda;
use super::function::Function;
use super::parameters::Parameters;
use super::stream::Stream;
use cudarc::driver::sys::CUlaunchAttributeID::{
    CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
};
use cudarc::driver::sys::{
    CUDA_KERNEL_NODE_PARAMS, CUlaunchAttribute, CUlaunchAttributeValue, CUlaunchConfig,
};
use smallvec::SmallVec;
use std::ptr::null_mut;
use ur_adapter_sdk::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The blocks in each dimension.
    pub grid: [u32; 3],
    /// The threads of a block in each dimension.
    pub block: [u32; 3],
}

impl Shape {
    /// The threads of a block, in all.
    #[inline(always)]
    pub fn threads(self) -> usize {
        self.block.into_iter().map(|size| size as usize).product()
    }
}

#[derive(Clone, Copy)]
pub struct KernelLaunch<'a> {
    pub function: &'a Function,
    pub shape: Shape,
    /// The size of each block's dynamic shared memory.
    pub shared_bytes: u32,
    pub parameters: Parameters<'a>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct LaunchAttributes {
    /// All blocks run at once, and may wait for each other.
    pub is_cooperative: bool,
    /// The blocks of a cluster in each dimension.
    pub cluster: Option<[u32; 3]>,
}

impl LaunchAttributes {
    /// Whether the driver has the function behind [`KernelLaunch::run_with`].
    pub fn are_available() -> bool {
        cuda().cuLaunchKernelEx.is_some()
    }

    pub(super) fn as_list(&self) -> SmallVec<[CUlaunchAttribute; 2]> {
        let zeroed = |id| CUlaunchAttribute {
            id,
            pad: [0; _],
            value: CUlaunchAttributeValue { pad: [0; _] },
        };
        let mut list = SmallVec::new();
        if self.is_cooperative {
            let mut attribute = zeroed(CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
            attribute.value.cooperative = 1;
            list.push(attribute);
        }
        if let Some(cluster) = self.cluster {
            let mut attribute = zeroed(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
            attribute.value.clusterDim.x = cluster[0];
            attribute.value.clusterDim.y = cluster[1];
            attribute.value.clusterDim.z = cluster[2];
            list.push(attribute);
        }
        list
    }
}

impl KernelLaunch<'_> {
    #[inline(always)]
    pub fn run(self, stream: &Stream) -> Result {
        let Shape { grid, block } = self.shape;
        // SAFETY: the function and the stream are borrowed, and `Parameters` has the address of a
        // live value for each of the kernel's parameters.
        let outcome = unsafe {
            cuda().cuLaunchKernel(
                self.function.raw,
                grid[0],
                grid[1],
                grid[2],
                block[0],
                block[1],
                block[2],
                self.shared_bytes,
                stream.raw,
                self.parameters.as_ptr(),
                null_mut(),
            )
        };
        outcome.check()
    }

    pub fn run_with(self, stream: &Stream, attributes: &LaunchAttributes) -> Result {
        let Shape { grid, block } = self.shape;
        let mut attributes = attributes.as_list();
        let config = CUlaunchConfig {
            gridDimX: grid[0],
            gridDimY: grid[1],
            gridDimZ: grid[2],
            blockDimX: block[0],
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: self.shared_bytes,
            hStream: stream.raw,
            numAttrs: attributes.len() as u32,
            attrs: attributes.as_mut_ptr(),
        };
        let parameters = self.parameters.as_ptr();
        // SAFETY: the function and the stream are borrowed, `attributes` outlives the call, and
        // `Parameters` has the address of a live value for each of the kernel's parameters.
        unsafe { cuda().cuLaunchKernelEx(&config, self.function.raw, parameters, null_mut()) }
            .check()
    }

    /// The result points into what this launch borrows.
    pub(super) fn as_node(&self) -> CUDA_KERNEL_NODE_PARAMS {
        let Shape { grid, block } = self.shape;
        CUDA_KERNEL_NODE_PARAMS {
            func: self.function.raw,
            gridDimX: grid[0],
            gridDimY: grid[1],
            gridDimZ: grid[2],
            blockDimX: block[0],
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: self.shared_bytes,
            kernelParams: self.parameters.as_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        }
    }
}
