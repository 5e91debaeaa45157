//! Memory SSA, and the search for the write that a read depends on.
//!
//! All of memory is one variable. Each instruction that may write makes a new [`State`] of it, and
//! so does each place where different states meet (Novillo, "Memory SSA: A Unified Approach for
//! Sparsely Representing Memory Operations", 2007). No alias query is needed to build that.
//!
//! ```text
//! entry: store a       ; 1 = write, after 0
//! loop:                ; 2 = join of 1 and 3
//!        load a        ; sees 2, but its clobber is 1
//!        store b       ; 3 = write, after 2
//!        br loop
//! ```
//!
//! The *clobber* of a location is the latest state that may have changed it. A search goes back
//! from write to write. At a join it looks at all writes between the join and its immediate
//! dominator, and if none matters it goes on above them. So a clobber always dominates the place
//! that asked, and the location holds the same bytes everywhere between the two:
//!
//! - A load repeats one that dominates it if its clobber is not after that one's state.
//! - A load is invariant in a loop if its clobber is outside the loop.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::Range;

use hashbrown::HashMap;
use passwright_flow::{Definition, Dominators, Graph, Node, SsaBuilder};

use crate::{Effect, Location, ModRef, Query};

/// One version of memory. A state is less than every state that it dominates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State(u32);

impl State {
    /// Memory as the function finds it.
    pub const ENTRY: Self = Self(0);

    /// A number for side tables, below [`MemorySsa::state_bound`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What makes a [`State`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin<N, I> {
    /// The start of the function.
    Entry,
    /// This instruction.
    Write(I),
    /// The edges into this block.
    Join(N),
}

/// An instruction that touches memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Access<I> {
    /// The instruction.
    pub inst: I,
    /// Whether it may read, write or do both.
    pub usage: ModRef,
    /// The state just before it.
    pub before: State,
}

/// The states of memory in a graph whose blocks are named by `N` and instructions by `I`.
///
/// It owns its data, and takes near-linear time to make. Unreachable blocks take no part.
#[derive(Clone, Debug)]
pub struct MemorySsa<N, I> {
    states: Vec<StateData<N, I>>,
    /// By block index.
    blocks: Vec<BlockData>,
    accesses: Vec<Access<I>>,
    inputs: Vec<(N, State)>,
    places: HashMap<I, u32>,
}

#[derive(Clone, Debug)]
struct StateData<N, I> {
    origin: Origin<N, I>,
    block: N,
    /// The state before a write, or at the end of the immediate dominator of a join.
    above: Option<State>,
    inputs: Range<u32>,
}

