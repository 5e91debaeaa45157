//! SSA construction: which write each read of a variable sees, and where phis go.
//!
//! A read that follows a write in its own node is answered at once. For the others, phis are
//! planned at the iterated dominance frontier of the writes, and one walk over the dominator tree
//! renames all variables (Cytron, Ferrante, Rosen, Wegman and Zadeck, "Efficiently Computing Static
//! Single Assignment Form and the Control Dependence Graph", 1991). A planned phi is only kept if a
//! read needs it. That gives pruned SSA form without a liveness analysis for each variable, which
//! would be quadratic.

use alloc::{vec, vec::Vec};

use crate::adjacency::Adjacency;
use crate::graph::{Graph, Node};
use crate::{Dominators, Frontiers, NONE};

/// Where the value of a variable comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition<T> {
    /// Nothing has written the variable, or the read is unreachable.
    Undefined,
    /// The write that was given this value.
    Write(T),
    /// The phi with this number.
    Phi(usize),
}

/// A read, by which to ask [`Ssa::definition`] what it sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Read(u32);

impl Read {
    /// Reads are numbered from 0, in the order in which they were made.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Collects the reads and writes of variables, and puts them in SSA form.
///
/// Variables are small numbers. A write has a value `T` of your choice, such as the instruction.
/// Give the accesses to one variable in one node together, and in the order in which they run.
/// Otherwise any order will do.
///
/// ```
/// use passwright_flow::{Definition, Dominators, Graph, SsaBuilder};
/// # struct Cfg(Vec<Vec<usize>>);
/// # impl Graph for Cfg {
/// #     type Node = usize;
/// #     fn node_bound(&self) -> usize { self.0.len() }
/// #     fn entry(&self) -> usize { 0 }
/// #     fn successors(&self, node: usize) -> impl Iterator<Item = usize> { self.0[node].iter().copied() }
/// # }
///
/// // 0: x = a; if (...) 1: x = b;  2: use x
/// let cfg = Cfg(vec![vec![1, 2], vec![2], vec![]]);
/// let (mut builder, x) = (SsaBuilder::new(), 0);
/// builder.write(0, x, 'a');
/// builder.write(1, x, 'b');
/// let read = builder.read(2, x);
///
/// let ssa = builder.finish(&cfg, &Dominators::new(&cfg));
/// assert_eq!(ssa.definition(read), Definition::Phi(0));
/// let phi = ssa.phi(0);
/// assert_eq!((phi.variable, phi.node), (x, 2));
/// assert_eq!(phi.inputs, [(0, Definition::Write('a')), (1, Definition::Write('b'))]);
/// ```
#[derive(Clone, Debug)]
pub struct SsaBuilder<N, T> {
    visits: Vec<Visit<N, T>>,
    /// By variable: its latest visit, or `NONE`.
    latest: Vec<u32>,
    reads: Vec<Request<T>>,
}

/// What one node does with one variable.
#[derive(Clone, Copy, Debug)]
struct Visit<N, T> {
    node: N,
    variable: u32,
    /// Whether a read comes before the first write.
    is_exposed: bool,
    last_write: Option<T>,
}

#[derive(Clone, Copy, Debug)]
enum Request<T> {
    Answered(T),
    /// The value on entry to the node of this visit.
    Exposed {
        visit: u32,
        needs_phis: bool,
    },
}

/// A place where different writes of a variable meet.
#[derive(Clone, Copy)]
struct Join<N> {
    node: N,
    variable: u32,
}

/// The variables of a graph in pruned SSA form. [`SsaBuilder`] makes this.
#[derive(Clone, Debug)]
pub struct Ssa<N, T> {
    definitions: Vec<Definition<T>>,
    /// The node, the variable and the end of the inputs of each phi.
    phis: Vec<(N, u32, u32)>,
    inputs: Vec<(N, Definition<T>)>,
}

/// A phi of an [`Ssa`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Phi<'a, N, T> {
    /// The node at whose start it stands.
    pub node: N,
    /// The variable.
    pub variable: usize,
    /// The source of each edge into the node, if that is reachable, with the value at its end. A
    /// phi in the entry is [`Definition::Undefined`] when execution starts.
    pub inputs: &'a [(N, Definition<T>)],
}

impl<N: Node, T: Copy> Default for SsaBuilder<N, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<N: Node, T: Copy> SsaBuilder<N, T> {
    /// A builder that has seen no access.
    pub fn new() -> Self {
        Self { visits: Vec::new(), latest: Vec::new(), reads: Vec::new() }
    }

    /// Says that `node` writes `value` to `variable`.
    pub fn write(&mut self, node: N, variable: usize, value: T) {
        let visit = self.visit(node, variable);
        self.visits[visit].last_write = Some(value);
    }

