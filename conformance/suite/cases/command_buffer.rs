use super::*;

cases!(
    replays_run_in_order,
    stored_arguments_are_recorded,
    sync_points_order_commands,
    buffer_commands_are_recorded,
    launches_can_be_updated,
    an_update_can_choose_another_kernel,
    bad_updates_change_nothing,
    a_released_command_buffer_finishes,
    finalizing_bears_releases_on_other_threads,
    calls_out_of_turn_are_refused
);

type CommandBuffer = ur_exp_command_buffer_handle_t;
type Update = ur_exp_command_buffer_update_kernel_launch_desc_t;

pub fn create(rig: &Rig, in_order: bool, updatable: bool) -> CommandBuffer {
    rig.need(UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP);
    let how = ur_exp_command_buffer_desc_t {
        isInOrder: in_order.into(),
        isUpdatable: updatable.into(),
        ..ur_exp_command_buffer_desc_t::empty()
    };
    make!(urCommandBufferCreateExp(rig.context, rig.device, &how))
}

fn replays_run_in_order(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let (commands, data) = (create(rig, true, false), rig.upload(&[0]));
        (1..=3).for_each(|digit| {
            _ = rig
                .affine(data, 1, 10, digit)
                .append(commands, &[], &[], None)
        });
        ok!(urCommandBufferFinalizeExp(commands));
        let slow = rig.slow(data, 9).event();
        let first = event!(urEnqueueCommandBufferExp(queue, commands), slow);
        wait(event!(urEnqueueCommandBufferExp(queue, commands), first));
        rig.holds(data, &[9_123_123]);
    }
}

