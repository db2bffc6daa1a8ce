//! What an adapter does for the kernels of a program that it translates.
//!
//! Each kernel is compiled by itself on CUDA, and perhaps more than once. None of that may show.
//! The kernels are those of `programs/kernels/launches.cl`.

use super::command_buffer::{self, Recording};
use super::spirv::need_translation;
use super::*;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

cases!(
    kernels_share_their_variables,
    refused_kernels_are_listed_and_logged,
    a_binary_of_release_1_0_runs,
    the_largest_group_runs_with_many_registers,
    kernels_are_made_behind_a_host_task,
    kernels_are_made_behind_a_kernel_that_waits,
    large_local_variables_work,
    sub_group_queries_follow_the_kernel,
    a_barrier_spans_the_launch_or_is_refused
);

const LAUNCHES: &[u8] = include_bytes!("../../programs/kernels/generated/launches.spv");
const LARGE_LOCAL: &[u8] = include_bytes!("../../programs/kernels/generated/large_local.spv");
const REFUSALS: &[u8] = include_bytes!("../../programs/spvasm/generated/refusals.spv");

/// The modules `constant`, `caller` and `callee`, linked, with the constant set to 42. Release 1.0
/// wrote this file, and it never changes.
const STORED_BY_1_0: &[u8] = include_bytes!("../../programs/kernels/stored_by_1_0.bin");

fn build(rig: &Rig, image: &[u8]) -> ur_program_handle_t {
    need_translation(rig);
    rig.build(image)
}

fn kernel(program: ur_program_handle_t, name: &CStr) -> ur_kernel_handle_t {
    make!(urKernelCreate(program, name.as_ptr()))
}

fn is_on_cuda(rig: &Rig) -> bool {
    rig.backend == UR_BACKEND_CUDA || rig.platform_name().contains("translated")
}

fn in_a_command_buffer(rig: &Rig, launch: &Launch) {
    let commands = command_buffer::create(rig, Recording::InOrder);
    launch.append(commands);
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
}

/// The host writes before any kernel exists, and a second program has variables of its own.
fn kernels_share_their_variables(rig: &Rig) {
    let program = build(rig, LAUNCHES);
    let other_program = build(rig, LAUNCHES);
    enqueue!(urEnqueueDeviceGlobalVariableWrite(
        rig.queue,
        program,
        c"balance".as_ptr(),
        BLOCKING,
        4,
        0,
        [30].as_ptr().cast()
    ));
    let out = rig.buffer(&[0]);
    let deposit = kernel(program, c"deposit");
    rig.launch(deposit, [out.into(), 12.into()]).run();
    for (program, balance) in [(program, 42), (other_program, 100)] {
        rig.launch(kernel(program, c"report"), [out.into()]).run();
        assert_eq!(rig.read::<i32>(out), [balance]);
    }
}

fn refused_kernels_are_listed_and_logged(rig: &Rig) {
    let refused = c"calls_an_instruction_for_graphics";
    let program = build(rig, REFUSALS);
    let names = ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_KERNEL_NAMES)).text();
    assert_eq!(names.split(';').count(), 5, "{names}");

    let query = UR_PROGRAM_BUILD_INFO_LOG;
    let log = ask!(urProgramGetBuildInfo(program, rig.device, query)).text();
    assert!(!log.contains("innocent"), "{log}");
    let message = fails!(
        UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
        urKernelCreate(program, refused.as_ptr(), &mut Default::default())
    );
    mentions(&message, "OpDPdx");
    mentions(&log, &message);
    kernel(program, c"innocent");
}

fn a_binary_of_release_1_0_runs(rig: &Rig) {
    let program = build(rig, STORED_BY_1_0);
    let out = rig.buffer(&[0]);
    for (name, expected) in [(c"specialized", 42), (c"call", 15)] {
        let arguments = [out.into(), 5.into(), 0.into()];
        rig.launch(kernel(program, name), arguments).run();
        assert_eq!(rig.read::<i32>(out), [expected]);
    }
    assert!(program::binary_of(program) == STORED_BY_1_0);
}

