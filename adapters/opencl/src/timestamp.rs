//! Timestamps, on queues that time their commands and on those that do not.
//!
//! NVIDIA's driver gives a marker no time, so a timestamp is the smallest real command: the fill of
//! one word. Only a timed queue has times at all. Any other gets a timed twin for its timestamps,
//! and markers hold each of them in its place in the first queue.

use crate::driver::{CommandQueue, Enqueue, Event, Memory};
use crate::queue::Queue;
use opencl_sys::CL_QUEUE_PROFILING_ENABLE;
use ur_adapter_sdk::prelude::*;

const WORD: [u8; 4] = [0; 4];

/// What a queue needs for its timestamps. It is made for the first of them.
pub struct Stamper {
    word: Memory,
    /// This has the queue's order, so that no timestamp waits for one that it does not follow.
    timed_twin: Option<Box<Queue>>,
}

impl Stamper {
    pub fn create(queue: &Queue) -> Result<Self> {
        let context = &queue.context;
        let mut timed_twin = None;
        if !queue.is_timed {
            let bits = queue.handle.properties()? | CL_QUEUE_PROFILING_ENABLE;
            let handle = CommandQueue::create(&context.handle, &*queue.handle.device()?, bits)?;
            timed_twin = Some(Box::new(Queue::new(context, handle, bits)));
        }
        Ok(Self {
            word: Memory::from_contents(&context.handle, &WORD)?,
            timed_twin,
        })
    }

    /// Queues a timestamp, and returns the event that has its time.
    pub fn enqueue(&self, enqueue: Enqueue) -> Result<Event> {
        // On an out-of-order queue, only a marker waits for all earlier commands.
        let ready = enqueue.marker_event()?;
        let after_ready = [ready.id()];
        let fill = |enqueue: Enqueue| enqueue.fill_buffer(&self.word, 0, WORD.len(), &WORD);
        let Some(twin) = &self.timed_twin else {
            return enqueue.after(&after_ready).with_event(fill);
        };

        // An event that another queue waits for must have been flushed.
        enqueue.queue().flush()?;
        twin.tail.lock().command_count += 1;
        let on_twin = Enqueue::on(&twin.handle).after(&after_ready);
        let stamp = on_twin.with_event(fill)?;
        twin.handle.flush()?;
        enqueue.after(&[stamp.id()]).marker()?;
        Ok(stamp)
    }
}
