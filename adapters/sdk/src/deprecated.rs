//! What release 1.0 had, and better items have replaced. All of it keeps working.
//!
//! The SDK only calls the current methods. Their defaults lead here, and on to the methods of 1.0,
//! whose own defaults report an unsupported feature. So an adapter may implement either form. The
//! old methods must be members of their traits, and a macro here puts each group there.

#![allow(deprecated)]

use crate::backend::*;
use crate::command::{Node, Region, Submission};
use crate::{Reply, Result};
use std::ffi::CStr;
use ur_api::*;

/// A driver's handle that a caller hands over.
#[deprecated(note = "safe code can change it; use `NativeHandle`")]
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Import {
    /// The handle.
    pub native: usize,
    /// Whether the wrapper takes over the caller's reference.
    pub owned: bool,
}

impl Import {
    fn of<H>(handle: NativeHandle<H>) -> Self {
        Self {
            native: handle.raw(),
            owned: handle.ownership() == Ownership::Taken,
        }
    }
}

impl<'a, B: Backend> Submission<'a, B> {
    /// A submission from its three parts.
    #[deprecated(note = "use `Submission::after`, with `with_event` and `blocking`")]
    pub fn new(after: &'a [&'a B::Event], wants_event: bool, blocking: bool) -> Self {
        Self {
            wants_event,
            blocking,
            ..Self::after(after)
        }
    }
}

macro_rules! platform_methods {
    () => {
        /// The native handles of the devices in a native context.
        #[deprecated(note = "implement `PlatformImports`")]
        fn context_devices(&self, _native: usize) -> Result<Vec<usize>> {
            Err(crate::Error::unsupported(
                "importing a context without its devices",
            ))
        }

        /// Wraps a context.
        #[deprecated(note = "implement `PlatformImports`")]
        #[allow(deprecated)]
        fn import_context(
            &self,
            _import: super::Import,
            _devices: &[&B::Device],
        ) -> Result<B::Context> {
            Err(crate::Error::unsupported("importing a context"))
        }

        /// Wraps a sub-device, and gives its parent's native handle.
        #[deprecated(note = "implement `PlatformImports`")]
        #[allow(deprecated)]
        fn import_device(&self, _import: super::Import) -> Result<Option<(B::Device, usize)>> {
            Ok(None)
        }
    };
}

macro_rules! device_methods {
    () => {
        /// The device's clock and the host's, in nanoseconds.
        #[deprecated(note = "implement `read_clocks`")]
        fn clocks(&self) -> Result<(u64, u64)> {
            Err(Error::unsupported("reading the device's clock"))
        }

        /// Enables or disables access to a peer.
        #[deprecated(note = "implement `PeerAccess`")]
        fn set_peer_access(&self, _peer: &B::Device, _enabled: bool) -> Result {
            Err(Error::unsupported("peer access"))
        }

        /// Answers a query about a peer.
        #[deprecated(note = "implement `PeerAccess`")]
        fn peer_info(
            &self,
            _peer: &B::Device,
            _query: ur_exp_peer_info_t,
            reply: &mut Reply,
        ) -> Result {
            reply.number(0u32)
        }
    };
}

