//! Whether an event of the replacement refines the original's.

use passwright_core::Float;

use super::event::{Event, EventKind, Local, Observed, Operand, View};
use super::world::World;
use crate::memory::{Byte, Kind, Memory};
use crate::ssa::rule::Expectation;
use crate::ssa::shape::Class;
use crate::ssa::value::Doubt;
use crate::stop::Step;
use crate::word::{Tag, Word};

/// The first point at which the two sides part.
#[derive(Clone, Debug)]
pub(super) struct Mismatch {
    pub original: String,
    pub replacement: String,
    /// Why this proves nothing, if it doesn't.
    pub doubt: Option<Doubt>,
    /// The callees of the two sides there.
    pub callees: [Option<Tag>; 2],
}

/// How a value of the replacement relates to the original's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fit {
    Refines,
    /// It differs, but the original might have had it too.
    Unclear,
    Differs,
}

/// A difference in memory: the object, the offset, and each side's value.
type Change = (Fit, Tag, i64, [String; 2]);

impl World {
    pub(super) fn compare(
        &mut self,
        memory: &Memory,
        event: &Event,
        act: EventKind,
        operands: &[Operand],
    ) -> Step<Option<Mismatch>> {
        let mut fit = if act == event.act && operands.len() == event.operands.len() {
            Fit::Refines
        } else {
            Fit::Differs
        };
        for (seen, operand) in event.operands.iter().zip(operands) {
            if fit == Fit::Refines {
                fit = self.fit(memory, seen, operand.word);
            }
        }
        let change = if fit == Fit::Refines { self.compare_memory(memory, event)? } else { None };
        if fit == Fit::Refines && change.is_none() {
            return Ok(None);
        }
        let own = operands.iter().map(|operand| {
            self.seen_by_replacement(memory, operand.word, operand.class, operand.width)
        });
        let mut mismatch = self.mismatch(event, self.describe_event(act, &own.collect::<Vec<_>>()));
        mismatch.callees[1] = (act == EventKind::Call).then(|| operands[0].word.tag);
        if let Some((how, object, offset, [before, after])) = change {
            let place = self.describe_place(object, offset);
            mismatch.original += &format!(", with {before} at {place}");
            mismatch.replacement += &format!(", with {after} at {place}");
            fit = how;
        }
        if fit == Fit::Unclear {
            mismatch.doubt.get_or_insert(Doubt::Approximation(
                "the results differ in a value or an address that the original was free to choose",
            ));
        }
        Ok(Some(mismatch))
    }

    /// The mismatch in which the replacement does something else in place of `event`.
    pub(super) fn mismatch(&self, event: &Event, replacement: String) -> Mismatch {
        Mismatch {
            original: self.describe_event(event.act, &event.operands),
            replacement,
            doubt: event.doubt.or(self.nondeterminism.doubt),
            callees: [(event.act == EventKind::Call).then(|| event.operands[0].word.tag), None],
        }
    }

    fn seen_by_replacement(
        &self,
        memory: &Memory,
        word: Word,
        class: Class,
        width: u32,
    ) -> Observed {
        let object = memory.object(word.tag).filter(|_| word.tag.is_local());
        let local = object
            .map_or(Local::No, |object| Local::At(word.bits.wrapping_sub(object.base), false));
        Observed { word, class, width, local }
    }

    fn fit(&mut self, memory: &Memory, seen: &Observed, new: Word) -> Fit {
        let old = seen.word;
        if old.is_poison() || seen.local == Local::Dead {
            return Fit::Refines;
        }
        if let Local::At(offset, remembered) = seen.local {
            return self.fit_local(memory, old.tag, offset, remembered, new);
        }
        let known = !old.undef;
        let is_nan = |word: Word| match seen.class {
            Class::Float(format) => {
                word.undef == 0 && Float::from_bits(format, word.bits.into()).is_nan()
            }
            _ => true,
        };
        match old.tag {
            Tag::VAGUE if new.is_poison() => Fit::Unclear,
            _ if new.is_poison() => Fit::Differs,
            _ if new.undef & known == 0 && (old.bits ^ new.bits) & known == 0 => Fit::Refines,
            Tag::FROZEN if new.undef == 0 => Fit::Refines,
            Tag::FROZEN => Fit::Differs,
            Tag::NAN if is_nan(old) => {
                if is_nan(new) {
                    Fit::Refines
                } else {
                    Fit::Differs
                }
            }
            Tag::NONZERO if seen.class == Class::Int && new.bits != 0 => Fit::Refines,
            Tag::NONZERO if seen.class == Class::Int => Fit::Differs,
            Tag::SIGN if seen.class == Class::Int && seen.width == 32 => {
                let same_sign = new.undef == 0 && new.bits != 0 && (old.bits ^ new.bits) >> 31 == 0;
                if same_sign { Fit::Refines } else { Fit::Differs }
            }
            tag if tag.is_local() && new.tag.is_local() => Fit::Refines,
            tag if self.symbols.is_label(tag) => Fit::Unclear,
            // A constant may be replaced by a copy.
            tag if tag.is_choice() || (new.tag.is_local() && is_constant(memory, tag)) => {
                Fit::Unclear
            }
            _ => Fit::Differs,
        }
    }

