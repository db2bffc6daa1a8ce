//! The logs of the loader and the adapters, which they write with the `tracing` macros.

use crate::output::{Destination, Output};
use crate::settings::{Format, SETTINGS, read};
use crate::sink;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt::{Debug, Write};
use std::sync::Arc;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use ur_api::plugin::Services;
use ur_api::plugin::abi_stable::std_types::{RNone, ROption, RStr};
use ur_api::setting::{choose, clean, parts};
use ur_api::*;

/// `UR_LOG_<COMPONENT>`.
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

impl Log {
    const UNSET: Self = Self {
        level: None,
        destination: Destination::Stderr,
    };

    pub fn of(component: &str) -> Self {
        read(&format!("UR_LOG_{}", component.to_uppercase()), Self::parse).unwrap_or(Self::UNSET)
    }

    pub fn effective_level(&self) -> ur_logger_level_t {
        self.level.unwrap_or(SETTINGS.log_level)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut log = Self::UNSET;
        for part in parts(text, &[';']) {
            let (key, value) = part.split_once([':', '=']).unwrap_or((part, ""));
            match choose(
                key,
                &["level", "flush", "output", "fileline"].map(|key| (key, key)),
            )? {
                "level" => log.level = Some(choose(value, LEVELS)?),
                // Every line is written at once, so there is nothing left to flush.
                "flush" => _ = choose(value, LEVELS)?,
                "output" => log.destination = Self::destination(value)?,
                _ => {}
            }
        }
        Ok(log)
    }

    fn destination(text: &str) -> Result<Destination, String> {
        let (kind, path) = text.split_once([',', ':']).unwrap_or((text, ""));
        match choose(kind, &["stdout", "stderr", "file"].map(|kind| (kind, kind)))? {
            "stdout" => Ok(Destination::Stdout),
            "stderr" => Ok(Destination::Stderr),
            _ if clean(path).is_empty() => {
                Err("a file needs a path, as in `output:file,ur.log`".into())
            }
            _ => Ok(Destination::File(clean(path).into())),
        }
    }
}

/// What an adapter receives from the library that hosts it.
pub static SERVICES: Services = Services { log, lookup };

extern "C" fn log(level: u32, component: RStr, message: RStr) {
    write(ur_logger_level_t(level), &component, &message);
}

extern "C" fn lookup(_: u32) -> ROption<call::Entry> {
    RNone
}

/// Writes one line as `UR_LOG_<COMPONENT>` and `UR_TRACE` say.
pub fn write(level: ur_logger_level_t, component: &str, message: &str) {
    type Opened = Arc<(Log, Output)>;
    static COMPONENTS: Mutex<BTreeMap<String, Opened>> = Mutex::new(BTreeMap::new());

    let component = component.to_uppercase();
    let open = |component: &String| {
        let log = Log::of(component);
        let output = Output::open(&log.destination);
        Arc::new((log, output))
    };
    let opened = Arc::clone(
        COMPONENTS
            .lock()
            .entry(component.clone())
            .or_insert_with_key(open),
    );
    if level.0 >= opened.0.effective_level().0 {
        let label = ["DEBUG", "INFO", "WARNING", "ERROR"][level.0.min(3) as usize];
        let mut line = format!("<{component}>[{label}]: ");
        for c in message.chars() {
            if c.is_control() {
                line.extend(c.escape_default())
            } else {
                line.push(c)
            }
        }
        line.push('\n');
        // What `UR_TRACE` asked for goes where the trace goes. A warning must be seen.
        let is_trace = opened.0 == Log::UNSET && level.0 < UR_LOGGER_LEVEL_WARN.0;
        if is_trace && SETTINGS.format == Format::Text && SETTINGS.file.is_some() {
            sink::write(line.as_bytes());
        } else {
            opened.1.write(line.as_bytes());
        }
    }
}

/// Hands this library's `tracing` events to `receive`.
///
/// Each shared object has a dispatcher of its own, so the host's subscriber is left alone.
pub fn install(receive: fn(ur_logger_level_t, &str)) {
    let _ = tracing::subscriber::set_global_default(Forward(receive).with_subscriber(Spanless));
}

struct Forward(fn(ur_logger_level_t, &str));

impl Layer<Spanless> for Forward {
    fn on_event(&self, event: &Event, _: Context<Spanless>) {
        let mut message = String::new();
        event.record(&mut |field: &tracing::field::Field, value: &dyn Debug| {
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
        (self.0)(level, &message);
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
        let clean = Log::parse("level:info;output:file,My Log.txt;flush:info").unwrap();
        assert_eq!(
            clean,
            Log {
                level: Some(UR_LOGGER_LEVEL_INFO),
                destination: Destination::File("My Log.txt".into())
            }
        );
        for typed in [
            " Level : INFO ;; Output: File, 'My Log.txt' ;",
            "output=file:My Log.txt;level=\"info\"",
        ] {
            assert_eq!(Log::parse(typed).unwrap(), clean, "{typed}");
        }
    }

    #[test]
    fn a_mistake_lists_what_is_valid() {
        assert!(
            Log::parse("level:loud")
                .unwrap_err()
                .contains("debug, info, warning")
        );
        assert!(
            Log::parse("info")
                .unwrap_err()
                .contains("level, flush, output")
        );
        assert!(
            Log::parse("output:file")
                .unwrap_err()
                .contains("needs a path")
        );
    }
}
