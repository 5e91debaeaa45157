//! The source of a generator's choices.

use std::ops::RangeInclusive;

use arbitrary::{Arbitrary, Unstructured};

/// Makes a generator's choices, from a seed or from a fuzzer's bytes. A generator is any
/// `Fn(&mut Dice) -> Program`.
///
/// When the bytes run out, every choice is the first one and no chance comes up, so a generator
/// should put its simplest case first.
#[derive(Clone, Debug)]
pub struct Dice(Source);

#[derive(Clone, Debug)]
enum Source {
    Bytes(std::vec::IntoIter<u8>),
    Seed(u64),
}

impl Dice {
    /// Dice that never run out. A seed gives the same choices on every machine.
    pub fn seeded(seed: u64) -> Self {
        Self(Source::Seed(seed))
    }

    /// Dice that take most choices from one byte each, so that a small change to the bytes tends
    /// to be a small change to the program.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Source::Bytes(bytes.into().into_iter()))
    }

    /// A number of `count` bits, up to 64.
    pub fn bits(&mut self, count: u32) -> u64 {
        let word = match &mut self.0 {
            Source::Bytes(bytes) => {
                let bytes = bytes.take(count.div_ceil(8) as usize);
                bytes.fold(0, |word, byte| word << 8 | u64::from(byte))
            }
            // SplitMix64: Steele, Lea and Flood, OOPSLA 2014.
            Source::Seed(state) => {
                *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let word = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
                word ^ word >> 31
            }
        };
        word & u64::MAX.checked_shr(64u32.saturating_sub(count)).unwrap_or(0)
    }

    /// A number below `bound`, or 0 if `bound` is.
    pub fn below(&mut self, bound: usize) -> usize {
        let bits = match bound {
            0 | 1 => return 0,
            2..=128 => 8,
            129..=8192 => 16,
            _ => 64,
        };
        ((u128::from(self.bits(bits)) * bound as u128) >> bits) as usize
    }

    /// A number in `range`.
    pub fn between(&mut self, range: RangeInclusive<u32>) -> u32 {
        range.start() + self.below(range.clone().count()) as u32
    }

    /// True `percent` times in 100.
    pub fn chance(&mut self, percent: u32) -> bool {
        percent > 0 && self.below(100) as u32 >= 100u32.saturating_sub(percent)
    }

    /// One of `items`.
    ///
    /// # Panics
    /// If there is none.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// One of `items`, in proportion to its weight, or the first if all weigh nothing.
    ///
    /// # Panics
    /// If there is none.
    pub fn weighted<T: Copy>(&mut self, items: &[(u32, T)]) -> T {
        let mut left = self.below(items.iter().map(|&(weight, _)| weight as usize).sum());
        for &(weight, item) in items {
            match left.checked_sub(weight as usize) {
                Some(rest) => left = rest,
                None => return item,
            }
        }
        items[0].1
    }
}

/// Takes all the bytes that are left.
impl<'a> Arbitrary<'a> for Dice {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        input.bytes(input.len()).map(Self::from_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spent_bytes_give_the_first_choice() {
        let mut dice = Dice::from_bytes([255, 255]);
        assert_eq!((dice.below(10), dice.chance(1)), (9, true));
        assert_eq!((dice.between(3..=9), dice.chance(99), dice.chance(100)), (3, false, true));
        assert_eq!(dice.weighted(&[(0, 'a'), (1, 'b'), (9, 'c')]), 'b');
    }

    #[test]
    fn a_seed_gives_the_published_sequence_and_fair_chances() {
        let mut dice = Dice::seeded(0);
        assert_eq!(dice.bits(64), 0xe220_a839_7b1d_cdaf);
        let hits = (0..10_000).filter(|_| dice.chance(25)).count();
        assert!((2300..2700).contains(&hits), "{hits}");
    }
}
