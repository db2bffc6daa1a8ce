//! What the suite and the benchmarks share: short ways to drive a device through the C ABI.

#[macro_use]
pub mod calls;
mod any_call;
pub mod bare;
mod events;
mod kernels;
mod launch;
mod rig;
mod sample;
pub mod scaling;
pub mod scenario;

/// What every case needs.
pub mod prelude {
    pub use crate::any_call::{AnyCall, leaked, put, zeroes};
    pub use crate::calls::{Ask, skip};
    pub use crate::events::{eventually, host_task, is_complete, wait, when_complete};
    pub use crate::kernels::Module;
    pub use crate::launch::{Arg, Launch};
    pub use crate::rig::{Pointer, Rig, Target, resident_bytes, thread_count};
    pub use crate::sample::{IMAGE_FORMAT, SAMPLE_BYTES, image_shape, sampling};
    pub use crate::{append, ask, bare, call, enqueue, event, fails, make, ok};
    pub use std::ffi::{CStr, c_void};
    pub use std::ptr::{null, null_mut};
    pub use ur_api::*;
}
