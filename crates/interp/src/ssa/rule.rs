//! The attributes and metadata that turn a value into poison, or into undefined behaviour.

use passwright_core::{Float, Int};
use passwright_ir::{
    AttachmentKind, Attachments, Attr, Attribute, AttributeSet, Context, Metadata,
};

use super::machine::Machine;
use super::shape::{Scalar, Shape};
use super::value::Lane;
use crate::check::input::{Class, Want};
use crate::check::outside::Role;
use crate::memory::Intent;
use crate::stop::{Step, Stop, undefined};
use crate::word::{Tag, Word};

/// What is promised about one argument, result or loaded value.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Rule {
    pub no_undef: bool,
    non_null: bool,
    /// Zero if nothing is promised, like the next three.
    align: u64,
    dereferenceable: u64,
    dereferenceable_or_null: u64,
    excluded_classes: u16,
    /// The value must lie in one range of each list.
    ranges: Vec<Vec<(Int, Int)>>,
    /// Whether anything but `no_undef` is promised.
    narrows: bool,
}

impl Rule {
    pub fn of_metadata(cx: &Context, attachments: Attachments) -> Option<Self> {
        let mut rule = Self::default();
        rule.add_metadata(cx, attachments);
        (rule.no_undef || rule.narrows).then_some(rule)
    }

    /// The rule that all of `sets` make together.
    pub fn of_attributes(cx: &Context, sets: &[AttributeSet]) -> Self {
        let mut rule = Self::default();
        for &attribute in sets.iter().flat_map(|&set| cx.attributes(set)) {
            match attribute {
                Attribute::Keyword(kind) => rule.add(kind, 0),
                Attribute::Number(kind, number) => rule.add(kind, number),
                Attribute::Range(low, end) => {
                    rule.add_ranges([low, end].into_iter().filter_map(|bound| cx.as_int(bound)));
                }
                Attribute::Type(Attr::ByVal | Attr::ByRef | Attr::StructRet, ty) => {
                    rule.add(Attr::Dereferenceable, cx.store_size(ty).unwrap_or(0));
                }
                _ => {}
            }
        }
        rule
    }

    pub fn add_metadata(&mut self, cx: &Context, attachments: Attachments) {
        for &(kind, node) in cx.attachment_list(attachments) {
            let constant = |value| {
                if let Metadata::Constant(constant) = value { cx.as_int(constant) } else { None }
            };
            let numbers = || cx.node_data(node).values().filter_map(constant);
            let attribute = match kind {
                AttachmentKind::NOUNDEF => Attr::NoUndef,
                AttachmentKind::NONNULL => Attr::NonNull,
                AttachmentKind::ALIGN => Attr::Align,
                AttachmentKind::DEREFERENCEABLE => Attr::Dereferenceable,
                AttachmentKind::DEREFERENCEABLE_OR_NULL => Attr::DereferenceableOrNull,
                AttachmentKind::RANGE => {
                    self.add_ranges(numbers());
                    continue;
                }
                _ if cx.text(kind.0) == b"nofpclass" => Attr::NoFpClass,
                _ => continue,
            };
            self.add(attribute, numbers().next().and_then(Int::to_u64).unwrap_or(0));
        }
    }

    pub fn add(&mut self, kind: Attr, number: u64) {
        match kind {
            Attr::NoUndef => return self.no_undef = true,
            Attr::NonNull => self.non_null = true,
            Attr::Align if number.is_power_of_two() => self.align = self.align.max(number),
            Attr::Dereferenceable => self.dereferenceable = self.dereferenceable.max(number),
            Attr::DereferenceableOrNull => {
                self.dereferenceable_or_null = self.dereferenceable_or_null.max(number)
            }
            Attr::NoFpClass => self.excluded_classes |= number as u16,
            _ => return,
        }
        self.no_undef |= self.dereferenceable | self.dereferenceable_or_null != 0;
        self.narrows = true;
    }

