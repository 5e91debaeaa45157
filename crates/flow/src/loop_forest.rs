//! What is known about each loop or cycle once its nodes are known.
//!
//! One edge can leave or enter any number of nested loops, so such edges are not listed for each
//! loop. Each is stored once, with the number of loops that hold both its ends; it crosses the
//! boundary of exactly the deeper ones.

use alloc::{vec, vec::Vec};
use core::fmt;

use crate::NONE;
use crate::adjacency::Adjacency;
use crate::graph::{Graph, Node, edges_from};
use crate::min_tree::MinTree;
use crate::nest::Nest;

/// A node's place in the forest, as the search for loops finds it.
#[derive(Clone, Copy)]
pub(crate) struct Membership {
    pub is_header: bool,
    /// The index of the header of the innermost loop around the node that it does not head.
    pub enclosing: u32,
}

impl Membership {
    pub const OUTSIDE: Self = Self { is_header: false, enclosing: NONE };
}

#[derive(Clone, Debug)]
pub(crate) struct LoopForest<N> {
    nest: Nest<N>,
    latches: Adjacency<N>,
    preheaders: Vec<Option<N>>,
    exits: Crossings<(N, N)>,
    /// The nodes at which a cycle that they do not head is entered.
    side_entries: Crossings<N>,
}

/// The innermost loop that an item crosses, the item, and how many loops hold both its ends.
type Crossing<T> = (u32, (T, u32));

/// Items at loop boundaries, grouped by the innermost loop of their inner end.
#[derive(Clone, Debug)]
struct Crossings<T> {
    items: Adjacency<(T, u32)>,
    shared_depths: MinTree,
}

impl<T: Copy> Crossings<T> {
    fn new(loops: usize, items: &[Crossing<T>]) -> Self {
        let items = Adjacency::new(loops, items);
        let shared_depths = MinTree::new(items.items().iter().map(|&(_, depth)| depth));
        Self { items, shared_depths }
    }

    fn of<N: Node>(&self, nest: &Nest<N>, set: usize) -> impl Iterator<Item = T> {
        let range = self.items.start(set)..self.items.start(nest.descendants(set).end);
        let found = (self.shared_depths).all_below(range, nest.depth(set) as u32 + 1);
        found.map(|item| self.items.items()[item].0)
    }
}

impl<N: Node> LoopForest<N> {
    /// `order` holds the reachable nodes, each header before the other nodes of its loop.
    /// `memberships` is by node index.
    pub fn new(graph: &impl Graph<Node = N>, order: &[N], memberships: &[Membership]) -> Self {
        let mut loop_of_header = vec![NONE; memberships.len()];
        let (mut parents, mut members) = (Vec::new(), Vec::new());
        for &node in order {
            let membership = memberships[node.index()];
            let around = loop_of_header.get(membership.enclosing as usize);
            let mut set = around.copied().unwrap_or(NONE);
            if membership.is_header {
                parents.push(set);
                set = parents.len() as u32 - 1;
                loop_of_header[node.index()] = set;
            }
            if set != NONE {
                members.push((set, node));
            }
        }
        let (nest, _) = Nest::new(graph.node_bound(), &parents, members);
        let mut boundaries = Boundaries::new(&nest);
        boundaries.classify_edges(graph, order);
        let Boundaries { latches, exits, side_entries, entering, .. } = boundaries;
        let mut forest = Self {
            latches: Adjacency::new(nest.len(), &latches),
            preheaders: Vec::new(),
            exits: Crossings::new(nest.len(), &exits),
            side_entries: Crossings::new(nest.len(), &side_entries),
            nest,
        };
        let preheader = |(found, entering): (Loop<'_, N>, Entering<N>)| match entering {
            Entering::From(node) if found.is_reducible() && found.header() != graph.entry() => {
                let mut successors = graph.successors(node);
                successors.all(|to| to == found.header()).then_some(node)
            }
            _ => None,
        };
        forest.preheaders = forest.iter().zip(entering).map(preheader).collect();
        forest
    }

    pub fn get(&self, index: usize) -> Option<Loop<'_, N>> {
        (index < self.nest.len()).then(|| self.at(index))
    }

    fn at(&self, index: usize) -> Loop<'_, N> {
        Loop { forest: self, index }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop<'_, N>> + ExactSizeIterator {
        (0..self.nest.len()).map(|index| self.at(index))
    }

    pub fn outermost(&self) -> impl Iterator<Item = Loop<'_, N>> {
        let sets = self.nest.outermost(0..self.nest.len());
        sets.map(|index| self.at(index))
    }

    pub fn innermost(&self, node: N) -> Option<Loop<'_, N>> {
        self.nest.innermost(node).map(|index| self.at(index))
    }
}

/// The nodes outside a loop that have an edge to its header.
#[derive(Clone, Copy)]
enum Entering<N> {
    Unseen,
    From(N),
    Several,
}

/// The edges that matter to some loop, each paired with the innermost such loop.
struct Boundaries<'a, N> {
    nest: &'a Nest<N>,
    latches: Vec<(u32, N)>,
    exits: Vec<Crossing<(N, N)>>,
    side_entries: Vec<Crossing<N>>,
    /// By loop.
    entering: Vec<Entering<N>>,
}

impl<'a, N: Node> Boundaries<'a, N> {
    fn new(nest: &'a Nest<N>) -> Self {
        Self {
            nest,
            latches: Vec::new(),
            exits: Vec::new(),
            side_entries: Vec::new(),
            entering: vec![Entering::Unseen; nest.len()],
        }
    }

