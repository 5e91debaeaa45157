//! Sets of consecutive integers, and what arithmetic makes of them.
//!
//! An interval may wrap around, so that one interval serves both the signed and the unsigned
//! reading of its values (Navas, Schachte, Søndergaard and Stuckey, "Signedness-Agnostic Program
//! Analysis", 2012). Every result holds all the values that are not poison.

use passwright_core::word::{mask, signed};
use passwright_core::{Flags, IntOp, IntPredicate};

/// How the bits of an integer are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Reading {
    Signed,
    Unsigned,
}

impl Reading {
    pub const BOTH: [Self; 2] = [Self::Signed, Self::Unsigned];

    /// The reading in which `predicate` compares. Equality holds in either.
    pub fn of(predicate: IntPredicate) -> Self {
        use IntPredicate::*;
        if matches!(predicate, Sgt | Sge | Slt | Sle) { Self::Signed } else { Self::Unsigned }
    }

    /// The flag that promises a result that doesn't wrap around in this reading.
    pub fn no_wrap(self) -> Flags {
        match self {
            Self::Signed => Flags::NSW,
            Self::Unsigned => Flags::NUW,
        }
    }

    /// The number that the low `width` bits of `bits` stand for.
    pub fn number(self, width: u32, bits: u64) -> i128 {
        match self {
            Self::Signed => signed(width, bits).into(),
            Self::Unsigned => (bits & mask(width)).into(),
        }
    }

    /// The least and the greatest number of `width` bits.
    pub fn limits(self, width: u32) -> (i128, i128) {
        match self {
            Self::Signed => (-(1 << (width - 1)), (1 << (width - 1)) - 1),
            Self::Unsigned => (0, mask(width).into()),
        }
    }
}

/// The values from `first` to `first + span`, modulo two to the `width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    width: u32,
    first: u64,
    span: u64,
}

impl Interval {
    /// Wider integers have no intervals.
    pub const MAX_WIDTH: u32 = 64;

    pub fn full(width: u32) -> Self {
        Self { width, first: 0, span: mask(width) }
    }

    pub fn single(width: u32, bits: u64) -> Self {
        Self { width, first: bits & mask(width), span: 0 }
    }

    /// The values from `first` up to the one before `end`, as LLVM's `range` gives them.
    pub fn half_open(width: u32, first: u64, end: u64) -> Self {
        let span = end.wrapping_sub(first).wrapping_sub(1) & mask(width);
        Self::enclosing(width, first.into(), i128::from(first) + i128::from(span))
    }

    /// The numbers from `low` to `high`, cut to `width` bits.
    fn enclosing(width: u32, low: i128, high: i128) -> Self {
        match high.checked_sub(low).and_then(|span| u64::try_from(span).ok()) {
            Some(span) if span < mask(width) => {
                Self { width, first: low as u64 & mask(width), span }
            }
            _ => Self::full(width),
        }
    }

    pub fn width(self) -> u32 {
        self.width
    }

    pub fn is_full(self) -> bool {
        self.span == mask(self.width)
    }

    /// How many values there are.
    pub fn len(self) -> u128 {
        u128::from(self.span) + 1
    }

    pub fn only_value(self) -> Option<u64> {
        (self.span == 0).then_some(self.first)
    }

    pub fn contains(self, bits: u64) -> bool {
        self.distance_to(bits) <= self.span
    }

    fn distance_to(self, bits: u64) -> u64 {
        bits.wrapping_sub(self.first) & mask(self.width)
    }

    /// The least and the greatest value.
    pub fn bounds(self, reading: Reading) -> (i128, i128) {
        let limits = reading.limits(self.width);
        let low = reading.number(self.width, self.first);
        let high = low + i128::from(self.span);
        if high <= limits.1 { (low, high) } else { limits }
    }

    fn smaller(self, other: Self) -> Self {
        if other.span < self.span { other } else { self }
    }

    /// The smallest interval that holds both.
    pub fn union(self, other: Self) -> Self {
        let starting_at = |a: Self, b: Self| {
            let reach = i128::from(a.distance_to(b.first)) + i128::from(b.span);
            Self::enclosing(a.width, a.first.into(), i128::from(a.first) + reach.max(a.span.into()))
        };
        starting_at(self, other).smaller(starting_at(other, self))
    }

