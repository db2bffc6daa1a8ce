//! Keeps NVIDIA's compilers from seeing the patterns that they compile wrongly.
//!
//! Each pass names its fault, and puts a helper that the optimiser cannot see through into the
//! pattern. NVIDIA's OpenCL has the same faults, and on other drivers the helpers do nothing.

mod bytes;
mod extremes;
mod magnitudes;
mod negations;
mod shifts;
mod shorts;

use crate::Result;
use crate::ir::Function;

pub fn run(function: &mut Function, is_kernel: bool) -> Result {
    extremes::run(function, is_kernel)?;
    magnitudes::run(function)?;
    shifts::run(function)?;
    shorts::run(function, is_kernel)?;
    bytes::run(function);
    Ok(())
}
