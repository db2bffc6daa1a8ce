//! Finds the 64-bit integers that are only a 32-bit one extended.
//!
//! Where an `int` or an `unsigned` is computed from a `size_t`, Intel's compiler does it all in 64
//! bits, and ends with a mask or two shifts. NVRTC computes in 32 bits only if it sees the casts.

use crate::Result;
use crate::ir::IntegerOp::*;
use crate::ir::*;
use std::collections::HashMap;

const LOW_WORD: u64 = u32::MAX as u64;

pub fn run(function: &mut Function) -> Result {
    // The value whose low word each of these has as its high one.
    let mut shifted_up = HashMap::new();
    rewrite(function, |builder, instruction, operands| {
        let mut extended = None;
        if let (&Op::Integer(op), &[left, right]) = (&instruction.op, &operands[..])
            && builder.ty(left) == U64
        {
            match (op, builder.function.constant_bits(right)) {
                (And, Some(LOW_WORD)) => extended = Some((left, false)),
                (ShiftLeft, Some(32)) => {
                    shifted_up.insert(instruction.results[0], left);
                }
                (SignedShiftRight, Some(32)) => {
                    extended = shifted_up.get(&left).map(|&whole| (whole, true));
                }
                _ => {}
            }
        }
        let Some((whole, is_signed)) = extended else {
            return Ok(builder.emit_again(instruction, operands));
        };
        let word = builder.resize(whole, U32, false);
        Ok(vec![builder.resize(word, U64, is_signed)])
    })
}
