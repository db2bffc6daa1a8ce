//! Gives an index back the form of a signed sum, which the driver's compiler can step through a loop
//! or fold a constant out of.
//!
//! Intel's compiler writes `row * 512 + i` as an `or` where it knows that `i` is below 512, and extends
//! it with zeros where it knows that it is not negative. SPIR-V cannot say that it knew, so this finds
//! the bounds again.

use super::bounds::Facts;
use crate::Result;
use crate::budget::Budget;
use crate::ir::IntegerOp::*;
use crate::ir::*;

pub fn run(function: &mut Function, budget: &Budget) -> Result {
    let (or, sum) = (Op::Integer(Or), Op::Integer(SignedAdd));
    replace_where(function, or, sum, budget, |facts, operands, block| {
        facts.lies_below(operands[0], operands[1], block)
            || facts.lies_below(operands[1], operands[0], block)
    })?;
    let [with_zeros, with_sign] =
        [false, true].map(|is_signed| Op::Convert(Conversion::Resize { is_signed }));
    replace_where(
        function,
        with_zeros,
        with_sign,
        budget,
        |facts, operands, block| facts.is_natural_sum(operands[0], block),
    )
}

/// Replaces one operation by another in the instructions where the two are sure to agree.
fn replace_where(
    function: &mut Function,
    old: Op,
    new: Op,
    budget: &Budget,
    agree: impl Fn(&Facts, &[Value], BlockId) -> bool,
) -> Result {
    let is_candidate = |each: &Instruction| {
        each.op == old
            && matches!(
                (function.ty(each.operands[0]), function.ty(each.results[0])),
                (U32, U32 | U64) | (U64, U64)
            )
    };
    if !function.instructions().any(is_candidate) {
        return Ok(());
    }
    budget.spend_on_a_pass(function)?;
    let facts = Facts::of(function);
    let mut chosen = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        for (position, instruction) in block.instructions.iter().enumerate() {
            if is_candidate(instruction) && agree(&facts, &instruction.operands, id) {
                chosen.push((id, position));
            }
        }
    }
    for (id, position) in chosen {
        function.blocks[id].instructions[position].op = new.clone();
    }
    Ok(())
}
