//! Programs and their kernels.
//!
//! A kernel keeps no arguments. Each launch brings its own, so that threads can share a kernel.

use super::{Backend, Native};
use crate::command::{Address, Range};
use crate::{Error, Reply, Result, deprecated};
use std::ffi::CStr;
use ur_api::*;

/// Device code, built or not.
///
/// It is dropped after its kernels, but perhaps while their launches are pending. The SDK does not
/// track whether it is built, so a method that needs a build must fail without one. Any method may
/// wait for a build that another thread is running.
pub trait Program<B: Backend>: Native {
    /// Builds an executable for these devices. It blocks until the build is over, and may wait for
    /// the devices' work if the driver does. It may be called more than once.
    fn build(&self, devices: &[&B::Device], options: &CStr) -> Result;

    /// Answers a query about the last build, or about none. [`crate::build_info`] does most of
    /// this. It does not wait for commands.
    fn build_info(
        &self,
        device: &B::Device,
        query: ur_program_build_info_t,
        reply: &mut Reply,
    ) -> Result;

    /// The names of all kernels. It does not wait for commands.
    fn kernel_names(&self) -> Result<Vec<String>>;

    /// Makes a kernel, or returns `None` if the program has none of that name. The SDK then tells
    /// the user the nearest names. It may block while the kernel's code is compiled and loaded, and
    /// fails with `UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE` if only that shows a fault in the code.
    fn create_kernel(&self, name: &CStr) -> Result<Option<B::Kernel>>;

    /// One binary for each of the program's devices, which
    /// [`Context::create_program`](super::Context::create_program) takes back in any later release.
    ///
    /// The caller asks for the sizes first and the bytes later, so both calls must agree. It does
    /// not wait for commands.
    fn binaries(&self) -> Result<Vec<Vec<u8>>>;

    /// The IL that the program was made from, or nothing. It does not wait for commands.
    fn il(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Compiles for a later link. It blocks as [`Self::build`] does.
    fn compile(&self, _devices: &[&B::Device], _options: &CStr) -> Result {
        Err(Error::unsupported("compiling without linking"))
    }

    /// Copies the value of a specialization constant for the next build. It does not wait for
    /// commands.
    fn specialize(&self, _id: u32, _value: &[u8]) -> Result {
        Err(Error::unsupported("specialization constants"))
    }

    /// Finds a global variable, whose memory is valid while the program lives. It waits for no
    /// queue of the program's.
    fn device_global(&self, device: &B::Device, name: &CStr) -> Result<DeviceGlobal> {
        deprecated::device_global(self, device, name)
    }

    /// The device address of a function, which is valid while the program lives. It does not wait
    /// for commands.
    fn function(&self, _device: &B::Device, _name: &CStr) -> Result<Address> {
        Err(Error::unsupported("function pointers"))
    }

    deprecated::program_methods!();
}

/// Where a program's global variable lies on a device.
#[derive(Clone, Copy, Debug)]
pub struct DeviceGlobal {
    /// The variable's address on the device.
    pub start: Address,
    /// The variable's size.
    pub bytes: usize,
}

/// One function of a built program.
///
/// Several threads may launch and query it at once, and it may be dropped while launches are
/// pending. None of its methods waits, unless it must first compile the kernel for a larger
/// work-group.
pub trait Kernel<B: Backend>: Native {
    /// The name that the kernel was made with.
    fn name(&self) -> &CStr;

    /// The number of its arguments, or `None` if the driver does not say. It never changes.
    fn argument_count(&self) -> Option<usize>;

    /// Answers a query about its work-groups on a device of its context.
    fn group_info(
        &self,
        device: &B::Device,
        query: ur_kernel_group_info_t,
        reply: &mut Reply,
    ) -> Result;

    /// The local size that a launch of this range would get. The range is not empty.
    fn suggest_local_size(&self, queue: &B::Queue, range: &Range) -> Result<[usize; 3]>;

    /// Answers a query that only the driver can, such as the number of registers.
    fn info(&self, _query: ur_kernel_info_t, _reply: &mut Reply) -> Result {
        Ok(())
    }

    /// Answers a query about its sub-groups on a device of its context.
    fn sub_group_info(
        &self,
        _device: &B::Device,
        _query: ur_kernel_sub_group_info_t,
        _reply: &mut Reply,
    ) -> Result {
        Ok(())
    }

    /// Lets `urKernelSetArgValue` refuse a value of the wrong size at once. It need not keep the
    /// value, which the launch brings again.
    fn check_value(&self, _index: u32, _value: &[u8]) -> Result {
        Ok(())
    }

    /// Takes a hint, which holds for the launches that are submitted after this returns.
    fn hint(&self, _hint: Hint) -> Result {
        Ok(())
    }

    /// How many work-groups of this size, with this much dynamic local memory, the device can run
    /// at once.
    fn max_cooperative_groups(
        &self,
        _device: &B::Device,
        _local: [usize; 3],
        _local_bytes: usize,
    ) -> Result<u32> {
        Err(Error::unsupported("cooperative launches"))
    }
}

/// What `urKernelSetExecInfo` tells about a kernel's launches.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Hint<'a> {
    /// Whether the kernel follows USM pointers that are not among its arguments.
    IndirectAccess(bool),
    /// The pointers that it follows in that way.
    Pointers(&'a [Address]),
    /// How it would like on-chip memory divided between cache and local memory.
    Cache(ur_kernel_cache_config_t),
}
