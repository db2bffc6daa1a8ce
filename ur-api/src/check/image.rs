//! The bounds of an image, which the SDK and the validation layer both check regions against.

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
