//! The integer intrinsics of [`x86`](super::x86) and [NEON](super::neon).
//!
//! A row gives one lane of the result as a number, from whichever lanes of the operands it reads:
//!
//! ```text
//! ("shadd", "uhadd", 64, |x, i| (x.get(0, i) + x.get(1, i)) >> 1)
//! ```
//!
//! The reads are recorded, so a lane is poison or `undef` only if one that it depends on is.

use std::cell::Cell;

use passwright_core::{Int, word};
use passwright_ir::{Context, Signature, Type};

use super::{is_among, neon, x86};
use crate::ssa::shape::{Shape, Typed, Words};
use crate::ssa::value::{Evaluator, Lane};
use crate::stop::{Step, unsupported};
use crate::word::{Tag, Word};

type LaneFunction = fn(&Operands<'_>, usize) -> i128;

/// The names of the signed and of the unsigned forms, the widest lane of an operand, and the lane of
/// the result. That width keeps products inside an `i128`.
pub(super) type Row = (&'static str, &'static str, u32, LaneFunction);

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    is_signed: bool,
    lane: LaneFunction,
}

impl Operation {
    pub(super) fn find(cx: &Context, name: &str, signature: &Signature) -> Option<Self> {
        let x86_name = x86::operation_name(name);
        let (rows, name) = match x86_name {
            Some(name) => (x86::ROWS, name),
            None => (neon::ROWS, neon::operation_name(name)?),
        };
        let &(signed, _, widest, lane) =
            rows.iter().find(|row| is_among(name, row.0) || is_among(name, row.1))?;
        let suits = |ty: Type, widest: u32| {
            let (vector, lane) = (cx.as_vector(ty), cx.scalar_type(ty));
            // x86 moves floats as bits. NEON has operations on floats under the same names.
            let float = cx.float_format(lane).filter(|_| x86_name.is_some());
            let width = cx.int_width(lane).or(float.map(|format| format.bits())).unwrap_or(0);
            // x86 has the same names for MMX, whose 64 bits are divided in other ways.
            let is_mmx = x86_name.is_some() && vector.is_some_and(|vector| vector.lanes == 1);
            matches!(width, 8 | 16 | 32 | 64) && width <= widest && !is_mmx
        };
        (suits(signature.result(), 64) && signature.params().iter().all(|&ty| suits(ty, widest)))
            .then_some(Self { is_signed: is_among(name, signed), lane })
    }
}

/// What a row reads.
pub(super) struct Operands<'o> {
    operands: &'o [Typed],
    is_signed: bool,
    /// The width and the number of the result's lanes.
    pub width: u32,
    pub lanes: usize,
    /// The tags of what has been read, and whether any of it was `undef`.
    read: Cell<(Tag, bool)>,
    /// The bits of the result that are left open.
    open: Cell<u64>,
    /// Whether a read was outside the operands, as only wrong types make it.
    has_missed: Cell<bool>,
}

