//! What the float instructions and intrinsics compute.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use rustc_apfloat::{Float as Soft, Round};

use super::{Float, FloatFormat};
use crate::{Flags, FloatOp, FloatPredicate, Int, NoValue, word};

/// A way to round to an integral value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// `floor`.
    Down,
    /// `ceil`.
    Up,
    /// `trunc`.
    TowardZero,
    /// `round`.
    NearestAway,
    /// `roundeven`, and `rint` and `nearbyint` in the default environment.
    NearestEven,
}

impl Float {
    /// This value, unless the flag `nnan` or `ninf` makes it poison as an operand or a result.
    #[inline]
    pub fn allowed_by(self, flags: Flags) -> Result<Self, NoValue> {
        let nan = flags.contains(Flags::NNAN) && self.is_nan();
        let infinite = flags.contains(Flags::NINF) && self.is_infinite();
        if nan || infinite { Err(NoValue::Poison) } else { Ok(self) }
    }

    /// The result of `self op other`. Of the flags, only `nnan` and `ninf` matter here.
    pub fn binary(self, op: FloatOp, flags: Flags, other: Self) -> Result<Self, NoValue> {
        let format = self.common_format(other);
        let (a, b) = (self.allowed_by(flags)?.words[0], other.allowed_by(flags)?.words[0]);
        let host = match format {
            FloatFormat::Single => {
                word::binary_f32(op, f32::from_bits(a as u32), f32::from_bits(b as u32))
                    .map(Self::from)
            }
            FloatFormat::Double => {
                word::binary_f64(op, f64::from_bits(a), f64::from_bits(b)).map(Self::from)
            }
            _ => None,
        };
        host.unwrap_or_else(|| self.binary_soft(op, other)).allowed_by(flags)
    }

    pub(super) fn binary_soft(self, op: FloatOp, other: Self) -> Self {
        with_soft!(self.format, S => {
            let (a, b) = (self.soft::<S>(), other.soft::<S>());
            let result = match op {
                FloatOp::Add => a + b,
                FloatOp::Sub => a - b,
                FloatOp::Mul => a * b,
                FloatOp::Div => a / b,
                FloatOp::Rem => a.c_fmod(b),
            };
            Self::from_soft(self.format, result.value)
        })
    }

    /// Whether `self predicate other` holds.
    pub fn compare(
        self,
        predicate: FloatPredicate,
        flags: Flags,
        other: Self,
    ) -> Result<bool, NoValue> {
        Ok(predicate.holds(self.allowed_by(flags)?.order(other.allowed_by(flags)?)))
    }

    fn order(self, other: Self) -> Option<Ordering> {
        match self.common_format(other) {
            FloatFormat::Single | FloatFormat::Double => self.to_f64().partial_cmp(&other.to_f64()),
            format => with_soft!(format, S => self.soft::<S>().partial_cmp(&other.soft())),
        }
    }

    /// `fneg`, which changes only the sign, of a NaN too.
    #[must_use]
    pub fn negate(self) -> Self {
        let low_part = if self.format == FloatFormat::DoubleDouble { 1 << 127 } else { 0 };
        Self::from_bits(self.format, self.to_bits() ^ self.format.sign_bit() ^ low_part)
    }

    /// `fabs`.
    #[must_use]
    pub fn abs(self) -> Self {
        if self.is_negative() { self.negate() } else { self }
    }

    /// `copysign`.
    #[must_use]
    pub fn copy_sign(self, sign: Self) -> Self {
        if self.is_negative() == sign.is_negative() { self } else { self.negate() }
    }

