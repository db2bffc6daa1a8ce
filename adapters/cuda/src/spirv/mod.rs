//! Programs from SPIR-V: each kernel is translated to CUDA C++, compiled by NVRTC, kept in a disk
//! cache and loaded as a module of its own, all when it is first needed.
//!
//! [`code`] holds one GPU's modules, and [`preload`] loads them early where later would be too late.

mod cache;
mod code;
mod compile;
mod globals;
pub mod preload;

pub use code::{Code, Variant};
