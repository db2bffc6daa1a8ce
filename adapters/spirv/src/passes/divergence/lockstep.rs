//! Rebuilds a kernel so that its lanes stay together through the regions in which they would part.
//!
//! In such a region each lane notes the node that it wants next. All lanes then pass the nodes in
//! an order in which only loops lead backward, and enter one if any lane wants it. Elsewhere the
//! branches stay as they are, so that a uniform loop can still be unrolled.
//!
//! A value that is used outside its sealed node lives in a slot, which only active lanes write.
//! Promotion turns the slots into values again afterwards.

use super::regions::{Node, Region, RegionId, Regions, WHOLE_KERNEL, has_collective};
use super::uniformity::Uniformity;
use crate::ir::*;
use crate::{Options, Result};
use std::collections::{BTreeSet, HashMap};

/// Whether a lane is active. There is none where every lane that gets there is.
type Active = Option<Value>;

/// A value in a slot.
#[derive(Clone, Copy)]
struct Cell {
    address: Value,
    ty: Type,
}

/// Where the lanes of a region want to go.
struct Routes {
    /// The index of each node, by its entry block. The region's exit has the one after the last.
    indices: HashMap<BlockId, usize>,
    /// The index that a lane wants next. An inactive lane has that of the entry, which is past.
    next: Cell,
    /// The arguments that a lane has for each index.
    arguments: Vec<Vec<Cell>>,
}

struct Lockstep<'a> {
    old: &'a Function,
    regions: &'a Regions,
    uniformity: &'a Uniformity<'a>,
    /// Added to the index that a lane wants before it is compared.
    zero: Value,
    builder: Builder<'a>,
    copies: HashMap<Value, Value>,
    crossing: BTreeSet<Value>,
    cells: HashMap<Value, Cell>,
}

pub fn rebuild(
    old: &Function,
    regions: &Regions,
    uniformity: &Uniformity,
    options: Options,
) -> Result<Function> {
    let mut crossing = BTreeSet::new();
    for (id, block) in old.blocks.iter().enumerate() {
        let operands = block
            .instructions
            .iter()
            .flat_map(|each| &each.operands)
            .copied();
        let uses = operands.chain(block.terminator.uses());
        crossing.extend(uses.filter(|&value| uniformity.crosses_a_seal(value, id)));
    }
    // The new kernel keeps the old one's parameters, slots and constants.
    let mut new = old.clone();
    let parameters = old.blocks[ENTRY].parameters.clone();
    new.blocks = vec![Block::default()];
    new.blocks[ENTRY].parameters = parameters.clone();
    let mut builder = Builder::new(&mut new);
    let zero = opaque_zero(&mut builder, options);
    let mut lockstep = Lockstep {
        old,
        regions,
        uniformity,
        zero,
        builder,
        copies: HashMap::new(),
        crossing,
        cells: HashMap::new(),
    };
    lockstep.region(WHOLE_KERNEL, parameters, None);
    lockstep.builder.terminate(Terminator::leave(Vec::new()));
    ensure!(
        !lockstep.builder.has_misfit,
        "the operands of a collective do not fit"
    );
    Ok(new)
}

/// A zero that an OpenCL compiler cannot see through. One that can follow the indices threads jumps
/// through the tests of them, and Intel's CPU driver vectorises the result wrongly.
fn opaque_zero(builder: &mut Builder, options: Options) -> Value {
    if options.is_cuda() {
        return builder.constant(U32, 0);
    }
    let dimensions = builder.built_in(BuiltIn::Dimensions, U32);
    builder.integer_with(IntegerOp::ShiftRight, dimensions, 2)
}

