//! Floating-point instructions, and conversions to and from floats.

use passwright_core::{Flags, Float, FloatFormat, FloatOp, FloatPredicate, Int, Rounding};

use super::Outcome;
use crate::isa::{Mnemonic, Modifier, Opcode, Type};

pub(crate) fn format(ty: Type) -> Option<FloatFormat> {
    match ty {
        Type::F16 => Some(FloatFormat::Half),
        Type::Bf16 => Some(FloatFormat::BFloat),
        Type::F32 => Some(FloatFormat::Single),
        Type::F64 => Some(FloatFormat::Double),
        _ => None,
    }
}

/// `value`, or a zero of its sign if it is subnormal and `op` flushes its format.
fn flushed(op: &Mnemonic, value: Float) -> Float {
    const SUBNORMAL: u16 = 1 << 4 | 1 << 7;
    let is_flushed = match value.format() {
        FloatFormat::Single => true,
        FloatFormat::Half => op.opcode != Opcode::Cvt,
        _ => false,
    };
    if op.has(Modifier::Ftz) && is_flushed && value.class() & SUBNORMAL != 0 {
        return Float::from_bits(value.format(), 0).copy_sign(value);
    }
    value
}

fn source(op: &Mnemonic, ty: Type, bits: u64) -> Option<Float> {
    Some(flushed(op, Float::from_bits(format(ty)?, bits.into())))
}

/// `value` after `.ftz` and `.sat`.
fn result(op: &Mnemonic, value: Float) -> Outcome {
    let constant = |number| Float::from_f64(value.format(), number);
    // Whether a result that rounds up to the least normal number is flushed is not documented.
    let below = Float::from_bits(value.format(), value.abs().to_bits().saturating_sub(1));
    let is_at_edge = flushed(op, below) != below && flushed(op, value) == value;
    let mut value = flushed(op, value);
    // Nor is the sign of a saturated negative zero.
    let is_open = op.has(Modifier::Sat) && value.is_zero() && value.is_negative();
    if op.has(Modifier::Sat) {
        value = value.maximum_number(constant(0.0)).minimum_number(constant(1.0));
    }
    if value.is_nan() {
        return Outcome::exact(u64::MAX >> (65 - value.format().bits())).exact_if(false);
    }
    Outcome::exact(value.to_bits() as u64).exact_if(!is_at_edge && !is_open)
}

pub(super) fn compare(op: &Mnemonic, ty: Type, a: u64, b: u64) -> Option<bool> {
    use FloatPredicate::*;
    let predicate = op.modifiers().find_map(|modifier| {
        Some(match modifier {
            Modifier::Eq => Oeq,
            Modifier::Ne => One,
            Modifier::Lt => Olt,
            Modifier::Le => Ole,
            Modifier::Gt => Ogt,
            Modifier::Ge => Oge,
            Modifier::Equ => Ueq,
            Modifier::Neu => Une,
            Modifier::Ltu => Ult,
            Modifier::Leu => Ule,
            Modifier::Gtu => Ugt,
            Modifier::Geu => Uge,
            Modifier::Num => Ord,
            Modifier::Nan => Uno,
            _ => return None,
        })
    })?;
    Some(predicate.holds(source(op, ty, a)?.to_f64().partial_cmp(&source(op, ty, b)?.to_f64())))
}

pub(super) fn evaluate(op: &Mnemonic, sources: &[u64]) -> Option<Outcome> {
    use Modifier::{Ftz, PropagateNan, Rn, Sat};
    use Opcode::*;
    if let (Cvt, &[to, from], &[a]) = (op.opcode, &op.types[..], sources) {
        return convert(op, to, from, a);
    }
    let &[ty] = &op.types[..] else { return None };
    if !op.has_only(&[Rn, Ftz, Sat, PropagateNan]) {
        return None;
    }
    let x = |index: usize| source(op, ty, sources[index]);
    let binary = |kind, a: Float, b| a.binary(kind, Flags::empty(), b).ok();
    let value = match (op.opcode, sources.len()) {
        (Add, 2) => binary(FloatOp::Add, x(0)?, x(1)?)?,
        (Sub, 2) => binary(FloatOp::Sub, x(0)?, x(1)?)?,
        (Mul, 2) => binary(FloatOp::Mul, x(0)?, x(1)?)?,
        (Fma | Mad, 3) if op.has(Rn) => x(0)?.mul_add(x(1)?, x(2)?),
        (Div, 2) if op.has(Rn) => binary(FloatOp::Div, x(0)?, x(1)?)?,
        (Rcp, 1) if op.has(Rn) => binary(FloatOp::Div, Float::from_f64(format(ty)?, 1.0), x(0)?)?,
        (Sqrt, 1) if op.has(Rn) => x(0)?.sqrt(),
        (Abs, 1) => x(0)?.abs(),
        (Neg, 1) => x(0)?.negate(),
        (Copysign, 2) => x(1)?.copy_sign(x(0)?),
        (Min, 2) if op.has(PropagateNan) => x(0)?.minimum(x(1)?),
        (Max, 2) if op.has(PropagateNan) => x(0)?.maximum(x(1)?),
        (Min, 2) => x(0)?.minimum_number(x(1)?),
        (Max, 2) => x(0)?.maximum_number(x(1)?),
        _ => return None,
    };
    Some(result(op, value))
}

fn convert(op: &Mnemonic, to: Type, from: Type, bits: u64) -> Option<Outcome> {
    use Modifier::*;
    if !op.has_only(&[Rn, Rni, Rzi, Rmi, Rpi, Ftz, Sat]) {
        return None;
    }
    if from.is_integer() {
        let number = Int::from_u128(65, super::int::number(bits, from) as u128);
        return Some(result(op, Float::from_signed(format(to)?, &number)));
    }
    let modes = [
        (Rni, Rounding::NearestEven),
        (Rzi, Rounding::TowardZero),
        (Rmi, Rounding::Down),
        (Rpi, Rounding::Up),
    ];
    let mode = modes.iter().find(|row| op.has(row.0));
    let value = source(op, from, bits)?;
    let value = mode.map_or(value, |row| value.round(row.1));
    if !to.is_integer() {
        return Some(result(op, value.convert(format(to)?)));
    }
    let number = if to.is_signed() {
        value.to_signed_saturating(to.bits())
    } else {
        value.to_unsigned_saturating(to.bits())
    };
    // This is the manual's result for a NaN, which may depend on the GPU.
    let sets_top_bit = value.is_nan() && (value.format().bits() == 64 || to.bits() == 64);
    let bits = if sets_top_bit { 1 << (to.bits() - 1) } else { number.to_u64()? };
    Some(Outcome::exact(bits).exact_if(!value.is_nan()))
}