impl Operands<'_> {
    pub fn unsigned(&self, operand: usize, lane: usize) -> i128 {
        let word = self.operands.get(operand).and_then(|operand| operand.words.get(lane));
        self.has_missed.update(|so_far| so_far || word.is_none());
        let word = word.copied().unwrap_or_default();
        self.read.update(|(tag, has_undef)| (tag.mix(word.tag), has_undef || word.undef != 0));
        word.bits.into()
    }

    pub fn signed(&self, operand: usize, lane: usize) -> i128 {
        word::signed(self.width_of(operand), self.unsigned(operand, lane) as u64).into()
    }

    /// A lane, with the sign that the intrinsic's name gives it.
    pub fn get(&self, operand: usize, lane: usize) -> i128 {
        if self.is_signed { self.signed(operand, lane) } else { self.unsigned(operand, lane) }
    }

    /// Every lane of an operand, as [`get`](Self::get) gives it.
    pub fn all(&self, operand: usize) -> impl Iterator<Item = i128> {
        (0..self.lanes_of(operand)).map(move |lane| self.get(operand, lane))
    }

    pub fn count(&self) -> usize {
        self.operands.len()
    }

    pub fn width_of(&self, operand: usize) -> u32 {
        self.operands.get(operand).map_or(8, |operand| operand.shape.lane().bits)
    }

    pub fn lanes_of(&self, operand: usize) -> usize {
        self.operands.get(operand).map_or(1, |operand| operand.words.len())
    }

    /// The nearest value that the result can hold, with the sign that the name gives it.
    pub fn saturate(&self, value: i128) -> i128 {
        let half = 1 << (self.width - 1);
        if self.is_signed { value.clamp(-half, half - 1) } else { self.saturate_unsigned(value) }
    }

    pub fn saturate_unsigned(&self, value: i128) -> i128 {
        value.clamp(0, word::mask(self.width).into())
    }

    /// A result of `bits`, in a type that may be wider. LLVM extends an unsigned one with zeros, and
    /// a signed one in different ways at different levels of optimisation.
    pub fn narrow(&self, bits: u32, value: i128) -> i128 {
        let own = word::mask(bits.min(64));
        self.open.set(if self.is_signed { word::mask(self.width) & !own } else { 0 });
        value & i128::from(own)
    }

    /// The first operand, updated by the bits of the second, for a reflected `polynomial`.
    pub fn crc32(&self, bits: u32, polynomial: u32) -> i128 {
        let data = self.unsigned(1, 0);
        let step = |crc: u32, bit| {
            if (crc ^ (data >> bit) as u32) & 1 == 0 { crc >> 1 } else { crc >> 1 ^ polynomial }
        };
        (0..bits).fold(self.unsigned(0, 0) as u32, step).into()
    }
}

/// The reflected polynomial of CRC-32C.
pub(super) const CASTAGNOLI: u32 = 0x82f6_3b78;

/// The product of two polynomials over GF(2), of up to 64 terms.
pub(super) fn carryless_product(a: i128, b: i128) -> i128 {
    (0..64).filter(|bit| b >> bit & 1 != 0).fold(0, |product, bit| product ^ a << bit)
}

/// `value` shifted left, or right if `amount` is negative. What is shifted out of 64 bits still
/// makes the result too large for them.
pub(super) fn shifted(value: i128, amount: i128) -> i128 {
    match amount {
        64.. => value.signum() << 100,
        0.. => value << amount,
        _ => value >> (-amount).min(100),
    }
}

impl Evaluator<'_> {
    pub(super) fn target_operation(
        &mut self,
        Operation { is_signed, lane }: Operation,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let mut operands = operands.to_vec();
        let mut has_poison = false;
        for operand in &mut operands {
            let width = operand.shape.lane().bits;
            has_poison |= operand.words.iter().any(|word| word.is_poison());
            for word in operand.words.iter_mut().filter(|word| word.undef != 0) {
                let mut lane = Lane::of(&[*word], width);
                self.settle(&mut lane);
                *word = lane.words()[0];
            }
        }
        let width = result.lane().bits;
        let operands = Operands {
            operands: &operands,
            is_signed,
            width,
            lanes: result.lanes(),
            read: Cell::default(),
            open: Cell::new(0),
            has_missed: Cell::new(false),
        };
        let words = self.each_lane(result, |this, index| {
            let value = Int::from_u64(width, lane(&operands, index) as u64 & word::mask(width));
            // An index that could have another value might have picked a lane that is poison.
            Ok(match operands.read.take() {
                (Tag::POISON, _) => Lane::poison(width),
                (_, true) => this.unknown(width, has_poison),
                (tag, false) => {
                    let read = Lane::of(&[Word::tagged(0, tag)], 1);
                    let open = Int::from_u64(width, operands.open.get());
                    Lane::partly(&value, open).tagged(this.derived_tag(&[&read], has_poison))
                }
            })
        });
        if operands.has_missed.get() { unsupported("these types for an intrinsic") } else { words }
    }
}
