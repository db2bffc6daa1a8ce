//! From a range to CUDA's grid and block.
//!
//! The blocks cover the range exactly, since kernels do not check their index. A launch that gives
//! no local size gets a block whenever any fits the limits of the GPU and of the kernel.

use super::requirements::Requirements;
use crate::driver::Shape;
use crate::limits::Limits;
use std::array::from_fn;
use ur_adapter_sdk::prelude::*;

/// The block size that is chosen when the range allows it.
const USUAL_THREADS: usize = 256;

/// Everything that bounds the launches of one function on one GPU.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub limits: &'a Limits,
    pub requirements: &'a Requirements,
    /// The most threads of a block for which the GPU has the function's registers.
    pub max_threads: usize,
}

impl Bounds<'_> {
    fn max_block(self) -> [usize; 3] {
        match self.requirements.max_size {
            Some(max_size) => from_fn(|axis| max_size[axis].min(self.limits.block[axis])),
            None => self.limits.block,
        }
    }

    fn max_items(self) -> usize {
        self.max_threads
            .min(self.requirements.max_items.unwrap_or(usize::MAX))
    }

    /// The block for a launch that gives none.
    pub fn choose_block(self, range: &Range) -> [usize; 3] {
        if let Some(required) = self.requirements.required_size {
            return required;
        }
        let threads = self.max_items().min(USUAL_THREADS);
        let max_block = self.max_block();

        // First comes the least that keeps each dimension of the grid within its limit.
        let least: [usize; 3] = from_fn(|axis| {
            least_block(range.global[axis], self.limits.grid[axis], max_block[axis])
        });
        if least == [1; 3] {
            return range.divide(threads, max_block);
        }
        // Then the block grows by whole factors, as far as there is room.
        let rest = Range {
            global: from_fn(|axis| range.global[axis] / least[axis]),
            ..*range
        };
        let room = (threads / least.iter().product::<usize>()).max(1);
        let factors = rest.divide(room, from_fn(|axis| max_block[axis] / least[axis]));
        from_fn(|axis| least[axis] * factors[axis])
    }

    /// The grid and the block for a range, or the limit that they break.
    #[inline(always)]
    pub fn shape(self, range: &Range) -> Result<Shape> {
        match self.row_of_blocks(range) {
            Some(shape) => Ok(shape),
            None => self.any_shape(range),
        }
    }

    /// Nearly every launch is one row of blocks that are a power of two wide, which needs no
    /// division.
    #[inline(always)]
    fn row_of_blocks(self, range: &Range) -> Option<Shape> {
        let [items, 1, 1] = range.global else {
            return None;
        };
        let width = match range.local {
            None => USUAL_THREADS.min(items),
            Some([width, 1, 1]) => width,
            Some(_) => return None,
        };
        if self.requirements.restrict_size() || !width.is_power_of_two() {
            return None;
        }
        let blocks = items >> width.trailing_zeros();
        let fits = blocks * width == items
            && width <= self.max_threads.min(self.limits.block[0])
            && blocks <= self.limits.grid[0];
        fits.then_some(Shape {
            grid: [blocks as u32, 1, 1],
            block: [width as u32, 1, 1],
        })
    }

    #[inline(never)]
    fn any_shape(self, range: &Range) -> Result<Shape> {
        let block = range.local.unwrap_or_else(|| self.choose_block(range));
        self.ensure_block_fits(block)?;
        let grid = range.groups(block)?;
        ensure!(
            is_within(grid, self.limits.grid),
            UR_RESULT_ERROR_INVALID_VALUE,
            "the range {:?} needs {grid:?} work-groups, beyond the limit of {:?}; make the first \
             dimension the large one",
            range.global,
            self.limits.grid
        );
        Ok(Shape {
            grid: grid.map(|size| size as u32),
            block: block.map(|size| size as u32),
        })
    }

    fn ensure_block_fits(self, block: [usize; 3]) -> Result {
        let code = UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE;
        let max_block = self.max_block();
        ensure!(
            is_within(block, max_block),
            code,
            "the local size {block:?} exceeds the limit of {max_block:?}"
        );
        let max_items = self.max_items();
        ensure!(
            block.iter().product::<usize>() <= max_items,
            code,
            "the local size {block:?} exceeds this kernel's limit of {max_items} work-items"
        );
        if let Some(required) = self.requirements.required_size {
            ensure!(
                block == required,
                code,
                "the kernel requires the local size {required:?}, not {block:?}"
            );
        }
        Ok(())
    }
}

