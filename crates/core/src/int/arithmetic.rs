//! What the integer instructions and intrinsics compute.

use std::cmp::Ordering;

use num_bigint::BigInt;

use super::{Int, Repr};
use crate::{Flags, IntOp, IntPredicate, NoValue, word};

fn poison_if<T>(poison: bool, value: T) -> Result<T, NoValue> {
    if poison { Err(NoValue::Poison) } else { Ok(value) }
}

impl Int {
    /// The result of `self op other`.
    pub fn binary(&self, op: IntOp, flags: Flags, other: &Self) -> Result<Self, NoValue> {
        let width = self.common_width(other);
        match (self.word(), other.word()) {
            (Some(a), Some(b)) => Ok(Self::from_u64(width, word::binary(op, flags, width, a, b)?)),
            _ => self.binary_big(op, flags, other),
        }
    }

    pub(super) fn binary_big(
        &self,
        op: IntOp,
        flags: Flags,
        other: &Self,
    ) -> Result<Self, NoValue> {
        let width = self.width();
        let wrap = |value| Self::from_big(width, value);
        let exact = flags.contains(Flags::EXACT);
        let wrapping = |apply: &dyn Fn(BigInt, BigInt) -> BigInt| {
            let signed = apply(self.signed(), other.signed());
            let result = wrap(signed.clone());
            let nuw = flags.contains(Flags::NUW)
                && apply(self.unsigned(), other.unsigned()) != result.unsigned();
            poison_if(nuw || (flags.contains(Flags::NSW) && signed != result.signed()), result)
        };
        let divide =
            |a: BigInt, b: BigInt| poison_if(exact && &a % &b != BigInt::ZERO, wrap(a / b));
        let amount = || other.to_u64().filter(|&by| by < width.into()).ok_or(NoValue::Poison);
        match op {
            IntOp::Add => wrapping(&|a, b| a + b),
            IntOp::Sub => wrapping(&|a, b| a - b),
            IntOp::Mul => wrapping(&|a, b| a * b),
            _ if op.can_trap() && other.is_zero() => Err(NoValue::Undefined),
            IntOp::SDiv | IntOp::SRem if other.is_all_ones() && self.is_signed_min() => {
                Err(NoValue::Undefined)
            }
            IntOp::UDiv => divide(self.unsigned(), other.unsigned()),
            IntOp::SDiv => divide(self.signed(), other.signed()),
            IntOp::URem => Ok(wrap(self.unsigned() % other.unsigned())),
            IntOp::SRem => Ok(wrap(self.signed() % other.signed())),
            IntOp::Shl => amount().and_then(|by| wrapping(&|a, _| a << by)),
            IntOp::LShr | IntOp::AShr => {
                let by = amount()?;
                let value = if op == IntOp::LShr { self.unsigned() } else { self.signed() };
                poison_if(exact && u64::from(self.trailing_zeros()) < by, wrap(value >> by))
            }
            IntOp::And => Ok(wrap(self.signed() & other.signed())),
            IntOp::Or => poison_if(
                flags.contains(Flags::DISJOINT) && self.signed() & other.signed() != BigInt::ZERO,
                wrap(self.signed() | other.signed()),
            ),
            IntOp::Xor => Ok(wrap(self.signed() ^ other.signed())),
        }
    }

    /// Whether `self predicate other` holds.
    pub fn compare(
        &self,
        predicate: IntPredicate,
        flags: Flags,
        other: &Self,
    ) -> Result<bool, NoValue> {
        let holds = predicate.holds(self.cmp_unsigned(other), self.cmp_signed(other));
        let mixed = self.is_negative() != other.is_negative();
        poison_if(mixed && flags.contains(Flags::SAMESIGN), holds)
    }

    /// The order of the signed values, which defines `smin`, `smax` and `scmp`.
    pub fn cmp_signed(&self, other: &Self) -> Ordering {
        self.common_width(other);
        match (self.to_i64(), other.to_i64()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => self.signed().cmp(&other.signed()),
        }
    }

    /// The order of the unsigned values, which defines `umin`, `umax` and `ucmp`.
    pub fn cmp_unsigned(&self, other: &Self) -> Ordering {
        self.is_negative().cmp(&other.is_negative()).then(self.cmp_signed(other))
    }

    /// `trunc`, with the flags `nuw` and `nsw`.
    pub fn trunc_with(&self, flags: Flags, width: u32) -> Result<Self, NoValue> {
        let result = self.trunc(width);
        let nuw = flags.contains(Flags::NUW) && result.zext(self.width()) != *self;
        poison_if(nuw || (flags.contains(Flags::NSW) && result.sext(self.width()) != *self), result)
    }

    /// `zext`, with the flag `nneg`.
    pub fn zext_with(&self, flags: Flags, width: u32) -> Result<Self, NoValue> {
        poison_if(flags.contains(Flags::NNEG) && self.is_negative(), self.zext(width))
    }

    /// The wrapped result of `Add`, `Sub`, `Mul` or `Shl`, and whether it overflowed. `wrap` is
    /// [`Flags::NSW`] for signed overflow and [`Flags::NUW`] for unsigned.
    pub fn overflowing(
        &self,
        op: IntOp,
        wrap: Flags,
        other: &Self,
    ) -> Result<(Self, bool), NoValue> {
        Ok((self.binary(op, Flags::empty(), other)?, self.binary(op, wrap, other).is_err()))
    }

