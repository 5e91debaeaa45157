//! Calls that write nothing, which a transform may remove, repeat or move.
//!
//! Such a call is no event. Its result is a function of its arguments and of the memory that it may
//! read, so the original's calls are kept with what each could see. A call that sees the same as
//! an earlier one gets the same result. The replacement may make any of those calls, at any time
//! that it can show the same things. Any other call has undefined behaviour for some callee, unless
//! it is `speculatable`.

use hashbrown::HashMap;

use super::compare::Fit;
use super::event::{Effects, Event, EventKind, Operand, Reply};
use super::world::World;
use crate::choices::mix;
use crate::memory::Memory;
use crate::ssa::value::Role;
use crate::stop::{Step, undefined};

/// The most calls of the original that one call is compared with.
const MOST_CANDIDATES: usize = 32;

/// One call of the original.
#[derive(Debug)]
struct Reading {
    /// What it saw, and its reply.
    seen: Event,
    /// The last event that wrote something that it may read.
    since: u32,
    /// Whether the first call with its result is an event, as it may throw or not return.
    is_event: bool,
}

/// The calls that have one callee, or one callee and the same arguments.
#[derive(Debug, Default)]
struct Group {
    members: Vec<usize>,
    /// The member after the one that the replacement last matched.
    next: usize,
}

#[derive(Debug, Default)]
pub(super) struct Readings {
    all: Vec<Reading>,
    groups: HashMap<u64, Group>,
}

impl Readings {
    pub fn clear(&mut self) {
        self.all.clear();
        self.groups.clear();
    }

    pub fn rewind(&mut self) {
        self.groups.values_mut().for_each(|group| group.next = 0);
    }
}

impl World {
    /// Makes a call whose first operand is the callee.
    pub fn call(
        &mut self,
        memory: &mut Memory,
        operands: &[Operand],
        effects: Effects,
    ) -> Step<Reply> {
        if let Some(reply) = self.repeated_reply(memory, operands)? {
            return Ok(reply);
        }
        // The two sides' attributes may differ. The original's decide.
        let callee = operands[0].word.bits;
        let calls_it =
            |event: &&Event| event.act == EventKind::Call && event.operands[0].word.bits == callee;
        let expected = self.expected().filter(calls_it).map(|event| event.effects.writes_any);
        let only_reads = !effects.writes_any && !effects.never_returns;
        let only_reads = match self.nondeterminism.role {
            Role::Replacement if expected == Some(true) => false,
            Role::Replacement => only_reads || self.readings.groups.contains_key(&callee),
            _ => only_reads,
        };
        if !only_reads {
            return self.event(memory, EventKind::Call, operands, effects, None);
        }
        // The readings are set aside so that matching can borrow them beside the rest.
        let mut readings = std::mem::take(&mut self.readings);
        let found = match self.nondeterminism.role {
            Role::Replacement => self.find_reading(memory, &mut readings, operands, effects),
            _ => self.add_reading(memory, &mut readings, operands, effects).map(Some),
        };
        self.readings = readings;
        let (reply, is_event) = match found? {
            Some(found) => found,
            None if effects.writes_any || effects.may_not_return || effects.may_throw => {
                return self.event(memory, EventKind::Call, operands, effects, None);
            }
            None if effects.is_speculatable => (
                Reply { key: arguments_key(operands), event: None, throws: false, returns: None },
                false,
            ),
            None => {
                let callee = self.describe_pointer(operands[0].word);
                return undefined(format!(
                    "a call to {callee}, which is not `speculatable`, with arguments or memory that the original never gives it"
                ));
            }
        };
        if self.run.returned.insert(reply.key) && is_event {
            return self.event(memory, EventKind::Call, operands, effects, Some(reply.key));
        }
        Ok(Reply { event: None, throws: false, ..reply })
    }

    /// The reply to the last event, if this call is the same and the two do no more than one does:
    /// the callee only writes hidden memory, and doesn't read it.
    fn repeated_reply(&mut self, memory: &Memory, operands: &[Operand]) -> Step<Option<Reply>> {
        let Some(last) = (self.run.events as usize).checked_sub(1) else { return Ok(None) };
        let Event { act, effects, overwrites, .. } = &self.events[last];
        let is_idempotent = *act == EventKind::Call
            && effects.writes_hidden
            && overwrites.is_empty()
            && !(effects.reads_hidden
                || effects.writes_all
                || effects.may_not_return
                || effects.may_throw);
        if !is_idempotent {
            return Ok(None);
        }
        let event = self.events[last].clone();
        let is_same = self.try_fit(memory, &event, operands)?.0 == Fit::Refines;
        Ok(is_same.then_some(event.reply))
    }

