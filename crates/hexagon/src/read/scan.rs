//! Pieces of text that know their position, and how a body divides into them.

use std::ops::{Bound, Deref, RangeBounds};

use passwright_core::{Diagnostic, Position};

use super::Result;

/// A piece of the input.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    pub text: &'a str,
    pub offset: usize,
}

impl Deref for Span<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.text
    }
}

impl<'a> Span<'a> {
    pub fn whole(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Position::at(self.offset), message)
    }

    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let start = if let Bound::Included(&start) = range.start_bound() { start } else { 0 };
        let text = &self.text[(Bound::Included(start), range.end_bound().cloned())];
        Self { text, offset: self.offset + start }
    }

    pub fn trim(self) -> Self {
        let rest = self.take_while(|letter| letter.is_ascii_whitespace()).1;
        rest.slice(..rest.trim_ascii_end().len())
    }

    pub fn strip_prefix(self, prefix: &str) -> Option<Self> {
        self.starts_with(prefix).then(|| self.slice(prefix.len()..))
    }

    pub fn split_once(self, mark: &str) -> Option<(Self, Self)> {
        self.find(mark).map(|at| (self.slice(..at), self.slice(at + mark.len()..)))
    }

    /// The letters at the start that `belong`, and the rest.
    pub fn take_while(self, belong: impl Fn(char) -> bool) -> (Self, Self) {
        let end = self.find(|letter| !belong(letter)).unwrap_or(self.len());
        (self.slice(..end), self.slice(end..))
    }

    /// The keyword or opcode at the start, and the rest without the spaces around it.
    pub fn word(self) -> (Self, Self) {
        let (word, rest) = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        (word, rest.trim())
    }

    /// The lines, each with its line feed.
    pub fn lines(self) -> impl Iterator<Item = Self> {
        self.text.split_inclusive('\n').scan(self.offset, |offset, text| {
            *offset += text.len();
            Some(Self { text, offset: *offset - text.len() })
        })
    }

    /// Splits at the first of the bytes `stops` that is outside quotes, parentheses and `/* */`.
    /// The second part starts with that byte, or is empty. None of those three may span lines.
    pub fn until(self, stops: &[u8]) -> Result<(Self, Self)> {
        let (bytes, mut at, mut depth, mut opened) = (self.as_bytes(), 0, 0usize, 0);
        while let Some(&byte) = bytes.get(at) {
            let skip = move |open: usize, close: &str| {
                let inside = &self.text[at + open..];
                let end = inside.find(close).filter(|&end| !inside[..end].contains('\n'));
                let missing = || self.slice(at..).error(format!("this has no closing `{close}`"));
                end.map(|end| at + open + end + close.len() - 1).ok_or_else(missing)
            };
            match byte {
                _ if depth == 0 && stops.contains(&byte) => break,
                b'\n' => break,
                b'"' => at = skip(1, "\"")?,
                b'/' if bytes[at..].starts_with(b"/*") => at = skip(2, "*/")?,
                b'(' => (opened, depth) = (if depth == 0 { at } else { opened }, depth + 1),
                b')' if depth == 0 => return Err(self.slice(at..).error("this `)` has no `(`")),
                b')' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        if depth > 0 {
            return Err(self.slice(opened..).error("this has no closing `)`"));
        }
        Ok((self.slice(..at), self.slice(at..)))
    }

    /// Calls `each` on the items of a list with commas, which may be empty.
    pub fn for_items(self, mut each: impl FnMut(Self) -> Result<()>) -> Result<()> {
        let mut rest = Some(self.trim()).filter(|list| !list.is_empty());
        while let Some(list) = rest {
            let (item, after) = list.until(b",")?;
            if item.trim().is_empty() {
                return Err(after.error("an item of this list is missing"));
            }
            each(item.trim())?;
            rest = after.strip_prefix(",");
        }
        Ok(())
    }
}
