//! Registers as sets of units.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// The smallest part of the register file that an instruction can name. Units are numbered densely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Unit(pub u32);

/// A set of units. The default is empty.
pub trait UnitSet: Clone + Default {
    /// Adds the units of `other`.
    fn insert_all(&mut self, other: &Self);

    /// Takes out the units of `other`.
    fn remove_all(&mut self, other: &Self);

    /// The units, in rising order.
    fn units(&self) -> impl Iterator<Item = Unit>;
}

/// A set of the units below 128, which is enough for the registers of a processor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FixedUnits(u128);

impl FixedUnits {
    /// No unit.
    pub const NONE: Self = Self(0);
    /// Every unit.
    pub const ALL: Self = Self(u128::MAX);

    /// The set of `unit` alone.
    ///
    /// # Panics
    /// If it is not below 128.
    pub const fn of(unit: Unit) -> Self {
        Self::run(unit, 1)
    }

    /// The `count` units from `first` on.
    ///
    /// # Panics
    /// If one is not below 128.
    pub const fn run(first: Unit, count: u32) -> Self {
        assert!(first.0 < 128 && count <= 128 - first.0, "a unit is out of range");
        if count == 0 { Self::NONE } else { Self(u128::MAX >> (128 - count) << first.0) }
    }

    /// Whether there is no unit.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the two share a unit.
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl UnitSet for FixedUnits {
    fn insert_all(&mut self, other: &Self) {
        self.0 |= other.0;
    }

    fn remove_all(&mut self, other: &Self) {
        self.0 &= !other.0;
    }

    fn units(&self) -> impl Iterator<Item = Unit> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let lowest = Unit(left.trailing_zeros());
            left &= left.checked_sub(1)?;
            Some(lowest)
        })
    }
}

impl BitOr for FixedUnits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for FixedUnits {
    fn bitor_assign(&mut self, other: Self) {
        self.insert_all(&other);
    }
}

impl BitAnd for FixedUnits {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for FixedUnits {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_reach_both_ends() {
        assert_eq!(FixedUnits::run(Unit(0), 128), FixedUnits::ALL);
        assert!(FixedUnits::run(Unit(5), 0).is_empty());
        let ends = FixedUnits::run(Unit(126), 2) | FixedUnits::of(Unit(0));
        assert!(ends.units().eq([0, 126, 127].map(Unit)));
    }
}
