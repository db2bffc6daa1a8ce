//! Holding a queue up until the case lets it go on.
//!
//! A call that wrongly waits for that queue then hangs, so a case needs no clock.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use ur_conformance::prelude::*;

/// A command that runs until [`Gate::open`].
pub struct Gate {
    is_open: &'static AtomicI32,
    pub event: ur_event_handle_t,
}

/// [`Gate::close`] or [`Gate::close_on_device`].
pub type CloseGate = fn(&Rig, ur_queue_handle_t) -> Gate;

impl Gate {
    /// Holds the queue up with a host task.
    pub fn close(rig: &Rig, queue: ur_queue_handle_t) -> Self {
        rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
        let is_open = &*Box::leak(Box::<AtomicI32>::default());
        let event = host_task(queue, &[], || eventually(|| is_open.load(SeqCst) != 0));
        Self { is_open, event }
    }

    /// Holds the queue up with a kernel. Creating another kernel may wait for this one, so a case
    /// creates those that it needs first.
    pub fn close_on_device(rig: &Rig, queue: ur_queue_handle_t) -> Self {
        // A CPU driver may have no thread to spare.
        if rig.backend != UR_BACKEND_CUDA {
            skip("only CUDA is sure to run other work beside a kernel that waits");
        }
        let flag = rig.host_usm(&[0]);
        let hold = rig.launch(rig.kernel(c"hold"), [flag.into(), 0.into(), 0.into()]);
        Self {
            is_open: &flag.on_host(1)[0],
            event: hold.on(queue).event(),
        }
    }

    pub fn open(self) {
        self.is_open.store(1, SeqCst);
    }
}
