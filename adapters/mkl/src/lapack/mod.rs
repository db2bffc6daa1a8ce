//! LAPACK on cuSOLVER, and on cuBLAS for batches of small matrices. All matrices are column-major.

mod cholesky;
mod lu;
mod orthogonal;

pub use cholesky::*;
pub use lu::*;
pub use orthogonal::*;

use crate::error::Result;
use crate::job::Infos;
use crate::nvidia::{CUBLAS, CUSOLVER, Gpu, Library};
use crate::operand::{Array, Matrix};
use crate::types::Type;

pub const LIBRARIES: &[&Library] = &[&CUBLAS, &CUSOLVER];

/// Whether the kernels for a whole batch beat a call for each member. They give each matrix only a
/// little of the GPU.
fn is_many_small(a: Matrix) -> bool {
    let count = a.data.count;
    count > 1 && a.rows == a.columns && a.rows <= 32 * count.min(16)
}

/// Lets `work` write an info for each matrix, unless they are empty, and waits to read those.
fn with_infos(gpu: &Gpu, a: Matrix, work: impl FnOnce(Array) -> Result) -> Result<Infos> {
    let count = a.data.count;
    if a.is_empty() {
        return Ok(Infos(vec![0; count as usize]));
    }
    let infos = gpu.infos(count)?;
    work(infos)?;
    Ok(Infos(gpu.download(infos.address, count)?))
}

/// Waits to read each matrix's diagonal, and gives the place of its first element that is unfit,
/// counting from 1, or else 0. The test gets the element's real and imaginary part.
fn first_unfit(gpu: &Gpu, a: Matrix, is_unfit: fn(&[f64; 2]) -> bool) -> Result<Infos> {
    let count = a.data.count;
    if a.is_empty() {
        return Ok(Infos(vec![0; count as usize]));
    }
    let diagonals = gpu.packed(a.diagonal().view(), Type::C64)?;
    let parts = gpu.download::<f64>(diagonals.data.address, 2 * diagonals.rows * count)?;
    let (elements, _) = parts.as_chunks();
    let info = |diagonal: &[[f64; 2]]| {
        diagonal
            .iter()
            .position(is_unfit)
            .map_or(0, |index| index as i32 + 1)
    };
    Ok(Infos(
        elements.chunks(diagonals.rows as usize).map(info).collect(),
    ))
}