fn stored_arguments_are_recorded(rig: &Rig) {
    let (commands, kernel, data) = (
        create(rig, true, false),
        rig.kernel(c"affine"),
        rig.upload(&[0]),
    );
    let set = |index, value: i32| {
        ok!(urKernelSetArgValue(
            kernel,
            index,
            4,
            null(),
            (&raw const value).cast()
        ))
    };
    ok!(urKernelSetArgPointer(kernel, 0, null(), data.raw()));
    set(1, 10);
    for digit in [4, 2] {
        set(2, digit);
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

fn sync_points_order_commands(rig: &Rig) {
    let (commands, [left, right, sum, copy]) = (
        create(rig, false, false),
        [(); 4].map(|()| rig.upload(&[0; 3])),
    );
    let slow = rig
        .slow(left, 40)
        .over(&[3])
        .append(commands, &[], &[], None);
    let fill = append!(urCommandBufferAppendUSMFillExp(
        commands,
        right.raw(),
        [1, 2, 3].as_ptr().cast(),
        12,
        12
    ));
    let hint = append!(
        urCommandBufferAppendUSMPrefetchExp(commands, right.raw(), 12, Default::default()),
        fill
    );
    let add = rig
        .launch(rig.kernel(c"add"), [sum, left, right].map(Arg::from))
        .over(&[3])
        .append(commands, &[slow, hint], &[], None);
    let hint = append!(
        urCommandBufferAppendUSMAdviseExp(commands, sum.raw(), 12, UR_USM_ADVICE_FLAG_DEFAULT),
        add
    );
    append!(
        urCommandBufferAppendUSMMemcpyExp(commands, copy.raw(), sum.raw(), 12),
        hint
    );
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(copy, &[41, 42, 43]);
}

fn buffer_commands_are_recorded(rig: &Rig) {
    let (commands, one, other) = (
        create(rig, true, false),
        rig.buffer(&[0u8; 8]),
        rig.buffer(&[0u8; 8]),
    );
    let (at, region) = (
        |x| ur_rect_offset_t { x, y: 0, z: 0 },
        ur_rect_region_t {
            width: 1,
            height: 2,
            depth: 1,
        },
    );
    let host = Pointer::of(vec![0u8; 12].leak().as_ptr());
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
        region,
        4,
        8,
        1,
        2,
        host.raw()
    ));
    append!(urCommandBufferAppendMemBufferCopyExp(
        commands, one, other, 0, 0, 8
    ));
    append!(urCommandBufferAppendMemBufferCopyRectExp(
        commands,
        one,
        other,
        at(0),
        at(3),
        region,
        4,
        8,
        4,
        8
    ));
    append!(urCommandBufferAppendMemBufferReadExp(
        commands,
        other,
        0,
        8,
        host.plus(2).raw()
    ));
    append!(urCommandBufferAppendMemBufferReadRectExp(
        commands,
        other,
        at(2),
        at(10),
        region,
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
        assert_eq!(
            host.plus(2).on_host::<u8>(10),
            [a, b, a, a, 7, 7, b, 7, a, b]
        );
    }
}

fn pointer_argument(
    index: u32,
    pointer: &Pointer,
) -> ur_exp_command_buffer_update_pointer_arg_desc_t {
    let empty = ur_exp_command_buffer_update_pointer_arg_desc_t::empty();
    ur_exp_command_buffer_update_pointer_arg_desc_t {
        argIndex: index,
        pNewPointerArg: std::ptr::from_ref(pointer).cast(),
        ..empty
    }
}

fn launches_can_be_updated(rig: &Rig) {
    let (commands, old, new, mut command) = (
        create(rig, true, true),
        rig.upload(&[1; 4]),
        rig.upload(&[1; 4]),
        Default::default(),
    );
    rig.slow(rig.allocate(4), 0)
        .append(commands, &[], &[], None);
    rig.affine(old, 2, 10, 2)
        .append(commands, &[], &[], Some(&mut command));
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    let (term, mut offset, mut global) = (5i32, 1, 3);
    let value = ur_exp_command_buffer_update_value_arg_desc_t {
        argIndex: 2,
        argSize: 4,
        pNewValueArg: (&raw const term).cast(),
        ..ur_exp_command_buffer_update_value_arg_desc_t::empty()
    };
    let update = Update {
        hCommand: command,
        newWorkDim: 1,
        pNewGlobalWorkOffset: &mut offset,
        pNewGlobalWorkSize: &mut global,
        numNewPointerArgs: 1,
        pNewPointerArgList: &pointer_argument(0, &new),
        numNewValueArgs: 1,
        pNewValueArgList: &value,
        ..Update::empty()
    };
    ok!(urCommandBufferUpdateKernelLaunchExp(commands, 1, &update));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(old, &[12, 12, 1, 1]);
    rig.holds(new, &[1, 15, 15, 15]);
}

fn an_update_can_choose_another_kernel(rig: &Rig) {
    let (commands, data, add, mut command) = (
        create(rig, true, true),
        rig.upload(&[21]),
        rig.kernel(c"add"),
        Default::default(),
    );
    rig.affine(data, 1, 0, 0)
        .append(commands, &[], &[add], Some(&mut command));
    ok!(urCommandBufferFinalizeExp(commands));
    let pointers = [0, 1, 2].map(|index| pointer_argument(index, &data));
    let update = Update {
        hCommand: command,
        newWorkDim: 1,
        numNewPointerArgs: 3,
        pNewPointerArgList: pointers.as_ptr(),
        ..Update::empty()
    };
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urCommandBufferUpdateKernelLaunchExp(
            commands,
            1,
            &Update {
                hNewKernel: rig.kernel(c"slow"),
                ..update
            }
        )
    );
    ok!(urCommandBufferUpdateKernelLaunchExp(
        commands,
        1,
        &Update {
            hNewKernel: add,
            ..update
        }
    ));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(data, &[42]);
}

