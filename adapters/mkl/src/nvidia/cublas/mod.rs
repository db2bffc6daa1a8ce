//! cuBLAS. The functions that take a routine's parameters as they are stand in `direct`, and the
//! batched ones and the matrix product here.

mod direct;

use super::Gpu;
use super::convert::narrow;
use super::library::{CUBLAS, call, call_for_type};
use crate::error::Result;
use crate::operand::{Array, Matrix, Scalar, Spacing};
use crate::routines::{Gemm, Getrs, Trmm};
use crate::types::Type;
use cudarc::cublas::sys::cublasComputeType_t::*;
use cudarc::cublas::sys::cublasGemmAlgo_t::CUBLAS_GEMM_DFALT as DEFAULT_ALGORITHM;
use cudarc::cublas::sys::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
use cudarc::cublas::sys::cublasPointerMode_t::*;
use cudarc::cublas::sys::{self, cublasHandle_t};
use std::ptr::null_mut;

/// A handle that is set up for one call. All of a call's scalars are on the host, or all on the
/// GPU.
struct Prepared<'a> {
    gpu: &'a Gpu,
    handle: cublasHandle_t,
    scalars_are_on_host: bool,
}

impl Prepared<'_> {
    /// The pointer is valid for as long as the scalar is borrowed.
    fn scalar<T>(&self, scalar: &Scalar) -> Result<*const T> {
        match scalar {
            Scalar::Fixed(number) if self.scalars_are_on_host => {
                Ok((&raw const number.bits).cast())
            }
            _ => Ok(self.gpu.on_device(*scalar, scalar.ty())?.raw()),
        }
    }
}

fn create() -> Result<cublasHandle_t> {
    let mut handle = null_mut();
    // Apart from this flag the mode is the default, which never uses TF32 unasked.
    let mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    // SAFETY: the first call writes a local, and the second gets the handle that it has made.
    unsafe {
        call!(CUBLAS.cublasCreate_v2(&mut handle))?;
        call!(CUBLAS.cublasSetMathMode(handle, mode))?;
    }
    Ok(handle)
}

