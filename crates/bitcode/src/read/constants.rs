//! A block of constants, of the module or of one body.
//!
//! A constant may be made of later ones. So those with operands are put aside, and each is made when
//! it is first needed. That recurses, to the depth that the limit on nesting allows.

use passwright_core::{Flags, Float, FloatOp, FloatPredicate, Int, IntOp, IntPredicate};
use passwright_ir::{
    CastOp, Constant, ConstantExpr, ConstantKind, Context, Global, InlineAsm, Op, Symbol, Type,
    TypeData, limits,
};
use smallvec::SmallVec;

use super::attributes::offsets;
use super::budget::{Budget, Extent};
use super::module::{Tables, undefined};
use crate::bitstream::{Fields, Record, Span, to_signed};
use crate::fault::{Fault, Locate, Result, fault, require, unknown};
use crate::format::codes::constant::*;
use crate::format::enums::{Coded, decode_flags};
use crate::format::{float, is_plain_element, wide_int};

#[derive(Clone, Copy)]
pub(super) struct ConstantEntry {
    pub constant: Constant,
    pub ty: Type,
    pub extent: Extent,
}

/// A `blockaddress`, whose block gets its label once its function has been read.
pub(super) struct BlockAddress {
    pub function: Global,
    pub block: u64,
    pub label: Symbol,
    pub offset: usize,
}

enum Slot<'a> {
    Made(ConstantEntry),
    Waiting(Box<(Record<'a>, (Type, Extent))>),
    /// Its operands are being made, so a use of it is a cycle.
    Busy,
}

/// Buffers that one block after another reuses.
#[derive(Default)]
pub(super) struct ConstantReader<'a> {
    slots: Vec<Slot<'a>>,
    record: Record<'a>,
    pub addressed: Vec<BlockAddress>,
    /// Whether there was an expression that LLVM no longer has.
    pub has_old_expressions: bool,
}

struct Block<'b, 'a> {
    cx: &'b Context,
    tables: &'b Tables<'a>,
    /// The constants outside the block, which have the first ids.
    outer: &'b [ConstantEntry],
    first_id: u64,
    budget: &'b mut Budget,
    reader: &'b mut ConstantReader<'a>,
    depth: u32,
}

/// A constant that is being made.
struct Draft<'r> {
    fields: Fields<'r>,
    ty: Type,
    extent: Extent,
    operands: SmallVec<[Constant; 4]>,
}

impl<'a> ConstantReader<'a> {
    /// Reads the block `span`, whose first constant has the id `first_id`.
    pub fn read(
        &mut self,
        cx: &Context,
        tables: &Tables<'a>,
        outer: &[ConstantEntry],
        first_id: usize,
        span: Span,
        budget: &mut Budget,
    ) -> Result<()> {
        self.slots.clear();
        let (mut records, mut record) =
            (tables.stream.open(span), std::mem::take(&mut self.record));
        let mut block =
            Block { cx, tables, outer, first_id: first_id as u64, budget, reader: self, depth: 0 };
        let (mut ty, mut is_waiting) = ((Type::I32, Extent::leaf(3)), false);
        while records.next_record(&mut record, |_| true)? {
            let slot = match (record.code, &record.fields[..]) {
                (SET_TYPE, &[id]) => {
                    ty = block.value_type(id).at(record.offset())?;
                    continue;
                }
                (
                    NULL | UNDEF | POISON | INTEGER | WIDE_INTEGER | FLOAT | STRING | C_STRING
                    | DATA,
                    _,
                ) => Slot::Made(block.make(&record, ty, Block::leaf)?),
                _ => {
                    is_waiting = true;
                    Slot::Waiting(Box::new((record.clone(), ty)))
                }
            };
            block.reader.slots.push(slot);
        }
        for index in (0..block.reader.slots.len()).filter(|_| is_waiting) {
            block.entry(block.first_id + index as u64)?;
        }
        self.record = record;
        Ok(())
    }

