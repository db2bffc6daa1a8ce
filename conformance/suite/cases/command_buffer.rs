//! Command buffers: recording, replaying and updating.
//!
//! Several cases launch `affine` with the factor 10, which appends a digit to a number. The result
//! then spells out the order in which the launches have run.

use super::*;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

cases!(
    replays_run_in_order,
    stored_arguments_are_recorded,
    sync_points_order_commands,
    buffer_commands_are_recorded,
    launches_can_be_updated,
    an_update_can_choose_another_kernel,
    every_kind_of_argument_and_size_is_updated,
    an_update_gives_a_launch_properties,
    bad_updates_change_nothing,
    a_released_command_buffer_finishes,
    finalizing_bears_releases_on_other_threads,
    calls_out_of_turn_are_refused
);

type Update = ur_exp_command_buffer_update_kernel_launch_desc_t;
type PointerUpdate = ur_exp_command_buffer_update_pointer_arg_desc_t;
type ValueUpdate = ur_exp_command_buffer_update_value_arg_desc_t;

#[derive(Clone, Copy, PartialEq)]
pub enum Recording {
    /// Only sync points order the commands.
    OutOfOrder,
    InOrder,
    /// In order, with launches that can be updated.
    Updatable,
}

pub fn create(rig: &Rig, recording: Recording) -> ur_exp_command_buffer_handle_t {
    rig.need(UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP);
    let desc = ur_exp_command_buffer_desc_t {
        isInOrder: (recording != Recording::OutOfOrder).into(),
        isUpdatable: (recording == Recording::Updatable).into(),
        ..ur_exp_command_buffer_desc_t::empty()
    };
    make!(urCommandBufferCreateExp(rig.context, rig.device, &desc))
}

fn replays_run_in_order(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let commands = create(rig, Recording::InOrder);
        let data = rig.upload(&[0]);
        for digit in 1..=3 {
            rig.affine(data, 1, 10, digit).append(commands);
        }
        ok!(urCommandBufferFinalizeExp(commands));

        let slow = rig.slow(data, 9).event();
        let first = event!(urEnqueueCommandBufferExp(queue, commands), slow);
        let second = event!(urEnqueueCommandBufferExp(queue, commands), first);
        wait(second);
        rig.holds(data, &[9_123_123]);
    }
}

/// A launch keeps the arguments that its kernel had when it was appended.
fn stored_arguments_are_recorded(rig: &Rig) {
    let commands = create(rig, Recording::InOrder);
    let kernel = rig.kernel(c"affine");
    let data = rig.upload(&[0]);
    ok!(urKernelSetArgPointer(kernel, 0, null(), data.raw()));
    kernel::set_int(kernel, 1, 10);
    for digit in [4, 2] {
        kernel::set_int(kernel, 2, digit);
        append!(urCommandBufferAppendKernelLaunchExp(
            commands,
            kernel,
            1,
            &0,
            &1,
            null(),
            0,
            null_mut()
        ));
    }
    ok!(urCommandBufferFinalizeExp(commands));

    let is_capturing: ur_bool_t = make!(urQueueIsGraphCaptureEnabledExp(rig.queue));
    assert!(!bool::from(is_capturing));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(data, &[42]);
}

/// The order also passes through hints, which may do nothing themselves.
fn sync_points_order_commands(rig: &Rig) {
    let commands = create(rig, Recording::OutOfOrder);
    let [left, right, sum, copy] = [(); 4].map(|()| rig.upload(&[0; 3]));

    let left_written = rig.slow(left, 40).over(&[3]).append(commands);
    let pattern = [1, 2, 3].as_ptr().cast();
    let filled = append!(urCommandBufferAppendUSMFillExp(
        commands,
        right.raw(),
        pattern,
        12,
        12
    ));
    let prefetched = append!(
        urCommandBufferAppendUSMPrefetchExp(commands, right.raw(), 12, Default::default()),
        filled
    );
    let add = rig.launch(rig.kernel(c"add"), [sum, left, right].map(Arg::from));
    let added = add
        .over(&[3])
        .append_after(commands, &[left_written, prefetched]);
    let advised = append!(
        urCommandBufferAppendUSMAdviseExp(commands, sum.raw(), 12, UR_USM_ADVICE_FLAG_DEFAULT),
        added
    );
    append!(
        urCommandBufferAppendUSMMemcpyExp(commands, copy.raw(), sum.raw(), 12),
        advised
    );
    ok!(urCommandBufferFinalizeExp(commands));

    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(copy, &[41, 42, 43]);
}

