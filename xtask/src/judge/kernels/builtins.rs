//! OpenCL's builtins give what PoCL or Oclgrind gives, within the specification's error bounds.
//!
//! Each peer gets some edge cases wrong, so a value must match one of the two. A sample has no
//! PoCL, and only compares native code with the interpreter.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use super::calls::{
    CROSS, FAST_GEOMETRY, FLOATS, GEOMETRY, INTEGERS, NARROW, PICKS, SHUFFLES, SINGLES,
    WIDE_FLOATS, WORDS,
};
use super::launch::{Arg, Lab, Launch, Runner};
use super::numbers::{EDGES, SCALARS, Scalar, random};
use crate::judge::Scope;
use crate::parallel;

/// The number of values in each input: all pairs of edge values, and then random ones.
const COUNT: usize = EDGES * EDGES + 720;
const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];

/// One expression, whose values go to a row of the output.
struct Case {
    text: String,
    result: Scalar,
    ulps: u64,
    /// The suffix of `vstore_half`, if that stores the value.
    half_mode: Option<&'static str>,
}

/// A kernel that applies the builtins for one type.
#[derive(Clone, Copy)]
struct Suite {
    scalar: Scalar,
    width: usize,
}

const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

impl Suite {
    fn lanes(self) -> String {
        if self.width == 1 { String::new() } else { self.width.to_string() }
    }

    fn name(self) -> String {
        self.scalar.name.to_owned() + &self.lanes()
    }

    fn cases(self) -> Vec<Case> {
        let Self { scalar, width } = self;
        let (is_float, is_half, bytes) = (scalar.is_float(), scalar.name == "half", scalar.bytes);
        let tables = [
            (FLOATS, is_float),
            (WIDE_FLOATS, is_float && !is_half),
            (SINGLES, scalar.name == "float"),
            (GEOMETRY, is_float && width <= 4),
            (CROSS, is_float && matches!(width, 3 | 4)),
            (FAST_GEOMETRY, scalar.name == "float" && width <= 4),
            (INTEGERS, !is_float),
            (NARROW, !is_float && bytes < 8),
            (WORDS, !is_float && bytes == 4),
            (PICKS, !is_half),
            (SHUFFLES, !is_half && width > 1 && width != 3),
        ];
        let mut cases = Vec::new();
        for &(names, call, ty, ulps) in
            tables.iter().filter(|table| table.1).flat_map(|table| table.0)
        {
            let result = match ty {
                "U" => Scalar::of('u', bytes),
                "W" => Scalar::of(scalar.kind, 2 * bytes),
                "R" => Scalar::of('i', if width == 1 { 4 } else { bytes }),
                other => Scalar::named(other),
            };
            let (result, ulps) =
                (result.unwrap_or(scalar), if is_half { ulps.min(1) } else { ulps });
            let half_mode = (result.name == "half").then_some("");
            let case = |name| Case { text: call.replace('@', name), result, ulps, half_mode };
            cases.extend(names.split_whitespace().map(case));
        }
        cases.extend(self.conversions());
        cases
    }

    fn conversions(self) -> Vec<Case> {
        let (from, lanes, mut cases) = (self.scalar, self.lanes(), Vec::new());
        for (result, mode) in
            SCALARS.into_iter().flat_map(|result| MODES.map(|mode| (result, mode)))
        {
            let convert = format!("convert_{}{lanes}", result.name);
            let mut add = |text, half_mode| cases.push(Case { text, result, ulps: 0, half_mode });
            match (from.is_float(), result.name) {
                (true, "half") if from.bytes > 2 => add("x".to_owned(), Some(mode)),
                (_, "half") => {}
                _ if result.is_float() => add(format!("{convert}{mode}(x)"), None),
                (true, _) => {
                    add(format!("{convert}_sat{mode}(x)"), None);
                    add(format!("{convert}{mode}(a)"), None);
                }
                (false, _) if mode.is_empty() => {
                    add(format!("{convert}_sat(x)"), None);
                    add(format!("{convert}(x)"), None);
                }
                (false, _) => {}
            }
        }
        cases
    }

