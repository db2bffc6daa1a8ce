//! Events that several processes signal and wait for.

use crate::Result;
use crate::backend::Backend;

/// See [`Context::shared_events`](crate::backend::Context::shared_events).
///
/// Such an event is complete until a [`Command::Signal`](crate::command::Command::Signal) of any
/// process makes it stand for that command. No method waits.
pub trait SharedEvents<B: Backend> {
    /// The size of what [`Self::export`] returns, which never changes.
    fn token_bytes(&self) -> usize;

    /// Makes an event that can be exported.
    fn create(&self, device: &B::Device) -> Result<B::Event>;

    /// Makes a token for an event of [`Self::create`]. It is valid while the event lives.
    fn export(&self, event: &B::Event) -> Result<Vec<u8>>;

    /// Opens another process's event. The token has [`Self::token_bytes`] bytes, which may be any.
    fn open(&self, token: &[u8]) -> Result<B::Event>;
}
