//! Queues, and the order of their commands.
//!
//! A slow kernel writes a first digit, and `affine` with the factor 10 appends more. A command that
//! runs out of turn leaves another number.

use super::*;
use std::time::Duration;

cases!(
    a_barrier_works_on_every_fresh_queue,
    a_barrier_does_not_block_the_host,
    a_barrier_orders_an_out_of_order_queue,
    a_barrier_holds_later_commands_behind_its_events,
    a_marker_waits_for_all_earlier_commands,
    events_order_an_out_of_order_queue,
    host_tasks_keep_their_place,
    a_queue_knows_when_it_is_empty,
    a_finished_queue_is_empty,
    a_released_queue_finishes_its_work,
    busy_queues_may_be_released,
    queues_describe_themselves,
    waiting_for_the_device_waits_for_its_queues
);

/// The addresses of the first `N` `i32`s.
fn elements<const N: usize>(data: Pointer) -> [Pointer; N] {
    std::array::from_fn(|index| data.plus(4 * index))
}

/// A barrier or a marker completes when it is a queue's first command.
fn a_barrier_works_on_every_fresh_queue(rig: &Rig) {
    for order in ORDERS {
        for flags in [order, order | UR_QUEUE_FLAG_PROFILING_ENABLE] {
            let fresh = || rig.new_queue(flags);
            wait(event!(urEnqueueEventsWaitWithBarrier(fresh())));
            wait(event!(urEnqueueEventsWaitWithBarrierExt(fresh(), null())));
            wait(event!(urEnqueueEventsWait(fresh())));
        }
    }
}

fn a_barrier_does_not_block_the_host(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let gate = Gate::close(rig, queue);
        let barrier = event!(urEnqueueEventsWaitWithBarrier(queue));
        assert!(!is_complete(barrier));
        gate.open();
        wait(barrier);
    }
}

fn a_barrier_orders_an_out_of_order_queue(rig: &Rig) {
    let queue = rig.new_queue(OUT_OF_ORDER);
    let data = rig.upload(&[0; 6]);
    // There are more launches between two barriers than the CUDA adapter has streams for a queue.
    let elements = elements::<6>(data);
    for element in elements {
        rig.affine(element, 1, 1, 0).on(queue).run();
    }
    enqueue!(urEnqueueEventsWaitWithBarrier(queue));
    for element in elements {
        rig.slow(element, 7).on(queue).run();
    }
    enqueue!(urEnqueueEventsWaitWithBarrier(queue));
    for element in elements {
        rig.affine(element, 1, 10, 1).on(queue).run();
    }
    ok!(urQueueFinish(queue));
    rig.holds(data, &[71; 6]);
}

fn a_barrier_holds_later_commands_behind_its_events(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let data = rig.upload(&[0; 2]);
        let later = elements::<2>(data).map(|element| rig.affine(element, 1, 10, 1).on(queue));
        let slow = rig.slow(data, 7).over(&[2]).event();
        ok!(urEnqueueEventsWaitWithBarrier(queue, 1, &slow, null_mut()));
        for launch in later {
            launch.run();
        }
        ok!(urQueueFinish(queue));
        rig.holds(data, &[71; 2]);
    }
}

fn a_marker_waits_for_all_earlier_commands(rig: &Rig) {
    let queue = rig.new_queue(OUT_OF_ORDER);
    let data = rig.upload(&[0; 3]);
    for element in elements::<3>(data) {
        rig.slow(element, 7).on(queue).run();
    }
    wait(event!(urEnqueueEventsWait(queue)));
    rig.holds(data, &[7; 3]);
}

/// The chain has links both within one queue and between two.
fn events_order_an_out_of_order_queue(rig: &Rig) {
    let one = rig.new_queue(OUT_OF_ORDER);
    let other = rig.new_queue(OUT_OF_ORDER);
    let data = rig.upload(&[0]);
    let mut last = rig.slow(data, 9).on(one).event();
    for (digit, queue) in (1..).zip([one, other, other, one, one, other]) {
        last = rig.affine(data, 1, 10, digit).on(queue).after(last).event();
    }
    wait(last);
    rig.holds(data, &[9_123_456]);
}

