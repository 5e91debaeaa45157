//! Faults of a replacement that shows the same values as the original.

use super::compare::Mismatch;
use super::event::{Effects, Event, EventKind, Operand, View};
use super::world::{Breach, World};
use crate::memory::Memory;
use crate::ssa::value::Doubt;
use crate::word::Tag;

impl World {
    /// Checks that the replacement, which calls with `operands` and `effects`, allows the callee all
    /// that it does in the original's `event`.
    pub(super) fn compare_promises(
        &mut self,
        memory: &Memory,
        event: &Event,
        operands: &[Operand],
        effects: Effects,
    ) {
        let (old, new, callee) = (event.effects, effects, operands[0].word);
        let is_newly_spared = |&tag: &Tag| {
            let is_live = |tag| memory.object(tag).is_some_and(|object| object.is_live());
            let is_used = event.views.iter().any(|view| view.object == tag);
            is_used
                && self.counterpart(tag).is_some_and(|tag| is_live(tag) && new.spares(memory, tag))
        };
        let mut excess = [
            (old.writes_all && !new.writes_all) || (old.writes_hidden && !new.writes_hidden),
            (old.reads_all && !new.reads_all) || (old.reads_hidden && !new.reads_hidden),
            old.frees && !new.frees,
            old.may_not_return && !new.may_not_return,
            // Where the original catches an exception, the runs show what comes of it.
            old.may_throw && !old.handlers.is_caught && !new.may_throw,
            new.spares_from.is_some() && self.run.escaped.iter().any(is_newly_spared),
        ]
        .into_iter()
        .zip([
            "write memory",
            "read memory",
            "free memory",
            "never return",
            "throw",
            "use its caller's stack",
        ])
        .find_map(|(is_excess, what)| is_excess.then(|| what.to_owned()));
        for (index, (old, new)) in event.usages.iter().zip(operands).enumerate() {
            let verb = match new.usage {
                _ if excess.is_some() || !new.word.tag.is_object() => continue,
                new if old.writes && !new.writes => "write through",
                new if old.reads && !new.reads => "read through",
                new if old.keeps && !new.keeps => "keep",
                _ => continue,
            };
            excess = Some(format!("{verb} argument {index}"));
        }
        // An inliner copies the promises of a callee to the calls in it.
        let doubt = old
            .is_nested
            .then_some(Doubt::Approximation("a call in an inlined callee promises more"));
        if let Some(what) = excess.filter(|_| self.run.breach.is_none()) {
            let cause =
                format!("{} may {what}, which attributes forbid", self.describe_pointer(callee));
            self.run.breach = Some(Breach { cause, doubt, callee: Some(callee.tag) });
        }
        let is_caught_alike = old.handlers.clauses == new.handlers.clauses
            && (!old.handlers.sees_all || new.handlers.sees_all || !new.handlers.is_caught);
        let difference = match old.facts.zip(new.facts) {
            _ if self.run.unjudged.is_some() => None,
            _ if event.reply.throws && !event.is_last && !is_caught_alike => {
                Some("the clauses of a landing pad changed".to_owned())
            }
            Some((old, new)) => self.facts[old].difference(&self.facts[new]),
            None => None,
        };
        match difference {
            Some(what) if doubt.is_some() => self.breach(what, doubt),
            Some(what) => {
                self.run.unjudged =
                    Some(format!("at a call to {}, {what}", self.describe_pointer(callee)))
            }
            None => {}
        }
    }

    /// After a run of the replacement that has matched every event, what is still wrong with it.
    pub(super) fn late_mismatch(&mut self) -> Option<Mismatch> {
        self.find_invented_store();
        let Breach { cause, doubt, callee } = self.run.breach.take()?;
        let mut mismatch =
            self.mismatch(self.events.last()?, format!("has undefined behaviour: {cause}"));
        (mismatch.doubt, mismatch.callees) = (mismatch.doubt.or(doubt), [callee, None]);
        Some(mismatch)
    }

    /// A store of the value that is there already faults in read-only memory, and elsewhere may undo
    /// the store of another thread.
    fn find_invented_store(&mut self) {
        // An original that was cut short might have made the store later.
        if self.events.last().is_none_or(|event| event.act != EventKind::Return) {
            return;
        }
        for (object, offset) in std::mem::take(&mut self.run.rewritten) {
            let views = || {
                self.events
                    .iter()
                    .flat_map(|event| &event.views)
                    .filter(|view| view.object == object)
            };
            let covers = |view: &View| {
                view.pieces.iter().any(|(start, seen)| {
                    (*start..start + i64::from(seen.width / 8)).contains(&offset)
                })
            };
            let made_up = object.as_made_up().map(|index| self.input.objects[index]);
            let overwrites = |event: &Event| event.overwrites.iter().any(|&(tag, _)| tag == object);
            if views().any(covers)
                || made_up.is_some_and(|object| object.is_writable && object.unique)
                || self.events.iter().any(overwrites)
            {
                continue;
            }
            let may_be_read_only = made_up.is_some_and(|object| !object.is_writable)
                && views().all(|view| view.pieces.is_empty())
                && self.events.iter().all(|event| !event.effects.writes_all);
            let place = self.describe_place(object, offset);
            let doubt = Doubt::Unmodelled(
                "the replacement stores to bytes that the original leaves alone, which another thread may use",
            );
            self.breach(
                format!("a store to {place}, which may be read-only"),
                (!may_be_read_only).then_some(doubt),
            );
        }
    }
}