    /// The constants of the last block, if it had no fault.
    pub fn entries(&self) -> impl Iterator<Item = ConstantEntry> {
        self.slots
            .iter()
            .filter_map(|slot| if let Slot::Made(entry) = slot { Some(*entry) } else { None })
    }
}

#[cold]
fn too_deep() -> Fault {
    fault(format!("constants are nested deeper than the limit of {} levels", limits::NESTING))
}

impl Block<'_, '_> {
    fn value_type(&self, id: u64) -> Result<(Type, Extent)> {
        let (ty, extent) = self.tables.types.with_extent(id)?;
        require!(
            self.cx.is_value_type(ty) && ty != Type::LABEL && ty != Type::METADATA,
            "a constant can't have the type `{}`",
            self.cx.display_type(ty)
        );
        Ok((ty, Extent { depth: 0, ..extent }))
    }

    fn entry(&mut self, id: u64) -> Result<ConstantEntry> {
        if let Some(&entry) = usize::try_from(id).ok().and_then(|id| self.outer.get(id)) {
            return Ok(entry);
        }
        let index = usize::try_from(id.wrapping_sub(self.first_id)).unwrap_or(usize::MAX);
        let slot = self.reader.slots.get_mut(index).ok_or_else(|| undefined("constant", id))?;
        let entry = match std::mem::replace(slot, Slot::Busy) {
            Slot::Made(entry) => entry,
            Slot::Busy => return Err(fault("a constant is a part of itself")),
            Slot::Waiting(_) if self.depth > limits::NESTING => return Err(too_deep()),
            Slot::Waiting(waiting) => {
                self.depth += 1;
                let entry = self.make(&waiting.0, waiting.1, Self::compound)?;
                self.depth -= 1;
                entry
            }
        };
        self.reader.slots[index] = Slot::Made(entry);
        Ok(entry)
    }

    #[inline]
    fn make(
        &mut self,
        record: &Record<'_>,
        (ty, extent): (Type, Extent),
        make: impl FnOnce(&mut Self, &Record<'_>, &mut Draft<'_>) -> Result<Constant>,
    ) -> Result<ConstantEntry> {
        let mut draft =
            Draft { fields: Fields(&record.fields), ty, extent, operands: SmallVec::new() };
        let constant = make(self, record, &mut draft);
        constant.and_then(|constant| self.finish(constant, record.code, &draft)).at(record.offset())
    }

    #[inline]
    fn finish(
        &mut self,
        constant: Constant,
        code: u64,
        draft: &Draft<'_>,
    ) -> Result<ConstantEntry> {
        let (ty, extent) = (self.cx.constant_data(constant).ty, draft.extent);
        draft.fields.finish("the constant record", code)?;
        if ty != draft.ty && code != INLINE_ASM {
            return Err(self.mismatch(draft));
        }
        if extent.depth > limits::NESTING {
            return Err(too_deep());
        }
        self.budget.spend(extent.size).map(|()| ConstantEntry { constant, ty, extent })
    }

    #[cold]
    fn mismatch(&self, draft: &Draft<'_>) -> Fault {
        fault(format!("this constant can't have the type `{}`", self.cx.display_type(draft.ty)))
    }

    /// A constant that has no operands.
    #[inline]
    fn leaf(&mut self, record: &Record<'_>, draft: &mut Draft<'_>) -> Result<Constant> {
        let (cx, ty) = (self.cx, draft.ty);
        let scalar = cx.scalar_type(ty);
        let lane = match (record.code, cx.type_data(scalar)) {
            (NULL, _) => return Ok(cx.zero(ty)),
            (UNDEF, _) => return Ok(cx.undef(ty)),
            (POISON, _) => return Ok(cx.poison(ty)),
            (STRING | C_STRING | DATA, _) => return self.data(record.code, draft),
            (INTEGER, &TypeData::Int(width)) => {
                cx.int_constant(Int::from_u64(width, to_signed(draft.fields.next()?) as u64))
            }
            (WIDE_INTEGER, &TypeData::Int(width)) => {
                draft.extent.size = draft.extent.size.saturating_add(width / 3);
                cx.int_constant(wide_int(width, draft.fields.rest()))
            }
            (FLOAT, &TypeData::Float(format)) => cx.float_constant(
                float(format, draft.fields.rest()).ok_or_else(|| self.mismatch(draft))?,
            ),
            _ => return Err(self.mismatch(draft)),
        };
        Ok(if scalar == ty { lane } else { cx.splat(ty, lane) })
    }

