//! General matrix products, in every type and for every kind of batch.

use crate::error::Result;
use crate::flags::{Layout, Mode, Offset, Transpose};
use crate::nvidia::Gpu;
use crate::operand::{Matrix, Scalar, Spacing, Term, View};
use crate::routines::{Gemm, GemmBias, Gemmt};
use crate::types::Type;

/// cuBLAS multiplies bytes only in sizes that are multiples of 4, and is fastest with those of 16.
fn padded(size: i64) -> i64 {
    let multiple = if size < 64 { 4 } else { 16 };
    size.saturating_add(multiple - 1) / multiple * multiple
}

/// op(A) op(B) in scratch memory, in the type that cuBLAS sums it in.
pub(super) fn plain_product(
    gpu: &Gpu,
    transa: Transpose,
    a: Matrix,
    transb: Transpose,
    b: Matrix,
) -> Result<Matrix> {
    let [m, k] = transa.of(a.shape());
    let [_, n] = transb.of(b.shape());
    let ty = match a.data.ty {
        Type::I8 => Type::I32,
        Type::F16 | Type::Bf16 => Type::F32,
        same => same,
    };
    let c = gpu.scratch_matrix(ty, [m, n], a.data.count)?;
    if c.is_empty() || k == 0 {
        gpu.assign(c.view(), 0.0)?;
        return Ok(c);
    }
    gpu.gemm(Gemm {
        layout: Layout::ColumnMajor,
        mode: Mode::default(),
        transa,
        transb,
        m,
        n,
        k,
        alpha: Scalar::new(ty, 1.0),
        a,
        b,
        beta: Scalar::new(ty, 0.0),
        c,
    })?;
    Ok(c)
}

/// A copy in the corner of a larger matrix of zeroes, which has any alignment that cuBLAS wants.
fn padded_copy(gpu: &Gpu, view: View) -> Result<Matrix> {
    let [rows, columns, _] = view.sizes;
    let copy = gpu.scratch_matrix(
        view.data.ty,
        [padded(rows), padded(columns)],
        view.data.count,
    )?;
    if copy.shape() != [rows, columns] {
        gpu.assign(copy.view(), 0.0)?;
    }
    gpu.assign(
        Matrix {
            rows,
            columns,
            ..copy
        }
        .view(),
        view,
    )?;
    Ok(copy)
}

/// The row-major product is the column-major one of the transposes, in the other order.
macro_rules! to_column_major {
    ($call:ident) => {
        if $call.layout == Layout::RowMajor {
            std::mem::swap(&mut $call.a, &mut $call.b);
            std::mem::swap(&mut $call.transa, &mut $call.transb);
        }
    };
}

pub fn gemm(gpu: &Gpu, mut call: Gemm) -> Result {
    to_column_major!(call);
    let Gemm {
        alpha,
        a,
        b,
        beta,
        c,
        ..
    } = call;
    if c.is_empty() || call.k == 0 || alpha.is_zero() {
        return gpu.assign(c.view(), c.view().times(beta));
    }
    let ty = a.data.ty;
    let may_be_misaligned = ty == Type::I8 || (ty.is_half() && a.data.spacing == Spacing::Table);
    if !may_be_misaligned {
        let [m, n] = c.shape();
        return gpu.gemm(Gemm { m, n, ..call });
    }
    // Only this one of the four combinations of transposes takes all sizes of bytes.
    let a = padded_copy(gpu, a.view().after(call.transa).transposed())?;
    let b = padded_copy(gpu, b.view().after(call.transb))?;
    let product = plain_product(gpu, Transpose::Yes, a, Transpose::No, b)?;
    gpu.assign_sum(c.view(), product.view().times(alpha), c.view().times(beta))
}

pub fn gemmt(gpu: &Gpu, mut call: Gemmt) -> Result {
    to_column_major!(call);
    let triangle = call.c.view().only(call.uplo.in_columns(call.layout));
    let old = triangle.times(call.beta);
    if call.alpha.is_zero() {
        return gpu.assign(triangle, old);
    }
    let product = plain_product(gpu, call.transa, call.a, call.transb, call.b)?;
    gpu.assign_sum(triangle, product.view().times(call.alpha), old)
}

/// The differences do not fit in a byte, so the product is in doubles, where it is exact.
pub fn gemm_bias(gpu: &Gpu, mut call: GemmBias) -> Result {
    to_column_major!(call);
    let mut offset_strides = match call.offset {
        Offset::Row => [0, 1, 0],
        Offset::Column => [1, 0, 0],
        Offset::Fixed => [0; 3],
    };
    if call.layout == Layout::RowMajor {
        std::mem::swap(&mut call.ao, &mut call.bo);
        offset_strides.swap(0, 1);
    }
    let less = |matrix: Matrix, offset: Scalar| {
        let difference = gpu.scratch_matrix(Type::F64, matrix.shape(), 1)?;
        let Scalar::Fixed(offset) = offset else {
            unreachable!("the offsets are passed by value");
        };
        gpu.assign_sum(
            difference.view(),
            matrix.view(),
            Term::from(-offset.parts()[0]),
        )?;
        Ok(difference)
    };
    let a = less(call.a, call.ao)?;
    let b = less(call.b, call.bo)?;
    let sum = plain_product(gpu, call.transa, a, call.transb, b)?.view();
    let c = call.c.view();
    gpu.assign_sum(sum, sum.times(call.alpha), c.times(call.beta))?;
    gpu.assign_sum(c, sum, View::new(call.co, c.sizes, offset_strides))
}
