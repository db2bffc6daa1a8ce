//! Host tasks and events' callbacks: what the program's code may do in them, and where they run.
//!
//! That code outlives the call that passes it, so it reports through statics.

use super::*;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

cases!(
    a_callback_may_release_its_event,
    a_callback_may_wait_and_queue_the_next,
    waiting_callbacks_take_no_threads,
    host_tasks_from_many_threads_take_turns,
    host_tasks_of_two_queues_run_at_once,
    program_code_has_a_usual_stack,
    a_finish_waits_for_a_host_task
);

fn a_callback_may_release_its_event(rig: &Rig) {
    static RELEASED: AtomicUsize = AtomicUsize::new(0);
    let launch = rig.affine(rig.upload(&[0]), 1, 1, 1);
    for round in 0..500 {
        let event = launch.event();
        // The callback of an event that is complete already takes another path.
        if round % 2 == 0 {
            wait(event);
        }
        when_complete(event, move || {
            ok!(urEventRelease(event));
            RELEASED.fetch_add(1, SeqCst);
        });
    }
    rig.finish();
    eventually(|| RELEASED.load(SeqCst) == 500);
}

fn a_callback_may_wait_and_queue_the_next(rig: &Rig) {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    fn launch_in_a_chain(launch: Launch, times: usize) {
        let event = launch.event();
        ok!(urQueueFlush(launch.queue));
        when_complete(event, move || {
            ok!(urQueueFinish(launch.queue));
            if times == 1 {
                IS_DONE.store(true, SeqCst);
            } else {
                launch_in_a_chain(launch, times - 1);
            }
        });
    }
    let data = rig.upload(&[0]);
    launch_in_a_chain(rig.affine(data, 1, 1, 1), 100);
    eventually(|| IS_DONE.load(SeqCst));
    rig.holds(data, &[100]);
}

/// Thousands of callbacks share a few threads, both while they are pending and when all are due.
fn waiting_callbacks_take_no_threads(rig: &Rig) {
    const CALLBACKS: usize = 3000;
    static MOST_THREADS: AtomicUsize = AtomicUsize::new(0);
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    // A driver starts its own threads at the first command.
    rig.holds(rig.upload(&[0]), &[0]);
    let before = thread_count();

    let gate = Gate::close(rig, rig.queue);
    for _ in 0..CALLBACKS {
        when_complete(gate.event, || {
            MOST_THREADS.fetch_max(thread_count(), SeqCst);
            CALLS.fetch_add(1, SeqCst);
        });
    }
    MOST_THREADS.fetch_max(thread_count(), SeqCst);
    gate.open();
    rig.finish();
    eventually(|| CALLS.load(SeqCst) == CALLBACKS);

    let most = MOST_THREADS.load(SeqCst);
    assert!(most < before + 64, "{before} threads grow to {most}");
}

fn host_tasks_from_many_threads_take_turns(rig: &Rig) {
    static IS_RUNNING: AtomicBool = AtomicBool::new(false);
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let task = || {
        let was_running = IS_RUNNING.swap(true, SeqCst);
        assert!(!was_running, "two tasks of an in-order queue overlap");
        std::thread::yield_now();
        CALLS.fetch_add(1, SeqCst);
        IS_RUNNING.store(false, SeqCst);
    };
    in_threads(4, |_| {
        for _ in 0..100 {
            ok!(urEventRelease(host_task(rig.queue, &[], task)));
        }
    });
    rig.finish();
    assert_eq!(CALLS.load(SeqCst), 400);
}

/// One queue's task ends only when the other's has run.
fn host_tasks_of_two_queues_run_at_once(rig: &Rig) {
    let gate = Gate::close(rig, rig.queue);
    let first_task = gate.event;
    ok!(urQueueFlush(rig.queue));
    let second_task = host_task(rig.new_queue(IN_ORDER), &[], || gate.open());
    wait(second_task);
    wait(first_task);
    assert!(is_complete(first_task));
}

/// A host task and a callback can each use 4 MiB of stack, which is more than Rust's threads have.
fn program_code_has_a_usual_stack(rig: &Rig) {
    const STACK_BYTES: usize = 4 << 20;
    static BYTES_USED: AtomicUsize = AtomicUsize::new(0);
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let use_stack = || {
        let mut locals = [0u8; STACK_BYTES];
        std::hint::black_box(&mut locals).fill(1);
        let sum = locals.iter().map(|&byte| usize::from(byte)).sum();
        BYTES_USED.fetch_add(sum, SeqCst);
    };
    let task = host_task(rig.queue, &[], use_stack);
    when_complete(task, use_stack);
    rig.finish();
    eventually(|| BYTES_USED.load(SeqCst) == 2 * STACK_BYTES);
}

fn a_finish_waits_for_a_host_task(rig: &Rig) {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let queues = ORDERS.map(|order| rig.new_queue(order));
    for round in 0..200 {
        let queue = queues[round % 2];
        let task = host_task(queue, &[], || {
            std::thread::sleep(Duration::from_micros(200));
            CALLS.fetch_add(1, SeqCst);
        });
        ok!(urEventRelease(task));
        ok!(urQueueFinish(queue));
        assert_eq!(CALLS.load(SeqCst), round + 1);
    }
}
