//! The bounds of an image and the size of its pixels, which the SDK and the loader both need.

use crate::*;

/// An image's size along the three axes of a region, from its answers to `ask`.
pub fn image_extent(ask: impl Fn(ur_image_info_t) -> Option<usize>) -> Option<[usize; 3]> {
    let layers = ask(UR_IMAGE_INFO_ARRAY_SIZE).unwrap_or(0).max(1);
    let width = ask(UR_IMAGE_INFO_WIDTH)?;
    let height = ask(UR_IMAGE_INFO_HEIGHT)?;
    let depth = ask(UR_IMAGE_INFO_DEPTH)?;
    Some(match (height, depth) {
        // An image answers 0 for a dimension that it lacks. The layers of an array take the first
        // such axis.
        (0, _) => [width, layers, 1],
        // Some drivers answer 1 instead, which leaves open whether the layers are rows or planes.
        (1, 0 | 1) => [width, layers, layers],
        _ => [width, height, depth.max(layers)],
    })
}

/// Checks that a region lies inside an image of this extent.
pub fn image_region(origin: [usize; 3], size: [usize; 3], extent: [usize; 3]) -> error::Result {
    ensure!(
        (0..3).all(|axis| origin[axis].saturating_add(size[axis]) <= extent[axis]),
        UR_RESULT_ERROR_INVALID_SIZE,
        "the region {size:?} at {origin:?} passes the edge of the image, whose size is {extent:?}"
    );
    Ok(())
}

/// The size of a pixel, or an error if the order and the type of its channels do not go together.
pub fn pixel_bytes(format: &ur_image_format_t) -> error::Result<usize> {
    let order = format.channelOrder;
    let channel_type = format.channelType;
    let channels = match order {
        UR_IMAGE_CHANNEL_ORDER_A
        | UR_IMAGE_CHANNEL_ORDER_R
        | UR_IMAGE_CHANNEL_ORDER_RX
        | UR_IMAGE_CHANNEL_ORDER_INTENSITY
        | UR_IMAGE_CHANNEL_ORDER_LUMINANCE => 1,
        UR_IMAGE_CHANNEL_ORDER_RG | UR_IMAGE_CHANNEL_ORDER_RA | UR_IMAGE_CHANNEL_ORDER_RGX => 2,
        UR_IMAGE_CHANNEL_ORDER_RGB | UR_IMAGE_CHANNEL_ORDER_RGBX => 3,
        _ => 4,
    };
    let bytes = match channel_type {
        _ if order.name().is_none() => None,
        UR_IMAGE_CHANNEL_TYPE_UNORM_INT8 => Some(channels),
        _ if order == UR_IMAGE_CHANNEL_ORDER_SRGBA => None,
        // These types pack all three colours into one number.
        UR_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565 | UR_IMAGE_CHANNEL_TYPE_UNORM_SHORT_555 => {
            (channels == 3).then_some(2)
        }
        UR_IMAGE_CHANNEL_TYPE_INT_101010 => (channels == 3).then_some(4),
        UR_IMAGE_CHANNEL_TYPE_SNORM_INT8
        | UR_IMAGE_CHANNEL_TYPE_SIGNED_INT8
        | UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8 => Some(channels),
        UR_IMAGE_CHANNEL_TYPE_SNORM_INT16
        | UR_IMAGE_CHANNEL_TYPE_UNORM_INT16
        | UR_IMAGE_CHANNEL_TYPE_SIGNED_INT16
        | UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16
        | UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT => Some(2 * channels),
        _ => channel_type.name().map(|_| 4 * channels),
    };
    bytes.ok_or_else(|| {
        error!(
            UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
            "there is no image format of {order:?} and {channel_type:?}"
        )
    })
}
