//! BLAS on cuBLAS, which knows only column-major matrices.
//!
//! A row-major matrix is its own transpose in column-major order, so a row-major call becomes the
//! transposed problem. Where that needs the conjugate of a matrix, which cuBLAS cannot take, the
//! vectors are conjugated instead. What cuBLAS lacks altogether is built from the helper kernels.

mod extensions;
mod level1;
mod level2;
mod level3;
mod products;

pub use extensions::*;
pub use level1::*;
pub use level2::*;
pub use level3::*;
pub use products::*;

use crate::nvidia::{CUBLAS, Library};

pub const LIBRARIES: &[&Library] = &[&CUBLAS];
