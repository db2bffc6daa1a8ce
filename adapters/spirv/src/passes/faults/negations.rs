//! Finds the values behind which an optimiser might find a negation.

use crate::ir::*;
use std::collections::{HashMap, HashSet};

/// `may_negate` tells whether an instruction might itself become a negation. Most others on
/// integers may pass one on, since their other operand might turn out to change nothing.
pub fn possible(
    function: &Function,
    is_kernel: bool,
    may_negate: impl Fn(&Instruction) -> bool,
) -> HashSet<Value> {
    let mut waiting = Vec::new();
    let mut users: HashMap<Value, Vec<Value>> = HashMap::new();
    let mut flows = |from: Value, to: &[Value]| users.entry(from).or_default().extend(to);
    if !is_kernel {
        waiting.extend(&function.blocks[ENTRY].parameters);
    }
    for block in &function.blocks {
        for instruction in &block.instructions {
            let (operands, results) = (&instruction.operands, &instruction.results);
            match instruction.op {
                _ if may_negate(instruction) => waiting.extend(results),
                Op::Integer(IntegerOp::ShiftRight | IntegerOp::SignedShiftRight)
                    if function.constant_bits(operands[1]).is_some() => {}
                Op::Integer(_) | Op::Select | Op::Convert(Conversion::Resize { .. }) => {
                    operands.iter().for_each(|&operand| flows(operand, results));
                }
                Op::Load(_) if function.ty(operands[0]) == Type::Pointer(Space::Private) => {
                    waiting.extend(results);
                }
                Op::Call(_) => waiting.extend(results),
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
