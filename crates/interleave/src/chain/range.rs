//! Intervals of integers.

/// The integers from `min` to `max`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub min: i128,
    pub max: i128,
}

/// How the bits of a lane are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    pub const BOTH: [Self; 2] = [Self::Unsigned, Self::Signed];

    /// The values of a lane of `bits`.
    pub fn range(self, bits: u32) -> Range {
        match self {
            Self::Unsigned => Range::new(0, (1 << bits) - 1),
            Self::Signed => Range::new(-1 << (bits - 1), (1 << (bits - 1)) - 1),
        }
    }
}

impl Range {
    pub fn new(min: i128, max: i128) -> Self {
        Self { min, max }
    }

    pub fn only(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.min <= self.min && self.max <= other.max
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    /// The results of `operation`, which is monotonic in each operand while the other is fixed.
    pub fn combine(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> Self {
        let row = |left| {
            Self::only(operation(left, other.min)).hull(Self::only(operation(left, other.max)))
        };
        row(self.min).hull(row(self.max))
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.min + other.min, self.max + other.max)
    }

    pub fn times(self, other: Self) -> Self {
        self.combine(other, |left, right| left * right)
    }

    /// All values with no more significant bits than these have. Bitwise operations stay inside.
    pub fn all_bits(self) -> Self {
        let top = (1 << (128 - self.max.max(!self.min).leading_zeros())) - 1;
        Self::new(if self.min < 0 { !top } else { 0 }, top)
    }
}
