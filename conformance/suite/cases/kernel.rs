//! Kernels and their launches: arguments, ranges and launch properties.
//!
//! The kernels are those of the basic module in `programs/kernels/kernels.c`.

use super::*;
use ur_conformance::calls::expect;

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

type LaunchOptions = ur_kernel_launch_ext_properties_t;

/// Stores an argument in the kernel.
pub fn set_int(kernel: ur_kernel_handle_t, index: u32, value: i32) {
    let bytes = (&raw const value).cast();
    ok!(urKernelSetArgValue(kernel, index, 4, null(), bytes));
}

/// Lets the kernel reach USM that none of its arguments names.
pub fn allow_indirect_access(kernel: ur_kernel_handle_t) {
    let setting = UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS;
    let allowed = ur_bool_t::from(true);
    let value = (&raw const allowed).cast();
    ok!(urKernelSetExecInfo(
        kernel,
        setting,
        size_of_val(&allowed),
        null(),
        value
    ));
}

/// One launch can take both USM and a buffer.
fn vectors_add(rig: &Rig) {
    let terms = counting(100_000);
    let sum = rig.allocate(4 * terms.len());
    let arguments = [
        sum.into(),
        rig.upload(&terms).into(),
        rig.buffer(&terms).into(),
    ];
    let add = rig.launch(rig.kernel(c"add"), arguments);
    add.over(&[terms.len()]).run();
    let doubles: Vec<_> = terms.iter().map(|term| 2 * term).collect();
    rig.holds(sum, &doubles);
}

fn stored_arguments_serve_later_launches(rig: &Rig) {
    let kernel = rig.kernel(c"affine");
    let data = rig.upload(&[1]);
    let buffer = rig.buffer(&[5]);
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
    set_int(kernel, 1, 10);
    set_int(kernel, 2, 3);
    launch();
    launch();
    ok!(urKernelSetArgMemObj(kernel, 0, null(), buffer));
    launch();
    rig.holds(data, &[133]);
    assert_eq!(rig.read::<i32>(buffer), [53]);
}

/// Five launches of one kernel are pending at once, and each appends its own digit.
fn a_launch_keeps_the_arguments_that_it_had(rig: &Rig) {
    let data = rig.upload(&[0]);
    let launches = [1, 2, 3, 4, 5].map(|digit| rig.affine(data, 1, 10, digit));
    rig.slow(data, 9).run();
    for launch in launches {
        launch.run();
    }
    rig.holds(data, &[912_345]);
}

fn structs_and_bytes_pass_by_value(rig: &Rig) {
    // This is a `mixed_t` with 5 in its `char`, 6 in the high half of its `long`, and 7 in the last
    // of its three `int`s.
    let mixed = [5, 0, 0, 6, 0, 0, 7, 0].map(i32::to_ne_bytes).concat();
    let out = rig.allocate(16);
    let arguments = [out.into(), Arg::Value(vec![4]), Arg::Value(mixed)];
    rig.launch(rig.kernel(c"unpack"), arguments).run();
    rig.holds(out, &[4, 5, 6, 7]);
}

/// A launch of `reverse` on two groups, which passes its values through local memory.
struct Reversal {
    launch: Launch,
    data: Pointer,
    expected: Vec<i32>,
}

impl Reversal {
    /// Enough for the largest group that a reversal uses.
    const LEAST_LOCAL_BYTES: usize = 256;

    /// `local_bytes` is the size of the kernel's second block of local memory.
    fn new(rig: &Rig, local_bytes: usize) -> Self {
        let largest_group: usize = rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE).value();
        let group = largest_group.min(64);
        let values = counting(2 * group);
        let data = rig.upload(&values);
        let mut expected = Vec::new();
        for chunk in values.chunks(group) {
            expected.extend(chunk.iter().rev().map(|value| 3 * value));
        }
        let arguments = [data.into(), Arg::Local(4 * group), Arg::Local(local_bytes)];
        let launch = rig.launch(rig.kernel(c"reverse"), arguments);
        Self {
            launch: launch.over(&[2 * group]).in_groups(&[group]),
            data,
            expected,
        }
    }

    #[track_caller]
    fn check(&self, rig: &Rig) {
        rig.holds(self.data, &self.expected);
    }
}

fn local_memory_is_shared_by_a_group(rig: &Rig) {
    let all = rig.ask(UR_DEVICE_INFO_LOCAL_MEM_SIZE).number() as usize;
    for local_bytes in [Reversal::LEAST_LOCAL_BYTES, all / 2] {
        let reversal = Reversal::new(rig, local_bytes);
        reversal.launch.run();
        reversal.check(rig);
    }
}

