//! The passes that take a unit from what the reader makes to what a writer can print.
//!
//! The driver's compiler optimises, so a pass is here only if C cannot say something, or if another
//! pass needs to see it. Afterwards:
//!
//! - only the kernel has collectives or local variables, and all lanes run each collective together;
//! - an atomic has no generic pointer, nor has any access on a driver with no generic address space;
//! - every integer has a usual width, and every access is aligned to its size;
//! - every `printf` has a literal format.

mod accesses;
mod bounds;
mod counting;
mod denormals;
mod dispatch;
mod divergence;
mod fast_math;
mod faults;
mod fusion;
mod inline;
mod narrow;
mod order;
mod polling;
mod print;
mod promote;
mod simplify;
mod sincos;
mod spaces;
mod stars;
mod sums;
mod tables;
mod unrolling;
mod widths;

pub use polling::may_poll;

use crate::budget::Budget;
use crate::ir::{Function, Graph, Unit, Variables};
use crate::{Options, Result};

/// Each round of promotion sees through one more pointer to a pointer.
const PROMOTION_ROUNDS: usize = 16;
/// A block counts once for each loop around it, as it does for the time that finding loops takes.
const MAX_BLOCKS_IN_LOOPS: usize = 4_000_000;

pub fn run(unit: &mut Unit, variables: &Variables, options: Options, budget: &Budget) -> Result {
    inline::run(unit, options, budget)?;
    for function in &unit.functions {
        ensure!(
            Graph::of(function)
                .loops_within(MAX_BLOCKS_IN_LOOPS)
                .is_some(),
            "the loops of a function together have more than {MAX_BLOCKS_IN_LOOPS} blocks"
        );
    }
    print::run(unit, variables, budget)?;
    let generic_targets = spaces::run(unit, budget)?;
    for function in &mut unit.functions {
        counting::run(function);
        narrow::run(function)?;
        sums::run(function, budget)?;
    }
    let kernel = unit.functions.last_mut().expect("a unit has its kernel");
    divergence::run(kernel, options, budget)?;
    let kernel_index = unit.functions.len() - 1;
    for (index, function) in unit.functions.iter_mut().enumerate() {
        stars::run(function, budget)?;
        fast_math::run(function, budget)?;
        fusion::run(function)?;
        denormals::run(function);
        sincos::run(function)?;
        order::run(function);
        dispatch::run(function, &generic_targets, options.has_generic_space())?;
        accesses::run(function)?;
        widths::run(function)?;
        faults::run(function, index == kernel_index)?;
        simplify::run(function, budget)?;
        if options.is_cuda() {
            tables::run(function, budget)?;
        }
    }
    if options.is_cuda() {
        let kernel = unit.functions.last_mut().expect("a unit has its kernel");
        unrolling::run(kernel, budget)?;
    }
    Ok(())
}

/// Simplifies a function, and moves what it can from private memory into values.
fn clean_up(function: &mut Function, budget: &Budget) -> Result {
    simplify::run(function, budget)?;
    for _ in 0..PROMOTION_ROUNDS {
        if !promote::run(function, budget)? {
            break;
        }
        simplify::run(function, budget)?;
    }
    Ok(())
}
