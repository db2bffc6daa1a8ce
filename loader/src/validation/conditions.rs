//! The conditions that the API puts on the values of arguments, beyond the table's checks.
//!
//! Those that depend on an object's state, such as a program being built, are every adapter's own to check.

#![allow(unsafe_op_in_unsafe_fn)]

use super::bounds::pitches;
use ur_api::call::*;
use ur_api::error::Result;
use ur_api::reflect::Arguments;
use ur_api::*;

const SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_SIZE;
const VALUE: ur_result_t = UR_RESULT_ERROR_INVALID_VALUE;

/// An argument that must not be 0, the functions in whose names one of these parts stands, and the code.
const NOT_ZERO: &[(&str, &[&str], ur_result_t)] = &[
    (
        "pMem",
        &["EnqueueUSMPrefetch", "EnqueueUSMAdvise"],
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
    ),
    ("size", &["USMHostAllocRegister"], VALUE),
    (
        "size",
        &["MemBufferCreate"],
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
    ),
    ("size", &["Fill", "Memcpy", "Prefetch", "Advise"], SIZE),
    ("patternSize", &["Fill"], SIZE),
    ("width", &["Fill2D"], SIZE),
    ("height", &["2D"], SIZE),
    ("dstPitch", &["2D"], SIZE),
    ("srcPitch", &["2D"], SIZE),
    ("length", &["ProgramCreateWithIL"], SIZE),
    ("count", &["Link", "SpecializationConstants"], SIZE),
    ("numDevices", &["ProgramCreateWithBinary"], SIZE),
    ("NumBinaries", &["DeviceSelectBinary"], SIZE),
    ("numKernelUpdates", &["UpdateKernelLaunch"], SIZE),
];

/// The conditions that the header lists ahead of a call's wait lists. They need no pointer to be valid.
pub fn check_ahead_of_wait_lists(call: Arguments) -> Result {
    let name = call.function.name;
    if ["USMFill", "USMMemcpy", "EnqueueUSMPrefetch"]
        .iter()
        .any(|part| name.contains(part))
    {
        sizes(call)?;
    }
    if name.contains("AppendKernelLaunch") {
        dimensions(call.get("workDim"))?;
        let (list, count) = (
            call.get::<usize>("phKernelAlternatives"),
            call.get::<u32>("numKernelAlternatives"),
        );
        ensure!(
            list.map(|list| list == 0) == count.map(|count| count == 0),
            VALUE,
            "pass phKernelAlternatives and its length, or neither"
        );
    }
    Ok(())
}

/// The conditions are checked in the order in which the header lists them.
pub fn check(call: Arguments) -> Result {
    check_ahead_of_wait_lists(call)?;
    // SAFETY: every pointer has passed the table's checks, and is null or valid.
    unsafe {
        queues_and_events(call)?;
        sizes(call)?;
        [lists, allocations, memory_objects, programs, ranges]
            .into_iter()
            .try_for_each(|check| check(call))
    }
}

fn sizes(call: Arguments) -> Result {
    for &(name, functions, code) in NOT_ZERO {
        let is_zero = call.get(name) == Some(0u64) || call.get(name) == Some(0u32);
        ensure!(
            !is_zero
                || !functions
                    .iter()
                    .any(|part| call.function.name.contains(part)),
            code,
            "{name} is 0"
        );
    }
    let has_no_room =
        call.get("propSize") == Some(0usize) && call.get("pPropValue") != Some(0usize);
    ensure!(
        call.function.id != urEventGetProfilingInfo::ID || !has_no_room,
        VALUE,
        "propSize is 0"
    );
    patterns(call)?;
    rectangles(call)
}

fn dimensions(counts: impl IntoIterator<Item = u32>) -> Result {
    for count in counts {
        let code = UR_RESULT_ERROR_INVALID_WORK_DIMENSION;
        ensure!(
            (1..=3).contains(&count),
            code,
            "a range has 1, 2 or 3 dimensions, not {count}"
        );
    }
    Ok(())
}

fn patterns(call: Arguments) -> Result {
    let number = |name| call.get::<u64>(name);
    for name in ["pitch", "dstPitch", "srcPitch"] {
        ensure!(
            number(name)
                .zip(number("width"))
                .is_none_or(|(pitch, width)| pitch >= width),
            SIZE,
            "{name} is less than width"
        );
    }
    let Some(pattern) = number("patternSize") else {
        return Ok(());
    };
    let bytes = number("size")
        .or(number("width")
            .zip(number("height"))
            .map(|(x, y)| x.saturating_mul(y)))
        .unwrap_or(0);
    ensure!(
        bytes.is_multiple_of(pattern),
        SIZE,
        "{bytes} bytes are no whole number of patterns of {pattern}"
    );
    let is_strict =
        [urEnqueueMemBufferFill::ID, urEnqueueUSMFill2D::ID].contains(&call.function.id);
    ensure!(
        !is_strict || pattern.is_power_of_two(),
        SIZE,
        "patternSize is {pattern}, which is not a power of two"
    );
    ensure!(
        !is_strict || number("offset").unwrap_or(0).is_multiple_of(pattern),
        SIZE,
        "offset is not a multiple of patternSize"
    );
    Ok(())
}

