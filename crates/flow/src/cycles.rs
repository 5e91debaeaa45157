//! The cycle forest, which covers irreducible control flow.
//!
//! This is the forest of Havlak, "Nesting of Reducible and Irreducible Loops" (1997), built as in
//! Ramalingam, "Identifying Loops in Almost Linear Time" (1999): an edge is held back until the
//! walk reaches the common ancestor of its ends, so that it is looked at once.

use alloc::{vec, vec::Vec};

use crate::NONE;
use crate::adjacency::Adjacency;
use crate::depth_first::{Step, depth_first};
use crate::graph::{Graph, Node};
use crate::loop_forest::{Loop, LoopForest, Membership};
use crate::union_find::UnionFind;

/// Every cycle of a graph's reachable part, with one entry or several, and how they nest.
///
/// The outermost cycles are the strongly connected components that have an edge. A cycle's header
/// is its first node in a depth-first search that takes successors in order, and its children are
/// the cycles that remain without that header. In a reducible graph these are the natural loops.
#[derive(Clone, Debug)]
pub struct Cycles<N>(LoopForest<N>);

impl<N: Node> Cycles<N> {
    /// Finds the cycles of `graph`.
    pub fn new(graph: &impl Graph<Node = N>) -> Self {
        let bound = graph.node_bound();
        // Nodes go by depth-first number, which starts at 1.
        let mut nodes = vec![graph.entry()];
        let (mut order, mut edges) = (Vec::with_capacity(bound), Vec::with_capacity(2 * bound));
        let mut path: Vec<u32> = Vec::new();
        let successors = |node| graph.successors(node);
        depth_first(bound, [graph.entry()], successors, |step| match step {
            Step::Enter { node, parent } => {
                edges.push((parent, (parent, nodes.len() as u32)));
                path.push(nodes.len() as u32);
                nodes.push(node);
            }
            Step::Revisit { from, to } => {
                let ancestors = path.partition_point(|&number| number <= to);
                edges.push((path[ancestors - 1], (from, to)));
            }
            Step::Leave(number) => {
                path.pop();
                order.push(nodes[number as usize]);
            }
        });
        order.reverse();
        let memberships = find_members(bound, &nodes, &Adjacency::new(nodes.len(), &edges));
        Self(LoopForest::new(graph, &order, &memberships))
    }

    /// All cycles, each followed by those inside it. Reverse this to visit inner cycles first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop<'_, N>> + ExactSizeIterator {
        self.0.iter()
    }

    /// The cycles that are inside no other.
    pub fn outermost(&self) -> impl Iterator<Item = Loop<'_, N>> {
        self.0.outermost()
    }

    /// The smallest cycle that holds `node`.
    pub fn innermost(&self, node: N) -> Option<Loop<'_, N>> {
        self.0.innermost(node)
    }

    /// How many cycles hold `node`.
    pub fn depth(&self, node: N) -> usize {
        self.innermost(node).map_or(0, Loop::depth)
    }

    /// The cycle with this [`Loop::index`].
    pub fn get(&self, index: usize) -> Option<Loop<'_, N>> {
        self.0.get(index)
    }

    /// Whether every cycle has one entry.
    pub fn is_reducible(&self) -> bool {
        self.iter().all(Loop::is_reducible)
    }
}

/// `edges` are grouped by the common ancestor of their ends in the depth-first tree.
fn find_members<N: Node>(
    bound: usize,
    nodes: &[N],
    edges: &Adjacency<(u32, u32)>,
) -> Vec<Membership> {
    let mut memberships = vec![Membership::OUTSIDE; bound];
    let mut collapsed = UnionFind::new(nodes.len());
    // Linked lists of the sources of the released edges into each collapsed node.
    let mut heads = vec![NONE; nodes.len()];
    let mut links: Vec<(u32, u32)> = Vec::with_capacity(edges.items().len());
    let mut pending = Vec::new();
    for (header, node) in nodes.iter().enumerate().skip(1).rev() {
        for &(from, to) in edges.get(header) {
            if to as usize == header {
                pending.push(from);
            } else {
                let head = &mut heads[collapsed.find(to as usize)];
                links.push((from, *head));
                *head = links.len() as u32 - 1;
            }
        }
        memberships[node.index()].is_header = !pending.is_empty();
        while let Some(member) = pending.pop() {
            let outermost = collapsed.find(member as usize);
            if outermost == header {
                continue;
            }
            collapsed.merge_into(outermost, header);
            memberships[nodes[outermost].index()].enclosing = node.index() as u32;
            let mut link = heads[outermost];
            while let Some(&(from, next)) = links.get(link as usize) {
                pending.push(from);
                link = next;
            }
        }
    }
    memberships
}
