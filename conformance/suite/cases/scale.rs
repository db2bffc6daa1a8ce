//! Ten times as many objects take about ten times the memory, and few more threads.
//!
//! Each case checks that for the kind of object that it is named after. `ur-bench` has the times.

use super::*;
use ur_conformance::scaling::ObjectKind;

cases!(queues, events, allocations, kernels, wait_lists);

/// Far above the noise, and far below the 100 of quadratic growth.
const MOST_GROWTH: usize = 35;
/// Less than this is lost in the allocator's own slack.
const LEAST_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
struct Cost {
    /// What the objects add to the resident memory.
    bytes: usize,
    /// All threads of the process.
    threads: usize,
}

fn cost_of(rig: &Rig, kind: ObjectKind, count: usize) -> Cost {
    let before = resident_bytes();
    let mut cost = Cost::default();
    kind.with_live(rig, count, || {
        cost.bytes = resident_bytes().saturating_sub(before);
        cost.threads = thread_count();
    });
    cost
}

fn grows_linearly(rig: &Rig, kind: ObjectKind) {
    let [few, many] = kind.sizes();
    let small = cost_of(rig, kind, few);
    let large = cost_of(rig, kind, many);
    let most_bytes = MOST_GROWTH * small.bytes.max(LEAST_BYTES);
    assert!(large.bytes < most_bytes, "{small:?} grows to {large:?}");

    // A driver starts its workers as it needs them, up to one for each core. A queue may have one
    // of its own.
    let mut most_threads = small.threads + std::thread::available_parallelism().unwrap().get();
    if kind == ObjectKind::Queues {
        most_threads += many;
    }
    assert!(
        large.threads <= most_threads,
        "{small:?} grows to {large:?}"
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
    // The build would otherwise count towards the first kernels, and hide their growth.
    rig.program();
    grows_linearly(rig, ObjectKind::Kernels);
}

fn wait_lists(rig: &Rig) {
    grows_linearly(rig, ObjectKind::WaitList);
}
