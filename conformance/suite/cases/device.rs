//! Adapters, platforms, devices and contexts: what they say of themselves, and how long they live.

use super::*;
use std::time::{Duration, Instant};
use ur_api::client::list;
use ur_conformance::calls::last_error;

cases!(
    the_queries_that_sycl_needs_have_answers,
    a_vendor_query_leaves_its_output_alone,
    adapter_and_platform_describe_themselves,
    devices_are_listed_by_type,
    the_right_binary_is_selected,
    clocks_advance,
    contexts_describe_themselves,
    a_context_runs_its_deleters,
    children_keep_their_parents_alive,
    sub_devices_run_kernels,
    copies_between_sub_devices_complete,
    a_device_is_no_peer_of_itself;
    free_memory_is_known_before_any_context
);

fn the_queries_that_sycl_needs_have_answers(rig: &Rig) {
    for query in [
        UR_DEVICE_INFO_NAME,
        UR_DEVICE_INFO_VENDOR,
        UR_DEVICE_INFO_VERSION,
        UR_DEVICE_INFO_DRIVER_VERSION,
        UR_DEVICE_INFO_AVAILABLE,
        UR_DEVICE_INFO_MAX_COMPUTE_UNITS,
        UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE,
        UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES,
        UR_DEVICE_INFO_GLOBAL_MEM_SIZE,
        UR_DEVICE_INFO_LOCAL_MEM_SIZE,
        UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN,
    ] {
        assert!(rig.has(query), "{query:?}");
    }
    rig.ask(UR_DEVICE_INFO_PLATFORM).is(rig.platform);
    let no_parent = ur_device_handle_t::default();
    rig.ask(UR_DEVICE_INFO_PARENT_DEVICE).is(no_parent);
}

/// A query of Intel's is answered by a driver with Intel's extension, and never reaches another.
fn a_vendor_query_leaves_its_output_alone(rig: &Rig) {
    const UNTOUCHED_VALUE: u32 = 0x5555_5555;
    const UNTOUCHED_SIZE: usize = 99;
    let mut value = UNTOUCHED_VALUE;
    let mut size = UNTOUCHED_SIZE;
    let query = UR_DEVICE_INFO_IP_VERSION;
    let result = call!(urDeviceGetInfo(
        rig.device,
        query,
        4,
        (&raw mut value).cast(),
        &mut size
    ));

    let extensions = rig.ask(UR_DEVICE_INFO_EXTENSIONS).text();
    if extensions.contains("cl_intel_device_attribute_query") {
        assert_eq!(result, UR_RESULT_SUCCESS);
        assert_eq!(size, 4);
    } else {
        assert_eq!(result, UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
        assert_eq!(value, UNTOUCHED_VALUE);
        assert_eq!(size, UNTOUCHED_SIZE);
        assert_eq!(last_error().driver_code, 0, "the driver was asked");
    }
}

fn adapter_and_platform_describe_themselves(rig: &Rig) {
    // The CUDA adapter's second platform reports OpenCL, so that libsycl gives it SPIR-V.
    let adapter_backend = if rig.platform_name().starts_with("SPIR-V translated") {
        UR_BACKEND_CUDA
    } else {
        rig.backend
    };
    ask!(urAdapterGetInfo(rig.adapter, UR_ADAPTER_INFO_BACKEND)).is(adapter_backend);
    ask!(urPlatformGetInfo(rig.platform, UR_PLATFORM_INFO_ADAPTER)).is(rig.adapter);
    for &query in ur_platform_info_t::KNOWN {
        let answer = ask!(urPlatformGetInfo(rig.platform, query)).list::<u8>();
        assert!(!answer.is_empty(), "{query:?}");
    }
    let version: ur_api_version_t = make!(urPlatformGetApiVersion(rig.platform));
    assert_eq!(version, UR_API_VERSION_CURRENT);

    let option: *const _ = make!(urPlatformGetBackendOption(rig.platform, c"-O2".as_ptr()));
    assert!(!option.is_null());
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urPlatformGetBackendOption(rig.platform, c"-Onone".as_ptr(), &mut null())
    );
    counts_references!(
        rig.adapter,
        urAdapterRetain,
        urAdapterRelease,
        urAdapterGetInfo,
        UR_ADAPTER_INFO_REFERENCE_COUNT
    );
}

