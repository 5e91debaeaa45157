//! The geometric functions.

use crate::builtins::emit::{F64, Val};
use crate::builtins::table::{Row, rows};

pub(super) const ROWS: &[Row] = rows! { code;
    "dot" (a: Float, b: Float) => a.in_float(|a| dot(a, b.to(a.ty)));
    "cross" (a: Float, b: Float) => a.in_float(|a| a.per_lane(|lane| {
        let (b, next, last) = (b.to(a.ty), (lane + 1) % 3, (lane + 2) % 3);
        match lane {
            0..3 => a.lane(next) * b.lane(last) - a.lane(last) * b.lane(next),
            _ => code.float(a.ty.lane(), 0.0),
        }
    }));
    "length" (a: Float) => length(a.lanes()).to(a.ty);
    "distance" (a: Float, b: Float) => length((a - b).lanes()).to(a.ty);
    "normalize" (a: Float) => normalize(a);
    "fast_length" (a: Float) => dot(a, a).sqrt();
    "fast_distance" (a: Float, b: Float) => dot(a - b, a - b).sqrt();
    "fast_normalize" (a: Float) => (a / dot(a, a).sqrt()).except(dot(a, a).eq(0.0), a);
};

fn dot<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    (a * b).fold(|sum, product| sum + product)
}

/// The sum of the squares of `parts` as a double, after each is multiplied by a power of two that
/// keeps the sum in range. Smaller floats need no such factor.
fn squares<'a>(parts: &[Val<'a>]) -> (Val<'a>, Option<Val<'a>>) {
    let factor = (parts[0].ty.bits == 64).then(|| {
        let top = parts.iter().fold(parts[0].like(0.0), |top, part| top.max(part.abs()));
        let factor = top.like(1.0).except(top.gt(2f64.powi(400)), 2f64.powi(-600));
        factor.except(top.lt(2f64.powi(-400)), 2f64.powi(600))
    });
    let scaled = parts.iter().map(|&part| factor.map_or_else(|| part.to(F64), |by| part * by));
    let sum = scaled.map(|part| part * part).reduce(|sum, square| sum + square);
    (sum.expect("a vector has a lane"), factor)
}

/// The Euclidean length, as a double.
fn length<'a>(parts: impl Iterator<Item = Val<'a>>) -> Val<'a> {
    let (sum, factor) = squares(&parts.collect::<Vec<_>>());
    factor.map_or_else(|| sum.sqrt(), |factor| sum.sqrt() / factor)
}

/// The length as a double, which is infinite if one part is, even beside a NaN.
pub fn hypot<'a>(parts: &[Val<'a>]) -> Val<'a> {
    let length = length(parts.iter().copied());
    parts.iter().fold(length, |length, part| length.except(part.is_infinite(), f64::INFINITY))
}

fn normalize(a: Val<'_>) -> Val<'_> {
    // Beside an infinite lane, the finite ones count as zero.
    let limit = a.is_infinite().pick(a.like(1.0).with_sign_of(a), a * 0.0);
    let a = a.except(a.is_infinite().fold(|any, lane| any | lane), limit);
    let (sum, factor) = squares(&a.lanes().collect::<Vec<_>>());
    a.in_double(|a| factor.map_or(a, |factor| a * factor) / sum.sqrt()).except(sum.eq(0.0), a)
}
