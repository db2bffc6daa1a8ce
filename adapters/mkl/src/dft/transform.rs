//! One batch of transforms. Data that cuFFT cannot use where it is passes through scratch memory.

use super::placement::{has_no_gaps, placement, shares_rows};
use crate::error::{Error, Result};
use crate::nvidia::{Gpu, Kind, Placement, Shape};
use crate::operand::{Array, Scalar, View};
use crate::types::Type;

#[derive(Clone, Copy)]
pub struct Transform {
    pub kind: Kind,
    pub is_forward: bool,
    pub is_in_place: bool,
    pub rank: usize,
    /// From the fastest axis on.
    pub lengths: [i64; 3],
    pub scale: f64,
    pub input: View,
    pub output: View,
}

/// Where cuFFT reads or writes.
#[derive(Clone, Copy)]
struct End {
    view: View,
    placement: Placement,
}

impl End {
    /// The program's own memory. cuFFT may overwrite the input of a real transform with strides.
    fn direct(view: View, kind: Kind) -> Option<Self> {
        let placement = placement(view)?;
        (kind == Kind::Complex || placement.stride == 1).then_some(Self { view, placement })
    }

    fn scratch(gpu: &Gpu, like: View) -> Result<Self> {
        let [rows, columns, slices] = like.sizes;
        let slice = rows.saturating_mul(columns);
        let data = gpu.scratch(like.data.ty, slice.saturating_mul(slices), like.data.count)?;
        let view = View::new(data, like.sizes, [1, rows, slice]);
        let placement =
            placement(view).ok_or_else(|| Error::invalid("a length is not positive"))?;
        Ok(Self { view, placement })
    }
}

impl Transform {
    /// Both ends, if cuFFT can work in place as the program has asked.
    fn ends_in_place(self) -> Option<[End; 2]> {
        let Self { input, output, .. } = self;
        let is_possible = match self.kind {
            Kind::Complex => input == output && has_no_gaps(output),
            Kind::FromReal => shares_rows(input, output) && has_no_gaps(output),
            Kind::ToReal => shares_rows(output, input) && has_no_gaps(input),
        };
        let ends = [
            End::direct(input, self.kind)?,
            End::direct(output, self.kind)?,
        ];
        (self.is_in_place && is_possible).then_some(ends)
    }

    /// Both ends, with the input in its place.
    fn ends(self, gpu: &Gpu) -> Result<[End; 2]> {
        if let Some(ends) = self.ends_in_place() {
            return Ok(ends);
        }
        // cuFFT may use the gaps in its output, and the whole input of a transform to real numbers.
        let output = End::direct(self.output, self.kind).filter(|_| has_no_gaps(self.output));
        let would_be_lost = self.kind == Kind::ToReal || (self.is_in_place && output.is_some());
        let input = match End::direct(self.input, self.kind) {
            Some(input) if !would_be_lost => input,
            _ => {
                let copy = End::scratch(gpu, self.input)?;
                gpu.assign(copy.view, self.input)?;
                copy
            }
        };
        let output = output.map_or_else(|| End::scratch(gpu, self.output), Ok)?;
        Ok([input, output])
    }
}

/// The spectrum of real numbers is real at frequency 0 and at the highest frequency. oneMKL ignores
/// the imaginary parts that it is given there, and cuFFT does not.
fn clear_impossible_parts(gpu: &Gpu, spectrum: View, length: i64) -> Result {
    let Array { ty, spacing, .. } = spectrum.data;
    let imaginary_parts = Array {
        ty: ty.real(),
        spacing: spacing.times(2),
        ..spectrum.data
    };
    let count = if length % 2 == 0 { 2 } else { 1 };
    let mut parts = View::new(imaginary_parts, [count, 1, 1], [length, 0, 0]);
    parts.offset = 1;
    gpu.assign(parts, 0.0)
}

pub fn run(gpu: &Gpu, transform: Transform) -> Result {
    let Transform {
        kind,
        rank,
        lengths,
        ..
    } = transform;
    let scale = Scalar::new(Type::F64, transform.scale);
    let [input, output] = transform.ends(gpu)?;
    if kind == Kind::ToReal && rank == 1 {
        clear_impossible_parts(gpu, input.view, lengths[0])?;
    }
    let shape = Shape {
        kind,
        is_double: input.view.data.ty.real() == Type::F64,
        rank,
        lengths,
        count: input.view.data.count,
        input: input.placement,
        output: output.placement,
    };
    gpu.transform(
        shape,
        transform.is_forward,
        input.view.data,
        output.view.data,
    )?;
    if output.view == transform.output && transform.scale == 1.0 {
        return Ok(());
    }
    gpu.assign(transform.output, output.view.times(scale))
}
