//! Safe Rust in, C ABI out. An adapter implements the traits in [`backend`] and calls [`export_adapter!`].
//!
//! The SDK owns handles, reference counts, argument checks, the query protocol, the panic boundary, and
//! what every back end would otherwise write again: stored kernel arguments, USM pools, fills with any
//! pattern, and command buffers. `adapters/host` is a complete example.

mod api;
mod arguments;
pub mod backend;
pub mod background;
mod callback;
pub mod command;
#[doc(hidden)]
pub mod export;
mod heap;
mod helpers;
mod host_task;
mod lingering;
pub mod memory;
mod names;
mod object;
mod process;
mod recording;
mod reply;
pub mod spirv;
mod stream;
mod transfer;

pub use helpers::{build_info, host_clock, serves_libsycl};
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
