//! Keeps NVIDIA's compilers from negating in 16 bits, which they get wrong.
//!
//! ptxas 12.9 and 13.0 turn `neg.s16`, `abs.s16` and a `sub.s16` from zero into a 32-bit operation,
//! and take its result for sign-extended. So -32768 becomes +32768 in whatever uses its sign. Here
//! a difference, a product or a `not` of 16 bits is computed in 32, and is cut down by a helper that
//! the optimiser cannot see through. So is a wider result that may come from a negation, which it
//! would otherwise compute in 16 bits.

use super::negations;
use crate::Result;
use crate::ir::*;

const U16: Type = Type::Int(16);

pub fn run(function: &mut Function, is_kernel: bool) -> Result {
    if !function.values().any(|value| function.ty(value) == U16) {
        return Ok(());
    }
    let suspects = negations::possible(function, is_kernel, may_negate);
    rewrite(function, |builder, instruction, operands| {
        let is_short = builder.function.types_of(&instruction.results) == [U16];
        let word = match (&instruction.op, &operands[..]) {
            (&Op::Integer(op), &[left, right])
                if is_short && is_computed_in_words(builder.function, op, &operands) =>
            {
                let [left, right] = [left, right].map(|each| builder.resize(each, U32, false));
                builder.integer(op.wrapping(), left, right)
            }
            (Op::Convert(Conversion::Resize { .. }), &[wide])
                if is_short
                    && builder.ty(wide).bits() > 16
                    && suspects.contains(&instruction.operands[0]) =>
            {
                builder.resize(wide, U32, false)
            }
            // Extending a byte's sign is done by shifts, which the optimiser moves a negation between.
            (Op::Convert(Conversion::Resize { is_signed: true }), &[byte])
                if is_short && builder.ty(byte) == U8 =>
            {
                builder.resize(byte, U32, true)
            }
            _ => return Ok(builder.emit_again(instruction, operands)),
        };
        Ok(vec![match builder.function.constant_bits(word) {
            Some(bits) => builder.constant(U16, bits),
            None => builder.compute(Op::maths("short", false), &[word], U16),
        }])
    })
}

fn is_computed_in_words(function: &Function, op: IntegerOp, operands: &[Value]) -> bool {
    match op.wrapping() {
        IntegerOp::Subtract | IntegerOp::Multiply => true,
        // One more than a `not` is a negation.
        IntegerOp::Xor => operands
            .iter()
            .any(|&operand| function.constant_bits(operand) == Some(u16::MAX.into())),
        _ => false,
    }
}

fn may_negate(instruction: &Instruction) -> bool {
    use IntegerOp::*;
    match instruction.op {
        // An `xor` may be the `not` of a negation that is written out.
        Op::Integer(op) => matches!(op.wrapping(), Subtract | Multiply | Xor | SignedDivide),
        Op::Maths(_) => true,
        _ => false,
    }
}
