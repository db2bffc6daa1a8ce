//! The Cholesky factorisation, and what is solved with it.

use super::{first_unfit, is_many_small, with_infos};
use crate::blas;
use crate::error::Result;
use crate::flags::{Diag, Layout, Side, Transpose, Uplo};
use crate::job::Infos;
use crate::nvidia::Gpu;
use crate::operand::Scalar;
use crate::routines::{Potrf, Potrs, Trmm};

pub fn potrf(gpu: &Gpu, call: Potrf) -> Result<Infos> {
    let Potrf { uplo, a, .. } = call;
    let mut infos = with_infos(gpu, a, |infos| {
        if !is_many_small(a) {
            return gpu.potrf(call, infos);
        }
        // The other triangle must stay as it is, so the batch is factorised in a copy.
        let copy = gpu.packed(a.view(), a.data.ty)?;
        gpu.potrf_batched(uplo, copy, infos)?;
        gpu.assign(a.view().only(uplo), copy.view())
    })?;
    // LAPACK also stops at a pivot that is not a number, and cuSOLVER goes on.
    let not_numbers = first_unfit(gpu, a, |[real, _]| real.is_nan())?;
    for (info, place) in infos.0.iter_mut().zip(not_numbers.0) {
        if place != 0 && (*info == 0 || place < *info) {
            *info = place;
        }
    }
    Ok(infos)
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