    /// Says that `node` reads `variable`. An operand of a phi that you already have is read last in
    /// the node that it comes from.
    pub fn read(&mut self, node: N, variable: usize) -> Read {
        self.request(node, variable, true)
    }

    /// Like [`read`](Self::read), but no phi is made for its sake: where it would need one, it is
    /// [`Definition::Undefined`]. This is for debug information, which must not change the code.
    pub fn peek(&mut self, node: N, variable: usize) -> Read {
        self.request(node, variable, false)
    }

    fn request(&mut self, node: N, variable: usize, needs_phis: bool) -> Read {
        let index = self.visit(node, variable);
        let visit = &mut self.visits[index];
        visit.is_exposed |= visit.last_write.is_none();
        let exposed = Request::Exposed { visit: index as u32, needs_phis };
        self.reads.push(visit.last_write.map_or(exposed, Request::Answered));
        Read(self.reads.len() as u32 - 1)
    }

    fn visit(&mut self, node: N, variable: usize) -> usize {
        if variable >= self.latest.len() {
            self.latest.resize(variable + 1, NONE);
        }
        let latest = &mut self.latest[variable];
        if self.visits.get(*latest as usize).is_none_or(|visit| visit.node != node) {
            *latest = self.visits.len() as u32;
            let variable = variable as u32;
            self.visits.push(Visit { node, variable, is_exposed: false, last_write: None });
        }
        *latest as usize
    }

    /// Places the phis and answers the reads. Phis are numbered in the order in which the reads
    /// need them, and those that only other phis need come last.
    pub fn finish(self, graph: &impl Graph<Node = N>, dominators: &Dominators<N>) -> Ssa<N, T> {
        if !self.visits.iter().any(|visit| visit.is_exposed) {
            return self.prune(&[], &[], &[]);
        }
        let joins = self.plan_joins(graph, dominators);
        let (on_entry, inputs) = self.rename(graph, dominators, &joins);
        self.prune(&joins, &on_entry, &inputs)
    }

    fn plan_joins(&self, graph: &impl Graph<Node = N>, dominators: &Dominators<N>) -> Vec<Join<N>> {
        // A write in the entry has an empty frontier, and most variables have no other.
        let entry = graph.entry();
        let is_reentered = graph.nodes().any(|node| graph.successors(node).any(|to| to == entry));
        let may_meet = |visit: &Visit<N, T>| {
            visit.last_write.is_some() && (visit.node != entry || is_reentered)
        };
        let mut roles = vec![(false, false); self.latest.len()];
        for visit in &self.visits {
            let (is_exposed, is_written) = &mut roles[visit.variable as usize];
            *is_exposed |= visit.is_exposed;
            *is_written |= may_meet(visit);
        }
        let wanted = self.visits.iter().filter(|visit| {
            roles[visit.variable as usize] == (true, true) && dominators.is_reachable(visit.node)
        });
        let wanted: Vec<_> = wanted.map(|visit| (visit.variable, visit)).collect();
        if wanted.is_empty() {
            return Vec::new();
        }

        let by_variable = Adjacency::new(roles.len(), &wanted);
        let frontiers = Frontiers::new(graph, dominators);
        let (mut search, mut joins) = (frontiers.search(), Vec::new());
        for variable in 0..roles.len() {
            let visits = by_variable.get(variable);
            let scope = scope(visits, dominators);
            let is_inside = |node| scope.is_none_or(|top| dominators.strictly_dominates(top, node));
            let writers = visits.iter().filter(|visit| may_meet(visit)).map(|visit| visit.node);
            let found = search.iterated_where(writers, is_inside).iter();
            joins.extend(found.map(|&node| Join { node, variable: variable as u32 }));
        }
        joins
    }

