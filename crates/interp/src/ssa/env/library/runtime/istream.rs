//! Reading from C++'s streams, in the "C" locale.

use super::super::numbers::{is_space, saturate};
use super::super::scan::Input;
use super::super::{NULL, int};
use super::streams::{
    BOOLALPHA, END, FAIL, FLAGS, SKIP_SPACES, WIDTH, base, free_function, integer_type,
    operand_type,
};
use super::{Answer, Arguments, Member, Process, boolean};
use crate::stop::Step;
use crate::word::Word;

/// The field of an `istream` that `gcount` gives.
const COUNT: u64 = 8;
const ALL: usize = usize::MAX;

impl Process<'_> {
    pub(super) fn call_istream(&mut self, name: &str, a: &Arguments) -> Answer {
        let member = Member::of(name, "Si").map(|it| (it.name, operand_type(it)));
        let Some((name, params)) = member.or_else(|| free_function(name)) else { return Ok(None) };
        let stream = a[0];
        let delimiter = if params.ends_with("lc") { a[3].bits as u8 } else { b'\n' };
        match (name, params) {
            ("rs", ty) if ty.starts_with("PF") => return self.call_manipulator(ty, stream, a[1]),
            ("rs" | "_M_extract", ty) => return self.extract(stream, ty, a[1]),
            ("gcount", _) => {
                return self.number_at(stream.offset(COUNT), 8).map(|it| Some(Word::new(it)));
            }
            ("ws", _) => {
                self.read_stream(stream, false, |it, input| it.skip_spaces(input).map(|()| true))?
            }
            ("peek" | "get", "v") | ("get", "Rc") => {
                let mut next = None;
                self.read_stream(stream, false, |it, input| {
                    next = it.peek(input)?;
                    it.take(input, usize::from(name == "get"), |_| true)?;
                    Ok(next.is_some() || name == "peek")
                })?;
                match (params, next.map(i64::from)) {
                    ("v", next) => return Ok(Some(int(next.unwrap_or(-1)))),
                    (_, next) => {
                        next.map_or(Ok(()), |next| self.store_scalar(a[1], 1, int(next)))?
                    }
                }
            }
            ("unget" | "putback", _) => {
                let ios = self.ios_of(stream)?;
                self.working_buffer(ios)?.map_or(Ok(()), |buffer| self.unread(buffer))?;
            }
            ("ignore", _) => self.read_stream(stream, false, |it, input| {
                let most = if params == "v" { 1 } else { a[1].bits as usize };
                let is_last = |byte: u8| params == "li" && a[2].bits == byte.into();
                it.take(input, most, |text| text.len() < 2 || !is_last(text[text.len() - 2]))
                    .map(|_| true)
            })?,
            ("read", _) => self.read_stream(stream, false, |it, input| {
                let text = it.take(input, a[2].bits as usize, |_| true)?;
                it.store_text(a[1], &text).map(|()| text.len() as u64 == a[2].bits)
            })?,
            ("getline", "Pcl" | "Pclc") => self.read_stream(stream, false, |it, input| {
                let most = (a[2].bits as usize).saturating_sub(1);
                let line = it.take_while(input, most, |byte| byte != delimiter)?;
                let is_whole = !it.take_while(input, 1, |byte| byte == delimiter)?.is_empty();
                it.store_prefix(a[1], a[2].bits, &line)
                    .map(|()| is_whole || input.has_ended && !line.is_empty())
            })?,
            ("getline", _) if member.is_none() => {
                self.read_stream(stream, false, |it, input| {
                    let delimiter = if params.ends_with("EE") { b'\n' } else { a[2].bits as u8 };
                    let line = it.take_while(input, ALL, |byte| byte != delimiter)?;
                    it.take(input, 1, |_| true)?;
                    it.splice(a[1], 0, u64::MAX, &line).map(|()| input.used > 0)
                })?
            }
            _ => return Ok(None),
        }
        Ok(Some(stream))
    }

    /// Reads from a stream that is good, and sets its state. `read` gives whether it succeeded.
    fn read_stream(
        &mut self,
        stream: Word,
        is_formatted: bool,
        read: impl FnOnce(&mut Self, &mut Input) -> Step<bool>,
    ) -> Step {
        let ios = self.ios_of(stream)?;
        let Some(buffer) = self.working_buffer(ios)? else { return self.add_state(ios, FAIL) };
        let skips = is_formatted && self.number_at(ios.offset(FLAGS), 4)? & SKIP_SPACES != 0;
        let state = self.read_buffer(buffer, |it, input| {
            if skips {
                it.skip_spaces(input)?;
            }
            let succeeded = !input.has_ended && read(it, input)?;
            if !is_formatted {
                it.set_fields(stream.offset(COUNT), &[Word::new(input.used)])?;
            }
            Ok(if succeeded { 0 } else { FAIL } | if input.has_ended { END } else { 0 })
        })?;
        self.add_state(ios, state)
    }

    /// `>>` into a variable of the mangled type `ty`, or of the type that `ty` refers to.
    fn extract(&mut self, stream: Word, ty: &str, to: Word) -> Answer {
        let (ty, ios) = (ty.strip_prefix('R').unwrap_or(ty), self.ios_of(stream)?);
        let flags = self.number_at(ios.offset(FLAGS), 4)?;
        match (ty, integer_type(ty)) {
            ("b", _) if flags & BOOLALPHA != 0 => return Ok(None),
            ("b", _) => self.read_stream(stream, true, |it, input| {
                let value = it.take_integer(input, ALL, base(flags))?;
                it.store_scalar(to, 1, boolean(value.unwrap_or(0) != 0))
                    .map(|()| matches!(value, Some(0 | 1)))
            }),
            (_, Some((size, is_signed))) => self.read_stream(stream, true, |it, input| {
                let value = it.take_integer(input, ALL, base(flags))?;
                let kept = saturate(value.unwrap_or(0), 8 * size, is_signed);
                it.store_scalar(to, size.into(), Word::new(kept as u64))
                    .map(|()| value == Some(kept))
            }),
            ("f" | "d", _) => self.read_stream(stream, true, |it, input| {
                let size = if ty == "f" { 4 } else { 8 };
                // Streams know no `inf` or `nan`.
                let is_word = it.peek(input)?.is_some_and(|byte| byte.is_ascii_alphabetic());
                let value = it.take_float(input, if is_word { 0 } else { ALL }, size)?;
                it.store_scalar(to, size, value.unwrap_or(NULL)).map(|()| value.is_some())
            }),
            ("S3_" | "a" | "h", _) => self.read_stream(stream, true, |it, input| {
                let text = it.take(input, 1, |_| true)?;
                it.store_text(to, &text).map(|()| !text.is_empty())
            }),
            _ if ty.starts_with("NSt7__cxx1112basic_string") => {
                self.read_stream(stream, true, |it, input| {
                    let width = it.number_at(ios.offset(WIDTH), 8)? as usize;
                    let text =
                        it.take_while(input, if width == 0 { ALL } else { width }, |byte| {
                            !is_space(byte)
                        })?;
                    it.set_fields(ios.offset(WIDTH), &[NULL])?;
                    it.splice(to, 0, u64::MAX, &text).map(|()| !text.is_empty())
                })
            }
            _ => return Ok(None),
        }
        .map(|()| Some(stream))
    }
}
