//! Products with a symmetric, Hermitian or triangular matrix.

use super::products::gemmt;
use crate::error::Result;
use crate::flags::{Layout, Mode, Transpose};
use crate::nvidia::Gpu;
use crate::operand::Scalar;
use crate::routines::*;

fn symm_in_columns(call: Symm) -> Symm {
    let [m, n] = call.c.shape();
    Symm {
        side: call.side.in_columns(call.layout),
        uplo: call.uplo.in_columns(call.layout),
        m,
        n,
        ..call
    }
}

pub fn symm(gpu: &Gpu, call: Symm) -> Result {
    gpu.symm(symm_in_columns(call))
}

pub fn hemm(gpu: &Gpu, call: Symm) -> Result {
    gpu.hemm(symm_in_columns(call))
}

/// The operation on the first factor of an update, read column by column. `other` is what the
/// routine does to the factor that it does not take as it is.
fn first_factor(layout: Layout, trans: Transpose, other: Transpose) -> Transpose {
    if (trans == Transpose::No) == (layout == Layout::ColumnMajor) {
        Transpose::No
    } else {
        other
    }
}

pub fn syrk(gpu: &Gpu, call: Syrk) -> Result {
    let trans = first_factor(call.layout, call.trans, Transpose::Yes);
    let uplo = call.uplo.in_columns(call.layout);
    if call.c.data.is_single() {
        return gpu.syrk(Syrk {
            uplo,
            trans,
            ..call
        });
    }
    let product = Gemmt {
        layout: Layout::ColumnMajor,
        mode: Mode::default(),
        uplo,
        transa: trans,
        transb: trans.flipped(),
        n: call.n,
        k: call.k,
        alpha: call.alpha,
        a: call.a,
        b: call.a,
        beta: call.beta,
        c: call.c,
    };
    gemmt(gpu, product)
}

pub fn herk(gpu: &Gpu, call: Syrk) -> Result {
    let trans = first_factor(call.layout, call.trans, Transpose::Conjugate);
    let uplo = call.uplo.in_columns(call.layout);
    gpu.herk(Syrk {
        uplo,
        trans,
        ..call
    })
}

pub fn syr2k(gpu: &Gpu, call: Syr2k) -> Result {
    let trans = first_factor(call.layout, call.trans, Transpose::Yes);
    let uplo = call.uplo.in_columns(call.layout);
    gpu.syr2k(Syr2k {
        uplo,
        trans,
        ..call
    })
}

pub fn her2k(gpu: &Gpu, mut call: Syr2k) -> Result {
    call.trans = first_factor(call.layout, call.trans, Transpose::Conjugate);
    call.uplo = call.uplo.in_columns(call.layout);
    // Exchanging the factors conjugates alpha.
    if call.layout == Layout::RowMajor {
        std::mem::swap(&mut call.a, &mut call.b);
    }
    gpu.her2k(call)
}

fn trmm_in_columns(call: Trmm) -> Trmm {
    let [m, n] = call.b.shape();
    Trmm {
        side: call.side.in_columns(call.layout),
        uplo: call.uplo.in_columns(call.layout),
        m,
        n,
        ..call
    }
}

pub fn trmm(gpu: &Gpu, call: Trmm) -> Result {
    if call.b.is_empty() || call.alpha.is_zero() {
        return gpu.assign(call.b.view(), 0.0);
    }
    gpu.trmm(trmm_in_columns(call))
}

pub fn trsm(gpu: &Gpu, call: Trmm) -> Result {
    if call.b.is_empty() || call.alpha.is_zero() {
        gpu.assign(call.b.view(), 0.0)
    } else if call.b.data.is_single() {
        gpu.trsm(trmm_in_columns(call))
    } else {
        gpu.trsm_batched(trmm_in_columns(call))
    }
}

/// Runs a routine that works in place on a copy of B, and adds that to C.
fn on_a_copy(gpu: &Gpu, call: TrmmInto, in_place: fn(&Gpu, Trmm) -> Result) -> Result {
    let c = call.c.view();
    if call.alpha.is_zero() {
        return gpu.assign(c, c.times(call.beta));
    }
    let ty = c.data.ty;
    let copy = gpu.packed(call.b.view(), ty)?;
    let product = Trmm {
        layout: call.layout,
        side: call.side,
        uplo: call.uplo,
        trans: call.trans,
        diag: call.diag,
        m: call.m,
        n: call.n,
        alpha: Scalar::new(ty, 1.0),
        a: call.a,
        b: copy,
    };
    in_place(gpu, product)?;
    gpu.assign_sum(c, copy.view().times(call.alpha), c.times(call.beta))
}

pub fn trmm_into(gpu: &Gpu, call: TrmmInto) -> Result {
    on_a_copy(gpu, call, trmm)
}

pub fn trsm_into(gpu: &Gpu, call: TrmmInto) -> Result {
    on_a_copy(gpu, call, trsm)
}
