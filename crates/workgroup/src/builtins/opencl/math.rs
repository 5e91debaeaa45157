//! The math and common functions.
//!
//! Halves are computed as floats. What is neither [`elementary`] nor an intrinsic of LLVM is computed
//! as a double, by libm or by a formula whose error stays within the specification's bound for doubles too.

use std::f64::consts::PI;

use crate::builtins::elementary;
use crate::builtins::emit::{F16, F32, F64, I32, Kind, U64, Val};
use crate::builtins::rounding::Mode;
use crate::builtins::table::{Row, rows};

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

pub(super) const ROWS: &[Row] = rows! { code;
    "acos asin atan ceil cos cosh exp exp2 exp10 floor log log2 log10 rint round sin sinh sqrt tan
     tanh trunc
     half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_sin half_sqrt half_tan
     native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10 native_sin
     native_sqrt native_tan" (x: Float) => {
        let name = code.name.get();
        x.in_float(|x| x.apply(name.split_once('_').map_or(name, |(_, plain)| plain), []))
    };
    "atan2 pow" (x: Float, y: Float) => x.in_float(|x| x.apply(code.name.get(), [y.to(x.ty)]));
    "cbrt" (x: Float) => x.in_double(cube_root);
    "acosh asinh atanh erf erfc tgamma" (x: Float) => libm(code.name.get(), x, []);
    "expm1 log1p" (x: Float) => x.in_float(|x| {
        elementary::expand(code.name.get(), &[x]).unwrap_or_else(|| libm(code.name.get(), x, []))
    });
    "remainder" (x: Float, y: Float) => libm("remainder", x, [y]);
    "fmod" (x: Float, y: Float) => x.in_float(|x| x % y.to(x.ty));
    "lgamma" (x: Float) => log_gamma(x).0;
    "lgamma_r" (x: Float, sign: Pointer) => both(log_gamma(x), sign);
    "remquo" (x: Float, y: Float, quotient: Pointer) => both(divide(x, y), quotient);

    "acospi" (x: Float) => x.in_double(|x| x.apply("acos", []) / PI);
    "asinpi" (x: Float) => x.in_double(|x| x.apply("asin", []) / PI);
    "atanpi" (x: Float) => x.in_double(|x| x.apply("atan", []) / PI);
    "atan2pi" (y: Float, x: Float) => y.in_double(|y| y.apply("atan2", [x.to(F64)]) / PI);
    "sinpi" (x: Float) => x.in_double(sin_pi);
    "cospi" (x: Float) => x.in_double(cos_pi);
    "tanpi" (x: Float) => x.in_double(|x| sin_pi(x) / cos_pi(x));
    "sincos" (x: Float, cos: Pointer) => {
        both((x.in_float(|x| x.apply("sin", [])), x.in_float(|x| x.apply("cos", []))), cos)
    };

    "pown" (x: Float, n: Int) => x.in_double(|x| x.apply("pow", [n.to(F64)]));
    "powr half_powr" (x: Float, y: Float) => x.in_float(|x| positive_power(x, y.to(x.ty)));
    "native_powr" (x: Float, y: Float) => x.in_float(|x| x.apply("pow", [y.to(x.ty)]));
    "rootn" (x: Float, n: Int) => x.in_double(|x| root(x, n));
    "rsqrt half_rsqrt native_rsqrt" (x: Float) => x.in_float(|x| x.sqrt().recip());
    "half_recip native_recip" (x: Float) => x.recip();
    "half_divide native_divide" (x: Float, y: Float) => x / y;
    "hypot" (x: Float, y: Float) => super::geometric::hypot(&[x, y]).to(x.ty);
    "mad" (a: Float, b: Float, c: Float) => a.apply("fmuladd", [b, c]);
    "fma" (a: Float, b: Float, c: Float) => match a.ty.lane() {
        F16 => Mode::Nearest.fused(a, b, c).to(F16),
        _ => a.apply("fma", [b, c]),
    };

    "fabs" (x: Float) => x.abs();
    "copysign" (x: Float, y: Float) => x.with_sign_of(y);
    "fdim" (x: Float, y: Float) => (x - y).except(x.le(y), 0.0);
    "fmax" (x: Float, y: Float) => x.max(y);
    "fmin" (x: Float, y: Float) => x.min(y);
    "maxmag" (x: Float, y: Float) => x.max(y).except(x.abs().gt(y.abs()), x).except(y.abs().gt(x.abs()), y);
    "minmag" (x: Float, y: Float) => x.min(y).except(x.abs().lt(y.abs()), x).except(y.abs().lt(x.abs()), y);
    "nextafter" (x: Float, y: Float) => next_after(x, y);
    "nan" (_payload: Int) => code.float(code.result, NAN);

    "modf" (x: Float, whole: Pointer) => {
        let part = Mode::Zero.whole(x);
        both(((x - part).except(x.is_infinite(), 0.0).with_sign_of(x), part), whole)
    };
    "fract" (x: Float, floor: Pointer) => {
        let (below, almost_one) = (Mode::Down.whole(x), (x.like(1.0).bits() - 1).view(x.ty));
        let fraction = (x - below).except((x - below).ge(1.0), almost_one);
        both((fraction.except(x.is_infinite() | x.eq(0.0), x.like(0.0).with_sign_of(x)), below), floor)
    };
    "frexp" (x: Float, exponent: Pointer) => both(split(x), exponent);
    "ldexp" (x: Float, n: Int) => scale(x, n);
    "ilogb" (x: Float) => {
        (split(x).1 - 1).except(x.eq(0.0), i64::from(i32::MIN)).except(!x.is_finite(), i64::from(i32::MAX))
    };
    "logb" (x: Float) => (split(x).1 - 1).to(x.ty).except(x.eq(0.0), -INFINITY).except(!x.is_finite(), x.abs());

    "max" (x: Number, y: Number) => x.max(y);
    "min" (x: Number, y: Number) => x.min(y);
    "clamp" (x: Number, low: Number, high: Number) => x.clamp(low, high);
    "degrees" (x: Float) => x.in_float(|x| x * (180.0 / PI));
    "radians" (x: Float) => x.in_float(|x| x * (PI / 180.0));
    "mix" (x: Float, y: Float, a: Float) => (y - x).apply("fmuladd", [a, x]);
    "step" (edge: Float, x: Float) => x.lt(edge).pick(x.like(0.0), 1.0);
    "smoothstep" (low: Float, high: Float, x: Float) => x.in_float(|x| {
        let (low, high) = (low.to(x.ty), high.to(x.ty));
        let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
        t * t * (t * -2.0 + 3.0)
    });
    "sign" (x: Float) => x.like(1.0).with_sign_of(x).except(x.eq(0.0), x).except(x.is_nan(), 0.0);
};