/// A launch of one work-group of the kernel `crowded`.
struct Crowded {
    launch: Launch,
    data: ur_mem_handle_t,
    expected: Vec<u32>,
}

impl Crowded {
    const VALUES: usize = 96;
    const ROUNDS: i32 = 3;

    fn new(rig: &Rig, kernel: ur_kernel_handle_t, items: usize) -> Self {
        let mut values = Vec::from_iter(0..(Self::VALUES * items) as u32);
        let data = rig.buffer(&values);
        for own in values.chunks_mut(Self::VALUES) {
            for index in (0..Self::ROUNDS).flat_map(|_| 0..Self::VALUES) {
                let next = own[(index + 1) % Self::VALUES];
                own[index] = own[index].wrapping_mul(next).wrapping_add(1);
            }
        }
        let launch = rig.launch(kernel, [data.into(), Self::ROUNDS.into()]);
        Self {
            launch: launch.over(&[items]).in_groups(&[items]),
            data,
            expected: values,
        }
    }

    fn check(&self, rig: &Rig) {
        assert!(rig.read::<u32>(self.data) == self.expected);
    }
}

fn the_largest_group_runs_with_many_registers(rig: &Rig) {
    let crowded = kernel(build(rig, LAUNCHES), c"crowded");
    let query = UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE;
    let largest: usize = ask!(urKernelGetGroupInfo(crowded, rig.device, query)).value();
    if is_on_cuda(rig) {
        let registers: u32 = ask!(urKernelGetInfo(crowded, UR_KERNEL_INFO_NUM_REGS)).value();
        assert!(registers > 64, "{registers} registers need no cap");
        rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE).is(largest);
    }
    let largest = largest.min(1024);

    let recorded = Crowded::new(rig, crowded, largest);
    in_a_command_buffer(rig, &recorded.launch);
    recorded.check(rig);
    for items in [largest, 32] {
        let direct = Crowded::new(rig, crowded, items);
        direct.launch.run();
        direct.check(rig);
    }
}

/// CUDA loads code only when the GPU is idle, so this hangs if any is left to load by then.
fn make_kernels_behind(rig: &Rig, program: ur_program_handle_t, release: impl FnOnce()) {
    let items = if is_on_cuda(rig) { 1024 } else { 32 };
    let crowded = Crowded::new(rig, kernel(program, c"crowded"), items);
    crowded.launch.run();
    release();
    crowded.check(rig);
}

fn kernels_are_made_behind_a_host_task(rig: &Rig) {
    let program = build(rig, LAUNCHES);
    let gate = Gate::close(rig, rig.queue);
    make_kernels_behind(rig, program, || gate.open());
}

fn kernels_are_made_behind_a_kernel_that_waits(rig: &Rig) {
    let program = build(rig, LAUNCHES);
    if !is_on_cuda(rig) {
        skip("only CUDA is sure to run other work beside a kernel that waits");
    }
    let flag = rig.host_usm(&[0]);
    let waiting = rig.launch(kernel(program, c"wait_for_flag"), [flag.into()]);
    waiting.run();
    let is_set: &AtomicI32 = &flag.on_host(1)[0];
    make_kernels_behind(rig, program, || is_set.store(1, SeqCst));
}

/// CUDA allows only 48 KiB of such variables, whatever the GPU has.
fn large_local_variables_work(rig: &Rig) {
    need_translation(rig);
    if rig.ask(UR_DEVICE_INFO_LOCAL_MEM_SIZE).value::<u64>() < 64 << 10 {
        skip("the device has less than 64 KiB of local memory");
    }
    let swap = kernel(rig.build(LARGE_LOCAL), c"swap_through_local");
    let query = UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE;
    let bytes: usize = ask!(urKernelGetGroupInfo(swap, rig.device, query)).value();
    assert!((60_000..61_000).contains(&bytes), "{bytes}");

    let out = rig.buffer(&[0; 64]);
    let launch = rig.launch(swap, [out.into(), Arg::Local(4 * 64)]);
    launch.over(&[64]).in_groups(&[64]).run();
    let expected = Vec::from_iter((0..64).map(|item| 1_014_999 - item));
    assert_eq!(rig.read::<i32>(out), expected);
}

