//! Each condition on both sides of its limit, reached through the table's lines for a real function.
//!
//! A small adapter answers the layers' queries. Each of its objects holds the one number that it
//! gives for any query.

#![allow(non_snake_case)]

use super::objects::{Key, OBJECTS};
use super::{generated, lifetimes};
use crate::adapter::{Adapter, Entries};
use std::ffi::c_void;
use std::ptr::{null, null_mut, without_provenance_mut};
use std::sync::Once;
use ur_api::call::*;
use ur_api::reflect::Arguments;
use ur_api::*;

const SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_SIZE;
const VALUE: ur_result_t = UR_RESULT_ERROR_INVALID_VALUE;
const DIMENSION: ur_result_t = UR_RESULT_ERROR_INVALID_WORK_DIMENSION;
const USM_SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_USM_SIZE;

/// The first word of each of the adapter's objects.
const WORD: usize = 0x7e57;

#[repr(C)]
struct Object {
    word: usize,
    answer: u64,
}

struct Answers;

impl Handler<urAdapterGet> for Answers {
    unsafe fn handle(call: urAdapterGet) -> ur_result_t {
        let adapter = kept(Object {
            word: WORD,
            answer: 0,
        });
        // SAFETY: the loader has room for one handle.
        unsafe { *call.phAdapters = ur_adapter_handle_t(adapter.cast()) };
        UR_RESULT_SUCCESS
    }
}

macro_rules! answers {
    ($($query:ident.$handle:ident),*) => {
        $(impl Handler<$query> for Answers {
            unsafe fn handle(call: $query) -> ur_result_t {
                // SAFETY: the handle is an `Object`, and the layers ask for at most eight bytes.
                unsafe {
                    let answer = &raw const (*call.$handle.0.cast::<Object>()).answer;
                    call.pPropValue.copy_from(answer.cast(), call.propSize);
                }
                UR_RESULT_SUCCESS
            }
        })*

        fn entries() -> Entries {
            let mut entries = [None; ID_LIMIT];
            entries[urAdapterGet::ID.0 as usize] = Some(urAdapterGet::entry::<Answers>());
            $(entries[$query::ID.0 as usize] = Some($query::entry::<Answers>());)*
            // SAFETY: each entry is stored under the id of the function that it was made for.
            unsafe { Entries::new(entries) }
        }
    };
}

answers!(
    urDeviceGetInfo.hDevice,
    urMemGetInfo.hMemory,
    urMemImageGetInfo.hMemory,
    urEventGetInfo.hEvent
);

/// A handle to an object that gives this answer.
fn answering<H: Handle>(answer: u64) -> H {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| assert!(Adapter::register("test", entries(), None).is_ok()));
    H::from_ptr(kept(Object { word: WORD, answer }).cast())
}

fn kept<T>(value: T) -> *mut T {
    Box::leak(Box::new(value))
}

fn somewhere<T>() -> *mut T {
    without_provenance_mut(8)
}

/// The address of a new allocation that the layers know, and that no other test uses.
fn allocation(bytes: usize) -> *mut c_void {
    let start: *mut c_void = vec![0u8; bytes + 1].leak().as_mut_ptr().cast();
    let key = Key::memory(start.addr());
    OBJECTS.lock().receive(key, Some(bytes), || "a test".into());
    start
}

fn region(width: u64, height: u64, depth: u64) -> ur_rect_region_t {
    ur_rect_region_t {
        width,
        height,
        depth,
    }
}

fn conditions(mut call: impl Call) -> error::Result {
    // SAFETY: the handles are null or the test adapter's, and each pointer that a condition follows is
    // null or points to as many values as its count says.
    unsafe {
        let call = Arguments::of(&raw mut call);
        generated::early(call)?;
        generated::require(call)?;
        generated::bound(call)
    }
}

#[track_caller]
fn passes(call: impl Call) {
    conditions(call).unwrap();
}

#[track_caller]
fn fails(call: impl Call, code: ur_result_t, part: &str) {
    let error = conditions(call).unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    assert!(error.to_string().contains(part), "{error}");
}

