//! Locations, and how two of them overlap.

use crate::interval::Interval;
use crate::offset::{Spread, gcd};
use crate::{Alias, Answer, Object, ObjectKind, Offset, Query, Reason, Space};

/// How many bytes an access touches, from its address upwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Size {
    /// All of this many.
    Exactly(u64),
    /// Some of this many, as in a masked store.
    AtMost(u64),
    /// Any number. For bytes below the address too, use [`Offset::unknown`].
    Unknown,
}

impl From<u64> for Size {
    fn from(bytes: u64) -> Self {
        Self::Exactly(bytes)
    }
}

impl Size {
    fn limit(self) -> Option<i128> {
        match self {
            Self::Exactly(bytes) | Self::AtMost(bytes) => Some(bytes.into()),
            Self::Unknown => None,
        }
    }
}

/// A part of memory that shares no byte with any other, by a number of your choice: a linear
/// memory, say, or all the fields of one name in a typed language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(pub u32);

/// The bytes that an access touches. Two locations are equal if they are described alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location<V> {
    address: Address<V>,
    /// If not empty, the address is also one of these.
    choices: Vec<Address<V>>,
    size: Size,
    space: Space,
    class: Option<Class>,
    address_bits: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Address<V> {
    object: Object<V>,
    offset: Offset<V>,
    in_bounds: bool,
    /// Whether the object may be an earlier instance than the one that its name now means.
    is_stale: bool,
}

impl<V: Copy + Eq> Location<V> {
    /// `size` bytes at `offset` from `object`. The sum wraps at 64 bits.
    pub fn new(object: Object<V>, offset: Offset<V>, size: impl Into<Size>) -> Self {
        Self {
            address: Address { object, offset, in_bounds: false, is_stale: false },
            choices: Vec::new(),
            size: size.into(),
            space: object.space,
            class: None,
            address_bits: 64,
        }
    }

    /// Says that the access names this space, though its object may be a generic pointer.
    #[must_use]
    pub fn in_space(mut self, space: Space) -> Self {
        self.space = space.narrowed(self.space);
        self
    }

    /// Says that the bytes are in `class`. A location without a class may be in any.
    pub fn in_class(self, class: Class) -> Self {
        Self { class: Some(class), ..self }
    }

    /// Says that addresses wrap at `bits`. More than 64 are treated as 64.
    #[must_use]
    pub fn with_address_bits(mut self, bits: u32) -> Self {
        self.address_bits = bits.min(64);
        self
    }

    /// Says that the object's pointer and the address are in one allocation, and that the offset
    /// is their true distance, as LLVM's `inbounds` does. A stride such as 12 then keeps its odd
    /// factor, which wrapping would lose.
    #[must_use]
    pub fn in_bounds(mut self) -> Self {
        self.address.in_bounds = true;
        self
    }

    /// Says that the object, which is a phi or a select, may be the address of `choice`. Call this
    /// for every choice. Their sizes don't matter.
    #[must_use]
    pub fn with_choice(self, choice: Self) -> Self {
        self.add_choice(choice, false)
    }

    /// Like [`with_choice`](Self::with_choice), for an address that was computed in an earlier
    /// iteration, so that the names in it may have other values by now.
    #[must_use]
    pub fn with_earlier_choice(self, choice: Self) -> Self {
        self.add_choice(choice, true)
    }

    fn add_choice(mut self, choice: Self, is_earlier: bool) -> Self {
        for inner in choice.alternatives() {
            let offset = if is_earlier { inner.offset.unnamed() } else { inner.offset.clone() };
            self.choices.push(Address {
                object: inner.object,
                offset: offset + self.address.offset.clone(),
                in_bounds: inner.in_bounds && self.address.in_bounds,
                is_stale: inner.is_stale || is_earlier && inner.object.varies.by_iteration,
            });
        }
        self
    }

    /// How many bytes the access touches.
    pub fn size(&self) -> Size {
        self.size
    }

    /// How this location overlaps `other`.
    pub fn alias(&self, other: &Self, query: Query) -> Answer {
        if self.size.limit() == Some(0) || other.size.limit() == Some(0) {
            return Reason::Empty.so(Alias::No);
        }
        if self.class.zip(other.class).is_some_and(|(a, b)| a != b) {
            return Reason::Classes.so(Alias::No);
        }
        let compare = |a, b| Pair { locations: [self, other], addresses: [a, b], query }.alias();
        let direct = compare(&self.address, &other.address);
        if direct.alias != Alias::May || self.choices.is_empty() && other.choices.is_empty() {
            return direct;
        }
        let mut agreed = None;
        for a in self.alternatives() {
            for b in other.alternatives() {
                agreed = match (agreed, compare(a, b).alias) {
                    (_, Alias::May) => return direct,
                    (None, alias) => Some(alias),
                    (Some(earlier), alias) if earlier == alias => agreed,
                    (Some(Alias::No), _) | (_, Alias::No) => return direct,
                    _ => Some(Alias::Partial),
                };
            }
        }
        agreed.map_or(direct, |alias| Reason::EveryChoice.so(alias))
    }

