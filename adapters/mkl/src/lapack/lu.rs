//! The LU factorisation, and what is solved with it.
//!
//! oneMKL's pivots have 64 bits, and those of cuBLAS's batches have 32.

use super::{first_unfit, is_many_small, with_infos};
use crate::error::Result;
use crate::flags::Transpose;
use crate::job::Infos;
use crate::nvidia::Gpu;
use crate::routines::{Gesv, Getrf, Getri, GetriBatch, GetriInto, Getrs};
use crate::types::Type;

pub fn getrf(gpu: &Gpu, call: Getrf) -> Result<Infos> {
    let Getrf { n, a, ipiv, .. } = call;
    with_infos(gpu, a, |infos| {
        if !is_many_small(a) {
            return gpu.getrf(call, infos);
        }
        let pivots = gpu.scratch(Type::I32, n, a.data.count)?;
        gpu.getrf_batched(a, pivots, infos)?;
        gpu.assign(ipiv.vector(n).view(), pivots.vector(n).view())
    })
}

pub fn getrs(gpu: &Gpu, call: Getrs) -> Result {
    if call.b.is_empty() {
        return Ok(());
    }
    if !is_many_small(call.a) {
        return gpu.getrs(call);
    }
    let ipiv = gpu.packed(call.ipiv.vector(call.n).view(), Type::I32)?.data;
    gpu.getrs_batched(Getrs { ipiv, ..call })
}

pub fn gesv(
    gpu: &Gpu,
    Gesv {
        n,
        nrhs,
        a,
        ipiv,
        b,
    }: Gesv,
) -> Result<Infos> {
    let infos = getrf(gpu, Getrf { m: n, n, a, ipiv })?;
    if infos.0 == [0] {
        let trans = Transpose::No;
        getrs(
            gpu,
            Getrs {
                trans,
                n,
                nrhs,
                a,
                ipiv,
                b,
            },
        )?;
    }
    Ok(infos)
}

/// Solves for the identity, since cuSOLVER has no such routine.
pub fn getri_into(gpu: &Gpu, GetriInto { n, a, ipiv, ainv }: GetriInto) -> Result {
    gpu.assign(ainv.view(), 0.0)?;
    gpu.assign(ainv.diagonal().view(), 1.0)?;
    let system = Getrs {
        trans: Transpose::No,
        n,
        nrhs: n,
        a,
        ipiv,
        b: ainv,
    };
    getrs(gpu, system)
}

pub fn getri_batch(gpu: &Gpu, GetriBatch { n, a: ainv, ipiv }: GetriBatch) -> Result {
    let a = gpu.packed(ainv.view(), ainv.data.ty)?;
    getri_into(gpu, GetriInto { n, a, ipiv, ainv })
}

/// A matrix is singular if its upper factor has a zero on the diagonal.
pub fn getri(gpu: &Gpu, Getri { n, a, ipiv }: Getri) -> Result<Infos> {
    let infos = first_unfit(gpu, a, |&element| element == [0.0, 0.0])?;
    if infos.0 == [0] {
        getri_batch(gpu, GetriBatch { n, a, ipiv })?;
    }
    Ok(infos)
}