    /// An array or a vector of plain numbers.
    fn data(&self, code: u64, draft: &mut Draft<'_>) -> Result<Constant> {
        let (cx, ty, len) =
            (self.cx, draft.ty, draft.fields.0.len() + usize::from(code == C_STRING));
        let element = cx
            .member_type(ty, 0)
            .filter(|&it| is_plain_element(cx, it) && cx.as_struct(ty).is_none());
        let element = element.filter(|&it| {
            cx.member_count(ty) == Some(len as u64) && (code == DATA || it == Type::I8)
        });
        let element = element.ok_or_else(|| self.mismatch(draft))?;
        draft.extent = draft.extent.holding(Extent::leaf(len.saturating_mul(4)));
        if let TypeData::Array(Type::I8, _) = cx.type_data(ty) {
            let mut bytes = draft.fields.text()?;
            bytes.resize(len, 0);
            return Ok(cx.constant(ty, ConstantKind::Bytes(bytes.into())));
        }
        let member = |&bits: &u64| match cx.float_format(element) {
            Some(format) => cx.float_constant(Float::from_bits(format, bits.into())),
            None => cx.int(element, bits as i64),
        };
        let mut members: Vec<Constant> = draft.fields.rest().iter().map(member).collect();
        members.resize(len, cx.zero(element));
        Ok(cx.aggregate(ty, &members))
    }

    /// Reads the id of the next operand.
    fn operand(&mut self, draft: &mut Draft<'_>) -> Result<()> {
        let entry = self.entry(draft.fields.next()?)?;
        draft.extent = draft.extent.holding(entry.extent);
        draft.operands.push(entry.constant);
        Ok(())
    }

    /// Reads the operands that `shape` lists: `v` for the id of one, and `t` for a type that is
    /// stated before it. The operand has its own type, so that is passed over.
    fn operands(&mut self, draft: &mut Draft<'_>, shape: &str) -> Result<()> {
        for letter in shape.bytes() {
            if letter == b'v' {
                self.operand(draft)?
            } else {
                _ = self.tables.types.get(draft.fields.next()?)?
            }
        }
        Ok(())
    }

    /// This recurses, so all that needs room on the stack is in other functions.
    fn compound(&mut self, record: &Record<'_>, draft: &mut Draft<'_>) -> Result<Constant> {
        let mut head = self.head(record.code, draft)?;
        match head.shape {
            Shape::Once(shape) => self.operands(draft, shape)?,
            Shape::Repeated(shape) => {
                while !draft.fields.is_empty() {
                    self.operands(draft, shape)?;
                }
            }
        }
        self.assemble(record, draft, &mut head)
    }

