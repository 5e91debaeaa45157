//! Floats of every format that LLVM has.

/// Runs `$body` with `$soft` naming the software type of an IEEE-style `$format`.
macro_rules! with_soft {
    ($format:expr, $soft:ident => $body:expr) => {
        with_soft!(@ $format, $soft, $body;
            FloatFormat::Half => Half,
            FloatFormat::BFloat => BFloat,
            FloatFormat::Single => Single,
            FloatFormat::Double => Double,
            FloatFormat::X87 => X87DoubleExtended,
            FloatFormat::Quad | FloatFormat::DoubleDouble => Quad)
    };
    (@ $format:expr, $soft:ident, $body:expr; $($pattern:pat => $name:ident),*) => {
        match $format {
            $($pattern => {
                type $soft = rustc_apfloat::ieee::$name;
                $body
            })*
        }
    };
}

mod arithmetic;
#[cfg(test)]
mod tests;

use std::fmt;

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float as Soft, FloatConvert};

pub use arithmetic::Rounding;

/// How a float is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FloatFormat {
    /// IEEE binary16.
    Half,
    /// The top half of binary32.
    BFloat,
    /// IEEE binary32.
    Single,
    /// IEEE binary64.
    Double,
    /// The x87's 80 bits.
    X87,
    /// IEEE binary128.
    Quad,
    /// PowerPC's sum of two doubles, the greater in the low 64 bits. Its rounding is not
    /// specified, and arithmetic here goes through `Quad`: don't fold constants of this format.
    DoubleDouble,
}

impl FloatFormat {
    /// The size of the encoding.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad | Self::DoubleDouble => 128,
        }
    }

    /// The number of bits below the exponent, or below the explicit integer bit.
    const fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::BFloat => 7,
            Self::Single => 23,
            Self::Double | Self::DoubleDouble => 52,
            Self::X87 => 63,
            Self::Quad => 112,
        }
    }

    const fn sign_bit(self) -> u128 {
        1 << if matches!(self, Self::DoubleDouble) { 63 } else { self.bits() - 1 }
    }
}

/// A float, compared and hashed by its bits.
///
/// Results are rounded to nearest, ties to even, and are the same on every host. LLVM leaves the
/// sign and payload of a computed NaN open; these operations pick one that it allows.
/// Operations on several floats panic if their formats differ.
///
/// ```
/// use passwright_core::{Flags, Float, FloatFormat, FloatOp};
///
/// let half = |value| Float::from_f64(FloatFormat::Half, value);
/// assert_eq!(half(2048.0).binary(FloatOp::Add, Flags::empty(), half(1.0)), Ok(half(2048.0)));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Float {
    format: FloatFormat,
    /// Two words, because a `u128` would double the alignment.
    words: [u64; 2],
}

impl Float {
    /// The float that the low bits of `bits` encode.
    #[inline]
    pub fn from_bits(format: FloatFormat, bits: u128) -> Self {
        let bits = bits & (u128::MAX >> (128 - format.bits()));
        Self { format, words: [bits as u64, (bits >> 64) as u64] }
    }

    /// The encoding.
    #[inline]
    pub fn to_bits(self) -> u128 {
        u128::from(self.words[1]) << 64 | u128::from(self.words[0])
    }

    /// The format.
    #[inline]
    pub fn format(self) -> FloatFormat {
        self.format
    }

    /// The nearest float to `value`.
    pub fn from_f64(format: FloatFormat, value: f64) -> Self {
        Self::from(value).convert(format)
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        f64::from_bits(self.convert(FloatFormat::Double).words[0])
    }

    /// `value` in `format`, unless information would be lost. A NaN keeps its sign, its payload
    /// and whether it signals.
    pub fn from_f64_exact(format: FloatFormat, value: f64) -> Option<Self> {
        Self::from(value).convert_exact(format)
    }

    /// The same value as an `f64`, as in [`from_f64_exact`](Self::from_f64_exact).
    pub fn to_f64_exact(self) -> Option<f64> {
        self.convert_exact(FloatFormat::Double).map(|double| f64::from_bits(double.words[0]))
    }

    fn convert_exact(self, format: FloatFormat) -> Option<Self> {
        let convert = |value: Self, to| {
            if value.is_nan() { value.move_payload(to) } else { value.convert(to) }
        };
        let result = convert(self, format);
        (convert(result, self.format) == self).then_some(result)
    }