    /// The smallest interval that holds the values of both, unless there are none.
    pub fn intersection(self, other: Self) -> Option<Self> {
        if self.is_full() || other.is_full() {
            return Some(self.smaller(other));
        }
        // There are two pieces if each interval starts inside the other.
        let piece = |a: Self, b: Self| {
            let left_of_b = b.span.checked_sub(b.distance_to(a.first))?;
            Some(Self { span: a.span.min(left_of_b), ..a })
        };
        [piece(self, other), piece(other, self)].into_iter().flatten().reduce(Self::union)
    }

    /// The values `x` for which `x predicate y` holds with some `y` in `other`, unless there are none.
    pub fn satisfying(predicate: IntPredicate, other: Self) -> Option<Self> {
        use IntPredicate::*;
        let reading = Reading::of(predicate);
        let ((least, greatest), (low, high)) = (reading.limits(other.width), other.bounds(reading));
        let (low, high) = match predicate {
            Eq => return Some(other),
            Ne if other.span == 0 => (low + 1, low + greatest),
            Ne => (least, greatest),
            Ult | Slt => (least, high - 1),
            Ule | Sle => (least, high),
            Ugt | Sgt => (low + 1, greatest),
            Uge | Sge => (low, greatest),
        };
        (low <= high).then(|| Self::enclosing(other.width, low, high))
    }

    /// The values after `sext` or `zext`.
    pub fn extend(self, reading: Reading, width: u32) -> Self {
        let (low, high) = self.bounds(reading);
        Self::enclosing(width, low, high)
    }

    /// The values after `trunc`.
    pub fn truncate(self, width: u32) -> Self {
        Self::enclosing(width, self.first.into(), i128::from(self.first) + i128::from(self.span))
    }

    /// The values of `self op other`.
    pub fn binary(self, op: IntOp, flags: Flags, other: Self) -> Self {
        let [as_signed, as_unsigned] = Reading::BOTH.map(|reading| {
            let (least, greatest) = reading.limits(self.width);
            match bounds_of(op, reading, self, other) {
                Some((low, high)) if flags.contains(reading.no_wrap()) => {
                    Self::enclosing(self.width, low.max(least), high.min(greatest))
                }
                Some((low, high)) => Self::enclosing(self.width, low, high),
                None => Self::full(self.width),
            }
        });
        as_unsigned.smaller(as_signed)
    }

    /// The answer of `self predicate other`, if all values give the same one.
    pub fn compare(self, predicate: IntPredicate, other: Self) -> Option<bool> {
        use IntPredicate::*;
        let reading = Reading::of(predicate);
        let less = |a: Self, b: Self| {
            let (a, b) = (a.bounds(reading), b.bounds(reading));
            if a.1 < b.0 { Some(true) } else { (a.0 >= b.1).then_some(false) }
        };
        match predicate {
            Eq | Ne if self.span == 0 && self == other => Some(predicate == Eq),
            Eq | Ne if self.contains(other.first) || other.contains(self.first) => None,
            Eq | Ne => Some(predicate == Ne),
            Ult | Slt => less(self, other),
            Ugt | Sgt => less(other, self),
            Uge | Sge => less(self, other).map(|less| !less),
            Ule | Sle => less(other, self).map(|greater| !greater),
        }
    }
}

