//! What a free waits for, what it must not wait for, and when its memory is used again.
//!
//! These are the rules of the memory model in `docs/architecture.md`. A case sees early reuse by
//! letting a slow kernel write -1 to the freed block, while a new block must keep its 42.

use super::command_buffer::Recording;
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
        let block = rig.upload(&[0]);
        let result = rig.host_usm(&[0]);
        let written = rig.slow(block, 42).on(queue).event();
        let to = result.raw();
        let from = block.raw();
        ok!(urEnqueueUSMMemcpy(
            queue,
            NON_BLOCKING,
            to,
            from,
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
    let queue = rig.queue;
    let other = rig.upload(&[0; 64]);
    let pattern = Pointer::of(&7).raw();
    let unpack = rig.kernel(c"unpack");
    let slow = rig.slow(rig.allocate(4), 1);
    let waits_for = |name: &str, command: &dyn Fn(Pointer) -> ur_event_handle_t| {
        let block = rig.allocate(256);
        slow.run();
        let event = command(block);
        rig.free(block);
        assert!(is_complete(event), "{name} is still pending");
    };

    waits_for("a launch on the block's middle", &|block| {
        rig.affine(block.plus(128), 1, 1, 1).event()
    });
    waits_for("a fill inside the block", &|block| {
        event!(urEnqueueUSMFill(queue, block.plus(4).raw(), 4, pattern, 8))
    });
    waits_for("a copy to the block", &|block| {
        event!(urEnqueueUSMMemcpy(
            queue,
            NON_BLOCKING,
            block.raw(),
            other.raw(),
            8
        ))
    });
    waits_for("a 2-D copy from the block", &|block| {
        event!(urEnqueueUSMMemcpy2D(
            queue,
            NON_BLOCKING,
            other.raw(),
            16,
            block.raw(),
            16,
            8,
            4
        ))
    });
    waits_for("a 2-D fill", &|block| {
        event!(urEnqueueUSMFill2D(queue, block.raw(), 16, 4, pattern, 8, 4))
    });
    waits_for("a launch with the address inside a struct", &|block| {
        let with_address = [0, block.0, 0, 0].map(usize::to_ne_bytes).concat();
        let arguments = [other.into(), Arg::Value(vec![0]), Arg::Value(with_address)];
        rig.launch(unpack, arguments).event()
    });
}

fn a_free_waits_for_a_command_buffer(rig: &Rig) {
    let commands = command_buffer::create(rig, Recording::InOrder);
    let block = rig.upload(&[0]);
    let result = rig.host_usm(&[0]);
    rig.slow(block, 42).append(commands);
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

/// The kernel finds the block's address in memory, so no argument names it.
fn a_block_that_a_kernel_only_reaches_is_not_reused(rig: &Rig) {
    let kernel = rig.kernel(c"slow_indirect");
    let block = rig.allocate(4);
    kernel::allow_indirect_access(kernel);
    let queue = rig.new_queue(IN_ORDER);
    let table = rig.upload(&[block.0]);
    let mut launch = rig.slow(table, -1).on(queue);
    launch.kernel = kernel;
    launch.run();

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

/// Blocks are allocated, used and freed on one queue while another is held up.
fn frees_pass_a_gate(rig: &Rig, close: CloseGate) {
    let pattern = Pointer::of(&7).raw();
    // The first launch may wait for the whole device, so it comes before the gate.
    rig.affine(rig.allocate(4), 1, 1, 1).run();
    let gate = close(rig, rig.new_queue(IN_ORDER));
    // Every size is new, so that no block can be reused.
    for size in 1..40 {
        let block = rig.allocate(size << 14);
        enqueue!(urEnqueueUSMFill(rig.queue, block.raw(), 4, pattern, 4));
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

/// Blocks are allocated, used and freed in the order of a queue that is held up all the while.
fn queue_frees_behind_a_gate(rig: &Rig, close: CloseGate) {
    rig.need(UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP);
    let results = rig.upload(&[0; 20]);
    // The first launch may wait for the whole device, so it comes before the gate.
    rig.affine(results, 1, 1, 0).run();
    let gate = close(rig, rig.queue);
    for index in 0..20 {
        pool::write_through_scratch(rig, results, index, 1 << 20);
    }
    gate.open();
    rig.holds(results, &counting(20));
}

/// None of these calls may wait for the queue that the task itself holds up.
fn a_host_task_may_allocate_and_free(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let own = Rig::within(rig.target(), rig.context);
    let block = rig.upload(&[0]);
    rig.slow(block, 1).run();
    let task = host_task(rig.queue, &[], move || {
        own.free(block);
        for size in 1..10 {
            own.free(own.allocate(size << 16));
        }
        ok!(urMemRelease(own.buffer(&[0])));
    });
    wait(task);
    rig.holds(rig.upload(&[42]), &[42]);
}

/// A second context over the same native one, which knows nothing of the first one's work.
fn second_wrapper(rig: &Rig) -> Rig {
    native::need_handles(rig);
    native::wrap_context(rig, make!(urContextGetNativeHandle(rig.context)))
}

fn a_block_is_safe_from_work_of_a_second_wrapper(rig: &Rig) {
    let wrapper = second_wrapper(rig);
    let block = rig.upload(&[0]);
    wrapper.slow(block, -1).run();
    rig.free(block);
    let fresh = rig.upload(&[42]);
    wrapper.finish();
    rig.holds(fresh, &[42]);
}

/// Memory belongs to the native context, and outlives the wrapper that has allocated it.
fn a_released_wrapper_leaves_its_memory(rig: &Rig) {
    let wrapper = second_wrapper(rig);
    let block = wrapper.upload(&[42; 1024]);
    ok!(urQueueRelease(wrapper.queue));
    ok!(urContextRelease(wrapper.context));
    for _ in 0..10 {
        rig.upload(&[-1; 1024]);
    }
    rig.holds(block, &[42; 1024]);
}

/// A kernel with indirect access still runs once the context has no USM left that it could reach.
fn a_kernel_runs_after_the_last_block_is_freed(rig: &Rig) {
    let buffer = rig.buffer(&[0]);
    let launch = rig.affine(buffer, 1, 1, 1);
    kernel::allow_indirect_access(launch.kernel);
    for _ in 0..3 {
        // The driver gets a block of such an alignment back at once.
        let block = usm::allocate_aligned(rig, 1 << 20, 4096);
        launch.run();
        rig.finish();
        rig.free(block);
        launch.run();
    }
    assert_eq!(rig.read::<i32>(buffer), [6]);
}