fn rectangles(call: Arguments) -> Result {
    let Some(
        region @ ur_rect_region_t {
            width,
            height,
            depth,
        },
    ) = call.get("region")
    else {
        return Ok(());
    };
    ensure!(
        ![width, height, depth].contains(&0),
        SIZE,
        "the region is empty"
    );
    for side in ["buffer", "host", "src", "dst"] {
        let Some([row, slice]) = pitches(call, side, region) else {
            continue;
        };
        ensure!(
            row >= width,
            SIZE,
            "{side}RowPitch is less than the region's width"
        );
        ensure!(
            slice >= row.saturating_mul(height) && slice.is_multiple_of(row),
            SIZE,
            "{side}SlicePitch is not whole rows, enough for the region's height"
        );
    }
    Ok(())
}

unsafe fn pointee<'a, T>(call: Arguments, name: &str) -> Option<&'a T> {
    call.get::<*const std::ffi::c_void>(name)?
        .cast::<T>()
        .as_ref()
}

unsafe fn list<'a, T>(call: Arguments, name: &str, count: &str) -> &'a [T] {
    pointee(call, name).map_or(&[], |first| {
        std::slice::from_raw_parts(first, call.get::<u32>(count).unwrap_or(0) as usize)
    })
}

unsafe fn lists(call: Arguments) -> Result {
    let is_given = |name| call.get::<usize>(name).is_some_and(|pointer| pointer != 0);
    if let Some(room) = call.get::<u32>("NumEntries") {
        let has_list = ["phAdapters", "phPlatforms", "phDevices"]
            .into_iter()
            .any(is_given);
        ensure!(
            room != 0 || !has_list,
            SIZE,
            "there is a list, but room for 0 entries"
        );
        ensure!(
            room == 0 || call.get("phDevices") != Some(0usize),
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "phDevices is null, but NumEntries is not 0"
        );
        ensure!(
            has_list || call.get("pNumPlatforms") != Some(0usize),
            VALUE,
            "phPlatforms and pNumPlatforms are both null"
        );
    }
    let alternatives =
        list::<ur_kernel_handle_t>(call, "phKernelAlternatives", "numKernelAlternatives");
    ensure!(
        call.get("hKernel")
            .is_none_or(|kernel| !alternatives.contains(&kernel)),
        VALUE,
        "the kernel is among its own alternatives"
    );
    Ok(())
}

unsafe fn allocations(call: Arguments) -> Result {
    const USM_SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_USM_SIZE;
    const OPERATION: ur_result_t = UR_RESULT_ERROR_INVALID_OPERATION;
    let Some(device) = call
        .get::<usize>("pUSMDesc")
        .map(|_| call.get::<ur_device_handle_t>("hDevice"))
    else {
        return Ok(());
    };
    // Host memory names no device, so its limits are left to the adapter.
    let ask = |query| -> Option<u64> {
        ask!(urDeviceGetInfo {
            hDevice: device?,
            propName: query
        })
    };
    if call.function.id == urUSMDeviceAlloc::ID {
        ensure!(
            ask(UR_DEVICE_INFO_USM_DEVICE_SUPPORT) != Some(0),
            OPERATION,
            "the device has no device USM"
        );
    }
    let alignment = pointee::<ur_usm_desc_t>(call, "pUSMDesc").map_or(0, |how| how.align);
    ensure!(
        alignment == 0 || alignment.is_power_of_two(),
        VALUE,
        "the alignment {alignment} is not a power of two"
    );
    let bytes = call
        .get::<u64>("size")
        .or(call.get("widthInBytes"))
        .unwrap_or(0);
    ensure!(bytes != 0, USM_SIZE, "the size is 0");
    let most = ask(UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE).unwrap_or(u64::MAX);
    ensure!(
        bytes <= most,
        USM_SIZE,
        "one allocation can have {most} bytes"
    );
    if call.function.id == urUSMSharedAlloc::ID {
        let kinds = [
            UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT,
            UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT,
        ];
        ensure!(
            kinds.map(ask) != [Some(0); 2],
            OPERATION,
            "the device has no shared USM"
        );
    }
    Ok(())
}

