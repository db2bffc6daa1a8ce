//! Graphs that are captured from queues.
//!
//! As for command buffers, `affine` with the factor 10 spells out the order of the launches.

use super::*;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

cases!(
    captured_commands_run_only_when_replayed,
    an_out_of_order_queue_keeps_its_events_and_barriers,
    another_queue_joins_through_an_event,
    a_graph_grows_with_each_capture,
    transfers_and_host_tasks_are_captured,
    a_run_s_copies_keep_their_place_behind_a_host_task,
    runs_of_graphs_and_command_buffers_are_captured,
    a_captured_launch_keeps_its_properties,
    a_graph_waits_for_outside_events,
    a_captured_free_keeps_memory_for_every_run,
    a_capture_bears_other_threads,
    what_cannot_be_captured_is_refused,
    calls_out_of_turn_are_refused,
    a_graph_lasts_as_long_as_its_executables,
    a_graph_is_described
);

type Graph = ur_exp_graph_handle_t;
type Executable = ur_exp_executable_graph_handle_t;

fn begin(rig: &Rig, queue: ur_queue_handle_t) {
    rig.need(UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP);
    ok!(urQueueBeginGraphCaptureExp(queue));
}

fn end(queue: ur_queue_handle_t) -> Graph {
    make!(urQueueEndGraphCaptureExp(queue))
}

fn instantiate(graph: Graph) -> Executable {
    make!(urGraphInstantiateGraphExp(graph))
}

/// Captures what `commands` puts on the rig's queue.
fn capture(rig: &Rig, commands: impl FnOnce()) -> Executable {
    begin(rig, rig.queue);
    commands();
    instantiate(end(rig.queue))
}

fn replay(rig: &Rig, executable: Executable) {
    enqueue!(urEnqueueGraphExp(rig.queue, executable));
}

fn is_capturing(queue: ur_queue_handle_t) -> bool {
    let answer: ur_bool_t = make!(urQueueIsGraphCaptureEnabledExp(queue));
    answer.into()
}

fn captured_commands_run_only_when_replayed(rig: &Rig) {
    let data = rig.upload(&[0]);
    let executable = capture(rig, || {
        assert!(is_capturing(rig.queue));
        (1..=3).for_each(|digit| rig.affine(data, 1, 10, digit).run());
    });
    assert!(!is_capturing(rig.queue));
    rig.holds(data, &[0]);

    // Runs keep their order, even on a queue that does not.
    let queue = rig.new_queue(OUT_OF_ORDER);
    let slow = rig.slow(data, 9).event();
    event!(urEnqueueGraphExp(queue, executable), slow);
    let second = event!(urEnqueueGraphExp(queue, executable));
    wait(second);
    ask!(urEventGetInfo(second, UR_EVENT_INFO_COMMAND_TYPE)).is(UR_COMMAND_ENQUEUE_GRAPH_EXP);
    rig.holds(data, &[9_123_123]);
}

fn an_out_of_order_queue_keeps_its_events_and_barriers(rig: &Rig) {
    let queue = rig.new_queue(OUT_OF_ORDER);
    let [left, right, sum] = [(); 3].map(|()| rig.upload(&[0]));
    begin(rig, queue);
    let written = rig.slow(left, 4).on(queue).event();
    rig.affine(left, 1, 10, 0).on(queue).after(written).run();
    rig.slow(right, 2).on(queue).run();
    enqueue!(urEnqueueEventsWaitWithBarrier(queue));
    let add = rig.launch(rig.kernel(c"add"), [sum, left, right].map(Arg::from));
    add.on(queue).run();
    replay(rig, instantiate(end(queue)));
    rig.holds(sum, &[42]);
}

/// The other queue must be waited for before the capture ends.
fn another_queue_joins_through_an_event(rig: &Rig) {
    let other = rig.new_queue(IN_ORDER);
    let data = rig.upload(&[0]);
    let fork = || {
        let first = rig.slow(data, 1).event();
        rig.affine(data, 1, 10, 2).on(other).after(first).run();
        assert!(is_capturing(other));
        rig.affine(data, 1, 10, 3).on(other).event()
    };
    let executable = capture(rig, || rig.affine(data, 1, 10, 4).after(fork()).run());
    assert!(!is_capturing(other));
    replay(rig, executable);
    rig.holds(data, &[1234]);

    begin(rig, rig.queue);
    fork();
    fails!(
        UR_RESULT_ERROR_GRAPH_UNJOINED_FORKS,
        urQueueEndGraphCaptureExp(rig.queue, &mut Default::default())
    );
    assert!(!is_capturing(rig.queue) && !is_capturing(other));
    rig.holds(data, &[1234]);
}

