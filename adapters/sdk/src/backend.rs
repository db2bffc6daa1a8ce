//! The traits that an adapter implements, one for each kind of object.
//!
//! - A method with a default is optional: it reports an unsupported feature, or has nothing to add.
//! - An object is dropped before its parent: platform, device, context, then what the context made;
//!   a program after its kernels, a buffer after its sub-buffers. An event may outlive its queue.
//! - An `info` method that returns without using its [`Reply`] leaves the query to the SDK.
//! - An `import` method wraps a driver's object. It takes over the caller's reference if it is `owned`.

use crate::command::{Address, Command, Launch, Node, Range, Submission};
use crate::{Error, Reply, Result};
use std::any::Any;
use std::ffi::CStr;
use ur_api::*;

pub trait Backend: Sized + 'static {
    /// Lower case. It also names the log: `UR_LOG_<NAME>`.
    const NAME: &'static str;
    const BACKEND: ur_backend_t;
    /// What some of its platforms report instead, so that a device selector for that reaches the adapter.
    const SECOND_BACKEND: ur_backend_t = Self::BACKEND;
    /// How much freed USM the adapter keeps for reuse, unless `UR_USM_POOL_MIB` says otherwise.
    const POOL_BYTES: usize = 256 << 20;
    /// Whether events are cheap and have [`Event::share`]. Each command that names USM then gets one, and a
    /// free waits for just those commands. Otherwise it waits for all that their queues have been given.
    const SHARES_EVENTS: bool = false;

    type Platform: Platform<Self>;
    type Device: Device<Self>;
    type Context: Context<Self>;
    type Queue: Queue<Self>;
    type Event: Event;
    type Memory: Memory;
    type Program: Program<Self>;
    type Kernel: Kernel<Self>;

    /// Loads the driver. An error tells the user why this adapter has no devices.
    fn platforms() -> Result<Vec<Self::Platform>>;
}

/// What all objects have.
pub trait Native: Send + Sync + 'static {
    /// The driver's own handle.
    fn native(&self) -> Result<usize> {
        Err(Error::unsupported("a native handle for this object"))
    }
}

/// A driver's handle that a caller hands over.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Import {
    pub native: usize,
    pub owned: bool,
}

pub trait Platform<B: Backend>: Native {
    fn info(&self, query: ur_platform_info_t, reply: &mut Reply) -> Result;
    fn devices(&self) -> Result<Vec<B::Device>>;
    fn create_context(&self, devices: &[&B::Device]) -> Result<B::Context>;

    /// Whether a forked child can make contexts on the devices that its parent has listed.
    fn survives_fork(&self) -> bool {
        false
    }
    /// An error here refuses every call that would give out or take in a native handle.
    fn allow_native_handles(&self) -> Result {
        Ok(())
    }
    /// The native handles of the devices in a native context.
    fn context_devices(&self, _native: usize) -> Result<Vec<usize>> {
        Err(Error::unsupported(
            "importing a context without its devices",
        ))
    }
    fn import_context(&self, _import: Import, _devices: &[&B::Device]) -> Result<B::Context> {
        Err(Error::unsupported("importing a context"))
    }
    /// A sub-device of this platform that the adapter did not make, and its parent's native handle.
    fn import_device(&self, _import: Import) -> Result<Option<(B::Device, usize)>> {
        Ok(None)
    }
    /// The build option for the front end's `-O<level>`.
    fn optimization_option(&self, _level: u8) -> &'static CStr {
        c""
    }
}

pub trait Device<B: Backend>: Native {
    /// The SDK remembers each answer that cannot change.
    fn info(&self, query: ur_device_info_t, reply: &mut Reply) -> Result;
    /// The `UR_DEVICE_BINARY_TARGET_*` names that this device runs, best first.
    fn binary_targets(&self) -> &[&CStr];

    fn partition(&self, _how: &Partition) -> Result<Vec<B::Device>> {
        Err(Error::unsupported("sub-devices"))
    }
    /// The device's clock and the host's, in nanoseconds.
    fn clocks(&self) -> Result<(u64, u64)> {
        Err(Error::unsupported("reading the device's clock"))
    }
    fn wait_until_idle(&self) -> Result {
        Err(Error::unsupported("waiting for a whole device"))
    }
    fn set_peer_access(&self, _peer: &B::Device, _enabled: bool) -> Result {
        Err(Error::unsupported("peer access"))
    }
    fn peer_info(
        &self,
        _peer: &B::Device,
        _query: ur_exp_peer_info_t,
        reply: &mut Reply,
    ) -> Result {
        reply.number(0u32)
    }
}

