//! Letting one device's kernels reach another device's memory.

use crate::backend::Backend;
use crate::{Reply, Result};
use ur_api::*;

/// A device's access to its peers. See
/// [`Device::peer_access`](crate::backend::Device::peer_access).
pub trait PeerAccess<B: Backend> {
    /// Lets this device reach the peer's memory, until that is disabled. It blocks as the driver's
    /// own call does.
    fn enable(&self, peer: &B::Device) -> Result;

    /// Takes that access away. It blocks as the driver's own call does.
    fn disable(&self, peer: &B::Device) -> Result;

    /// Answers what the two devices can do together, without waiting.
    fn info(&self, peer: &B::Device, query: ur_exp_peer_info_t, reply: &mut Reply) -> Result;
}
