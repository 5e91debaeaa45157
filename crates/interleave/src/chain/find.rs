//! Finds the chains of a block, and checks that each can run at its last store.

use hashbrown::{HashMap, HashSet};
use passwright_alias::ssa::AliasAnalysis;
use passwright_ir::{Inst, Op, Value};

use super::lift::{Lifter, Sources};
use super::scope::Scope;
use super::term::{Lanes, Terms};
use crate::group::MAX_FACTOR;
use crate::matching::{Base, MAX_ELEMENTS, Motion, Mover, can_gather, lane_count, split_address};
use crate::refusal::Refusal;

/// Stores, and the instructions of their block that compute their values.
pub(super) struct Members {
    /// All of them, in the order in which they run. The last is a store.
    pub insts: Vec<Inst>,
}

/// Elements that a chain writes, one after another from `offset` bytes after `address`.
pub(super) struct Output {
    pub address: Value,
    pub offset: i64,
    pub bits: u32,
    pub lanes: Lanes,
    /// Which of the lanes are written. The others are gaps.
    pub is_written: Vec<bool>,
}

/// A chain as terms.
pub(super) struct Chain {
    pub terms: Terms,
    pub sources: Sources,
    pub outputs: Vec<Output>,
    /// The lanes of its shortest vector, which is how many records the vectoriser took at once.
    pub records: usize,
}

/// The sets of stores whose values share instructions, if they change the order of lanes.
pub(super) fn chains(scope: Scope<'_>) -> Vec<Members> {
    let Scope { function, cx, block, .. } = scope;
    let local = |value: Value| {
        let inst = value.as_inst().filter(|&inst| function.block_of(inst) == block)?;
        Some((inst, scope.inputs(inst)?))
    };
    // Backwards, each instruction joins its inputs to its own set.
    let insts: Vec<Inst> = function.insts(block).collect();
    let (mut sets, mut scalar_stores) = (DisjointSets::default(), HashMap::new());
    for &inst in insts.iter().rev() {
        let inputs = match function.op(inst) {
            Op::Store(_) => {
                let Some((value, _)) = scope.accessed(inst).and_then(local) else { continue };
                if function.op(value) == Op::ExtractElement {
                    let base =
                        split_address(function, cx, function.operand(inst, 1)).map(|it| it.0);
                    sets.join(inst, *scalar_stores.entry(base).or_insert(inst));
                } else if !scope.is_vector(value) {
                    continue;
                }
                [value.into()][..].into()
            }
            _ if sets.parents.contains_key(&inst) => scope.inputs(inst).unwrap_or_default(),
            _ => continue,
        };
        inputs.into_iter().filter_map(local).for_each(|(input, _)| sets.join(input, inst));
    }
    let (mut found, mut index_of) = (Vec::<Members>::new(), HashMap::new());
    for inst in insts {
        if sets.parents.contains_key(&inst) {
            let index = *index_of.entry(sets.root(inst)).or_insert(found.len());
            found.resize_with(found.len().max(index + 1), || Members { insts: Vec::new() });
            found[index].insts.push(inst);
        }
    }
    let reorders = |&inst: &Inst| Mover::of(function, cx, inst).is_some_and(|it| it.reorders());
    found.retain(|members| members.insts.iter().any(reorders));
    found
}

#[derive(Default)]
struct DisjointSets {
    parents: HashMap<Inst, Inst>,
}

impl DisjointSets {
    fn root(&mut self, mut inst: Inst) -> Inst {
        loop {
            let parent = *self.parents.entry(inst).or_insert(inst);
            if parent == inst {
                return inst;
            }
            let grandparent = self.parents[&parent];
            self.parents.insert(inst, grandparent);
            inst = grandparent;
        }
    }

    fn join(&mut self, a: Inst, b: Inst) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents.insert(a, b);
    }
}

impl Members {
    pub fn last_store(&self) -> Inst {
        self.insts[self.insts.len() - 1]
    }

