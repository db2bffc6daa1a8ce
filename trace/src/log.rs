//! The logs of the loader and the adapters, which they write with the `tracing` macros.

use crate::output::Output;
use crate::settings::Log;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt::{Debug, Write};
use std::sync::Arc;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use ur_api::plugin::Services;
use ur_api::plugin::abi_stable::std_types::{RNone, ROption, RStr};
use ur_api::*;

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
    type Opened = Arc<(ur_logger_level_t, Output)>;
    static COMPONENTS: Mutex<BTreeMap<String, Opened>> = Mutex::new(BTreeMap::new());

    let component = component.to_uppercase();
    let open = |component: &String| {
        let log = Log::of(component);
        Arc::new((log.effective_level(), Output::open(&log.destination)))
    };
    let opened = Arc::clone(COMPONENTS.lock().entry(component.clone()).or_insert_with_key(open));
    if level.0 >= opened.0.0 {
        let label = ["DEBUG", "INFO", "WARNING", "ERROR"][level.0.min(3) as usize];
        let mut line = format!("<{component}>[{label}]: ");
        for c in message.chars() {
            if c.is_control() { line.extend(c.escape_default()) } else { line.push(c) }
        }
        opened.1.write((line + "\n").as_bytes());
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
