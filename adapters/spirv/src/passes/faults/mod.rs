//! Keeps NVIDIA's compilers from seeing the patterns that they compile wrongly.
//!
//! Each pass names its fault, and puts a helper that the optimiser cannot see through into the
//! pattern. NVIDIA's OpenCL has CUDA's assembler, and on other drivers the helpers do nothing.

mod bytes;
mod extremes;
mod magnitudes;
mod negations;
mod shorts;

use crate::ir::Function;
use crate::{Options, Result};

pub fn run(function: &mut Function, is_kernel: bool, options: Options) -> Result {
    extremes::run(function, is_kernel)?;
    magnitudes::run(function)?;
    shorts::run(function, is_kernel)?;
    if options.is_cuda() {
        bytes::run(function);
    }
    Ok(())
}
