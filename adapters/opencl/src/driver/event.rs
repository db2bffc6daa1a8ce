//! Events: their state, their times and their callbacks.
//!
//! A driver may hold a command back until its queue is flushed. So whatever waits for a command
//! without blocking, by polling or by a callback, flushes the queue if the command is still held.

use super::context::Context;
use super::error::Check;
use super::handle::{CountFunction, Importable, Object, Owned, RawHandle};
use super::waiting::{Waiting, wait_in_turn};
use opencl_sys::*;
use std::ffi::c_void;
use std::marker::PhantomData;
use ur_adapter_sdk::backend::NativeHandle;
use ur_adapter_sdk::prelude::*;

impl Object for opencl3::event::Event {
    const NAME: &str = "Event";
    const RETAIN: CountFunction = cl3::event::retain_event;
    const RELEASE: CountFunction = cl3::event::release_event;

    fn wrap(raw: RawHandle) -> Self {
        Self::new(raw)
    }

    fn raw(&self) -> RawHandle {
        self.get()
    }
}

impl Importable for opencl3::event::Event {
    type UrHandle = ur_event_handle_t;
}

pub struct Event {
    object: Owned<opencl3::event::Event>,
    waiting: Waiting,
}

/// A borrowed event with the layout of a `cl_event`, so that a slice of them is a wait list.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct EventId<'a>(cl_event, PhantomData<&'a Event>);

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Submitted,
    Running,
    Complete,
    Failed,
}

#[derive(Clone, Copy)]
pub enum ProfilingTime {
    Queued,
    Submit,
    Start,
    End,
    Complete,
}

type Callback = Box<dyn FnOnce() + Send>;

impl Event {
    /// # Safety
    ///
    /// `raw` must be a live event. The result takes over one reference to it.
    #[inline]
    pub(super) unsafe fn from_raw(raw: cl_event, waiting: Waiting) -> Self {
        // SAFETY: `Owned::from_raw` has the same contract as this function.
        let object = unsafe { Owned::from_raw(raw) };
        Self { object, waiting }
    }

    /// An event that stays pending until [`Self::set_complete`].
    pub fn create_user(context: &Context) -> Result<Self> {
        let raw = cl3::event::create_user_event(context.raw()).check("clCreateUserEvent")?;
        // SAFETY: the driver has just created the event.
        Ok(unsafe { Self::from_raw(raw, context.waiting) })
    }

    pub fn import(context: &Context, native: NativeHandle<ur_event_handle_t>) -> Result<Self> {
        Ok(Self {
            object: Owned::import(native)?,
            waiting: context.waiting,
        })
    }

    /// One more reference to the same event.
    #[inline]
    pub fn share(&self) -> Result<Self> {
        Ok(Self {
            object: self.object.share()?,
            waiting: self.waiting,
        })
    }

    #[inline]
    pub fn id(&self) -> EventId<'_> {
        EventId(self.object.raw(), PhantomData)
    }

    pub fn native(&self) -> usize {
        self.object.native()
    }

    /// The driver refuses this for any but a user event.
    pub fn set_complete(&self) -> Result {
        cl3::event::set_user_event_status(self.object.raw(), CL_COMPLETE)
            .check("clSetUserEventStatus")
    }

    pub fn wait(&self) -> Result {
        match self.waiting {
            Waiting::Together => self.wait_in_driver(),
            Waiting::InTurns => wait_in_turn(self),
        }
    }

    pub(super) fn wait_in_driver(&self) -> Result {
        self.object.wait().check("clWaitForEvents")
    }

    /// Asking this again and again is enough for the command to complete.
    pub fn poll(&self) -> Result<Status> {
        let status = self
            .object
            .command_execution_status()
            .check("clGetEventInfo")?;
        Ok(match status.0 {
            CL_COMPLETE => Status::Complete,
            CL_RUNNING => Status::Running,
            CL_SUBMITTED => Status::Submitted,
            CL_QUEUED => {
                if let Some(queue) = self.queue() {
                    // If this fails the queue was released, which flushed it.
                    let _ = cl3::command_queue::flush(queue);
                }
                Status::Submitted
            }
            _ => Status::Failed,
        })
    }

    /// Whether the command has completed or failed, or the driver can no longer tell.
    pub fn is_over(&self) -> bool {
        !matches!(self.poll(), Ok(Status::Submitted | Status::Running))
    }

    /// A user event has no queue.
    fn queue(&self) -> Option<cl_command_queue> {
        self.object
            .command_queue()
            .ok()
            .filter(|queue| !queue.is_null())
    }

    pub fn native_queue(&self) -> Option<usize> {
        Some(self.queue()?.expose_provenance())
    }

    pub fn command_type(&self) -> Result<cl_command_type> {
        Ok(self.object.command_type().check("clGetEventInfo")?.0)
    }

    /// In nanoseconds on the device's clock.
    pub fn profiling_time(&self, time: ProfilingTime) -> Result<u64> {
        let outcome = match time {
            ProfilingTime::Queued => self.object.profiling_command_queued(),
            ProfilingTime::Submit => self.object.profiling_command_submit(),
            ProfilingTime::Start => self.object.profiling_command_start(),
            ProfilingTime::End => self.object.profiling_command_end(),
            ProfilingTime::Complete => self.object.profiling_command_complete(),
        };
        outcome.check("clGetEventProfilingInfo")
    }

    /// Runs `callback` once the command is at or past `status`, or has failed. That may be on a
    /// thread of the driver's, or before this returns. On an error `callback` is dropped.
    pub fn on_status(&self, status: Status, callback: Callback) -> Result {
        extern "C" fn run(_event: cl_event, _status: cl_int, data: *mut c_void) {
            // SAFETY: `data` is the box that `on_status` gave up, and the driver calls back once.
            let callback = unsafe { Box::from_raw(data.cast::<Callback>()) };
            callback();
        }

        let status = match status {
            Status::Submitted => CL_SUBMITTED,
            Status::Running => CL_RUNNING,
            Status::Complete | Status::Failed => CL_COMPLETE,
        };
        let data = Box::into_raw(Box::new(callback));
        let outcome = self.object.set_callback(status, run, data.cast());
        if let Err(error) = outcome.check("clSetEventCallback") {
            // SAFETY: the driver has refused the callback, so the box is still ours.
            drop(unsafe { Box::from_raw(data) });
            return Err(error);
        }
        // This is for its flush. The callback is set, so the call has succeeded whatever it says.
        let _ = self.poll();
        Ok(())
    }
}
