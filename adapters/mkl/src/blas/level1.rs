//! Routines on vectors. They are the same in both layouts.
//!
//! Halves are computed in floats. Batches are left to the helper kernel, as cuBLAS has none.

use crate::error::Result;
use crate::flags::Base;
use crate::nvidia::Gpu;
use crate::operand::{Array, Scalar, Vector};
use crate::routines::*;
use crate::types::Type;

fn is_for_cublas(x: Vector) -> bool {
    x.data.is_single() && !x.data.ty.is_half()
}

/// The vector in this type, which is a copy unless it has that type already.
fn widened(gpu: &Gpu, x: Vector, ty: Type) -> Result<Vector> {
    if x.data.ty == ty {
        return Ok(x);
    }
    Ok(gpu.packed(x.view(), ty)?.column())
}

/// The type in which a vector of this type is computed.
fn arithmetic_for(ty: Type) -> Type {
    if ty.is_half() { Type::F32 } else { ty }
}

/// Lets `reduce` write a number of this type, and stores that plus `addend` as the result.
fn reduce_into(
    gpu: &Gpu,
    result: Array,
    ty: Type,
    addend: Scalar,
    reduce: impl FnOnce(Array) -> Result,
) -> Result {
    gpu.store(result, |result| {
        if result.ty == ty && addend.is_zero() {
            return reduce(result);
        }
        let reduced = gpu.scratch(ty, 1, 1)?;
        reduce(reduced)?;
        gpu.assign_sum(result.vector(1).view(), reduced.vector(1).view(), addend)
    })
}

fn zero() -> Scalar {
    Scalar::new(Type::F64, 0.0)
}

/// The same elements with a positive increment. cuBLAS takes a lone vector with any other to be
/// empty.
fn forwards(gpu: &Gpu, x: Vector) -> Result<Vector> {
    match x.step {
        0 => Ok(gpu.packed(x.view(), x.data.ty)?.column()),
        step => Ok(Vector {
            step: step.saturating_abs(),
            ..x
        }),
    }
}

pub fn asum(gpu: &Gpu, call: Norm) -> Result {
    let x = forwards(gpu, call.x)?;
    gpu.store(call.result, |result| gpu.asum(Norm { x, result, ..call }))
}

pub fn nrm2(gpu: &Gpu, call: Norm) -> Result {
    let x = forwards(gpu, widened(gpu, call.x, arithmetic_for(call.x.data.ty))?)?;
    reduce_into(gpu, call.result, x.data.ty.real(), zero(), |result| {
        gpu.nrm2(Norm { x, result, ..call })
    })
}

pub fn axpy(gpu: &Gpu, call: Axpy) -> Result {
    let Axpy { alpha, x, y, .. } = call;
    if is_for_cublas(x) {
        return gpu.axpy(call);
    }
    gpu.assign_sum(y.view(), x.view().times(alpha), y.view())
}

pub fn axpby(gpu: &Gpu, call: Axpby) -> Result {
    let y = call.y.view();
    gpu.assign_sum(y, call.x.view().times(call.alpha), y.times(call.beta))
}

pub fn copy(gpu: &Gpu, call: Transfer) -> Result {
    if is_for_cublas(call.x) {
        return gpu.copy(call);
    }
    gpu.assign(call.y.view(), call.x.view())
}

pub fn swap(gpu: &Gpu, call: Swap) -> Result {
    gpu.swap(call)
}

/// The sum is in the type `ty`, and `addend` is added to it.
fn dot_in(gpu: &Gpu, call: Dot, ty: Type, addend: Scalar) -> Result {
    let x = widened(gpu, call.x, ty)?;
    let y = widened(gpu, call.y, ty)?;
    let n = call.n;
    reduce_into(gpu, call.result, ty, addend, |result| {
        gpu.dot(Dot { n, x, y, result })
    })
}

/// One overload sums floats into a double.
pub fn dot(gpu: &Gpu, call: Dot) -> Result {
    dot_in(gpu, call, arithmetic_for(call.result.ty), zero())
}

pub fn sdsdot(
    gpu: &Gpu,
    Sdsdot {
        n,
        sb,
        x,
        y,
        result,
    }: Sdsdot,
) -> Result {
    dot_in(gpu, Dot { n, x, y, result }, Type::F64, sb)
}

pub fn dotc(gpu: &Gpu, call: Dot) -> Result {
    gpu.store(call.result, |result| gpu.dotc(Dot { result, ..call }))
}

/// cuBLAS counts from 1, and gives 0 if there is no element.
fn find_extreme(gpu: &Gpu, call: Extreme, find: fn(&Gpu, Extreme) -> Result) -> Result {
    let has_elements = call.n > 0 && call.x.step > 0;
    let shift = if call.base == Base::Zero && has_elements {
        Scalar::new(Type::F64, -1.0)
    } else {
        zero()
    };
    reduce_into(gpu, call.result, Type::I64, shift, |result| {
        find(gpu, Extreme { result, ..call })
    })
}

pub fn iamax(gpu: &Gpu, call: Extreme) -> Result {
    find_extreme(gpu, call, Gpu::iamax)
}

pub fn iamin(gpu: &Gpu, call: Extreme) -> Result {
    find_extreme(gpu, call, Gpu::iamin)
}

pub fn rot(gpu: &Gpu, call: Rot) -> Result {
    let ty = call.x.data.ty;
    if ty.is_complex() && !call.s.ty().is_complex() {
        return gpu.rot_by_reals(call);
    }
    if !ty.is_half() {
        return gpu.rot(call);
    }
    let in_floats = Rot {
        n: call.n,
        x: widened(gpu, call.x, Type::F32)?,
        y: widened(gpu, call.y, Type::F32)?,
        c: gpu.cast(call.c, Type::F32)?,
        s: gpu.cast(call.s, Type::F32)?,
    };
    gpu.rot(in_floats)?;
    gpu.assign(call.x.view(), in_floats.x.view())?;
    gpu.assign(call.y.view(), in_floats.y.view())
}

pub fn rotg(gpu: &Gpu, call: Rotg) -> Result {
    gpu.rotg(call)
}

pub fn rotm(gpu: &Gpu, call: Rotm) -> Result {
    gpu.rotm(call)
}

pub fn rotmg(gpu: &Gpu, call: Rotmg) -> Result {
    gpu.rotmg(call)
}

pub fn scal(gpu: &Gpu, mut call: Scal) -> Result {
    call.x.step = call.x.step.saturating_abs();
    let Scal { alpha, x, .. } = call;
    if x.data.ty.is_half() {
        gpu.assign(x.view(), x.view().times(alpha))
    } else if alpha.ty() == x.data.ty {
        gpu.scal(call)
    } else {
        gpu.scal_by_real(call)
    }
}
