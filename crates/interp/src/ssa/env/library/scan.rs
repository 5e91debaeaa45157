//! `scanf`, and the reading of numbers and words that it shares with C++'s streams.

use passwright_ir::Type;

use super::format::Arguments;
use super::numbers::{is_space, parse_float, parse_integer, single};
use super::{Hosted, NULL, double, int};
use crate::ssa::machine::Machine;
use crate::stop::{Step, unsupported};
use crate::word::Word;

/// Characters that are being read.
pub(super) struct Input {
    /// The address and the length of a text in memory. Without one, it is `stdin`.
    text: Option<(Word, u64)>,
    /// How many have been read.
    pub used: u64,
    /// Whether one was wanted after the last.
    pub has_ended: bool,
}

impl Input {
    pub const STDIN: Self = Self { text: None, used: 0, has_ended: false };

    pub fn text(start: Word, length: u64) -> Self {
        Self { text: Some((start, length)), ..Self::STDIN }
    }
}

/// What follows a `%`.
struct Conversion<'f> {
    is_skipped: bool,
    width: Option<usize>,
    length: &'f [u8],
    letter: u8,
    /// The characters between the brackets of `%[`.
    set: &'f [u8],
}

impl<'f> Conversion<'f> {
    fn take(format: &mut &'f [u8]) -> Option<Self> {
        let mut run = |is_part: fn(&u8) -> bool| {
            format.split_off(..format.iter().take_while(|byte| is_part(byte)).count())
        };
        let is_skipped = !run(|&byte| byte == b'*')?.is_empty();
        let width = std::str::from_utf8(run(u8::is_ascii_digit)?).ok()?.parse().ok();
        let length = run(|byte| b"hlLjzt".contains(byte))?;
        let (letter, mut set) = (*format.split_off_first()?, &[][..]);
        if letter == b'[' {
            // A `]` that comes first is a member.
            let first = 1 + usize::from(format.starts_with(b"^"));
            let end = first + format.get(first..)?.iter().position(|&byte| byte == b']')?;
            set = &format.split_off(..=end)?[..end];
        }
        Some(Self { is_skipped, width, length, letter, set })
    }

    fn accepts(&self, byte: u8) -> bool {
        let members = self.set.strip_prefix(b"^").unwrap_or(self.set);
        let in_range = |it: &[u8]| it[1] == b'-' && (it[0]..=it[2]).contains(&byte);
        let is_listed = |(at, &member): (usize, &u8)| {
            member == byte && (member != b'-' || at == 0 || at + 1 == members.len())
        };
        match self.letter {
            b'c' => true,
            b's' => !is_space(byte),
            _ => {
                (members.iter().enumerate().any(is_listed) || members.windows(3).any(in_range))
                    != self.set.starts_with(b"^")
            }
        }
    }
}

