//! The tree of single-entry single-exit regions.
//!
//! The possible exits for an entry are its post-dominators. Entries are taken bottom up in the
//! dominator tree, and each records where its walk over them stopped, so that an entry further up
//! steps over everything that it accepted or that fails for both. That makes the walks linear in
//! all, and each test is logarithmic. No frontier is listed.

use alloc::{vec, vec::Vec};
use core::fmt;
use core::ops::Range;

use crate::adjacency::Adjacency;
use crate::graph::{Graph, Node, edges_from};
use crate::min_tree::MinTree;
use crate::nest::Nest;
use crate::tree::Tree;
use crate::union_find::UnionFind;
use crate::{Dominators, Frontiers, NONE, PostDominators};

/// The single-entry single-exit regions of a graph, the same that LLVM's `RegionInfo` finds.
///
/// All edges into a region lead to its entry node, and all edges out of it to its exit node, which
/// is outside it and post-dominates the entry. There may be several edges of each kind. Two kinds
/// are left out: a lone node with one edge, and a sequence of smaller regions. The root holds all
/// reachable nodes, and has no exit.
#[derive(Clone, Debug)]
pub struct Regions<N> {
    nest: Nest<N>,
    /// By region: the entry and the exit.
    ends: Vec<(N, Option<N>)>,
}

impl<N: Node> Regions<N> {
    /// Finds the regions of `graph`.
    pub fn new(
        graph: &impl Graph<Node = N>,
        dominators: &Dominators<N>,
        post_dominators: &PostDominators<N>,
    ) -> Self {
        let mut found = find_regions(graph, dominators, post_dominators);
        let mut ends = vec![(graph.entry(), None)];
        let mut parents = vec![NONE];
        // By position in the dominator tree.
        let mut members: Vec<(u32, N)> = Vec::with_capacity(dominators.preorder().len());
        for &node in dominators.preorder() {
            let above = dominators.immediate_dominator(node);
            let above = above.and_then(|above| dominators.preorder_index(above));
            let mut region = above.map_or(0, |above| members[above].0);
            while ends[region as usize].1 == Some(node) {
                region = parents[region as usize];
            }
            while let Some((_, exit)) = found.pop_if(|&mut (entry, _)| entry == node) {
                parents.push(region);
                region = ends.len() as u32;
                ends.push((node, Some(exit)));
            }
            members.push((region, node));
        }
        let (nest, numbers) = Nest::new(graph.node_bound(), &parents, members);
        for (old_ends, number) in ends.clone().into_iter().zip(numbers) {
            ends[number as usize] = old_ends;
        }
        Self { nest, ends }
    }

    /// The region that holds all reachable nodes.
    pub fn root(&self) -> Region<'_, N> {
        self.at(0)
    }

    /// All regions, each followed by those inside it. Reverse this to visit inner regions first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Region<'_, N>> + ExactSizeIterator {
        (0..self.nest.len()).map(|index| self.at(index))
    }

    /// The smallest region that holds `node`, if it is reachable.
    pub fn innermost(&self, node: N) -> Option<Region<'_, N>> {
        self.nest.innermost(node).map(|index| self.at(index))
    }

    /// The region with this [`Region::index`].
    pub fn get(&self, index: usize) -> Option<Region<'_, N>> {
        (index < self.nest.len()).then(|| self.at(index))
    }

    fn at(&self, index: usize) -> Region<'_, N> {
        Region { tree: self, index }
    }
}

/// One region of [`Regions`].
#[derive(Clone, Copy)]
pub struct Region<'a, N> {
    tree: &'a Regions<N>,
    index: usize,
}

impl<'a, N: Node> Region<'a, N> {
    /// The region's number, for side tables. Outer regions come before inner ones.
    pub fn index(self) -> usize {
        self.index
    }

    /// The first node. It may be the entry of inner regions too.
    pub fn entry(self) -> N {
        self.tree.ends[self.index].0
    }

    /// The first node after the region. Only the root has none.
    pub fn exit(self) -> Option<N> {
        self.tree.ends[self.index].1
    }

    /// How many regions are around this one: 0 for the root.
    pub fn depth(self) -> usize {
        self.tree.nest.depth(self.index)
    }

    /// The region directly around this one.
    pub fn parent(self) -> Option<Self> {
        Some(self.tree.at(self.tree.nest.parent(self.index)?))
    }

    /// The regions directly inside this one.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let children = self.tree.nest.children(self.index);
        children.map(move |index| self.tree.at(index))
    }

    /// All nodes: [`own_nodes`](Self::own_nodes), then those of each inner region.
    pub fn nodes(self) -> &'a [N] {
        self.tree.nest.nodes(self.index)
    }

    /// The nodes that are in no inner region, each after its dominators.
    pub fn own_nodes(self) -> &'a [N] {
        self.tree.nest.own_nodes(self.index)
    }

    /// Whether `node` is in this region or an inner one, in constant time.
    pub fn contains(self, node: N) -> bool {
        self.tree.nest.contains(self.index, node)
    }
}

