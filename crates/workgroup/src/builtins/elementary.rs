//! Elementary functions as plain arithmetic, which lanes can share where a call of libm can't be.
//!
//! Each reduces its argument to a small interval, after Cody and Waite ("Software Manual for the
//! Elementary Functions", 1980), and sums a Taylor series there. A `float` function that would lose
//! bits on the way is computed in `double`, with a shorter series. The bounds hold whether or not
//! the CPU fuses a multiplication and an addition.

use std::f64::consts::{
    FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LN_10, LOG2_10, LOG2_E, LOG10_2, LOG10_E, PI, SQRT_2,
};

use super::emit::{F32, F64, Kind, Val};

/// Each constant as a sum. The parts but the last are so short that their products with a count of
/// periods are exact.
const LN_2_IN_FLOAT: [f64; 2] = [0.693_145_751_953_125, LN_2 - 0.693_145_751_953_125];
const LN_2_IN_DOUBLE: [f64; 2] = [0.6931471803691238, 1.9082149292705877e-10];
const LOG10_2_IN_FLOAT: [f64; 2] = [0.301_025_390_625, LOG10_2 - 0.301_025_390_625];
const HALF_PI: [f64; 4] =
    [1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32];
/// Up to here, the parts of [`HALF_PI`] are enough.
const LARGEST_ANGLE: f64 = 1_048_576.0;

/// The precision that a result must have, whatever its type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Precision {
    Single,
    Double,
}

use Precision::{Double, Single};

/// The function `name` of `args`, which have one type, unless it is left to libm.
pub(super) fn expand<'a>(name: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    let (&x, others) = args.split_first()?;
    let precision = [(F32, Single), (F64, Double)].into_iter().find(|it| it.0 == x.ty.lane())?.1;
    Some(match (name, precision, others) {
        ("exp", _, []) => exponential(x, LOG2_E, |x, n| reduce(x, n, ln_2(x))),
        ("exp2", _, []) => exponential(x, 1.0, |x, n| (x - n) * LN_2),
        ("exp10", Single, []) => {
            exponential(x, LOG2_10, |x, n| reduce(x, n, &LOG10_2_IN_FLOAT) * LN_10)
        }
        ("log", _, []) => log(x, precision),
        ("log2", Double, []) => logarithm(x, precision, |e, f, rest| (f + rest).mad(LOG2_E, e)),
        ("sin" | "cos", _, []) | ("tan", Single, []) => circular(name, x, precision),
        ("pow", _, [y]) if y.is_float_constant(2.0) => x * x,
        ("pow", Single, &[y]) => power(x, y),
        ("atan2", Single, &[other]) => x.in_double(|y| angle(y, other.to(F64))),
        (_, Single, []) => {
            let compute = rounded_from_double(name)?;
            x.in_double(compute)
        }
        _ => return None,
    })
}