    /// Reads what stands before the operands.
    fn head(&mut self, code: u64, draft: &mut Draft<'_>) -> Result<Head> {
        let (cx, fields) = (self.cx, &mut draft.fields);
        let (op, shape) = match code {
            AGGREGATE => return Ok(Head::new(None, Shape::Repeated("v"))),
            PLAIN_GEP | INBOUNDS_GEP | GEP_WITH_MARKED_INDEX | GEP | GEP_WITH_RANGE => {
                return self.gep_head(code, draft);
            }
            BLOCK_ADDRESS | DSO_LOCAL_EQUIVALENT | NO_CFI => (None, "tv"),
            PTRAUTH => (None, "vvvv"),
            PTRAUTH_WITH_SYMBOL => (None, "vvvvv"),
            INLINE_ASM => (None, "t"),
            // The predicate follows the operands.
            COMPARE => (None, "tvv"),
            CAST => (Some(Op::Cast(CastOp::decode(fields.next()?)?)), "tv"),
            BINARY => (Some(binary(cx, draft.ty, fields.next()?)?), "vv"),
            UNARY if fields.next()? == 0 => (Some(Op::FNeg), "v"),
            SELECT => (Some(Op::Select), "vvv"),
            EXTRACT_ELEMENT => (Some(Op::ExtractElement), "tvtv"),
            INSERT_ELEMENT => (Some(Op::InsertElement), "vvtv"),
            SHUFFLE => (Some(Op::ShuffleVector(cx.indices(&[]))), "vvv"),
            RESIZING_SHUFFLE => (Some(Op::ShuffleVector(cx.indices(&[]))), "tvvv"),
            _ => return Err(unknown("the constant record", code)),
        };
        Ok(Head::new(op, Shape::Once(shape)))
    }

    fn gep_head(&mut self, code: u64, draft: &mut Draft<'_>) -> Result<Head> {
        let fields = &mut draft.fields;
        let (source, extent) = self.tables.types.with_extent(fields.next()?)?;
        draft.extent.size = draft.extent.size.saturating_add(extent.size);
        let op = Op::GetElementPtr(source);
        let mut head = Head::new(Some(op), Shape::Repeated("tv"));
        let flags = match code {
            PLAIN_GEP => 0,
            INBOUNDS_GEP => 1,
            GEP_WITH_MARKED_INDEX => {
                let field = fields.next()?;
                head.marked_index = usize::try_from(field >> 1).ok();
                field & 1
            }
            _ => fields.next()?,
        };
        head.flags = decode_flags(op, flags)?;
        if code == GEP_WITH_RANGE {
            let width = fields.next()?;
            head.in_range = Some(offsets(fields, width)?);
        }
        Ok(head)
    }

    /// Reads what stands after the operands, and makes the constant.
    fn assemble(
        &mut self,
        record: &Record<'_>,
        draft: &mut Draft<'_>,
        head: &mut Head,
    ) -> Result<Constant> {
        let (cx, ty) = (self.cx, draft.ty);
        let type_of = |constant: Constant| cx.constant_data(constant).ty;
        require!(
            draft
                .operands
                .iter()
                .all(|&it| !matches!(cx.constant_data(it).kind, ConstantKind::InlineAsm(_))),
            "inline assembly can only be called"
        );
        let op = match (head.op, record.code) {
            (Some(op), _) => op,
            (None, COMPARE) => comparison(draft.fields.next()?)?,
            (None, AGGREGATE) => {
                let fits = |(index, &member)| cx.member_type(ty, index) == Some(type_of(member));
                if cx.member_count(ty) != Some(draft.operands.len() as u64)
                    || !(0..).zip(&draft.operands).all(fits)
                {
                    return Err(self.mismatch(draft));
                }
                return Ok(cx.aggregate(ty, &draft.operands));
            }
            (None, INLINE_ASM) => return self.inline_asm(&mut draft.fields),
            (None, PTRAUTH | PTRAUTH_WITH_SYMBOL) => return self.signed_pointer(draft),
            (None, _) => return self.address(record, draft),
        };
        if record.code == BINARY {
            head.flags = decode_flags(op, draft.fields.or_zero())?;
        }
        self.reader.has_old_expressions |= !op.is_constant_expression();
        let mut expr = ConstantExpr::new(op, head.flags, &draft.operands);
        expr.in_range = match (op, head.marked_index, &draft.operands[..]) {
            (Op::GetElementPtr(source), Some(marked), [_, indices @ ..]) => {
                cx.range_of_index(source, indices, marked)
            }
            _ => head.in_range,
        };
        let constant = cx.expression(expr, ty).map_err(fault)?;
        if let Op::ShuffleVector(_) = op {
            draft.extent.size =
                draft.extent.size.saturating_add(cx.as_vector(ty).map_or(0, |it| 8 * it.lanes));
        }
        Ok(constant)
    }