/// Launches `position` with no local size. If that is accepted, every work-item must have its IDs.
#[must_use]
fn try_positions(rig: &Rig, global: [usize; 3], offset: [usize; 3]) -> ur_result_t {
    let out = rig.allocate(4 * global.iter().product::<usize>());
    let launch = rig.launch(rig.kernel(c"position"), [out.into(), 10.into(), 100.into()]);
    let result = launch.over(&global).with_offset(&offset).try_run();
    if result != UR_RESULT_SUCCESS {
        return result;
    }
    let ids = |axis: usize| offset[axis] as i32..(offset[axis] + global[axis]) as i32;
    let mut expected = Vec::new();
    for z in ids(2) {
        for y in ids(1) {
            expected.extend(ids(0).map(|x| x + 10 * y + 100 * z));
        }
    }
    rig.holds(out, &expected);
    result
}

fn ranges_have_three_dimensions_and_offsets(rig: &Rig) {
    for offset in [[0; 3], [1, 2, 3]] {
        assert_eq!(try_positions(rig, [8, 6, 5], offset), UR_RESULT_SUCCESS);
    }
}

/// No good local size divides a prime range. An empty one runs nothing, and still has an event.
fn prime_and_empty_ranges_run(rig: &Rig) {
    for global in [[100_003, 1, 1], [7, 1009, 3]] {
        assert_eq!(try_positions(rig, global, [0; 3]), UR_RESULT_SUCCESS);
    }
    let data = rig.upload(&[1]);
    wait(rig.affine(data, 0, 5, 5).event());
    rig.holds(data, &[1]);
}

/// CUDA allows few groups in the second and third dimensions. A range must run if some local size
/// brings it within that limit, which none does for a large prime.
fn a_huge_later_dimension_runs_or_names_the_limit(rig: &Rig) {
    for global in [[1, 1 << 22, 1], [2, 1, 1 << 20]] {
        assert_eq!(try_positions(rig, global, [0; 3]), UR_RESULT_SUCCESS);
    }
    if try_positions(rig, [1, 1_000_003, 1], [0; 3]) != UR_RESULT_SUCCESS {
        let limit = rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUPS_3D).list::<usize>()[1];
        mentions(last_message(), &limit.to_string());
    }
}

fn bad_ranges_are_refused(rig: &Rig) {
    let data = rig.upload(&[1]);
    let largest_group: usize = rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE).value();
    let double = || rig.affine(data, 1, 2, 0);

    let four_dimensions = double().over(&[1; 4]);
    four_dimensions.fails(UR_RESULT_ERROR_INVALID_WORK_DIMENSION);
    let empty_groups = double().in_groups(&[0]);
    empty_groups.fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
    let too_large = [2 * largest_group];
    let huge_group = double().over(&too_large).in_groups(&too_large);
    huge_group.fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);

    double().run();
    rig.holds(data, &[2]);
}

fn bad_arguments_are_refused(rig: &Rig) {
    let kernel = rig.kernel(c"affine");
    let data = rig.upload(&[1]);
    let too_few = rig.launch(kernel, [data.into(), 1.into()]);
    too_few.fails(UR_RESULT_ERROR_INVALID_KERNEL_ARGS);
    let too_many = rig.launch(kernel, [data.into(), 1.into(), 1.into(), 1.into()]);
    too_many.fails(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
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
    let name = ask!(urKernelGetInfo(kernel, UR_KERNEL_INFO_FUNCTION_NAME)).text();
    assert_eq!(name, "add");
    ask!(urKernelGetInfo(kernel, UR_KERNEL_INFO_NUM_ARGS)).is(3u32);
    ask!(urKernelGetInfo(kernel, UR_KERNEL_INFO_PROGRAM)).is(rig.program());
    ask!(urKernelGetInfo(kernel, UR_KERNEL_INFO_CONTEXT)).is(rig.context);

    let query = UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE;
    let largest_group = ask!(urKernelGetGroupInfo(kernel, rig.device, query)).number();
    let device_limit = rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE).number();
    assert!((1..=device_limit).contains(&largest_group));
    let query = UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE;
    ask!(urKernelGetGroupInfo(kernel, rig.device, query)).is([0usize; 3]);

    allow_indirect_access(kernel);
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
    let kernel = rig.kernel(c"add");
    let query = UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE;
    let size = ask!(urKernelGetSubGroupInfo(kernel, rig.device, query)).number();
    assert_ne!(size, 0);
}