impl<N> PartialEq for Region<'_, N> {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.tree, other.tree) && self.index == other.index
    }
}

impl<N> Eq for Region<'_, N> {}

impl<N: Node + fmt::Debug> fmt::Debug for Region<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Region({:?} => {:?})", self.entry(), self.exit())
    }
}

/// Pairs of entry and exit, in reverse preorder of the entries, and smallest first for each.
fn find_regions<N: Node>(
    graph: &impl Graph<Node = N>,
    dominators: &Dominators<N>,
    post_dominators: &PostDominators<N>,
) -> Vec<(N, N)> {
    let frontiers = Frontiers::new(graph, dominators);
    let escapes = Escapes::new(graph, &dominators.tree);
    // By node index: the exit to try next, for an entry that has just tried that node.
    let mut resume = vec![None; graph.node_bound()];
    let mut found = Vec::new();
    for &entry in dominators.preorder().iter().rev() {
        let mut accept = |exit| {
            if !graph.successors(entry).eq([exit]) {
                found.push((entry, exit));
            }
        };
        let mut candidate = post_dominators.immediate_post_dominator(entry);
        while let Some(exit) = candidate {
            if !dominators.dominates(entry, exit) {
                if frontiers.of(entry).all(|to| to == exit || to == entry) {
                    accept(exit);
                    candidate = None;
                }
                break;
            }
            // Later exits make the region larger, so such an edge would leave those too.
            if escapes.leaves_before(entry, exit) {
                break;
            }
            if !escapes.returns_between(entry, exit) {
                accept(exit);
            }
            candidate = resume[exit.index()];
        }
        resume[entry.index()] = candidate;
    }
    found
}

/// The edges that leave subtrees of the dominator tree. Nodes go by their position in it.
struct Escapes<'a, N> {
    tree: &'a Tree<N>,
    /// For each edge, by source: the deepest node that dominates both its ends.
    ceilings: Adjacency<u32>,
    lowest_ceilings: MinTree,
    /// By node: the deepest immediate dominator of a target of an edge that leaves its subtree.
    deepest_return: Vec<Option<u32>>,
}

impl<'a, N: Node> Escapes<'a, N> {
    fn new(graph: &impl Graph<Node = N>, tree: &'a Tree<N>) -> Self {
        let count = tree.preorder().len();
        let position = |node| tree.span(node).start as u32;
        let (mut ceilings, mut by_return) = (Vec::new(), Vec::new());
        for (from, to) in edges_from(graph, tree.preorder().iter().copied()) {
            let above = tree.parent(to);
            let ceiling = above.filter(|_| !tree.covers(to, from)).unwrap_or(to);
            if ceiling != from {
                let edge = (position(from), position(ceiling));
                ceilings.push(edge);
                by_return.extend(above.map(|above| (position(above), edge)));
            }
        }
        // Each edge marks the path up to its ceiling. The deepest goes first, and marks stay.
        let by_return = Adjacency::new(count, &by_return);
        let mut deepest_return = vec![None; count];
        let mut marked = UnionFind::new(count);
        for above in (0..count).rev() {
            for &(from, ceiling) in by_return.get(above) {
                let mut at = marked.find(from as usize);
                while at > ceiling as usize {
                    deepest_return[at] = Some(above as u32);
                    let parent = tree.parent(tree.preorder()[at]).map_or(0, position);
                    marked.merge_into(at, parent as usize);
                    at = marked.find(at);
                }
            }
        }
        let ceilings = Adjacency::new(count, &ceilings);
        Self {
            tree,
            lowest_ceilings: MinTree::new(ceilings.items().iter().copied()),
            ceilings,
            deepest_return,
        }
    }

    /// Whether an edge leaves the subtree of `entry` from outside that of its descendant `exit`.
    fn leaves_before(&self, entry: N, exit: N) -> bool {
        let (outer, inner) = (self.tree.span(entry), self.tree.span(exit));
        let leaves = |sources: Range<usize>| {
            let edges = self.ceilings.start(sources.start)..self.ceilings.start(sources.end);
            let first = self.lowest_ceilings.first_below(edges, outer.start as u32);
            first.is_some()
        };
        leaves(outer.start..inner.start) || leaves(inner.end..outer.end)
    }

    /// Whether an edge leaves the subtree of `exit` for a node that `entry` strictly dominates.
    fn returns_between(&self, entry: N, exit: N) -> bool {
        self.deepest_return[self.tree.span(exit).start] >= Some(self.tree.span(entry).start as u32)
    }
}
