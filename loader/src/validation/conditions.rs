//! The conditions that the table's `early` and `require` lines name.
//!
//! Each is defined in the table by a sentence and a result code, and here by a function of the same
//! name. Conditions on an object's state, such as a program being built, are every adapter's own to
//! check.
//!
//! # Safety
//! The `unsafe` ones ask the adapter about their handles, which must be live.

use super::argument::{Address, Named, Outcome, require};
use super::bounds::Pitches;
use super::queries;
use ur_api::*;

// Sizes, patterns and pitches.

pub fn nonzero<T: Default + PartialEq>(argument: Named<T>) -> Outcome {
    require!(argument.value != T::default(), "{} is 0", argument.name);
    Ok(())
}

pub fn at_least(number: Named<usize>, least: Named<usize>) -> Outcome {
    let holds = number.value >= least.value;
    require!(holds, "{} is less than {}", number.name, least.name);
    Ok(())
}

pub fn multiple_of(number: Named<usize>, unit: Named<usize>) -> Outcome {
    let holds = number.value.is_multiple_of(unit.value);
    require!(holds, "{} is not a multiple of {}", number.name, unit.name);
    Ok(())
}

pub fn power_of_two(Named { name, value }: Named<usize>) -> Outcome {
    let holds = value.is_power_of_two();
    require!(holds, "{name} is {value}, which is not a power of two");
    Ok(())
}

pub fn whole_patterns(size: Named<usize>, pattern_size: Named<usize>) -> Outcome {
    patterns_fill(size.value, pattern_size.value)
}

pub fn whole_patterns_2d(
    width: Named<usize>,
    height: Named<usize>,
    pattern_size: Named<usize>,
) -> Outcome {
    patterns_fill(width.value.saturating_mul(height.value), pattern_size.value)
}

fn patterns_fill(bytes: usize, pattern_size: usize) -> Outcome {
    require!(
        bytes.is_multiple_of(pattern_size),
        "{bytes} bytes are no whole number of patterns of {pattern_size}"
    );
    Ok(())
}

pub fn not_empty(region: Named<ur_rect_region_t>) -> Outcome {
    let sides = [region.value.width, region.value.height, region.value.depth];
    require!(!sides.contains(&0), "the region is empty");
    Ok(())
}

pub fn pitches_fit(
    region: Named<ur_rect_region_t>,
    row_pitch: Named<usize>,
    slice_pitch: Named<usize>,
) -> Outcome {
    let region = region.value;
    let Pitches { row, slice } = Pitches::new(region, row_pitch.value, slice_pitch.value);
    require!(
        row >= region.width,
        "{} is less than the region's width",
        row_pitch.name
    );
    require!(
        slice >= row.saturating_mul(region.height) && slice.is_multiple_of(row),
        "{} is not whole rows, enough for the region's height",
        slice_pitch.name
    );
    Ok(())
}

// Lists and their lengths.

pub fn either(one: Named<Address>, other: Named<Address>) -> Outcome {
    let holds = !one.value.is_null() || !other.value.is_null();
    require!(holds, "{} and {} are both null", one.name, other.name);
    Ok(())
}

pub fn both_or_neither(list: Named<Address>, count: Named<u32>) -> Outcome {
    let holds = list.value.is_null() == (count.value == 0);
    require!(holds, "pass {} and its length, or neither", list.name);
    Ok(())
}

pub fn room_for_list(list: Named<Address>, room: Named<u32>) -> Outcome {
    let holds = list.value.is_null() || room.value != 0;
    require!(holds, "there is a list, but room for 0 entries");
    Ok(())
}

pub fn list_for_room(list: Named<Address>, room: Named<u32>) -> Outcome {
    let holds = room.value == 0 || !list.value.is_null();
    require!(holds, "{} is null, but {} is not 0", list.name, room.name);
    Ok(())
}

pub fn room_for_answer(answer: Named<Address>, room: Named<usize>) -> Outcome {
    if answer.value.is_null() {
        return Ok(());
    }
    nonzero(room)
}

// Queues and events.

pub unsafe fn no_failed_event(events: &[ur_event_handle_t]) -> Outcome {
    for &event in events {
        // SAFETY: each of the events is live.
        let status = unsafe { queries::event_status(event) };
        let has_failed = status == Some(UR_EVENT_STATUS_ERROR);
        require!(!has_failed, "the command of {event:?} has failed");
    }
    Ok(())
}

pub fn consistent_queue_flags(properties: Option<&ur_queue_properties_t>) -> Outcome {
    const OPPOSITES: [[ur_queue_flags_t; 2]; 2] = [
        [UR_QUEUE_FLAG_PRIORITY_LOW, UR_QUEUE_FLAG_PRIORITY_HIGH],
        [
            UR_QUEUE_FLAG_SUBMISSION_BATCHED,
            UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
        ],
    ];
    let Some(properties) = properties else {
        return Ok(());
    };
    for [one, other] in OPPOSITES {
        let has_both = properties.flags.contains(one | other);
        require!(!has_both, "choose {one:?} or {other:?}");
    }
    Ok(())
}

// Launches and programs.

pub fn dimensions(count: Named<u32>) -> Outcome {
    one_to_three(count.value)
}

