use crate::device::Device;
use crate::memory::{self, Buffer};
use crate::program::Program;
use crate::{Host, queue::Queue};
use backend::{Image, Metadata, UsmRequest};
use ur_adapter_sdk::prelude::*;

pub struct Context;

impl backend::Native for Context {}

impl backend::Context<Host> for Context {
    fn create_queue(&self, _: &Device, _: ur_queue_flags_t) -> Result<Queue> {
        Queue::start()
    }

    fn create_buffer(
        &self,
        flags: ur_mem_flags_t,
        bytes: usize,
        host: Option<Address>,
    ) -> Result<Buffer> {
        Buffer::new(flags, bytes, host)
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
        memory::allocate(request.bytes)
    }

    fn free(&self, address: Address, request: &UsmRequest<Host>) {
        memory::free(address, request.bytes);
    }
}
