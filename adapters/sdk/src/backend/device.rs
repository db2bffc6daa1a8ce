//! The device: what it is, what it runs, and how it splits into sub-devices.

use super::{Backend, Native, PeerAccess};
use crate::deprecated::{self, Forward};
use crate::{Error, Reply, Result};
use std::ffi::CStr;
use ur_api::*;

/// A device, which lives as long as the process, or a sub-device, which is dropped before its
/// parent.
pub trait Device<B: Backend>: Native {
    /// Answers a query, without waiting.
    ///
    /// The SDK remembers each answer that cannot change, and gives defaults for the queries that
    /// this leaves unanswered. Its own `memory` functions may be running, so do not call them.
    fn info(&self, query: ur_device_info_t, reply: &mut Reply) -> Result;

    /// The `UR_DEVICE_BINARY_TARGET_*` names that this device runs, best first. It does not wait.
    fn binary_targets(&self) -> &[&CStr];

    /// Makes sub-devices, without waiting. Those for which the program has no room are dropped at
    /// once.
    fn partition(&self, _how: &Partition) -> Result<Vec<B::Device>> {
        Err(Error::unsupported("sub-devices"))
    }

    /// Reads the device's clock and the host's at about the same moment. It does not wait for the
    /// program's commands.
    fn read_clocks(&self) -> Result<Clocks> {
        deprecated::read_clocks(self)
    }

    /// Blocks until the work of all the device's queues is over. It is never called from a host
    /// task.
    fn wait_until_idle(&self) -> Result {
        Err(Error::unsupported("waiting for a whole device"))
    }

    /// The capability to reach another device's memory. It does not wait.
    fn peer_access(&self) -> Result<&dyn PeerAccess<B>>
    where
        Self: Sized,
    {
        Ok(Forward::of(self))
    }

    deprecated::device_methods!();
}

/// How to split a device.
#[non_exhaustive]
pub enum Partition {
    /// Into as many parts of this many compute units as fit.
    Equally(u32),
    /// Into one part for each of these numbers of compute units.
    ByCounts(Vec<u32>),
    /// Along a level of the memory hierarchy.
    ByAffinityDomain(ur_device_affinity_domain_flags_t),
}

/// One moment on two clocks, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    /// The clock that events' timestamps are on.
    pub device: u64,
    /// The host's clock, as [`crate::host_clock`] or the driver reads it.
    pub host: u64,
}
