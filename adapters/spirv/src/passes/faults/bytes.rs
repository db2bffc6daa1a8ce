//! Hides from NVRTC's optimiser that an operand of 8-bit arithmetic has come from memory.
//!
//! NVRTC 13.0 joins the loads of 16 neighbouring bytes into one. It then forgets to extend the sign
//! of a sum with any fourth of them, so that `(int8_t)(x + y) > 5` compares the next byte too.

use crate::ir::*;
use std::collections::{HashMap, HashSet};

pub fn run(function: &mut Function) {
    let suspects = behind_computed_bytes(function);
    for block in 0..function.blocks.len() {
        let mut instructions = Vec::new();
        // These wait for the end of a run of loads, which would not be joined across them.
        let mut hidings = Vec::new();
        for mut instruction in std::mem::take(&mut function.blocks[block].instructions) {
            match (&instruction.op, &instruction.results[..]) {
                (Op::Load(_), &[byte]) if function.ty(byte) == U8 && suspects.contains(&byte) => {
                    let loaded = function.value(U8, Origin::Defined);
                    instruction.results = vec![loaded];
                    hidings.push(Instruction {
                        op: Op::maths("hidden", false),
                        operands: vec![loaded],
                        results: vec![byte],
                        line: instruction.line,
                    });
                }
                (Op::Load(_) | Op::Offset { .. }, _) => {}
                _ => instructions.append(&mut hidings),
            }
            instructions.push(instruction);
        }
        instructions.append(&mut hidings);
        function.blocks[block].instructions = instructions;
    }
}

/// The values that go into a sum or a function whose result is a byte, or is cut down to one.
/// Hiding every byte would cost instructions in kernels that only widen, compare or copy them.
fn behind_computed_bytes(function: &Function) -> HashSet<Value> {
    let mut waiting = Vec::new();
    let mut sources: HashMap<Value, Vec<Value>> = HashMap::new();
    for block in &function.blocks {
        for instruction in &block.instructions {
            let may_add = match instruction.op {
                Op::Integer(op) => matches!(op.wrapping(), IntegerOp::Add | IntegerOp::Subtract),
                Op::Maths(_) | Op::Convert(Conversion::Resize { .. }) => true,
                Op::Select => false,
                _ => continue,
            };
            for &result in &instruction.results {
                sources.insert(result, instruction.operands.clone());
                if may_add && function.ty(result) == U8 {
                    waiting.push(result);
                }
            }
        }
        for edge in &block.terminator.edges {
            let parameters = &function.blocks[edge.target].parameters;
            for (&argument, &parameter) in edge.arguments.iter().zip(parameters) {
                sources.entry(parameter).or_default().push(argument);
            }
        }
    }
    let mut found = HashSet::new();
    while let Some(value) = waiting.pop() {
        if found.insert(value) {
            waiting.extend(sources.remove(&value).unwrap_or_default());
        }
    }
    found
}
