//! Dominance frontiers and control dependence, in linear space.
//!
//! All frontiers together can be quadratic, so none is stored. Instead the edges are sorted by
//! their source's position in a preorder of the tree, which makes those that leave the subtree of
//! `x` a range. An edge to `y` puts `y` in the frontier of `x` if `x` comes after the immediate
//! dominator of `y`, and is the first edge to do so if `x` also comes after the source of the
//! previous edge to `y`. Each edge gets that one threshold as its key, and a tree of minima finds
//! the edges that pass it.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use crate::adjacency::Adjacency;
use crate::graph::{Graph, Node, edges_from};
use crate::min_tree::MinTree;
use crate::tree::Tree;
use crate::{Dominators, PostDominators};

/// Dominance frontiers, or their mirror image, control dependence.
///
/// Building takes linear time and space, and a query takes logarithmic time for each node of its
/// answer. [`search`](Self::search) gives iterated frontiers.
#[derive(Clone, Debug)]
pub struct Frontiers<N> {
    /// By node index.
    subtrees: Vec<Subtree>,
    /// By edge.
    targets: Vec<N>,
    /// By edge: the first position in the tree's preorder for which the edge counts.
    keys: MinTree,
}

#[derive(Clone, Copy, Debug, Default)]
struct Subtree {
    position: u32,
    first_edge: u32,
    end_edge: u32,
}

impl<N: Node> Frontiers<N> {
    /// Dominance frontiers: `y` is in the frontier of `x` if `x` dominates a predecessor of `y`
    /// and does not strictly dominate `y`. Unreachable nodes take no part.
    pub fn new(graph: &impl Graph<Node = N>, dominators: &Dominators<N>) -> Self {
        let edges = edges_from(graph, dominators.preorder().iter().copied());
        Self::from_edges(graph.node_bound(), &dominators.tree, edges)
    }

    /// Post-dominance frontiers: `y` is in the frontier of `x` if `x` is control dependent on `y`.
    /// That is, one edge from `y` makes `x` certain to run, and another may avoid it.
    #[doc(alias = "reverse", alias = "post_dominance")]
    pub fn control_dependence(
        graph: &impl Graph<Node = N>,
        post_dominators: &PostDominators<N>,
    ) -> Self {
        let edges = edges_from(graph, graph.nodes()).map(|(from, to)| (to, from));
        Self::from_edges(graph.node_bound(), &post_dominators.tree, edges)
    }

    fn from_edges(bound: usize, tree: &Tree<N>, edges: impl Iterator<Item = (N, N)>) -> Self {
        let position = |node| tree.span(node).start as u32;
        let joins: Vec<(u32, N)> = edges
            .filter(|&(from, to)| tree.parent(to) != Some(from))
            .map(|(from, to)| (position(from), to))
            .collect();
        let joins = Adjacency::new(tree.preorder().len(), &joins);
        let mut subtrees = vec![Subtree::default(); bound];
        let mut after_last_source = vec![0; bound];
        let mut keys = Vec::with_capacity(joins.items().len());
        for (source, &node) in tree.preorder().iter().enumerate() {
            subtrees[node.index()] = Subtree {
                position: source as u32,
                first_edge: joins.start(source) as u32,
                end_edge: joins.start(tree.span(node).end) as u32,
            };
            for &target in joins.get(source) {
                let after_parent = tree.parent(target).map_or(0, |up| position(up) + 1);
                keys.push(after_parent.max(after_last_source[target.index()]));
                after_last_source[target.index()] = source as u32 + 1;
            }
        }
        Self { subtrees, targets: joins.items().to_vec(), keys: MinTree::new(keys.into_iter()) }
    }

    /// The frontier of `node`, without repeats.
    pub fn of(&self, node: N) -> impl Iterator<Item = N> {
        let (edges, limit) = self.query(node);
        let found = self.keys.all_below(edges, limit);
        found.map(|edge| self.targets[edge])
    }

