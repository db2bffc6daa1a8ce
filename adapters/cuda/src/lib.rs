//! The adapter for NVIDIA GPUs. It needs only the driver, `libcuda.so.1`, which it loads at run time.

#[macro_use]
mod driver;

mod buffer;
mod clock;
mod context;
mod device;
mod event;
mod graph;
mod kernel;
mod platform;
mod program;
mod queue;
mod site;
mod spirv;
mod usm;
mod virtual_memory;
mod watcher;

struct Cuda;

impl prelude::backend::Backend for Cuda {
    const NAME: &str = "cuda";
    const BACKEND: prelude::ur_backend_t = prelude::UR_BACKEND_CUDA;
    const SECOND_BACKEND: prelude::ur_backend_t = prelude::UR_BACKEND_OPENCL;
    const POOL_BYTES: usize = 1 << 30;

    type Platform = platform::Platform;
    type Device = device::Device;
    type Context = context::Context;
    type Queue = queue::Queue;
    type Event = event::Event;
    type Memory = buffer::Buffer;
    type Program = program::Program;
    type Kernel = kernel::Kernel;

    fn platforms() -> prelude::Result<Vec<platform::Platform>> {
        platform::all()
    }
}

ur_adapter_sdk::export_adapter!(Cuda);

/// What every file here needs.
mod prelude {
    pub(crate) use crate::Cuda;
    pub use crate::device::Device;
    pub use crate::driver::Id;
    pub use crate::site::{Site, Sites};
    pub use backend::Import;
    pub use cudarc::driver::sys;
    pub use parking_lot::Mutex;
    pub use std::ffi::{CStr, c_void};
    pub use std::ptr::{null, null_mut};
    pub use std::sync::{Arc, OnceLock};
    pub use ur_adapter_sdk::prelude::*;
}