fn devices_are_listed_by_type(rig: &Rig) {
    let own_kind: ur_device_type_t = rig.ask(UR_DEVICE_INFO_TYPE).value();
    for kind in [
        UR_DEVICE_TYPE_ALL,
        UR_DEVICE_TYPE_CPU,
        UR_DEVICE_TYPE_GPU,
        UR_DEVICE_TYPE_FPGA,
    ] {
        let devices =
            list(|capacity, to, count| call!(urDeviceGet(rig.platform, kind, capacity, to, count)));
        let is_listed = devices.unwrap().contains(&rig.device);
        let belongs = kind == own_kind || kind == UR_DEVICE_TYPE_ALL;
        assert_eq!(is_listed, belongs, "{kind:?}");
    }
}

/// If no binary suits the device, the error names those that were offered.
fn the_right_binary_is_selected(rig: &Rig) {
    let offers = [
        (c"amdgcn", UR_BACKEND_HIP),
        (c"nvptx64", UR_BACKEND_CUDA),
        (c"spir64", UR_BACKEND_OPENCL),
        (c"host", UR_BACKEND_NATIVE_CPU),
    ];
    let binaries = offers.map(|(target, _)| ur_device_binary_t {
        pDeviceTargetSpec: target.as_ptr(),
        ..ur_device_binary_t::empty()
    });
    let chosen: u32 = make!(urDeviceSelectBinary(rig.device, binaries.as_ptr(), 4));
    let (_, backend) = offers[chosen as usize];
    assert_eq!(backend, rig.backend);

    let message = fails!(
        UR_RESULT_ERROR_INVALID_BINARY,
        urDeviceSelectBinary(rig.device, binaries.as_ptr(), 1, &mut 0)
    );
    mentions(message, "amdgcn");
}

/// Both the device's clock and the host's advance by at least most of a sleep.
fn clocks_advance(rig: &Rig) {
    let read = |[device, host]: &mut [u64; 2]| {
        call!(urDeviceGetGlobalTimestamps(rig.device, device, host))
    };
    let mut before = [0; 2];
    let result = read(&mut before);
    if result == UR_RESULT_ERROR_INVALID_OPERATION {
        skip("the driver has no timer");
    }
    assert_eq!(result, UR_RESULT_SUCCESS);
    std::thread::sleep(Duration::from_millis(20));
    let mut after = [0; 2];
    assert_eq!(read(&mut after), UR_RESULT_SUCCESS);
    for clock in 0..2 {
        let nanoseconds = after[clock].saturating_sub(before[clock]);
        assert!(nanoseconds >= 15_000_000, "{before:?} {after:?}");
    }
}

fn free_memory_is_known_before_any_context(target: Target) {
    let is_known_at_first = target.has(UR_DEVICE_INFO_GLOBAL_MEM_FREE);
    if !is_known_at_first {
        // Only a device that cannot tell with a context either may skip the case.
        Rig::new(target).need(UR_DEVICE_INFO_GLOBAL_MEM_FREE);
        panic!("free memory is known only once there is a context");
    }
    let free = target.ask(UR_DEVICE_INFO_GLOBAL_MEM_FREE).number();
    assert!(free <= target.ask(UR_DEVICE_INFO_GLOBAL_MEM_SIZE).number());
}

fn contexts_describe_themselves(rig: &Rig) {
    ask!(urContextGetInfo(rig.context, UR_CONTEXT_INFO_NUM_DEVICES)).is(1u32);
    ask!(urContextGetInfo(rig.context, UR_CONTEXT_INFO_DEVICES)).is(rig.device);
    counts_references!(
        rig.context,
        urContextRetain,
        urContextRelease,
        urContextGetInfo,
        UR_CONTEXT_INFO_REFERENCE_COUNT
    );
}

/// A deleter runs once, when the last object that needs the context is gone.
fn a_context_runs_its_deleters(rig: &Rig) {
    extern "C" fn count(calls: *mut c_void) {
        Pointer::of(calls).on_host::<u32>(1)[0] += 1;
    }
    let calls = Pointer::leak(vec![0u32]);
    let deleter = ur_context_extended_deleter_t(Some(count));
    ok!(urContextSetExtendedDeleter(
        rig.context,
        deleter,
        calls.raw()
    ));
    ok!(urContextRelease(rig.context));
    assert_eq!(
        calls.on_host::<u32>(1),
        [0],
        "the queue still needs the context"
    );
    ok!(urQueueRelease(rig.queue));
    assert_eq!(calls.on_host::<u32>(1), [1]);
}

