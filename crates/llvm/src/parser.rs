//! The state of one parsing task, and the pieces of grammar that everything uses.

use passwright_core::{AddressSpace, Flags};
use passwright_ir::syntax::{AttrPlaces, FLAG_KEYWORDS, VersionEvidence, is_name_byte};
use passwright_ir::{
    Align, AttachmentKind, Attachments, Attribute, AttributeSet, Constant, Context, Field, Global,
    Node, NodeOperand, Op, RecordKind, Symbol, Type,
};

use crate::lexer::{Error, Lexer, Result, error_at};
use crate::limits;
use crate::names::Names;
use crate::recent::Recent;
use crate::scan::Pattern;

const FLAG_PATTERNS: [(Pattern, Flags); FLAG_KEYWORDS.len()] = {
    let (mut table, mut index) = ([(Pattern::NEVER, Flags::empty()); FLAG_KEYWORDS.len()], 0);
    while index < table.len() {
        table[index] = (Pattern::new(FLAG_KEYWORDS[index].0.as_bytes()), FLAG_KEYWORDS[index].1);
        index += 1;
    }
    table
};

pub(crate) struct Parser<'a> {
    pub lex: Lexer<'a>,
    pub cx: &'a Context,
    pub names: &'a Names<'a>,
    pub deferred: Deferred,
    /// Stacks for lists that are being read, so that each doesn't allocate.
    pub attribute_stack: Vec<Attribute>,
    pub operand_stack: Vec<NodeOperand>,
    pub recent: Pieces<'a>,
    depth: u32,
}

/// What was read lately.
#[derive(Default)]
pub(crate) struct Pieces<'a> {
    pub ints: Vec<Option<(Type, u32, Constant)>>,
    pub attachments: Vec<Option<(AttachmentKind, Node, Attachments)>>,
    /// The labels of fields, by their first five bytes.
    pub labels: Vec<(Pattern, Field)>,
    /// Addresses and keywords, with the type that they were given.
    pub constants: Recent<'a, (Type, Constant)>,
    /// What starts with attributes, with their place and their length.
    pub attributes: Recent<'a, (AttrPlaces, u32, AttributeSet)>,
    /// The values of fields that are words or flags.
    pub words: Recent<'a, (Field, Symbol)>,
    pub expressions: Recent<'a, Node>,
}

/// What can only be checked when every item has been read.
#[derive(Default)]
pub(crate) struct Deferred {
    /// Each use of a global's address: the type that it was written with, and where.
    pub addresses: Vec<(Global, Type, u32)>,
    /// Each `blockaddress`: the function, the block's label, and where.
    pub block_addresses: Vec<(Global, Symbol, usize)>,
    /// What the spelling says about the release of LLVM that printed the text.
    pub evidence: VersionEvidence,
    /// The first constant expression that LLVM no longer has, and where.
    pub old_expression: Option<(Op, usize)>,
    /// How many of those there are.
    pub old_expression_count: usize,
}

impl Deferred {
    /// Refuses an expression that LLVM no longer has, unless the text is from before LLVM 21, which
    /// removed the last of them.
    pub fn check_expressions(&self, release: u32) -> Result<()> {
        let Some((op, at)) = self.old_expression.filter(|_| release >= 21) else { return Ok(()) };
        let message = format!("LLVM no longer has `{}` as a constant expression", op.keyword());
        Err(Box::new(error_at(at, message).with_help("write it as an instruction")))
    }

    /// Checks `addresses`, once each global has its header.
    pub fn check_addresses(&self, cx: &Context) -> Result<()> {
        for &(global, ty, at) in &self.addresses {
            let (data, name) = (cx.global(global), || cx.display_global(global));
            if cx.address_space(ty) != Some(data.address_space) {
                let wanted = cx.display_type(cx.pointer_type(data.address_space));
                return Err(error_at(
                    at as usize,
                    format!("the address of `@{}` has the type `{wanted}`", name()),
                ));
            }
            if data.as_function().is_some()
                && RecordKind::of_intrinsic(cx.global_name(global)).is_some()
            {
                return Err(error_at(at as usize, format!("`@{}` can only be called", name())));
            }
        }
        Ok(())
    }
}

impl<'a> Parser<'a> {
    pub fn new(cx: &'a Context, names: &'a Names<'a>, lex: Lexer<'a>) -> Self {
        Self {
            lex,
            cx,
            names,
            deferred: Deferred::default(),
            attribute_stack: Vec::new(),
            operand_stack: Vec::new(),
            recent: Pieces::default(),
            depth: 0,
        }
    }