/// An executable keeps the commands that its graph had when it was made.
fn a_graph_grows_with_each_capture(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP);
    let data = rig.upload(&[0]);
    let graph: Graph = make!(urGraphCreateExp(rig.context));
    let is_empty = || {
        let answer: ur_bool_t = make!(urGraphIsEmptyExp(graph));
        bool::from(answer)
    };
    assert!(is_empty());
    let mut executables = vec![instantiate(graph)];
    for digit in 1..=2 {
        ok!(urQueueBeginCaptureIntoGraphExp(rig.queue, graph));
        let current: Graph = make!(urQueueGetGraphExp(rig.queue));
        rig.affine(data, 1, 10, digit).run();
        assert_eq!([current, end(rig.queue)], [graph; 2]);
        executables.push(instantiate(graph));
    }
    assert!(!is_empty());
    executables.into_iter().for_each(|each| replay(rig, each));
    rig.holds(data, &[112]);
}

/// Each run reads the host's memory anew, and calls the task again.
fn transfers_and_host_tasks_are_captured(rig: &Rig) {
    extern "C" fn increment(word: *mut c_void) {
        Pointer::of(word).on_host::<i32>(1)[0] += 1;
    }
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let queue = rig.queue;
    let host = Pointer::leak(vec![1, 0, 0, 0]);
    let device = rig.allocate(16);
    let buffer = rig.buffer(&[0; 4]);
    let executable = capture(rig, || {
        let task = ur_exp_host_task_function_t(Some(increment));
        enqueue!(urEnqueueHostTaskExp(queue, task, host.raw(), null()));
        // The pattern is copied when the fill is captured.
        let mut pattern = 7;
        let pattern_start = (&raw const pattern).cast();
        enqueue!(urEnqueueUSMFill(queue, device.raw(), 4, pattern_start, 16));
        *std::hint::black_box(&mut pattern) = 0;
        enqueue_copy(queue, device, host, 4);
        enqueue_copy(queue, host, device, 16);
        enqueue!(urEnqueueMemBufferWrite(
            queue,
            buffer,
            NON_BLOCKING,
            0,
            16,
            host.raw()
        ));
        rig.affine(buffer, 4, 10, 0).run();
        enqueue!(urEnqueueMemBufferRead(
            queue,
            buffer,
            NON_BLOCKING,
            0,
            8,
            host.raw()
        ));
    });
    for first in [20, 210] {
        wait(event!(urEnqueueGraphExp(queue, executable)));
        assert_eq!(host.on_host::<i32>(4), [first, 70, 7, 7]);
    }
}

/// The task writes what one graph uploads. No run may wait in its call, since the gate is shut.
fn a_run_s_copies_keep_their_place_behind_a_host_task(rig: &Rig) {
    let [input, output] = [(); 2].map(|()| Pointer::leak(vec![0]));
    let device = rig.allocate(4);
    let upload = capture(rig, || {
        enqueue_copy(rig.queue, device, input, 4);
        rig.affine(device, 1, 10, 2).run();
    });
    let download = capture(rig, || enqueue_copy(rig.queue, output, device, 4));
    let gate = Gate::close(rig, rig.queue);
    host_task(rig.queue, &[], move || input.on_host(1)[0] = 4);
    replay(rig, upload);
    replay(rig, download);
    gate.open();
    rig.finish();
    assert_eq!(output.on_host::<i32>(1), [42]);

    // One graph's download is the next one's upload.
    let pass_back = capture(rig, || {
        rig.slow(device, 7).run();
        enqueue_copy(rig.queue, input, device, 4);
    });
    replay(rig, pass_back);
    replay(rig, upload);
    rig.holds(device, &[72]);
}

fn runs_of_graphs_and_command_buffers_are_captured(rig: &Rig) {
    let data = rig.upload(&[0]);
    let inner = capture(rig, || rig.affine(data, 1, 10, 1).run());
    let commands = command_buffer::create(rig, command_buffer::Recording::InOrder);
    rig.affine(data, 1, 10, 2).append(commands);
    ok!(urCommandBufferFinalizeExp(commands));
    let outer = capture(rig, || {
        replay(rig, inner);
        enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
        replay(rig, inner);
    });
    ok!(urGraphExecutableGraphDestroyExp(inner));
    ok!(urCommandBufferReleaseExp(commands));
    replay(rig, outer);
    rig.holds(data, &[121]);
}

