//! The traits that an adapter implements: one for each kind of object, and one for each optional
//! capability.
//!
//! [`Backend`] names the adapter's types. The SDK wraps each value of those types in an object
//! that the program sees as a handle, checks every call, and then calls a method here. These rules
//! hold for all the traits, and each method states its own beside them.
//!
//! # Threads
//! Any method may be called from any thread, and from several at once on one object. That includes
//! the threads that run the program's callbacks and host tasks. Only `&mut self` and `drop` have an
//! object to themselves.
//!
//! # Lifetimes
//! - An object is dropped before its parent: platform, device, context, then what the context made;
//!   a program after its kernels, a buffer after its sub-buffers. An event may outlive its queue.
//! - An object may be dropped while commands that use it are pending. Those commands must still run
//!   correctly, so the adapter keeps what they need unless its driver does.
//! - Whatever a method borrows is valid only until it returns.
//! - Nothing is dropped once the process has begun to exit, nor a parent's objects in a forked
//!   child.
//!
//! # Blocking
//! A method *does not wait* if it never waits for queued commands; it may still take a lock or call
//! the driver. Queued work can be waiting for the calling thread, through a host task, so a wait
//! that a method does not allow can be a deadlock. If dropping an object would wait for all of a
//! device's work, its `drop` hands that part to [`crate::memory::release`].
//!
//! # Optional features
//! A method with a default is optional: it reports an unsupported feature, or has nothing to add.
//! A feature of several methods is a capability trait, such as [`VirtualMemory`], which an accessor
//! such as [`Context::virtual_memory`] returns. An `info` method that returns without using its
//! [`Reply`](crate::Reply) leaves the query to the SDK.
//!
//! # Addresses and native handles
//! Safe code can make any [`Address`](crate::command::Address), so a driver layer should not follow
//! one. What the program passes arrives in types that safe code cannot forge:
//! [`Region`](crate::command::Region), [`NativeHandle`], [`FreedUsm`], and references to
//! [`Launch`](crate::command::Launch) and [`ImageRequest`]. In return, the SDK trusts the addresses
//! and native handles that the adapter gives it.

mod capability;
mod context;
mod device;
mod image;
mod memory;
mod platform;
mod program;
mod queue;

#[expect(deprecated, reason = "release 1.0 has it under this path")]
pub use crate::deprecated::Import;
pub use capability::*;
pub use context::*;
pub use device::*;
pub use image::*;
pub use memory::*;
pub use platform::*;
pub use program::*;
pub use queue::*;

use crate::extension::Entry;
use crate::{Error, Result};
use std::any::Any;
use ur_api::*;

/// An adapter as a whole: its name, its types, and how it starts.
pub trait Backend: Sized + 'static {
    /// The adapter's name in lower case. It also names the log: `UR_LOG_<NAME>`.
    const NAME: &'static str;
    /// The back end that the adapter and its platforms report.
    const BACKEND: ur_backend_t;
    /// What some of its platforms report instead, so that a device selector for that back end
    /// reaches the adapter.
    const SECOND_BACKEND: ur_backend_t = Self::BACKEND;
    /// How much freed USM the adapter keeps for reuse, unless `UR_USM_POOL_MIB` says otherwise.
    const POOL_BYTES: usize = 256 << 20;
    /// Whether events are cheap and have [`Event::share`]. Each command that names USM then gets
    /// one, and a free waits for just those commands. Otherwise it waits for all that their queues
    /// have been given.
    const SHARES_EVENTS: bool = false;

    /// A group of devices that can share a context.
    type Platform: Platform<Self>;
    /// A device or a sub-device.
    type Device: Device<Self>;
    /// The owner of memory, programs and queues.
    type Context: Context<Self>;
    /// A queue of commands for one device.
    type Queue: Queue<Self>;
    /// The state of one command.
    type Event: Event;
    /// A buffer or an image.
    type Memory: Memory;
    /// Device code, built or not.
    type Program: Program<Self>;
    /// One function of a built program.
    type Kernel: Kernel<Self>;

    /// Loads the driver and lists its platforms. An error tells the user why this adapter has no
    /// devices.
    ///
    /// It is called once, before any other method, and may take as long as the driver needs. Other
    /// threads' first calls wait for it, so it must not call the API. The platforms are never
    /// dropped.
    fn platforms() -> Result<Vec<Self::Platform>>;

    /// The adapter's own implementation of a function of the API. See [`crate::extension`].
    ///
    /// It is asked on any thread while the adapter loads, perhaps before [`Self::platforms`], and
    /// the answer is kept. So it must not need the driver or block.
    fn entry_point(_function: ur_function_t) -> Option<Entry> {
        None
    }
}

/// What all objects have. Through [`Any`], an adapter gets its own type back from a trait object
/// such as a `&dyn Sampler`.
pub trait Native: Any + Send + Sync {
    /// The driver's own handle, which stays the object's and is valid while the object lives.
    ///
    /// It does not wait. The SDK also calls it for its own records, so a call does not mean that
    /// the program has the handle.
    fn native(&self) -> Result<usize> {
        Err(Error::unsupported("a native handle for this object"))
    }
}
