//! The one function that copies between bindless images, USM and host memory.
//!
//! Along a row, its region counts bytes. Its other two axes count rows, and slices or layers, and a
//! size of 0 there stands for 1.

use super::ImageMemory;
use crate::api::enqueue::{Enqueue, enqueue_of};
use crate::api::prelude::*;
use crate::api::usm;
use crate::checked::ProgramMemory;
use crate::owned_command::{OwnedCommand, OwnedImageEnd, OwnedPlace};
use crate::transfer::{self, RectSide};
use backend::Context as _;

/// One end of a copy, as the program gives it.
struct GivenEnd<'a> {
    memory: ProgramMemory,
    is_said_to_be_an_image: bool,
    description: &'a ur_image_desc_t,
    format: &'a ur_image_format_t,
    origin: ur_rect_offset_t,
}

impl GivenEnd<'_> {
    /// The loader for oneAPI 2025.3 has to guess which ends are images, and takes a line in USM for
    /// one. So what we know of the memory counts for more than what the call says.
    fn resolve<B: Backend>(&self, queue: &Queue<B>, size: [usize; 3]) -> Result<OwnedImageEnd<B>> {
        let kind = self.description.r#type;
        ensure!(
            kind.name().is_some(),
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "{kind:?} is no type of image"
        );
        let address = self.memory.address();
        let is_image = ImageMemory::find(address.0).is_some()
            || (self.is_said_to_be_an_image && usm::describe(&queue.context, address).is_none());
        if is_image {
            self.in_image(queue, size)
        } else {
            self.in_linear_memory(queue, size)
        }
    }

    fn in_image<B: Backend>(&self, queue: &Queue<B>, size: [usize; 3]) -> Result<OwnedImageEnd<B>> {
        let memory = ImageMemory::look_up(&queue.context, &queue.device, self.memory.address().0)?;
        let shape = &memory.shape;
        ensure!(
            shape.levels == 1,
            UR_RESULT_ERROR_INVALID_VALUE,
            "a copy takes one level of a mipmap; get that with urBindlessImagesMipmapGetLevelExp"
        );
        let origin = transfer::position(self.origin);
        let pixel = shape.pixel_bytes;
        ensure!(
            origin[0].is_multiple_of(pixel) && size[0].is_multiple_of(pixel),
            UR_RESULT_ERROR_INVALID_VALUE,
            "{} bytes from {} are no whole pixels of {pixel} bytes; a region counts a row in bytes",
            size[0],
            origin[0]
        );
        let in_pixels = |[bytes, rows, slices]: [usize; 3]| [bytes / pixel, rows, slices];
        check::image_region(in_pixels(origin), in_pixels(size), shape.extent())
            .map_err(|error| error.with_code(UR_RESULT_ERROR_INVALID_IMAGE_SIZE))?;
        Ok(OwnedImageEnd::Image(memory, origin))
    }

    /// libsycl gives no slice pitch, and for one slice it may describe the other end's rows.
    fn in_linear_memory<B: Backend>(
        &self,
        queue: &Queue<B>,
        size: [usize; 3],
    ) -> Result<OwnedImageEnd<B>> {
        let description = self.description;
        let [width, rows, slices] = size;
        let row_pitch = match description.rowPitch {
            0 => description
                .width
                .saturating_mul(check::pixel_bytes(self.format)?),
            given => given,
        };
        let is_one_row = rows == 1 && self.origin.y == 0;
        let is_one_slice = slices == 1 && self.origin.z == 0;
        let slice_pitch = match description.slicePitch {
            _ if is_one_slice => 0,
            0 => row_pitch.saturating_mul(description.height.max(1)),
            given => given,
        };
        let side = RectSide {
            base: OwnedPlace::Pointer(self.memory),
            origin: self.origin,
            row_pitch: if is_one_row && is_one_slice {
                width
            } else {
                row_pitch
            },
            slice_pitch,
        };
        let as_image_size = |error: Error| error.with_code(UR_RESULT_ERROR_INVALID_IMAGE_SIZE);
        let rect = side.resolve(size).map_err(as_image_size)?;

        let start = self.memory.address();
        if let Some(allocation) = usm::describe(&queue.context, start).filter(|found| found.is_ours)
        {
            let end = rect.end(size).0;
            ensure!(
                end <= allocation.base.0 + allocation.bytes,
                UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
                "the region ends {} bytes from {:#x}, beyond that allocation of USM",
                end - start.0,
                start.0
            );
        }
        Ok(OwnedImageEnd::Linear(rect))
    }
}

pub fn copy<B: Backend>(call: &Checked<urBindlessImagesImageCopyExp>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let queue = enqueue.queue;
    queue.context.backend().bindless_images()?;
    let region = call.pCopyRegion().required()?;
    let [width, rows, slices] = transfer::region_size(region.copyExtent);
    let size = [width, rows.max(1), slices.max(1)];

    let (from_image, to_image) = match call.imageCopyInputTypes {
        UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_IMAGE => (false, true),
        UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_MEM => (true, false),
        UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_IMAGE => (true, true),
        _ => (false, false),
    };
    let kind = match (from_image, to_image) {
        (false, true) => UR_COMMAND_MEM_IMAGE_WRITE,
        (true, false) => UR_COMMAND_MEM_IMAGE_READ,
        _ => UR_COMMAND_MEM_IMAGE_COPY,
    };
    if width == 0 {
        return enqueue.submit(kind, Command::Marker);
    }
    let source = GivenEnd {
        memory: call.pSrc().memory(),
        is_said_to_be_an_image: from_image,
        description: call.pSrcImageDesc().required()?,
        format: call.pSrcImageFormat().required()?,
        origin: region.srcOffset,
    };
    let target = GivenEnd {
        memory: call.pDst().memory(),
        is_said_to_be_an_image: to_image,
        description: call.pDstImageDesc().required()?,
        format: call.pDstImageFormat().required()?,
        origin: region.dstOffset,
    };
    let command = match (target.resolve(queue, size)?, source.resolve(queue, size)?) {
        (OwnedImageEnd::Linear(to), OwnedImageEnd::Linear(from)) => {
            OwnedCommand::CopyRect { to, from, size }
        }
        (to, from) => OwnedCommand::BindlessCopy { to, from, size },
    };
    enqueue.submit_chain(kind, &[command])
}
