//! Queues, and the order of their commands.

use super::*;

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

fn a_barrier_works_on_every_fresh_queue(rig: &Rig) {
    for flags in ORDERS
        .into_iter()
        .flat_map(|order| [order, order | UR_QUEUE_FLAG_PROFILING_ENABLE])
    {
        wait(event!(urEnqueueEventsWaitWithBarrier(rig.new_queue(flags))));
        wait(event!(urEnqueueEventsWaitWithBarrierExt(
            rig.new_queue(flags),
            null()
        )));
        wait(event!(urEnqueueEventsWait(rig.new_queue(flags))));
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
    let (queue, data) = (rig.new_queue(OUT_OF_ORDER), rig.upload(&[0; 6]));
    let each = |factor, term| {
        (0..6).for_each(|at| {
            rig.affine(data.plus(4 * at), 1, factor, term)
                .on(queue)
                .run()
        })
    };
    each(1, 0);
    enqueue!(urEnqueueEventsWaitWithBarrier(queue));
    (0..6).for_each(|at| rig.slow(data.plus(4 * at), 7).on(queue).run());
    enqueue!(urEnqueueEventsWaitWithBarrier(queue));
    each(10, 1);
    ok!(urQueueFinish(queue));
    rig.holds(data, &[71; 6]);
}

fn a_barrier_holds_later_commands_behind_its_events(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let data = rig.upload(&[0; 2]);
        let later = [0, 4].map(|at| rig.affine(data.plus(at), 1, 10, 1).on(queue));
        let slow = rig.slow(data, 7).over(&[2]).event();
        ok!(urEnqueueEventsWaitWithBarrier(queue, 1, &slow, null_mut()));
        later.iter().for_each(Launch::run);
        ok!(urQueueFinish(queue));
        rig.holds(data, &[71; 2]);
    }
}

fn a_marker_waits_for_all_earlier_commands(rig: &Rig) {
    let (queue, data) = (rig.new_queue(OUT_OF_ORDER), rig.upload(&[0; 3]));
    (0..3).for_each(|at| rig.slow(data.plus(4 * at), 7).on(queue).run());
    wait(event!(urEnqueueEventsWait(queue)));
    rig.holds(data, &[7; 3]);
}

fn events_order_an_out_of_order_queue(rig: &Rig) {
    let (queues, data) = (
        [OUT_OF_ORDER; 2].map(|order| rig.new_queue(order)),
        rig.upload(&[0]),
    );
    let first = rig.slow(data, 9).on(queues[0]).event();
    wait((1..=6).fold(first, |last, digit| {
        rig.affine(data, 1, 10, digit)
            .on(queues[digit as usize / 2 % 2])
            .after(last)
            .event()
    }));
    rig.holds(data, &[9_123_456]);
}

fn host_tasks_keep_their_place(rig: &Rig) {
    extern "C" fn increment(value: *mut c_void) {
        std::thread::sleep(std::time::Duration::from_millis(20));
        Pointer::of(value).on_host::<i32>(1)[0] += 1;
    }
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let (data, host) = (rig.upload(&[0]), Pointer::of(Box::into_raw(Box::new(0i32))));
    let last = rig.affine(data, 1, 10, 0);
    rig.slow(data, 4).run();
    enqueue!(urEnqueueUSMMemcpy(
        rig.queue,
        false.into(),
        host.raw(),
        data.raw(),
        4
    ));
    enqueue!(urEnqueueHostTaskExp(
        rig.queue,
        ur_exp_host_task_function_t(Some(increment)),
        host.raw(),
        null()
    ));
    enqueue!(urEnqueueUSMMemcpy(
        rig.queue,
        false.into(),
        data.raw(),
        host.raw(),
        4
    ));
    last.run();
    rig.holds(data, &[50]);
}

fn a_queue_knows_when_it_is_empty(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let is_empty = || ask!(urQueueGetInfo(queue, UR_QUEUE_INFO_EMPTY)).number() != 0;
        assert!(is_empty());
        let gate = Gate::close(rig, queue);
        assert!(!is_empty());
        gate.open();
        ok!(urQueueFinish(queue));
        assert!(is_empty());
    }
}

fn a_released_queue_finishes_its_work(rig: &Rig) {
    let (queue, data) = (rig.new_queue(Default::default()), rig.upload(&[0]));
    rig.slow(data, 7).on(queue).run();
    ok!(urQueueFlush(queue));
    ok!(urQueueRelease(queue));
    eventually(|| rig.download::<i32>(data, 1) == [7]);
}

/// Intel's CPU driver can lose a worker thread to each of these, and then runs nothing that is only polled.
fn busy_queues_may_be_released(rig: &Rig) {
    let data = rig.upload(&[0; 128]);
    for round in 0..2000 {
        let queue = rig.new_queue(ORDERS[round % 2]);
        rig.affine(data, 64, 0, 0).on(queue).run();
        ok!(urQueueRelease(queue));
        if round % 20 == 0 {
            let event = rig.affine(data.plus(256), 64, 1, 1).event();
            eventually(|| is_complete(event));
        }
    }
    rig.holds(data.plus(256), &[100; 64]);
}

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
    let both = ur_queue_properties_t {
        flags: flags | UR_QUEUE_FLAG_PRIORITY_LOW,
        ..ur_queue_properties_t::empty()
    };
    fails!(
        UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
        urQueueCreate(rig.context, rig.device, &both, &mut Default::default())
    );
}

fn waiting_for_the_device_waits_for_its_queues(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_DEVICE_WAIT_SUPPORT_EXP);
    let slow = rig.slow(rig.allocate(4), 1).event();
    ok!(urDeviceWaitExp(rig.device));
    assert!(is_complete(slow));
}

fn a_finished_queue_is_empty(rig: &Rig) {
    let data = rig.upload(&[0]);
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        for _ in 0..300 {
            rig.affine(data, 1, 1, 1).on(queue).run();
            ok!(urQueueFinish(queue));
            assert_ne!(ask!(urQueueGetInfo(queue, UR_QUEUE_INFO_EMPTY)).number(), 0);
        }
    }
}
