//! `libur_loader.so.0`: finds adapters and routes each call to the one that owns its handles.
//!
//! A call enters at `exports`, and `dispatch` traces it, checks it and hands it to an `adapter`.
//! The few functions that the loader serves itself are in `lifecycle`, `config` and `selection`.
//! `urLoaderInit` runs `discovery`, and `older` holds what earlier oneAPI releases do differently.
//!
//! The public Rust items are for `urinfo`; programs use the C ABI.

mod adapter;
mod config;
mod deprecated;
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