#[non_exhaustive]
pub enum Partition {
    Equally(u32),
    ByCounts(Vec<u32>),
    ByAffinityDomain(ur_device_affinity_domain_flags_t),
}

/// Every allocation must have this alignment. The SDK pads for larger ones, which not all drivers honour.
pub const USM_ALIGNMENT: usize = 128;

#[non_exhaustive]
pub struct UsmRequest<'a, B: Backend> {
    pub kind: ur_usm_type_t,
    /// `None` for host memory.
    pub device: Option<&'a B::Device>,
    pub bytes: usize,
}

/// What a driver's own free waits for.
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum FreeWaits {
    Never,
    /// The commands that name the allocation, on any of the driver's queues.
    ForUsers,
    ForAllWork,
}

/// An allocation that the program made with the driver directly.
pub struct ForeignUsm {
    pub kind: ur_usm_type_t,
    pub base: Address,
    pub bytes: usize,
    pub native_device: Option<usize>,
}

#[non_exhaustive]
pub enum Image<'a> {
    Il(&'a [u8]),
    /// One for each device.
    Binaries(&'a [&'a [u8]]),
}

/// A program's metadata by name. Integers arrive as their bytes.
pub type Metadata<'a> = [(&'a CStr, &'a [u8])];

pub trait Context<B: Backend>: Native {
    fn create_queue(&self, device: &B::Device, flags: ur_queue_flags_t) -> Result<B::Queue>;
    /// `host` is there if and only if `flags` ask to use or copy it.
    fn create_buffer(
        &self,
        flags: ur_mem_flags_t,
        bytes: usize,
        host: Option<Address>,
    ) -> Result<B::Memory>;
    fn create_program(
        &self,
        devices: &[&B::Device],
        image: Image,
        metadata: &Metadata,
    ) -> Result<B::Program>;
    fn allocate(&self, request: &UsmRequest<B>) -> Result<Address>;
    /// No queued work uses the allocation any more, but for what [`Self::free_waits`] says that this waits for.
    fn free(&self, address: Address, request: &UsmRequest<B>);

    fn free_waits(&self) -> FreeWaits {
        FreeWaits::Never
    }
    fn find_foreign_usm(&self, _address: Address) -> Option<ForeignUsm> {
        None
    }
    /// Whether [`Command::Fill`] takes this pattern size. The SDK builds other fills from copies.
    fn fills_with(&self, pattern_bytes: usize) -> bool {
        pattern_bytes == 1
    }
    /// Whether a [`Command::CopyRect`] of USM is one command of the driver's, and not one for each row.
    fn copies_rectangles(&self) -> bool {
        true
    }
    /// A failed link that still has a program, which holds the log, is `Ok((program, Err(..)))`.
    fn link(
        &self,
        _devices: &[&B::Device],
        _programs: &[&B::Program],
        _options: &CStr,
    ) -> Result<(B::Program, Result)> {
        Err(Error::unsupported("linking programs"))
    }
    fn create_image(
        &self,
        _flags: ur_mem_flags_t,
        _format: &ur_image_format_t,
        _shape: &ur_image_desc_t,
        _host: Option<Address>,
    ) -> Result<B::Memory> {
        Err(Error::unsupported("images"))
    }
    fn create_sampler(&self, _how: &ur_sampler_desc_t) -> Result<Box<dyn Sampler>> {
        Err(Error::unsupported("samplers"))
    }
    /// Turns a command buffer into something that the driver replays. With `None` the SDK replays it.
    fn compile_graph(
        &self,
        _device: &B::Device,
        _nodes: &[Node<B>],
    ) -> Result<Option<Box<dyn Graph<B>>>> {
        Ok(None)
    }
    /// An empty graph that the program fills through its native handle.
    fn create_native_graph(&self, _device: &B::Device) -> Result<Box<dyn Graph<B>>> {
        Err(Error::unsupported("native command buffers"))
    }
    fn virtual_memory(&self) -> Result<&dyn VirtualMemory<B>> {
        Err(Error::unsupported("virtual memory"))
    }
    fn shared_memory(&self) -> Result<&dyn SharedMemory<B>> {
        Err(Error::unsupported("sharing memory between processes"))
    }
    /// Pins ordinary host memory.
    fn register_host_memory(&self, _address: Address, _bytes: usize, _read_only: bool) -> Result {
        Err(Error::unsupported("registering host memory"))
    }
    fn unregister_host_memory(&self, _address: Address) -> Result {
        Err(Error::unsupported("registering host memory"))
    }

