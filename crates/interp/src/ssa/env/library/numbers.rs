//! The functions on numbers that have no intrinsic, and reading numbers from text.

use passwright_core::{Float, word};

use super::host::ERANGE;
use super::{Hosted, Library, NULL, Rows, double, float, int};
use crate::ssa::machine::Machine;
use crate::stop::{Step, undefined};
use crate::word::Word;

impl<'a, E: Library<'a>> Machine<'a, E> {
    pub(super) const INTEGERS: Rows<'a, E> = &[
        ("abs", "ii", |_, a| magnitude(32, a[0])),
        ("labs", "ll", |m, a| magnitude(m.pointer_bits(), a[0])),
        ("llabs", "ll", |_, a| magnitude(64, a[0])),
        ("ffs ffsl ffsll", "il", |_, a| {
            Ok(if a[0].bits == 0 { NULL } else { int(i64::from(a[0].bits.trailing_zeros()) + 1) })
        }),
        ("isascii", "ii", |_, a| Ok(Word::new((a[0].bits < 128).into()))),
        ("toascii", "ii", |_, a| Ok(a[0].field(0, 7))),
    ];
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    pub(super) const NUMBERS: Rows<'a, E> = &[
        ("frexp", "ddp", |m, a| {
            let (fraction, exponent) = Float::from(f64::from_bits(a[0].bits)).split_exponent();
            m.store_scalar(a[1], 4, int(exponent.into())).map(|()| double(fraction.to_f64()))
        }),
        ("modf", "ddp", |m, a| {
            let value = f64::from_bits(a[0].bits);
            let fraction = if value.is_infinite() { 0.0 } else { value.fract() };
            m.store_scalar(a[1], 8, double(value.trunc()))
                .map(|()| double(fraction.copysign(value)))
        }),
        ("strtod", "dpp", |m, a| {
            m.parse(a[0], a[1], |text| parse_float(text).map(|(value, used)| (double(value), used)))
        }),
        ("strtof", "fpp", |m, a| {
            m.parse(a[0], a[1], |text| {
                parse_float(text).map(|(value, used)| (single(&text[..used], value), used))
            })
        }),
        ("div", "lii", |_, a| {
            let (a, b) = (a[0].bits as i32, a[1].bits as i32);
            let Some(quotient) = a.checked_div(b) else { return undefined("`div` has no result") };
            Ok(int(i64::from(quotient as u32) | i64::from(a % b) << 32))
        }),
        ("lround llround", "ld", |_, a| Ok(int(f64::from_bits(a[0].bits).round() as i64))),
        ("lrint llrint", "ld", |_, a| Ok(int(f64::from_bits(a[0].bits).round_ties_even() as i64))),
        ("atof", "dp", |m, a| {
            m.parse(a[0], NULL, |text| parse_float(text).map(|(value, used)| (double(value), used)))
        }),
        ("atoi atol atoll", "lp", |m, a| m.parse_integer(a[0], NULL, 10, 64, true)),
        ("strtol __isoc23_strtol", "lppi", |m, a| {
            m.parse_integer(a[0], a[1], a[2].bits, m.pointer_bits(), true)
        }),
        ("strtoul __isoc23_strtoul", "lppi", |m, a| {
            m.parse_integer(a[0], a[1], a[2].bits, m.pointer_bits(), false)
        }),
        ("strtoll __isoc23_strtoll", "lppi", |m, a| {
            m.parse_integer(a[0], a[1], a[2].bits, 64, true)
        }),
        ("strtoull __isoc23_strtoull", "lppi", |m, a| {
            m.parse_integer(a[0], a[1], a[2].bits, 64, false)
        }),
    ];
}

fn magnitude(width: u32, value: Word) -> Step<Word> {
    if value.bits == 1 << (width - 1) {
        return undefined("the least integer has no absolute value");
    }
    Ok(int(word::signed(width, value.bits).abs()))
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    /// Reads a number after white space, and stores its end through `end` unless that is null.
    fn parse(
        &mut self,
        start: Word,
        end: Word,
        read: impl FnOnce(&[u8]) -> Option<(Word, usize)>,
    ) -> Step<Word> {
        let text = self.string(start)?;
        let blank = text.iter().take_while(|&&byte| is_space(byte)).count();
        let (value, used) =
            read(&text[blank..]).map_or((NULL, 0), |(value, used)| (value, blank + used));
        if end != NULL {
            self.store_scalar(end, self.pointer_bytes, start.offset(used as u64))?;
        }
        Ok(value)
    }

    fn parse_integer(
        &mut self,
        start: Word,
        end: Word,
        base: u64,
        width: u32,
        signed: bool,
    ) -> Step<Word> {
        let mut overflows = false;
        let result = self.parse(start, end, |text| {
            let (value, used) = parse_integer(text, base as u32)?;
            let kept = saturate(value, width, signed);
            overflows = kept != value;
            Some((Word::new(kept as u64), used))
        })?;
        if overflows { self.fail(ERANGE, result) } else { Ok(result) }
    }
}

