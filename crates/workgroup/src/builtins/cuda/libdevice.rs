//! The `__nv_*` functions, after NVIDIA's guide to libdevice. Most are OpenCL's under another name.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use super::arithmetic::Modifiers;
use crate::builtins::emit::{Code, F16, F32, F64, I32, I64, U8, U32, U64, Val};
use crate::builtins::opencl;
use crate::builtins::opencl::geometric::hypot;
use crate::builtins::opencl::math::{cos_pi, cube_root, libm, scale, sin_pi};
use crate::builtins::table::{Row, Table, rows};

pub(super) static TABLE: Table = Table::new(&[ROWS]);

/// The names of float functions lack their `f`.
const ROWS: &[Row] = rows! { code;
    "llabs" (x: Int) => x.abs();
    "llmin" (x: Int, y: Int) => x.min(y);
    "llmax" (x: Int, y: Int) => x.max(y);
    "umin ullmin" (x: Int, y: Int) => x.unsigned().min(y);
    "umax ullmax" (x: Int, y: Int) => x.unsigned().max(y);
    "brev brevll" (x: Int) => x.apply("bitreverse", []);
    "clz clzll" (x: Int) => x.total("ctlz").to(I32);
    "popc popcll" (x: Int) => x.apply("ctpop", []).to(I32);
    "ffs ffsll" (x: Int) => (x.total("cttz") + 1).except(x.eq(0), 0).to(I32);
    "uhadd" (x: Int, y: Int) => shared("hadd", [x.unsigned(), y.unsigned()]);
    "urhadd" (x: Int, y: Int) => shared("rhadd", [x.unsigned(), y.unsigned()]);
    "mulhi mul64hi" (x: Int, y: Int) => shared("mul_hi", [x, y]);
    "umulhi umul64hi" (x: Int, y: Int) => shared("mul_hi", [x.unsigned(), y.unsigned()]);
    "mul24" (x: Int, y: Int) => (x << 8 >> 8) * (y << 8 >> 8);
    "umul24" (x: Int, y: Int) => (x & 0xff_ffff) * (y & 0xff_ffff);
    "sad" (x: Int, y: Int, z: Int) => shared("abs_diff", [x, y]) + z;
    "usad" (x: Int, y: Int, z: Int) => shared("abs_diff", [x.unsigned(), y.unsigned()]) + z;
    "idp4a_s_s_impl" (x: Int, y: Int, z: Int) => shared("dot_4x8packed_ss_int", [x, y]) + z;
    "idp4a_u_u_impl" (x: Int, y: Int, z: Int) => shared("dot_4x8packed_uu_uint", [x, y]) + z;
    "byte_perm" (x: Int, y: Int, selectors: Int) => permute(x, y, selectors & 0x7777);

    "float_as_int float_as_uint int_as_float uint_as_float double_as_longlong longlong_as_double"
        (x: Number) => x.view(code.result);
    "double2hiint" (x: Float) => (x.bits() >> 32).to(I32);
    "double2loint" (x: Float) => x.bits().to(I32);
    "hiloint2double" (high: Int, low: Int) => shared("upsample", [high, low.unsigned()]).view(F64);
    "float2half_rn" (x: Float) => x.to(F16).bits();
    "half2float" (x: Int) => x.view(F16).to(F32);
    "llrint" (x: Float) => Modifiers::default().convert(x, I64.into());
    "llround" (x: Float) => Modifiers::default().convert(x.apply("round", []), I64.into());

    "finite isfinited" (x: Float) => x.is_finite().to(I32);
    "isinff isinfd" (x: Float) => x.is_infinite().to(I32);
    "isnand" (x: Float) => x.is_nan().to(I32);
    "signbitd" (x: Float) => x.sign_bit().to(I32);
    "nan" (_payload: Pointer) => code.float(code.result, f64::NAN);
    "ilogb" (x: Float) => shared("ilogb", [x]).except(x.is_nan(), i64::from(i32::MIN));

    "nearbyint" (x: Float) => x.apply("rint", []);
    "scalbn" (x: Float, n: Int) => scale(x, n);
    "powi" (x: Float, n: Int) => shared("pown", [x, n]);
    "fdivide" (x: Float, y: Float) => x / y;
    "rcbrt" (x: Float) => x.in_double(|x| cube_root(x).recip());
    "rhypot" (x: Float, y: Float) => hypot(&[x, y]).recip().to(x.ty);
    "norm3d" (x: Float, y: Float, z: Float) => hypot(&[x, y, z]).to(x.ty);
    "rnorm3d" (x: Float, y: Float, z: Float) => hypot(&[x, y, z]).recip().to(x.ty);
    "norm4d" (x: Float, y: Float, z: Float, w: Float) => hypot(&[x, y, z, w]).to(x.ty);
    "rnorm4d" (x: Float, y: Float, z: Float, w: Float) => hypot(&[x, y, z, w]).recip().to(x.ty);
    "sincos" (x: Float, sin: Pointer, cos: Pointer) => sin.store(shared("sincos", [x, cos]));
    "sincospi" (x: Float, sin: Pointer, cos: Pointer) => {
        sin.store(x.in_double(sin_pi));
        cos.store(x.in_double(cos_pi))
    };
    "j0 j1 y0 y1" (x: Float) => libm(code.name.get(), x, []);
    "jn yn" (n: Int, x: Float) => {
        code.libm(code.name.get(), &[n, x.to(F64)]).except(n.lt(0), f64::NAN).to(x.ty)
    };
    "normcdf" (x: Float) => x.in_double(|x| libm("erfc", x * -FRAC_1_SQRT_2, []) * 0.5);
    "normcdfinv" (x: Float) => x.in_double(|x| inverse_erfc(x * 2.0) * -SQRT_2);
    "erfcinv" (x: Float) => x.in_double(inverse_erfc);
    "erfinv" (x: Float) => x.in_double(|x| inverse_erf(x.abs(), x.like(1.0) - x.abs()).with_sign_of(x));
};

