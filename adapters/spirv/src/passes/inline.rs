//! Puts functions in place of their calls, and cleans each function up.
//!
//! A function with a collective or a local variable must be inlined, since only a kernel can
//! declare the one and account for the lanes of the other. So is one that is small or has one call,
//! which lets unoptimised code be understood. The rest is left to the driver's compiler.

use super::clean_up;
use crate::budget::Budget;
use crate::ir::*;
use crate::{Options, Result};
use std::collections::HashMap;

/// In instructions.
const SMALL_FUNCTION: usize = 100;
/// The copies of a function share each of its slots that is larger than this.
const MAX_UNSHARED_BYTES: u64 = 256;

pub fn run(unit: &mut Unit, options: Options, budget: &Budget) -> Result {
    let mut call_counts = vec![0; unit.functions.len()];
    for callee in unit.functions.iter().flat_map(Function::callees) {
        call_counts[callee] += 1;
    }
    let mut is_inlined = Vec::new();
    for (id, call_count) in call_counts.into_iter().enumerate() {
        let (callees, rest) = unit.functions.split_at_mut(id);
        let function = &mut rest[0];
        let mut shared_slots = HashMap::new();
        rewrite(
            function,
            |builder, instruction, operands| match instruction.op {
                Op::Call(callee) if is_inlined[callee] => {
                    let function = &callees[callee];
                    budget.spend(function.size())?;
                    let slots =
                        place_slots(builder, function, shared_slots.entry(callee).or_default());
                    Ok(copy_body(builder, function, &operands, &slots))
                }
                _ => Ok(builder.emit_again(instruction, operands)),
            },
        )?;
        clean_up(function, budget)?;
        let is_worthwhile = call_count == 1 && !function.is_no_inline;
        let is_small = function.size() <= SMALL_FUNCTION;
        is_inlined.push(is_worthwhile || is_small || needs_the_kernel(function, options));
    }
    remove_uncalled_functions(unit);
    Ok(())
}

/// A fence counts because it may be all that there is of a barrier on part of a sub-group. In
/// OpenCL C only the kernel has the names of its images.
fn needs_the_kernel(function: &Function, options: Options) -> bool {
    let is_local = |value| {
        let address = function.address_of(value);
        address.is_some_and(|address| address.base.space() == Space::Local)
    };
    let mut ops = function.instructions().map(|instruction| &instruction.op);
    let names_an_image = |op: &Op| matches!(op, Op::Image(..)) && !options.is_cuda();
    ops.any(|op| op.group().is_some() || *op == Op::Fence || names_an_image(op))
        || function.uses().any(is_local)
}

/// The caller's slot for each one that the callee uses. No two copies of a function run at once,
/// so they can share the large ones.
fn place_slots(
    builder: &mut Builder,
    callee: &Function,
    shared: &mut HashMap<SlotId, SlotId>,
) -> HashMap<SlotId, SlotId> {
    let mut placed = shared.clone();
    for id in callee.used_slots() {
        let slot = callee.slots[id];
        let own = *placed.entry(id).or_insert_with(|| {
            builder.function.slots.push(slot);
            builder.function.slots.len() - 1
        });
        if slot.bytes > MAX_UNSHARED_BYTES {
            shared.insert(id, own);
        }
    }
    placed
}

/// Appends the callee's code, and returns its results.
fn copy_body(
    builder: &mut Builder,
    callee: &Function,
    arguments: &[Value],
    slots: &HashMap<SlotId, SlotId>,
) -> Vec<Value> {
    let call_line = builder.line;
    let after = builder.function.add_block(&callee.returns);
    let mut blocks = Vec::new();
    for (id, block) in callee.blocks.iter().enumerate() {
        let copy = builder.function.add_block(&callee.parameter_types(id));
        builder.function.blocks[copy].unroll = block.unroll;
        blocks.push(copy);
    }
    builder.jump(blocks[ENTRY], arguments.into());

    let mut copies: HashMap<Value, Value> = HashMap::new();
    let copy_of = |builder: &mut Builder, copies: &HashMap<Value, Value>, value: Value| {
        let origin = match callee.origin(value) {
            Origin::Defined => return copies[&value],
            Origin::Address(Address {
                base: Base::Slot(slot),
                offset,
            }) => Origin::Address(Address {
                base: Base::Slot(slots[&slot]),
                offset,
            }),
            other => other,
        };
        builder.function.value(callee.ty(value), origin)
    };
    for id in Graph::of(callee).order {
        let block = &callee.blocks[id];
        let parameters = builder.enter(blocks[id]);
        let values = if id == ENTRY { arguments } else { &parameters };
        copies.extend(block.parameters.iter().zip(values));
        for instruction in &block.instructions {
            let operands = instruction.operands.iter();
            let operands: Vec<_> = operands
                .map(|&each| copy_of(builder, &copies, each))
                .collect();
            builder.line = instruction.line.or(call_line);
            let types = callee.types_of(&instruction.results);
            let results = builder.emit(instruction.op.clone(), &operands, &types);
            copies.extend(instruction.results.iter().zip(&results));
        }
        let mut terminator = block.terminator.clone();
        for used in terminator.uses_mut() {
            *used = copy_of(builder, &copies, *used);
        }
        for edge in &mut terminator.edges {
            edge.target = blocks[edge.target];
        }
        match terminator.kind {
            Exit::Return => builder.jump(after, terminator.operands),
            _ => builder.terminate(terminator),
        }
    }
    builder.enter(after)
}

fn remove_uncalled_functions(unit: &mut Unit) {
    let mut is_called = vec![false; unit.functions.len()];
    is_called[unit.functions.len() - 1] = true;
    for (id, function) in unit.functions.iter().enumerate().rev() {
        if is_called[id] {
            function
                .callees()
                .for_each(|callee| is_called[callee] = true);
        }
    }
    let mut new_ids = Vec::new();
    for (mut function, is_called) in std::mem::take(&mut unit.functions)
        .into_iter()
        .zip(is_called)
    {
        new_ids.push(unit.functions.len());
        for instruction in function
            .blocks
            .iter_mut()
            .flat_map(|block| &mut block.instructions)
        {
            if let Op::Call(callee) = &mut instruction.op {
                *callee = new_ids[*callee];
            }
        }
        if is_called {
            unit.functions.push(function);
        }
    }
}
