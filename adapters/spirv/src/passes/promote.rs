//! Turns private memory into values, where a slot is only loaded and stored at fixed offsets.
//!
//! A slot is cut into pieces wherever an access starts or ends. Each block then gets a parameter
//! for each piece whose old value it or a later block may read. Most of those parameters are
//! needless, and `simplify` removes them.

use crate::Result;
use crate::budget::Budget;
use crate::ir::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// A slot, and an offset in it.
type Place = (SlotId, u64);
/// The type of each piece, by where it starts.
type Pieces = BTreeMap<Place, Type>;

/// What a plain load or store does to a slot.
#[derive(Clone, Copy)]
pub struct SlotAccess {
    pub slot: SlotId,
    pub start: u64,
    pub ty: Type,
}

impl SlotAccess {
    pub fn of(function: &Function, instruction: &Instruction) -> Option<Self> {
        let value = match instruction.op {
            Op::Load(access) if !access.is_volatile => instruction.results[0],
            Op::Store(access) if !access.is_volatile => instruction.operands[1],
            _ => return None,
        };
        let address = function.address_of(instruction.operands[0])?;
        let Base::Slot(slot) = address.base else {
            return None;
        };
        let access = Self {
            slot,
            start: u64::try_from(address.offset).ok()?,
            ty: function.ty(value),
        };
        (access.end() <= function.slots[slot].bytes).then_some(access)
    }

    fn end(self) -> u64 {
        self.start + self.ty.bytes()
    }

    fn places(self) -> std::ops::Range<Place> {
        (self.slot, self.start)..(self.slot, self.end())
    }
}

/// Says whether there was anything to promote.
pub fn run(function: &mut Function, budget: &Budget) -> Result<bool> {
    let pieces = cut_into_pieces(&promotable_accesses(function));
    if pieces.is_empty() {
        return Ok(false);
    }
    let live = live_at_start(function, &pieces, budget)?;
    // The value that each piece has so far in each block.
    let mut current = HashMap::new();
    let mut new_parameters = vec![Vec::new(); function.blocks.len()];
    for (block, places) in live.iter().enumerate() {
        for &place in places {
            // Memory that was never written reads as zero.
            let origin = if block == ENTRY {
                Origin::Constant(0)
            } else {
                Origin::Defined
            };
            let value = function.value(pieces[&place], origin);
            current.insert((block, place), value);
            new_parameters[block].extend((block != ENTRY).then_some(value));
        }
    }

    rewrite(function, |builder, instruction, operands| {
        let access = SlotAccess::of(builder.function, instruction);
        let Some(access) =
            access.filter(|access| pieces.contains_key(&(access.slot, access.start)))
        else {
            return Ok(builder.emit_again(instruction, operands));
        };
        let block = builder.block;
        let parts = pieces.range(access.places());
        if let Op::Store(_) = instruction.op {
            for (&place, &ty) in parts {
                let part = extract(builder, operands[1], place.1 - access.start, ty);
                current.insert((block, place), part);
            }
            return Ok(Vec::new());
        }
        let parts: Vec<_> = parts.map(|(&place, _)| current[&(block, place)]).collect();
        Ok(vec![join(builder, &parts, access.ty)])
    })?;

    for (id, (block, parameters)) in function.blocks.iter_mut().zip(new_parameters).enumerate() {
        block.parameters.extend(parameters);
        for edge in &mut block.terminator.edges {
            let values = live[edge.target].iter().map(|&place| current[&(id, place)]);
            edge.arguments.extend(values);
        }
    }
    Ok(true)
}

fn promotable_accesses(function: &Function) -> Vec<SlotAccess> {
    let mut accesses = Vec::new();
    let mut other_uses = Vec::new();
    for block in &function.blocks {
        other_uses.extend(block.terminator.uses());
        for instruction in &block.instructions {
            let access = SlotAccess::of(function, instruction);
            other_uses.extend(&instruction.operands[usize::from(access.is_some())..]);
            accesses.extend(access);
        }
    }
    let kept: HashSet<_> = other_uses
        .into_iter()
        .flat_map(|value| function.slot_of(value))
        .collect();
    accesses
        .retain(|access| !kept.contains(&access.slot) && !function.slots[access.slot].is_argument);
    accesses
}

fn cut_into_pieces(accesses: &[SlotAccess]) -> Pieces {
    let ends = accesses
        .iter()
        .flat_map(|access| [access.places().start, access.places().end]);
    let cuts: BTreeSet<Place> = ends.collect();
    let mut pieces = Pieces::new();
    for access in accesses {
        let own_cuts: Vec<_> = cuts
            .range(access.places().start..=access.places().end)
            .collect();
        for pair in own_cuts.windows(2) {
            let bytes = pair[1].1 - pair[0].1;
            let ty = pieces
                .entry(*pair[0])
                .or_insert(Type::Int(8 * bytes as u32));
            // A piece takes the most telling type that it is accessed as, so that a pointer can
            // still be followed back to its origin.
            let is_more_telling = match (access.ty, *ty) {
                (Type::Pointer(Space::Generic), _) => true,
                (Type::Pointer(_), Type::Float(_)) => true,
                (_, old) => old.is_int() && !access.ty.is_int(),
            };
            if bytes == access.ty.bytes() && is_more_telling {
                *ty = access.ty;
            }
        }
    }
    pieces
}

/// For each block, the pieces that may be read before they are next written.
fn live_at_start(
    function: &Function,
    pieces: &Pieces,
    budget: &Budget,
) -> Result<Vec<BTreeSet<Place>>> {
    let mut written = HashSet::new();
    let mut waiting = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        for instruction in &block.instructions {
            let access = SlotAccess::of(function, instruction);
            for (&place, _) in access
                .iter()
                .flat_map(|access| pieces.range(access.places()))
            {
                if let Op::Store(_) = instruction.op {
                    written.insert((id, place));
                } else if !written.contains(&(id, place)) {
                    waiting.push((id, place));
                }
            }
        }
    }
    let graph = Graph::of(function);
    let mut live = vec![BTreeSet::new(); function.blocks.len()];
    while let Some((block, place)) = waiting.pop() {
        if live[block].insert(place) {
            budget.spend(graph.predecessors[block].len())?;
            let earlier = graph.predecessors[block].iter().map(|&from| (from, place));
            waiting.extend(earlier.filter(|key| !written.contains(key)));
        }
    }
    Ok(live)
}

/// The piece of a value that starts at a byte.
fn extract(builder: &mut Builder, mut value: Value, byte: u64, ty: Type) -> Value {
    if byte > 0 {
        let bits = builder.bits_of(value);
        value = builder.integer_with(IntegerOp::ShiftRight, bits, 8 * byte);
    }
    builder.reinterpret(value, ty)
}

/// The value that is made of these pieces, from its first byte on.
fn join(builder: &mut Builder, parts: &[Value], ty: Type) -> Value {
    if let [whole] = parts {
        return builder.reinterpret(*whole, ty);
    }
    let mut bits = builder.constant(ty.as_int(), 0);
    let mut byte = 0;
    for &part in parts {
        let widened = builder.reinterpret(part, ty.as_int());
        let placed = builder.integer_with(IntegerOp::ShiftLeft, widened, 8 * byte);
        bits = builder.integer(IntegerOp::Or, bits, placed);
        byte += builder.ty(part).bytes();
    }
    builder.reinterpret(bits, ty)
}
