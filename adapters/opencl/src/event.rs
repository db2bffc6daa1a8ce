use crate::prelude::*;

pub struct Event {
    handle: Owned<Self>,
    /// The first of the driver's commands, if there are several and they are timed.
    first: Option<Owned<Self>>,
}

counted!(Event.handle, clRetainEvent, clReleaseEvent);

/// The commands that have a kind of their own in both APIs.
const COMMANDS: &[(cl_command_type, ur_command_t)] = &[
    (CL_COMMAND_NDRANGE_KERNEL, UR_COMMAND_KERNEL_LAUNCH),
    (CL_COMMAND_BARRIER, UR_COMMAND_EVENTS_WAIT_WITH_BARRIER),
    (CL_COMMAND_READ_BUFFER, UR_COMMAND_MEM_BUFFER_READ),
    (CL_COMMAND_WRITE_BUFFER, UR_COMMAND_MEM_BUFFER_WRITE),
    (CL_COMMAND_COPY_BUFFER, UR_COMMAND_MEM_BUFFER_COPY),
    (CL_COMMAND_READ_BUFFER_RECT, UR_COMMAND_MEM_BUFFER_READ_RECT),
    (
        CL_COMMAND_WRITE_BUFFER_RECT,
        UR_COMMAND_MEM_BUFFER_WRITE_RECT,
    ),
    (CL_COMMAND_COPY_BUFFER_RECT, UR_COMMAND_MEM_BUFFER_COPY_RECT),
    (CL_COMMAND_FILL_BUFFER, UR_COMMAND_MEM_BUFFER_FILL),
    (CL_COMMAND_READ_IMAGE, UR_COMMAND_MEM_IMAGE_READ),
    (CL_COMMAND_WRITE_IMAGE, UR_COMMAND_MEM_IMAGE_WRITE),
    (CL_COMMAND_COPY_IMAGE, UR_COMMAND_MEM_IMAGE_COPY),
    (CL_COMMAND_MAP_BUFFER, UR_COMMAND_MEM_BUFFER_MAP),
    (CL_COMMAND_UNMAP_MEM_OBJECT, UR_COMMAND_MEM_UNMAP),
    (CL_COMMAND_MEMFILL_INTEL, UR_COMMAND_USM_FILL),
    (CL_COMMAND_SVM_MEMFILL, UR_COMMAND_USM_FILL),
    (CL_COMMAND_MEMCPY_INTEL, UR_COMMAND_USM_MEMCPY),
    (CL_COMMAND_SVM_MEMCPY, UR_COMMAND_USM_MEMCPY),
    (CL_COMMAND_MIGRATEMEM_INTEL, UR_COMMAND_USM_PREFETCH),
    (CL_COMMAND_MEMADVISE_INTEL, UR_COMMAND_USM_ADVISE),
];

type Callback = Box<dyn FnOnce() + Send>;

impl Event {
    pub fn new(handle: Owned<Self>) -> Self {
        Self {
            handle,
            first: None,
        }
    }

    /// Makes the event's times start with those of an earlier part of the same command.
    pub fn starting_with(self, first: Option<Self>) -> Self {
        Self {
            first: first.map(|first| first.handle),
            ..self
        }
    }

    /// Whether the command has completed or failed.
    pub fn is_over(&self) -> bool {
        matches!(
            backend::Event::status(self),
            Ok(UR_EVENT_STATUS_COMPLETE | UR_EVENT_STATUS_ERROR) | Err(_)
        )
    }

    fn queue(&self) -> Result<Id> {
        info!(clGetEventInfo(self.raw(), CL_EVENT_COMMAND_QUEUE)).value()
    }

    /// A driver may hold a command back until its queue is flushed.
    fn flush(&self) -> Result {
        let queue = self.queue()?;
        if queue.0 == 0 {
            Ok(())
        } else {
            cl!(clFlush(queue.raw()))
        }
    }
}

impl backend::Event for Event {
    fn status(&self) -> Result<ur_event_status_t> {
        Ok(
            match info!(clGetEventInfo(
                self.raw(),
                CL_EVENT_COMMAND_EXECUTION_STATUS
            ))
            .value()?
            {
                CL_COMPLETE => UR_EVENT_STATUS_COMPLETE,
                CL_RUNNING => UR_EVENT_STATUS_RUNNING,
                CL_SUBMITTED => UR_EVENT_STATUS_SUBMITTED,
                CL_QUEUED => {
                    // If this fails the queue was released, which flushed it.
                    let _ = self.flush();
                    UR_EVENT_STATUS_SUBMITTED
                }
                _ => UR_EVENT_STATUS_ERROR,
            },
        )
    }

    fn wait(&self) -> Result {
        cl!(clWaitForEvents(1, &self.raw()))
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        let ask = |name| info!(clGetEventProfilingInfo(self.raw(), name)).value();
        let first = self.first.as_ref().unwrap_or(&self.handle).raw();
        let ask_first = |name| info!(clGetEventProfilingInfo(first, name)).value();
        // NVIDIA's driver gives the time 0 to a marker, which may end a command that we split.
        let end = || -> Result<u64> {
            Ok(u64::max(
                ask(CL_PROFILING_COMMAND_END)?,
                ask_first(CL_PROFILING_COMMAND_END)?,
            ))
        };
        match moment {
            UR_PROFILING_INFO_COMMAND_QUEUED => ask_first(CL_PROFILING_COMMAND_QUEUED),
            UR_PROFILING_INFO_COMMAND_SUBMIT => ask_first(CL_PROFILING_COMMAND_SUBMIT),
            UR_PROFILING_INFO_COMMAND_START => ask_first(CL_PROFILING_COMMAND_START),
            UR_PROFILING_INFO_COMMAND_END => end(),
            // Without child kernels, which came with OpenCL 2.0, a command is complete at its end.
            _ => Ok(end()?.max(ask(CL_PROFILING_COMMAND_COMPLETE).unwrap_or(0))),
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
        cl!(clSetEventCallback(
            self.raw(),
            status,
            Some(reached),
            callback.cast()
        ))
        // SAFETY: the driver has not taken the box.
        .inspect_err(|_| drop(unsafe { Box::from_raw(callback) }))?;
        // The callback is set, so the call has succeeded whatever this says.
        let _ = self.status();
        Ok(())
    }

    fn waits_for_callbacks(&self) -> bool {
        true
    }

    fn share(&self) -> Result<Self> {
        Ok(Self {
            handle: self.handle.share()?,
            first: self.first.as_ref().map(Owned::share).transpose()?,
        })
    }

    fn native_queue(&self) -> Option<usize> {
        self.queue()
            .ok()
            .map(|queue| queue.0)
            .filter(|&queue| queue != 0)
    }

    fn command(&self) -> Option<ur_command_t> {
        let kind = info!(clGetEventInfo(self.raw(), CL_EVENT_COMMAND_TYPE))
            .value::<cl_command_type>()
            .ok()?;
        COMMANDS
            .iter()
            .find(|pair| pair.0 == kind)
            .map(|pair| pair.1)
    }
}
