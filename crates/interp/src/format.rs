//! The formats of `printf`.

use passwright_core::word;

use crate::stop::{Limit, Step, Stop, exceeded, unsupported};

/// How an argument of `printf` is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    /// 32 bits.
    Int,
    /// 64 bits.
    Long,
    /// A `double`.
    Double,
    /// An address.
    Pointer,
}

/// The arguments of one call of `printf`, in order.
pub trait Printed {
    /// The bits of the next.
    fn number(&mut self, passed: Passed) -> Result<u64, Box<Stop>>;

    /// The text that the next points to, up to `longest` bytes of it.
    fn string(&mut self, longest: u64) -> Result<Vec<u8>, Box<Stop>>;
}

/// The greatest width or precision.
const WIDEST: u64 = 1 << 15;

/// What stands between a `%` and its letter.
#[derive(Clone, Copy, Default)]
struct Style {
    left: bool,
    /// What a positive number starts with.
    plus: &'static str,
    alternate: bool,
    zeros: bool,
    width: usize,
    precision: Option<usize>,
}

/// What `printf` prints, where a `long` has `long_bits`.
pub fn format(
    mut rest: &[u8],
    long_bits: u32,
    arguments: &mut dyn Printed,
) -> Result<Vec<u8>, Box<Stop>> {
    let mut out = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let style = style(&mut rest, arguments)?;
        let length = rest.iter().take_while(|byte| b"hlzjtqL".contains(byte)).count();
        let bits = match rest.split_off(..length).unwrap_or_default() {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            b"l" | b"z" | b"t" => long_bits,
            b"L" => return unsupported("printing a `long double`"),
            _ => 64,
        };
        let letter = rest.split_off_first().copied().unwrap_or(0);
        let text = convert(letter, bits, style, arguments)?;
        out.extend(text);
        if out.len() > 1 << 26 {
            return exceeded(Limit::Memory);
        }
    }
    Ok(out)
}

fn style(rest: &mut &[u8], arguments: &mut dyn Printed) -> Step<Style> {
    let mut style = Style::default();
    while let Some(flag) = rest.first().filter(|flag| b"-+ #0".contains(flag)) {
        match flag {
            b'-' => style.left = true,
            b'+' => style.plus = "+",
            b' ' if style.plus.is_empty() => style.plus = " ",
            b'#' => style.alternate = true,
            flag => style.zeros |= *flag == b'0',
        }
        *rest = &rest[1..];
    }
    let mut number = |rest: &mut &[u8]| {
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let value = if rest.first() == Some(&b'*') {
            *rest = &rest[1..];
            word::signed(32, arguments.number(Passed::Int)?)
        } else {
            let digits = rest.split_off(..digits).unwrap_or_default().iter();
            digits.fold(0i64, |value, digit| {
                value.saturating_mul(10).saturating_add((digit - b'0').into())
            })
        };
        if value.unsigned_abs() > WIDEST {
            unsupported(format!("a field of over {WIDEST} characters"))
        } else {
            Ok(value)
        }
    };
    let width = number(rest)?;
    (style.left, style.width) = (style.left || width < 0, width.unsigned_abs() as usize);
    if rest.first() == Some(&b'.') {
        *rest = &rest[1..];
        style.precision = number(rest)?.try_into().ok();
    }
    Ok(style)
}

fn convert(letter: u8, bits: u32, style: Style, arguments: &mut dyn Printed) -> Step<Vec<u8>> {
    let text_style = Style { zeros: false, ..style };
    let mut text = match letter {
        b'%' => vec![b'%'],
        b'c' => text_style.pad("", &[arguments.number(Passed::Int)? as u8]),
        b's' => text_style.pad(
            "",
            &arguments.string(style.precision.map_or(u64::MAX, |longest| longest as u64))?,
        ),
        b'p' => match arguments.number(Passed::Pointer)? {
            0 => text_style.pad("", b"(nil)"),
            address => text_style.pad("0x", format!("{address:x}").as_bytes()),
        },
        b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
            let value = arguments.number(if bits == 64 { Passed::Long } else { Passed::Int })?;
            integer(letter.to_ascii_lowercase(), bits, value & word::mask(bits), style)
        }
        _ if b"feEFgGaA".contains(&letter) => float(
            letter.to_ascii_lowercase(),
            f64::from_bits(arguments.number(Passed::Double)?),
            style,
        ),
        _ => return unsupported(format!("the conversion `%{}`", letter.escape_ascii())),
    };
    if letter.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    Ok(text)
}

