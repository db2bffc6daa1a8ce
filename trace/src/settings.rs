//! `UR_TRACE` and its companions.
//!
//! They are read once, at the first call. A bad value gets a warning and counts as unset, because a
//! mistake in tracing must not stop the program. `urtrace` checks its flags with the same parsers.

use crate::filter::Filter;
use crate::output::warn;
use crate::process::RANK;
use crate::text::Style;
use crate::time_unit::TimeUnit;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::IsTerminal;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use ur_api::setting::{self, choose, parts};
use ur_api::*;

/// The most calls that the flight recorder keeps.
const MOST_RECORDED: usize = 100_000;

/// Reads a variable, and warns if its value is bad.
pub(crate) fn read<T>(name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
    match setting::parse(name, parse) {
        Ok(value) => value,
        Err(problem) => {
            warn(&problem);
            None
        }
    }
}

/// The value of `UR_TRACE_FORMAT`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    /// A line for each call.
    #[default]
    Text,
    /// An object on each line.
    Json,
    /// A timeline for Perfetto.
    Chrome,
    /// Tables of totals, at exit.
    Summary,
}

impl Format {
    /// Reads a format's name. The error lists the valid ones.
    pub fn parse(text: &str) -> Result<Self, String> {
        let formats = [
            ("text", Self::Text),
            ("json", Self::Json),
            ("chrome", Self::Chrome),
            ("summary", Self::Summary),
        ];
        choose(text, &formats)
    }
}

/// The value of `UR_TRACE_OPTIONS`.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub(crate) no_args: bool,
    pub(crate) print_begin: bool,
    pub(crate) profiling: bool,
    /// With none, each duration has the unit that fits it.
    pub(crate) time_unit: Option<TimeUnit>,
}

#[derive(Clone, Copy)]
enum OptionName {
    NoArgs,
    PrintBegin,
    Profiling,
    TimeUnit,
}

impl Options {
    /// Reads a list such as `no-args,time-unit=us`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let names = [
            ("no-args", OptionName::NoArgs),
            ("print-begin", OptionName::PrintBegin),
            ("profiling", OptionName::Profiling),
            ("time-unit", OptionName::TimeUnit),
        ];
        let mut options = Self::default();
        for part in parts(text, &[',', ';']) {
            let (name, value) = part.split_once(['=', ':']).unwrap_or((part, ""));
            match choose(&name.replace('_', "-"), &names)? {
                OptionName::NoArgs => options.no_args = parse_switch(value)?,
                OptionName::PrintBegin => options.print_begin = parse_switch(value)?,
                OptionName::Profiling => options.profiling = parse_switch(value)?,
                OptionName::TimeUnit => options.time_unit = parse_time_unit(value)?,
            }
        }
        Ok(options)
    }
}

/// An option that is named without a value is on.
fn parse_switch(value: &str) -> Result<bool, String> {
    if value.is_empty() {
        Ok(true)
    } else {
        setting::switch(value)
    }
}

fn parse_time_unit(text: &str) -> Result<Option<TimeUnit>, String> {
    let mut choices = Vec::from(TimeUnit::ALL.map(|unit| (unit.name, Some(unit))));
    choices.push(("auto", None));
    choose(text, &choices)
}

/// The value of `UR_TRACE`.
#[derive(Clone, Copy)]
struct Verbosity {
    traces_calls: bool,
    log_level: ur_logger_level_t,
}

impl Verbosity {
    fn parse(text: &str) -> Result<Self, String> {
        // A value that was copied from a page may have a typographic minus.
        let (traces_calls, log_level) = match text.replace(['−', '–'], "-").parse::<i32>() {
            Ok(0) => (false, UR_LOGGER_LEVEL_WARN),
            Ok(1) => (false, UR_LOGGER_LEVEL_INFO),
            Ok(2) => (true, UR_LOGGER_LEVEL_WARN),
            Ok(3) => (true, UR_LOGGER_LEVEL_INFO),
            Ok(-1) => (true, UR_LOGGER_LEVEL_DEBUG),
            _ => {
                return Err(format!(
                    "{text:?} is not one of 0 (off), 1 (discovery), 2 (calls), -1 (all)"
                ));
            }
        };
        Ok(Self {
            traces_calls,
            log_level,
        })
    }
}

pub(crate) struct Settings {
    /// Whether calls are traced.
    pub calls: bool,
    /// The level of each log that has none of its own.
    pub log_level: ur_logger_level_t,
    pub format: Format,
    /// A pattern for [`expand_path`], or [`STDOUT`]. With none, the trace goes to stderr.
    pub file: Option<PathBuf>,
    /// The value of [`REPLACE_BEFORE`].
    pub replace_before_ns: Option<i128>,
    pub filter: Filter,
    pub options: Options,
    /// The length of the flight recorder, or 0 if it is off.
    pub last: usize,
    pub style: Style,
}

