//! Events. One command of ours may be several of the driver's. Its event is then that of the last,
//! and on a timed queue it also keeps that of the first, for the times up to the start.

use crate::driver::{self, ProfilingTime, Status};
use opencl_sys::*;
use ur_adapter_sdk::prelude::*;

pub struct Event {
    pub handle: driver::Event,
    /// The event of the first of the driver's commands, if there are several and they are timed.
    first: Option<driver::Event>,
}

impl Event {
    pub fn new(handle: driver::Event) -> Self {
        Self::spanning(None, handle)
    }

    pub fn spanning(first: Option<driver::Event>, last: driver::Event) -> Self {
        Self {
            handle: last,
            first,
        }
    }

    fn first(&self) -> &driver::Event {
        self.first.as_ref().unwrap_or(&self.handle)
    }

    /// NVIDIA's driver gives the time 0 to a marker, which may end a command that we have split.
    fn end_time(&self) -> Result<u64> {
        let last = self.handle.profiling_time(ProfilingTime::End)?;
        let first = self.first().profiling_time(ProfilingTime::End)?;
        Ok(last.max(first))
    }
}

impl backend::Native for Event {
    fn native(&self) -> Result<usize> {
        Ok(self.handle.native())
    }
}

impl backend::Event for Event {
    fn status(&self) -> Result<ur_event_status_t> {
        Ok(match self.handle.poll()? {
            Status::Submitted => UR_EVENT_STATUS_SUBMITTED,
            Status::Running => UR_EVENT_STATUS_RUNNING,
            Status::Complete => UR_EVENT_STATUS_COMPLETE,
            Status::Failed => UR_EVENT_STATUS_ERROR,
        })
    }

    fn wait(&self) -> Result {
        self.handle.wait()
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        match moment {
            UR_PROFILING_INFO_COMMAND_QUEUED => self.first().profiling_time(ProfilingTime::Queued),
            UR_PROFILING_INFO_COMMAND_SUBMIT => self.first().profiling_time(ProfilingTime::Submit),
            UR_PROFILING_INFO_COMMAND_START => self.first().profiling_time(ProfilingTime::Start),
            UR_PROFILING_INFO_COMMAND_END => self.end_time(),
            _ => {
                // Without child kernels, which came with OpenCL 2.0, a command is complete at its
                // end, and the driver may not know the query.
                let end = self.end_time()?;
                let complete = self.handle.profiling_time(ProfilingTime::Complete);
                Ok(end.max(complete.unwrap_or(0)))
            }
        }
    }

    fn notify(&self, status: ur_execution_info_t, then: Box<dyn FnOnce() + Send>) -> Result {
        let status = match status {
            UR_EXECUTION_INFO_COMPLETE => Status::Complete,
            UR_EXECUTION_INFO_RUNNING => Status::Running,
            _ => Status::Submitted,
        };
        self.handle.on_status(status, then)
    }

    fn waits_for_callbacks(&self) -> bool {
        true
    }

    fn share(&self) -> Result<Self> {
        let handle = self.handle.share()?;
        let first = match &self.first {
            Some(first) => Some(first.share()?),
            None => None,
        };
        Ok(Self { handle, first })
    }

    fn native_queue(&self) -> Option<usize> {
        self.handle.native_queue()
    }

    fn command(&self) -> Option<ur_command_t> {
        command_of(self.handle.command_type().ok()?)
    }
}

/// `None` for a command that has no kind of its own in our API.
fn command_of(command_type: cl_command_type) -> Option<ur_command_t> {
    Some(match command_type {
        CL_COMMAND_NDRANGE_KERNEL => UR_COMMAND_KERNEL_LAUNCH,
        CL_COMMAND_BARRIER => UR_COMMAND_EVENTS_WAIT_WITH_BARRIER,
        CL_COMMAND_READ_BUFFER => UR_COMMAND_MEM_BUFFER_READ,
        CL_COMMAND_WRITE_BUFFER => UR_COMMAND_MEM_BUFFER_WRITE,
        CL_COMMAND_COPY_BUFFER => UR_COMMAND_MEM_BUFFER_COPY,
        CL_COMMAND_READ_BUFFER_RECT => UR_COMMAND_MEM_BUFFER_READ_RECT,
        CL_COMMAND_WRITE_BUFFER_RECT => UR_COMMAND_MEM_BUFFER_WRITE_RECT,
        CL_COMMAND_COPY_BUFFER_RECT => UR_COMMAND_MEM_BUFFER_COPY_RECT,
        CL_COMMAND_FILL_BUFFER => UR_COMMAND_MEM_BUFFER_FILL,
        CL_COMMAND_READ_IMAGE => UR_COMMAND_MEM_IMAGE_READ,
        CL_COMMAND_WRITE_IMAGE => UR_COMMAND_MEM_IMAGE_WRITE,
        CL_COMMAND_COPY_IMAGE => UR_COMMAND_MEM_IMAGE_COPY,
        CL_COMMAND_MAP_BUFFER => UR_COMMAND_MEM_BUFFER_MAP,
        CL_COMMAND_UNMAP_MEM_OBJECT => UR_COMMAND_MEM_UNMAP,
        CL_COMMAND_MEMFILL_INTEL | CL_COMMAND_SVM_MEMFILL => UR_COMMAND_USM_FILL,
        CL_COMMAND_MEMCPY_INTEL | CL_COMMAND_SVM_MEMCPY => UR_COMMAND_USM_MEMCPY,
        CL_COMMAND_MIGRATEMEM_INTEL => UR_COMMAND_USM_PREFETCH,
        CL_COMMAND_MEMADVISE_INTEL => UR_COMMAND_USM_ADVISE,
        _ => return None,
    })
}
