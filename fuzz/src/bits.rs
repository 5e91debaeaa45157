//! Mutates bitcode in place. Each block states its length, so inserting or deleting bytes would
//! seldom get past the first check.

use passwright::testgen::Dice;

/// A libFuzzer mutator: edits `data[..size]` and returns its new size, which is at most `most`.
pub fn mutate_bits(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut dice = Dice::seeded(seed.into());
    if size < 8 || dice.chance(5) {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    // A field starts at any bit, and most have up to six.
    let start = dice.below(8 * size - 32);
    let (len, copied) = match dice.below(8) {
        0 => (1 + dice.below(32), Some(dice.below(8 * size - 32))),
        1..=3 => (1, None),
        _ => (2 + dice.below(5), None),
    };
    for offset in 0..len {
        let bit = |at: usize| data[at / 8] >> (at % 8) & 1 == 1;
        let at = start + offset;
        let flips = copied
            .map_or_else(|| len == 1 || dice.chance(50), |from| bit(from + offset) != bit(at));
        data[at / 8] ^= u8::from(flips) << (at % 8);
    }
    size
}
