//! Divides a kernel into nested regions, each of which has one way in and one way out.
//!
//! A region is a branch with all that lies before its ways join again, or a loop with its
//! preheader. Blocks that fit no region of their own stay in the one around them, so any control
//! flow has a division, if only a flat one.

use crate::Result;
use crate::budget::Budget;
use crate::ir::*;
use std::collections::HashMap;
use std::ops::Range;

/// Deeper control flow stays flat, so that recursion over regions is bounded.
const MAX_DEPTH: usize = 48;

/// An index into [`Regions::all`].
pub type RegionId = usize;
pub const WHOLE_KERNEL: RegionId = 0;

#[derive(Clone, Copy)]
pub enum Node {
    Block(BlockId),
    Region(RegionId),
}

#[derive(Default)]
pub struct Region {
    /// No edge inside the region leads here.
    pub entry: BlockId,
    /// Every edge out of the region leads here. It is not part of the region.
    pub exit: BlockId,
    /// The first is the entry block, and a node comes after those that dominate it.
    pub nodes: Vec<Node>,
    /// The numbers of its blocks.
    pub span: Range<usize>,
    pub has_collective: bool,
    pub has_sub_group_op: bool,
}

pub struct Regions {
    /// A region comes before those inside it.
    pub all: Vec<Region>,
    /// Each block's number. The blocks of a region have consecutive ones.
    pub numbers: Vec<usize>,
    pub graph: Graph,
}

impl Regions {
    /// This first gives the kernel an empty entry, one block that returns, and each loop a preheader.
    pub fn find(kernel: &mut Function, budget: &Budget) -> Result<Self> {
        empty_the_entry(kernel);
        let exit = join_returns(kernel);
        add_preheaders(kernel);
        let graph = Graph::of(kernel);
        let loops = graph.loops();
        let positions = loops.positions(kernel.blocks.len());
        let mut finder = Finder {
            kernel,
            graph: &graph,
            post_dominators: graph.reversed(exit).dominators(),
            loops: loops
                .loops
                .iter()
                .map(|range| (loops.order[range.start], range.clone()))
                .collect(),
            positions,
            owners: vec![WHOLE_KERNEL; kernel.blocks.len()],
            numbers: vec![usize::MAX; kernel.blocks.len()],
            numbered: 0,
            regions: vec![Region::default()],
            budget,
        };
        finder.owners[exit] = RegionId::MAX;
        let blocks: Vec<_> = loops
            .order
            .iter()
            .copied()
            .filter(|&block| block != exit)
            .collect();
        finder.divide(WHOLE_KERNEL, &blocks, exit, 0)?;
        Ok(Self {
            all: finder.regions,
            numbers: finder.numbers,
            graph,
        })
    }

    pub fn entry_of(&self, node: Node) -> BlockId {
        match node {
            Node::Block(block) => block,
            Node::Region(id) => self.all[id].entry,
        }
    }

    pub fn span_of(&self, node: Node) -> Range<usize> {
        match node {
            Node::Block(block) => self.numbers[block]..self.numbers[block] + 1,
            Node::Region(id) => self.all[id].span.clone(),
        }
    }
}

pub fn has_collective(block: &Block) -> bool {
    block
        .instructions
        .iter()
        .any(|each| each.op.group().is_some())
}

/// A region's entry cannot start an inner one, so the kernel's must not be the block of a branch.
fn empty_the_entry(kernel: &mut Function) {
    let first = kernel.add_block(&[]);
    let entry = &mut kernel.blocks[ENTRY];
    let instructions = std::mem::take(&mut entry.instructions);
    let terminator = std::mem::replace(&mut entry.terminator, Terminator::jump(Edge::to(first)));
    kernel.blocks[first].instructions = instructions;
    kernel.blocks[first].terminator = terminator;
}

fn join_returns(kernel: &mut Function) -> BlockId {
    let exit = kernel.add_block(&[]);
    for block in kernel
        .blocks
        .iter_mut()
        .filter(|block| block.terminator.kind == Exit::Return)
    {
        block.terminator = Terminator::jump(Edge::to(exit));
    }
    kernel.blocks[exit].terminator.kind = Exit::Return;
    exit
}

