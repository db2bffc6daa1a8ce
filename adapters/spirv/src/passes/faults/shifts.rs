//! Hides a 32-bit negation from a shift to the right.
//!
//! ptxas 13.0 makes one instruction of `(x >> 1) + y`. Now and then it also moves a negation of `x`
//! into that, where it applies after the shift. A division by a power of two is such a shift too.

use crate::Result;
use crate::ir::IntegerOp::*;
use crate::ir::*;
use std::collections::HashSet;

pub fn run(function: &mut Function) -> Result {
    let mut negations: HashSet<Value> = HashSet::new();
    rewrite(function, |builder, instruction, mut operands| {
        if let (&Op::Integer(op), &[left, right]) = (&instruction.op, &operands[..])
            && builder.ty(left) == U32
        {
            let constant = |value| builder.function.constant_bits(value);
            match op.wrapping() {
                Subtract if constant(left) == Some(0) => negations.extend(&instruction.results),
                ShiftRight | SignedShiftRight | SignedDivide
                    if constant(right).is_some()
                        && negations.contains(&instruction.operands[0]) =>
                {
                    operands[0] = builder.maths("hidden", false, &[left]);
                }
                _ => {}
            }
        }
        Ok(builder.emit_again(instruction, operands))
    })
}
