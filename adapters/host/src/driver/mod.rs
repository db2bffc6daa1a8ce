//! What stands in for a driver here: the allocator, the dynamic linker and calls into C.
//!
//! This is the crate's only `unsafe` code. No function here follows a bare address. It takes memory
//! that it has allocated itself, or the SDK's proof that the program gave it.

mod launch;
mod library;
mod memory;

pub use launch::{LOCAL_BYTES, PreparedLaunch};
pub use library::{Kernel, load_kernels};
pub use memory::{Span, allocate_usm, free_usm};