impl Style {
    fn pad(self, prefix: &str, body: &[u8]) -> Vec<u8> {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        match (self.left, self.zeros) {
            (true, _) => [prefix.as_bytes(), body, &vec![b' '; missing]].concat(),
            (_, true) => [prefix.as_bytes(), &vec![b'0'; missing], body].concat(),
            _ => [&vec![b' '; missing], prefix.as_bytes(), body].concat(),
        }
    }
}

fn integer(letter: u8, bits: u32, value: u64, style: Style) -> Vec<u8> {
    let signed = word::signed(bits, value);
    let (prefix, digits) = match letter {
        b'u' => ("", value.to_string()),
        b'o' => ("", format!("{value:o}")),
        b'x' => (if style.alternate && value != 0 { "0x" } else { "" }, format!("{value:x}")),
        _ => (if signed < 0 { "-" } else { style.plus }, signed.unsigned_abs().to_string()),
    };
    let digits = digits.trim_start_matches('0');
    let least = style.precision.unwrap_or(1).max(if letter == b'o' && style.alternate {
        digits.len() + 1
    } else {
        0
    });
    Style { zeros: style.zeros && style.precision.is_none(), ..style }
        .pad(prefix, format!("{digits:0>least$}").as_bytes())
}

fn float(letter: u8, value: f64, style: Style) -> Vec<u8> {
    let (sign, value) = (if value.is_sign_negative() { "-" } else { style.plus }, value.abs());
    if !value.is_finite() {
        return Style { zeros: false, ..style }
            .pad(sign, if value.is_nan() { b"nan" } else { b"inf" });
    }
    let scientific = |precision: usize| {
        let text = format!("{value:.precision$e}");
        let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
        (digits.to_owned(), exponent.parse::<i64>().expect("an exponent is a number"))
    };
    let with_exponent = |(digits, exponent): (String, i64)| (digits, format!("e{exponent:+03}"));
    let precision = style.precision.unwrap_or(6);
    let (mut digits, exponent) = match letter {
        b'f' => (format!("{value:.precision$}"), String::new()),
        b'e' => with_exponent(scientific(precision)),
        b'a' => hexadecimal(value, style.precision),
        _ => match scientific(precision.max(1) - 1) {
            (_, exponent) if (-4..precision.max(1) as i64).contains(&exponent) => (
                format!("{value:.*}", (precision.max(1) as i64 - 1 - exponent) as usize),
                String::new(),
            ),
            parts => with_exponent(parts),
        },
    };
    let shortest =
        (letter == b'g' && !style.alternate) || (letter == b'a' && style.precision.is_none());
    if shortest && digits.contains('.') {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    if style.alternate && !digits.contains('.') {
        digits.push('.');
    }
    style.pad(
        &[sign, if letter == b'a' { "0x" } else { "" }].concat(),
        (digits + &exponent).as_bytes(),
    )
}

/// The digits and the exponent of `%a`.
fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    let (biased, fraction) = ((value.to_bits() >> 52) as i64, value.to_bits() & word::mask(52));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let (wanted, kept) = (precision.unwrap_or(13), precision.unwrap_or(13).min(13));
    let scaled =
        (u64::from(biased != 0) << 52 | fraction) as f64 / (1u64 << (52 - 4 * kept)) as f64;
    let digits = format!("{:01$x}", scaled.round_ties_even() as u64, kept + 1);
    let point = if wanted == 0 { "" } else { "." };
    (format!("{}{point}{:0<wanted$}", &digits[..1], &digits[1..]), format!("p{exponent:+}"))
}
