//! Kernels and their launches.

use super::*;

cases!(
    vectors_add,
    stored_arguments_serve_later_launches,
    a_launch_keeps_the_arguments_that_it_had,
    structs_and_bytes_pass_by_value,
    local_memory_is_shared_by_a_group,
    ranges_have_three_dimensions_and_offsets,
    prime_and_empty_ranges_run,
    a_huge_later_dimension_runs_or_names_the_limit,
    bad_ranges_are_refused,
    bad_arguments_are_refused,
    kernels_describe_themselves,
    kernels_know_their_sub_group_size,
    a_suggested_local_size_works,
    cooperative_launches_run,
    cluster_launches_run,
    a_cluster_has_sycl_s_order_and_may_be_large,
    scratch_memory_comes_before_local_arguments
);

fn vectors_add(rig: &Rig) {
    let (terms, sum) = (counting(100_000), rig.allocate(400_000));
    let arguments = [
        sum.into(),
        rig.upload(&terms).into(),
        Arg::Buffer(rig.buffer(&terms)),
    ];
    rig.launch(rig.kernel(c"add"), arguments)
        .over(&[terms.len()])
        .run();
    rig.holds(sum, &terms.iter().map(|term| 2 * term).collect::<Vec<_>>());
}

fn stored_arguments_serve_later_launches(rig: &Rig) {
    let (kernel, data, buffer) = (rig.kernel(c"affine"), rig.upload(&[1]), rig.buffer(&[5]));
    let launch = || {
        enqueue!(urEnqueueKernelLaunch(
            rig.queue,
            kernel,
            1,
            null(),
            &1,
            null(),
            null()
        ))
    };
    ok!(urKernelSetArgPointer(kernel, 0, null(), data.raw()));
    for (index, value) in [(1, 10), (2, 3)] {
        ok!(urKernelSetArgValue(
            kernel,
            index,
            4,
            null(),
            (&raw const value).cast()
        ));
    }
    launch();
    launch();
    ok!(urKernelSetArgMemObj(kernel, 0, null(), buffer));
    launch();
    rig.holds(data, &[133]);
    assert_eq!(rig.read::<i32>(buffer), [53]);
}

fn a_launch_keeps_the_arguments_that_it_had(rig: &Rig) {
    let data = rig.upload(&[0]);
    let launches: Vec<_> = (1..=5)
        .map(|digit| rig.affine(data, 1, 10, digit))
        .collect();
    rig.slow(data, 9).run();
    launches.into_iter().for_each(|launch| launch.run());
    rig.holds(data, &[912_345]);
}

fn structs_and_bytes_pass_by_value(rig: &Rig) {
    let mixed = [5, 0, 0, 6, 0, 0, 7, 0].map(i32::to_ne_bytes).concat();
    let out = rig.allocate(16);
    rig.launch(
        rig.kernel(c"unpack"),
        [out.into(), Arg::Value(vec![4]), Arg::Value(mixed)],
    )
    .run();
    rig.holds(out, &[4, 5, 6, 7]);
}

/// A launch of `reverse` on two groups, and what it must give.
fn reversal(rig: &Rig, local_bytes: usize) -> (Launch, Pointer, Vec<i32>) {
    let group = rig
        .ask(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE)
        .value::<usize>()
        .min(64);
    let data = rig.upload(&counting(2 * group));
    let expected = counting(2 * group)
        .chunks(group)
        .flat_map(|chunk| chunk.iter().rev().map(|n| 3 * n))
        .collect();
    let launch = rig.launch(
        rig.kernel(c"reverse"),
        [data.into(), Arg::Local(4 * group), Arg::Local(local_bytes)],
    );
    (
        launch.over(&[2 * group]).in_groups(&[group]),
        data,
        expected,
    )
}

fn local_memory_is_shared_by_a_group(rig: &Rig) {
    for local_bytes in [
        256,
        rig.ask(UR_DEVICE_INFO_LOCAL_MEM_SIZE).number() as usize / 2,
    ] {
        let (launch, data, expected) = reversal(rig, local_bytes);
        launch.run();
        rig.holds(data, &expected);
    }
}

