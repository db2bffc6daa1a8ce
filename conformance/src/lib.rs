//! What the suite and the benchmarks share: short ways to drive a device through the C ABI.

#[macro_use]
pub mod calls;
pub mod bare;
mod kernels;
mod launch;
mod rig;

/// What every case needs.
pub mod prelude {
    pub use crate::calls::{Ask, skip};
    pub use crate::kernels::Module;
    pub use crate::launch::{Arg, Launch};
    pub use crate::rig::{Pointer, Rig, Target, resident_bytes};
    pub use crate::{ask, bare, call, enqueue, event, fails, make, ok};
    pub use std::ffi::{CStr, c_void};
    pub use std::ptr::{null, null_mut};
    pub use ur_api::*;
}
