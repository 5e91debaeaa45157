//! Reaching definitions, in the factored form of SSA: where several writes meet, a join stands for
//! them all, so each read has one value and the answer stays near-linear in size.
//!
//! The method is that of Cytron and others, "Efficiently Computing Static Single Assignment Form
//! and the Control Dependence Graph" (1991). The code itself is not changed.

use passwright_flow::{Dominators, Frontiers, Graph};

use crate::rows::Rows;
use crate::{BlockId, Listing, Unit};

/// What a unit holds from one write, from one join, or on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(crate) u32);

impl Value {
    /// A number below [`Definitions::count`], for side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a [`Value`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Nothing has written the unit.
    Entry,
    /// The instruction with this number.
    Write(u32),
    /// The values that meet at the start of this block.
    Join(BlockId),
}

/// What needs a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// The instruction with this number.
    Inst(u32),
    /// A join, on the edge from this block.
    Join(Value, BlockId),
}

/// The value of every read in a [`Listing`]. Code that the entry doesn't reach takes no part.
///
/// ```
/// use passwright_machine::{BlockId, Definitions, Listing, Origin, Unit};
///
/// let counter = [Unit(0)];
/// let mut listing = Listing::new(1);
/// listing.push(&[], &counter);
/// listing.end_block(&[BlockId(1)]);
/// listing.push(&counter, &counter);
/// listing.end_block(&[BlockId(1)]);
///
/// let definitions = Definitions::new(listing);
/// assert_eq!(definitions.origin(definitions.reads(1)[0]), Origin::Join(BlockId(1)));
/// ```
#[derive(Clone, Debug)]
pub struct Definitions {
    listing: Listing,
    dominators: Dominators<BlockId>,
    /// By value: first the entries in the order of the units, then the writes, then the joins.
    values: Vec<(Unit, Origin)>,
    /// Beside the listing's reads.
    reads: Vec<Value>,
    /// By unit: its only write, if that comes before all its reads. Such a unit gets no joins.
    only: Vec<Option<Value>>,
    /// By block.
    joins: Rows<Value>,
    /// By join, counted from the first.
    inputs: Rows<(BlockId, Value)>,
    users: Rows<User>,
    /// By unit: each time from which it holds another value.
    changes: Rows<(u32, Value)>,
    /// By block: the time of its first instruction.
    times: Vec<u32>,
}

impl Definitions {
    /// Analyses `listing`, which must have a block.
    pub fn new(listing: Listing) -> Self {
        let dominators = Dominators::new(&listing);
        let mut values: Vec<_> =
            (0..listing.units as u32).map(|unit| (Unit(unit), Origin::Entry)).collect();
        for inst in 0..listing.writes.len() {
            values.extend(
                listing.writes.row(inst).iter().map(|&unit| (unit, Origin::Write(inst as u32))),
            );
        }
        let mut definitions = Self {
            reads: listing.reads.items.iter().map(|unit| Value(unit.0)).collect(),
            only: vec![None; listing.units],
            times: vec![0; listing.node_bound()],
            joins: Rows::default(),
            inputs: Rows::default(),
            users: Rows::default(),
            changes: Rows::default(),
            listing,
            dominators,
            values,
        };
        let needs_joins = definitions.find_only_writes();
        definitions.place_joins(&needs_joins);
        definitions.rename();
        definitions
    }

    /// Says of each unit whether it may need joins.
    fn find_only_writes(&mut self) -> Vec<bool> {
        let mut needs_joins = vec![false; self.listing.units];
        for (index, &(unit, _)) in self.values.iter().enumerate().skip(self.listing.units) {
            needs_joins[unit.0 as usize] |=
                self.only[unit.0 as usize].replace(Value(index as u32)).is_some();
        }
        for inst in 0..self.listing.reads.len() {
            for unit in self.listing.reads.row(inst).iter().map(|unit| unit.0 as usize) {
                needs_joins[unit] |=
                    self.only[unit].is_some_and(|write| !self.precedes(write, inst));
            }
        }
        self.only
            .iter_mut()
            .zip(&needs_joins)
            .filter(|pair| *pair.1)
            .for_each(|pair| *pair.0 = None);
        needs_joins
    }

    /// Whether every path to `inst` passes the write that makes `value`.
    #[inline]
    fn precedes(&self, value: Value, inst: usize) -> bool {
        let Origin::Write(write) = self.origin(value) else { return false };
        let (from, to) = (self.listing.block(write as usize), self.listing.block(inst));
        if from == to { (write as usize) < inst } else { self.dominators.dominates(from, to) }
    }

    fn place_joins(&mut self, needs_joins: &[bool]) {
        let written = self.values.iter().filter_map(|&(unit, origin)| match origin {
            Origin::Write(inst) if needs_joins[unit.0 as usize] => {
                Some((unit.0, self.listing.block(inst as usize)))
            }
            _ => None,
        });
        let reached = written.filter(|&(_, block)| self.dominators.is_reachable(block));
        let written = Rows::grouped(self.listing.units, &reached.collect::<Vec<_>>());
        let frontiers = Frontiers::new(&self.listing, &self.dominators);
        let (mut search, mut joins) = (frontiers.search(), Vec::new());
        for unit in (0..self.listing.units).filter(|&unit| needs_joins[unit]) {
            for &block in search.iterated(written.row(unit).iter().copied()) {
                joins.push((block.0, Value(self.values.len() as u32)));
                self.values.push((Unit(unit as u32), Origin::Join(block)));
            }
        }
        self.joins = Rows::grouped(self.listing.node_bound(), &joins);
    }

