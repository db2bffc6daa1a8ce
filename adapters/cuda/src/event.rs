//! Events: a CUDA event behind a command, and one before it if the command is timed.
//!
//! The CUDA events come from the command's stream and go back to it, so making an untimed event is
//! one driver call and no allocation. An event keeps its stream alive, since it may outlive its
//! queue.

use crate::clock::Timing;
use crate::driver::{self, EventKind};
use crate::stream::Stream;
use crate::watcher;
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::host_clock;
use ur_adapter_sdk::prelude::*;

/// When a timed command was submitted, and where it starts in its stream.
pub struct Start {
    submitted: u64,
    event: Option<Arc<driver::Event>>,
}

impl Start {
    /// The start of the command that `stream` is given next.
    pub fn record(stream: &Stream) -> Result<Self> {
        Ok(Self {
            submitted: host_clock(),
            event: Some(stream.record(EventKind::Timed)?),
        })
    }

    /// The start of a timestamp, which is the same as its end.
    pub fn at_end() -> Self {
        Self {
            submitted: host_clock(),
            event: None,
        }
    }
}

pub struct Event {
    /// Only `drop` takes this out, to give its CUDA events back to the stream.
    record: Option<Record>,
    /// An imported event has no stream that we know of.
    stream: Option<Arc<Stream>>,
}

enum Record {
    Untimed(Arc<driver::Event>),
    Timed(Arc<Timing>),
}

impl Event {
    /// An event for everything that `stream` has been given so far.
    #[inline(always)]
    pub fn record(stream: &Arc<Stream>) -> Result<Self> {
        let end = stream.record(EventKind::Untimed)?;
        Ok(Self {
            record: Some(Record::Untimed(end)),
            stream: Some(stream.clone()),
        })
    }

    /// An event that times what `stream` has been given since `start`.
    pub fn record_timed(stream: &Arc<Stream>, start: Start) -> Result<Self> {
        let timing = Arc::new(Timing {
            submitted: start.submitted,
            start: start.event,
            end: stream.record(EventKind::Timed)?,
            stream_end: stream.latest_end.clone(),
            times: OnceLock::new(),
        });
        stream.context.clock.add(&timing);
        Ok(Self {
            record: Some(Record::Timed(timing)),
            stream: Some(stream.clone()),
        })
    }

    /// Wraps an event that is imported or shared, which no stream of ours takes back.
    pub fn of(end: driver::Event) -> Self {
        Self {
            record: Some(Record::Untimed(Arc::new(end))),
            stream: None,
        }
    }

    /// The CUDA event behind the command.
    #[inline]
    pub fn end(&self) -> &Arc<driver::Event> {
        match &self.record {
            Some(Record::Untimed(end)) => end,
            Some(Record::Timed(timing)) => &timing.end,
            None => unreachable!("only a dropped event has no record"),
        }
    }

    fn timing(&self) -> Option<&Timing> {
        match &self.record {
            Some(Record::Timed(timing)) => Some(timing),
            _ => None,
        }
    }

    fn start(&self) -> Option<&Arc<driver::Event>> {
        self.timing()?.start.as_ref()
    }

    /// Whether the command is done, or will never run because a kernel has faulted.
    pub fn is_over(&self) -> bool {
        self.end().is_over()
    }

    #[inline]
    pub fn is_in(&self, stream: &Arc<Stream>) -> bool {
        self.stream
            .as_ref()
            .is_some_and(|own| Arc::ptr_eq(own, stream))
    }

    /// Makes the later commands of `stream` wait for this event. Whatever may write host memory
    /// ahead of the event then lies ahead of those commands too.
    #[inline]
    pub fn order_before(&self, stream: &Arc<Stream>) -> Result {
        if self.is_in(stream) {
            return Ok(());
        }
        stream.handle.wait_for(self.end())?;
        if let Some(own) = &self.stream
            && own.hazards.may_have_any()
        {
            stream.hazards.inherit(&own.hazards);
        }
        Ok(())
    }
}

impl Drop for Event {
    #[inline]
    fn drop(&mut self) {
        let Some(stream) = &self.stream else {
            return;
        };
        match self.record.take() {
            Some(Record::Untimed(end)) => stream.recycle(end, EventKind::Untimed),
            Some(Record::Timed(timing)) => recycle_timed(stream, timing),
            None => {}
        }
    }
}

/// A CUDA event that the clock is reading, or uses as its reference, stays with the clock.
#[inline(never)]
fn recycle_timed(stream: &Stream, timing: Arc<Timing>) {
    let Some(Timing { start, end, .. }) = Arc::into_inner(timing) else {
        return;
    };
    for event in start.into_iter().chain([end]) {
        if Arc::strong_count(&event) == 1 {
            stream.recycle(event, EventKind::Timed);
        }
    }
}

impl backend::Native for Event {
    fn native(&self) -> Result<usize> {
        Ok(self.end().native())
    }
}

impl backend::Event for Event {
    fn status(&self) -> Result<ur_event_status_t> {
        if self.end().is_complete()? {
            return Ok(UR_EVENT_STATUS_COMPLETE);
        }
        if let Some(start) = self.start()
            && start.is_complete()?
        {
            return Ok(UR_EVENT_STATUS_RUNNING);
        }
        Ok(UR_EVENT_STATUS_SUBMITTED)
    }

    fn wait(&self) -> Result {
        self.end().synchronize()
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        let (Some(timing), Some(stream)) = (self.timing(), &self.stream) else {
            let code = UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE;
            return Err(error!(code, "an imported CUDA event has no timestamps"));
        };
        let context = &stream.context;
        let times = || context.clock.times(&context.handle, timing);
        match moment {
            UR_PROFILING_INFO_COMMAND_QUEUED | UR_PROFILING_INFO_COMMAND_SUBMIT => {
                Ok(timing.submitted)
            }
            UR_PROFILING_INFO_COMMAND_START => Ok(times()?.start),
            _ => Ok(times()?.end),
        }
    }

    /// Only a timed command has a start that can be seen. Others report "running" at their end.
    fn notify(&self, status: ur_execution_info_t, then: Box<dyn FnOnce() + Send>) -> Result {
        if status == UR_EXECUTION_INFO_SUBMITTED {
            then();
            return Ok(());
        }
        let watched = match self.start() {
            Some(start) if status == UR_EXECUTION_INFO_RUNNING => start.clone(),
            _ => self.end().clone(),
        };
        // The SDK's `then` keeps this event alive, so `watched` is not recycled meanwhile.
        watcher::watch(move || watched.is_over(), then);
        Ok(())
    }
}
