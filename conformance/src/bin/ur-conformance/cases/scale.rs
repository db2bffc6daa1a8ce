//! Ten times as many objects take about ten times the time and memory.

use super::*;
use std::time::Instant;

cases!(queues, events, allocations, kernels, wait_lists);

/// Far above the noise, and far below the 100 of quadratic growth.
const MOST_GROWTH: f64 = 35.0;

/// `hold` makes that many objects, and returns what releases them.
fn grows_linearly<'a>(usual: usize, hold: impl Fn(usize) -> Box<dyn FnOnce() + 'a>) {
    let cost = |count| {
        let (start, before) = (Instant::now(), resident_bytes());
        let release = hold(count);
        let bytes = resident_bytes().saturating_sub(before);
        release();
        (start.elapsed().as_secs_f64(), bytes as f64)
    };
    // The least time of three, and the memory of the first, which nothing has been freed for.
    let [few, many] = [usual, 10 * usual].map(|count| {
        [count; 3].map(cost).into_iter().reduce(|first, next| (first.0.min(next.0), first.1)).unwrap()
    });
    assert!(many.0 < MOST_GROWTH * few.0.max(1e-3), "the time grows from {} to {} s", few.0, many.0);
    assert!(many.1 < MOST_GROWTH * few.1.max(1e6), "the memory grows from {} to {} bytes", few.1, many.1);
}

fn each<T>(usual: usize, make: impl Fn() -> T, release: impl Fn(T)) {
    grows_linearly(usual, |count| {
        let all = Vec::from_iter((0..count).map(|_| make()));
        Box::new(|| all.into_iter().for_each(&release))
    });
}

fn queues(rig: &Rig) {
    let used = || {
        let queue = rig.new_queue(Default::default());
        enqueue!(urEnqueueEventsWait(queue));
        rig.free(rig.allocate(4));
        queue
    };
    each(50, used, |queue| ok!(urQueueRelease(queue)));
}

fn events(rig: &Rig) {
    let release = |event| {
        wait(event);
        ok!(urEventRelease(event));
    };
    each(2000, || event!(urEnqueueEventsWait(rig.queue)), release);
}

fn allocations(rig: &Rig) {
    each(2000, || rig.allocate(256), |memory| rig.free(memory));
}

fn kernels(rig: &Rig) {
    rig.program();
    grows_linearly(500, |count| {
        let all = Vec::from_iter((0..count).map(|_| rig.kernel(c"add")));
        // The newest first: PoCL itself searches a list for each kernel that it releases.
        Box::new(|| all.into_iter().rev().for_each(|kernel| ok!(urKernelRelease(kernel))))
    });
}

fn wait_lists(rig: &Rig) {
    let other = rig.new_queue(Default::default());
    grows_linearly(500, |count| {
        let all =
            Vec::from_iter((0..count).map(|_| -> ur_event_handle_t { event!(urEnqueueEventsWait(other)) }));
        ok!(urQueueFlush(other));
        ok!(urEnqueueEventsWait(rig.queue, count as u32, all.as_ptr(), null_mut()));
        rig.finish();
        Box::new(|| all.into_iter().for_each(|event| ok!(urEventRelease(event))))
    });
}
