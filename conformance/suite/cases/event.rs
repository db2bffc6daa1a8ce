//! Events: their status, their profiling times and their callbacks.
//!
//! The cases about times compare them only with each other, never with a duration.

use super::*;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

cases!(
    events_describe_themselves,
    polling_is_enough_to_complete,
    a_long_wait_list_is_waited_for,
    profiling_times_are_in_order,
    no_command_starts_before_its_predecessor_ends,
    a_rectangle_s_times_are_in_order,
    profiling_passes_the_work_of_other_queues,
    the_event_of_a_split_command_spans_it,
    profiling_needs_its_queue_flag,
    timestamps_enclose_work,
    callbacks_run_once_and_may_call_the_api
);

const PROFILING: ur_queue_flags_t = UR_QUEUE_FLAG_PROFILING_ENABLE;

fn events_describe_themselves(rig: &Rig) {
    let event = rig.affine(rig.upload(&[0]), 1, 1, 1).event();
    ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_QUEUE)).is(rig.queue);
    ask!(urEventGetInfo(event, UR_EVENT_INFO_CONTEXT)).is(rig.context);
    ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_TYPE)).is(UR_COMMAND_KERNEL_LAUNCH);
    counts_references!(
        event,
        urEventRetain,
        urEventRelease,
        urEventGetInfo,
        UR_EVENT_INFO_REFERENCE_COUNT
    );
    rig.finish();
}

/// A command ends even if nothing flushes its queue or waits for it.
fn polling_is_enough_to_complete(rig: &Rig) {
    let data = rig.upload(&[0]);
    let event = rig.slow(data, 7).on(rig.new_queue(IN_ORDER)).event();
    eventually(|| is_complete(event));
    rig.holds(data, &[7]);
}

/// One pending event among a thousand complete ones holds a command back.
fn a_long_wait_list_is_waited_for(rig: &Rig) {
    let gate = Gate::close(rig, rig.new_queue(IN_ORDER));
    let mut events: Vec<ur_event_handle_t> = (0..1000)
        .map(|_| event!(urEnqueueEventsWait(rig.queue)))
        .collect();
    events.insert(500, gate.event);
    let queue = rig.new_queue(OUT_OF_ORDER);
    let all = event!(urEnqueueEventsWait(queue); &events);
    rig.finish();
    assert!(!is_complete(all));
    gate.open();
    wait(all);
}

fn time(event: ur_event_handle_t, moment: ur_profiling_info_t) -> u64 {
    ask!(urEventGetProfilingInfo(event, moment)).value()
}

/// When a command has run, in nanoseconds.
#[derive(Debug)]
struct Span {
    start: u64,
    end: u64,
}

fn wait_for_span(event: ur_event_handle_t) -> Span {
    wait(event);
    Span {
        start: time(event, UR_PROFILING_INFO_COMMAND_START),
        end: time(event, UR_PROFILING_INFO_COMMAND_END),
    }
}

fn profiling_times_are_in_order(rig: &Rig) {
    let launch = rig.slow(rig.allocate(4), 1).on(rig.new_queue(PROFILING));
    let event = launch.event();
    wait(event);
    let moments = ur_profiling_info_t::KNOWN;
    let times: Vec<_> = moments.iter().map(|&moment| time(event, moment)).collect();
    let [_queued, _submitted, start, end, ..] = times[..] else {
        panic!("there are too few times: {times:?}");
    };
    assert!(times.is_sorted() && start < end, "{times:?}");
}

fn no_command_starts_before_its_predecessor_ends(rig: &Rig) {
    let data = rig.upload(&[0]);
    let launch = rig.affine(data, 1, 1, 1).on(rig.new_queue(PROFILING));
    let mut times = Vec::new();
    for round in 0..6 {
        let events: Vec<_> = (0..50).map(|_| launch.event()).collect();
        // The order in which the times are asked for must not matter.
        if round % 2 == 1 {
            wait_for_span(events[49]);
        }
        for event in events {
            let span = wait_for_span(event);
            times.extend([span.start, span.end]);
        }
        // The rounds outlast the time after which the CUDA adapter compares the GPU's clock with
        // the host's again.
        std::thread::sleep(Duration::from_millis(250));
    }
    assert!(times.is_sorted(), "{times:?}");
}

fn a_rectangle_s_times_are_in_order(rig: &Rig) {
    const WIDTH: usize = 1 << 16;
    const PITCH: usize = 2 * WIDTH;
    let queue = rig.new_queue(PROFILING);
    let block = rig.allocate(8 * PITCH);
    let to = block.raw();
    let from = block.plus(WIDTH).raw();
    for rows in [1, 2, 8] {
        let copy = event!(urEnqueueUSMMemcpy2D(
            queue, BLOCKING, to, PITCH, from, PITCH, WIDTH, rows
        ));
        let span = wait_for_span(copy);
        assert!(
            0 < span.start && span.start <= span.end,
            "{rows} rows take {span:?}"
        );
    }
}