/// A call or a struct whose other fields are 0.
macro_rules! with {
    ($name:ident { $($field:ident $(: $value:expr)?),* }) => {
        $name { $($field $(: $value)?,)* ..Default::default() }
    };
}

#[test]
fn a_fill_is_whole_patterns() {
    let fill = |patternSize, offset, size| {
        with!(urEnqueueMemBufferFill {
            patternSize,
            offset,
            size
        })
    };
    passes(fill(4, 8, 12));
    fails(fill(4, 0, 0), SIZE, "size is 0");
    fails(fill(0, 0, 4), SIZE, "patternSize is 0");
    fails(fill(4, 0, 6), SIZE, "6 bytes are no whole number");
    fails(fill(3, 0, 6), SIZE, "not a power of two");
    fails(fill(4, 2, 8), SIZE, "offset is not a multiple");

    let rows = |pitch, width, height| {
        with!(urEnqueueUSMFill2D {
            patternSize: 4,
            pitch,
            width,
            height
        })
    };
    passes(rows(6, 6, 2));
    fails(rows(5, 6, 2), SIZE, "pitch is less than width");
    fails(rows(6, 6, 3), SIZE, "18 bytes are no whole number");
}

#[test]
fn a_line_s_own_code_replaces_the_condition_s() {
    let advise = |pMem| with!(urEnqueueUSMAdvise { pMem, size: 1 });
    passes(advise(somewhere()));
    fails(
        advise(null()),
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "pMem is 0",
    );
}

#[test]
fn pitches_hold_their_region() {
    let read = |region, hostRowPitch, hostSlicePitch| {
        with!(urEnqueueMemBufferReadRect {
            region,
            hostRowPitch,
            hostSlicePitch
        })
    };
    passes(read(region(8, 2, 1), 0, 0));
    passes(read(region(8, 2, 1), 8, 16));
    fails(read(region(8, 2, 0), 0, 0), SIZE, "the region is empty");
    fails(read(region(8, 2, 1), 7, 0), SIZE, "hostRowPitch is less");
    fails(read(region(8, 2, 1), 8, 8), SIZE, "hostSlicePitch is not");
    fails(read(region(8, 2, 1), 8, 20), SIZE, "hostSlicePitch is not");
}

#[test]
fn a_list_agrees_with_its_room() {
    let platforms = |NumEntries, phPlatforms, pNumPlatforms| {
        with!(urPlatformGet {
            NumEntries,
            phPlatforms,
            pNumPlatforms
        })
    };
    passes(platforms(1, somewhere(), null_mut()));
    passes(platforms(0, null_mut(), somewhere()));
    fails(platforms(0, somewhere(), null_mut()), SIZE, "room for 0");
    fails(platforms(0, null_mut(), null_mut()), VALUE, "both null");

    let devices = |NumEntries, phDevices| {
        with!(urDeviceGet {
            NumEntries,
            phDevices
        })
    };
    passes(devices(0, null_mut()));
    passes(devices(1, somewhere()));
    fails(
        devices(1, null_mut()),
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "phDevices is null",
    );

    let time = |propSize, pPropValue| {
        with!(urEventGetProfilingInfo {
            propSize,
            pPropValue
        })
    };
    passes(time(0, null_mut()));
    passes(time(8, somewhere()));
    fails(time(0, somewhere()), VALUE, "propSize is 0");
}

#[test]
fn a_failed_event_is_found_anywhere_in_a_wait_list() {
    let statuses = [UR_EVENT_STATUS_COMPLETE, UR_EVENT_STATUS_ERROR];
    let events = statuses.map(|status| answering(status.0.into()));
    let wait = |numEventsInWaitList| {
        with!(urEnqueueEventsWait {
            numEventsInWaitList,
            phEventWaitList: events.as_ptr()
        })
    };
    passes(wait(1));
    fails(
        wait(2),
        UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS,
        "has failed",
    );
}