    fn source(self, cases: &[Case]) -> Result<String> {
        let (lanes, scalar) = (self.lanes(), self.scalar.name);
        let integer = |kind| Scalar::of(kind, self.scalar.bytes).map_or("", |scalar| scalar.name);
        let (signed, unsigned) = (integer('i'), integer('u'));
        let load = |ty: &str, row: usize| {
            let address = format!("(global {ty} *)(in + {})", row * COUNT);
            match (ty, self.width) {
                ("half", _) => format!("FROM_FLOAT(vload_half{lanes}(id, {address}))"),
                (_, 1) => format!("({address})[id]"),
                _ => format!("vload{lanes}(id, {address})"),
            }
        };
        let peers = if scalar == "half" { "float" } else { scalar };
        let mut text = format!(
            "#ifdef PEER
             typedef {peers}{lanes} T; typedef {peers} S;
             #define FROM_FLOAT
             #define TO_FLOAT
             #else
             #pragma OPENCL EXTENSION cl_khr_fp16 : enable
             typedef {scalar}{lanes} T; typedef {scalar} S;
             #define FROM_FLOAT convert_half{lanes}
             #define TO_FLOAT convert_float{lanes}
             #endif
             #define AS(type, value) AS_##type(value)
             #define AS_I as_{signed}{lanes}
             #define AS_U as_{unsigned}{lanes}
             kernel void k(global ulong *in, global ulong *out) {{
             size_t id = get_global_id(0);
             T t; int{lanes} i, n = {};\n",
            load("int", 6)
        );
        for (row, name) in ["x", "y", "z", "a", "b", "c"].iter().enumerate() {
            writeln!(text, "T {name} = {};", load(scalar, row))?;
        }
        for (row, Case { text: value, result, half_mode, .. }) in cases.iter().enumerate() {
            let address = format!("(global {} *)(out + {})", result.name, row * COUNT);
            let widen = if scalar == "half" { "TO_FLOAT" } else { "" };
            match half_mode {
                Some(mode) => {
                    writeln!(text, "vstore_half{lanes}{mode}({widen}({value}), id, {address});")
                }
                None if self.width == 1 => writeln!(text, "({address})[id] = {value};"),
                None => writeln!(text, "vstore{lanes}({value}, id, {address});"),
            }?;
        }
        Ok(text + "}\n")
    }

    /// The values of `x`, `y`, `z`, `a`, `b`, `c` and `n`.
    fn inputs(self) -> Vec<Vec<u8>> {
        let (scalar, edges) = (self.scalar, self.scalar.edges());
        let any = |seed, edge: fn(usize) -> usize| {
            let value = |(index, bits): (usize, u64)| match index % 3 {
                _ if index < EDGES * EDGES => edges[edge(index) % EDGES],
                0 => scalar.quiet(bits),
                _ if !scalar.is_float() => (bits as i64 >> (bits % 64)) as u64,
                1 => scalar.encode(bits as i64 as f64 / 2f64.powi(62)),
                _ => scalar.encode(bits as i64 as f64 / 2f64.powi(56)),
            };
            scalar.pack(random(seed).take(COUNT).enumerate().map(value))
        };
        let eighths = |seed| {
            scalar.pack(
                random(seed).take(COUNT).map(|bits| scalar.encode((bits % 32 + 1) as f64 / 8.0)),
            )
        };
        let exponent =
            |bits: u64| (bits as i64 >> [62, 61, 59, 55, 52, 32][bits as usize % 6]) as u64;
        let exponents =
            random(6).take(COUNT).flat_map(|bits| (exponent(bits) as u32).to_le_bytes());
        let edgy = [any(0, |at| at), any(1, |at| at / EDGES), any(2, |at| at * 7 + at / EDGES * 5)];
        edgy.into_iter().chain([3, 4, 5].map(eighths)).chain([exponents.collect()]).collect()
    }

    /// The number of values that were compared, and a line for each case with a wrong one.
    fn check(self, lab: &Lab, pocl: Option<&Path>) -> Result<(usize, Vec<String>)> {
        let (cases, inputs) = (self.cases(), self.inputs());
        let source = lab.file(&format!("{}.cl", self.name()));
        std::fs::write(&source, self.source(&cases)?)?;
        let module = lab.compile(&source, &["-O1"])?;
        // One CPU calls libm and the support library where the other has instructions.
        let cpu = if self.width % 2 == 1 { "-w" } else { "-march=native" };
        let library = lab.library(&module, &["-O2", cpu])?;
        let padded = inputs
            .iter()
            .flat_map(|row| row.iter().copied().chain([0].repeat(8 * COUNT - row.len())));
        let args =
            vec![Arg::Buffer(padded.collect()), Arg::Buffer(vec![0; 8 * COUNT * cases.len()])];
        let launch = Launch::new("k", &[COUNT / self.width], &[1], args);
        let run = |runner| Ok::<_, anyhow::Error>(lab.run(runner, &launch)?.buffers.remove(1));
        let ours = [run(Runner::Native(&library))?, run(Runner::Interpreter(&module))?];
        let peers = match pocl {
            Some(vendors) => {
                vec![run(Runner::Pocl(&source, vendors))?, run(Runner::Oclgrind(&source))?]
            }
            None => vec![ours[0].clone()],
        };
        let mut wrong = Vec::new();
        for (row, case) in cases.iter().enumerate() {
            let at = |output: &Vec<u8>, index: usize| {
                let start = 8 * COUNT * row + index * case.result.bytes;
                case.result.unpack(&output[start..]).next().unwrap_or_default()
            };
            let is_right = |index: usize| {
                let matches = |our| {
                    peers
                        .iter()
                        .any(|peer| case.result.agree(at(our, index), at(peer, index), case.ulps))
                };
                ours.iter().all(matches)
            };
            let failing: Vec<usize> = (0..COUNT).filter(|&index| !is_right(index)).collect();
            if let Some(&index) = failing.first() {
                let [x, y, z] = [0, 1, 2]
                    .map(|row| self.scalar.unpack(&inputs[row]).nth(index).unwrap_or_default());
                let found: Vec<u64> =
                    ours.iter().chain(&peers).map(|output| at(output, index)).collect();
                let (name, text, count) = (self.name(), &case.text, failing.len());
                wrong.push(format!("{name} {text}: {count} wrong; #{index}, x={x:x} y={y:x} z={z:x}: native, interpreted and peers give {found:x?}"));
            }
        }
        Ok((cases.len() * COUNT, wrong))
    }
}

pub fn judge(scope: Scope) -> Result<()> {
    let lab = Lab::new()?;
    let pocl = (scope == Scope::Whole).then(crate::corpus::pocl).transpose()?;
    let suites = SCALARS.into_iter().flat_map(|scalar| WIDTHS.map(|width| Suite { scalar, width }));
    let mut suites: Vec<Suite> = suites.collect();
    suites.retain(|suite| scope == Scope::Whole || ["float", "short3"].contains(&&*suite.name()));
    let (mut compared, mut failed) = (0, 0);
    for result in parallel::map(&suites, |suite| suite.check(&lab, pocl.as_deref())) {
        let (count, wrong) = result.unwrap_or_else(|error| (0, vec![format!("{error:#}")]));
        wrong.iter().for_each(|line| println!("{line}"));
        (compared, failed) = (compared + count, failed + wrong.len());
    }
    println!(
        "{compared} values of {} calls on {} types were compared",
        compared / COUNT,
        suites.len()
    );
    ensure!(failed == 0, "{failed} calls give wrong values");
    Ok(())
}
