//! Typed, owning handles over NVIDIA's libraries. This module holds all of the crate's `unsafe`
//! code and none of its policy: a method makes the driver calls that its name says, and no others.
//!
//! # What comes from cudarc
//!
//! Every type, constant and signature does. The calls do not, because all three of cudarc's layers
//! end in its `sys` functions, which are unfit for a library in another program's process:
//!
//! - They panic when the library or a symbol is missing, where we must only turn a feature off.
//! - They open `libcuda.so` before `libcuda.so.1`, and the former may be a toolkit's stub. They
//!   cannot be given a path, as NVRTC from a Python wheel needs.
//! - They return the status as a Rust enum, so a code from a newer driver is undefined behaviour.
//!
//! So [`table`] looks the functions up, and checks each signature against cudarc's at compile time.
//! Only NVML's signatures are unchecked, since cudarc does not have that library.
//!
//! # What safe code can rely on
//!
//! - A handle is destroyed once, in a `Drop` that never panics, and it keeps its context alive.
//! - Memory is read or written only through a [`Span`], which lies inside an allocation that this
//!   module owns or inside a region that the program has named. No Rust reference points into a
//!   span, so the order of accesses to it is a matter for streams and events, as it is in CUDA.
//!   Pixels in an [`Array`] are reached only through a [`PixelCopy`], which lies inside it.
//! - A method that takes a bare `Address` only looks it up in the driver's tables, and says so.
//! - A driver's object comes in only as the SDK's `NativeHandle`, for which the program vouches.
//!
//! Two things are beyond these checks. What device code does with its arguments is the program's
//! affair. And CUDA creates an object in the thread's current context, so a constructor that takes
//! a [`Context`] relies on the caller having entered it: asking would cost a call on hot paths.
//!
//! # Adding a function
//!
//! Copy its signature from `cudarc::driver::sys` into [`api`], and call it from a method of the
//! handle that it acts on.

mod api;
mod array;
mod binary;
mod context;
mod copy;
mod event;
mod external;
mod function;
mod gpu;
mod graph;
mod host_memory;
pub mod ipc;
mod jit;
mod launch;
mod memory;
mod module;
pub mod nvml;
pub mod nvrtc;
mod parameters;
mod pinned_word;
mod pixel_copy;
mod process;
mod span;
mod status;
mod stream;
mod table;
mod texture;
pub mod virtual_memory;

pub use api::{start, version};
pub use array::{Array, ElementFormat, Mipmap, Surfaces};
pub use binary::Binary;
pub use context::{Context, Current};
pub use copy::{HostRows, MemoryKind, MemoryKinds, Pitched, Rows, Staged};
pub use cudarc::driver::sys::{
    CUdevice_P2PAttribute as PeerAttribute, CUdevice_attribute as GpuAttribute,
    CUfunc_cache as CachePreference, CUfunction_attribute as FunctionAttribute,
    CUmem_advise as Advice,
};
pub use event::{Event, EventKind, EventToken};
pub use external::{ExternalMemory, MappedRange, Semaphore};
pub use function::{Function, Signature};
pub use gpu::Gpu;
pub use graph::{Graph, NodeId};
pub use host_memory::{HostMemory, Registration, pin_for_program, unpin_for_program};
pub use jit::JitOptions;
pub use launch::{KernelLaunch, LaunchAttributes, Shape};
pub use memory::{Allocation, DeviceMemory, Location, advise, allocate_usm, free_usm};
pub use module::Module;
pub use parameters::{HiddenParameter, Packer, ParameterRoom, Resolved};
pub use pinned_word::PinnedWord;
pub use pixel_copy::{PixelCopy, PixelEnd};
pub use process::{call_at_exit, effective_user, is_main_thread};
pub use span::Span;
pub use stream::{Priority, Stream, StreamId, StreamOptions};
pub use texture::{Surface, Texels, Texture};
