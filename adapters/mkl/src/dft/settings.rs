//! A descriptor's settings, and the transform that they describe.

use super::transform::Transform;
use crate::cxx::descriptor::{Class, Descriptor, NUMBERS};
use crate::error::{Error, Result};
use crate::nvidia::Kind;
use crate::operand::{Array, Spacing, View};
use crate::types::Type;
use std::ffi::c_int;

const FORWARD: usize = 0;
const BACKWARD: usize = 1;

/// Each pair is for the forward domain and the backward one.
#[derive(PartialEq)]
pub struct Settings {
    class: Class,
    /// From the slowest axis on. A descriptor has at most three.
    lengths: Vec<i64>,
    count: i64,
    scales: [f64; 2],
    distances: [i64; 2],
    /// An offset, and then a stride for each length.
    strides: [Vec<i64>; 2],
    /// Whether the strides are instead those of the input and the output, in both directions.
    has_directed_strides: bool,
    /// Whether a complex number's parts lie side by side, and a real transform's are all stored.
    is_interleaved: bool,
    /// A call says by itself whether it is in place, but a change of this needs a new commit.
    placement: c_int,
}

fn both<T>(settings: [c_int; 2], read: impl Fn(c_int) -> Result<T>) -> Result<[T; 2]> {
    Ok([read(settings[FORWARD])?, read(settings[BACKWARD])?])
}

fn is_unset(strides: &[i64]) -> bool {
    strides.iter().all(|&stride| stride == 0)
}

impl Settings {
    pub fn of(descriptor: Descriptor) -> Result<Self> {
        let rank = descriptor.integer(NUMBERS.dimension)? as usize;
        let read_strides = |setting| descriptor.list(setting, rank + 1);
        let mut strides = both(NUMBERS.strides, read_strides)?;
        // Setting one kind of strides clears the other.
        let directed = NUMBERS
            .directed_strides
            .filter(|_| strides.iter().all(|list| is_unset(list)));
        if let Some(settings) = directed {
            strides = both(settings, read_strides)?;
        }
        let storage = if descriptor.class.is_real {
            NUMBERS.conjugate_even_storage
        } else {
            Some(NUMBERS.complex_storage)
        };
        let storage = storage
            .map(|setting| descriptor.choice(setting))
            .transpose()?;
        Ok(Self {
            class: descriptor.class,
            lengths: descriptor.list(NUMBERS.lengths, rank)?,
            count: descriptor.integer(NUMBERS.transforms)?,
            scales: both(NUMBERS.scales, |setting| descriptor.real(setting))?,
            distances: both(NUMBERS.distances, |setting| descriptor.integer(setting))?,
            strides,
            has_directed_strides: directed.is_some(),
            is_interleaved: storage.is_none_or(|choice| choice == NUMBERS.complex_complex),
            placement: descriptor.choice(NUMBERS.placement)?,
        })
    }

    /// oneMKL has the same limits on Intel's GPUs.
    pub fn check(&self) -> Result {
        if !self.is_interleaved {
            let cause = "on a GPU complex numbers are stored only as COMPLEX_COMPLEX";
            return Err(Error::Unimplemented(cause.into()));
        }
        if self.count > 1 && self.distances.contains(&0) {
            return Err(Error::invalid(
                "a batch needs FWD_DISTANCE and BWD_DISTANCE",
            ));
        }
        Ok(())
    }

    /// The lengths, from the fastest axis on.
    fn axes(&self) -> [i64; 3] {
        let mut sizes = [1; 3];
        for (size, &length) in sizes.iter_mut().zip(self.lengths.iter().rev()) {
            *size = length;
        }
        sizes
    }

    /// The data of a domain at this address.
    fn view(&self, domain: usize, address: usize, strides: &[i64]) -> View {
        let mut ty = if self.class.is_double {
            Type::C64
        } else {
            Type::C32
        };
        let mut sizes = self.axes();
        if self.class.is_real && domain == FORWARD {
            ty = ty.real();
        } else if self.class.is_real {
            sizes[0] = sizes[0] / 2 + 1;
        }
        let data = Array {
            spacing: Spacing::Stride(self.distances[domain]),
            count: self.count,
            ..Array::single(ty, address).from(strides[0])
        };
        let mut view = View::new(data, sizes, [1, sizes[0], sizes[0].wrapping_mul(sizes[1])]);
        if !is_unset(strides) {
            for (stride, &given) in view.strides.iter_mut().zip(strides[1..].iter().rev()) {
                *stride = given;
            }
        }
        view
    }

    pub fn transform(&self, is_forward: bool, from: usize, to: usize) -> Transform {
        let [source, target] = if is_forward {
            [FORWARD, BACKWARD]
        } else {
            [BACKWARD, FORWARD]
        };
        let [input_strides, mut output_strides] = if self.has_directed_strides {
            self.strides.each_ref()
        } else {
            [&self.strides[source], &self.strides[target]]
        };
        if from == to && !self.class.is_real && is_unset(output_strides) {
            output_strides = input_strides;
        }
        Transform {
            kind: match (self.class.is_real, is_forward) {
                (false, _) => Kind::Complex,
                (true, true) => Kind::FromReal,
                (true, false) => Kind::ToReal,
            },
            is_forward,
            is_in_place: from == to,
            rank: self.lengths.len(),
            lengths: self.axes(),
            scale: self.scales[source],
            input: self.view(source, from, input_strides),
            output: self.view(target, to, output_strides),
        }
    }
}
