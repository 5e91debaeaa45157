//! Drafts the block of one function. [The reader](crate::read) says how values get their ids.

mod debug;
mod instructions;

use hashbrown::HashMap;
use passwright_ir::{
    Attachments, Block, Constant, Context, Function, Global, Indices, LocalNames, Node, Symbol,
    Type, Value, ValueKind,
};

use super::draft::{Draft, Drafter, Tag};
use super::styles::Style;
use crate::fault::Result;
use crate::format::codes::{inst, metadata, name};

/// What one thread keeps from one body to the next.
pub(super) struct BodyDrafter<'c> {
    cx: &'c Context,
    address_users: &'c HashMap<Global, Vec<Global>>,
    /// The bodies so far. Of the present one, it has what comes before the instructions.
    done: Drafter,
    /// The instructions of the present body. They say which metadata the body needs, which comes first.
    code: Drafter,
    locals: Locals,
    masks: HashMap<(Indices, Type), Constant>,
    /// `i32 1`, and the name of the scope that is the whole system.
    one: Constant,
    system: Symbol,
}

/// The tables of one body, whose memory the next one reuses.
#[derive(Default)]
struct Locals {
    /// The place of each instruction among the body's values, and of each block among its blocks.
    values: Vec<u32>,
    blocks: Vec<u32>,
    /// The place of each value among the body's metadata.
    wrapped: HashMap<Value, usize>,
    /// The number of each instruction record that has metadata.
    attached: Vec<(u32, Attachments)>,
}

/// The state within one body.
struct Body<'b, 'c> {
    cx: &'c Context,
    function: &'b Function,
    drafter: &'b mut BodyDrafter<'c>,
    /// The place of the next value.
    next_value: u32,
    /// How many instruction records there are so far.
    inst_count: u32,
    metadata_count: usize,
    last_location: Option<Node>,
}

/// The kind and the node of each of `attachments`.
pub(super) fn attachment_pairs<'d>(
    cx: &Context,
    attachments: Attachments,
    out: &'d mut Drafter,
) -> &'d mut Drafter {
    let list = cx.attachment_list(attachments).iter();
    list.fold(out, |out, &(kind, node)| out.name(Tag::AttachmentKind, kind.0).node(node))
}

impl<'c> BodyDrafter<'c> {
    pub fn new(cx: &'c Context, address_users: &'c HashMap<Global, Vec<Global>>) -> Self {
        Self {
            cx,
            address_users,
            done: Drafter::default(),
            code: Drafter::default(),
            locals: Locals::default(),
            masks: HashMap::new(),
            one: cx.int(Type::I32, 1),
            system: cx.symbol(""),
        }
    }

    /// The draft of the bodies since the last call.
    pub fn take(&mut self) -> Draft {
        self.done.take()
    }

    pub fn body(&mut self, function: &Function) -> Result<()> {
        let (cx, params) = (self.cx, function.params().len());
        let blocks = self.locals.number(function);
        self.done.enter(Style::Function);
        self.done.item(Tag::Parameters, params).count(blocks).record(inst::BLOCK_COUNT);

        let mut body = Body {
            cx,
            function,
            drafter: self,
            next_value: params as u32,
            inst_count: 0,
            metadata_count: 0,
            last_location: None,
        };
        for inst in function.all_insts() {
            body.inst_with_debug_info(inst)?;
        }
        if body.metadata_count > 0 {
            self.done.exit();
        }
        if let Some(users) = self.address_users.get(&function.global()) {
            let addresses = users.iter().map(|&user| cx.global_address(user));
            addresses.fold(&mut self.code, Drafter::constant).record(inst::BLOCK_ADDRESS_USERS);
        }
        if function.has_names() {
            self.names(function);
        }
        self.attachments(cx.global(function.global()).attachments);
        self.code.exit();
        self.done.append(&mut self.code);
        Ok(())
    }

    fn names(&mut self, function: &Function) {
        let (names, out, locals) = (LocalNames::new(function), &mut self.code, &self.locals);
        out.enter(Style::Names);
        let mut name = |value: Value| match (names.name(value), value.as_block()) {
            ([], _) => {}
            (text, Some(block)) => out.number(locals.block(block)).text_record(name::BLOCK, text),
            (text, None) => out
                .item(Tag::LocalValue, locals.value(value) as usize)
                .text_record(name::VALUE, text),
        };
        function.params().for_each(|param| name(param.into()));
        for block in function.blocks() {
            name(block.into());
            let results =
                function.insts(block).filter(|&inst| function.inst(inst).ty != Type::VOID);
            results.for_each(|inst| name(inst.into()));
        }
        out.exit();
    }