fn bad_updates_change_nothing(rig: &Rig) {
    const INDEX: ur_result_t = UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
    let (data, mut handles) = (rig.upload(&[20]), [Default::default(); 2]);
    let [commands, _] = handles.each_mut().map(|handle| {
        let commands = create(rig, true, true);
        rig.affine(data, 1, 2, 2)
            .append(commands, &[], &[], Some(handle));
        commands
    });
    let update = Update {
        hCommand: handles[0],
        newWorkDim: 1,
        ..Update::empty()
    };
    fails!(
        UR_RESULT_ERROR_INVALID_OPERATION,
        urCommandBufferUpdateKernelLaunchExp(commands, 1, &update)
    );
    ok!(urCommandBufferFinalizeExp(commands));
    let (fourth, mut zero) = (pointer_argument(3, &data), 0);
    let empty = ur_exp_command_buffer_update_value_arg_desc_t {
        argIndex: 1,
        pNewValueArg: zeroes().raw(),
        ..ur_exp_command_buffer_update_value_arg_desc_t::empty()
    };
    for (code, bad) in [
        (
            UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
            Update {
                hCommand: handles[1],
                ..update
            },
        ),
        (
            UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
            Update {
                newWorkDim: 4,
                ..update
            },
        ),
        (
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
            Update {
                pNewLocalWorkSize: &mut zero,
                ..update
            },
        ),
        (
            INDEX,
            Update {
                numNewPointerArgs: 1,
                pNewPointerArgList: &fourth,
                ..update
            },
        ),
        (
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
            Update {
                numNewValueArgs: 1,
                pNewValueArgList: &empty,
                ..update
            },
        ),
    ] {
        fails!(
            code,
            urCommandBufferUpdateKernelLaunchExp(commands, 1, &bad)
        );
    }
    fails!(
        UR_RESULT_ERROR_INVALID_SIZE,
        urCommandBufferUpdateKernelLaunchExp(commands, 0, &update)
    );
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(data, &[42]);
    let four = rig
        .launch(rig.kernel(c"add"), [data; 4].map(Arg::from))
        .properties();
    for append in rig.samples(|call| call.name_has_any("AppendKernelLaunchWithArgs")) {
        append
            .with("numArgs", 4)
            .with("pArgs", Pointer::of(four.as_ptr()).0)
            .fails(INDEX, "count");
    }
}

fn a_released_command_buffer_finishes(rig: &Rig) {
    let (commands, data) = (create(rig, true, false), rig.upload(&[0; 4]));
    rig.slow(data, 1).append(commands, &[], &[], None);
    append!(urCommandBufferAppendUSMFillExp(
        commands,
        data.plus(4).raw(),
        [2, 3, 4].as_ptr().cast(),
        12,
        12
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

fn calls_out_of_turn_are_refused(rig: &Rig) {
    let (commands, data) = (create(rig, false, false), rig.allocate(8));
    let copy = |count, after| {
        call!(urCommandBufferAppendUSMMemcpyExp(
            commands,
            data.raw(),
            data.plus(4).raw(),
            4,
            count,
            after,
            0,
            null(),
            null_mut(),
            null_mut(),
            null_mut()
        ))
    };
    fails!(
        UR_RESULT_ERROR_INVALID_OPERATION,
        urEnqueueCommandBufferExp(rig.queue, commands, 0, null(), null_mut())
    );
    assert_eq!(
        copy(1, &5),
        UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP
    );
    ok!(urCommandBufferFinalizeExp(commands));
    assert_eq!(
        [copy(0, null()), call!(urCommandBufferFinalizeExp(commands))],
        [UR_RESULT_ERROR_INVALID_OPERATION; 2]
    );
    wait(event!(urEnqueueCommandBufferExp(rig.queue, commands)));
}

fn finalizing_bears_releases_on_other_threads(rig: &Rig) {
    let (data, is_done) = (rig.upload(&[0]), std::sync::atomic::AtomicBool::new(false));
    let launch = rig.affine(data, 1, 1, 1);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(std::sync::atomic::Ordering::SeqCst) {
                ok!(urMemRelease(rig.buffer(&[0; 256])));
            }
        });
        let recorder = scope.spawn(|| {
            for _ in 0..100 {
                let commands = create(rig, true, false);
                (0..10).for_each(|_| _ = launch.append(commands, &[], &[], None));
                ok!(urCommandBufferFinalizeExp(commands));
                enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
                ok!(urCommandBufferReleaseExp(commands));
            }
        });
        let outcome = recorder.join();
        is_done.store(true, std::sync::atomic::Ordering::SeqCst);
        outcome.unwrap();
    });
    rig.holds(data, &[1000]);
}
