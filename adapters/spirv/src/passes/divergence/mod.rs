//! Makes all lanes of a sub-group run each collective together, even where only some want it.
//!
//! SYCL assumes hardware on which the lanes go through the code in step, and rejoin as soon as they
//! can. NVIDIA's lanes go their own ways, and a collective there waits for every lane that it
//! names. OpenCL C's collectives need all lanes too.
//!
//! So where lanes may part and a collective follows, all of them go through every piece of that code
//! that any of them wants, in one order. A lane that does not want a piece is inactive in it: it
//! skips what has an effect, and gives a collective nothing. `regions` divides the kernel into nested
//! pieces, `uniformity` finds those in which lanes may part, and `lockstep` rewrites only those.

mod lockstep;
mod regions;
mod uniformity;

use super::{clean_up, polling};
use crate::budget::Budget;
use crate::ir::*;
use crate::{Options, Result};
use regions::Regions;
use uniformity::Uniformity;

pub fn run(kernel: &mut Function, options: Options, budget: &Budget) -> Result {
    if !options.has_sub_groups() {
        return Ok(());
    }
    meet_at_fences(kernel, options)?;
    if !kernel
        .instructions()
        .any(|each| each.op.group() == Some(Group::SubGroup))
    {
        return Ok(());
    }
    let mut prepared = kernel.clone();
    let regions = Regions::find(&mut prepared, budget)?;
    let uniformity = Uniformity::find(&prepared, &regions, options, budget)?;
    let mut all = regions.all.iter().enumerate();
    if all.any(|(id, region)| uniformity.lanes_may_part(id) && region.has_sub_group_op) {
        // Each collective is a barrier there, and PoCL miscompiles the conditional ones of lockstep.
        ensure!(
            !options.has_coupled_sub_groups,
            "this driver cannot run a sub-group operation that only a part of the work-group reaches"
        );
        *kernel = lockstep::rebuild(&prepared, &regions, &uniformity, options)?;
        clean_up(kernel, budget)?;
    }
    Ok(())
}

/// For a barrier on part of a sub-group SYCL emits only a fence, and relies on lockstep for the rest.
///
/// Such a barrier may be given a wider scope, and then looks like any sequentially consistent
/// fence. Those are meeting points too on NVIDIA's GPUs, unless a lane could be waiting for another
/// that lockstep would hold back.
fn meet_at_fences(kernel: &mut Function, options: Options) -> Result {
    if !kernel.instructions().any(|each| each.op == Op::Fence) {
        return Ok(());
    }
    let meets_at_wide_fences = options.is_cuda() && !polling::may_spin(kernel);
    rewrite(kernel, |builder, instruction, operands| {
        let meets = instruction.op == Op::Fence
            && match (
                Scope::of(builder.function, operands[0]),
                Order::of(builder.function, operands[1]),
            ) {
                (Scope::WorkItem, _) | (_, Order::Relaxed) => return Ok(Vec::new()),
                (Scope::SubGroup, _) => true,
                (_, order) => order == Order::Sequential && meets_at_wide_fences,
            };
        let results = builder.emit_again(instruction, operands);
        if meets {
            builder.perform(Op::Barrier(Group::SubGroup), &[]);
        }
        Ok(results)
    })
}
