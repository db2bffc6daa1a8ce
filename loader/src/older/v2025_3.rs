//! The functions whose signatures oneAPI 2026.0 changed, in their 2025.3 form.
//!
//! Each turns its arguments into the API table's form and enters the loader as any call does. The
//! link step exports `ur_2025_3_urX` as `urX` in [`BUILD_FOR_2025_3`], which must list every
//! function here.
//!
//! # Safety
//! Each export is a function of the C API. Its caller passes pointers and handles that are null or
//! valid as the header of 2025.3 describes them.

#![allow(non_snake_case)]

use crate::dispatch::enter;
use crate::release::OLDER_BUILD;
use std::ffi::{c_char, c_void};
use ur_api::error::Result;
use ur_api::release::oneapi::BUILD_FOR_2025_3;
use ur_api::*;

#[unsafe(no_mangle)]
unsafe extern "C" fn ur_2025_3_urLoaderInit(
    device_flags: ur_device_init_flags_t,
    hLoaderConfig: ur_loader_config_handle_t,
) -> ur_result_t {
    OLDER_BUILD.get_or_init(|| &BUILD_FOR_2025_3);
    let init = call::urLoaderInit {
        device_flags,
        hLoaderConfig,
    };
    // SAFETY: the arguments mean the same in both releases.
    unsafe { enter(init) }
}

/// Defines a function that passes its arguments on, with a value for the one that was added.
macro_rules! with_added {
    ($export:ident = $name:ident($($field:ident: $ty:ty),*) + $added:ident: $value:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $export($($field: $ty),*) -> ur_result_t {
            let call = call::$name { $($field,)* $added: $value };
            // SAFETY: the added argument is no pointer, and the others mean the same in both
            // releases.
            unsafe { enter(call) }
        }
    };
}

with_added!(ur_2025_3_urProgramBuildExp = urProgramBuildExp(
    hProgram: ur_program_handle_t, numDevices: u32, phDevices: *mut ur_device_handle_t,
    pOptions: *const c_char
) + flags: ur_exp_program_flags_t::NONE);

with_added!(ur_2025_3_urProgramCompileExp = urProgramCompileExp(
    hProgram: ur_program_handle_t, numDevices: u32, phDevices: *mut ur_device_handle_t,
    pOptions: *const c_char
) + flags: ur_exp_program_flags_t::NONE);

with_added!(ur_2025_3_urProgramLinkExp = urProgramLinkExp(
    hContext: ur_context_handle_t, numDevices: u32, phDevices: *mut ur_device_handle_t,
    count: u32, phPrograms: *const ur_program_handle_t, pOptions: *const c_char,
    phProgram: *mut ur_program_handle_t
) + flags: ur_exp_program_flags_t::NONE);

#[unsafe(no_mangle)]
unsafe extern "C" fn ur_2025_3_urBindlessImagesImageCopyExp(
    hQueue: ur_queue_handle_t,
    pSrc: *const c_void,
    pDst: *mut c_void,
    pSrcImageDesc: *const ur_image_desc_t,
    pDstImageDesc: *const ur_image_desc_t,
    pSrcImageFormat: *const ur_image_format_t,
    pDstImageFormat: *const ur_image_format_t,
    pCopyRegion: *mut ur_exp_image_copy_region_t,
    imageCopyFlags: ur_exp_image_copy_flags_t,
    numEventsInWaitList: u32,
    phEventWaitList: *const ur_event_handle_t,
    phEvent: *mut ur_event_handle_t,
) -> ur_result_t {
    // SAFETY: `pSrcImageDesc` is null or points to a description.
    let source = unsafe { pSrcImageDesc.as_ref() };
    // SAFETY: `pDstImageDesc` is null or points to a description.
    let destination = unsafe { pDstImageDesc.as_ref() };
    // SAFETY: each of these is null or points to one struct.
    let mut region = unsafe {
        let formats = [pSrcImageFormat.as_ref(), pDstImageFormat.as_ref()];
        pCopyRegion.as_ref().map(|region| in_bytes(region, formats))
    };
    let copy = call::urBindlessImagesImageCopyExp {
        hQueue,
        pSrc,
        pDst,
        pSrcImageDesc,
        pDstImageDesc,
        pSrcImageFormat,
        pDstImageFormat,
        pCopyRegion: region.as_mut().map_or(pCopyRegion, std::ptr::from_mut),
        imageCopyFlags,
        imageCopyInputTypes: copy_input_types(imageCopyFlags, source, destination),
        numEventsInWaitList,
        phEventWaitList,
        phEvent,
    };
    // SAFETY: the added argument is no pointer, the region lives during the call, and the others
    // mean the same in both releases.
    unsafe { enter(copy) }
}

/// Along a row, a region of 2025.3 counts pixels, and a later one bytes. The adapter refuses a
/// format that has no size.
fn in_bytes(
    region: &ur_exp_image_copy_region_t,
    formats: [Option<&ur_image_format_t>; 2],
) -> ur_exp_image_copy_region_t {
    let [source, destination] = formats.map(|format| {
        let bytes = format.and_then(|format| check::pixel_bytes(format).ok());
        bytes.unwrap_or(1) as u64
    });
    let mut region = *region;
    region.srcOffset.x = region.srcOffset.x.saturating_mul(source);
    region.dstOffset.x = region.dstOffset.x.saturating_mul(destination);
    region.copyExtent.width = region.copyExtent.width.saturating_mul(source);
    region
}

