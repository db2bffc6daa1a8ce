//! Copies, fills and hints that pass the end of an allocation or a buffer.

use super::objects::room_at;
use crate::dispatch::forward;
use ur_api::call::urMemGetInfo;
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

/// One side of a rectangle copy: `buffer`, `host`, `src` or `dst`. A pitch of 0 is replaced by the packed one.
pub fn pitches(call: Arguments, side: &str, region: ur_rect_region_t) -> Option<[u64; 2]> {
    let given = |name| call.get::<u64>(&format!("{side}{name}"));
    let row = given("RowPitch").map(|row| if row == 0 { region.width } else { row })?;
    Some([
        row,
        given("SlicePitch")
            .map(|slice| if slice == 0 { row.saturating_mul(region.height) } else { slice })?,
    ])
}

/// How far one side of a rectangle copy reaches.
fn rectangle_end(call: Arguments, side: &str) -> Option<u64> {
    let region = call.get::<ur_rect_region_t>("region")?;
    let origin: ur_rect_offset_t =
        ["Origin", "Offset"].into_iter().find_map(|name| call.get(&format!("{side}{name}")))?;
    let [row, slice] = pitches(call, side, region)?;
    let last =
        |start: u64, count: u64, pitch| start.saturating_add(count.saturating_sub(1)).saturating_mul(pitch);
    Some(
        [origin.x, region.width, last(origin.y, region.height, row), last(origin.z, region.depth, slice)]
            .into_iter()
            .fold(0, u64::saturating_add),
    )
}

pub fn check(call: Arguments) -> Result {
    const CODE: ur_result_t = UR_RESULT_ERROR_INVALID_SIZE;
    let number = |name: &str| call.get::<u64>(name);
    for (name, pitch) in POINTERS.into_iter().zip(["dstPitch", "srcPitch", "pitch", "pitch"]) {
        let Some((room, made_by)) = call.get(name).and_then(room_at) else { continue };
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
        let Some(buffer) = call.get(name) else { continue };
        let linear =
            || Some(number("offset").or(number(&format!("{side}Offset")))?.saturating_add(number("size")?));
        let Some(end) = rectangle_end(call, side).or_else(linear) else { continue };
        let mut size = u64::MAX;
        let query = urMemGetInfo {
            hMemory: buffer,
            propName: UR_MEM_INFO_SIZE,
            propSize: 8,
            pPropValue: (&raw mut size).cast(),
            pPropSizeRet: std::ptr::null_mut(),
        };
        // SAFETY: the handle has passed the table's checks.
        unsafe { forward(query) };
        ensure!(end <= size, CODE, "the call reaches {end} bytes into {name}, which has {size}");
    }
    Ok(())
}
