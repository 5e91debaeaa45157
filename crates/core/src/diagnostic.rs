//! Places in an input, and errors that point at them.

use std::fmt::Display;
use std::ops::Range;

/// A byte offset in the text or the bitcode that was read. Code that was built by hand has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position(u32);

impl Position {
    /// No place in any text. It sorts after all real positions.
    pub const UNKNOWN: Self = Self(u32::MAX);

    /// The position `offset` bytes into the text, or an unknown one from 4 GiB on.
    #[inline]
    pub fn at(offset: usize) -> Self {
        u32::try_from(offset).map_or(Self::UNKNOWN, Self)
    }

    /// The byte offset, if there is one.
    pub fn offset(self) -> Option<usize> {
        (self != Self::UNKNOWN).then_some(self.0 as usize)
    }
}

impl Default for Position {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

/// The causes of a [`Diagnostic`] that a program may want to tell apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiagnosticKind {
    /// Any fault that no other kind names.
    #[default]
    Other,
    /// The input is another kind of file, such as an object file or C source.
    ForeignFile,
    /// The input ends inside a definition.
    Truncated,
    /// A name or a number is used, and nothing defines it.
    UndefinedName,
}

/// Why an input was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Diagnostic {
    /// The cause. Decide on this, and never on the words of the message.
    pub kind: DiagnosticKind,
    /// Where the fault is.
    pub position: Position,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The other faults that the same run found, such as those of other kernels.
    pub others: Box<[Diagnostic]>,
}

impl Diagnostic {
    /// An error at `position`.
    #[cold]
    pub fn new(position: Position, message: impl Into<String>) -> Self {
        let (kind, message) = (DiagnosticKind::Other, message.into());
        Self { kind, position, message, help: None, others: Box::default() }
    }

    /// Names the cause.
    #[must_use]
    pub fn with_kind(self, kind: DiagnosticKind) -> Self {
        Self { kind, ..self }
    }

    /// Adds the next step for the user.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// `FILE:LINE:COLUMN: MESSAGE`, the help on a second line, and then the same for the others.
    /// `text` is what was read from `file`.
    ///
    /// ```
    /// # use passwright_core::{Diagnostic, Position};
    /// let fault = Diagnostic::new(Position::at(4), "unknown word").with_help("write `ret`");
    /// assert_eq!(fault.describe("f.ll", b"{\n  rte"), "f.ll:2:3: unknown word\nhelp: write `ret`");
    /// ```
    pub fn describe(&self, file: impl Display, text: &[u8]) -> String {
        let lines = LineIndex::new(text);
        let describe = |fault: &Self| {
            let place = lines.locate(fault.position);
            let place = place.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
            let help = fault.help.as_ref().map(|it| format!("\nhelp: {it}")).unwrap_or_default();
            format!("{file}{place}: {fault}{help}")
        };
        std::iter::once(self).chain(&self.others).map(describe).collect::<Vec<_>>().join("\n")
    }
}

/// A line and a column, both counted from 1. Columns count bytes, as LLVM's do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineColumn {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

/// Turns positions into lines and columns.
#[derive(Clone, Debug)]
pub struct LineIndex {
    starts: Vec<usize>,
    len: usize,
}

impl LineIndex {
    /// Finds the lines of `text`.
    pub fn new(text: &[u8]) -> Self {
        let later = memchr::memchr_iter(b'\n', text).map(|newline| newline + 1);
        Self { starts: std::iter::once(0).chain(later).collect(), len: text.len() }
    }

    /// Where `position` is, unless it is unknown or past the end.
    pub fn locate(&self, position: Position) -> Option<LineColumn> {
        let offset = position.offset().filter(|&offset| offset <= self.len)?;
        let line = self.starts.partition_point(|&start| start <= offset);
        Some(LineColumn { line, column: offset - self.starts[line - 1] + 1 })
    }

    /// The bytes of the line at `place`, without its line feed.
    pub fn line_range(&self, place: LineColumn) -> Range<usize> {
        self.starts[place.line - 1]..self.starts.get(place.line).map_or(self.len, |next| next - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_become_lines_and_columns() {
        let lines = LineIndex::new(b"ab\n\ncd");
        let at = |offset| lines.locate(Position::at(offset)).map(|at| (at.line, at.column));
        assert_eq!([at(0), at(2), at(3), at(6)], [(1, 1), (1, 3), (2, 1), (3, 3)].map(Some));
        assert_eq!(at(7), None);
        assert_eq!(lines.locate(Position::UNKNOWN), None);
        assert_eq!(lines.line_range(LineColumn { line: 1, column: 2 }), 0..2);
        assert_eq!(lines.line_range(LineColumn { line: 3, column: 1 }), 4..6);
    }
}
