//! The iterative dataflow solver.
//!
//! It sweeps the nodes in reverse postorder, or its reverse, as in Kam and Ullman, "Global Data
//! Flow Analysis and Iterative Algorithms" (1976), but visits only those whose input has changed.

use alloc::{collections::BinaryHeap, vec, vec::Vec};
use core::cmp::Reverse;
use core::marker::PhantomData;

use crate::adjacency::Adjacency;
use crate::depth_first::reverse_postorder;
use crate::graph::{Graph, Node};

/// The way in which facts move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the entry along the edges. Nodes that the entry does not reach keep the bottom fact.
    Forward,
    /// From the exits against the edges. All nodes take part, those in infinite loops too.
    Backward,
}

/// A dataflow problem: a lattice of facts, and what each node does to a fact.
///
/// [`solve`](Self::solve) ends if [`transfer`](Self::transfer) is monotone and a fact can grow only
/// finitely often. For a problem about *all* paths, turn the lattice over: let `bottom` be the
/// full set, and `join` intersect.
///
/// ```
/// use passwright_flow::{Dataflow, Direction, Graph};
/// # struct Cfg(Vec<Vec<usize>>);
/// # impl Graph for Cfg {
/// #     type Node = usize;
/// #     fn node_bound(&self) -> usize { self.0.len() }
/// #     fn entry(&self) -> usize { 0 }
/// #     fn successors(&self, n: usize) -> impl Iterator<Item = usize> { self.0[n].iter().copied() }
/// # }
///
/// /// May the lock be held? Node 1 takes it, and node 3 lets it go.
/// struct MayHoldLock;
///
/// impl Dataflow<usize> for MayHoldLock {
///     type Fact = bool;
///     const DIRECTION: Direction = Direction::Forward;
///
///     fn bottom(&self) -> bool { false }
///     fn join(&self, into: &mut bool, other: &bool) -> bool {
///         *other && !std::mem::replace(into, true)
///     }
///     fn transfer(&self, node: usize, held: &mut bool) {
///         *held = node == 1 || (*held && node != 3);
///     }
/// }
///
/// let held = MayHoldLock.solve(&Cfg(vec![vec![1, 2], vec![3], vec![3], vec![]]));
/// assert!(*held.before(3) && !*held.after(3) && !*held.before(2));
/// ```
pub trait Dataflow<N: Node> {
    /// What is known at one point.
    type Fact: Clone;

    /// The way in which facts move.
    const DIRECTION: Direction;

    /// The least fact: joining it into another changes nothing.
    fn bottom(&self) -> Self::Fact;

    /// The fact before the entry of a forward problem, or after an exit of a backward one.
    fn boundary(&self, _node: N) -> Self::Fact {
        self.bottom()
    }

    /// Makes `into` the least fact above both, and says whether that changed it.
    fn join(&self, into: &mut Self::Fact, other: &Self::Fact) -> bool;

    /// Carries `fact` through `node`, in the problem's direction.
    fn transfer(&self, node: N, fact: &mut Self::Fact);

    /// Like [`join`](Self::join), for a fact that crosses the graph's edge from `_source` to
    /// `_target`. Override this to use a branch's condition, to handle phis, or to widen.
    fn join_edge(&self, _source: N, _target: N, into: &mut Self::Fact, other: &Self::Fact) -> bool {
        self.join(into, other)
    }

    /// The least solution on `graph`. A node is visited once, and at most once more each time its
    /// input grows.
    fn solve(&self, graph: &impl Graph<Node = N>) -> Solution<N, Self::Fact> {
        let bound = graph.node_bound();
        let successors = |node| graph.successors(node);
        let mut inputs = vec![self.bottom(); bound];
        let (before, after) = match Self::DIRECTION {
            Direction::Forward => {
                inputs[graph.entry().index()] = self.boundary(graph.entry());
                let order = reverse_postorder(bound, [graph.entry()], successors);
                let outputs = iterate(self, &order, successors, &mut inputs);
                (inputs, outputs)
            }
            Direction::Backward => {
                for exit in graph.nodes().filter(|&n| successors(n).next().is_none()) {
                    inputs[exit.index()] = self.boundary(exit);
                }
                let roots = core::iter::once(graph.entry()).chain(graph.nodes());
                let mut order = reverse_postorder(bound, roots, successors);
                order.reverse();
                let predecessors = Adjacency::predecessors(graph, graph.nodes());
                let outputs = iterate(self, &order, |node| predecessors.of(node), &mut inputs);
                (outputs, inputs)
            }
        };
        Solution { before, after, node: PhantomData }
    }
}

/// The facts at the start and the end of each node, whichever way they moved.
#[derive(Clone, Debug)]
pub struct Solution<N, F> {
    before: Vec<F>,
    after: Vec<F>,
    node: PhantomData<N>,
}

impl<N: Node, F> Solution<N, F> {
    /// The fact at the start of `node`, which must be in the graph that was solved.
    pub fn before(&self, node: N) -> &F {
        &self.before[node.index()]
    }

    /// The fact at the end of `node`, which must be in the graph that was solved.
    pub fn after(&self, node: N) -> &F {
        &self.after[node.index()]
    }
}

/// Grows `inputs` to the fixed point, and returns the outputs.
fn iterate<N: Node, D: Dataflow<N> + ?Sized, I: Iterator<Item = N>>(
    problem: &D,
    order: &[N],
    followers: impl Fn(N) -> I,
    inputs: &mut [D::Fact],
) -> Vec<D::Fact> {
    let mut outputs = vec![problem.bottom(); inputs.len()];
    let mut ranks = vec![0; inputs.len()];
    for (rank, node) in order.iter().enumerate() {
        ranks[node.index()] = rank;
    }
    let mut queued = vec![true; order.len()];
    let mut sweep: BinaryHeap<_> = (0..order.len()).map(Reverse).collect();
    let mut next_sweep = BinaryHeap::new();
    while let Some(Reverse(rank)) = sweep.pop() {
        queued[rank] = false;
        let node = order[rank];
        let output = &mut outputs[node.index()];
        output.clone_from(&inputs[node.index()]);
        problem.transfer(node, output);
        for follower in followers(node) {
            let (source, target) = match D::DIRECTION {
                Direction::Forward => (node, follower),
                Direction::Backward => (follower, node),
            };
            let grew = problem.join_edge(source, target, &mut inputs[follower.index()], output);
            let follower = ranks[follower.index()];
            if grew && !core::mem::replace(&mut queued[follower], true) {
                let is_ahead = follower > rank;
                if is_ahead { &mut sweep } else { &mut next_sweep }.push(Reverse(follower));
            }
        }
        if sweep.is_empty() {
            core::mem::swap(&mut sweep, &mut next_sweep);
        }
    }
    outputs
}
