//! Queues: making them, knowing whether they are idle, and letting go of them.
//!
//! OpenCL cannot say whether a queue is empty, so each keeps a [`Tail`] with what is known of the
//! end of its work. [`crate::submit`] has the commands.

use crate::OpenCl;
use crate::context_state::ContextState;
use crate::device::Device;
use crate::driver::convert::QUEUE_FLAGS;
use crate::driver::{CommandQueue, Enqueue, Status};
use crate::event::Event;
use crate::timestamp::Stamper;
use opencl_sys::*;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};
use ur_adapter_sdk::backend::{Event as _, ImportedQueue, NativeHandle};
use ur_adapter_sdk::prelude::*;

/// How long an idle driver may take to complete a marker.
const MARKER_LATENCY: Duration = Duration::from_millis(2);

pub struct Queue {
    pub handle: CommandQueue,
    pub context: Arc<ContextState>,
    pub is_in_order: bool,
    pub is_timed: bool,
    /// The program queues work of its own on an imported queue.
    is_imported: bool,
    /// This is held while a command is queued, so that no other comes between its parts.
    pub tail: Mutex<Tail>,
    pub stamper: Mutex<Option<Stamper>>,
}

/// What is known of the end of a queue's work.
#[derive(Default)]
pub struct Tail {
    /// How many commands the queue has been given.
    pub command_count: u64,
    /// The last command's event, until the next command or a finish. Holding it also serves
    /// [`ContextState::is_faster_with_events`].
    pub event: Option<Event>,
    /// Whether there may be work that does not end before `event`.
    pub has_other_work: bool,
}

impl Queue {
    pub fn create(
        context: &Arc<ContextState>,
        device: &Device,
        flags: ur_queue_flags_t,
    ) -> Result<Self> {
        let bits = supported_properties(device, flags);
        let handle = create_handle(context, device, flags, bits)?;
        Ok(Self::new(context, handle, bits))
    }

    /// An in-order queue with no flags, for the adapter's own use.
    pub fn create_plain(context: &ContextState, device: &Device) -> Result<CommandQueue> {
        let flags = ur_queue_flags_t::NONE;
        create_handle(context, device, flags, supported_properties(device, flags))
    }

    pub fn import(
        context: &Arc<ContextState>,
        native: NativeHandle<ur_queue_handle_t>,
    ) -> Result<ImportedQueue<OpenCl>> {
        let handle = CommandQueue::import(&context.handle, native)?;
        let native_device = handle.device()?.native();
        let bits = handle.properties()?;
        let mut queue = Self::new(context, handle, bits);
        queue.is_imported = true;
        Ok(ImportedQueue {
            queue,
            native_device,
            flags: ur_queue_flags_t(QUEUE_FLAGS.to_ours(bits)),
        })
    }

    pub fn new(
        context: &Arc<ContextState>,
        handle: CommandQueue,
        bits: cl_command_queue_properties,
    ) -> Self {
        Self {
            handle,
            context: context.clone(),
            is_in_order: bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            is_timed: bits & CL_QUEUE_PROFILING_ENABLE != 0,
            is_imported: false,
            tail: Mutex::default(),
            stamper: Mutex::default(),
        }
    }

    /// Waits for all work, without holding up the threads that queue more.
    pub fn wait_until_idle(&self) -> Result {
        let command_count = self.tail.lock().command_count;
        self.handle.finish()?;
        let mut tail = self.tail.lock();
        if tail.command_count == command_count {
            tail.event = None;
            tail.has_other_work = false;
        }
        Ok(())
    }

    /// If the last command's event does not tell, this asks with a marker, so that commands need no
    /// event for the sake of this question.
    pub fn is_empty(&self) -> Result<bool> {
        let mut tail = self.tail.lock();
        let mut deadline = Instant::now();
        if tail.has_other_work || self.is_imported {
            let marker = Enqueue::on(&self.handle).marker_event()?;
            tail.event = Some(Event::new(marker));
            tail.has_other_work = false;
            deadline += MARKER_LATENCY;
        }
        let last = match &tail.event {
            Some(event) => event.share()?,
            None => return Ok(true),
        };
        drop(tail);

        while !matches!(last.handle.poll()?, Status::Complete | Status::Failed) {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            std::thread::yield_now();
        }
        Ok(true)
    }

    /// Keeps the driver's queue for a while after its work is over, even past its context's
    /// release.
    ///
    /// A worker of Intel's CPU driver holds a queue until just after it has completed a command. If
    /// it drops the last reference to an out-of-order queue, it waits for itself and is gone for
    /// good. `clFinish` would wait for the worker, but it also waits for any other thread's wait,
    /// which a release must not.
    fn outlast_workers(&self) -> Result {
        let end = Enqueue::on(&self.handle).marker_event()?;
        let queue = self.handle.share()?;
        ur_adapter_sdk::linger(move || {
            let _kept = &queue;
            end.is_over()
        });
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let was_used = self.tail.get_mut().command_count != 0;
        // An imported queue is not kept, since the program may count the references to it.
        if self.context.can_lose_workers && was_used && !self.is_in_order && !self.is_imported {
            let _ = self.outlast_workers();
        }
    }
}

impl backend::Native for Queue {
    fn native(&self) -> Result<usize> {
        Ok(self.handle.native())
    }
}

/// Leaves out any order that the device lacks. A queue that runs in order also satisfies a program
/// that allows any order.
fn supported_properties(device: &Device, flags: ur_queue_flags_t) -> cl_command_queue_properties {
    let mut bits = QUEUE_FLAGS.to_opencl(flags.0);
    if bits & CL_QUEUE_ON_DEVICE == 0 {
        let supported = device.number(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES);
        if supported & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0 {
            bits &= !CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        }
    }
    bits
}

fn create_handle(
    context: &ContextState,
    device: &Device,
    flags: ur_queue_flags_t,
    bits: cl_command_queue_properties,
) -> Result<CommandQueue> {
    if !device.is_at_least(2, 0) {
        return CommandQueue::create(&context.handle, &device.handle, bits);
    }
    let mut priorities = Vec::new();
    for (flag, priority) in [
        (UR_QUEUE_FLAG_PRIORITY_HIGH, CL_QUEUE_PRIORITY_HIGH_KHR),
        (UR_QUEUE_FLAG_PRIORITY_LOW, CL_QUEUE_PRIORITY_LOW_KHR),
    ] {
        if flags.contains(flag) && device.has_extension("cl_khr_priority_hints") {
            priorities.push(priority);
        }
    }
    CommandQueue::create_with_properties(&context.handle, &device.handle, bits, &priorities)
}
