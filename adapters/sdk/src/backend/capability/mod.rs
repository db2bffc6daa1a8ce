//! The optional features, each a trait that an accessor of a platform, device or context returns.
//!
//! An adapter usually implements one on that very object, and returns `Ok(self)`. A new feature is
//! a new trait here and an accessor with a default, which leaves every existing adapter as it is.

mod bindless_images;
mod exportable_memory;
mod external_objects;
mod graphs;
mod host_registration;
mod images;
mod imports;
mod linker;
mod peer_access;
mod shared_events;
mod shared_memory;
mod virtual_memory;

pub use bindless_images::*;
pub use exportable_memory::*;
pub use external_objects::*;
pub use graphs::*;
pub use host_registration::*;
pub use images::*;
pub use imports::*;
pub use linker::*;
pub use peer_access::*;
pub use shared_events::*;
pub use shared_memory::*;
pub use virtual_memory::*;
