//! From a range to CUDA's grid and block.

use crate::device::attribute;
use crate::prelude::*;
use crate::program::Demands;
use sys::CUdevice_attribute::*;

/// The block size that is chosen when the range allows it.
const USUAL_THREADS: usize = 256;

#[derive(Clone, Copy)]
pub struct Limits {
    pub block: [usize; 3],
    pub grid: [usize; 3],
    pub shared_bytes: usize,
}

impl Limits {
    pub fn of(ordinal: i32) -> Result<Self> {
        let ask = |which| attribute(ordinal, which);
        Ok(Self {
            block: [
                ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            grid: [
                ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            shared_bytes: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        })
    }
}

/// The block for a launch that gives none. `threads` is the most that the kernel can have.
pub fn choose_block(
    range: &Range,
    limits: &Limits,
    demands: &Demands,
    threads: usize,
) -> [usize; 3] {
    if let Some(required) = demands.required_size {
        return required;
    }
    let threads = threads.min(demands.most_items.unwrap_or(usize::MAX));
    let most: [usize; 3] = std::array::from_fn(|axis| {
        limits.block[axis].min(demands.most_size.map_or(usize::MAX, |most| most[axis]))
    });
    // First the least that keeps each dimension of the grid within its limit, then more as room allows.
    let least: [usize; 3] = std::array::from_fn(|axis| match range.global[axis] {
        global if global <= limits.grid[axis] => 1,
        global => (global.div_ceil(limits.grid[axis])..=most[axis])
            .find(|&size| global.is_multiple_of(size))
            .unwrap_or(1),
    });
    if least == [1; 3] {
        return range.divide(threads.min(USUAL_THREADS), most);
    }
    let rest = Range {
        global: std::array::from_fn(|axis| range.global[axis] / least[axis]),
        ..*range
    };
    let room = (threads.min(USUAL_THREADS) / least.iter().product::<usize>()).max(1);
    let more = rest.divide(room, std::array::from_fn(|axis| most[axis] / least[axis]));
    std::array::from_fn(|axis| least[axis] * more[axis])
}

/// The grid and the block, or the limit that they break.
#[inline(always)]
pub fn plan(
    range: &Range,
    limits: &Limits,
    demands: &Demands,
    threads: usize,
) -> Result<([u32; 3], [u32; 3])> {
    // Nearly every launch is a row of blocks that are a power of two wide.
    if let (
        Range {
            global: [items, 1, 1],
            local: None | Some([_, 1, 1]),
            ..
        },
        false,
    ) = (*range, demands.binds_size())
    {
        let width = range
            .local
            .map_or(USUAL_THREADS.min(items), |local| local[0]);
        let blocks = items >> width.trailing_zeros();
        if width.is_power_of_two()
            && blocks * width == items
            && width <= threads.min(limits.block[0])
            && blocks <= limits.grid[0]
        {
            return Ok(([blocks as u32, 1, 1], [width as u32, 1, 1]));
        }
    }
    plan_any(range, limits, demands, threads)
}

#[inline(never)]
fn plan_any(
    range: &Range,
    limits: &Limits,
    demands: &Demands,
    threads: usize,
) -> Result<([u32; 3], [u32; 3])> {
    const CODE: ur_result_t = UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE;
    let within = |sizes: [usize; 3], most: [usize; 3]| (0..3).all(|axis| sizes[axis] <= most[axis]);
    let block = range
        .local
        .unwrap_or_else(|| choose_block(range, limits, demands, threads));
    let most = demands.most_size.map_or(limits.block, |most| {
        std::array::from_fn(|axis| most[axis].min(limits.block[axis]))
    });
    ensure!(
        within(block, most),
        CODE,
        "the local size {block:?} exceeds the limit of {most:?}"
    );
    let (items, most) = (
        block[0] * block[1] * block[2],
        threads.min(demands.most_items.unwrap_or(usize::MAX)),
    );
    ensure!(
        items <= most,
        CODE,
        "the local size {block:?} exceeds this kernel's limit of {most} work-items"
    );
    if let Some(required) = demands.required_size {
        ensure!(
            block == required,
            CODE,
            "the kernel requires the local size {required:?}, not {block:?}"
        );
    }
    let grid = range.groups(block)?;
    ensure!(
        within(grid, limits.grid),
        UR_RESULT_ERROR_INVALID_VALUE,
        "the range {:?} needs {grid:?} work-groups, beyond the limit of {:?}; make the first dimension the large one",
        range.global,
        limits.grid
    );
    Ok((grid.map(|size| size as u32), block.map(|size| size as u32)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        block: [1024, 1024, 64],
        grid: [i32::MAX as usize, 65535, 65535],
        shared_bytes: 0,
    };

    fn planned(
        global: [usize; 3],
        local: Option<[usize; 3]>,
        demands: Demands,
    ) -> Result<([u32; 3], [u32; 3])> {
        plan(
            &Range {
                dimensions: 3,
                offset: [0; 3],
                global,
                local,
            },
            &LIMITS,
            &demands,
            1024,
        )
    }

    #[test]
    fn ordinary_ranges_get_full_blocks() {
        assert_eq!(
            planned([1 << 20, 1, 1], None, Demands::default()).unwrap(),
            ([4096, 1, 1], [256, 1, 1])
        );
        assert_eq!(
            planned([16, 64, 1], None, Demands::default()).unwrap(),
            ([1, 4, 1], [16, 16, 1])
        );
        assert_eq!(
            planned([1_000_003, 1, 1], None, Demands::default())
                .unwrap()
                .1,
            [1, 1, 1]
        );
    }

    #[test]
    fn a_huge_later_dimension_runs_or_names_the_limit() {
        assert_eq!(
            planned([256, 1 << 24, 1], None, Demands::default())
                .unwrap()
                .1,
            [1, 512, 1]
        );
        assert!(planned([2, 1, 1 << 21], None, Demands::default()).is_ok());
        assert!(
            planned([1, 1_000_003, 1], None, Demands::default())
                .unwrap_err()
                .to_string()
                .contains("65535")
        );
    }

    #[test]
    fn the_kernel_s_demands_hold() {
        let required = Demands {
            required_size: Some([8, 2, 1]),
            ..Demands::default()
        };
        assert_eq!(
            planned([64, 4, 1], None, required).unwrap(),
            ([8, 2, 1], [8, 2, 1])
        );
        assert!(
            planned([64, 4, 1], Some([16, 1, 1]), required)
                .unwrap_err()
                .to_string()
                .contains("requires")
        );
        let bounded = Demands {
            most_items: Some(32),
            most_size: Some([4, 64, 1]),
            ..Demands::default()
        };
        assert_eq!(planned([64, 64, 1], None, bounded).unwrap().1, [4, 8, 1]);
        assert!(planned([64, 64, 1], Some([4, 16, 1]), bounded).is_err());
        assert!(
            planned([100, 1, 1], Some([64, 1, 1]), Demands::default())
                .unwrap_err()
                .to_string()
                .contains("divide")
        );
    }

    #[test]
    fn a_plan_covers_its_range_exactly_and_is_found_whenever_one_exists() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..3000 {
            let global = [(); 3].map(|()| random.usize(1..3000) << random.u32(..12));
            let least = |axis: usize| {
                (1..=LIMITS.block[axis]).find(|&size| {
                    global[axis].is_multiple_of(size) && global[axis] / size <= LIMITS.grid[axis]
                })
            };
            let exists = (0..3)
                .map(least)
                .product::<Option<usize>>()
                .is_some_and(|items| items <= 1024);
            let plan = planned(global, None, Demands::default());
            assert_eq!(plan.is_ok(), exists, "{global:?}");
            if let Ok((grid, block)) = plan {
                assert_eq!(
                    [0, 1, 2].map(|axis| grid[axis] as usize * block[axis] as usize),
                    global
                );
            }
        }
    }
}