fn add_preheaders(kernel: &mut Function) {
    let graph = Graph::of(kernel);
    let found = graph.loops();
    let positions = found.positions(kernel.blocks.len());
    for range in &found.loops {
        let header = found.order[range.start];
        let mut outside = graph.predecessors[header].clone();
        outside.retain(|&from| !range.contains(&positions[from]));
        // With one way in, the loop's first values move into the preheader, and so into its region.
        let types = if outside.len() == 1 {
            Vec::new()
        } else {
            kernel.parameter_types(header)
        };
        let preheader = kernel.add_block(&types);
        let mut arguments = kernel.blocks[preheader].parameters.clone();
        for &from in &outside {
            let edges = kernel.blocks[from].terminator.edges.iter_mut();
            for edge in edges.filter(|edge| edge.target == header) {
                edge.target = preheader;
                if outside.len() == 1 {
                    arguments = std::mem::take(&mut edge.arguments);
                }
            }
        }
        kernel.blocks[preheader].terminator = Terminator::jump(Edge {
            target: header,
            arguments,
        });
    }
}

struct Finder<'a> {
    kernel: &'a Function,
    graph: &'a Graph,
    post_dominators: Dominators,
    /// The positions of each loop's blocks, by its header.
    loops: HashMap<BlockId, Range<usize>>,
    positions: Vec<usize>,
    /// The innermost region so far that each block lies in.
    owners: Vec<RegionId>,
    numbers: Vec<usize>,
    numbered: usize,
    regions: Vec<Region>,
    budget: &'a Budget,
}

impl Finder<'_> {
    /// Fills in a region. Its blocks are in the order of their positions, so the entry is the first.
    fn divide(&mut self, id: RegionId, blocks: &[BlockId], exit: BlockId, depth: usize) -> Result {
        let first_number = self.numbered;
        let mut nodes = Vec::new();
        for &block in blocks {
            if self.owners[block] != id {
                continue;
            }
            let may_start_one = block != blocks[0] && depth < MAX_DEPTH;
            if let Some(inner_exit) = self.join_after(block).filter(|_| may_start_one)
                && let Some(inner_blocks) = self.claim(id, block, inner_exit)?
            {
                let inner = self.regions.len();
                self.regions.push(Region::default());
                self.divide(inner, &inner_blocks, inner_exit, depth + 1)?;
                nodes.push(Node::Region(inner));
            } else {
                self.numbers[block] = self.numbered;
                self.numbered += 1;
                nodes.push(Node::Block(block));
            }
        }
        let instructions = blocks
            .iter()
            .flat_map(|&block| &self.kernel.blocks[block].instructions);
        let groups: Vec<_> = instructions.filter_map(|each| each.op.group()).collect();
        self.regions[id] = Region {
            entry: blocks[0],
            exit,
            nodes,
            span: first_number..self.numbered,
            has_collective: !groups.is_empty(),
            has_sub_group_op: groups.contains(&Group::SubGroup),
        };
        Ok(())
    }

    /// Where the ways join that part at a branch, or in the loop after a preheader.
    fn join_after(&self, block: BlockId) -> Option<BlockId> {
        let [next] = self.graph.successors[block][..] else {
            return self.post_dominators.parent(block);
        };
        let body = self
            .loops
            .get(&next)
            .filter(|body| !body.contains(&self.positions[block]))?;
        let mut later =
            std::iter::successors(Some(next), |&each| self.post_dominators.parent(each));
        later.find(|&each| !body.contains(&self.positions[each]))
    }

    /// Gives the blocks from `entry` up to `exit` to the next new region and returns them in order,
    /// if they all belong to `outer` and have no other way in.
    fn claim(
        &mut self,
        outer: RegionId,
        entry: BlockId,
        exit: BlockId,
    ) -> Result<Option<Vec<BlockId>>> {
        let inner = self.regions.len();
        let mut blocks = vec![entry];
        self.owners[entry] = inner;
        let mut is_closed = true;
        let mut visited = 0;
        while is_closed && let Some(&block) = blocks.get(visited) {
            visited += 1;
            for &next in self.graph.successors[block]
                .iter()
                .filter(|&&next| next != exit)
            {
                let is_later = self.positions[next] > self.positions[entry];
                is_closed &= is_later && [outer, inner].contains(&self.owners[next]);
                if is_closed && std::mem::replace(&mut self.owners[next], inner) == outer {
                    blocks.push(next);
                }
            }
        }
        self.budget.spend_bytes(blocks.len())?;
        let mut sources = blocks[1..]
            .iter()
            .flat_map(|&block| &self.graph.predecessors[block]);
        if is_closed && sources.all(|&from| self.owners[from] == inner) {
            blocks.sort_unstable_by_key(|&block| self.positions[block]);
            return Ok(Some(blocks));
        }
        for block in blocks {
            self.owners[block] = outer;
        }
        Ok(None)
    }
}
