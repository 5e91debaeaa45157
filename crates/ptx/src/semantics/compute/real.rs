//! Directed rounding, approximations, packed halves and narrow formats.
//!
//! A result narrower than a double is computed as a double that is rounded to odd, from which any
//! narrower rounding is right (Boldo and Melquiond, "When double rounding is odd", 2005).

use std::cmp::Ordering;

use passwright_core::word;
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use super::format::{DOUBLE, Format, Mode, SINGLE};
use crate::arith;
use crate::isa::{Mnemonic, Modifier, Opcode, Type};

pub(super) fn evaluate(op: &Mnemonic, sources: &[u64]) -> Option<(u64, bool)> {
    let ty = op.ty().filter(|_| !op.has_unknown_word())?;
    if op.opcode == Opcode::Cvt {
        return convert(op, sources).map(|bits| (bits, false));
    }
    let (format, lanes) = Format::of(ty)?;
    let number =
        |bits: u64, lane: u32| flush(op, format, format.decode(bits >> (lane * format.bits())));
    let bits = match (op.opcode, sources) {
        (Opcode::Slct, &[a, b, c]) => {
            if number(c, 0) >= 0.0 {
                a
            } else {
                b
            }
        }
        (Opcode::Testp, &[a]) => test(op, format, format.decode(a))?.into(),
        (Opcode::Set | Opcode::Setp, &[a, b, ref rest @ ..]) if lanes == 2 => {
            let holds = |lane| compare(op, number(a, lane), number(b, lane), rest);
            let (low, high) = (holds(0)?, holds(1)?);
            if op.opcode == Opcode::Setp {
                return Some((low.into(), high));
            }
            let one = |(format, _): (Format, _)| format.encode(1.0, Mode::Zero, false);
            Format::of(op.types[0]).map_or(0xffff, one) * (u64::from(low) | u64::from(high) << 16)
        }
        _ if op.types.len() == 1 && sources.len() <= 3 => {
            (0..lanes).try_fold(0, |bits, lane| {
                let x: [f64; 3] =
                    std::array::from_fn(|at| sources.get(at).map_or(0.0, |&x| number(x, lane)));
                let result = finish(op, format, arithmetic(op, format, &x[..sources.len()])?);
                Some(bits | result << (lane * format.bits()))
            })?
        }
        _ => return None,
    };
    Some((bits, false))
}

fn flush(op: &Mnemonic, format: Format, x: f64) -> f64 {
    let applies = op.has(Modifier::Ftz) && (op.opcode != Opcode::Cvt || format == SINGLE);
    if applies && format.is_subnormal(x) { 0f64.copysign(x) } else { x }
}

/// Rounds a result, and applies `.sat`, `.relu`, `.satfinite` and `.ftz`.
fn finish(op: &Mnemonic, format: Format, mut x: f64) -> u64 {
    if op.has(Modifier::Sat) {
        x = if x > 0.0 { x.min(1.0) } else { 0.0 };
    } else if op.has(Modifier::Relu) && x <= 0.0 {
        x = 0.0;
    }
    let bits = format.encode(x, Mode::of(op), op.has(Modifier::Satfinite));
    if !op.has(Modifier::Ftz) {
        return bits;
    }
    format.encode(flush(op, format, format.decode(bits)), Mode::Zero, false)
}

/// `nearest` moved as `mode` or rounding to odd needs, given the sign of what it is short by.
fn adjust(nearest: f64, error: f64, format: Format, mode: Mode) -> f64 {
    let moves = match mode {
        _ if !nearest.is_finite() || error == 0.0 || error.is_nan() => false,
        _ if format != DOUBLE => nearest.to_bits() & 1 == 0,
        Mode::NearestEven | Mode::NearestAway => false,
        Mode::Zero => (error < 0.0) == (nearest > 0.0),
        Mode::Down => error < 0.0,
        Mode::Up => error > 0.0,
    };
    match moves {
        false => nearest,
        true if error > 0.0 => nearest.next_up(),
        true => nearest.next_down(),
    }
}

/// `a × b + c`, for [`finish`] to round.
pub(super) fn multiply_add(a: f64, b: f64, c: f64, format: Format, mode: Mode) -> f64 {
    if format == DOUBLE {
        return number(soft(a).mul_add_r(soft(b), soft(c), rounding(mode)).value);
    }
    // The product is exact, and this is Knuth's two-sum.
    let (product, sum) = (a * b, a * b + c);
    let part = sum - product;
    let sum = if sum == 0.0 && mode == Mode::Down { -(-product - c) } else { sum };
    adjust(sum, (product - (sum - part)) + (c - part), format, mode)
}

fn soft(x: f64) -> Double {
    Double::from_bits(x.to_bits().into())
}

fn number(x: Double) -> f64 {
    f64::from_bits(x.to_bits() as u64)
}

fn rounding(mode: Mode) -> Round {
    match mode {
        Mode::NearestEven => Round::NearestTiesToEven,
        Mode::NearestAway => Round::NearestTiesToAway,
        Mode::Zero => Round::TowardZero,
        Mode::Down => Round::TowardNegative,
        Mode::Up => Round::TowardPositive,
    }
}

