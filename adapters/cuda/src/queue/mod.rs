//! Queues. One that is in order is a single stream, and submitting to it takes no lock.
//!
//! A submission waits for its events, brings its buffers to the GPU, issues the command, and then
//! records an event if one is asked for. A launch is measured against a bare `cuLaunchKernel`, so
//! its path is inlined into one function and everything rarer is kept out of line.

mod advice;
mod issue;
mod out_of_order;

use crate::Cuda;
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::driver::{self, Priority, StreamOptions};
use crate::event::{Event, Start};
use crate::graph::Graph;
use crate::operands::{Operands, memory_uses};
use crate::stream::Stream;
use issue::issue;
use out_of_order::OutOfOrder;
use std::sync::Arc;
use ur_adapter_sdk::backend::NativeHandle;
use ur_adapter_sdk::prelude::*;

pub struct Queue {
    /// The stream that the program gets as the native handle.
    first: Arc<Stream>,
    out_of_order: Option<OutOfOrder>,
    is_timed: bool,
    /// Whether the context has other GPUs, on which a buffer's contents may be.
    buffers_move: bool,
}

impl Queue {
    pub fn new(
        contexts: &DeviceContexts,
        context: &Arc<DeviceContext>,
        flags: ur_queue_flags_t,
    ) -> Result<Self> {
        ensure!(
            !flags.intersects(UR_QUEUE_FLAG_ON_DEVICE | UR_QUEUE_FLAG_ON_DEVICE_DEFAULT),
            UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
            "CUDA has no queues on the device"
        );
        let options = stream_options(flags);
        let _current = context.enter()?;
        let first = Arc::new(Stream::new(context, options)?);
        let is_out_of_order = flags.contains(UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        Ok(Self {
            out_of_order: is_out_of_order.then(|| OutOfOrder::new(&first, options)),
            first,
            is_timed: flags.contains(UR_QUEUE_FLAG_PROFILING_ENABLE),
            buffers_move: contexts.len() > 1,
        })
    }

    /// Wraps a stream of the program's that lies in `context`.
    pub fn import(
        contexts: &DeviceContexts,
        context: &Arc<DeviceContext>,
        native: NativeHandle<ur_queue_handle_t>,
    ) -> Self {
        let handle = driver::Stream::import(&context.handle, native);
        Self {
            first: Arc::new(Stream::wrap(context, handle)),
            out_of_order: None,
            is_timed: false,
            buffers_move: contexts.len() > 1,
        }
    }

    #[inline(always)]
    pub fn context(&self) -> &DeviceContext {
        &self.first.context
    }

    #[inline(always)]
    fn submit_to(
        &self,
        stream: &Arc<Stream>,
        command: Command<Cuda>,
        submission: Submission<Cuda>,
    ) -> Result<Option<Event>> {
        for event in submission.after {
            event.order_before(stream)?;
        }
        if self.buffers_move {
            bring_buffers(stream, command, submission.grant)?;
        }
        let mut event = None;
        if submission.wants_event && (self.is_timed || matches!(command, Command::Timestamp)) {
            event = Some(issue_timed(stream, command, submission)?);
        } else {
            issue(stream, command, submission)?;
            if submission.wants_event {
                event = Some(Event::record(stream)?);
            }
        }
        if submission.blocking {
            stream.handle.synchronize()?;
        }
        Ok(event)
    }

    #[inline(never)]
    fn submit_out_of_order(
        &self,
        streams: &OutOfOrder,
        command: Command<Cuda>,
        submission: Submission<Cuda>,
    ) -> Result<Option<Event>> {
        streams.submit(command, submission.after, |stream| {
            self.submit_to(stream, command, submission)
        })
    }

    fn is_empty(&self) -> Result<bool> {
        let _current = self.context().enter()?;
        let mut is_empty = true;
        if let Some(streams) = &self.out_of_order {
            for stream in streams.busy_others() {
                is_empty &= stream.handle.is_idle()?;
            }
        }
        is_empty &= self.first.handle.is_idle()?;
        Ok(is_empty)
    }
}

fn stream_options(flags: ur_queue_flags_t) -> StreamOptions {
    let is_urgent = flags.contains(UR_QUEUE_FLAG_PRIORITY_HIGH);
    StreamOptions {
        priority: if is_urgent {
            Priority::Highest
        } else {
            Priority::Lowest
        },
        joins_default_stream: flags
            .intersects(UR_QUEUE_FLAG_USE_DEFAULT_STREAM | UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM),
    }
}

#[inline(never)]
fn issue_timed(
    stream: &Arc<Stream>,
    command: Command<Cuda>,
    submission: Submission<Cuda>,
) -> Result<Event> {
    // Compiling must not count as the kernel's time.
    if let Command::Launch(launch) = command {
        launch.kernel.load_for(&stream.context, &launch.range)?;
    }
    let start = match command {
        Command::Timestamp => Start::at_end(),
        _ => Start::record(stream)?,
    };
    issue(stream, command, submission)?;
    Event::record_timed(stream, start)
}

#[inline(never)]
fn bring_buffers(stream: &Arc<Stream>, command: Command<Cuda>, grant: &Grant) -> Result {
    if let Some(graph) = Graph::of(command) {
        return graph.bring_buffers_to(stream);
    }
    if let Command::ImageTransfer { .. } | Command::ImageCopy { .. } = command {
        // The pixels that a copy overwrites would be lost if it were refused only afterwards.
        let context = &stream.context;
        Operands { context, grant }.pixels(command)?;
    }
    for memory_use in &memory_uses(command) {
        memory_use.bring_to(stream)?;
    }
    Ok(())
}

impl Drop for Queue {
    /// Programs rely on the end of a queue waiting for its work, as it does with Intel's adapter.
    /// A pending host task may be waiting for this thread, though, and then nothing waits.
    fn drop(&mut self) {
        if self.first.handle.is_owned() && !ur_adapter_sdk::host_tasks_are_pending() {
            let _ = backend::Queue::finish(self);
        }
    }
}

impl backend::Native for Queue {
    fn native(&self) -> Result<usize> {
        Ok(self.first.handle.native())
    }
}

impl backend::Queue<Cuda> for Queue {
    #[inline(always)]
    fn submit(
        &self,
        command: Command<Cuda>,
        submission: Submission<Cuda>,
    ) -> Result<Option<Event>> {
        let _current = self.context().enter()?;
        match &self.out_of_order {
            None => self.submit_to(&self.first, command, submission),
            Some(streams) => self.submit_out_of_order(streams, command, submission),
        }
    }

    fn finish(&self) -> Result {
        let _current = self.context().enter()?;
        if let Some(streams) = &self.out_of_order {
            streams.finish_others()?;
        }
        self.first.handle.synchronize()
    }

    fn info(&self, query: ur_queue_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_QUEUE_INFO_EMPTY => reply.number(self.is_empty()?),
            _ => Ok(()),
        }
    }
}
