//! When a copy is done with ordinary host memory, and that queues do not wait for each other's
//! copies.
//!
//! Ordinary memory is what the runtime did not allocate. The CUDA adapter moves large amounts of it
//! through pinned slots of its own, and these cases check that this never shows.

use super::command_buffer::Recording;
use super::*;

cases!(
    cuda_is_done_with_ordinary_memory_on_return,
    a_copy_behind_a_host_task_keeps_its_place,
    a_copy_behind_another_queue_s_host_task_keeps_its_place,
    copies_pass_the_work_of_other_queues,
    copies_pass_a_kernel_of_another_queue,
    a_command_buffer_s_copy_comes_before_an_upload,
    threads_copy_large_blocks_at_once
);

/// The least number of `i32`s that the CUDA adapter stages.
const STAGED: usize = 2 << 20;

/// Numbers of `i32`s. The last is no multiple of the CUDA adapter's slots.
const COUNTS: [usize; 4] = [1, 1 << 18, STAGED, (5 << 20) + 3];

/// A copy that is not blocking has still read or written the host's memory when the call returns.
/// Programs rely on this, because `cuMemcpyAsync` does it.
fn cuda_is_done_with_ordinary_memory_on_return(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let slow = rig.slow(rig.allocate(4), 1);
    for count in COUNTS {
        let bytes = 4 * count;
        let block = rig.allocate(bytes);
        let host = Pointer::leak(counting(count));
        slow.run();
        enqueue_copy(rig.queue, block, host, bytes);
        host.on_host(count).fill(-1);
        slow.run();
        enqueue_copy(rig.queue, host, block, bytes);
        assert!(
            host.on_host::<i32>(count) == counting(count),
            "{count} elements"
        );
        rig.free(block);
    }
}

/// A task on `task_queue` writes the source, and the rig's queue copies it to the device and back.
/// The copies must neither block nor read the source before the task has run.
fn copies_behind_a_task(rig: &Rig, task_queue: ur_queue_handle_t) {
    for count in COUNTS {
        let bytes = 4 * count;
        let block = rig.allocate(bytes);
        let from = Pointer::leak(vec![0i32; count]);
        let to = Pointer::leak(vec![0i32; count]);

        let gate = Gate::close(rig, task_queue);
        let write_source = move || from.on_host(count).copy_from_slice(&counting(count));
        let written = host_task(task_queue, &[], write_source);
        ok!(urQueueFlush(task_queue));
        ok!(urEnqueueEventsWait(rig.queue, 1, &written, null_mut()));
        enqueue_copy(rig.queue, block, from, bytes);
        enqueue_copy(rig.queue, to, block, bytes);
        gate.open();

        rig.finish();
        assert!(
            to.on_host::<i32>(count) == counting(count),
            "{count} elements"
        );
        rig.free(block);
    }
}

fn a_copy_behind_a_host_task_keeps_its_place(rig: &Rig) {
    copies_behind_a_task(rig, rig.queue);
}

fn a_copy_behind_another_queue_s_host_task_keeps_its_place(rig: &Rig) {
    copies_behind_a_task(rig, rig.new_queue(IN_ORDER));
}

fn copies_pass_the_work_of_other_queues(rig: &Rig) {
    copies_pass_a_gate(rig, Gate::close);
}

fn copies_pass_a_kernel_of_another_queue(rig: &Rig) {
    copies_pass_a_gate(rig, Gate::close_on_device);
}

/// Small, large and 2-D copies end while another queue, which has a large copy too, is held up.
fn copies_pass_a_gate(rig: &Rig, close: CloseGate) {
    let held_queue = rig.new_queue(IN_ORDER);
    let held_block = rig.allocate(4 * STAGED);
    let block = rig.allocate(4 * STAGED);
    let source = Pointer::leak(counting(STAGED));

    let gate = close(rig, held_queue);
    enqueue_copy(held_queue, held_block, source, 4 * STAGED);
    for count in [1, STAGED] {
        enqueue_copy(rig.queue, block, source, 4 * count);
        rig.holds(block, &counting(count));
    }
    let evens = Pointer::leak(vec![0i32; 64]);
    enqueue!(urEnqueueUSMMemcpy2D(
        rig.queue,
        BLOCKING,
        evens.raw(),
        4,
        block.raw(),
        8,
        4,
        64
    ));
    assert_eq!(evens.on_host::<i32>(64)[63], 126);
    gate.open();

    ok!(urQueueFinish(held_queue));
    rig.holds(held_block, &counting(STAGED));
}

/// An upload reads what an earlier command buffer has yet to write to the host's memory.
fn a_command_buffer_s_copy_comes_before_an_upload(rig: &Rig) {
    let commands = command_buffer::create(rig, Recording::InOrder);
    let host = Pointer::leak(vec![0i32]);
    let first = rig.upload(&[0]);
    let second = rig.upload(&[0]);
    rig.slow(first, 42).append(commands);
    append!(urCommandBufferAppendUSMMemcpyExp(
        commands,
        host.raw(),
        first.raw(),
        4
    ));
    ok!(urCommandBufferFinalizeExp(commands));

    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    enqueue_copy(rig.queue, second, host, 4);
    rig.holds(second, &[42]);
}

/// There are more threads than the CUDA adapter has slots for.
fn threads_copy_large_blocks_at_once(rig: &Rig) {
    in_threads(6, |index| {
        let own = Rig::within(rig.target(), rig.context);
        for round in 0..3 {
            let first = index as i32 * 100 + round;
            let values: Vec<i32> = (first..).take(STAGED + 1).collect();
            let block = own.upload(&values);
            own.holds(block, &values);
            own.free(block);
        }
    });
}
