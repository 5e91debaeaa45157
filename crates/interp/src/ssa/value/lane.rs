//! One scalar of any width.

use passwright_core::{Flags, Float, FloatFormat, Int, IntOp, NoValue};

use crate::ssa::shape::Words;
use crate::word::{Tag, Word};

/// A [`Word`] of any width.
#[derive(Clone, Debug)]
pub(crate) struct Lane {
    pub bits: Int,
    pub undef: Int,
    pub tag: Tag,
}

/// `a op b`, for an operation without flags that can't fail on these operands.
pub(super) fn wrapping(op: IntOp, a: &Int, b: &Int) -> Int {
    a.binary(op, Flags::empty(), b).expect("the operation has a result")
}

pub(super) fn and(a: &Int, b: &Int) -> Int {
    wrapping(IntOp::And, a, b)
}

pub(super) fn or(a: &Int, b: &Int) -> Int {
    wrapping(IntOp::Or, a, b)
}

pub(super) fn xor(a: &Int, b: &Int) -> Int {
    wrapping(IntOp::Xor, a, b)
}

impl Lane {
    pub fn of(words: &[Word], width: u32) -> Self {
        if words.iter().any(|word| word.is_poison()) {
            return Self::poison(width);
        }
        if let [word] = words {
            return Self {
                bits: Int::from_u64(width, word.bits),
                undef: Int::from_u64(width, word.undef),
                tag: word.tag,
            };
        }
        let join = |part: fn(&Word) -> u64| {
            Int::from_le_bytes(
                width,
                &words.iter().flat_map(|word| part(word).to_le_bytes()).collect::<Vec<_>>(),
            )
        };
        let tag = words[1..].iter().fold(words[0].tag, |tag, word| {
            if tag == word.tag && !tag.is_object() { tag } else { tag.mix(word.tag) }
        });
        Self { bits: join(|word| word.bits), undef: join(|word| word.undef), tag }
    }

    pub fn known(bits: Int) -> Self {
        Self { undef: Int::from_u64(bits.width(), 0), bits, tag: Tag::NONE }
    }

    /// `value`, or poison if it needs more than `width` bits.
    pub fn fitting(width: u32, value: u64) -> Self {
        let fits = value.checked_shr(width).unwrap_or(0) == 0;
        if fits { Self::known(Int::from_u64(width, value)) } else { Self::poison(width) }
    }

    pub fn truth(holds: bool) -> Self {
        Self::known(Int::from_u64(1, holds.into()))
    }

    pub fn of_float(value: Float) -> Self {
        Self::known(Int::from_u128(value.format().bits(), value.to_bits()))
    }

    /// The value that has `bits` wherever `undef` is clear.
    pub fn partly(bits: &Int, undef: Int) -> Self {
        Self { bits: and(bits, &undef.complement()), undef, tag: Tag::NONE }
    }

    pub fn undef(width: u32) -> Self {
        Self { bits: Int::from_u64(width, 0), undef: Int::from_i64(width, -1), tag: Tag::NONE }
    }

    pub fn poison(width: u32) -> Self {
        Self::known(Int::from_u64(width, 0)).tagged(Tag::POISON)
    }

    /// The result of an operation that has no undefined behaviour.
    pub fn or_poison(result: Result<Int, NoValue>, width: u32) -> Self {
        result.map_or_else(|_| Self::poison(width), Self::known)
    }

    /// This with `tag`, unless it is poison already.
    pub fn tagged(self, tag: Tag) -> Self {
        if self.is_poison() { self } else { Self { tag, ..self } }
    }

    pub fn width(&self) -> u32 {
        self.bits.width()
    }

    pub fn is_poison(&self) -> bool {
        self.tag == Tag::POISON
    }

    pub fn float(&self, format: FloatFormat) -> Float {
        Float::from_bits(format, self.bits.to_u128().expect("a float has at most 128 bits"))
    }

    /// The greatest unsigned value that this may have. `bits` is the least.
    pub fn greatest(&self) -> Int {
        or(&self.bits, &self.undef)
    }

    /// The least and greatest values that this may have, unsigned and then signed.
    pub fn extremes(&self) -> [Int; 4] {
        let sign = and(&self.undef, &Int::signed_min(self.width()));
        [self.bits.clone(), self.greatest(), or(&self.bits, &sign), xor(&self.greatest(), &sign)]
    }

    pub fn words(&self) -> Words {
        let count = self.width().div_ceil(64) as usize;
        if self.is_poison() {
            return smallvec::smallvec![Word::POISON; count];
        }
        let tag = if self.tag.is_object() && !self.undef.is_zero() {
            self.tag.mix(Tag::NONE)
        } else {
            self.tag
        };
        if let (1, Some(bits), Some(undef)) = (count, self.bits.to_u64(), self.undef.to_u64()) {
            return smallvec::smallvec![Word { bits, undef, tag }];
        }
        let (bits, undef) = (self.bits.to_le_bytes(), self.undef.to_le_bytes());
        let number =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        bits.chunks(8)
            .zip(undef.chunks(8))
            .map(|(bits, undef)| Word { bits: number(bits), undef: number(undef), tag })
            .collect()
    }
}
