//! A cursor over PTX text. It always stands at a token, past white space and comments.

use memchr::{memchr, memchr3, memmem};
use passwright_core::{Diagnostic, Position};

pub(super) type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// `bytes` as ASCII text. Only a string can hold anything else.
pub(super) fn owned(bytes: &[u8]) -> Box<str> {
    if bytes.is_ascii() {
        return String::from_utf8_lossy(bytes).into();
    }
    // `ptxas` takes nothing but ASCII, so nvcc escapes the rest of a file's name like this.
    let escape = |&byte: &u8| match byte {
        0..128 => char::from(byte).to_string(),
        _ => format!("\\{byte:o}"),
    };
    bytes.iter().map(escape).collect::<String>().into()
}

/// `bytes` in backticks, cut short if it is long.
pub(super) fn quoted(bytes: &[u8]) -> String {
    let more = if bytes.len() > 80 { "…" } else { "" };
    format!("`{}{more}`", bytes[..bytes.len().min(80)].escape_ascii())
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Self {
        let mut scanner = Self { text, at };
        scanner.advance(0);
        scanner
    }

    pub fn position(&self) -> Position {
        Position::at(self.at)
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// The next byte, or 0 at the end.
    pub fn peek(&self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(0)
    }

    /// Takes `length` bytes, and moves on to the next token. It stops at a comment that never ends.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest().split_at(length);
        self.at += length;
        match *rest {
            [b'0'.. | b'!'..=b'.', ..] => {}
            [b' ', b'0'.. | b'!'..=b'.', ..] => self.at += 1,
            _ => self.skip_space(),
        }
        taken
    }

    fn skip_space(&mut self) {
        loop {
            self.at += match self.rest() {
                [b' ' | b'\t'..=b'\r', ..] => 1,
                [b'/', b'/', rest @ ..] => 2 + memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', rest @ ..] if let Some(end) = memmem::find(rest, b"*/") => end + 4,
                _ => return,
            };
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&quoted(&[byte]))) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.rest() {
            [] => "the end of the file".to_owned(),
            [b'/', b'*', ..] => "a comment that never ends".to_owned(),
            rest => quoted(&rest[..self.run(1, is_name_byte)]),
        };
        let error = Diagnostic::new(self.position(), format!("expected {what}, found {found}"));
        if self.peek() == b'#' { error.with_help("run the C preprocessor first") } else { error }
    }

    /// The length of the next `skip` bytes, and of those after them that pass `test`.
    pub fn run(&self, skip: usize, test: impl Fn(u8) -> bool) -> usize {
        skip + self.rest()[skip..].iter().take_while(|&&byte| test(byte)).count()
    }

    /// The name that stands here, or nothing.
    pub fn peek_name(&self) -> &'a [u8] {
        let starts = match *self.rest() {
            [b'%', next, ..] => is_name_byte(next),
            [first, ..] => is_name_byte(first) && !first.is_ascii_digit(),
            [] => false,
        };
        &self.rest()[..if starts { self.run(1, is_name_byte) } else { 0 }]
    }

    pub fn name(&mut self, what: &str) -> Result<&'a [u8]> {
        match self.peek_name().len() {
            0 => Err(self.expected(what)),
            length => Ok(self.advance(length)),
        }
    }

    /// Where the word ends whose dot is `dot` bytes ahead. It may hold `::`.
    pub fn dotted_end(&self, dot: usize) -> Option<usize> {
        let rest = self.rest();
        if !matches!(rest[dot..], [b'.', next, ..] if is_name_byte(next)) {
            return None;
        }
        let mut end = self.run(dot + 1, is_name_byte);
        while rest[end..].starts_with(b"::") {
            end = self.run(end + 2, is_name_byte);
        }
        Some(end)
    }

    /// The word after the dot that stands here, or nothing.
    pub fn peek_dotted(&self) -> &'a [u8] {
        self.dotted_end(0).map_or(&[], |end| &self.rest()[1..end])
    }

    /// Takes the dotted word that stands here, if `parse` knows it.
    #[inline]
    pub fn dotted<T>(&mut self, parse: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        if self.peek() != b'.' {
            return None;
        }
        let word = Some(self.peek_dotted()).filter(|word| !word.is_empty())?;
        parse(word).inspect(|_| _ = self.advance(word.len() + 1))
    }

    pub fn eat_dotted(&mut self, wanted: &str) -> bool {
        self.dotted(|word| (word == wanted.as_bytes()).then_some(())).is_some()
    }

    /// A string, with its quotes.
    pub fn string(&mut self) -> Result<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let end = self.run(1, |byte| byte != b'"' && byte != b'\n');
        if self.rest().get(end) != Some(&b'"') {
            return Err(Diagnostic::new(self.position(), "this string never ends"));
        }
        Ok(self.advance(end + 1))
    }

    /// The text before the first byte outside strings and comments that `stops` accepts, which may
    /// count brackets. Comments go, and white space becomes one space or one line feed.
    pub fn text_until(
        &mut self,
        what: &str,
        mut stops: impl FnMut(u8) -> bool,
    ) -> Result<Box<str>> {
        let mut text = Vec::new();
        while !stops(self.peek()) {
            let start = self.at;
            let token = match self.rest() {
                [b'"', ..] => self.string()?,
                [b'/', b'*', ..] => return Err(self.expected(what)),
                [first, ..] if is_name_byte(*first) => self.advance(self.run(1, is_name_byte)),
                [first, ..] if first.is_ascii_graphic() => self.advance(1),
                _ => return Err(self.expected(what)),
            };
            text.extend_from_slice(token);
            let gap = &self.text[start + token.len()..self.at];
            text.extend((!gap.is_empty()).then(|| if gap.contains(&b'\n') { b'\n' } else { b' ' }));
        }
        Ok(owned(text.trim_ascii_end()))
    }

    /// The text before the next semicolon, which is taken too.
    pub fn statement_text(&mut self) -> Result<Box<str>> {
        let text = self.text_until("`;`", |byte| byte == b';')?;
        self.advance(1);
        Ok(text)
    }

    /// The text from `open`, which stands here, to the `close` that matches it, without the two.
    pub fn bracketed_text(&mut self, open: u8, close: u8) -> Result<Box<str>> {
        self.expect(open)?;
        let mut depth = 1_usize;
        let text = self.text_until(&quoted(&[close]), |byte| {
            depth = depth + usize::from(byte == open) - usize::from(byte == close);
            depth == 0
        })?;
        self.advance(1);
        Ok(text)
    }

    /// Moves past the `}` that matches the `{` here, or to the end if there is none.
    pub fn skip_braces(&mut self) {
        let mut depth = 0_usize;
        loop {
            // A short reach keeps a long run of strings from being searched again for each.
            let near = &self.rest()[..self.rest().len().min(512)];
            let end = memchr3(b'{', b'}', b'/', near).unwrap_or(near.len());
            self.at += memchr(b'"', &near[..end]).unwrap_or(end);
            match self.rest() {
                [] => return,
                [b'"', ..] if self.string().is_ok() => {}
                [b'/', b'/' | b'*', ..] => {
                    let start = self.at;
                    self.advance(0);
                    if self.at == start {
                        self.at = self.text.len();
                    }
                }
                [byte, ..] => {
                    depth = depth + usize::from(*byte == b'{') - usize::from(*byte == b'}');
                    self.advance(1);
                    if depth == 0 {
                        return;
                    }
                }
            }
        }
    }
}
