//! Routines on a matrix and vectors.
//!
//! Read column by column, a row-major symmetric matrix is itself with the other triangle, and a
//! Hermitian one is its own conjugate.

use super::products::plain_product;
use crate::error::Result;
use crate::flags::{Layout, Transpose};
use crate::nvidia::Gpu;
use crate::operand::{Scalar, Vector};
use crate::routines::*;

/// The parts of y = alpha A x + beta y, apart from the matrix.
#[derive(Clone, Copy)]
struct Product {
    alpha: Scalar,
    x: Vector,
    beta: Scalar,
    y: Vector,
}

/// Takes a [`Product`] out of a routine's struct.
macro_rules! product_of {
    ($call:ident) => {
        Product {
            alpha: $call.alpha,
            x: $call.x,
            beta: $call.beta,
            y: $call.y,
        }
    };
}

impl Product {
    /// Lets `multiply` compute it. For the conjugate of the matrix, it uses
    /// conj(A) x = conj(A conj(x)).
    fn run(self, gpu: &Gpu, is_conjugate: bool, multiply: impl FnOnce(Self) -> Result) -> Result {
        let Self { alpha, x, beta, y } = self;
        if x.length == 0 || y.length == 0 {
            return Ok(());
        }
        if !is_conjugate {
            return multiply(self);
        }
        let ty = y.data.ty;
        let result = gpu.scratch(ty, y.length, y.data.count)?.vector(y.length);
        multiply(Self {
            alpha: Scalar::new(ty, 1.0),
            x: conjugate(gpu, x)?,
            beta: Scalar::new(ty, 0.0),
            y: result,
        })?;
        let product = result.view().conjugated().times(alpha);
        gpu.assign_sum(y.view(), product, y.view().times(beta))
    }
}

/// A copy of the vector's conjugate.
fn conjugate(gpu: &Gpu, x: Vector) -> Result<Vector> {
    Ok(gpu.packed(x.view().conjugated(), x.data.ty)?.column())
}

/// Whether a Hermitian matrix of this vector's type is read as its conjugate.
fn is_mirrored(layout: Layout, x: Vector) -> bool {
    layout == Layout::RowMajor && x.data.ty.is_complex()
}

/// What an operation becomes when the matrix is read column by column.
struct Operation {
    trans: Transpose,
    is_conjugate: bool,
}

impl Operation {
    fn new(layout: Layout, trans: Transpose, x: Vector) -> Self {
        Self {
            trans: match layout {
                Layout::ColumnMajor => trans,
                Layout::RowMajor => trans.flipped(),
            },
            is_conjugate: trans == Transpose::Conjugate && is_mirrored(layout, x),
        }
    }
}

pub fn gemv(gpu: &Gpu, call: Gemv) -> Result {
    let Operation {
        trans,
        is_conjugate,
    } = Operation::new(call.layout, call.trans, call.x);
    let [m, n] = call.a.shape();
    product_of!(call).run(gpu, is_conjugate, |Product { alpha, x, beta, y }| {
        if call.a.data.is_single() {
            return gpu.gemv(Gemv {
                trans,
                m,
                n,
                alpha,
                x,
                beta,
                y,
                ..call
            });
        }
        let column = gpu.packed(x.view(), x.data.ty)?;
        let product = plain_product(gpu, trans, call.a, Transpose::No, column)?;
        gpu.assign_sum(y.view(), product.view().times(alpha), y.view().times(beta))
    })
}

pub fn gbmv(gpu: &Gpu, mut call: Gbmv) -> Result {
    let Operation {
        trans,
        is_conjugate,
    } = Operation::new(call.layout, call.trans, call.x);
    if call.layout == Layout::RowMajor {
        std::mem::swap(&mut call.m, &mut call.n);
        std::mem::swap(&mut call.kl, &mut call.ku);
    }
    product_of!(call).run(gpu, is_conjugate, |Product { alpha, x, beta, y }| {
        gpu.gbmv(Gbmv {
            trans,
            alpha,
            x,
            beta,
            y,
            ..call
        })
    })
}

