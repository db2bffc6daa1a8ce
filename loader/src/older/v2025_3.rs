//! The functions whose signatures oneAPI 2026.0 changed, in their 2025.3 form.
//!
//! # Safety
//! Each is a function of the C API, whose caller vouches for its arguments.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

use crate::dispatch::enter;
use std::ffi::{c_char, c_void};
use std::sync::atomic::Ordering::Relaxed;
use ur_api::*;

#[unsafe(no_mangle)]
unsafe extern "C" fn ur_2025_3_urLoaderInit(
    device_flags: ur_device_init_flags_t,
    hLoaderConfig: ur_loader_config_handle_t,
) -> ur_result_t {
    crate::release::SERVES_2025_3.store(true, Relaxed);
    enter(call::urLoaderInit {
        device_flags,
        hLoaderConfig,
    })
}

/// Defines a function that passes its arguments on, with values for those that were added.
macro_rules! with_added {
    ($export:ident = $name:ident($($field:ident: $ty:ty),*) + $added:ident: $value:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $export($($field: $ty),*) -> ur_result_t {
            enter(call::$name { $($field,)* $added: $value })
        }
    };
}

with_added!(ur_2025_3_urProgramBuildExp = urProgramBuildExp(
    hProgram: ur_program_handle_t, numDevices: u32, phDevices: *mut ur_device_handle_t, pOptions: *const c_char
) + flags: ur_exp_program_flags_t::NONE);

with_added!(ur_2025_3_urProgramCompileExp = urProgramCompileExp(
    hProgram: ur_program_handle_t, numDevices: u32, phDevices: *mut ur_device_handle_t, pOptions: *const c_char
) + flags: ur_exp_program_flags_t::NONE);

with_added!(ur_2025_3_urProgramLinkExp = urProgramLinkExp(
    hContext: ur_context_handle_t, numDevices: u32, phDevices: *mut ur_device_handle_t, count: u32,
    phPrograms: *const ur_program_handle_t, pOptions: *const c_char, phProgram: *mut ur_program_handle_t
) + flags: ur_exp_program_flags_t::NONE);

with_added!(ur_2025_3_urBindlessImagesImageCopyExp = urBindlessImagesImageCopyExp(
    hQueue: ur_queue_handle_t, pSrc: *const c_void, pDst: *mut c_void,
    pSrcImageDesc: *const ur_image_desc_t, pDstImageDesc: *const ur_image_desc_t,
    pSrcImageFormat: *const ur_image_format_t, pDstImageFormat: *const ur_image_format_t,
    pCopyRegion: *mut ur_exp_image_copy_region_t, imageCopyFlags: ur_exp_image_copy_flags_t,
    numEventsInWaitList: u32, phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t
) + imageCopyInputTypes: copy_kind(imageCopyFlags, pSrcImageDesc, pDstImageDesc));

/// In 2025.3, linear device memory is told from an image by having a row pitch.
unsafe fn copy_kind(
    direction: ur_exp_image_copy_flags_t,
    from: *const ur_image_desc_t,
    to: *const ur_image_desc_t,
) -> ur_exp_image_copy_input_types_t {
    let is_linear = |side: *const ur_image_desc_t, on_host| {
        direction.intersects(on_host | UR_EXP_IMAGE_COPY_FLAG_HOST_TO_HOST)
            || side.as_ref().is_some_and(|side| side.rowPitch != 0)
    };
    match (
        is_linear(from, UR_EXP_IMAGE_COPY_FLAG_HOST_TO_DEVICE),
        is_linear(to, UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_HOST),
    ) {
        (true, true) => UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_MEM,
        (true, false) => UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_IMAGE,
        (false, true) => UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_MEM,
        (false, false) => UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_IMAGE,
    }
}

/// `ur_kernel_launch_property_t`, which became a `pNext` chain.
#[repr(C)]
struct LaunchProperty {
    id: u32,
    value: LaunchValue,
}

#[repr(C)]
union LaunchValue {
    switch: i32,
    cluster: [u32; 3],
    bytes: usize,
}

impl LaunchProperty {
    const IGNORE: u32 = 0;
    const COOPERATIVE: u32 = 1;
    const CLUSTER_DIMENSION: u32 = 2;
    const WORK_GROUP_MEMORY: u32 = 3;
    const OPPORTUNISTIC_QUEUE_SERIALIZE: u32 = 4;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ur_2025_3_urEnqueueKernelLaunch(
    hQueue: ur_queue_handle_t,
    hKernel: ur_kernel_handle_t,
    workDim: u32,
    pGlobalWorkOffset: *const usize,
    pGlobalWorkSize: *const usize,
    pLocalWorkSize: *const usize,
    count: u32,
    properties: *const LaunchProperty,
    numEventsInWaitList: u32,
    phEventWaitList: *const ur_event_handle_t,
    phEvent: *mut ur_event_handle_t,
) -> ur_result_t {
    if count != 0 && properties.is_null() {
        return error!(
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "launchPropList is null, but its length is not 0"
        )
        .report();
    }
    let mut first = ur_kernel_launch_ext_properties_t::empty();
    let (mut cluster, mut scratch) = (None, None);
    for LaunchProperty { id, value } in (0..count as usize).map(|index| &*properties.add(index)) {
        match *id {
            LaunchProperty::IGNORE => {}
            LaunchProperty::COOPERATIVE => {
                first.flags =
                    first.flags | UR_KERNEL_LAUNCH_FLAG_COOPERATIVE.when(value.switch != 0)
            }
            LaunchProperty::OPPORTUNISTIC_QUEUE_SERIALIZE => {
                first.flags = first.flags
                    | UR_KERNEL_LAUNCH_FLAG_OPPORTUNISTIC_QUEUE_SERIALIZE.when(value.switch != 0);
            }
            LaunchProperty::CLUSTER_DIMENSION => {
                cluster
                    .insert(ur_kernel_launch_cluster_property_t::empty())
                    .clusterDim = value.cluster;
            }
            LaunchProperty::WORK_GROUP_MEMORY => {
                scratch
                    .insert(ur_kernel_launch_workgroup_property_t::empty())
                    .workgroup_mem_size = value.bytes;
            }
            unknown => {
                return error!(
                    UR_RESULT_ERROR_INVALID_ENUMERATION,
                    "there is no launch property {unknown}"
                )
                .report();
            }
        }
    }
    if let Some(link) = &mut cluster {
        (link.pNext, first.pNext) = (first.pNext, std::ptr::from_mut(link).cast());
    }
    if let Some(link) = &mut scratch {
        (link.pNext, first.pNext) = (first.pNext, std::ptr::from_mut(link).cast());
    }
    enter(call::urEnqueueKernelLaunch {
        hQueue,
        hKernel,
        workDim,
        pGlobalWorkOffset,
        pGlobalWorkSize,
        pLocalWorkSize,
        launchPropList: if count == 0 { std::ptr::null() } else { &first },
        numEventsInWaitList,
        phEventWaitList,
        phEvent,
    })
}
