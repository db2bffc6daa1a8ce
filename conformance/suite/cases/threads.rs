//! Calls from several threads at once, and from threads that have made no call before.
//!
//! Each thread works on its own values, so that a launch which gets another thread's arguments
//! gives a wrong result.

use super::*;

cases!(
    eight_threads_launch_one_kernel,
    many_threads_share_a_fresh_out_of_order_queue,
    threads_allocate_and_free,
    two_contexts_share_a_device,
    each_thread_has_its_own_last_error;
    a_new_thread_makes_the_first_call
);

fn eight_threads_launch_one_kernel(rig: &Rig) {
    in_threads(8, |index| {
        let queue = rig.new_queue(IN_ORDER);
        let data = rig.upload(&[0; 16]);
        let term = index as i32 + 1;
        for _ in 0..500 {
            rig.affine(data, 16, 1, term).on(queue).run();
        }
        ok!(urQueueFinish(queue));
        rig.holds(data, &[500 * term; 16]);
    });
}

/// The threads race for whatever the queue sets up at its first commands.
fn many_threads_share_a_fresh_out_of_order_queue(rig: &Rig) {
    let data = rig.upload(&[0; 128]);
    let queue = rig.new_queue(OUT_OF_ORDER);
    in_threads(128, |index| {
        let own = data.plus(4 * index);
        let first = rig.affine(own, 1, 0, index as i32 - 1).on(queue).event();
        if index % 16 == 0 {
            enqueue!(urEnqueueEventsWaitWithBarrier(queue));
        }
        rig.affine(own, 1, 1, 1).on(queue).after(first).run();
    });
    ok!(urQueueFinish(queue));
    rig.holds(data, &counting(128));
}

fn threads_allocate_and_free(rig: &Rig) {
    in_threads(8, |index| {
        let own = Rig::within(rig.target(), rig.context);
        let term = index as i32;
        for round in 0..200 {
            let memory = own.upload(&[round; 64]);
            rig.affine(memory, 64, 8, term).on(own.queue).run();
            own.holds(memory, &[8 * round + term; 64]);
            // This would spoil the values of a thread that got the block too early.
            rig.affine(memory, 64, 0, -1).on(own.queue).run();
            own.free(memory);
        }
        own.finish();
    });
}

/// Both work at once, and one goes on after the other is released.
fn two_contexts_share_a_device(rig: &Rig) {
    let other = Rig::new(rig.target());
    let rigs = [rig, &other];
    in_threads(2, |index| {
        let own = rigs[index];
        let data = own.upload(&[0]);
        for _ in 0..100 {
            own.affine(data, 1, 1, 1).run();
        }
        own.holds(data, &[100]);
    });
    ok!(urQueueRelease(other.queue));
    ok!(urContextRelease(other.context));
    rig.holds(rig.upload(&[1]), &[1]);
}

fn each_thread_has_its_own_last_error(rig: &Rig) {
    in_threads(8, |index| {
        let unknown = Pointer(0x1000 * (index + 1));
        for _ in 0..200 {
            let message = fails!(
                UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                urUSMFree(rig.context, unknown.raw())
            );
            mentions(message, &format!("{:#x}", unknown.0));
        }
    });
}

/// Each step works as the first call of its thread, where CUDA has no current context.
fn a_new_thread_makes_the_first_call(target: Target) {
    fn on_new_thread<T: Send>(step: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| scope.spawn(step).join().unwrap())
    }
    let rig = on_new_thread(|| Rig::new(target));
    let data = on_new_thread(|| rig.upload(&[20]));
    let launch = on_new_thread(|| rig.affine(data, 1, 2, 2));
    let event = on_new_thread(|| launch.event());
    on_new_thread(|| wait(event));
    assert!(on_new_thread(|| is_complete(event)));
    on_new_thread(|| ok!(urEventRelease(event)));
    on_new_thread(|| rig.holds(data, &[42]));
    on_new_thread(|| rig.free(data));
    on_new_thread(|| ok!(urQueueRelease(rig.queue)));
}
