//! Places the copies, and removes the instructions that they leave without a use.

use std::sync::Arc;

use passwright_core::Remarks;
use passwright_machine::{Pressure, User, Value};
use smallvec::SmallVec;

use super::distance::Distances;
use super::legality::{Legality, Refusal, can_be_volatile, is_shared_load};
use super::{Scope, Strategy, choice};
use crate::Context;
use crate::analysis::Flow;
use crate::edit::Edits;
use crate::isa::Class;
use crate::operand::{Group, Operand, Reg};

/// A repeated instruction.
struct Repeat {
    original: usize,
    /// It goes just before this instruction.
    at: usize,
    sources: SmallVec<[Operand; 3]>,
    /// The register of each result that something reads, in the order of the original's writes.
    results: SmallVec<[Option<Reg>; 4]>,
    inputs: SmallVec<[Input; 3]>,
    /// How many reads of its results remain.
    reads: u32,
}

/// Where an instruction gets a value.
#[derive(Clone, Copy)]
enum Input {
    Original(Value),
    Repeat(usize),
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// How many reads of the first definition remain.
    reads: u32,
    /// Whether it has lost any.
    has_lost: bool,
    /// The time of the last read of the first definition.
    last_read: usize,
    /// The latest copy, and the time of its last read.
    repeat: Option<(usize, usize)>,
}

struct Planner<'a> {
    flow: &'a Flow<'a>,
    distances: Distances<'a>,
    legality: Legality<'a>,
    is_chosen: Vec<bool>,
    usages: Vec<Usage>,
    repeats: Vec<Repeat>,
    /// In the order of time: an instruction, a value that it no longer reads, and what it reads.
    served: Vec<(usize, Value, usize)>,
    edits: Edits,
    is_everywhere: bool,
}

pub(super) fn plan(
    flow: &Flow<'_>,
    cx: &Context,
    pressure: &Pressure,
    strategy: &Strategy,
    remarks: &mut Remarks,
) -> Edits {
    let (budget, gap) = match strategy.scope {
        Scope::Everywhere => (0, None),
        Scope::Above(budget) => (budget, Some(strategy.gap)),
        Scope::Peak => (0, Some(strategy.gap)),
    };
    let distances = Distances::new(flow, pressure, budget, gap);
    let (mut legality, needed) = (Legality::new(flow, cx), flow.defs.needed());
    let is_chosen = choice::choose(flow, strategy, &distances, &mut legality, &needed, remarks);
    if !strategy.marks_volatile && !is_chosen.contains(&true) {
        return Edits::new(flow.function);
    }
    let usage = |value| {
        let users = flow
            .defs
            .users(value)
            .iter()
            .filter(|user| !matches!(user, User::Join(join, _) if !needed[join.index()]));
        Usage { reads: users.count() as u32, ..Usage::default() }
    };
    let mut planner = Planner {
        flow,
        distances,
        legality,
        is_chosen,
        usages: flow.defs.values().map(usage).collect(),
        repeats: Vec::new(),
        served: Vec::new(),
        edits: Edits::new(flow.function),
        is_everywhere: gap.is_none(),
    };
    flow.in_time_order().for_each(|index| planner.serve(index));
    planner.settle_originals(strategy, remarks);
    for repeat in std::mem::take(&mut planner.repeats).into_iter().filter(|repeat| repeat.reads > 0)
    {
        planner.insert(repeat, remarks);
    }
    planner.edits
}