    /// Also returns the native handle of the queue's device, and its flags.
    fn import_queue(
        &self,
        _import: Import,
        _device: Option<&B::Device>,
    ) -> Result<(B::Queue, usize, ur_queue_flags_t)> {
        Err(Error::unsupported("importing a queue"))
    }
    fn import_event(&self, _import: Import) -> Result<B::Event> {
        Err(Error::unsupported("importing an event"))
    }
    fn import_memory(&self, _import: Import) -> Result<B::Memory> {
        Err(Error::unsupported("importing a memory object"))
    }
    fn import_sampler(&self, _import: Import) -> Result<Box<dyn Sampler>> {
        Err(Error::unsupported("importing a sampler"))
    }
    /// The native handle of the program that a native kernel belongs to.
    fn program_of_kernel(&self, _native: usize) -> Result<usize> {
        Err(Error::unsupported("importing a kernel without its program"))
    }
    /// Also returns the native handles of the program's devices.
    fn import_program(&self, _import: Import) -> Result<(B::Program, Vec<usize>)> {
        Err(Error::unsupported("importing a program"))
    }
}

pub trait Queue<B: Backend>: Native {
    /// Returns an event if and only if the submission asks for one.
    fn submit(&self, command: Command<B>, submission: Submission<B>) -> Result<Option<B::Event>>;
    fn finish(&self) -> Result;

    fn flush(&self) -> Result {
        Ok(())
    }
    fn info(&self, _query: ur_queue_info_t, _reply: &mut Reply) -> Result {
        Ok(())
    }
}

pub trait Event: Native {
    /// Asking again and again must be enough for the command to complete.
    fn status(&self) -> Result<ur_event_status_t>;
    fn wait(&self) -> Result;

    /// In nanoseconds on the device's clock.
    fn timestamp(&self, _moment: ur_profiling_info_t) -> Result<u64> {
        Err(Error::new(
            UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
            "this adapter does not time commands",
        ))
    }
    /// Runs `then`, which does not block, on any thread once the command is at or past `status`.
    fn notify(&self, _status: ur_execution_info_t, _then: Box<dyn FnOnce() + Send>) -> Result {
        Err(Error::unsupported("event callbacks"))
    }
    /// Whether the `then` of [`Self::notify`] may wait for the program's callback after all, for up to a second.
    /// That suits a driver whose waits end only after the event's callbacks, as programs then expect of ours.
    fn waits_for_callbacks(&self) -> bool {
        false
    }
    /// A second reference to the event. See [`Backend::SHARES_EVENTS`].
    fn share(&self) -> Result<Self>
    where
        Self: Sized,
    {
        Err(Error::unsupported("sharing an event"))
    }
    /// For an imported event, the native handle of its queue, if the driver tells.
    fn native_queue(&self) -> Option<usize> {
        None
    }
    /// For an imported event, the kind of its command, if the driver tells.
    fn command(&self) -> Option<ur_command_t> {
        None
    }
}

pub trait Memory: Native + Sized {
    fn size(&self) -> usize;

    /// The range lies inside this buffer, which is not itself a sub-buffer.
    fn sub_buffer(&self, _flags: ur_mem_flags_t, _offset: usize, _bytes: usize) -> Result<Self> {
        Err(Error::unsupported("sub-buffers"))
    }
    fn image_info(&self, _query: ur_image_info_t, _reply: &mut Reply) -> Result {
        Err(Error::unsupported("images"))
    }
    /// For a back end that keeps a copy on each device, given by its native handle.
    fn native_on(&self, _native_device: usize) -> Result<usize> {
        self.native()
    }
}

pub trait Sampler: Native {
    fn info(&self, query: ur_sampler_info_t, reply: &mut Reply) -> Result;
}

