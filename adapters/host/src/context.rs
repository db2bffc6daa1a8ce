//! The context. All of this adapter's memory is the host's, so a context has no state.

use crate::device::Device;
use crate::driver::{self, Span};
use crate::program::Program;
use crate::queue::Queue;
use crate::{Host, memory};
use backend::{BufferRequest, Image, Metadata, UsmRequest};
use ur_adapter_sdk::prelude::*;

pub struct Context;

impl backend::Native for Context {}

impl backend::Context<Host> for Context {
    fn create_queue(&self, _: &Device, _: ur_queue_flags_t) -> Result<Queue> {
        Queue::start()
    }

    fn allocate_buffer(&self, request: &BufferRequest) -> Result<Span> {
        memory::allocate_buffer(request)
    }

    fn create_program(&self, _: &[&Device], image: Image, _: &Metadata) -> Result<Program> {
        match image {
            Image::Binaries(binaries) => Ok(Program::new(binaries[0])),
            _ => Err(error!(
                UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
                "the host adapter takes no SPIR-V; pass a shared object as a binary"
            )),
        }
    }

    fn allocate(&self, request: &UsmRequest<Host>) -> Result<Address> {
        driver::allocate_usm(request)
    }

    fn free(&self, _: Address, request: &UsmRequest<Host>) {
        driver::free_usm(request);
    }
}