impl Planner<'_> {
    /// Gives the instruction `at` copies of the chosen values that it reads.
    fn serve(&mut self, at: usize) {
        let (flow, inst) = (self.flow, self.flow.insts[at]);
        if inst.pins_registers()
            || !flow.defs.reads(at).iter().any(|value| self.is_chosen[value.index()])
        {
            return;
        }
        let slots = inst.operands.slots();
        flow.function.each_leaf(
            slots.start + usize::from(flow.function.has_destination(inst))..slots.end,
            &mut |slot, leaf| {
                let Some(value) = leaf.register().map(|reg| flow.read(at, reg)) else { return };
                if let Some((repeat, copy)) = self.copy_for(value, at, true) {
                    self.served.push((at, value, repeat));
                    self.edits.set_slot(slot, leaf.with_register(copy));
                    self.lose_read(Input::Original(value));
                }
            },
        );
    }

    fn lose_read(&mut self, input: Input) {
        match input {
            Input::Original(value) => {
                let usage = &mut self.usages[value.index()];
                (usage.reads, usage.has_lost) = (usage.reads - 1, true);
            }
            Input::Repeat(repeat) => self.repeats[repeat].reads -= 1,
        }
    }

    /// Whether `at` could have `value`, from its register or by a copy.
    fn can_have(&mut self, value: Value, at: usize) -> Result<(), Refusal> {
        self.legality.is_available(value, at).or_else(|refusal| match self.flow.writer(value) {
            Some(writer) if self.is_chosen[value.index()] => self.can_copy(writer, at),
            _ => Err(refusal),
        })
    }

    /// The choice bounds how deep this goes.
    fn can_copy(&mut self, original: usize, at: usize) -> Result<(), Refusal> {
        self.flow.defs.reads(original).iter().try_for_each(|&source| self.can_have(source, at))?;
        self.legality.is_intact(original, at)
    }

    /// The copy and its register from which `at` should read `value`, or nothing if it should read the
    /// first definition. Without `has_original`, a copy must be possible.
    fn copy_for(&mut self, value: Value, at: usize, has_original: bool) -> Option<(usize, Reg)> {
        let flow = self.flow;
        let original = flow.writer(value).filter(|_| self.is_chosen[value.index()])?;
        let (usage, now) = (self.usages[value.index()], flow.defs.time(at));
        let is_near = |home: usize, last: usize| {
            !self.distances.is_far(last, self.distances.end(flow.block(home), at))
        };
        let is_usable = |&(repeat, last): &(usize, usize)| {
            let home = self.repeats[repeat].at;
            home == at
                || flow.defs.dominators().dominates(flow.block(home), flow.block(at))
                    && is_near(home, last)
        };
        let repeat = match usage.repeat.filter(is_usable) {
            Some((repeat, _)) => repeat,
            None if has_original
                && !self.is_everywhere
                && is_near(original, usage.last_read.max(flow.defs.time(original)))
                || self.can_copy(original, at).is_err() =>
            {
                self.usages[value.index()].last_read = now;
                return None;
            }
            None => self.repeat(original, at),
        };
        self.usages[value.index()].repeat = Some((repeat, now));
        let lane = flow.defs.writes(original).position(|result| result == value)?;
        let ty = flow.function.declaration(flow.register(value)?).ty;
        self.repeats[repeat].reads += 1;
        Some((
            repeat,
            *self.repeats[repeat].results[lane].get_or_insert_with(|| self.edits.register(ty)),
        ))
    }

    fn repeat(&mut self, original: usize, at: usize) -> usize {
        let flow = self.flow;
        let (mut sources, mut inputs) = (SmallVec::new(), SmallVec::new());
        for &source in &flow.operands(original)[1..] {
            sources.push(if let Operand::Group(group, list) = source {
                let parts: SmallVec<[_; 4]> = flow.function[list]
                    .iter()
                    .map(|&part| self.source(part, original, at, &mut inputs))
                    .collect();
                self.edits.group(group, &parts)
            } else {
                self.source(source, original, at, &mut inputs)
            });
        }
        for result in flow.defs.writes(original) {
            self.usages[result.index()].repeat = Some((self.repeats.len(), flow.defs.time(at)));
        }
        self.repeats.push(Repeat {
            original,
            at,
            sources,
            inputs,
            reads: 0,
            results: flow.defs.writes(original).map(|_| None).collect(),
        });
        self.repeats.len() - 1
    }

    /// An operand of `original`, for its copy before `at`.
    fn source(
        &mut self,
        operand: Operand,
        original: usize,
        at: usize,
        inputs: &mut SmallVec<[Input; 3]>,
    ) -> Operand {
        let Some(value) = operand.register().map(|reg| self.flow.read(original, reg)) else {
            return operand;
        };
        let has_original = self.legality.is_available(value, at).is_ok();
        let copy = self.copy_for(value, at, has_original);
        self.usages[value.index()].reads += u32::from(copy.is_none());
        inputs.push(copy.map_or(Input::Original(value), |copy| Input::Repeat(copy.0)));
        copy.map_or(operand, |copy| operand.with_register(copy.1))
    }

    /// Removes what the copies have made dead, and marks the loads that stay if that is asked for.
    fn settle_originals(&mut self, strategy: &Strategy, remarks: &mut Remarks) {
        let flow = self.flow;
        let mut repeats = (0..self.repeats.len()).rev().peekable();
        for index in flow.in_time_order().rev() {
            let (inst, place) = (flow.insts[index], flow.instruction(index));
            let mut usages = flow.defs.writes(index).map(|value| self.usages[value.index()]);
            if usages.clone().any(|usage| usage.has_lost)
                && usages.all(|usage| usage.reads == 0)
                && inst.is_removable()
            {
                self.edits.remove(place);
                while let Some((_, value, repeat)) = self.served.pop_if(|served| served.0 == index)
                {
                    self.usages[value.index()].reads += 1;
                    self.lose_read(Input::Repeat(repeat));
                }
                flow.defs
                    .reads(index)
                    .iter()
                    .for_each(|&source| self.lose_read(Input::Original(source)));
            } else if strategy.marks_volatile
                && is_shared_load(flow, index)
                && can_be_volatile(flow, index)
            {
                remarks.applied(inst.position, "marked a load volatile");
                self.edits.set_mnemonic(place, inst.volatile());
            }
            while self.served.pop_if(|served| served.0 == index).is_some() {}
            while let Some(repeat) = repeats.next_if(|&repeat| self.repeats[repeat].at == index) {
                if self.repeats[repeat].reads == 0 {
                    std::mem::take(&mut self.repeats[repeat].inputs)
                        .into_iter()
                        .for_each(|input| self.lose_read(input));
                }
            }
        }
    }

    fn insert(&mut self, repeat: Repeat, remarks: &mut Remarks) {
        let (flow, Repeat { original, at, mut sources, results, .. }) = (self.flow, repeat);
        let inst = flow.insts[original];
        let parts = match flow.operands(original) {
            [Operand::Group(_, list), ..] => &flow.function[*list],
            operands => &operands[..1],
        };
        let mut results = results.into_iter();
        let copies: SmallVec<[_; 4]> = parts
            .iter()
            .map(|part| part.register().and_then(|_| results.next().flatten()))
            .collect();
        let mut lanes = 0..parts.len();
        let mut mnemonic = inst.mnemonic.clone();
        if let (Class::Load, [Operand::Address(_, offset)]) = (inst.class, &mut sources[..]) {
            // Load only the half that is read, as long as there is one.
            while lanes.len() > 1 && parts.len() == usize::from(inst.lanes) {
                let middle = lanes.start + lanes.len() / 2;
                let is_unread =
                    |half: std::ops::Range<usize>| copies[half].iter().all(Option::is_none);
                lanes = match (is_unread(lanes.start..middle), is_unread(middle..lanes.end)) {
                    (true, _) => middle..lanes.end,
                    (_, true) => lanes.start..middle,
                    _ => break,
                };
            }
            *offset = offset
                .wrapping_add(i64::from(inst.ty().map_or(0, |ty| ty.bytes())) * lanes.start as i64);
            let narrowed = if lanes.len() < parts.len() {
                inst.with_lanes(lanes.len() as u8)
            } else {
                (*mnemonic).clone()
            };
            // `ptxas` would merge a plain second load with the first.
            mnemonic = Arc::new(if is_shared_load(flow, original) {
                narrowed.volatile()
            } else {
                narrowed
            });
        }
        let destinations: SmallVec<[_; 4]> = lanes
            .map(|lane| match parts[lane] {
                Operand::Reg(reg) => Operand::Reg(
                    copies[lane]
                        .unwrap_or_else(|| self.edits.register(flow.function.declaration(reg).ty)),
                ),
                sink => sink,
            })
            .collect();
        sources.insert(
            0,
            if let [only] = destinations[..] {
                only
            } else {
                self.edits.group(Group::Vector, &destinations)
            },
        );
        remarks.applied(
            flow.insts[at].position,
            format_args!("repeated `{}` before this use", inst.mnemonic),
        );
        self.edits.insert_copy(flow.instruction(at), mnemonic, &sources, inst.position);
    }
}
