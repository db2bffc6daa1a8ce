//! Joins a sine and a cosine of one angle in one block, so that they reduce it only once.

use crate::Result;
use crate::ir::*;
use std::collections::{HashMap, HashSet};

/// The functions in the order of the results of `sincos`.
const NAMES: [&str; 2] = ["sin", "cos"];

pub fn run(function: &mut Function) -> Result {
    let mut calls = HashSet::new();
    for (id, block) in function.blocks.iter().enumerate() {
        for instruction in &block.instructions {
            calls.extend(position(instruction).map(|at| (id, instruction.operands[0], at)));
        }
    }
    if calls.is_empty() {
        return Ok(());
    }
    let mut joined = HashMap::new();
    rewrite(function, |builder, instruction, operands| {
        let block = builder.block;
        if let Some(at) = position(instruction)
            && calls.contains(&(block, instruction.operands[0], 1 - at))
        {
            let ty = builder.ty(operands[0]);
            let both = joined
                .entry((block, operands[0]))
                .or_insert_with(|| builder.emit(Op::maths("sincos", true), &operands, &[ty, ty]));
            return Ok(vec![both[at]]);
        }
        Ok(builder.emit_again(instruction, operands))
    })
}

/// Which result of `sincos` the instruction computes, if either.
fn position(instruction: &Instruction) -> Option<usize> {
    let Op::Maths(maths) = &instruction.op else {
        return None;
    };
    NAMES.iter().position(|&name| name == maths.name)
}