    /// This NaN with its fraction aligned at the top of another format's.
    fn move_payload(self, format: FloatFormat) -> Self {
        let payload = self.to_bits() << (128 - self.format.fraction_bits());
        let infinity = Self::from_f64(format, f64::INFINITY).to_bits();
        let sign = if self.is_negative() { format.sign_bit() } else { 0 };
        Self::from_bits(format, sign | infinity | payload >> (128 - format.fraction_bits()))
    }

    /// `fpext` and `fptrunc`. A signalling NaN becomes quiet, unless the format stays.
    #[must_use]
    pub fn convert(self, format: FloatFormat) -> Self {
        match (self.format, format) {
            (from, to) if from == to => self,
            (FloatFormat::Single, FloatFormat::Double) if !self.is_nan() => {
                f64::from(f32::from_bits(self.words[0] as u32)).into()
            }
            (FloatFormat::Double, FloatFormat::Single) if !self.is_nan() => {
                (f64::from_bits(self.words[0]) as f32).into()
            }
            // `Quad` holds every value of the other formats, so this rounds once.
            _ => {
                let quad: Quad = with_soft!(self.format, S => resize(self.soft::<S>()));
                with_soft!(format, S => Self::from_soft::<S>(format, resize(quad)))
            }
        }
    }

    /// Whether the sign bit is set.
    #[inline]
    pub fn is_negative(self) -> bool {
        self.to_bits() & self.format.sign_bit() != 0
    }

    /// Whether this is a NaN.
    #[inline]
    pub fn is_nan(self) -> bool {
        match self.format {
            FloatFormat::Single => f32::from_bits(self.words[0] as u32).is_nan(),
            FloatFormat::Double | FloatFormat::DoubleDouble => {
                f64::from_bits(self.words[0]).is_nan()
            }
            _ => self.class() & 3 != 0,
        }
    }

    /// Whether this is an infinity.
    pub fn is_infinite(self) -> bool {
        self.class() & (1 << 2 | 1 << 9) != 0
    }

    /// Whether this is a zero of either sign.
    pub fn is_zero(self) -> bool {
        self.to_bits() & !self.format.sign_bit() == 0
    }

    /// The one bit that stands for this value in the masks of `llvm.is.fpclass` and `nofpclass`.
    pub fn class(self) -> u16 {
        if self.format == FloatFormat::DoubleDouble {
            return Self::from_bits(FloatFormat::Double, self.to_bits()).class();
        }
        let distance_from_zero = with_soft!(self.format, S => match self.soft::<S>() {
            value if value.is_signaling() => return 1,
            value if value.is_nan() => return 2,
            value if value.is_zero() => 0,
            value if value.is_denormal() => 1,
            value if value.is_finite() => 2,
            _ => 3,
        });
        1 << if self.is_negative() { 5 - distance_from_zero } else { 6 + distance_from_zero }
    }

    /// The value in the software type that `with_soft!` names for its format.
    fn soft<S: Soft>(self) -> S {
        if self.format != FloatFormat::DoubleDouble {
            return S::from_bits(self.to_bits());
        }
        let [high, low]: [Quad; 2] = self.words.map(|word| resize(Double::from_bits(word.into())));
        S::from_bits(if low.is_zero() { high } else { (high + low).value }.to_bits())
    }

    fn from_soft<S: Soft>(format: FloatFormat, value: S) -> Self {
        if format != FloatFormat::DoubleDouble {
            return Self::from_bits(format, value.to_bits());
        }
        let quad = Quad::from_bits(value.to_bits());
        let high: Double = resize(quad);
        let rest = if high.is_finite() { (quad - resize(high)).value } else { Quad::ZERO };
        Self::from_bits(format, resize::<_, Double>(rest).to_bits() << 64 | high.to_bits())
    }
}

fn resize<From: FloatConvert<To>, To: Soft>(value: From) -> To {
    value.convert(&mut false).value
}

impl From<f32> for Float {
    #[inline]
    fn from(value: f32) -> Self {
        Self::from_bits(FloatFormat::Single, value.to_bits().into())
    }
}

impl From<f64> for Float {
    #[inline]
    fn from(value: f64) -> Self {
        Self::from_bits(FloatFormat::Double, value.to_bits().into())
    }
}

impl fmt::Debug for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({:?}, {:#x})", self.format, self.to_f64(), self.to_bits())
    }
}
