//! Records as a timeline in the Trace Event Format, which Perfetto opens.
//!
//! A call is a slice on its thread's track, and device work is a slice on a track of its queue,
//! with an arrow from the one to the other. Each event is one line and carries its whole record, so
//! that `urtrace` can read a timeline back line by line.

use crate::record::{Kind, Record};
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The first line. Every later event starts with its comma, so a timeline that a crash cut short
/// still loads.
pub const START: &str =
    "[{\"ph\":\"M\",\"name\":\"ur_trace\",\"pid\":0,\"tid\":0,\"args\":{\"version\":1}}\n";
/// The last line.
pub const END: &str = "]\n";

/// At this many tracks, all are forgotten and their names are written again, which bounds memory.
const MOST_NAMED_TRACKS: usize = 1 << 16;

/// Turns records into events, and remembers which tracks it has named.
pub struct Timeline {
    /// The time that is shown as 0. A viewer's numbers cannot hold nanoseconds since 1970.
    origin_ns: u64,
    named_tracks: Mutex<HashSet<Track>>,
}

/// A row of the viewer. The format knows only processes and threads, so a queue poses as a thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Track {
    pid: u32,
    tid: u32,
}

impl Track {
    fn of(record: &Record) -> Self {
        let pid = match record.rank {
            // Ranks on different machines may have the same process id.
            Some(rank) => made_up_id((rank, record.process)),
            None => record.process,
        };
        let tid = match &record.queue {
            Some(queue) => made_up_id((pid, queue, record.lane)),
            None => record.thread,
        };
        Self { pid, tid }
    }
}

/// A number for a track or a process, above the ids that Linux gives and below 2^31.
fn made_up_id(identity: impl Hash) -> u32 {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    (1 << 30) | (hasher.finish() as u32 >> 2)
}

fn microseconds(nanoseconds: u64) -> String {
    format!("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000)
}

impl Timeline {
    /// A timeline that starts at this many nanoseconds since 1970.
    pub fn new(origin_ns: u64) -> Self {
        Self {
            origin_ns,
            named_tracks: Mutex::default(),
        }
    }

    /// The lines for one record: its track's names if they are new, its slice, and its end of an
    /// arrow.
    pub fn events(&self, record: &Record) -> String {
        let track = Track::of(record);
        let start = microseconds(record.time_ns.saturating_sub(self.origin_ns));
        let place = format!(r#""pid":{},"tid":{},"ts":{start}"#, track.pid, track.tid);

        let mut lines = String::new();
        let phase = if record.kind == Kind::Unfinished {
            // These lines are taken back when the call returns, so they cannot name the track.
            r#""ph":"B""#.into()
        } else {
            if self.is_new(track) {
                lines = name_events(record, track);
            }
            format!(r#""ph":"X","dur":{}"#, microseconds(record.duration_ns))
        };
        let name = json!(record.title());
        let category = json!(record.kind);
        let args = record.to_json();
        lines +=
            &format!(",{{{phase},\"name\":{name},\"cat\":{category},{place},\"args\":{args}}}\n");

        if let Some(flow) = record.flow {
            // An arrow starts at the call, and finishes at the slice that encloses its other end.
            let phase = if record.kind.is_on_device() {
                r#""ph":"f","bp":"e""#
            } else {
                r#""ph":"s""#
            };
            // Each process counts its own flows, but the viewer has one set of ids for all.
            let id = (u64::from(track.pid) << 32) ^ flow;
            lines += &format!(
                ",{{{phase},\"name\":\"enqueue\",\"cat\":\"flow\",\"id\":\"{id:#x}\",{place}}}\n"
            );
        }
        lines
    }

    /// Whether the track has no name yet. It then counts as named.
    fn is_new(&self, track: Track) -> bool {
        let mut named_tracks = self.named_tracks.lock();
        if named_tracks.len() == MOST_NAMED_TRACKS {
            named_tracks.clear();
        }
        named_tracks.insert(track)
    }
}

/// The events that name a track and its process.
fn name_events(record: &Record, track: Track) -> String {
    let process_name = match record.rank {
        Some(rank) => format!("rank {rank}"),
        None => format!("process {}", record.process),
    };
    let track_name = match (&record.queue, record.lane) {
        (None, _) => format!("thread {}", record.thread),
        (Some(queue), None | Some(0)) => queue.clone(),
        (Some(queue), Some(lane)) => format!("{queue}, lane {}", u64::from(lane) + 1),
    };
    let Track { pid, tid } = track;
    let event = |kind: &str, name: String| {
        let args = json!({"name": name});
        json!({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args})
    };
    let process_event = event("process_name", process_name);
    let track_event = event("thread_name", track_name);
    format!(",{process_event}\n,{track_event}\n")
}
