//! Looks at eight bytes of text at once, as one little-endian word. Tokens are short, so a loop
//! over their bytes would mostly pay for guessing where it ends.

const EACH: u64 = 0x0101_0101_0101_0101;
const HIGH: u64 = 0x80 * EACH;

/// `at`, which the limit on the input keeps in 32 bits. Saying so spares a check for overflow.
#[inline(always)]
pub(crate) fn narrow(at: usize) -> usize {
    at as u32 as usize
}

/// The eight bytes of `text` from `at`, with zeros past its end.
#[inline(always)]
pub(crate) fn window(text: &[u8], at: usize) -> u64 {
    let at = narrow(at);
    match text.get(at..at + 8) {
        Some(bytes) => u64::from_le_bytes(bytes.try_into().expect("the range has eight bytes")),
        None => last_window(text, at),
    }
}

#[inline(never)]
fn last_window(text: &[u8], at: usize) -> u64 {
    let rest = text.get(at..).unwrap_or_default();
    match text.last_chunk() {
        Some(&last) if !rest.is_empty() => u64::from_le_bytes(last) >> (64 - 8 * rest.len()),
        _ => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// Sets the high bit of each byte that is from `least` to `most`. No byte may have it set before.
#[inline(always)]
fn between(word: u64, least: u8, most: u8) -> u64 {
    (word + u64::from(0x80 - least) * EACH) & !(word + u64::from(0x7f - most) * EACH)
}

/// How many bytes at the start have their high bit set.
#[inline(always)]
fn marked(word: u64) -> usize {
    (!word & HIGH).trailing_zeros() as usize / 8
}

/// How many bytes at the start of `word` can be part of a name.
#[inline(always)]
pub(crate) fn name_bytes(word: u64) -> usize {
    let low = word & !HIGH;
    let alphanumeric = between(low | (0x20 * EACH), b'a', b'z') | between(low, b'0', b'9');
    let others = between(low, b'-', b'.') | between(low, b'_', b'_') | between(low, b'$', b'$');
    marked((alphanumeric | others) & !word)
}

/// How many bytes at the start of `word` are spaces.
#[inline(always)]
pub(crate) fn spaces(word: u64) -> usize {
    (word ^ (u64::from(b' ') * EACH)).trailing_zeros() as usize / 8
}

/// The value and the length of the one to seven digits that `word` starts with.
#[inline(always)]
pub(crate) fn short_number(word: u64) -> Option<(u32, usize)> {
    let len = marked(between(word & !HIGH, b'0', b'9') & !word);
    if !(1..8).contains(&len) {
        return None;
    }
    // Each step joins neighbours: into numbers of two digits, then of four, then of eight.
    let digits = (word & (0x0f * EACH)) << (64 - 8 * len);
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, len))
}

/// Up to sixteen bytes of known text, in the form that windows are compared with.
#[derive(Clone, Copy)]
pub(crate) struct Pattern {
    bytes: [u64; 2],
    masks: [u64; 2],
    pub len: usize,
}

impl Pattern {
    /// What no text matches.
    pub const NEVER: Self = Self { bytes: [1; 2], masks: [0; 2], len: 0 };

    pub const fn new(text: &[u8]) -> Self {
        let (mut pattern, mut index) = (Self { bytes: [0; 2], masks: [0; 2], len: text.len() }, 0);
        while index < text.len() {
            pattern.bytes[index / 8] |= (text[index] as u64) << (index % 8 * 8);
            pattern.masks[index / 8] |= 0xff << (index % 8 * 8);
            index += 1;
        }
        pattern
    }

    /// Whether the text of this `first` window starts so. `second` gives the next window.
    #[inline(always)]
    pub fn matches(&self, first: u64, second: impl FnOnce() -> u64) -> bool {
        first & self.masks[0] == self.bytes[0]
            && (self.len <= 8 || second() & self.masks[1] == self.bytes[1])
    }
}

#[cfg(test)]
mod tests {
    use passwright_ir::syntax::is_name_byte;

    use super::*;

    #[test]
    fn every_byte_ends_or_continues_a_run_in_every_place() {
        for (place, byte) in (0..8).flat_map(|place| (0..=255).map(move |byte| (place, byte))) {
            let run = |mut bytes: [u8; 8], belongs: fn(u8) -> bool| {
                bytes[place] = byte;
                let len = bytes.iter().take_while(|&&byte| belongs(byte)).count();
                (u64::from_le_bytes(bytes), len, String::from_utf8_lossy(&bytes[..len]).parse())
            };
            let (word, len, _) = run(*b"aZ_9.$-z", is_name_byte);
            assert_eq!(name_bytes(word), len);
            let (word, len, _) = run(*b"        ", |byte| byte == b' ');
            assert_eq!(spaces(word), len);
            let (word, len, value) = run(*b"90817263", |byte| byte.is_ascii_digit());
            assert_eq!(short_number(word), value.ok().filter(|_| len < 8).zip(Some(len)));
        }
    }

    #[test]
    fn a_window_is_padded_with_zeros() {
        for (len, at) in (0..12).flat_map(|len| (0..14).map(move |at| (len, at))) {
            let text = &b"abcdefghijkl"[..len];
            let bytes = std::array::from_fn(|index| text.get(at + index).copied().unwrap_or(0));
            assert_eq!(window(text, at), u64::from_le_bytes(bytes));
        }
    }
}
