//! Keeps NVIDIA's compilers from negating in 16 bits, which they get wrong.
//!
//! ptxas 12.9 and 13.0 turn `neg.s16`, `abs.s16` and a `sub.s16` from zero into a 32-bit operation,
//! and take its result for sign-extended. So -32768 becomes +32768 in whatever uses its sign. Here
//! a difference or a product of 16 bits is computed in 32, and is cut down by a helper that the
//! optimiser cannot see through. So is a wider result that may come from a negation, which it
//! would otherwise compute in 16 bits.

use crate::Result;
use crate::ir::*;
use std::collections::{HashMap, HashSet};

const U16: Type = Type::Int(16);

pub fn run(function: &mut Function) -> Result {
    if !function.values().any(|value| function.ty(value) == U16) {
        return Ok(());
    }
    let suspects = possible_negations(function);
    rewrite(function, |builder, instruction, operands| {
        let is_short = builder.function.types_of(&instruction.results) == [U16];
        let word = match (&instruction.op, &operands[..]) {
            (&Op::Integer(op), &[left, right])
                if is_short
                    && matches!(op.wrapping(), IntegerOp::Subtract | IntegerOp::Multiply) =>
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

/// The values behind whose low bits an optimiser might find a negation.
fn possible_negations(function: &Function) -> HashSet<Value> {
    use IntegerOp::*;
    let mut waiting = Vec::new();
    let mut users: HashMap<Value, Vec<Value>> = HashMap::new();
    let mut flows = |from: Value, to: &[Value]| users.entry(from).or_default().extend(to);
    waiting.extend(&function.blocks[ENTRY].parameters);
    for block in &function.blocks {
        for Instruction {
            op,
            operands,
            results,
            ..
        } in &block.instructions
        {
            match op {
                Op::Integer(op) => match op.wrapping() {
                    // An `xor` may be the `not` of a negation that is written out.
                    Subtract | Multiply | Xor | SignedDivide => waiting.extend(results),
                    ShiftRight | SignedShiftRight
                        if function.constant_bits(operands[1]).is_some() => {}
                    _ => operands.iter().for_each(|&operand| flows(operand, results)),
                },
                Op::Select | Op::Convert(Conversion::Resize { .. }) => {
                    operands.iter().for_each(|&operand| flows(operand, results));
                }
                Op::Load(_) if function.ty(operands[0]) == Type::Pointer(Space::Private) => {
                    waiting.extend(results);
                }
                Op::Maths(_) | Op::Call(_) => waiting.extend(results),
                _ => {}
            }
        }
        for edge in &block.terminator.edges {
            for (&argument, &parameter) in edge
                .arguments
                .iter()
                .zip(&function.blocks[edge.target].parameters)
            {
                flows(argument, &[parameter]);
            }
        }
    }
    let mut found = HashSet::new();
    while let Some(value) = waiting.pop() {
        if found.insert(value) {
            waiting.extend(users.remove(&value).unwrap_or_default());
        }
    }
    found
}
