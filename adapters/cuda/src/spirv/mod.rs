//! Programs from SPIR-V: each kernel is translated to CUDA C++, compiled by NVRTC, kept in a disk
//! cache and loaded as a module of its own, all when it is first needed.
//!
//! [`binaries`] and [`code`] hold one GPU's binaries and modules. [`ahead`] compiles early to save
//! time, and [`preload`] loads early where later would be too late.

mod ahead;
mod binaries;
mod cache;
mod code;
mod compile;
mod globals;
pub mod preload;

pub use binaries::Variant;
pub use code::Code;
