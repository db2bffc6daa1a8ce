//! The Cholesky factorisation, and what is solved with it.

use super::{is_many_small, with_infos};
use crate::blas;
use crate::error::Result;
use crate::flags::{Diag, Layout, Side, Transpose, Uplo};
use crate::job::Infos;
use crate::nvidia::Gpu;
use crate::operand::Scalar;
use crate::routines::{Potrf, Potrs, Trmm};

pub fn potrf(gpu: &Gpu, call: Potrf) -> Result<Infos> {
    let Potrf { uplo, a, .. } = call;
    with_infos(gpu, a, |infos| {
        if !is_many_small(a) {
            return gpu.potrf(call, infos);
        }
        // The other triangle must stay as it is, so the batch is factorised in a copy.
        let copy = gpu.packed(a.view(), a.data.ty)?;
        gpu.potrf_batched(uplo, copy, infos)?;
        gpu.assign(a.view().only(uplo), copy.view())
    })
}

/// Solves with the lower of the two factors, and then with the upper one.
pub fn potrs(
    gpu: &Gpu,
    Potrs {
        uplo,
        n,
        nrhs,
        a,
        b,
    }: Potrs,
) -> Result {
    let steps = match uplo {
        Uplo::Lower => [Transpose::No, Transpose::Conjugate],
        Uplo::Upper => [Transpose::Conjugate, Transpose::No],
    };
    for trans in steps {
        let system = Trmm {
            layout: Layout::ColumnMajor,
            side: Side::Left,
            uplo,
            trans,
            diag: Diag::NonUnit,
            m: n,
            n: nrhs,
            alpha: Scalar::new(a.data.ty, 1.0),
            a,
            b,
        };
        blas::trsm(gpu, system)?;
    }
    Ok(())
}