/// `value`, or the bound that it is beyond. A negative one may stand for an unsigned one.
pub(super) fn saturate(value: i128, width: u32, signed: bool) -> i128 {
    match i128::from(word::mask(width)) {
        top if signed => value.clamp(-top / 2 - 1, top / 2),
        top if value.abs() > top => top,
        _ => value,
    }
}

pub(super) fn is_space(byte: u8) -> bool {
    byte == b' ' || (9..=13).contains(&byte)
}

/// The integer at the start of `text`, and its length. It saturates beyond 64 bits.
pub(super) fn parse_integer(text: &[u8], base: u32) -> Option<(i128, usize)> {
    let (negative, mut used) = sign(text);
    let is_hex = matches!(base, 0 | 16)
        && has_hex_prefix(&text[used..])
        && text.get(used + 2).is_some_and(u8::is_ascii_hexdigit);
    let base = match base {
        _ if is_hex => 16,
        0 if text.get(used) == Some(&b'0') => 8,
        0 => 10,
        2..=36 => base,
        _ => return None,
    };
    used += if is_hex { 2 } else { 0 };
    let digits: Vec<u32> =
        text[used..].iter().map_while(|&byte| char::from(byte).to_digit(base)).collect();
    let size = digits
        .iter()
        .fold(0i128, |size, &digit| (size * i128::from(base) + i128::from(digit)).min(1 << 65));
    (!digits.is_empty()).then_some((if negative { -size } else { size }, used + digits.len()))
}

/// The `float` that `text` spells, given its value as a `double`. Decimals are rounded only once.
pub(super) fn single(text: &[u8], value: f64) -> Word {
    float(String::from_utf8_lossy(text).parse().unwrap_or(value as f32))
}

/// Whether `text` starts with a minus sign, and the length of its sign.
fn sign(text: &[u8]) -> (bool, usize) {
    (text.first() == Some(&b'-'), usize::from(matches!(text.first(), Some(b'-' | b'+'))))
}

fn has_hex_prefix(text: &[u8]) -> bool {
    matches!(text, [b'0', b'x' | b'X', ..])
}

/// The float at the start of `text`, and its length.
pub(super) fn parse_float(text: &[u8]) -> Option<(f64, usize)> {
    let (negative, start) = sign(text);
    let rest = &text[start..];
    let starts_with = |word: &str| {
        rest.get(..word.len()).is_some_and(|head| head.eq_ignore_ascii_case(word.as_bytes()))
    };
    let named = [("infinity", f64::INFINITY), ("inf", f64::INFINITY), ("nan", f64::NAN)]
        .into_iter()
        .find(|(word, _)| starts_with(word));
    let hex = || {
        hex_float(rest.get(2..).filter(|_| has_hex_prefix(rest))?)
            .map(|(value, used)| (value, used + 2))
    };
    let decimal = || {
        let (digits, _, exponent) = number_syntax(rest, 10, b'e')?;
        Some((
            std::str::from_utf8(&rest[..digits + exponent]).ok()?.parse().ok()?,
            digits + exponent,
        ))
    };
    let (value, used) =
        named.map(|(word, value)| (value, word.len())).or_else(hex).or_else(decimal)?;
    Some((if negative { -value } else { value }, start + used))
}

/// The length of the digits and their point, the number of digits after the point, and the length
/// of the exponent.
fn number_syntax(text: &[u8], radix: u32, marker: u8) -> Option<(usize, usize, usize)> {
    let run = |from: usize, radix| {
        text.iter().skip(from).take_while(|&&byte| char::from(byte).is_digit(radix)).count()
    };
    let whole = run(0, radix);
    let point = usize::from(text.get(whole) == Some(&b'.'));
    let fraction = point * run(whole + 1, radix);
    let end = whole + point + fraction;
    let signed = 1 + text.get(end + 1..).map_or(0, |rest| sign(rest).1);
    let has_exponent = text.get(end).is_some_and(|byte| byte.to_ascii_lowercase() == marker)
        && run(end + signed, 10) > 0;
    (whole + fraction > 0)
        .then(|| (end, fraction, if has_exponent { signed + run(end + signed, 10) } else { 0 }))
}

fn hex_float(text: &[u8]) -> Option<(f64, usize)> {
    let (length, fraction, exponent) = number_syntax(text, 16, b'p')?;
    let (mut digits, mut scale) = (0u64, -4 * fraction as i64);
    for digit in text[..length].iter().filter_map(|&byte| char::from(byte).to_digit(16)) {
        // Digits that don't fit leave a trace in the last bit, for rounding.
        (digits, scale) = if digits >> 60 == 0 {
            (digits << 4 | u64::from(digit), scale)
        } else {
            (digits | u64::from(digit != 0), scale + 4)
        };
    }
    let stated = text
        .get(length + 1..length + exponent)
        .and_then(|number| std::str::from_utf8(number).ok()?.parse::<f64>().ok());
    let value = Float::from(digits as f64).scale((scale as f64 + stated.unwrap_or(0.0)) as i32);
    Some((value.to_f64(), length + exponent))
}