/// The file name that stands for stdout.
pub(crate) const STDOUT: &str = "-";

/// The variable by which `urtrace` has each process replace the file of an earlier run. A file is
/// replaced if its [`modified_ns`] is less than this number.
pub const REPLACE_BEFORE: &str = "URX_TRACE_REPLACE_BEFORE";

/// When a file was last written, by the clock of its file system.
pub fn modified_ns(metadata: &Metadata) -> i128 {
    i128::from(metadata.mtime()) * 1_000_000_000 + i128::from(metadata.mtime_nsec())
}

pub(crate) static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::from_environment);

impl Settings {
    fn from_environment() -> Self {
        let verbosity = read("UR_TRACE", Verbosity::parse);
        let format = read("UR_TRACE_FORMAT", Format::parse).unwrap_or_default();
        let file = match setting::path("UR_TRACE_FILE") {
            Some(file) if file.as_os_str().eq_ignore_ascii_case("stderr") => None,
            Some(file) if file.as_os_str().eq_ignore_ascii_case("stdout") => Some(STDOUT.into()),
            file => file,
        };
        let mut last = read("UR_TRACE_LAST", parse_last).unwrap_or(0);
        if last != 0 && format != Format::Text {
            warn(
                "UR_TRACE_LAST is ignored, because the flight recorder writes text and \
                 UR_TRACE_FORMAT is another",
            );
            last = 0;
        }
        // Whoever says how to trace wants a trace, unless `UR_TRACE` itself says otherwise.
        let verbosity = verbosity.unwrap_or(Verbosity {
            traces_calls: last != 0 || has_companion_variable(),
            log_level: UR_LOGGER_LEVEL_WARN,
        });
        let mut filter = read("UR_TRACE_FILTER", Filter::parse).unwrap_or_default();
        // `UR_TRACE=-1` asks for every call.
        let wants_all = verbosity.log_level == UR_LOGGER_LEVEL_DEBUG && last == 0;
        filter.has_probes |= wants_all && !filter.failures_only;
        Self {
            calls: verbosity.traces_calls,
            log_level: verbosity.log_level,
            format,
            filter,
            options: read("UR_TRACE_OPTIONS", Options::parse).unwrap_or_default(),
            last,
            style: style_for(file.as_deref()),
            file,
            replace_before_ns: setting::get(REPLACE_BEFORE).and_then(|text| text.parse().ok()),
        }
    }
}

fn has_companion_variable() -> bool {
    let companions = [
        "UR_TRACE_FORMAT",
        "UR_TRACE_FILE",
        "UR_TRACE_FILTER",
        "UR_TRACE_OPTIONS",
    ];
    companions.iter().any(|name| setting::get(name).is_some())
}

fn style_for(file: Option<&Path>) -> Style {
    let is_terminal = match file {
        None => std::io::stderr().is_terminal(),
        Some(name) if name == STDOUT => std::io::stdout().is_terminal(),
        Some(_) => false,
    };
    let is_colour_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if is_terminal && !is_colour_refused {
        Style::Coloured
    } else {
        Style::Quoted
    }
}

/// Reads a value of `UR_TRACE_LAST`.
pub fn parse_last(text: &str) -> Result<usize, String> {
    match text.parse() {
        Ok(calls @ 0..=MOST_RECORDED) => Ok(calls),
        _ => Err(format!(
            "{text:?} is not a number of calls from 0 to {MOST_RECORDED}"
        )),
    }
}

/// Checks a value of `UR_TRACE_FILTER`.
pub fn check_filter(text: &str) -> Result<(), String> {
    Filter::parse(text).map(drop)
}

/// [`expand_path`] for a pattern that is text.
pub fn expand(pattern: &str) -> PathBuf {
    expand_path(pattern.as_ref())
}

/// Replaces `%p` with the process id, `%r` with the rank or 0, and `%%` with `%`.
pub fn expand_path(pattern: &Path) -> PathBuf {
    let mut path = Vec::new();
    let mut rest = pattern.as_os_str().as_bytes();
    while let Some(&byte) = rest.split_off_first() {
        let replacement = match (byte, rest.first()) {
            (b'%', Some(b'p')) => std::process::id().to_string(),
            (b'%', Some(b'r')) => RANK.unwrap_or(0).to_string(),
            (b'%', Some(b'%')) => "%".into(),
            _ => {
                path.push(byte);
                continue;
            }
        };
        path.extend(replacement.bytes());
        rest = &rest[1..];
    }
    OsString::from_vec(path).into()
}
