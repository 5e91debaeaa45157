//! How threads that take different ways at a branch meet again.
//!
//! Each way out of the branch carries a label forwards, and a node where two labels meet is a join
//! (Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible Control
//! Flow Graphs", 2021). A label can't change within the nodes that one node dominates, so here it
//! skips from a node straight to its dominance frontier.

use alloc::collections::BTreeMap;
use alloc::{vec, vec::Vec};

use crate::graph::{Graph, Node, edges_from};
use crate::union_find::UnionFind;
use crate::{Cycles, Dominators, Frontiers, Loop, NONE, PostDominators};

/// What follows from a divergent branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread<N> {
    /// Threads can arrive here together by different edges, so a value that depends on the edge,
    /// such as a phi, differs between them.
    Join(N),
    /// Threads can leave the cycle with this [`Loop::index`] in different iterations, so a value
    /// that it defines differs between them outside it.
    Cycle(usize),
}

/// The spread of divergence through the control flow of threads that start together.
///
/// The caller follows its own data flow, and names each branch whose condition differs between
/// threads. An irreducible cycle that threads can enter or go round in different ways is taken to be
/// divergent throughout.
///
/// ```
/// # use passwright_flow::{Divergence, Dominators, Graph, PostDominators, Spread};
/// # struct Cfg(Vec<Vec<usize>>);
/// # impl Graph for Cfg {
/// #     type Node = usize;
/// #     fn node_bound(&self) -> usize { self.0.len() }
/// #     fn entry(&self) -> usize { 0 }
/// #     fn successors(&self, node: usize) -> impl Iterator<Item = usize> { self.0[node].iter().copied() }
/// # }
/// // if (id) { 1 } 2
/// let cfg = Cfg(vec![vec![1, 2], vec![2], vec![]]);
/// let (dominators, post_dominators) = (Dominators::new(&cfg), PostDominators::new(&cfg));
/// let mut divergence = Divergence::new(&cfg, &dominators, &post_dominators);
/// assert_eq!(divergence.add_branch(0), [Spread::Join(2)]);
/// assert!(!divergence.is_convergent(1) && divergence.is_convergent(2));
/// ```
pub struct Divergence<'a, G: Graph> {
    shape: Shape<'a, G>,
    post_dominators: &'a PostDominators<G::Node>,
    is_join: Vec<bool>,
    /// By the index of a cycle.
    has_divergent_exit: Vec<bool>,
    is_divergent_throughout: Vec<bool>,
    /// Leads from a node to its nearest convergent post-dominator, itself included. The last item
    /// stands for the exit.
    convergent: UnionFind,
    is_convergent: Vec<bool>,
}

struct Shape<'a, G: Graph> {
    graph: &'a G,
    cycles: Cycles<G::Node>,
    frontiers: Frontiers<G::Node>,
    /// Each node's place in reverse postorder.
    order: Vec<u32>,
    /// For each node, the least number of cycles that an edge from a node it dominates stays in.
    shallowest: Vec<u32>,
}

/// Where threads split.
#[derive(Clone, Copy)]
enum Source<N> {
    Branch(N),
    ExitsOf(usize),
}

/// A node, or an irreducible cycle as a whole.
#[derive(Clone, Copy)]
enum Place<N> {
    Node(N),
    Cycle(usize),
}

impl<'a, G: Graph> Divergence<'a, G> {
    /// The state in which no branch is divergent.
    pub fn new(
        graph: &'a G,
        dominators: &Dominators<G::Node>,
        post_dominators: &'a PostDominators<G::Node>,
    ) -> Self {
        let (shape, bound) = (Shape::new(graph, dominators), graph.node_bound());
        let cycles = shape.cycles.iter().len();
        Self {
            shape,
            post_dominators,
            is_join: vec![false; bound],
            has_divergent_exit: vec![false; cycles],
            is_divergent_throughout: vec![false; cycles],
            convergent: UnionFind::new(bound + 1),
            is_convergent: vec![true; bound],
        }
    }