macro_rules! context_methods {
    () => {
        /// Makes a buffer.
        #[deprecated(note = "implement `allocate_buffer`")]
        fn create_buffer(
            &self,
            _flags: ur_mem_flags_t,
            _bytes: usize,
            _host: Option<Address>,
        ) -> Result<B::Memory> {
            Err(Error::unsupported("buffers"))
        }

        /// Links programs. A failed link that still has a program is `Ok((program, Err(..)))`.
        #[deprecated(note = "implement `Linker`")]
        fn link(
            &self,
            _devices: &[&B::Device],
            _programs: &[&B::Program],
            _options: &CStr,
        ) -> Result<(B::Program, Result)> {
            Err(Error::unsupported("linking programs"))
        }

        /// Makes an image.
        #[deprecated(note = "implement `Images`")]
        fn create_image(
            &self,
            _flags: ur_mem_flags_t,
            _format: &ur_image_format_t,
            _shape: &ur_image_desc_t,
            _host: Option<Address>,
        ) -> Result<B::Memory> {
            Err(Error::unsupported("images"))
        }

        /// Makes a sampler.
        #[deprecated(note = "implement `Images`")]
        fn create_sampler(&self, _how: &ur_sampler_desc_t) -> Result<Box<dyn super::Sampler>> {
            Err(Error::unsupported("samplers"))
        }

        /// Turns a command buffer into a graph, or leaves its replay to the SDK.
        #[deprecated(note = "implement `Graphs`")]
        fn compile_graph(
            &self,
            _device: &B::Device,
            _nodes: &[crate::command::Node<B>],
        ) -> Result<Option<Box<dyn super::Graph<B>>>> {
            Ok(None)
        }

        /// Makes an empty graph.
        #[deprecated(note = "implement `Graphs`")]
        fn create_native_graph(&self, _device: &B::Device) -> Result<Box<dyn super::Graph<B>>> {
            Err(Error::unsupported("native command buffers"))
        }

        /// Pins ordinary host memory.
        #[deprecated(note = "implement `HostRegistration`")]
        fn register_host_memory(
            &self,
            _address: Address,
            _bytes: usize,
            _read_only: bool,
        ) -> Result {
            Err(Error::unsupported("registering host memory"))
        }

        /// Unpins ordinary host memory.
        #[deprecated(note = "implement `HostRegistration`")]
        fn unregister_host_memory(&self, _address: Address) -> Result {
            Err(Error::unsupported("registering host memory"))
        }

        /// Wraps a queue, and gives its device's native handle and its flags.
        #[deprecated(note = "implement `ContextImports`")]
        #[allow(deprecated)]
        fn import_queue(
            &self,
            _import: super::Import,
            _device: Option<&B::Device>,
        ) -> Result<(B::Queue, usize, ur_queue_flags_t)> {
            Err(Error::unsupported("importing a queue"))
        }

        /// Wraps an event.
        #[deprecated(note = "implement `ContextImports`")]
        #[allow(deprecated)]
        fn import_event(&self, _import: super::Import) -> Result<B::Event> {
            Err(Error::unsupported("importing an event"))
        }

        /// Wraps a buffer or an image.
        #[deprecated(note = "implement `ContextImports`")]
        #[allow(deprecated)]
        fn import_memory(&self, _import: super::Import) -> Result<B::Memory> {
            Err(Error::unsupported("importing a memory object"))
        }

        /// Wraps a sampler.
        #[deprecated(note = "implement `ContextImports`")]
        #[allow(deprecated)]
        fn import_sampler(&self, _import: super::Import) -> Result<Box<dyn super::Sampler>> {
            Err(Error::unsupported("importing a sampler"))
        }

        /// The native handle of the program that a native kernel belongs to.
        #[deprecated(note = "implement `ContextImports`")]
        fn program_of_kernel(&self, _native: usize) -> Result<usize> {
            Err(Error::unsupported("importing a kernel without its program"))
        }

        /// Wraps a program, and gives its devices' native handles.
        #[deprecated(note = "implement `ContextImports`")]
        #[allow(deprecated)]
        fn import_program(&self, _import: super::Import) -> Result<(B::Program, Vec<usize>)> {
            Err(Error::unsupported("importing a program"))
        }
    };
}

macro_rules! program_methods {
    () => {
        /// The address and size of a device global.
        #[deprecated(note = "implement `device_global`")]
        fn variable(&self, _device: &B::Device, _name: &CStr) -> Result<(Address, usize)> {
            Err(Error::unsupported("device globals"))
        }

        /// Wraps a kernel.
        #[deprecated(note = "implement `ContextImports`")]
        #[allow(deprecated)]
        fn import_kernel(&self, _import: super::Import) -> Result<B::Kernel> {
            Err(Error::unsupported("importing a kernel"))
        }
    };
}

