//! The adapter for OpenCL drivers, which it reaches through the ICD loader at run time.
//!
//! [`driver`] has OpenCL's objects as safe types. The other modules have one object of the API
//! each, or one workaround, and decide which calls to make. Each uses only those below it:
//!
//! ```text
//! platform, submit
//! context, transfer
//! program, graph
//! kernel
//! queue, timestamp, variables
//! context_state
//! device, downloads, event, memory, sampler
//! query, spirv_route, usm
//! driver
//! ```

#![deny(unsafe_code)]

mod context;
mod context_state;
mod device;
mod downloads;
#[allow(unsafe_code)]
mod driver;
mod event;
mod graph;
mod kernel;
mod memory;
mod platform;
mod program;
mod query;
mod queue;
mod sampler;
mod spirv_route;
mod submit;
mod timestamp;
mod transfer;
mod usm;
mod variables;

use ur_adapter_sdk::prelude::*;

struct OpenCl;

impl backend::Backend for OpenCl {
    const NAME: &str = "opencl";
    const BACKEND: ur_backend_t = UR_BACKEND_OPENCL;
    const SHARES_EVENTS: bool = true;

    type Platform = platform::Platform;
    type Device = device::Device;
    type Context = context::Context;
    type Queue = queue::Queue;
    type Event = event::Event;
    type Memory = driver::Memory;
    type Program = program::Program;
    type Kernel = kernel::Kernel;

    fn platforms() -> Result<Vec<platform::Platform>> {
        platform::all()
    }
}

ur_adapter_sdk::export_adapter!(OpenCl);
