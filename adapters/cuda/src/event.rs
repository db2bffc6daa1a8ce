use crate::clock::Timing;
use crate::prelude::*;
use crate::queue::Lane;
use crate::watcher;
use ur_adapter_sdk::host_clock;

/// A CUDA event.
pub struct Mark(pub Id);

impl Mark {
    pub fn new(is_timed: bool) -> Result<Self> {
        get!(cuEventCreate(if is_timed {
            0
        } else {
            sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32
        }))
        .map(Self)
    }

    pub fn is_reached(&self) -> Result<bool> {
        is_reached(self.0)
    }
}

fn is_reached(event: Id) -> Result<bool> {
    cu!(cuEventQuery(event) unless CUDA_ERROR_NOT_READY)
}

/// Whether the work ahead of a CUDA event is done, or will never run because a kernel has faulted.
pub fn is_over(event: Id) -> bool {
    is_reached(event).unwrap_or_else(|error| error.code() == UR_RESULT_ERROR_DEVICE_LOST)
}

impl Drop for Mark {
    fn drop(&mut self) {
        if self.0 != Id(0) {
            let _ = cu!(cuEventDestroy_v2(self.0));
        }
    }
}

/// When a timed command was submitted, and where it starts.
pub struct Start {
    submitted: u64,
    mark: Option<Arc<Mark>>,
}

impl Start {
    pub fn record(lane: &Lane) -> Result<Self> {
        Ok(Self {
            submitted: host_clock(),
            mark: Some(lane.mark(true)?.into()),
        })
    }

    /// For a timestamp, which starts where it ends.
    pub fn at_end() -> Self {
        Self {
            submitted: host_clock(),
            mark: None,
        }
    }
}

pub struct Event {
    /// The CUDA event behind the command. The timing owns it if there is one.
    pub end: Id,
    timing: Option<Arc<Timing>>,
    source: Source,
}

enum Source {
    /// Its marks go back to the lane.
    Lane(Arc<Lane>),
    /// Whether the CUDA event is ours to destroy.
    Imported { owned: bool },
}

impl Event {
    /// An event for everything in the lane so far.
    #[inline(always)]
    pub fn record(lane: &Arc<Lane>) -> Result<Self> {
        let end = std::mem::ManuallyDrop::new(lane.mark(false)?).0;
        Ok(Self {
            end,
            timing: None,
            source: Source::Lane(lane.clone()),
        })
    }

    pub fn record_timed(lane: &Arc<Lane>, start: Start) -> Result<Self> {
        let timing = Arc::new(Timing {
            submitted: start.submitted,
            start: start.mark,
            end: lane.mark(true)?.into(),
            stream_end: lane.latest_end.clone(),
            times: OnceLock::new(),
        });
        lane.site.clock.add(&timing);
        Ok(Self {
            end: timing.end.0,
            timing: Some(timing),
            source: Source::Lane(lane.clone()),
        })
    }

    pub fn import(import: Import) -> Self {
        Self {
            end: Id(import.native),
            timing: None,
            source: Source::Imported {
                owned: import.owned,
            },
        }
    }

    /// `None` for an imported event.
    #[inline]
    pub fn lane(&self) -> Option<&Arc<Lane>> {
        if let Source::Lane(lane) = &self.source {
            Some(lane)
        } else {
            None
        }
    }

    #[inline]
    pub fn is_in(&self, lane: &Arc<Lane>) -> bool {
        self.lane().is_some_and(|own| Arc::ptr_eq(own, lane))
    }

    fn start(&self) -> Option<&Mark> {
        self.timing.as_ref()?.start.as_deref()
    }
}

impl Drop for Event {
    #[inline]
    fn drop(&mut self) {
        match (&self.source, self.timing.take()) {
            (Source::Lane(lane), None) => lane.recycle(Mark(self.end), false),
            (Source::Lane(lane), Some(timing)) => recycle_timed(lane, timing),
            (Source::Imported { owned: true }, _) => drop(Mark(self.end)),
            (Source::Imported { owned: false }, _) => {}
        }
    }
}

/// A mark that the clock uses as its reference stays with the clock.
#[inline(never)]
fn recycle_timed(lane: &Lane, timing: Arc<Timing>) {
    let Some(Timing { start, end, .. }) = Arc::into_inner(timing) else {
        return;
    };
    for mark in start.into_iter().chain([end]).filter_map(Arc::into_inner) {
        lane.recycle(mark, true);
    }
}

impl backend::Native for Event {
    fn native(&self) -> Result<usize> {
        Ok(self.end.0)
    }
}

impl backend::Event for Event {
    fn status(&self) -> Result<ur_event_status_t> {
        Ok(match self.start() {
            _ if is_reached(self.end)? => UR_EVENT_STATUS_COMPLETE,
            Some(start) if start.is_reached()? => UR_EVENT_STATUS_RUNNING,
            _ => UR_EVENT_STATUS_SUBMITTED,
        })
    }

    fn wait(&self) -> Result {
        cu!(cuEventSynchronize(self.end))
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        let (Some(timing), Some(lane)) = (&self.timing, self.lane()) else {
            let code = UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE;
            return Err(error!(code, "an imported CUDA event has no timestamps"));
        };
        let times = || lane.site.clock.times(&lane.site, timing);
        match moment {
            UR_PROFILING_INFO_COMMAND_QUEUED | UR_PROFILING_INFO_COMMAND_SUBMIT => {
                Ok(timing.submitted)
            }
            UR_PROFILING_INFO_COMMAND_START => Ok(times()?.start),
            _ => Ok(times()?.end),
        }
    }

    /// Only a timed command has a start that can be seen; for others "running" is reported at the end.
    fn notify(&self, status: ur_execution_info_t, then: Box<dyn FnOnce() + Send>) -> Result {
        // The SDK's `then` keeps this event, and so its marks, alive.
        match (status, self.start()) {
            (UR_EXECUTION_INFO_SUBMITTED, _) => then(),
            (UR_EXECUTION_INFO_RUNNING, Some(&Mark(start))) => {
                watcher::watch(move || is_over(start), then)
            }
            _ => {
                let end = self.end;
                watcher::watch(move || is_over(end), then);
            }
        }
        Ok(())
    }
}