    /// Scratch space for the frontiers of sets. It takes linear time to make, so make one and use
    /// it for all queries.
    pub fn search(&self) -> FrontierSearch<'_, N> {
        FrontierSearch {
            frontiers: self,
            keys: self.keys.clone(),
            used_edges: Vec::new(),
            seen: vec![false; self.subtrees.len()],
            found: Vec::new(),
        }
    }

    fn query(&self, node: N) -> (Range<usize>, u32) {
        let subtree = self.subtrees.get(node.index()).copied().unwrap_or_default();
        let edges = subtree.first_edge as usize..subtree.end_edge as usize;
        (edges, subtree.position + 1)
    }
}

/// Finds the frontiers of sets of nodes, at a cost that depends on the answer and not on the size
/// of the graph: logarithmic for each node given, and at worst for each edge into a node found.
#[derive(Clone, Debug)]
pub struct FrontierSearch<'a, N> {
    frontiers: &'a Frontiers<N>,
    /// The keys, less those of `used_edges`.
    keys: MinTree,
    used_edges: Vec<u32>,
    /// By node index: whether the node is the target of a used edge.
    seen: Vec<bool>,
    found: Vec<N>,
}

impl<N: Node> FrontierSearch<'_, N> {
    /// The iterated frontier of `nodes`, without repeats: where a variable that is assigned in
    /// `nodes` needs phis. It starts with [`clear`](Self::clear).
    pub fn iterated(&mut self, nodes: impl IntoIterator<Item = N>) -> &[N] {
        self.iterated_where(nodes, |_| true)
    }

    /// Like [`iterated`](Self::iterated), but a node for which `keep` is false is neither reported
    /// nor followed. With "the variable is live on entry" this gives pruned SSA form. `keep` is
    /// asked at most once about each node, and only about nodes in a frontier.
    pub fn iterated_where(
        &mut self,
        nodes: impl IntoIterator<Item = N>,
        mut keep: impl FnMut(N) -> bool,
    ) -> &[N] {
        self.clear();
        for node in nodes {
            self.visit(node, &mut keep);
        }
        let mut next = 0;
        while let Some(&node) = self.found.get(next) {
            self.visit(node, &mut keep);
            next += 1;
        }
        &self.found
    }

    /// Like [`iterated_where`](Self::iterated_where), for a series of searches in which a node that
    /// `keep` rejects would be rejected by every later one too. No later search meets its edges
    /// again, so many rejected nodes cost time only once. `keep` may be asked twice about a node.
    pub fn iterated_narrowing(
        &mut self,
        nodes: impl IntoIterator<Item = N>,
        keep: impl Fn(N) -> bool,
    ) -> &[N] {
        self.iterated_where(nodes, &keep);
        // `clear` puts back only the edges that stay in this list.
        self.used_edges.retain(|&edge| keep(self.frontiers.targets[edge as usize]));
        &self.found
    }

    /// The part of the frontier of `node` that has not been met since [`clear`](Self::clear).
    ///
    /// Any series of calls takes near-linear time in all. Dead-code elimination calls this on
    /// control dependence for each block that turns out live, and gets each needed branch once.
    pub fn add(&mut self, node: N) -> &[N] {
        self.found.clear();
        self.visit(node, &mut |_| true);
        &self.found
    }

    /// Forgets the nodes met so far, in no more time than it took to find them.
    pub fn clear(&mut self) {
        self.found.clear();
        for edge in self.used_edges.drain(..).map(|edge| edge as usize) {
            self.keys.set(edge, self.frontiers.keys.get(edge));
            self.seen[self.frontiers.targets[edge].index()] = false;
        }
    }

    fn visit(&mut self, node: N, keep: &mut impl FnMut(N) -> bool) {
        let (mut edges, limit) = self.frontiers.query(node);
        while let Some(edge) = self.keys.first_below(edges.clone(), limit) {
            edges.start = edge + 1;
            self.keys.set(edge, crate::NONE);
            self.used_edges.push(edge as u32);
            let target = self.frontiers.targets[edge];
            if !core::mem::replace(&mut self.seen[target.index()], true) && keep(target) {
                self.found.push(target);
            }
        }
    }
}
