//! Whether a second load from shared memory gives what the first gave.
//!
//! Without a barrier, nothing orders the accesses of two warps, so a store by another warp races
//! with the first load already. The lanes of one warp are different: they issue an instruction
//! together, and much code counts on that.
//!
//! ```text
//! v = s[t + 1];    // all lanes load,
//! s[t] = x;        // and only then does lane t + 1 overwrite what lane t read
//! use(v);
//! ```
//!
//! So a store counts if *any* lane may aim it at the loaded bytes. And where a branch can part the
//! lanes between the load and the use, those that run ahead are followed until they must wait for
//! the others.

use std::cell::OnceCell;

use hashbrown::{HashMap, HashSet};
use passwright_alias::{Alias, Location, Query};
use passwright_flow::Graph;
use passwright_machine::{BlockId, Origin, Value};

use super::legality::Refusal;
use crate::Context;
use crate::analysis::{Addresses, Flow, Name, Uniformity};
use crate::isa::{Class, Modifier, Opcode};
use crate::operand::{Literal, Operand};

/// How many stores, joins and blocks one search may visit.
pub(super) const MAX_WALK: usize = 256;

pub(super) struct SharedMemory<'a> {
    flow: &'a Flow<'a>,
    cx: &'a Context,
    addresses: Option<Addresses<'a>>,
    locations: HashMap<usize, Location<Name>>,
    /// Pairs of a load and a state of memory in which its bytes are as it found them.
    intact: HashSet<(usize, Value)>,
    refused: HashMap<(usize, Value), Refusal>,
    branches: OnceCell<Branches>,
    /// By the blocks of a load and of its use: whether the lanes may part between the two.
    may_part: HashMap<(BlockId, BlockId), bool>,
    /// By load: whether its bytes stay intact however far a lane runs ahead.
    is_safe_ahead: HashMap<usize, bool>,
}

/// What the searches across blocks need.
struct Branches {
    uniformity: Uniformity,
    /// By block, the reachable ones.
    predecessors: Vec<Vec<BlockId>>,
    /// The instructions that may change shared memory, in rising order.
    writers: Vec<usize>,
}

impl Branches {
    fn new(flow: &Flow<'_>) -> Self {
        let listing = flow.defs.listing();
        let mut predecessors = vec![Vec::new(); listing.node_bound()];
        for &block in flow.defs.dominators().preorder() {
            listing.successors(block).for_each(|next| predecessors[next.index()].push(block));
        }
        let writers = (0..flow.insts.len()).filter(|&inst| flow.insts[inst].may_change_shared());
        Self { uniformity: Uniformity::new(flow), predecessors, writers: writers.collect() }
    }
}

impl<'a> SharedMemory<'a> {
    pub fn new(flow: &'a Flow<'a>, cx: &'a Context) -> Self {
        Self {
            flow,
            cx,
            addresses: None,
            locations: HashMap::new(),
            intact: HashSet::new(),
            refused: HashMap::new(),
            branches: OnceCell::new(),
            may_part: HashMap::new(),
            is_safe_ahead: HashMap::new(),
        }
    }

    /// Whether what `load` read is still there at `at`, which it dominates.
    pub fn is_intact(&mut self, load: usize, at: usize) -> Result<(), Refusal> {
        self.search_between(load, at)?;
        if self.may_part(self.flow.block(load), self.flow.block(at)) && !self.is_safe_ahead(load) {
            return Err(Refusal::Divergent);
        }
        Ok(())
    }

    /// Checks what may change shared memory on the paths from `load` to `at`.
    fn search_between(&mut self, load: usize, at: usize) -> Result<(), Refusal> {
        let flow = self.flow;
        let state =
            |inst| flow.defs.before(inst, flow.memory()).expect("each write of memory reads it");
        let (first, last) = (state(load), state(at));
        if first == last || self.intact.contains(&(load, last)) {
            return Ok(());
        }
        if let Some(&refusal) = self.refused.get(&(load, last)) {
            return Err(refusal);
        }
        // Every path back from `at` passes the load, so this meets just what lies between the two.
        let (mut seen, mut pending) = (HashSet::<Value>::from_iter([first, last]), vec![last]);
        while let Some(value) = pending.pop() {
            let verdict = match flow.defs.origin(value) {
                _ if seen.len() > MAX_WALK => Err(Refusal::TooFar),
                Origin::Write(writer) => self.is_harmless(writer as usize, load),
                _ => Ok(()),
            };
            verdict.inspect_err(|&refusal| _ = self.refused.insert((load, last), refusal))?;
            let earlier = flow
                .defs
                .inputs(value)
                .iter()
                .map(|input| input.1)
                .chain(flow.writer(value).map(state));
            pending.extend(
                earlier
                    .filter(|&value| !self.intact.contains(&(load, value)) && seen.insert(value)),
            );
        }
        self.intact.insert((load, last));
        Ok(())
    }

