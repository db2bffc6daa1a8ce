use super::*;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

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

fn polling_is_enough_to_complete(rig: &Rig) {
    let data = rig.upload(&[0]);
    let event = rig
        .slow(data, 7)
        .on(rig.new_queue(Default::default()))
        .event();
    eventually(|| is_complete(event));
    rig.holds(data, &[7]);
}

fn a_long_wait_list_is_waited_for(rig: &Rig) {
    let gate = Gate::close(rig, rig.new_queue(Default::default()));
    let mut events: Vec<ur_event_handle_t> = (0..1000)
        .map(|_| event!(urEnqueueEventsWait(rig.queue)))
        .collect();
    events.insert(500, gate.event);
    let all = make!(urEnqueueEventsWait(
        rig.new_queue(OUT_OF_ORDER),
        events.len() as u32,
        events.as_ptr()
    ));
    rig.finish();
    assert!(!is_complete(all));
    gate.open();
    wait(all);
}

fn time(event: ur_event_handle_t, moment: ur_profiling_info_t) -> u64 {
    ask!(urEventGetProfilingInfo(event, moment)).value()
}

fn profiling_times_are_in_order(rig: &Rig) {
    let launch = rig
        .slow(rig.allocate(4), 1)
        .on(rig.new_queue(UR_QUEUE_FLAG_PROFILING_ENABLE));
    let event = launch.event();
    wait(event);
    let times: Vec<_> = ur_profiling_info_t::KNOWN
        .iter()
        .map(|&moment| time(event, moment))
        .collect();
    assert!(times.is_sorted() && times[2] < times[3], "{times:?}");
}

fn start_and_end(event: ur_event_handle_t) -> [u64; 2] {
    wait(event);
    [
        UR_PROFILING_INFO_COMMAND_START,
        UR_PROFILING_INFO_COMMAND_END,
    ]
    .map(|moment| time(event, moment))
}

/// The rounds outlast the time after which the CUDA adapter compares the GPU's clock with the host's again.
fn no_command_starts_before_its_predecessor_ends(rig: &Rig) {
    let launch = rig
        .affine(rig.upload(&[0]), 1, 1, 1)
        .on(rig.new_queue(UR_QUEUE_FLAG_PROFILING_ENABLE));
    let mut times = Vec::new();
    for round in 0..6 {
        let events: Vec<_> = (0..50).map(|_| launch.event()).collect();
        if round % 2 == 1 {
            start_and_end(events[49]);
        }
        times.extend(events.into_iter().flat_map(start_and_end));
        std::thread::sleep(std::time::Duration::from_millis(250));
    }
    assert!(times.is_sorted(), "{times:?}");
}

fn a_rectangle_s_times_are_in_order(rig: &Rig) {
    let (queue, block) = (
        rig.new_queue(UR_QUEUE_FLAG_PROFILING_ENABLE),
        rig.allocate(1 << 20),
    );
    for rows in [1, 2, 8] {
        let (to, from, pitch) = (block.raw(), block.plus(1 << 16).raw(), 1 << 17);
        let [start, end] = start_and_end(event!(urEnqueueUSMMemcpy2D(
            queue,
            true.into(),
            to,
            pitch,
            from,
            pitch,
            1 << 16,
            rows
        )));
        assert!(
            0 < start && start <= end,
            "{rows} rows start at {start} and end at {end}"
        );
    }
}

fn profiling_passes_the_work_of_other_queues(rig: &Rig) {
    let launch = rig
        .affine(rig.upload(&[0]), 1, 1, 1)
        .on(rig.new_queue(UR_QUEUE_FLAG_PROFILING_ENABLE));
    let gate = Gate::close(rig, rig.queue);
    // More streams wait than a GPU has hardware queues, so the launch may only start once the gate is open.
    for _ in 0..32 {
        ok!(urEnqueueEventsWait(
            rig.new_queue(Default::default()),
            1,
            &gate.event,
            null_mut()
        ));
    }
    let event = launch.event();
    gate.open();
    assert!(start_and_end(event).is_sorted());
}

/// OpenCL needs a command for each row of this copy. Another queue takes the time while some rows have arrived
/// and others have not.
fn the_event_of_a_split_command_spans_it(rig: &Rig) {
    const ROWS: usize = 5000;
    if rig.backend != UR_BACKEND_OPENCL || rig.is_gpu() {
        skip("only OpenCL on a CPU is slow enough to be seen at work");
    }
    let [queue, other] = [(); 2].map(|()| rig.new_queue(UR_QUEUE_FLAG_PROFILING_ENABLE));
    let (from, to) = (rig.upload(&[1; 2 * ROWS]), rig.host_usm(&[0; 2 * ROWS]));
    let has_arrived = |row: usize| to.on_host::<AtomicU32>(2 * ROWS)[2 * row].load(SeqCst) != 0;
    loop {
        to.on_host(2 * ROWS).fill(0);
        let gate = Gate::close(rig, queue);
        let copy = event!(urEnqueueUSMMemcpy2D(
            queue,
            false.into(),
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
        let [_, meanwhile] = start_and_end(event!(urEnqueueEventsWait(other)));
        let was_under_way = !(0..ROWS).all(has_arrived);
        let [start, end] = start_and_end(copy);
        if was_under_way {
            return assert!(
                [start, meanwhile, end].is_sorted(),
                "{start} {meanwhile} {end}"
            );
        }
    }
}

fn profiling_needs_its_queue_flag(rig: &Rig) {
    let (event, code) = (
        event!(urEnqueueEventsWait(rig.queue)),
        UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
    );
    let sentence = fails!(
        code,
        urEventGetProfilingInfo(event, UR_PROFILING_INFO_COMMAND_END, 0, null_mut(), &mut 0)
    );
    mentions(sentence, "UR_QUEUE_FLAG_PROFILING_ENABLE");
    fails!(
        code,
        urEventGetProfilingInfo(
            event,
            UR_PROFILING_INFO_COMMAND_END,
            8,
            null_mut(),
            null_mut()
        )
    );
}

fn timestamps_enclose_work(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP);
    let (launch, before) = (
        rig.slow(rig.allocate(4), 1),
        event!(urEnqueueTimestampRecordingExp(rig.queue, false.into())),
    );
    launch.run();
    let after = event!(urEnqueueTimestampRecordingExp(rig.queue, true.into()));
    let [before, after] = [before, after].map(start_and_end);
    assert!(
        before[0] == before[1] && before[1] < after[0] && after[0] == after[1],
        "{before:?} {after:?}"
    );
}

fn callbacks_run_once_and_may_call_the_api(rig: &Rig) {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(
        event: ur_event_handle_t,
        status: ur_execution_info_t,
        amount: *mut c_void,
    ) {
        assert!(status != UR_EXECUTION_INFO_COMPLETE || is_complete(event));
        CALLS.fetch_add(amount.addr() as u32, SeqCst);
    }
    let set = |event, status, amount| {
        ok!(urEventSetCallback(
            event,
            status,
            ur_event_callback_t(Some(count)),
            Pointer(amount).raw()
        ))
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
    for status in [
        UR_EXECUTION_INFO_SUBMITTED,
        UR_EXECUTION_INFO_RUNNING,
        UR_EXECUTION_INFO_COMPLETE,
    ] {
        set(done, status, 10);
    }
    eventually(|| CALLS.load(SeqCst) == 31);
}
