//! The summary of a running process, with a draft that is shown if the process is killed.
//!
//! A record only rewrites the figures of its own row in the draft. The whole is written again, in
//! order and with true shares, when a row is new or its table's time has grown by a hundredth.

use super::{Entry, Subject, Summary, line};
use crate::sink::{AREA_BYTES, Sink};
use std::collections::HashMap;
use std::ops::Range;

/// A draft cuts longer names, so that it has room for more rows.
const MOST_NAME_BYTES: usize = 200;
/// This much of the draft is kept free for the later tables, and for saying that rows are missing.
const RESERVED_BYTES: usize = 2048;

#[derive(Default)]
pub struct LiveSummary {
    summary: Summary,
    /// One for each subject, in their order.
    drafted: [Drafted; Subject::ALL.len()],
    is_finished: bool,
}

/// A table as the draft has it.
#[derive(Default)]
struct Drafted {
    /// Where the figures of each row lie. A row that did not fit has an empty range.
    places: HashMap<String, Range<usize>>,
    nanoseconds: u64,
}

impl LiveSummary {
    pub fn add(&mut self, entry: &Entry, sink: &Sink) {
        if self.is_finished {
            return;
        }
        let table = &mut self.summary.tables[entry.subject as usize];
        let drafted = &self.drafted[entry.subject as usize];
        let name = table.add(entry);
        let figures = table.figures(entry.subject, name);
        let has_grown = table.nanoseconds - drafted.nanoseconds > drafted.nanoseconds / 100;
        match drafted.places.get(name) {
            Some(place) if !has_grown && place.is_empty() => {}
            Some(place) if !has_grown && place.len() == figures.len() => {
                sink.amend_draft(place.start, figures.as_bytes());
            }
            _ => sink.set_draft(self.draft().as_bytes()),
        }
    }

    fn draft(&mut self) -> String {
        let mut text = String::new();
        for (subject, table) in self.summary.shown_tables() {
            let drafted = &mut self.drafted[subject as usize];
            drafted.nanoseconds = table.nanoseconds;
            text += "\n";
            text += &subject.heading();
            let reserved = RESERVED_BYTES * (Subject::ALL.len() - subject as usize);
            let mut missing_rows = 0;
            for name in table.names() {
                let mut place = 0..0;
                if text.len() + reserved < AREA_BYTES {
                    let figures = table.figures(subject, name);
                    place = text.len()..text.len() + figures.len();
                    text += &line(&figures, &name[..name.floor_char_boundary(MOST_NAME_BYTES)]);
                } else {
                    missing_rows += 1;
                }
                drafted.places.insert(name.into(), place);
            }
            if missing_rows != 0 {
                text += &format!("{missing_rows} more rows are lost, as the process was killed\n");
            }
        }
        text
    }

    /// Writes the whole summary in place of the draft.
    pub fn finish(&mut self, sink: &Sink) {
        self.is_finished = true;
        sink.write(format!("\n{}", self.summary).as_bytes());
        sink.set_draft(b"");
    }
}
