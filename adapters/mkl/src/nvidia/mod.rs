//! NVIDIA's libraries and driver, behind safe methods.
//!
//! A [`Gpu`] is one job's hold on a stream. Its methods take column-major operands, and add nothing
//! to what the library does. Whether an operand's memory is there rests on the program, as it does
//! for a kernel: its address goes to the GPU, or to one of the driver's copies. Every pointer that
//! a library follows on the host is one of ours.

mod convert;
mod cublas;
mod cufft;
mod cusolver;
mod cusparse;
mod driver;
mod gpu;
mod helpers;
mod library;
mod session;

pub use cufft::{Kind, Placement, Shape};
pub use cusparse::Csr;
pub use driver::is_pageable;
pub use gpu::Gpu;
pub use library::{CUBLAS, CUFFT, CUSOLVER, CUSPARSE, Library};
