//! Finds the private arrays that are only ever filled with the same constants, and makes them tables.
//!
//! Otherwise each work-item writes such an array anew whenever it is declared. Only CUDA can do this,
//! since there a private pointer may lead to any memory.

use super::promote::SlotAccess;
use crate::Result;
use crate::budget::Budget;
use crate::ir::*;
use std::collections::{BTreeMap, HashMap, HashSet};

const MAX_TABLE_BYTES: u64 = 16 << 10;

/// A store of a constant to a fixed place in a slot.
struct Entry {
    slot: SlotId,
    start: usize,
    bytes: Vec<u8>,
}

impl Entry {
    fn of(function: &Function, instruction: &Instruction) -> Option<Self> {
        if !matches!(instruction.op, Op::Store(_)) {
            return None;
        }
        let SlotAccess { slot, start, ty } = SlotAccess::of(function, instruction)?;
        let bits = function
            .constant_bits(instruction.operands[1])?
            .to_le_bytes();
        Some(Self {
            slot,
            start: start as usize,
            bytes: bits.get(..ty.bytes() as usize)?.into(),
        })
    }
}

pub fn run(function: &mut Function, budget: &Budget) -> Result {
    if function.used_slots().is_empty() {
        return Ok(());
    }
    budget.spend_on_a_pass(function)?;
    let mut unfit = slots_with_other_uses(function);
    let mut contents: BTreeMap<SlotId, BTreeMap<usize, u8>> = BTreeMap::new();
    for entry in function
        .instructions()
        .flat_map(|each| Entry::of(function, each))
    {
        let known = contents.entry(entry.slot).or_default();
        for (at, byte) in (entry.start..).zip(entry.bytes) {
            if known.insert(at, byte).is_some_and(|old| old != byte) {
                unfit.insert(entry.slot);
            }
        }
    }
    for (id, known) in contents {
        let slot = function.slots[id];
        if unfit.contains(&id) || slot.is_argument || slot.bytes > MAX_TABLE_BYTES {
            continue;
        }
        // A byte that is read before it is written may have any value, and so this one.
        let mut table = vec![0; slot.bytes as usize];
        budget.spend_bytes(table.len())?;
        known.into_iter().for_each(|(at, byte)| table[at] = byte);
        function.tables.insert(id, table);
    }
    for id in 0..function.blocks.len() {
        let mut instructions = std::mem::take(&mut function.blocks[id].instructions);
        instructions.retain(|each| {
            !Entry::of(function, each)
                .is_some_and(|entry| function.tables.contains_key(&entry.slot))
        });
        function.blocks[id].instructions = instructions;
    }
    Ok(())
}

/// The slots with an address that may reach something other than an entry or a plain load.
fn slots_with_other_uses(function: &Function) -> HashSet<SlotId> {
    let mut waiting: Vec<Value> = Vec::new();
    // The values that each pointer is made from.
    let mut sources: HashMap<Value, Vec<Value>> = HashMap::new();
    for block in &function.blocks {
        for instruction in &block.instructions {
            match instruction.op {
                Op::Load(access) if !access.is_volatile => {}
                Op::Store(_) if Entry::of(function, instruction).is_some() => {}
                Op::Offset { .. } | Op::Select => {
                    sources.insert(instruction.results[0], instruction.operands.clone());
                }
                _ => waiting.extend(&instruction.operands),
            }
        }
        waiting.extend(&block.terminator.operands);
        for edge in &block.terminator.edges {
            let parameters = &function.blocks[edge.target].parameters;
            for (&parameter, &argument) in parameters.iter().zip(&edge.arguments) {
                sources.entry(parameter).or_default().push(argument);
            }
        }
    }
    let mut slots = HashSet::new();
    while let Some(value) = waiting.pop() {
        slots.extend(function.slot_of(value));
        waiting.extend(sources.remove(&value).unwrap_or_default());
    }
    slots
}