#[derive(Clone, Debug)]
struct BlockData {
    accesses: Range<u32>,
    last: State,
    /// The places, in a preorder of the dominator tree, of the blocks that this one dominates.
    subtree: Range<u32>,
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl<N: Node, I: Copy + Eq + Hash> MemorySsa<N, I> {
    /// `accesses` gives the instructions of a block in order, each with what it may do to memory:
    /// see [`Effect::usage`]. Those that do nothing may be left out.
    pub fn new<A: IntoIterator<Item = (I, ModRef)>>(
        graph: &impl Graph<Node = N>,
        dominators: &Dominators<N>,
        mut accesses: impl FnMut(N) -> A,
    ) -> Self {
        let start =
            StateData { origin: Origin::Entry, block: graph.entry(), above: None, inputs: 0..0 };
        let unreachable = BlockData { accesses: 0..0, last: State::ENTRY, subtree: 0..0 };
        let mut this = Self {
            states: vec![start],
            blocks: vec![unreachable; graph.node_bound()],
            accesses: Vec::new(),
            inputs: Vec::new(),
            places: HashMap::new(),
        };

        let mut builder = SsaBuilder::new();
        for (place, &block) in (0..).zip(dominators.preorder()) {
            let first = this.accesses.len();
            let touching = accesses(block).into_iter().filter(|&(_, usage)| usage != ModRef::None);
            let before = State::ENTRY;
            this.accesses.extend(touching.map(|(inst, usage)| Access { inst, usage, before }));
            builder.read(block, 0);
            if this.accesses[first..].iter().any(|access| access.usage.writes()) {
                builder.write(block, 0, ());
            }
            let data = &mut this.blocks[block.index()];
            data.accesses = first as u32..this.accesses.len() as u32;
            data.subtree = place..place + dominators.subtree(block).len() as u32;
        }
        this.places.extend(this.accesses.iter().map(|access| access.inst).zip(0..));
        this.number_states(dominators, &builder.finish(graph, dominators));
        this
    }

    fn number_states(&mut self, dominators: &Dominators<N>, ssa: &passwright_flow::Ssa<N, ()>) {
        // Each block reads memory first, so the phis are in the order of their blocks.
        let mut phis = ssa.phis().peekable();
        for &block in dominators.preorder() {
            let above = dominators.immediate_dominator(block).map(|up| self.state_at_end(up));
            let mut state = above.unwrap_or(State::ENTRY);
            if let Some(phi) = phis.next_if(|phi| phi.node == block) {
                let first = self.inputs.len() as u32;
                let unknown = |&(source, _): &(N, Definition<()>)| (source, State::ENTRY);
                self.inputs.extend(phi.inputs.iter().map(unknown));
                let inputs = first..self.inputs.len() as u32;
                state = State(self.states.len() as u32);
                self.states.push(StateData { origin: Origin::Join(block), block, above, inputs });
            }
            for access in &mut self.accesses[widen(&self.blocks[block.index()].accesses)] {
                access.before = state;
                if access.usage.writes() {
                    let (origin, above) = (Origin::Write(access.inst), Some(state));
                    state = State(self.states.len() as u32);
                    self.states.push(StateData { origin, block, above, inputs: 0..0 });
                }
            }
            self.blocks[block.index()].last = state;
        }
        debug_assert!(phis.next().is_none(), "each phi became a join");
        for (source, state) in &mut self.inputs {
            *state = self.blocks[source.index()].last;
        }
    }

    /// The state just before `inst`, if that touches memory and is reachable.
    pub fn state_before(&self, inst: I) -> Option<State> {
        Some(self.accesses[*self.places.get(&inst)? as usize].before)
    }

    /// The state at the end of `block`.
    pub fn state_at_end(&self, block: N) -> State {
        self.blocks[block.index()].last
    }

    /// The instructions of `block` that touch memory, in order.
    pub fn accesses(&self, block: N) -> &[Access<I>] {
        &self.accesses[widen(&self.blocks[block.index()].accesses)]
    }

    /// What makes `state`.
    pub fn origin(&self, state: State) -> Origin<N, I> {
        self.states[state.index()].origin
    }

    /// The block in which `state` is made.
    pub fn block_of(&self, state: State) -> N {
        self.states[state.index()].block
    }

    /// For a join, the source of each edge into its block, with the state there.
    pub fn inputs(&self, state: State) -> &[(N, State)] {
        &self.inputs[widen(&self.states[state.index()].inputs)]
    }

    /// A number above the index of every state.
    pub fn state_bound(&self) -> usize {
        self.states.len()
    }

    fn dominates(&self, a: N, b: N) -> bool {
        self.blocks[a.index()].subtree.contains(&self.blocks[b.index()].subtree.start)
    }
}

/// Finds clobbers in one [`MemorySsa`], and remembers them. `K` tells locations apart: it is
/// [`Location`], or anything of your own that decides all your answers about one.
///
/// A search gives up after a fixed number of writes and answers with the state that it has come
/// to, which is always safe. So one query for each load takes linear time in all.
#[derive(Clone, Debug)]
pub struct Clobbers<K> {
    keys: HashMap<K, u32>,
    known: HashMap<(u32, State), State>,
    budget: usize,
    /// By state: the number of the last search of a join that met it.
    met: Vec<u32>,
    searches: u32,
    pending: Vec<State>,
}

impl<K: Eq + Hash> Default for Clobbers<K> {
    fn default() -> Self {
        Self::with_budget(256)
    }
}

impl<K: Eq + Hash> Clobbers<K> {
    /// Searches that look at `budget` states at most. The default is 256.
    pub fn with_budget(budget: usize) -> Self {
        let (keys, known) = (HashMap::new(), HashMap::new());
        Self { keys, known, budget, met: Vec::new(), searches: 0, pending: Vec::new() }
    }

