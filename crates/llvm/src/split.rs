//! Cuts the text into top-level items without parsing them.
//!
//! [`by_lines`] guesses from the way that tools lay text out, and runs at the speed of `memchr`.
//! If every piece then parses from its first byte to its last, the guess was right. Otherwise the
//! reader starts again with [`by_tokens`], which is exact.

use std::ops::Range;

use memchr::memmem::Finder;

use crate::lexer::Lexer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ItemKind {
    /// `target`, `source_filename` or `module asm`
    Setting,
    Type,
    Comdat,
    AttributeGroup,
    /// A variable, an alias or an ifunc.
    Variable,
    Function,
    Node,
    NamedMetadata,
    Summary,
    UseListOrder,
    /// Text before the first item.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Item {
    pub kind: ItemKind,
    start: u32,
    end: u32,
}

impl Item {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn lexer(self, text: &[u8]) -> Lexer<'_> {
        Lexer::new(&text[..self.end as usize], self.start as usize)
    }
}

/// Items, each of which ends where the next starts.
struct Items {
    list: Vec<Item>,
    end: u32,
}

impl Items {
    fn new(text: &[u8], start: usize) -> Self {
        let end = text.len() as u32;
        Self { list: vec![Item { kind: ItemKind::Unknown, start: start as u32, end }], end }
    }

    #[inline]
    fn start(&mut self, kind: ItemKind, at: usize) {
        if let Some(last) = self.list.last_mut() {
            last.end = at as u32;
        }
        self.list.push(Item { kind, start: at as u32, end: self.end });
    }
}

/// The item that would start with the token at the start of `rest`.
#[inline]
fn kind_of(rest: &[u8]) -> Option<ItemKind> {
    Some(match rest {
        [b'!', b'0'..=b'9', ..] => ItemKind::Node,
        [b'!', ..] => ItemKind::NamedMetadata,
        [b'@', ..] => ItemKind::Variable,
        [b'%', ..] => ItemKind::Type,
        [b'$', ..] => ItemKind::Comdat,
        [b'^', ..] => ItemKind::Summary,
        [b'a'..=b'z', ..] => match Lexer::new(rest, 0).word() {
            b"define" | b"declare" => ItemKind::Function,
            b"attributes" => ItemKind::AttributeGroup,
            b"target" | b"source_filename" | b"module" => ItemKind::Setting,
            b"uselistorder" | b"uselistorder_bb" => ItemKind::UseListOrder,
            _ => return None,
        },
        _ => return None,
    })
}

/// Takes each item to start a line, and a function's body to end with a line that starts with `}`.
pub(crate) fn by_lines(text: &[u8], mut at: usize) -> Vec<Item> {
    let mut items = Items::new(text, at);
    let body_end = Finder::new(b"\n}");
    while let Some(rest) = text.get(at..) {
        if let Some(kind) = kind_of(rest) {
            items.start(kind, at);
        }
        let skip = if rest.starts_with(b"define") {
            body_end.find(rest).map_or(rest.len(), |end| end + 1)
        } else {
            0
        };
        at += skip + memchr::memchr(b'\n', &rest[skip..]).unwrap_or(rest.len()) + 1;
    }
    items.list
}

/// Looks at every token. No item is mistaken for part of the one before it, even if that one's
/// brackets don't match. Also says where the last item starts if the text ends inside braces.
pub(crate) fn by_tokens(text: &[u8], at: usize) -> (Vec<Item>, Option<usize>) {
    let mut items = Items::new(text, at);
    let mut lexer = Lexer::new(text, at);
    let mut depth = 0u32;
    while !lexer.is_done() {
        let (start, first, kind) = (lexer.at, lexer.peek(), kind_of(lexer.rest()));
        lexer.skip_token();
        let starts_item = |kind: &ItemKind| match kind {
            ItemKind::Function | ItemKind::AttributeGroup => true,
            ItemKind::Setting => lexer.peek() != b'(',
            ItemKind::UseListOrder => depth == 0,
            ItemKind::Type => {
                let mut after = lexer;
                after.eat(b'=') && after.is_word("type")
            }
            _ => lexer.peek() == b'=',
        };
        if let Some(kind) = kind.filter(starts_item) {
            items.start(kind, start);
            depth = 0;
        }
        depth = match first {
            b'{' => depth + 1,
            b'}' => depth.saturating_sub(1),
            _ => depth,
        };
    }
    let unfinished = items.list.last().filter(|_| depth > 0).map(|item| item.range().start);
    (items.list, unfinished)
}
