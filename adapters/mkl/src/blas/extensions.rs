//! oneMKL's routines that scale, transpose and add matrices. Transposing all of their operands
//! changes nothing, so only `dgmm` depends on the layout.

use crate::error::Result;
use crate::flags::Side;
use crate::nvidia::Gpu;
use crate::routines::{Dgmm, Imatcopy, Omatadd, Omatcopy};

pub fn dgmm(gpu: &Gpu, call: Dgmm) -> Result {
    // With no stride along its second axis, the vector is repeated in every column.
    let factors = match call.side.in_columns(call.layout) {
        Side::Left => call.x.view(),
        Side::Right => call.x.view().transposed(),
    };
    gpu.assign_product(call.c.view(), factors, call.a.view())
}

pub fn omatcopy(gpu: &Gpu, call: Omatcopy) -> Result {
    let a = call.a.view().after(call.trans);
    gpu.assign(call.b.view(), a.times(call.alpha))
}

pub fn imatcopy(gpu: &Gpu, call: Imatcopy) -> Result {
    let [old, new] = call.ab;
    let copy = gpu.packed(old.view().after(call.trans), old.data.ty)?;
    gpu.assign(new.view(), copy.view().times(call.alpha))
}

pub fn omatadd(gpu: &Gpu, call: Omatadd) -> Result {
    let a = call.a.view().after(call.transa);
    let b = call.b.view().after(call.transb);
    gpu.assign_sum(call.c.view(), a.times(call.alpha), b.times(call.beta))
}
