//! The reference adapter: it runs kernels from a native shared object on CPU threads, and needs no
//! driver. `include/ur_host_kernel.h` describes the shared object.
//!
//! It has the shape of every adapter. `driver/` wraps whatever is unsafe in safe types, and each
//! other file implements the SDK's trait for one kind of object.

#![deny(unsafe_code)]

mod context;
mod device;
#[allow(unsafe_code)]
mod driver;
mod event;
mod kernel;
mod memory;
mod program;
mod queue;

use ur_adapter_sdk::prelude::*;

struct Host;

impl backend::Backend for Host {
    const NAME: &str = "host";
    const BACKEND: ur_backend_t = UR_BACKEND_NATIVE_CPU;
    const SHARES_EVENTS: bool = true;

    type Platform = device::Platform;
    type Device = device::Device;
    type Context = context::Context;
    type Queue = queue::Queue;
    type Event = event::Event;
    type Memory = driver::Span;
    type Program = program::Program;
    type Kernel = driver::Kernel;

    fn platforms() -> Result<Vec<device::Platform>> {
        Ok(vec![device::Platform])
    }
}

ur_adapter_sdk::export_adapter!(Host);
