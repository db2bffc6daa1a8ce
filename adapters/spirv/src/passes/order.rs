//! Orders the instructions of a block so that its loads can wait for memory together.
//!
//! Some operations hide a branch to a slow path, and NVIDIA's assembler moves no load across one.

use crate::ir::*;
use std::collections::HashSet;

/// The functions that branch for a large angle. The hardware's approximations do not.
const TRIGONOMETRY: [&str; 4] = ["sin", "cos", "tan", "sincos"];
/// Each load that goes first holds a register while the function runs.
const MAX_EARLY_LOADS: usize = 4;

pub fn run(function: &mut Function) {
    for id in 0..function.blocks.len() {
        let mut instructions = std::mem::take(&mut function.blocks[id].instructions);
        divide_before_loading(function, &mut instructions);
        for stretch in instructions.split_mut(|each| each.op.has_effect()) {
            load_before_trigonometry(stretch);
        }
        function.blocks[id].instructions = instructions;
    }
}

/// Where a block divides doubles, the arithmetic on doubles that needs nothing else of it goes first.
fn divide_before_loading(function: &Function, instructions: &mut [Instruction]) {
    let is_on_doubles = |each: &Instruction| {
        matches!(each.op, Op::Float(..)) && function.ty(each.results[0]) == F64
    };
    let divides = |each: &Instruction| {
        each.op == Op::Float(FloatOp::Divide, Precision::Fast) && is_on_doubles(each)
    };
    if instructions.iter().any(divides) {
        move_to_front(instructions, is_on_doubles);
    }
}

/// The first few loads after a sine or the like go before it, with their addresses. None of the
/// instructions has an effect.
fn load_before_trigonometry(instructions: &mut [Instruction]) {
    let branches = |each: &Instruction| matches!(&each.op, Op::Maths(maths) if TRIGONOMETRY.contains(&&*maths.name));
    let Some(start) = instructions.iter().position(branches) else {
        return;
    };
    let loads =
        (start..instructions.len()).filter(|&at| matches!(instructions[at].op, Op::Load(_)));
    let Some(last) = loads.take(MAX_EARLY_LOADS).last() else {
        return;
    };
    move_to_front(&mut instructions[start..=last], |each| {
        matches!(
            each.op,
            Op::Load(_)
                | Op::Offset { .. }
                | Op::Integer(_)
                | Op::Convert(Conversion::Resize { .. })
        )
    });
}

/// Puts first the chosen instructions that need none of the others.
fn move_to_front(instructions: &mut [Instruction], is_chosen: impl Fn(&Instruction) -> bool) {
    let mut late_values = HashSet::new();
    let (mut early, mut late) = (Vec::new(), Vec::new());
    for each in instructions.iter().cloned() {
        let is_ready = !each.operands.iter().any(|used| late_values.contains(used));
        if is_ready && is_chosen(&each) {
            early.push(each);
        } else {
            late_values.extend(each.results.iter().copied());
            late.push(each);
        }
    }
    early.extend(late);
    instructions.clone_from_slice(&early);
}