    /// As [`overflowing`](Self::overflowing), but an overflow gives the nearest value.
    pub fn saturating(&self, op: IntOp, wrap: Flags, other: &Self) -> Result<Self, NoValue> {
        let (result, overflowed) = self.overflowing(op, wrap, other)?;
        let negative = self.is_negative() != (op == IntOp::Mul && other.is_negative());
        Ok(match (overflowed, wrap.contains(Flags::NSW)) {
            (false, _) => result,
            (true, false) => Self::from_i64(self.width(), if op == IntOp::Sub { 0 } else { -1 }),
            (true, true) if negative => Self::signed_min(self.width()),
            (true, true) => Self::signed_max(self.width()),
        })
    }

    /// Whether only the top bit is set.
    pub fn is_signed_min(&self) -> bool {
        self.trailing_zeros() == self.width() - 1
    }

    /// The magnitude of the signed value. The least value stays as it is.
    #[must_use]
    pub fn abs(&self) -> Self {
        match self.word() {
            _ if !self.is_negative() => self.clone(),
            Some(bits) => Self::from_u64(self.width(), bits.wrapping_neg()),
            None => Self::from_big(self.width(), -self.signed()),
        }
    }

    /// Every bit flipped.
    #[must_use]
    pub fn complement(&self) -> Self {
        match self.0 {
            Repr::Small(width, value) => Self::from_i64(width, !value),
            Repr::Big(width, _) => Self::from_big(width, !self.signed()),
        }
    }

    /// `ctpop`.
    pub fn count_ones(&self) -> u32 {
        match &self.0 {
            _ if self.is_negative() => self.width() - self.complement().count_ones(),
            Repr::Small(_, value) => value.count_ones(),
            Repr::Big(_, value) => value.magnitude().count_ones() as u32,
        }
    }

    /// `ctlz`; the width for zero.
    pub fn leading_zeros(&self) -> u32 {
        match &self.0 {
            _ if self.is_negative() => 0,
            Repr::Small(width, value) => width - (64 - value.leading_zeros()),
            Repr::Big(width, value) => width - value.bits() as u32,
        }
    }

    /// `cttz`; the width for zero.
    pub fn trailing_zeros(&self) -> u32 {
        match &self.0 {
            Repr::Small(width, 0) => *width,
            Repr::Small(_, value) => value.trailing_zeros(),
            Repr::Big(_, value) => value.trailing_zeros().unwrap_or(0) as u32,
        }
    }

    /// `bswap`, for a width that is a multiple of 8.
    #[must_use]
    pub fn swap_bytes(&self) -> Self {
        if let Some(bits) = self.word() {
            return Self::from_u64(self.width(), bits.swap_bytes() >> (64 - self.width()));
        }
        let mut bytes = self.to_le_bytes();
        bytes.reverse();
        Self::from_le_bytes(self.width(), &bytes)
    }

    /// `bitreverse`.
    #[must_use]
    pub fn reverse_bits(&self) -> Self {
        let width = self.width();
        if let Some(bits) = self.word() {
            return Self::from_u64(width, bits.reverse_bits() >> (64 - width));
        }
        let bytes: Vec<u8> = self.to_le_bytes().into_iter().rev().map(u8::reverse_bits).collect();
        let padded = BigInt::from_bytes_le(num_bigint::Sign::Plus, &bytes);
        Self::from_big(width, padded >> (width.next_multiple_of(8) - width))
    }

    /// `fshl`: the high half of `self` joined with `low`, shifted left modulo the width.
    #[must_use]
    pub fn funnel_left(&self, low: &Self, amount: &Self) -> Self {
        self.window(low, self.width() - amount.modulo_width())
    }

    /// `fshr`: the low half of `self` joined with `low`, shifted right modulo the width.
    #[must_use]
    pub fn funnel_right(&self, low: &Self, amount: &Self) -> Self {
        self.window(low, amount.modulo_width())
    }

    /// The bits from `start` on of `self` joined with `low`.
    fn window(&self, low: &Self, start: u32) -> Self {
        let width = self.common_width(low);
        match (self.word(), low.word()) {
            (Some(high), Some(low)) => {
                Self::from_u128(width, (u128::from(high) << width | u128::from(low)) >> start)
            }
            _ => Self::from_big(width, (self.unsigned() << width | low.unsigned()) >> start),
        }
    }

    fn modulo_width(&self) -> u32 {
        match self.to_u64() {
            Some(value) => (value % u64::from(self.width())) as u32,
            None => (self.unsigned() % self.width()).iter_u32_digits().next().unwrap_or(0),
        }
    }

    pub(super) fn shift_left(&self, by: u32) -> Self {
        match self.word() {
            Some(bits) => Self::from_u64(self.width(), bits << by),
            None => Self::from_big(self.width(), self.signed() << by),
        }
    }

    fn common_width(&self, other: &Self) -> u32 {
        assert_eq!(self.width(), other.width(), "the operands' widths differ");
        self.width()
    }
}
