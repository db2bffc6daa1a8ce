//! Finds the values that may differ between lanes, and the regions in which lanes may part.
//!
//! A uniform value is the same on all lanes, the inactive ones included, so a branch on it can stay
//! as it is. Where lanes may part, each node of the region after its entry is *masked*: some lanes
//! may be inactive in it. Such a node is also *sealed*: only the lanes that were active in it have
//! the values that it defines.

use super::regions::{Node, RegionId, Regions, has_collective};
use crate::budget::Budget;
use crate::ir::*;
use crate::{Options, Result};
use std::collections::HashSet;
use std::ops::Range;

/// What the regions around a block or a region mean for it.
#[derive(Clone)]
struct Setting {
    is_masked: bool,
    /// The numbers of the blocks of the innermost sealed node around it.
    seal: Range<usize>,
}

pub struct Uniformity<'a> {
    kernel: &'a Function,
    regions: &'a Regions,
    options: Options,
    may_part: Vec<bool>,
    may_differ: Vec<bool>,
    defining_blocks: Vec<Option<BlockId>>,
    settings: Vec<Setting>,
    /// The arguments that the kernel only reads.
    unchanged_slots: HashSet<SlotId>,
}

impl<'a> Uniformity<'a> {
    pub fn find(
        kernel: &'a Function,
        regions: &'a Regions,
        options: Options,
        budget: &Budget,
    ) -> Result<Self> {
        let outermost = Setting {
            is_masked: false,
            seal: 0..usize::MAX,
        };
        let mut found = Self {
            kernel,
            regions,
            options,
            may_part: vec![false; regions.all.len()],
            may_differ: vec![false; kernel.value_count()],
            defining_blocks: defining_blocks(kernel),
            settings: vec![outermost.clone(); kernel.blocks.len()],
            unchanged_slots: unchanged_arguments(kernel),
        };
        let leads_to_collective = blocks_before_collectives(kernel, &regions.graph);
        // Each step only ever turns a flag on, so this ends.
        loop {
            budget.spend_on_a_pass(kernel)?;
            let values_changed = found.update_values();
            let regions_changed = found.update_regions(&outermost, &leads_to_collective);
            if !values_changed && !regions_changed {
                return Ok(found);
            }
        }
    }

    pub fn lanes_may_part(&self, region: RegionId) -> bool {
        self.may_part[region]
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        !self.may_differ[value.index()]
    }

    pub fn defining_block(&self, value: Value) -> Option<BlockId> {
        self.defining_blocks[value.index()]
    }

    /// Whether a use in this block lies outside a sealed node that defines the value.
    pub fn crosses_a_seal(&self, value: Value, user: BlockId) -> bool {
        self.defining_block(value)
            .is_some_and(|from| self.leaves_a_seal(from, user))
    }

    fn leaves_a_seal(&self, from: BlockId, to: BlockId) -> bool {
        !self.settings[from].seal.contains(&self.regions.numbers[to])
    }

    fn differs_in(&self, value: Value, user: BlockId) -> bool {
        !self.is_uniform(value) || self.crosses_a_seal(value, user)
    }

    fn update_values(&mut self) -> bool {
        let mut has_changed = false;
        let mut mark = |this: &mut Self, value: Value| {
            has_changed |= !std::mem::replace(&mut this.may_differ[value.index()], true);
        };
        for &id in &self.regions.graph.order {
            let block = &self.kernel.blocks[id];
            for instruction in &block.instructions {
                if self.results_differ(instruction, id) {
                    instruction
                        .results
                        .iter()
                        .for_each(|&result| mark(self, result));
                }
            }
            for edge in &block.terminator.edges {
                let target = edge.target;
                let passes_a_seal =
                    self.leaves_a_seal(id, target) || self.leaves_a_seal(target, id);
                for (&parameter, &argument) in self.kernel.blocks[target]
                    .parameters
                    .iter()
                    .zip(&edge.arguments)
                {
                    if passes_a_seal || self.differs_in(argument, id) {
                        mark(self, parameter);
                    }
                }
            }
        }
        has_changed
    }

