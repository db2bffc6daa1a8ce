//! A `cl_khr_command_buffer` that the program records through its native handle.
//!
//! The SDK replays everything else in a command buffer, so that works on every driver. A native
//! one is tied to the queue that it was made for, so it has a queue of its own, and markers join
//! each run to the queue that asks for it.

use crate::OpenCl;
use crate::context_state::ContextState;
use crate::device::Device;
use crate::driver::{CommandBuffer, Enqueue, Event};
use crate::queue::Queue;
use parking_lot::Mutex;
use ur_adapter_sdk::prelude::*;

pub struct Graph {
    handle: CommandBuffer,
    last_run: Mutex<Option<Event>>,
}

impl Graph {
    pub fn create(context: &ContextState, device: &Device) -> Result<Self> {
        ensure!(
            device.has_extension("cl_khr_command_buffer"),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "this OpenCL driver lacks cl_khr_command_buffer"
        );
        let queue = Queue::create_plain(context, device)?;
        Ok(Self {
            handle: CommandBuffer::create(queue)?,
            last_run: Mutex::default(),
        })
    }

    /// Returns the event at which the run can start.
    pub fn run(&self, enqueue: Enqueue) -> Result<Event> {
        let mut last_run = self.last_run.lock();
        // Not every driver lets a command buffer be pending twice.
        if let Some(earlier) = last_run.take() {
            earlier.wait()?;
        }

        // An event that another queue waits for must have been flushed.
        let ready = enqueue.marker_event()?;
        enqueue.queue().flush()?;
        let own_queue = self.handle.queue();
        let run = Enqueue::on(own_queue)
            .after(&[ready.id()])
            .with_event(|enqueue| self.handle.enqueue(enqueue))?;
        let run = last_run.insert(run);
        own_queue.flush()?;

        enqueue.after(&[run.id()]).marker()?;
        Ok(ready)
    }
}

impl backend::Native for Graph {
    fn native(&self) -> Result<usize> {
        Ok(self.handle.native())
    }
}

impl backend::Graph<OpenCl> for Graph {
    fn finalize(&mut self) -> Result {
        self.handle.finalize()
    }
}
