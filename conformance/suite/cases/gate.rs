//! Holding a queue up. A call that wrongly waits for that queue then hangs, so a case needs no clock.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use ur_conformance::prelude::*;

pub struct Gate {
    flag: &'static AtomicI32,
    pub event: ur_event_handle_t,
}

/// [`Gate::close`] or [`Gate::close_on_device`].
pub type CloseGate = fn(&Rig, ur_queue_handle_t) -> Gate;

impl Gate {
    /// With a host task.
    pub fn close(rig: &Rig, queue: ur_queue_handle_t) -> Self {
        rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
        let flag = &*Box::leak(Box::<AtomicI32>::default());
        Self {
            flag,
            event: host_task(queue, &[], || eventually(|| flag.load(SeqCst) != 0)),
        }
    }

    /// With a kernel. Creating a kernel may wait for it, so a case does that first.
    pub fn close_on_device(rig: &Rig, queue: ur_queue_handle_t) -> Self {
        if rig.backend != UR_BACKEND_CUDA {
            skip("only CUDA is sure to run other work beside a kernel that waits");
        }
        let flag = rig.host_usm(&[0]);
        let event = rig
            .launch(rig.kernel(c"hold"), [flag.into(), 0.into(), 0.into()])
            .on(queue)
            .event();
        Self {
            flag: &flag.on_host(1)[0],
            event,
        }
    }

    pub fn open(self) {
        self.flag.store(1, SeqCst);
    }
}
