//! Adapters, platforms, devices and contexts.

use super::*;
use ur_api::client::list;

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
    rig.ask(UR_DEVICE_INFO_PARENT_DEVICE)
        .is(ur_device_handle_t::default());
}

fn a_vendor_query_leaves_its_output_alone(rig: &Rig) {
    let (mut value, mut size) = (0x5555_5555u32, 99);
    let result = call!(urDeviceGetInfo(
        rig.device,
        UR_DEVICE_INFO_IP_VERSION,
        4,
        (&raw mut value).cast(),
        &mut size
    ));
    if rig
        .ask(UR_DEVICE_INFO_EXTENSIONS)
        .text()
        .contains("cl_intel_device_attribute_query")
    {
        assert_eq!((result, size), (UR_RESULT_SUCCESS, 4));
    } else {
        assert_eq!(
            (result, value, size),
            (UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION, 0x5555_5555, 99)
        );
        assert_eq!(
            ur_conformance::calls::last_error().1,
            0,
            "the driver was asked"
        );
    }
}

fn adapter_and_platform_describe_themselves(rig: &Rig) {
    let is_relabelled = ask!(urPlatformGetInfo(rig.platform, UR_PLATFORM_INFO_NAME))
        .text()
        .starts_with("SPIR-V translated");
    ask!(urAdapterGetInfo(rig.adapter, UR_ADAPTER_INFO_BACKEND)).is(if is_relabelled {
        UR_BACKEND_CUDA
    } else {
        rig.backend
    });
    ask!(urPlatformGetInfo(rig.platform, UR_PLATFORM_INFO_ADAPTER)).is(rig.adapter);
    for &query in ur_platform_info_t::KNOWN {
        assert!(
            !ask!(urPlatformGetInfo(rig.platform, query))
                .list::<u8>()
                .is_empty(),
            "{query:?}"
        );
    }
    assert_eq!(
        UR_API_VERSION_CURRENT,
        make!(urPlatformGetApiVersion(rig.platform))
    );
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
    let own = rig.ask(UR_DEVICE_INFO_TYPE).value();
    for kind in [
        UR_DEVICE_TYPE_ALL,
        UR_DEVICE_TYPE_CPU,
        UR_DEVICE_TYPE_GPU,
        UR_DEVICE_TYPE_FPGA,
    ] {
        let devices =
            list(|room, to, count| call!(urDeviceGet(rig.platform, kind, room, to, count)))
                .unwrap();
        assert_eq!(
            devices.contains(&rig.device),
            [own, UR_DEVICE_TYPE_ALL].contains(&kind),
            "{kind:?}"
        );
    }
}

fn the_right_binary_is_selected(rig: &Rig) {
    let binaries = [c"amdgcn", c"nvptx64", c"spir64", c"host"].map(|target| ur_device_binary_t {
        pDeviceTargetSpec: target.as_ptr(),
        ..ur_device_binary_t::empty()
    });
    let expected = [
        UR_BACKEND_HIP,
        UR_BACKEND_CUDA,
        UR_BACKEND_OPENCL,
        UR_BACKEND_NATIVE_CPU,
    ];
    let chosen: u32 = make!(urDeviceSelectBinary(rig.device, binaries.as_ptr(), 4));
    assert_eq!(expected[chosen as usize], rig.backend);
    mentions(
        fails!(
            UR_RESULT_ERROR_INVALID_BINARY,
            urDeviceSelectBinary(rig.device, binaries.as_ptr(), 1, &mut 0)
        ),
        "amdgcn",
    );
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
    std::thread::sleep(std::time::Duration::from_millis(20));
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

fn a_context_runs_its_deleters(rig: &Rig) {
    extern "C" fn count(calls: *mut c_void) {
        Pointer::of(calls).on_host::<u32>(1)[0] += 1;
    }
    let calls = Pointer::of(Box::into_raw(Box::new(0u32)));
    ok!(urContextSetExtendedDeleter(
        rig.context,
        ur_context_extended_deleter_t(Some(count)),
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
    let (buffer, kernel) = (rig.buffer(&[20]), rig.kernel(c"affine"));
    ok!(urProgramRelease(rig.program()));
    ok!(urContextRelease(rig.context));
    ok!(urAdapterRelease(rig.adapter));
    let done = rig
        .launch(kernel, [Arg::Buffer(buffer), 2.into(), 2.into()])
        .event();
    ok!(urKernelRelease(kernel));
    assert_eq!(rig.read::<i32>(buffer), [42]);
    ok!(urQueueRelease(rig.queue));
    ok!(urMemRelease(buffer));
    wait(done);
    ok!(urEventRelease(done));
}

/// Two sub-devices in one context.
fn halves(rig: &Rig) -> [Rig; 2] {
    if rig.ask(UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES).number() < 2 {
        skip("the device has no two sub-devices");
    }
    let one = ur_device_partition_property_t {
        r#type: UR_DEVICE_PARTITION_EQUALLY,
        value: ur_device_partition_value_t { equally: 1 },
    };
    let how = ur_device_partition_properties_t {
        pProperties: &one,
        PropCount: 1,
        ..ur_device_partition_properties_t::empty()
    };
    let parts = list(|room, to, count| call!(urDevicePartition(rig.device, &how, room, to, count)))
        .unwrap();
    let context = make!(urContextCreate(2, parts.as_ptr(), null()));
    [0, 1].map(|index| {
        Rig::within(
            Target {
                device: parts[index],
                ..**rig
            },
            context,
        )
    })
}

fn sub_devices_run_kernels(rig: &Rig) {
    for half in halves(rig) {
        half.ask(UR_DEVICE_INFO_PARENT_DEVICE).is(rig.device);
        half.ask(UR_DEVICE_INFO_MAX_COMPUTE_UNITS).is(1u32);
        let buffer = half.buffer(&[1, 2]);
        half.launch(
            half.kernel(c"affine"),
            [Arg::Buffer(buffer), 3.into(), 1.into()],
        )
        .over(&[2])
        .run();
        assert_eq!(half.read::<i32>(buffer), [4, 7]);
        counts_references!(
            half.device,
            urDeviceRetain,
            urDeviceRelease,
            urDeviceGetInfo,
            UR_DEVICE_INFO_REFERENCE_COUNT
        );
    }
}

fn copies_between_sub_devices_complete(rig: &Rig) {
    let [one, other] = halves(rig);
    for round in 0..500 {
        let (from, to) = (one.upload(&[round; 256]), other.allocate(1024));
        let queue = [one.queue, other.queue][round as usize % 2];
        let copied = event!(urEnqueueUSMMemcpy(
            queue,
            (round % 3 == 0).into(),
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
    ask!(urUsmP2PPeerAccessGetInfoExp(
        rig.device,
        rig.device,
        UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT
    ))
    .is(0i32);
    assert_ne!(
        call!(urUsmP2PEnablePeerAccessExp(rig.device, rig.device)),
        UR_RESULT_SUCCESS
    );
    assert_ne!(
        call!(urUsmP2PDisablePeerAccessExp(rig.device, rig.device)),
        UR_RESULT_SUCCESS
    );
}
