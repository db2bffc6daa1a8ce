//! Control flow as a plain graph: its order, its dominators and its loops.
//!
//! Nothing here recurses, so a function's size cannot overflow the stack.

use super::{ENTRY, Function};
use std::ops::Range;

pub struct Graph {
    pub successors: Vec<Vec<usize>>,
    /// One for each edge from a node that can be reached.
    pub predecessors: Vec<Vec<usize>>,
    /// The nodes that can be reached, in reverse postorder. The entry is the first.
    pub order: Vec<usize>,
    /// Each node's position in that order.
    ranks: Vec<usize>,
}

impl Graph {
    pub fn of(function: &Function) -> Self {
        let mut successors = Vec::new();
        for block in &function.blocks {
            let edges = block.terminator.edges.iter();
            successors.push(edges.map(|edge| edge.target).collect());
        }
        Self::new(successors, ENTRY)
    }

    pub fn new(successors: Vec<Vec<usize>>, entry: usize) -> Self {
        let mut predecessors = vec![Vec::new(); successors.len()];
        let mut is_seen = vec![false; successors.len()];
        let mut order = Vec::new();
        is_seen[entry] = true;
        // Successors are taken from the last, which puts the first of them first in the order.
        let mut path = vec![(entry, successors[entry].iter().rev())];
        while let Some((node, rest)) = path.last_mut() {
            let node = *node;
            let Some(&next) = rest.next() else {
                order.push(node);
                path.pop();
                continue;
            };
            predecessors[next].push(node);
            if !std::mem::replace(&mut is_seen[next], true) {
                path.push((next, successors[next].iter().rev()));
            }
        }
        order.reverse();
        let mut ranks = vec![0; successors.len()];
        for (position, &node) in order.iter().enumerate() {
            ranks[node] = position;
        }
        // With the latest first, the search for a common dominator passes each node only once.
        for sources in &mut predecessors {
            sources.sort_unstable_by_key(|&from| std::cmp::Reverse(ranks[from]));
        }
        Self {
            successors,
            predecessors,
            order,
            ranks,
        }
    }

    /// The graph with each edge turned round, whose dominators are this one's post-dominators.
    pub fn reversed(&self, exit: usize) -> Self {
        Self::new(self.predecessors.clone(), exit)
    }

    /// This is the iteration of Cooper, Harvey and Kennedy.
    pub fn dominators(&self) -> Dominators {
        let rank = &self.ranks;
        let entry = self.order[0];
        let mut parents: Vec<Option<usize>> = vec![None; self.successors.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in &self.order[1..] {
                let common_ancestor = |mut left: usize, mut right: usize| {
                    while left != right {
                        if rank[left] > rank[right] {
                            left = parents[left].unwrap_or(entry);
                        } else {
                            right = parents[right].unwrap_or(entry);
                        }
                    }
                    left
                };
                let predecessors = self.predecessors[node].iter().copied();
                let parent = predecessors
                    .filter(|&from| from == entry || parents[from].is_some())
                    .reduce(common_ancestor);
                has_changed |= parents[node] != parent;
                parents[node] = parent;
            }
        }
        Dominators::from_parents(parents, &self.order)
    }

    /// Finds the loops as nested strongly connected components, so irreducible ones count too.
    pub fn loops(&self) -> Loops {
        self.loops_within(usize::MAX)
            .expect("nothing exceeds that limit")
    }

    /// The same, unless the sizes of all loops add up to more than this. That sum is the work.
    pub fn loops_within(&self, mut max_total_size: usize) -> Option<Loops> {
        let mut found = Loops {
            order: Vec::new(),
            loops: Vec::new(),
        };
        let mut is_candidate = vec![false; self.successors.len()];
        let rank = &self.ranks;
        let mut waiting = self.components(&self.order, &mut is_candidate);
        waiting.reverse();
        while let Some(mut component) = waiting.pop() {
            let header = component[0];
            if component.len() > 1 || self.successors[header].contains(&header) {
                max_total_size = max_total_size.checked_sub(component.len())?;
                let start = found.order.len();
                found.loops.push(start..start + component.len());
            }
            found.order.push(header);
            // Without its header, a loop falls apart into its inner loops and single nodes.
            component.sort_unstable_by_key(|&node| rank[node]);
            let inner = self.components(&component[1..], &mut is_candidate);
            waiting.extend(inner.into_iter().rev());
        }
        Some(found)
    }

