//! Turns flags into the tracer's variables, and hands over to `urrun`.
//!
//! Each value is checked here by the tracer's own parser, because inside the program a mistake
//! would be only a warning. A flag that is not given leaves its variable as the user has set it.

use crate::trace_file;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use ur_trace::settings::{self, Format};

#[derive(clap::Args)]
pub struct Options {
    /// text, json (an object a line), chrome (a timeline for Perfetto) or summary
    #[arg(long, value_parser = checked_by(Format::parse))]
    format: Option<String>,
    /// The same as --format chrome, as in upstream's urtrace
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write to this file, replacing it. %p is the process id and %r the MPI or Slurm rank
    #[arg(long, short = 'o', group = "destination")]
    file: Option<PathBuf>,
    /// Write to stdout
    #[arg(long, group = "destination")]
    stdout: bool,
    /// Write to stderr, the default
    #[arg(long, group = "destination")]
    stderr: bool,
    /// Names or patterns such as 'urEnqueue*,!*Fill', 'failures' for failed calls only, and
    /// 'probes' to add the failures that libsycl expects
    #[arg(long, value_parser = checked_by(settings::check_filter), allow_hyphen_values = true)]
    filter: Option<String>,
    /// Print only when a call fails, and then the N calls before it too
    #[arg(long, value_name = "N", value_parser = checked_by(settings::parse_last))]
    #[arg(conflicts_with_all = ["format", "json"])]
    last: Option<String>,
    /// Add each call's duration to text, and device work to json
    #[arg(long)]
    profiling: bool,
    /// For --profiling: ns, us, ms, s or auto
    #[arg(long, value_name = "UNIT", value_parser = checked_by(parse_time_unit))]
    time_unit: Option<String>,
    /// Leave out the arguments
    #[arg(long)]
    no_args: bool,
    /// Also print a line when each call begins
    #[arg(long)]
    print_begin: bool,
    /// Accepted for upstream's sake: no line is ever held back
    #[arg(long, value_name = "LEVEL")]
    flush: Option<String>,
    /// Also show the search for adapters, the logs, and libsycl's probes
    #[arg(long)]
    debug: bool,
    /// Use only this adapter, by name or path; may be repeated
    #[arg(long)]
    adapter: Vec<OsString>,
    /// Look for adapters here first; may be repeated
    #[arg(long, value_name = "FOLDER")]
    libpath: Vec<OsString>,
    /// The oneAPI release of a program that has no libsycl to tell it, as for urrun
    #[arg(long, value_name = "RELEASE")]
    oneapi: Option<String>,
    #[arg(trailing_var_arg = true, required = true)]
    command: Vec<OsString>,
}

/// A parser for clap that checks a value as the tracer will, and keeps its text.
fn checked_by<T>(
    parse: fn(&str) -> Result<T, String>,
) -> impl Fn(&str) -> Result<String, String> + Clone {
    move |text| {
        parse(text)?;
        Ok(text.into())
    }
}

fn parse_time_unit(unit: &str) -> Result<settings::Options, String> {
    settings::Options::parse(&format!("time-unit={unit}"))
}

impl Options {
    /// The value for `UR_TRACE_FORMAT`.
    fn format(&self) -> Option<String> {
        if self.json {
            Some("chrome".into())
        } else {
            self.format.clone()
        }
    }

    /// The value for `UR_TRACE_FILE`. It is empty for stderr, to override what the user has set.
    fn destination(&self) -> Result<Option<PathBuf>> {
        Ok(match &self.file {
            Some(name) if name == "-" => Some("-".into()),
            Some(pattern) => Some(trace_file::absolute(pattern)?),
            None if self.stdout => Some("-".into()),
            None if self.stderr => Some(PathBuf::new()),
            None => None,
        })
    }

    /// The entries of `UR_TRACE_OPTIONS`.
    fn details(&self) -> Vec<String> {
        let mut details = Vec::new();
        if self.no_args {
            details.push("no-args".into());
        }
        if self.print_begin {
            details.push("print-begin".into());
        }
        if self.profiling {
            details.push("profiling".into());
        }
        if let Some(unit) = &self.time_unit {
            details.push(format!("time-unit={unit}"));
        }
        details
    }
}

fn comma_list(entries: &[impl AsRef<OsStr>]) -> Option<OsString> {
    let entries: Vec<_> = entries.iter().map(AsRef::as_ref).collect();
    (!entries.is_empty()).then(|| entries.join(OsStr::new(",")))
}

/// Returns only if `urrun` cannot be started.
pub fn run(options: Options) -> Result<()> {
    let urrun = std::env::current_exe()?.with_file_name("urrun");
    let mut command = Command::new(&urrun);
    command.env("UR_TRACE", if options.debug { "-1" } else { "2" });
    let destination = options.destination()?;
    if let Some(pattern) = &destination
        && pattern.is_absolute()
        && let Some(start_ns) = trace_file::clear(pattern)?
    {
        command.env(settings::REPLACE_BEFORE, start_ns.to_string());
    }
    let variables = [
        ("UR_TRACE_FORMAT", options.format().map(OsString::from)),
        ("UR_TRACE_FILE", destination.map(OsString::from)),
        ("UR_TRACE_OPTIONS", comma_list(&options.details())),
        ("UR_TRACE_FILTER", options.filter.map(OsString::from)),
        ("UR_TRACE_LAST", options.last.map(OsString::from)),
        ("UR_ADAPTERS_FORCE_LOAD", comma_list(&options.adapter)),
        ("UR_ADAPTERS_SEARCH_PATH", comma_list(&options.libpath)),
    ];
    for (name, value) in variables {
        if let Some(value) = value {
            command.env(name, value);
        }
    }
    if let Some(release) = options.oneapi {
        command.arg(format!("--oneapi={release}"));
    }
    command.arg("--").args(options.command);
    Err(command.exec()).with_context(|| format!("cannot run {}", urrun.display()))
}
