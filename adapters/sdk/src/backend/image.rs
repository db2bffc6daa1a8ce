//! The shape and the format of an image, once they are known to make sense.
//!
//! A description from the program has numbers that its type does not use, and they may be anything.
//! An [`ImageShape`] has none. Whether a device can hold the image is the back end's to say.

use crate::{Reply, Result};
use ur_api::*;

const CUBE_FACES: usize = 6;

/// An image's type, size and format.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ImageShape {
    /// Any type that the API defines.
    pub kind: ur_mem_type_t,
    /// The pixels in a row, which is never 0.
    pub width: usize,
    /// The rows, or 0 for a line or an array of lines.
    pub height: usize,
    /// The slices of a volume, and otherwise 0.
    pub depth: usize,
    /// The layers of an array or the faces of a cubemap, and otherwise 0.
    pub layers: usize,
    /// The levels of a mipmap, and otherwise 1.
    pub levels: u32,
    /// The order of the channels.
    pub order: ur_image_channel_order_t,
    /// The type of the channels, which goes with that order.
    pub channel_type: ur_image_channel_type_t,
    /// The size of a pixel.
    pub pixel_bytes: usize,
}

impl ImageShape {
    /// Checks a format and a description. The pitches are no part of a shape.
    pub fn new(format: &ur_image_format_t, description: &ur_image_desc_t) -> Result<Self> {
        let &ur_image_desc_t {
            r#type: kind,
            width,
            height,
            depth,
            arraySize: layers,
            ..
        } = description;
        let used = match kind {
            UR_MEM_TYPE_IMAGE1D => [None, None, None],
            UR_MEM_TYPE_IMAGE1D_ARRAY => [None, None, Some(layers)],
            UR_MEM_TYPE_IMAGE2D | UR_MEM_TYPE_IMAGE_GATHER_EXP => [Some(height), None, None],
            UR_MEM_TYPE_IMAGE2D_ARRAY => [Some(height), None, Some(layers)],
            UR_MEM_TYPE_IMAGE_CUBEMAP_EXP => [Some(height), None, Some(CUBE_FACES)],
            UR_MEM_TYPE_IMAGE3D => [Some(height), Some(depth), None],
            _ => {
                let code = UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR;
                return Err(error!(code, "{kind:?} is no type of image"));
            }
        };
        ensure!(
            description.numSamples <= 1,
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "no image has several samples in a pixel; set numSamples to 0"
        );
        let pixel_bytes = check::pixel_bytes(format)?;
        ensure!(
            width != 0 && !used.contains(&Some(0)),
            UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
            "a {kind:?} cannot have the width {width}, the height {height}, the depth {depth} and \
             {layers} layers, since it needs one that is 0"
        );
        ensure!(
            kind != UR_MEM_TYPE_IMAGE_CUBEMAP_EXP || (width == height && layers <= CUBE_FACES),
            UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
            "a cubemap has six square faces, not {layers} of {width} by {height}"
        );

        let [height, depth, layers] = used.map(Option::unwrap_or_default);
        let most_levels = 1 + width.max(height).max(depth).ilog2();
        let levels = description.numMipLevel.max(1);
        ensure!(
            levels <= most_levels,
            UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
            "a mipmap of this size has at most {most_levels} levels, not {levels}"
        );
        Ok(Self {
            kind,
            width,
            height,
            depth,
            layers,
            levels,
            order: format.channelOrder,
            channel_type: format.channelType,
            pixel_bytes,
        })
    }

    /// The pixels in a row, the rows in a slice, and the slices or layers. None is 0.
    pub fn extent(&self) -> [usize; 3] {
        [self.width, self.height, self.depth.max(self.layers)].map(|size| size.max(1))
    }

    /// The size of the pixels of the first level with no gaps, or the largest number if that is more.
    pub fn bytes(&self) -> usize {
        let extent = self.extent().into_iter();
        extent.fold(self.pixel_bytes, usize::saturating_mul)
    }

    /// The shape of one level of a mipmap.
    pub fn level(&self, level: u32) -> Self {
        let halved = |size: usize| match size {
            0 => 0,
            _ => size.checked_shr(level).unwrap_or(0).max(1),
        };
        Self {
            width: halved(self.width),
            height: halved(self.height),
            depth: halved(self.depth),
            levels: 1,
            ..*self
        }
    }

    /// Answers a query about an image whose pixels lie as the device sees fit.
    pub fn answer(&self, query: ur_image_info_t, reply: &mut Reply) -> Result {
        let [width, rows, _] = self.extent();
        let row_pitch = width * self.pixel_bytes;
        let has_slices = self.depth + self.layers != 0;
        match query {
            UR_IMAGE_INFO_FORMAT => reply.value(ur_image_format_t {
                channelOrder: self.order,
                channelType: self.channel_type,
            }),
            UR_IMAGE_INFO_ELEMENT_SIZE => reply.number(self.pixel_bytes),
            UR_IMAGE_INFO_ROW_PITCH => reply.number(row_pitch),
            UR_IMAGE_INFO_SLICE_PITCH if has_slices => reply.number(row_pitch * rows),
            UR_IMAGE_INFO_WIDTH => reply.number(self.width),
            UR_IMAGE_INFO_HEIGHT => reply.number(self.height),
            UR_IMAGE_INFO_DEPTH => reply.number(self.depth),
            UR_IMAGE_INFO_ARRAY_SIZE => reply.number(self.layers),
            UR_IMAGE_INFO_NUM_MIP_LEVELS if self.levels > 1 => reply.number(self.levels),
            UR_IMAGE_INFO_SLICE_PITCH
            | UR_IMAGE_INFO_NUM_MIP_LEVELS
            | UR_IMAGE_INFO_NUM_SAMPLES => reply.number(0),
            _ => Ok(()),
        }
    }
}