    /// The value on entry to each visit, and the inputs of the joins. A phi is named by its join.
    fn rename(
        &self,
        graph: &impl Graph<Node = N>,
        dominators: &Dominators<N>,
        joins: &[Join<N>],
    ) -> (Vec<Definition<T>>, Vec<Input<N, T>>) {
        let by_node = |nodes: &mut dyn Iterator<Item = N>| {
            let pairs: Vec<_> = nodes.map(|node| node.index() as u32).zip(0u32..).collect();
            Adjacency::new(graph.node_bound(), &pairs)
        };
        let visits_of = by_node(&mut self.visits.iter().map(|visit| visit.node));
        let joins_of = by_node(&mut joins.iter().map(|join| join.node));

        let mut on_entry = vec![Definition::Undefined; self.visits.len()];
        let mut current = vec![Definition::Undefined; self.latest.len()];
        let mut inputs = Vec::with_capacity(2 * joins.len());
        // What each change of `current` replaced, and how long that list was before each node on
        // the path from the entry.
        let (mut undo, mut marks) = (Vec::<(usize, Definition<T>)>::new(), Vec::new());
        for &node in dominators.preorder() {
            let depth = dominators.depth(node).unwrap_or_default();
            let mark = marks.get(depth).copied().unwrap_or(undo.len());
            for (variable, old) in undo.drain(mark..).rev() {
                current[variable] = old;
            }
            marks.truncate(depth);
            marks.push(mark);

            for &join in joins_of.get(node.index()) {
                let variable = joins[join as usize].variable as usize;
                undo.push((variable, current[variable]));
                current[variable] = Definition::Phi(join as usize);
            }
            for &index in visits_of.get(node.index()) {
                let visit = &self.visits[index as usize];
                let variable = visit.variable as usize;
                on_entry[index as usize] = current[variable];
                if let Some(value) = visit.last_write {
                    undo.push((variable, current[variable]));
                    current[variable] = Definition::Write(value);
                }
            }
            for successor in graph.successors(node) {
                let input =
                    |&join: &u32| (join, (node, current[joins[join as usize].variable as usize]));
                inputs.extend(joins_of.get(successor.index()).iter().map(input));
            }
        }
        (on_entry, inputs)
    }

    /// Keeps and numbers the joins that the reads need.
    fn prune(
        &self,
        joins: &[Join<N>],
        on_entry: &[Definition<T>],
        inputs: &[Input<N, T>],
    ) -> Ssa<N, T> {
        let (mut numbers, mut needed) = (vec![NONE; joins.len()], Vec::new());
        let mut need = |definition, needed: &mut Vec<usize>| {
            let Definition::Phi(join) = definition else { return definition };
            if numbers[join] == NONE {
                numbers[join] = needed.len() as u32;
                needed.push(join);
            }
            Definition::Phi(numbers[join] as usize)
        };
        for &request in &self.reads {
            if let Request::Exposed { visit, needs_phis: true } = request {
                need(on_entry[visit as usize], &mut needed);
            }
        }

        let mut ssa = Ssa { definitions: Vec::new(), phis: Vec::new(), inputs: Vec::new() };
        if !needed.is_empty() {
            let inputs = Adjacency::new(joins.len(), inputs);
            while let Some(&join) = needed.get(ssa.phis.len()) {
                for &(source, definition) in inputs.get(join) {
                    ssa.inputs.push((source, need(definition, &mut needed)));
                }
                ssa.phis.push((joins[join].node, joins[join].variable, ssa.inputs.len() as u32));
            }
        }
        let answer = |&request| match request {
            Request::Answered(value) => Definition::Write(value),
            Request::Exposed { visit, .. } => match on_entry[visit as usize] {
                Definition::Phi(join) if numbers[join] == NONE => Definition::Undefined,
                Definition::Phi(join) => Definition::Phi(numbers[join] as usize),
                other => other,
            },
        };
        ssa.definitions = self.reads.iter().map(answer).collect();
        ssa
    }
}

/// A join, the source of an edge into its node, and the value there.
type Input<N, T> = (u32, (N, Definition<T>));

/// The node that writes a variable before all its reads, on every path. No value outlives a pass
/// through that node, so a variable of an inner loop needs no joins in outer ones.
fn scope<N: Node, T>(visits: &[&Visit<N, T>], dominators: &Dominators<N>) -> Option<N> {
    let dominates = |a: &Visit<N, T>, b: &Visit<N, T>| dominators.dominates(a.node, b.node);
    let first = visits.iter().reduce(|a, b| if dominates(b, a) { b } else { a })?;
    let precedes_all = visits.iter().all(|other| !other.is_exposed || dominates(first, other));
    (!first.is_exposed && precedes_all).then_some(first.node)
}

impl<N: Node, T: Copy> Ssa<N, T> {
    /// What `read` sees.
    pub fn definition(&self, read: Read) -> Definition<T> {
        self.definitions[read.index()]
    }

    /// The phi with this number.
    pub fn phi(&self, number: usize) -> Phi<'_, N, T> {
        let (node, variable, end) = self.phis[number];
        let start = number.checked_sub(1).map_or(0, |before| self.phis[before].2);
        Phi {
            node,
            variable: variable as usize,
            inputs: &self.inputs[start as usize..end as usize],
        }
    }

    /// All phis, in the order of their numbers.
    pub fn phis(&self) -> impl DoubleEndedIterator<Item = Phi<'_, N, T>> + ExactSizeIterator {
        (0..self.phis.len()).map(|number| self.phi(number))
    }
}