/// Whether `text` is a number, or would be with a `0` after it. `length` measures a number.
fn starts_number(text: &[u8], length: impl Fn(&[u8]) -> Option<usize>) -> bool {
    length(&[text, b"0"].concat()).is_some_and(|length| length >= text.len())
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    pub(super) fn peek(&mut self, input: &mut Input) -> Step<Option<u8>> {
        let byte = match input.text {
            Some((_, length)) if input.used >= length => None,
            Some((start, _)) => Some(self.byte(start.offset(input.used))?),
            None => self.spend(1).map(|()| self.host().peek())?,
        };
        input.has_ended |= byte.is_none();
        Ok(byte)
    }

    /// Reads up to `most` characters, for as long as `fits` accepts all that would then be read.
    pub(super) fn take(
        &mut self,
        input: &mut Input,
        most: usize,
        fits: impl Fn(&[u8]) -> bool,
    ) -> Step<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < most
            && let Some(byte) = self.peek(input)?
        {
            text.push(byte);
            if !fits(&text) {
                text.pop();
                break;
            }
            input.used += 1;
            if input.text.is_none() {
                self.host().read();
            }
        }
        Ok(text)
    }

    /// Reads up to `most` characters that `accepts` accepts.
    pub(super) fn take_while(
        &mut self,
        input: &mut Input,
        most: usize,
        accepts: impl Fn(u8) -> bool,
    ) -> Step<Vec<u8>> {
        self.take(input, most, |text| accepts(text[text.len() - 1]))
    }

    pub(super) fn skip_spaces(&mut self, input: &mut Input) -> Step {
        self.take_while(input, usize::MAX, is_space).map(|_| ())
    }

    pub(super) fn take_integer(
        &mut self,
        input: &mut Input,
        most: usize,
        base: u32,
    ) -> Step<Option<i128>> {
        let length = |text: &[u8]| Some(parse_integer(text, base)?.1);
        let text = self.take(input, most.min(LONGEST), |text| starts_number(text, length))?;
        Ok(parse_integer(&text, base).map(|(value, _)| value))
    }

    /// Reads a `float` or a `double`, which has `size` bytes.
    pub(super) fn take_float(
        &mut self,
        input: &mut Input,
        most: usize,
        size: u64,
    ) -> Step<Option<Word>> {
        let text = self.take(input, most.min(LONGEST), |text| {
            let word = text.strip_prefix(b"-").unwrap_or(text).to_ascii_lowercase();
            starts_number(text, |text| Some(parse_float(text)?.1))
                || b"infinity".starts_with(&word)
                || b"nan".starts_with(&word)
        })?;
        let convert =
            |(value, used)| if size == 4 { single(&text[..used], value) } else { double(value) };
        Ok(parse_float(&text).map(convert))
    }

    pub(super) fn scan(
        &mut self,
        mut input: Input,
        format: Word,
        mut arguments: Arguments<'_>,
    ) -> Step<Word> {
        let (format, mut assigned) = (self.string(format)?, 0);
        let mut rest = &format[..];
        while let Some(&byte) = rest.split_off_first() {
            let matched = if is_space(byte) {
                self.skip_spaces(&mut input).map(|()| true)?
            } else if byte == b'%' {
                let Some(conversion) = Conversion::take(&mut rest) else {
                    return unsupported("this format of `scanf`");
                };
                let matched = self.convert(&mut input, &conversion, &mut arguments)?;
                assigned += i64::from(
                    matched && !conversion.is_skipped && !b"n%".contains(&conversion.letter),
                );
                matched
            } else {
                !self.take_while(&mut input, 1, |next| next == byte)?.is_empty()
            };
            if !matched {
                return Ok(int(if assigned == 0 && input.has_ended { -1 } else { assigned }));
            }
        }
        Ok(int(assigned))
    }

    /// Reads and stores one item, and gives whether the input had it.
    fn convert(
        &mut self,
        input: &mut Input,
        conversion: &Conversion<'_>,
        arguments: &mut Arguments<'_>,
    ) -> Step<bool> {
        let &Conversion { letter, length, is_skipped, .. } = conversion;
        let most = conversion.width.unwrap_or(if letter == b'c' { 1 } else { usize::MAX });
        if !b"cn[".contains(&letter) {
            self.skip_spaces(input)?;
        }
        let mut size = match length {
            b"hh" => 1,
            b"h" => 2,
            b"" => 4,
            b"l" | b"z" | b"t" => self.pointer_bytes,
            _ => 8,
        };
        let value = match (letter, length) {
            (b'%', _) => return Ok(!self.take_while(input, 1, |byte| byte == b'%')?.is_empty()),
            (b'c' | b's' | b'[', b"") => {
                let text = self.take_while(input, most, |byte| conversion.accepts(byte))?;
                if !text.is_empty() && !is_skipped {
                    let to = self.next_argument(arguments, Type::PTR)?;
                    self.store_text(to, &text)?;
                    if letter != b'c' {
                        self.store_scalar(to.offset(text.len() as u64), 1, NULL)?;
                    }
                }
                return Ok(!text.is_empty());
            }
            (b'n', _) => Some(Word::new(input.used)),
            (b'd' | b'u' | b'i' | b'o' | b'x' | b'X', _) => {
                let base = match letter {
                    b'i' => 0,
                    b'o' => 8,
                    b'x' | b'X' => 16,
                    _ => 10,
                };
                self.take_integer(input, most, base)?.map(|value| Word::new(value as u64))
            }
            (_, b"" | b"l") if b"aefg".contains(&letter.to_ascii_lowercase()) => {
                size = if length.is_empty() { 4 } else { 8 };
                self.take_float(input, most, size)?
            }
            _ => {
                let (length, letter) = (String::from_utf8_lossy(length), char::from(letter));
                return unsupported(format!("`%{length}{letter}` in `scanf`"));
            }
        };
        if let Some(value) = value.filter(|_| !is_skipped) {
            let to = self.next_argument(arguments, Type::PTR)?;
            self.store_scalar(to, size, value)?;
        }
        Ok(value.is_some())
    }
}

/// The most characters of a number. Reading one takes time with the square of its length.
const LONGEST: usize = 2000;
