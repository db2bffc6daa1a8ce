use crate::prelude::*;

pub struct Event(pub Owned<Self>);

counted!(Event.0, clRetainEvent, clReleaseEvent);

type Callback = Box<dyn FnOnce() + Send>;

impl Event {
    /// A driver may hold a command back until its queue is flushed.
    fn flush(&self) -> Result {
        let queue = info!(clGetEventInfo(self.raw(), CL_EVENT_COMMAND_QUEUE)).value::<Id>()?;
        if queue.0 == 0 { Ok(()) } else { cl!(clFlush(queue.raw())) }
    }
}

impl backend::Event for Event {
    fn status(&self) -> Result<ur_event_status_t> {
        Ok(match info!(clGetEventInfo(self.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS)).value()? {
            CL_COMPLETE => UR_EVENT_STATUS_COMPLETE,
            CL_RUNNING => UR_EVENT_STATUS_RUNNING,
            CL_SUBMITTED => UR_EVENT_STATUS_SUBMITTED,
            CL_QUEUED => {
                // If this fails the queue was released, which flushed it.
                let _ = self.flush();
                UR_EVENT_STATUS_SUBMITTED
            }
            _ => UR_EVENT_STATUS_ERROR,
        })
    }

    fn wait(&self) -> Result {
        cl!(clWaitForEvents(1, &self.raw()))
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        let ask = |name| info!(clGetEventProfilingInfo(self.raw(), name)).value();
        match moment {
            UR_PROFILING_INFO_COMMAND_QUEUED => ask(CL_PROFILING_COMMAND_QUEUED),
            UR_PROFILING_INFO_COMMAND_SUBMIT => ask(CL_PROFILING_COMMAND_SUBMIT),
            UR_PROFILING_INFO_COMMAND_START => ask(CL_PROFILING_COMMAND_START),
            UR_PROFILING_INFO_COMMAND_END => ask(CL_PROFILING_COMMAND_END),
            // Without child kernels, which came with OpenCL 2.0, a command is complete at its end.
            _ => ask(CL_PROFILING_COMMAND_END)
                .map(|end: u64| end.max(ask(CL_PROFILING_COMMAND_COMPLETE).unwrap_or(0))),
        }
    }

    fn notify(&self, status: ur_execution_info_t, then: Callback) -> Result {
        extern "C" fn reached(_: cl_event, _: cl_int, callback: *mut c_void) {
            // SAFETY: this is the box from below, and the driver calls back once.
            unsafe { Box::from_raw(callback.cast::<Callback>())() };
        }
        let status = match status {
            UR_EXECUTION_INFO_COMPLETE => CL_COMPLETE,
            UR_EXECUTION_INFO_RUNNING => CL_RUNNING,
            _ => CL_SUBMITTED,
        };
        let callback = Box::into_raw(Box::new(then));
        cl!(clSetEventCallback(self.raw(), status, Some(reached), callback.cast()))
            // SAFETY: the driver has not taken the box.
            .inspect_err(|_| drop(unsafe { Box::from_raw(callback) }))?;
        self.status().map(drop)
    }
}
