//! Whether an event of the replacement refines the original's.

use passwright_core::{Float, FloatFormat};
use smallvec::SmallVec;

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
pub(super) enum Fit {
    Refines,
    /// It differs, but the original might have had it too.
    Unclear,
    Differs,
}

/// How many bytes that the replacement wrote without changing them are looked into.
const MOST_REWRITTEN: usize = 64;

/// A difference in memory: the object, the offset, and each side's value.
type Change = (Fit, Tag, i64, [String; 2]);

impl World {
    /// How an act of the running code fits `event`, and the difference in memory if that decides.
    pub(super) fn fit_event(
        &mut self,
        memory: &Memory,
        event: &Event,
        act: EventKind,
        operands: &[Operand],
    ) -> Step<(Fit, Option<Change>)> {
        if act != event.act || operands.len() != event.operands.len() {
            return Ok((Fit::Differs, None));
        }
        for (seen, operand) in event.operands.iter().zip(operands) {
            match self.fit(memory, seen, operand.word) {
                Fit::Refines => {}
                other => return Ok((other, None)),
            }
        }
        let change = self.compare_memory(memory, event)?;
        Ok((change.as_ref().map_or(Fit::Refines, |change| change.0), change))
    }

    pub(super) fn compare(
        &mut self,
        memory: &Memory,
        event: &Event,
        act: EventKind,
        operands: &[Operand],
    ) -> Step<Option<Mismatch>> {
        let (fit, change) = self.fit_event(memory, event, act, operands)?;
        if fit == Fit::Refines {
            return Ok(None);
        }
        let own = operands.iter().map(|operand| {
            self.seen_by_replacement(memory, operand.word, operand.class, operand.width)
        });
        let mut mismatch = self.mismatch(event, self.describe_event(act, &own.collect::<Vec<_>>()));
        mismatch.callees[1] = (act == EventKind::Call).then(|| operands[0].word.tag);
        if let Some((_, object, offset, [before, after])) = change {
            let place = self.describe_place(object, offset);
            mismatch.original += &format!(", with {before} at {place}");
            mismatch.replacement += &format!(", with {after} at {place}");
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
        let (known, new) = (!old.undef, new.unmarked());
        let is_equal = new.undef & known == 0 && (old.bits ^ new.bits) & known == 0;
        let is_shared = |tag: Tag| tag.is_object() && !tag.is_local();
        match old.tag {
            Tag::VAGUE if new.is_poison() => Fit::Unclear,
            _ if new.is_poison() => Fit::Differs,
            tag if tag.is_frozen() => self.fit_frozen(tag, new),
            // The mask has room for more values than the original can have. Passes get the benefit of
            // that where the `undef` is an argument, as they would otherwise seldom agree.
            Tag::CHOSEN | Tag::VAGUE if is_equal && new.undef != 0 && !self.input.has_undef() => {
                Fit::Unclear
            }
            // One address, by way of two objects, doesn't reach the same memory.
            tag if seen.class == Class::Pointer && is_shared(tag) && is_shared(new.tag) => {
                if is_equal && tag == new.tag {
                    Fit::Refines
                } else if self.symbols.is_label(tag) {
                    Fit::Unclear
                } else {
                    Fit::Differs
                }
            }
            _ if is_equal => Fit::Refines,
            Tag::NAN => fit_nans(seen, new),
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

    /// Any value stands for a frozen one, but the same each time.
    fn fit_frozen(&mut self, frozen: Tag, new: Word) -> Fit {
        let is_first_or_same = frozen.as_frozen().is_none()
            || *self.run.frozen.entry(frozen).or_insert(new.bits) == new.bits;
        if new.undef == 0 && is_first_or_same { Fit::Refines } else { Fit::Differs }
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
        let mut viewed: SmallVec<[Tag; 16]> = event.views.iter().map(|view| view.object).collect();
        viewed.sort_unstable();
        for &object in memory.placed().iter().filter(|_| event.effects.reads_all) {
            let hidden = self.is_private(object) || self.is_hidden(object, leaving);
            if hidden || viewed.binary_search(&object).is_ok() {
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
        // A constant that only the replacement has touched is the same on both sides.
        if object.is_some_and(|object| object.kind == Kind::Constant) && !view.object.is_local() {
            return Ok(None);
        }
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
            let rewritten = &mut self.run.rewritten;
            if !tag.is_local()
                && rewritten.len() < MOST_REWRITTEN
                && !rewritten.contains(&(tag, offset))
            {
                rewritten.push((tag, offset));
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

/// Any NaN stands for a computed one. Bytes in memory have lost their type, so they may be NaNs of
/// any format that makes NaNs of them all.
fn fit_nans(seen: &Observed, new: Word) -> Fit {
    use FloatFormat::{BFloat, Double, Half, Single};
    let are_nans = |word: Word, format: FloatFormat| {
        let mut starts = (0..seen.width).step_by(format.bits() as usize);
        let is_nan =
            |start| Float::from_bits(format, word.field(start, format.bits()).bits.into()).is_nan();
        word.undef == 0 && seen.width.is_multiple_of(format.bits()) && starts.all(is_nan)
    };
    let is_possible = |&format: &FloatFormat| {
        are_nans(seen.word, format) && !matches!(seen.class, Class::Float(own) if own != format)
    };
    let mut formats = [Half, BFloat, Single, Double].into_iter().filter(is_possible).peekable();
    if formats.peek().is_none() {
        Fit::Unclear
    } else if formats.any(|format| are_nans(new, format)) {
        Fit::Refines
    } else {
        Fit::Differs
    }
}

/// Whether a global may be a constant. One that was never read isn't in memory.
fn is_constant(memory: &Memory, tag: Tag) -> bool {
    tag.as_global().is_some()
        && memory.object(tag).is_none_or(|object| object.kind == Kind::Constant)
}
