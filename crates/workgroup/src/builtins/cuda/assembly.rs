//! Inline PTX, as far as CUDA's `cuda_fp16.h` and `cuda_bf16.h` use it: straight-line float
//! arithmetic, with the moves, comparisons, bit operations and accesses around it.

use passwright_core::FloatPredicate;
use passwright_ir::{CastOp, Op, Ordering, Type};

use super::arithmetic::{Format, Modifiers};
use super::nvvm::shuffle;
use crate::builtins::emit::{BOOL, Code, F16, F32, F64, I32, Ty, U32, Val};

/// Registers are found by a linear search. The longest text in CUDA's headers has about 3,000 bytes.
const LONGEST_TEXT: usize = 16 << 10;

struct Registers<'a, 't> {
    code: &'a Code<'a>,
    /// `$0`, `$1` and so on.
    operands: Vec<Option<Val<'a>>>,
    /// What `.reg` has declared, the innermost last.
    declared: Vec<(&'t str, Option<Val<'a>>)>,
}

/// Emits `template`, unless it holds something that is not supported.
pub fn expand<'a>(
    code: &'a Code<'a>,
    template: &str,
    constraints: &str,
    args: &[Val<'a>],
) -> Option<Val<'a>> {
    let outputs = output_types(code);
    let mut operands = vec![None; outputs.len()];
    let inputs = constraints.split(',').filter(|constraint| !constraint.starts_with(['=', '~']));
    for (constraint, &arg) in inputs.zip(args) {
        if let Ok(tied) = constraint.parse::<usize>() {
            *operands.get_mut(tied)? = Some(arg);
        }
        operands.push(Some(arg));
    }
    let mut registers = Registers { code, operands, declared: Vec::new() };
    registers.run(Some(template).filter(|text| text.len() <= LONGEST_TEXT)?)?;
    let results =
        outputs.iter().zip(registers.operands).map(|(&ty, value)| Some(resize(value?, ty)));
    Some(match &results.collect::<Option<Vec<_>>>()?[..] {
        [] => code.nothing(),
        &[only] => only,
        several => code.members(several),
    })
}

fn output_types(code: &Code<'_>) -> Vec<Ty> {
    let (cx, result) = (code.cx(), code.ir(code.result));
    match cx.as_struct(result) {
        Some(several) => several.fields().iter().map(|&field| Ty::of(&cx, field)).collect(),
        None if result == Type::VOID => Vec::new(),
        None => vec![code.result],
    }
}

/// The integer that has as many bits as all lanes of `ty`.
fn word(ty: Ty) -> Ty {
    U32.with_bits(ty.bits * ty.lanes)
}

