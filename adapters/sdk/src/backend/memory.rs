//! Memory objects, which are buffers and images, and the samplers that kernels read images with.

use super::Native;
use crate::{Error, Reply, Result};
use ur_api::*;

/// A buffer or an image.
///
/// It may be dropped while commands that use it are pending, and its memory must last until they
/// have run.
pub trait Memory: Native + Sized {
    /// The size in bytes, which never changes. The SDK asks before each transfer, so this should
    /// not call the driver.
    fn size(&self) -> usize;

    /// Makes a view of part of this buffer, without waiting. It is dropped before this buffer.
    ///
    /// The range is not empty and lies inside this buffer, which is not itself a sub-buffer.
    fn sub_buffer(&self, _flags: ur_mem_flags_t, _offset: usize, _bytes: usize) -> Result<Self> {
        Err(Error::unsupported("sub-buffers"))
    }

    /// Answers a query about an image, without waiting. The SDK asks for the extent before each
    /// transfer, to check its region.
    fn image_info(&self, _query: ur_image_info_t, _reply: &mut Reply) -> Result {
        Err(Error::unsupported("images"))
    }

    /// The native handle of the copy on one device, for a back end that keeps a copy on each. It
    /// is valid while this object lives.
    ///
    /// The program may ask from inside a native command, so this must not wait for that command's
    /// queue or take a lock that its `submit` holds.
    fn native_on(&self, _native_device: usize) -> Result<usize> {
        self.native()
    }
}

/// How a kernel reads an image. It may be dropped while launches that use it are pending.
pub trait Sampler: Native {
    /// Answers a query, without waiting.
    fn info(&self, query: ur_sampler_info_t, reply: &mut Reply) -> Result;
}