    /// Whether a path from the block `from` to `to`, which it dominates, has a divergent branch.
    fn may_part(&mut self, from: BlockId, to: BlockId) -> bool {
        if from == to {
            return false;
        }
        let flow = self.flow;
        let branches = self.branches.get_or_init(|| Branches::new(flow));
        let diverges = |block| {
            flow.defs.listing().insts(block).next_back().is_some_and(|last| {
                flow.insts[last].class == Class::Control && branches.uniformity.varies(last)
            })
        };
        *self.may_part.entry((from, to)).or_insert_with(|| {
            let (mut seen, mut pending) = (HashSet::<BlockId>::from_iter([from, to]), vec![to]);
            while let Some(block) = pending.pop() {
                for &earlier in &branches.predecessors[block.index()] {
                    if diverges(earlier) || seen.len() > MAX_WALK {
                        return true;
                    }
                    pending.extend(seen.insert(earlier).then_some(earlier));
                }
            }
            false
        })
    }

    fn is_safe_ahead(&mut self, load: usize) -> bool {
        if let Some(&known) = self.is_safe_ahead.get(&load) {
            return known;
        }
        let is_safe = self
            .writers_ahead(load)
            .is_some_and(|all| all.into_iter().all(|it| self.is_harmless(it, load).is_ok()));
        self.is_safe_ahead.insert(load, is_safe);
        is_safe
    }

    /// What may change shared memory after `load`, before a lane must wait for its warp. There is
    /// no answer if a lane may return to a caller first, or the search is too long.
    fn writers_ahead(&self, load: usize) -> Option<Vec<usize>> {
        let (flow, listing) = (self.flow, self.flow.defs.listing());
        let writers = &self.branches.get_or_init(|| Branches::new(flow)).writers;
        let (mut found, mut seen) = (Vec::new(), HashSet::<BlockId>::new());
        let mut pending = vec![(flow.block(load), load)];
        'paths: while let Some((block, start)) = pending.pop() {
            let end = listing.insts(block).end;
            let later = &writers[writers.partition_point(|&writer| writer < start)..];
            for &writer in later.iter().take_while(|&&writer| writer < end).take(MAX_WALK + 1) {
                if waits_for_warp(flow, writer) {
                    continue 'paths;
                }
                found.push(writer);
            }
            let returns = (start..end).next_back().map(|last| flow.insts[last].opcode);
            if returns == Some(Opcode::Ret) && !flow.function.is_kernel
                || found.len() + seen.len() > MAX_WALK
            {
                return None;
            }
            let next = listing.successors(block).filter(|&next| seen.insert(next));
            pending.extend(next.map(|next| (next, listing.insts(next).start)));
        }
        Some(found)
    }

    fn is_harmless(&mut self, writer: usize, load: usize) -> Result<(), Refusal> {
        let inst = self.flow.insts[writer];
        if inst.class != Class::Store || inst.is_strong() {
            return Err(Refusal::Synchronised);
        }
        let addresses = self.addresses.get_or_insert_with(|| Addresses::new(self.flow, self.cx));
        for access in [writer, load] {
            self.locations.entry(access).or_insert_with(|| addresses.location(access));
        }
        let answer = self.locations[&writer].alias(&self.locations[&load], Query::ANY);
        if answer.alias == Alias::No { Ok(()) } else { Err(Refusal::Store) }
    }
}

/// Whether no lane gets past an instruction before all live lanes of its warp have come to one.
fn waits_for_warp(flow: &Flow<'_>, index: usize) -> bool {
    use Modifier::{Aligned, And, Arrive, Cta, Or, Popc, Red, Sync, Warp};
    let inst = flow.insts[index];
    let has_full_mask = || {
        let mask = flow.operands(index).last();
        matches!(mask, Some(&Operand::Literal(Literal::Int(mask))) if mask as u32 == u32::MAX)
    };
    let waits = match inst.opcode {
        Opcode::Bar if inst.has(Warp) => has_full_mask(),
        Opcode::Bar | Opcode::Barrier => {
            inst.has_only(&[Cta, Sync, Arrive, Red, Aligned, Popc, And, Or])
        }
        _ => inst.class == Class::Exchange && inst.has(Sync) && has_full_mask(),
    };
    waits && inst.guard.is_none()
}
