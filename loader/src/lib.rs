//! `libur_loader.so.0`: finds adapters and routes each call to the one that owns its handles.
//!
//! The public Rust items are for `urinfo` and `urrun`; programs use the C ABI.

mod adapter;
mod config;
mod discovery;
mod dispatch;
mod exports;
mod lifecycle;
mod older;
mod print;
pub mod release;
pub mod report;
mod selection;
pub mod selector;
mod validation;

pub use discovery::places;
