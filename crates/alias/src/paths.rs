//! What can run between two instructions, on any control-flow graph.

use std::borrow::Borrow;
use std::ops::Range;

use hashbrown::HashSet;
use passwright_flow::{Graph, Node};

use crate::{Effect, Location, Query, Reason};

/// An instruction, by its block and its index in that block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point<N> {
    /// The block.
    pub block: N,
    /// The index, from 0.
    pub index: usize,
}

/// An instruction that may touch a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Clobber<I> {
    /// The instruction.
    pub at: I,
    /// Why it may.
    pub reason: Reason,
}

/// Answers questions about all paths from one instruction to another.
///
/// A path starts after the *last* run of its first instruction, so it never passes that again. It
/// may pass its last instruction any number of times, in a loop that leaves the first out.
///
/// A query costs as much as the blocks between the two points if the first dominates the second,
/// and otherwise as much as those that lead to the second.
#[derive(Clone, Debug)]
pub struct Paths<'g, G: Graph> {
    graph: &'g G,
    /// By block index.
    predecessors: Vec<Vec<G::Node>>,
    lengths: Vec<usize>,
}

/// The instructions that can run between two points.
#[derive(Clone, Debug)]
pub struct Between<N> {
    spans: Vec<(N, Range<usize>)>,
    start_dominates_end: bool,
}

impl<N: Copy> Between<N> {
    /// Each instruction once.
    pub fn points(&self) -> impl Iterator<Item = Point<N>> {
        let spans = self.spans.iter().cloned();
        spans.flat_map(|(block, indices)| indices.map(move |index| Point { block, index }))
    }

    /// Whether every path from the entry to the second point passes the first. Then nothing that
    /// dominates the first point runs between the two.
    pub fn start_dominates_end(&self) -> bool {
        self.start_dominates_end
    }
}

impl<'g, G: Graph> Paths<'g, G> {
    /// Prepares for queries on `graph`. `length` gives the number of instructions in a block.
    pub fn new(graph: &'g G, mut length: impl FnMut(G::Node) -> usize) -> Self {
        let mut predecessors = vec![Vec::new(); graph.node_bound()];
        let mut lengths = vec![0; graph.node_bound()];
        for block in graph.nodes() {
            lengths[block.index()] = length(block);
            graph.successors(block).for_each(|next| predecessors[next.index()].push(block));
        }
        Self { graph, predecessors, lengths }
    }

    /// The instructions that can run after `from` and before `to`. There are none if no path
    /// leads from one to the other.
    pub fn between(&self, from: Point<G::Node>, to: Point<G::Node>) -> Between<G::Node> {
        let same_block = from.block == to.block;
        if same_block && from.index < to.index {
            return Between {
                spans: vec![(from.block, from.index + 1..to.index)],
                start_dominates_end: true,
            };
        }
        // The blocks whose end leads to `to`. A path that enters the first block would meet `from`.
        let mut leads_on = HashSet::new();
        let mut pending = self.predecessors[to.block.index()].clone();
        while let Some(block) = pending.pop() {
            if leads_on.insert(block.index()) && block != from.block {
                pending.extend(&self.predecessors[block.index()]);
            }
        }
        let entry = self.graph.entry();
        let start_dominates_end =
            to.block != entry && (from.block == entry || !leads_on.contains(&entry.index()));
        let mut spans = Vec::new();
        if leads_on.remove(&from.block.index()) {
            spans.push((from.block, from.index + 1..self.lengths[from.block.index()]));
            if !leads_on.contains(&to.block.index()) {
                spans.push((to.block, 0..to.index));
            }
            pending.push(from.block);
        }
        while let Some(block) = pending.pop() {
            for next in self.graph.successors(block).filter(|next| leads_on.remove(&next.index())) {
                spans.push((next, 0..self.lengths[next.index()]));
                pending.push(next);
            }
        }
        Between { spans, start_dominates_end }
    }

    /// An instruction between `from` and `to` that may overwrite `location`, or let another thread
    /// do so. `location` is as `from` sees it, and `effects` says what an instruction does.
    ///
    /// Each name in `location` must stand for a definition that dominates `from`, or for a value
    /// that never changes.
    pub fn clobber<V: Copy + Eq, E: IntoIterator<Item: Borrow<Effect<V>>>>(
        &self,
        from: Point<G::Node>,
        to: Point<G::Node>,
        location: &Location<V>,
        mut effects: impl FnMut(Point<G::Node>) -> E,
    ) -> Option<Clobber<Point<G::Node>>> {
        let between = self.between(from, to);
        let query = if between.start_dominates_end { Query::SAME } else { Query::ANY_ITERATIONS };
        between.points().find_map(|at| {
            let mut answers =
                effects(at).into_iter().map(|effect| effect.borrow().mod_ref(location, query));
            let reason = answers.find(|answer| answer.mod_ref.writes())?.reason;
            Some(Clobber { at, reason })
        })
    }
}
