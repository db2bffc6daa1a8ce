//! What the suite, the benchmarks and the system tests share: short ways to drive a device through
//! the C ABI.
//!
//! [`calls`] opens a loader, and its macros call it and check the results. On those stand
//! [`prelude::Rig`], which is a device that is ready for work, and [`prelude::Launch`].
//!
//! This is test code, and it is not a safe Rust interface. A case is a C program in Rust's syntax:
//! it passes wrong handles and raw addresses on purpose, and it has a process to itself, so a crash
//! is just one way to fail. The macros and [`prelude::Pointer`] therefore hide their `unsafe`, and
//! objects are released only where the case is about releasing them. Nothing that ships as a
//! library may depend on this crate.

#[macro_use]
pub mod calls;
mod any_call;
pub mod bare;
mod events;
mod kernels;
mod launch;
mod memory;
mod process;
mod query;
mod rig;
mod sample;
pub mod scaling;
pub mod scenario;

/// What every case needs.
pub mod prelude {
    pub use crate::any_call::{AnyCall, first_enumerator, leaked, put, zeroes};
    pub use crate::calls::{BLOCKING, NON_BLOCKING, last_message, skip};
    pub use crate::events::{eventually, host_task, is_complete, wait, when_complete};
    pub use crate::kernels::Module;
    pub use crate::launch::{Arg, Launch};
    pub use crate::memory::{NO_POOL, Pointer, enqueue_copy};
    pub use crate::process::{resident_bytes, thread_count};
    pub use crate::query::InfoQuery;
    pub use crate::rig::{IN_ORDER, OUT_OF_ORDER, Rig, Target};
    pub use crate::sample::{IMAGE_FORMAT, SAMPLE_BYTES, image_shape, sampling};
    pub use crate::{append, ask, bare, call, enqueue, event, fails, make, ok};
    pub use crate::{enqueue_fails, try_enqueue};
    pub use std::ffi::{CStr, c_void};
    pub use std::ptr::{null, null_mut};
    pub use ur_api::*;
}
