use crate::downloads::Downloads;
use crate::event::Event;
use crate::extensions::Extensions;
use crate::graph::Graph;
use crate::memory::{Memory, Sampler};
use crate::prelude::*;
use crate::program::Program;
use crate::queue::Queue;
use crate::usm::{Model, SvmList};
use backend::{ForeignUsm, FreeWaits, Image, Metadata, UsmRequest};
use parking_lot::RwLock;

pub struct Context(Arc<Shared>);

/// What a context's queues, programs and kernels need of it.
pub struct Shared {
    /// This is there only for the driver that needs it.
    pub downloads: Option<Downloads>,
    handle: Owned<Self>,
    pub extensions: Arc<Extensions>,
    pub usm: Model,
    pub svm: RwLock<SvmList>,
    /// The size limit of one allocation.
    pub largest: u64,
    pub has_several_devices: bool,
    pub is_faster_with_events: bool,
    /// See [`Queue::outlast_workers`].
    pub can_lose_workers: bool,
    free_waits: FreeWaits,
    has_images: bool,
}

counted!(Shared.handle, clRetainContext, clReleaseContext);

impl Context {
    pub fn new(handle: Owned<Shared>, devices: &[&Device]) -> Self {
        let usm = devices
            .iter()
            .map(|device| device.usm_model())
            .reduce(Model::and)
            .unwrap_or(Model::Absent);
        let free_waits = match usm {
            Model::Intel if devices[0].is_intel_s() => FreeWaits::ForUsers,
            // PoCL's blocking free waits for every queue of the context.
            Model::Intel => FreeWaits::ForAllWork,
            _ => FreeWaits::Never,
        };
        Self(Arc::new(Shared {
            handle,
            extensions: devices[0].extensions.clone(),
            usm,
            svm: RwLock::default(),
            free_waits,
            largest: devices
                .iter()
                .map(|device| device.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE))
                .max()
                .unwrap_or(0),
            can_lose_workers: devices[0].is_intel_s_cpu(),
            downloads: devices[0].driver_is_from("NVIDIA").then(Downloads::default),
            is_faster_with_events: devices[0].is_faster_with_events(),
            has_several_devices: devices.len() > 1,
            has_images: devices
                .iter()
                .any(|device| device.number(CL_DEVICE_IMAGE_SUPPORT) != 0),
        }))
    }

    fn for_images(&self) -> Result<cl_context> {
        ensure!(
            self.0.has_images,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "no device of this context supports images"
        );
        Ok(self.0.raw())
    }
}

impl backend::Native for Context {
    fn native(&self) -> Result<usize> {
        self.0.native()
    }
}

impl backend::Context<OpenCl> for Context {
    fn create_queue(&self, device: &Device, flags: ur_queue_flags_t) -> Result<Queue> {
        Queue::new(&self.0, device, flags)
    }

    fn create_buffer(
        &self,
        flags: ur_mem_flags_t,
        bytes: usize,
        host: Option<Address>,
    ) -> Result<Memory> {
        Memory::buffer(self.0.raw(), flags, bytes, host)
    }

    fn create_image(
        &self,
        flags: ur_mem_flags_t,
        format: &ur_image_format_t,
        shape: &ur_image_desc_t,
        host: Option<Address>,
    ) -> Result<Memory> {
        Memory::image(self.for_images()?, flags, format, shape, host)
    }

    fn create_sampler(&self, how: &ur_sampler_desc_t) -> Result<Box<dyn backend::Sampler>> {
        Ok(Box::new(Sampler::new(self.for_images()?, how)?))
    }

    fn create_program(&self, devices: &[&Device], image: Image, _: &Metadata) -> Result<Program> {
        match image {
            Image::Il(il) => Program::from_il(&self.0, devices, il),
            Image::Binaries(binaries) => Program::from_binaries(&self.0, devices, binaries),
            _ => Err(Error::unsupported("this kind of program")),
        }
    }

    fn link(
        &self,
        devices: &[&Device],
        programs: &[&Program],
        options: &CStr,
    ) -> Result<(Program, Result)> {
        Program::link(&self.0, devices, programs, options)
    }

    fn allocate(&self, request: &UsmRequest<OpenCl>) -> Result<Address> {
        self.0.allocate(
            request.kind,
            request.device.map_or(Id(0), |device| Id::of(device.raw())),
            request.bytes,
        )
    }

    fn free(&self, address: Address, _: &UsmRequest<OpenCl>) {
        let _ = self
            .0
            .free(address)
            .inspect_err(|error| tracing::debug!("{error}"));
    }

    fn free_waits(&self) -> FreeWaits {
        self.0.free_waits
    }

    fn copies_rectangles(&self) -> bool {
        false
    }

    fn find_foreign_usm(&self, address: Address) -> Option<ForeignUsm> {
        self.0.describe(address)
    }

    fn fills_with(&self, pattern_bytes: usize) -> bool {
        pattern_bytes.is_power_of_two() && pattern_bytes <= 128
    }

    fn create_native_graph(&self, device: &Device) -> Result<Box<dyn backend::Graph<OpenCl>>> {
        Ok(Box::new(Graph::new(&self.0, device)?))
    }

    fn import_queue(
        &self,
        import: Import,
        _: Option<&Device>,
    ) -> Result<(Queue, usize, ur_queue_flags_t)> {
        Queue::import(&self.0, import)
    }

    fn import_event(&self, import: Import) -> Result<Event> {
        Owned::import(import).map(Event::new)
    }

    fn import_memory(&self, import: Import) -> Result<Memory> {
        Memory::new(Owned::import(import)?)
    }

    fn import_sampler(&self, import: Import) -> Result<Box<dyn backend::Sampler>> {
        Ok(Box::new(Sampler(Owned::import(import)?)))
    }

    fn program_of_kernel(&self, native: usize) -> Result<usize> {
        info!(clGetKernelInfo(Id(native).raw(), CL_KERNEL_PROGRAM)).value()
    }

    fn import_program(&self, import: Import) -> Result<(Program, Vec<usize>)> {
        Program::import(&self.0, import)
    }
}
