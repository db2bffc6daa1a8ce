//! cuFFT, with a cache of plans: dpnp makes a new descriptor for every transform.

use super::Gpu;
use super::library::{CUFFT, call};
use crate::error::Result;
use crate::operand::Array;
use cudarc::cufft::sys::cufftType::*;
use cudarc::cufft::sys::{self, cufftHandle, cufftType};
use std::ffi::c_int;

/// A session keeps this many plans.
const MOST_PLANS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Complex,
    FromReal,
    ToReal,
}

/// Where a transform's input or output lies, in cuFFT's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The sizes of the array that it is part of, from the fastest axis on.
    pub enclosing: [i64; 3],
    pub stride: i64,
    pub distance: i64,
}

/// All that a plan depends on.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub kind: Kind,
    pub is_double: bool,
    pub rank: usize,
    /// From the fastest axis on.
    pub lengths: [i64; 3],
    pub count: i64,
    pub input: Placement,
    pub output: Placement,
}

impl Shape {
    fn transform_type(self) -> cufftType {
        match (self.kind, self.is_double) {
            (Kind::Complex, false) => CUFFT_C2C,
            (Kind::Complex, true) => CUFFT_Z2Z,
            (Kind::FromReal, false) => CUFFT_R2C,
            (Kind::FromReal, true) => CUFFT_D2Z,
            (Kind::ToReal, false) => CUFFT_C2R,
            (Kind::ToReal, true) => CUFFT_Z2D,
        }
    }
}

pub struct Plan {
    handle: cufftHandle,
    shape: Shape,
    work_bytes: usize,
}

impl Plan {
    fn new(shape: Shape) -> Result<Self> {
        let Shape { input, output, .. } = shape;
        let mut handle = 0;
        // SAFETY: the pointer is to a local of the right type.
        unsafe { call!(CUFFT.cufftCreate(&mut handle)) }?;
        let mut plan = Self {
            handle,
            shape,
            work_bytes: 0,
        };
        // cuFFT lists the slowest axis first.
        let reversed = |mut sizes: [i64; 3]| {
            sizes[..shape.rank].reverse();
            sizes
        };
        let [mut lengths, mut around_input, mut around_output] =
            [shape.lengths, input.enclosing, output.enclosing].map(reversed);
        // SAFETY: the plan is live, each list has at least `rank` sizes, and the size is a field.
        unsafe {
            call!(CUFFT.cufftSetAutoAllocation(handle, 0))?;
            call! { CUFFT.cufftMakePlanMany64(
                handle, shape.rank as c_int, lengths.as_mut_ptr(),
                around_input.as_mut_ptr(), input.stride, input.distance,
                around_output.as_mut_ptr(), output.stride, output.distance,
                shape.transform_type(), shape.count, &mut plan.work_bytes,
            ) }?;
        }
        Ok(plan)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: the plan is live. Freeing its memory waits for any work that uses it.
        let _ = unsafe { call!(CUFFT.cufftDestroy(self.handle)) };
    }
}

impl Gpu {
    /// A transform to real numbers overwrites its input.
    pub fn transform(&self, shape: Shape, is_forward: bool, from: Array, to: Array) -> Result {
        let mut plans = self.session.plans.borrow_mut();
        let plan = match plans.iter().position(|plan| plan.shape == shape) {
            Some(index) => plans.remove(index),
            None => Plan::new(shape)?,
        };
        let Plan {
            handle, work_bytes, ..
        } = plan;
        if plans.len() == MOST_PLANS {
            plans.remove(0);
        }
        plans.push(plan);

        let sign = if is_forward { -1 } else { 1 };
        // SAFETY: the plan and the stream are live, and every pointer is for the GPU.
        unsafe {
            if work_bytes > 0 {
                call!(CUFFT.cufftSetWorkArea(handle, self.workspace(work_bytes)?.raw()))?;
            }
            call!(CUFFT.cufftSetStream(handle, self.stream.cast()))?;
            match shape.transform_type() {
                CUFFT_C2C => call!(CUFFT.cufftExecC2C(handle, from.raw(), to.raw(), sign)),
                CUFFT_Z2Z => call!(CUFFT.cufftExecZ2Z(handle, from.raw(), to.raw(), sign)),
                CUFFT_R2C => call!(CUFFT.cufftExecR2C(handle, from.raw(), to.raw())),
                CUFFT_D2Z => call!(CUFFT.cufftExecD2Z(handle, from.raw(), to.raw())),
                CUFFT_C2R => call!(CUFFT.cufftExecC2R(handle, from.raw(), to.raw())),
                CUFFT_Z2D => call!(CUFFT.cufftExecZ2D(handle, from.raw(), to.raw())),
            }
        }
    }
}
