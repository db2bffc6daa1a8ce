//! Many live objects of one kind, to see how the cost of each grows with their number.
//!
//! The suite measures the memory and threads that this takes, the benchmarks its time, and a system
//! test its calls to the driver. A change to the calls here changes the benchmarks' figures.

use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ObjectKind {
    Queues,
    Events,
    Allocations,
    Kernels,
    /// Events of another queue, all in the wait list of one command.
    WaitList,
}

impl ObjectKind {
    pub const ALL: [Self; 5] = [
        Self::Queues,
        Self::Events,
        Self::Allocations,
        Self::Kernels,
        Self::WaitList,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Queues => "queues",
            Self::Events => "events",
            Self::Allocations => "allocations",
            Self::Kernels => "kernels",
            Self::WaitList => "awaited events",
        }
    }

    /// A number that real programs reach, and ten times that.
    pub fn sizes(self) -> [usize; 2] {
        let usual = match self {
            Self::Queues => 50,
            Self::Events | Self::Allocations => 2000,
            Self::Kernels | Self::WaitList => 500,
        };
        [usual, 10 * usual]
    }

    /// Makes `count` objects, calls `measure` while all are alive, and releases them.
    pub fn with_live(self, rig: &Rig, count: usize, measure: impl FnOnce()) {
        match self {
            Self::Queues => with_queues(rig, count, measure),
            Self::Events => with_events(rig, count, measure),
            Self::Allocations => with_allocations(rig, count, measure),
            Self::Kernels => with_kernels(rig, count, measure),
            Self::WaitList => with_wait_list(rig, count, measure),
        }
    }
}

fn markers(queue: ur_queue_handle_t, count: usize) -> Vec<ur_event_handle_t> {
    (0..count)
        .map(|_| event!(urEnqueueEventsWait(queue)))
        .collect()
}

fn with_queues(rig: &Rig, count: usize, measure: impl FnOnce()) {
    let mut queues = Vec::new();
    for _ in 0..count {
        let queue = rig.new_queue(IN_ORDER);
        let marker = event!(urEnqueueEventsWait(queue));
        wait(marker);
        ok!(urEventRelease(marker));
        // A free must consider the context's queues, so its cost could grow with their number.
        rig.free(rig.allocate(4));
        queues.push(queue);
    }
    measure();
    for queue in queues {
        ok!(urQueueRelease(queue));
    }
}

fn with_events(rig: &Rig, count: usize, measure: impl FnOnce()) {
    let events = markers(rig.queue, count);
    measure();
    for event in events {
        wait(event);
        ok!(urEventRelease(event));
    }
}

fn with_allocations(rig: &Rig, count: usize, measure: impl FnOnce()) {
    let blocks: Vec<_> = (0..count).map(|_| rig.allocate(256)).collect();
    measure();
    for block in blocks {
        rig.free(block);
    }
}

fn with_kernels(rig: &Rig, count: usize, measure: impl FnOnce()) {
    let kernels: Vec<_> = (0..count).map(|_| rig.kernel(c"add")).collect();
    measure();
    // The newest goes first, because PoCL itself searches a list for each kernel that it releases.
    for kernel in kernels.into_iter().rev() {
        ok!(urKernelRelease(kernel));
    }
}

fn with_wait_list(rig: &Rig, count: usize, measure: impl FnOnce()) {
    let other = rig.new_queue(IN_ORDER);
    let events = markers(other, count);
    ok!(urQueueFlush(other));
    ok!(urEnqueueEventsWait(
        rig.queue,
        count as u32,
        events.as_ptr(),
        null_mut()
    ));
    rig.finish();
    measure();
    for event in events {
        ok!(urEventRelease(event));
    }
    ok!(urQueueRelease(other));
}