/// Every kind of command on buffers can be recorded, and each replay reads the host's memory anew.
fn buffer_commands_are_recorded(rig: &Rig) {
    let commands = create(rig, Recording::InOrder);
    let one = rig.buffer(&[0u8; 8]);
    let other = rig.buffer(&[0u8; 8]);
    // The host has two bytes of input, `a` and `b`, and then ten of output.
    let host = Pointer::leak(vec![0u8; 12]);
    let output = host.plus(2);
    // As rectangles, the buffers have two rows of four bytes.
    let at = |x| ur_rect_offset_t { x, y: 0, z: 0 };
    let column = ur_rect_region_t {
        width: 1,
        height: 2,
        depth: 1,
    };

    // These make `one` hold a b a 7, 7 7 b 7.
    append!(urCommandBufferAppendMemBufferFillExp(
        commands,
        one,
        [7u8].as_ptr().cast(),
        1,
        0,
        8
    ));
    append!(urCommandBufferAppendMemBufferWriteExp(
        commands,
        one,
        0,
        2,
        host.raw()
    ));
    append!(urCommandBufferAppendMemBufferWriteRectExp(
        commands,
        one,
        at(2),
        at(0),
        column,
        4,
        8,
        1,
        2,
        host.raw()
    ));
    // These make `other` hold a b a a, 7 7 b 7.
    append!(urCommandBufferAppendMemBufferCopyExp(
        commands, one, other, 0, 0, 8
    ));
    append!(urCommandBufferAppendMemBufferCopyRectExp(
        commands,
        one,
        other,
        at(0),
        at(3),
        column,
        4,
        8,
        4,
        8
    ));
    // The output gets all of `other`, and then its third column.
    append!(urCommandBufferAppendMemBufferReadExp(
        commands,
        other,
        0,
        8,
        output.raw()
    ));
    append!(urCommandBufferAppendMemBufferReadRectExp(
        commands,
        other,
        at(2),
        at(10),
        column,
        4,
        8,
        1,
        2,
        host.raw()
    ));
    ok!(urCommandBufferFinalizeExp(commands));

    for [a, b] in [[1u8, 2], [3, 4]] {
        host.on_host(2).copy_from_slice(&[a, b]);
        wait(event!(urEnqueueCommandBufferExp(rig.queue, commands)));
        assert_eq!(output.on_host::<u8>(10), [a, b, a, a, 7, 7, b, 7, a, b]);
    }
}

/// An update of a one-dimensional launch that changes nothing.
fn update_of(command: ur_exp_command_buffer_command_handle_t) -> Update {
    Update {
        hCommand: command,
        newWorkDim: 1,
        ..Update::empty()
    }
}

fn pointer_update(index: u32, pointer: &Pointer) -> PointerUpdate {
    PointerUpdate {
        argIndex: index,
        pNewPointerArg: std::ptr::from_ref(pointer).cast(),
        ..PointerUpdate::empty()
    }
}

/// An update changes the arguments and the range of later replays, and not of a pending one.
fn launches_can_be_updated(rig: &Rig) {
    let commands = create(rig, Recording::Updatable);
    let old = rig.upload(&[1; 4]);
    let new = rig.upload(&[1; 4]);
    rig.slow(rig.allocate(4), 0).append(commands);
    let command = rig.affine(old, 2, 10, 2).append_updatable(commands, &[]);
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));

    let term = 5i32;
    let new_term = ValueUpdate {
        argIndex: 2,
        argSize: 4,
        pNewValueArg: (&raw const term).cast(),
        ..ValueUpdate::empty()
    };
    let new_data = pointer_update(0, &new);
    let mut offset = 1;
    let mut global = 3;
    let update = Update {
        pNewGlobalWorkOffset: &mut offset,
        pNewGlobalWorkSize: &mut global,
        numNewPointerArgs: 1,
        pNewPointerArgList: &new_data,
        numNewValueArgs: 1,
        pNewValueArgList: &new_term,
        ..update_of(command)
    };
    ok!(urCommandBufferUpdateKernelLaunchExp(commands, 1, &update));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(old, &[12, 12, 1, 1]);
    rig.holds(new, &[1, 15, 15, 15]);
}

/// Only a kernel that was listed as an alternative can be chosen.
fn an_update_can_choose_another_kernel(rig: &Rig) {
    let commands = create(rig, Recording::Updatable);
    let data = rig.upload(&[21]);
    let add = rig.kernel(c"add");
    let command = rig.affine(data, 1, 0, 0).append_updatable(commands, &[add]);
    ok!(urCommandBufferFinalizeExp(commands));

    let pointers = [0, 1, 2].map(|index| pointer_update(index, &data));
    let choosing = |kernel| Update {
        hNewKernel: kernel,
        numNewPointerArgs: 3,
        pNewPointerArgList: pointers.as_ptr(),
        ..update_of(command)
    };
    let unlisted = rig.kernel(c"slow");
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urCommandBufferUpdateKernelLaunchExp(commands, 1, &choosing(unlisted))
    );
    ok!(urCommandBufferUpdateKernelLaunchExp(
        commands,
        1,
        &choosing(add)
    ));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(data, &[42]);
}

