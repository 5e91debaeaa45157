//! Which values are the same for all threads of a block.
//!
//! A value varies if it comes from a thread's own state, from one that varies, from a join of a
//! divergent branch, or out of a cycle that threads leave at different times. A load from a uniform
//! address is uniform, because a store between two threads' loads would be a data race, unless the
//! function may wait in a loop for another thread.

use passwright_flow::{Divergence, Graph, PostDominators, Spread};
use passwright_machine::{BlockId, Listing, Origin, User, Value};

use super::Flow;
use crate::isa::{Class, Space};
use crate::operand::Operand;

/// Where the threads of a block may differ.
#[derive(Clone, Debug)]
pub struct Uniformity {
    /// By instruction.
    varies: Vec<bool>,
    /// By block.
    is_convergent: Vec<bool>,
}

impl Uniformity {
    /// Whether the threads that run `inst` together may get different results, or go different ways.
    pub fn varies(&self, inst: usize) -> bool {
        self.varies[inst]
    }

    /// Whether all threads run `block` equally often.
    pub fn is_convergent(&self, block: BlockId) -> bool {
        self.is_convergent[block.index()]
    }

    pub(crate) fn new(flow: &Flow<'_>) -> Self {
        let (defs, listing) = (&flow.defs, flow.defs.listing());
        let post_dominators = PostDominators::new(listing);
        let divergence = Divergence::new(listing, defs.dominators(), &post_dominators);
        let observes =
            |inst: usize| flow.insts[inst].is_strong() || flow.insts[inst].class == Class::Atomic;
        let may_wait = flow
            .in_time_order()
            .any(|inst| observes(inst) && divergence.cycles().depth(flow.block(inst)) > 0);
        let mut spreader = Spreader {
            flow,
            divergence,
            varies: vec![false; flow.insts.len()],
            is_reached: vec![false; defs.count()],
            pending: Vec::new(),
        };
        let sources = flow.in_time_order().filter(|&inst| is_source(flow, inst, may_wait));
        spreader.pending.extend(sources.map(|inst| User::Inst(inst as u32)));
        if !flow.function.is_kernel {
            defs.values()
                .filter(|&value| defs.origin(value) == Origin::Entry)
                .for_each(|value| spreader.reach(value));
        }
        while let Some(user) = spreader.pending.pop() {
            match user {
                User::Inst(inst) => spreader.vary(inst as usize),
                User::Join(join, _) => spreader.reach(join),
            }
        }
        let is_convergent =
            listing.nodes().map(|block| spreader.divergence.is_convergent(block)).collect();
        Self { varies: spreader.varies, is_convergent }
    }
}

/// Whether an instruction's result may differ between threads that give it the same registers.
fn is_source(flow: &Flow<'_>, index: usize, may_wait: bool) -> bool {
    let (inst, operands) = (flow.insts[index], flow.operands(index));
    match (inst.class, inst.space) {
        (Class::Pure, space) => {
            let is_own = |operand: &Operand| {
                matches!(operand, Operand::Text(_))
                    || matches!(operand, Operand::Special(special) if !special.is_uniform())
            };
            space == Some(Space::Local) || operands.iter().any(is_own)
        }
        (Class::Load, Some(Space::Const)) | (Class::Control | Class::Store | Class::Hint, _) => {
            false
        }
        (Class::Load, Some(Space::Param)) => operands[1]
            .symbol()
            .map_or(!flow.function.is_kernel, |symbol| !flow.function.is_kernel_parameter(symbol)),
        (Class::Load, Some(Space::Global | Space::Shared)) => may_wait || inst.is_strong(),
        _ => true,
    }
}

struct Spreader<'a> {
    flow: &'a Flow<'a>,
    divergence: Divergence<'a, Listing>,
    varies: Vec<bool>,
    is_reached: Vec<bool>,
    pending: Vec<User>,
}

impl Spreader<'_> {
    fn reach(&mut self, value: Value) {
        if self.flow.register(value).is_some()
            && !std::mem::replace(&mut self.is_reached[value.index()], true)
        {
            self.pending.extend(self.flow.defs.users(value));
        }
    }

    fn vary(&mut self, inst: usize) {
        let (flow, defs) = (self.flow, &self.flow.defs);
        if std::mem::replace(&mut self.varies[inst], true) {
            return;
        }
        defs.writes(inst).for_each(|value| self.reach(value));
        let block = flow.block(inst);
        if inst + 1 < defs.listing().insts(block).end
            || defs.listing().successors(block).nth(1).is_none()
        {
            return;
        }
        for spread in self.divergence.add_branch(block) {
            match spread {
                Spread::Join(block) => self.join(block),
                Spread::Cycle(cycle) => self.leave(cycle),
            }
        }
    }

    fn join(&mut self, block: BlockId) {
        let defs = &self.flow.defs;
        for &join in defs.joins(block) {
            // Threads that enter a loop never arrive together with those that go round it.
            let mut seen = [None; 2];
            let goes_round = |from| usize::from(defs.dominators().dominates(block, from));
            if defs
                .inputs(join)
                .iter()
                .any(|&(from, input)| *seen[goes_round(from)].get_or_insert(input) != input)
            {
                self.reach(join);
            }
        }
    }

    fn leave(&mut self, cycle: usize) {
        let (flow, defs) = (self.flow, &self.flow.defs);
        let Some(cycle) = self.divergence.cycles().get(cycle) else { return };
        let is_outside = |user: &&User| match **user {
            User::Inst(inst) => !cycle.contains(flow.block(inst as usize)),
            User::Join(join, _) => {
                matches!(defs.origin(join), Origin::Join(block) if !cycle.contains(block))
            }
        };
        for &block in cycle.nodes() {
            let written = defs.listing().insts(block).flat_map(|inst| defs.writes(inst));
            let values = written
                .chain(defs.joins(block).iter().copied())
                .filter(|&value| flow.register(value).is_some());
            self.pending.extend(values.flat_map(|value| defs.users(value)).filter(is_outside));
        }
    }
}