/// Emits `__nv_NAME`.
pub(super) fn expand<'a>(code: &'a Code<'a>, name: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    let name = name.strip_prefix("fast_").unwrap_or(name);
    let find = |name: &str| match (name, args) {
        ("fmin" | "fmax", [first, _]) => Modifiers::default().compute(name, first.ty.into(), args),
        ("saturate", _) => Modifiers::default().compute(name, F32.into(), args),
        _ => TABLE.expand(code, name, args).or_else(|| opencl::TABLE.expand(code, name, args)),
    };
    find(name).or_else(|| find(name.strip_suffix('f')?)).or_else(|| rounded(code, name, args))
}

/// OpenCL's function `name`.
fn shared<'a, const N: usize>(name: &str, args: [Val<'a>; N]) -> Val<'a> {
    opencl::TABLE.expand(args[0].code, name, &args).expect("the table has that row")
}

/// The functions whose names end in a rounding mode, such as `fadd_rz` and `float2uint_rd`.
fn rounded<'a>(code: &'a Code<'a>, name: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    let words: Vec<&str> = name.split('_').collect();
    let (name, modifiers) =
        (words[0], Modifiers::parse(words.get(1..).filter(|rest| !rest.is_empty())?)?);
    if let (Some((from, to)), &[x]) = (name.split_once('2'), args) {
        return Some(convert(modifiers, from, x, to));
    }
    let name = if name.starts_with("fma") { "fma" } else { name.strip_prefix(['f', 'd'])? };
    modifiers.compute(name, code.result.into(), args)
}

/// Converts `x` to the type of the call. The names of unsigned types start with `u`.
pub(super) fn convert<'a>(modifiers: Modifiers, from: &str, x: Val<'a>, to: &str) -> Val<'a> {
    let x = if from.starts_with('u') { x.unsigned() } else { x };
    let result = x.code.result;
    let result = if to.starts_with('u') { U64.with_bits(result.bits) } else { result };
    modifiers.convert(modifiers.operand(x, x.ty.into()), result.into())
}

/// `prmt`: each four bits of `selectors` pick a byte of `high` and `low`, or else its sign.
pub(super) fn permute<'a>(low: Val<'a>, high: Val<'a>, selectors: Val<'a>) -> Val<'a> {
    let all = shared("upsample", [high, low.unsigned()]);
    let bytes = [0, 4, 8, 12].map(|shift| {
        let byte = (all >> (((selectors >> shift) & 7) * 8).to(U64)).to(U8);
        byte.except((selectors & (8 << shift)).ne(0), byte.signed() >> 7)
    });
    low.code.vector(&bytes).view(U32)
}

fn inverse_erfc(y: Val<'_>) -> Val<'_> {
    let x = y.like(1.0) - y;
    inverse_erf(x.abs(), y.except(y.gt(1.0), y.like(2.0) - y)).with_sign_of(x)
}

/// The `t` with `erf(t) = p` and `erfc(t) = q`, of which the smaller is exact: Halley's method, from
/// formula 26.2.22 of Abramowitz and Stegun.
fn inverse_erf<'a>(p: Val<'a>, q: Val<'a>) -> Val<'a> {
    let s = ((q.apply("log", []) - 2f64.ln()) * -2.0).sqrt();
    let guess = (s - (s * 0.27061 + 2.30753) / ((s * 0.04481 + 0.99229) * s + 1.0)) * FRAC_1_SQRT_2;
    let mut t = guess.except(p.lt(0.1), p / FRAC_2_SQRT_PI);
    for _ in 0..4 {
        let excess = p.lt(q).pick(libm("erf", t, []) - p, q - libm("erfc", t, []));
        let step = excess / ((-t * t).apply("exp", []) * FRAC_2_SQRT_PI);
        t = t - step / (t * step + 1.0);
    }
    t.except(q.eq(0.0), f64::INFINITY)
}
