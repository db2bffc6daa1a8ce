//! Finds out whether code may be waiting for someone else to write to memory.

use crate::ir::*;
use std::collections::HashSet;

/// Whether the kernel reads memory that others can write, atomically or as volatile, in a loop.
pub fn may_poll(unit: &Unit) -> bool {
    let mut summaries: Vec<Summary> = Vec::new();
    for function in &unit.functions {
        summaries.push(summarise(
            function,
            &summaries,
            &[Space::Global, Space::Generic],
        ));
    }
    summaries.last().is_some_and(|kernel| kernel.polls)
}

/// The same for one function, and also counting the memory of its own work-group.
pub fn may_spin(function: &Function) -> bool {
    summarise(
        function,
        &[],
        &[Space::Global, Space::Generic, Space::Local],
    )
    .polls
}

#[derive(Clone, Copy, Default)]
struct Summary {
    /// It reads what others may have written since it last looked.
    looks: bool,
    /// It does so in a loop.
    polls: bool,
}

fn summarise(function: &Function, callees: &[Summary], spaces: &[Space]) -> Summary {
    let used: HashSet<_> = function.uses().collect();
    let of_instruction = |instruction: &Instruction| match instruction.op {
        Op::Call(callee) => callees.get(callee).copied().unwrap_or_default(),
        Op::Atomic(_)
        | Op::Load(Access {
            is_volatile: true, ..
        }) => {
            let space = function.ty(instruction.operands[0]).space();
            let is_shared = space.is_some_and(|space| spaces.contains(&space));
            Summary {
                looks: is_shared
                    && instruction
                        .results
                        .iter()
                        .any(|result| used.contains(result)),
                polls: false,
            }
        }
        _ => Summary::default(),
    };
    let found = Graph::of(function).loops();
    let mut summary = Summary::default();
    for (position, &block) in found.order.iter().enumerate() {
        for each in function.blocks[block]
            .instructions
            .iter()
            .map(of_instruction)
        {
            let is_in_a_loop = || found.loops.iter().any(|range| range.contains(&position));
            summary.looks |= each.looks;
            summary.polls |= each.polls || each.looks && is_in_a_loop();
        }
    }
    summary
}
