//! Splits the text of inline PTX into statements, and reads their words and literals.

use super::{Reading, unsupported};
use crate::builtins::cuda::arithmetic::Format;
use crate::builtins::emit::{BOOL, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};

#[rustfmt::skip]
const TYPES: [(&str, Format); 19] = [
    ("pred", Format::of(BOOL)),
    ("b8", Format::of(U8)), ("b16", Format::of(U16)), ("b32", Format::of(U32)), ("b64", Format::of(U64)),
    ("u8", Format::of(U8)), ("u16", Format::of(U16)), ("u32", Format::of(U32)), ("u64", Format::of(U64)),
    ("s8", Format::of(I8)), ("s16", Format::of(I16)), ("s32", Format::of(I32)), ("s64", Format::of(I64)),
    ("f16", Format::of(F16)), ("f16x2", Format::of(F16).pair()),
    ("bf16", Format::BFLOAT), ("bf16x2", Format::BFLOAT.pair()),
    ("f32", Format::of(F32)), ("f64", Format::of(F64)),
];

fn format(name: &str) -> Option<Format> {
    TYPES.iter().find(|(known, _)| *known == name).map(|&(_, format)| format)
}

pub(super) enum Statement<'t> {
    OpenScope,
    CloseScope,
    /// `.reg .TYPE NAME, NAME`
    Registers(Format, Vec<&'t str>),
    Instruction(Instruction<'t>),
}

pub(super) struct Instruction<'t> {
    /// The opcode with all its words, as it is written.
    pub mnemonic: &'t str,
    pub opcode: &'t str,
    pub types: Vec<Format>,
    /// The other words. Each is taken out by the code that gives it its meaning, and one that is
    /// left over makes the instruction unsupported.
    pub modifiers: Vec<&'t str>,
    pub operands: Vec<&'t str>,
}

impl<'t> Instruction<'t> {
    /// Takes out the first modifier that is among `words`, which spaces separate.
    pub fn take(&mut self, words: &str) -> Option<&'t str> {
        let is_listed = |modifier: &&str| words.split(' ').any(|word| word == *modifier);
        let index = self.modifiers.iter().position(is_listed)?;
        Some(self.modifiers.remove(index))
    }

    pub fn unsupported<T>(&self) -> Reading<T> {
        unsupported(format_args!("this form of `{}`", self.mnemonic))
    }
}

/// `text` with a space in place of each comment.
pub(super) fn without_comments(mut text: &str) -> Reading<String> {
    let mut clean = String::new();
    while let Some((before, after)) = text.split_once('/') {
        let rest = match after.split_at_checked(1) {
            Some(("/", line)) => Some(line.split_once('\n').map_or("", |(_, rest)| rest)),
            Some(("*", block)) => block.split_once("*/").map(|(_, rest)| rest),
            _ => None,
        };
        let Some(rest) = rest else { return unsupported("a `/` that starts no whole comment") };
        clean.extend([before, " "]);
        text = rest;
    }
    Ok(clean + text)
}

/// The statements of a text that has no comments.
pub(super) fn statements(text: &str) -> Reading<Vec<Statement<'_>>> {
    let (mut statements, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(['{', '}']) {
            let opens = rest.starts_with('{');
            statements.push(if opens { Statement::OpenScope } else { Statement::CloseScope });
            rest = after.trim_start();
            continue;
        }
        let Some((statement, after)) = rest.split_once(';') else {
            return unsupported(format_args!("`{}` without a `;`", rest.trim_end()));
        };
        if let Some(declaration) = statement.strip_prefix(".reg") {
            statements.push(registers(declaration.trim())?);
        } else if !statement.is_empty() {
            statements.push(Statement::Instruction(instruction(statement.trim_end())));
        }
        rest = after.trim_start();
    }
    Ok(statements)
}

fn registers(declaration: &str) -> Reading<Statement<'_>> {
    let is_name = |name: &&str| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_$%".contains(letter))
    };
    let read = || {
        let (ty, names) = declaration.strip_prefix('.')?.split_once(char::is_whitespace)?;
        let names: Vec<&str> = names.split(',').map(str::trim).collect();
        names.iter().all(is_name).then_some(Statement::Registers(format(ty)?, names))
    };
    read().map_or_else(|| unsupported(format_args!("`.reg {declaration}`")), Ok)
}

fn instruction(text: &str) -> Instruction<'_> {
    let is_in_mnemonic = |letter: char| letter.is_ascii_alphanumeric() || "._:@!".contains(letter);
    let (mnemonic, operands) =
        text.split_at(text.find(|it| !is_in_mnemonic(it)).unwrap_or(text.len()));
    let mut words = mnemonic.split('.');
    Instruction {
        mnemonic,
        opcode: words.next().unwrap_or_default(),
        types: words.clone().filter_map(format).collect(),
        modifiers: words.filter(|word| format(word).is_none()).collect(),
        operands: split_operands(operands),
    }
}

/// Splits at the commas that are outside braces.
fn split_operands(text: &str) -> Vec<&str> {
    if text.trim().is_empty() {
        return Vec::new();
    }
    let mut in_braces = false;
    let is_separator = |character| {
        in_braces = (in_braces || character == '{') && character != '}';
        character == ',' && !in_braces
    };
    text.split(is_separator).map(str::trim).collect()
}

/// The operands in `{a, b}`.
pub(super) fn elements(operand: &str) -> Option<Vec<&str>> {
    let inside = operand.strip_prefix('{')?.strip_suffix('}')?;
    (!inside.contains(['{', '}'])).then(|| inside.split(',').map(str::trim).collect())
}

pub(super) enum Literal {
    Int(i64),
    /// `0f` and the bits.
    Single(u32),
    /// `0d` and the bits, or a decimal number with a point or an exponent.
    Double(f64),
}

pub(super) fn literal(text: &str) -> Option<Literal> {
    let number = |digits: &str, radix| {
        let is_plain = digits.chars().all(|digit| digit.is_digit(radix));
        u64::from_str_radix(digits, radix).ok().filter(|_| is_plain)
    };
    match text.split_at_checked(2) {
        Some(("0f" | "0F", digits)) if digits.len() == 8 => {
            return Some(Literal::Single(number(digits, 16)? as u32));
        }
        Some(("0d" | "0D", digits)) if digits.len() == 16 => {
            return Some(Literal::Double(f64::from_bits(number(digits, 16)?)));
        }
        _ => {}
    }
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let digits = magnitude.strip_suffix('U').unwrap_or(magnitude);
    let whole = match digits.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => number(digits, 16),
        Some(("0b" | "0B", digits)) => number(digits, 2),
        _ if magnitude.contains(['.', 'e', 'E']) => {
            let is_number =
                magnitude.starts_with(|first: char| first.is_ascii_digit() || first == '.');
            return text.parse().ok().filter(|_| is_number).map(Literal::Double);
        }
        _ => number(digits, if digits.starts_with('0') { 8 } else { 10 }),
    }? as i64;
    Some(Literal::Int(if text.starts_with('-') { whole.wrapping_neg() } else { whole }))
}
