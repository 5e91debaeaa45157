//! The unit that registers hold: up to 64 bits, with what is known about them.

/// What a word or a byte is, beyond its bits: a pointer's provenance, poison, or a note that the
/// program had a choice of value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Tag(pub u32);

impl Tag {
    pub const NONE: Self = Self(0);
    pub const POISON: Self = Self(u32::MAX);
    /// A byte that the outside world supplies when it is read. No register holds this.
    pub const LAZY: Self = Self(u32::MAX - 1);
    /// One of several possible values, which may include poison.
    pub const VAGUE: Self = Self(u32::MAX - 2);
    /// One of several possible values, none of them poison.
    pub const CHOSEN: Self = Self(u32::MAX - 3);
    /// Any value but poison would have been possible.
    pub const FROZEN: Self = Self(u32::MAX - 4);
    /// Another NaN would have been possible.
    pub const NAN: Self = Self(u32::MAX - 5);
    /// Another value of the same sign would have been possible.
    pub const SIGN: Self = Self(u32::MAX - 6);
    /// Any other value but zero would have been possible.
    pub const NONZERO: Self = Self(u32::MAX - 7);

    /// An object's tag is its slot in memory, under a count of the slot's reuses.
    pub const SLOTS: usize = (1 << 24) - 16;

    /// How many [`taint`](Self::taint)s there are. They have the eight slots after the objects'.
    pub const TAINTS: usize = 8 << 8;

    /// Marks a value that a kernel may compute with and drop, but must not use. `origin` numbers
    /// the instruction that it came from.
    pub fn taint(origin: usize) -> Self {
        Self((origin as u32 / 8) << 24 | (Self::SLOTS + origin % 8) as u32)
    }

    #[inline(always)]
    pub fn is_taint(self) -> bool {
        self.slot() & !7 == Self::SLOTS
    }

    #[inline(always)]
    pub fn slot(self) -> usize {
        (self.0 & 0xff_ffff) as usize
    }

    /// The tag of the next object to use this one's slot.
    pub fn reused(self) -> Self {
        Self(self.0.wrapping_add(1 << 24))
    }

    pub fn is_object(self) -> bool {
        (1..Self::SLOTS).contains(&self.slot())
    }

    /// Whether this is an object that the running code allocated. Its address is that code's
    /// choice, and means nothing to another run. These have the even slots.
    pub fn is_local(self) -> bool {
        self.is_object() && self.0.is_multiple_of(2)
    }

    /// The tag of global number `index`.
    pub fn global(index: usize) -> Self {
        Self(index as u32 * 4 + 1)
    }

    pub fn as_global(self) -> Option<usize> {
        (self.is_object() && self.0 % 4 == 1).then_some(self.slot() / 4)
    }

    /// The tag of the object that the checker made up as number `index`.
    pub fn made_up(index: usize) -> Self {
        Self(index as u32 * 4 + 3)
    }

    pub fn as_made_up(self) -> Option<usize> {
        (self.is_object() && self.0 % 4 == 3).then_some(self.slot() / 4)
    }

    /// This tag of a global or a made-up object, with a mark from 1 to 255 that says which
    /// parameter the pointer is based on. It reaches the same object.
    pub fn marked(self, mark: u8) -> Self {
        Self(self.0 | u32::from(mark) << 24)
    }

    /// This tag without its [mark](Self::marked).
    #[inline(always)]
    pub fn unmarked(self) -> Self {
        if self.0 % 2 == 1 && self.is_object() { Self(self.slot() as u32) } else { self }
    }

    /// Like [`FROZEN`](Self::FROZEN), for the result of a run's `freeze` number `index`.
    pub fn frozen(index: usize) -> Self {
        Self((index.min(255) as u32) << 24 | Self::FROZEN.slot() as u32)
    }

    pub fn is_frozen(self) -> bool {
        self.slot() == Self::FROZEN.slot()
    }

    /// The index that [`frozen`](Self::frozen) was given, if it had room for it.
    pub fn as_frozen(self) -> Option<usize> {
        (self.is_frozen() && self != Self::FROZEN).then_some(self.0 as usize >> 24)
    }