/// Only a cooperative launch can have too many groups to run at once.
fn a_captured_launch_keeps_its_properties(rig: &Rig) {
    let cooperative = command_buffer::cooperative(rig);
    let data = rig.upload(&[20; 128]);
    let launch = rig.affine(data, 128, 2, 2).in_groups(&[32]);
    let executable = capture(rig, || {
        assert_eq!(launch.try_run_with(&cooperative), UR_RESULT_SUCCESS);
    });
    replay(rig, executable);
    rig.holds(data, &[42; 128]);

    begin(rig, rig.queue);
    let too_large = launch.over(&[1 << 26]);
    assert_eq!(too_large.try_run_with(&cooperative), UR_RESULT_SUCCESS);
    fails!(
        UR_RESULT_ERROR_OUT_OF_RESOURCES,
        urGraphInstantiateGraphExp(end(rig.queue), &mut Default::default())
    );
}

fn a_graph_waits_for_outside_events(rig: &Rig) {
    let data = rig.upload(&[0]);
    let second = rig.affine(data, 1, 10, 2);
    let first = rig.slow(data, 4).on(rig.new_queue(IN_ORDER)).event();
    let executable = capture(rig, || second.after(first).run());
    ok!(urEventRelease(first));
    replay(rig, executable);
    rig.holds(data, &[42]);
}

fn a_captured_free_keeps_memory_for_every_run(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP);
    let total = rig.upload(&[0]);
    let add = rig.kernel(c"add");
    let executable = capture(rig, || {
        let mut start = null_mut();
        ok!(urEnqueueUSMDeviceAllocExp(
            rig.queue,
            NO_POOL,
            4,
            null(),
            0,
            null(),
            &mut start,
            null_mut()
        ));
        let scratch = Pointer::of(start);
        rig.affine(scratch, 1, 0, 21).run();
        rig.launch(add, [total, total, scratch].map(Arg::from))
            .run();
        enqueue!(urEnqueueUSMFreeExp(rig.queue, NO_POOL, start));
    });
    let neighbours = [(); 8].map(|()| rig.upload(&[5]));
    replay(rig, executable);
    replay(rig, executable);
    rig.holds(total, &[42]);
    neighbours
        .into_iter()
        .for_each(|each| rig.holds(each, &[5]));
}

/// Each of the other thread's calls would break a capture of CUDA's own.
fn a_capture_bears_other_threads(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP);
    let data = rig.upload(&[0]);
    let launch = rig.affine(data, 1, 1, 1);
    let other = Rig::within(rig.target(), rig.context);
    let rounds = AtomicUsize::new(0);
    let is_done = AtomicBool::new(false);
    let disturb = || {
        while !is_done.load(SeqCst) {
            ok!(urMemRelease(other.buffer(&[0; 256])));
            other.free(other.upload(&[0; 256]));
            call!(urDeviceWaitExp(rig.device));
            ok!(urQueueFinish(rig.queue));
            rounds.fetch_add(1, SeqCst);
        }
    };
    let capture_and_run = || {
        for _ in 0..20 {
            let executable = capture(rig, || {
                launch.run();
                let before = rounds.load(SeqCst);
                eventually(|| rounds.load(SeqCst) > before + 1);
                launch.run();
            });
            replay(rig, executable);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(disturb);
        // The other thread must be stopped even if this one panics.
        let outcome = scope.spawn(capture_and_run).join();
        is_done.store(true, SeqCst);
        outcome.unwrap();
    });
    rig.holds(data, &[40]);
}

/// The capture goes on after each refusal.
fn what_cannot_be_captured_is_refused(rig: &Rig) {
    let unsupported = UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED;
    let internal = UR_RESULT_ERROR_GRAPH_INTERNAL_EVENT;
    let data = rig.upload(&[0]);
    let buffer = rig.buffer(&[0]);
    let other = rig.new_queue(IN_ORDER);
    let mut captured = Default::default();
    let executable = capture(rig, || {
        captured = rig.affine(data, 1, 10, 4).event();
        let host = zeroes().raw();
        enqueue_fails!(
            unsupported,
            urEnqueueUSMMemcpy(rig.queue, BLOCKING, host, data.raw(), 4)
        );
        let (flags, mapped) = (UR_MAP_FLAG_READ, &mut null_mut());
        fails!(
            unsupported,
            urEnqueueMemBufferMap(
                rig.queue,
                buffer,
                NON_BLOCKING,
                flags,
                0,
                4,
                0,
                null(),
                null_mut(),
                mapped
            )
        );
        mentions(
            fails!(internal, urEventWait(1, &captured)),
            "urEnqueueGraphExp",
        );

        begin(rig, other);
        let of_two_graphs = rig.affine(data, 1, 0, 0).on(other).after(captured);
        of_two_graphs.fails(UR_RESULT_ERROR_GRAPH_CAPTURE_MERGE_ATTEMPT);
        ok!(urGraphDestroyExp(end(other)));
        rig.affine(data, 1, 10, 2).run();
    });
    rig.affine(data, 1, 0, 0).after(captured).fails(internal);
    replay(rig, executable);
    rig.holds(data, &[42]);
}

