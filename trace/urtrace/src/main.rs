//! `urtrace`: runs a program with tracing on, and reads stored traces.
//!
//! The tracing itself happens inside the program, in `ur-trace`. This tool only sets its variables,
//! and afterwards merges or adds up the files that it wrote.

mod launch;
mod merge;
mod pieces;
mod stored;
mod trace_file;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use stored::Trace;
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

fn main() -> ExitCode {
    let options = Options::parse();
    // Like any filter, the tool ends quietly when its reader does.
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let outcome = match options.task {
        None => launch::run(options.launch),
        Some(Task::Merge(options)) => merge::run(&options),
        Some(Task::Summary { files }) => summarize(&files),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn summarize(files: &[PathBuf]) -> Result<()> {
    let mut summary = Summary::default();
    for file in files {
        let mut trace = Trace::open(file)?;
        while let Some(record) = trace.next_record()? {
            summary.add(&record);
        }
    }
    write!(io::stdout(), "{summary}").context("cannot print the summary")
}

/// If stderr fails, there is nowhere left to say so.
fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "urtrace: {message}");
}
