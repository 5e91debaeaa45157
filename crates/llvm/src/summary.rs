//! The entries of a ThinLTO summary, `^N = ...`. They describe the code, so they are only kept
//! until it changes, and need no meaning here.

use passwright_ir::Symbol;

use crate::lexer::Result;
use crate::parser::Parser;

impl Parser<'_> {
    /// An entry, with its tokens spaced as LLVM spaces them.
    pub fn summary_entry(&mut self) -> Result<Symbol> {
        let mut text = format!("^{} = ", self.lex.number_after::<u32>(1)?).into_bytes();
        self.lex.expect(b'=')?;
        let is_kind = |word: &[u8]| {
            matches!(
                word,
                b"module"
                    | b"gv"
                    | b"typeid"
                    | b"typeidCompatibleVTable"
                    | b"flags"
                    | b"blockcount"
            )
        };
        let kind = self.lex.label(|word| is_kind(word).then_some(word));
        text.extend(
            [kind.ok_or_else(|| self.lex.expected("a kind of summary entry"))?, b": "].concat(),
        );
        let mut depth = 0u32;
        loop {
            let (rest, word) = (self.lex.rest(), self.lex.run_after(0));
            let len = match rest {
                [b'(' | b'[', ..] => {
                    depth += 1;
                    1
                }
                [b')' | b']', ..] if depth > 0 => {
                    depth -= 1;
                    1
                }
                [b',' | b':', ..] => 1,
                [b'^', ..] => 1 + self.lex.run_after(1).len(),
                [b'"', rest @ ..] => {
                    2 + memchr::memchr(b'"', rest)
                        .ok_or_else(|| self.lex.error("this string never ends"))?
                }
                _ if !word.is_empty() => word.len(),
                _ => return Err(self.lex.expected("the rest of the summary entry")),
            };
            text.extend_from_slice(&rest[..len]);
            text.extend(matches!(rest[0], b',' | b':').then_some(b' '));
            self.lex.advance(len);
            if depth == 0 {
                return Ok(self.cx.symbol(text));
            }
        }
    }
}
