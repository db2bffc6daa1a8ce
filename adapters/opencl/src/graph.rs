//! A `cl_khr_command_buffer` that the program records through its native handle.
//!
//! The SDK replays everything else in a command buffer, so that works on every driver.

use crate::context::Shared;
use crate::event::Event;
use crate::prelude::*;
use crate::queue::{Order, Queue};
use backend::Event as _;
use parking_lot::Mutex;

pub struct Graph {
    handle: Id,
    /// The buffer is tied to the queue that it was made for.
    queue: Queue,
    last_run: Mutex<Option<Event>>,
}

impl Graph {
    pub fn new(context: &Arc<Shared>, device: &Device) -> Result<Self> {
        ensure!(
            device.has("cl_khr_command_buffer"),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "this OpenCL driver lacks cl_khr_command_buffer"
        );
        let (table, queue) = (
            &context.extensions,
            Queue::new(context, device, ur_queue_flags_t::NONE)?,
        );
        let handle = Id::of(create!(table.clCreateCommandBufferKHR(
            1,
            &queue.raw(),
            null()
        ))?);
        Ok(Self {
            handle,
            queue,
            last_run: Mutex::default(),
        })
    }

    /// Returns the event at which the run can start.
    pub fn run(&self, order: Order) -> Result<Event> {
        let (table, mut last_run) = (&self.queue.context.extensions, self.last_run.lock());
        // Not every driver lets a command buffer be pending twice.
        last_run.take().map_or(Ok(()), |run| run.wait())?;
        let ready = order.step(Order::marker)?;
        cl!(clFlush(order.queue))?;
        let enqueue = |order: Order| {
            cl!(table.clEnqueueCommandBufferKHR(
                0,
                null(),
                self.handle.raw(),
                order.count,
                order.after,
                order.event
            ))
        };
        let run = last_run.insert(order.behind([&ready], |order| order.step(enqueue))?);
        cl!(clFlush(self.queue.raw()))?;
        order.behind([&*run], Order::marker).map(|()| ready)
    }
}

impl backend::Native for Graph {
    fn native(&self) -> Result<usize> {
        Ok(self.handle.0)
    }
}

impl backend::Graph<OpenCl> for Graph {
    fn finalize(&mut self) -> Result {
        let table = &self.queue.context.extensions;
        cl!(table.clFinalizeCommandBufferKHR(self.handle.raw()))
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let table = &self.queue.context.extensions;
        let _ = cl!(table.clReleaseCommandBufferKHR(self.handle.raw()));
    }
}
