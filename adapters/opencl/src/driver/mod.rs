//! OpenCL's objects as owning handles with safe methods. All of the adapter's `unsafe` is here.
//!
//! Each handle wraps opencl3's object in an [`handle::Owned`], which releases it without panicking.
//! The layer decides nothing: which calls to make, and how to get round a driver's faults, is up
//! to the modules outside it, and it uses none of them. They also choose a context's [`Waiting`],
//! which is carried out here so that no wait escapes it.
//!
//! # What keeps it sound
//!
//! - A handle is live for as long as its Rust value. It comes from the driver, or from the
//!   program by way of the SDK's `NativeHandle`. Live objects that do not belong together are the
//!   driver's to reject.
//! - Memory that a command reads or writes is an SDK `Region`, a memory object whose bounds the
//!   driver checks, or memory that this layer keeps until the command has completed.
//! - A kernel's arguments are set under its lock, since OpenCL's other calls are thread-safe and
//!   those are not. They come from the SDK's `Launch`.
//! - A method that takes a plain `Address` says why the driver does not follow it.
//!
//! Three things rest on the program alone, because nothing can check them: what a kernel does on
//! the device, whether an argument's bytes suit its parameter, and whether the host's side of an
//! image transfer is large enough.
//!
//! # Where it goes below opencl3
//!
//! | Calls | Made through | Because opencl3, or cl3 too, |
//! |---|---|---|
//! | Every release | cl3 | panics in `Drop` if it fails |
//! | Making a context | cl3 | keeps a device list that only its `Drop` frees |
//! | Making a queue | cl3 | takes no priority, and adds a query that can leak the queue |
//! | Programs; making a kernel | cl3 | cannot wrap a `cl_program`, and wants `&mut` to build |
//! | Making and querying an image | cl3 | has two types for a `cl_mem`; an import may be either |
//! | Kernel arguments | cl3 | takes their sizes from Rust types |
//! | User events; SVM | cl3 | has no user event, and only a typed vector of SVM |
//! | `clEnqueue*` | [`functions`] | always asks for an event, which slows every launch |
//! | Extensions | [`functions`] | looks them up in the ICD loader, and loses USM pointers |
//! | A program from source or binaries | [`functions`] | passes slices as if they were pointers |
//! | `clLinkProgram` | [`functions`] | loses the program that holds a failed link's log |
//! | A program's binaries | [`functions`] | passes a dangling pointer for an empty one |
//! | `clCreateSubDevices` | [`functions`] | claims eight times the room that it has |
//! | Image formats | [`functions`] | asks for an empty list, which drivers may refuse |
//! | `clGetKernelSubGroupInfo` | [`functions`] | first asks for the size of Intel's answer |
//!
//! Some functions of opencl3 and cl3 take raw handles and yet are declared safe. Only the handle
//! of a live object of this layer is ever passed to them.

mod allocation;
mod command_buffer;
mod context;
pub mod convert;
mod device;
mod enqueue;
mod error;
mod event;
mod functions;
mod handle;
mod info;
mod interop;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;
mod sampler;
mod staging;
mod transfer;
mod usm;
mod waiting;

pub use allocation::Allocation;
pub use command_buffer::CommandBuffer;
pub use context::Context;
pub use device::Device;
pub use enqueue::Enqueue;
pub use event::{Event, EventId, ProfilingTime, Status};
pub use info::Info;
pub use kernel::{ArgumentError, Kernel, LockedKernel, native_program_of};
pub use memory::Memory;
pub use platform::Platform;
pub use program::Program;
pub use queue::CommandQueue;
pub use sampler::Sampler;
pub use staging::DeviceRegion;
pub use transfer::{BufferRect, HostPixels, HostRect, ImagePosition};
pub use usm::{SvmList, UsmApi};
pub use waiting::Waiting;
