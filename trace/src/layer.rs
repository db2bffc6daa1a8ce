//! Where `UR_LAYER_TRACING` writes: the place that `UR_LOG_TRACING` names.

use crate::log::Log;
use crate::output::{Destination, Output};
use crate::process::PerProcess;
use crate::sink::{Content, Sink};
use std::sync::OnceLock;
use ur_api::UR_LOGGER_LEVEL_INFO;

/// Set once the layer is on.
static DESTINATION: OnceLock<Destination> = OnceLock::new();
static SINK: PerProcess<&Sink> = PerProcess::new();

/// Turns on `UR_LAYER_TRACING`, which writes Intel's format.
pub fn enable_layer() {
    let log = Log::of("tracing");
    let level = log.level.unwrap_or(UR_LOGGER_LEVEL_INFO);
    if level.0 <= UR_LOGGER_LEVEL_INFO.0 {
        DESTINATION.get_or_init(|| log.destination);
        sink();
        crate::keep_watching();
    }
}

/// The layer's sink, if the layer is on.
#[inline]
pub fn sink() -> Option<&'static Sink> {
    let destination = DESTINATION.get()?;
    Some(SINK.get_or_init(|| Sink::start(Output::open(destination), Content::BareLines)))
}

/// Tidies the file at exit.
pub fn close() {
    if let Some(sink) = SINK.get() {
        sink.close(b"");
    }
}
