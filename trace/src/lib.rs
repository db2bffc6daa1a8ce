//! Turns calls into text, JSON and timelines, and writes the runtime's logs.
//!
//! Everything here keeps working while the process exits, after thread-local storage is gone.
//! The public items are for the loader, the adapter SDK and `urtrace`.

pub mod chrome;
mod device;
mod filter;
mod json;
pub mod log;
mod output;
mod process;
pub mod record;
mod recorder;
pub mod settings;
mod sink;
pub mod summary;
mod text;
mod tracer;
mod walk;

pub use process::PerProcess;
pub use text::{answer, describe, inputs};
pub use tracer::{Untraced, enable_layer, is_off, keep_watching, observe};

/// A kernel's name as its author wrote it, if it is mangled.
pub fn demangle(name: &str) -> Option<String> {
    let plain = cpp_demangle::Symbol::new(name)
        .ok()
        .filter(|_| name.starts_with("_Z"))?
        .demangle()
        .ok()?;
    // A SYCL kernel goes by the type information name of its class.
    Some(plain.trim_start_matches("typeinfo name for ").into())
}
