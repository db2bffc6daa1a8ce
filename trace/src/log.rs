//! The logs of the loader and the adapters, which they write with the `tracing` macros.
//!
//! Each shared object has a `tracing` dispatcher of its own, on which [`install`] sets a subscriber
//! that hands every event to one function. An adapter's passes it to the loader through
//! [`SERVICES`]. All end in [`write()`], which filters and routes them by upstream's
//! `UR_LOG_<COMPONENT>`.

use crate::output::{Destination, Output};
use crate::port;
use crate::settings::{Format, SETTINGS, read};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt::{Debug, Write};
use std::sync::Arc;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use ur_api::plugin::Services;
use ur_api::plugin::abi_stable::std_types::{RNone, ROption, RStr};
use ur_api::setting::{choose, clean, parts};
use ur_api::*;

/// The value of `UR_LOG_<COMPONENT>`, such as `level:info;output:file,ur.log`.
#[derive(Debug, PartialEq)]
pub(crate) struct Log {
    pub level: Option<ur_logger_level_t>,
    pub destination: Destination,
}

const LEVELS: &[(&str, ur_logger_level_t)] = &[
    ("debug", UR_LOGGER_LEVEL_DEBUG),
    ("info", UR_LOGGER_LEVEL_INFO),
    ("warning", UR_LOGGER_LEVEL_WARN),
    ("warn", UR_LOGGER_LEVEL_WARN),
    ("error", UR_LOGGER_LEVEL_ERROR),
    ("quiet", UR_LOGGER_LEVEL_QUIET),
];

/// Picks the one of `names` that the text spells in any letter case.
fn choose_name(text: &str, names: &[&'static str]) -> Result<&'static str, String> {
    let choices: Vec<_> = names.iter().map(|&name| (name, name)).collect();
    choose(text, &choices)
}

impl Log {
    const UNSET: Self = Self {
        level: None,
        destination: Destination::Stderr,
    };

    pub fn of(component: &str) -> Self {
        let variable = format!("UR_LOG_{}", component.to_uppercase());
        read(&variable, Self::parse).unwrap_or(Self::UNSET)
    }

    /// Its own level, or else the one that `UR_TRACE` implies.
    fn effective_level(&self) -> ur_logger_level_t {
        self.level.unwrap_or(SETTINGS.log_level)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut log = Self::UNSET;
        for part in parts(text, &[';']) {
            let (key, value) = part.split_once([':', '=']).unwrap_or((part, ""));
            match choose_name(key, &["level", "flush", "output", "fileline"])? {
                "level" => log.level = Some(choose(value, LEVELS)?),
                "output" => log.destination = parse_destination(value)?,
                "flush" => {
                    // Every line is written at once, so the level is only checked.
                    choose(value, LEVELS)?;
                }
                // `fileline` is accepted for upstream's sake, and changes nothing.
                _ => {}
            }
        }
        Ok(log)
    }
}

fn parse_destination(text: &str) -> Result<Destination, String> {
    let (kind, path) = text.split_once([',', ':']).unwrap_or((text, ""));
    let path = clean(path);
    match choose_name(kind, &["stdout", "stderr", "file"])? {
        "stdout" => Ok(Destination::Stdout),
        "stderr" => Ok(Destination::Stderr),
        _ if path.is_empty() => Err("a file needs a path, as in `output:file,ur.log`".into()),
        _ => Ok(Destination::File(path.into())),
    }
}

/// The log, as a service for an adapter. One that Intel's loader drives serves itself with this.
pub static SERVICES: Services = Services {
    log: write_for_adapter,
    lookup: no_further_service,
};

extern "C" fn write_for_adapter(level: u32, component: RStr, message: RStr) {
    write(ur_logger_level_t(level), &component, &message);
}

extern "C" fn no_further_service(_id: u32) -> ROption<call::Entry> {
    RNone
}

struct OpenLog {
    setting: Log,
    output: Output,
}

/// The log of a component whose name is in capitals. Its variable is read the first time.
fn open_log(component: &str) -> Arc<OpenLog> {
    static OPEN_LOGS: Mutex<BTreeMap<String, Arc<OpenLog>>> = Mutex::new(BTreeMap::new());
    let mut open_logs = OPEN_LOGS.lock();
    let log = open_logs.entry(component.into()).or_insert_with(|| {
        let setting = Log::of(component);
        let output = Output::open(&setting.destination);
        Arc::new(OpenLog { setting, output })
    });
    Arc::clone(log)
}

/// Writes one line as `UR_LOG_<COMPONENT>` and `UR_TRACE` say.
pub fn write(level: ur_logger_level_t, component: &str, message: &str) {
    let component = component.to_uppercase();
    let log = open_log(&component);
    if level.0 < log.setting.effective_level().0 {
        return;
    }
    let line = format_line(level, &component, message);
    // What only `UR_TRACE` asked for goes where the trace goes. A warning must be seen.
    let is_part_of_trace = log.setting == Log::UNSET && level.0 < UR_LOGGER_LEVEL_WARN.0;
    if is_part_of_trace && SETTINGS.format == Format::Text && SETTINGS.file.is_some() {
        port::write(line.as_bytes());
    } else {
        log.output.write(line.as_bytes());
    }
}

fn format_line(level: ur_logger_level_t, component: &str, message: &str) -> String {
    let label = match level {
        UR_LOGGER_LEVEL_DEBUG => "DEBUG",
        UR_LOGGER_LEVEL_INFO => "INFO",
        UR_LOGGER_LEVEL_WARN => "WARNING",
        _ => "ERROR",
    };
    let mut line = format!("<{component}>[{label}]: ");
    // A message may quote a driver or the program, and must stay one line.
    for character in message.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line.push('\n');
    line
}

/// Hands this library's `tracing` events to `receive`. Only the first call has an effect.
///
/// The dispatcher is this shared object's own, so the host's subscriber is left alone.
pub fn install(receive: fn(ur_logger_level_t, &str)) {
    let subscriber = Forward { receive }.with_subscriber(Spanless);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

struct Forward {
    receive: fn(ur_logger_level_t, &str),
}

impl Layer<Spanless> for Forward {
    fn on_event(&self, event: &Event, _: Context<Spanless>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(message, " {name}={value:?}"),
            };
        });
        let level = match *event.metadata().level() {
            Level::ERROR => UR_LOGGER_LEVEL_ERROR,
            Level::WARN => UR_LOGGER_LEVEL_WARN,
            Level::INFO => UR_LOGGER_LEVEL_INFO,
            _ => UR_LOGGER_LEVEL_DEBUG,
        };
        (self.receive)(level, &message);
    }
}

/// Stands in for tracing-subscriber's registry, which panics once thread-local storage is gone.
struct Spanless;

impl Subscriber for Spanless {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event()
    }
    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_settings_read_the_same_however_they_are_typed() {
        let expected = Log {
            level: Some(UR_LOGGER_LEVEL_INFO),
            destination: Destination::File("My Log.txt".into()),
        };
        for typed in [
            "level:info;output:file,My Log.txt;flush:info",
            " Level : INFO ;; Output: File, 'My Log.txt' ;",
            "output=file:My Log.txt;level=\"info\"",
        ] {
            assert_eq!(Log::parse(typed).unwrap(), expected, "{typed}");
        }
    }

    #[test]
    fn a_mistake_lists_what_is_valid() {
        for (typed, hint) in [
            ("level:loud", "debug, info, warning"),
            ("info", "level, flush, output"),
            ("output:file", "needs a path"),
        ] {
            let message = Log::parse(typed).unwrap_err();
            assert!(message.contains(hint), "{message}");
        }
    }
}