    /// The function's `own` metadata, and that of its instructions.
    fn attachments(&mut self, own: Attachments) {
        let (cx, out) = (self.cx, &mut self.code);
        if own == Attachments::NONE && self.locals.attached.is_empty() {
            return;
        }
        out.enter(Style::Attachments);
        if own != Attachments::NONE {
            attachment_pairs(cx, own, out).record(metadata::ATTACHMENT);
        }
        for (inst, attachments) in self.locals.attached.drain(..) {
            attachment_pairs(cx, attachments, out.number(inst)).record(metadata::ATTACHMENT);
        }
        out.exit();
    }
}

impl Locals {
    /// Gives the values and the blocks of `function` their places, and counts the blocks.
    fn number(&mut self, function: &Function) -> usize {
        self.values.resize(self.values.len().max(function.inst_bound()), 0);
        self.blocks.resize(self.blocks.len().max(function.block_bound()), 0);
        if !self.wrapped.is_empty() {
            self.wrapped = HashMap::new();
        }
        let (mut values, mut blocks) = (function.params().len() as u32, 0);
        for block in function.blocks() {
            self.blocks[block.index()] = blocks;
            blocks += 1;
            for inst in function.insts(block) {
                self.values[inst.index()] = values;
                values += u32::from(function.inst(inst).ty != Type::VOID);
            }
        }
        blocks as usize
    }

    #[inline(always)]
    fn block(&self, block: Block) -> u32 {
        self.blocks[block.index()]
    }

    /// The place of a parameter or an instruction.
    #[inline(always)]
    fn value(&self, value: Value) -> u32 {
        match value.kind() {
            ValueKind::Inst(inst) => self.values[inst.index()],
            ValueKind::Param(param) => param.index() as u32,
            _ => unreachable!("the verifier lets no block stand for a value"),
        }
    }
}

impl Body<'_, '_> {
    #[inline(always)]
    fn out(&mut self) -> &mut Drafter {
        &mut self.drafter.code
    }

    #[inline(always)]
    fn type_of(&self, value: Value) -> Type {
        self.function.value_type(self.cx, value)
    }

    /// Writes the distance back to `value`. Says whether it is defined later.
    #[inline(always)]
    fn distance(&mut self, value: Value) -> bool {
        if let Some(constant) = value.as_constant() {
            self.out().name(Tag::ConstantDistance, constant);
            return false;
        }
        let (place, next) = (self.drafter.locals.value(value), self.next_value);
        self.out().number(next.wrapping_sub(place));
        place >= next
    }

    /// A value whose type goes without saying.
    #[inline(always)]
    fn value(&mut self, value: Value) -> &mut Self {
        self.distance(value);
        self
    }

    /// A value, and its type if the reader can't know that yet.
    #[inline(always)]
    fn typed(&mut self, value: Value) -> &mut Self {
        if self.distance(value) { self.ty(self.type_of(value)) } else { self }
    }

    /// The id of a value, and not its distance.
    fn absolute<'d>(locals: &Locals, value: Value, out: &'d mut Drafter) -> &'d mut Drafter {
        match value.as_constant() {
            Some(constant) => out.constant(constant),
            None => out.item(Tag::LocalValue, locals.value(value) as usize),
        }
    }

    #[inline(always)]
    fn ty(&mut self, ty: Type) -> &mut Self {
        self.out().ty(ty);
        self
    }

    #[inline(always)]
    fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        self.out().number(number);
        self
    }

    #[inline(always)]
    fn block(&mut self, block: Value) -> &mut Self {
        self.number(
            self.drafter
                .locals
                .block(block.as_block().expect("the verifier has checked the targets")),
        )
    }

    /// Writes each of `values` with `write`.
    #[inline(always)]
    fn each(
        &mut self,
        values: &[Value],
        write: impl Fn(&mut Self, Value) -> &mut Self,
    ) -> &mut Self {
        values.iter().fold(self, |body, &value| write(body, value))
    }

    /// Adds to the body's metadata a record that `fill` gives its fields, and gives its place.
    fn add_metadata(&mut self, code: u64, fill: impl FnOnce(&Locals, &mut Drafter)) -> usize {
        let BodyDrafter { done, locals, .. } = &mut *self.drafter;
        if self.metadata_count == 0 {
            done.enter(Style::LocalMetadata);
        }
        fill(locals, done);
        done.record(code);
        self.metadata_count += 1;
        self.metadata_count - 1
    }

    /// The place of `value` among the body's metadata.
    fn wrap(&mut self, value: Value) -> usize {
        if let Some(&place) = self.drafter.locals.wrapped.get(&value) {
            return place;
        }
        let ty = self.type_of(value);
        let place = self.add_metadata(metadata::VALUE, |locals, out| {
            _ = Self::absolute(locals, value, out.ty(ty))
        });
        self.drafter.locals.wrapped.insert(value, place);
        place
    }
}
