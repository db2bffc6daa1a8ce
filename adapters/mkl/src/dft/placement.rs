//! Says whether cuFFT can reach data where it is.
//!
//! oneMKL takes any strides. cuFFT takes only a corner of a larger array, whose elements are
//! equally far apart.

use crate::nvidia::Placement;
use crate::operand::View;

/// The view in cuFFT's terms, if it has them.
pub fn placement(view: View) -> Option<Placement> {
    // The stride of an axis with one element means nothing, so it is taken to be what fits.
    let mut strides = view.strides;
    let mut packed = 1;
    for (stride, size) in strides.iter_mut().zip(view.sizes) {
        if size == 1 {
            *stride = packed;
        }
        packed = stride.checked_mul(size).filter(|&span| span > 0)?;
    }
    let mut enclosing = view.sizes;
    for axis in 0..2 {
        enclosing[axis] = strides[axis + 1] / strides[axis];
        if strides[axis + 1] % strides[axis] != 0 || enclosing[axis] < view.sizes[axis] {
            return None;
        }
    }
    let distance = if view.data.count == 1 {
        packed
    } else {
        view.data.spacing.stride()
    };
    // cuFFT reads real numbers in pairs too.
    let alignment = 2 * view.data.ty.real().bytes() as usize;
    let placement = Placement {
        enclosing,
        stride: strides[0],
        distance,
    };
    (distance > 0 && view.data.address.is_multiple_of(alignment)).then_some(placement)
}

/// Whether the elements of the whole batch fill a range of memory, in any order.
pub fn has_no_gaps(view: View) -> bool {
    let mut axes = Vec::from_iter(view.strides.into_iter().zip(view.sizes));
    axes.push((view.data.spacing.stride(), view.data.count));
    axes.retain(|&(_, size)| size > 1);
    axes.sort();
    let mut filled = 1;
    axes.into_iter().all(|(stride, size)| {
        let continues = stride == filled;
        filled = stride.saturating_mul(size);
        continues
    })
}

/// Whether each row of real numbers starts where its transform does, as cuFFT wants them in place.
pub fn shares_rows(real: View, complex: View) -> bool {
    let is_twice =
        |axis: usize| real.sizes[axis] == 1 || real.strides[axis] == 2 * complex.strides[axis];
    real.data.address == complex.data.address
        && [real.strides[0], complex.strides[0]] == [1, 1]
        && is_twice(1)
        && is_twice(2)
        && (real.data.count == 1 || real.data.spacing.stride() == 2 * complex.data.spacing.stride())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operand::{Array, Spacing};
    use crate::types::Type;

    fn batch(sizes: [i64; 3], strides: [i64; 3], distance: i64) -> View {
        let data = Array {
            spacing: Spacing::Stride(distance),
            count: 2,
            ..Array::single(Type::C32, 0x10000)
        };
        View::new(data, sizes, strides)
    }

    #[test]
    fn a_corner_of_a_larger_array_is_placed_and_has_gaps() {
        let corner = batch([3, 2, 1], [2, 10, 0], 40);
        let expected = Placement {
            enclosing: [5, 2, 1],
            stride: 2,
            distance: 40,
        };
        assert_eq!(placement(corner), Some(expected));
        assert!(!has_no_gaps(corner));
    }

    #[test]
    fn interleaved_transforms_have_no_gaps() {
        let columns = batch([3, 1, 1], [2, 0, 0], 1);
        assert!(placement(columns).is_some());
        assert!(has_no_gaps(columns));
    }

    #[test]
    fn other_strides_are_not_placed() {
        for strides in [
            [2, 1, 0],
            [2, 7, 0],
            [-1, 3, 0],
            [0, 3, 0],
            [i64::MAX, 3, 0],
        ] {
            assert_eq!(
                placement(batch([3, 2, 1], strides, 40)),
                None,
                "{strides:?}"
            );
        }
    }
}
