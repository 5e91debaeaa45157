//! Ranges of integers whose ends may be infinite.

use std::ops::{Add, Mul};

/// Ends this far out count as infinite, which leaves room to add two without overflow.
const INFINITY: i128 = 1 << 120;

/// The integers from `min` to `max`, both included. Never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub min: i128,
    pub max: i128,
}

impl Interval {
    pub const ALL: Self = Self { min: -INFINITY, max: INFINITY };

    /// An empty range is taken to say nothing.
    pub fn new(min: i128, max: i128) -> Self {
        if min > max {
            return Self::ALL;
        }
        // A lower end is never `+INFINITY`, nor an upper end `-INFINITY`.
        Self { min: min.clamp(-INFINITY, INFINITY - 1), max: max.clamp(1 - INFINITY, INFINITY) }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.min.max(other.min), self.max.min(other.max))
    }

    /// The ends, with `i128::MIN` and `i128::MAX` for infinite ones.
    pub fn ends(self) -> (i128, i128) {
        let min = if self.min == -INFINITY { i128::MIN } else { self.min };
        (min, if self.max == INFINITY { i128::MAX } else { self.max })
    }

    fn finite_ends(self) -> (Option<i128>, Option<i128>) {
        ((self.min > -INFINITY).then_some(self.min), (self.max < INFINITY).then_some(self.max))
    }

    fn from_ends(min: Option<i128>, max: Option<i128>) -> Self {
        Self::new(min.unwrap_or(-INFINITY), max.unwrap_or(INFINITY))
    }

    /// The numbers that `divisor`, which is not zero, multiplies into this range.
    pub fn divided_by(self, divisor: i128) -> Self {
        let (min, max) = (self * divisor.signum()).finite_ends();
        let divisor = divisor.saturating_abs();
        Self::from_ends(
            min.map(|min| -(-min).div_euclid(divisor)),
            max.map(|max| max.div_euclid(divisor)),
        )
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (a, b) = (self.finite_ends(), other.finite_ends());
        let sum = |a: Option<i128>, b: Option<i128>| a?.checked_add(b?);
        Self::from_ends(sum(a.0, b.0), sum(a.1, b.1))
    }
}

impl Mul<i128> for Interval {
    type Output = Self;

    fn mul(self, factor: i128) -> Self {
        let (min, max) = self.finite_ends();
        let [min, max] = [min, max].map(|end| end?.checked_mul(factor));
        match factor {
            0 => Self::point(0),
            1.. => Self::from_ends(min, max),
            _ => Self::from_ends(max, min),
        }
    }
}