    /// Whether the bits under this tag are only one of several possible values.
    pub fn is_choice(self) -> bool {
        (Self::NONZERO..=Self::VAGUE).contains(&self) || self.is_local() || self.is_frozen()
    }

    /// The tag of a value that is computed from, or pieced together from, values with these tags.
    pub fn mix(self, other: Self) -> Self {
        match self.max(other) {
            worst @ (Self::POISON | Self::LAZY) => worst,
            _ if self.is_taint() => self,
            _ if other.is_taint() => other,
            Self::VAGUE => Self::VAGUE,
            _ if self.is_choice() || other.is_choice() => Self::CHOSEN,
            _ => Self::NONE,
        }
    }
}

/// An integer, float or pointer of up to 64 bits, or a part of a wider one.
///
/// Any of its bits may be `undef`, or all of it poison. A pointer carries its provenance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Word {
    /// Zero where `undef` is set, and above the value's width.
    pub(crate) bits: u64,
    /// The bits that are `undef`. A word that has any belongs to no object.
    pub(crate) undef: u64,
    pub(crate) tag: Tag,
}

impl Word {
    /// Poison, of any type.
    pub const POISON: Self = Self::tagged(0, Tag::POISON);

    /// The value with these bits, which must be zero above its type's width.
    #[inline(always)]
    pub const fn new(bits: u64) -> Self {
        Self::tagged(bits, Tag::NONE)
    }

    /// `undef` of `width` bits, from 1 to 64.
    pub const fn undef(width: u32) -> Self {
        Self { bits: 0, undef: passwright_core::word::mask(width), tag: Tag::NONE }
    }

    #[inline(always)]
    pub(crate) const fn tagged(bits: u64, tag: Tag) -> Self {
        Self { bits, undef: 0, tag }
    }

    /// The bits, zero-extended, unless any is `undef` or poison.
    #[inline(always)]
    pub fn bits(self) -> Option<u64> {
        self.is_defined().then_some(self.bits)
    }

    /// Whether this is poison.
    #[inline(always)]
    pub fn is_poison(self) -> bool {
        self.tag == Tag::POISON
    }

    #[inline(always)]
    pub(crate) fn is_defined(self) -> bool {
        self.undef == 0 && !self.is_poison()
    }

    /// Whether this is nothing but its bits.
    #[inline(always)]
    pub(crate) fn is_plain(self) -> bool {
        self.undef | u64::from(self.tag.0) == 0
    }

    /// This word without the [mark](Tag::marked) of its tag.
    pub(crate) fn unmarked(self) -> Self {
        Self { tag: self.tag.unmarked(), ..self }
    }

    /// This pointer moved by `offset` bytes.
    pub fn offset(self, offset: u64) -> Self {
        if self.is_defined() { Self { bits: self.bits.wrapping_add(offset), ..self } } else { self }
    }

    /// The `width` bits from bit `start` on.
    pub(crate) fn field(self, start: u32, width: u32) -> Self {
        let mask = passwright_core::word::mask(width);
        Self { bits: self.bits >> start & mask, undef: self.undef >> start & mask, tag: self.tag }
    }

    /// This word with `part` added from bit `start` on, where it must be zero.
    pub(crate) fn joined(self, start: u32, part: Self) -> Self {
        let tag =
            if start == 0 || self.tag == part.tag { part.tag } else { self.tag.mix(part.tag) };
        if tag == Tag::POISON {
            return Self::POISON;
        }
        Self { bits: self.bits | part.bits << start, undef: self.undef | part.undef << start, tag }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_keeps_its_provenance_only_if_all_its_parts_share_it() {
        let pointer = Word::tagged(0x1234, Tag::global(7));
        let (low, high) = (pointer.field(0, 8), pointer.field(8, 8));
        assert_eq!(Word::new(0).joined(0, low).joined(8, high), pointer);
        assert_eq!(low.joined(8, Word::new(0x12)), Word::new(0x1234));
        assert_eq!(low.joined(8, Word::POISON), Word::POISON);
        assert_eq!(low.joined(8, Word::undef(8)).bits(), None);
    }
}