fn host_tasks_keep_their_place(rig: &Rig) {
    extern "C" fn increment_slowly(value: *mut c_void) {
        std::thread::sleep(Duration::from_millis(20));
        Pointer::of(value).on_host::<i32>(1)[0] += 1;
    }
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let data = rig.upload(&[0]);
    let host = Pointer::leak(vec![0i32]);
    let task = ur_exp_host_task_function_t(Some(increment_slowly));
    let times_ten = rig.affine(data, 1, 10, 0);

    rig.slow(data, 4).run();
    enqueue_copy(rig.queue, host, data, 4);
    enqueue!(urEnqueueHostTaskExp(rig.queue, task, host.raw(), null()));
    enqueue_copy(rig.queue, data, host, 4);
    times_ten.run();
    rig.holds(data, &[50]);
}

fn is_empty(queue: ur_queue_handle_t) -> bool {
    ask!(urQueueGetInfo(queue, UR_QUEUE_INFO_EMPTY)).number() != 0
}

fn a_queue_knows_when_it_is_empty(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        assert!(is_empty(queue));
        let gate = Gate::close(rig, queue);
        assert!(!is_empty(queue));
        gate.open();
        ok!(urQueueFinish(queue));
        assert!(is_empty(queue));
    }
}

fn a_finished_queue_is_empty(rig: &Rig) {
    let data = rig.upload(&[0]);
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        for _ in 0..300 {
            rig.affine(data, 1, 1, 1).on(queue).run();
            ok!(urQueueFinish(queue));
            assert!(is_empty(queue));
        }
    }
}

fn a_released_queue_finishes_its_work(rig: &Rig) {
    let queue = rig.new_queue(IN_ORDER);
    let data = rig.upload(&[0]);
    rig.slow(data, 7).on(queue).run();
    ok!(urQueueFlush(queue));
    ok!(urQueueRelease(queue));
    eventually(|| rig.download::<i32>(data, 1) == [7]);
}

/// Intel's CPU driver can lose a worker thread to each such release. It then runs nothing that is
/// only polled, so the case polls.
fn busy_queues_may_be_released(rig: &Rig) {
    const ROUNDS: usize = 2000;
    let marks = rig.upload(&vec![0; 64 * ROUNDS]);
    let counters = rig.upload(&[0; 64]);
    for round in 0..ROUNDS {
        let queue = rig.new_queue(ORDERS[round % 2]);
        let own_marks = marks.plus(4 * 64 * round);
        rig.affine(own_marks, 64, 0, 1).on(queue).run();
        ok!(urQueueRelease(queue));
        if round % 20 == 0 {
            let event = rig.affine(counters, 64, 1, 1).event();
            eventually(|| is_complete(event));
        }
    }
    rig.holds(counters, &[100; 64]);
    // That driver may crash if the process exits while its kernels are running.
    eventually(|| !rig.download::<i32>(marks, 64 * ROUNDS).contains(&0));
}

/// A queue cannot have both priorities.
fn queues_describe_themselves(rig: &Rig) {
    let flags = OUT_OF_ORDER | UR_QUEUE_FLAG_PRIORITY_HIGH;
    let queue = rig.new_queue(flags);
    ask!(urQueueGetInfo(queue, UR_QUEUE_INFO_CONTEXT)).is(rig.context);
    ask!(urQueueGetInfo(queue, UR_QUEUE_INFO_DEVICE)).is(rig.device);
    ask!(urQueueGetInfo(queue, UR_QUEUE_INFO_FLAGS)).is(flags);
    counts_references!(
        queue,
        urQueueRetain,
        urQueueRelease,
        urQueueGetInfo,
        UR_QUEUE_INFO_REFERENCE_COUNT
    );

    let both_priorities = ur_queue_properties_t {
        flags: flags | UR_QUEUE_FLAG_PRIORITY_LOW,
        ..ur_queue_properties_t::empty()
    };
    fails!(
        UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
        urQueueCreate(
            rig.context,
            rig.device,
            &both_priorities,
            &mut Default::default()
        )
    );
}

fn waiting_for_the_device_waits_for_its_queues(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_DEVICE_WAIT_SUPPORT_EXP);
    let slow = rig.slow(rig.allocate(4), 1).event();
    ok!(urDeviceWaitExp(rig.device));
    assert!(is_complete(slow));
}
