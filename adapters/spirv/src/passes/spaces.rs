//! Gives generic pointers the address spaces that they really lead into.
//!
//! A pointer is followed back through offsets, choices and casts. One that comes from memory or
//! from another function cannot be followed, but it can only lead into global memory or into a
//! space from which the kernel lets some pointer become generic. Most kernels let none, and then no
//! generic pointer is left.

use super::simplify;
use crate::Result;
use crate::budget::Budget;
use crate::ir::*;
use std::collections::BTreeSet;

const GENERIC: Type = Type::Pointer(Space::Generic);

/// Returns the spaces besides the global one that the remaining generic pointers may lead into.
pub fn run(unit: &mut Unit, budget: &Budget) -> Result<Vec<Space>> {
    let mut targets = BTreeSet::new();
    for function in &mut unit.functions {
        let spaces = infer(function, budget)?;
        narrow(function, &spaces)?;
        simplify::run(function, budget)?;
        targets.extend(spaces_made_generic(function));
    }
    targets.remove(&Space::Global);
    if targets.is_empty() {
        for function in &mut unit.functions {
            make_all_global(function)?;
        }
    }
    Ok(targets.into_iter().collect())
}

/// The space of each pointer. There is none for a null pointer, which suits any.
fn infer(function: &Function, budget: &Budget) -> Result<Vec<Option<Space>>> {
    let at_first = |value| match (function.ty(value), function.origin(value)) {
        (_, Origin::Address(address)) => Some(address.base.space()),
        (GENERIC, Origin::Defined | Origin::Constant(0)) => None,
        (ty, _) => ty.space(),
    };
    let mut spaces: Vec<_> = function.values().map(at_first).collect();

    // Each pair says that a pointer may be made from another.
    let mut flows = Vec::new();
    let mut unknown = function.blocks[ENTRY].parameters.clone();
    for block in &function.blocks {
        for Instruction {
            op,
            operands,
            results,
            ..
        } in &block.instructions
        {
            match op {
                Op::Convert(Conversion::Space) | Op::Offset { .. } => {
                    flows.push((operands[0], results[0]))
                }
                Op::Select => flows.extend([(operands[1], results[0]), (operands[2], results[0])]),
                _ => unknown.extend(results),
            }
        }
        for edge in &block.terminator.edges {
            let parameters = function.blocks[edge.target].parameters.iter().copied();
            flows.extend(edge.arguments.iter().copied().zip(parameters));
        }
    }
    flows.retain(|&(_, to)| function.ty(to) == GENERIC);
    for value in unknown {
        spaces[value.index()] = function.ty(value).space();
    }

    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        budget.spend_bytes(flows.len())?;
        for &(from, to) in &flows {
            let joined = match (spaces[from.index()], spaces[to.index()]) {
                (Some(new), Some(old)) if new != old => Some(Space::Generic),
                (new, old) => old.or(new),
            };
            has_changed |= spaces[to.index()] != joined;
            spaces[to.index()] = joined;
        }
    }
    Ok(spaces)
}

fn narrow(function: &mut Function, spaces: &[Option<Space>]) -> Result {
    let declared: Vec<_> = function.values().map(|value| function.ty(value)).collect();
    for (value, space) in function.values().zip(spaces) {
        if let Some(space) = space {
            function.retype(value, Type::Pointer(*space));
        }
    }
    rewrite(function, |builder, instruction, mut operands| {
        let result_type = instruction
            .results
            .first()
            .map(|&result| builder.ty(result));
        let fixed_from = match (&instruction.op, result_type) {
            (Op::Convert(Conversion::Space), Some(ty)) => {
                return Ok(vec![cast(builder, operands[0], ty)]);
            }
            (Op::Select, Some(ty)) => {
                let [yes, no] = [operands[1], operands[2]].map(|value| builder.fit(value, ty));
                return Ok(vec![builder.select(operands[0], yes, no)]);
            }
            // These take a pointer into any space as their first operand.
            (Op::Offset { .. } | Op::IsIn(_) | Op::Load(_) | Op::Store(_) | Op::Atomic(_), _) => 1,
            (Op::Print(_) | Op::AssertionFailure, _) => operands.len(),
            _ => 0,
        };
        for (operand, old) in operands
            .iter_mut()
            .zip(&instruction.operands)
            .skip(fixed_from)
        {
            *operand = builder.fit(*operand, declared[old.index()]);
        }
        Ok(builder.emit_again(instruction, operands))
    })
}

/// A cast to a space that a pointer is known not to lead into has no valid use.
fn cast(builder: &mut Builder, pointer: Value, to: Type) -> Value {
    let from = builder.ty(pointer);
    if from == to || from == GENERIC || to == GENERIC {
        builder.fit(pointer, to)
    } else {
        builder.constant(to, 0)
    }
}

fn spaces_made_generic(function: &Function) -> Vec<Space> {
    let mut spaces = Vec::new();
    for instruction in function.instructions() {
        if instruction.op == Op::Convert(Conversion::Space)
            && function.ty(instruction.results[0]) == GENERIC
        {
            spaces.extend(function.ty(instruction.operands[0]).space());
        }
    }
    for value in function
        .uses()
        .filter(|&value| function.ty(value) == GENERIC)
    {
        spaces.extend(
            function
                .address_of(value)
                .map(|address| address.base.space()),
        );
    }
    spaces
}

fn make_all_global(function: &mut Function) -> Result {
    let global = Type::Pointer(Space::Global);
    for value in function.values() {
        if function.ty(value) == GENERIC {
            function.retype(value, global);
        }
    }
    for ty in function.returns.iter_mut().filter(|ty| **ty == GENERIC) {
        *ty = global;
    }
    rewrite(function, |builder, instruction, operands| {
        Ok(match instruction.op {
            Op::Convert(Conversion::Space) => {
                vec![cast(
                    builder,
                    operands[0],
                    builder.ty(instruction.results[0]),
                )]
            }
            _ => builder.emit_again(instruction, operands),
        })
    })
}
