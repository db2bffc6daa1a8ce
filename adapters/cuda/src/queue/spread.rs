//! An out-of-order queue: commands take turns over several streams, and barriers join them.

use super::Lane;
use super::hazard::Hazard;
use crate::event::Event;
use crate::prelude::*;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

const LANES: usize = 4;

pub struct Spread {
    /// Each is made when its turn first comes.
    lanes: [OnceLock<Arc<Lane>>; LANES],
    first: Arc<Lane>,
    flags: ur_queue_flags_t,
    turns: Mutex<Turns>,
}

#[derive(Default)]
struct Turns {
    next: usize,
    /// The last barrier, which lies in the first lane.
    barrier: Option<Event>,
    /// The lanes that have yet to wait for it.
    behind: [bool; LANES],
}

impl Spread {
    pub fn new(first: &Arc<Lane>, flags: ur_queue_flags_t) -> Self {
        let lanes = std::array::from_fn(|index| {
            if index == 0 {
                first.clone().into()
            } else {
                OnceLock::new()
            }
        });
        Self {
            lanes,
            first: first.clone(),
            flags,
            turns: Mutex::default(),
        }
    }

    /// The lanes but the first that may have work.
    pub fn others(&self) -> impl Iterator<Item = &Arc<Lane>> {
        self.lanes[1..]
            .iter()
            .filter_map(OnceLock::get)
            .filter(|lane| lane.issued.load(SeqCst) != lane.finished.load(SeqCst))
    }

    /// Calls `run` with the lane for a command.
    pub fn submit<T>(
        &self,
        command: Command<Cuda>,
        after: &[&Event],
        run: impl FnOnce(&Arc<Lane>) -> Result<T>,
    ) -> Result<T> {
        let joins = matches!(
            command,
            Command::Marker | Command::Barrier | Command::Timestamp
        ) && after.is_empty();
        if matches!(command, Command::Barrier) {
            let mut turns = self.turns.lock();
            let outcome = self.join(joins).and_then(|()| run(&self.first))?;
            *turns = Turns {
                next: 0,
                barrier: Some(Event::record(&self.first)?),
                behind: [true; LANES],
            };
            return Ok(outcome);
        }
        self.join(joins)?;
        let lane = if joins || matches!(command, Command::Native { .. }) {
            &self.first
        } else {
            self.choose(after)?
        };
        let outcome = run(lane);
        lane.issued.fetch_add(1, SeqCst);
        outcome
    }

    fn join(&self, is_wanted: bool) -> Result {
        self.others()
            .filter(|_| is_wanted)
            .try_for_each(|lane| self.first.wait_for(&Event::record(lane)?))
    }

    /// A command stays in the lane of one that it waits for, which makes that wait free.
    fn choose(&self, after: &[&Event]) -> Result<&Arc<Lane>> {
        let mut turns = self.turns.lock();
        let holds = |lane: &OnceLock<_>| {
            lane.get()
                .zip(after.last())
                .is_some_and(|(lane, event)| event.is_in(lane))
        };
        let index = self.lanes.iter().position(holds).unwrap_or_else(|| {
            // A command that need not wait for a host task should not get in line behind one.
            let is_open = |&index: &usize| {
                self.lanes[index]
                    .get()
                    .is_none_or(|lane| lane.hazards.worst() != Some(Hazard::Host))
            };
            let mut in_turn = (0..LANES).map(|step| (turns.next + step) % LANES);
            let index = in_turn.find(is_open).unwrap_or(turns.next);
            turns.next = (index + 1) % LANES;
            index
        });
        let lane = match self.lanes[index].get() {
            Some(lane) => lane,
            None => {
                let lane = Lane::new(&self.first.site, self.flags)?;
                self.lanes[index].get_or_init(|| lane.into())
            }
        };
        if turns.behind[index] {
            turns
                .barrier
                .iter()
                .try_for_each(|barrier| lane.wait_for(barrier))?;
            turns.behind[index] = false;
        }
        Ok(lane)
    }

    /// Waits for the lanes but the first.
    pub fn finish(&self) -> Result {
        self.turns.lock().next = 0;
        self.others().try_for_each(|lane| {
            let issued = lane.issued.load(SeqCst);
            lane.finish()
                .map(|()| _ = lane.finished.fetch_max(issued, Relaxed))
        })
    }
}
