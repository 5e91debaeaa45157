//! How a Rust program starts, allocates and prints, if its module lacks the standard library.
//!
//! These interfaces are private to Rust, and are those of version 1.95.

use passwright_core::word;

use super::super::{NULL, int};
use super::{Answer, Arguments, Process, done};
use crate::stop::{Step, unsupported};
use crate::word::Word;

/// A `Formatter` is a `&mut dyn Write`, and then its flags, its width and its precision.
const OPTIONS: u64 = 16;
const FILL: u64 = 0x1f_ffff;
const PLUS: u64 = 1 << 21;
const ALTERNATE: u64 = 1 << 23;
const ZEROS: u64 = 1 << 24;
const DEBUG_HEX: u64 = 25;
const HAS_PRECISION: u64 = 1 << 28;
const ALIGNMENT: u64 = 29;
const DEFAULT_OPTIONS: u64 = b' ' as u64 | 3 << ALIGNMENT;

/// The vtable of a `Write` that appends to the last of [`Runtime::printed`](super::Runtime).
pub(super) const COLLECTOR: &str = "vtable of Rust's output";

const ADVICE: &str = "build with `-C lto=fat --emit=llvm-ir,link` to put it into the module";

impl Process<'_> {
    pub(super) fn call_rust(&mut self, name: &str, a: &Arguments) -> Answer {
        if !name.starts_with("_R") {
            return Ok(None);
        }
        let is = |end: &str| name.ends_with(end);
        Ok(Some(if is("3std2rt19lang_start_internal") {
            let call = self.pointer_at(a[1].offset(40))?;
            self.call_pointer(call, &[a[0]])?
        } else if is("3std7process4exit") {
            self.call_named("exit", a)?
        } else if is("___rust_no_alloc_shim_is_unstable_v2") {
            NULL
        } else if is("___rust_alloc") || is("___rust_alloc_zeroed") {
            let object = self.call_named("aligned_alloc", &[a[1], a[0]])?;
            self.clear_if_given(if is("zeroed") { object } else { NULL }, a[0].bits)?;
            object
        } else if is("___rust_realloc") && a[2].bits <= 16 {
            self.reallocate(a[0], a[3].bits)?
        } else if is("___rust_dealloc") {
            return done(self.free(a[0]));
        } else if name == "_R.write_str" {
            let text = self.bytes(a[1], a[2].bits)?;
            self.memory.afford(self.env.runtime.printed.iter().map(|it| it.len() as u64).sum())?;
            self.runtime().printed.last_mut().into_iter().for_each(|out| out.extend(&text));
            NULL
        } else if name == "_R.write_char" {
            let text: String = char::from_u32(a[1].bits as u32).into_iter().collect();
            self.runtime().printed.last_mut().into_iter().for_each(|out| out.extend(text.bytes()));
            NULL
        } else if (is("5stdio6__print") || is("5stdio7__eprint")) && a[1] != NULL {
            let text = self.collect(a[0], a[1])?;
            self.host().write(usize::from(is("eprint")), &text);
            NULL
        } else if is("5alloc3fmt6format12format_inner") && a[2] != NULL {
            let text = self.collect(a[1], a[2])?;
            let (length, data) = (Word::new(text.len() as u64), self.new_object(&text)?);
            return done(self.set_fields(a[0], &[length, data, length]));
        } else if is("4core3fmt5write") && a[3] != NULL {
            self.write_template([a[0], a[1]], a[2], a[3])?
        } else if is("9Formatter9write_str") {
            let text = self.bytes(a[1], a[2].bits)?;
            self.write_formatted(a[0], &text)?
        } else if is("9Formatter3pad") {
            let text = self.bytes(a[1], a[2].bits)?;
            self.write_text(a[0], &String::from_utf8_lossy(&text))?
        } else if let Some(result) = self.format_primitive(name, a)? {
            result
        } else {
            return unsupported(format!("the function @{name}: {ADVICE}"));
        }))
    }

    fn collect(&mut self, template: Word, arguments: Word) -> Step<Vec<u8>> {
        let vtable = self.symbol(COLLECTOR)?;
        self.runtime().printed.push(Vec::new());
        let written = self.write_template([vtable; 2], template, arguments);
        let text = self.runtime().printed.pop().unwrap_or_default();
        written.map(|_| text)
    }

    /// `fmt::write`. A template is a series of counted texts and placeholders, and then a zero.
    fn write_template(
        &mut self,
        out: [Word; 2],
        mut template: Word,
        arguments: Word,
    ) -> Step<Word> {
        let formatter = self.new_object(&[0; 24])?;
        self.set_fields(formatter, &out)?;
        let (mut failed, mut next) = (NULL, 0);
        if arguments.bits & 1 != 0 {
            let text = self.bytes(template, arguments.bits >> 1)?;
            failed = self.write_formatted(formatter, &text)?;
        }
        while arguments.bits & 1 == 0 && failed == NULL {
            let head = self.number_at(template, 1)?;
            template = template.offset(1);
            let mut field = |it: &mut Self, is_there: bool, size: u32, default| {
                let at = template;
                template = at.offset(if is_there { size.into() } else { 0 });
                if is_there { it.number_at(at, size) } else { Ok(default) }
            };
            if head == 0 {
                break;
            } else if head <= 0x80 {
                let length = field(self, head == 0x80, 2, head)?;
                let text = self.bytes(template, length)?;
                (failed, template) =
                    (self.write_formatted(formatter, &text)?, template.offset(length));
                continue;
            }
            let mut options = field(self, head & 1 != 0, 4, DEFAULT_OPTIONS)?;
            for (bit, shift) in [(2, 32), (4, 48)] {
                let mut count = field(self, head & bit != 0, 2, 0)?;
                if head & bit << 3 != 0 {
                    count = self.number_at(arguments.offset(16 * count + 8), 2)?;
                }
                options |= count << shift;
            }
            next = field(self, head & 8 != 0, 2, next)? + 1;
            let argument = arguments.offset(16 * (next - 1));
            let (value, function) =
                (self.pointer_at(argument)?, self.pointer_at(argument.offset(8))?);
            self.set_fields(formatter.offset(OPTIONS), &[Word::new(options)])?;
            failed = self.call_pointer(function, &[value, formatter])?;
        }
        self.free(formatter).map(|()| failed)
    }

    fn write_formatted(&mut self, formatter: Word, text: &[u8]) -> Step<Word> {
        let (out, vtable) = (self.pointer_at(formatter)?, self.pointer_at(formatter.offset(8))?);
        let (write, copy) = (self.pointer_at(vtable.offset(24))?, self.new_object(text)?);
        let failed = self.call_pointer(write, &[out, copy, int(text.len() as i64)])?;
        self.free(copy).map(|()| failed)
    }

    /// Writes a text that is cut to the precision and padded.
    fn write_text(&mut self, formatter: Word, text: &str) -> Step<Word> {
        let options = self.number_at(formatter.offset(OPTIONS), 8)?;
        let kept: String = text.chars().take(precision(options).unwrap_or(usize::MAX)).collect();
        self.write_formatted(formatter, padded(&kept, options, 0).as_bytes())
    }

    /// The `fmt` of a formatting trait for a primitive type, which has one letter.
    fn format_primitive(&mut self, name: &str, a: &Arguments) -> Answer {
        let Some((_, path)) = name.split_once("4core3fmt") else { return Ok(None) };
        let path =
            path.trim_start_matches("3num").trim_start_matches("3imp").trim_start_matches("5float");
        let traits = ["7Display", "5Debug", "8LowerHex", "8UpperHex", "6Binary"];
        let style = traits.into_iter().find(|style| path.ends_with(&format!("{style}3fmt")));
        let (Some(style), &[ty, b'N', b't', ..]) = (style, path.as_bytes()) else {
            return Ok(None);
        };
        let text = match ty {
            b'e' => String::from_utf8_lossy(&self.bytes(a[0], a[1].bits)?).into_owned(),
            b'c' => char::from_u32(self.number_at(a[0], 4)? as u32).into_iter().collect(),
            b'b' => (self.number_at(a[0], 1)? != 0).to_string(),
            _ => return self.format_number(ty, style, a[0], a[1]),
        };
        match (ty, style) {
            (b'e', "5Debug") => {
                self.write_formatted(a[2], format!("{text:?}").as_bytes()).map(Some)
            }
            (_, "7Display") => {
                self.write_text(if ty == b'e' { a[2] } else { a[1] }, &text).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn format_number(&mut self, ty: u8, style: &str, value: Word, formatter: Word) -> Answer {
        let size = match ty {
            b'a' | b'h' => 1,
            b's' | b't' => 2,
            b'l' | b'm' | b'f' => 4,
            b'x' | b'y' | b'i' | b'j' | b'd' => 8,
            _ => return Ok(None),
        };
        let (bits, options) =
            (self.number_at(value, size)?, self.number_at(formatter.offset(OPTIONS), 8)?);
        let style = match (style, options >> DEBUG_HEX & 3) {
            ("5Debug", 1) if !b"fd".contains(&ty) => "8LowerHex",
            ("5Debug", 2) if !b"fd".contains(&ty) => "8UpperHex",
            _ => style,
        };
        let (prefix, digits) = match (ty, style) {
            (b'f', _) => ("", float_text(f32::from_bits(bits as u32), style, options)),
            (b'd', _) => ("", float_text(f64::from_bits(bits), style, options)),
            (_, "8LowerHex") => ("0x", format!("{bits:x}")),
            (_, "8UpperHex") => ("0x", format!("{bits:X}")),
            (_, "6Binary") => ("0b", format!("{bits:b}")),
            _ if b"aslxi".contains(&ty) => ("", word::signed(8 * size, bits).to_string()),
            _ => ("", bits.to_string()),
        };
        let plus = if options & PLUS != 0 && digits != "NaN" { "+" } else { "" };
        let (sign, digits) = digits.strip_prefix('-').map_or((plus, &*digits), |rest| ("-", rest));
        let head = format!("{sign}{}", if options & ALTERNATE != 0 { prefix } else { "" });
        let room = if options & ZEROS != 0 { width(options).saturating_sub(head.len()) } else { 0 };
        let text = padded(&format!("{head}{digits:0>room$}"), options, 1);
        self.write_formatted(formatter, text.as_bytes()).map(Some)
    }
}

fn width(options: u64) -> usize {
    usize::from((options >> 32) as u16)
}

fn precision(options: u64) -> Option<usize> {
    (options & HAS_PRECISION != 0).then_some((options >> 48) as usize)
}

fn float_text(
    value: impl std::fmt::Display + std::fmt::Debug,
    style: &str,
    options: u64,
) -> String {
    match precision(options) {
        Some(precision) => format!("{value:.precision$}"),
        None if style == "5Debug" => format!("{value:?}"),
        None => format!("{value}"),
    }
}

/// An alignment is 0 for the left, 1 for the right, 2 for the centre, and 3 for `default`.
fn padded(text: &str, options: u64, default: u64) -> String {
    let missing = width(options).saturating_sub(text.chars().count());
    let fill = char::from_u32((options & FILL) as u32).unwrap_or(' ').to_string();
    let before = match Some(options >> ALIGNMENT & 3).filter(|&it| it != 3).unwrap_or(default) {
        0 => 0,
        1 => missing,
        _ => missing / 2,
    };
    [&fill.repeat(before), text, &fill.repeat(missing - before)].concat()
}