impl Gpu {
    /// A call with no scalars writes its results, if any, on the GPU.
    fn cublas(&self, scalars: &[Scalar]) -> Result<Prepared<'_>> {
        let is_fixed = |scalar: &Scalar| matches!(scalar, Scalar::Fixed(_));
        self.cublas_with(!scalars.is_empty() && scalars.iter().all(is_fixed))
    }

    fn cublas_with(&self, scalars_are_on_host: bool) -> Result<Prepared<'_>> {
        let handle = self.session.cublas.get(&self.session, create, |handle| {
            // SAFETY: the handle and the stream are live.
            unsafe { call!(CUBLAS.cublasSetStream_v2(handle, self.stream.cast())) }
        })?;
        let mode = if scalars_are_on_host {
            CUBLAS_POINTER_MODE_HOST
        } else {
            CUBLAS_POINTER_MODE_DEVICE
        };
        // SAFETY: the handle is live.
        unsafe { call!(CUBLAS.cublasSetPointerMode_v2(handle, mode)) }?;
        Ok(Prepared {
            gpu: self,
            handle,
            scalars_are_on_host,
        })
    }

    /// Integers must have the alignment that cuBLAS demands, and so must halves in a table.
    pub fn gemm(&self, gemm: Gemm) -> Result {
        let Gemm {
            m, n, k, a, b, c, ..
        } = gemm;
        let spacings = [a, b, c].map(|matrix| matrix.data.spacing);
        // Tensor cores need an alignment that nobody can check in a table.
        let may_use_tf32 = gemm.mode.allows_tf32() && !spacings.contains(&Spacing::Table);
        let (arithmetic, scalar_type) = match a.data.ty {
            Type::I8 => (CUBLAS_COMPUTE_32I, Type::I32),
            ty @ (Type::F64 | Type::C64) => (CUBLAS_COMPUTE_64F, ty),
            ty @ (Type::F32 | Type::C32) if may_use_tf32 => (CUBLAS_COMPUTE_32F_FAST_TF32, ty),
            Type::C32 => (CUBLAS_COMPUTE_32F, Type::C32),
            _ => (CUBLAS_COMPUTE_32F, Type::F32),
        };
        let scalars = [
            self.cast(gemm.alpha, scalar_type)?,
            self.cast(gemm.beta, scalar_type)?,
        ];
        let cublas = self.cublas(&scalars)?;
        let alpha = cublas.scalar(&scalars[0])?;
        let beta = cublas.scalar(&scalars[1])?;
        let [transa, transb] = [gemm.transa, gemm.transb].map(Into::into);
        let [a_type, b_type, c_type] = [a, b, c].map(|matrix| matrix.data.ty.into());
        let count = c.data.count;
        // SAFETY: the scalars have the arithmetic's type and lie where the handle's mode says.
        // Every other pointer is for the GPU.
        unsafe {
            match spacings {
                _ if spacings.contains(&Spacing::Table) => call! { CUBLAS.cublasGemmBatchedEx_64(
                    cublas.handle, transa, transb, m, n, k, alpha,
                    self.tabled(a.data)?.raw(), a_type, a.leading,
                    self.tabled(b.data)?.raw(), b_type, b.leading, beta,
                    self.tabled(c.data)?.raw(), c_type, c.leading,
                    count, arithmetic, DEFAULT_ALGORITHM,
                ) },
                [
                    Spacing::Stride(a_stride),
                    Spacing::Stride(b_stride),
                    Spacing::Stride(c_stride),
                ] if count > 1 => {
                    call! { CUBLAS.cublasGemmStridedBatchedEx_64(
                        cublas.handle, transa, transb, m, n, k, alpha,
                        a.data.raw(), a_type, a.leading, a_stride,
                        b.data.raw(), b_type, b.leading, b_stride, beta,
                        c.data.raw(), c_type, c.leading, c_stride,
                        count, arithmetic, DEFAULT_ALGORITHM,
                    ) }
                }
                _ => call! { CUBLAS.cublasGemmEx_64(
                    cublas.handle, transa, transb, m, n, k, alpha,
                    a.data.raw(), a_type, a.leading,
                    b.data.raw(), b_type, b.leading, beta,
                    c.data.raw(), c_type, c.leading,
                    arithmetic, DEFAULT_ALGORITHM,
                ) },
            }
        }
    }

    pub fn trsm_batched(&self, trsm: Trmm) -> Result {
        let Trmm { m, n, a, b, .. } = trsm;
        let cublas = self.cublas(&[trsm.alpha])?;
        let a_table = self.tabled(a.data)?;
        let b_table = self.tabled(b.data)?;
        // SAFETY: alpha lies where the handle's mode says, and every other pointer is for the GPU.
        unsafe {
            call_for_type! { a.data.ty, CUBLAS.[
                cublasStrsmBatched_64 cublasDtrsmBatched_64 cublasCtrsmBatched_64 cublasZtrsmBatched_64
            ](
                cublas.handle, trsm.side.into(), trsm.uplo.into(), trsm.trans.into(),
                trsm.diag.into(), m, n, cublas.scalar(&trsm.alpha)?, a_table.raw(), a.leading,
                b_table.raw(), b.leading, b.data.count,
            ) }
        }
    }

    /// Factorises square matrices. The pivots and the infos have 32 bits, and no gaps.
    pub fn getrf_batched(&self, a: Matrix, pivots: Array, infos: Array) -> Result {
        let cublas = self.cublas_with(true)?;
        let table = self.tabled(a.data)?;
        // SAFETY: every pointer is for the GPU.
        unsafe {
            call_for_type! { a.data.ty, CUBLAS.[
                cublasSgetrfBatched cublasDgetrfBatched cublasCgetrfBatched cublasZgetrfBatched
            ](
                cublas.handle, narrow(a.rows)?, table.raw(), narrow(a.leading)?, pivots.raw(),
                infos.raw(), narrow(a.data.count)?,
            ) }
        }
    }

    /// The pivots have 32 bits, and no gaps.
    pub fn getrs_batched(&self, getrs: Getrs) -> Result {
        let Getrs { a, ipiv, b, .. } = getrs;
        let cublas = self.cublas_with(true)?;
        let a_table = self.tabled(a.data)?;
        let b_table = self.tabled(b.data)?;
        // It only says which parameter is wrong, and the status says that one is.
        let mut info = 0;
        // SAFETY: this function writes its info on the host. Every other pointer is for the GPU.
        unsafe {
            call_for_type! { a.data.ty, CUBLAS.[
                cublasSgetrsBatched cublasDgetrsBatched cublasCgetrsBatched cublasZgetrsBatched
            ](
                cublas.handle, getrs.trans.into(), narrow(getrs.n)?, narrow(getrs.nrhs)?,
                a_table.raw(), narrow(a.leading)?, ipiv.raw(), b_table.raw(), narrow(b.leading)?,
                &mut info, narrow(b.data.count)?,
            ) }
        }
    }
}
