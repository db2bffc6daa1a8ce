//! Reads a stored trace of any format and version, one record at a time.
//!
//! Each of the file's [`Pieces`] is tried as JSON, as a timeline's event and as text. A trace may
//! be mixed with the program's own output, or be cut short by a crash. Such lines are counted and
//! skipped.

use crate::pieces::Pieces;
use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use serde::Deserialize;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use ur_trace::record::{Record, VERSION};

pub struct Trace {
    pub path: PathBuf,
    pieces: Pieces,
    record_count: u64,
    foreign_line_count: u64,
}

enum Line {
    Record(Box<Record>),
    /// Something else that the tracer writes, such as a log line or the name of a track.
    Decoration,
    /// The program's own output, or a record that was cut short.
    Foreign,
}

impl Trace {
    pub fn open(path: &Path) -> Result<Self> {
        let pieces = File::open(path).and_then(Pieces::of);
        Ok(Self {
            path: path.into(),
            pieces: pieces.with_context(|| format!("cannot read {}", path.display()))?,
            record_count: 0,
            foreign_line_count: 0,
        })
    }

    /// The next record. At the end of the file it says on stderr how many lines were foreign.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        self.read_record()
            .with_context(|| self.path.display().to_string())
    }

    fn read_record(&mut self) -> Result<Option<Record>> {
        while let Some(line) = self.pieces.next()? {
            match parse_line(&line)? {
                Line::Record(record) => {
                    self.record_count += 1;
                    return Ok(Some(*record));
                }
                Line::Decoration => {}
                Line::Foreign => self.foreign_line_count += 1,
            }
        }
        if self.foreign_line_count > 0 {
            ensure!(self.record_count > 0, "it holds no calls; is it a trace?");
            crate::tell(&format!(
                "{}: skipped {} lines that are no whole records",
                self.path.display(),
                self.foreign_line_count
            ));
        }
        Ok(None)
    }
}

/// A timeline's event that has a record.
#[derive(Deserialize)]
struct Event {
    args: Record,
}

/// What can be read of a record or an event of any version.
#[derive(Deserialize)]
struct AnyObject {
    version: Option<u32>,
    args: Option<Box<Self>>,
}

fn parse_line(line: &str) -> Result<Line> {
    // In a timeline, the first line starts with a bracket and each later one with a comma.
    let json = line.trim_start_matches(['[', ',']);
    if let Some(record) = record_from_json(json).or_else(|| record_from_text(line)) {
        return Ok(Line::Record(Box::new(record)));
    }
    if let Ok(object) = serde_json::from_str::<AnyObject>(json) {
        if let Some(version) = object.version.or_else(|| object.args?.version) {
            ensure!(
                version <= VERSION,
                "it has format version {version}; use a later urtrace"
            );
        }
        // Every event of a timeline has a phase.
        if json.contains("\"ph\"") {
            return Ok(Line::Decoration);
        }
    }
    let is_timeline_end = line == "]";
    let is_note_or_log = line.starts_with(['.', '<']);
    // The tracing layer announces a call by its name alone.
    let is_announcement = line.starts_with("---> ") && !line.contains('(');
    if line.is_empty() || is_timeline_end || is_note_or_log || is_announcement {
        Ok(Line::Decoration)
    } else {
        Ok(Line::Foreign)
    }
}

fn record_from_json(json: &str) -> Option<Record> {
    let record = match serde_json::from_str::<Record>(json) {
        Ok(record) => record,
        Err(_) => serde_json::from_str::<Event>(json).ok()?.args,
    };
    (record.version <= VERSION).then_some(record)
}

/// Text has no times but, with profiling, the duration. The tracing layer's lines are read too.
fn record_from_text(line: &str) -> Option<Record> {
    static OUTCOME: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(?<result>\w+);(?: \((?<figure>[\d.]+) (?<unit>[num]?s)\))?(?: //(?<probe> probe:)?|$)";
        Regex::new(pattern).expect("the pattern is right")
    });
    let call = line.strip_prefix("---> ").or(line.strip_prefix("<--- "))?;
    let (function, arguments_onward) = call.split_once('(')?;
    let outcome = OUTCOME.captures(after_arguments(arguments_onward)?)?;

    let mut record = Record::default();
    record.function = function.to_owned().into();
    record.result = Some(outcome["result"].to_owned().into());
    record.probe = outcome.name("probe").is_some();
    if let Some(figure) = outcome.name("figure")
        && let Ok(figure) = figure.as_str().parse::<f64>()
    {
        let unit_ns = match &outcome["unit"] {
            "s" => 1e9,
            "ms" => 1e6,
            "us" => 1e3,
            _ => 1.0,
        };
        record.duration_ns = (figure * unit_ns) as u64;
    }
    Some(record)
}

/// What follows the first `) -> ` that is in no string.
fn after_arguments(text: &str) -> Option<&str> {
    let mut is_in_string = false;
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'\\' => {
                // The escaped byte may be a quote.
                bytes.next();
            }
            b'"' => is_in_string = !is_in_string,
            b')' if !is_in_string => {
                if let Some(rest) = text[index..].strip_prefix(") -> ") {
                    return Some(rest);
                }
            }
            _ => {}
        }
    }
    None
}
