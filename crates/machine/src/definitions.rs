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

/// How the reachable code writes a unit.
#[derive(Clone, Copy, Debug)]
enum Writes {
    None,
    /// Once, before every read.
    Only(Value),
    /// Several times, and this one comes before the others and before every read.
    After(Value),
    Any,
}

impl Writes {
    fn first(self) -> Option<Value> {
        if let Self::Only(first) | Self::After(first) = self { Some(first) } else { None }
    }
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
    /// By unit.
    writes: Vec<Writes>,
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
        let mut values = Vec::with_capacity(listing.units + listing.writes.items.len() * 5 / 4);
        values.extend((0..listing.units as u32).map(|unit| (Unit(unit), Origin::Entry)));
        for inst in 0..listing.writes.len() {
            values.extend(
                listing.writes.row(inst).iter().map(|&unit| (unit, Origin::Write(inst as u32))),
            );
        }
        let mut definitions = Self {
            reads: listing.reads.items.iter().map(|unit| Value(unit.0)).collect(),
            writes: vec![Writes::None; listing.units],
            times: vec![0; listing.node_bound()],
            joins: Rows::default(),
            inputs: Rows::default(),
            users: Rows::default(),
            changes: Rows::default(),
            listing,
            dominators,
            values,
        };
        definitions.find_first_writes();
        definitions.place_joins();
        definitions.rename();
        definitions
    }

    fn find_first_writes(&mut self) {
        let listing = &self.listing;
        for &block in self.dominators.preorder() {
            for inst in listing.insts(block) {
                for unit in listing.reads.row(inst) {
                    let writes = self.writes[unit.0 as usize];
                    if !writes.first().is_some_and(|first| self.precedes(first, inst)) {
                        self.writes[unit.0 as usize] = Writes::Any;
                    }
                }
                for value in self.writes(inst) {
                    let unit = self.unit(value).0 as usize;
                    self.writes[unit] = match self.writes[unit] {
                        Writes::None => Writes::Only(value),
                        Writes::Only(first) | Writes::After(first)
                            if self.precedes(first, inst) =>
                        {
                            Writes::After(first)
                        }
                        _ => Writes::Any,
                    };
                }
            }
        }
    }

    /// Whether every path to `inst` passes the write that makes `value`.
    #[inline]
    fn precedes(&self, value: Value, inst: usize) -> bool {
        let Origin::Write(write) = self.origin(value) else { return false };
        let (from, to) = (self.listing.block(write as usize), self.listing.block(inst));
        if from == to { (write as usize) < inst } else { self.dominators.dominates(from, to) }
    }

    fn place_joins(&mut self) {
        let needs_joins =
            |unit: Unit| matches!(self.writes[unit.0 as usize], Writes::After(_) | Writes::Any);
        let written = self.values.iter().filter_map(|&(unit, origin)| match origin {
            Origin::Write(inst) if needs_joins(unit) => {
                Some((unit.0, self.listing.block(inst as usize)))
            }
            _ => None,
        });
        let reached = written.filter(|&(_, block)| self.dominators.is_reachable(block));
        let written = Rows::grouped(self.listing.units, &reached.collect::<Vec<_>>());
        let frontiers = Frontiers::new(&self.listing, &self.dominators);
        // A unit has joins only below its first write. Without that limit, the counter of each loop
        // would have one in every outer loop. All its writes are below the first, so a block in their
        // frontier is too if it is deeper in the dominator tree.
        let depth = |block| self.dominators.depth(block).unwrap_or_default();
        let floor = |unit: usize| match self.writes[unit].first().map(|first| self.origin(first)) {
            Some(Origin::Write(inst)) => depth(self.listing.block(inst as usize)),
            _ => 0,
        };
        let units = (0..self.listing.units).filter(|&unit| !written.row(unit).is_empty());
        let mut units: Vec<_> = units.map(|unit| (floor(unit), unit)).collect();
        // In this order, the search passes the edges to each outer loop once, and not once per unit.
        units.sort_unstable();
        let (mut search, mut found) = (frontiers.search(), Vec::new());
        for (floor, unit) in units {
            let writes = written.row(unit).iter().copied();
            let blocks = search.iterated_narrowing(writes, |block| depth(block) > floor);
            found.extend(blocks.iter().map(|&block| (Unit(unit as u32), block)));
        }
        found.sort_by_key(|&(unit, _)| unit.0);
        let mut joins = Vec::with_capacity(found.len());
        for (unit, block) in found {
            joins.push((block.0, Value(self.values.len() as u32)));
            self.values.push((unit, Origin::Join(block)));
        }
        self.joins = Rows::grouped(self.listing.node_bound(), &joins);
    }

    /// Walks down the dominator tree with the current value of each unit.
    fn rename(&mut self) {
        let first_join = self.first_join() as u32;
        let mut current: Vec<_> = (0..self.listing.units as u32).map(Value).collect();
        let (mut inputs, mut changes) = (Vec::new(), Vec::new());
        let mut users = Vec::with_capacity(self.reads.len() + 2 * self.joins.items.len());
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
                let old = std::mem::replace(&mut current[unit as usize], value);
                if !matches!(self.writes[unit as usize], Writes::Only(_)) {
                    replaced.push(old);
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
    /// none if one write comes before all else that names the unit, but not before `inst`.
    #[inline]
    pub fn before(&self, inst: usize, unit: Unit) -> Option<Value> {
        match self.writes[unit.0 as usize] {
            Writes::Only(first) | Writes::After(first) if !self.precedes(first, inst) => {
                return None;
            }
            Writes::Only(only) => return Some(only),
            _ => {}
        }
        let (changes, time) = (self.changes.row(unit.0 as usize), self.time(inst));
        let past = &changes[..changes.partition_point(|change| change.0 as usize <= time)];
        Some(past.last().map_or(Value(unit.0), |change| change.1))
    }
}
