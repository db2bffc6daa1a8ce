//! Events that the program makes itself, and signals again and again with barriers.

use super::*;

cases!(
    a_new_event_is_complete,
    each_signal_follows_its_work,
    a_queued_wait_keeps_its_signal,
    a_signal_may_have_a_time,
    other_barriers_make_events_of_their_own,
    a_released_event_serves_its_waits
);

const PLAIN: ur_exp_event_flags_t = ur_exp_event_flags_t::NONE;

pub fn create(rig: &Rig, flags: ur_exp_event_flags_t) -> ur_event_handle_t {
    rig.need(UR_DEVICE_INFO_REUSABLE_EVENTS_SUPPORT_EXP);
    let description = ur_exp_event_desc_t {
        flags,
        ..ur_exp_event_desc_t::empty()
    };
    make!(urEventCreateExp(rig.context, rig.device, &description))
}

/// Queues a barrier whose output holds `event`, and gives what the output holds afterwards.
fn barrier_into(
    queue: ur_queue_handle_t,
    mut event: ur_event_handle_t,
    after: &[ur_event_handle_t],
) -> ur_event_handle_t {
    ok!(urEnqueueEventsWaitWithBarrierExt(
        queue,
        null(),
        after.len() as u32,
        ur_conformance::calls::list_pointer(after),
        &mut event
    ));
    event
}

pub fn signal(queue: ur_queue_handle_t, event: ur_event_handle_t, after: &[ur_event_handle_t]) {
    assert_eq!(barrier_into(queue, event, after), event);
}

fn a_new_event_is_complete(rig: &Rig) {
    let event = create(rig, PLAIN);
    assert!(is_complete(event));
    wait(event);
    wait(event!(urEnqueueEventsWait(rig.queue), event));
    ask!(urEventGetInfo(event, UR_EVENT_INFO_CONTEXT)).is(rig.context);
    signal(rig.queue, event, &[]);
    ask!(urEventGetInfo(event, UR_EVENT_INFO_REFERENCE_COUNT)).is(1u32);
    counts_references!(
        event,
        urEventRetain,
        urEventRelease,
        urEventGetInfo,
        UR_EVENT_INFO_REFERENCE_COUNT
    );
}

fn each_signal_follows_its_work(rig: &Rig) {
    let event = create(rig, PLAIN);
    let data = rig.upload(&[0]);
    for (digit, order) in (1..).zip(ORDERS) {
        let queue = rig.new_queue(order);
        rig.slow(data, digit).on(queue).run();
        signal(queue, event, &[]);
        rig.affine(data, 1, 10, 7).after(event).run();
        rig.holds(data, &[10 * digit + 7]);
    }
    let gate = Gate::close(rig, rig.queue);
    signal(rig.queue, event, &[]);
    assert!(!is_complete(event));
    gate.open();
    wait(event);
    assert!(is_complete(event));
}

/// A later signal neither lets a queued wait go early, nor holds it up.
fn a_queued_wait_keeps_its_signal(rig: &Rig) {
    let event = create(rig, PLAIN);
    let data = rig.upload(&[0]);
    let [waiting, held_up] = [(); 2].map(|()| rig.new_queue(IN_ORDER));
    let second = rig.affine(data, 1, 10, 2).on(waiting).after(event);
    rig.slow(data, 4).run();
    signal(rig.queue, event, &[]);
    let done = second.event();

    let gate = Gate::close(rig, held_up);
    signal(held_up, event, &[]);
    wait(done);
    gate.open();
    rig.holds(data, &[42]);
}

fn a_signal_may_have_a_time(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_PER_EVENT_PROFILING_SUPPORT_EXP);
    let event = create(rig, UR_EXP_EVENT_FLAG_ENABLE_PROFILING);
    let time = || {
        ask!(urEventGetProfilingInfo(
            event,
            UR_PROFILING_INFO_COMMAND_END
        ))
    };
    let never_signalled = time().bytes().and(Ok(()));
    assert_eq!(
        never_signalled,
        Err(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE)
    );

    let launch = rig.slow(rig.allocate(4), 1);
    let [earlier, later] = [(); 2].map(|()| {
        launch.run();
        signal(rig.queue, event, &[]);
        wait(event);
        time().number()
    });
    assert!(0 < earlier && earlier < later, "{earlier} and {later}");
}

/// An output may hold anything: a stale handle, an ordinary event, or no address at all.
fn other_barriers_make_events_of_their_own(rig: &Rig) {
    let stale = create(rig, PLAIN);
    let ordinary = event!(urEnqueueEventsWait(rig.queue));
    ok!(urEventRelease(stale));
    for output in [stale, ordinary, ur_event_handle_t(Pointer(0x1234).raw())] {
        let made = barrier_into(rig.queue, output, &[]);
        assert_ne!(made, output);
        wait(made);
    }
}

fn a_released_event_serves_its_waits(rig: &Rig) {
    let event = create(rig, PLAIN);
    let data = rig.upload(&[0]);
    let queue = rig.new_queue(IN_ORDER);
    let second = rig.affine(data, 1, 10, 2).after(event);
    rig.slow(data, 4).on(queue).run();
    signal(queue, event, &[]);
    second.run();
    ok!(urEventRelease(event));
    rig.holds(data, &[42]);
}
