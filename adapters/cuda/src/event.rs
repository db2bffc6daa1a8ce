use crate::prelude::*;
use crate::queue::Lane;
use ur_adapter_sdk::host_clock;

/// CUDA gives intervals as `f32` milliseconds, which keep a tenth of a microsecond for about this long.
const EPOCH_NANOSECONDS: u64 = 1_000_000_000;

/// A CUDA event.
pub struct Mark(pub Id);

impl Mark {
    pub fn new(is_timed: bool) -> Result<Self> {
        get!(cuEventCreate(if is_timed { 0 } else { sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 }))
            .map(Self)
    }

    pub fn record(stream: Id, is_timed: bool) -> Result<Self> {
        let mark = Self::new(is_timed)?;
        cu!(cuEventRecord(mark.0, stream)).map(|()| mark)
    }

    pub fn is_reached(&self) -> Result<bool> {
        cu!(cuEventQuery(self.0) unless CUDA_ERROR_NOT_READY)
    }

    fn nanoseconds_after(&self, earlier: &Self) -> Result<u64> {
        cu!(cuEventSynchronize(self.0))?;
        Ok((f64::from(get!(cuEventElapsedTime(earlier.0, self.0))?) * 1e6) as u64)
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        if self.0 != Id(0) {
            let _ = cu!(cuEventDestroy_v2(self.0));
        }
    }
}

/// A moment that both the GPU's clock and the host's have seen.
pub struct Epoch {
    mark: Mark,
    host_time: u64,
}

/// When a timed command was submitted, and where it starts.
pub struct Timing {
    epoch: Arc<Epoch>,
    submitted: u64,
    start: Mark,
}

impl Timing {
    pub fn start(lane: &Lane) -> Result<Box<Self>> {
        let mut current = lane.site.epoch.lock();
        let epoch = match current.as_ref().filter(|epoch| host_clock() - epoch.host_time < EPOCH_NANOSECONDS)
        {
            Some(epoch) => epoch.clone(),
            None => {
                let idle = Lane::new(&lane.site, UR_QUEUE_FLAG_PRIORITY_HIGH)?;
                let mark = Mark::record(idle.stream, true)?;
                cu!(cuEventSynchronize(mark.0))?;
                current.insert(Arc::new(Epoch { mark, host_time: host_clock() })).clone()
            }
        };
        drop(current);
        Ok(Box::new(Self { epoch, submitted: host_clock(), start: lane.mark(true)? }))
    }
}

pub struct Event {
    pub end: Mark,
    timing: Option<Box<Timing>>,
    source: Source,
}

enum Source {
    /// Its marks go back to the lane.
    Lane(Arc<Lane>),
    /// The site, and whether the CUDA event is ours to destroy.
    Imported(Box<(Arc<Site>, bool)>),
}

impl Event {
    /// An event for everything in the lane so far.
    #[inline(always)]
    pub fn record(lane: &Arc<Lane>, timing: Option<Box<Timing>>) -> Result<Self> {
        Ok(Self { end: lane.mark(timing.is_some())?, timing, source: Source::Lane(lane.clone()) })
    }

    pub fn import(site: &Arc<Site>, import: Import) -> Self {
        Self {
            end: Mark(Id(import.native)),
            timing: None,
            source: Source::Imported((site.clone(), import.owned).into()),
        }
    }

    #[inline]
    pub fn is_in(&self, lane: &Arc<Lane>) -> bool {
        matches!(&self.source, Source::Lane(own) if Arc::ptr_eq(own, lane))
    }

    fn site(&self) -> &Arc<Site> {
        match &self.source {
            Source::Lane(lane) => &lane.site,
            Source::Imported(imported) => &imported.0,
        }
    }
}

impl Drop for Event {
    #[inline]
    fn drop(&mut self) {
        match &self.source {
            Source::Lane(lane) => {
                lane.recycle(std::mem::replace(&mut self.end, Mark(Id(0))), self.timing.is_some());
                self.timing.take().into_iter().for_each(|timing| lane.recycle(timing.start, true));
            }
            Source::Imported(imported) if !imported.1 => self.end.0 = Id(0),
            Source::Imported(_) => {}
        }
    }
}

impl backend::Native for Event {
    fn native(&self) -> Result<usize> {
        Ok(self.end.0.0)
    }
}

impl backend::Event for Event {
    fn status(&self) -> Result<ur_event_status_t> {
        Ok(match &self.timing {
            _ if self.end.is_reached()? => UR_EVENT_STATUS_COMPLETE,
            Some(timing) if timing.start.is_reached()? => UR_EVENT_STATUS_RUNNING,
            _ => UR_EVENT_STATUS_SUBMITTED,
        })
    }

    fn wait(&self) -> Result {
        cu!(cuEventSynchronize(self.end.0))
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        let untimed = || {
            error!(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE, "an imported CUDA event has no timestamps")
        };
        let Timing { epoch, submitted, start } = self.timing.as_deref().ok_or_else(untimed)?;
        let started = || Ok((epoch.host_time + start.nanoseconds_after(&epoch.mark)?).max(*submitted));
        match moment {
            UR_PROFILING_INFO_COMMAND_QUEUED | UR_PROFILING_INFO_COMMAND_SUBMIT => Ok(*submitted),
            UR_PROFILING_INFO_COMMAND_START => started(),
            _ => Ok(started()? + self.end.nanoseconds_after(start)?),
        }
    }

    /// Only a timed command has a start that can be seen; for others "running" is reported at the end.
    fn notify(&self, status: ur_execution_info_t, then: Box<dyn FnOnce() + Send>) -> Result {
        let mark = match (status, &self.timing) {
            (UR_EXECUTION_INFO_SUBMITTED, _) => {
                then();
                return Ok(());
            }
            (UR_EXECUTION_INFO_RUNNING, Some(timing)) => &timing.start,
            _ => &self.end,
        };
        // A stream of its own, so that the callback holds up no command and no other callback.
        let _entered = self.site().enter()?;
        let lane = Lane::new(self.site(), ur_queue_flags_t::NONE)?;
        cu!(cuStreamWaitEvent(lane.stream, mark.0, 0))?;
        crate::driver::in_stream(lane.stream, then)
    }
}
