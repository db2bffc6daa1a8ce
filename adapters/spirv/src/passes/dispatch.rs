//! Replaces an access through a generic pointer by a test of its space and an access in each.
//!
//! Atomics always need this, since each space has its own. Loads and stores need it on a driver
//! with no generic address space, where a generic pointer is an integer with a tag.

use crate::Result;
use crate::ir::*;

/// `targets` are the spaces besides the global one that a generic pointer may lead into.
pub fn run(function: &mut Function, targets: &[Space], has_generic_space: bool) -> Result {
    if targets.is_empty() {
        return Ok(());
    }
    rewrite(function, |builder, instruction, mut operands| {
        let needs_its_space = match instruction.op {
            Op::Atomic(_) => true,
            Op::Load(_) | Op::Store(_) => !has_generic_space,
            _ => false,
        };
        if !needs_its_space || builder.ty(operands[0]) != Type::Pointer(Space::Generic) {
            return Ok(builder.emit_again(instruction, operands));
        }
        let pointer = operands[0];
        let result_types = builder.function.types_of(&instruction.results);
        let join = builder.function.add_block(&result_types);
        let mut access_in = |builder: &mut Builder, space| {
            operands[0] = builder.fit(pointer, Type::Pointer(space));
            let results = builder.emit(instruction.op.clone(), &operands, &result_types);
            builder.jump(join, results);
        };
        for &space in targets {
            if space != Space::Constant || matches!(instruction.op, Op::Load(_)) {
                let is_there = builder.compute(Op::IsIn(space), &[pointer], Type::Bool);
                let elsewhere = builder.enter_if(is_there);
                access_in(builder, space);
                builder.block = elsewhere;
            }
        }
        access_in(builder, Space::Global);
        Ok(builder.enter(join))
    })
}
