//! Images and samplers. Their transfers are commands like any other.

use crate::Result;
use crate::backend::{Backend, Sampler};
use crate::command::{Address, Region};
use ur_api::*;

/// Makes images and samplers. See [`Context::images`](crate::backend::Context::images).
pub trait Images<B: Backend> {
    /// Makes an image. It waits for no queue of the program's. If it fails for lack of memory, the
    /// SDK gives its cached USM back to the driver and calls it again.
    fn create_image(&self, request: &ImageRequest) -> Result<B::Memory>;

    /// Makes a sampler, without waiting. It is dropped before the context.
    fn create_sampler(&self, description: &ur_sampler_desc_t) -> Result<Box<dyn Sampler>>;
}

/// The image that a program asks for. Only the SDK can make one, and it only lends it out, so a
/// reference to one proves that `host` is the program's and goes with this format and shape.
#[non_exhaustive]
pub struct ImageRequest<'a> {
    /// How kernels may use the image, and what `host` is for.
    pub flags: ur_mem_flags_t,
    /// A channel order and type that the API defines, though the device may lack them.
    pub format: &'a ur_image_format_t,
    /// The type and size. It has no mip levels or samples, and pitches only with `host`.
    pub shape: &'a ur_image_desc_t,
    /// The program's pixels, if and only if `flags` ask to use or copy them. They are valid as
    /// [`BufferRequest::host`](crate::backend::BufferRequest::host) is.
    pub host: Option<Address>,
}

impl ImageRequest<'_> {
    /// The program's pixels, if there are any. The back end works out how many bytes the shape and
    /// the pitches span, as it does for the host's side of a transfer.
    pub fn host_region(&self, bytes: usize) -> Option<Region> {
        // SAFETY: the program has given this memory for an image of this shape and these pitches.
        self.host.map(|start| unsafe { Region::new(start, bytes) })
    }
}