fn positions(rig: &Rig, global: [usize; 3], offset: [usize; 3]) -> ur_result_t {
    let out = rig.allocate(4 * global.iter().product::<usize>());
    let launch = rig
        .launch(rig.kernel(c"position"), [out.into(), 10.into(), 100.into()])
        .over(&global);
    let result = Launch {
        offset: offset.into(),
        ..launch
    }
    .try_run();
    if result == UR_RESULT_SUCCESS {
        let ids = |axis: usize| offset[axis] as i32..(offset[axis] + global[axis]) as i32;
        let expected = ids(2)
            .flat_map(|z| ids(1).flat_map(move |y| ids(0).map(move |x| x + 10 * y + 100 * z)));
        rig.holds(out, &expected.collect::<Vec<_>>());
    }
    result
}

fn ranges_have_three_dimensions_and_offsets(rig: &Rig) {
    for offset in [[0; 3], [1, 2, 3]] {
        assert_eq!(positions(rig, [8, 6, 5], offset), UR_RESULT_SUCCESS);
    }
}

fn prime_and_empty_ranges_run(rig: &Rig) {
    for global in [[100_003, 1, 1], [7, 1009, 3]] {
        assert_eq!(positions(rig, global, [0; 3]), UR_RESULT_SUCCESS);
    }
    let data = rig.upload(&[1]);
    wait(rig.affine(data, 0, 5, 5).event());
    rig.holds(data, &[1]);
}

fn a_huge_later_dimension_runs_or_names_the_limit(rig: &Rig) {
    for global in [[1, 1 << 22, 1], [2, 1, 1 << 20]] {
        assert_eq!(positions(rig, global, [0; 3]), UR_RESULT_SUCCESS);
    }
    if positions(rig, [1, 1_000_003, 1], [0; 3]) != UR_RESULT_SUCCESS {
        let limit = rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUPS_3D).list::<usize>()[1];
        mentions(ur_conformance::calls::last_error().0, &limit.to_string());
    }
}

fn bad_ranges_are_refused(rig: &Rig) {
    let (data, most) = (
        rig.upload(&[1]),
        rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE).value::<usize>(),
    );
    let launch = || rig.affine(data, 1, 2, 0);
    launch()
        .over(&[1; 4])
        .fails(UR_RESULT_ERROR_INVALID_WORK_DIMENSION);
    launch()
        .in_groups(&[0])
        .fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
    launch()
        .over(&[2 * most])
        .in_groups(&[2 * most])
        .fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
    launch().run();
    rig.holds(data, &[2]);
}

fn bad_arguments_are_refused(rig: &Rig) {
    let (kernel, data) = (rig.kernel(c"affine"), rig.upload(&[1]));
    rig.launch(kernel, [data.into(), 1.into()])
        .fails(UR_RESULT_ERROR_INVALID_KERNEL_ARGS);
    rig.launch(kernel, [data.into(), 1.into(), 1.into(), 1.into()])
        .fails(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
    fails!(
        UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
        urKernelSetArgLocal(kernel, 3, 4, null())
    );
    fails!(
        UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        urKernelSetArgValue(kernel, 1, 0, null(), data.raw())
    );
    rig.holds(data, &[1]);
}

fn kernels_describe_themselves(rig: &Rig) {
    let kernel = rig.kernel(c"add");
    assert_eq!(
        ask!(urKernelGetInfo(kernel, UR_KERNEL_INFO_FUNCTION_NAME)).text(),
        "add"
    );
    ask!(urKernelGetInfo(kernel, UR_KERNEL_INFO_NUM_ARGS)).is(3u32);
    ask!(urKernelGetInfo(kernel, UR_KERNEL_INFO_PROGRAM)).is(rig.program());
    ask!(urKernelGetInfo(kernel, UR_KERNEL_INFO_CONTEXT)).is(rig.context);
    let most = ask!(urKernelGetGroupInfo(
        kernel,
        rig.device,
        UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE
    ))
    .number();
    assert!((1..=rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE).number()).contains(&most));
    ask!(urKernelGetGroupInfo(
        kernel,
        rig.device,
        UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE
    ))
    .is([0usize; 3]);
    ok!(urKernelSetExecInfo(
        kernel,
        UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS,
        1,
        null(),
        [1u8].as_ptr().cast()
    ));
    counts_references!(
        kernel,
        urKernelRetain,
        urKernelRelease,
        urKernelGetInfo,
        UR_KERNEL_INFO_REFERENCE_COUNT
    );
}

fn kernels_know_their_sub_group_size(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS);
    let query = UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE;
    let kernel = rig.kernel(c"add");
    let size = ask!(urKernelGetSubGroupInfo(kernel, rig.device, query)).number();
    assert_ne!(size, 0);
}