    pub fn accesses(&self, scope: Scope<'_>) -> Vec<Inst> {
        self.insts.iter().copied().filter(|&inst| scope.accessed(inst).is_some()).collect()
    }

    /// Those that nothing needs once the stores are gone.
    pub fn replaced(&self, scope: Scope<'_>) -> Vec<Inst> {
        let mut gone = HashSet::new();
        for &inst in self.insts.iter().rev() {
            let mut users = crate::matching::consumers(scope.function, scope.cx, inst);
            if users.all(|user| gone.contains(&user)) {
                gone.insert(inst);
            }
        }
        self.insts.iter().copied().filter(|inst| gone.contains(inst)).collect()
    }

    /// Checks that all the loads, and then all the stores, can run where the last store does.
    pub fn check_order(&self, scope: Scope<'_>, alias: &AliasAnalysis<'_>) -> Result<(), Refusal> {
        can_gather(scope.function, scope.cx, alias, &self.accesses(scope), Motion::Down)
    }

    pub fn lift(&self, scope: Scope<'_>) -> Result<Chain, Refusal> {
        let Scope { function, cx, .. } = scope;
        let mut lifter = Lifter::new(scope);
        let mut sets: Vec<Vec<Output>> = Vec::new();
        let mut index_of: HashMap<(Base, u32), (usize, Value, i64)> = HashMap::new();
        for &store in self.insts.iter().filter(|&&inst| matches!(function.op(inst), Op::Store(_))) {
            let (value, address) = (function.operand(store, 0), function.operand(store, 1));
            let (base, offset) =
                split_address(function, cx, address).ok_or(Refusal::AddressSpace)?;
            let bits = scope.bits(value).ok_or(Refusal::ElementWidth)?;
            let (index, address, origin) =
                *index_of.entry((base, bits)).or_insert((sets.len(), address, offset));
            let offset = offset.checked_sub(origin).filter(|it| it.unsigned_abs() < 1 << 30);
            let lanes = lifter.lift(value)?.clone();
            sets.resize_with(sets.len().max(index + 1), Vec::new);
            sets[index].push(Output {
                address,
                offset: offset.ok_or(Refusal::TooLarge)?,
                bits,
                is_written: vec![true; lanes.len()],
                lanes,
            });
        }
        let lengths = self.insts.iter().filter_map(|&inst| lane_count(cx, scope.type_of(inst)));
        let records = lengths.filter(|&lanes| lanes > 1).min().unwrap_or(1) as usize;
        let outputs: Vec<Output> = sets.into_iter().flat_map(|set| joined(set, records)).collect();
        if outputs.iter().map(|output| output.lanes.len()).sum::<usize>() > MAX_ELEMENTS as usize {
            return Err(Refusal::TooLarge);
        }
        let (terms, sources) = lifter.finish();
        Ok(Chain { terms, sources, outputs, records })
    }
}

/// Joins the `pieces` that follow one another. Scalars may skip some fields of a record.
fn joined(mut pieces: Vec<Output>, records: usize) -> Vec<Output> {
    pieces.sort_by_key(|piece| piece.offset);
    pieces.dedup_by(|next, last| {
        let size = i64::from(last.bits / 8);
        let distance = next.offset - last.offset - size * last.lanes.len() as i64;
        let most = if next.lanes.len() == 1 { i64::from(MAX_FACTOR) - 1 } else { 0 };
        let joins = distance % size == 0 && (0..=most).contains(&(distance / size));
        if joins {
            last.pad(last.lanes.len() + (distance / size) as usize);
            last.lanes.append(&mut next.lanes);
            last.is_written.append(&mut next.is_written);
        }
        joins
    });
    for output in pieces.iter_mut().filter(|output| output.is_written.contains(&false)) {
        output.pad(output.lanes.len().next_multiple_of(records));
    }
    pieces
}

impl Output {
    /// Adds gaps up to `length`.
    fn pad(&mut self, length: usize) {
        self.lanes.resize(length, None);
        self.is_written.resize(length, false);
    }
}
