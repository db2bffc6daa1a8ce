//! The one argument of every kernel: a buffer of inputs, results and scratch memory.
//!
//! `Buffer` in `values/prelude.hpp` is the same layout in C++.

use crate::random::Random;

/// The most work-items in a launch.
pub const ITEMS: usize = 128;
pub const INPUTS_PER_ITEM: usize = 4;
pub const SCRATCH_PER_ITEM: usize = 512;

/// After the inputs, which are `u64`s, each work-item has a `u32` for its result.
pub const RESULTS_OFFSET: usize = ITEMS * INPUTS_PER_ITEM * 8;
pub const ALIGNMENT: usize = SCRATCH_PER_ITEM;
pub const BYTES: usize =
    (RESULTS_OFFSET + ITEMS * 4).next_multiple_of(ALIGNMENT) + ITEMS * SCRATCH_PER_ITEM;

/// The inputs of all work-items, which are the same for every kernel.
pub fn inputs() -> Vec<u64> {
    let random = Random::new(0);
    (0..ITEMS * INPUTS_PER_ITEM)
        .map(|_| random.edgy())
        .collect()
}

pub fn input_bytes() -> Vec<u8> {
    inputs().into_iter().flat_map(u64::to_le_bytes).collect()
}
