//! The body of a function: its blocks, and the names of its values.

mod calls;
mod debug;
mod instructions;
mod labels;
mod memory;

use std::borrow::Cow;

use hashbrown::HashMap;
use passwright_core::Position;
use passwright_ir::{
    AttachmentKind, Attachments, Block, Function, Global, InsertPoint, Inst, InstData, Node, Type,
    Value,
};

pub(crate) use instructions::is_opcode;
pub(crate) use labels::{bind_labels, label};

use crate::lexer::{Error, Name, Result, error_at, undefined};
use crate::names::Numbered;
use crate::parser::Parser;

/// A function's body, with the numbers that its unnamed blocks had in the text.
pub(crate) struct Body {
    pub function: Function,
    block_numbers: Vec<(u32, Block)>,
}

impl Body {
    /// What stands for a body that is read later.
    pub fn empty(global: Global) -> Self {
        Self { function: Function::with_params(global, &[]), block_numbers: Vec::new() }
    }
}

/// How long a body is kept, which decides whether room to spare is worth avoiding.
#[derive(Clone, Copy)]
pub(crate) enum Lifespan {
    Long,
    Short,
}

/// The bytes in a typical line of a body.
pub(crate) const LINE_BYTES: usize = 48;

/// The name of each parameter, and where it is or would be.
pub(crate) type ParamNames<'a> = Vec<(Option<Name<'a>>, usize)>;

