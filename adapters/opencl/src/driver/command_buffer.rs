//! The command buffers of `cl_khr_command_buffer`.

use super::enqueue::Enqueue;
use super::handle::RawHandle;
use super::queue::CommandQueue;
use std::ptr::{null, null_mut};
use ur_adapter_sdk::prelude::*;

pub struct CommandBuffer {
    raw: RawHandle,
    /// A command buffer runs on the queue that it was made for.
    queue: CommandQueue,
}

// SAFETY: the extension's functions are thread-safe, like those of OpenCL's core.
unsafe impl Send for CommandBuffer {}
// SAFETY: the extension's functions are thread-safe, like those of OpenCL's core.
unsafe impl Sync for CommandBuffer {}

impl CommandBuffer {
    pub fn create(queue: CommandQueue) -> Result<Self> {
        let function = &queue.extensions.clCreateCommandBufferKHR;
        let queues = [queue.raw()];
        // SAFETY: the list has one live queue, and the properties may be null.
        let raw = function
            .create(|create, status| unsafe { create(1, queues.as_ptr(), null(), status) })?;
        Ok(Self { raw, queue })
    }

    pub fn native(&self) -> usize {
        self.raw.expose_provenance()
    }

    pub fn queue(&self) -> &CommandQueue {
        &self.queue
    }

    pub fn finalize(&mut self) -> Result {
        let function = &self.queue.extensions.clFinalizeCommandBufferKHR;
        // SAFETY: the command buffer is live until this value is dropped.
        function.call(|finalize| unsafe { finalize(self.raw) })
    }

    /// Runs the commands on [`Self::queue`]. Of `enqueue`, only the wait list and event are used.
    pub fn enqueue(&self, enqueue: Enqueue) -> Result {
        let function = &self.queue.extensions.clEnqueueCommandBufferKHR;
        // SAFETY: the command buffer is live, and with no list of queues it uses its own.
        enqueue.call(function, |run, raw| unsafe {
            run(
                0,
                null_mut(),
                self.raw,
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        let function = &self.queue.extensions.clReleaseCommandBufferKHR;
        // SAFETY: this value has the reference from the creation, and does not use it again.
        let _ = function.call(|release| unsafe { release(self.raw) });
    }
}
