//! Ten times as many objects take about ten times the memory, and few more threads. `ur-bench` has their times.

use super::*;
use ur_conformance::scaling::ObjectKind;

cases!(queues, events, allocations, kernels, wait_lists);

/// Far above the noise, and far below the 100 of quadratic growth.
const MOST_GROWTH: usize = 35;
/// Less than this is lost in the allocator's own slack.
const LEAST_BYTES: usize = 1 << 20;

fn grows_linearly(rig: &Rig, crowd: ObjectKind) {
    let [(few_bytes, few_threads), (many_bytes, many_threads)] = crowd.sizes().map(|count| {
        let (before, mut cost) = (resident_bytes(), (0, 0));
        crowd.with_live(rig, count, || {
            cost = (resident_bytes().saturating_sub(before), thread_count())
        });
        cost
    });
    assert!(
        many_bytes < MOST_GROWTH * few_bytes.max(LEAST_BYTES),
        "{few_bytes} bytes grow to {many_bytes}"
    );
    // A driver starts its workers as it needs them, up to one for each core. A queue may have one of its own.
    let cores = std::thread::available_parallelism().unwrap().get();
    let allowed = cores
        + if matches!(crowd, ObjectKind::Queues) {
            crowd.sizes()[1]
        } else {
            0
        };
    assert!(
        many_threads <= few_threads + allowed,
        "{few_threads} threads grow to {many_threads}"
    );
}

fn queues(rig: &Rig) {
    grows_linearly(rig, ObjectKind::Queues);
}

fn events(rig: &Rig) {
    grows_linearly(rig, ObjectKind::Events);
}

fn allocations(rig: &Rig) {
    grows_linearly(rig, ObjectKind::Allocations);
}

fn kernels(rig: &Rig) {
    rig.program();
    grows_linearly(rig, ObjectKind::Kernels);
}

fn wait_lists(rig: &Rig) {
    grows_linearly(rig, ObjectKind::WaitList);
}
