//! What a free waits for, what it must not wait for, and when its memory is used again.

use super::*;

cases!(
    a_free_waits_for_a_copy_from_the_block,
    a_free_waits_for_each_command_that_names_the_block,
    a_free_waits_for_a_command_buffer,
    a_block_that_a_kernel_only_reaches_is_not_reused,
    frees_pass_the_work_of_other_queues,
    frees_pass_a_kernel_of_another_queue,
    a_queued_free_never_blocks,
    a_queued_free_never_blocks_behind_a_kernel,
    a_host_task_may_allocate_and_free,
    a_block_is_safe_from_work_of_a_second_wrapper,
    a_released_wrapper_leaves_its_memory,
    a_kernel_runs_after_the_last_block_is_freed
);

fn a_free_waits_for_a_copy_from_the_block(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let (block, result) = (rig.upload(&[0]), rig.host_usm(&[0]));
        let written = rig.slow(block, 42).on(queue).event();
        ok!(urEnqueueUSMMemcpy(
            queue,
            false.into(),
            result.raw(),
            block.raw(),
            4,
            1,
            &written,
            null_mut()
        ));
        rig.free(block);
        assert_eq!(result.on_host::<i32>(1), [42]);
    }
}

fn a_free_waits_for_each_command_that_names_the_block(rig: &Rig) {
    let (other, word, no) = (rig.upload(&[0; 64]), Pointer::of(&7).raw(), ur_bool_t(0));
    let (queue, unpack, slow) = (
        rig.queue,
        rig.kernel(c"unpack"),
        rig.slow(rig.allocate(4), 1),
    );
    let commands: [&dyn Fn(Pointer) -> ur_event_handle_t; 6] = [
        &|block| rig.affine(block.plus(128), 1, 1, 1).event(),
        &|block| event!(urEnqueueUSMFill(queue, block.plus(4).raw(), 4, word, 8)),
        &|block| event!(urEnqueueUSMMemcpy(queue, no, block.raw(), other.raw(), 8)),
        &|block| {
            event!(urEnqueueUSMMemcpy2D(
                queue,
                no,
                other.raw(),
                16,
                block.raw(),
                16,
                8,
                4
            ))
        },
        &|block| event!(urEnqueueUSMFill2D(queue, block.raw(), 16, 4, word, 8, 4)),
        &|block| {
            let holds_pointer = Arg::Value([0, block.0, 0, 0].map(usize::to_ne_bytes).concat());
            rig.launch(unpack, [other.into(), Arg::Value(vec![0]), holds_pointer])
                .event()
        },
    ];
    for (index, command) in commands.into_iter().enumerate() {
        let block = rig.allocate(256);
        slow.run();
        let event = command(block);
        rig.free(block);
        assert!(is_complete(event), "command {index} is still pending");
    }
}

fn a_free_waits_for_a_command_buffer(rig: &Rig) {
    let (commands, block, result) = (
        command_buffer::create(rig, true, false),
        rig.upload(&[0]),
        rig.host_usm(&[0]),
    );
    rig.slow(block, 42).append(commands, &[], &[], None);
    append!(urCommandBufferAppendUSMMemcpyExp(
        commands,
        result.raw(),
        block.raw(),
        4
    ));
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.free(block);
    assert_eq!(result.on_host::<i32>(1), [42]);
}

fn a_block_that_a_kernel_only_reaches_is_not_reused(rig: &Rig) {
    let (kernel, block, yes) = (rig.kernel(c"slow_indirect"), rig.allocate(4), ur_bool_t(1));
    let query = UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS;
    ok!(urKernelSetExecInfo(
        kernel,
        query,
        size_of_val(&yes),
        null(),
        Pointer::of(&yes).raw()
    ));
    let queue = rig.new_queue(Default::default());
    Launch {
        kernel,
        ..rig.slow(rig.upload(&[block.0]), -1)
    }
    .on(queue)
    .run();
    rig.free(block);
    let fresh = rig.upload(&[42]);
    ok!(urQueueFinish(queue));
    rig.holds(fresh, &[42]);
}

fn frees_pass_the_work_of_other_queues(rig: &Rig) {
    frees_pass_a_gate(rig, Gate::close);
}

fn frees_pass_a_kernel_of_another_queue(rig: &Rig) {
    frees_pass_a_gate(rig, Gate::close_on_device);
}

