//! `urtrace`: runs a program with tracing on, and reads stored traces.

mod launch;
mod merge;
mod stored;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::path::PathBuf;
use std::process::ExitCode;
use ur_trace::summary::Summary;

/// Runs a program as urrun does, and traces its Unified Runtime calls.
#[derive(Parser)]
#[command(
    name = "urtrace",
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true
)]
#[command(override_usage = "urtrace [OPTIONS] -- COMMAND...\n       urtrace merge|summary FILE...")]
struct Options {
    #[command(flatten)]
    launch: launch::Options,
    #[command(subcommand)]
    task: Option<Task>,
}

#[derive(Subcommand)]
enum Task {
    /// Join the json or chrome traces of several processes into one timeline
    Merge(merge::Options),
    /// Add up stored traces
    Summary {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
}

fn summarize(files: &[PathBuf]) -> Result<()> {
    let mut summary = Summary::default();
    for file in files {
        stored::Trace::open(file)?
            .try_for_each(|record| record.map(|record| summary.add(&record)))?;
    }
    print!("{summary}");
    Ok(())
}

fn main() -> ExitCode {
    let options = Options::parse();
    // SAFETY: like any filter, the tool ends quietly when its reader does.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let outcome = match options.task {
        None => launch::run(options.launch),
        Some(Task::Merge(options)) => merge::run(&options),
        Some(Task::Summary { files }) => summarize(&files),
    };
    outcome
        .inspect_err(|error| eprintln!("urtrace: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