impl Lockstep<'_> {
    /// Appends a region, and returns the arguments for its exit.
    fn region(&mut self, id: RegionId, arguments: Vec<Value>, active: Active) -> Vec<Value> {
        let region = &self.regions.all[id];
        if let Some(active) = active.filter(|_| !region.has_collective) {
            let skipped = self.builder.enter_if(active);
            let results = self.with_its_branches(region, arguments, None);
            self.builder.end_if(skipped, results)
        } else if self.uniformity.lanes_may_part(id)
            && (region.has_sub_group_op || active.is_some())
        {
            self.in_lockstep(region, arguments, active)
        } else {
            self.with_its_branches(region, arguments, active)
        }
    }

    fn with_its_branches(
        &mut self,
        region: &Region,
        arguments: Vec<Value>,
        active: Active,
    ) -> Vec<Value> {
        let mut labels = HashMap::new();
        let entries = region.nodes.iter().map(|&node| self.regions.entry_of(node));
        for old in entries.chain([region.exit]) {
            labels.insert(
                old,
                self.builder
                    .function
                    .add_block(&self.old.parameter_types(old)),
            );
        }
        self.builder.jump(labels[&region.entry], arguments);
        for &node in &region.nodes {
            let entry = self.regions.entry_of(node);
            let parameters = self.builder.enter(labels[&entry]);
            // A loop's hint may be in a block that starts an inner region.
            self.builder.function.blocks[labels[&entry]].unroll = self.old.blocks[entry].unroll;
            let mut terminator = self.node(node, parameters, active);
            if terminator.kind == Exit::Unreachable && active.is_some() {
                self.end_lanes(active);
                let arguments = self.builder.zeros(&self.old.parameter_types(region.exit));
                terminator = Terminator::jump(Edge {
                    target: region.exit,
                    arguments,
                });
            }
            for edge in &mut terminator.edges {
                edge.target = labels[&edge.target];
            }
            self.builder.terminate(terminator);
        }
        self.builder.enter(labels[&region.exit])
    }

    fn in_lockstep(
        &mut self,
        region: &Region,
        arguments: Vec<Value>,
        active: Active,
    ) -> Vec<Value> {
        if active.is_none() {
            self.add_cells(region);
        }
        let routes = self.routes(region);
        let first = self.node(region.nodes[0], arguments, active);
        self.note_routes(&routes, first, active);

        let found = self.graph_of(region, &routes).loops();
        let mut open_loops = Vec::new();
        for (position, &index) in found.order.iter().enumerate().skip(1) {
            if let Some(body) = found.loops.iter().find(|body| body.start == position) {
                let header = self.builder.function.add_block(&[]);
                self.builder.jump(header, Vec::new());
                self.builder.block = header;
                open_loops.push((body.end, index, header));
            }
            self.enter_if_wanted(&routes, index, region.nodes[index]);
            while let Some((_, first_index, header)) =
                open_loops.pop_if(|open| open.0 == position + 1)
            {
                let repeats = self.wants(&routes, first_index);
                let any_repeats = self.any(repeats);
                let after = self.builder.function.add_block(&[]);
                self.builder
                    .branch(any_repeats, Edge::to(header), Edge::to(after));
                self.builder.block = after;
            }
        }
        self.read_all(&routes.arguments[region.nodes.len()])
    }

    /// Gives a cell to each value of a region that needs one. They start anew each time that all
    /// lanes enter the region, so that no register holds them in between.
    fn add_cells(&mut self, region: &Region) {
        for value in self.crossing.clone() {
            let number = self
                .uniformity
                .defining_block(value)
                .map(|block| self.regions.numbers[block]);
            if number.is_some_and(|number| region.span.contains(&number)) {
                let cell = self.new_cell(self.old.ty(value));
                self.cells.insert(value, cell);
            }
        }
    }

    fn routes(&mut self, region: &Region) -> Routes {
        let mut routes = Routes {
            indices: HashMap::new(),
            next: self.new_cell(U32),
            arguments: Vec::new(),
        };
        let entries = region.nodes.iter().map(|&node| self.regions.entry_of(node));
        for (index, block) in entries.chain([region.exit]).enumerate() {
            routes.indices.insert(block, index);
            let types = self.old.parameter_types(block).into_iter();
            routes
                .arguments
                .push(types.map(|ty| self.new_cell(ty)).collect());
        }
        routes
    }

    /// The graph of a region's nodes, without its exit.
    fn graph_of(&self, region: &Region, routes: &Routes) -> Graph {
        let mut successors = Vec::new();
        for &node in &region.nodes {
            let targets = match node {
                Node::Block(block) => &self.regions.graph.successors[block][..],
                Node::Region(inner) => &[self.regions.all[inner].exit],
            };
            let inside = targets.iter().filter(|&&target| target != region.exit);
            successors.push(inside.map(|target| routes.indices[target]).collect());
        }
        Graph::new(successors, 0)
    }

    fn enter_if_wanted(&mut self, routes: &Routes, index: usize, node: Node) {
        let needs_all_lanes = match node {
            Node::Block(block) => has_collective(&self.old.blocks[block]),
            Node::Region(inner) => self.regions.all[inner].has_collective,
        };
        let wants = self.wants(routes, index);
        let active = needs_all_lanes.then_some(wants);
        let enters = if needs_all_lanes {
            self.any(wants)
        } else {
            wants
        };
        let skipped = self.builder.enter_if(enters);
        let arguments = self.read_all(&routes.arguments[index]);
        let terminator = self.node(node, arguments, active);
        self.note_routes(routes, terminator, active);
        self.builder.end_if(skipped, Vec::new());
    }

    fn wants(&mut self, routes: &Routes, index: usize) -> Value {
        let next = self.read(routes.next);
        let next = self.builder.integer(IntegerOp::Add, next, self.zero);
        self.builder
            .compare_with(Comparison::Equal, next, index as u64)
    }

    fn any(&mut self, holds: Value) -> Value {
        self.builder
            .combine(Group::SubGroup, Combiner::Or, Scan::Reduce, holds)
    }

    /// Notes where each active lane would go, in place of going there.
    fn note_routes(&mut self, routes: &Routes, terminator: Terminator, active: Active) {
        if terminator.kind == Exit::Unreachable {
            return self.end_lanes(active);
        }
        let mut undecided = active.unwrap_or_else(|| self.builder.constant(Type::Bool, 1));
        for (position, edge) in terminator.edges.into_iter().enumerate() {
            let matches = match &terminator.kind {
                Exit::Branch if position == 0 => terminator.operands[0],
                Exit::Switch(numbers) if position < numbers.len() => self.builder.compare_with(
                    Comparison::Equal,
                    terminator.operands[0],
                    numbers[position],
                ),
                _ => self.builder.constant(Type::Bool, 1),
            };
            let takes = self.builder.integer(IntegerOp::And, undecided, matches);
            undecided = self.builder.integer(IntegerOp::Xor, undecided, takes);

            let index = routes.indices[&edge.target];
            let next = self.builder.constant(U32, index as u64);
            self.write(routes.next, next, Some(takes));
            for (&cell, argument) in routes.arguments[index].iter().zip(edge.arguments) {
                self.write(cell, argument, Some(takes));
            }
        }
    }

    /// The active lanes have come to code that cannot be reached, and the others go on.
    fn end_lanes(&mut self, active: Active) {
        let ends = active.unwrap_or_else(|| self.builder.constant(Type::Bool, 1));
        self.builder.block = self.builder.enter_if(ends);
    }

    /// Appends a node, and returns how it ends, with the old kernel's blocks as its targets.
    fn node(&mut self, node: Node, arguments: Vec<Value>, active: Active) -> Terminator {
        let id = match node {
            Node::Block(id) => id,
            Node::Region(inner) => {
                return Terminator::jump(Edge {
                    target: self.regions.all[inner].exit,
                    arguments: self.region(inner, arguments, active),
                });
            }
        };
        let block = &self.old.blocks[id];
        self.define(&block.parameters, arguments, active);
        let is_collective = |instruction: &Instruction| instruction.op.group().is_some();
        for run in block
            .instructions
            .chunk_by(|first, second| is_collective(first) == is_collective(second))
        {
            match active {
                Some(active) if !is_collective(&run[0]) => self.for_active_lanes(run, id, active),
                _ => run
                    .iter()
                    .for_each(|instruction| self.copy(instruction, id, active)),
            }
        }
        let mut terminator = block.terminator.clone();
        for used in terminator.uses_mut() {
            *used = self.operand(*used, id);
        }
        terminator
    }

    /// Appends instructions that are not collectives. Every lane computes the uniform values.
    fn for_active_lanes(&mut self, run: &[Instruction], block: BlockId, active: Value) {
        let is_uniform = |instruction: &&Instruction| {
            instruction.op.is_pure() && self.uniformity.is_uniform(instruction.results[0])
        };
        let (uniform, others): (Vec<_>, Vec<_>) = run.iter().partition(is_uniform);
        for instruction in uniform {
            self.copy(instruction, block, Some(active));
        }
        // An inactive lane's operands mean nothing, which only a division cannot bear.
        let is_harmless = |instruction: &&Instruction| match instruction.op {
            Op::Integer(op) => !op.divides(),
            ref other => other.is_pure(),
        };
        if others.iter().all(is_harmless) {
            return others
                .iter()
                .for_each(|instruction| self.copy(instruction, block, Some(active)));
        }
        let skipped = self.builder.enter_if(active);
        let mut defined: Vec<Value> = Vec::new();
        for instruction in others {
            self.copy(instruction, block, None);
            defined.extend(&instruction.results);
        }
        let inside = defined.iter().map(|old| self.copies[old]).collect();
        let after = self.builder.end_if(skipped, inside);
        self.copies.extend(defined.into_iter().zip(after));
    }

    /// Appends an instruction that all lanes which get here run.
    fn copy(&mut self, instruction: &Instruction, block: BlockId, active: Active) {
        self.builder.line = instruction.line;
        let operands = instruction.operands.iter();
        let mut operands: Vec<_> = operands.map(|&old| self.operand(old, block)).collect();
        let mut op = instruction.op.clone();
        match (&mut op, active) {
            (Op::Combine(..), Some(active)) => {
                operands[0] = self.builder.select(active, operands[0], operands[1])
            }
            (Op::Ballot { .. }, Some(active)) => {
                operands[0] = self.builder.integer(IntegerOp::And, active, operands[0]);
            }
            // The module's promise about overflow does not cover inactive lanes.
            (Op::Integer(integer), Some(_))
                if !self.uniformity.is_uniform(instruction.results[0]) =>
            {
                *integer = integer.wrapping();
            }
            (Op::Offset { is_in_bounds, .. }, Some(_)) => *is_in_bounds = false,
            _ => {}
        }
        let results = self
            .builder
            .emit(op, &operands, &self.old.types_of(&instruction.results));
        self.define(&instruction.results, results, active);
    }

    fn define(&mut self, old: &[Value], new: Vec<Value>, active: Active) {
        for (&old, new) in old.iter().zip(new) {
            self.copies.insert(old, new);
            if let Some(&cell) = self.cells.get(&old) {
                self.write(cell, new, active);
            }
        }
    }

    fn operand(&mut self, old: Value, user: BlockId) -> Value {
        match self.cells.get(&old) {
            Some(&cell) if self.uniformity.crosses_a_seal(old, user) => self.read(cell),
            _ => self.copies.get(&old).copied().unwrap_or(old),
        }
    }

    /// It starts as zero.
    fn new_cell(&mut self, ty: Type) -> Cell {
        let address = self.builder.slot(8, 8);
        let cell = Cell { address, ty };
        let zero = self.builder.constant(ty, 0);
        self.write(cell, zero, None);
        cell
    }

    fn read(&mut self, cell: Cell) -> Value {
        self.builder
            .load(cell.address, 0, cell.ty, Access::aligned(8))
    }

    fn read_all(&mut self, cells: &[Cell]) -> Vec<Value> {
        cells.iter().map(|&cell| self.read(cell)).collect()
    }

    fn write(&mut self, cell: Cell, mut value: Value, active: Active) {
        if let Some(active) = active {
            let old = self.read(cell);
            value = self.builder.select(active, value, old);
        }
        self.builder
            .store(cell.address, 0, value, Access::aligned(8));
    }
}
