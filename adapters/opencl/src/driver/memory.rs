//! Memory objects, which are buffers and images.
//!
//! The driver keeps a memory object until the commands that use it have run, and checks their
//! bounds, so only the host's memory needs any proof.

use super::context::Context;
use super::convert::{CHANNEL_ORDERS, CHANNEL_TYPES, IMAGE_TYPES, MEMORY_FLAGS};
use super::error::Check;
use super::handle::{CountFunction, Importable, Object, Owned, RawHandle};
use super::info::Info;
use opencl_sys::*;
use opencl3::memory::{Buffer, ClMem};
use std::ffi::c_void;
use std::ptr::null_mut;
use ur_adapter_sdk::backend::{BufferRequest, ImageRequest, NativeHandle};
use ur_adapter_sdk::prelude::*;

/// An image is held as this type too. Both are a `cl_mem`, and the driver tells them apart.
impl Object for Buffer<u8> {
    const NAME: &str = "MemObject";
    const RETAIN: CountFunction = cl3::memory::retain_mem_object;
    const RELEASE: CountFunction = cl3::memory::release_mem_object;

    fn wrap(raw: RawHandle) -> Self {
        Self::new(raw)
    }

    fn raw(&self) -> RawHandle {
        self.get()
    }
}

impl Importable for Buffer<u8> {
    type UrHandle = ur_mem_handle_t;
}

pub struct Memory {
    object: Owned<Buffer<u8>>,
    bytes: usize,
}

impl Memory {
    pub fn create_buffer(context: &Context, request: &BufferRequest) -> Result<Self> {
        let flags = MEMORY_FLAGS.to_opencl(request.flags.0);
        let host = match request.host {
            Some(host) => host.slice(0, request.bytes)?.start().as_ptr(),
            None => null_mut(),
        };
        // SAFETY: `host` is null or a region of the buffer's size, which the SDK vouches for as
        // long as the request's own flags need it.
        unsafe { Self::create_raw_buffer(context, flags, request.bytes, host) }
    }

    /// A buffer that starts as a copy of `contents`.
    pub fn from_contents(context: &Context, contents: &[u8]) -> Result<Self> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
        let host = contents.as_ptr().cast_mut().cast();
        // SAFETY: with these flags the driver only reads the slice, and only during the call.
        unsafe { Self::create_raw_buffer(context, flags, contents.len(), host) }
    }

    /// # Safety
    ///
    /// `host` must be null, or have `bytes` bytes that are valid for what `flags` say.
    unsafe fn create_raw_buffer(
        context: &Context,
        flags: cl_mem_flags,
        bytes: usize,
        host: *mut c_void,
    ) -> Result<Self> {
        // SAFETY: by this function's contract `host` suits the flags and the size.
        let buffer = unsafe { Buffer::create(&context.object, flags, bytes, host) };
        let buffer = buffer.check("clCreateBuffer")?;
        // SAFETY: opencl3 has just created the buffer.
        let object = unsafe { Owned::from_created(buffer) };
        Ok(Self { object, bytes })
    }

    pub fn create_image(context: &Context, request: &ImageRequest) -> Result<Self> {
        let flags = MEMORY_FLAGS.to_opencl(request.flags.0);
        let format = cl_image_format {
            image_channel_order: CHANNEL_ORDERS.to_opencl(request.format.channelOrder.0),
            image_channel_data_type: CHANNEL_TYPES.to_opencl(request.format.channelType.0),
        };
        let no_such_format = || {
            error!(
                UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
                "this OpenCL driver has no images of {:?} and {:?}",
                request.format.channelOrder,
                request.format.channelType
            )
        };
        // NVIDIA's driver has no format of three channels. It makes such an image anyway, and then
        // fails at its first use or reads other pixels.
        let order = format.image_channel_order;
        if [CL_RGB, CL_RGBx].contains(&order)
            && !context.readable_channel_orders()?.contains(&order)
        {
            return Err(no_such_format());
        }
        let shape = request.shape;
        let description = cl_image_desc {
            image_type: IMAGE_TYPES.to_opencl(shape.r#type.0),
            image_width: shape.width,
            image_height: shape.height,
            image_depth: shape.depth,
            image_array_size: shape.arraySize,
            image_row_pitch: shape.rowPitch,
            image_slice_pitch: shape.slicePitch,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        let host = request.host.unwrap_or_default().as_ptr();
        // SAFETY: an `ImageRequest` proves that `host` goes with its flags, format and shape.
        let raw =
            unsafe { cl3::memory::create_image(context.raw(), flags, &format, &description, host) };
        // The SDK has checked the size, which is PoCL's other reason for this code.
        if raw == Err(CL_INVALID_OPERATION) {
            return Err(no_such_format());
        }
        let raw = raw.check("clCreateImage")?;
        // SAFETY: the driver has just created the image.
        Self::with_queried_size(unsafe { Owned::from_raw(raw) })
    }

    pub fn import(native: NativeHandle<ur_mem_handle_t>) -> Result<Self> {
        Self::with_queried_size(Owned::import(native)?)
    }

    fn with_queried_size(object: Owned<Buffer<u8>>) -> Result<Self> {
        let bytes = object.size().check("clGetMemObjectInfo")?;
        Ok(Self { object, bytes })
    }

    /// Only the flags that say how kernels may use it count, as it inherits the others.
    pub fn create_sub_buffer(
        &self,
        flags: ur_mem_flags_t,
        offset: usize,
        bytes: usize,
    ) -> Result<Self> {
        let access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
        let flags = MEMORY_FLAGS.to_opencl(flags.0) & access;
        // SAFETY: the buffer is live, and the driver checks that the range lies inside it.
        let buffer = unsafe { self.object.create_sub_buffer(flags, offset, bytes) };
        let buffer = buffer.check("clCreateSubBuffer")?;
        // SAFETY: opencl3 has just created the sub-buffer.
        let object = unsafe { Owned::from_created(buffer) };
        Ok(Self { object, bytes })
    }

    #[inline]
    pub(super) fn raw(&self) -> cl_mem {
        self.object.raw()
    }

    pub fn native_handle(&self) -> usize {
        self.object.native()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn query_image(&self, query: cl_image_info) -> Result<Info> {
        let bytes = cl3::memory::get_image_data(self.raw(), query);
        Ok(Info(bytes.check("clGetImageInfo")?))
    }
}