    /// The components of some nodes, in topological order, by the second half of Kosaraju's
    /// algorithm. The nodes are in reverse postorder, and each component starts with its first.
    fn components(&self, nodes: &[usize], is_candidate: &mut [bool]) -> Vec<Vec<usize>> {
        for &node in nodes {
            is_candidate[node] = true;
        }
        let mut components = Vec::new();
        for &first in nodes {
            if !std::mem::take(&mut is_candidate[first]) {
                continue;
            }
            let mut component = vec![first];
            let mut visited = 0;
            while let Some(&node) = component.get(visited) {
                visited += 1;
                for &from in &self.predecessors[node] {
                    if std::mem::take(&mut is_candidate[from]) {
                        component.push(from);
                    }
                }
            }
            components.push(component);
        }
        components
    }
}

pub struct Dominators {
    parents: Vec<Option<usize>>,
    /// The numbers of each node's descendants in a preorder of the tree, starting with its own.
    subtrees: Vec<Range<usize>>,
}

impl Dominators {
    fn from_parents(parents: Vec<Option<usize>>, order: &[usize]) -> Self {
        let mut sizes = vec![1; parents.len()];
        for &node in order.iter().rev() {
            if let Some(parent) = parents[node] {
                sizes[parent] += sizes[node];
            }
        }
        let mut subtrees = vec![0..0; parents.len()];
        let mut next_free = vec![0; parents.len()];
        for &node in order {
            let mut start = 0;
            if let Some(parent) = parents[node] {
                start = next_free[parent];
                next_free[parent] += sizes[node];
            }
            subtrees[node] = start..start + sizes[node];
            next_free[node] = start + 1;
        }
        Self { parents, subtrees }
    }

    /// The immediate dominator. The entry has none, and neither has a node that is not reached.
    pub fn parent(&self, node: usize) -> Option<usize> {
        self.parents[node]
    }

    /// A node dominates itself.
    pub fn dominates(&self, above: usize, below: usize) -> bool {
        let below = &self.subtrees[below];
        !below.is_empty() && self.subtrees[above].contains(&below.start)
    }
}

pub struct Loops {
    /// Every edge leads forward in this order, or else to the header of a loop around its source.
    pub order: Vec<usize>,
    /// Each loop's part of the order, which starts with its header. Outer loops come first.
    pub loops: Vec<Range<usize>>,
}

impl Loops {
    /// Each node's position in the order.
    pub fn positions(&self, node_count: usize) -> Vec<usize> {
        let mut positions = vec![usize::MAX; node_count];
        for (position, &node) in self.order.iter().enumerate() {
            positions[node] = position;
        }
        positions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_graph(random: &mut fastrand::Rng) -> Graph {
        let nodes = random.usize(2..12);
        let mut successors = vec![Vec::new(); nodes];
        for targets in &mut successors {
            for _ in 0..random.usize(0..4) {
                targets.push(random.usize(1..nodes));
            }
        }
        Graph::new(successors, 0)
    }

    #[test]
    fn a_node_dominates_what_cannot_be_reached_without_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let graph = random_graph(&mut random);
            let dominators = graph.dominators();
            for &above in &graph.order {
                let mut cut = graph.successors.clone();
                cut[above].clear();
                let without = Graph::new(cut, 0).order;
                for &below in &graph.order {
                    let expected = below == above || !without.contains(&below);
                    assert_eq!(dominators.dominates(above, below), expected);
                }
            }
        }
    }

    #[test]
    fn only_edges_to_the_header_of_a_loop_lead_backward() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let graph = random_graph(&mut random);
            let found = graph.loops();
            let positions = found.positions(graph.successors.len());
            assert_eq!(found.order.len(), graph.order.len());
            for &from in &graph.order {
                for &to in &graph.successors[from] {
                    let repeats = |range: &Range<usize>| {
                        range.start == positions[to] && range.contains(&positions[from])
                    };
                    assert!(positions[to] > positions[from] || found.loops.iter().any(repeats));
                }
            }
        }
    }
}
