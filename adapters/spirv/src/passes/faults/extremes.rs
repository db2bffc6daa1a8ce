//! Keeps negations out of the minima and maxima of signed 32-bit integers.
//!
//! For sm_90 and sm_100, ptxas 12.9 and 13.0 make one instruction of `min(min(a, -b), c)`, and drop
//! the minus sign. The two need not be nested in the source, since unrolling nests them too.

use super::negations;
use crate::Result;
use crate::ir::*;
use std::collections::HashSet;

/// A value that may be chosen. All constants are `None`, because `x > 4 ? x : 5` is a maximum too.
type Choice = Option<Value>;

pub fn run(function: &mut Function, is_kernel: bool) -> Result {
    let suspects = negations::possible(function, is_kernel, |each| may_negate(function, each));
    let choices = choices(function);
    let needs_hiding = |function: &Function, instruction: &Instruction, operand: Value| {
        function.ty(operand) == U32
            && suspects.contains(&operand)
            && finds_an_extreme(function, instruction, &choices)
    };
    rewrite(function, |builder, instruction, mut operands| {
        for (&old, operand) in instruction.operands.iter().zip(&mut operands) {
            if needs_hiding(builder.function, instruction, old) {
                *operand = builder.maths("hidden", false, &[*operand]);
            }
        }
        Ok(builder.emit_again(instruction, operands))
    })
}

fn may_negate(function: &Function, instruction: &Instruction) -> bool {
    let constant = |index: usize| function.constant_bits(instruction.operands[index]);
    let is_positive = |index| constant(index).is_some_and(|bits| bits as i32 > 0);
    let is_all_ones = |index| constant(index).is_some_and(|bits| bits as i32 == -1);
    match &instruction.op {
        Op::Integer(op) => match op.wrapping() {
            IntegerOp::Subtract => constant(1).is_none(),
            IntegerOp::Multiply => !is_positive(0) && !is_positive(1),
            IntegerOp::SignedDivide => !is_positive(1),
            // This may be the `not` of a negation that is written out.
            IntegerOp::Xor => is_all_ones(0) || is_all_ones(1),
            _ => false,
        },
        Op::Maths(maths) => ["mul24", "mad24", "sub_sat"].contains(&maths.name.as_str()),
        _ => false,
    }
}

fn finds_an_extreme(
    function: &Function,
    instruction: &Instruction,
    choices: &HashSet<[Choice; 2]>,
) -> bool {
    match (&instruction.op, &instruction.operands[..]) {
        (Op::Maths(maths), _) => {
            maths.is_signed && ["min", "max", "clamp", "abs_diff"].contains(&maths.name.as_str())
        }
        (Op::Combine(_, combiner, _), _) => {
            matches!(combiner, Combiner::SignedMin | Combiner::SignedMax)
        }
        (Op::Compare(Comparison::SignedLess | Comparison::SignedLessOrEqual), &[left, right]) => {
            let [left, right] = [left, right].map(|value| choice(function, value));
            choices.contains(&[left, right]) || choices.contains(&[right, left])
        }
        _ => false,
    }
}

/// The pairs of values between which a selection chooses, or two ways into a block do.
fn choices(function: &Function) -> HashSet<[Choice; 2]> {
    let mut pairs = HashSet::new();
    let mut add = |one, other| pairs.insert([choice(function, one), choice(function, other)]);
    let mut last_edges: Vec<Option<&Edge>> = vec![None; function.blocks.len()];
    for block in &function.blocks {
        for instruction in &block.instructions {
            if instruction.op == Op::Select {
                add(instruction.operands[1], instruction.operands[2]);
            }
        }
        for edge in &block.terminator.edges {
            if let Some(last) = last_edges[edge.target].replace(edge) {
                for (&one, &other) in last.arguments.iter().zip(&edge.arguments) {
                    add(one, other);
                }
            }
        }
    }
    pairs
}

fn choice(function: &Function, value: Value) -> Choice {
    function.constant_bits(value).is_none().then_some(value)
}