    fn results_differ(&self, instruction: &Instruction, block: BlockId) -> bool {
        let differs = |&value: &Value| self.differs_in(value, block);
        let operands = &instruction.operands;
        // Coupled sub-groups must not part from one another either.
        let sub_groups_count = self.options.has_coupled_sub_groups;
        match &instruction.op {
            Op::BuiltIn(
                BuiltIn::GlobalId(_)
                | BuiltIn::LocalId(_)
                | BuiltIn::GlobalIndex
                | BuiltIn::LocalIndex
                | BuiltIn::Lane,
            ) => true,
            Op::BuiltIn(BuiltIn::SubGroupId | BuiltIn::LaneCount) => sub_groups_count,
            Op::Combine(Group::SubGroup, _, Scan::Reduce) | Op::Ballot { .. } => sub_groups_count,
            Op::Combine(_, _, Scan::Reduce) => false,
            Op::Shuffle(Shuffle::Index) => sub_groups_count || differs(&operands[1]),
            Op::Broadcast => differs(&operands[1]),
            // An inactive lane loads nothing.
            Op::Load(access) if !access.is_volatile && !self.settings[block].is_masked => {
                differs(&operands[0]) || !self.is_common_memory(operands[0])
            }
            op => {
                !op.is_pure()
                    || operands.iter().any(differs)
                    || self.takes_private_address(instruction)
            }
        }
    }

    fn is_common_memory(&self, pointer: Value) -> bool {
        match self.kernel.ty(pointer).space() {
            Some(Space::Global | Space::Local | Space::Constant) => true,
            _ => self
                .kernel
                .slot_of(pointer)
                .is_some_and(|slot| self.unchanged_slots.contains(&slot)),
        }
    }

    /// Each lane's private memory may lie at another address.
    fn takes_private_address(&self, instruction: &Instruction) -> bool {
        let space = instruction
            .operands
            .first()
            .and_then(|&first| self.kernel.ty(first).space());
        instruction.op == Op::Convert(Conversion::Bits)
            && matches!(space, Some(Space::Private | Space::Generic))
    }

    fn update_regions(&mut self, outermost: &Setting, leads_to_collective: &[bool]) -> bool {
        let mut has_changed = false;
        let mut region_settings = vec![outermost.clone(); self.regions.all.len()];
        for (id, region) in self.regions.all.iter().enumerate() {
            let outer = region_settings[id].clone();
            // NVIDIA's collectives do not wait for lanes that have ended. So lanes may leave
            // for good, if none is inactive and they have no collective ahead.
            let may_leave = self.options.is_cuda() && !outer.is_masked;
            let parts = |node: &Node| {
                let &Node::Block(block) = node else {
                    return false;
                };
                let Terminator {
                    operands, edges, ..
                } = &self.kernel.blocks[block].terminator;
                let ways = edges
                    .iter()
                    .filter(|edge| !may_leave || leads_to_collective[edge.target]);
                ways.count() > 1
                    && operands
                        .iter()
                        .any(|&operand| self.differs_in(operand, block))
            };
            if !self.may_part[id] && region.nodes.iter().any(parts) {
                self.may_part[id] = true;
                has_changed = true;
            }
            for (index, &node) in region.nodes.iter().enumerate() {
                let is_parted = self.may_part[id] && index > 0;
                // The inactive lanes skip a whole region that has no collective.
                let is_skipped =
                    matches!(node, Node::Region(inner) if !self.regions.all[inner].has_collective);
                let mut setting = outer.clone();
                setting.is_masked |= is_parted;
                if is_parted || outer.is_masked && is_skipped {
                    setting.seal = self.regions.span_of(node);
                }
                match node {
                    Node::Block(block) => self.settings[block] = setting,
                    Node::Region(inner) => region_settings[inner] = setting,
                }
            }
        }
        has_changed
    }
}

fn defining_blocks(kernel: &Function) -> Vec<Option<BlockId>> {
    let mut blocks = vec![None; kernel.value_count()];
    for (id, block) in kernel.blocks.iter().enumerate() {
        let results = block.instructions.iter().flat_map(|each| &each.results);
        for value in block.parameters.iter().chain(results) {
            blocks[value.index()] = Some(id);
        }
    }
    blocks
}

fn unchanged_arguments(kernel: &Function) -> HashSet<SlotId> {
    let mut slots: HashSet<_> = (0..kernel.slots.len())
        .filter(|&id| kernel.slots[id].is_argument)
        .collect();
    for block in &kernel.blocks {
        let others = block
            .instructions
            .iter()
            .filter(|each| !matches!(each.op, Op::Load(_)));
        let operands = others.flat_map(|each| &each.operands).copied();
        for slot in operands
            .chain(block.terminator.uses())
            .flat_map(|value| kernel.slot_of(value))
        {
            slots.remove(&slot);
        }
    }
    slots
}

/// For each block, whether a collective lies in it or can be reached from it.
fn blocks_before_collectives(kernel: &Function, graph: &Graph) -> Vec<bool> {
    let mut leads_there = vec![false; kernel.blocks.len()];
    let mut waiting: Vec<_> = graph.order.clone();
    waiting.retain(|&block| has_collective(&kernel.blocks[block]));
    while let Some(block) = waiting.pop() {
        if !std::mem::replace(&mut leads_there[block], true) {
            waiting.extend(&graph.predecessors[block]);
        }
    }
    leads_there
}
