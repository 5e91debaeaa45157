//! A cursor over the text. It always rests on the first byte of a token, so the parser looks at
//! bytes directly and no token is ever stored.

use std::borrow::Cow;

use passwright_core::{Diagnostic, DiagnosticKind, Position};
use passwright_ir::syntax::is_name_byte;

use crate::scan;

/// Boxed, so that a result fits in registers.
pub(crate) type Error = Box<Diagnostic>;
pub(crate) type Result<T> = std::result::Result<T, Error>;

#[cold]
pub(crate) fn error_at(offset: usize, message: impl Into<String>) -> Error {
    Box::new(Diagnostic::new(Position::at(offset), message))
}

/// The error for a use of `what`, which nothing defines.
#[cold]
pub(crate) fn undefined(offset: usize, what: std::fmt::Arguments<'_>) -> Error {
    let fault = Diagnostic::new(Position::at(offset), format!("{what} is not defined"));
    Box::new(fault.with_kind(DiagnosticKind::UndefinedName))
}

/// What follows `%`, `@` or `$`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => String::from_utf8_lossy(text).escape_debug().fmt(f),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Lexer<'a> {
    /// The input, up to the end of the item that is being read.
    text: &'a [u8],
    pub at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Self {
        let mut lexer = Self { text, at };
        lexer.advance(0);
        lexer
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The byte at the cursor, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(0)
    }

    /// The eight bytes that start `skip` bytes ahead, with zeros past the end.
    #[inline(always)]
    pub fn window(&self, skip: usize) -> u64 {
        scan::window(self.text, self.at + skip)
    }

    /// The text from `start` to the cursor.
    #[inline]
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.text[start..self.at]
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position::at(self.at)
    }

    /// Steps over a token of `len` bytes, and the space after it.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.at += len;
        let at = scan::narrow(self.at);
        if let Some(&[first, second]) = self.text.get(at..at + 2) {
            // Without a branch on the space, which is there about half the time.
            self.at += usize::from(first == b' ');
            if !may_start_space(if first == b' ' { second } else { first }) {
                return;
            }
        }
        self.skip_space();
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        // The start of the next instruction.
        if let [b'\n', b' ', b' ', next, ..] = *self.rest()
            && !may_start_space(next)
        {
            self.at += 3;
            return;
        }
        loop {
            match self.rest() {
                [] | [b'\n'] => return self.at = self.at.max(self.text.len()),
                [b'\n', b'!', ..] => return self.at += 1,
                [b' ', ..] => self.at += scan::spaces(self.window(0)),
                [b'\n' | b'\t' | b'\r' | 0, ..] => self.at += 1,
                rest @ [b';', ..] => {
                    self.at += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
                }
                [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                    Some(len) => self.at += len + 4,
                    None => return,
                },
                _ => return,
            }
        }
    }

    #[inline]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected_punctuation(punctuation)) }
    }

    #[cold]
    fn expected_punctuation(&self, punctuation: u8) -> Error {
        self.expected(&format!("`{}`", char::from(punctuation)))
    }

    /// The run of name bytes that starts `skip` bytes ahead.
    #[inline]
    pub fn run_after(&self, skip: usize) -> &'a [u8] {
        let (start, mut len) = (self.at + skip, 0);
        loop {
            let more = scan::name_bytes(scan::window(self.text, start + len));
            len += more;
            if more < 8 {
                return self.text.get(start..start + len).unwrap_or_default();
            }
        }
    }

    /// The keyword at the cursor. A label is no keyword.
    #[inline]
    pub fn word(&self) -> &'a [u8] {
        let word = self.run_after(0);
        if self.peek_at(word.len()) == b':' { &[] } else { word }
    }

    #[inline(always)]
    pub fn is_word(&self, word: &str) -> bool {
        let at = scan::narrow(self.at);
        self.text.get(at..at + word.len()) == Some(word.as_bytes()) && {
            let next = self.peek_at(word.len());
            !is_name_byte(next) && next != b':'
        }
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.is_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// Takes the keyword at the cursor if `lookup` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, lookup: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let word = self.word();
        let found = lookup(word)?;
        self.advance(word.len());
        Some(found)
    }

    #[inline]
    pub fn expect_keyword<T>(
        &mut self,
        what: &str,
        lookup: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Result<T> {
        self.keyword(lookup).ok_or_else(|| self.expected(what))
    }

    /// Takes `word:` if `lookup` knows the word.
    #[inline]
    pub fn label<T>(&mut self, lookup: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let word = self.run_after(0);
        let mut after = *self;
        after.advance(word.len());
        let found = lookup(word).filter(|_| after.eat(b':'))?;
        *self = after;
        Some(found)
    }

    /// The value and the length of the digits `skip` bytes ahead, unless there are none or too many.
    #[inline(always)]
    pub fn digits_after(&self, skip: usize) -> Option<(u64, usize)> {
        match scan::short_number(self.window(skip)) {
            Some((value, len)) => Some((value.into(), len)),
            None => self.many_digits_after(skip),
        }
    }

    /// The value and the length of the token at the cursor, if it is `sigil` and a few digits.
    #[inline(always)]
    pub fn short_number_after(&self, sigil: u8) -> Option<(u32, usize)> {
        let window = self.window(0);
        // A seventh digit would hide whether there is an eighth.
        let (value, len) = scan::short_number(window >> 8)?;
        (window as u8 == sigil && len < 7).then_some((value, len + 1))
    }

    #[inline(never)]
    fn many_digits_after(&self, skip: usize) -> Option<(u64, usize)> {
        let (mut value, mut len) = (0u64, 0);
        while let digit @ 0..=9 = self.peek_at(skip + len).wrapping_sub(b'0') {
            value = value.checked_mul(10)?.checked_add(digit.into())?;
            len += 1;
        }
        (len > 0).then_some((value, len))
    }

    /// An unsigned number that fits `T`.
    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.number_after(0)
    }

    #[inline(always)]
    pub fn number_after<T: TryFrom<u64>>(&mut self, skip: usize) -> Result<T> {
        match self.digits_after(skip).and_then(|(value, len)| Some((T::try_from(value).ok()?, len)))
        {
            Some((value, len)) => {
                self.advance(skip + len);
                Ok(value)
            }
            None => Err(self.no_number(skip)),
        }
    }

    #[cold]
    fn no_number(&self, skip: usize) -> Error {
        match self.peek_at(skip) {
            b'0'..=b'9' => self.error("this number is too large"),
            _ => self.expected("a number"),
        }
    }

    pub fn signed_number(&mut self) -> Result<i64> {
        let (start, negative) = (self.at, self.peek() == b'-');
        let size = i128::from(self.number_after::<u64>(negative.into())?);
        i64::try_from(if negative { -size } else { size })
            .map_err(|_| error_at(start, "this number is too large"))
    }

    /// The bytes between the quotes that start `skip` bytes ahead.
    #[inline]
    fn raw_string_after(&self, skip: usize) -> Result<&'a [u8]> {
        if self.peek_at(skip) != b'"' {
            return Err(self.expected("a string"));
        }
        let rest = &self.text[self.at + skip + 1..];
        memchr::memchr(b'"', rest)
            .map(|len| &rest[..len])
            .ok_or_else(|| self.error("this string never ends"))
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.string_after(0)
    }

    /// The string that starts `skip` bytes ahead, if it has no escape and no NUL.
    #[inline]
    fn plain_string_after(&mut self, skip: usize) -> Option<&'a [u8]> {
        let rest = self.rest().get(skip..)?.strip_prefix(b"\"")?;
        let len = memchr::memchr3(b'"', b'\\', 0, rest).filter(|&len| rest[len] == b'"')?;
        self.advance(skip + len + 2);
        Some(&rest[..len])
    }

    pub fn string_after(&mut self, skip: usize) -> Result<Cow<'a, [u8]>> {
        if let Some(plain) = self.plain_string_after(skip) {
            return Ok(plain.into());
        }
        let raw = self.raw_string_after(skip)?;
        self.advance(skip + raw.len() + 2);
        Ok(unescape(raw))
    }

    /// The name after the sigil at the cursor.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        if self.peek_at(1).is_ascii_digit() {
            return self.number_after(1).map(Name::Number);
        }
        self.text_name(1).map(Name::Text)
    }

    fn text_name(&mut self, skip: usize) -> Result<Cow<'a, [u8]>> {
        if let Some(quoted) = self.plain_string_after(skip) {
            return Ok(quoted.into());
        }
        let (start, plain) = (self.at, self.run_after(skip));
        if !plain.is_empty() {
            self.advance(skip + plain.len());
            return Ok(plain.into());
        }
        if self.peek_at(skip) != b'"' {
            return Err(self.expected("a name"));
        }
        let name = self.string_after(skip)?;
        if memchr::memchr(0, &name).is_some() {
            Err(error_at(start, "a name can't hold a NUL byte"))
        } else {
            Ok(name)
        }
    }

    pub fn name_after(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() == sigil {
            self.name()
        } else {
            Err(self.expected(&format!("a name with `{}`", char::from(sigil))))
        }
    }

    pub fn comdat_name(&mut self) -> Result<Cow<'a, [u8]>> {
        let start = self.at;
        match self.name_after(b'$')? {
            Name::Text(name) => Ok(name),
            Name::Number(_) => Err(error_at(start, "a comdat's name can't be a number")),
        }
    }

    /// The label that starts a block, if there is one.
    #[inline]
    pub fn block_label(&mut self) -> Result<Option<Name<'a>>> {
        if let Some((number, len)) = scan::short_number(self.window(0))
            && self.peek_at(len) == b':'
        {
            self.advance(len + 1);
            return Ok(Some(Name::Number(number)));
        }
        let len = if self.peek() == b'"' {
            self.raw_string_after(0)?.len() + 2
        } else {
            self.run_after(0).len()
        };
        if len == 0 || self.peek_at(len) != b':' {
            return Ok(None);
        }
        let name = if self.rest()[..len].iter().all(u8::is_ascii_digit) {
            Name::Number(self.number()?)
        } else {
            Name::Text(self.text_name(0)?)
        };
        self.advance(1);
        Ok(Some(name))
    }

    /// Whether the cursor is at `!name`.
    #[inline]
    pub fn is_metadata_name(&self) -> bool {
        let next = self.peek_at(1);
        self.peek() == b'!' && (is_name_byte(next) && !next.is_ascii_digit() || next == b'\\')
    }

    #[inline]
    pub fn metadata_name(&mut self) -> Cow<'a, [u8]> {
        let rest = &self.rest()[1..];
        let mut len = self.run_after(1).len();
        while rest.get(len) == Some(&b'\\') {
            len += 1 + self.run_after(len + 2).len();
        }
        self.advance(1 + len);
        unescape(&rest[..len])
    }

    /// Steps over one token, whatever it is.
    pub fn skip_token(&mut self) {
        let skip = usize::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'^' | b'#'));
        let skip = if self.rest().starts_with(b"$\"") { 1 } else { skip };
        let len = match self.raw_string_after_quietly(skip) {
            Some(len) => len,
            None if self.is_metadata_name() => return drop(self.metadata_name()),
            None => (skip + self.run_after(skip).len()).max(1),
        };
        self.advance(len);
    }

    fn raw_string_after_quietly(&self, skip: usize) -> Option<usize> {
        let rest = self.rest().get(skip..)?.strip_prefix(b"\"")?;
        Some(skip + 1 + memchr::memchr(b'"', rest).map_or(rest.len(), |len| len + 1))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        error_at(self.at.min(self.text.len()), message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        if self.is_done() {
            return error_at(
                self.text.trim_ascii_end().len(),
                format!("expected {what} after this"),
            );
        }
        let token = &self.rest()[..(1 + self.run_after(1).len()).min(40)];
        let token = if is_name_byte(token[0]) || b"%@!#^".contains(&token[0]) {
            token
        } else {
            &token[..1]
        };
        self.error(
            format!("expected {what}, found `{}`", token.escape_ascii()).replace("\\\"", "\""),
        )
    }
}

#[inline(always)]
pub(crate) const fn may_start_space(byte: u8) -> bool {
    MAY_START_SPACE[byte as usize]
}

const MAY_START_SPACE: [bool; 256] = {
    let mut table = [false; 256];
    let (bytes, mut index) = (b" \n\t\r\0;/", 0);
    while index < bytes.len() {
        table[bytes[index] as usize] = true;
        index += 1;
    }
    table
};

/// Replaces `\\` and `\XX`. Any other backslash stands for itself.
#[inline]
fn unescape(mut raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', raw).is_none() {
        return raw.into();
    }
    let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
    let mut text = Vec::with_capacity(raw.len());
    while let [first, rest @ ..] = raw {
        let (byte, rest) = match (first, rest) {
            (b'\\', [b'\\', rest @ ..]) => (b'\\', rest),
            (b'\\', [high, low, after @ ..]) => hex(high)
                .zip(hex(low))
                .map_or((b'\\', rest), |(high, low)| (high << 4 | low, after)),
            _ => (*first, rest),
        };
        text.push(byte);
        raw = rest;
    }
    text.into()
}
