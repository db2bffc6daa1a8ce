use crate::buffer::Buffer;
use crate::event::Event;
use crate::graph::Graph;
use crate::prelude::*;
use crate::program::Program;
use crate::queue::Queue;
use crate::usm;
use backend::{ForeignUsm, FreeWaits, Image, Metadata, UsmRequest};
use ur_adapter_sdk::spirv::Spirv;

pub struct Context {
    pub sites: Sites,
}

impl Context {
    pub fn new(sites: Vec<Arc<Site>>) -> Self {
        Self {
            sites: Sites(sites.into()),
        }
    }

    /// For calls that need a current context, whichever it is.
    pub fn first(&self) -> &Arc<Site> {
        &self.sites.0[0]
    }
}

impl backend::Native for Context {
    fn native(&self) -> Result<usize> {
        Ok(self.first().context.0)
    }
}

impl backend::Context<Cuda> for Context {
    fn create_queue(&self, device: &Device, flags: ur_queue_flags_t) -> Result<Queue> {
        Queue::new(&self.sites, self.sites.of(Some(device))?, flags)
    }

    fn create_buffer(
        &self,
        flags: ur_mem_flags_t,
        bytes: usize,
        host: Option<Address>,
    ) -> Result<Buffer> {
        Buffer::new(&self.sites, flags, bytes, host)
    }

    fn create_program(
        &self,
        devices: &[&Device],
        image: Image,
        metadata: &Metadata,
    ) -> Result<Program> {
        let spirv = match image {
            Image::Binaries(binaries) => match Spirv::from_binary(binaries[0]) {
                Some(spirv) => spirv?,
                None => return Program::new(&self.sites, devices, binaries, metadata),
            },
            Image::Il(il) => Spirv::new(il)?,
            _ => return Err(Error::unsupported("this kind of program")),
        };
        Program::from_spirv(&self.sites, devices, spirv)
    }

    fn link(
        &self,
        devices: &[&Device],
        programs: &[&Program],
        options: &CStr,
    ) -> Result<(Program, Result)> {
        Program::link(&self.sites, devices, programs, options)
    }

    fn allocate(&self, request: &UsmRequest<Cuda>) -> Result<Address> {
        usm::allocate(self.sites.of(request.device)?, request)
    }

    fn free(&self, address: Address, request: &UsmRequest<Cuda>) {
        if let Ok(site) = self.sites.of(request.device) {
            usm::free(site, address, request);
        }
    }

    fn free_waits(&self) -> FreeWaits {
        FreeWaits::ForAllWork
    }

    fn find_foreign_usm(&self, address: Address) -> Option<ForeignUsm> {
        usm::describe(address)
    }

    fn fills_with(&self, pattern_bytes: usize) -> bool {
        matches!(pattern_bytes, 1 | 2 | 4 | 8 | 16)
    }

    fn compile_graph(
        &self,
        device: &Device,
        nodes: &[Node<Cuda>],
    ) -> Result<Option<Box<dyn backend::Graph<Cuda>>>> {
        Ok(Some(Box::new(Graph::build(
            self.sites.of(Some(device))?,
            nodes,
        )?)))
    }

    fn create_native_graph(&self, device: &Device) -> Result<Box<dyn backend::Graph<Cuda>>> {
        Ok(Box::new(Graph::empty(self.sites.of(Some(device))?)?))
    }

    fn virtual_memory(&self) -> Result<&dyn backend::VirtualMemory<Cuda>> {
        Ok(self)
    }

    fn shared_memory(&self) -> Result<&dyn backend::SharedMemory<Cuda>> {
        Ok(self)
    }

    fn register_host_memory(&self, address: Address, bytes: usize, read_only: bool) -> Result {
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        let flags = flags
            | if read_only {
                sys::CU_MEMHOSTREGISTER_READ_ONLY
            } else {
                0
            };
        self.first()
            .run(|| cu!(cuMemHostRegister_v2(address, bytes, flags)))
    }

    fn unregister_host_memory(&self, address: Address) -> Result {
        self.first()
            .run(|| cu!(cuMemHostUnregister(address)))
            .map_err(|error| error.with_code(UR_RESULT_ERROR_INVALID_VALUE))
    }

    fn import_queue(
        &self,
        import: Import,
        device: Option<&Device>,
    ) -> Result<(Queue, usize, ur_queue_flags_t)> {
        // A default stream belongs to whichever context is current.
        let mut context = Id(0);
        self.sites
            .of(device)?
            .run(|| cu!(cuStreamGetCtx(Id(import.native), &mut context)))?;
        let site = self.sites.0.iter().find(|site| site.context == context);
        let site = site.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_CONTEXT,
                "the stream belongs to another CUDA context; import that first"
            )
        })?;
        Ok((
            Queue::import(&self.sites, site, import),
            site.ordinal as usize,
            ur_queue_flags_t::NONE,
        ))
    }

    fn import_event(&self, import: Import) -> Result<Event> {
        Ok(Event::import(import))
    }

    fn import_memory(&self, import: Import) -> Result<Buffer> {
        Buffer::import(&self.sites, import)
    }

    fn program_of_kernel(&self, native: usize) -> Result<usize> {
        Ok(self.first().run(|| get!(cuFuncGetModule(Id(native))))?.0)
    }

    fn import_program(&self, import: Import) -> Result<(Program, Vec<usize>)> {
        Ok((
            Program::import(self.first(), import),
            vec![self.first().ordinal as usize],
        ))
    }
}
