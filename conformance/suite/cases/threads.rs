use super::*;

cases!(
    eight_threads_launch_one_kernel,
    many_threads_share_a_fresh_out_of_order_queue,
    threads_allocate_and_free,
    two_contexts_share_a_device,
    each_thread_has_its_own_last_error;
    a_new_thread_makes_the_first_call
);

fn in_threads(count: usize, work: impl Fn(usize) + Sync) {
    let (start, work) = (&std::sync::Barrier::new(count), &work);
    std::thread::scope(|scope| {
        for index in 0..count {
            scope.spawn(move || {
                start.wait();
                work(index);
            });
        }
    });
}

fn eight_threads_launch_one_kernel(rig: &Rig) {
    in_threads(8, |index| {
        let (queue, data, term) = (
            rig.new_queue(Default::default()),
            rig.upload(&[0; 16]),
            index as i32 + 1,
        );
        (0..500).for_each(|_| rig.affine(data, 16, 1, term).on(queue).run());
        ok!(urQueueFinish(queue));
        rig.holds(data, &[500 * term; 16]);
    });
}

fn many_threads_share_a_fresh_out_of_order_queue(rig: &Rig) {
    let (data, queue) = (rig.upload(&[0; 128]), rig.new_queue(OUT_OF_ORDER));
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
        let own = Rig::within(**rig, rig.context);
        for round in 0..200 {
            let memory = own.upload(&[round; 64]);
            rig.affine(memory, 64, 8, index as i32).on(own.queue).run();
            own.holds(memory, &[8 * round + index as i32; 64]);
            rig.affine(memory, 64, 0, -1).on(own.queue).run();
            own.free(memory);
        }
        own.finish();
    });
}

fn two_contexts_share_a_device(rig: &Rig) {
    let other = Rig::new(**rig);
    in_threads(2, |index| {
        let own = [rig, &other][index];
        let data = own.upload(&[0]);
        (0..100).for_each(|_| own.affine(data, 1, 1, 1).run());
        own.holds(data, &[100]);
    });
    ok!(urQueueRelease(other.queue));
    ok!(urContextRelease(other.context));
    rig.holds(rig.upload(&[1]), &[1]);
}

fn each_thread_has_its_own_last_error(rig: &Rig) {
    in_threads(8, |index| {
        let (address, code) = (
            Pointer(0x1000 * (index + 1)),
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        );
        (0..200).for_each(|_| {
            mentions(
                fails!(code, urUSMFree(rig.context, address.raw())),
                &format!("{:#x}", address.0),
            )
        });
    });
}

/// Each step is the first call of its thread.
fn a_new_thread_makes_the_first_call(target: Target) {
    fn alone<T: Send>(step: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| scope.spawn(step).join().unwrap())
    }
    let rig = alone(|| Rig::new(target));
    let data = alone(|| rig.upload(&[20]));
    let launch = alone(|| rig.affine(data, 1, 2, 2));
    let event = alone(|| launch.event());
    alone(|| wait(event));
    assert!(alone(|| is_complete(event)));
    alone(|| ok!(urEventRelease(event)));
    alone(|| rig.holds(data, &[42]));
    alone(|| rig.free(data));
    alone(|| ok!(urQueueRelease(rig.queue)));
}
