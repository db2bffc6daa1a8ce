//! The adapter for NVIDIA GPUs. It needs only the driver, `libcuda.so.1`, which it loads at run
//! time.
//!
//! The modules lie in layers, and each uses only those that come before it here:
//!
//! 1. [`driver`] wraps NVIDIA's libraries in safe types, and is the only place for `unsafe` code.
//! 2. [`limits`], [`clock`], [`slots`], [`gate`] and [`watcher`] need nothing but the driver.
//!    [`device_context`] holds one GPU's share of them. [`downcast`] needs only the SDK.
//! 3. [`stream`], [`event`], [`program_memory`], [`copy`] and [`usm`] order work and move bytes.
//!    [`residence`], [`buffer`], [`image`] and [`memory`] keep memory objects on the right GPU.
//! 4. [`spirv`], [`kernel`], [`device`] and [`program`] make device code and launch it.
//! 5. [`bindless`] and [`external`] make the other objects that commands use. [`operands`],
//!    [`graph`] and [`queue`] turn the SDK's commands into all of that.
//! 6. [`kernel_queries`], [`virtual_memory`], [`ipc`], [`context`] and [`platform`] come last.
//!
//! Outside their tests, the first three layers never name [`Cuda`], through which every other type
//! could be reached.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod driver;

mod bindless;
mod buffer;
mod clock;
mod context;
mod copy;
mod device;
mod device_context;
mod downcast;
mod event;
mod external;
mod gate;
mod graph;
mod image;
mod ipc;
mod kernel;
mod kernel_queries;
mod limits;
mod memory;
mod operands;
mod platform;
mod program;
mod program_memory;
mod queue;
mod residence;
mod slots;
mod spirv;
mod stream;
mod usm;
mod virtual_memory;
mod watcher;

use ur_adapter_sdk::prelude::*;

struct Cuda;

impl backend::Backend for Cuda {
    const NAME: &str = "cuda";
    const BACKEND: ur_backend_t = UR_BACKEND_CUDA;
    const SECOND_BACKEND: ur_backend_t = UR_BACKEND_OPENCL;
    const POOL_BYTES: usize = 1 << 30;

    type Platform = platform::Platform;
    type Device = device::Device;
    type Context = context::Context;
    type Queue = queue::Queue;
    type Event = event::Event;
    type Memory = memory::Memory;
    type Program = program::Program;
    type Kernel = kernel::Kernel;

    fn platforms() -> Result<Vec<platform::Platform>> {
        platform::all()
    }
}

ur_adapter_sdk::export_adapter!(Cuda);
