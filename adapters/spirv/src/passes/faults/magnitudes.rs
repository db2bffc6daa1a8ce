//! Hides the result of `abs` from whatever may test its sign.
//!
//! The least integer is its own magnitude, and is negative. NVRTC 13.0 and its assembler both take
//! a magnitude for positive, so they drop such a test, also the one inside a signed division.

use crate::Result;
use crate::ir::*;
use std::collections::HashSet;

pub fn run(function: &mut Function) -> Result {
    let mut tested: HashSet<Value> = HashSet::new();
    for block in &function.blocks {
        tested.extend(block.terminator.uses());
        for instruction in &block.instructions {
            if may_test_signs(function, instruction) {
                tested.extend(&instruction.operands);
            }
        }
    }
    rewrite(function, |builder, instruction, operands| {
        let results = builder.emit_again(instruction, operands);
        // The magnitude of 16 bits is hidden already, and the hardware has none for 8.
        let needs_hiding = instruction.op == Op::maths("abs", true)
            && tested.contains(&instruction.results[0])
            && builder.ty(results[0]).bits() >= 32;
        Ok(match needs_hiding {
            true => vec![builder.maths("hidden", false, &results)],
            false => results,
        })
    })
}

/// A selection counts, because a test of its result is a test of its operands.
fn may_test_signs(function: &Function, instruction: &Instruction) -> bool {
    let is_positive_word = |&operand: &Value| {
        let bits = function.constant_bits(operand);
        bits.is_some_and(|bits| (1..=i32::MAX as u64).contains(&bits))
    };
    match &instruction.op {
        Op::Compare(Comparison::SignedLess | Comparison::SignedLessOrEqual) => {
            !instruction.operands.iter().any(is_positive_word)
        }
        Op::Integer(IntegerOp::SignedDivide | IntegerOp::SignedRemainder) | Op::Select => true,
        Op::Maths(maths) => maths.is_signed,
        _ => false,
    }
}
