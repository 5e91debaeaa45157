//! Writing to C++'s streams, in the "C" locale.

use passwright_core::word;

use super::super::format::Arguments as Formatted;
use super::super::int;
use super::streams::{
    BOOLALPHA, FAIL, FILL, FLAGS, PRECISION, WIDTH, base, free_function, integer_type, operand_type,
};
use super::{Answer, Arguments, Member, Process};
use crate::stop::Step;
use crate::word::Word;

const FIXED: u64 = 4;
const INTERNAL: u64 = 0x10;
const LEFT: u64 = 0x20;
const SCIENTIFIC: u64 = 0x100;
const SHOW_BASE: u64 = 0x200;
const SHOW_POINT: u64 = 0x400;
const SHOW_SIGN: u64 = 0x800;
const UPPERCASE: u64 = 0x4000;

impl Process<'_> {
    pub(super) fn call_ostream(&mut self, name: &str, a: &Arguments) -> Answer {
        let (stream, character) = (a[0], vec![a[1].bits as u8]);
        let member = Member::of(name, "So");
        let Some(call) =
            member.map(|it| (it.name, operand_type(it))).or_else(|| free_function(name))
        else {
            return Ok(None);
        };
        let text = match call {
            ("flush", _) => return Ok(Some(stream)),
            ("endl", _) => return self.insert(stream, b"\n"),
            ("put", _) => return self.insert(stream, &character),
            ("write", _) => {
                let text = self.bytes(a[1], a[2].bits)?;
                return self.insert(stream, &text);
            }
            ("ls", ty) if ty.starts_with("PF") => return self.call_manipulator(ty, stream, a[1]),
            ("ls", ty) if ty.starts_with("PSt15basic_streambuf") => {
                let text = self.drain(a[1])?;
                return self.insert(stream, &text);
            }
            ("ls" | "_M_insert", ty) if member.is_some() => {
                let Some(text) = self.number_text(stream, ty, a[1])? else { return Ok(None) };
                return self.insert_padded(stream, &text, true);
            }
            ("__ostream_insert", _) => self.bytes(a[1], a[2].bits)?,
            ("ls", "c" | "a" | "h") => character,
            ("ls", "PKc" | "PKa" | "PKh") => self.string(a[1])?,
            ("ls", ty) if ty.starts_with("RKNSt7__cxx1112basic_string") => self.contents(a[1])?,
            _ => return Ok(None),
        };
        self.insert_padded(stream, &text, false)
    }

    fn insert(&mut self, stream: Word, text: &[u8]) -> Answer {
        let ios = self.ios_of(stream)?;
        if let Some(buffer) = self.working_buffer(ios)?
            && !self.write_buffer(buffer, text)?
        {
            self.add_state(ios, FAIL)?;
        }
        Ok(Some(stream))
    }

    fn insert_padded(&mut self, stream: Word, text: &[u8], is_number: bool) -> Answer {
        let ios = self.ios_of(stream)?;
        let (flags, fill) =
            (self.number_at(ios.offset(FLAGS), 4)?, self.number_at(ios.offset(FILL), 1)?);
        let width = (self.number_at(ios.offset(WIDTH), 8)? as i64).max(0) as u64;
        let padding = self.repeated(fill as u8, width.saturating_sub(text.len() as u64))?;
        let (before, after) = text.split_at(match text {
            _ if flags & LEFT != 0 => text.len(),
            _ if flags & INTERNAL == 0 || !is_number => 0,
            [b'+' | b'-', ..] => 1,
            [b'0', b'x' | b'X', ..] => 2,
            _ => 0,
        });
        self.set_fields(ios.offset(WIDTH), &[int(0)])?;
        self.insert(stream, &[before, &padding, after].concat())
    }

    /// A value of the mangled type `ty`, as the stream's flags ask for it.
    fn number_text(&mut self, stream: Word, ty: &str, value: Word) -> Step<Option<Vec<u8>>> {
        let ios = self.ios_of(stream)?;
        let flags = self.number_at(ios.offset(FLAGS), 4)?;
        let precision = Word::new(self.number_at(ios.offset(PRECISION), 8)?);
        let flag = |bit: u64, text| if flags & bit == 0 { "" } else { text };
        let cased = |letter: char| {
            if flags & UPPERCASE == 0 { letter } else { letter.to_ascii_uppercase() }
        };
        let (sign, point) = (flag(SHOW_SIGN, "+"), flag(SHOW_POINT, "#"));
        let (format, arguments) = match (ty, integer_type(if ty == "b" { "l" } else { ty })) {
            ("b", _) if flags & BOOLALPHA != 0 => ((value.bits != 0).to_string(), vec![]),
            ("PKv", _) => ("%#lx".to_owned(), vec![value]),
            ("f" | "d", _) => {
                let widened = f64::from(f32::from_bits(value.bits as u32)).to_bits();
                let value = if ty == "f" { Word::new(widened) } else { value };
                match (flags & FIXED != 0, flags & SCIENTIFIC != 0) {
                    (true, true) => (format!("%{sign}{point}{}", cased('a')), vec![value]),
                    (is_fixed, is_scientific) => {
                        let letter = if is_fixed {
                            'f'
                        } else {
                            cased(if is_scientific { 'e' } else { 'g' })
                        };
                        (format!("%{sign}{point}.*{letter}"), vec![precision, value])
                    }
                }
            }
            (_, Some((size, is_signed))) => match base(flags) {
                8 => (format!("%{}lo", flag(SHOW_BASE, "#")), vec![value]),
                16 => (format!("%{}l{}", flag(SHOW_BASE, "#"), cased('x')), vec![value]),
                _ if is_signed => {
                    (format!("%{sign}ld"), vec![int(word::signed(8 * size, value.bits))])
                }
                _ => ("%lu".to_owned(), vec![value]),
            },
            _ => return Ok(None),
        };
        self.demand(value, "a value that is printed")?;
        self.format_bytes(format.as_bytes(), Formatted::Words(&arguments)).map(Some)
    }
}
