//! The block of one function.
//!
//! The module's values have the first ids. The parameters follow, then the body's own constants, and
//! then each instruction that has a result. An operand is mostly written as its distance back from
//! the next id. One that is defined later has its type after it, and is filled in at the end.

mod calls;
mod debug;
mod instructions;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use passwright_core::Position;
use passwright_ir::{
    AttachmentKind, Attachments, Block, CallSite, Constant, Context, Function, Global, Indices,
    InsertPoint, Inst, InstData, Node, Symbol, Type, Value, VectorType,
};

use super::budget::Budget;
use super::constants::{BlockAddress, ConstantReader};
use super::metadata::{Ids, LocalMetadata, LocalReader};
use super::module::{Tables, undefined};
use crate::bitstream::{Entry, Fields, Record, Span};
use crate::fault::{Locate, Result, fault, require, unknown};
use crate::format::codes::{block, inst, metadata, name};
use debug::{LaterRecord, PendingRecord};

/// The bytes of a typical instruction.
pub(super) const BYTES_PER_INST: usize = 6;

/// Stands in for an operand until its definition has been read.
const PLACEHOLDER: Constant = Constant::FALSE;

pub(super) struct Body {
    pub function: Function,
    /// The function's own metadata.
    pub attachments: Attachments,
    pub addressed: Vec<BlockAddress>,
}

/// What one thread keeps from one body to the next.
pub(super) struct BodyReader<'t, 'a> {
    tables: &'t Tables<'a>,
    cx: &'t Context,
    constants: ConstantReader<'a>,
    metadata: LocalReader<'t, 'a>,
    record: Record<'a>,
    inner_record: Record<'a>,
    locals: Locals,
    caches: Caches,
}

/// The tables of one body, whose memory the next one reuses.
#[derive(Default)]
struct Locals {
    values: Vec<(Value, Type)>,
    metadata: LocalMetadata,
    /// Each instruction record. The call of a debug intrinsic makes no instruction.
    insts: Vec<Option<Inst>>,
    /// The operands of the instruction that is being read.
    operands: Vec<Value>,
    /// The index and the id of those that are defined later.
    unknown_operands: Vec<(usize, u32)>,
    forwards: Vec<(Inst, usize, u32)>,
    /// The operand bundles for the next call, and their operands.
    bundles: Vec<(Symbol, u32)>,
    bundle_operands: Vec<Operand>,
    later_records: Vec<LaterRecord>,
    name: Vec<u8>,
}

#[derive(Default)]
struct Caches {
    /// By the fields of a call for its attributes, its convention and its type.
    call_sites: HashMap<[u64; 3], (CallSite, usize)>,
    masks: HashMap<Constant, (Indices, VectorType)>,
    /// Lists of one attachment, by the ids of its kind and its node in the module.
    attachments: HashMap<[u64; 2], Attachments>,
}

/// A value, or the id of one that is defined later.
#[derive(Clone, Copy)]
enum Operand {
    Known(Value),
    Later(u32),
}

/// The state within one body.
struct Builder<'b, 't, 'a> {
    tables: &'t Tables<'a>,
    cx: &'t Context,
    locals: &'b mut Locals,
    caches: &'b mut Caches,
    nodes: &'b mut LocalReader<'t, 'a>,
    /// The body's metadata, if that was read ahead.
    read_ahead: Option<&'b LocalMetadata>,
    function: Function,
    /// The block that gets the next instruction.
    block: usize,
    last_location: Option<Node>,
    pending_record: Option<PendingRecord>,
    /// The offset of the last instruction.
    position: usize,
}

/// The block with the id `id`.
#[inline]
pub(super) fn nth_block(function: &Function, id: u64) -> Result<Block> {
    if id < function.block_bound() as u64 {
        Ok(Block::new(id as usize))
    } else {
        Err(undefined("block", id))
    }
}

impl<'t, 'a> BodyReader<'t, 'a> {
    pub fn new(tables: &'t Tables<'a>, cx: &'t Context) -> Self {
        Self {
            tables,
            cx,
            constants: ConstantReader::default(),
            metadata: LocalReader::new(cx),
            record: Record::default(),
            inner_record: Record::default(),
            locals: Locals::default(),
            caches: Caches::default(),
        }
    }