    /// `fma`: `self * factor + addend`, rounded once.
    #[must_use]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.common_format(factor);
        with_soft!(self.common_format(addend), S => {
            Self::from_soft(self.format, self.soft::<S>().mul_add(factor.soft(), addend.soft()).value)
        })
    }

    /// The square root, correctly rounded.
    #[must_use]
    pub fn sqrt(self) -> Self {
        if self.is_nan() {
            self.quiet()
        } else if self.is_negative() && !self.is_zero() {
            Self::from_f64(self.format, f64::from_bits(0x7ff8 << 48))
        } else if self.format.bits() <= 64 {
            // A double has over twice the digits of the shorter formats, so rounding twice is exact.
            Self::from_f64(self.format, self.to_f64().sqrt())
        } else if let Some((digits, exponent)) = self.decompose().filter(|_| !self.is_zero()) {
            let shift = 256 + (exponent & 1);
            let square = digits << shift;
            let root = square.sqrt();
            let inexact = BigInt::from(&root * &root != square);
            Self::compose(self.format, root | inexact, (exponent - shift) / 2)
        } else {
            self
        }
    }

    /// The integral value that `rounding` picks.
    #[must_use]
    pub fn round(self, rounding: Rounding) -> Self {
        let mode = match rounding {
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::NearestAway => Round::NearestTiesToAway,
            Rounding::NearestEven => Round::NearestTiesToEven,
        };
        with_soft!(self.format, S => {
            Self::from_soft(self.format, self.soft::<S>().round_to_integral(mode).value)
        })
    }

    /// `ldexp`: this value times two to the `exponent`.
    #[must_use]
    pub fn scale(self, exponent: i32) -> Self {
        with_soft!(self.format, S => Self::from_soft(self.format, self.soft::<S>().scalbn(exponent)))
    }

    /// `frexp`: a fraction from a half up to one, and its exponent, which is 0 if it isn't finite.
    pub fn split_exponent(self) -> (Self, i32) {
        with_soft!(self.format, S => {
            let mut exponent = 0;
            let fraction = self.soft::<S>().frexp(&mut exponent);
            (Self::from_soft(self.format, fraction), if fraction.is_finite() { exponent } else { 0 })
        })
    }

    /// `minimum`: a NaN if either is one, and -0 is less than +0.
    #[must_use]
    pub fn minimum(self, other: Self) -> Self {
        self.pick(other, Ordering::Less)
    }

    /// `maximum`: a NaN if either is one, and +0 is greater than -0.
    #[must_use]
    pub fn maximum(self, other: Self) -> Self {
        self.pick(other, Ordering::Greater)
    }

    /// `minimumnum`: as [`minimum`](Self::minimum), but a number wins over a NaN. It is also
    /// `minnum`, unless an operand is a signalling NaN.
    #[must_use]
    pub fn minimum_number(self, other: Self) -> Self {
        self.or_if_nan(other).minimum(other.or_if_nan(self))
    }

    /// `maximumnum`, the counterpart of [`minimum_number`](Self::minimum_number).
    #[must_use]
    pub fn maximum_number(self, other: Self) -> Self {
        self.or_if_nan(other).maximum(other.or_if_nan(self))
    }

    fn or_if_nan(self, other: Self) -> Self {
        if self.is_nan() { other } else { self }
    }

    fn pick(self, other: Self, wanted: Ordering) -> Self {
        let by_sign = other.is_negative().cmp(&self.is_negative());
        match self.order(other) {
            None => if self.is_nan() { self } else { other }.quiet(),
            Some(order) if order.then(by_sign) == wanted => self,
            Some(_) => other,
        }
    }

    fn quiet(self) -> Self {
        Self::from_bits(self.format, self.to_bits() | 1 << (self.format.fraction_bits() - 1))
    }

    /// `sitofp`.
    pub fn from_signed(format: FloatFormat, value: &Int) -> Self {
        match (format, value.to_i64()) {
            (FloatFormat::Single, Some(small)) => (small as f32).into(),
            (FloatFormat::Double, Some(small)) => (small as f64).into(),
            _ => Self::compose(format, value.signed(), 0),
        }
    }

    /// `uitofp`. With the flag `nneg`, a negative `value` gives poison instead.
    pub fn from_unsigned(format: FloatFormat, value: &Int) -> Self {
        if value.is_negative() {
            Self::compose(format, value.unsigned(), 0)
        } else {
            Self::from_signed(format, value)
        }
    }

    /// `fptosi`: poison if the value, rounded toward zero, doesn't fit.
    pub fn to_signed(self, width: u32) -> Result<Int, NoValue> {
        self.to_int(width, Int::signed)
    }

    /// `fptoui`: poison if the value, rounded toward zero, doesn't fit.
    pub fn to_unsigned(self, width: u32) -> Result<Int, NoValue> {
        self.to_int(width, Int::unsigned)
    }

    /// `fptosi.sat`.
    pub fn to_signed_saturating(self, width: u32) -> Int {
        self.to_signed(width).unwrap_or_else(|_| match (self.is_nan(), self.is_negative()) {
            (true, _) => Int::from_u64(width, 0),
            (_, true) => Int::signed_min(width),
            (_, false) => Int::signed_max(width),
        })
    }

    /// `fptoui.sat`.
    pub fn to_unsigned_saturating(self, width: u32) -> Int {
        let limit = if self.is_nan() || self.is_negative() { 0 } else { -1 };
        self.to_unsigned(width).unwrap_or_else(|_| Int::from_i64(width, limit))
    }

    fn to_int(self, width: u32, value_of: fn(&Int) -> BigInt) -> Result<Int, NoValue> {
        if self.format.bits() <= 64 && width >= 32 && (0.0..2e9).contains(&self.to_f64()) {
            return Ok(Int::from_u64(width, self.to_f64() as u64));
        }
        let (digits, exponent) = self.decompose().ok_or(NoValue::Poison)?;
        let magnitude = if exponent < 0 { digits >> -exponent } else { digits << exponent };
        let value = if self.is_negative() { -magnitude } else { magnitude };
        let result = Int::from_big(width, value.clone());
        if value_of(&result) == value { Ok(result) } else { Err(NoValue::Poison) }
    }

    /// The magnitude of a finite value, as an integer times a power of two.
    fn decompose(self) -> Option<(BigInt, i32)> {
        let (fraction, exponent) = self.convert(FloatFormat::Quad).abs().split_exponent();
        let fraction = fraction.soft::<rustc_apfloat::ieee::Quad>();
        let digits = fraction.scalbn(113).to_u128(128).value;
        fraction.is_finite().then(|| (digits.into(), exponent - 113))
    }

    /// The nearest float to `digits` times two to the `exponent`, which must not be subnormal.
    fn compose(format: FloatFormat, digits: BigInt, exponent: i32) -> Self {
        // Bits that are dropped leave a trace in the last one, which breaks ties correctly.
        let dropped = digits.bits().saturating_sub(128);
        let sticky = digits.trailing_zeros().is_some_and(|zeros| zeros < dropped);
        let top = u128::try_from(digits.magnitude() >> dropped).expect("128 bits are left");
        let magnitude = with_soft!(format, S => {
            let rounded = S::from_u128(top | u128::from(sticky)).value;
            Self::from_soft(format, rounded.scalbn(exponent + dropped as i32))
        });
        if digits.sign() == Sign::Minus { magnitude.negate() } else { magnitude }
    }

    fn common_format(self, other: Self) -> FloatFormat {
        assert_eq!(self.format, other.format, "the operands' formats differ");
        self.format
    }
}