macro_rules! virtual_memory_methods {
    () => {
        /// Ends a reservation.
        #[deprecated(note = "implement `free_range`")]
        fn free(&self, _start: Address, _bytes: usize) -> Result {
            Err(crate::Error::unsupported("freeing virtual memory"))
        }

        /// Maps physical memory.
        #[deprecated(note = "implement `map_range`")]
        fn map(
            &self,
            _start: Address,
            _bytes: usize,
            _physical: &dyn Native,
            _offset: usize,
        ) -> Result {
            Err(crate::Error::unsupported("mapping virtual memory"))
        }

        /// Unmaps a range.
        #[deprecated(note = "implement `unmap_range`")]
        fn unmap(&self, _start: Address, _bytes: usize) -> Result {
            Err(crate::Error::unsupported("unmapping virtual memory"))
        }

        /// Sets what devices may do with a mapped range.
        #[deprecated(note = "implement `set_range_access`")]
        fn set_access(
            &self,
            _start: Address,
            _bytes: usize,
            _access: ur_virtual_mem_access_flags_t,
        ) -> Result {
            Err(crate::Error::unsupported("protecting virtual memory"))
        }
    };
}

pub(crate) use {
    context_methods, device_methods, platform_methods, program_methods, virtual_memory_methods,
};

pub(crate) fn read_clocks<B: Backend>(device: &(impl Device<B> + ?Sized)) -> Result<Clocks> {
    let (device, host) = device.clocks()?;
    Ok(Clocks { device, host })
}

pub(crate) fn allocate_buffer<B: Backend>(
    context: &(impl Context<B> + ?Sized),
    request: &BufferRequest,
) -> Result<B::Memory> {
    let host = request.host.map(Region::start);
    context.create_buffer(request.flags, request.bytes, host)
}

pub(crate) fn device_global<B: Backend>(
    program: &(impl Program<B> + ?Sized),
    device: &B::Device,
    name: &CStr,
) -> Result<DeviceGlobal> {
    let (start, bytes) = program.variable(device, name)?;
    Ok(DeviceGlobal { start, bytes })
}

pub(crate) fn free_range<B: Backend>(
    memory: &(impl VirtualMemory<B> + ?Sized),
    range: Region,
) -> Result {
    memory.free(range.start(), range.bytes())
}

pub(crate) fn map_range<B: Backend>(
    memory: &(impl VirtualMemory<B> + ?Sized),
    range: Region,
    physical: &dyn Native,
    offset: usize,
) -> Result {
    memory.map(range.start(), range.bytes(), physical, offset)
}

pub(crate) fn unmap_range<B: Backend>(
    memory: &(impl VirtualMemory<B> + ?Sized),
    range: Region,
) -> Result {
    memory.unmap(range.start(), range.bytes())
}

pub(crate) fn set_range_access<B: Backend>(
    memory: &(impl VirtualMemory<B> + ?Sized),
    range: Region,
    access: ur_virtual_mem_access_flags_t,
) -> Result {
    memory.set_access(range.start(), range.bytes(), access)
}

/// An object, seen as having every capability through its methods of release 1.0.
#[repr(transparent)]
pub(crate) struct Forward<T>(T);

impl<T> Forward<T> {
    pub(crate) fn of(object: &T) -> &Self {
        // SAFETY: `Forward` is transparent, so it has the layout of `T`.
        unsafe { &*std::ptr::from_ref(object).cast() }
    }
}

impl<B: Backend, T: Platform<B>> PlatformImports<B> for Forward<T> {
    fn context_devices(&self, context: NativeHandle<ur_context_handle_t>) -> Result<Vec<usize>> {
        self.0.context_devices(context.raw())
    }

    fn import_context(
        &self,
        context: NativeHandle<ur_context_handle_t>,
        devices: &[&B::Device],
    ) -> Result<B::Context> {
        self.0.import_context(Import::of(context), devices)
    }