pub fn updated_dimensions(
    updates: &[ur_exp_command_buffer_update_kernel_launch_desc_t],
) -> Outcome {
    for update in updates {
        one_to_three(update.newWorkDim)?;
    }
    Ok(())
}

fn one_to_three(dimensions: u32) -> Outcome {
    let holds = (1..=3).contains(&dimensions);
    require!(holds, "a range has 1, 2 or 3 dimensions, not {dimensions}");
    Ok(())
}

pub fn global_sizes(sizes: &[usize]) -> Outcome {
    require!(!sizes.contains(&0), "a global size is 0");
    Ok(())
}

pub fn local_sizes(sizes: &[usize]) -> Outcome {
    require!(!sizes.contains(&0), "a local size is 0");
    Ok(())
}

pub fn not_an_alternative(
    kernel: Named<ur_kernel_handle_t>,
    alternatives: &[ur_kernel_handle_t],
) -> Outcome {
    let holds = !alternatives.contains(&kernel.value);
    require!(holds, "the kernel is among its own alternatives");
    Ok(())
}

pub fn metadata_has_length(properties: Option<&ur_program_properties_t>) -> Outcome {
    if let Some(properties) = properties {
        let holds = properties.pMetadatas.is_null() || properties.count != 0;
        require!(holds, "pMetadatas is not null, but its length is 0");
    }
    Ok(())
}

pub fn constants_have_values(constants: &[ur_specialization_constant_info_t]) -> Outcome {
    let holds = constants.iter().all(|constant| !constant.pValue.is_null());
    require!(holds, "a specialization constant has no value");
    Ok(())
}

// USM. Host memory names no device, so its limits are left to the adapter.

pub unsafe fn has_device_usm(device: Named<ur_device_handle_t>) -> Outcome {
    // SAFETY: the device is live.
    let access = unsafe { queries::device_number(device.value, UR_DEVICE_INFO_USM_DEVICE_SUPPORT) };
    require!(access != Some(0), "the device has no device USM");
    Ok(())
}

pub unsafe fn has_shared_usm(device: Named<ur_device_handle_t>) -> Outcome {
    let kinds = [
        UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT,
        UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT,
    ];
    // SAFETY: the device is live.
    let access = kinds.map(|kind| unsafe { queries::device_number(device.value, kind) });
    require!(access != [Some(0); 2], "the device has no shared USM");
    Ok(())
}

pub fn valid_alignment(description: Option<&ur_usm_desc_t>) -> Outcome {
    let alignment = description.map_or(0, |description| description.align);
    let holds = alignment == 0 || alignment.is_power_of_two();
    require!(holds, "the alignment {alignment} is not a power of two");
    Ok(())
}

pub fn allocates_something(size: Named<usize>) -> Outcome {
    require!(size.value != 0, "the size is 0");
    Ok(())
}

pub unsafe fn device_can_allocate(
    device: Named<ur_device_handle_t>,
    size: Named<usize>,
) -> Outcome {
    // SAFETY: the device is live.
    let most = unsafe { queries::device_number(device.value, UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE) };
    if let Some(most) = most {
        let holds = size.value as u64 <= most;
        require!(holds, "one allocation can have {most} bytes");
    }
    Ok(())
}

// Buffers and images.

pub unsafe fn part_of_buffer(
    buffer: Named<ur_mem_handle_t>,
    region: Option<&ur_buffer_region_t>,
) -> Outcome {
    // SAFETY: the buffer is live.
    let whole = unsafe { queries::buffer_size(buffer.value) }.unwrap_or(usize::MAX);
    if let Some(region) = region {
        let holds = region.size != 0 && region.origin.saturating_add(region.size) <= whole;
        require!(holds, "the region is empty, or no part of the buffer");
    }
    Ok(())
}

pub fn plain_image(description: Option<&ur_image_desc_t>, host: Named<Address>) -> Outcome {
    let Some(image) = description else {
        return Ok(());
    };
    let has_pitches = image.rowPitch != 0 || image.slicePitch != 0;
    let is_plain = image.stype == UR_STRUCTURE_TYPE_IMAGE_DESC
        && image.r#type.0 <= UR_MEM_TYPE_IMAGE1D_ARRAY.0
        && image.numMipLevel == 0
        && image.numSamples == 0
        && !(has_pitches && host.value.is_null());
    require!(
        is_plain,
        "pImageDesc needs its stype, a plain image type, no mip levels or samples, and pitches \
         only with pHost"
    );
    Ok(())
}

pub fn image_host_pointer(flags: Named<ur_mem_flags_t>, host: Named<Address>) -> Outcome {
    host_pointer_matches(flags.value, host.value)
}

pub fn buffer_host_pointer(
    flags: Named<ur_mem_flags_t>,
    properties: Option<&ur_buffer_properties_t>,
) -> Outcome {
    let host = properties.map_or(0, |properties| properties.pHost.addr());
    host_pointer_matches(flags.value, Address(host))
}

fn host_pointer_matches(flags: ur_mem_flags_t, host: Address) -> Outcome {
    let wants_host =
        flags.intersects(UR_MEM_FLAG_USE_HOST_POINTER | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER);
    require!(
        wants_host != host.is_null(),
        "pHost goes with the flag USE_HOST_POINTER or ALLOC_COPY_HOST_POINTER"
    );
    Ok(())
}
