//! Queues. One that is in order is a single stream, and submitting to it takes no lock.

mod copy;
mod hazard;
mod host_copy;
mod host_step;
mod issue;
mod lane;
mod spread;
mod staging;

pub use copy::{Rows, copy, drop_after_copies};
pub use host_step::GatePool;
pub use issue::{address_of, rows_of, writes_ordinary_memory};
pub use lane::Lane;
pub use staging::SlotPool;

use crate::event::{Event, Start};
use crate::graph::Graph;
use crate::prelude::*;
use spread::Spread;

pub struct Queue {
    /// The native stream.
    first: Arc<Lane>,
    /// The streams of an out-of-order queue.
    spread: Option<Spread>,
    is_timed: bool,
    buffers_move: bool,
}

impl Queue {
    pub fn new(sites: &Sites, site: &Arc<Site>, flags: ur_queue_flags_t) -> Result<Self> {
        let on_device = flags.intersects(UR_QUEUE_FLAG_ON_DEVICE | UR_QUEUE_FLAG_ON_DEVICE_DEFAULT);
        ensure!(
            !on_device,
            UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
            "CUDA has no queues on the device"
        );
        let first = Arc::new(site.run(|| Lane::new(site, flags))?);
        let spread = flags
            .contains(UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE)
            .then(|| Spread::new(&first, flags));
        Ok(Self {
            first,
            spread,
            is_timed: flags.contains(UR_QUEUE_FLAG_PROFILING_ENABLE),
            buffers_move: sites.0.len() > 1,
        })
    }

    pub fn import(sites: &Sites, site: &Arc<Site>, import: Import) -> Self {
        // The handles of the default streams are small numbers, and cannot be destroyed.
        let first = Lane::wrap(site, Id(import.native), import.owned && import.native > 2).into();
        Self {
            first,
            spread: None,
            is_timed: false,
            buffers_move: sites.0.len() > 1,
        }
    }

    pub fn site(&self) -> &Site {
        &self.first.site
    }

    #[inline(always)]
    fn run(
        &self,
        lane: &Arc<Lane>,
        command: Command<Cuda>,
        submission: Submission<Cuda>,
    ) -> Result<Option<Event>> {
        for event in submission.after {
            lane.wait_for(event)?;
        }
        if self.buffers_move {
            bring_buffers(lane, command)?;
        }
        let event =
            if submission.wants_event && (self.is_timed || matches!(command, Command::Timestamp)) {
                Some(issue_timed(lane, command, submission.blocking)?)
            } else {
                issue::issue(lane, command, submission.blocking)?;
                if submission.wants_event {
                    Some(Event::record(lane)?)
                } else {
                    None
                }
            };
        if submission.blocking {
            lane.finish()?;
        }
        Ok(event)
    }

    #[inline(never)]
    fn run_spread(
        &self,
        spread: &Spread,
        command: Command<Cuda>,
        submission: Submission<Cuda>,
    ) -> Result<Option<Event>> {
        spread.submit(command, submission.after, |lane| {
            self.run(lane, command, submission)
        })
    }
}

impl Drop for Queue {
    /// Programs rely on the end of a queue waiting for its work, as it does with Intel's adapter.
    fn drop(&mut self) {
        if self.first.owned && !ur_adapter_sdk::host_tasks_are_pending() {
            let _ = backend::Queue::finish(self);
        }
    }
}

#[inline(never)]
fn issue_timed(lane: &Arc<Lane>, command: Command<Cuda>, may_block: bool) -> Result<Event> {
    let start = if matches!(command, Command::Timestamp) {
        Start::at_end()
    } else {
        Start::record(lane)?
    };
    issue::issue(lane, command, may_block)?;
    Event::record_timed(lane, start)
}

#[inline(never)]
fn bring_buffers(lane: &Arc<Lane>, command: Command<Cuda>) -> Result {
    crate::buffer::uses_of(command)
        .iter()
        .try_for_each(|used| used.bring_to(lane))?;
    Graph::of(command).map_or(Ok(()), |graph| graph.bring_buffers_to(lane))
}

impl backend::Native for Queue {
    fn native(&self) -> Result<usize> {
        Ok(self.first.stream.0)
    }
}

impl backend::Queue<Cuda> for Queue {
    #[inline(always)]
    fn submit(
        &self,
        command: Command<Cuda>,
        submission: Submission<Cuda>,
    ) -> Result<Option<Event>> {
        let _entered = self.site().enter()?;
        match &self.spread {
            None => self.run(&self.first, command, submission),
            Some(spread) => self.run_spread(spread, command, submission),
        }
    }

    fn finish(&self) -> Result {
        let _entered = self.site().enter()?;
        self.spread.as_ref().map_or(Ok(()), Spread::finish)?;
        self.first.finish()
    }

    fn info(&self, query: ur_queue_info_t, reply: &mut Reply) -> Result {
        if query != UR_QUEUE_INFO_EMPTY {
            return Ok(());
        }
        let (_entered, mut is_empty) = (self.site().enter()?, true);
        for lane in self
            .spread
            .iter()
            .flat_map(Spread::others)
            .chain([&self.first])
        {
            is_empty &= cu!(cuStreamQuery(lane.stream) unless CUDA_ERROR_NOT_READY)?;
        }
        reply.number(is_empty)
    }
}