/// An approximate instruction gives the host's result, rounded to nearest.
fn arithmetic(op: &Mnemonic, format: Format, x: &[f64]) -> Option<f64> {
    use Opcode::*;
    let mode = Mode::of(op);
    let divide = |a: f64, b: f64| match format {
        DOUBLE => number(soft(a).div_r(soft(b), rounding(mode)).value),
        _ => adjust(a / b, (-a / b).mul_add(b, a) / b, format, mode),
    };
    Some(match (op.opcode, x) {
        (Add, &[a, b]) => multiply_add(a, 1.0, b, format, mode),
        (Sub, &[a, b]) => multiply_add(a, 1.0, -b, format, mode),
        (Mul, &[a, b]) if format == DOUBLE => number(soft(a).mul_r(soft(b), rounding(mode)).value),
        (Mul, &[a, b]) => a * b,
        (Fma | Mad, &[a, b, c]) => multiply_add(a, b, c, format, mode),
        (Div, &[a, b]) => divide(a, b),
        (Rcp, &[a]) => divide(1.0, a),
        (Sqrt, &[a]) => {
            // Scaling keeps the error from underflowing.
            let scale = if a < 1.0 { 2f64.powi(200) } else { 1.0 };
            let root = a.sqrt() * scale;
            adjust(a.sqrt(), (-root).mul_add(root, a * scale * scale), format, mode)
        }
        (Rsqrt, &[a]) => 1.0 / a.sqrt(),
        (Sin, &[a]) => a.sin(),
        (Cos, &[a]) => a.cos(),
        (Tanh, &[a]) => a.tanh(),
        (Ex2, &[a]) => a.exp2(),
        (Lg2, &[a]) => a.log2(),
        (Abs, &[a]) => a.abs(),
        (Neg, &[a]) => -a,
        (Min | Max, &[a, b, ..]) => {
            let values = x.iter().map(|&x| if op.has(Modifier::Abs) { x.abs() } else { x });
            let best = values.reduce(|a, b| extreme(op, op.opcode == Min, a, b))?;
            let is_negative = a.is_sign_negative() != b.is_sign_negative();
            if op.has(Modifier::Xorsign) && is_negative { -best } else { best }
        }
        _ => return None,
    })
}

/// The lesser or the greater. A NaN wins only with `.NaN`.
pub(super) fn extreme(op: &Mnemonic, is_least: bool, a: f64, b: f64) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (false, false) => {
            if a.total_cmp(&b).is_lt() == is_least {
                a
            } else {
                b
            }
        }
        _ if op.has(Modifier::PropagateNan) => f64::NAN,
        (is_first, _) => {
            if is_first {
                b
            } else {
                a
            }
        }
    }
}

fn compare(op: &Mnemonic, a: f64, b: f64, rest: &[u64]) -> Option<bool> {
    use Modifier::*;
    let holds = op.has_any(match a.partial_cmp(&b) {
        Some(Ordering::Less) => &[Lt, Le, Ne, Ltu, Leu, Neu, Num],
        Some(Ordering::Equal) => &[Eq, Le, Ge, Equ, Leu, Geu, Num],
        Some(Ordering::Greater) => &[Gt, Ge, Ne, Gtu, Geu, Neu, Num],
        None => &[Equ, Neu, Ltu, Leu, Gtu, Geu, Nan],
    });
    rest.first().map_or(Some(holds), |&other| super::integer::combine(op, holds, other != 0))
}

fn test(op: &Mnemonic, format: Format, x: f64) -> Option<bool> {
    Some(match op.modifiers().next()? {
        Modifier::Finite => x.is_finite(),
        Modifier::Infinite => x.is_infinite(),
        Modifier::Number => !x.is_nan(),
        Modifier::Notanumber => x.is_nan(),
        Modifier::Normal => x.is_finite() && !format.is_subnormal(x),
        Modifier::Subnormal => format.is_subnormal(x),
        _ => return None,
    })
}

/// A conversion to floats. The first of two sources goes to the upper half.
fn convert(op: &Mnemonic, sources: &[u64]) -> Option<u64> {
    use Modifier::{Rmi, Rni, Rpi, Rzi};
    let &[to, from] = &op.types[..] else { return None };
    let ((format, lanes), mode) = (Format::of(to)?, Mode::of(op));
    if let (true, &[bits], 1) = (from.is_integer(), sources, lanes) {
        let extended = arith::extend(bits, from, 64);
        let whole = if from.is_signed() { (extended as i64).into() } else { i128::from(extended) };
        let error = (whole - whole as f64 as i128) as f64;
        return Some(finish(op, format, adjust(whole as f64, error, format, mode)));
    }
    let (source, packed) = Format::of(from).filter(|_| from != Type::Tf32)?;
    if packed * sources.len() as u32 != lanes {
        return None;
    }
    let lane = |lane: u32| {
        let bits = sources[sources.len() - 1 - (lane / packed) as usize];
        let bits = bits >> (lane % packed * source.bits()) & word::mask(source.bits());
        let x = flush(op, source, source.decode(bits));
        let x = if op.has_any(&[Rni, Rzi, Rmi, Rpi]) { mode.whole(x) } else { x };
        finish(op, format, x) << (lane * format.bits())
    };
    Some((0..lanes).map(lane).sum())
}