pub fn symv(gpu: &Gpu, call: Symv) -> Result {
    let uplo = call.uplo.in_columns(call.layout);
    gpu.symv(Symv { uplo, ..call })
}

/// Defines the products of a Hermitian matrix, for each way to store it.
macro_rules! hermitian_products {
    ($($name:ident: $call:ident),*) => {$(
        pub fn $name(gpu: &Gpu, call: $call) -> Result {
            let uplo = call.uplo.in_columns(call.layout);
            let is_conjugate = is_mirrored(call.layout, call.x);
            product_of!(call).run(gpu, is_conjugate, |Product { alpha, x, beta, y }| {
                gpu.$name($call { uplo, alpha, x, beta, y, ..call })
            })
        }
    )*};
}

hermitian_products!(hemv: Symv, sbmv: Sbmv, spmv: Spmv);

pub fn ger(gpu: &Gpu, mut call: Ger) -> Result {
    if call.layout == Layout::RowMajor {
        std::mem::swap(&mut call.m, &mut call.n);
        std::mem::swap(&mut call.x, &mut call.y);
    }
    gpu.ger(call)
}

pub fn gerc(gpu: &Gpu, call: Ger) -> Result {
    if call.layout == Layout::ColumnMajor {
        return gpu.gerc(call);
    }
    let y = conjugate(gpu, call.y)?;
    ger(gpu, Ger { y, ..call })
}

pub fn syr(gpu: &Gpu, call: Syr) -> Result {
    let uplo = call.uplo.in_columns(call.layout);
    gpu.syr(Syr { uplo, ..call })
}

pub fn syr2(gpu: &Gpu, call: Syr2) -> Result {
    let uplo = call.uplo.in_columns(call.layout);
    gpu.syr2(Syr2 { uplo, ..call })
}

/// Defines the updates of a Hermitian matrix by one vector and by two, for each way to store it.
macro_rules! hermitian_updates {
    ($($by_one:ident: $call:ident, $by_two:ident: $call2:ident;)*) => {$(
        pub fn $by_one(gpu: &Gpu, mut call: $call) -> Result {
            call.uplo = call.uplo.in_columns(call.layout);
            if is_mirrored(call.layout, call.x) {
                call.x = conjugate(gpu, call.x)?;
            }
            gpu.$by_one(call)
        }

        pub fn $by_two(gpu: &Gpu, mut call: $call2) -> Result {
            call.uplo = call.uplo.in_columns(call.layout);
            // Exchanging the vectors conjugates alpha.
            if is_mirrored(call.layout, call.x) {
                [call.x, call.y] = [conjugate(gpu, call.y)?, conjugate(gpu, call.x)?];
            }
            gpu.$by_two(call)
        }
    )*};
}

hermitian_updates! {
    her: Syr, her2: Syr2;
    spr: Spr, spr2: Spr2;
}

/// Defines the routines that replace x with its product with a triangular matrix, or an inverse.
macro_rules! triangular {
    ($($name:ident: $call:ident),*) => {$(
        pub fn $name(gpu: &Gpu, call: $call) -> Result {
            let Operation { trans, is_conjugate } = Operation::new(call.layout, call.trans, call.x);
            let uplo = call.uplo.in_columns(call.layout);
            if !is_conjugate {
                return gpu.$name($call { uplo, trans, ..call });
            }
            let x = conjugate(gpu, call.x)?;
            gpu.$name($call { uplo, trans, x, ..call })?;
            gpu.assign(call.x.view(), x.view().conjugated())
        }
    )*};
}

triangular!(trmv: Trmv, trsv: Trmv, tbmv: Tbmv, tbsv: Tbmv, tpmv: Tpmv, tpsv: Tpmv);
