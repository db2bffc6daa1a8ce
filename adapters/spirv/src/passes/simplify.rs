//! Folds what is known, and removes what is needless: parameters that always get the same value,
//! jumps between blocks that could be one, and instructions whose results nothing uses.

use crate::Result;
use crate::budget::Budget;
use crate::ir::*;

/// Removing a parameter may make a branch constant, and that another parameter needless.
const ROUNDS: usize = 8;

pub fn run(function: &mut Function, budget: &Budget) -> Result {
    for _ in 0..ROUNDS {
        budget.spend_on_a_pass(function)?;
        rewrite(function, |builder, instruction, operands| {
            Ok(builder.emit_again(instruction, operands))
        })?;
        drop_impossible_defaults(function);
        remove_unreachable_blocks(function);
        if !replace_needless_parameters(function) {
            break;
        }
    }
    remove_unused_values(function);
    merge_blocks(function);
    remove_unreachable_blocks(function);
    Ok(())
}

/// A switch whose default cannot be reached need not test for its last case.
fn drop_impossible_defaults(function: &mut Function) {
    let is_impossible =
        |block: &Block| block.instructions.is_empty() && block.terminator.kind == Exit::Unreachable;
    let impossible: Vec<_> = function.blocks.iter().map(is_impossible).collect();
    for block in &mut function.blocks {
        let Terminator { kind, edges, .. } = &mut block.terminator;
        if let Exit::Switch(numbers) = kind
            && impossible[edges[numbers.len()].target]
            && numbers.pop().is_some()
        {
            edges.pop();
        }
    }
}

/// The blocks that stay are numbered in reverse postorder.
fn remove_unreachable_blocks(function: &mut Function) {
    let order = Graph::of(function).order;
    let mut new_ids = vec![ENTRY; function.blocks.len()];
    let mut blocks = Vec::new();
    for old in order {
        new_ids[old] = blocks.len();
        blocks.push(std::mem::take(&mut function.blocks[old]));
    }
    for edge in blocks
        .iter_mut()
        .flat_map(|block| &mut block.terminator.edges)
    {
        edge.target = new_ids[edge.target];
    }
    function.blocks = blocks;
}

/// For each parameter of a block, the arguments that it gets. Other values have none.
fn arguments_by_parameter(function: &Function) -> Vec<Vec<Value>> {
    let mut arguments = vec![Vec::new(); function.value_count()];
    for edge in function
        .blocks
        .iter()
        .flat_map(|block| &block.terminator.edges)
    {
        let parameters = &function.blocks[edge.target].parameters;
        for (parameter, &argument) in parameters.iter().zip(&edge.arguments) {
            arguments[parameter.index()].push(argument);
        }
    }
    arguments
}

/// Replaces each parameter that gets only one value besides itself, and says if there was any.
fn replace_needless_parameters(function: &mut Function) -> bool {
    let arguments = arguments_by_parameter(function);
    let mut replacements: Vec<Value> = function.values().collect();
    let resolve = |replacements: &[Value], mut value: Value| {
        while replacements[value.index()] != value {
            value = replacements[value.index()];
        }
        value
    };
    let mut has_replaced = false;
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &parameter in function.blocks.iter().flat_map(|block| &block.parameters) {
            let given = arguments[parameter.index()].iter();
            let mut others = given
                .map(|&argument| resolve(&replacements, argument))
                .filter(|&argument| argument != parameter);
            if replacements[parameter.index()] == parameter
                && let Some(only) = others.next()
                && others.all(|other| other == only)
            {
                replacements[parameter.index()] = only;
                has_changed = true;
                has_replaced = true;
            }
        }
    }
    for block in &mut function.blocks {
        let operands = block
            .instructions
            .iter_mut()
            .flat_map(|each| &mut each.operands);
        for used in operands.chain(block.terminator.uses_mut()) {
            *used = resolve(&replacements, *used);
        }
    }
    keep_parameters(function, |parameter| {
        replacements[parameter.index()] == parameter
    });
    has_replaced
}

/// Removes the other parameters with their arguments. The function's own all stay.
fn keep_parameters(function: &mut Function, keeps: impl Fn(Value) -> bool) {
    let mut kept = Vec::new();
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let stays = |parameter: &Value| id == ENTRY || keeps(*parameter);
        kept.push(block.parameters.iter().map(stays).collect::<Vec<_>>());
        block.parameters.retain(stays);
    }
    for edge in function
        .blocks
        .iter_mut()
        .flat_map(|block| &mut block.terminator.edges)
    {
        let mut stays = kept[edge.target].iter();
        edge.arguments.retain(|_| stays.next() == Some(&true));
    }
}

fn remove_unused_values(function: &mut Function) {
    let mut needs = arguments_by_parameter(function);
    let mut waiting = Vec::new();
    for block in &function.blocks {
        waiting.extend(&block.terminator.operands);
        for instruction in &block.instructions {
            if instruction.op.has_effect() {
                waiting.extend(&instruction.operands);
            } else {
                for result in &instruction.results {
                    needs[result.index()].extend(&instruction.operands);
                }
            }
        }
    }
    let mut is_used = vec![false; function.value_count()];
    while let Some(value) = waiting.pop() {
        let value: Value = value;
        if !std::mem::replace(&mut is_used[value.index()], true) {
            waiting.extend(&needs[value.index()]);
        }
    }
    for block in &mut function.blocks {
        block.instructions.retain(|each| {
            each.op.has_effect() || each.results.iter().any(|result| is_used[result.index()])
        });
    }
    keep_parameters(function, |parameter| is_used[parameter.index()]);
}

fn merge_blocks(function: &mut Function) {
    let graph = Graph::of(function);
    for &id in &graph.order {
        while let Terminator {
            kind: Exit::Jump,
            edges,
            ..
        } = &function.blocks[id].terminator
            && let next = edges[0].target
            && graph.predecessors[next].len() == 1
            && function.blocks[next].parameters.is_empty()
        {
            let next = std::mem::take(&mut function.blocks[next]);
            let block = &mut function.blocks[id];
            block.instructions.extend(next.instructions);
            block.terminator = next.terminator;
            block.unroll = block.unroll.or(next.unroll);
        }
    }
}