unsafe fn memory_objects(call: Arguments) -> Result {
    let host = match call.function.id {
        urMemBufferCreate::ID => {
            pointee::<ur_buffer_properties_t>(call, "pProperties").map_or(0, |how| how.pHost.addr())
        }
        urMemImageCreate::ID => call.get("pHost").unwrap_or(0),
        urMemBufferPartition::ID => {
            let buffer = call.get("hBuffer").unwrap_or_default();
            let whole = ask!(urMemGetInfo {
                hMemory: buffer,
                propName: UR_MEM_INFO_SIZE
            });
            let fits = |part: &ur_buffer_region_t| {
                part.size != 0
                    && part.origin.saturating_add(part.size) <= whole.unwrap_or(usize::MAX)
            };
            ensure!(
                pointee(call, "pRegion").is_none_or(fits),
                UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
                "the region is empty, or no part of the buffer"
            );
            return Ok(());
        }
        _ => return Ok(()),
    };
    let is_plain = |shape: &ur_image_desc_t| {
        shape.stype == UR_STRUCTURE_TYPE_IMAGE_DESC
            && shape.r#type.0 <= UR_MEM_TYPE_IMAGE1D_ARRAY.0
            && (shape.numMipLevel, shape.numSamples) == (0, 0)
            && (host != 0 || (shape.rowPitch, shape.slicePitch) == (0, 0))
    };
    ensure!(
        pointee(call, "pImageDesc").is_none_or(is_plain),
        UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "pImageDesc needs its stype, a plain image type, no mip levels or samples, and pitches only with pHost"
    );
    let flags: ur_mem_flags_t = call.get("flags").unwrap_or_default();
    let wants_host =
        flags.intersects(UR_MEM_FLAG_USE_HOST_POINTER | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER);
    ensure!(
        wants_host == (host != 0),
        UR_RESULT_ERROR_INVALID_HOST_PTR,
        "pHost goes with the flag USE_HOST_POINTER or ALLOC_COPY_HOST_POINTER"
    );
    Ok(())
}

unsafe fn programs(call: Arguments) -> Result {
    let is_creation =
        [urProgramCreateWithIL::ID, urProgramCreateWithBinary::ID].contains(&call.function.id);
    if let Some(how) = is_creation
        .then(|| pointee::<ur_program_properties_t>(call, "pProperties"))
        .flatten()
    {
        ensure!(
            how.pMetadatas.is_null() || how.count != 0,
            SIZE,
            "pMetadatas is not null, but its length is 0"
        );
    }
    let constants = list::<ur_specialization_constant_info_t>(call, "pSpecConstants", "count");
    ensure!(
        constants.iter().all(|constant| !constant.pValue.is_null()),
        VALUE,
        "a specialization constant has no value"
    );
    Ok(())
}

unsafe fn ranges(call: Arguments) -> Result {
    const DIMENSION: ur_result_t = UR_RESULT_ERROR_INVALID_WORK_DIMENSION;
    let updates = list::<ur_exp_command_buffer_update_kernel_launch_desc_t>(
        call,
        "pUpdateKernelLaunch",
        "numKernelUpdates",
    );
    dimensions(
        updates
            .iter()
            .map(|update| update.newWorkDim)
            .chain(call.get("workDim")),
    )?;
    if call.function.id == urEnqueueKernelLaunchWithArgsExp::ID {
        ensure!(
            !list::<usize>(call, "pGlobalWorkSize", "workDim").contains(&0),
            DIMENSION,
            "a global size is 0"
        );
        ensure!(
            !list::<usize>(call, "pLocalWorkSize", "workDim").contains(&0),
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
            "a local size is 0"
        );
    }
    Ok(())
}

unsafe fn queues_and_events(call: Arguments) -> Result {
    if call.function.id == urQueueCreate::ID {
        let flags = pointee::<ur_queue_properties_t>(call, "pProperties")
            .map(|how| how.flags)
            .unwrap_or_default();
        for (one, other) in [
            (UR_QUEUE_FLAG_PRIORITY_LOW, UR_QUEUE_FLAG_PRIORITY_HIGH),
            (
                UR_QUEUE_FLAG_SUBMISSION_BATCHED,
                UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
            ),
        ] {
            ensure!(
                !flags.contains(one | other),
                UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
                "choose {one:?} or {other:?}"
            );
        }
    }
    for &event in list::<ur_event_handle_t>(call, "phEventWaitList", "numEventsInWaitList") {
        let status = ask!(urEventGetInfo {
            hEvent: event,
            propName: UR_EVENT_INFO_COMMAND_EXECUTION_STATUS
        });
        ensure!(
            status != Some(UR_EVENT_STATUS_ERROR),
            UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS,
            "the command of {event:?} has failed"
        );
    }
    Ok(())
}