/// Bounds of `left op right` in one reading, before it is cut to its width.
fn bounds_of(op: IntOp, reading: Reading, left: Interval, right: Interval) -> Option<(i128, i128)> {
    use {IntOp::*, Reading::*};
    let ((a, b), (c, d)) = (left.bounds(reading), right.bounds(reading));
    // For an operation that is monotonic in each operand, the extremes are at the corners.
    let corners = |c, d, apply: fn(i128, i128) -> Option<i128>| {
        let all = [apply(a, c)?, apply(a, d)?, apply(b, c)?, apply(b, d)?];
        Some((all.into_iter().min()?, all.into_iter().max()?))
    };
    let shift = |apply| {
        // A larger amount gives poison.
        let ((least, most), last) = (right.bounds(Unsigned), i128::from(left.width - 1));
        corners(least.min(last), most.min(last), apply)
    };
    let all_bits_up_to = |number: i128| (number as u128 + 1).next_power_of_two() as i128 - 1;
    match (op, reading) {
        (Add, _) => Some((a + c, b + d)),
        (Sub, _) => Some((a - d, b - c)),
        (Mul, _) => corners(c, d, i128::checked_mul),
        (Shl, _) => shift(|value, amount| value.checked_mul(1 << amount)),
        (LShr, Unsigned) | (AShr, Signed) => shift(|value, amount| Some(value >> amount)),
        (UDiv, Unsigned) => corners(c.max(1), d, i128::checked_div),
        (SDiv, Signed) if c > 0 || d < 0 => corners(c, d, i128::checked_div),
        (SDiv, Signed) => Some((a.min(-b), b.max(-a))),
        (URem, Unsigned) | (SRem, Signed) if a >= 0 && b < c => Some((a, b)),
        (URem, Unsigned) | (SRem, Signed) => {
            let most = c.abs().max(d.abs()) - 1;
            Some((a.min(0).max(-most), b.max(0).min(most)))
        }
        (And, Unsigned) => Some((0, b.min(d))),
        (Or, Unsigned) => Some((a.max(c), all_bits_up_to(b | d))),
        (Xor, Unsigned) => Some((0, all_bits_up_to(b | d))),
        // Where both operands only repeat their sign, so does the result.
        (And | Or | Xor, Signed) => {
            let top = all_bits_up_to(b.max(d).max(!a).max(!c));
            Some((!top, top))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use passwright_core::word;

    use super::*;

    const WIDTH: u32 = 3;

    fn all_intervals() -> impl Iterator<Item = Interval> + Clone {
        (0..8).flat_map(|first| (0..8).map(move |end| Interval::half_open(WIDTH, first, end)))
    }

    fn values(interval: Interval) -> impl Iterator<Item = u64> + Clone {
        (0..8).filter(move |&bits| interval.contains(bits))
    }

    fn pairs<T: Copy>(
        left: impl Iterator<Item = T>,
        right: impl Iterator<Item = T> + Clone,
    ) -> impl Iterator<Item = (T, T)> {
        left.flat_map(move |a| right.clone().map(move |b| (a, b)))
    }

    #[test]
    fn every_operation_on_three_bits_holds_every_result() {
        for (left, right) in pairs(all_intervals(), all_intervals()) {
            for &op in IntOp::ALL {
                let wraps = matches!(op, IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl);
                for &flags in &[Flags::empty(), Flags::NSW, Flags::NUW][..if wraps { 3 } else { 1 }]
                {
                    let result = left.binary(op, flags, right);
                    for (a, b) in pairs(values(left), values(right)) {
                        let exact = word::binary(op, flags, WIDTH, a, b).ok();
                        assert!(exact.is_none_or(|bits| result.contains(bits)), "{a} {op} {b}");
                    }
                }
            }
            let common: Vec<u64> = values(left).filter(|&bits| right.contains(bits)).collect();
            assert_eq!(left.intersection(right).is_none(), common.is_empty());
            assert!(common.iter().all(|&bits| left.intersection(right).unwrap().contains(bits)));
            let both = left.union(right);
            assert!(values(left).chain(values(right)).all(|bits| both.contains(bits)));
        }
    }

    #[test]
    fn comparisons_on_three_bits_are_decided_exactly_when_all_values_agree() {
        for (left, right) in pairs(all_intervals(), all_intervals()) {
            for &predicate in IntPredicate::ALL {
                let holds = |(a, b)| word::compare(predicate, Flags::empty(), WIDTH, a, b).unwrap();
                let answers: Vec<bool> = pairs(values(left), values(right)).map(holds).collect();
                let allowed = Interval::satisfying(predicate, right);
                for a in values(left) {
                    let possible = values(right).any(|b| holds((a, b)));
                    assert_eq!(allowed.is_some_and(|allowed| allowed.contains(a)), possible);
                }
                let agreed =
                    answers.iter().all(|&answer| answer == answers[0]).then_some(answers[0]);
                assert_eq!(
                    left.compare(predicate, right),
                    agreed,
                    "{left:?} {predicate} {right:?}"
                );
            }
        }
    }

    #[test]
    fn casts_hold_every_result() {
        for interval in all_intervals() {
            for bits in values(interval) {
                assert!(interval.truncate(2).contains(bits));
                assert!(interval.extend(Reading::Unsigned, 64).contains(bits));
                assert!(interval.extend(Reading::Signed, 64).contains(signed(WIDTH, bits) as u64));
            }
        }
    }

    #[test]
    fn the_widest_operands_overflow_nothing() {
        let (full, top) = (Interval::full(64), Interval::single(64, 1 << 63));
        for &op in IntOp::ALL {
            assert!(full.binary(op, Flags::empty(), full).contains(u64::MAX - 1), "{op}");
            assert!(top.binary(op, Flags::empty(), full).len() > 1, "{op}");
        }
    }
}
