//! When a copy is done with ordinary host memory, and that queues do not wait for each other's copies.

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

/// Elements. The larger ones are staged by the CUDA adapter, and the last is no multiple of its slots.
const SIZES: [usize; 4] = [1, 1 << 18, 2 << 20, (5 << 20) + 3];

fn copy(queue: ur_queue_handle_t, to: Pointer, from: Pointer, count: usize) {
    enqueue!(urEnqueueUSMMemcpy(
        queue,
        false.into(),
        to.raw(),
        from.raw(),
        4 * count
    ));
}

fn ordinary(values: Vec<i32>) -> Pointer {
    Pointer::of(values.leak().as_mut_ptr())
}

/// Programs rely on this, because `cuMemcpyAsync` does it.
fn cuda_is_done_with_ordinary_memory_on_return(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let slow = rig.slow(rig.allocate(4), 1);
    for count in SIZES {
        let (block, host) = (rig.allocate(4 * count), ordinary(counting(count)));
        slow.run();
        copy(rig.queue, block, host, count);
        host.on_host(count).fill(-1);
        slow.run();
        copy(rig.queue, host, block, count);
        assert!(
            host.on_host::<i32>(count) == counting(count),
            "{count} elements"
        );
        rig.free(block);
    }
}

/// The source is written by a task on `first`, and `second` copies it to the device and back.
fn copies_behind_a_task(rig: &Rig, first: ur_queue_handle_t, second: ur_queue_handle_t) {
    for count in SIZES {
        let (block, from, to) = (
            rig.allocate(4 * count),
            ordinary(vec![0; count]),
            ordinary(vec![0; count]),
        );
        let gate = Gate::close(rig, first);
        let written = host_task(first, &[], move || {
            from.on_host(count).copy_from_slice(&counting(count))
        });
        ok!(urQueueFlush(first));
        ok!(urEnqueueEventsWait(second, 1, &written, null_mut()));
        copy(second, block, from, count);
        copy(second, to, block, count);
        gate.open();
        ok!(urQueueFinish(second));
        assert!(
            to.on_host::<i32>(count) == counting(count),
            "{count} elements"
        );
        rig.free(block);
    }
}

fn a_copy_behind_a_host_task_keeps_its_place(rig: &Rig) {
    copies_behind_a_task(rig, rig.queue, rig.queue);
}

fn a_copy_behind_another_queue_s_host_task_keeps_its_place(rig: &Rig) {
    copies_behind_a_task(rig, rig.new_queue(Default::default()), rig.queue);
}

fn copies_pass_the_work_of_other_queues(rig: &Rig) {
    copies_pass_a_gate(rig, Gate::close);
}

fn copies_pass_a_kernel_of_another_queue(rig: &Rig) {
    copies_pass_a_gate(rig, Gate::close_on_device);
}

fn copies_pass_a_gate(rig: &Rig, close: CloseGate) {
    const LARGE: usize = SIZES[2];
    let (held, [theirs, ours]) = (
        rig.new_queue(Default::default()),
        [(); 2].map(|()| rig.allocate(4 * LARGE)),
    );
    let source = ordinary(counting(LARGE));
    let gate = close(rig, held);
    copy(held, theirs, source, LARGE);
    for count in [1, LARGE] {
        copy(rig.queue, ours, source, count);
        rig.holds(ours, &counting(count));
    }
    let column = ordinary(vec![0; 64]);
    enqueue!(urEnqueueUSMMemcpy2D(
        rig.queue,
        true.into(),
        column.raw(),
        4,
        ours.raw(),
        8,
        4,
        64
    ));
    assert_eq!(column.on_host::<i32>(64)[63], 126);
    gate.open();
    ok!(urQueueFinish(held));
    rig.holds(theirs, &counting(LARGE));
}

fn a_command_buffer_s_copy_comes_before_an_upload(rig: &Rig) {
    let (commands, host) = (command_buffer::create(rig, true, false), ordinary(vec![0]));
    let [first, second] = [(); 2].map(|()| rig.upload(&[0]));
    rig.slow(first, 42).append(commands, &[], &[], None);
    append!(urCommandBufferAppendUSMMemcpyExp(
        commands,
        host.raw(),
        first.raw(),
        4
    ));
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    copy(rig.queue, second, host, 1);
    rig.holds(second, &[42]);
}

/// There are more threads than the CUDA adapter has slots for.
fn threads_copy_large_blocks_at_once(rig: &Rig) {
    let work = |thread: i32| {
        let own = Rig::within(**rig, rig.context);
        for round in 0..3 {
            let values: Vec<i32> = (thread * 100 + round..).take(SIZES[2] + 1).collect();
            let block = own.upload(&values);
            own.holds(block, &values);
            own.free(block);
        }
    };
    std::thread::scope(|scope| (0..6).for_each(|thread| drop(scope.spawn(move || work(thread)))));
}
