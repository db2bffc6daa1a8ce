//! Each kind of fault, on calls whose handles point to a word that stands for an adapter.

use super::*;
use crate::call::*;
use std::ptr::{null, null_mut, without_provenance_mut};

static OURS: usize = 1;
static FOREIGN: usize = 2;

const NULL_HANDLE: ur_result_t = UR_RESULT_ERROR_INVALID_NULL_HANDLE;
const NULL_POINTER: ur_result_t = UR_RESULT_ERROR_INVALID_NULL_POINTER;
const ENUMERATION: ur_result_t = UR_RESULT_ERROR_INVALID_ENUMERATION;
const WAIT_LIST: ur_result_t = UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST;

fn ours<H: Handle>() -> H {
    H::from_ptr((&raw const OURS).cast_mut().cast())
}

fn foreign<H: Handle>() -> H {
    H::from_ptr((&raw const FOREIGN).cast_mut().cast())
}

fn kept<T>(value: T) -> *mut T {
    Box::leak(Box::new(value))
}

/// The violation that is reported. The fast checks must agree that there is one.
fn violation(call: impl Call) -> Option<Violation> {
    // SAFETY: the tests' handles are implausible or point to a word, and their pointers are null or
    // point to as many values as their counts say.
    let [fast, in_order] = unsafe {
        [
            call.verify(&mut OwnedBy(OURS)),
            call.verify_in_order(&mut OwnedBy(OURS)),
        ]
    };
    assert_eq!(fast.is_ok(), in_order.is_ok());
    in_order.err()
}

#[track_caller]
fn passes(call: impl Call) {
    assert_eq!(violation(call).map(|found| *found.name), None);
}

#[track_caller]
fn fails(call: impl Call, code: ur_result_t, start: &str) {
    let error = Error::from(violation(call).expect("the call passes"));
    assert_eq!(error.code(), code, "{error}");
    assert!(error.to_string().starts_with(start), "{error}");
}

#[test]
fn a_handle_must_be_the_adapter_s_own() {
    let finish = |hQueue| urQueueFinish { hQueue };
    passes(finish(ours()));
    fails(finish(Default::default()), NULL_HANDLE, "hQueue is null");
    let misaligned = ours::<ur_queue_handle_t>().0.wrapping_byte_add(1);
    let unreadable = [8, 0xfff8, usize::MAX - 7].map(without_provenance_mut);
    for pointer in [misaligned, foreign::<ur_queue_handle_t>().0]
        .into_iter()
        .chain(unreadable)
    {
        let call = finish(ur_queue_handle_t(pointer));
        fails(call, UR_RESULT_ERROR_INVALID_QUEUE, "hQueue is not a live");
    }
}

#[test]
fn an_optional_handle_may_be_null_but_not_foreign() {
    let call = |hDevice| urMemGetNativeHandle {
        hMem: ours(),
        hDevice,
        phNativeMem: kept(Default::default()),
    };
    passes(call(Default::default()));
    fails(call(foreign()), UR_RESULT_ERROR_INVALID_DEVICE, "hDevice");
}

#[test]
fn each_entry_of_a_list_is_required() {
    let call = |numDevices, phDevices| urContextCreateWithNativeHandle {
        hAdapter: ours(),
        numDevices,
        phDevices,
        phContext: kept(Default::default()),
        ..Default::default()
    };
    let devices = [ours(), Default::default()];
    passes(call(0, null()));
    passes(call(1, devices.as_ptr()));
    fails(call(2, devices.as_ptr()), NULL_HANDLE, "phDevices");
    fails(call(1, null()), NULL_POINTER, "phDevices is null, but");
}

#[test]
fn every_fault_of_a_wait_list_has_one_code() {
    let call = |numEventsInWaitList, phEventWaitList| urEnqueueEventsWait {
        hQueue: ours(),
        numEventsInWaitList,
        phEventWaitList,
        phEvent: null_mut(),
    };
    passes(call(0, null()));
    passes(call(1, kept(ours())));
    for faulty in [
        call(1, null()),
        call(0, kept(ours())),
        call(1, kept(foreign())),
        call(1, kept(Default::default())),
    ] {
        fails(faulty, WAIT_LIST, "phEventWaitList");
        assert!(violation(faulty).unwrap().is_in_wait_list());
    }
    let without_queue = violation(urEnqueueEventsWait::default());
    assert!(!without_queue.unwrap().is_in_wait_list());
}

#[test]
fn sync_points_have_a_code_of_their_own() {
    let call = urCommandBufferAppendMemBufferCopyExp {
        hCommandBuffer: ours(),
        hSrcMem: ours(),
        hDstMem: ours(),
        numSyncPointsInWaitList: 1,
        ..Default::default()
    };
    let code = UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_WAIT_LIST_EXP;
    fails(call, code, "pSyncPointWaitList");
}

fn query(propSize: usize, pPropValue: *mut u64, pPropSizeRet: *mut usize) -> urDeviceGetInfo {
    urDeviceGetInfo {
        hDevice: ours(),
        propName: UR_DEVICE_INFO_NAME,
        propSize,
        pPropValue: pPropValue.cast(),
        pPropSizeRet,
    }
}

#[test]
fn a_query_needs_room_for_its_answer_or_its_size() {
    let size = UR_RESULT_ERROR_INVALID_SIZE;
    passes(query(8, kept(0), null_mut()));
    passes(query(0, null_mut(), kept(0)));
    fails(
        query(0, kept(0), null_mut()),
        size,
        "pPropValue is not null",
    );
    fails(query(8, null_mut(), kept(0)), NULL_POINTER, "pPropValue");
    fails(
        query(0, null_mut(), null_mut()),
        NULL_POINTER,
        "pPropSizeRet",
    );
}

