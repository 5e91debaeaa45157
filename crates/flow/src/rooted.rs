//! The adapter for `petgraph`.

use petgraph::graph::{IndexType, NodeIndex};
use petgraph::visit::{IntoNeighbors, IntoNodeIdentifiers};

use crate::graph::{Graph, Node};

impl<Ix: IndexType> Node for NodeIndex<Ix> {
    fn index(self) -> usize {
        NodeIndex::index(self)
    }

    fn from_index(index: usize) -> Self {
        Self::new(index)
    }
}

/// A `petgraph` graph, or a view such as `Reversed`, together with an entry node.
///
/// ```
/// use passwright_flow::{Dominators, Rooted};
/// use petgraph::graph::{DiGraph, node_index};
///
/// let diamond = DiGraph::<(), ()>::from_edges([(0, 1), (0, 2), (1, 3), (2, 3)]);
/// let dominators = Dominators::new(&Rooted::new(&diamond, node_index(0)));
/// assert_eq!(dominators.immediate_dominator(node_index(3)), Some(node_index(0)));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rooted<G, N> {
    graph: G,
    entry: N,
    bound: usize,
}

impl<G: IntoNodeIdentifiers<NodeId = N>, N: Node> Rooted<G, N> {
    /// Views `graph` from `entry`, which must be one of its nodes.
    pub fn new(graph: G, entry: N) -> Self {
        // `NodeIndexable::node_bound` would not do: a `GraphMap`'s nodes are not its indices.
        let indices = graph.node_identifiers().map(Node::index);
        let bound = indices.fold(entry.index(), Ord::max) + 1;
        Self { graph, entry, bound }
    }
}

impl<G: IntoNodeIdentifiers<NodeId = N> + IntoNeighbors, N: Node> Graph for Rooted<G, N> {
    type Node = N;

    fn node_bound(&self) -> usize {
        self.bound
    }

    fn entry(&self) -> N {
        self.entry
    }

    fn successors(&self, node: N) -> impl Iterator<Item = N> {
        self.graph.neighbors(node)
    }

    fn nodes(&self) -> impl Iterator<Item = N> {
        self.graph.node_identifiers()
    }
}
