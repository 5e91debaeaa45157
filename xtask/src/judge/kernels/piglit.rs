//! Reads the launches and the expected values in the comment of a piglit program.

use anyhow::{Context, Result, bail, ensure};

use super::launch::{Arg, Launch, Outcome};
use super::numbers::Scalar;

pub struct Test {
    pub name: String,
    pub launch: Launch,
    expected: Vec<Values>,
}

/// An `arg_in` or an `arg_out`.
struct Values {
    index: usize,
    scalar: Scalar,
    lanes: usize,
    is_buffer: bool,
    /// The number of scalars in memory, with the padding of vectors of three.
    count: usize,
    /// One for each lane of each element, unless the buffer is `NULL`.
    bits: Option<Vec<u64>>,
    tolerance: Tolerance,
}

#[derive(Clone, Copy)]
enum Tolerance {
    Ulps(u64),
    Absolute(f64),
}

/// The tests of the program `source`. `module` is its IR, which tells local buffers from others.
pub fn tests(source: &str, module: &str) -> Result<Vec<Test>> {
    let comment = source.split_once("/*!").and_then(|(_, rest)| rest.split_once("!*/"));
    let lines = comment.context("no comment with tests")?.0.lines();
    let text: Vec<&str> = lines.map(|line| line.split('#').next().unwrap_or(line).trim()).collect();
    let text = text.join("\n").replace("\\\n", " ");
    let mut sections = text.split("[test]").map(|section| {
        let pairs = section.lines().filter_map(|line| line.split_once(':'));
        pairs.map(|(key, value)| (key.trim(), value.trim())).collect::<Vec<_>>()
    });
    let defaults = sections.next().unwrap_or_default();
    sections.map(|own| test(&[&defaults[..], &own].concat(), module)).collect()
}

fn test(settings: &[(&str, &str)], module: &str) -> Result<Test> {
    let setting = |key| settings.iter().rfind(|pair| pair.0 == key).map(|pair| pair.1);
    let dimensions = setting("dimensions").unwrap_or("1").parse()?;
    let sizes = |key, default| -> Result<Vec<usize>> {
        let words = setting(key).unwrap_or(default).split_whitespace().take(dimensions);
        Ok(words.map(str::parse).collect::<Result<_, _>>()?)
    };
    let (global, local) = (sizes("global_size", "1 1 1")?, sizes("local_size", "1 1 1")?);
    let groups: Vec<usize> =
        global.iter().zip(&local).map(|(global, local)| global / local).collect();
    let kernel = setting("kernel_name").context("no kernel is named")?;
    let all = |key: &str| -> Result<Vec<Values>> {
        settings.iter().filter(|pair| pair.0 == key).map(|pair| Values::parse(pair.1)).collect()
    };
    let (inputs, expected) = (all("arg_in")?, all("arg_out")?);
    let mut args = Vec::new();
    for (index, is_local) in local_parameters(module, kernel)?.into_iter().enumerate() {
        let at = |values: &&Values| values.index == index;
        args.push(match (inputs.iter().rfind(at), expected.iter().rfind(at)) {
            (Some(input), _) if is_local => Arg::Local(input.count * input.scalar.bytes),
            (Some(input), _) => input.argument(),
            (None, Some(output)) => Arg::Buffer(vec![0xa5; output.count * output.scalar.bytes]),
            (None, None) => bail!("argument {index} of {kernel} has no value"),
        });
    }
    let offset = sizes("global_offset", "0 0 0")?;
    let launch = Launch { offset, ..Launch::new(kernel, &groups, &local, args) };
    Ok(Test { name: setting("name").unwrap_or(kernel).to_owned(), launch, expected })
}

/// For each parameter of `kernel`, whether it points to local memory.
fn local_parameters(module: &str, kernel: &str) -> Result<Vec<bool>> {
    let start = format!(" spir_kernel void @{kernel}(");
    let header = module.split_once(&start).with_context(|| format!("no kernel {kernel}"))?.1;
    let mut depth = 1;
    let nest = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        (depth > 0).then_some(if character == ',' && depth > 1 { ' ' } else { character })
    };
    let params: String = header.chars().map_while(nest).collect();
    Ok(params.split_terminator(',').map(|param| param.contains("addrspace(3)")).collect())
}

