//! Images that kernels reach through plain numbers, and not through arguments of a special kind.
//!
//! The SDK keeps what these methods return for the program, and knows each by its
//! [`native`](Native::native) handle, which is what the program gets. So a handle that the program
//! passes back is checked, and the adapter only ever sees its own objects.

use crate::Result;
use crate::backend::{Backend, ImageShape, Native, NativeHandle};
use crate::command::Region;
use ur_api::*;

/// Bindless images. See [`Context::bindless_images`](crate::backend::Context::bindless_images).
///
/// No method waits for a queue of the program's. What they return is dropped before the context,
/// and in any order: a level may outlast its mipmap, and a handle its memory.
pub trait BindlessImages<B: Backend> {
    /// Fails, with the reason, unless the device can use such an image in this way. The SDK asks
    /// before each of the calls below.
    fn check(&self, device: &B::Device, shape: &ImageShape, usage: ImageUse) -> Result;

    /// Allocates memory in the device's own layout. It may be dropped while commands that use it
    /// are pending. If it fails for lack of memory, the SDK gives its cached USM back to the driver
    /// and calls it again.
    fn allocate(&self, device: &B::Device, shape: &ImageShape) -> Result<Box<dyn Native>>;

    /// The memory of a level that a mipmap has.
    fn level(&self, mipmap: &dyn Native, level: u32) -> Result<Box<dyn Native>>;

    /// Wraps memory of one level that the program has allocated with the driver, and tells its shape.
    fn borrow_memory(
        &self,
        device: &B::Device,
        memory: NativeHandle<ur_exp_image_mem_native_handle_t>,
    ) -> Result<(Box<dyn Native>, ImageShape)>;

    /// Makes a handle through which kernels read and write the pixels of one level. `shape` has the
    /// format in which they do, whose pixels have the size of the memory's.
    fn create_unsampled(
        &self,
        device: &B::Device,
        memory: &dyn Native,
        shape: &ImageShape,
    ) -> Result<Box<dyn Native>>;

    /// Makes a handle through which kernels sample pixels. `shape` is as for an unsampled one.
    fn create_sampled(
        &self,
        device: &B::Device,
        source: SampledMemory,
        shape: &ImageShape,
        sampling: &Sampling,
    ) -> Result<Box<dyn Native>>;
}

/// What a program wants to do with an image.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ImageUse {
    /// Keep it in the device's own layout.
    Hold,
    /// Read and write it there through an unsampled handle.
    Access,
    /// Sample it there.
    Sample,
    /// Sample it in USM whose rows are this many bytes apart, or any suitable number if it is 0.
    SampleUsm {
        /// The distance from one row to the next.
        pitch: usize,
    },
}

/// Where the pixels of a sampled image lie.
#[derive(Clone, Copy)]
pub enum SampledMemory<'a> {
    /// In memory of the device's own layout.
    Image(&'a dyn Native),
    /// In USM, which the program keeps for as long as kernels use the handle.
    Usm {
        /// All of the rows.
        rows: Region,
        /// The distance from one row to the next.
        pitch: usize,
    },
}

/// A sampler's description with all of its extensions. Each enum has a value that the API defines.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sampling {
    /// Whether coordinates run from 0 to 1, and not to the image's size.
    pub is_normalized: bool,
    /// What lies beyond the edge, along each axis.
    pub addressing: [ur_sampler_addressing_mode_t; 3],
    /// How pixels are mixed.
    pub filter: ur_sampler_filter_mode_t,
    /// How the levels of a mipmap are mixed.
    pub level_filter: ur_sampler_filter_mode_t,
    /// The first and the last level that may be sampled.
    pub levels: [f32; 2],
    /// The largest ratio for anisotropic filtering, or 0 for none.
    pub anisotropy: f32,
    /// Whether the filter of a cubemap reaches across the edges of its faces.
    pub is_seamless: bool,
}
