//! Handles: their counts, the order in which objects go, and their misuse.

use crate::client::*;
use crate::mock::take_log;
use ur_adapter_sdk::prelude::*;

fn references(context: ur_context_handle_t) -> u32 {
    query!(urContextGetInfo { hContext: context }, UR_CONTEXT_INFO_REFERENCE_COUNT => u32)
}

#[test]
fn an_object_goes_with_its_last_reference() {
    let client = Client::new();
    let context = client.context();
    succeed!(urContextRetain { hContext: context });
    assert_eq!(references(context), 2);
    succeed!(urContextRelease { hContext: context });
    assert_eq!(references(context), 1);
    assert!(take_log().is_empty());
    succeed!(urContextRelease { hContext: context });
    assert_eq!(take_log(), ["drop context"]);
}

#[test]
fn children_keep_their_parents_and_go_first() {
    let client = Client::new();
    let context = client.context();
    let kernel = new_kernel(context);
    let queue = client.queue_in(context);
    let event = output!(urEnqueueEventsWait { hQueue: queue } -> phEvent);
    let buffer = new_buffer(context);
    let region = ur_buffer_region_t {
        size: 8,
        ..ur_buffer_region_t::empty()
    };
    let part = output!(urMemBufferPartition { hBuffer: buffer, pRegion: &region } -> phMem);
    succeed!(urContextRelease { hContext: context });
    succeed!(urQueueRelease { hQueue: queue });
    succeed!(urMemRelease { hMem: buffer });
    assert!(take_log().is_empty());

    succeed!(urMemRelease { hMem: part });
    assert_eq!(take_log(), ["drop sub-buffer", "drop buffer"]);
    succeed!(urEventRelease { hEvent: event });
    assert_eq!(take_log(), ["drop queue"]);
    succeed!(urKernelRelease { hKernel: kernel });
    assert_eq!(take_log(), ["drop kernel", "drop program", "drop context"]);
}

#[test]
fn a_released_parent_can_be_retained_again_through_its_child() {
    let client = Client::new();
    let context = client.context();
    let queue = client.queue_in(context);
    succeed!(urContextRelease { hContext: context });
    let found =
        query!(urQueueGetInfo { hQueue: queue }, UR_QUEUE_INFO_CONTEXT => ur_context_handle_t);
    assert_eq!(found, context);
    succeed!(urContextRetain { hContext: found });
    succeed!(urQueueRelease { hQueue: queue });
    assert_eq!(take_log(), ["drop queue"]);
    succeed!(urContextRelease { hContext: found });
    assert_eq!(take_log(), ["drop context"]);
}

#[test]
fn a_release_too_many_fails_and_harms_no_child() {
    let client = Client::new();
    let context = client.context();
    let queue = client.queue_in(context);
    succeed!(urContextRelease { hContext: context });
    let code = attempt!(urContextRelease { hContext: context });
    assert_eq!(code, UR_RESULT_ERROR_INVALID_CONTEXT);
    assert!(take_log().is_empty());
    succeed!(urQueueRelease { hQueue: queue });
    assert_eq!(take_log(), ["drop queue", "drop context"]);
}

#[test]
fn a_handle_of_another_kind_is_refused() {
    Client::new().with_queue(|context, _| {
        let other_memory = [0usize; 8];
        let finish = |pointer| {
            let queue = ur_queue_handle_t(pointer);
            attempt!(urQueueFinish { hQueue: queue })
        };
        let other_memory = pointer_to(&other_memory).cast_mut();
        for pointer in [context.0, other_memory, other_memory.wrapping_byte_add(1)] {
            assert_eq!(finish(pointer), UR_RESULT_ERROR_INVALID_QUEUE);
        }
        let null = std::ptr::null_mut();
        assert_eq!(finish(null), UR_RESULT_ERROR_INVALID_NULL_HANDLE);
    });
}

#[test]
fn threads_share_a_handle_and_one_of_them_drops_it() {
    let client = Client::new();
    let context = client.context();
    let address = Address::of(context.0);
    succeed!(urContextRetain { hContext: context });
    let use_and_release = move || {
        let context = ur_context_handle_t(address.as_ptr());
        for _ in 0..10 {
            succeed!(urContextRetain { hContext: context });
            assert!(references(context) >= 2);
            succeed!(urContextRelease { hContext: context });
        }
        succeed!(urContextRelease { hContext: context });
        take_log()
    };
    let other = std::thread::spawn(use_and_release);
    let logs = [use_and_release(), other.join().unwrap()];
    assert_eq!(logs.concat(), ["drop context"]);
}

#[test]
fn usm_goes_back_to_its_context_before_that_is_dropped() {
    let client = Client::new();
    let context = client.context();
    let pool = output!(urUSMPoolCreate {
        hContext: context,
        pPoolDesc: &mut ur_usm_pool_desc_t::empty(),
    } -> ppPool);
    let memory = output!(urUSMDeviceAlloc {
        hContext: context,
        hDevice: client.device,
        pool: pool,
        size: 4096,
    } -> ppMem);
    succeed!(urUSMFree {
        hContext: context,
        pMem: memory
    });
    succeed!(urContextRelease { hContext: context });
    succeed!(urUSMPoolRelease { pPool: pool });
    let log = take_log();
    assert!(log[0].starts_with("free "), "{log:?}");
    assert_eq!(log[1..], ["drop context"]);
}

#[test]
fn an_answer_is_written_whole_or_not_at_all() {
    let client = Client::new();
    let mut name = [b'#'; 6];
    let mut ask = |room| {
        attempt!(urDeviceGetInfo {
            hDevice: client.device,
            propName: UR_DEVICE_INFO_NAME,
            propSize: room,
            pPropValue: name.as_mut_ptr().cast(),
        })
    };
    assert_eq!(ask(4), UR_RESULT_ERROR_INVALID_SIZE);
    assert_eq!(ask(5), UR_RESULT_SUCCESS);
    assert_eq!(&name, b"Mock\0#");
}

#[test]
fn a_number_that_is_too_large_for_its_query_saturates() {
    let device = Client::new().device;
    let id = query!(urDeviceGetInfo { hDevice: device }, UR_DEVICE_INFO_VENDOR_ID => u32);
    assert_eq!(id, u32::MAX);
}

#[test]
fn a_panic_of_the_back_end_is_an_error() {
    let client = Client::new();
    let code = attempt!(urDeviceGetInfo {
        hDevice: client.device,
        propName: UR_DEVICE_INFO_VENDOR,
    });
    assert_eq!(code, UR_RESULT_ERROR_UNKNOWN);
    let (sentence, _) = error::last_sentence().unwrap();
    assert!(sentence.contains("no vendor"), "{sentence}");
}
