//! The platform: a driver's list of devices, and the maker of contexts.

use super::{Backend, Native, PlatformImports};
use crate::deprecated::{self, Forward};
use crate::{Reply, Result};
use std::ffi::CStr;
use ur_api::*;

/// A group of devices that can share a context. It lives as long as the process.
pub trait Platform<B: Backend>: Native {
    /// Answers a query, without waiting.
    ///
    /// A forked child may call it too, even if [`Self::survives_fork`] is false.
    fn info(&self, query: ur_platform_info_t, reply: &mut Reply) -> Result;

    /// Lists the devices, without waiting. It is called once, and the devices are never dropped.
    ///
    /// Programs list every device of a machine to choose one, so this should create nothing on
    /// them.
    fn devices(&self) -> Result<Vec<B::Device>>;

    /// Makes a context, which may take as long as the driver needs.
    ///
    /// There is at least one device and none comes twice. All are this platform's, and outlive
    /// the context's queues, programs and buffers.
    fn create_context(&self, devices: &[&B::Device]) -> Result<B::Context>;

    /// Whether a forked child can make contexts on the devices that its parent has listed. It is
    /// asked once, when the adapter starts.
    fn survives_fork(&self) -> bool {
        false
    }

    /// An error here refuses every call that would give out or take in a native handle. It is
    /// asked before each of them, and does not wait.
    fn allow_native_handles(&self) -> Result {
        Ok(())
    }

    /// The build option for the front end's `-O<level>`, from 0 to 3. It does not wait.
    fn optimization_option(&self, _level: u8) -> &'static CStr {
        c""
    }

    /// The capability to wrap the driver's contexts and sub-devices. It does not wait.
    fn imports(&self) -> Result<&dyn PlatformImports<B>>
    where
        Self: Sized,
    {
        Ok(Forward::of(self))
    }

    deprecated::platform_methods!();
}
