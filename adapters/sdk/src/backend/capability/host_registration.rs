//! Pinning memory that the program has allocated itself, so that devices reach it directly.

use crate::Result;
use crate::backend::Backend;
use crate::command::Region;

/// Pins ordinary host memory. See
/// [`Context::host_registration`](crate::backend::Context::host_registration).
pub trait HostRegistration<B: Backend> {
    /// Pins memory, which the program keeps valid until it unregisters it. It does not wait.
    fn register(&self, memory: Region, access: DeviceAccess) -> Result;

    /// Ends the registration that starts at `start`, an empty region, or fails if there is none.
    /// It blocks as the driver's own call does.
    fn unregister(&self, start: Region) -> Result;

    /// Makes copies to and from ordinary memory faster until the result is dropped, or returns
    /// `None` if it cannot. No copy may fail for it, not even one that reaches beyond the memory.
    ///
    /// It does not wait. The drop may, since the program is free to unmap the memory afterwards.
    fn prepare_for_copies(&self, _memory: Region) -> Option<Box<dyn Send + Sync>> {
        None
    }
}

/// What devices may do with registered memory.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum DeviceAccess {
    /// They only read it, so its pages need not be writable.
    ReadOnly,
    /// They read and write it.
    ReadWrite,
}