fn sub_group_queries_follow_the_kernel(rig: &Rig) {
    let program = build(rig, LAUNCHES);
    if !is_on_cuda(rig) {
        skip("an OpenCL driver answers these itself");
    }
    if rig.backend == UR_BACKEND_OPENCL {
        let sizes = rig.ask(UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL).list::<u32>();
        assert_eq!(sizes, [8, 16, 32]);
    }
    let in_eights = kernel(program, c"in_eights");
    for (kernel, size, required) in [(in_eights, 8u32, 8u32), (kernel(program, c"report"), 32, 0)] {
        let answer =
            |query| ask!(urKernelGetSubGroupInfo(kernel, rig.device, query)).value::<u32>();
        assert_eq!(answer(UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE), size);
        assert_eq!(
            answer(UR_KERNEL_SUB_GROUP_INFO_MAX_NUM_SUB_GROUPS),
            1024 / size
        );
        assert_eq!(
            answer(UR_KERNEL_SUB_GROUP_INFO_SUB_GROUP_SIZE_INTEL),
            required
        );
    }
    let out = rig.buffer(&[0; 64]);
    let launch = rig.launch(in_eights, [out.into()]);
    launch.over(&[64]).in_groups(&[64]).run();
    let expected = Vec::from_iter((0..64).map(|item| item / 8));
    assert_eq!(rig.read::<i32>(out), expected);
}

/// The adapter must see by itself that a launch of several work-groups has to be cooperative.
fn a_barrier_spans_the_launch_or_is_refused(rig: &Rig) {
    let mirror = kernel(build(rig, LAUNCHES), c"mirror");
    let passes = |groups: usize, queue: fn(&Rig, &Launch)| {
        let items = 64 * groups;
        let written = rig.buffer(&vec![-1; items]);
        let read = rig.buffer(&vec![-1; items]);
        let launch = rig.launch(mirror, [written.into(), read.into()]);
        queue(rig, &launch.over(&[items]).in_groups(&[64]));
        assert!(
            rig.read::<i32>(read)
                .into_iter()
                .eq((0..items as i32).rev())
        );
    };
    let directly: fn(&Rig, &Launch) = |_, launch| launch.run();
    passes(1, directly);
    // libsycl asks for this with every root group, whatever the device has.
    passes(1, |_, launch| {
        let cooperative = ur_kernel_launch_ext_properties_t {
            flags: UR_KERNEL_LAUNCH_FLAG_COOPERATIVE,
            ..ur_kernel_launch_ext_properties_t::empty()
        };
        assert_eq!(launch.try_run_with(&cooperative), UR_RESULT_SUCCESS);
    });

    let unused = rig.buffer(&[0]);
    let launch = rig.launch(mirror, [unused.into(), unused.into()]);
    let of_groups = |groups: usize| launch.clone().over(&[64 * groups]).in_groups(&[64]);
    if !is_on_cuda(rig) {
        let message = of_groups(2).fails(UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
        return mentions(&message, "launch it as one work-group");
    }
    let most: u32 = make!(urKernelSuggestMaxCooperativeGroupCount(
        mirror, rig.device, 1, &64, 0
    ));
    passes(most as usize, directly);
    passes(most as usize, in_a_command_buffer);
    let message = of_groups(most as usize + 1).fails(UR_RESULT_ERROR_OUT_OF_RESOURCES);
    mentions(&message, "urKernelSuggestMaxCooperativeGroupCount");
}