/// The launch starts with no work-items, and then gets a buffer, groups and more local memory.
fn every_kind_of_argument_and_size_is_updated(rig: &Rig) {
    let commands = create(rig, Recording::Updatable);
    let [old, new] = [(); 2].map(|()| rig.buffer(&counting(8)));
    let arguments = [old.into(), Arg::Local(4), Arg::Local(4)];
    let launch = rig.launch(rig.kernel(c"reverse"), arguments).over(&[0]);
    let command = launch.append_updatable(commands, &[]);
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));

    let most = rig.ask(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE).number() as usize;
    let mut group = most.min(4);
    let new_buffer = ur_exp_command_buffer_update_memobj_arg_desc_t {
        hNewMemObjArg: new,
        ..ur_exp_command_buffer_update_memobj_arg_desc_t::empty()
    };
    let local_sizes = [1, 2].map(|index| ValueUpdate {
        argIndex: index,
        argSize: 4 * group,
        ..ValueUpdate::empty()
    });
    let mut global = 8;
    let update = Update {
        pNewGlobalWorkSize: &mut global,
        pNewLocalWorkSize: &mut group,
        numNewMemObjArgs: 1,
        pNewMemObjArgList: &new_buffer,
        numNewValueArgs: 2,
        pNewValueArgList: local_sizes.as_ptr(),
        ..update_of(command)
    };
    ok!(urCommandBufferUpdateKernelLaunchExp(commands, 1, &update));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));

    let mut expected: Vec<_> = counting(8).iter().map(|value| 3 * value).collect();
    expected.chunks_mut(group).for_each(<[i32]>::reverse);
    assert_eq!(rig.read::<i32>(new), expected);
    assert_eq!(rig.read::<i32>(old), counting(8));
}

/// The properties of a cooperative launch. It skips the case on a device that has none.
pub fn cooperative(rig: &Rig) -> ur_kernel_launch_ext_properties_t {
    let supported: ur_kernel_launch_properties_flags_t =
        rig.ask(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES).value();
    if !supported.contains(UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE) {
        skip("the device has no UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE");
    }
    ur_kernel_launch_ext_properties_t {
        flags: UR_KERNEL_LAUNCH_FLAG_COOPERATIVE,
        ..ur_kernel_launch_ext_properties_t::empty()
    }
}

/// A cooperative launch with more groups than can run at once shows that the node has the property.
fn an_update_gives_a_launch_properties(rig: &Rig) {
    let cooperative = cooperative(rig);
    let commands = create(rig, Recording::Updatable);
    let data = rig.upload(&[20; 128]);
    let launch = rig.affine(data, 128, 2, 2).in_groups(&[32]);
    let command = launch.append_updatable(commands, &[]);
    ok!(urCommandBufferFinalizeExp(commands));

    let update = Update {
        pNext: (&raw const cooperative).cast(),
        ..update_of(command)
    };
    ok!(urCommandBufferUpdateKernelLaunchExp(commands, 1, &update));
    let [mut global, mut local] = [1 << 26, 32];
    let too_large = Update {
        pNewGlobalWorkSize: &mut global,
        pNewLocalWorkSize: &mut local,
        ..update_of(command)
    };
    fails!(
        UR_RESULT_ERROR_OUT_OF_RESOURCES,
        urCommandBufferUpdateKernelLaunchExp(commands, 1, &too_large)
    );
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(data, &[42; 128]);
}