/// Tables and buffers that one body after another reuses.
#[derive(Default)]
pub(crate) struct Locals<'a> {
    numbered: Numbered<(Value, Type)>,
    named: HashMap<Cow<'a, [u8]>, Value>,
    /// The least number that the next unnamed value can have.
    next_number: u64,
    /// Each block, with where it was first named.
    blocks: Vec<(Block, Name<'a>, usize)>,
    /// The operands of the instruction that is being read, and those of them that are still unknown.
    operands: Vec<Value>,
    unknown_operands: Vec<(usize, Forward<'a>)>,
    forwards: Vec<(Inst, usize, Forward<'a>)>,
    record_forwards: Vec<debug::RecordForward<'a>>,
    attachments: Vec<(AttachmentKind, Node)>,
}

/// A use of a value that is defined further down.
struct Forward<'a> {
    name: Name<'a>,
    ty: Type,
    at: usize,
}

struct BodyParser<'p, 'a> {
    p: &'p mut Parser<'a>,
    locals: &'p mut Locals<'a>,
    function: Function,
    block_numbers: Vec<(u32, Block)>,
    block: Option<Block>,
}

impl<'a> Parser<'a> {
    /// `{ ... }`
    pub fn body(
        &mut self,
        global: Global,
        params: &[Type],
        param_names: ParamNames<'a>,
        locals: &mut Locals<'a>,
        lifespan: Lifespan,
    ) -> Result<Body> {
        locals.numbered.clear();
        // Clearing costs the capacity, which one large function must not make every later one pay.
        if locals.named.capacity() > 1024 {
            locals.named = HashMap::new()
        } else {
            locals.named.clear()
        }
        locals.next_number = 0;

        let mut function = Function::with_params(global, params);
        function.reserve(match lifespan {
            Lifespan::Long => count_instruction_lines(self.lex.rest()),
            Lifespan::Short => self.lex.rest().len() / LINE_BYTES,
        });
        let mut body =
            BodyParser { p: self, locals, function, block_numbers: Vec::new(), block: None };
        for (index, (name, at)) in param_names.into_iter().enumerate() {
            body.define(name, body.function.param(index), params[index], at)?;
        }
        let old_expressions = body.p.deferred.old_expression_count;
        body.p.lex.expect(b'{')?;
        loop {
            body.block()?;
            if body.p.lex.peek() == b'}' || body.p.lex.is_word("uselistorder") {
                break;
            }
        }
        body.resolve_forwards()?;
        if body.p.deferred.old_expression_count != old_expressions {
            body.function.expand_old_expressions(body.p.cx);
        }
        body.use_list_orders()?;
        body.p.lex.expect(b'}')?;
        Ok(Body { function: body.function, block_numbers: body.block_numbers })
    }
}

/// A guess at the number of instructions: the lines that are indented by just two spaces.
fn count_instruction_lines(text: &[u8]) -> usize {
    let starts = |at: usize| text.get(at..).unwrap_or_default().iter();
    // Summing bytes in short runs is what lets this vectorise.
    let count_run = |start: usize| {
        let pairs = starts(start).zip(starts(start + 1)).zip(starts(start + 3)).take(240);
        usize::from(pairs.fold(0u8, |sum, ((&a, &b), &c)| {
            sum + u8::from((a == b'\n') & (b == b' ') & (c != b' '))
        }))
    };
    (0..text.len()).step_by(240).map(count_run).sum()
}

impl<'a> BodyParser<'_, 'a> {
    fn block(&mut self) -> Result<()> {
        let at = self.p.lex.at;
        let name = self.p.lex.block_label()?;
        let name = self.next_name(name, at)?;
        let block = self.block_named(name.clone(), at)?;
        if self.function.has_block(block) {
            return Err(error_at(at, format!("`%{name}` is defined twice")));
        }
        match name {
            Name::Number(number) => self.block_numbers.push((number, block)),
            Name::Text(text) => self.function.set_unique_name(block.into(), &text),
        }
        self.function.place_block(block, self.block.replace(block));
        while !self.statement(block)? {}
        Ok(())
    }

    /// An instruction or a debug record. Says whether it ended the block.
    #[inline]
    fn statement(&mut self, block: Block) -> Result<bool> {
        let at = self.p.lex.at;
        let name = match self.p.lex.peek() {
            b'#' => return self.debug_record(block).map(|()| false),
            b'%' => {
                let name = self.p.lex.name()?;
                self.p.lex.expect(b'=')?;
                Some(name)
            }
            _ => None,
        };
        self.locals.operands.clear();
        let Some(mut data) = self.instruction(block)? else {
            return if name.is_none() { Ok(false) } else { Err(no_result(at)) };
        };
        data.position = Position::at(at);
        if self.p.lex.peek() == b',' {
            self.attachments(&mut data)?;
        }
        let inst = self.function.insert(InsertPoint::End(block), data, &self.locals.operands);
        while let Some((index, forward)) = self.locals.unknown_operands.pop() {
            self.locals.forwards.push((inst, index, forward));
        }
        if data.ty != Type::VOID {
            self.define(name, inst.into(), data.ty, at)?;
        } else if name.is_some() {
            return Err(no_result(at));
        }
        Ok(data.op.is_terminator())
    }

    fn attachments(&mut self, data: &mut InstData) -> Result<()> {
        let list = &mut self.locals.attachments;
        list.clear();
        while self.p.lex.eat(b',') {
            match self.p.attachment()? {
                (AttachmentKind::DBG, location) => data.set_location(Some(location)),
                (kind, node) => {
                    list.retain(|&(other, _)| other != kind);
                    list.push((kind, node));
                }
            }
        }
        data.attachments = match list[..] {
            [] => Attachments::NONE,
            [(kind, node)] => self.p.only_attachment(kind, node),
            _ => self.p.cx.attachments(list),
        };
        Ok(())
    }

    /// `name`, or the next number if there is none.
    #[inline(always)]
    fn next_name(&mut self, name: Option<Name<'a>>, at: usize) -> Result<Name<'a>> {
        let least = self.locals.next_number;
        let number = match name {
            Some(Name::Text(text)) if !text.is_empty() => return Ok(Name::Text(text)),
            Some(Name::Number(number)) => number,
            _ => u32::try_from(least).unwrap_or(u32::MAX),
        };
        if u64::from(number) < least {
            return Err(out_of_order(at, least));
        }
        self.locals.next_number = u64::from(number) + 1;
        Ok(Name::Number(number))
    }

    #[inline(always)]
    fn define(&mut self, name: Option<Name<'a>>, value: Value, ty: Type, at: usize) -> Result<()> {
        match self.next_name(name, at)? {
            Name::Number(number) if self.locals.numbered.get(number).is_none() => {
                self.locals.numbered.insert(number, (value, ty));
                Ok(())
            }
            Name::Text(text) => self.define_named(text, value, at),
            name => Err(defined_twice(at, &name)),
        }
    }

    fn define_named(&mut self, text: Cow<'a, [u8]>, value: Value, at: usize) -> Result<()> {
        self.function.set_unique_name(value, &text);
        match self.locals.named.insert(text, value) {
            None => Ok(()),
            Some(_) => Err(defined_twice(at, &Name::Text(self.function.name(value).into()))),
        }
    }

    #[inline(always)]
    fn look_up(&self, name: &Name<'a>) -> Option<Value> {
        match name {
            Name::Number(number) => self.locals.numbered.get(*number).map(|(value, _)| value),
            Name::Text(text) => self.locals.named.get(text).copied(),
        }
    }

    fn block_named(&mut self, name: Name<'a>, at: usize) -> Result<Block> {
        if let Some(value) = self.look_up(&name) {
            return value
                .as_block()
                .ok_or_else(|| error_at(at, format!("`%{name}` is not a block")));
        }
        let block = self.function.reserve_block();
        match &name {
            &Name::Number(number) => {
                self.locals.numbered.insert(number, (block.into(), Type::LABEL));
            }
            Name::Text(text) => _ = self.locals.named.insert(text.clone(), block.into()),
        }
        self.locals.blocks.push((block, name, at));
        Ok(block)
    }

    /// A value of type `ty`, or a use of one that isn't known yet.
    #[inline(always)]
    fn value(&mut self, ty: Type) -> Result<std::result::Result<Value, Forward<'a>>> {
        let at = self.p.lex.at;
        if self.p.lex.peek() != b'%' {
            return self.p.constant(ty).map(|constant| Ok(constant.into()));
        }
        let name = self.p.lex.name()?;
        match self.look_up(&name) {
            Some(value) if self.function.value_type(self.p.cx, value) == ty => Ok(Ok(value)),
            Some(value) => Err(self.wrong_type(&Forward { name, ty, at }, value)),
            None if ty == Type::LABEL => self.block_named(name, at).map(|block| Ok(block.into())),
            None => Ok(Err(Forward { name, ty, at })),
        }
    }

    #[cold]
    fn wrong_type(&self, Forward { name, ty, at }: &Forward<'a>, value: Value) -> Error {
        let cx = self.p.cx;
        let found = cx.display_type(self.function.value_type(cx, value));
        error_at(*at, format!("`%{name}` has the type `{found}`, not `{}`", cx.display_type(*ty)))
    }

    /// Reads a value of type `ty` as the next operand.
    #[inline(always)]
    fn operand(&mut self, ty: Type) -> Result<()> {
        if let Some((number, len)) = self.p.lex.short_number_after(b'%')
            && let Some((value, its_type)) = self.locals.numbered.get_quickly(number)
            && its_type == ty
        {
            self.p.lex.advance(len);
            self.locals.operands.push(value);
            return Ok(());
        }
        self.other_operand(ty)
    }

    #[inline(never)]
    fn other_operand(&mut self, ty: Type) -> Result<()> {
        let value = self.value(ty)?.unwrap_or_else(|forward| {
            self.locals.unknown_operands.push((self.locals.operands.len(), forward));
            PLACEHOLDER.into()
        });
        self.locals.operands.push(value);
        Ok(())
    }

    /// Reads a type and a value as the next operand.
    #[inline(never)]
    fn typed_operand(&mut self) -> Result<Type> {
        let ty = self.p.ty()?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// A comma, and then a type and a value as the next operand.
    #[inline]
    fn next_typed_operand(&mut self) -> Result<Type> {
        self.p.lex.expect(b',')?;
        self.typed_operand()
    }

    /// `label %name`, as the next operand.
    fn target(&mut self) -> Result<()> {
        self.p.lex.expect_word("label")?;
        self.operand(Type::LABEL)
    }

    /// Takes a comma, unless metadata follows it.
    #[inline]
    fn more(&mut self) -> bool {
        let mut after = self.p.lex;
        let more = after.eat(b',') && after.peek() != b'!';
        if more {
            self.p.lex = after;
        }
        more
    }

    /// Items with commas between them, from `open` to `close`.
    fn list(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.p.lex.expect(open)?;
        if self.p.lex.peek() != close {
            item(self)?;
            while self.p.lex.eat(b',') {
                item(self)?;
            }
        }
        self.p.lex.expect(close)
    }

    fn resolve(&self, forward: &Forward<'a>) -> Result<Value> {
        match self.look_up(&forward.name) {
            Some(value) if self.function.value_type(self.p.cx, value) == forward.ty => Ok(value),
            Some(value) => Err(self.wrong_type(forward, value)),
            None => Err(undefined(forward.at, format_args!("`%{}`", forward.name))),
        }
    }

    fn resolve_forwards(&mut self) -> Result<()> {
        if let Some((_, name, at)) =
            self.locals.blocks.drain(..).find(|&(block, ..)| !self.function.has_block(block))
        {
            return Err(undefined(at, format_args!("the block `%{name}`")));
        }
        for (inst, index, forward) in &self.locals.forwards {
            self.function.set_operand(*inst, *index, self.resolve(forward)?);
        }
        self.locals.forwards.clear();
        self.resolve_record_forwards()
    }

    /// The order of a value's uses has no meaning, and is dropped.
    fn use_list_orders(&mut self) -> Result<()> {
        while self.p.lex.eat_word("uselistorder") {
            if self.p.lex.is_word("label") {
                return Err(self.p.refuse_block_order());
            }
            let ty = self.p.ty()?;
            self.value(ty)?.or_else(|forward| self.resolve(&forward))?;
            self.p.use_list_order()?;
        }
        Ok(())
    }
}

/// Stands in for an operand until its definition has been read.
const PLACEHOLDER: passwright_ir::Constant = passwright_ir::Constant::FALSE;

#[cold]
fn out_of_order(at: usize, least: u64) -> Error {
    error_at(at, format!("values are numbered in order, so this must be `%{least}` or above"))
}

#[cold]
fn defined_twice(at: usize, name: &Name<'_>) -> Error {
    error_at(at, format!("`%{name}` is already a value or a block"))
}

#[cold]
fn no_result(at: usize) -> Error {
    error_at(at, "this instruction has no result to name")
}
