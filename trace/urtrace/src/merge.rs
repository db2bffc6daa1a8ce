//! Joins traces by time, holding one record of each.

use crate::stored::Trace;
use anyhow::{Context, Result, ensure};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use ur_api::setting::choose;
use ur_trace::chrome::{END, START, Timeline};
use ur_trace::record::Record;

/// Room before the first record, for a call that began earlier and ended later.
const LEAD_NS: u64 = 1_000_000_000;

#[derive(clap::Args)]
pub struct Options {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Write here instead of to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// chrome, or json for an object a line
    #[arg(long = "format", value_name = "FORMAT", default_value = "chrome", action = clap::ArgAction::Set, value_parser = |text: &str| choose(text, &[("chrome", true), ("json", false)]))]
    is_timeline: bool,
}

fn next(trace: &mut Trace) -> Result<Option<Record>> {
    let record = trace.next().transpose()?;
    let has_times = record.as_ref().is_none_or(|record| record.version != 0);
    ensure!(
        has_times,
        "{} is text, which has no times; trace with --format json or chrome",
        trace.path.display()
    );
    Ok(record)
}

pub fn run(options: &Options) -> Result<()> {
    let mut traces = options
        .files
        .iter()
        .map(|file| Trace::open(file))
        .collect::<Result<Vec<_>>>()?;
    let heads = traces.iter_mut().map(next).collect::<Result<Vec<_>>>()?;
    let Some(output) = &options.output else {
        return join(traces, heads, options.is_timeline, std::io::stdout().lock());
    };
    let existing = output.canonicalize().ok();
    let is_input = existing.is_some()
        && options
            .files
            .iter()
            .any(|file| file.canonicalize().ok() == existing);
    ensure!(
        !is_input,
        "{} is one of the traces to merge; choose another name",
        output.display()
    );
    let file = std::fs::File::create(output)
        .with_context(|| format!("cannot write to {}", output.display()))?;
    join(traces, heads, options.is_timeline, file)
}

fn join(
    mut traces: Vec<Trace>,
    mut heads: Vec<Option<Record>>,
    is_timeline: bool,
    to: impl Write,
) -> Result<()> {
    let origin = heads
        .iter()
        .flatten()
        .map(|record| record.time_ns)
        .min()
        .unwrap_or(0)
        .saturating_sub(LEAD_NS);
    let (timeline, mut to) = (
        is_timeline.then(|| Timeline::new(origin)),
        BufWriter::new(to),
    );
    // A trace is written in the order in which its calls end.
    let turn = |heads: &[Option<Record>], index: usize| {
        Some(Reverse((heads[index].as_ref()?.end_ns(), index)))
    };
    let mut order: BinaryHeap<_> = (0..heads.len())
        .filter_map(|index| turn(&heads, index))
        .collect();
    to.write_all(if is_timeline { START } else { "" }.as_bytes())?;
    while let Some(Reverse((_, index))) = order.pop() {
        let record =
            std::mem::replace(&mut heads[index], next(&mut traces[index])?).unwrap_or_default();
        to.write_all(
            timeline
                .as_ref()
                .map_or_else(
                    || record.to_json() + "\n",
                    |timeline| timeline.events(&record),
                )
                .as_bytes(),
        )?;
        order.extend(turn(&heads, index));
    }
    to.write_all(if is_timeline { END } else { "" }.as_bytes())?;
    Ok(to.flush()?)
}
