//! The state of one parsing task, and the pieces of grammar that everything uses.

use passwright_core::{AddressSpace, Flags};
use passwright_ir::syntax::FLAG_KEYWORDS;
use passwright_ir::{Align, Attribute, Constant, Context, Global, NodeOperand, Op, Symbol, Type};

use crate::lexer::{Error, Lexer, Result, error_at};
use crate::limits;
use crate::names::Names;

pub(crate) struct Parser<'a> {
    pub lex: Lexer<'a>,
    pub cx: &'a Context,
    pub names: &'a Names<'a>,
    pub deferred: Deferred,
    /// Stacks for lists that are being read, so that each doesn't allocate.
    pub attribute_stack: Vec<Attribute>,
    pub operand_stack: Vec<NodeOperand>,
    /// Small integers that were read lately, which spares most a trip to the shared table.
    pub recent_ints: Vec<Option<(Type, u32, Constant)>>,
    depth: u32,
}

/// What can only be checked when every item has been read.
#[derive(Default)]
pub(crate) struct Deferred {
    /// Each use of a global's address: the type that it was written with, and where.
    pub addresses: Vec<(Global, Type, u32)>,
    /// Each `blockaddress`: the function, the block's label, and where.
    pub block_addresses: Vec<(Global, Symbol, usize)>,
}

impl Deferred {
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
                && crate::body::record_kind(cx.global_name(global)).is_some()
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
            recent_ints: Vec::new(),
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
        let bytes = if self.lex.peek() == b'(' {
            self.in_parentheses(|p| p.lex.number())?
        } else {
            self.lex.number()?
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
    #[inline]
    pub fn flags(&mut self, op: Op) -> Flags {
        let (allowed, mut flags) = (op.allowed_flags(), Flags::empty());
        // Most often a type follows, and no flag starts as `i32`, `ptr` or `%T` does.
        while !allowed.is_empty()
            && self.lex.peek_at(1).is_ascii_lowercase()
            && self.lex.peek() != b'p'
        {
            let find = |word: &[u8]| {
                FLAG_KEYWORDS
                    .iter()
                    .find(|(text, flag)| allowed.contains(*flag) && text.as_bytes() == word)
            };
            let Some(&(_, flag)) = self.lex.keyword(find) else { break };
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