fn children_keep_their_parents_alive(rig: &Rig) {
    let buffer = rig.buffer(&[20]);
    let launch = rig.affine(buffer, 1, 2, 2);
    ok!(urProgramRelease(rig.program()));
    ok!(urContextRelease(rig.context));
    ok!(urAdapterRelease(rig.adapter));
    let done = launch.event();
    ok!(urKernelRelease(launch.kernel));
    assert_eq!(rig.read::<i32>(buffer), [42]);
    ok!(urQueueRelease(rig.queue));
    ok!(urMemRelease(buffer));
    wait(done);
    ok!(urEventRelease(done));
}

/// Two sub-devices of one compute unit each, in one context.
fn two_sub_devices(rig: &Rig) -> [Rig; 2] {
    if rig.ask(UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES).number() < 2 {
        skip("the device has no two sub-devices");
    }
    let one_unit_each = ur_device_partition_property_t {
        r#type: UR_DEVICE_PARTITION_EQUALLY,
        value: ur_device_partition_value_t { equally: 1 },
    };
    let properties = ur_device_partition_properties_t {
        pProperties: &one_unit_each,
        PropCount: 1,
        ..ur_device_partition_properties_t::empty()
    };
    let partition = |capacity, to, count| {
        call!(urDevicePartition(
            rig.device,
            &properties,
            capacity,
            to,
            count
        ))
    };
    let parts = list(partition).unwrap();
    let pair = [parts[0], parts[1]];
    let context = make!(urContextCreate(2, pair.as_ptr(), null()));
    pair.map(|device| {
        let mut target = rig.target();
        target.device = device;
        Rig::within(target, context)
    })
}

fn sub_devices_run_kernels(rig: &Rig) {
    for part in two_sub_devices(rig) {
        part.ask(UR_DEVICE_INFO_PARENT_DEVICE).is(rig.device);
        part.ask(UR_DEVICE_INFO_MAX_COMPUTE_UNITS).is(1u32);
        let buffer = part.buffer(&[1, 2]);
        part.affine(buffer, 2, 3, 1).run();
        assert_eq!(part.read::<i32>(buffer), [4, 7]);
        counts_references!(
            part.device,
            urDeviceRetain,
            urDeviceRelease,
            urDeviceGetInfo,
            UR_DEVICE_INFO_REFERENCE_COUNT
        );
    }
}

/// Intel's CPU driver hangs on such a copy, unless the adapter works around it.
///
/// That driver's worker yields its core many times before it turns to another sub-device. On a busy
/// machine a round then takes a third of a second, so fewer rounds are begun there.
fn copies_between_sub_devices_complete(rig: &Rig) {
    let [one, other] = two_sub_devices(rig);
    let start = Instant::now();
    for round in (0..500).take_while(|_| start.elapsed() < Duration::from_secs(20)) {
        let from = one.upload(&[round; 256]);
        let to = other.allocate(1024);
        let queue = if round % 2 == 0 {
            one.queue
        } else {
            other.queue
        };
        let blocking = if round % 3 == 0 {
            BLOCKING
        } else {
            NON_BLOCKING
        };
        let copied = event!(urEnqueueUSMMemcpy(
            queue,
            blocking,
            to.raw(),
            from.raw(),
            1024
        ));
        one.free(from);
        wait(copied);
        ok!(urEventRelease(copied));
        other.holds(to, &[round; 256]);
        other.free(to);
    }
}

fn a_device_is_no_peer_of_itself(rig: &Rig) {
    let device = rig.device;
    let query = UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT;
    ask!(urUsmP2PPeerAccessGetInfoExp(device, device, query)).is(0i32);
    let enabled = call!(urUsmP2PEnablePeerAccessExp(device, device));
    assert_ne!(enabled, UR_RESULT_SUCCESS);
    let disabled = call!(urUsmP2PDisablePeerAccessExp(device, device));
    assert_ne!(disabled, UR_RESULT_SUCCESS);
}
