//! The functions of cuBLAS that take a single column-major call's parameters as they are.
//!
//! Each row has the operand whose type picks the function, the scalars, the four functions, and
//! their arguments. The compiler checks those against cudarc's declarations.

use super::Prepared;
use crate::error::Result;
use crate::flags::{Diag, Side, Transpose, Uplo};
use crate::nvidia::Gpu;
use crate::nvidia::library::{CUBLAS, call_for_type};
use crate::operand::{Array, Matrix, Scalar, Vector};
use crate::routines::*;
use cudarc::cublas::sys::{self, *};

/// A field of a routine's struct, as an argument of the type `T`.
trait Pass<T> {
    fn pass(&self, cublas: &Prepared) -> Result<T>;
}

macro_rules! passed_by_value {
    ($($ours:ty => $theirs:ty),*) => {$(
        impl Pass<$theirs> for $ours {
            fn pass(&self, _: &Prepared) -> Result<$theirs> {
                Ok((*self).into())
            }
        }
    )*};
}

passed_by_value! {
    i64 => i64, Transpose => cublasOperation_t, Uplo => cublasFillMode_t,
    Diag => cublasDiagType_t, Side => cublasSideMode_t
}

impl<T> Pass<*const T> for Scalar {
    fn pass(&self, cublas: &Prepared) -> Result<*const T> {
        cublas.scalar(self)
    }
}

/// Anything that is passed as an address on the GPU.
trait Operand {
    fn array(&self) -> Array;
}

impl Operand for Array {
    fn array(&self) -> Array {
        *self
    }
}

impl Operand for Vector {
    fn array(&self) -> Array {
        self.data
    }
}

impl Operand for Matrix {
    fn array(&self) -> Array {
        self.data
    }
}

impl<T, O: Operand> Pass<*const T> for O {
    fn pass(&self, _: &Prepared) -> Result<*const T> {
        Ok(self.array().raw())
    }
}

impl<T, O: Operand> Pass<*mut T> for O {
    fn pass(&self, _: &Prepared) -> Result<*mut T> {
        Ok(self.array().raw())
    }
}

macro_rules! direct {
    ($(
        fn $method:ident($call:ty) for $typed:ident, scalars [$($scalar:ident)*]
        $functions:tt ($($field:ident $(.$part:ident)?),*);
    )*) => {
        impl Gpu {$(
            pub fn $method(&self, call: $call) -> Result {
                let cublas = self.cublas(&[$(call.$scalar),*])?;
                // SAFETY: the host follows only the pointers to the listed scalars, which have room
                // for any type and are borrowed from `call`. A row that has a result lists none.
                unsafe {
                    call_for_type! { call.$typed.array().ty, CUBLAS.$functions(
                        cublas.handle, $(call.$field $(.$part)?.pass(&cublas)?),*
                    ) }
                }
            }
        )*}
    };
}

