//! Splits the loads and stores that hardware cannot do at once: those of an odd size, and those
//! that are less aligned than they are long.

use crate::Result;
use crate::ir::*;

pub fn run(function: &mut Function) -> Result {
    rewrite(function, |builder, instruction, operands| {
        let (access, ty) = match instruction.op {
            Op::Load(access) => (access, builder.ty(instruction.results[0])),
            Op::Store(access) => (access, builder.ty(operands[1])),
            _ => return Ok(builder.emit_again(instruction, operands)),
        };
        let parts = pieces(0..ty.bytes(), access.alignment);
        if parts.len() == 1 && parts[0].1 == ty.as_int() {
            return Ok(builder.emit_again(instruction, operands));
        }
        let pointer = operands[0];
        let whole = Type::Int(8 * ty.bytes().next_power_of_two() as u32);
        if let Op::Store(_) = instruction.op {
            let bits = builder.reinterpret(operands[1], whole);
            for (offset, part_type) in parts {
                let moved = builder.integer_with(IntegerOp::ShiftRight, bits, 8 * offset);
                let part = builder.resize(moved, part_type, false);
                builder.store(pointer, offset, part, access);
            }
            return Ok(Vec::new());
        }
        let mut bits = builder.constant(whole, 0);
        for (offset, part_type) in parts {
            let part = builder.load(pointer, offset, part_type, access);
            let widened = builder.resize(part, whole, false);
            let placed = builder.integer_with(IntegerOp::ShiftLeft, widened, 8 * offset);
            bits = builder.integer(IntegerOp::Or, bits, placed);
        }
        Ok(vec![builder.reinterpret(bits, ty)])
    })
}
