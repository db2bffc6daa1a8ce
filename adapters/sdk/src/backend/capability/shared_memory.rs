//! Device memory that other processes can open.

use crate::Result;
use crate::backend::Backend;
use crate::command::Address;

/// Shares device memory between processes. See
/// [`Context::shared_memory`](crate::backend::Context::shared_memory).
///
/// The addresses here are as the program gave them, so they may be any number.
pub trait SharedMemory<B: Backend> {
    /// The size of what [`Self::export`] returns, which never changes.
    fn token_bytes(&self) -> usize;

    /// Makes a token for the allocation that starts at `address`, without waiting. It is valid
    /// until the allocation is freed, and the SDK never reuses that allocation.
    fn export(&self, address: Address) -> Result<Vec<u8>>;

    /// Maps another process's allocation until [`Self::close`], without waiting. The token has
    /// [`Self::token_bytes`] bytes.
    fn open(&self, device: &B::Device, token: &[u8]) -> Result<Address>;

    /// Unmaps what [`Self::open`] returned, or fails for any other address. It blocks as the
    /// driver's own call does.
    fn close(&self, address: Address) -> Result;
}
