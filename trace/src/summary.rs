//! Records added up into tables: one of calls, one of kernels and one of copies.
//!
//! The records may come from a stored file of any size and content, so the number of rows is
//! bounded and the sums saturate.

mod live;

pub(crate) use live::LiveSummary;

use crate::record::{Kind, Record};
use crate::time_unit::TimeUnit;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use ur_api::plugin::abi_stable::std_types::RStr;

/// Further names in one table are added up as one.
const MOST_ROWS: usize = 4096;

#[derive(Clone, Copy)]
#[repr(u8)]
enum Subject {
    Calls,
    Kernels,
    Copies,
}

impl Subject {
    const ALL: [Self; 3] = [Self::Calls, Self::Kernels, Self::Copies];

    fn heading(self) -> String {
        let (cells, name) = match self {
            Self::Calls => (["calls", "errors", "time", "mean"], "function"),
            Self::Kernels => (["launches", "share", "device time", "mean"], "kernel"),
            Self::Copies => (["copies", "bytes", "device time", "rate"], "direction"),
        };
        line(&align(cells), name)
    }
}

/// What a summary needs of a record. It crosses between libraries, in a port.
#[repr(C)]
pub(crate) struct Entry<'a> {
    subject: Subject,
    name: RStr<'a>,
    has_failed: bool,
    nanoseconds: u64,
    bytes: u64,
}

impl<'a> Entry<'a> {
    /// `None` for a call that had not returned.
    pub fn of(record: &'a Record) -> Option<Self> {
        let subject = match record.kind {
            Kind::Call => Subject::Calls,
            Kind::Kernel | Kind::Commands => Subject::Kernels,
            Kind::Copy | Kind::Fill => Subject::Copies,
            Kind::Unfinished => return None,
        };
        let result = record.result.as_deref();
        Some(Self {
            subject,
            name: record.title().into(),
            has_failed: !record.probe && result.is_some_and(|name| name != "UR_RESULT_SUCCESS"),
            nanoseconds: record.duration_ns,
            bytes: record.bytes.unwrap_or(0),
        })
    }
}

/// The totals of all records with one name. There is at least one.
#[derive(Default)]
struct Row {
    count: u64,
    errors: u64,
    nanoseconds: u64,
    bytes: u64,
}

#[derive(Default)]
struct Table {
    rows: BTreeMap<String, Row>,
    nanoseconds: u64,
}

impl Table {
    /// Returns the name of the row that the entry went into.
    fn add<'a>(&mut self, entry: &Entry<'a>) -> &'a str {
        let mut name = entry.name.as_str();
        if self.rows.len() >= MOST_ROWS && !self.rows.contains_key(name) {
            name = "(others)";
        }
        let row = self.rows.entry(name.into()).or_default();
        row.count += 1;
        row.errors += u64::from(entry.has_failed);
        row.nanoseconds = row.nanoseconds.saturating_add(entry.nanoseconds);
        row.bytes = row.bytes.saturating_add(entry.bytes);
        self.nanoseconds = self.nanoseconds.saturating_add(entry.nanoseconds);
        name
    }

    /// The names of the rows, with those that took longest first.
    fn names(&self) -> Vec<&str> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|(_, row)| Reverse(row.nanoseconds));
        rows.into_iter().map(|(name, _)| name.as_str()).collect()
    }

    /// A row's line up to its name.
    fn figures(&self, subject: Subject, name: &str) -> String {
        let row = &self.rows[name];
        let nanoseconds = row.nanoseconds as f64;
        let mean_time = || duration(row.nanoseconds / row.count, None);
        let (second, fourth) = match subject {
            Subject::Calls => (row.errors.to_string(), mean_time()),
            Subject::Kernels => {
                let share = nanoseconds / self.nanoseconds.max(1) as f64;
                (format!("{:.1}%", 100.0 * share), mean_time())
            }
            Subject::Copies => {
                let bytes_per_nanosecond = row.bytes as f64 / nanoseconds.max(1.0);
                let rate = format!("{bytes_per_nanosecond:.2} GB/s");
                (row.bytes.to_string(), rate)
            }
        };
        let total_time = duration(row.nanoseconds, None);
        align([row.count.to_string(), second, total_time, fourth])
    }
}

/// The totals of a trace, which display as tables.
#[derive(Default)]
pub struct Summary {
    /// One for each subject, in their order.
    tables: [Table; Subject::ALL.len()],
}

impl Summary {
    /// Counts a record, unless it is of a call that had not returned.
    pub fn add(&mut self, record: &Record) {
        if let Some(entry) = Entry::of(record) {
            self.tables[entry.subject as usize].add(&entry);
        }
    }

    /// The table of calls, and each other that has a row.
    fn shown_tables(&self) -> impl Iterator<Item = (Subject, &Table)> {
        let tables = Subject::ALL.into_iter().zip(&self.tables);
        tables
            .filter(|(subject, table)| matches!(subject, Subject::Calls) || !table.rows.is_empty())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, (subject, table)) in self.shown_tables().enumerate() {
            if index != 0 {
                writeln!(out)?;
            }
            out.write_str(&subject.heading())?;
            for name in table.names() {
                out.write_str(&line(&table.figures(subject, name), name))?;
            }
        }
        Ok(())
    }
}

/// Shows a duration in the given unit, or else in the one that fits it.
pub(crate) fn duration(nanoseconds: u64, unit: Option<TimeUnit>) -> String {
    let unit = unit.unwrap_or_else(|| TimeUnit::fitting(nanoseconds));
    unit.show(nanoseconds)
}

fn align(cells: [impl fmt::Display; 4]) -> String {
    let [count, second, time, fourth] = cells;
    format!("{count:>10} {second:>12} {time:>12} {fourth:>12}")
}

/// The name comes last, since a kernel's may be very long. It is the program's, and must not steer
/// the terminal.
fn line(figures: &str, name: &str) -> String {
    let name = name.replace(char::is_control, "\u{fffd}");
    format!("{figures}  {name}\n")
}
