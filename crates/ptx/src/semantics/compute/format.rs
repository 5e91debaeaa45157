//! Floating-point formats of up to 64 bits, and rounding to them in every direction.

use passwright_core::word;

use crate::isa::{Mnemonic, Modifier, Type};

/// A direction of rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::semantics) enum Mode {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Mode {
    pub fn of(op: &Mnemonic) -> Self {
        use Modifier::*;
        let modes = [([Rz, Rzi], Self::Zero), ([Rm, Rmi], Self::Down), ([Rp, Rpi], Self::Up)];
        let fallback = if op.has(Rna) { Self::NearestAway } else { Self::NearestEven };
        modes.iter().find(|row| op.has_any(&row.0)).map_or(fallback, |row| row.1)
    }

    /// The whole number that `x` rounds to.
    pub fn whole(self, x: f64) -> f64 {
        match self {
            Self::NearestEven => x.round_ties_even(),
            Self::NearestAway => x.round(),
            Self::Zero => x.trunc(),
            Self::Down => x.floor(),
            Self::Up => x.ceil(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::semantics) struct Format {
    exponent: u32,
    fraction: u32,
    /// Bits below the fraction that mean nothing.
    padding: u32,
}

pub(in crate::semantics) const HALF: Format = Format::new(5, 10);
pub(super) const SINGLE: Format = Format::new(8, 23);
pub(super) const DOUBLE: Format = Format::new(11, 52);
/// It has no infinity, and one NaN of each sign.
const E4M3: Format = Format::new(4, 3);

/// 2 to the power of a normal exponent.
fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    const fn new(exponent: u32, fraction: u32) -> Self {
        Self { exponent, fraction, padding: 0 }
    }

    /// The format of the numbers in `ty`, and how many it holds.
    pub fn of(ty: Type) -> Option<(Self, u32)> {
        let format = match ty {
            Type::F16 | Type::F16x2 => HALF,
            Type::Bf16 | Type::Bf16x2 => Self::new(8, 7),
            Type::Tf32 => Self { padding: 13, ..Self::new(8, 10) },
            Type::F32 | Type::F32x2 => SINGLE,
            Type::F64 => DOUBLE,
            Type::E4m3x2 => E4M3,
            Type::E5m2x2 => Self::new(5, 2),
            _ => return None,
        };
        Some((format, ty.bits() / format.bits()))
    }

    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction + self.padding
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1))
    }

    /// The magnitude bits of the greatest finite number.
    fn greatest(self) -> u64 {
        if self == E4M3 { 0x7e } else { (word::mask(self.exponent) << self.fraction) - 1 }
    }

    pub fn is_subnormal(self, x: f64) -> bool {
        x != 0.0 && x.abs() < power(self.least_exponent())
    }

    /// The number in the low bits of `bits`.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        if self == DOUBLE {
            return f64::from_bits(bits);
        }
        let magnitude = bits >> self.padding & word::mask(self.exponent + self.fraction);
        let (biased, fraction) =
            (magnitude >> self.fraction, magnitude & word::mask(self.fraction));
        let value = match magnitude.checked_sub(self.greatest()) {
            Some(1) if self != E4M3 => f64::INFINITY,
            Some(1..) => f64::NAN,
            _ => {
                let exponent = self.least_exponent() + biased.max(1) as i32 - 1;
                (fraction | biased.min(1) << self.fraction) as f64
                    * power(exponent - self.fraction as i32)
            }
        };
        if bits >> (self.bits() - 1) & 1 != 0 { -value } else { value }
    }

    /// The bits of `x` rounded. If it `saturates`, it gives no infinity.
    pub fn encode(self, x: f64, mode: Mode, saturates: bool) -> u64 {
        if x.is_nan() {
            return word::mask(self.bits() - 1);
        } else if self == DOUBLE {
            return x.to_bits();
        }
        let exponent =
            ((x.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(self.least_exponent(), 200);
        let steps = mode.whole(x * power(self.fraction as i32 - exponent)).abs() as u64;
        let magnitude =
            steps.saturating_add(((exponent - self.least_exponent()) as u64) << self.fraction);
        let stays_finite = saturates || (x.is_finite() && mode.whole(0.75f64.copysign(x)) == 0.0);
        let magnitude = magnitude.min(self.greatest() + u64::from(!stays_finite));
        u64::from(x.is_sign_negative()) << (self.bits() - 1) | magnitude << self.padding
    }
}
