//! The elementary functions that are plain arithmetic keep their bounds, with and without fused
//! multiply-add. The reference is the C library's function of doubles.

use std::f64::consts::FRAC_PI_2;
use std::fmt::Write;

use anyhow::{Result, ensure};

use super::launch::{Arg, Lab, Launch, Runner};
use crate::judge::Scope;

const GROUP: usize = 64;

/// A name, the number of arguments, the reference, and the most ulps for `float` and for `double`.
/// The latter is from the reference, which is itself rounded. No bound is above OpenCL's.
type Row = (&'static str, usize, fn(f64, f64) -> f64, f64, Option<f64>);

#[rustfmt::skip]
const ROWS: [Row; 19] = [
    ("exp", 1, |x, _| x.exp(), 1.5, Some(1.0)),
    ("exp2", 1, |x, _| x.exp2(), 1.5, Some(1.0)),
    ("exp10", 1, |x, _| 10f64.powf(x), 2.0, None),
    ("expm1", 1, |x, _| x.exp_m1(), 1.0, None),
    ("log", 1, |x, _| x.ln(), 1.0, Some(1.0)),
    ("log2", 1, |x, _| x.log2(), 1.0, Some(2.0)),
    ("log10", 1, |x, _| x.log10(), 1.0, None),
    ("log1p", 1, |x, _| x.ln_1p(), 1.0, None),
    ("pow", 2, f64::powf, 1.0, None),
    ("sin", 1, |x, _| x.sin(), 2.0, Some(2.0)),
    ("cos", 1, |x, _| x.cos(), 2.0, Some(2.0)),
    ("tan", 1, |x, _| x.tan(), 2.0, None),
    ("asin", 1, |x, _| x.asin(), 1.0, None),
    ("acos", 1, |x, _| x.acos(), 1.0, None),
    ("atan", 1, |x, _| x.atan(), 1.0, None),
    ("atan2", 2, f64::atan2, 1.0, None),
    ("sinh", 1, |x, _| x.sinh(), 1.0, None),
    ("cosh", 1, |x, _| x.cosh(), 1.0, None),
    ("tanh", 1, |x, _| x.tanh(), 1.0, None),
];

#[rustfmt::skip]
const EDGES: [f64; 16] = [
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0, 1e-40, 1e-310, 3e38,
    f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Float,
    Double,
}

impl Type {
    fn name(self) -> &'static str {
        if self == Self::Float { "float" } else { "double" }
    }

    fn round(self, x: f64) -> f64 {
        if self == Self::Float { f64::from(x as f32) } else { x }
    }

    fn buffer(self, values: impl Iterator<Item = f64>) -> Arg {
        Arg::Buffer(match self {
            Self::Float => values.flat_map(|it| (it as f32).to_le_bytes()).collect(),
            Self::Double => values.flat_map(f64::to_le_bytes).collect(),
        })
    }

    fn values(self, bytes: &[u8]) -> Vec<f64> {
        match self {
            Self::Float => {
                bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it).into()).collect()
            }
            Self::Double => bytes.as_chunks().0.iter().map(|&it| f64::from_le_bytes(it)).collect(),
        }
    }

    /// The error of `found` in units of the last place. A NaN, an infinity or a sign must be right.
    fn error(self, found: f64, right: f64) -> f64 {
        if right.is_nan() || found.is_nan() || found.is_sign_negative() != right.is_sign_negative()
        {
            return if right.is_nan() && found.is_nan() { 0.0 } else { f64::INFINITY };
        }
        let (bits, least) = if self == Self::Float { (23, -126.0) } else { (52, -1022.0) };
        let unit = 2f64.powi(right.abs().log2().floor().max(least) as i32);
        if found == self.round(right) && found.is_infinite() {
            0.0
        } else {
            (found - right).abs() / unit * 2f64.powi(bits)
        }
    }

    /// All pairs of edge values, and then any bits, moderate numbers, and those near 1 or a right angle.
    fn input(self, number: usize, second: bool) -> f64 {
        if number < EDGES.len() * EDGES.len() {
            return self
                .round(EDGES[if second { number / EDGES.len() } else { number % EDGES.len() }]);
        }
        let mix = |bits: u64| (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = mix(mix(2 * number as u64 + u64::from(second)));
        let unit = (bits as i64) as f64 / 2f64.powi(63);
        self.round(match (if second { number / 8 } else { number }) % 8 {
            0 if self == Self::Float => f32::from_bits((bits >> 32) as u32).into(),
            0 => f64::from_bits(bits),
            1 => unit,
            2 => unit * 8.0,
            3 => unit * 110.0,
            4 => unit * 1100.0,
            5 => (unit * 20.0).round(),
            6 => 1.0 + unit.powi(9),
            _ => (unit.powi(3) * 800_000.0).round() * FRAC_PI_2,
        })
    }
}

pub fn bounds(scope: Scope) -> Result<()> {
    let (lab, count) = (Lab::new()?, if scope == Scope::Sample { 1 << 13 } else { 1 << 21 });
    let (mut source, mut cases) = (String::new(), Vec::new());
    for row @ (name, arguments, _, float, double) in ROWS {
        for (ty, bound) in
            [(Type::Float, float)].into_iter().chain(double.map(|it| (Type::Double, it)))
        {
            let (t, arguments) = (ty.name(), ["x[i]", "y[i]"][..arguments].join(", "));
            let parameters = format!("global {t} *x, global {t} *y, global {t} *z");
            writeln!(
                source,
                "kernel void {name}_{t}({parameters}) {{ size_t i = get_global_id(0); z[i] = {name}({arguments}); }}"
            )?;
            cases.push((row, ty, bound));
        }
    }
    std::fs::write(lab.file("elementary.cl"), source)?;
    let module = lab.compile(&lab.file("elementary.cl"), &["-O2"])?;
    let converted = lab.convert(&module, &format!("workgroup<local-size={GROUP}>"))?;
    let mut worst = vec![0f64; cases.len()];
    for flags in [&["-O2", "-march=native"][..], &["-O2"]] {
        let library = lab.link(&converted, flags)?;
        for (&((name, _, reference, ..), ty, bound), worst) in cases.iter().zip(&mut worst) {
            let buffers = [false, true, true]
                .map(|second| ty.buffer((0..count).map(|it| ty.input(it, second))));
            let launch = Launch::new(
                &format!("{name}_{}", ty.name()),
                &[count / GROUP],
                &[GROUP],
                buffers.into(),
            );
            let buffers = lab.run(Runner::Native(&library), &launch)?.buffers;
            let [x, y, z] = [0, 1, 2].map(|index| ty.values(&buffers[index]));
            for ((x, y), found) in x.into_iter().zip(y).zip(z) {
                let (right, t) = (reference(x, y), ty.name());
                let error = ty.error(found, right);
                ensure!(
                    error <= bound,
                    "{name} of the {t}s {x:e} and {y:e} is {found:e}, {error} ulps from {right:e}"
                );
                *worst = worst.max(error);
            }
        }
    }
    let each = cases
        .iter()
        .zip(worst)
        .map(|((row, ty, _), worst)| format!("{} {} {worst:.2}", row.0, ty.name()));
    println!("The most ulps in {count} inputs each: {}", each.collect::<Vec<_>>().join(", "));
    Ok(())
}