    /// Reads only the function's own attachments, and the metadata that they may need.
    pub fn metadata_only(&mut self, span: Span) -> Result<(Attachments, LocalMetadata)> {
        let (tables, cx) = (self.tables, self.cx);
        let (mut block, mut local, mut own) =
            (tables.stream.open(span), LocalMetadata::default(), Attachments::NONE);
        loop {
            match block.next_if(&mut self.record, |_| false)? {
                Entry::Block(inner) if inner.id == block::METADATA => {
                    self.metadata.read(tables, inner, &mut local)?
                }
                // LLVM puts the function's own record first.
                Entry::Block(inner) if inner.id == block::ATTACHMENTS => {
                    let record = &mut self.inner_record;
                    if tables.stream.open(inner).next_record(record, |_| true)?
                        && record.fields.len().is_multiple_of(2)
                    {
                        let ids = Ids { module: &tables.metadata, local: &local.entries };
                        own = cx.attachments(&ids.attachments(tables, &record.fields)?);
                    }
                }
                Entry::Block(_) | Entry::Record => {}
                Entry::End => return Ok((own, local)),
            }
        }
    }

    /// Reads the body of `global` from `span`. Its metadata may have been read ahead.
    pub fn read(
        &mut self,
        global: Global,
        span: Span,
        read_ahead: Option<&LocalMetadata>,
    ) -> Result<Body> {
        self.body(global, span, read_ahead).map_err(|mut fault| {
            fault.message += &format!(" (in `@{}`)", self.cx.display_global(global));
            self.locals = Locals::default();
            fault
        })
    }

    fn body(
        &mut self,
        global: Global,
        span: Span,
        read_ahead: Option<&LocalMetadata>,
    ) -> Result<Body> {
        let Self { tables, cx, constants, metadata, record, inner_record, locals, caches } = self;
        let (tables, cx) = (*tables, *cx);
        let mut function = Function::new(cx, global);
        function.reserve((span.len() / BYTES_PER_INST).min(1 << 16));
        locals.values.clear();
        locals.values.extend(
            function.params().map(|param| (Value::from(param), function.value_type(cx, param))),
        );
        locals.insts.clear();
        locals.metadata.entries.clear();
        locals.metadata.lists.clear();
        constants.has_old_expressions = false;
        constants.addressed.clear();

        let mut builder = Builder {
            tables,
            cx,
            locals,
            caches,
            nodes: metadata,
            read_ahead,
            function,
            block: 0,
            last_location: None,
            pending_record: None,
            position: 0,
        };
        let (mut reader, mut budget, mut attachments) =
            (tables.stream.open(span), Budget::of_body(span.len()), Attachments::NONE);
        loop {
            let inner = match reader.next(record)? {
                Entry::Record => {
                    builder.record(record, span).at(record.offset())?;
                    continue;
                }
                Entry::Block(inner) => inner,
                Entry::End => break,
            };
            match inner.id {
                block::CONSTANTS => {
                    constants.read(
                        cx,
                        tables,
                        &tables.values,
                        builder.next_id() as usize,
                        inner,
                        &mut budget,
                    )?;
                    builder
                        .locals
                        .values
                        .extend(constants.entries().map(|it| (it.constant.into(), it.ty)));
                }
                block::METADATA if read_ahead.is_some() => {}
                block::METADATA => {
                    builder.nodes.read(tables, inner, &mut builder.locals.metadata)?
                }
                block::NAMES | block::ATTACHMENTS => {
                    let mut records = tables.stream.open(inner);
                    while records.next_record(inner_record, |_| true)? {
                        match inner.id {
                            block::NAMES => builder.name(inner_record),
                            _ => builder.attach(inner_record, &mut attachments),
                        }
                        .at(inner_record.offset())?;
                    }
                }
                // The order of a value's uses has no meaning.
                block::USE_LISTS => {}
                id => return Err(unknown("the block", id)).at(record.offset()),
            }
        }
        builder.finish().at(record.offset())?;
        if constants.has_old_expressions || tables.has_old_expressions {
            builder.function.expand_old_expressions(cx);
        }
        Ok(Body {
            function: builder.function,
            attachments,
            addressed: std::mem::take(&mut constants.addressed),
        })
    }
}