/// The `float` functions that are simple formulas in `double`.
fn rounded_from_double(name: &str) -> Option<fn(Val<'_>) -> Val<'_>> {
    fn leg(x: Val<'_>) -> Val<'_> {
        ((-x + 1.0) * (x + 1.0)).sqrt()
    }
    Some(match name {
        "log2" => |x| log(x, Single) * LOG2_E,
        "log10" => |x| log(x, Single) * LOG10_E,
        // The sum is exact unless `x` is so small that it is its own logarithm.
        "log1p" => |x| log(x + 1.0, Single).except(x.abs().lt(2f64.powi(-26)), x),
        "expm1" => |x| exp_minus_one(x).with_sign_of(x),
        "sinh" => |x| {
            let less = exp_minus_one(x.abs());
            ((less + less / (less + 1.0)) * 0.5).with_sign_of(x)
        },
        "cosh" => |x| {
            let whole = exp_minus_one(x.abs()) + 1.0;
            (whole + whole.recip()) * 0.5
        },
        "tanh" => |x| {
            let less = exp_minus_one(x.abs() * 2.0);
            (less / (less + 2.0)).with_sign_of(x)
        },
        "atan" => |x| angle(x, x.like(1.0)),
        "asin" => |x| angle(x, leg(x)),
        "acos" => |x| angle(leg(x), x),
        _ => return None,
    })
}

fn ln_2(like: Val<'_>) -> &'static [f64] {
    if like.ty.bits == 32 { &LN_2_IN_FLOAT } else { &LN_2_IN_DOUBLE }
}

fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// The sum of `coefficient(k)` times `x` to the power of `k`, for `k` below `terms`.
fn series(x: Val<'_>, terms: u32, coefficient: impl Fn(u32) -> f64) -> Val<'_> {
    (0..terms - 1).rev().fold(x.like(coefficient(terms - 1)), |sum, k| sum.mad(x, coefficient(k)))
}

/// `x` minus `count` times the sum of `period`.
fn reduce<'a>(x: Val<'a>, count: Val<'a>, period: &[f64]) -> Val<'a> {
    period.iter().fold(x, |rest, &part| count.mad(-part, rest))
}

/// The integer nearest to `x` times `factor`, as a float and as an integer of the same width.
fn nearest(x: Val<'_>, factor: f64) -> (Val<'_>, Val<'_>) {
    // A sum of this size has no bits after the point, and its lowest bits are the integer.
    let shifter = x.like(1.5 * 2f64.powi(x.ty.fraction_bits() as i32));
    let shifted = x.mad(factor, shifter);
    (shifted - shifter, (shifted.bits() - shifter.bits()).signed())
}

/// Two to the power of the integer `exponent`, which must give a normal number.
fn two_to(exponent: Val<'_>) -> Val<'_> {
    let ty = exponent.ty.with_kind(Kind::Float);
    ((exponent << ty.fraction_bits()) + exponent.code.float(ty, 1.0).bits()).view(ty)
}

/// `exp(r) - 1` for `r` within half of `ln(2)`.
fn small_exponential(r: Val<'_>, terms: u32) -> Val<'_> {
    (r * r).mad(series(r, terms, |k| factorial(k + 2).recip()), r)
}

/// Two to the power of `x` times `factor`. `remainder` gives the natural logarithm of what is left
/// after a power of two.
fn exponential<'a>(
    x: Val<'a>,
    factor: f64,
    remainder: impl FnOnce(Val<'a>, Val<'a>) -> Val<'a>,
) -> Val<'a> {
    let (least, greatest, terms) =
        if x.ty.bits == 32 { (-151.0, 129.0, 6) } else { (-1076.0, 1025.0, 12) };
    // A product that underflows takes some CPUs a hundred cycles.
    let vanishes = x.lt(least / factor);
    let x = x.except(x.gt(greatest / factor), greatest / factor).except(vanishes, 0.0);
    let (count, exponent) = nearest(x, factor);
    let (fraction, half) = (small_exponential(remainder(x, count), terms) + 1.0, exponent >> 1);
    (fraction * two_to(half) * two_to(exponent - half)).except(vanishes, 0.0)
}

/// The power of two and the rest, minus one, of `exp` of a double. It is good for a `float`.
fn rough_exponential(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    let x = x.except(x.gt(200.0), 200.0).except(x.lt(-200.0), -200.0);
    let (count, exponent) = nearest(x, LOG2_E);
    (two_to(exponent), small_exponential(count.mad(-LN_2, x), 8))
}

fn exp_minus_one(x: Val<'_>) -> Val<'_> {
    let (scale, less) = rough_exponential(x);
    scale.mad(less, scale - 1.0)
}

fn log(x: Val<'_>, precision: Precision) -> Val<'_> {
    let &[high, low] = ln_2(x) else { unreachable!("it has two parts") };
    logarithm(x, precision, |e, f, rest| e.mad(high, f + e.mad(low, rest)))
}

/// Calls `combine(e, f, rest)`, where `x` is `1 + f` times two to the power of `e`, and the natural
/// logarithm of `1 + f` is `f + rest`.
fn logarithm<'a>(
    x: Val<'a>,
    precision: Precision,
    combine: impl FnOnce(Val<'a>, Val<'a>, Val<'a>) -> Val<'a>,
) -> Val<'a> {
    let (point, is_widened) = (x.ty.fraction_bits(), x.ty.bits == 64 && precision == Single);
    let mut bits = x.bits().signed();
    if !is_widened {
        // A subnormal number is scaled up, and its exponent then goes below what the field holds.
        let scaled = (x * 2f64.powi(point as i32)).bits().signed() - (point << point);
        bits = bits.except(bits.lt(1 << point), scaled);
    }
    let exponent = (bits - x.like(SQRT_2 / 2.0).bits().signed()) >> point;
    let f = (bits - (exponent << point)).view(x.ty) - 1.0;
    // The logarithm is `2 atanh(s)`. Its first terms are regrouped so that `f` itself is not rounded.
    let (s, half_square) = (f / (f + 2.0), f * f * 0.5);
    let terms = if precision == Double {
        10
    } else if is_widened {
        6
    } else {
        4
    };
    let tail = s * s * series(s * s, terms, |k| 2.0 / f64::from(2 * k + 3));
    let result =
        combine(exponent.to(super::emit::I32).to(x.ty), f, s.mad(half_square + tail, -half_square));
    result
        .except(!x.lt(f64::INFINITY), x)
        .except(x.lt(0.0), f64::NAN)
        .except(x.eq(0.0), f64::NEG_INFINITY)
}

fn power<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let (scale, less) = rough_exponential(log(x.abs().to(F64), Single) * y.to(F64));
    let size = scale.mad(less, scale).to(x.ty);
    let is_whole = |y: Val<'a>| y.apply("trunc", []).eq(y);
    let signed = size.except(is_whole(y) & !is_whole(y * 0.5), size.with_sign_of(x));
    let is_complex = x.lt(0.0) & x.is_finite() & !is_whole(y);
    signed
        .except(is_complex, f64::NAN)
        .except(y.eq(0.0) | x.eq(1.0) | x.eq(-1.0) & y.is_infinite(), 1.0)
}

/// `sin`, `cos` or `tan`.
fn circular<'a>(name: &str, x: Val<'a>, precision: Precision) -> Val<'a> {
    let wide = x.to(F64);
    let (count, quadrant) = nearest(wide, FRAC_2_PI);
    let short = [HALF_PI[0], HALF_PI[1] + HALF_PI[2]];
    let r = reduce(wide, count, if precision == Single { &short } else { &HALF_PI });
    // A tangent is a quotient, which doubles the error.
    let (r, terms) = match (name, precision) {
        ("tan", _) => (r, 5),
        (_, Single) => (r.to(F32), 4),
        (_, Double) => (r, 8),
    };
    let (quadrant, square) = (quadrant.to(r.bits().ty), r * r);
    let term = |k: u32, first: u32| (-1f64).powi((k + first / 2) as i32) / factorial(2 * k + first);
    let sine = (r * square).mad(series(square, terms, |k| term(k, 3)), r);
    let cosine = square.mad(square.mad(series(square, terms, |k| term(k, 4)), -0.5), 1.0);
    let in_quadrant = |quadrant: Val<'a>| {
        let size = (quadrant & 1).eq(0).pick(sine, cosine);
        (size.bits() ^ (quadrant >> 1 << i64::from(size.ty.bits - 1))).view(size.ty)
    };
    let near = match name {
        "sin" => in_quadrant(quadrant).except(x.eq(0.0), x),
        "cos" => in_quadrant(quadrant + 1),
        _ => (in_quadrant(quadrant) / in_quadrant(quadrant + 1)).to(x.ty).except(x.eq(0.0), x),
    };
    let is_far = x.abs().gt(LARGEST_ANGLE);
    let far = || near.except(is_far, x.code.intrinsic(name, &[x.ty], x.ty, &[x]));
    x.code.rarely(is_far.fold(|any, lane| any | lane), near, far)
}

/// `atan2` of doubles, which is good for a `float`.
fn angle<'a>(y: Val<'a>, x: Val<'a>) -> Val<'a> {
    let is_steep = y.abs().gt(x.abs());
    let (short, long) = (is_steep.pick(x, y).abs(), is_steep.pick(y, x).abs());
    // Beyond an eighth of a half turn, the angle is measured from the diagonal.
    let is_diagonal = short.gt(long * (SQRT_2 - 1.0));
    let slope = is_diagonal.pick(short - long, short) / is_diagonal.pick(short + long, long);
    let slope = slope.except(long.eq(0.0) & short.eq(0.0), 0.0);
    let small =
        slope * series(slope * slope, 11, |k| (-1f64).powi(k as i32) / f64::from(2 * k + 1));
    let flat = small
        .except(is_diagonal, small + FRAC_PI_4)
        .except(short.is_infinite() & long.is_infinite(), FRAC_PI_4);
    let right = flat.except(is_steep, -flat + FRAC_PI_2);
    right.except(x.sign_bit(), -right + PI).with_sign_of(y)
}
