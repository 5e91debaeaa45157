//! Chooses the values that are computed again, and not kept.
//!
//! Repeating an instruction frees the register of its result, and keeps those of its sources. That
//! pays when the sources are live anyway, can be repeated in their turn, or serve many results. So
//! each source's cost is shared among the results that need it, as in the "area flow" of
//! Manohararajah, Brown and Vranesic, "Heuristics for Area Minimization in LUT-Based FPGA
//! Technology Mapping" (2006).

use passwright_core::Remarks;
use passwright_machine::{Origin, User, Value};

use super::distance::Distances;
use super::legality::{Legality, Refusal, is_of_interest, is_shared_load};
use super::{Scope, Strategy};
use crate::analysis::Flow;
use crate::isa::{Class, Opcode};

/// The most instructions that are repeated for one use.
const MAX_SIZE: u32 = 24;
/// The shares are estimated, and then corrected this often.
const CORRECTIONS: usize = 2;

#[derive(Clone, Copy, Default)]
struct Estimate {
    /// The time of its definition.
    start: usize,
    /// Until when the instructions that read it keep it live.
    end: usize,
    /// Until when the copies of other instructions need it too.
    wanted_until: usize,
    /// How many values that are computed again need it.
    sharers: u32,
    is_possible: bool,
    /// The registers that it costs to have it at a far use.
    cost: f32,
    /// The instructions that a copy takes, or 0 if it is kept.
    size: u32,
}

/// Says of each value whether its far uses get a copy.
pub(super) fn choose(
    flow: &Flow<'_>,
    strategy: &Strategy,
    distances: &Distances<'_>,
    legality: &mut Legality<'_>,
    needed: &[bool],
    remarks: &mut Remarks,
) -> Vec<bool> {
    let mut chooser = Chooser {
        flow,
        strategy,
        distances,
        needed,
        estimates: vec![Estimate::default(); flow.defs.count()],
    };
    let mut candidates = Vec::new();
    for index in flow.in_time_order().filter(|&index| is_of_interest(flow, index, strategy)) {
        let mut verdict = legality.can_repeat(index);
        if verdict.is_ok() {
            for value in flow.defs.writes(index) {
                let usable = chooser.check_uses(value, index, legality);
                chooser.estimates[value.index()].is_possible =
                    usable.is_ok() || strategy.scope == Scope::Everywhere;
                verdict = verdict.and(usable);
            }
            candidates.push(index);
        }
        if let (Err(refusal), Class::Load) = (verdict, flow.insts[index].class) {
            remarks.missed(flow.insts[index].position, format_args!("kept a load: {refusal}"));
        }
    }
    for &index in &candidates {
        flow.defs
            .reads(index)
            .iter()
            .copied()
            .chain(flow.defs.writes(index))
            .for_each(|value| chooser.measure(value));
    }
    for round in 0..=CORRECTIONS {
        chooser.count_sharers(&candidates, round == 0);
        candidates.iter().for_each(|&index| chooser.decide(index));
    }
    chooser.estimates.iter().map(|estimate| estimate.size > 0).collect()
}

struct Chooser<'a> {
    flow: &'a Flow<'a>,
    strategy: &'a Strategy,
    distances: &'a Distances<'a>,
    needed: &'a [bool],
    estimates: Vec<Estimate>,
}

impl Chooser<'_> {
    /// Whether every far use can read a copy. If one can't, the value stays live for it.
    fn check_uses(
        &self,
        value: Value,
        writer: usize,
        legality: &mut Legality<'_>,
    ) -> Result<(), Refusal> {
        let flow = self.flow;
        let is_far = |user| {
            self.distances
                .is_far(flow.defs.time(writer), self.distances.end(flow.block(writer), user))
        };
        flow.defs.users(value).iter().try_for_each(|&user| match user {
            User::Join(join, _) if self.needed[join.index()] => Err(Refusal::Joined),
            User::Inst(user) if is_far(user as usize) => {
                let (user, inst) = (user as usize, flow.insts[user as usize]);
                if inst.pins_registers() || inst.opcode == Opcode::Ret {
                    return Err(Refusal::Pinned);
                }
                if inst.guard.is_some()
                    && flow
                        .defs
                        .writes(user)
                        .any(|new| flow.defs.unit(new) == flow.defs.unit(value))
                {
                    return Err(Refusal::Joined);
                }
                let reads = flow.defs.reads(writer).iter();
                let mut fixed = reads.filter(|source| !self.estimates[source.index()].is_possible);
                fixed.try_for_each(|&source| legality.is_available(source, user))?;
                legality.is_intact(writer, user)
            }
            _ => Ok(()),
        })
    }

    /// Finds when `value` is live.
    fn measure(&mut self, value: Value) {
        let (flow, estimate) = (self.flow, &mut self.estimates[value.index()]);
        if estimate.end > 0 {
            return;
        }
        let first =
            |block| flow.defs.listing().insts(block).next().map_or(0, |inst| flow.defs.time(inst));
        let (home, start) = match flow.defs.origin(value) {
            Origin::Write(inst) => (flow.block(inst as usize), flow.defs.time(inst as usize)),
            Origin::Join(block) => (block, first(block)),
            Origin::Entry => (passwright_machine::BlockId(0), 0),
        };
        let readers = flow.defs.users(value).iter().filter_map(|&user| match user {
            User::Inst(inst) => Some(inst as usize),
            User::Join(join, from) => {
                flow.defs.listing().insts(from).next_back().filter(|_| self.needed[join.index()])
            }
        });
        estimate.start = start;
        estimate.end =
            readers.map(|reader| self.distances.end(home, reader)).max().unwrap_or(start).max(1);
    }

    fn count_sharers(&mut self, candidates: &[usize], is_hopeful: bool) {
        for estimate in &mut self.estimates {
            (estimate.sharers, estimate.wanted_until) = (0, estimate.end);
        }
        for &index in candidates.iter().rev() {
            for value in self.flow.defs.writes(index) {
                let Estimate { start, wanted_until, is_possible, size, .. } =
                    self.estimates[value.index()];
                if (size > 0 || is_hopeful && is_possible)
                    && self.distances.is_far(start, wanted_until)
                {
                    for source in self.flow.defs.reads(index) {
                        let source = &mut self.estimates[source.index()];
                        source.sharers += 1;
                        source.wanted_until = source.wanted_until.max(wanted_until);
                    }
                }
            }
        }
    }

    fn decide(&mut self, index: usize) {
        let flow = self.flow;
        for value in flow.defs.writes(index) {
            let own = self.estimates[value.index()];
            let is_free = flow.defs.reads(index).is_empty() && !is_shared_load(flow, index)
                || matches!(flow.insts[index].opcode, Opcode::Cvta);
            let (mut cost, mut size) = (if is_free { 0.0 } else { self.strategy.price }, 1);
            for &source in flow.defs.reads(index) {
                let estimate = self.estimates[source.index()];
                let sharers = estimate.sharers.max(1) as f32;
                size += estimate.size;
                cost += if estimate.size > 0 {
                    estimate.cost / sharers
                } else {
                    // Only the stretch past its own last use is new.
                    let whole = self.distances.crowding(own.start, own.wanted_until).max(1);
                    let new =
                        self.distances.crowding(estimate.end.max(own.start), own.wanted_until);
                    flow.width(source) as f32 * new as f32 / whole as f32 / sharers
                };
            }
            let pays = self.strategy.scope == Scope::Everywhere || cost < flow.width(value) as f32;
            let size = if own.is_possible && pays && size <= MAX_SIZE { size } else { 0 };
            self.estimates[value.index()] = Estimate { cost, size, ..own };
        }
    }
}
