//! Reads a stored trace of any format and version, one record at a time.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use ur_trace::record::{Record, VERSION};

const LONGEST_LINE: u64 = 16 << 20;

pub struct Trace {
    pub path: PathBuf,
    reader: BufReader<File>,
    records: u64,
    /// Lines that are no records, such as a program's own output or a line that was cut short.
    others: u64,
}

#[derive(Deserialize)]
struct Event {
    args: Record,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<u32>,
    args: Option<Box<Self>>,
}

impl Trace {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            reader: BufReader::new(file),
            records: 0,
            others: 0,
        })
    }

    fn read(&mut self) -> Result<Option<Record>> {
        let mut bytes = Vec::new();
        while self
            .reader
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut bytes)?
            > 0
        {
            ensure!(
                (bytes.len() as u64) < LONGEST_LINE,
                "a line is longer than {} MiB, so it is no trace",
                LONGEST_LINE >> 20
            );
            if let Some(record) = self.parse(
                String::from_utf8_lossy(&bytes)
                    .trim_start_matches('\u{feff}')
                    .trim(),
            )? {
                self.records += 1;
                return Ok(Some(record));
            }
            bytes.clear();
        }
        ensure!(
            self.records > 0 || self.others == 0,
            "it holds no calls; is it a trace?"
        );
        if self.others > 0 {
            eprintln!(
                "urtrace: {}: skipped {} lines that are no whole records",
                self.path.display(),
                self.others
            );
        }
        Ok(None)
    }

    fn parse(&mut self, line: &str) -> Result<Option<Record>> {
        let object = line.trim_start_matches(['[', ',']);
        let record = serde_json::from_str(object)
            .or_else(|_| serde_json::from_str(object).map(|event: Event| event.args));
        if let Some(record) = record
            .ok()
            .filter(|record| record.version <= VERSION)
            .or_else(|| from_text(line))
        {
            return Ok(Some(record));
        }
        match serde_json::from_str::<Versioned>(object)
            .map(|object| object.version.or_else(|| object.args?.version))
        {
            Ok(Some(version)) if version > VERSION => {
                bail!("it has format version {version}; use a later urtrace")
            }
            Ok(_) if object.contains("\"ph\"") => {}
            // Notes, log lines, and the layer's announcements.
            _ if ["", "]"].contains(&line)
                || line.starts_with(['.', '<'])
                || (line.starts_with("---> ") && !line.contains('(')) => {}
            _ => self.others += 1,
        }
        Ok(None)
    }
}

/// Text has no times but, with profiling, the duration. The tracing layer's lines are read too.
fn from_text(line: &str) -> Option<Record> {
    static CALL: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
        regex_lite::Regex::new(r#"^(\w+);(?: \(([\d.]+) ([num]?s)\))?(?: //|$)"#)
            .expect("the pattern is right")
    });
    let (function, rest) = line
        .strip_prefix("---> ")
        .or(line.strip_prefix("<--- "))?
        .split_once('(')?;
    let end = CALL.captures(&rest[result_at(rest)?..])?;
    let unit = [("us", 1e3), ("ms", 1e6), ("s", 1e9)]
        .into_iter()
        .find(|unit| end.get(3).is_some_and(|name| name.as_str() == unit.0));
    let mut record = Record::default();
    (record.function, record.result) = (function.to_owned().into(), Some(end[1].to_owned().into()));
    record.duration_ns =
        end.get(2)
            .and_then(|figure| figure.as_str().parse::<f64>().ok())
            .map_or(0.0, |figure| figure * unit.map_or(1.0, |unit| unit.1)) as u64;
    Some(record)
}

/// Where the result starts: after the first `) -> ` that is in no string.
fn result_at(text: &str) -> Option<usize> {
    let (mut is_quoted, mut bytes) = (false, text.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b')' if !is_quoted && text[at..].starts_with(") -> ") => return Some(at + 5),
            _ => {}
        }
    }
    None
}

impl Iterator for Trace {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read()
            .with_context(|| self.path.display().to_string())
            .transpose()
    }
}