#[test]
fn every_wait_list_is_searched_for_a_failed_event() {
    let failed: *mut ur_event_handle_t = kept(answering(UR_EVENT_STATUS_ERROR.0.into()));
    // This is not generic, so that it is compiled once.
    let try_one = |call: Arguments| {
        let fields = call.function.arguments.fields;
        let is_wait_list = |field: &reflect::Field| field.role.has(reflect::Role::WAIT_LIST);
        let Some(index) = fields.iter().position(is_wait_list) else {
            return;
        };
        // SAFETY: a wait list is a pointer that follows its count, and all else in the call is 0.
        let outcome = unsafe {
            *call.as_ptr().add(fields[index - 1].offset).cast() = 1u32;
            *call.as_ptr().add(fields[index].offset).cast() = failed;
            generated::require(call)
        };
        let code = outcome.expect_err(call.function.name).code();
        assert_eq!(code, UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS);
    };
    macro_rules! try_each {
        ($($name:ident = $id:ident $fields:tt)*) => {
            // SAFETY: each call outlives the view of it, and its pointers are null.
            $(try_one(unsafe { Arguments::of(&mut $name::default()) });)*
        };
    }
    for_each_function!(try_each);
}

#[test]
fn a_queue_has_no_opposite_flags() {
    let create = |flags| {
        with!(urQueueCreate {
            pProperties: kept(with!(ur_queue_properties_t { flags }))
        })
    };
    passes(urQueueCreate::default());
    passes(create(
        UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
    ));
    for both in [
        UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PRIORITY_HIGH,
        UR_QUEUE_FLAG_SUBMISSION_BATCHED | UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
    ] {
        fails(
            create(both),
            UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
            "choose",
        );
    }
}

#[test]
fn a_range_has_one_to_three_sizes_that_are_not_0() {
    let launch =
        |workDim, global: [usize; 3], local: [usize; 3]| urEnqueueKernelLaunchWithArgsExp {
            workDim,
            pGlobalWorkSize: kept(global).cast(),
            pLocalWorkSize: kept(local).cast(),
            ..Default::default()
        };
    passes(launch(1, [1, 0, 0], [1, 0, 0]));
    passes(launch(3, [1; 3], [1; 3]));
    fails(launch(0, [1; 3], [1; 3]), DIMENSION, "not 0");
    fails(launch(4, [1; 3], [1; 3]), DIMENSION, "not 4");
    fails(
        launch(2, [1, 0, 1], [1; 3]),
        DIMENSION,
        "a global size is 0",
    );
    fails(
        launch(2, [1; 3], [1, 0, 1]),
        UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
        "a local size is 0",
    );

    let updates = [3, 4]
        .map(|newWorkDim| with!(ur_exp_command_buffer_update_kernel_launch_desc_t { newWorkDim }));
    let update = |numKernelUpdates| {
        with!(urCommandBufferUpdateKernelLaunchExp {
            numKernelUpdates,
            pUpdateKernelLaunch: updates.as_ptr()
        })
    };
    passes(update(1));
    fails(update(2), DIMENSION, "not 4");
}

#[test]
fn alternatives_are_counted_and_are_other_kernels() {
    let hKernel = answering(0);
    let append =
        |numKernelAlternatives, phKernelAlternatives| urCommandBufferAppendKernelLaunchExp {
            hKernel,
            workDim: 1,
            numKernelAlternatives,
            phKernelAlternatives,
            ..Default::default()
        };
    passes(append(0, null_mut()));
    passes(append(1, kept(answering(0))));
    fails(append(1, null_mut()), VALUE, "or neither");
    fails(append(0, kept(answering(0))), VALUE, "or neither");
    fails(append(1, kept(hKernel)), VALUE, "its own alternatives");
}

#[test]
fn a_program_s_metadata_and_constants_are_complete() {
    let create = |count, pMetadatas| {
        let pProperties = kept(with!(ur_program_properties_t { count, pMetadatas }));
        with!(urProgramCreateWithIL {
            length: 4,
            pProperties
        })
    };
    passes(create(0, null()));
    passes(create(1, somewhere()));
    fails(create(0, somewhere()), SIZE, "pMetadatas is not null");

    let set = |pValue| {
        let pSpecConstants = kept(with!(ur_specialization_constant_info_t { pValue }));
        with!(urProgramSetSpecializationConstants {
            count: 1,
            pSpecConstants
        })
    };
    passes(set(somewhere()));
    fails(set(null()), VALUE, "has no value");
}