    fn alternatives(&self) -> &[Address<V>] {
        if self.choices.is_empty() { std::slice::from_ref(&self.address) } else { &self.choices }
    }

    /// Whether `test` accepts every object that the location may be in, given with its space.
    pub(crate) fn is_always(&self, test: impl Fn(&Object<V>, Space) -> bool) -> bool {
        let accepts =
            |address: &Address<V>| test(&address.object, self.space.narrowed(address.object.space));
        self.alternatives().iter().all(accepts)
    }
}

/// One choice for each of two locations.
struct Pair<'a, V> {
    locations: [&'a Location<V>; 2],
    addresses: [&'a Address<V>; 2],
    query: Query,
}

impl<V: Copy + Eq> Pair<'_, V> {
    fn alias(&self) -> Answer {
        let [a, b] = self.addresses.map(|address| &address.object);
        let spaces = [0, 1]
            .map(|side| self.locations[side].space.narrowed(self.addresses[side].object.space));
        if !spaces[0].overlaps(spaces[1]) {
            return Reason::AddressSpaces.so(Alias::No);
        }
        if a.kind == ObjectKind::Null || b.kind == ObjectKind::Null {
            return Reason::Null.so(Alias::No);
        }
        if a.name != b.name {
            let distinct =
                a.distinct_from(b, self.query).or_else(|| b.distinct_from(a, self.query));
            let outside =
                || (self.is_outside(0) || self.is_outside(1)).then_some(Reason::ObjectBounds);
            return distinct
                .or_else(outside)
                .map_or(Reason::UnknownObjects.so(Alias::May), |r| r.so(Alias::No));
        }
        // In these spaces one address is other bytes for another thread or group.
        let is_replicated =
            self.query.spans_threads() && matches!(spaces[0], Space::SHARED | Space::PRIVATE);
        let is_current =
            |address: &&Address<V>| !address.is_stale && self.query.fixes(address.object.varies);
        let same_pointer = self.addresses.iter().all(is_current);
        match self.compare_offsets() {
            answer if answer.alias == Alias::No && (same_pointer || a.is_allocation()) => answer,
            answer if answer.alias == Alias::May || same_pointer && !is_replicated => answer,
            _ => Reason::OtherInstance.so(Alias::May),
        }
    }

    /// Whether the access on `side` misses the other one even if it points into its allocation.
    fn is_outside(&self, side: usize) -> bool {
        let (this, that) = (self.addresses[side], self.addresses[1 - side]);
        let Some(room) = that.object.size.filter(|_| that.object.is_allocation()) else {
            return false;
        };
        // A pointer that is in bounds is not below the allocation's start.
        let start = if this.in_bounds { this.offset.spread().bounds.min.max(0) } else { 0 };
        let is_too_big = matches!(self.locations[side].size, Size::Exactly(size) if start + i128::from(size) > room.into());
        let other = that.offset.spread().bounds;
        let ends_before = |size| (that.in_bounds || other.min >= 0) && other.max + size <= start;
        is_too_big || start > 0 && self.locations[1 - side].size.limit().is_some_and(ends_before)
    }

    fn compare_offsets(&self) -> Answer {
        let [a, b] = self.addresses;
        let distance = a.offset.distance_from(&b.offset, self.query);
        let bits = self.locations.map(|location| location.address_bits);
        let addresses: i128 = 1 << bits[0].min(bits[1]);
        let period = if a.in_bounds && b.in_bounds { 0 } else { addresses };
        let sizes = self.locations.map(|location| location.size);
        // No allocation fills half the address space.
        let limit = |size: Size| size.limit().unwrap_or(addresses / 2);
        let meeting = Interval::new(1 - limit(sizes[0]), limit(sizes[1]) - 1);
        let Spread { constant, stride, bounds } = distance;
        let is_constant = stride.is_multiple_of(addresses as u128);
        if !meet_modulo(Interval::point(constant), meeting, gcd(stride, period as u128) as i128) {
            return if is_constant { Reason::ConstantOffsets } else { Reason::Strides }
                .so(Alias::No);
        }
        if !meet_modulo(bounds, meeting, period) {
            return Reason::Ranges.so(Alias::No);
        }
        match sizes {
            _ if !is_constant || bits[0] != bits[1] => Reason::VariableOffsets.so(Alias::May),
            [Size::Exactly(a), Size::Exactly(b)] => {
                if constant % addresses != 0 {
                    return Reason::ConstantOffsets.so(Alias::Partial);
                }
                Reason::SameAddress.so(if a == b { Alias::Must } else { Alias::Partial })
            }
            _ => Reason::UnknownSize.so(Alias::May),
        }
    }
}

/// Whether a number in `a` and one in `b` differ by a multiple of `period`, which may be zero.
fn meet_modulo(a: Interval, b: Interval, period: i128) -> bool {
    let gaps = a + b * -1;
    match (gaps.ends(), period) {
        ((min, max), 0) => min <= 0 && 0 <= max,
        ((i128::MIN, _) | (_, i128::MAX), _) => true,
        ((min, max), _) => max.div_euclid(period) * period >= min,
    }
}
