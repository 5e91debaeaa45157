//! The functions of `math.h` that have no intrinsic.

use super::{Hosted, Rows, double, float, int};
use crate::ssa::machine::{Environment, Machine};
use crate::stop::Step;
use crate::word::Word;

macro_rules! unary {
    ($name:ident) => {
        (stringify!($name), "dd", |_, a| Ok(double(libm::$name(number(a[0])))))
    };
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    pub(super) const SPECIAL: Rows<'a, E> = &[
        // `libm` gives numbers for some large negative arguments.
        ("acosh", "dd", |_, a| Ok(double(libm::acosh(number(a[0]).clamp(0.0, f64::INFINITY))))),
        unary!(asinh),
        unary!(atanh),
        unary!(cbrt),
        unary!(erf),
        unary!(erfc),
        unary!(expm1),
        unary!(j0),
        unary!(j1),
        unary!(log1p),
        unary!(tgamma),
        unary!(y0),
        unary!(y1),
        ("remainder", "ddd", |_, a| Ok(double(libm::remainder(number(a[0]), number(a[1]))))),
        ("hypot", "ddd", |_, a| Ok(double(libm::hypot(number(a[0]), number(a[1]))))),
        ("hypotf", "fff", |_, a| Ok(float(libm::hypotf(single(a[0]), single(a[1]))))),
        ("cbrtf", "ff", |_, a| Ok(float(libm::cbrtf(single(a[0]))))),
        ("jn", "did", |m, a| bessel(m, libm::jn, a)),
        ("yn", "did", |m, a| bessel(m, libm::yn, a)),
        ("lgamma_r", "ddp", |m, a| {
            let (value, sign) = libm::lgamma_r(number(a[0]));
            m.store_scalar(a[1], 4, int(sign.into())).map(|()| double(value))
        }),
    ];
}

fn single(word: Word) -> f32 {
    f32::from_bits(word.bits as u32)
}

fn number(word: Word) -> f64 {
    f64::from_bits(word.bits)
}

/// A Bessel function, whose recurrence takes a step for each order.
fn bessel<'a>(
    machine: &mut Machine<'a, impl Environment<'a>>,
    of: fn(i32, f64) -> f64,
    args: &[Word],
) -> Step<Word> {
    let order = args[0].bits as i32;
    machine.spend(order.unsigned_abs().into())?;
    Ok(double(of(order, number(args[1]))))
}
