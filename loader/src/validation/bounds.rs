//! Copies, fills and hints that pass the end of an allocation, a buffer or an image.

use super::objects::allocation_at;
use ur_api::call::{urMemGetInfo, urMemImageGetInfo};
use ur_api::error::Result;
use ur_api::reflect::Arguments;
use ur_api::*;

/// The arguments that may point into USM.
pub const POINTERS: [&str; 4] = ["pDst", "pSrc", "pMem", "pMemory"];

/// Each argument that names a buffer, and how the names of its offset and pitches start.
const BUFFERS: [(&str, &str); 5] = [
    ("hBuffer", "buffer"),
    ("hBufferSrc", "src"),
    ("hBufferDst", "dst"),
    ("hSrcMem", "src"),
    ("hDstMem", "dst"),
];

/// Each argument that names an image, and the one that says where its region starts.
const IMAGES: [(&str, &str); 3] = [
    ("hImage", "origin"),
    ("hImageSrc", "srcOrigin"),
    ("hImageDst", "dstOrigin"),
];

/// One side of a rectangle copy: `buffer`, `host`, `src` or `dst`. A pitch of 0 is replaced by the packed one.
pub fn pitches(call: Arguments, side: &str, region: ur_rect_region_t) -> Option<[u64; 2]> {
    let given = |name| call.get::<u64>(&format!("{side}{name}"));
    let row = given("RowPitch").map(|row| if row == 0 { region.width } else { row })?;
    Some([
        row,
        given("SlicePitch").map(|slice| {
            if slice == 0 {
                row.saturating_mul(region.height)
            } else {
                slice
            }
        })?,
    ])
}

/// How far one side of a rectangle copy reaches.
fn rectangle_end(call: Arguments, side: &str) -> Option<u64> {
    let region = call.get::<ur_rect_region_t>("region")?;
    let origin: ur_rect_offset_t = ["Origin", "Offset"]
        .into_iter()
        .find_map(|name| call.get(&format!("{side}{name}")))?;
    let [row, slice] = pitches(call, side, region)?;
    let last = |start: u64, count: u64, pitch| {
        start
            .saturating_add(count.saturating_sub(1))
            .saturating_mul(pitch)
    };
    Some(
        [
            origin.x,
            region.width,
            last(origin.y, region.height, row),
            last(origin.z, region.depth, slice),
        ]
        .into_iter()
        .fold(0, u64::saturating_add),
    )
}

pub fn check(call: Arguments) -> Result {
    const CODE: ur_result_t = UR_RESULT_ERROR_INVALID_SIZE;
    let number = |name: &str| call.get::<u64>(name);
    for (name, pitch) in POINTERS
        .into_iter()
        .zip(["dstPitch", "srcPitch", "pitch", "pitch"])
    {
        let Some(found) = call.get(name).and_then(allocation_at) else {
            continue;
        };
        let (room, whole, made_by) = (found.room, found.bytes, &found.made_by);
        // The header holds this against the whole allocation, so that a copy may start in the middle of a row.
        let area = number(pitch)
            .zip(number("height"))
            .map_or(0, |(pitch, height)| pitch.saturating_mul(height));
        ensure!(
            area <= whole as u64,
            CODE,
            "{pitch} times height is {area} bytes, and the allocation at {name} has {whole}; it came from {made_by}"
        );
        let rows = || {
            Some(
                number(pitch)?
                    .saturating_mul(number("height")?.checked_sub(1)?)
                    .saturating_add(number("width")?),
            )
        };
        let bytes = number("size")
            .or(number("count"))
            .or_else(rows)
            .or_else(|| rectangle_end(call, "host"))
            .unwrap_or(0);
        ensure!(
            bytes <= room as u64,
            CODE,
            "{bytes} bytes from {name} pass the end of its allocation, which is {room} on; it came from {made_by}"
        );
    }
    for (name, side) in BUFFERS {
        let Some(buffer) = call.get(name) else {
            continue;
        };
        let linear = || {
            Some(
                number("offset")
                    .or(number(&format!("{side}Offset")))?
                    .saturating_add(number("size")?),
            )
        };
        let Some(end) = rectangle_end(call, side).or_else(linear) else {
            continue;
        };
        let size = ask!(urMemGetInfo {
            hMemory: buffer,
            propName: UR_MEM_INFO_SIZE
        })
        .unwrap_or(u64::MAX);
        ensure!(
            end <= size,
            CODE,
            "the call reaches {end} bytes into {name}, which has {size}"
        );
    }
    IMAGES
        .into_iter()
        .try_for_each(|(image, origin)| check_image(call, image, origin))
}

fn check_image(call: Arguments, image: &str, origin: &str) -> Result {
    let (Some(image), Some(at), Some(region)) = (
        call.get(image),
        call.get::<ur_rect_offset_t>(origin),
        call.get::<ur_rect_region_t>("region"),
    ) else {
        return Ok(());
    };
    let extent = check::image_extent(|query| {
        ask!(urMemImageGetInfo {
            hMemory: image,
            propName: query
        })
    });
    let origin = [at.x, at.y, at.z].map(|n| n as usize);
    let size = [region.width, region.height, region.depth].map(|n| n as usize);
    extent.map_or(Ok(()), |extent| check::image_region(origin, size, extent))
}