    /// Pairs a local of the original with the one that the replacement has in its place.
    fn fit_local(
        &mut self,
        memory: &Memory,
        old: Tag,
        offset: u64,
        remembered: bool,
        new: Word,
    ) -> Fit {
        let Some(object) = memory.object(new.tag).filter(|_| new.tag.is_local()) else {
            // A temporary may be replaced by the object that it is copied from or to.
            return if new.is_defined() && new.bits != 0 { Fit::Unclear } else { Fit::Differs };
        };
        let partner = self.run.partners.insert(old, new.tag);
        if new.bits.wrapping_sub(object.base) != offset {
            return if partner == Some(new.tag) { Fit::Differs } else { Fit::Unclear };
        }
        let was_known = self.run.escaped.contains(&old);
        if remembered && !was_known {
            self.run.escaped.push(old);
        }
        if was_known && partner != Some(new.tag) { Fit::Differs } else { Fit::Refines }
    }

    fn compare_memory(&mut self, memory: &Memory, event: &Event) -> Step<Option<Change>> {
        for view in &event.views {
            if let Some(change) = self.compare_view(memory, view)? {
                return Ok(Some(change));
            }
        }
        let leaving = matches!(event.act, EventKind::Return | EventKind::Unwind);
        for &object in memory.placed().iter().filter(|_| event.effects.reads_all) {
            let hidden =
                self.is_private(object) || (leaving && self.run.unseen_at_exit.contains(&object));
            if hidden || event.views.iter().any(|view| view.object == object) {
                continue;
            }
            let untouched = View {
                object,
                live: true,
                lazy: true,
                pieces: Vec::new(),
                ignored: [].into_iter().collect(),
            };
            if let Some(change) = self.compare_view(memory, &untouched)? {
                return Ok(Some(change));
            }
        }
        Ok(None)
    }

    fn compare_view(&mut self, memory: &Memory, view: &View) -> Step<Option<Change>> {
        let Some(tag) = self.counterpart(view.object) else { return Ok(None) };
        let object = memory.object(tag);
        let live = object.is_none_or(|object| object.is_live());
        if live != view.live {
            let state = |live| if live { "a live object" } else { "a dead object" }.to_owned();
            return Ok(Some((Fit::Differs, view.object, 0, [state(view.live), state(live)])));
        }
        let origin = self.origin(memory, tag);
        let pointer = |offset: i64| Word::tagged(origin.wrapping_add_signed(offset), tag);
        let overlaps_ignored = |start: i64, size: i64| {
            view.ignored.iter().any(|&(low, high)| start < high && low < start + size)
        };
        for &(offset, ref seen) in &view.pieces {
            let (at, size) = (pointer(offset), u64::from(seen.width / 8));
            if overlaps_ignored(offset, size as i64) {
                continue;
            }
            let mut bytes = [Byte::LAZY; 8];
            let bytes = &mut bytes[..size as usize];
            for (address, byte) in (at.bits..).zip(&mut *bytes) {
                match object {
                    Some(object) if object.spans(address, 1) => *byte = object.get(address),
                    _ if tag.is_local() => *byte = Byte::UNDEF,
                    _ => {}
                }
            }
            if bytes.contains(&Byte::LAZY) {
                self.supply(memory, at, bytes, Expectation::plain(Class::Int, seen.width))?;
            }
            let new = memory.assemble(bytes);
            if let Some(change) = self.compare_piece(memory, view.object, offset, seen, new) {
                return Ok(Some(change));
            }
        }
        // What only the replacement wrote must be what was there.
        for (address, new) in
            object.filter(|_| view.lazy).into_iter().flat_map(|object| object.written())
        {
            let offset = address.wrapping_sub(origin) as i64;
            let before = view.pieces.partition_point(|&(start, _)| start <= offset);
            let covered = view.pieces[..before]
                .last()
                .is_some_and(|(start, seen)| offset < start + i64::from(seen.width / 8));
            if covered || overlaps_ignored(offset, 1) {
                continue;
            }
            let mut old = [Byte::LAZY];
            self.supply(memory, pointer(offset), &mut old, Expectation::plain(Class::Int, 8))?;
            let seen =
                Observed { word: old[0].word(), class: Class::Raw, width: 8, local: Local::No };
            if let Some(change) = self.compare_piece(memory, view.object, offset, &seen, new.word())
            {
                return Ok(Some(change));
            }
        }
        Ok(None)
    }

    fn compare_piece(
        &mut self,
        memory: &Memory,
        object: Tag,
        offset: i64,
        seen: &Observed,
        new: Word,
    ) -> Option<Change> {
        let fit = self.fit(memory, seen, new);
        (fit != Fit::Refines).then(|| {
            let new = self.seen_by_replacement(memory, new, seen.class, seen.width);
            (fit, object, offset, [seen, &new].map(|value| self.describe_typed(value)))
        })
    }
}

/// Whether a global may be a constant. One that was never read isn't in memory.
fn is_constant(memory: &Memory, tag: Tag) -> bool {
    tag.as_global().is_some()
        && memory.object(tag).is_none_or(|object| object.kind == Kind::Constant)
}