    fn classify_edges(&mut self, graph: &impl Graph<Node = N>, order: &[N]) {
        let nest = self.nest;
        if nest.len() == 0 {
            return;
        }
        let mut last_source = vec![NONE; graph.node_bound()];
        let mut classify = |(from, to): (N, N), around: &[usize]| {
            let source = from.index() as u32;
            if core::mem::replace(&mut last_source[to.index()], source) != source {
                self.classify(from, to, around);
            }
        };
        let outside = order.iter().filter(|&&node| nest.innermost(node).is_none());
        edges_from(graph, outside.copied()).for_each(|edge| classify(edge, &[]));
        let mut around = Vec::new();
        for set in 0..nest.len() {
            around.truncate(nest.depth(set));
            around.push(set);
            let sources = nest.own_nodes(set).iter().copied();
            edges_from(graph, sources).for_each(|edge| classify(edge, &around));
        }
        // Of the edges into one node, keep the one that comes from furthest out.
        let entries = &mut self.side_entries;
        entries.sort_unstable_by_key(|&(_, (node, shared))| (node.index(), shared));
        entries.dedup_by_key(|&mut (_, (node, _))| node.index());
    }

    /// `around` lists the loops that hold `from`, outermost first.
    fn classify(&mut self, from: N, to: N, around: &[usize]) {
        let shared = around.partition_point(|&set| self.nest.contains(set, to));
        if let Some(&innermost) = around[shared..].last() {
            (self.exits).push((innermost as u32, ((from, to), shared as u32)));
        }
        let Some(set) = self.nest.innermost(to) else {
            return;
        };
        let mut entered = self.nest.depth(set) + 1 - shared;
        let mut side_entry_of = Some(set);
        if self.nest.own_nodes(set)[0] == to {
            if entered == 0 {
                return self.latches.push((set as u32, from));
            }
            self.entering[set] = match self.entering[set] {
                Entering::Unseen => Entering::From(from),
                _ => Entering::Several,
            };
            entered -= 1;
            side_entry_of = self.nest.parent(set);
        }
        if let Some(set) = side_entry_of.filter(|_| entered > 0) {
            self.side_entries.push((set as u32, (to, shared as u32)));
        }
    }
}

/// One natural loop of [`Loops`](crate::Loops), or one cycle of [`Cycles`](crate::Cycles).
///
/// Edges from unreachable nodes are ignored throughout. No method scans the loop's nodes: each
/// takes at most logarithmic time for each item that it returns.
#[derive(Clone, Copy)]
pub struct Loop<'a, N> {
    forest: &'a LoopForest<N>,
    index: usize,
}

impl<'a, N: Node> Loop<'a, N> {
    /// The loop's number in its forest, for side tables. Outer loops come before inner ones.
    pub fn index(self) -> usize {
        self.index
    }

    /// The node at which an iteration starts. It is in no inner loop.
    pub fn header(self) -> N {
        self.nodes()[0]
    }

    /// 1 for an outermost loop, and one more for each loop around it.
    pub fn depth(self) -> usize {
        self.forest.nest.depth(self.index) + 1
    }

    /// The loop directly around this one.
    pub fn parent(self) -> Option<Self> {
        Some(self.forest.at(self.forest.nest.parent(self.index)?))
    }

    /// The loops directly inside this one.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let children = self.forest.nest.children(self.index);
        children.map(move |index| self.forest.at(index))
    }

    /// All nodes: [`own_nodes`](Self::own_nodes), then those of each inner loop.
    pub fn nodes(self) -> &'a [N] {
        self.forest.nest.nodes(self.index)
    }

    /// The nodes that are in no inner loop, in reverse postorder, so the header is first.
    pub fn own_nodes(self) -> &'a [N] {
        self.forest.nest.own_nodes(self.index)
    }

    /// Whether `node` is in this loop or an inner one, in constant time.
    pub fn contains(self, node: N) -> bool {
        self.forest.nest.contains(self.index, node)
    }

    /// The nodes of the loop that have an edge to its header, without repeats.
    pub fn latches(self) -> &'a [N] {
        self.forest.latches.get(self.index)
    }

    /// The only node from which the loop is entered, if all its edges lead to the header.
    pub fn preheader(self) -> Option<N> {
        self.forest.preheaders[self.index]
    }

    /// The edges that leave the loop, as pairs of source and target, without repeats.
    pub fn exit_edges(self) -> impl Iterator<Item = (N, N)> {
        self.forest.exits.of(&self.forest.nest, self.index)
    }

    /// The targets of [`exit_edges`](Self::exit_edges), without repeats, in order of index.
    pub fn exits(self) -> Vec<N> {
        let mut exits: Vec<N> = self.exit_edges().map(|(_, to)| to).collect();
        exits.sort_unstable_by_key(|node| node.index());
        exits.dedup();
        exits
    }

    /// The nodes at which control can enter from outside, the header first.
    pub fn entries(self) -> impl Iterator<Item = N> {
        let others = self.forest.side_entries.of(&self.forest.nest, self.index);
        core::iter::once(self.header()).chain(others)
    }

    /// Whether the header is the only entry, as it is for every natural loop.
    pub fn is_reducible(self) -> bool {
        self.entries().nth(1).is_none()
    }
}

impl<N> PartialEq for Loop<'_, N> {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.forest, other.forest) && self.index == other.index
    }
}

impl<N> Eq for Loop<'_, N> {}

impl<N: Node + fmt::Debug> fmt::Debug for Loop<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Loop").field(&self.nodes()).finish()
    }
}
