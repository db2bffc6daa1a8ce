//! Contexts. Each is a list of device contexts, and hands every request on to the module for that
//! kind of object.
//!
//! What belongs to no one GPU, such as host memory or an imported module, is given to the first.

use crate::buffer::Buffer;
use crate::device::Device;
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::driver::{self, Module};
use crate::event::Event;
use crate::graph::Graph;
use crate::kernel::Kernel;
use crate::program::Program;
use crate::queue::Queue;
use crate::{Cuda, usm};
use std::ffi::CStr;
use std::sync::Arc;
use ur_adapter_sdk::backend::{
    BufferRequest, ContextImports, DeviceAccess, ForeignUsm, FreeWaits, Graphs, HostRegistration,
    Image, ImportedProgram, ImportedQueue, Linked, Linker, Metadata, NativeHandle, SharedMemory,
    UsmRequest, VirtualMemory,
};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::Spirv;

pub struct Context {
    contexts: DeviceContexts,
}

impl Context {
    pub fn new(contexts: Vec<Arc<DeviceContext>>) -> Self {
        Self {
            contexts: DeviceContexts::new(contexts),
        }
    }

    /// The context of a device, or without one the first.
    fn on(&self, device: Option<&Device>) -> Result<&Arc<DeviceContext>> {
        match device {
            Some(device) => self.contexts.on(device.gpu),
            None => Ok(self.contexts.first()),
        }
    }
}

impl backend::Native for Context {
    fn native(&self) -> Result<usize> {
        Ok(self.contexts.first().handle.native())
    }
}

impl backend::Context<Cuda> for Context {
    fn create_queue(&self, device: &Device, flags: ur_queue_flags_t) -> Result<Queue> {
        Queue::new(&self.contexts, self.contexts.on(device.gpu)?, flags)
    }

    fn allocate_buffer(&self, request: &BufferRequest) -> Result<Buffer> {
        Buffer::new(&self.contexts, request)
    }

    fn create_program(
        &self,
        devices: &[&Device],
        image: Image,
        metadata: &Metadata,
    ) -> Result<Program> {
        match image {
            Image::Il(il) => Program::from_spirv(&self.contexts, devices, Spirv::new(il)?),
            // The binary that a program from SPIR-V gives out is that SPIR-V again.
            Image::Binaries(binaries) => match Spirv::from_binary(binaries[0]) {
                Some(spirv) => Program::from_spirv(&self.contexts, devices, spirv?),
                None => Program::from_binaries(&self.contexts, devices, binaries, metadata),
            },
            _ => Err(Error::unsupported("this kind of program")),
        }
    }

    fn allocate(&self, request: &UsmRequest<Cuda>) -> Result<Address> {
        usm::allocate(self.on(request.device)?, request.kind, request.bytes)
    }

    fn free(&self, _: Address, request: &UsmRequest<Cuda>) {
        if let Ok(context) = self.on(request.device) {
            usm::free(context, request);
        }
    }

    fn free_waits(&self) -> FreeWaits {
        FreeWaits::ForAllWork
    }

    fn find_foreign_usm(&self, address: Address) -> Option<ForeignUsm> {
        usm::find(address)
    }

    fn fills_with(&self, pattern_bytes: usize) -> bool {
        matches!(pattern_bytes, 1 | 2 | 4 | 8 | 16)
    }

    fn linker(&self) -> Result<&dyn Linker<Cuda>> {
        Ok(self)
    }

    fn graphs(&self) -> Result<&dyn Graphs<Cuda>> {
        Ok(self)
    }

    fn host_registration(&self) -> Result<&dyn HostRegistration<Cuda>> {
        Ok(self)
    }

    fn imports(&self) -> Result<&dyn ContextImports<Cuda>> {
        Ok(self)
    }

    fn virtual_memory(&self) -> Result<&dyn VirtualMemory<Cuda>> {
        Ok(&self.contexts)
    }

    fn shared_memory(&self) -> Result<&dyn SharedMemory<Cuda>> {
        Ok(&self.contexts)
    }
}

impl Linker<Cuda> for Context {
    fn link(
        &self,
        devices: &[&Device],
        programs: &[&Program],
        options: &CStr,
    ) -> Result<Linked<Cuda>> {
        Program::link(&self.contexts, devices, programs, options)
    }
}

impl Graphs<Cuda> for Context {
    fn compile(
        &self,
        device: &Device,
        nodes: &[Node<Cuda>],
    ) -> Result<Option<Box<dyn backend::Graph<Cuda>>>> {
        let graph = Graph::build(self.contexts.on(device.gpu)?, nodes)?;
        Ok(Some(Box::new(graph)))
    }

    fn create_empty(&self, device: &Device) -> Result<Box<dyn backend::Graph<Cuda>>> {
        Ok(Box::new(Graph::empty(self.contexts.on(device.gpu)?)?))
    }
}

impl HostRegistration<Cuda> for Context {
    fn register(&self, memory: Region, access: DeviceAccess) -> Result {
        let current = self.contexts.first().enter()?;
        driver::pin_for_program(&current, memory, access)
    }

    fn unregister(&self, start: Region) -> Result {
        let unpin = || {
            let current = self.contexts.first().enter()?;
            driver::unpin_for_program(&current, start)
        };
        unpin().map_err(|error| error.with_code(UR_RESULT_ERROR_INVALID_VALUE))
    }
}

impl ContextImports<Cuda> for Context {
    fn import_queue(
        &self,
        native: NativeHandle<ur_queue_handle_t>,
        device: Option<&Device>,
    ) -> Result<ImportedQueue<Cuda>> {
        // A default stream belongs to whichever context is current.
        let current = self.on(device)?.enter()?;
        let native_context = driver::Stream::context_of(native.borrowed())?;
        drop(current);
        let found = self
            .contexts
            .iter()
            .find(|context| context.handle.native() == native_context);
        let Some(context) = found else {
            let code = UR_RESULT_ERROR_INVALID_CONTEXT;
            return Err(error!(
                code,
                "the stream belongs to another CUDA context; import that first"
            ));
        };
        Ok(ImportedQueue {
            queue: Queue::import(&self.contexts, context, native),
            native_device: context.gpu().native(),
            flags: ur_queue_flags_t::NONE,
        })
    }

    fn import_event(&self, native: NativeHandle<ur_event_handle_t>) -> Result<Event> {
        Ok(Event::import(native))
    }

    fn import_memory(&self, native: NativeHandle<ur_mem_handle_t>) -> Result<Buffer> {
        Buffer::import(&self.contexts, native)
    }

    fn import_program(
        &self,
        native: NativeHandle<ur_program_handle_t>,
    ) -> Result<ImportedProgram<Cuda>> {
        let context = self.contexts.first();
        Ok(ImportedProgram {
            program: Program::import(context, native),
            native_devices: vec![context.gpu().native()],
        })
    }

    fn program_of_kernel(&self, native: NativeHandle<ur_kernel_handle_t>) -> Result<usize> {
        let current = self.contexts.first().enter()?;
        Module::containing(&current, native)
    }

    fn import_kernel(
        &self,
        program: &Program,
        native: NativeHandle<ur_kernel_handle_t>,
    ) -> Result<Kernel> {
        program.import_kernel(native)
    }
}
