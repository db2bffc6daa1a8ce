//! Records added up into tables.

use crate::record::{Kind, Record};
use std::collections::BTreeMap;
use std::fmt;

/// Further names in one table are added up as one.
const MOST_ROWS: usize = 4096;

#[derive(Default)]
struct Row {
    count: u64,
    errors: u64,
    nanoseconds: u64,
    bytes: u64,
}

type Table = BTreeMap<String, Row>;

#[derive(Default)]
pub struct Summary {
    calls: Table,
    kernels: Table,
    copies: Table,
}

impl Summary {
    pub fn add(&mut self, record: &Record) {
        let table = match record.kind {
            Kind::Call => &mut self.calls,
            Kind::Kernel | Kind::Commands => &mut self.kernels,
            Kind::Copy | Kind::Fill => &mut self.copies,
            Kind::Unfinished => return,
        };
        let name = record.name.as_deref().unwrap_or(&record.function);
        let name = if table.len() < MOST_ROWS || table.contains_key(name) {
            name
        } else {
            "(others)"
        };
        let row = table.entry(name.into()).or_default();
        row.count += 1;
        row.errors += u64::from(
            record
                .result
                .as_ref()
                .is_some_and(|result| result != "UR_RESULT_SUCCESS"),
        );
        row.nanoseconds = row.nanoseconds.saturating_add(record.duration_ns);
        row.bytes = row.bytes.saturating_add(record.bytes.unwrap_or(0));
    }
}

/// With the given unit's name and length, or else the largest that leaves a whole part.
pub(crate) fn duration(nanoseconds: u64, unit: Option<(&str, f64)>) -> String {
    let fitting = [("s", 1e9), ("ms", 1e6), ("us", 1e3)]
        .into_iter()
        .find(|unit| nanoseconds as f64 >= unit.1);
    match unit.or(fitting) {
        None | Some((_, 1.0)) => format!("{nanoseconds} ns"),
        Some((name, length)) => format!("{:.2} {name}", nanoseconds as f64 / length),
    }
}

/// The longest first. The name comes last, since a kernel's may be very long.
fn write_table(
    f: &mut fmt::Formatter,
    table: &Table,
    titles: [&str; 5],
    cells: impl Fn(&Row) -> [String; 4],
) -> fmt::Result {
    let mut line = |[a, b, c, d]: [&str; 4], name: &str| {
        writeln!(f, "{a:>10} {b:>12} {c:>12} {d:>12}  {name}")
    };
    let mut rows: Vec<_> = table.iter().collect();
    rows.sort_by_key(|(_, row)| std::cmp::Reverse(row.nanoseconds));
    line([titles[0], titles[1], titles[2], titles[3]], titles[4])?;
    rows.into_iter().try_for_each(|(name, row)| {
        line(
            cells(row).each_ref().map(String::as_str),
            &name.replace(char::is_control, "\u{fffd}"),
        )
    })
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (total, mean) = (
            |row: &Row| duration(row.nanoseconds, None),
            |row: &Row| duration(row.nanoseconds / row.count, None),
        );
        let calls = |row: &Row| {
            [
                row.count.to_string(),
                row.errors.to_string(),
                total(row),
                mean(row),
            ]
        };
        write_table(
            f,
            &self.calls,
            ["calls", "errors", "time", "mean", "function"],
            calls,
        )?;
        if !self.kernels.is_empty() {
            let all: f64 = self
                .kernels
                .values()
                .map(|row| row.nanoseconds as f64)
                .sum();
            let kernels = |row: &Row| {
                [
                    row.count.to_string(),
                    format!("{:.1}%", 100.0 * row.nanoseconds as f64 / all.max(1.0)),
                    total(row),
                    mean(row),
                ]
            };
            writeln!(f)?;
            write_table(
                f,
                &self.kernels,
                ["launches", "share", "device time", "mean", "kernel"],
                kernels,
            )?;
        }
        if !self.copies.is_empty() {
            let rate = |row: &Row| {
                format!(
                    "{:.2} GB/s",
                    row.bytes as f64 / row.nanoseconds.max(1) as f64
                )
            };
            let copies = |row: &Row| {
                [
                    row.count.to_string(),
                    row.bytes.to_string(),
                    total(row),
                    rate(row),
                ]
            };
            writeln!(f)?;
            write_table(
                f,
                &self.copies,
                ["copies", "bytes", "device time", "rate", "direction"],
                copies,
            )?;
        }
        Ok(())
    }
}
