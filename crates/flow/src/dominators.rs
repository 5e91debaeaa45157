//! The dominator tree.

use crate::graph::{Graph, Node};
use crate::tree::Tree;

/// The dominator tree: `a` dominates `b` if every path from the entry to `b` goes through `a`.
///
/// The tree holds the nodes that the entry reaches. A node that was added to the graph later
/// counts as unreachable.
#[derive(Clone, Debug)]
pub struct Dominators<N> {
    pub(crate) tree: Tree<N>,
}

impl<N: Node> Dominators<N> {
    /// Computes the dominators of `graph`.
    pub fn new(graph: &impl Graph<Node = N>) -> Self {
        let successors = |node| graph.successors(node);
        Self { tree: Tree::new(graph.node_bound(), [graph.entry()], successors) }
    }

    /// The parent of `node` in the tree. The entry and unreachable nodes have none.
    pub fn immediate_dominator(&self, node: N) -> Option<N> {
        self.tree.parent(node)
    }

    /// Whether `a` dominates `b`, in constant time.
    ///
    /// A node dominates itself. No path leads to an unreachable `b`, so every node dominates it.
    pub fn dominates(&self, a: N, b: N) -> bool {
        self.tree.covers(a, b)
    }

    /// Whether `a` dominates `b` and is not `b`.
    pub fn strictly_dominates(&self, a: N, b: N) -> bool {
        a != b && self.dominates(a, b)
    }

    /// The deepest node that dominates both, in logarithmic time; `None` if either is unreachable.
    pub fn common_dominator(&self, a: N, b: N) -> Option<N> {
        self.tree.common_ancestor(a, b)
    }

    /// Whether a path leads from the entry to `node`.
    pub fn is_reachable(&self, node: N) -> bool {
        self.tree.position(node).is_some()
    }

    /// How many nodes strictly dominate `node`, if it is reachable.
    pub fn depth(&self, node: N) -> Option<usize> {
        self.tree.depth(node)
    }

    /// The nodes that `node` immediately dominates, in reverse postorder.
    pub fn children(&self, node: N) -> impl Iterator<Item = N> {
        self.tree.children(node)
    }

    /// The reachable nodes that `node` dominates, itself first. This is a part of
    /// [`preorder`](Self::preorder).
    pub fn subtree(&self, node: N) -> &[N] {
        &self.preorder()[self.tree.span(node)]
    }

    /// The reachable nodes in a preorder of the tree: each is followed by those that it dominates.
    pub fn preorder(&self) -> &[N] {
        self.tree.preorder()
    }

    /// Where `node` stands in [`preorder`](Self::preorder), if it is reachable.
    pub fn preorder_index(&self, node: N) -> Option<usize> {
        self.tree.position(node)
    }

    /// The reachable nodes in a reverse postorder of the graph: each comes before its successors,
    /// except along edges that close a cycle.
    pub fn reverse_postorder(&self) -> &[N] {
        self.tree.reverse_postorder()
    }
}
