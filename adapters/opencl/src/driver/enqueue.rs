//! The arguments that all `clEnqueue*` functions share, and the commands that have no others.
//!
//! An [`Enqueue`] stands for a place in a queue: the queue, the events to wait for, and where the
//! command's event goes if one is wanted. Each kind of command is a method on it. A command gets
//! no event unless one is asked for, and nothing here allocates or locks.
//!
//! ```ignore
//! let ready = Enqueue::on(&queue).marker_event()?;
//! Enqueue::on(&other_queue).after(&[ready.id()]).barrier()?;
//! ```

use super::event::{Event, EventId};
use super::functions::{Function, core};
use super::queue::CommandQueue;
use opencl_sys::*;
use std::cell::Cell;
use std::ptr::{null, null_mut};
use ur_adapter_sdk::prelude::*;

#[derive(Clone, Copy)]
pub struct Enqueue<'a> {
    queue: &'a CommandQueue,
    wait_list: &'a [EventId<'a>],
    event: Option<&'a Cell<Option<Event>>>,
}

/// An [`Enqueue`] as C arguments. All are valid during the closure that is given them.
#[derive(Clone, Copy)]
pub(super) struct RawEnqueue {
    pub queue: cl_command_queue,
    pub wait_count: cl_uint,
    pub wait_list: *const cl_event,
    pub event: *mut cl_event,
}

impl<'a> Enqueue<'a> {
    /// The end of `queue`, with no wait list and no event.
    #[inline]
    pub fn on(queue: &'a CommandQueue) -> Self {
        Self {
            queue,
            wait_list: &[],
            event: None,
        }
    }

    /// Replaces the wait list.
    #[inline]
    pub fn after(self, wait_list: &'a [EventId<'a>]) -> Self {
        Self { wait_list, ..self }
    }

    pub fn queue(self) -> &'a CommandQueue {
        self.queue
    }

    pub fn has_wait_list(self) -> bool {
        !self.wait_list.is_empty()
    }

    /// Queues a command with this wait list, and returns its event. If an event was asked of
    /// `self`, that is still to come from a later command or from [`Self::set_event`].
    #[inline]
    pub fn with_event(self, command: impl FnOnce(Enqueue) -> Result) -> Result<Event> {
        let event = Cell::new(None);
        command(Enqueue {
            event: Some(&event),
            ..self
        })?;
        match event.into_inner() {
            Some(event) => Ok(event),
            None => Err(error!(UR_RESULT_ERROR_UNKNOWN, "a command has no event")),
        }
    }

    /// Queues a marker, whose event completes when a command in this place could start.
    pub fn marker_event(self) -> Result<Event> {
        self.with_event(|enqueue| enqueue.marker())
    }

    /// Makes `event` the command's, if one was asked for.
    pub fn set_event(self, event: &Event) -> Result {
        if let Some(slot) = self.event {
            slot.set(Some(event.share()?));
        }
        Ok(())
    }

    /// Completes after the wait list or, if that is empty, after all earlier commands.
    pub fn marker(self) -> Result {
        // SAFETY: the function takes nothing but the valid arguments in `raw`.
        self.call(&core()?.clEnqueueMarkerWithWaitList, |marker, raw| unsafe {
            marker(raw.queue, raw.wait_count, raw.wait_list, raw.event)
        })
    }

    /// A marker that all later commands wait for.
    pub fn barrier(self) -> Result {
        let function = &core()?.clEnqueueBarrierWithWaitList;
        // SAFETY: the function takes nothing but the valid arguments in `raw`.
        self.call(function, |barrier, raw| unsafe {
            barrier(raw.queue, raw.wait_count, raw.wait_list, raw.event)
        })
    }

    /// Gives `call` the function and its common arguments, and keeps the event that it makes.
    #[inline]
    pub(super) fn call<F: Copy>(
        self,
        function: &Function<Option<F>>,
        call: impl FnOnce(F, RawEnqueue) -> cl_int,
    ) -> Result {
        let mut event = null_mut();
        let raw = RawEnqueue {
            queue: self.queue.raw(),
            wait_count: self.wait_list.len() as cl_uint,
            // OpenCL refuses an empty list that is not null.
            wait_list: match self.wait_list {
                [] => null(),
                events => events.as_ptr().cast(),
            },
            event: match self.event {
                Some(_) => &raw mut event,
                None => null_mut(),
            },
        };
        function.call(|function| call(function, raw))?;
        if let Some(slot) = self.event {
            // SAFETY: the command was queued, so the driver has put a new event in `event`.
            slot.set(Some(unsafe { Event::from_raw(event, self.queue.waiting) }));
        }
        Ok(())
    }
}
