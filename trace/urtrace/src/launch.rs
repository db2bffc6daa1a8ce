//! Turns flags into the tracer's variables, and hands over to `urrun`.

use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use ur_trace::settings::{self, Format};

/// Checks a value as the tracer will, and keeps its text.
macro_rules! checked {
    ($parse:expr) => {
        |text: &str| $parse(text).map(|_| text.to_owned())
    };
}

#[derive(clap::Args)]
pub struct Options {
    /// text, json (an object a line), chrome (a timeline for Perfetto) or summary
    #[arg(long, value_parser = checked!(Format::parse))]
    format: Option<String>,
    /// The same as --format chrome, as in upstream's urtrace
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write to this file, replacing it. %p is the process id and %r the MPI or Slurm rank
    #[arg(long, short = 'o', group = "destination")]
    file: Option<String>,
    /// Write to stdout
    #[arg(long, group = "destination")]
    stdout: bool,
    /// Write to stderr, the default
    #[arg(long, group = "destination")]
    stderr: bool,
    /// Names or patterns such as 'urEnqueue*,!*Fill', and 'failures' for failed calls only
    #[arg(long, value_parser = checked!(settings::check_filter), allow_hyphen_values = true)]
    filter: Option<String>,
    /// Print only when a call fails, and then the N calls before it too
    #[arg(long, value_name = "N", value_parser = checked!(settings::parse_last), conflicts_with_all = ["format", "json"])]
    last: Option<String>,
    /// Add each call's duration to text, and device work to json
    #[arg(long)]
    profiling: bool,
    /// For --profiling: ns, us, ms, s or auto
    #[arg(long, value_name = "UNIT", value_parser = checked!(|unit| settings::Options::parse(&format!("time-unit={unit}"))))]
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
    /// Also show the search for adapters, and the logs
    #[arg(long)]
    debug: bool,
    /// Use only this adapter, by name or path; may be repeated
    #[arg(long)]
    adapter: Vec<String>,
    /// Look for adapters here first; may be repeated
    #[arg(long, value_name = "FOLDER")]
    libpath: Vec<String>,
    /// The oneAPI release that the command uses, as for urrun
    #[arg(long, value_name = "RELEASE")]
    oneapi: Option<String>,
    #[arg(trailing_var_arg = true, required = true)]
    command: Vec<OsString>,
}

/// An absolute pattern, so that the command may change its folder, with no older trace in the way.
fn prepare(pattern: &str) -> Result<String> {
    let folder = std::env::current_dir()?
        .to_string_lossy()
        .replace('%', "%%");
    let pattern = std::path::Path::new(&folder)
        .join(pattern)
        .to_string_lossy()
        .into_owned();
    let file = settings::expand(&pattern);
    if file
        .symlink_metadata()
        .ok()
        .is_none_or(|about| about.is_file())
    {
        let opened = std::fs::File::options()
            .append(true)
            .create(true)
            .open(&file);
        let opened = opened.with_context(|| format!("cannot write to {}", file.display()))?;
        // A process that is still tracing there has the file mapped.
        if opened.try_lock().is_ok() {
            opened.set_len(0)?;
        }
    }
    Ok(pattern)
}

pub fn run(options: Options) -> Result<()> {
    let switches = [
        ("no-args", options.no_args),
        ("print-begin", options.print_begin),
        ("profiling", options.profiling),
    ];
    let mut details: Vec<_> = switches
        .iter()
        .filter(|switch| switch.1)
        .map(|switch| switch.0.to_owned())
        .collect();
    details.extend(options.time_unit.map(|unit| format!("time-unit={unit}")));
    let joined = |parts: Vec<String>| (!parts.is_empty()).then(|| parts.join(","));
    let file = match options.file.as_deref() {
        Some(pattern) if pattern != "-" => Some(prepare(pattern)?),
        given => (given.is_some() || options.stdout)
            .then(|| "-".into())
            .or(options.stderr.then(String::new)),
    };
    let variables = [
        (
            "UR_TRACE",
            Some(if options.debug { "-1" } else { "2" }.into()),
        ),
        (
            "UR_TRACE_FORMAT",
            options.format.or(options.json.then(|| "chrome".into())),
        ),
        ("UR_TRACE_FILE", file),
        ("UR_TRACE_FILTER", options.filter),
        ("UR_TRACE_LAST", options.last),
        ("UR_TRACE_OPTIONS", joined(details)),
        ("UR_ADAPTERS_FORCE_LOAD", joined(options.adapter)),
        ("UR_ADAPTERS_SEARCH_PATH", joined(options.libpath)),
    ];
    let urrun = std::env::current_exe()?.with_file_name("urrun");
    let mut command = Command::new(&urrun);
    command.envs(
        variables
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    command
        .args(options.oneapi.map(|release| format!("--oneapi={release}")))
        .arg("--")
        .args(options.command);
    Err(command.exec()).with_context(|| format!("cannot run {}", urrun.display()))
}