impl Builder<'_, '_, '_> {
    #[inline(always)]
    fn record(&mut self, record: &Record<'_>, span: Span) -> Result<()> {
        let mut fields = Fields(&record.fields);
        self.locals.operands.clear();
        if let Some(data) = self.instruction(record.code, &mut fields, span)? {
            self.insert(data, record.offset())?;
        }
        fields.finish("the instruction record", record.code)
    }

    fn declare_blocks(&mut self, count: u64, span: Span) -> Result<()> {
        require!(self.function.block_bound() == 0, "the blocks are declared twice");
        // No record is shorter than two bits.
        require!(count <= 4 * span.len() as u64, "the function has more blocks than records");
        (0..count).for_each(|_| _ = self.function.add_block());
        Ok(())
    }

    /// The block that gets the next instruction.
    #[inline(always)]
    fn current_block(&self) -> Result<Block> {
        require!(self.block < self.function.block_bound(), "an instruction is in no block");
        require!(self.pending_record.is_none(), "a debug intrinsic needs a `!dbg` location");
        Ok(Block::new(self.block))
    }

    #[inline(always)]
    fn insert(&mut self, mut data: InstData, offset: usize) -> Result<()> {
        let block = self.current_block()?;
        require!(self.locals.bundles.is_empty(), "an operand bundle belongs to no call");
        // Two short records may start in one byte, and a position should name one instruction.
        self.position = offset.max(self.position + 1);
        data.position = Position::at(self.position);
        let locals = &mut *self.locals;
        let inst = self.function.insert(InsertPoint::End(block), data, &locals.operands);
        while let Some((index, id)) = locals.unknown_operands.pop() {
            locals.forwards.push((inst, index, id));
        }
        locals.insts.push(Some(inst));
        if data.ty != Type::VOID {
            locals.values.push((inst.into(), data.ty));
        }
        self.block += usize::from(data.op.is_terminator());
        Ok(())
    }

    #[inline(always)]
    fn next_id(&self) -> u32 {
        (self.tables.values.len() + self.locals.values.len()) as u32
    }

    /// The value with the id `id`, if it is defined by now.
    #[inline(always)]
    fn known(&self, id: u32) -> Option<(Value, Type)> {
        match (id as usize).checked_sub(self.tables.values.len()) {
            Some(index) => self.locals.values.get(index).copied(),
            None => self.tables.values.get(id as usize).map(|it| (it.constant.into(), it.ty)),
        }
    }

    fn defined(&self, id: u32) -> Result<Value> {
        self.known(id).map(|(value, _)| value).ok_or_else(|| undefined("value", id.into()))
    }

    /// The id of the value that is `distance` before the next. The distance to a later one wraps.
    #[inline(always)]
    fn id_at(&self, distance: u64) -> u32 {
        self.next_id().wrapping_sub(distance as u32)
    }

    #[inline(always)]
    fn operand_with_id(&self, id: u32) -> Operand {
        self.known(id).map_or(Operand::Later(id), |(value, _)| Operand::Known(value))
    }

    /// A value, with its type after it if it is defined later.
    #[inline(always)]
    fn typed(&self, fields: &mut Fields<'_>) -> Result<(Operand, Type)> {
        let id = self.id_at(fields.next()?);
        match self.known(id) {
            Some((value, ty)) => Ok((Operand::Known(value), ty)),
            None => Ok((Operand::Later(id), self.ty(fields)?)),
        }
    }

    #[inline(always)]
    fn ty(&self, fields: &mut Fields<'_>) -> Result<Type> {
        self.tables.types.get(fields.next()?)
    }

    #[inline(always)]
    fn push(&mut self, operand: Operand) {
        let value = match operand {
            Operand::Known(value) => value,
            Operand::Later(id) => {
                self.locals.unknown_operands.push((self.locals.operands.len(), id));
                PLACEHOLDER.into()
            }
        };
        self.locals.operands.push(value);
    }

    /// Reads a [typed](Self::typed) value as the next operand.
    #[inline(always)]
    fn typed_operand(&mut self, fields: &mut Fields<'_>) -> Result<Type> {
        let (operand, ty) = self.typed(fields)?;
        self.push(operand);
        Ok(ty)
    }

    /// Reads a value whose type goes without saying as the next operand. The verifier checks that.
    #[inline(always)]
    fn operand(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        self.push(self.operand_with_id(self.id_at(fields.next()?)));
        Ok(())
    }

    #[inline(always)]
    fn push_block(&mut self, id: u64) -> Result<()> {
        nth_block(&self.function, id).map(|block| self.locals.operands.push(block.into()))
    }

    #[inline(always)]
    fn metadata(&self) -> &LocalMetadata {
        self.read_ahead.unwrap_or(&self.locals.metadata)
    }

    #[inline(always)]
    fn ids(&self) -> Ids<'_> {
        Ids { module: &self.tables.metadata, local: &self.metadata().entries }
    }

    fn name(&mut self, record: &Record<'_>) -> Result<()> {
        let mut fields = Fields(&record.fields);
        let value = match record.code {
            name::VALUE => self.defined(fields.narrow()?)?,
            name::BLOCK => nth_block(&self.function, fields.next()?)?.into(),
            code => return Err(unknown("the name record", code)),
        };
        fields.text_into(&mut self.locals.name)?;
        require!(value.as_constant().is_none(), "a function can't name a constant");
        require!(!self.locals.name.contains(&0), "a name can't hold a NUL byte");
        self.function.set_name(value, &self.locals.name);
        Ok(())
    }

    /// Gives an instruction its metadata. A record that names none is the function's `own`.
    fn attach(&mut self, record: &Record<'_>, own: &mut Attachments) -> Result<()> {
        require!(
            record.code == metadata::ATTACHMENT,
            "the attachment record {} is unknown",
            record.code
        );
        let (cx, tables) = (self.cx, self.tables);
        let (index, pairs) = record.fields.split_at(record.fields.len() % 2);
        let &[index] = index else {
            *own = cx.attachments(&self.ids().attachments(tables, pairs)?);
            return Ok(());
        };
        let key = <[u64; 2]>::try_from(pairs)
            .ok()
            .filter(|&[_, node]| node < tables.metadata.len() as u64);
        let attachments = match key.and_then(|key| self.caches.attachments.get(&key)) {
            Some(&known) => known,
            None => {
                let list = self.ids().attachments(tables, pairs)?;
                let mut kinds: smallvec::SmallVec<[_; 8]> =
                    list.iter().map(|(kind, _)| kind.0).collect();
                kinds.push(AttachmentKind::DBG.0);
                kinds.sort_unstable();
                require!(
                    kinds.windows(2).all(|pair| pair[0] != pair[1]),
                    "an instruction has one kind of metadata twice"
                );
                let attachments = cx.attachments(&list);
                self.caches.attachments.extend(key.map(|key| (key, attachments)));
                attachments
            }
        };
        // A debug record has no place for the metadata of the call that it was.
        if let Some(inst) = *super::module::look_up(&self.locals.insts, index, "instruction")? {
            self.function.edit_inst(inst, |data| data.attachments = attachments);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        require!(
            self.block > 0 && self.block == self.function.block_bound(),
            "the body ends before its last block does"
        );
        require!(self.locals.bundles.is_empty(), "an operand bundle belongs to no call");
        while let Some((inst, index, id)) = self.locals.forwards.pop() {
            let offset = self.function.inst(inst).position.offset().unwrap_or_default();
            let value = self.defined(id).at(offset)?;
            self.function.set_operand(inst, index, value);
        }
        self.resolve_later_records()
    }

    /// A record that is no instruction.
    fn other_record(&mut self, code: u64, fields: &mut Fields<'_>, span: Span) -> Result<()> {
        match code {
            inst::BLOCK_COUNT => self.declare_blocks(fields.next()?, span),
            inst::BUNDLE => self.bundle(fields),
            // This helps a reader that loads only some of the bodies.
            inst::BLOCK_ADDRESS_USERS => Ok(_ = fields.rest()),
            inst::LOCATION => self.location(Fields(fields.rest())),
            inst::SAME_LOCATION => self
                .locate(self.last_location.ok_or_else(|| fault("there is no location to repeat"))?),
            _ => self.debug_record(code, fields),
        }
    }
}
