//! Contexts: the makers of queues, memory and programs, and the source of USM.
//!
//! Each object is made by its own module, and holds the [`ContextState`] that it needs later.

use crate::context_state::ContextState;
use crate::device::Device;
use crate::driver::{Memory, UsmApi};
use crate::event::Event;
use crate::graph::Graph;
use crate::kernel::Kernel;
use crate::program::Program;
use crate::queue::Queue;
use crate::{OpenCl, driver, sampler, usm};
use std::ffi::CStr;
use std::sync::Arc;
use ur_adapter_sdk::backend::{
    BufferRequest, ContextImports, ForeignUsm, FreeWaits, Graphs, Image, ImageRequest, Images,
    ImportedProgram, ImportedQueue, Linked, Linker, Metadata, NativeHandle, UsmRequest,
};
use ur_adapter_sdk::prelude::*;

/// The longest pattern that OpenCL fills with, which is the size of a `long16`.
const MAX_PATTERN_BYTES: usize = 128;

pub struct Context {
    state: Arc<ContextState>,
    free_waits: FreeWaits,
    has_images: bool,
}

impl Context {
    pub fn create(platform: &driver::Platform, devices: &[&Device]) -> Result<Self> {
        let handles = Device::handles(devices);
        let handle = driver::Context::create(platform, &handles, common_usm_api(devices))?;
        Ok(Self::new(handle, devices))
    }

    pub fn import(
        platform: &driver::Platform,
        native: NativeHandle<ur_context_handle_t>,
        devices: &[&Device],
    ) -> Result<Self> {
        let handle = driver::Context::import(platform, native, common_usm_api(devices))?;
        Ok(Self::new(handle, devices))
    }

    fn new(handle: driver::Context, devices: &[&Device]) -> Self {
        let free_waits = match handle.usm() {
            UsmApi::Intel if devices[0].driver_is_from("Intel") => FreeWaits::ForUsers,
            // PoCL's blocking free waits for every queue of the context.
            UsmApi::Intel => FreeWaits::ForAllWork,
            UsmApi::Svm { .. } | UsmApi::Absent => FreeWaits::Never,
        };
        Self {
            state: Arc::new(ContextState::new(handle, devices)),
            free_waits,
            has_images: devices.iter().any(|device| device.has_images()),
        }
    }

    fn ensure_images(&self) -> Result {
        ensure!(
            self.has_images,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "no device of this context supports images"
        );
        Ok(())
    }
}

fn common_usm_api(devices: &[&Device]) -> UsmApi {
    let apis = devices.iter().map(|device| device.usm_api());
    apis.reduce(usm::common_api).unwrap_or(UsmApi::Absent)
}

impl backend::Native for Context {
    fn native(&self) -> Result<usize> {
        Ok(self.state.handle.native())
    }
}

impl backend::Context<OpenCl> for Context {
    fn create_queue(&self, device: &Device, flags: ur_queue_flags_t) -> Result<Queue> {
        Queue::create(&self.state, device, flags)
    }

    fn allocate_buffer(&self, request: &BufferRequest) -> Result<Memory> {
        Memory::create_buffer(&self.state.handle, request)
    }

    fn create_program(&self, devices: &[&Device], image: Image, _: &Metadata) -> Result<Program> {
        match image {
            Image::Il(il) => Program::from_il(&self.state, devices, il),
            Image::Binaries(binaries) => Program::from_binaries(&self.state, devices, binaries),
            _ => Err(Error::unsupported("this kind of program")),
        }
    }

    fn allocate(&self, request: &UsmRequest<OpenCl>) -> Result<Address> {
        self.state.check_allocation_size(request.bytes)?;
        let device = request.device.map(|device| &device.handle);
        let context = &self.state.handle;
        context.allocate(request.kind, device, request.bytes)
    }

    fn free(&self, _: Address, request: &UsmRequest<OpenCl>) {
        if let Err(error) = self.state.handle.free(request) {
            tracing::debug!("{error}");
        }
    }

    fn free_waits(&self) -> FreeWaits {
        self.free_waits
    }

    fn find_foreign_usm(&self, address: Address) -> Option<ForeignUsm> {
        self.state.handle.describe(address)
    }

    fn fills_with(&self, pattern_bytes: usize) -> bool {
        pattern_bytes.is_power_of_two() && pattern_bytes <= MAX_PATTERN_BYTES
    }

    fn copies_rectangles(&self) -> bool {
        false
    }

    fn linker(&self) -> Result<&dyn Linker<OpenCl>> {
        Ok(self)
    }

    fn images(&self) -> Result<&dyn Images<OpenCl>> {
        Ok(self)
    }

    fn graphs(&self) -> Result<&dyn Graphs<OpenCl>> {
        Ok(self)
    }

    fn imports(&self) -> Result<&dyn ContextImports<OpenCl>> {
        Ok(self)
    }
}

impl Linker<OpenCl> for Context {
    fn link(
        &self,
        devices: &[&Device],
        programs: &[&Program],
        options: &CStr,
    ) -> Result<Linked<OpenCl>> {
        Program::link(&self.state, devices, programs, options)
    }
}

impl Images<OpenCl> for Context {
    fn create_image(&self, request: &ImageRequest) -> Result<Memory> {
        self.ensure_images()?;
        Memory::create_image(&self.state.handle, request)
    }

    fn create_sampler(&self, description: &ur_sampler_desc_t) -> Result<Box<dyn backend::Sampler>> {
        self.ensure_images()?;
        Ok(Box::new(sampler::create(&self.state.handle, description)?))
    }
}

impl Graphs<OpenCl> for Context {
    /// The SDK replays the commands, which works on every driver.
    fn compile(
        &self,
        _: &Device,
        _: &[Node<OpenCl>],
    ) -> Result<Option<Box<dyn backend::Graph<OpenCl>>>> {
        Ok(None)
    }

    fn create_empty(&self, device: &Device) -> Result<Box<dyn backend::Graph<OpenCl>>> {
        Ok(Box::new(Graph::create(&self.state, device)?))
    }
}

impl ContextImports<OpenCl> for Context {
    fn import_queue(
        &self,
        queue: NativeHandle<ur_queue_handle_t>,
        _: Option<&Device>,
    ) -> Result<ImportedQueue<OpenCl>> {
        Queue::import(&self.state, queue)
    }

    fn import_event(&self, event: NativeHandle<ur_event_handle_t>) -> Result<Event> {
        let handle = driver::Event::import(&self.state.handle, event)?;
        Ok(Event::new(handle))
    }

    fn import_memory(&self, memory: NativeHandle<ur_mem_handle_t>) -> Result<Memory> {
        Memory::import(memory)
    }

    fn import_sampler(
        &self,
        sampler: NativeHandle<ur_sampler_handle_t>,
    ) -> Result<Box<dyn backend::Sampler>> {
        Ok(Box::new(driver::Sampler::import(sampler)?))
    }

    fn import_program(
        &self,
        program: NativeHandle<ur_program_handle_t>,
    ) -> Result<ImportedProgram<OpenCl>> {
        Program::import(&self.state, program)
    }

    fn program_of_kernel(&self, kernel: NativeHandle<ur_kernel_handle_t>) -> Result<usize> {
        driver::native_program_of(kernel)
    }

    fn import_kernel(
        &self,
        _: &Program,
        kernel: NativeHandle<ur_kernel_handle_t>,
    ) -> Result<Kernel> {
        Kernel::import(&self.state, kernel)
    }
}
