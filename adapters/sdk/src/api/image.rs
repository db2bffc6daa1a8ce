//! Images: making them, asking about them, and moving their pixels.

use super::enqueue::{Enqueue, enqueue_of};
use super::memory::{self, Memory, MemoryKind};
use super::prelude::*;
use crate::memory::with_retry;
use crate::owned_command::{OwnedCommand, OwnedPixels};
use crate::transfer;
use backend::{Context as _, ImageRequest, ImageShape, Memory as _};

impl<B: Backend> Memory<B> {
    fn ensure_is_image(&self) -> Result {
        ensure!(
            self.kind == MemoryKind::Image,
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "this call takes an image, not a buffer"
        );
        Ok(())
    }

    /// An image's size along the three axes of a region, if the back end tells.
    fn image_extent(&self) -> Option<[usize; 3]> {
        check::image_extent(|query| {
            Reply::size(&query, |reply| self.backend.image_info(query, reply)).ok()
        })
    }
}

impl<'a, B: Backend> Enqueue<'a, B> {
    /// Looks up an image, and checks that a region lies inside it.
    fn pixels(
        &self,
        handle: Input<'a, ur_mem_handle_t>,
        origin: ur_rect_offset_t,
        size: [usize; 3],
    ) -> Result<OwnedPixels<B>> {
        let image = self.memory(handle)?;
        image.ensure_is_image()?;
        transfer::ensure_not_empty(size)?;
        let origin = transfer::position(origin);
        if let Some(extent) = image.image_extent() {
            check::image_region(origin, size, extent)?;
        }
        let image = image.share();
        Ok(OwnedPixels { image, origin })
    }
}

/// A device that states no limit is left to its back end.
fn ensure_some_device_holds<B: Backend>(context: &Context<B>, shape: &ImageShape) -> Result {
    let limits = match shape.kind {
        UR_MEM_TYPE_IMAGE3D => [
            UR_DEVICE_INFO_IMAGE3D_MAX_WIDTH,
            UR_DEVICE_INFO_IMAGE3D_MAX_HEIGHT,
            UR_DEVICE_INFO_IMAGE3D_MAX_DEPTH,
        ],
        _ => [
            UR_DEVICE_INFO_IMAGE2D_MAX_WIDTH,
            UR_DEVICE_INFO_IMAGE2D_MAX_HEIGHT,
            UR_DEVICE_INFO_IMAGE_MAX_ARRAY_SIZE,
        ],
    };
    for (size, limit) in shape.extent().into_iter().zip(limits) {
        let of_each = context.devices.iter().map(|device| device.number(limit));
        let most = of_each.max().unwrap_or(0);
        ensure!(
            most == 0 || size as u64 <= most,
            UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
            "the image is too large: {size} is more than the {limit:?} of {most}"
        );
    }
    Ok(())
}

pub fn create<B: Backend>(call: &Checked<urMemImageCreate>) -> Result {
    let context = call.hContext().object::<B>()?;
    let shape = call.pImageDesc().required()?;
    let has_pitches = shape.rowPitch != 0 || shape.slicePitch != 0;
    ensure!(
        shape.stype == UR_STRUCTURE_TYPE_IMAGE_DESC
            && shape.r#type.0 <= UR_MEM_TYPE_IMAGE1D_ARRAY.0
            && shape.numMipLevel == 0
            && shape.numSamples == 0
            && !(has_pitches && call.pHost.is_null()),
        UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "pImageDesc needs its stype, a plain image type, no mip levels or samples, and pitches \
         only with pHost"
    );
    let host = memory::host_memory(call.flags, call.pHost)?;
    let format = call.pImageFormat().required()?;
    ensure!(
        format.channelOrder.name().is_some() && format.channelType.name().is_some(),
        UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
        "ur_api.h defines no image format of {:?} and {:?}",
        format.channelOrder,
        format.channelType
    );
    // Drivers refuse these with various codes and no reason, or not at all.
    let checked = ImageShape::new(format, shape)?;
    ensure_some_device_holds(context, &checked)?;
    let pixel_bytes = checked.pixel_bytes;
    ensure!(
        shape.rowPitch == 0 || shape.rowPitch / pixel_bytes >= shape.width,
        UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "a row pitch of {} bytes has no room for {} pixels of {pixel_bytes}",
        shape.rowPitch,
        shape.width
    );

    let request = ImageRequest {
        flags: call.flags,
        format,
        shape,
        host,
    };
    let images = context.backend().images()?;
    let image = with_retry(|| images.create_image(&request))?;
    let handle = Memory::publish(context, image, MemoryKind::Image, call.flags);
    call.phMem().set(handle);
    Ok(())
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urMemImageCreateWithNativeHandle>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    let format = call.pImageFormat().required()?;
    let shape = call.pImageDesc().required()?;
    let native = Memory::native_to_import(context, call.hNativeMem(), call.pProperties())?;
    let imports = context.backend().imports()?;
    let image = imports.import_image(native, format, shape)?;
    let handle = Memory::publish(context, image, MemoryKind::Image, UR_MEM_FLAG_READ_WRITE);
    call.phMem().set(handle);
    Ok(())
}

pub fn get_info<B: Backend>(call: &Checked<urMemImageGetInfo>) -> Result {
    let image = call.hMemory().object::<B>()?;
    image.ensure_is_image()?;
    answer!(call, |reply| image.backend.image_info(call.propName, reply))
}

pub fn read<B: Backend>(call: &Checked<urEnqueueMemImageRead>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingRead);
    let size = transfer::region_size(call.region);
    let command = OwnedCommand::ImageTransfer {
        image: enqueue.pixels(call.hImage(), call.origin, size)?,
        size,
        host: call.pDst().memory(),
        pitches: [call.rowPitch, call.slicePitch],
        to_host: true,
    };
    enqueue.submit_chain(UR_COMMAND_MEM_IMAGE_READ, &[command])
}

pub fn write<B: Backend>(call: &Checked<urEnqueueMemImageWrite>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingWrite);
    let size = transfer::region_size(call.region);
    let command = OwnedCommand::ImageTransfer {
        image: enqueue.pixels(call.hImage(), call.origin, size)?,
        size,
        host: call.pSrc().memory(),
        pitches: [call.rowPitch, call.slicePitch],
        to_host: false,
    };
    enqueue.submit_chain(UR_COMMAND_MEM_IMAGE_WRITE, &[command])
}

pub fn copy<B: Backend>(call: &Checked<urEnqueueMemImageCopy>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let size = transfer::region_size(call.region);
    let command = OwnedCommand::ImageCopy {
        to: enqueue.pixels(call.hImageDst(), call.dstOrigin, size)?,
        from: enqueue.pixels(call.hImageSrc(), call.srcOrigin, size)?,
        size,
    };
    enqueue.submit_chain(UR_COMMAND_MEM_IMAGE_COPY, &[command])
}
