//! The attributes and metadata that turn a value into poison, or into undefined behaviour.

use passwright_core::{Float, Int};
use passwright_ir::{
    AttachmentKind, Attachments, Attr, Attribute, AttributeSet, Context, Metadata,
};

use super::shape::{Class, Scalar};
use crate::word::{Tag, Word};

/// What the reader of a value expects of it, for an environment that makes the value up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expectation {
    pub class: Class,
    pub width: u32,
    /// The first value of a range, which may wrap, and the one after its last.
    pub range: Option<(u64, u64)>,
    pub non_null: bool,
    pub align: u64,
    /// Whether a pointer must be the only way to its object.
    pub unique: bool,
    pub may_be_poison: bool,
}

impl Expectation {
    /// Whether the value may be used as an address, now or after it is copied.
    pub fn may_point(self) -> bool {
        self.class == Class::Pointer
            || (self.width == 64 && matches!(self.class, Class::Int | Class::Raw))
    }

    pub fn plain(class: Class, width: u32) -> Self {
        let (non_null, unique, may_be_poison) = (false, false, false);
        Self { class, width, range: None, non_null, align: 1, unique, may_be_poison }
    }
}

/// What is promised about one argument, result or loaded value.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Rule {
    /// Whether `undef` or poison is undefined behaviour.
    pub no_undef: bool,
    /// Whether null is poison.
    pub non_null: bool,
    /// A pointer that is no multiple of this is poison. Zero promises nothing, as in the next three.
    pub align: u64,
    /// The bytes that must exist at a pointer.
    pub dereferenceable: u64,
    /// The same, unless it is null.
    pub dereferenceable_or_null: u64,
    /// The classes of float that are poison, as `llvm.is.fpclass` counts them.
    pub excluded_classes: u16,
    /// An integer is poison unless it lies in one range of each list. A range has its first value
    /// and the one after its last, and may wrap.
    pub ranges: Vec<Vec<(Int, Int)>>,
    /// Whether anything but `no_undef` is promised.
    pub(crate) narrows: bool,
}

impl Rule {
    /// The rule that the metadata of an instruction makes, if it makes one.
    pub fn of_metadata(cx: &Context, attachments: Attachments) -> Option<Self> {
        let mut rule = Self::default();
        rule.add_metadata(cx, attachments);
        (rule.no_undef || rule.narrows).then_some(rule)
    }

    /// The rule that all of `sets` make together.
    pub(crate) fn of_attributes(cx: &Context, sets: &[AttributeSet]) -> Self {
        let mut rule = Self::default();
        for &attribute in sets.iter().flat_map(|&set| cx.attributes(set)) {
            match attribute {
                Attribute::Keyword(kind) => rule.add(kind, 0),
                Attribute::Number(kind, number) => rule.add(kind, number),
                Attribute::Range(low, end) => {
                    rule.add_ranges([low, end].into_iter().filter_map(|bound| cx.as_int(bound)));
                }
                Attribute::Type(
                    Attr::ByVal
                    | Attr::ByRef
                    | Attr::InAlloca
                    | Attr::Preallocated
                    | Attr::StructRet,
                    ty,
                ) => {
                    rule.add(Attr::Dereferenceable, cx.store_size(ty).unwrap_or(0));
                }
                _ => {}
            }
        }
        rule
    }

    pub(crate) fn add_metadata(&mut self, cx: &Context, attachments: Attachments) {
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

    /// Adds the attribute `kind`, with its number of bytes or its mask if it has one.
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

    /// Adds all that `other` promises.
    pub(crate) fn add_rule(&mut self, other: &Self) {
        self.no_undef |= other.no_undef;
        self.non_null |= other.non_null;
        self.align = self.align.max(other.align);
        self.dereferenceable = self.dereferenceable.max(other.dereferenceable);
        self.dereferenceable_or_null =
            self.dereferenceable_or_null.max(other.dereferenceable_or_null);
        self.excluded_classes |= other.excluded_classes;
        for list in &other.ranges {
            if !self.ranges.contains(list) {
                self.ranges.insert(0, list.clone());
            }
        }
        self.narrows |= other.narrows;
    }

    fn add_ranges<'c>(&mut self, mut bounds: impl Iterator<Item = &'c Int>) {
        self.ranges.push(
            std::iter::from_fn(|| Some((bounds.next()?.clone(), bounds.next()?.clone()))).collect(),
        );
        self.narrows = true;
    }

    /// The bytes that must exist at `address`.
    pub(crate) fn dereferenceable_bytes(&self, address: u64) -> u64 {
        let may_be_null = self.dereferenceable == 0;
        if address == 0 && may_be_null {
            0
        } else {
            self.dereferenceable.max(self.dereferenceable_or_null)
        }
    }

    /// Whether `words` need no further look.
    #[inline]
    pub(crate) fn plainly_allows(&self, words: &[Word]) -> bool {
        !self.narrows
            && (!self.no_undef
                || words.iter().all(|word| word.is_defined() && word.tag != Tag::VAGUE))
    }

    /// What the checker should make up for one word of `lane`, of `width` bits.
    pub(crate) fn want(&self, lane: Scalar, width: u32) -> Expectation {
        let whole = lane.bits <= 64;
        let range =
            self.ranges.first().filter(|list| list.len() == 1 && whole).map(|list| &list[0]);
        Expectation {
            range: range.and_then(|(low, end)| Some((low.to_u64()?, end.to_u64()?))),
            non_null: self.non_null || self.dereferenceable > 0,
            align: self.align.max(1),
            ..Expectation::plain(if whole { lane.class } else { Class::Int }, width)
        }
    }

    /// The attribute that the value `bits` breaks, if it breaks one.
    pub(crate) fn broken_by(&self, lane: Scalar, bits: &Int) -> Option<&'static str> {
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