/// Both functions suggest the same size, and a launch accepts it.
fn a_suggested_local_size_works(rig: &Rig) {
    const COUNT: usize = 6000;
    let data = rig.upload(&[1; COUNT]);
    let launch = rig.affine(data, COUNT, 2, 1);
    let kernel = launch.kernel;
    let local: usize = make!(urKernelGetSuggestedLocalWorkSize(
        kernel, rig.queue, 1, &0, &COUNT
    ));
    let arguments = launch.properties();
    let local_with_arguments: usize = make!(urKernelGetSuggestedLocalWorkSizeWithArgs(
        kernel,
        rig.queue,
        1,
        &0,
        &COUNT,
        3,
        arguments.as_ptr()
    ));
    assert_eq!(local_with_arguments, local);
    launch.in_groups(&[local]).run();
    rig.holds(data, &[3; COUNT]);
}

/// Runs a launch with options that need a capability. A device without it must say that they are
/// unsupported, and then skips the case.
fn run_with(
    rig: &Rig,
    launch: &Launch,
    options: &LaunchOptions,
    needed: ur_kernel_launch_properties_flags_t,
) {
    let capabilities: ur_kernel_launch_properties_flags_t =
        rig.ask(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES).value();
    let result = launch.try_run_with(options);
    if !capabilities.contains(needed) {
        expect(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, result, "the launch");
        skip(&format!("the device has no {needed:?}"));
    }
    expect(UR_RESULT_SUCCESS, result, "the launch");
}

/// Options that only lead to this property.
fn options_with<T>(property: &T) -> LaunchOptions {
    LaunchOptions {
        pNext: Pointer::of(property).raw(),
        ..LaunchOptions::empty()
    }
}

/// A cooperative launch with more groups than can run at once is refused.
fn cooperative_launches_run(rig: &Rig) {
    let reversal = Reversal::new(rig, Reversal::LEAST_LOCAL_BYTES);
    let cooperative = LaunchOptions {
        flags: UR_KERNEL_LAUNCH_FLAG_COOPERATIVE,
        ..LaunchOptions::empty()
    };
    let needed = UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE;
    run_with(rig, &reversal.launch, &cooperative, needed);
    reversal.check(rig);

    let kernel = reversal.launch.kernel;
    let local_bytes = 2 * Reversal::LEAST_LOCAL_BYTES;
    let most_groups: u32 = make!(urKernelSuggestMaxCooperativeGroupCount(
        kernel,
        rig.device,
        1,
        &64,
        local_bytes
    ));
    let too_large = reversal.launch.over(&[64 * (most_groups as usize + 1)]);
    let result = too_large.try_run_with(&cooperative);
    assert_eq!(result, UR_RESULT_ERROR_OUT_OF_RESOURCES);
}

fn run_in_clusters(rig: &Rig, launch: &Launch, groups: [u32; 3]) {
    let cluster = ur_kernel_launch_cluster_property_t {
        clusterDim: groups,
        ..ur_kernel_launch_cluster_property_t::empty()
    };
    let needed = UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION;
    run_with(rig, launch, &options_with(&cluster), needed);
}

fn cluster_launches_run(rig: &Rig) {
    let reversal = Reversal::new(rig, Reversal::LEAST_LOCAL_BYTES);
    run_in_clusters(rig, &reversal.launch, [2, 1, 1]);
    reversal.check(rig);
}

/// libsycl reverses the dimensions of a range and not those of its cluster. The driver refuses a
/// cluster that does not divide the grid, so these run only if the adapter reverses it.
fn a_cluster_has_sycl_s_order_and_may_be_large(rig: &Rig) {
    let run = |global: &[usize], cluster: [u32; 3]| {
        let count = global.iter().product();
        let out = rig.upload(&vec![-1; count]);
        let per_row = 8;
        let rows = global.get(1).copied().unwrap_or(1) as i32;
        let arguments = [out.into(), per_row.into(), (per_row * rows).into()];
        let launch = rig.launch(rig.kernel(c"position"), arguments);
        let local = vec![2; global.len()];
        run_in_clusters(rig, &launch.over(global).in_groups(&local), cluster);
        rig.holds(out, &counting(count));
    };
    run(&[8, 2], [1, 4, 1]);
    run(&[8, 4, 2], [1, 2, 4]);
    run(&[32], [16, 1, 1]);
}

/// Local arguments still work behind scratch memory of an odd size.
fn scratch_memory_comes_before_local_arguments(rig: &Rig) {
    let reversal = Reversal::new(rig, Reversal::LEAST_LOCAL_BYTES);
    let scratch = ur_kernel_launch_workgroup_property_t {
        workgroup_mem_size: 1001,
        ..ur_kernel_launch_workgroup_property_t::empty()
    };
    let needed = UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY;
    run_with(rig, &reversal.launch, &options_with(&scratch), needed);
    reversal.check(rig);
}
