//! Turns a GPU's timed events into times on the host's clock, in nanoseconds.
//!
//! CUDA only gives the interval between two events, in `f32` milliseconds. So each event is
//! measured against a *reference* event whose time is known, and the reference moves along to keep
//! the intervals short.
//!
//! A launch only records its two events. All else happens when the program asks for a time, and in
//! the order of submission. That is why no command starts before one that it waited for has ended,
//! however the clocks drift.

use crate::driver::{Context, Event, EventKind, Priority, Stream, StreamOptions};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use ur_adapter_sdk::{Result, host_clock};

/// An `f32` of milliseconds resolves an interval of this many nanoseconds to better than ten.
const PRECISE_INTERVAL: u64 = 100_000_000;
/// The two clocks drift apart by some microseconds a second.
const CALIBRATION_LIFETIME: u64 = 1_000_000_000;
/// An idle stream reaches an event sooner than this, unless it shares the hardware with busy ones.
const LONGEST_CALIBRATION: u64 = 200_000;
const CALIBRATION_ATTEMPTS: usize = 3;

/// What is recorded of one timed command.
pub struct Timing {
    pub submitted: u64,
    /// A timestamp is one moment, and so has no start of its own.
    pub start: Option<Arc<Event>>,
    pub end: Arc<Event>,
    /// The latest end that is known in the command's stream.
    pub stream_end: Arc<AtomicU64>,
    /// These are set once, so that the program always gets the same answer.
    pub times: OnceLock<Times>,
}

#[derive(Clone, Copy)]
pub struct Times {
    pub start: u64,
    pub end: u64,
}

#[derive(Default)]
pub struct Clock {
    /// New timings have a lock of their own, so that a launch never waits for a query.
    submitted: Mutex<Vec<Weak<Timing>>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The timings that have no times yet, in the order of submission.
    unresolved: VecDeque<Weak<Timing>>,
    reference: Option<Reference>,
    last_calibration: Option<u64>,
    /// The latest end that has been given out, which a calibration must not go back behind.
    latest_end: u64,
}

struct Reference {
    event: Arc<Event>,
    time: u64,
}

impl Clock {
    pub fn add(&self, timing: &Arc<Timing>) {
        let mut submitted = self.submitted.lock();
        // A program may never ask for a time, so released timings are swept out before the list
        // grows. Doubling the room of the others keeps the sweeps rare.
        if submitted.len() == submitted.capacity() {
            submitted.retain(|timing| timing.strong_count() > 0);
            let alive = submitted.len();
            submitted.reserve(alive);
        }
        submitted.push(Arc::downgrade(timing));
    }

    /// Waits for a command of `context` to end, and returns its times.
    pub fn times(&self, context: &Context, wanted: &Timing) -> Result<Times> {
        if let Some(&times) = wanted.times.get() {
            return Ok(times);
        }
        wanted.end.synchronize()?;
        let _current = context.enter()?;
        let mut state = self.state.lock();
        if state.reference.is_none() {
            state.calibrate(context)?;
        }
        state.unresolved.extend(self.submitted.lock().drain(..));
        state.resolve_up_to(wanted)?;
        let times = state.resolve(wanted)?;

        // A calibration shifts later times, so it waits until no command lies across it.
        let is_stale = state
            .last_calibration
            .is_none_or(|then| host_clock() - then > CALIBRATION_LIFETIME);
        if is_stale && state.unresolved.is_empty() && self.submitted.lock().is_empty() {
            state.calibrate(context)?;
        }
        Ok(times)
    }
}

impl State {
    /// Resolves the commands that have ended, in the order of submission, until `wanted` is one.
    fn resolve_up_to(&mut self, wanted: &Timing) -> Result {
        let mut index = 0;
        while wanted.times.get().is_none() && index < self.unresolved.len() {
            if let Some(timing) = self.unresolved[index].upgrade() {
                if !timing.end.is_complete()? {
                    index += 1;
                    continue;
                }
                self.resolve(&timing)?;
            }
            self.unresolved.remove(index);
        }
        Ok(())
    }

    /// Fixes the times of a command that has ended.
    fn resolve(&mut self, timing: &Timing) -> Result<Times> {
        if let Some(&times) = timing.times.get() {
            return Ok(times);
        }
        let earliest = timing.submitted.max(timing.stream_end.load(Relaxed));
        let first_event = timing.start.as_ref().unwrap_or(&timing.end);
        let start = self.time_of(first_event, earliest)?;
        let end = match timing.start {
            Some(_) => self.time_of(&timing.end, start)?,
            None => start,
        };
        timing.stream_end.store(end, Relaxed);
        self.latest_end = self.latest_end.max(end);
        Ok(*timing.times.get_or_init(|| Times { start, end }))
    }

    /// A time before `earliest` shows that the reference is behind, and moves it forward.
    fn time_of(&mut self, event: &Arc<Event>, earliest: u64) -> Result<u64> {
        let mut time = earliest;
        if let Some(reference) = &self.reference {
            let milliseconds = event.milliseconds_since(&reference.event)?;
            let interval = (f64::from(milliseconds) * 1e6) as i64;
            let measured = reference.time.saturating_add_signed(interval);
            if measured >= earliest && interval.unsigned_abs() <= PRECISE_INTERVAL {
                return Ok(measured);
            }
            time = measured.max(earliest);
        }
        self.reference = Some(Reference {
            event: event.clone(),
            time,
        });
        Ok(time)
    }

    /// Reads both clocks at once, by watching an idle stream reach an event. It gives up rather
    /// than wait for other streams.
    fn calibrate(&mut self, context: &Context) -> Result {
        let options = StreamOptions {
            priority: Priority::Highest,
            joins_default_stream: false,
        };
        let idle_stream = Stream::new(context, options)?;
        let mut shortest = LONGEST_CALIBRATION;
        for _ in 0..CALIBRATION_ATTEMPTS {
            let event = Event::new(context, EventKind::Timed)?;
            let before = host_clock();
            idle_stream.record(&event)?;
            while !event.is_complete()? && host_clock() - before < shortest {}
            let after = host_clock();
            if after - before < shortest {
                shortest = after - before;
                let time = after.max(self.latest_end);
                self.reference = Some(Reference {
                    event: Arc::new(event),
                    time,
                });
                self.last_calibration = Some(after);
            }
        }
        Ok(())
    }
}
