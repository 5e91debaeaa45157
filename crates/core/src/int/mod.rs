//! Integers of any width.

mod arithmetic;
#[cfg(test)]
mod tests;

use std::fmt;

use num_bigint::{BigInt, BigUint, Sign};

use crate::word;

/// An integer of a fixed width, in two's complement. It is neither signed nor unsigned; its
/// operations are.
///
/// Operations on two integers panic if their widths differ.
///
/// ```
/// use passwright_core::{Flags, Int, IntOp};
///
/// let big = Int::from_u64(256, 1).binary(IntOp::Shl, Flags::NUW, &Int::from_u64(256, 100));
/// assert_eq!(big.unwrap().to_string(), "1267650600228229401496703205376");
/// assert_eq!(Int::from_u64(8, 255).to_string(), "-1");
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Int(Repr);

/// The signed value, so that small negative numbers are cheap at any width. `Big` never holds
/// what fits `Small`.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small(u32, i64),
    Big(u32, Box<BigInt>),
}

impl Int {
    /// The greatest width.
    pub const MAX_WIDTH: u32 = 1 << 23;

    /// The low `width` bits of `value`, extended with zeros.
    #[inline]
    pub fn from_u64(width: u32, value: u64) -> Self {
        if width <= 64 || value as i64 >= 0 {
            Self::from_i64(width, value as i64)
        } else {
            Self::from_big(width, value.into())
        }
    }

    /// The low `width` bits of `value`, extended with its sign.
    #[inline]
    pub fn from_i64(width: u32, value: i64) -> Self {
        debug_assert!((1..=Self::MAX_WIDTH).contains(&width));
        Self(Repr::Small(width, word::signed(width.min(64), value as u64)))
    }

    /// The low `width` bits of `value`, extended with zeros.
    pub fn from_u128(width: u32, value: u128) -> Self {
        if width <= 64 || value >> 64 == 0 {
            Self::from_u64(width, value as u64)
        } else {
            Self::from_big(width, value.into())
        }
    }

    /// The low `width` bits of the number that the ASCII `digits` spell.
    ///
    /// # Panics
    ///
    /// If a byte is not a digit of `radix`.
    pub fn from_digits(width: u32, negative: bool, digits: &[u8], radix: u32) -> Self {
        let value = |&digit: &u8| char::from(digit).to_digit(radix).expect("a digit of the radix");
        if width <= 64 {
            let step = |sum: u64, digit| sum.wrapping_mul(radix.into()).wrapping_add(digit);
            let sum = digits.iter().map(|digit| u64::from(value(digit))).fold(0, step);
            return Self::from_u64(width, if negative { sum.wrapping_neg() } else { sum });
        }
        let values: Vec<u8> = digits.iter().map(|digit| value(digit) as u8).collect();
        let sign = if negative { Sign::Minus } else { Sign::Plus };
        Self::from_big(width, BigInt::from_biguint(sign, parse_digits(&values, radix)))
    }

    /// The low `width` bits of the little-endian `bytes`, extended with zeros.
    pub fn from_le_bytes(width: u32, bytes: &[u8]) -> Self {
        Self::from_big(width, BigInt::from_bytes_le(Sign::Plus, bytes))
    }

    /// The least signed value.
    pub fn signed_min(width: u32) -> Self {
        Self::from_i64(width, 1).shift_left(width - 1)
    }

    /// The greatest signed value.
    pub fn signed_max(width: u32) -> Self {
        Self::signed_min(width).complement()
    }

    /// The number of bits.
    #[inline]
    pub fn width(&self) -> u32 {
        let (Repr::Small(width, _) | Repr::Big(width, _)) = self.0;
        width
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        match self.0 {
            Repr::Small(width @ ..=64, value) => Some(value as u64 & word::mask(width)),
            Repr::Small(_, value) => value.try_into().ok(),
            Repr::Big(_, ref value) => u64::try_from(&**value).ok(),
        }
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Small(_, value) => Some(value),
            Repr::Big(..) => None,
        }
    }

    /// The unsigned value, if it fits.
    pub fn to_u128(&self) -> Option<u128> {
        match self.to_u64() {
            Some(value) => Some(value.into()),
            None if self.width() > 128 && self.is_negative() => None,
            None => self.unsigned().try_into().ok(),
        }
    }

    /// The bytes, least significant first. The last one is padded with zeros.
    pub fn to_le_bytes(&self) -> Vec<u8> {
        let mut bytes = self.unsigned().to_bytes_le().1;
        bytes.resize(self.width().div_ceil(8) as usize, 0);
        bytes
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Repr::Small(_, 0))
    }

    /// Whether every bit is set.
    #[inline]
    pub fn is_all_ones(&self) -> bool {
        matches!(self.0, Repr::Small(_, -1))
    }

    /// Whether the top bit is set.
    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small(_, value) => *value < 0,
            Repr::Big(_, value) => value.sign() == Sign::Minus,
        }
    }

    /// The low `width` bits.
    #[must_use]
    pub fn trunc(&self, width: u32) -> Self {
        self.sext(width)
    }

    /// The same unsigned value at a greater width; a lesser one truncates.
    #[must_use]
    pub fn zext(&self, width: u32) -> Self {
        match self.to_u64() {
            Some(value) => Self::from_u64(width, value),
            None if width <= self.width() => self.sext(width),
            None => Self::from_big(width, self.unsigned()),
        }
    }

    /// The same signed value at a greater width; a lesser one truncates.
    #[must_use]
    pub fn sext(&self, width: u32) -> Self {
        match self.0 {
            Repr::Small(_, value) => Self::from_i64(width, value),
            Repr::Big(..) => Self::from_big(width, self.signed()),
        }
    }

    pub(crate) fn from_big(width: u32, mut value: BigInt) -> Self {
        if value.bits() >= u64::from(width) {
            let modulus = BigInt::from(1) << width;
            value &= &modulus - 1;
            if value.bit(u64::from(width) - 1) {
                value -= modulus;
            }
        }
        match i64::try_from(&value) {
            Ok(small) => Self(Repr::Small(width, small)),
            Err(_) => Self(Repr::Big(width, Box::new(value))),
        }
    }

    pub(crate) fn signed(&self) -> BigInt {
        match &self.0 {
            Repr::Small(_, value) => (*value).into(),
            Repr::Big(_, value) => (**value).clone(),
        }
    }

    pub(crate) fn unsigned(&self) -> BigInt {
        let value = self.signed();
        if self.is_negative() { value + (BigInt::from(1) << self.width()) } else { value }
    }

    /// The bits, if the width fits a word.
    #[inline]
    fn word(&self) -> Option<u64> {
        if self.width() <= 64 { self.to_u64() } else { None }
    }
}

/// Parses by halves, because digit-by-digit parsing is quadratic.
fn parse_digits(values: &[u8], radix: u32) -> BigUint {
    if values.len() <= 1024 || radix.is_power_of_two() {
        return BigUint::from_radix_be(values, radix).unwrap_or_default();
    }
    let (high, low) = values.split_at(values.len() / 2);
    let scale = BigUint::from(radix).pow(low.len() as u32);
    parse_digits(high, radix) * scale + parse_digits(low, radix)
}

/// Prints the signed value in decimal.
impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small(_, value) => value.fmt(f),
            Repr::Big(_, value) => value.fmt(f),
        }
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self}", self.width())
    }
}