fn calls_out_of_turn_are_refused(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP);
    let out_of_turn = UR_RESULT_ERROR_INVALID_OPERATION;
    let mut graph = Default::default();
    fails!(
        UR_RESULT_ERROR_COMMAND_LIST_NOT_CAPTURING,
        urQueueEndGraphCaptureExp(rig.queue, &mut graph)
    );
    fails!(out_of_turn, urQueueGetGraphExp(rig.queue, &mut graph));

    begin(rig, rig.queue);
    fails!(out_of_turn, urQueueBeginGraphCaptureExp(rig.queue));
    ok!(urQueueGetGraphExp(rig.queue, &mut graph));
    fails!(
        out_of_turn,
        urGraphInstantiateGraphExp(graph, &mut Default::default())
    );
    fails!(UR_RESULT_ERROR_INVALID_GRAPH, urGraphDestroyExp(graph));
    assert_eq!(end(rig.queue), graph);

    // Destroying a graph ends a capture into it, and a queue may go in the middle of one.
    ok!(urQueueBeginCaptureIntoGraphExp(rig.queue, graph));
    ok!(urGraphDestroyExp(graph));
    assert!(!is_capturing(rig.queue));
    let queue = rig.new_queue(IN_ORDER);
    begin(rig, queue);
    let data = rig.upload(&[42]);
    rig.affine(data, 1, 0, 0).on(queue).run();
    ok!(urQueueRelease(queue));
    rig.holds(data, &[42]);
}

/// The executable also keeps the kernel and the buffer, and its last run outlasts it.
fn a_graph_lasts_as_long_as_its_executables(rig: &Rig) {
    static DESTROYED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: *mut c_void) {
        DESTROYED.fetch_add(1, SeqCst);
    }
    let out = rig.upload(&[0]);
    let buffer = rig.buffer(&[0]);
    let slow = rig.slow(buffer, 21);
    let add = rig.launch(
        rig.kernel(c"add"),
        [out.into(), buffer.into(), buffer.into()],
    );
    begin(rig, rig.queue);
    slow.run();
    add.run();
    let graph = end(rig.queue);
    let callback = ur_exp_graph_destruction_callback_t(Some(count));
    ok!(urGraphSetDestructionCallbackExp(
        graph,
        callback,
        null_mut()
    ));
    let executable = instantiate(graph);

    ok!(urKernelRelease(slow.kernel));
    ok!(urKernelRelease(add.kernel));
    ok!(urMemRelease(buffer));
    ok!(urGraphDestroyExp(graph));
    assert_eq!(DESTROYED.load(SeqCst), 0);
    replay(rig, executable);
    ok!(urGraphExecutableGraphDestroyExp(executable));
    rig.holds(out, &[42]);
    assert_eq!(DESTROYED.load(SeqCst), 1);
}

fn a_graph_is_described(rig: &Rig) {
    let data = rig.upload(&[0; 2]);
    begin(rig, rig.queue);
    rig.affine(data, 1, 1, 1).run();
    enqueue_copy(rig.queue, data.plus(4), data, 4);
    let graph = end(rig.queue);
    let other: Graph = make!(urGraphCreateExp(rig.context));
    let ids: [u64; 2] = [graph, other].map(|each| make!(urGraphGetIdExp(each)));
    assert_ne!(ids[0], ids[1]);

    let path = std::env::temp_dir().join(format!("ur-graph-{}.dot", std::process::id()));
    let name = CString::new(path.to_str().unwrap()).unwrap();
    ok!(urGraphDumpContentsExp(graph, name.as_ptr()));
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    for part in ["digraph", "affine", "->"] {
        mentions(&text, part);
    }
    let message = fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urGraphDumpContentsExp(graph, c"/no/such/folder/graph.dot".as_ptr())
    );
    mentions(message, "/no/such/folder");

    // Only CUDA has graphs of its own to give.
    let expected = match rig.backend {
        UR_BACKEND_CUDA => UR_RESULT_SUCCESS,
        _ => UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
    };
    let (executable, native) = (instantiate(graph), &mut Default::default());
    assert_eq!(call!(urGraphGetNativeHandleExp(graph, native)), expected);
    assert_eq!(
        call!(urGraphExecutableGraphGetNativeHandleExp(executable, native)),
        expected
    );
}