    /// A `blockaddress`, `dso_local_equivalent` or `no_cfi`.
    fn address(&mut self, record: &Record<'_>, draft: &mut Draft<'_>) -> Result<Constant> {
        let (cx, address) = (self.cx, draft.operands[0]);
        let global = cx.as_global(address).ok_or_else(|| fault("this constant needs a global"))?;
        let kind = match record.code {
            DSO_LOCAL_EQUIVALENT => ConstantKind::DsoLocalEquivalent(global),
            NO_CFI => ConstantKind::NoCfi(global),
            _ => {
                let block = draft.fields.next()?;
                let label = cx.symbol(block.to_string());
                self.reader.addressed.push(BlockAddress {
                    function: global,
                    block,
                    label,
                    offset: record.offset(),
                });
                ConstantKind::BlockAddress(global, label)
            }
        };
        Ok(cx.constant(cx.constant_data(address).ty, kind))
    }

    fn signed_pointer(&self, draft: &Draft<'_>) -> Result<Constant> {
        let (cx, mut operands) = (self.cx, &draft.operands[..]);
        let wanted = [draft.ty, Type::I32, Type::I64, Type::PTR, Type::PTR];
        let fits = operands.iter().zip(wanted).all(|(&it, ty)| cx.constant_data(it).ty == ty);
        require!(
            fits && cx.address_space(draft.ty).is_some(),
            "`ptrauth` takes a pointer, an i32 key, an i64 and pointers"
        );
        // Text leaves out the last operands if they are zero.
        while let [rest @ .., last] = operands
            && rest.len() >= 2
            && cx.is_zero(*last)
        {
            operands = rest;
        }
        Ok(cx.constant(draft.ty, ConstantKind::PtrAuth(operands.into())))
    }

    fn inline_asm(&self, fields: &mut Fields<'_>) -> Result<Constant> {
        let keywords = fields.next()?;
        require!(keywords < 16, "the flags {keywords:#x} of inline assembly are unknown");
        let mut string = || {
            let len = fields.next()?;
            Fields(fields.take(len)?).text().map(|text| self.cx.symbol(text))
        };
        let mut asm = InlineAsm::new(string()?, string()?);
        [asm.side_effect, asm.align_stack, asm.intel_dialect, asm.unwind] =
            [1, 2, 4, 8].map(|bit| keywords & bit != 0);
        Ok(self.cx.constant(Type::PTR, ConstantKind::InlineAsm(Box::new(asm))))
    }
}

/// The operands of a record, in the letters of [`Block::operands`].
#[derive(Clone, Copy)]
enum Shape {
    Once(&'static str),
    Repeated(&'static str),
}

/// What a record says before its operands.
struct Head {
    op: Option<Op>,
    shape: Shape,
    flags: Flags,
    in_range: Option<(i64, i64)>,
    /// The index that has `inrange`, before LLVM 19.
    marked_index: Option<usize>,
}

impl Head {
    fn new(op: Option<Op>, shape: Shape) -> Self {
        Self { op, shape, flags: Flags::empty(), in_range: None, marked_index: None }
    }
}

/// The operation with the number `code` on operands of type `ty`.
#[inline]
pub(super) fn binary(cx: &Context, ty: Type, code: u64) -> Result<Op> {
    match cx.float_format(cx.scalar_type(ty)) {
        Some(_) => FloatOp::decode(code).map(Op::Float),
        None => IntOp::decode(code).map(Op::Int),
    }
}

#[inline]
pub(super) fn comparison(predicate: u64) -> Result<Op> {
    match IntPredicate::with_code(predicate) {
        Some(predicate) => Ok(Op::ICmp(predicate)),
        None => FloatPredicate::decode(predicate).map(Op::FCmp),
    }
}