    /// Runs `parse`, which may recurse, one level deeper.
    #[inline]
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.deepen()?;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    #[inline]
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > limits::NESTING { Err(self.too_deep()) } else { Ok(()) }
    }

    #[cold]
    pub fn too_deep(&self) -> Error {
        self.lex
            .error(format!("this is nested deeper than the limit of {} levels", limits::NESTING))
    }

    /// Items with commas between them, up to and including `close`.
    #[inline]
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.lex.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.lex.eat(b',') {
                return self.lex.expect(close);
            }
        }
    }

    #[inline]
    pub fn in_parentheses<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.lex.expect(b'(')?;
        let result = parse(self)?;
        self.lex.expect(b')')?;
        Ok(result)
    }

    /// Fails unless the whole item has been read.
    pub fn end_of_item(&self) -> Result<()> {
        if self.lex.is_done() {
            Ok(())
        } else {
            Err(self.lex.expected("a definition or a declaration"))
        }
    }

    pub fn symbol(&mut self) -> Result<Symbol> {
        Ok(self.cx.symbol(self.lex.string()?))
    }

    /// `keyword "text"`, if it is there.
    #[inline]
    pub fn string_option(&mut self, keyword: &str) -> Result<Option<Symbol>> {
        self.lex.eat_word(keyword).then(|| self.symbol()).transpose()
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<Align> {
        let start = self.lex.at;
        let bytes = match *self.lex.rest() {
            [digit @ b'0'..=b'9', next, ..] if !next.is_ascii_digit() => {
                self.lex.advance(1);
                u64::from(digit - b'0')
            }
            [b'(', ..] => self.in_parentheses(|p| p.lex.number())?,
            _ => self.lex.number()?,
        };
        Align::new(bytes)
            .ok_or_else(|| error_at(start, "an alignment is a power of two, at most 2^32"))
    }

    /// `addrspace(N)`, if it is there.
    #[inline]
    pub fn address_space(&mut self) -> Result<Option<AddressSpace>> {
        if self.lex.eat_word("addrspace") {
            self.in_parentheses(Self::address_space_number).map(Some)
        } else {
            Ok(None)
        }
    }

    fn address_space_number(&mut self) -> Result<AddressSpace> {
        let (start, layout) = (self.lex.at, self.cx.data_layout());
        let space = match self.lex.peek() {
            b'"' => match &*self.lex.string()? {
                b"A" => Some(layout.alloca_space()),
                b"G" => Some(layout.global_space()),
                b"P" => Some(layout.program_space()),
                _ => None,
            },
            _ => Some(AddressSpace(self.lex.number()?)).filter(|space| space.0 < 1 << 24),
        };
        space.ok_or_else(|| {
            error_at(start, "an address space is a number below 2^24, \"A\", \"G\" or \"P\"")
        })
    }

    /// The flags that follow the opcode of `op`.
    #[inline(always)]
    pub fn flags(&mut self, op: Op) -> Flags {
        if self.may_be_at_flag() { self.some_flags(op.allowed_flags()) } else { Flags::empty() }
    }

    /// Most often a type follows, and no flag starts as `i32`, `ptr` or `%T` does.
    #[inline(always)]
    fn may_be_at_flag(&self) -> bool {
        matches!(self.lex.rest(), [b'a'..=b'o' | b'q'..=b'z', b'a'..=b'z', ..])
    }

    fn some_flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        while self.may_be_at_flag() {
            let window = self.lex.window(0);
            // No flag starts as another does.
            let starts_here = |word: &Pattern| word.matches(window, || self.lex.window(8));
            let found = FLAG_PATTERNS.iter().find(|(word, _)| starts_here(word));
            let Some(&(Pattern { len, .. }, flag)) = found else { break };
            let next = self.lex.peek_at(len);
            if !allowed.contains(flag) || is_name_byte(next) || next == b':' {
                break;
            }
            self.lex.advance(len);
            flags |= flag;
        }
        flags
    }

    /// `{ 1, 0, 2 }`, which ends a `uselistorder`.
    pub fn use_list_order(&mut self) -> Result<()> {
        self.lex.expect(b',')?;
        let (start, mut order) = (self.lex.at, Vec::<u32>::new());
        self.lex.expect(b'{')?;
        self.list(b'}', |p| p.lex.number().map(|index| order.push(index)))?;
        let changes_order = !order.is_sorted();
        order.sort_unstable();
        if changes_order && order.iter().copied().eq(0..order.len() as u32) {
            return Ok(());
        }
        Err(error_at(start, "a use-list order is a permutation that changes the order"))
    }

    #[cold]
    pub fn refuse_block_order(&self) -> Error {
        let error = self.lex.error("the order of a block's uses can't be kept");
        Box::new(error.with_help("print the module without `-preserve-ll-uselistorder`"))
    }
}
