//! Host tasks and events' callbacks.

use super::*;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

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
    fn chain(launch: Launch, left: usize) {
        let event = launch.event();
        ok!(urQueueFlush(launch.queue));
        when_complete(event, move || {
            ok!(urQueueFinish(launch.queue));
            if left == 1 {
                IS_DONE.store(true, SeqCst)
            } else {
                chain(launch, left - 1)
            }
        });
    }
    let data = rig.upload(&[0]);
    chain(rig.affine(data, 1, 1, 1), 100);
    eventually(|| IS_DONE.load(SeqCst));
    rig.holds(data, &[100]);
}

fn waiting_callbacks_take_no_threads(rig: &Rig) {
    const CALLBACKS: usize = 3000;
    static MOST_THREADS: AtomicUsize = AtomicUsize::new(0);
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    rig.holds(rig.upload(&[0]), &[0]);
    let (before, gate) = (thread_count(), Gate::close(rig, rig.queue));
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
    assert!(
        MOST_THREADS.load(SeqCst) < before + 64,
        "{before} threads grow to {MOST_THREADS:?}"
    );
}

fn host_tasks_from_many_threads_take_turns(rig: &Rig) {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let task = || {
        assert!(
            !IS_TAKEN.swap(true, SeqCst),
            "two tasks of an in-order queue overlap"
        );
        std::thread::yield_now();
        CALLS.fetch_add(1, SeqCst);
        IS_TAKEN.store(false, SeqCst);
    };
    let submit = || (0..100).for_each(|_| ok!(urEventRelease(host_task(rig.queue, &[], task))));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(submit))));
    rig.finish();
    assert_eq!(CALLS.load(SeqCst), 400);
}

fn host_tasks_of_two_queues_run_at_once(rig: &Rig) {
    let gate = Gate::close(rig, rig.queue);
    let opened = gate.event;
    ok!(urQueueFlush(rig.queue));
    wait(host_task(rig.new_queue(Default::default()), &[], || {
        gate.open()
    }));
    wait(opened);
    assert!(is_complete(opened));
}

fn program_code_has_a_usual_stack(rig: &Rig) {
    static SUM: AtomicUsize = AtomicUsize::new(0);
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    let deep = || {
        let mut locals = [0u8; 4 << 20];
        std::hint::black_box(&mut locals).fill(1);
        SUM.fetch_add(locals.iter().map(|&byte| usize::from(byte)).sum(), SeqCst);
    };
    when_complete(host_task(rig.queue, &[], deep), deep);
    rig.finish();
    eventually(|| SUM.load(SeqCst) == 8 << 20);
}

fn a_finish_waits_for_a_host_task(rig: &Rig) {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
    for (queue, round) in ORDERS
        .map(|order| rig.new_queue(order))
        .into_iter()
        .cycle()
        .zip(1..=200)
    {
        let task = host_task(queue, &[], || {
            std::thread::sleep(std::time::Duration::from_micros(200));
            CALLS.fetch_add(1, SeqCst);
        });
        ok!(urEventRelease(task));
        ok!(urQueueFinish(queue));
        assert_eq!(CALLS.load(SeqCst), round);
    }
}
