//! `libur_mkl.so.0`: oneMKL's SYCL entry points, run with NVIDIA's libraries.
//!
//! The preloaded library leads a program's calls here first. One on a queue of any
//! other device goes on to oneMKL untouched. One on a GPU of our CUDA adapter is checked, and
//! becomes a [`job`] that takes its place in the queue.
//!
//! The modules lie in layers, and each uses only those that come before it here:
//!
//! 1. [`error`], [`types`], [`flags`] and [`operand`] are plain data.
//! 2. [`cxx`] knows the C++ ABI of libsycl and oneMKL, and [`nvidia`] calls NVIDIA's libraries.
//! 3. [`reader`] checks a call's arguments, and [`job`] orders its work.
//! 4. [`blas`], [`lapack`], [`dft`] and [`sparse`] say what each routine does.
//! 5. [`entry`] leads each exported symbol to one of them, or to oneMKL.
//!
//! [`routines`] is made from `table/routines.txt`. Its structs are plain data, and its constants
//! lead to the fourth layer.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod cxx;
#[allow(unsafe_code)]
mod entry;
#[allow(unsafe_code)]
mod nvidia;

mod blas;
mod dft;
mod error;
mod flags;
mod job;
mod lapack;
mod operand;
mod reader;
mod sparse;
mod types;

#[allow(dead_code, reason = "a routine need not use each of its parameters")]
mod routines {
    use crate::error::Result;
    use crate::flags::*;
    use crate::job::{Routine, work};
    use crate::operand::{Array, Matrix, Scalar, Vector};
    use crate::reader::{Handle, Reader};
    use crate::{blas, lapack, sparse};

    include!("generated/routines.rs");
}
