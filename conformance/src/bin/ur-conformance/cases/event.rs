use super::*;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

cases!(
    events_describe_themselves,
    polling_is_enough_to_complete,
    a_long_wait_list_is_waited_for,
    profiling_times_are_in_order,
    profiling_needs_its_queue_flag,
    timestamps_enclose_work,
    callbacks_run_once_and_may_call_the_api
);

fn events_describe_themselves(rig: &Rig) {
    let event = rig.affine(rig.upload(&[0]), 1, 1, 1).event();
    ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_QUEUE)).is(rig.queue);
    ask!(urEventGetInfo(event, UR_EVENT_INFO_CONTEXT)).is(rig.context);
    ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_TYPE)).is(UR_COMMAND_KERNEL_LAUNCH);
    counts_references!(event, urEventRetain, urEventRelease, urEventGetInfo, UR_EVENT_INFO_REFERENCE_COUNT);
    rig.finish();
}

fn polling_is_enough_to_complete(rig: &Rig) {
    let data = rig.upload(&[0]);
    let event = rig.slow(data, 7).on(rig.new_queue(Default::default())).event();
    eventually(|| is_complete(event));
    rig.holds(data, &[7]);
}

fn a_long_wait_list_is_waited_for(rig: &Rig) {
    let gate = Gate::close(rig, rig.new_queue(Default::default()));
    let mut events: Vec<ur_event_handle_t> =
        (0..1000).map(|_| event!(urEnqueueEventsWait(rig.queue))).collect();
    events.insert(500, gate.event);
    let all = make!(urEnqueueEventsWait(rig.new_queue(OUT_OF_ORDER), events.len() as u32, events.as_ptr()));
    rig.finish();
    assert!(!is_complete(all));
    gate.open();
    wait(all);
}

fn time(event: ur_event_handle_t, moment: ur_profiling_info_t) -> u64 {
    ask!(urEventGetProfilingInfo(event, moment)).value()
}

fn profiling_times_are_in_order(rig: &Rig) {
    let launch = rig.slow(rig.allocate(4), 1).on(rig.new_queue(UR_QUEUE_FLAG_PROFILING_ENABLE));
    wait(launch.event());
    let (start, event) = (std::time::Instant::now(), launch.event());
    wait(event);
    let elapsed = start.elapsed().as_nanos() as u64;
    let times: Vec<_> = ur_profiling_info_t::KNOWN.iter().map(|&moment| time(event, moment)).collect();
    assert!(times.is_sorted(), "{times:?}");
    assert!((1_000_000..2 * elapsed).contains(&(times[3] - times[2])), "{times:?} within {elapsed} ns");
}

fn profiling_needs_its_queue_flag(rig: &Rig) {
    let (event, code) =
        (event!(urEnqueueEventsWait(rig.queue)), UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE);
    let sentence =
        fails!(code, urEventGetProfilingInfo(event, UR_PROFILING_INFO_COMMAND_END, 0, null_mut(), &mut 0));
    mentions(sentence, "UR_QUEUE_FLAG_PROFILING_ENABLE");
}

fn timestamps_enclose_work(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP);
    let (launch, before) =
        (rig.slow(rig.allocate(4), 1), event!(urEnqueueTimestampRecordingExp(rig.queue, false.into())));
    launch.run();
    let after = event!(urEnqueueTimestampRecordingExp(rig.queue, true.into()));
    let [before, after] = [before, after].map(|event| time(event, UR_PROFILING_INFO_COMMAND_END));
    assert!(after > before + 1_000_000, "{before} {after}");
}

fn callbacks_run_once_and_may_call_the_api(rig: &Rig) {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(event: ur_event_handle_t, status: ur_execution_info_t, amount: *mut c_void) {
        assert!(status != UR_EXECUTION_INFO_COMPLETE || is_complete(event));
        CALLS.fetch_add(amount.addr() as u32, SeqCst);
    }
    let set = |event, status, amount| {
        ok!(urEventSetCallback(event, status, ur_event_callback_t(Some(count)), Pointer(amount).raw()))
    };
    let gate = Gate::close(rig, rig.queue);
    let event = event!(urEnqueueEventsWait(rig.queue));
    set(event, UR_EXECUTION_INFO_COMPLETE, 1);
    ok!(urEventRelease(event));
    assert_eq!(CALLS.load(SeqCst), 0);
    gate.open();
    eventually(|| CALLS.load(SeqCst) == 1);
    let done = rig.affine(rig.upload(&[0]), 1, 1, 1).event();
    wait(done);
    for status in [UR_EXECUTION_INFO_SUBMITTED, UR_EXECUTION_INFO_RUNNING, UR_EXECUTION_INFO_COMPLETE] {
        set(done, status, 10);
    }
    eventually(|| CALLS.load(SeqCst) == 31);
}