    /// The cycles that [`Spread::Cycle`] numbers.
    pub fn cycles(&self) -> &Cycles<G::Node> {
        &self.shape.cycles
    }

    /// Whether no divergent branch decides if `node` runs, so that all threads run it equally often.
    pub fn is_convergent(&self, node: G::Node) -> bool {
        self.is_convergent[node.index()]
    }

    /// Takes the branch that ends `node` to be divergent, and gives what is new through that.
    pub fn add_branch(&mut self, node: G::Node) -> Vec<Spread<G::Node>> {
        let mut found = Vec::new();
        if self.shape.order[node.index()] == NONE {
            return found;
        }
        self.mark_dependents(node);
        let mut sources = vec![Source::Branch(node)];
        while let Some(source) = sources.pop() {
            let (joins, left) = self.shape.follow(source);
            let mut cycles: Vec<usize> = left.into_iter().collect();
            let mut nodes = Vec::new();
            for join in joins {
                match join {
                    Place::Node(node) => nodes.push(node),
                    Place::Cycle(cycle) => self.take_whole(cycle, &mut nodes, &mut cycles),
                }
            }
            nodes.retain(|node| !core::mem::replace(&mut self.is_join[node.index()], true));
            cycles.retain(|&cycle| !core::mem::replace(&mut self.has_divergent_exit[cycle], true));
            // Threads in different iterations can disagree even at a branch that is uniform in each.
            for &cycle in &cycles {
                let exits: Vec<_> = self.shape.cycle(cycle).exit_edges().collect();
                exits.into_iter().for_each(|(from, _)| self.mark_dependents(from));
            }
            found.extend(nodes.into_iter().map(Spread::Join));
            found.extend(cycles.iter().copied().map(Spread::Cycle));
            sources.extend(cycles.into_iter().map(Source::ExitsOf));
        }
        found
    }

    /// Lists the nodes and the cycles in `cycle`, unless they were listed before.
    fn take_whole(&mut self, cycle: usize, nodes: &mut Vec<G::Node>, cycles: &mut Vec<usize>) {
        let mut pending = vec![self.shape.cycle(cycle)];
        while let Some(cycle) = pending.pop() {
            if !core::mem::replace(&mut self.is_divergent_throughout[cycle.index()], true) {
                nodes.extend(cycle.own_nodes());
                cycles.push(cycle.index());
                pending.extend(cycle.children());
            }
        }
    }

    /// Marks what is control dependent on `branch`, directly or not.
    fn mark_dependents(&mut self, branch: G::Node) {
        let (tree, exit) = (self.post_dominators, self.is_convergent.len());
        let mut pending = vec![branch];
        while let Some(branch) = pending.pop() {
            for successor in self.shape.graph.successors(branch) {
                loop {
                    let index = self.convergent.find(successor.index());
                    if index == exit {
                        break;
                    }
                    let node = G::Node::from_index(index);
                    if tree.strictly_post_dominates(node, branch) {
                        break;
                    }
                    let parent = tree.immediate_post_dominator(node).map_or(exit, Node::index);
                    self.convergent.merge_into(index, parent);
                    self.is_convergent[index] = false;
                    pending.push(node);
                }
            }
        }
    }
}

impl<'a, G: Graph> Shape<'a, G> {
    fn new(graph: &'a G, dominators: &Dominators<G::Node>) -> Self {
        let cycles = Cycles::new(graph);
        let mut order = vec![NONE; graph.node_bound()];
        for (place, node) in (0..).zip(dominators.reverse_postorder()) {
            order[node.index()] = place;
        }
        let mut shallowest = vec![NONE; graph.node_bound()];
        for (from, to) in edges_from(graph, dominators.preorder().iter().copied()) {
            let mut around = core::iter::successors(cycles.innermost(to), |cycle| cycle.parent());
            let depth = around.find(|cycle| cycle.contains(from)).map_or(0, Loop::depth);
            shallowest[from.index()] = shallowest[from.index()].min(depth as u32);
        }
        for &node in dominators.preorder().iter().rev() {
            if let Some(parent) = dominators.immediate_dominator(node) {
                shallowest[parent.index()] =
                    shallowest[parent.index()].min(shallowest[node.index()]);
            }
        }
        Self { graph, cycles, frontiers: Frontiers::new(graph, dominators), order, shallowest }
    }