fn number(scalar: Scalar, word: &str) -> Result<u64> {
    let lower = word.to_ascii_lowercase();
    let (sign, size) = lower.strip_prefix('-').map_or((1, &lower[..]), |size| (-1, size));
    let Some(hex) = size.strip_prefix("0x") else {
        return Ok(if scalar.is_float() {
            scalar.encode(lower.parse()?)
        } else {
            lower.parse::<i128>()? as u64
        });
    };
    if !scalar.is_float() {
        return Ok((i128::from(sign) * i128::from_str_radix(hex, 16)?) as u64);
    }
    let (digits, exponent) = hex.split_once('p').unwrap_or((hex, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16)? as f64;
    let scale = f64::from(exponent.parse::<i32>()? - 4 * fraction.len() as i32).exp2();
    Ok(scalar.encode(f64::from(sign) * digits * scale))
}

impl Values {
    /// `INDEX [buffer] TYPE[[LENGTH]] (NULL | [repeat] VALUE...) [tolerance NUMBER [ulp]]`
    fn parse(text: &str) -> Result<Self> {
        let (text, tolerance) = text.split_once("tolerance").unwrap_or((text, "0 ulp"));
        let tolerance = match tolerance.trim().strip_suffix("ulp") {
            Some(ulps) => Tolerance::Ulps(ulps.trim().parse()?),
            // piglit counts a whole number as ulps, too.
            None => tolerance
                .trim()
                .parse()
                .map(Tolerance::Ulps)
                .or(tolerance.trim().parse().map(Tolerance::Absolute))?,
        };
        let mut words = text.split_whitespace().peekable();
        let index = words.next().context("no index")?.parse()?;
        let is_buffer = words.next_if_eq(&"buffer").is_some();
        let ty = words.next().context("no type")?;
        let (ty, length) = ty.trim_end_matches(']').split_once('[').unwrap_or((ty, "1"));
        let name = ty.trim_end_matches(|last: char| last.is_ascii_digit());
        let scalar = Scalar::named(name).with_context(|| format!("the type {ty}"))?;
        let (lanes, length) =
            (ty[name.len()..].parse().unwrap_or(1usize), length.parse::<usize>()?);
        let bits = if words.next_if_eq(&"NULL").is_some() {
            None
        } else {
            words.next_if_eq(&"repeat");
            let listed = words
                .map(|word| number(scalar, word).with_context(|| format!("the number {word}")));
            Some(
                listed
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .cycle()
                    .take(lanes * length)
                    .collect(),
            )
        };
        let count = lanes.next_power_of_two() * length;
        Ok(Self { index, scalar, lanes, is_buffer, count, bits, tolerance })
    }

    /// Where the `nth` lane of all is in memory.
    fn place(&self, nth: usize) -> usize {
        nth / self.lanes * self.lanes.next_power_of_two() + nth % self.lanes
    }

    fn float(&self, bits: u64) -> f64 {
        if self.scalar.bytes == 4 {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        }
    }

    fn argument(&self) -> Arg {
        let mut memory = vec![0; self.count];
        for (nth, &bits) in self.bits.iter().flatten().enumerate() {
            memory[self.place(nth)] = bits;
        }
        let bytes = self.scalar.pack(memory);
        if self.is_buffer {
            return Arg::Buffer(bytes);
        }
        let is_float = self.scalar.is_float();
        let spell =
            |bits| if is_float { format!("{:?}", self.float(bits)) } else { format!("{bits}") };
        let lanes: Vec<String> = self.scalar.unpack(&bytes).take(self.lanes).map(spell).collect();
        let shape = if self.lanes > 1 { format!("x{}", self.lanes) } else { String::new() };
        let kind = if is_float { 'f' } else { 'u' };
        Arg::Value(bytes, format!("{kind}{}{shape}={}", 8 * self.scalar.bytes, lanes.join(",")))
    }

    fn admits(&self, wanted: u64, found: u64) -> bool {
        let distance = || (self.float(wanted) - self.float(found)).abs();
        match self.tolerance {
            _ if !self.scalar.is_float() => wanted == found,
            // piglit compares numbers, so a zero may have either sign.
            Tolerance::Ulps(ulps) => self.scalar.agree(wanted, found, ulps) || distance() == 0.0,
            Tolerance::Absolute(limit) => {
                self.scalar.agree(wanted, found, 0) || distance() <= limit
            }
        }
    }
}

impl Test {
    pub fn check(&self, outcome: &Outcome) -> Result<()> {
        for values in &self.expected {
            let found: Vec<u64> = values.scalar.unpack(&outcome.buffers[values.index]).collect();
            let wanted = values.scalar.pack(values.bits.iter().flatten().copied());
            for (nth, wanted) in values.scalar.unpack(&wanted).enumerate() {
                let (index, found) = (values.index, found[values.place(nth)]);
                ensure!(
                    values.admits(wanted, found),
                    "value {nth} of argument {index} is {found:#x}, not {wanted:#x}"
                );
            }
        }
        Ok(())
    }
}