fn a_suggested_local_size_works(rig: &Rig) {
    let data = rig.upload(&[1; 6000]);
    let launch = rig.affine(data, 6000, 2, 1);
    let local: usize = make!(urKernelGetSuggestedLocalWorkSize(
        launch.kernel,
        rig.queue,
        1,
        &0,
        &6000
    ));
    let arguments = launch.properties();
    let again: usize = make!(urKernelGetSuggestedLocalWorkSizeWithArgs(
        launch.kernel,
        rig.queue,
        1,
        &0,
        &6000,
        3,
        arguments.as_ptr()
    ));
    assert_eq!(again, local);
    launch.in_groups(&[local]).run();
    rig.holds(data, &[3; 6000]);
}

/// Runs `launch` with an option. Without the capability, the launch must say that it is unsupported.
fn launch_with(
    rig: &Rig,
    launch: &Launch,
    needed: ur_kernel_launch_properties_flags_t,
    flags: ur_kernel_launch_flags_t,
    more: Pointer,
) {
    let options = ur_kernel_launch_ext_properties_t {
        flags,
        pNext: more.raw(),
        ..ur_kernel_launch_ext_properties_t::empty()
    };
    let has: ur_kernel_launch_properties_flags_t =
        rig.ask(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES).value();
    let expected = if has.contains(needed) {
        UR_RESULT_SUCCESS
    } else {
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE
    };
    ur_conformance::calls::expect(expected, launch.attempt(Some(&options), None), "the launch");
    if !has.contains(needed) {
        skip(&format!("the device has no {needed:?}"));
    }
}

fn cooperative_launches_run(rig: &Rig) {
    let (launch, data, expected) = reversal(rig, 256);
    launch_with(
        rig,
        &launch,
        UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE,
        UR_KERNEL_LAUNCH_FLAG_COOPERATIVE,
        Pointer(0),
    );
    rig.holds(data, &expected);
    let most: u32 = make!(urKernelSuggestMaxCooperativeGroupCount(
        launch.kernel,
        rig.device,
        1,
        &64,
        512
    ));
    let options = ur_kernel_launch_ext_properties_t {
        flags: UR_KERNEL_LAUNCH_FLAG_COOPERATIVE,
        ..ur_kernel_launch_ext_properties_t::empty()
    };
    assert_eq!(
        launch
            .over(&[64 * (most as usize + 1)])
            .attempt(Some(&options), None),
        UR_RESULT_ERROR_OUT_OF_RESOURCES
    );
}

fn cluster_launches_run(rig: &Rig) {
    let (launch, data, expected) = reversal(rig, 256);
    let cluster = ur_kernel_launch_cluster_property_t {
        clusterDim: [2, 1, 1],
        ..ur_kernel_launch_cluster_property_t::empty()
    };
    launch_with(
        rig,
        &launch,
        UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION,
        Default::default(),
        Pointer::of(&cluster),
    );
    rig.holds(data, &expected);
}

fn scratch_memory_comes_before_local_arguments(rig: &Rig) {
    let (launch, data, expected) = reversal(rig, 256);
    let scratch = ur_kernel_launch_workgroup_property_t {
        workgroup_mem_size: 1001,
        ..ur_kernel_launch_workgroup_property_t::empty()
    };
    launch_with(
        rig,
        &launch,
        UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY,
        Default::default(),
        Pointer::of(&scratch),
    );
    rig.holds(data, &expected);
}

/// libsycl reverses a range and not the cluster. The driver refuses a cluster that does not divide the grid.
fn a_cluster_has_sycl_s_order_and_may_be_large(rig: &Rig) {
    for (global, cluster) in [
        (&[8, 2][..], [1, 4, 1]),
        (&[8, 4, 2], [1, 2, 4]),
        (&[32], [16, 1, 1]),
    ] {
        let count = global.iter().product();
        let (out, per_slice) = (
            rig.upload(&vec![-1; count]),
            8 * global.get(1).unwrap_or(&1),
        );
        let launch = rig.launch(
            rig.kernel(c"position"),
            [out.into(), 8.into(), (per_slice as i32).into()],
        );
        let cluster = ur_kernel_launch_cluster_property_t {
            clusterDim: cluster,
            ..ur_kernel_launch_cluster_property_t::empty()
        };
        launch_with(
            rig,
            &launch.over(global).in_groups(&vec![2; global.len()]),
            UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION,
            Default::default(),
            Pointer::of(&cluster),
        );
        rig.holds(out, &counting(count));
    }
}