/// Gives the first of two results, and stores the second.
fn both<'a>((first, second): (Val<'a>, Val<'a>), pointer: Val<'a>) -> Val<'a> {
    pointer.store(second);
    first
}

/// The function `name` of doubles, on each lane.
pub fn libm<'a, const N: usize>(name: &'static str, x: Val<'a>, others: [Val<'a>; N]) -> Val<'a> {
    let args = [&[x][..], &others.map(|other| x.like(other))].concat();
    x.per_lane(|lane| {
        let args: Vec<_> = args.iter().map(|arg| arg.lane(lane).to(F64)).collect();
        x.code.libm(name, &args).to(x.ty)
    })
}

/// The GNU C library's cube root may be 4 ulps off, and OpenCL allows 2. Newton's step mends that.
pub fn cube_root(x: Val<'_>) -> Val<'_> {
    let rough = libm("cbrt", x, []);
    let excess = (rough - x / (rough * rough)) / 3.0;
    excess.is_finite().pick(rough - excess, rough)
}

/// `lgamma_r`. Plain `lgamma` would write a global variable from many threads.
fn log_gamma(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    let (slot, mut signs) = (x.code.variable(I32), Vec::new());
    let value = x.per_lane(|lane| {
        let value = x.code.libm("lgamma_r", &[x.lane(lane).to(F64), slot.flat()]);
        signs.push(slot.load(I32));
        value.to(x.ty)
    });
    let is_pole = x.le(0.0) & x.eq(Mode::Zero.whole(x));
    (value, x.code.vector(&signs).except(is_pole, 0))
}

/// `remquo`, with the seven bits of the quotient that OpenCL asks for, where C has three.
fn divide<'a>(x: Val<'a>, y: Val<'a>) -> (Val<'a>, Val<'a>) {
    let (size, unit) = (x.to(F64).abs(), y.to(F64).abs());
    let rest = libm("remainder", size, [unit]);
    let quotient = Mode::Nearest.convert(size % (unit * 128.0) / unit - rest / unit, I32) & 127;
    let quotient = (x.sign_bit() ^ y.sign_bit()).pick(-quotient, quotient);
    (x.sign_bit().pick(-rest, rest).to(x.ty), quotient)
}

