//! One queue's row on the timeline: its unfinished commands, and where its finished ones are drawn.
//!
//! A device's clock has an origin of its own, so each track estimates the offset to the host's. A
//! viewer cannot draw slices that overlap without nesting, so overlapping work goes into further lanes.

use crate::record::Record;
use std::collections::VecDeque;
use ur_api::ur_event_handle_t;

/// A smaller overlap is rounding in the device's timestamps.
const JITTER_NS: u64 = 2000;

/// A command that has been queued. The timer holds a reference to its event.
pub struct Waiting {
    pub event: ur_event_handle_t,
    /// Its start and duration are still those of the call that queued it.
    pub record: Record,
}

/// The moments of a command, in nanoseconds on the device's clock.
pub struct DeviceTimes {
    pub queued: u64,
    pub start: u64,
    pub end: u64,
}

#[derive(Default)]
pub struct Track {
    name: String,
    /// The program did not ask for profiling, so it is not told of it.
    pub hides_profiling: bool,
    pub is_released: bool,
    pub waiting: VecDeque<Waiting>,
    /// From the device's clock to the host's.
    offset_ns: i128,
    /// The end of the last work in each lane.
    lane_ends: Vec<u64>,
}

impl Track {
    /// Forgets all but the unfinished commands, whose events must still be released.
    pub fn restart(&mut self, name: String) {
        *self = Self {
            name,
            waiting: std::mem::take(&mut self.waiting),
            ..Self::default()
        };
    }

    /// Turns the record of a call into that of its finished work, on the host's clock.
    pub fn place(&mut self, call: Record, times: DeviceTimes) -> Record {
        // The command was queued during its call, which bounds the offset from both sides.
        let least_offset = i128::from(call.time_ns) - i128::from(times.queued);
        let most_offset = i128::from(call.end_ns()) - i128::from(times.queued);
        self.offset_ns = if self.lane_ends.is_empty() {
            least_offset
        } else {
            self.offset_ns.clamp(least_offset, most_offset)
        };
        let start = ((i128::from(times.start) + self.offset_ns) as u64).max(call.time_ns);
        let lane = self.free_lane(start);
        let time_ns = start.max(self.lane_ends[lane]);
        let duration_ns = times.end.saturating_sub(times.start);
        self.lane_ends[lane] = time_ns + duration_ns;
        Record {
            time_ns,
            duration_ns,
            queue: Some(self.name.clone()),
            lane: Some(lane as u32),
            ..call
        }
    }

    /// The first lane that is free at `start`, which may be a new one.
    fn free_lane(&mut self, start: u64) -> usize {
        let is_free = |&end: &u64| end <= start + JITTER_NS;
        if let Some(lane) = self.lane_ends.iter().position(is_free) {
            return lane;
        }
        self.lane_ends.push(0);
        self.lane_ends.len() - 1
    }
}