#[test]
fn an_allocation_is_aligned_and_within_the_device_s_limits() {
    const OPERATION: ur_result_t = UR_RESULT_ERROR_INVALID_OPERATION;
    let on_device = |most, align, size| {
        let pUSMDesc = kept(with!(ur_usm_desc_t { align }));
        with!(urUSMDeviceAlloc {
            hDevice: answering(most),
            pUSMDesc,
            size
        })
    };
    passes(on_device(100, 0, 100));
    passes(on_device(100, 64, 1));
    fails(on_device(0, 0, 1), OPERATION, "no device USM");
    fails(on_device(100, 3, 1), VALUE, "the alignment 3");
    fails(on_device(100, 0, 0), USM_SIZE, "the size is 0");
    fails(on_device(100, 0, 101), USM_SIZE, "can have 100 bytes");

    let has_shared_usm = |access| {
        let device = super::argument::named("hDevice", answering(access));
        // SAFETY: the device is the test adapter's.
        unsafe { super::conditions::has_shared_usm(device) }.is_ok()
    };
    assert!(has_shared_usm(1));
    assert!(!has_shared_usm(0));
}

#[test]
fn host_memory_goes_with_its_flag() {
    const CODE: ur_result_t = UR_RESULT_ERROR_INVALID_HOST_PTR;
    let buffer = |flags, pHost| {
        let pProperties = kept(with!(ur_buffer_properties_t { pHost }));
        with!(urMemBufferCreate {
            flags,
            size: 4,
            pProperties
        })
    };
    passes(buffer(UR_MEM_FLAG_READ_WRITE, null_mut()));
    passes(buffer(UR_MEM_FLAG_USE_HOST_POINTER, somewhere()));
    passes(buffer(UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, somewhere()));
    fails(buffer(UR_MEM_FLAG_READ_WRITE, somewhere()), CODE, "pHost");
    fails(
        buffer(UR_MEM_FLAG_USE_HOST_POINTER, null_mut()),
        CODE,
        "pHost",
    );
    fails(
        with!(urMemImageCreate { pHost: somewhere() }),
        CODE,
        "pHost",
    );
}

