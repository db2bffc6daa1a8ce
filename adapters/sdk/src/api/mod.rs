//! One function for each entry point, in a file for each kind of object.
//!
//! Each function takes its call as a [`Checked`], so it is safe code. It needs `unsafe` only to
//! follow a pointer inside one of the program's structs, or to vouch for the program's memory, a
//! callback or a native handle. The loader has applied the API table's checks. These functions add
//! the conditions that need an object's state, in the order that the header lists them.
//!
//! An object's fields are dropped in the order of their declaration. So the back end's value comes
//! before the references to its parents, which keeps the promise that children go first.

pub mod adapter;
pub mod bindless;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod enqueue;
pub mod event;
pub mod external;
pub mod graph;
pub mod image;
mod interop;
pub mod ipc;
pub mod kernel;
pub mod launch;
pub mod memory;
pub mod memory_export;
mod owned;
pub mod platform;
pub mod pool;
pub mod program;
pub mod queue;
mod routine;
pub mod sampler;
pub mod transfer;
pub mod usm;
pub mod virtual_memory;

/// What every file here needs.
mod prelude {
    pub(super) use super::answer;
    pub(super) use super::context::Context;
    pub(super) use super::device::Device;
    pub(super) use super::queue::Queue;
    pub(super) use crate::backend::{self, Backend, Native as _};
    pub(super) use crate::checked::{Checked, Input, InputList, Output, OutputList};
    pub(super) use crate::command::*;
    pub(super) use crate::object::{Object, Ref};
    pub(super) use crate::{Error, Reply, Result};
    pub(super) use std::ffi::{CStr, c_void};
    pub(super) use ur_api::call::*;
    pub(super) use ur_api::*;
}

use crate::object::ObjectHandle;
use prelude::*;

macro_rules! object_handles {
    ($($handle:ident => $object:ty,)*) => {$(
        impl ObjectHandle for $handle {
            type Object<B: Backend> = $object;
        }
    )*};
}

object_handles! {
    ur_adapter_handle_t => adapter::Adapter<B>,
    ur_platform_handle_t => platform::Platform<B>,
    ur_device_handle_t => Device<B>,
    ur_context_handle_t => Context<B>,
    ur_queue_handle_t => Queue<B>,
    ur_event_handle_t => event::Event<B>,
    ur_mem_handle_t => memory::Memory<B>,
    ur_sampler_handle_t => sampler::Sampler<B>,
    ur_program_handle_t => program::Program<B>,
    ur_kernel_handle_t => kernel::Kernel<B>,
    ur_usm_pool_handle_t => pool::Pool<B>,
    ur_physical_mem_handle_t => virtual_memory::PhysicalMemory<B>,
    ur_exp_command_buffer_handle_t => command_buffer::CommandBuffer<B>,
    ur_exp_command_buffer_command_handle_t => command_buffer::CommandHandle<B>,
    ur_exp_graph_handle_t => graph::Graph<B>,
    ur_exp_executable_graph_handle_t => graph::ExecutableGraph<B>,
    ur_exp_external_mem_handle_t => external::ExternalMemory<B>,
    ur_exp_external_semaphore_handle_t => external::Semaphore<B>,
}

/// The protocol of the `ur*Get` functions: as many handles as fit, and how many there are.
fn list_handles<H>(
    all: impl Iterator<Item = H>,
    list: OutputList<H>,
    count: Output<u32>,
) -> Result {
    ensure!(
        list.room() != 0 || !list.is_wanted(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "there is a list, but room for 0 entries"
    );
    let mut total = 0;
    for handle in all {
        list.set(total, handle);
        total += 1;
    }
    count.set(total as u32);
    Ok(())
}

/// The protocol of the `ur*GetInfo` functions: the value and its size, each if it is wanted.
#[inline(always)]
fn write_answer(bytes: &[u8], value: &OutputList<c_void>, size: &Output<usize>) -> Result {
    value.write_answer(bytes)?;
    size.set(bytes.len());
    Ok(())
}

/// Answers the query of a `ur*GetInfo` call through a closure that takes a [`Reply`]. It is a macro
/// because those calls share their parameters' names, but no type.
macro_rules! answer {
    ($call:ident, $ask:expr) => {
        Reply::collect(
            &$call.propName,
            $call.propName.payload(),
            &mut |bytes| {
                crate::api::write_answer(bytes, &$call.pPropValue(), &$call.pPropSizeRet())
            },
            $ask,
        )
    };
}

use answer;
