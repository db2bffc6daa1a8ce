//! Turns calls into text, and writes the runtime's logs.
//!
//! Everything here keeps working while the process exits, after thread-local storage is gone.

pub mod log;
mod output;
mod settings;
mod text;
mod tracer;
mod walk;

pub use text::answer;
pub use tracer::{enable_layer, is_off, observe};