#[test]
fn an_image_is_plain() {
    let create = |change: fn(&mut ur_image_desc_t)| {
        let mut description = ur_image_desc_t::empty();
        change(&mut description);
        with!(urMemImageCreate {
            pImageDesc: kept(description)
        })
    };
    passes(create(|image| image.r#type = UR_MEM_TYPE_IMAGE1D_ARRAY));
    passes(urMemImageCreate {
        flags: UR_MEM_FLAG_USE_HOST_POINTER,
        pHost: somewhere(),
        ..create(|image| image.rowPitch = 4)
    });
    for faulty in [
        create(|image| image.stype = UR_STRUCTURE_TYPE_USM_DESC),
        create(|image| image.r#type = UR_MEM_TYPE_IMAGE_CUBEMAP_EXP),
        create(|image| image.numMipLevel = 1),
        create(|image| image.numSamples = 1),
        create(|image| image.rowPitch = 4),
        create(|image| image.slicePitch = 4),
    ] {
        fails(
            faulty,
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "pImageDesc",
        );
    }
}

#[test]
fn a_sub_buffer_lies_inside_its_parent() {
    let part = |origin, size| {
        let pRegion = kept(with!(ur_buffer_region_t { origin, size }));
        with!(urMemBufferPartition {
            hBuffer: answering(100),
            pRegion
        })
    };
    passes(part(60, 40));
    for faulty in [part(60, 41), part(0, 0), part(usize::MAX, 2)] {
        fails(
            faulty,
            UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
            "no part of the buffer",
        );
    }
}

#[test]
fn a_copy_may_reach_the_end_of_an_allocation_and_no_further() {
    let pDst = allocation(100).wrapping_byte_add(10);
    let copy = |size| with!(urEnqueueUSMMemcpy { pDst, size });
    passes(copy(90));
    fails(copy(91), SIZE, "which is 90 on; it came from a test");

    let rows = |dstPitch, width, height| {
        with!(urEnqueueUSMMemcpy2D {
            pDst,
            dstPitch,
            srcPitch: 50,
            width,
            height
        })
    };
    passes(rows(50, 40, 2));
    fails(rows(50, 41, 2), SIZE, "91 bytes from pDst");
    fails(rows(51, 1, 2), SIZE, "dstPitch times height is 102 bytes");

    let read = |width| urEnqueueMemBufferReadRect {
        pDst,
        hostOrigin: ur_rect_offset_t { x: 3, y: 1, z: 1 },
        region: region(width, 2, 2),
        hostRowPitch: 10,
        hostSlicePitch: 30,
        ..Default::default()
    };
    passes(read(7));
    fails(read(8), SIZE, "91 bytes from pDst");
}

#[test]
fn a_copy_may_reach_the_end_of_a_buffer_or_an_image_and_no_further() {
    let hBuffer = answering(24);
    let read = |offset, size| {
        with!(urEnqueueMemBufferRead {
            hBuffer,
            offset,
            size
        })
    };
    passes(read(20, 4));
    fails(
        read(20, 5),
        SIZE,
        "reaches 25 bytes into hBuffer, which has 24",
    );
    fails(read(usize::MAX, 5), SIZE, "which has 24");

    let packed = |region| with!(urEnqueueMemBufferReadRect { hBuffer, region });
    passes(packed(region(2, 3, 4)));
    fails(packed(region(2, 3, 5)), SIZE, "reaches 30 bytes");

    let pixels = |region| {
        with!(urEnqueueMemImageRead {
            hImage: answering(4),
            region
        })
    };
    passes(pixels(region(4, 4, 4)));
    fails(
        pixels(region(4, 5, 4)),
        SIZE,
        "passes the edge of the image",
    );
}

/// Tells the lifetime layer that a call has succeeded. Its outputs must be filled in already.
fn succeeds(mut call: impl Call) {
    // SAFETY: each pointer is null, is only an address, or points to an output that is filled in.
    unsafe { lifetimes::follow(Arguments::of(&raw mut call), &|| UR_RESULT_SUCCESS) };
}

fn is_refused(mut call: impl Call) -> bool {
    // SAFETY: the calls hold only handles, which are not followed.
    lifetimes::ensure_handles_are_alive(unsafe { Arguments::of(&raw mut call) }).is_err()
}

#[test]
fn a_released_handle_is_refused_until_it_is_seen_again() {
    let hContext = answering(0);
    succeeds(with!(urContextCreate {
        phContext: kept(hContext)
    }));
    succeeds(urContextRetain { hContext });
    succeeds(urContextRelease { hContext });
    assert!(!is_refused(urContextRelease { hContext }));
    succeeds(urContextRelease { hContext });
    assert!(is_refused(urContextRelease { hContext }));
    succeeds(urQueueGetInfo {
        propName: UR_QUEUE_INFO_CONTEXT,
        propSize: size_of_val(&hContext),
        pPropValue: kept(hContext).cast(),
        ..Default::default()
    });
    assert!(!is_refused(urContextRelease { hContext }));
}

#[test]
fn freeing_exportable_memory_ends_its_allocation() {
    let pMem: *mut c_void = kept(0u64).cast();
    succeeds(with!(urMemoryExportAllocExportableMemoryExp {
        size: 8,
        ppMem: kept(pMem)
    }));
    assert!(super::objects::allocation_at(pMem.addr()).is_some());
    succeeds(with!(urMemoryExportFreeExportableMemoryExp { pMem }));
    assert!(super::objects::allocation_at(pMem.addr()).is_none());
}

#[test]
fn a_list_of_unknown_length_may_reuse_a_released_address() {
    let hDevice = answering(0);
    let partition = |pNumDevicesRet| {
        with!(urDevicePartition {
            NumDevices: 1,
            phSubDevices: kept(hDevice),
            pNumDevicesRet
        })
    };
    succeeds(partition(kept(1)));
    succeeds(urDeviceRelease { hDevice });
    assert!(is_refused(urDeviceRetain { hDevice }));
    succeeds(partition(null_mut()));
    assert!(!is_refused(urDeviceRetain { hDevice }));
}