/// The smallest divisor of `items` that leaves at most `max_blocks` blocks. If there is none it is
/// 1, and the check of the grid then names the limit.
fn least_block(items: usize, max_blocks: usize, max_block: usize) -> usize {
    if items <= max_blocks {
        return 1;
    }
    let mut candidates = items.div_ceil(max_blocks)..=max_block;
    candidates
        .find(|&size| items.is_multiple_of(size))
        .unwrap_or(1)
}

fn is_within(sizes: [usize; 3], limits: [usize; 3]) -> bool {
    (0..3).all(|axis| sizes[axis] <= limits[axis])
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        block: [1024, 1024, 64],
        grid: [i32::MAX as usize, 65535, 65535],
        shared_bytes: 0,
        has_cooperative_launch: false,
    };

    fn shape_with(
        requirements: &Requirements,
        global: [usize; 3],
        local: Option<[usize; 3]>,
    ) -> Result<Shape> {
        let bounds = Bounds {
            limits: &LIMITS,
            requirements,
            max_threads: 1024,
        };
        bounds.shape(&Range {
            dimensions: 3,
            offset: [0; 3],
            global,
            local,
        })
    }

    fn chosen_shape(global: [usize; 3]) -> Result<Shape> {
        shape_with(&Requirements::default(), global, None)
    }

    fn sentence(outcome: Result<Shape>) -> String {
        outcome.unwrap_err().to_string()
    }

    #[test]
    fn ordinary_ranges_get_full_blocks() {
        let row = chosen_shape([1 << 20, 1, 1]).unwrap();
        assert_eq!((row.grid, row.block), ([4096, 1, 1], [256, 1, 1]));
        let plane = chosen_shape([16, 64, 1]).unwrap();
        assert_eq!((plane.grid, plane.block), ([1, 4, 1], [16, 16, 1]));
        let prime = chosen_shape([1_000_003, 1, 1]).unwrap();
        assert_eq!(prime.block, [1, 1, 1]);
    }

    #[test]
    fn a_huge_later_dimension_runs_or_names_the_limit() {
        assert_eq!(chosen_shape([256, 1 << 24, 1]).unwrap().block, [1, 512, 1]);
        assert!(chosen_shape([2, 1, 1 << 21]).is_ok());
        assert!(sentence(chosen_shape([1, 1_000_003, 1])).contains("65535"));
    }

    #[test]
    fn the_kernel_s_requirements_hold() {
        let required = Requirements {
            required_size: Some([8, 2, 1]),
            ..Requirements::default()
        };
        let shape = shape_with(&required, [64, 4, 1], None).unwrap();
        assert_eq!((shape.grid, shape.block), ([8, 2, 1], [8, 2, 1]));
        let other_size = shape_with(&required, [64, 4, 1], Some([16, 1, 1]));
        assert!(sentence(other_size).contains("requires"));

        let bounded = Requirements {
            max_items: Some(32),
            max_size: Some([4, 64, 1]),
            ..Requirements::default()
        };
        assert_eq!(
            shape_with(&bounded, [64, 64, 1], None).unwrap().block,
            [4, 8, 1]
        );
        assert!(shape_with(&bounded, [64, 64, 1], Some([4, 16, 1])).is_err());

        let uneven = shape_with(&Requirements::default(), [100, 1, 1], Some([64, 1, 1]));
        assert!(sentence(uneven).contains("divide"));
    }

    #[test]
    fn a_shape_covers_its_range_exactly_and_is_found_whenever_one_exists() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..3000 {
            let global: [usize; 3] = from_fn(|_| random.usize(1..3000) << random.u32(..12));
            let least_size = |axis: usize| {
                (1..=LIMITS.block[axis]).find(|&size| {
                    global[axis].is_multiple_of(size) && global[axis] / size <= LIMITS.grid[axis]
                })
            };
            let least_items: Option<usize> = (0..3).map(least_size).product();
            let exists = least_items.is_some_and(|items| items <= 1024);

            let shape = chosen_shape(global);
            assert_eq!(shape.is_ok(), exists, "{global:?}");
            if let Ok(Shape { grid, block }) = shape {
                let covered: [usize; 3] =
                    from_fn(|axis| grid[axis] as usize * block[axis] as usize);
                assert_eq!(covered, global);
            }
        }
    }
}