direct! {
    fn asum(Norm) for x, scalars []
        [cublasSasum_v2_64 cublasDasum_v2_64 cublasScasum_v2_64 cublasDzasum_v2_64]
        (n, x, x.step, result);
    fn nrm2(Norm) for x, scalars []
        [cublasSnrm2_v2_64 cublasDnrm2_v2_64 cublasScnrm2_v2_64 cublasDznrm2_v2_64]
        (n, x, x.step, result);
    fn axpy(Axpy) for x, scalars [alpha]
        [cublasSaxpy_v2_64 cublasDaxpy_v2_64 cublasCaxpy_v2_64 cublasZaxpy_v2_64]
        (n, alpha, x, x.step, y, y.step);
    fn copy(Transfer) for x, scalars []
        [cublasScopy_v2_64 cublasDcopy_v2_64 cublasCcopy_v2_64 cublasZcopy_v2_64]
        (n, x, x.step, y, y.step);
    fn swap(Swap) for x, scalars []
        [cublasSswap_v2_64 cublasDswap_v2_64 cublasCswap_v2_64 cublasZswap_v2_64]
        (n, x, x.step, y, y.step);
    fn dot(Dot) for x, scalars []
        [cublasSdot_v2_64 cublasDdot_v2_64 cublasCdotu_v2_64 cublasZdotu_v2_64]
        (n, x, x.step, y, y.step, result);
    fn dotc(Dot) for x, scalars []
        [_ _ cublasCdotc_v2_64 cublasZdotc_v2_64]
        (n, x, x.step, y, y.step, result);
    fn iamax(Extreme) for x, scalars []
        [cublasIsamax_v2_64 cublasIdamax_v2_64 cublasIcamax_v2_64 cublasIzamax_v2_64]
        (n, x, x.step, result);
    fn iamin(Extreme) for x, scalars []
        [cublasIsamin_v2_64 cublasIdamin_v2_64 cublasIcamin_v2_64 cublasIzamin_v2_64]
        (n, x, x.step, result);
    fn rot(Rot) for x, scalars [c s]
        [cublasSrot_v2_64 cublasDrot_v2_64 cublasCrot_v2_64 cublasZrot_v2_64]
        (n, x, x.step, y, y.step, c, s);
    fn rot_by_reals(Rot) for x, scalars [c s]
        [_ _ cublasCsrot_v2_64 cublasZdrot_v2_64]
        (n, x, x.step, y, y.step, c, s);
    fn rotg(Rotg) for a, scalars []
        [cublasSrotg_v2 cublasDrotg_v2 cublasCrotg_v2 cublasZrotg_v2]
        (a, b, c, s);
    fn rotm(Rotm) for x, scalars []
        [cublasSrotm_v2_64 cublasDrotm_v2_64 _ _]
        (n, x, x.step, y, y.step, param);
    fn rotmg(Rotmg) for d1, scalars []
        [cublasSrotmg_v2 cublasDrotmg_v2 _ _]
        (d1, d2, x1, y1, param);
    fn scal(Scal) for x, scalars [alpha]
        [cublasSscal_v2_64 cublasDscal_v2_64 cublasCscal_v2_64 cublasZscal_v2_64]
        (n, alpha, x, x.step);
    fn scal_by_real(Scal) for x, scalars [alpha]
        [_ _ cublasCsscal_v2_64 cublasZdscal_v2_64]
        (n, alpha, x, x.step);

    fn gemv(Gemv) for a, scalars [alpha beta]
        [cublasSgemv_v2_64 cublasDgemv_v2_64 cublasCgemv_v2_64 cublasZgemv_v2_64]
        (trans, m, n, alpha, a, a.leading, x, x.step, beta, y, y.step);
    fn gbmv(Gbmv) for a, scalars [alpha beta]
        [cublasSgbmv_v2_64 cublasDgbmv_v2_64 cublasCgbmv_v2_64 cublasZgbmv_v2_64]
        (trans, m, n, kl, ku, alpha, a, a.leading, x, x.step, beta, y, y.step);
    fn symv(Symv) for a, scalars [alpha beta]
        [cublasSsymv_v2_64 cublasDsymv_v2_64 cublasCsymv_v2_64 cublasZsymv_v2_64]
        (uplo, n, alpha, a, a.leading, x, x.step, beta, y, y.step);
    fn hemv(Symv) for a, scalars [alpha beta]
        [_ _ cublasChemv_v2_64 cublasZhemv_v2_64]
        (uplo, n, alpha, a, a.leading, x, x.step, beta, y, y.step);
    fn sbmv(Sbmv) for a, scalars [alpha beta]
        [cublasSsbmv_v2_64 cublasDsbmv_v2_64 cublasChbmv_v2_64 cublasZhbmv_v2_64]
        (uplo, n, k, alpha, a, a.leading, x, x.step, beta, y, y.step);
    fn spmv(Spmv) for a, scalars [alpha beta]
        [cublasSspmv_v2_64 cublasDspmv_v2_64 cublasChpmv_v2_64 cublasZhpmv_v2_64]
        (uplo, n, alpha, a, x, x.step, beta, y, y.step);
    fn ger(Ger) for a, scalars [alpha]
        [cublasSger_v2_64 cublasDger_v2_64 cublasCgeru_v2_64 cublasZgeru_v2_64]
        (m, n, alpha, x, x.step, y, y.step, a, a.leading);
    fn gerc(Ger) for a, scalars [alpha]
        [_ _ cublasCgerc_v2_64 cublasZgerc_v2_64]
        (m, n, alpha, x, x.step, y, y.step, a, a.leading);
    fn syr(Syr) for a, scalars [alpha]
        [cublasSsyr_v2_64 cublasDsyr_v2_64 cublasCsyr_v2_64 cublasZsyr_v2_64]
        (uplo, n, alpha, x, x.step, a, a.leading);
    fn her(Syr) for a, scalars [alpha]
        [_ _ cublasCher_v2_64 cublasZher_v2_64]
        (uplo, n, alpha, x, x.step, a, a.leading);
    fn syr2(Syr2) for a, scalars [alpha]
        [cublasSsyr2_v2_64 cublasDsyr2_v2_64 cublasCsyr2_v2_64 cublasZsyr2_v2_64]
        (uplo, n, alpha, x, x.step, y, y.step, a, a.leading);
    fn her2(Syr2) for a, scalars [alpha]
        [_ _ cublasCher2_v2_64 cublasZher2_v2_64]
        (uplo, n, alpha, x, x.step, y, y.step, a, a.leading);
    fn spr(Spr) for a, scalars [alpha]
        [cublasSspr_v2_64 cublasDspr_v2_64 cublasChpr_v2_64 cublasZhpr_v2_64]
        (uplo, n, alpha, x, x.step, a);
    fn spr2(Spr2) for a, scalars [alpha]
        [cublasSspr2_v2_64 cublasDspr2_v2_64 cublasChpr2_v2_64 cublasZhpr2_v2_64]
        (uplo, n, alpha, x, x.step, y, y.step, a);
    fn trmv(Trmv) for a, scalars []
        [cublasStrmv_v2_64 cublasDtrmv_v2_64 cublasCtrmv_v2_64 cublasZtrmv_v2_64]
        (uplo, trans, diag, n, a, a.leading, x, x.step);
    fn trsv(Trmv) for a, scalars []
        [cublasStrsv_v2_64 cublasDtrsv_v2_64 cublasCtrsv_v2_64 cublasZtrsv_v2_64]
        (uplo, trans, diag, n, a, a.leading, x, x.step);
    fn tbmv(Tbmv) for a, scalars []
        [cublasStbmv_v2_64 cublasDtbmv_v2_64 cublasCtbmv_v2_64 cublasZtbmv_v2_64]
        (uplo, trans, diag, n, k, a, a.leading, x, x.step);
    fn tbsv(Tbmv) for a, scalars []
        [cublasStbsv_v2_64 cublasDtbsv_v2_64 cublasCtbsv_v2_64 cublasZtbsv_v2_64]
        (uplo, trans, diag, n, k, a, a.leading, x, x.step);
    fn tpmv(Tpmv) for a, scalars []
        [cublasStpmv_v2_64 cublasDtpmv_v2_64 cublasCtpmv_v2_64 cublasZtpmv_v2_64]
        (uplo, trans, diag, n, a, x, x.step);
    fn tpsv(Tpmv) for a, scalars []
        [cublasStpsv_v2_64 cublasDtpsv_v2_64 cublasCtpsv_v2_64 cublasZtpsv_v2_64]
        (uplo, trans, diag, n, a, x, x.step);

    fn symm(Symm) for a, scalars [alpha beta]
        [cublasSsymm_v2_64 cublasDsymm_v2_64 cublasCsymm_v2_64 cublasZsymm_v2_64]
        (side, uplo, m, n, alpha, a, a.leading, b, b.leading, beta, c, c.leading);
    fn hemm(Symm) for a, scalars [alpha beta]
        [_ _ cublasChemm_v2_64 cublasZhemm_v2_64]
        (side, uplo, m, n, alpha, a, a.leading, b, b.leading, beta, c, c.leading);
    fn syrk(Syrk) for a, scalars [alpha beta]
        [cublasSsyrk_v2_64 cublasDsyrk_v2_64 cublasCsyrk_v2_64 cublasZsyrk_v2_64]
        (uplo, trans, n, k, alpha, a, a.leading, beta, c, c.leading);
    fn herk(Syrk) for a, scalars [alpha beta]
        [_ _ cublasCherk_v2_64 cublasZherk_v2_64]
        (uplo, trans, n, k, alpha, a, a.leading, beta, c, c.leading);
    fn syr2k(Syr2k) for a, scalars [alpha beta]
        [cublasSsyr2k_v2_64 cublasDsyr2k_v2_64 cublasCsyr2k_v2_64 cublasZsyr2k_v2_64]
        (uplo, trans, n, k, alpha, a, a.leading, b, b.leading, beta, c, c.leading);
    fn her2k(Syr2k) for a, scalars [alpha beta]
        [_ _ cublasCher2k_v2_64 cublasZher2k_v2_64]
        (uplo, trans, n, k, alpha, a, a.leading, b, b.leading, beta, c, c.leading);
    fn trmm(Trmm) for a, scalars [alpha]
        [cublasStrmm_v2_64 cublasDtrmm_v2_64 cublasCtrmm_v2_64 cublasZtrmm_v2_64]
        (side, uplo, trans, diag, m, n, alpha, a, a.leading, b, b.leading, b, b.leading);
    fn trsm(Trmm) for a, scalars [alpha]
        [cublasStrsm_v2_64 cublasDtrsm_v2_64 cublasCtrsm_v2_64 cublasZtrsm_v2_64]
        (side, uplo, trans, diag, m, n, alpha, a, a.leading, b, b.leading);
}