pub trait Program<B: Backend>: Native {
    fn build(&self, devices: &[&B::Device], options: &CStr) -> Result;
    fn build_info(
        &self,
        device: &B::Device,
        query: ur_program_build_info_t,
        reply: &mut Reply,
    ) -> Result;
    fn kernel_names(&self) -> Result<Vec<String>>;
    /// `None` if the program has no such kernel.
    fn create_kernel(&self, name: &CStr) -> Result<Option<B::Kernel>>;
    /// One for each of the program's devices.
    fn binaries(&self) -> Result<Vec<Vec<u8>>>;

    fn il(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
    fn compile(&self, _devices: &[&B::Device], _options: &CStr) -> Result {
        Err(Error::unsupported("compiling without linking"))
    }
    fn specialize(&self, _id: u32, _value: &[u8]) -> Result {
        Err(Error::unsupported("specialization constants"))
    }
    /// The address and size of a device global.
    fn variable(&self, _device: &B::Device, _name: &CStr) -> Result<(Address, usize)> {
        Err(Error::unsupported("device globals"))
    }
    fn function(&self, _device: &B::Device, _name: &CStr) -> Result<Address> {
        Err(Error::unsupported("function pointers"))
    }
    fn import_kernel(&self, _import: Import) -> Result<B::Kernel> {
        Err(Error::unsupported("importing a kernel"))
    }
}

pub trait Kernel<B: Backend>: Native {
    fn name(&self) -> &CStr;
    /// `None` if the driver does not say.
    fn argument_count(&self) -> Option<usize>;
    fn group_info(
        &self,
        device: &B::Device,
        query: ur_kernel_group_info_t,
        reply: &mut Reply,
    ) -> Result;
    fn suggest_local_size(&self, queue: &B::Queue, range: &Range) -> Result<[usize; 3]>;

    fn info(&self, _query: ur_kernel_info_t, _reply: &mut Reply) -> Result {
        Ok(())
    }
    fn sub_group_info(
        &self,
        _device: &B::Device,
        _query: ur_kernel_sub_group_info_t,
        _reply: &mut Reply,
    ) -> Result {
        Ok(())
    }
    /// Lets `urKernelSetArgValue` refuse a value of the wrong size at once.
    fn check_value(&self, _index: u32, _value: &[u8]) -> Result {
        Ok(())
    }
    fn hint(&self, _hint: Hint) -> Result {
        Ok(())
    }
    fn max_cooperative_groups(
        &self,
        _device: &B::Device,
        _local: [usize; 3],
        _local_bytes: usize,
    ) -> Result<u32> {
        Err(Error::unsupported("cooperative launches"))
    }
}

#[non_exhaustive]
pub enum Hint<'a> {
    /// The kernel follows USM pointers that are not among its arguments.
    IndirectAccess(bool),
    Pointers(&'a [Address]),
    Cache(ur_kernel_cache_config_t),
}

/// Commands that the driver has recorded, which [`Command::Graph`] runs.
pub trait Graph<B: Backend>: Native + Any {
    /// Ends the recording of a native graph.
    fn finalize(&mut self) -> Result;

    /// Replaces the launch at `node` for later runs.
    fn update(&self, _node: usize, _launch: &Launch<B>) -> Result {
        Err(Error::unsupported("updating a command buffer"))
    }
}

pub trait VirtualMemory<B: Backend> {
    fn granularity(
        &self,
        device: &B::Device,
        query: ur_virtual_mem_granularity_info_t,
    ) -> Result<usize>;
    fn reserve(&self, near: Address, bytes: usize) -> Result<Address>;
    fn free(&self, start: Address, bytes: usize) -> Result;
    fn create_physical(&self, device: &B::Device, bytes: usize) -> Result<Box<dyn Native>>;
    fn map(&self, start: Address, bytes: usize, physical: &dyn Native, offset: usize) -> Result;
    fn unmap(&self, start: Address, bytes: usize) -> Result;
    fn set_access(
        &self,
        start: Address,
        bytes: usize,
        access: ur_virtual_mem_access_flags_t,
    ) -> Result;
    fn access(&self, start: Address) -> Result<ur_virtual_mem_access_flags_t>;
}

/// Device memory that other processes can open.
pub trait SharedMemory<B: Backend> {
    /// The size of what [`Self::export`] returns.
    fn token_bytes(&self) -> usize;
    fn export(&self, address: Address) -> Result<Vec<u8>>;
    fn open(&self, device: &B::Device, token: &[u8]) -> Result<Address>;
    fn close(&self, address: Address) -> Result;
}