fn frees_pass_a_gate(rig: &Rig, close: CloseGate) {
    let word = Pointer::of(&7).raw();
    rig.affine(rig.allocate(4), 1, 1, 1).run();
    let gate = close(rig, rig.new_queue(Default::default()));
    // Every size is new, so that no block can be reused.
    for size in 1..40 {
        let block = rig.allocate(size << 14);
        enqueue!(urEnqueueUSMFill(rig.queue, block.raw(), 4, word, 4));
        rig.affine(block, 1, 1, 1).run();
        rig.free(block);
    }
    assert!(!is_complete(gate.event));
    gate.open();
}

fn a_queued_free_never_blocks(rig: &Rig) {
    queue_frees_behind_a_gate(rig, Gate::close);
}

fn a_queued_free_never_blocks_behind_a_kernel(rig: &Rig) {
    queue_frees_behind_a_gate(rig, Gate::close_on_device);
}

fn queue_frees_behind_a_gate(rig: &Rig, close: CloseGate) {
    rig.need(UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP);
    let (results, pool) = (rig.upload(&[0; 20]), Default::default());
    rig.affine(results, 1, 1, 0).run();
    let gate = close(rig, rig.queue);
    for index in 0..20 {
        let mut block = null_mut();
        ok!(urEnqueueUSMDeviceAllocExp(
            rig.queue,
            pool,
            1 << 20,
            null(),
            0,
            null(),
            &mut block,
            null_mut()
        ));
        rig.affine(Pointer::of(block), 1, 0, index as i32).run();
        enqueue!(urEnqueueUSMMemcpy(
            rig.queue,
            false.into(),
            results.plus(4 * index).raw(),
            block,
            4
        ));
        enqueue!(urEnqueueUSMFreeExp(rig.queue, pool, block));
    }
    gate.open();
    rig.holds(results, &counting(20));
}

fn a_host_task_may_allocate_and_free(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let (own, block) = (Rig::within(**rig, rig.context), rig.upload(&[0]));
    rig.slow(block, 1).run();
    let task = host_task(rig.queue, &[], move || {
        own.free(block);
        (1..10).for_each(|size| own.free(own.allocate(size << 16)));
        ok!(urMemRelease(own.buffer(&[0])));
    });
    wait(task);
    rig.holds(rig.upload(&[42]), &[42]);
}

fn second_wrapper(rig: &Rig) -> Rig {
    native::need_handles(rig);
    let native = make!(urContextGetNativeHandle(rig.context));
    Rig::within(
        **rig,
        make!(urContextCreateWithNativeHandle(
            native,
            rig.adapter,
            1,
            &rig.device,
            null()
        )),
    )
}

fn a_block_is_safe_from_work_of_a_second_wrapper(rig: &Rig) {
    let (twin, block) = (second_wrapper(rig), rig.upload(&[0]));
    twin.slow(block, -1).run();
    rig.free(block);
    let fresh = rig.upload(&[42]);
    twin.finish();
    rig.holds(fresh, &[42]);
}

fn a_released_wrapper_leaves_its_memory(rig: &Rig) {
    let twin = second_wrapper(rig);
    let block = twin.upload(&[42; 1024]);
    ok!(urQueueRelease(twin.queue));
    ok!(urContextRelease(twin.context));
    (0..10).for_each(|_| _ = rig.upload(&[-1; 1024]));
    rig.holds(block, &[42; 1024]);
}

fn a_kernel_runs_after_the_last_block_is_freed(rig: &Rig) {
    let (kernel, buffer, yes) = (rig.kernel(c"affine"), rig.buffer(&[0]), ur_bool_t(1));
    let query = UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS;
    ok!(urKernelSetExecInfo(
        kernel,
        query,
        size_of_val(&yes),
        null(),
        Pointer::of(&yes).raw()
    ));
    let launch = rig.launch(kernel, [Arg::Buffer(buffer), 1.into(), 1.into()]);
    for _ in 0..3 {
        // The driver gets a block of such an alignment back at once.
        let how = ur_usm_desc_t {
            align: 4096,
            ..ur_usm_desc_t::empty()
        };
        let block: *mut c_void = make!(urUSMDeviceAlloc(
            rig.context,
            rig.device,
            &how,
            Default::default(),
            1 << 20
        ));
        launch.run();
        rig.finish();
        rig.free(Pointer::of(block));
        launch.run();
    }
    assert_eq!(rig.read::<i32>(buffer), [6]);
}
