//! Turns calls into text, JSON and timelines, and writes the runtime's logs.
//!
//! [`observe`] wraps a call. It walks the arguments by the API table, and has them printed as text,
//! or put into a [`record::Record`] for the other formats. The lines go to a sink that also names
//! the calls that never return. [`settings`] reads the variables that choose among all this.
//! Whether or not a trace is on, [`noted`] has the user told of a failure that ends the program.
//!
//! Everything here keeps working while the process exits, after thread-local storage is gone, and
//! in a forked child. The public items are for the loader, the adapter SDK and the tools.

pub mod chrome;
mod descriptor;
mod device;
mod filter;
mod json;
mod layer;
mod lock;
pub mod log;
mod output;
mod port;
mod probe;
mod process;
pub mod record;
mod recorder;
mod refusal;
pub mod settings;
mod signals;
mod sink;
pub mod summary;
mod text;
mod time_unit;
mod tracer;
mod walk;

pub use descriptor::host_stream_at;
pub use layer::enable_layer;
pub use probe::has_libsycl;
pub use process::PerProcess;
pub use refusal::noted;
pub use text::{answer, describe, inputs};
pub use tracer::{Untraced, is_off, keep_watching, observe};

/// A kernel's name as its author wrote it, if it is mangled.
pub fn demangle(name: &str) -> Option<String> {
    // The demangler also reads bare types, and would turn a kernel named `f` into `float`.
    if !name.starts_with("_Z") {
        return None;
    }
    let plain = cpp_demangle::Symbol::new(name).ok()?.demangle().ok()?;
    // A SYCL kernel goes by the type information name of its class.
    Some(plain.trim_start_matches("typeinfo name for ").into())
}

/// Runs after all exit handlers, and after the destructors of the libraries that use this one.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_THE_VERY_END: extern "C" fn() = {
    extern "C" fn finish() {
        port::close();
        layer::close();
    }
    finish
};
