//! Safe Rust in, C ABI out. An adapter implements the traits in [`backend`] and calls
//! [`export_adapter!`].
//!
//! The SDK owns handles, reference counts, argument checks, the query protocol and the panic
//! boundary. It also has what every back end would otherwise write again: stored kernel arguments,
//! USM pools, fills with any pattern, and command buffers. The project's `adapters/host` is a
//! complete example.
//!
//! A call passes through four layers:
//!
//! 1. `export` hands the loader one C function for each entry point.
//! 2. `checked` turns that function's raw arguments into typed ones.
//! 3. `api` has a safe function for each entry point, which does all that no driver is needed for.
//! 4. The adapter's method does the rest. Work for a queue arrives as a [`command::Command`].

#![deny(missing_docs)]

mod api;
mod arguments;
pub mod backend;
pub mod background;
mod callback;
mod checked;
pub mod command;
mod deprecated;
#[doc(hidden)]
pub mod export;
pub mod extension;
mod heap;
mod helpers;
mod host_task;
mod lingering;
pub mod memory;
mod missing_kernel;
mod object;
mod owned_command;
mod process;
mod recording;
mod reply;
pub mod spirv;
mod tracked_queue;
mod transfer;

pub use helpers::{build_info, host_clock, serves_libsycl, show_to_libsycl};
pub use host_task::{host_tasks_are_pending, in_host_task};
pub use lingering::linger;
pub use reply::Reply;
pub use ur_api;
pub use ur_api::error::{Error, Result};

/// What an adapter's files need: the API's types and constants, errors, commands and replies.
pub mod prelude {
    pub use crate::command::*;
    pub use crate::{Error, Reply, Result, backend};
    pub use ur_api::*;
}
