//! Conversions and arithmetic in each rounding mode, on a CPU that rounds to nearest.
//!
//! A directed result is the nearest one, moved by one step if it lies on the wrong side. Rounding
//! to odd keeps enough for a later rounding to a format with two bits less (Boldo and Melquiond,
//! "Emulation of a FMA and correctly rounded sums", 2008).

use super::emit::{F32, F64, Ty, U16, U32, Val};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Nearest,
    Zero,
    Up,
    Down,
    Odd,
}

impl Mode {
    /// The mode as OpenCL, libdevice or PTX spells it.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "rte" | "rn" => Self::Nearest,
            "rtz" | "rz" => Self::Zero,
            "rtp" | "ru" | "rp" => Self::Up,
            "rtn" | "rd" | "rm" => Self::Down,
            _ => return None,
        })
    }

    /// Rounds a float to a whole number.
    pub fn whole(self, x: Val<'_>) -> Val<'_> {
        let name = match self {
            Self::Nearest => "rint",
            Self::Up => "ceil",
            Self::Down => "floor",
            Self::Zero | Self::Odd => "trunc",
        };
        x.in_float(|x| x.apply(name, []))
    }

    /// Corrects the `bits` of the nearest float, which may be `above` or `below` the exact value.
    fn correct<'a>(self, bits: Val<'a>, above: Val<'a>, below: Val<'a>) -> Val<'a> {
        let negative = bits.sign_bit();
        let upwards = || negative.pick(bits.like(-1), 1);
        let to_zero = || bits - negative.pick(below, above).to(bits.ty);
        match self {
            Self::Nearest => bits,
            Self::Up => below.pick(bits + upwards(), bits),
            Self::Down => above.pick(bits - upwards(), bits),
            Self::Zero => to_zero(),
            Self::Odd => to_zero() | (above | below).to(bits.ty),
        }
    }

    /// Converts any number to the lane type of `ty`. Floats saturate on their way to integers.
    pub fn convert(self, x: Val<'_>, ty: Ty) -> Val<'_> {
        if !ty.is_float() {
            return if x.ty.is_float() && self != Self::Zero { self.whole(x) } else { x }.to(ty);
        }
        let is_exact = if x.ty.is_float() { x.ty.bits <= ty.bits } else { x.ty.bits < ty.bits };
        if self == Self::Nearest || is_exact {
            return x.to(ty);
        }
        if x.ty.is_int() && (x.ty.bits < 64 || ty.bits == 16) {
            return self.convert(self.convert(x, F64), ty);
        }
        let nearest = x.to(ty);
        let back = nearest.to(x.ty);
        let mut above = back.gt(x);
        if x.ty.is_int() {
            // The way back saturates just below this power of two.
            above = above | nearest.ge(x.ty.range().1 as f64);
        }
        self.correct(nearest.bits(), above, back.lt(x)).view(nearest.ty)
    }

    /// The bits of a number as a bfloat16, for which older support libraries have no routines.
    pub fn to_bfloat(self, x: Val<'_>) -> Val<'_> {
        let x = Self::Odd.convert(x, F32);
        let nearest = ((x.bits() + ((x.bits() >> 16) & 1) + 0x7fff) >> 16).to(U16);
        let rounded = if self == Self::Nearest {
            nearest
        } else {
            let back = from_bfloat(nearest);
            self.correct(nearest, back.gt(x), back.lt(x))
        };
        rounded.except(x.is_nan(), 0x7fff)
    }

    /// The sum of two doubles, in a form that a conversion in this mode rounds correctly.
    pub fn sum<'a>(self, a: Val<'a>, b: Val<'a>) -> Val<'a> {
        // Only when rounding down do opposite numbers cancel to -0.
        let sum = if self == Self::Down { -(-a - b) } else { a + b };
        // Knuth's two-sum. The error is NaN, and so on neither side, if the sum isn't finite.
        let part = sum - a;
        let error = (a - (sum - part)) + (b - part);
        Self::Odd.correct(sum.bits(), error.lt(0.0), error.gt(0.0)).view(sum.ty)
    }

    /// `a * b + c` for floats of at most single precision, as [`Mode::sum`] gives it.
    pub fn fused<'a>(self, a: Val<'a>, b: Val<'a>, c: Val<'a>) -> Val<'a> {
        self.sum(a.to(F64) * b.to(F64), c.to(F64))
    }
}

/// The float that a bfloat16's `bits` stand for.
pub(super) fn from_bfloat(bits: Val<'_>) -> Val<'_> {
    (bits.unsigned().to(U32) << 16).view(F32.times(bits.ty.lanes))
}

/// Converts an integer to the nearest value of the integer type `ty`.
pub(super) fn saturate(x: Val<'_>, ty: Ty) -> Val<'_> {
    let (low, high) = ty.range();
    let is_wide = x.ty.bits > 64;
    let (least, greatest) = x.ty.range();
    let limit = |number: i128| x.code.int(ty.lane(), number as i64).to(x.ty);
    let x = if x.ty.is_signed() && (is_wide || least < low) { x.max(limit(low)) } else { x };
    if is_wide || greatest > high { x.min(limit(high)) } else { x }.to(ty)
}
