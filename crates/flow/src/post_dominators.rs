//! The post-dominator tree.

use alloc::{vec, vec::Vec};

use crate::adjacency::Adjacency;
use crate::depth_first::reverse_postorder;
use crate::graph::{Graph, Node};
use crate::tree::Tree;

/// The post-dominator tree: `a` post-dominates `b` if every path from `b` to an exit goes
/// through `a`.
///
/// Every node is in the tree, whether or not the entry reaches it. The tree's root is a virtual
/// node after all [`exits`](Self::exits), which queries give as `None`.
///
/// # Infinite loops
///
/// In each cycle that no edge leaves, one node is treated as an exit too: the last one found by a
/// depth-first search that starts at the cycle's first node in layout order and tries successors
/// from last in layout to first. For a simple loop that is its latch.
#[derive(Clone, Debug)]
pub struct PostDominators<N> {
    pub(crate) tree: Tree<N>,
    exits: Vec<N>,
}

impl<N: Node> PostDominators<N> {
    /// Computes the post-dominators of `graph`.
    pub fn new(graph: &impl Graph<Node = N>) -> Self {
        let predecessors = Adjacency::predecessors(graph, graph.nodes());
        let build = |exits: &[N]| {
            Tree::new(graph.node_bound(), exits.iter().copied(), |node| predecessors.of(node))
        };
        let is_exit = |&node: &N| graph.successors(node).next().is_none();
        let mut exits: Vec<N> = graph.nodes().filter(is_exit).collect();
        let mut tree = build(&exits);
        let is_stuck = |&node: &N| tree.position(node).is_none();
        let stuck: Vec<N> = graph.nodes().filter(is_stuck).collect();
        if !stuck.is_empty() {
            exits.extend(exits_of_infinite_loops(graph, &predecessors, &stuck));
            tree = build(&exits);
        }
        Self { tree, exits }
    }

    /// The parent of `node` in the tree, or `None` if that is the virtual exit.
    pub fn immediate_post_dominator(&self, node: N) -> Option<N> {
        self.tree.parent(node)
    }

    /// Whether `a` post-dominates `b`, in constant time. A node post-dominates itself.
    pub fn post_dominates(&self, a: N, b: N) -> bool {
        self.tree.covers(a, b)
    }

    /// Whether `a` post-dominates `b` and is not `b`.
    pub fn strictly_post_dominates(&self, a: N, b: N) -> bool {
        a != b && self.post_dominates(a, b)
    }

    /// The nearest node that post-dominates both, in logarithmic time.
    pub fn common_post_dominator(&self, a: N, b: N) -> Option<N> {
        self.tree.common_ancestor(a, b)
    }

    /// The nodes without successors, in layout order, and then one node of each infinite loop.
    pub fn exits(&self) -> &[N] {
        &self.exits
    }

    /// The children of the virtual exit: the nodes that no other node post-dominates.
    pub fn roots(&self) -> impl Iterator<Item = N> {
        self.tree.roots()
    }

    /// The nodes that `node` immediately post-dominates.
    pub fn children(&self, node: N) -> impl Iterator<Item = N> {
        self.tree.children(node)
    }

    /// All nodes in a preorder of the tree: each is followed by those that it post-dominates.
    pub fn preorder(&self) -> &[N] {
        self.tree.preorder()
    }
}

/// Picks a node in each strongly connected component of `stuck` that no edge leaves.
fn exits_of_infinite_loops<N: Node>(
    graph: &impl Graph<Node = N>,
    predecessors: &Adjacency<N>,
    stuck: &[N],
) -> Vec<N> {
    let bound = graph.node_bound();
    let mut layout = vec![0; bound];
    for (rank, node) in stuck.iter().enumerate() {
        layout[node.index()] = rank;
    }
    let mut reaches_exit = vec![false; bound];
    let (mut in_component, mut searched) = (reaches_exit.clone(), reaches_exit.clone());
    let mut exits = Vec::new();
    // As in Kosaraju's algorithm, this order meets a component before those that lead to it.
    for node in reverse_postorder(bound, stuck.iter().copied(), |node| predecessors.of(node)) {
        let is_stuck = stuck[layout[node.index()]] == node;
        if !is_stuck || reaches_exit[node.index()] {
            continue;
        }
        flood(node, &mut reaches_exit, |node| predecessors.of(node));
        let component = flood(node, &mut in_component, |node| graph.successors(node));
        let first = component.into_iter().min_by_key(|n| layout[n.index()]);
        let found = flood(first.unwrap_or(node), &mut searched, |node| {
            let mut successors: Vec<N> = graph.successors(node).collect();
            successors.sort_by_key(|successor| layout[successor.index()]);
            successors.into_iter()
        });
        exits.extend(found.last());
    }
    exits
}

/// Marks and lists the unmarked nodes that `start` reaches, depth first and last successor first.
fn flood<N: Node, I: Iterator<Item = N>>(
    start: N,
    marked: &mut [bool],
    successors: impl Fn(N) -> I,
) -> Vec<N> {
    let (mut pending, mut found) = (vec![start], Vec::new());
    while let Some(node) = pending.pop() {
        if !core::mem::replace(&mut marked[node.index()], true) {
            found.push(node);
            pending.extend(successors(node));
        }
    }
    found
}
