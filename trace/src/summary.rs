//! Records added up into tables: one of calls, one of kernels and one of copies.
//!
//! The records may come from a stored file of any size and content, so the number of rows is
//! bounded and the sums saturate.

use crate::record::{Kind, Record};
use crate::time_unit::TimeUnit;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

/// Further names in one table are added up as one.
const MOST_ROWS: usize = 4096;

/// The totals of all records with one name. There is at least one.
#[derive(Default)]
struct Row {
    count: u64,
    errors: u64,
    nanoseconds: u64,
    bytes: u64,
}

impl Row {
    fn total_time(&self) -> String {
        duration(self.nanoseconds, None)
    }

    fn mean_time(&self) -> String {
        duration(self.nanoseconds / self.count, None)
    }
}

type Table = BTreeMap<String, Row>;

/// The totals of a trace, which display as tables.
#[derive(Default)]
pub struct Summary {
    calls: Table,
    kernels: Table,
    copies: Table,
}

impl Summary {
    /// Counts a record, unless it is of a call that had not returned.
    pub fn add(&mut self, record: &Record) {
        let table = match record.kind {
            Kind::Call => &mut self.calls,
            Kind::Kernel | Kind::Commands => &mut self.kernels,
            Kind::Copy | Kind::Fill => &mut self.copies,
            Kind::Unfinished => return,
        };
        let mut name = record.title();
        if table.len() >= MOST_ROWS && !table.contains_key(name) {
            name = "(others)";
        }
        let row = table.entry(name.into()).or_default();
        row.count += 1;
        if let Some(result) = &record.result
            && result != "UR_RESULT_SUCCESS"
        {
            row.errors += 1;
        }
        row.nanoseconds = row.nanoseconds.saturating_add(record.duration_ns);
        row.bytes = row.bytes.saturating_add(record.bytes.unwrap_or(0));
    }

    fn write_calls(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_line(out, ["calls", "errors", "time", "mean"], "function")?;
        write_rows(out, &self.calls, |row| {
            let errors = row.errors.to_string();
            [
                row.count.to_string(),
                errors,
                row.total_time(),
                row.mean_time(),
            ]
        })
    }

    fn write_kernels(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let all: f64 = self
            .kernels
            .values()
            .map(|row| row.nanoseconds as f64)
            .sum();
        write_line(out, ["launches", "share", "device time", "mean"], "kernel")?;
        write_rows(out, &self.kernels, |row| {
            let share = format!("{:.1}%", 100.0 * row.nanoseconds as f64 / all.max(1.0));
            [
                row.count.to_string(),
                share,
                row.total_time(),
                row.mean_time(),
            ]
        })
    }

    fn write_copies(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_line(out, ["copies", "bytes", "device time", "rate"], "direction")?;
        write_rows(out, &self.copies, |row| {
            let bytes_per_nanosecond = row.bytes as f64 / row.nanoseconds.max(1) as f64;
            let rate = format!("{bytes_per_nanosecond:.2} GB/s");
            [
                row.count.to_string(),
                row.bytes.to_string(),
                row.total_time(),
                rate,
            ]
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write_calls(out)?;
        if !self.kernels.is_empty() {
            writeln!(out)?;
            self.write_kernels(out)?;
        }
        if !self.copies.is_empty() {
            writeln!(out)?;
            self.write_copies(out)?;
        }
        Ok(())
    }
}

/// Shows a duration in the given unit, or else in the one that fits it.
pub(crate) fn duration(nanoseconds: u64, unit: Option<TimeUnit>) -> String {
    let unit = unit.unwrap_or_else(|| TimeUnit::fitting(nanoseconds));
    unit.show(nanoseconds)
}

/// Writes the rows that took longest first.
fn write_rows(
    out: &mut fmt::Formatter,
    table: &Table,
    cells: impl Fn(&Row) -> [String; 4],
) -> fmt::Result {
    let mut rows: Vec<_> = table.iter().collect();
    rows.sort_by_key(|(_, row)| Reverse(row.nanoseconds));
    for (name, row) in rows {
        // A name comes from the program, and must not steer the terminal.
        write_line(out, cells(row), &name.replace(char::is_control, "\u{fffd}"))?;
    }
    Ok(())
}

/// The name comes last, since a kernel's may be very long.
fn write_line(out: &mut fmt::Formatter, cells: [impl fmt::Display; 4], name: &str) -> fmt::Result {
    let [count, second, time, fourth] = cells;
    writeln!(
        out,
        "{count:>10} {second:>12} {time:>12} {fourth:>12}  {name}"
    )
}