/// A timed launch returns while other queues are held up.
fn profiling_passes_the_work_of_other_queues(rig: &Rig) {
    let data = rig.upload(&[0]);
    let launch = rig.affine(data, 1, 1, 1).on(rig.new_queue(PROFILING));
    let gate = Gate::close(rig, rig.queue);
    // More streams wait than a GPU has hardware queues, so the launch may only start once the gate
    // is open.
    for _ in 0..32 {
        let waiting = rig.new_queue(IN_ORDER);
        ok!(urEnqueueEventsWait(waiting, 1, &gate.event, null_mut()));
    }
    let event = launch.event();
    gate.open();
    let span = wait_for_span(event);
    assert!(span.start <= span.end, "{span:?}");
}

/// OpenCL needs a command for each row of this copy, and its event must cover them all. Another
/// queue takes the time while some rows have arrived and others have not.
fn the_event_of_a_split_command_spans_it(rig: &Rig) {
    const ROWS: usize = 5000;
    if rig.backend != UR_BACKEND_OPENCL || rig.is_gpu() {
        skip("only OpenCL on a CPU is slow enough to be seen at work");
    }
    let queue = rig.new_queue(PROFILING);
    let other_queue = rig.new_queue(PROFILING);
    let from = rig.upload(&[1; 2 * ROWS]);
    let to = rig.host_usm(&[0; 2 * ROWS]);
    let has_arrived = |row: usize| to.on_host::<AtomicU32>(2 * ROWS)[2 * row].load(SeqCst) != 0;

    // A try shows nothing if the copy ends before the time has been taken.
    loop {
        to.on_host(2 * ROWS).fill(0);
        let gate = Gate::close(rig, queue);
        let copy = event!(urEnqueueUSMMemcpy2D(
            queue,
            NON_BLOCKING,
            to.raw(),
            8,
            from.raw(),
            8,
            4,
            ROWS
        ));
        ok!(urQueueFlush(queue));
        gate.open();
        while !has_arrived(0) {
            std::thread::yield_now();
        }
        let meanwhile = wait_for_span(event!(urEnqueueEventsWait(other_queue))).end;
        let was_under_way = !(0..ROWS).all(has_arrived);
        let span = wait_for_span(copy);
        if was_under_way {
            let is_inside = span.start <= meanwhile && meanwhile <= span.end;
            assert!(is_inside, "{meanwhile} is not in {span:?}");
            break;
        }
    }
}

fn profiling_needs_its_queue_flag(rig: &Rig) {
    let event = event!(urEnqueueEventsWait(rig.queue));
    let code = UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE;
    let query = UR_PROFILING_INFO_COMMAND_END;
    let message = fails!(
        code,
        urEventGetProfilingInfo(event, query, 0, null_mut(), &mut 0)
    );
    mentions(message, "UR_QUEUE_FLAG_PROFILING_ENABLE");
    fails!(
        code,
        urEventGetProfilingInfo(event, query, 8, null_mut(), null_mut())
    );
}

/// A timestamp is one moment, and needs no profiling queue.
fn timestamps_enclose_work(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP);
    let launch = rig.slow(rig.allocate(4), 1);
    let before = event!(urEnqueueTimestampRecordingExp(rig.queue, NON_BLOCKING));
    launch.run();
    let after = event!(urEnqueueTimestampRecordingExp(rig.queue, BLOCKING));

    let before = wait_for_span(before);
    let after = wait_for_span(after);
    assert_eq!(before.start, before.end);
    assert_eq!(after.start, after.end);
    assert!(before.end < after.start, "{before:?} {after:?}");
}

/// A callback runs when its status is reached, even if its event has been released, or at once if
/// that status is past.
fn callbacks_run_once_and_may_call_the_api(rig: &Rig) {
    static TOTAL: AtomicU32 = AtomicU32::new(0);
    extern "C" fn add(event: ur_event_handle_t, status: ur_execution_info_t, amount: *mut c_void) {
        if status == UR_EXECUTION_INFO_COMPLETE {
            assert!(is_complete(event));
        }
        TOTAL.fetch_add(amount.addr() as u32, SeqCst);
    }
    let add_at = |event, status, amount| {
        let callback = ur_event_callback_t(Some(add));
        ok!(urEventSetCallback(
            event,
            status,
            callback,
            Pointer(amount).raw()
        ));
    };

    let gate = Gate::close(rig, rig.queue);
    let pending = event!(urEnqueueEventsWait(rig.queue));
    add_at(pending, UR_EXECUTION_INFO_COMPLETE, 1);
    ok!(urEventRelease(pending));
    assert_eq!(TOTAL.load(SeqCst), 0);
    gate.open();
    eventually(|| TOTAL.load(SeqCst) == 1);

    let done = rig.affine(rig.upload(&[0]), 1, 1, 1).event();
    wait(done);
    add_at(done, UR_EXECUTION_INFO_SUBMITTED, 10);
    add_at(done, UR_EXECUTION_INFO_RUNNING, 10);
    add_at(done, UR_EXECUTION_INFO_COMPLETE, 10);
    eventually(|| TOTAL.load(SeqCst) == 31);
}