/// The exact distance from `x` to the nearest even number, from -1 to 1.
fn half_turns(x: Val<'_>) -> Val<'_> {
    x - (x * 0.5).apply("rint", []) * 2.0
}

pub fn sin_pi(x: Val<'_>) -> Val<'_> {
    let turn = half_turns(x);
    let near = turn.except(turn.abs().gt(0.5), x.like(1.0).with_sign_of(turn) - turn);
    (near * PI).apply("sin", []).except(near.eq(0.0), near.with_sign_of(x))
}

pub fn cos_pi(x: Val<'_>) -> Val<'_> {
    ((x.like(0.5) - half_turns(x).abs()) * PI).apply("sin", [])
}

/// `powr`, which is `exp(y * log(x))` and so has no value where that has none.
fn positive_power<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let indefinite = (y.eq(0.0) & (x.eq(0.0) | x.is_infinite())) | (x.eq(1.0) & y.is_infinite());
    x.abs().apply("pow", [y]).except(!x.ge(0.0) | y.is_nan() | indefinite, NAN)
}

fn root<'a>(x: Val<'a>, n: Val<'a>) -> Val<'a> {
    let (size, degree, is_odd) = (x.abs(), n.to(F64), (n & 1).ne(0));
    let rough = size.apply("pow", [degree.recip()]);
    // The rounding of 1/n is magnified by log(x), to hundreds of ulps.
    let lost = (-degree.recip()).apply("fma", [degree, x.like(1.0)]) / degree;
    let correction = rough * (lost * size.apply("log", []));
    let root = correction.is_finite().pick(rough + correction, rough);
    is_odd.pick(root.with_sign_of(x), root).except(n.eq(0) | (x.lt(0.0) & !is_odd), NAN)
}

fn next_after<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let step = (x.lt(y) ^ x.sign_bit()).pick(x.bits().like(1), -1);
    let tiny = step.like(1).view(x.ty).with_sign_of(y);
    let next = (x.bits() + step).view(x.ty).except(x.eq(0.0), tiny);
    next.except(x.eq(y), y).except(x.is_nan() | y.is_nan(), x + y)
}

/// `frexp`: a fraction from 0.5 up to 1, and an exponent.
fn split(original: Val<'_>) -> (Val<'_>, Val<'_>) {
    let x = if original.ty.bits == 16 { original.to(F32) } else { original };
    let (point, infinity, half) =
        (x.ty.fraction_bits(), x.like(INFINITY).bits(), x.like(0.5).bits());
    let is_tiny = (x.bits() & infinity).eq(0);
    let bits = x.except(is_tiny, x * 2f64.powi(64)).bits();
    let exponent = ((bits & infinity) >> point).to(I32) - (half >> point).to(I32);
    let exponent = exponent.except(is_tiny, exponent - 64);
    let fraction = ((bits & !infinity) | half).view(x.ty);
    let is_special = x.eq(0.0) | !x.is_finite();
    (fraction.except(is_special, x).to(original.ty), exponent.except(is_special, 0))
}

/// `ldexp`
pub fn scale<'a>(x: Val<'a>, n: Val<'a>) -> Val<'a> {
    let n = n.to(I32).spread(x.ty.lanes);
    if x.ty.bits == 64 {
        let ldexp =
            |lane| x.code.intrinsic("ldexp", &[F64, I32], F64, &[x.lane(lane), n.lane(lane)]);
        return x.per_lane(ldexp);
    }
    // A double holds the product exactly, so it is rounded once.
    let power = (n.clamp(-400, 400) + 1023).to(U64) << 52;
    x.in_double(|x| x * power.view(power.ty.with_kind(Kind::Float)))
}
