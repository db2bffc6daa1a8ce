//! Records as a timeline in the Trace Event Format, which Perfetto opens. Each event is one line.

use crate::record::{Kind, Record};
use serde_json::json;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Every later event starts with its comma, so a timeline that a crash cut short still loads.
pub const START: &str =
    "[{\"ph\":\"M\",\"name\":\"ur_trace\",\"pid\":0,\"tid\":0,\"args\":{\"version\":1}}\n";
pub const END: &str = "]\n";

/// Beyond this many tracks, names are written again.
const MOST_REMEMBERED: usize = 1 << 16;

pub struct Timeline {
    /// The time that is shown as 0. A viewer's numbers cannot hold nanoseconds since 1970.
    origin_ns: u64,
    named: parking_lot::Mutex<HashSet<(u32, u32)>>,
}

/// A number for a track or a process, above the ids that Linux gives.
fn label(what: impl Hash) -> u32 {
    let mut hasher = DefaultHasher::new();
    what.hash(&mut hasher);
    1 << 30 | hasher.finish() as u32 >> 2
}

fn microseconds(nanoseconds: u64) -> String {
    format!("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000)
}

impl Timeline {
    pub fn new(origin_ns: u64) -> Self {
        Self {
            origin_ns,
            named: Default::default(),
        }
    }

    pub fn events(&self, record: &Record) -> String {
        // Ranks on different machines may have the same process id.
        let process = record
            .rank
            .map_or(record.process, |rank| label((rank, record.process)));
        let track = record
            .queue
            .as_ref()
            .map_or(record.thread, |queue| label((process, queue, record.lane)));
        let start = microseconds(record.time_ns.saturating_sub(self.origin_ns));
        let place = format!(r#""pid":{process},"tid":{track},"ts":{start}"#);
        let mut lines = if record.kind == Kind::Unfinished {
            String::new()
        } else {
            self.names(record, process, track)
        };
        let phase = match record.kind {
            Kind::Unfinished => r#""ph":"B""#.into(),
            _ => format!(r#""ph":"X","dur":{}"#, microseconds(record.duration_ns)),
        };
        let (name, category) = (
            json!(record.name.as_deref().unwrap_or(&record.function)),
            json!(record.kind),
        );
        lines += &format!(
            ",{{{phase},\"name\":{name},\"cat\":{category},{place},\"args\":{}}}\n",
            record.to_json()
        );
        if let Some(flow) = record.flow {
            let (phase, id) = (
                if record.kind.is_on_device() {
                    r#""f","bp":"e""#
                } else {
                    r#""s""#
                },
                u64::from(process) << 32 ^ flow,
            );
            lines += &format!(
                ",{{\"ph\":{phase},\"name\":\"enqueue\",\"cat\":\"flow\",\"id\":\"{id:#x}\",{place}}}\n"
            );
        }
        lines
    }

    /// Names a track and its process, the first time.
    fn names(&self, record: &Record, process: u32, track: u32) -> String {
        let mut named = self.named.lock();
        if named.len() == MOST_REMEMBERED {
            named.clear();
        }
        if !named.insert((process, track)) {
            return String::new();
        }
        let of_process = record
            .rank
            .map_or(format!("process {}", record.process), |rank| {
                format!("rank {rank}")
            });
        let of_track = match (&record.queue, record.lane) {
            (None, _) => format!("thread {}", record.thread),
            (Some(queue), Some(lane @ 1..)) => format!("{queue}, lane {}", u64::from(lane) + 1),
            (Some(queue), _) => queue.clone(),
        };
        let event = |(what, name)| {
            format!(
                ",{}\n",
                json!({"ph": "M", "name": what, "pid": process, "tid": track, "args": {"name": name}})
            )
        };
        [("process_name", of_process), ("thread_name", of_track)]
            .map(event)
            .concat()
    }
}
