//! The conditions that the table's `bound` lines name: no copy, fill or hint passes the end of an
//! allocation, a buffer or an image.
//!
//! The sizes of allocations come from `objects`, so memory that the layer has not seen being made is
//! never refused. All arithmetic saturates, so that a huge offset cannot wrap into range.
//!
//! # Safety
//! The `unsafe` ones ask the adapter about their handles, which must be live.

use super::argument::{Address, Named, Outcome, require};
use super::objects::{Allocation, allocation_at};
use super::queries;
use ur_api::*;

/// The distances in bytes between the rows, and between the slices, at one end of a box copy.
pub struct Pitches {
    pub row: u64,
    pub slice: u64,
}

impl Pitches {
    /// A pitch of 0 stands for the packed one.
    pub fn new(region: ur_rect_region_t, row: usize, slice: usize) -> Self {
        let row = match row {
            0 => region.width,
            given => given as u64,
        };
        let slice = match slice {
            0 => row.saturating_mul(region.height),
            given => given as u64,
        };
        Self { row, slice }
    }

    /// The offset just behind the last byte of a box.
    fn end(&self, origin: ur_rect_offset_t, region: ur_rect_region_t) -> u64 {
        let last_row = origin.y.saturating_add(region.height.saturating_sub(1));
        let last_slice = origin.z.saturating_add(region.depth.saturating_sub(1));
        (origin.x.saturating_add(region.width))
            .saturating_add(last_row.saturating_mul(self.row))
            .saturating_add(last_slice.saturating_mul(self.slice))
    }
}

pub fn in_allocation(pointer: Named<Address>, size: Named<usize>) -> Outcome {
    match allocation_at(pointer.value.0) {
        Some(allocation) => has_room(&allocation, pointer.name, size.value as u64),
        None => Ok(()),
    }
}

pub fn rows_in_allocation(
    pointer: Named<Address>,
    pitch: Named<usize>,
    width: Named<usize>,
    height: Named<usize>,
) -> Outcome {
    let Some(allocation) = allocation_at(pointer.value.0) else {
        return Ok(());
    };
    // The header holds this against the whole allocation, so that a copy may start in the middle of
    // a row.
    let area = pitch.value.saturating_mul(height.value);
    require!(
        area <= allocation.bytes,
        "{} times height is {area} bytes, and the allocation at {} has {}; it came from {}",
        pitch.name,
        pointer.name,
        allocation.bytes,
        allocation.made_by
    );
    let Some(last_row) = height.value.checked_sub(1) else {
        return Ok(());
    };
    let end = (pitch.value.saturating_mul(last_row)).saturating_add(width.value);
    has_room(&allocation, pointer.name, end as u64)
}

pub fn box_in_allocation(
    pointer: Named<Address>,
    origin: Named<ur_rect_offset_t>,
    region: Named<ur_rect_region_t>,
    row_pitch: Named<usize>,
    slice_pitch: Named<usize>,
) -> Outcome {
    let Some(allocation) = allocation_at(pointer.value.0) else {
        return Ok(());
    };
    let pitches = Pitches::new(region.value, row_pitch.value, slice_pitch.value);
    let end = pitches.end(origin.value, region.value);
    has_room(&allocation, pointer.name, end)
}

fn has_room(allocation: &Allocation, name: &str, bytes: u64) -> Outcome {
    let Allocation { room, made_by, .. } = allocation;
    require!(
        bytes <= *room as u64,
        "{bytes} bytes from {name} pass the end of its allocation, which is {room} on; it came \
         from {made_by}"
    );
    Ok(())
}

pub unsafe fn in_buffer(
    buffer: Named<ur_mem_handle_t>,
    offset: Named<usize>,
    size: Named<usize>,
) -> Outcome {
    let end = offset.value.saturating_add(size.value);
    // SAFETY: the buffer is live.
    unsafe { buffer_reaches(buffer, end as u64) }
}

pub unsafe fn box_in_buffer(
    buffer: Named<ur_mem_handle_t>,
    origin: Named<ur_rect_offset_t>,
    region: Named<ur_rect_region_t>,
    row_pitch: Named<usize>,
    slice_pitch: Named<usize>,
) -> Outcome {
    let pitches = Pitches::new(region.value, row_pitch.value, slice_pitch.value);
    // SAFETY: the buffer is live.
    unsafe { buffer_reaches(buffer, pitches.end(origin.value, region.value)) }
}

unsafe fn buffer_reaches(buffer: Named<ur_mem_handle_t>, end: u64) -> Outcome {
    // SAFETY: the buffer is live.
    if let Some(size) = unsafe { queries::buffer_size(buffer.value) } {
        require!(
            end <= size as u64,
            "the call reaches {end} bytes into {}, which has {size}",
            buffer.name
        );
    }
    Ok(())
}

pub unsafe fn in_image(
    image: Named<ur_mem_handle_t>,
    origin: Named<ur_rect_offset_t>,
    region: Named<ur_rect_region_t>,
) -> Outcome {
    // SAFETY: the image is live.
    let Some(extent) = (unsafe { queries::image_extent(image.value) }) else {
        return Ok(());
    };
    let start = [origin.value.x, origin.value.y, origin.value.z];
    let size = [region.value.width, region.value.height, region.value.depth];
    let [start, size] = [start, size].map(|axes| axes.map(|pixels| pixels as usize));
    check::image_region(start, size, extent).map_err(|error| error.to_string())
}
