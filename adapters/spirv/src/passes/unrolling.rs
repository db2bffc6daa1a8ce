//! Keeps NVRTC from unrolling a loop whose step is known only when the kernel runs.
//!
//! Work-items take turns over an array in such a loop, and often each has only one or two rounds.
//! Unrolling it costs a division to count them, so LLVM does not do that for NVIDIA's own target.

use crate::Result;
use crate::budget::Budget;
use crate::ir::IntegerOp::*;
use crate::ir::*;
use std::collections::{HashMap, HashSet};

/// How many definitions a value is followed back through.
const DEPTH: u32 = 6;

pub fn run(kernel: &mut Function, budget: &Budget) -> Result {
    let found = Graph::of(kernel).loops();
    let values = Values::of(kernel);
    let mut headers = Vec::new();
    for range in found.loops {
        budget.spend_bytes(range.len())?;
        let blocks = &found.order[range];
        let has_hint = blocks.iter().any(|&id| kernel.blocks[id].unroll.is_some());
        if !has_hint && ends_by_unknown_steps(&values, blocks) {
            headers.push(blocks[0]);
        }
    }
    for header in headers {
        kernel.blocks[header].unroll = Some(Unroll::Never);
    }
    Ok(())
}

/// Whether a loop has only one way out, which tests a counter with an unknown step. With a second,
/// the compiler might count the rounds, and unrolling them all can move an array into registers.
fn ends_by_unknown_steps(values: &Values, blocks: &[BlockId]) -> bool {
    let kernel = values.kernel;
    let inside: HashSet<_> = blocks.iter().collect();
    let mut exits = Vec::new();
    let mut back_edges = Vec::new();
    for &id in blocks {
        let terminator = &kernel.blocks[id].terminator;
        for edge in &terminator.edges {
            if edge.target == blocks[0] {
                back_edges.push(edge);
            } else if !inside.contains(&edge.target) {
                exits.push(terminator);
            }
        }
    }
    let ([exit], [back]) = (&exits[..], &back_edges[..]) else {
        return false;
    };
    let test = values.definitions.get(&exit.operands[0]);
    let Some(test) = test.filter(|test| matches!(test.op, Op::Compare(_))) else {
        return false;
    };
    let compared = [test.operands[0], test.operands[1]].map(|side| values.before_resizing(side));
    let counters = &kernel.blocks[blocks[0]].parameters;
    counters
        .iter()
        .zip(&back.arguments)
        .any(|(&counter, &next)| {
            let next = values.before_resizing(next);
            let is_tested = compared.contains(&counter) || compared.contains(&next);
            let step = values.step(counter, next);
            is_tested && step.is_some_and(|step| values.is_unknown(step, DEPTH))
        })
}

struct Values<'f> {
    kernel: &'f Function,
    definitions: HashMap<Value, &'f Instruction>,
}

impl<'f> Values<'f> {
    fn of(kernel: &'f Function) -> Self {
        let with_a_result = kernel.instructions().filter(|each| each.results.len() == 1);
        Self {
            kernel,
            definitions: with_a_result.map(|each| (each.results[0], each)).collect(),
        }
    }

    fn before_resizing(&self, value: Value) -> Value {
        match self.definitions.get(&value) {
            Some(each) if matches!(each.op, Op::Convert(Conversion::Resize { .. })) => {
                each.operands[0]
            }
            _ => value,
        }
    }

    /// What is added to a counter, or taken from it, to make its next value.
    fn step(&self, counter: Value, next: Value) -> Option<Value> {
        let Instruction { op, operands, .. } = self.definitions.get(&next)?;
        if !matches!(op, Op::Integer(Add | SignedAdd | Subtract | SignedSubtract)) {
            return None;
        }
        let is_counter = |&operand: &Value| self.before_resizing(operand) == counter;
        let side = operands.iter().position(is_counter)?;
        Some(operands[1 - side])
    }

    /// Whether a value is made from something that no compiler knows.
    fn is_unknown(&self, value: Value, depth: u32) -> bool {
        let kernel = self.kernel;
        let Some(Instruction { op, operands, .. }) = self.definitions.get(&value) else {
            return kernel.blocks[ENTRY].parameters.contains(&value);
        };
        match op {
            Op::BuiltIn(_) => true,
            Op::Load(_) => {
                let slot = kernel.slot_of(operands[0]);
                slot.is_some_and(|slot| kernel.slots[slot].is_argument)
                    || kernel.ty(operands[0]) == Type::Pointer(Space::Global)
            }
            _ => {
                depth > 0
                    && operands
                        .iter()
                        .any(|&each| self.is_unknown(each, depth - 1))
            }
        }
    }
}
