//! Turns a GPU's timed events into times on the host's clock.
//!
//! CUDA only gives the interval between two events, in `f32` milliseconds. So each event is measured against a
//! *reference* event whose time is known, and the reference moves along to keep the intervals short.
//!
//! A launch only records its two events. All else happens when the program asks for a time, and in the order of
//! submission. That is why no command starts before one that it waited for has ended, however the clocks drift.

use crate::event::Mark;
use crate::prelude::*;
use crate::queue::Lane;
use std::collections::VecDeque;
use std::sync::Weak;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use ur_adapter_sdk::host_clock;

/// An `f32` of milliseconds resolves an interval of this many nanoseconds to better than ten.
const PRECISE_INTERVAL: u64 = 100_000_000;
/// The two clocks drift apart by some microseconds a second.
const CALIBRATION_LIFETIME: u64 = 1_000_000_000;
/// An idle stream reaches an event sooner. One that does not is sharing the hardware with busy ones.
const LONGEST_CALIBRATION: u64 = 200_000;
const CALIBRATION_ATTEMPTS: usize = 3;

pub struct Timing {
    pub submitted: u64,
    /// Absent from a timestamp, which is one moment.
    pub start: Option<Arc<Mark>>,
    pub end: Arc<Mark>,
    /// The latest end that is known in the command's stream.
    pub stream_end: Arc<AtomicU64>,
    pub times: OnceLock<Times>,
}

#[derive(Clone, Copy)]
pub struct Times {
    pub start: u64,
    pub end: u64,
}

#[derive(Default)]
pub struct Clock {
    /// Apart from the rest, so that a launch never waits for a query.
    submitted: Mutex<Vec<Weak<Timing>>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unresolved: VecDeque<Weak<Timing>>,
    reference: Option<Reference>,
    calibrated: Option<u64>,
    latest_end: u64,
}

struct Reference {
    mark: Arc<Mark>,
    time: u64,
}

impl Clock {
    pub fn add(&self, timing: &Arc<Timing>) {
        let mut submitted = self.submitted.lock();
        if submitted.len() == submitted.capacity() {
            submitted.retain(|timing| timing.strong_count() > 0);
            let alive = submitted.len();
            submitted.reserve(alive);
        }
        submitted.push(Arc::downgrade(timing));
    }

    /// Waits for the command to end.
    pub fn times(&self, site: &Arc<Site>, wanted: &Arc<Timing>) -> Result<Times> {
        if let Some(&times) = wanted.times.get() {
            return Ok(times);
        }
        cu!(cuEventSynchronize(wanted.end.0))?;
        let _entered = site.enter()?;
        let mut state = self.state.lock();
        if state.reference.is_none() {
            state.calibrate(site)?;
        }
        state.unresolved.extend(self.submitted.lock().drain(..));
        let mut index = 0;
        while wanted.times.get().is_none() && index < state.unresolved.len() {
            match state.unresolved[index].upgrade() {
                Some(timing) if !timing.end.is_reached()? => index += 1,
                timing => {
                    timing.map(|timing| state.resolve(&timing)).transpose()?;
                    state.unresolved.remove(index);
                }
            }
        }
        let times = state.resolve(wanted)?;
        let is_stale = state
            .calibrated
            .is_none_or(|then| host_clock() - then > CALIBRATION_LIFETIME);
        if is_stale && state.unresolved.is_empty() && self.submitted.lock().is_empty() {
            state.calibrate(site)?;
        }
        Ok(times)
    }
}

impl State {
    /// The command has ended.
    fn resolve(&mut self, timing: &Timing) -> Result<Times> {
        if let Some(&times) = timing.times.get() {
            return Ok(times);
        }
        let first = timing.start.as_ref().unwrap_or(&timing.end);
        let start = self.time_of(first, timing.submitted.max(timing.stream_end.load(Relaxed)))?;
        let end = if timing.start.is_some() {
            self.time_of(&timing.end, start)?
        } else {
            start
        };
        timing.stream_end.store(end, Relaxed);
        self.latest_end = self.latest_end.max(end);
        Ok(*timing.times.get_or_init(|| Times { start, end }))
    }

    /// A time before `earliest` shows that the reference is behind, and moves it forward.
    fn time_of(&mut self, mark: &Arc<Mark>, earliest: u64) -> Result<u64> {
        if let Some(reference) = &self.reference {
            let interval =
                (f64::from(get!(cuEventElapsedTime(reference.mark.0, mark.0))?) * 1e6) as i64;
            let time = reference.time.saturating_add_signed(interval);
            if time >= earliest {
                if interval.unsigned_abs() > PRECISE_INTERVAL {
                    self.reference = Some(Reference {
                        mark: mark.clone(),
                        time,
                    });
                }
                return Ok(time);
            }
        }
        self.reference = Some(Reference {
            mark: mark.clone(),
            time: earliest,
        });
        Ok(earliest)
    }

    /// Reads both clocks at once. It gives up rather than wait for other streams.
    fn calibrate(&mut self, site: &Arc<Site>) -> Result {
        let idle = Lane::new(site, UR_QUEUE_FLAG_PRIORITY_HIGH)?;
        let mut shortest = LONGEST_CALIBRATION;
        for _ in 0..CALIBRATION_ATTEMPTS {
            let mark = Mark::new(true)?;
            let before = host_clock();
            cu!(cuEventRecord(mark.0, idle.stream))?;
            while !mark.is_reached()? && host_clock() - before < shortest {}
            let after = host_clock();
            if after - before < shortest {
                shortest = after - before;
                self.reference = Some(Reference {
                    mark: Arc::new(mark),
                    time: after.max(self.latest_end),
                });
                self.calibrated = Some(after);
            }
        }
        Ok(())
    }
}