    fn add_ranges<'c>(&mut self, mut bounds: impl Iterator<Item = &'c Int>) {
        self.ranges.push(
            std::iter::from_fn(|| Some((bounds.next()?.clone(), bounds.next()?.clone()))).collect(),
        );
        self.narrows = true;
    }

    /// Whether `words` need no further look.
    #[inline]
    pub fn plainly_allows(&self, words: &[Word]) -> bool {
        !self.narrows
            && (!self.no_undef
                || words.iter().all(|word| word.is_defined() && word.tag != Tag::VAGUE))
    }

    /// What the checker should make up for one word of `lane`, of `width` bits.
    pub fn want(&self, lane: Scalar, width: u32) -> Want {
        let whole = lane.bits <= 64;
        let range =
            self.ranges.first().filter(|list| list.len() == 1 && whole).map(|list| &list[0]);
        Want {
            range: range.and_then(|(low, end)| Some((low.to_u64()?, end.to_u64()?))),
            non_null: self.non_null || self.dereferenceable > 0,
            align: self.align.max(1),
            ..Want::plain(if whole { lane.class } else { Class::Int }, width)
        }
    }

    /// The attribute that the value `bits` breaks, if it breaks one.
    fn broken_by(&self, lane: Scalar, bits: &Int) -> Option<&'static str> {
        let within = |(low, end): &(Int, Int)| {
            let (after_low, before_end) =
                (bits.cmp_unsigned(low).is_ge(), bits.cmp_unsigned(end).is_lt());
            if low.cmp_unsigned(end).is_le() {
                after_low && before_end
            } else {
                after_low || before_end
            }
        };
        let fits = |list: &Vec<(Int, Int)>| {
            list.iter().any(|range| range.0.width() != bits.width() || within(range))
        };
        match lane.class {
            Class::Pointer if self.non_null && bits.is_zero() => Some("nonnull"),
            Class::Pointer if !bits.is_zero() && 1 << bits.trailing_zeros() < self.align => {
                Some("align")
            }
            Class::Float(format)
                if Float::from_bits(format, bits.to_u128()?).class() & self.excluded_classes
                    != 0 =>
            {
                Some("nofpclass")
            }
            Class::Int if !self.ranges.iter().all(fits) => Some("range"),
            _ => None,
        }
    }
}

impl Machine<'_> {
    /// Applies `rule` to a value, which is `what`.
    pub(super) fn enforce(
        &mut self,
        rule: &Rule,
        shape: &Shape,
        words: &mut [Word],
        what: &str,
    ) -> Step {
        if rule.plainly_allows(words) {
            return Ok(());
        }
        let mut rest = &mut *words;
        for lane in shape.parts.iter().flat_map(|part| std::iter::repeat_n(part.lane, part.lanes)) {
            let own = rest.split_off_mut(..lane.words()).expect("a shape counts its words");
            for word in own.iter_mut().filter(|word| rule.no_undef && !word.is_defined()) {
                *word =
                    Word::new(self.demand(*word, &format!("{what}, which must be well defined,"))?);
            }
            if own[0].tag.is_taint() {
                continue;
            }
            if own[0].tag == Tag::VAGUE || (rule.narrows && !own[0].tag.is_object()) {
                self.outside.depend_on(own[0]);
            }
            if !rule.narrows || own[0].is_poison() {
                continue;
            }
            let value = Lane::of(own, lane.bits);
            let broken = match self.role() {
                _ if value.undef.is_zero() => rule.broken_by(lane, &value.bits),
                Role::Original => Some("undef"),
                _ => None,
            };
            match broken {
                Some(name) if rule.no_undef => {
                    return undefined(format!("{what} breaks its `{name}` attribute"));
                }
                Some(_) => own.fill(Word::POISON),
                None => {}
            }
        }
        let size = rule.dereferenceable.max(rule.dereferenceable_or_null);
        if size > 0 && shape.small().is_some() && (words[0].bits != 0 || rule.dereferenceable > 0) {
            return self.reach(words[0], size, 1, Intent::Refer).map_err(|stop| match *stop {
                Stop::Undefined(cause) => Box::new(Stop::Undefined(format!(
                    "{what} is not dereferenceable: it would be {cause}"
                ))),
                _ => stop,
            });
        }
        Ok(())
    }
}
