//! Many live objects of one kind, to see how the cost of each grows with their number.

use crate::prelude::*;

#[derive(Clone, Copy, Debug)]
pub enum ObjectKind {
    Queues,
    Events,
    Allocations,
    Kernels,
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

    /// Makes `count` objects, calls `look` while all are alive, and releases them.
    pub fn with_live(self, rig: &Rig, count: usize, look: impl FnOnce()) {
        let markers = |queue| {
            Vec::<ur_event_handle_t>::from_iter(
                (0..count).map(|_| event!(urEnqueueEventsWait(queue))),
            )
        };
        match self {
            Self::Queues => {
                let mut queues = Vec::new();
                for _ in 0..count {
                    let queue = rig.new_queue(Default::default());
                    let marker = event!(urEnqueueEventsWait(queue));
                    wait(marker);
                    ok!(urEventRelease(marker));
                    rig.free(rig.allocate(4));
                    queues.push(queue);
                }
                look();
                queues
                    .into_iter()
                    .for_each(|queue| ok!(urQueueRelease(queue)));
            }
            Self::Events => {
                let events = markers(rig.queue);
                look();
                for event in events {
                    wait(event);
                    ok!(urEventRelease(event));
                }
            }
            Self::Allocations => {
                let blocks = Vec::from_iter((0..count).map(|_| rig.allocate(256)));
                look();
                blocks.into_iter().for_each(|block| rig.free(block));
            }
            Self::Kernels => {
                let kernels = Vec::from_iter((0..count).map(|_| rig.kernel(c"add")));
                look();
                // The newest first: PoCL itself searches a list for each kernel that it releases.
                kernels
                    .into_iter()
                    .rev()
                    .for_each(|kernel| ok!(urKernelRelease(kernel)));
            }
            Self::WaitList => {
                let other = rig.new_queue(Default::default());
                let events = markers(other);
                ok!(urQueueFlush(other));
                ok!(urEnqueueEventsWait(
                    rig.queue,
                    count as u32,
                    events.as_ptr(),
                    null_mut()
                ));
                rig.finish();
                look();
                events
                    .into_iter()
                    .for_each(|event| ok!(urEventRelease(event)));
                ok!(urQueueRelease(other));
            }
        }
    }
}