/// Each wrong update has its own code. Too many arguments are refused on appending, too.
fn bad_updates_change_nothing(rig: &Rig) {
    let data = rig.upload(&[20]);
    let launch = rig.affine(data, 1, 2, 2);
    let commands = create(rig, Recording::Updatable);
    let valid = update_of(launch.append_updatable(commands, &[]));
    let other_commands = create(rig, Recording::Updatable);
    let foreign = update_of(launch.append_updatable(other_commands, &[]));
    let refuses = |update: Update, code| {
        fails!(
            code,
            urCommandBufferUpdateKernelLaunchExp(commands, 1, &update)
        );
    };

    // Nothing can be updated before the recording ends.
    refuses(valid, UR_RESULT_ERROR_INVALID_OPERATION);
    ok!(urCommandBufferFinalizeExp(commands));
    refuses(
        foreign,
        UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
    );

    let four_dimensions = Update {
        newWorkDim: 4,
        ..valid
    };
    refuses(four_dimensions, UR_RESULT_ERROR_INVALID_WORK_DIMENSION);

    let mut zero = 0;
    let empty_groups = Update {
        pNewLocalWorkSize: &mut zero,
        ..valid
    };
    refuses(empty_groups, UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);

    let fourth = pointer_update(3, &data);
    let fourth_argument = Update {
        numNewPointerArgs: 1,
        pNewPointerArgList: &fourth,
        ..valid
    };
    refuses(
        fourth_argument,
        UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
    );

    let no_bytes = ValueUpdate {
        argIndex: 1,
        pNewValueArg: zeroes().raw(),
        ..ValueUpdate::empty()
    };
    let empty_value = Update {
        numNewValueArgs: 1,
        pNewValueArgList: &no_bytes,
        ..valid
    };
    refuses(empty_value, UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);

    fails!(
        UR_RESULT_ERROR_INVALID_SIZE,
        urCommandBufferUpdateKernelLaunchExp(commands, 0, &valid)
    );
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(data, &[42]);

    let too_many = rig.launch(rig.kernel(c"add"), [data; 4].map(Arg::from));
    let arguments = too_many.properties();
    let mut appends = rig.samples(|call| call.name_has_any("AppendKernelLaunchWithArgs"));
    let append = appends.next().expect("a launch can be appended");
    append
        .with("numArgs", 4)
        .with("pArgs", Pointer::of(arguments.as_ptr()).0)
        .fails(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX, "count");
}

fn a_released_command_buffer_finishes(rig: &Rig) {
    let commands = create(rig, Recording::InOrder);
    let data = rig.upload(&[0; 4]);
    rig.slow(data, 1).append(commands);
    let rest = data.plus(4).raw();
    let pattern = [2, 3, 4].as_ptr().cast();
    append!(urCommandBufferAppendUSMFillExp(
        commands, rest, pattern, 12, 12
    ));
    ok!(urCommandBufferFinalizeExp(commands));

    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    counts_references!(
        commands,
        urCommandBufferRetainExp,
        urCommandBufferReleaseExp,
        urCommandBufferGetInfoExp,
        UR_EXP_COMMAND_BUFFER_INFO_REFERENCE_COUNT
    );
    rig.holds(data, &[1, 2, 3, 4]);
}

/// A command buffer takes commands only before it is finalized, and runs only afterwards.
fn calls_out_of_turn_are_refused(rig: &Rig) {
    let out_of_turn = UR_RESULT_ERROR_INVALID_OPERATION;
    let commands = create(rig, Recording::OutOfOrder);
    let data = rig.allocate(8);
    let append_copy = |after: &[u32]| {
        call!(urCommandBufferAppendUSMMemcpyExp(
            commands,
            data.raw(),
            data.plus(4).raw(),
            4,
            after.len() as u32,
            ur_conformance::calls::list_pointer(after),
            0,
            null(),
            null_mut(),
            null_mut(),
            null_mut()
        ))
    };
    enqueue_fails!(out_of_turn, urEnqueueCommandBufferExp(rig.queue, commands));
    assert_eq!(
        append_copy(&[5]),
        UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP
    );

    ok!(urCommandBufferFinalizeExp(commands));
    assert_eq!(append_copy(&[]), out_of_turn);
    fails!(out_of_turn, urCommandBufferFinalizeExp(commands));
    wait(event!(urEnqueueCommandBufferExp(rig.queue, commands)));
}

/// This would fail if a CUDA graph were made by stream capture, which any thread's free breaks.
fn finalizing_bears_releases_on_other_threads(rig: &Rig) {
    let data = rig.upload(&[0]);
    let launch = rig.affine(data, 1, 1, 1);
    let is_done = AtomicBool::new(false);
    let release_buffers = || {
        while !is_done.load(SeqCst) {
            ok!(urMemRelease(rig.buffer(&[0; 256])));
        }
    };
    let record_and_run = || {
        for _ in 0..100 {
            let commands = create(rig, Recording::InOrder);
            for _ in 0..10 {
                launch.append(commands);
            }
            ok!(urCommandBufferFinalizeExp(commands));
            enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
            ok!(urCommandBufferReleaseExp(commands));
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(release_buffers);
        // The other thread must be stopped even if this one panics.
        let outcome = scope.spawn(record_and_run).join();
        is_done.store(true, SeqCst);
        outcome.unwrap();
    });
    rig.holds(data, &[1000]);
}
