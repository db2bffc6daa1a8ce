//! The adapter for OpenCL drivers, which it reaches through the ICD loader at run time.

#[macro_use]
mod driver;

mod context;
mod device;
mod downloads;
mod event;
mod extensions;
mod graph;
mod interop;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;
mod transfer;
mod usm;

struct OpenCl;

impl prelude::backend::Backend for OpenCl {
    const NAME: &str = "opencl";
    const BACKEND: prelude::ur_backend_t = prelude::UR_BACKEND_OPENCL;
    const SHARES_EVENTS: bool = true;

    type Platform = platform::Platform;
    type Device = device::Device;
    type Context = context::Context;
    type Queue = queue::Queue;
    type Event = event::Event;
    type Memory = memory::Memory;
    type Program = program::Program;
    type Kernel = kernel::Kernel;

    fn platforms() -> prelude::Result<Vec<platform::Platform>> {
        platform::all()
    }
}

ur_adapter_sdk::export_adapter!(OpenCl);

/// What every file here needs.
mod prelude {
    pub(crate) use crate::OpenCl;
    pub use crate::device::Device;
    pub use crate::driver::{Counted, Id, Info, Owned};
    pub use backend::Import;
    pub use opencl_sys::*;
    pub use std::ffi::{CStr, c_void};
    pub use std::ptr::{null, null_mut};
    pub use std::sync::Arc;
    pub use ur_adapter_sdk::prelude::*;
}