    /// Walks down the dominator tree with the current value of each unit.
    fn rename(&mut self) {
        let first_join = self.first_join() as u32;
        let mut current: Vec<_> = (0..self.listing.units as u32)
            .map(|unit| self.only[unit as usize].unwrap_or(Value(unit)))
            .collect();
        let (mut inputs, mut changes) = (Vec::new(), Vec::new());
        let mut users = Vec::with_capacity(self.reads.len());
        // The values that the open blocks have replaced, and where those of each block start.
        let (mut replaced, mut open) = (Vec::<Value>::new(), Vec::new());
        let mut time = 0;
        for &block in self.dominators.preorder() {
            let depth = self.dominators.depth(block).unwrap_or_default();
            let kept = open.get(depth).copied().unwrap_or(replaced.len());
            for old in replaced.drain(kept..).rev() {
                let unit = self.values[old.index()].0.0;
                current[unit as usize] = old;
                changes.push((unit, (time, old)));
            }
            open.truncate(depth);
            open.push(kept);
            self.times[block.index()] = time;
            let mut define = |current: &mut [Value], value: Value, time| {
                let unit = self.values[value.index()].0.0;
                if self.only[unit as usize].is_none() {
                    replaced.push(std::mem::replace(&mut current[unit as usize], value));
                    changes.push((unit, (time, value)));
                }
            };
            self.joins.row(block.index()).iter().for_each(|&join| define(&mut current, join, time));
            for inst in self.listing.insts(block) {
                for read in self.listing.reads.range(inst) {
                    self.reads[read] = current[self.listing.reads.items[read].0 as usize];
                    users.push((self.reads[read].0, User::Inst(inst as u32)));
                }
                time += 1;
                for write in self.listing.writes.range(inst) {
                    define(&mut current, Value((self.listing.units + write) as u32), time);
                }
            }
            for &join in
                self.listing.successors(block).flat_map(|next| self.joins.row(next.index()))
            {
                let input = current[self.values[join.index()].0.0 as usize];
                inputs.push((join.0 - first_join, (block, input)));
                users.push((input.0, User::Join(join, block)));
            }
        }
        self.inputs = Rows::grouped(self.joins.items.len(), &inputs);
        self.changes = Rows::grouped(self.listing.units, &changes);
        self.users = Rows::grouped(self.values.len(), &users);
    }

    fn first_join(&self) -> usize {
        self.listing.units + self.listing.writes.items.len()
    }

    /// The code that was analysed.
    #[inline]
    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    /// Its dominator tree.
    #[inline]
    pub fn dominators(&self) -> &Dominators<BlockId> {
        &self.dominators
    }

    /// How many values there are.
    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// Every value.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (0..self.values.len() as u32).map(Value)
    }

    /// The unit that holds `value`.
    #[inline]
    pub fn unit(&self, value: Value) -> Unit {
        self.values[value.index()].0
    }

    /// Where `value` comes from.
    #[inline]
    pub fn origin(&self, value: Value) -> Origin {
        self.values[value.index()].1
    }

    /// The values that `inst` reads, in the order of the listing.
    #[inline]
    pub fn reads(&self, inst: usize) -> &[Value] {
        &self.reads[self.listing.reads.range(inst)]
    }

    /// The values that `inst` makes, in the order of the listing.
    #[inline]
    pub fn writes(&self, inst: usize) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        let first = self.listing.units;
        self.listing.writes.range(inst).map(move |write| Value((first + write) as u32))
    }

    /// The joins at the start of `block`. Some may have no user.
    #[inline]
    pub fn joins(&self, block: BlockId) -> &[Value] {
        self.joins.row(block.index())
    }

    /// What a join gets along the edge from each block. Another value has no inputs.
    #[inline]
    pub fn inputs(&self, value: Value) -> &[(BlockId, Value)] {
        value.index().checked_sub(self.first_join()).map_or(&[], |join| self.inputs.row(join))
    }

    /// What needs `value`, once for each read, in the order of [`time`](Self::time).
    #[inline]
    pub fn users(&self, value: Value) -> &[User] {
        self.users.row(value.index())
    }

    /// Says of each value whether an instruction reads it, directly or through joins.
    pub fn needed(&self) -> Vec<bool> {
        let is_read = |value| self.users(value).iter().any(|user| matches!(user, User::Inst(_)));
        let mut needed: Vec<_> = self.values().map(is_read).collect();
        let mut pending: Vec<_> =
            self.joins.items.iter().copied().filter(|join| needed[join.index()]).collect();
        while let Some(join) = pending.pop() {
            let inputs = self.inputs(join).iter().map(|input| input.1);
            pending.extend(
                inputs.filter(|input| !std::mem::replace(&mut needed[input.index()], true)),
            );
        }
        needed
    }

    /// The place of a reachable instruction when the blocks are laid out in the preorder of the
    /// dominator tree. There, a write comes before every instruction that reads its value.
    #[inline]
    pub fn time(&self, inst: usize) -> usize {
        let block = self.listing.block(inst);
        self.times[block.index()] as usize + inst - self.listing.insts(block).start
    }

    /// The value of `unit` just before the reachable `inst`, whether that reads it or not. There is
    /// none if the unit has one write, which comes before all its reads but not before `inst`.
    #[inline]
    pub fn before(&self, inst: usize, unit: Unit) -> Option<Value> {
        if let Some(only) = self.only[unit.0 as usize] {
            return self.precedes(only, inst).then_some(only);
        }
        let (changes, time) = (self.changes.row(unit.0 as usize), self.time(inst));
        let past = &changes[..changes.partition_point(|change| change.0 as usize <= time)];
        Some(past.last().map_or(Value(unit.0), |change| change.1))
    }
}