    fn add_reading(
        &mut self,
        memory: &Memory,
        readings: &mut Readings,
        operands: &[Operand],
        effects: Effects,
    ) -> Step<(Reply, bool)> {
        let is_open = |operand: &Operand| {
            !operand.word.is_defined()
                || (operand.word.tag.is_choice() && !operand.word.tag.is_local())
        };
        if operands.iter().any(is_open) {
            self.nondeterminism.doubt("a call without effects has an operand whose value is open");
        }
        let arguments = arguments_key(operands);
        let earlier = readings.groups.get(&arguments).map_or(&[][..], |group| &group.members);
        let mut key = mix(arguments, earlier.len() as u64);
        let mut is_event = effects.may_not_return || effects.may_throw;
        for &index in earlier.iter().rev().take(MOST_CANDIDATES) {
            let reading = &readings.all[index];
            if self.fit_reading(memory, reading, operands)? == Fit::Refines {
                if reading.seen.views.is_empty() && !reading.seen.effects.reads_all {
                    return Ok((reading.seen.reply, reading.is_event));
                }
                (key, is_event) = (reading.seen.reply.key, reading.is_event);
                break;
            }
        }
        let mut seen = self.record(
            memory,
            EventKind::Call,
            operands,
            Effects { may_throw: false, ..effects },
            Some(key),
        )?;
        seen.effects = effects;
        for group in [arguments, operands[0].word.bits] {
            readings.groups.entry(group).or_default().members.push(readings.all.len());
        }
        let (reply, since) = (seen.reply, self.last_write_to(memory, &seen));
        readings.all.push(Reading { seen, since, is_event });
        Ok((reply, is_event))
    }

    /// Finds the original's call that one of the replacement stands for.
    fn find_reading(
        &mut self,
        memory: &Memory,
        readings: &mut Readings,
        operands: &[Operand],
        effects: Effects,
    ) -> Step<Option<(Reply, bool)>> {
        let (mut unclear, mut is_cut_short) = (None, false);
        // An argument may have become more defined, so the other calls to the callee count too.
        for key in [arguments_key(operands), operands[0].word.bits] {
            let Some(Group { members, next }) = readings.groups.get_mut(&key) else { continue };
            let here = (*next).min(members.len() - 1);
            let reach = MOST_CANDIDATES / 2;
            let nearest_first =
                (0..=here).rev().take(reach).chain((here + 1..members.len()).take(reach));
            is_cut_short |= here >= reach || members.len() > here + 1 + reach;
            for place in nearest_first {
                let reading = &readings.all[members[place]];
                match self.fit_reading(memory, reading, operands)? {
                    Fit::Refines => {
                        *next = place + 1;
                        // An open operand fits calls that stand for earlier ones too.
                        self.nondeterminism.doubt =
                            self.nondeterminism.doubt.or(reading.seen.doubt);
                        self.compare_promises(memory, &reading.seen, operands, effects);
                        return Ok(Some((reading.seen.reply, reading.is_event)));
                    }
                    Fit::Unclear => {
                        _ = unclear.get_or_insert((reading.seen.reply, reading.is_event))
                    }
                    Fit::Differs => {}
                }
            }
        }
        if unclear.is_some() || is_cut_short {
            self.nondeterminism
                .doubt("a call that only reads can't be paired with one of the original's");
        }
        Ok(unclear)
    }

    fn fit_reading(
        &mut self,
        memory: &Memory,
        reading: &Reading,
        operands: &[Operand],
    ) -> Step<Fit> {
        let (fit, since) = self.try_fit(memory, &reading.seen, operands)?;
        Ok(if since == reading.since { fit } else { Fit::Differs })
    }

    /// How a call fits `event`, and the last event that wrote what it may read. No locals stay paired.
    fn try_fit(
        &mut self,
        memory: &Memory,
        event: &Event,
        operands: &[Operand],
    ) -> Step<(Fit, u32)> {
        let run = &self.run;
        let saved = (run.partners.clone(), run.escaped.clone(), run.frozen.clone());
        let fit = self.fit_event(memory, event, EventKind::Call, operands).map(|(fit, _)| fit);
        let since = self.last_write_to(memory, event);
        (self.run.partners, self.run.escaped, self.run.frozen) = saved;
        Ok((fit?, since))
    }

    fn last_write_to(&self, memory: &Memory, event: &Event) -> u32 {
        let outside = event.views.iter().filter(|view| view.lazy);
        let objects = outside.filter_map(|view| self.counterpart(view.object));
        let public = event.effects.reads_all.then_some(self.run.last_public_write);
        let hidden = event.effects.reads_hidden.then_some(self.run.last_hidden_write);
        objects.map(|tag| self.region(memory, tag).1).chain(public).chain(hidden).max().unwrap_or(0)
    }
}

/// A hash of a callee and its arguments, in which all locals are alike.
fn arguments_key(operands: &[Operand]) -> u64 {
    let bits = operands.iter().map(|it| if it.word.tag.is_local() { 1 } else { it.word.bits });
    bits.fold(0, mix)
}
