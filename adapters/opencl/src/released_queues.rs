//! Out-of-order queues that the program has released, and that Intel's CPU driver must not lose yet.
//!
//! If that driver's worker drops the last reference to such a queue, it waits for itself and is gone for good. It
//! holds a reference until just after a kernel has completed. So each queue is kept until its work is over and
//! several others have followed it.

use crate::event::Event;
use crate::prelude::*;
use crate::queue::{Order, Queue};
use backend::Event as _;
use parking_lot::Mutex;
use std::collections::VecDeque;

const ALWAYS_KEPT: usize = 16;

#[derive(Default)]
pub struct ReleasedQueues(Mutex<VecDeque<Released>>);

struct Released {
    /// Behind all of the queue's work.
    end: Event,
    _queue: Owned<Queue>,
}

impl ReleasedQueues {
    pub fn keep(&self, queue: &Owned<Queue>) -> Result {
        let end = Order::on(queue.raw()).step(Order::marker)?;
        let newest = Released { end, _queue: queue.share()? };
        let mut all = self.0.lock();
        while all.len() >= ALWAYS_KEPT && all[0].end.is_over() {
            all.pop_front();
        }
        all.push_back(newest);
        Ok(())
    }
}

impl Drop for ReleasedQueues {
    /// Releasing a context waits for nothing.
    fn drop(&mut self) {
        let mut busy = std::mem::take(self.0.get_mut());
        busy.retain(|released| !released.end.is_over());
        if !busy.is_empty() {
            ur_adapter_sdk::background::run(move || {
                busy.iter().for_each(|released| drop(released.end.wait()))
            });
        }
    }
}