    fn import_device(
        &self,
        device: NativeHandle<ur_device_handle_t>,
    ) -> Result<Option<ImportedDevice<B>>> {
        let imported = self.0.import_device(Import::of(device))?;
        Ok(imported.map(|(device, native_parent)| ImportedDevice {
            device,
            native_parent,
        }))
    }
}

impl<B: Backend, T: Device<B>> PeerAccess<B> for Forward<T> {
    fn enable(&self, peer: &B::Device) -> Result {
        self.0.set_peer_access(peer, true)
    }

    fn disable(&self, peer: &B::Device) -> Result {
        self.0.set_peer_access(peer, false)
    }

    fn info(&self, peer: &B::Device, query: ur_exp_peer_info_t, reply: &mut Reply) -> Result {
        self.0.peer_info(peer, query, reply)
    }
}

impl<B: Backend, T: Context<B>> Linker<B> for Forward<T> {
    fn link(
        &self,
        devices: &[&B::Device],
        programs: &[&B::Program],
        options: &CStr,
    ) -> Result<Linked<B>> {
        let (program, outcome) = self.0.link(devices, programs, options)?;
        Ok(Linked { program, outcome })
    }
}

impl<B: Backend, T: Context<B>> Images<B> for Forward<T> {
    fn create_image(&self, request: &ImageRequest) -> Result<B::Memory> {
        self.0
            .create_image(request.flags, request.format, request.shape, request.host)
    }

    fn create_sampler(&self, description: &ur_sampler_desc_t) -> Result<Box<dyn Sampler>> {
        self.0.create_sampler(description)
    }
}

impl<B: Backend, T: Context<B>> Graphs<B> for Forward<T> {
    fn compile(&self, device: &B::Device, nodes: &[Node<B>]) -> Result<Option<Box<dyn Graph<B>>>> {
        self.0.compile_graph(device, nodes)
    }

    fn create_empty(&self, device: &B::Device) -> Result<Box<dyn Graph<B>>> {
        self.0.create_native_graph(device)
    }
}

impl<B: Backend, T: Context<B>> HostRegistration<B> for Forward<T> {
    fn register(&self, memory: Region, access: DeviceAccess) -> Result {
        let read_only = access == DeviceAccess::ReadOnly;
        self.0
            .register_host_memory(memory.start(), memory.bytes(), read_only)
    }

    fn unregister(&self, start: Region) -> Result {
        self.0.unregister_host_memory(start.start())
    }
}

impl<B: Backend, T: Context<B>> ContextImports<B> for Forward<T> {
    fn import_queue(
        &self,
        queue: NativeHandle<ur_queue_handle_t>,
        device: Option<&B::Device>,
    ) -> Result<ImportedQueue<B>> {
        let (queue, native_device, flags) = self.0.import_queue(Import::of(queue), device)?;
        Ok(ImportedQueue {
            queue,
            native_device,
            flags,
        })
    }

    fn import_event(&self, event: NativeHandle<ur_event_handle_t>) -> Result<B::Event> {
        self.0.import_event(Import::of(event))
    }

    fn import_memory(&self, memory: NativeHandle<ur_mem_handle_t>) -> Result<B::Memory> {
        self.0.import_memory(Import::of(memory))
    }

    fn import_sampler(
        &self,
        sampler: NativeHandle<ur_sampler_handle_t>,
    ) -> Result<Box<dyn Sampler>> {
        self.0.import_sampler(Import::of(sampler))
    }

    fn import_program(
        &self,
        program: NativeHandle<ur_program_handle_t>,
    ) -> Result<ImportedProgram<B>> {
        let (program, native_devices) = self.0.import_program(Import::of(program))?;
        Ok(ImportedProgram {
            program,
            native_devices,
        })
    }

    fn program_of_kernel(&self, kernel: NativeHandle<ur_kernel_handle_t>) -> Result<usize> {
        self.0.program_of_kernel(kernel.raw())
    }

    fn import_kernel(
        &self,
        program: &B::Program,
        kernel: NativeHandle<ur_kernel_handle_t>,
    ) -> Result<B::Kernel> {
        program.import_kernel(Import::of(kernel))
    }
}
