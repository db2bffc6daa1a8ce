//! `urtrace merge`: joins the traces of several processes by time.
//!
//! Each trace is already in the order in which its calls ended. So the merge holds only the next
//! record of each, and always writes the one that ends first, whatever the size of the files.

use crate::stored::Trace;
use anyhow::{Context, Result, ensure};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};
use ur_api::setting::choose;
use ur_trace::chrome::{self, Timeline};
use ur_trace::record::Record;

/// The timeline starts this long before the first record, to leave room for a call that began
/// earlier and ended later.
const LEAD_NS: u64 = 1_000_000_000;

/// More traces than this are merged in groups first, since a process can open only so many files.
const MOST_OPEN: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Write here instead of to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// chrome, or json for an object a line
    #[arg(long, default_value = "chrome", value_parser = Format::parse)]
    format: Format,
}

#[derive(Clone, Copy)]
enum Format {
    Chrome,
    Json,
}

impl Format {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &[("chrome", Self::Chrome), ("json", Self::Json)])
    }
}

pub fn run(options: &Options) -> Result<()> {
    // Every input is opened and read from before the output is, so a mistake destroys no file.
    let mut files = options.files.clone();
    let mut groups = Vec::new();
    while files.len() > MOST_OPEN {
        groups = files
            .chunks(MOST_OPEN)
            .map(merge_group)
            .collect::<Result<_>>()?;
        files = groups.iter().map(|group| group.to_path_buf()).collect();
    }
    let merged = Merged::open(&files)?;
    // Open files outlive their names, so nothing is left behind if the tool is stopped.
    drop(groups);
    let out: Box<dyn Write> = match &options.output {
        Some(path) => Box::new(create_output(path, &options.files)?),
        None => Box::new(std::io::stdout().lock()),
    };
    write(merged, options.format, &mut BufWriter::new(out))
}

fn merge_group(files: &[PathBuf]) -> Result<TempPath> {
    let merged = Merged::open(files)?;
    let group = NamedTempFile::new().context("cannot make a temporary file; set TMPDIR")?;
    write(merged, Format::Json, &mut BufWriter::new(&group))?;
    Ok(group.into_temp_path())
}

fn create_output(path: &Path, inputs: &[PathBuf]) -> Result<File> {
    if let Ok(existing) = path.canonicalize() {
        let is_same_file =
            |input: &PathBuf| input.canonicalize().is_ok_and(|input| input == existing);
        ensure!(
            !inputs.iter().any(is_same_file),
            "{} is one of the traces to merge; choose another name",
            path.display()
        );
    }
    File::create(path).with_context(|| format!("cannot write to {}", path.display()))
}

fn write(mut merged: Merged, format: Format, out: &mut impl Write) -> Result<()> {
    match format {
        Format::Chrome => {
            let timeline = Timeline::new(merged.earliest_start_ns().saturating_sub(LEAD_NS));
            out.write_all(chrome::START.as_bytes())?;
            while let Some(record) = merged.next_record()? {
                out.write_all(timeline.events(&record).as_bytes())?;
            }
            out.write_all(chrome::END.as_bytes())?;
        }
        Format::Json => {
            while let Some(record) = merged.next_record()? {
                writeln!(out, "{}", record.to_json())?;
            }
        }
    }
    Ok(out.flush()?)
}

struct Merged {
    traces: Vec<Trace>,
    /// The next record of each trace, or `None` once it has ended.
    heads: Vec<Option<Record>>,
    /// One entry for each head, the earliest on top.
    order: BinaryHeap<Reverse<HeadKey>>,
}

/// The order of the fields is the order of the merge.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HeadKey {
    end_ns: u64,
    trace_index: usize,
}

impl Merged {
    fn open(files: &[PathBuf]) -> Result<Self> {
        let traces = files.iter().map(|file| Trace::open(file));
        let mut merged = Self {
            traces: traces.collect::<Result<_>>()?,
            heads: vec![None; files.len()],
            order: BinaryHeap::new(),
        };
        for trace_index in 0..files.len() {
            merged.read_head(trace_index)?;
        }
        Ok(merged)
    }

    fn earliest_start_ns(&self) -> u64 {
        let starts = self.heads.iter().flatten().map(|record| record.time_ns);
        starts.min().unwrap_or(0)
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        let Some(Reverse(HeadKey { trace_index, .. })) = self.order.pop() else {
            return Ok(None);
        };
        let record = self.heads[trace_index].take();
        self.read_head(trace_index)?;
        Ok(record)
    }

    fn read_head(&mut self, trace_index: usize) -> Result<()> {
        let trace = &mut self.traces[trace_index];
        let Some(record) = trace.next_record()? else {
            return Ok(());
        };
        ensure!(
            record.version != 0,
            "{} is text, which has no times; trace with --format json or chrome",
            trace.path.display()
        );
        let end_ns = record.end_ns();
        self.order.push(Reverse(HeadKey {
            end_ns,
            trace_index,
        }));
        self.heads[trace_index] = Some(record);
        Ok(())
    }
}
