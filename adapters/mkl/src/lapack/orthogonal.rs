//! The decompositions that have orthogonal factors: QR, eigenvectors and singular vectors.

use super::with_infos;
use crate::error::{Error, Result};
use crate::flags::{JobSvd, Transpose};
use crate::job::Infos;
use crate::nvidia::Gpu;
use crate::operand::{Array, Matrix};
use crate::routines::{Geqrf, Gesvd, Orgqr, Syevd};

pub fn geqrf(gpu: &Gpu, call: Geqrf) -> Result {
    if call.a.is_empty() {
        return Ok(());
    }
    gpu.geqrf(call)
}

pub fn orgqr(gpu: &Gpu, call: Orgqr) -> Result {
    // With no reflectors, Q is the identity.
    if call.k == 0 {
        gpu.assign(call.a.view(), 0.0)?;
        return gpu.assign(call.a.diagonal().view(), 1.0);
    }
    gpu.orgqr(call)
}

pub fn syevd(gpu: &Gpu, call: Syevd) -> Result<Infos> {
    with_infos(gpu, call.a, |info| gpu.syevd(call, info))
}

/// Vectors that replace the matrix are computed in scratch memory first.
pub fn gesvd(gpu: &Gpu, mut call: Gesvd) -> Result<Infos> {
    let Gesvd { m, n, a, .. } = call;
    let mut replacement = None;
    match [call.jobu, call.jobvt] {
        [JobSvd::Overwrite, JobSvd::Overwrite] => {
            return Err(Error::invalid("only one of jobu and jobvt can be O"));
        }
        [JobSvd::Overwrite, _] => {
            call.jobu = JobSvd::Some;
            call.u = *replacement.insert(gpu.scratch_matrix(a.data.ty, [m, m.min(n)], 1)?);
        }
        [_, JobSvd::Overwrite] => {
            call.jobvt = JobSvd::Some;
            call.vt = *replacement.insert(gpu.scratch_matrix(a.data.ty, [m.min(n), n], 1)?);
        }
        _ => {}
    }
    with_infos(gpu, a, |info| {
        if m >= n {
            gpu.gesvd(call, info)?;
        } else {
            gesvd_of_wide(gpu, call, info)?;
        }
        let Some(vectors) = replacement else {
            return Ok(());
        };
        let [rows, columns] = vectors.shape();
        gpu.assign(Matrix { rows, columns, ..a }.view(), vectors.view())
    })
}

/// cuSOLVER takes no wide matrix. If the transpose is U S V, then the matrix is V' S U'.
fn gesvd_of_wide(gpu: &Gpu, call: Gesvd, info: Array) -> Result {
    let ty = call.a.data.ty;
    let transposed_room = |of: Matrix| gpu.scratch_matrix(ty, Transpose::Yes.of(of.shape()), 1);
    let tall = Gesvd {
        jobu: call.jobvt,
        jobvt: call.jobu,
        m: call.n,
        n: call.m,
        a: gpu.packed(call.a.view().transposed(), ty)?,
        s: call.s,
        u: transposed_room(call.vt)?,
        vt: transposed_room(call.u)?,
    };
    gpu.gesvd(tall, info)?;
    gpu.assign(call.u.view(), tall.vt.view().transposed())?;
    gpu.assign(call.vt.view(), tall.u.view().transposed())
}