    fn cycle(&self, index: usize) -> Loop<'_, G::Node> {
        self.cycles.get(index).expect("the index came from this forest")
    }

    /// The joins of the ways from `source` within the cycle around it, and that cycle if a way
    /// leaves it before all have met.
    fn follow(&self, source: Source<G::Node>) -> (Vec<Place<G::Node>>, Option<usize>) {
        let (scope, ways): (_, Vec<G::Node>) = match source {
            Source::Branch(node) => {
                let mut ways: Vec<_> = self.graph.successors(node).collect();
                ways.sort_unstable_by_key(|way| way.index());
                ways.dedup();
                (self.cycles.innermost(node), ways)
            }
            Source::ExitsOf(cycle) => {
                let cycle = self.cycle(cycle);
                (cycle.parent(), cycle.exit_edges().map(|(_, to)| to).collect())
            }
        };
        if let Some(scope) = scope.filter(|scope| !scope.is_reducible()) {
            return (vec![Place::Cycle(scope.index())], None);
        }
        let mut walk =
            Walk { shape: self, scope, pending: BTreeMap::new(), joins: Vec::new(), leaves: false };
        for (label, way) in (0..).zip(ways) {
            walk.arrive(way, Label::Way(label));
        }
        while walk.pending.len() > 1 {
            walk.advance();
        }
        (walk.joins, scope.filter(|_| walk.leaves).map(Loop::index))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Label {
    Way(u32),
    JoinAt(u32),
}

/// The labels on their way through one iteration of `scope`, which is reducible.
struct Walk<'a, G: Graph> {
    shape: &'a Shape<'a, G>,
    scope: Option<Loop<'a, G::Node>>,
    /// By order. The header of the scope comes last, as it ends the iteration.
    pending: BTreeMap<u32, (Place<G::Node>, Label)>,
    joins: Vec<Place<G::Node>>,
    leaves: bool,
}

impl<G: Graph> Walk<'_, G> {
    fn arrive(&mut self, node: G::Node, label: Label) {
        let (cycles, order) = (&self.shape.cycles, |node: G::Node| self.shape.order[node.index()]);
        if self.scope.is_some_and(|scope| !scope.contains(node)) {
            self.leaves = true;
            return;
        }
        let depth = self.scope.map_or(0, Loop::depth);
        let around = core::iter::successors(cycles.innermost(node), |cycle| cycle.parent());
        let entered = around.take_while(|cycle| cycle.depth() > depth).last();
        let (key, place) = match entered.filter(|cycle| !cycle.is_reducible()) {
            _ if self.scope.is_some_and(|scope| scope.header() == node) => {
                (NONE, Place::Node(node))
            }
            Some(cycle) => {
                (cycle.entries().map(order).fold(NONE, u32::min), Place::Cycle(cycle.index()))
            }
            None => (order(node), Place::Node(node)),
        };
        let (_, held) = self.pending.entry(key).or_insert((place, label));
        if *held != label && *held != Label::JoinAt(key) {
            *held = Label::JoinAt(key);
            self.joins.push(place);
        }
    }

    fn advance(&mut self) {
        let shape = self.shape;
        match self.pending.pop_first() {
            Some((_, (Place::Node(node), label))) => {
                let depth = self.scope.map_or(0, Loop::depth);
                self.leaves |= (shape.shallowest[node.index()] as usize) < depth;
                let next = shape.frontiers.of(node).filter(|&next| next != node);
                next.for_each(|next| self.arrive(next, label));
            }
            Some((_, (Place::Cycle(cycle), label))) => {
                shape.cycle(cycle).exit_edges().for_each(|(_, next)| self.arrive(next, label));
            }
            None => {}
        }
    }
}