/// Says of each end of a copy whether it is linear memory or an image. In 2025.3 host memory is
/// linear, and linear device memory is told from an image by having a row pitch.
fn copy_input_types(
    direction: ur_exp_image_copy_flags_t,
    source: Option<&ur_image_desc_t>,
    destination: Option<&ur_image_desc_t>,
) -> ur_exp_image_copy_input_types_t {
    let is_linear = |end: Option<&ur_image_desc_t>, host_direction| {
        direction.intersects(host_direction | UR_EXP_IMAGE_COPY_FLAG_HOST_TO_HOST)
            || end.is_some_and(|end| end.rowPitch != 0)
    };
    let source_is_linear = is_linear(source, UR_EXP_IMAGE_COPY_FLAG_HOST_TO_DEVICE);
    let destination_is_linear = is_linear(destination, UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_HOST);
    match (source_is_linear, destination_is_linear) {
        (true, true) => UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_MEM,
        (true, false) => UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_IMAGE,
        (false, true) => UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_MEM,
        (false, false) => UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_IMAGE,
    }
}

/// `ur_kernel_launch_property_t`, which became a `pNext` chain.
#[repr(C)]
struct LaunchProperty {
    /// Selects the member of `value`.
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

/// The links of the chain that says what a list of [`LaunchProperty`] does.
struct LaunchChain {
    head: ur_kernel_launch_ext_properties_t,
    cluster: Option<ur_kernel_launch_cluster_property_t>,
    work_group_memory: Option<ur_kernel_launch_workgroup_property_t>,
}

impl LaunchChain {
    fn new() -> Self {
        Self {
            head: ur_kernel_launch_ext_properties_t::empty(),
            cluster: None,
            work_group_memory: None,
        }
    }

    /// # Safety
    /// The property's value holds the member that its id selects.
    unsafe fn add(&mut self, property: &LaunchProperty) -> Result {
        match property.id {
            LaunchProperty::IGNORE => {}
            LaunchProperty::COOPERATIVE => {
                // SAFETY: this id selects `switch`.
                let is_on = unsafe { property.value.switch } != 0;
                self.head.flags = self.head.flags | UR_KERNEL_LAUNCH_FLAG_COOPERATIVE.when(is_on);
            }
            LaunchProperty::OPPORTUNISTIC_QUEUE_SERIALIZE => {
                // SAFETY: this id selects `switch`.
                let is_on = unsafe { property.value.switch } != 0;
                let flag = UR_KERNEL_LAUNCH_FLAG_OPPORTUNISTIC_QUEUE_SERIALIZE;
                self.head.flags = self.head.flags | flag.when(is_on);
            }
            LaunchProperty::CLUSTER_DIMENSION => {
                self.cluster = Some(ur_kernel_launch_cluster_property_t {
                    // SAFETY: this id selects `cluster`.
                    clusterDim: unsafe { property.value.cluster },
                    ..ur_kernel_launch_cluster_property_t::empty()
                });
            }
            LaunchProperty::WORK_GROUP_MEMORY => {
                self.work_group_memory = Some(ur_kernel_launch_workgroup_property_t {
                    // SAFETY: this id selects `bytes`.
                    workgroup_mem_size: unsafe { property.value.bytes },
                    ..ur_kernel_launch_workgroup_property_t::empty()
                });
            }
            unknown => {
                return Err(error!(
                    UR_RESULT_ERROR_INVALID_ENUMERATION,
                    "there is no launch property {unknown}"
                ));
            }
        }
        Ok(())
    }

    /// Joins the links. They point into `self`, which must not move while the result is in use.
    fn link(&mut self) -> &ur_kernel_launch_ext_properties_t {
        if let Some(link) = &mut self.cluster {
            link.pNext = self.head.pNext;
            self.head.pNext = std::ptr::from_mut(link).cast();
        }
        if let Some(link) = &mut self.work_group_memory {
            link.pNext = self.head.pNext;
            self.head.pNext = std::ptr::from_mut(link).cast();
        }
        &self.head
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ur_2025_3_urEnqueueKernelLaunch(
    hQueue: ur_queue_handle_t,
    hKernel: ur_kernel_handle_t,
    workDim: u32,
    pGlobalWorkOffset: *const usize,
    pGlobalWorkSize: *const usize,
    pLocalWorkSize: *const usize,
    property_count: u32,
    properties: *const LaunchProperty,
    numEventsInWaitList: u32,
    phEventWaitList: *const ur_event_handle_t,
    phEvent: *mut ur_event_handle_t,
) -> ur_result_t {
    let mut chain = LaunchChain::new();
    let mut launchPropList = std::ptr::null();
    if property_count != 0 {
        if properties.is_null() {
            let error = error!(
                UR_RESULT_ERROR_INVALID_NULL_POINTER,
                "launchPropList is null, but its length is not 0"
            );
            return error.report();
        }
        // SAFETY: the list is not null, so it has `property_count` entries.
        let properties = unsafe { std::slice::from_raw_parts(properties, property_count as usize) };
        for property in properties {
            // SAFETY: the API has a property's id select the member of its value.
            if let Err(error) = unsafe { chain.add(property) } {
                return error.report();
            }
        }
        launchPropList = chain.link();
    }
    let launch = call::urEnqueueKernelLaunch {
        hQueue,
        hKernel,
        workDim,
        pGlobalWorkOffset,
        pGlobalWorkSize,
        pLocalWorkSize,
        launchPropList,
        numEventsInWaitList,
        phEventWaitList,
        phEvent,
    };
    // SAFETY: `chain` outlives the call, and the other arguments mean the same in both releases.
    unsafe { enter(launch) }
}
