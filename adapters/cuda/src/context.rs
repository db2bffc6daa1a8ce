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
use crate::image::{Image as ImageObject, Sampler};
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::program::Program;
use crate::program_memory::{self, ProgramMemory};
use crate::queue::Queue;
use crate::{Cuda, usm};
use std::ffi::CStr;
use std::sync::Arc;
use ur_adapter_sdk::backend::{
    BindlessImages, BufferRequest, ContextImports, DeviceAccess, ExportableMemory, ExternalObjects,
    ForeignUsm, FreeWaits, Graphs, HostRegistration, Image, ImageRequest, ImageShape, Images,
    ImportedProgram, ImportedQueue, Linked, Linker, Metadata, NativeHandle, SharedEvents,
    SharedMemory, UsmRequest, VirtualMemory,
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

    fn allocate_buffer(&self, request: &BufferRequest) -> Result<Memory> {
        Buffer::new(&self.contexts, request).map(Memory::Buffer)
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

    fn shared_events(&self) -> Result<&dyn SharedEvents<Cuda>> {
        Ok(&self.contexts)
    }

    fn images(&self) -> Result<&dyn Images<Cuda>> {
        Ok(self)
    }

    fn bindless_images(&self) -> Result<&dyn BindlessImages<Cuda>> {
        Ok(&self.contexts)
    }

    fn external_objects(&self) -> Result<&dyn ExternalObjects<Cuda>> {
        Ok(&self.contexts)
    }

    fn exportable_memory(&self) -> Result<&dyn ExportableMemory<Cuda>> {
        Ok(&self.contexts)
    }
}

impl Images<Cuda> for Context {
    fn create_image(&self, request: &ImageRequest) -> Result<Memory> {
        let image = ImageObject::new(&self.contexts, request)?;
        Ok(Memory::Image(Arc::new(image)))
    }

    fn create_sampler(&self, description: &ur_sampler_desc_t) -> Result<Box<dyn backend::Sampler>> {
        Ok(Box::new(Sampler::new(description)))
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
        match Graph::build(self.contexts.on(device.gpu)?, nodes) {
            Ok(graph) => Ok(Some(Box::new(graph))),
            // A node cannot copy host memory of which we have pinned a part, but a queue can.
            Err(error)
                if error.driver_code() != 0
                    && program_memory::is_any_pinned(Address(0)..Address(usize::MAX)) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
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

    fn prepare_for_copies(&self, memory: Region) -> Option<Box<dyn Send + Sync>> {
        Some(Box::new(ProgramMemory::new(&self.contexts, memory)?))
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
        Ok(Event::of(driver::Event::import(native)))
    }

    fn import_memory(&self, native: NativeHandle<ur_mem_handle_t>) -> Result<Memory> {
        Buffer::import(&self.contexts, native).map(Memory::Buffer)
    }

    fn import_image(
        &self,
        native: NativeHandle<ur_mem_handle_t>,
        format: &ur_image_format_t,
        shape: &ur_image_desc_t,
    ) -> Result<Memory> {
        let image = ImageObject::import(&self.contexts, native, ImageShape::new(format, shape)?)?;
        Ok(Memory::Image(Arc::new(image)))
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