/// The bits of a register as a `ty`, which may be narrower or wider.
fn resize(value: Val<'_>, ty: Ty) -> Val<'_> {
    if value.ty.is_int() && value.ty.lanes == 1 { value.to(word(ty)) } else { value }.view(ty)
}

fn format(name: &str) -> Option<Format> {
    let (lane, lanes) = name.strip_suffix("x2").map_or((name, 1), |lane| (lane, 2));
    let format = match lane {
        "pred" => BOOL.into(),
        "f16" => F16.into(),
        "bf16" => Format::BFLOAT,
        "f32" => F32.into(),
        "f64" => F64.into(),
        _ => {
            let bits = lane.strip_prefix(['b', 'u', 's'])?.parse().ok();
            let sign = if lane.starts_with('s') { I32 } else { U32 };
            sign.with_bits(bits.filter(|bits| [8, 16, 32, 64].contains(bits))?).into()
        }
    };
    Some(Format { ty: format.ty.times(lanes), ..format })
}

/// Splits at the commas that are outside braces.
fn split_operands(text: &str) -> Vec<&str> {
    let mut in_braces = false;
    let is_separator = |character| {
        in_braces = (in_braces || character == '{') && character != '}';
        character == ',' && !in_braces
    };
    text.split(is_separator).map(str::trim).collect()
}

/// The operands in `{a, b}`.
fn halves(operand: &str) -> Option<(&str, &str)> {
    let (low, high) = operand.strip_prefix('{')?.strip_suffix('}')?.split_once(',')?;
    Some((low.trim(), high.trim())).filter(|_| !low.contains('{') && !high.contains('{'))
}

fn compare<'a>(name: &str, a: Val<'a>, b: Val<'a>) -> Option<Val<'a>> {
    let keyword = match name.strip_suffix('u') {
        _ if name == "num" => "ord".to_owned(),
        _ if name == "nan" => "uno".to_owned(),
        Some(unordered) => format!("u{unordered}"),
        None => format!("o{name}"),
    };
    let predicate = FloatPredicate::from_keyword(keyword.as_bytes())?;
    a.ty.is_float().then(|| a.compare(b, Op::FCmp(predicate)))
}

impl<'a, 't> Registers<'a, 't> {
    fn run(&mut self, text: &'t str) -> Option<()> {
        let mut scopes = Vec::new();
        for mut statement in text.split(';').map(str::trim) {
            while let Some(rest) = statement.strip_prefix(['{', '}']) {
                if statement.starts_with('{') {
                    scopes.push(self.declared.len());
                } else {
                    self.declared.truncate(scopes.pop()?);
                }
                statement = rest.trim_start();
            }
            if let Some(declaration) = statement.strip_prefix(".reg") {
                let (_, names) = declaration.trim_start().split_once(char::is_whitespace)?;
                self.declared.extend(names.split(',').map(|name| (name.trim(), None)));
            } else if !statement.is_empty() {
                let (opcode, operands) = statement.split_once(char::is_whitespace)?;
                self.execute(&opcode.split('.').collect::<Vec<_>>(), &split_operands(operands))?;
            }
        }
        Some(())
    }

    fn register(&mut self, name: &str) -> Option<&mut Option<Val<'a>>> {
        match name.strip_prefix('$').and_then(|number| number.parse::<usize>().ok()) {
            Some(number) => self.operands.get_mut(number),
            None => {
                self.declared.iter_mut().rfind(|(other, _)| *other == name).map(|(_, value)| value)
            }
        }
    }

    fn read(&mut self, operand: &str, ty: Ty) -> Option<Val<'a>> {
        let code = self.code;
        if let Some((low, high)) = halves(operand).filter(|_| word(ty).bits >= 16) {
            let half = U32.with_bits(word(ty).bits / 2);
            let [low, high] = [self.read(low, half)?, self.read(high, half)?].map(Val::doubled);
            return Some((low | (high << i64::from(half.bits))).view(ty));
        }
        if let Some(&mut value) = self.register(operand) {
            return Some(resize(value?, ty));
        }
        let literal = operand.trim_end_matches('U');
        let bits = match literal.split_at_checked(2) {
            _ if operand == "WARP_SZ" => return Some(resize(code.warp_size(), ty)),
            Some(("0x" | "0X" | "0f" | "0F" | "0d" | "0D", digits)) => {
                u64::from_str_radix(digits, 16).ok()? as i64
            }
            _ if ty.is_float() => return Some(code.float(ty, literal.parse().ok()?)),
            _ => literal.parse().ok()?,
        };
        Some(code.int(word(ty), bits).view(ty))
    }

    fn write(&mut self, operand: &str, value: Val<'a>) -> Option<()> {
        if let Some((low, high)) = halves(operand).filter(|_| word(value.ty).bits >= 16) {
            let bits = value.view(word(value.ty));
            let half = U32.with_bits(bits.ty.bits / 2);
            self.write(low, bits.to(half))?;
            return self.write(high, (bits >> i64::from(half.bits)).to(half));
        }
        self.register(operand).map(|register| *register = Some(value))
    }

    /// The pointer in `[a]`.
    fn address(&mut self, operand: &str) -> Option<Val<'a>> {
        let value = (*self.register(operand.strip_prefix('[')?.strip_suffix(']')?.trim())?)?;
        let pointer = Ty::of(&self.code.cx(), Type::PTR);
        Some(if value.is_pointer() { value } else { value.cast(CastOp::IntToPtr, pointer) })
    }

    fn number(&mut self, operand: &str, format: Format, modifiers: Modifiers) -> Option<Val<'a>> {
        Some(modifiers.operand(self.read(operand, format.ty)?, format))
    }

    fn execute(&mut self, opcode: &[&str], operands: &[&str]) -> Option<()> {
        let ((last, opcode), (target, sources)) = (opcode.split_last()?, operands.split_first()?);
        let format = format(last)?;
        if let (["st", "global", ..], [source]) = (opcode, sources) {
            self.address(target)?.store(self.read(source, format.ty)?);
            return Some(());
        }
        let value = self.evaluate(opcode, format, sources)?;
        self.write(target, value)
    }

    /// The result of an instruction whose last type is `of`.
    fn evaluate(&mut self, opcode: &[&str], of: Format, sources: &[&str]) -> Option<Val<'a>> {
        let ty = of.ty;
        Some(match (opcode, sources) {
            (["mov"], [a]) => self.read(a, ty)?,
            (["not"], [a]) => !self.read(a, ty)?,
            (["and"], [a, b]) => self.read(a, ty)? & self.read(b, ty)?,
            (["or"], [a, b]) => self.read(a, ty)? | self.read(b, ty)?,
            (["xor"], [a, b]) => self.read(a, ty)? ^ self.read(b, ty)?,
            ([name @ ("shl" | "shr")], [a, by]) if !ty.is_signed() => {
                let (a, by) = (self.read(a, ty)?, self.read(by, U32)?);
                let shifted = if *name == "shl" { a << by.to(ty) } else { a >> by.to(ty) };
                shifted.except(by.ge(i64::from(ty.bits)), 0)
            }
            (["selp"], [a, b, truth]) => {
                self.read(truth, BOOL)?.pick(self.read(a, ty)?, self.read(b, ty)?)
            }
            (["setp", name, rest @ ..], [a, b]) if ty.lanes == 1 => {
                self.comparison(name, rest, of, [a, b])?
            }
            (["set", name, rest @ .., to], [a, b]) => {
                let (holds, to) = (self.comparison(name, rest, of, [a, b])?, format(to)?);
                if to.is_float() {
                    Modifiers::default().convert(holds.to(F32), to)
                } else {
                    holds.signed().to(I32.with_bits(to.ty.bits / ty.lanes))
                }
            }
            (["cvt", rest @ .., to], _) => {
                let (modifiers, to) = (Modifiers::parse(rest)?, format(to)?);
                // Two sources make a pair, whose upper half comes first.
                let lanes = sources.iter().rev().map(|source| self.number(source, of, modifiers));
                let lanes = lanes
                    .collect::<Option<Vec<_>>>()
                    .filter(|lanes| matches!(lanes.len(), 1 | 2))?;
                (of.is_float() || to.is_float())
                    .then(|| modifiers.convert(self.code.vector(&lanes), to))?
            }
            (["ld", "global", ..], [address]) => self.address(address)?.load(ty),
            (["atom", "add", "noftz"], [address, b]) => {
                add_atomically(self.address(address)?, self.read(b, ty)?, of)?
            }
            (["shfl", "sync", mode @ ("idx" | "up" | "down" | "bfly")], [x, by, limits, mask]) => {
                let [x, by, limits, mask] =
                    [x, by, limits, mask].map(|source| self.read(source, I32));
                shuffle(mode, mask?, x?, by?, limits?)
            }
            ([name, rest @ ..], _) => {
                let stored: Option<Vec<_>> =
                    sources.iter().map(|source| self.read(source, ty)).collect();
                Modifiers::parse(rest)?.compute(name, of, &stored?)?
            }
            _ => return None,
        })
    }

    fn comparison(
        &mut self,
        name: &str,
        modifiers: &[&str],
        of: Format,
        [a, b]: [&str; 2],
    ) -> Option<Val<'a>> {
        let modifiers = Modifiers::parse(modifiers)?;
        compare(name, self.number(a, of, modifiers)?, self.number(b, of, modifiers)?)
    }
}

/// Adds `value` to memory, and gives what was there.
fn add_atomically<'a>(address: Val<'a>, value: Val<'a>, format: Format) -> Option<Val<'a>> {
    let (code, relaxed) = (address.code, Ordering::Monotonic);
    let first = [address.load_ordered(word(format.ty), Some(relaxed)), code.int(BOOL, 0)];
    let attempt = |[old, _]: [Val<'a>; 2]| {
        let sum = Modifiers::default().compute("add", format, &[old.view(format.ty), value]);
        address.exchange_if(old, sum.unwrap_or(old).view(old.ty), relaxed).into()
    };
    format.is_float().then(|| code.repeat(first, |[_, done]| !done, attempt)[0])
}
