//! The natural loop forest.
//!
//! Headers are visited innermost first. A walk backwards from the latches finds the body, and
//! steps over each finished loop at once, as in Tarjan, "Testing Flow Graph Reducibility" (1974).

use alloc::{vec, vec::Vec};

use crate::Dominators;
use crate::adjacency::Adjacency;
use crate::graph::{Graph, Node};
use crate::loop_forest::{Loop, LoopForest, Membership};
use crate::union_find::UnionFind;

/// The natural loops of a graph, and how they nest.
///
/// A header is a node that dominates one of its predecessors, a latch. Its loop holds it and the
/// reachable nodes that reach a latch without going through it. A cycle with several entries is
/// not a natural loop; [`Cycles`](crate::Cycles) finds those too.
#[derive(Clone, Debug)]
pub struct Loops<N>(LoopForest<N>);

impl<N: Node> Loops<N> {
    /// Finds the loops of `graph`.
    pub fn new(graph: &impl Graph<Node = N>, dominators: &Dominators<N>) -> Self {
        let order = dominators.reverse_postorder();
        let predecessors = Adjacency::predecessors(graph, order.iter().copied());
        let mut memberships = vec![Membership::OUTSIDE; graph.node_bound()];
        let mut collapsed = UnionFind::new(graph.node_bound());
        let mut pending = Vec::new();
        for &header in order.iter().rev() {
            let is_latch = |&node: &N| dominators.dominates(header, node);
            pending.extend(predecessors.of(header).filter(is_latch));
            memberships[header.index()].is_header = !pending.is_empty();
            while let Some(node) = pending.pop() {
                let outermost = collapsed.find(node.index());
                if outermost != header.index() {
                    collapsed.merge_into(outermost, header.index());
                    memberships[outermost].enclosing = header.index() as u32;
                    pending.extend(predecessors.get(outermost));
                }
            }
        }
        Self(LoopForest::new(graph, order, &memberships))
    }

    /// All loops, each followed by those inside it. Reverse this to visit inner loops first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop<'_, N>> + ExactSizeIterator {
        self.0.iter()
    }

    /// The loops that are inside no other.
    pub fn outermost(&self) -> impl Iterator<Item = Loop<'_, N>> {
        self.0.outermost()
    }

    /// The smallest loop that holds `node`.
    pub fn innermost(&self, node: N) -> Option<Loop<'_, N>> {
        self.0.innermost(node)
    }

    /// How many loops hold `node`.
    pub fn depth(&self, node: N) -> usize {
        self.innermost(node).map_or(0, Loop::depth)
    }

    /// The loop with this [`Loop::index`].
    pub fn get(&self, index: usize) -> Option<Loop<'_, N>> {
        self.0.get(index)
    }
}
