//! `UR_TRACE` and its companions.

use crate::filter::Filter;
use crate::output::warn;
use crate::process::RANK;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::LazyLock;
use ur_api::setting::{self, choose, parts};
use ur_api::*;

/// The most calls that the flight recorder keeps.
const MOST_RECORDED: usize = 100_000;

/// Reads a variable. A bad value gets a warning and counts as unset.
pub(crate) fn read<T>(name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
    setting::parse(name, parse)
        .inspect_err(|problem| warn(problem))
        .ok()?
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Chrome,
    Summary,
}

impl Format {
    pub fn parse(text: &str) -> Result<Self, String> {
        choose(
            text,
            &[
                ("text", Self::Text),
                ("json", Self::Json),
                ("chrome", Self::Chrome),
                ("summary", Self::Summary),
            ],
        )
    }
}

/// `UR_TRACE_OPTIONS`.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub(crate) no_args: bool,
    pub(crate) print_begin: bool,
    pub(crate) profiling: bool,
    /// Its name and its length in nanoseconds.
    pub(crate) time_unit: Option<(&'static str, f64)>,
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut options = Self::default();
        for part in parts(text, &[',', ';']) {
            let (name, value) = part.split_once(['=', ':']).unwrap_or((part, ""));
            let names =
                ["no-args", "print-begin", "profiling", "time-unit"].map(|name| (name, name));
            let is_on = || {
                if value.is_empty() {
                    Ok(true)
                } else {
                    setting::switch(value)
                }
            };
            match choose(&name.replace('_', "-"), &names)? {
                "no-args" => options.no_args = is_on()?,
                "print-begin" => options.print_begin = is_on()?,
                "profiling" => options.profiling = is_on()?,
                _ => {
                    let [ns, us, ms, s] = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)]
                        .map(|unit| (unit.0, Some(unit)));
                    options.time_unit = choose(value, &[ns, us, ms, s, ("auto", None)])?;
                }
            }
        }
        Ok(options)
    }
}

pub(crate) struct Settings {
    pub calls: bool,
    pub log_level: ur_logger_level_t,
    pub format: Format,
    /// With its `%p` and `%r`. `-` is stdout.
    pub file: Option<String>,
    pub filter: Filter,
    pub options: Options,
    /// The length of the flight recorder, or 0.
    pub last: usize,
    pub colour: bool,
}

pub(crate) static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let (bits, format) = (
        read("UR_TRACE", parse_bits),
        read("UR_TRACE_FORMAT", Format::parse).unwrap_or_default(),
    );
    let file = setting::get("UR_TRACE_FILE").filter(|file| file != "stderr");
    let file = file.map(|file| if file == "stdout" { "-".into() } else { file });
    let mut last = read("UR_TRACE_LAST", parse_last).unwrap_or(0);
    if last != 0 && format != Format::Text {
        warn(
            "UR_TRACE_LAST is ignored, because the flight recorder writes text and UR_TRACE_FORMAT is another",
        );
        last = 0;
    }
    let is_set = |name| setting::get(&format!("UR_TRACE_{name}")).is_some();
    let is_implied = last != 0
        || ["FORMAT", "FILE", "FILTER", "OPTIONS"]
            .into_iter()
            .any(is_set);
    let is_terminal = match file.as_deref() {
        None => std::io::stderr().is_terminal(),
        Some(file) => file == "-" && std::io::stdout().is_terminal(),
    };
    Settings {
        calls: bits.map_or(is_implied, |bits| bits & 2 != 0),
        log_level: match bits {
            Some(-1) => UR_LOGGER_LEVEL_DEBUG,
            Some(1 | 3) => UR_LOGGER_LEVEL_INFO,
            _ => UR_LOGGER_LEVEL_WARN,
        },
        format,
        file,
        filter: read("UR_TRACE_FILTER", Filter::parse).unwrap_or_default(),
        options: read("UR_TRACE_OPTIONS", Options::parse).unwrap_or_default(),
        last,
        colour: is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
    }
});

fn parse_bits(text: &str) -> Result<i32, String> {
    let bits = text
        .replace(['−', '–'], "-")
        .parse()
        .ok()
        .filter(|bits| (-1..=3).contains(bits));
    bits.ok_or_else(|| {
        format!("{text:?} is not one of 0 (off), 1 (discovery), 2 (calls), -1 (all)")
    })
}

pub fn parse_last(text: &str) -> Result<usize, String> {
    let calls = text.parse().ok().filter(|&calls| calls <= MOST_RECORDED);
    calls.ok_or_else(|| format!("{text:?} is not a number of calls from 0 to {MOST_RECORDED}"))
}

pub fn check_filter(text: &str) -> Result<(), String> {
    Filter::parse(text).map(drop)
}

/// Replaces `%p` with the process id, `%r` with the rank or 0, and `%%` with `%`.
pub fn expand(pattern: &str) -> PathBuf {
    let (process, rank) = (
        std::process::id().to_string(),
        RANK.unwrap_or(0).to_string(),
    );
    let pieces = pattern
        .split("%%")
        .map(|piece| piece.replace("%p", &process).replace("%r", &rank));
    pieces.collect::<Vec<_>>().join("%").into()
}