    /// The clobber of the location `key`, as of the state `from`.
    ///
    /// `computed_in` is the block that computes the address, or the entry if that never changes.
    /// The search doesn't go round a loop that holds this block. So a name means the same value in
    /// the location and in each instruction that `may_write` is asked about, as for [`Query::SAME`].
    pub fn find<N: Node, I: Copy + Eq + Hash>(
        &mut self,
        ssa: &MemorySsa<N, I>,
        from: State,
        key: K,
        computed_in: N,
        mut may_write: impl FnMut(I) -> bool,
    ) -> State {
        let fresh = self.keys.len() as u32;
        let key = *self.keys.entry(key).or_insert(fresh);
        let (mut at, mut budget) = (from, self.budget);
        let clobber = loop {
            if key != fresh
                && let Some(&known) = self.known.get(&(key, at))
            {
                break known;
            }
            let data = &ssa.states[at.index()];
            let Some(above) = data.above.filter(|_| budget > 0) else { break at };
            budget -= 1;
            let is_clobber = match data.origin {
                Origin::Write(inst) => may_write(inst),
                _ => self.join_may_write(ssa, at, computed_in, &mut budget, &mut may_write),
            };
            if is_clobber {
                break at;
            }
            at = above;
        };
        self.known.insert((key, from), clobber);
        clobber
    }

    /// Whether the location may be written between the immediate dominator of `join` and `join`.
    fn join_may_write<N: Node, I: Copy + Eq + Hash>(
        &mut self,
        ssa: &MemorySsa<N, I>,
        join: State,
        computed_in: N,
        budget: &mut usize,
        may_write: &mut impl FnMut(I) -> bool,
    ) -> bool {
        let StateData { block: header, above: top, .. } = ssa.states[join.index()];
        let address_varies = ssa.dominates(header, computed_in);
        self.met.resize(ssa.state_bound(), 0);
        self.searches += 1;
        self.pending.clear();
        self.pending.push(join);
        while let Some(state) = self.pending.pop() {
            let met = std::mem::replace(&mut self.met[state.index()], self.searches);
            if met == self.searches || Some(state) == top {
                continue;
            }
            let data = &ssa.states[state.index()];
            let Some(left) = budget.checked_sub(data.inputs.len().max(1)) else { return true };
            *budget = left;
            match data.origin {
                Origin::Write(inst) => {
                    let is_earlier_iteration = ssa.dominates(header, data.block);
                    if address_varies && is_earlier_iteration || may_write(inst) {
                        return true;
                    }
                    self.pending.extend(data.above);
                }
                _ => self.pending.extend(ssa.inputs(state).iter().map(|&(_, input)| input)),
            }
        }
        false
    }
}

impl<V: Copy + Eq + Hash> Clobbers<(Location<V>, usize)> {
    /// Like [`find`](Self::find), for instructions that `effects` describes.
    pub fn of_location<N: Node, I: Copy + Eq + Hash, E: IntoIterator<Item: Borrow<Effect<V>>>>(
        &mut self,
        ssa: &MemorySsa<N, I>,
        from: State,
        location: &Location<V>,
        computed_in: N,
        mut effects: impl FnMut(I) -> E,
    ) -> State {
        self.find(ssa, from, (location.clone(), computed_in.index()), computed_in, |inst| {
            let writes =
                |effect: &Effect<V>| effect.mod_ref(location, Query::SAME).mod_ref.writes();
            effects(inst).into_iter().any(|effect| writes(effect.borrow()))
        })
    }
}
