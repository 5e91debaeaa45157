//! Reads numbers from a stream of bits.

use super::CONTINUATIONS;

/// A place in a stream. Bits past the end read as zeros, so that no read needs a check of its own:
/// whoever reads a record compares [`Cursor::at`] with the end afterwards.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub bytes: &'a [u8],
    /// In bits.
    pub at: u64,
}

/// Where a cursor goes when a number doesn't fit 64 bits. It is past the end of any input.
const OVERFLOW: u64 = 1 << 60;

impl Cursor<'_> {
    /// At least the next 57 bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = usize::try_from(self.at / 8).unwrap_or(usize::MAX);
        match self.bytes.get(start..).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word) >> (self.at % 8),
            None => last_bytes(self.bytes, start) >> (self.at % 8),
        }
    }

    /// A number of `width` bits, which is at most 32.
    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let number = self.peek() & ((1 << width) - 1);
        self.at += u64::from(width);
        number
    }

    /// A number in chunks of `width` bits, which is from 2 to 32.
    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut number, mut shift) = (chunk & (more - 1), 0);
        while chunk & more != 0 {
            (chunk, shift) = (self.fixed(width), shift + width - 1);
            let bits = chunk & (more - 1);
            if shift >= 64 || (bits << shift) >> shift != bits {
                self.at = OVERFLOW;
                return 0;
            }
            number |= bits << shift;
        }
        number
    }

    /// [`Cursor::vbr`] for the usual width. The lengths of numbers follow no pattern, so this has no
    /// branch on them.
    #[inline(always)]
    pub fn vbr6(&mut self) -> u64 {
        let word = self.peek();
        let last_chunks = !word & CONTINUATIONS & ((1 << 24) - 1);
        if last_chunks == 0 {
            return self.vbr(6);
        }
        self.at += u64::from(last_chunks.trailing_zeros() + 1);
        let chunks = word & (last_chunks ^ (last_chunks - 1));
        let pairs = chunks & 0x01_f01f | (chunks & 0x7c_07c0) >> 1;
        pairs & 0x3ff | (pairs >> 12) << 10
    }

    /// Passes `count` VBR6 numbers, up to eight at a time.
    pub fn skip_vbr6(&mut self, mut count: u64) {
        while count > 0 {
            let mut last_chunks = !self.peek() & CONTINUATIONS;
            // Multiplying sums the chunks' bits in the highest chunk.
            let whole = (last_chunks >> 5).wrapping_mul(CONTINUATIONS >> 5) >> 42 & 15;
            if whole < count {
                (self.at, count) = (self.at + 48, count - whole);
            } else {
                (1..count).for_each(|_| last_chunks &= last_chunks - 1);
                (self.at, count) = (self.at + u64::from(last_chunks.trailing_zeros() + 1), 0);
            }
        }
    }

    /// Moves on to a multiple of 32 bits.
    pub fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    /// Whether a number was too large.
    pub fn has_overflowed(&self) -> bool {
        self.at >= OVERFLOW
    }
}

#[cold]
fn last_bytes(bytes: &[u8], start: usize) -> u64 {
    let rest = bytes.get(start..).unwrap_or_default();
    rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