#[test]
fn outputs_and_work_sizes_may_be_left_out_at_any_count() {
    passes(urAdapterGet {
        NumEntries: 3,
        ..Default::default()
    });
    passes(urEnqueueKernelLaunch {
        hQueue: ours(),
        hKernel: ours(),
        workDim: u32::MAX,
        pGlobalWorkSize: kept(1),
        ..Default::default()
    });
}

#[test]
fn an_unchecked_pointer_may_be_null() {
    passes(urEnqueueUSMAdvise {
        hQueue: ours(),
        ..Default::default()
    });
}

#[test]
fn unknown_values_are_found_inside_structs() {
    let call = |flags| urQueueCreate {
        hContext: ours(),
        hDevice: ours(),
        pProperties: kept(ur_queue_properties_t {
            flags,
            ..Default::default()
        }),
        phQueue: kept(Default::default()),
    };
    passes(call(ur_queue_flags_t::ALL));
    fails(call(ur_queue_flags_t(1 << 30)), ENUMERATION, "flags");
}

#[test]
fn faults_are_reported_by_kind_and_not_by_parameter() {
    let mut call = urEnqueueMemBufferMap {
        hQueue: foreign(),
        mapFlags: ur_map_flags_t(1 << 30),
        numEventsInWaitList: 1,
        ..Default::default()
    };
    fails(call, NULL_HANDLE, "hBuffer");
    call.hBuffer = ours();
    fails(call, ENUMERATION, "mapFlags");
    call.mapFlags = UR_MAP_FLAG_READ;
    fails(call, NULL_POINTER, "ppRetMap");
    call.ppRetMap = kept(null_mut());
    fails(call, UR_RESULT_ERROR_INVALID_QUEUE, "hQueue");
    call.hQueue = ours();
    fails(call, WAIT_LIST, "phEventWaitList");
}

#[test]
fn a_fault_of_an_answer_comes_after_a_null_pointer() {
    let call = query(8, null_mut(), null_mut());
    fails(call, NULL_POINTER, "pPropSizeRet");
}

#[test]
fn the_earlier_of_a_required_pointer_and_an_enum_decides_their_order() {
    let unknown = ur_sampler_desc_t {
        filterMode: ur_sampler_filter_mode_t(99),
        ..Default::default()
    };
    let required_struct = urSamplerCreate {
        hContext: ours(),
        pDesc: kept(unknown),
        phSampler: null_mut(),
    };
    fails(required_struct, NULL_POINTER, "phSampler");

    let unknown = ur_queue_properties_t {
        flags: ur_queue_flags_t(1 << 30),
        ..Default::default()
    };
    let optional_struct = urQueueCreate {
        hContext: ours(),
        hDevice: ours(),
        pProperties: kept(unknown),
        phQueue: null_mut(),
    };
    fails(optional_struct, ENUMERATION, "flags");

    let callback = urAdapterSetLoggerCallback {
        hAdapter: ours(),
        level: ur_logger_level_t(99),
        ..Default::default()
    };
    fails(callback, NULL_POINTER, "pfnLoggerCallback");

    // An optional struct with no enum in it can be neither, so the next parameter decides.
    assert!(Stage::in_order(&urQueueGetNativeHandle::RECORD)[1] == Stage::NullPointers);
}

#[test]
fn the_output_of_either_link_is_cleared() {
    let mut programs: [ur_program_handle_t; 3] = [ours(); 3];
    let [plain, for_devices, other] = programs.each_mut().map(std::ptr::from_mut);
    // SAFETY: each output is null or one of `programs`.
    unsafe {
        clear_linked_program(&urProgramLink::default());
        clear_linked_program(&urProgramLink {
            phProgram: plain,
            ..Default::default()
        });
        clear_linked_program(&urProgramLinkExp {
            phProgram: for_devices,
            ..Default::default()
        });
        clear_linked_program(&urProgramCreateWithIL {
            phProgram: other,
            ..Default::default()
        });
    }
    assert_eq!(programs, [Default::default(), Default::default(), ours()]);
}

#[test]
fn the_layers_of_an_image_take_the_first_axis_that_it_lacks() {
    let extent = |height, depth, layers| {
        image_extent(|query| match query {
            UR_IMAGE_INFO_WIDTH => Some(9),
            UR_IMAGE_INFO_HEIGHT => Some(height),
            UR_IMAGE_INFO_DEPTH => Some(depth),
            _ => layers,
        })
    };
    assert_eq!(extent(0, 0, None), Some([9, 1, 1]));
    assert_eq!(extent(1, 1, Some(0)), Some([9, 1, 1]));
    assert_eq!(extent(0, 0, Some(4)), Some([9, 4, 1]));
    assert_eq!(extent(1, 1, Some(4)), Some([9, 4, 4]));
    assert_eq!(extent(5, 0, Some(4)), Some([9, 5, 4]));
    assert_eq!(extent(5, 6, Some(0)), Some([9, 5, 6]));
    assert_eq!(image_extent(|_| None), None);
}

#[test]
fn a_region_may_reach_the_edge_of_an_image_and_no_further() {
    let fits = |origin| image_region(origin, [2, 2, 2], [3, 4, 5]).is_ok();
    assert!(fits([1, 2, 3]));
    for origin in [[2, 2, 3], [1, 3, 3], [1, 2, 4], [usize::MAX, 0, 0]] {
        assert!(!fits(origin), "{origin:?}");
    }
}
