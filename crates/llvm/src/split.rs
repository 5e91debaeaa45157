//! Cuts the text into top-level items without parsing them.
//!
//! [`by_lines`] guesses from the way that tools lay text out, and runs at the speed of `memchr`.
//! If every piece then parses from its first byte to its last, the guess was right. Otherwise the
//! reader starts again with [`by_tokens`], which is exact.

use std::ops::Range;

use memchr::memmem::Finder;
use rayon::prelude::*;

use crate::lexer::Lexer;

/// About how much text one parallel task splits.
const PART_BYTES: usize = 1 << 20;
/// About how long a run of nodes can be.
const RUN_BYTES: usize = 64 << 10;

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
    /// Metadata nodes whose numbers follow one another.
    Nodes,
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
    /// The number of the first node, and how many there are.
    pub first_node: u32,
    pub nodes: u32,
}

impl Item {
    fn new(kind: ItemKind, start: usize, end: u32) -> Self {
        Self { kind, start: start as u32, end, first_node: 0, nodes: 0 }
    }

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
        Self { list: vec![Item::new(ItemKind::Unknown, start, end)], end }
    }

    #[inline]
    fn start(&mut self, kind: ItemKind, at: usize) {
        if let Some(last) = self.list.last_mut() {
            last.end = at as u32;
        }
        self.list.push(Item::new(kind, at, self.end));
    }

    /// Starts the item at `at` in `text`, unless it is a node that fits in a run of `run_bytes`.
    #[inline]
    fn add(&mut self, kind: ItemKind, text: &[u8], at: usize, run_bytes: usize) {
        if kind != ItemKind::Nodes {
            return self.start(kind, at);
        }
        // The parser refuses a number that is too large.
        let number = Lexer::new(text, at).digits_after(1).map_or(0, |(number, _)| number as u32);
        let continues = self.list.last().is_some_and(|run| {
            run.kind == kind
                && run.first_node.checked_add(run.nodes) == Some(number)
                && at - (run.start as usize) < run_bytes
        });
        if !continues {
            self.start(kind, at);
        }
        let run = self.list.last_mut().expect("there is always an item");
        (run.first_node, run.nodes) = (number - run.nodes, run.nodes + 1);
    }
}

/// The item that would start with the token at the start of `rest`.
#[inline]
fn kind_of(rest: &[u8]) -> Option<ItemKind> {
    Some(match rest {
        [b'!', b'0'..=b'9', ..] => ItemKind::Nodes,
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
pub(crate) fn by_lines(text: &[u8], start: usize) -> Vec<Item> {
    // No line of a body starts as a function or a node does, so a part can start at either.
    let cut_after = |at: usize| {
        let near = &text[at..text.len().min(at + PART_BYTES)];
        let mut lines = memchr::memchr_iter(b'\n', near).map(|end| at + end + 1);
        lines.find(|&line| {
            matches!(text[line..], [b'!', b'0'..=b'9', ..]) || text[line..].starts_with(b"define ")
        })
    };
    let cuts = (start..text.len()).step_by(PART_BYTES).skip(1).filter_map(cut_after);
    let cuts: Vec<usize> = [start].into_iter().chain(cuts).chain([text.len()]).collect();
    if let [_, _] = cuts[..] {
        return part_by_lines(text, start);
    }
    let parts = cuts.par_windows(2).map(|part| part_by_lines(&text[..part[1]], part[0]));
    parts.collect::<Vec<_>>().concat()
}

fn part_by_lines(text: &[u8], mut at: usize) -> Vec<Item> {
    let mut items = Items::new(text, at);
    let body_end = Finder::new(b"\n}");
    while let Some(rest) = text.get(at..) {
        if let Some(kind) = kind_of(rest) {
            items.add(kind, text, at, RUN_BYTES);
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
            items.add(kind, text, start, 0);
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
