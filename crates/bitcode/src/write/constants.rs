//! The table of constants.

use hashbrown::{HashMap, HashSet};
use passwright_core::Flags;
use passwright_ir::{
    Block, CastOp, Constant, ConstantData, ConstantExpr, ConstantKind, Context, Global, Indices,
    InlineAsm, Module, Op, Symbol, Type,
};

use super::draft::{Draft, Drafter};
use super::numbering::Numbering;
use super::styles::Style;
use crate::bitstream::from_signed;
use crate::format::codes::constant::*;
use crate::format::enums::{Coded, encode_flags};
use crate::format::{float_fields, is_plain_element, wide_fields};

/// The constant that is the operand for `mask`, in a shuffle that gives a `result`.
pub(super) fn mask_constant(cx: &Context, mask: Indices, result: Type) -> Constant {
    let lane = |&lane: &u32| match lane {
        Indices::POISON_LANE => cx.poison(Type::I32),
        _ => cx.int(Type::I32, lane.into()),
    };
    let lanes: Vec<Constant> = cx.index_list(mask).iter().map(lane).collect();
    cx.aggregate(cx.with_scalar_type(result, Type::I32), &lanes)
}

/// In bitcode, inline assembly knows the `signature` that it is called with. This makes a constant
/// for the table alone, which has that signature as its type.
pub(super) fn typed_assembly(cx: &Context, asm: &InlineAsm, signature: Type) -> Constant {
    cx.constant(signature, ConstantKind::InlineAsm(Box::new(asm.clone())))
}

/// For each function, the other functions that name one of its blocks. A linker that loads bodies
/// one by one must load those before it moves the function.
pub(super) fn block_address_users(module: &Module) -> HashMap<Global, Vec<Global>> {
    let (cx, functions, mut users) =
        (module.context(), module.functions(), HashMap::<_, Vec<_>>::new());
    if !functions.iter().any(|it| it.blocks().any(|block| it.is_address_taken(block))) {
        return users;
    }
    for function in functions {
        let operands = function.all_insts().flat_map(|inst| function.operands(inst));
        let mut pending: Vec<Constant> = operands.filter_map(|it| it.as_constant()).collect();
        let (mut seen, user) = (HashSet::new(), function.global());
        while let Some(constant) = pending.pop() {
            match &cx.constant_data(constant).kind {
                &ConstantKind::BlockAddress(owner, _) if owner != user => {
                    users.entry(owner).or_default().push(user)
                }
                kind if !kind.operands().is_empty() && seen.insert(constant) => {
                    pending.extend(kind.operands())
                }
                _ => {}
            }
        }
    }
    users.values_mut().for_each(Vec::dedup);
    users
}

/// Drafts the constants that have been numbered, and the operands that this finds.
pub(super) fn draft(module: &Module, numbering: &mut Numbering<'_>) -> Draft {
    let fill = |out: &mut Drafter, numbering: &mut Numbering<'_>| {
        out.enter(Style::Constants);
        let mut table =
            Table { module, cx: module.context(), out, ty: None, block_ids: HashMap::new() };
        let mut done = 0;
        while let Some(&constant) = numbering.constants.items().get(done) {
            table.constant(table.cx.constant_data(constant));
            numbering.add_uses(table.out.uses());
            done += 1;
        }
        table.out.exit();
    };
    super::draft_table(numbering, fill).0
}

struct Table<'t> {
    module: &'t Module,
    cx: &'t Context,
    out: &'t mut Drafter,
    /// The type of the last constant.
    ty: Option<Type>,
    block_ids: HashMap<Global, HashMap<Block, usize>>,
}

impl Table<'_> {
    fn typed(&mut self, constant: Constant) -> &mut Drafter {
        self.out.ty(self.cx.constant_data(constant).ty).constant(constant)
    }

    fn constant(&mut self, &ConstantData { ty, ref kind, .. }: &ConstantData) {
        let cx = self.cx;
        let stated = if let ConstantKind::InlineAsm(_) = kind { Type::PTR } else { ty };
        if self.ty.replace(stated) != Some(stated) {
            self.out.ty(stated).record(SET_TYPE);
        }
        match kind {
            ConstantKind::Int(number) => match number.to_i64().filter(|_| number.width() <= 64) {
                Some(small) => self.out.number(from_signed(small)).record(INTEGER),
                None => self.out.numbers(wide_fields(number)).record(WIDE_INTEGER),
            },
            ConstantKind::Float(number) => self.out.numbers(float_fields(*number)).record(FLOAT),
            ConstantKind::Zero => self.out.record(NULL),
            ConstantKind::Undef => self.out.record(UNDEF),
            ConstantKind::Poison => self.out.record(POISON),
            ConstantKind::Bytes(bytes) => self.out.text_record(STRING, bytes),
            &ConstantKind::Splat(lane) => match cx.member_count(ty) {
                Some(lanes) => self.aggregate(ty, &vec![lane; lanes as usize]),
                None => self.constant(cx.constant_data(cx.splat_expression(ty, lane))),
            },
            ConstantKind::Aggregate(members) => self.aggregate(ty, members),
            &ConstantKind::BlockAddress(function, label) => self.block_address(function, label),
            &ConstantKind::DsoLocalEquivalent(global) => {
                self.typed(cx.global_address(global)).record(DSO_LOCAL_EQUIVALENT)
            }
            &ConstantKind::NoCfi(global) => self.typed(cx.global_address(global)).record(NO_CFI),
            ConstantKind::PtrAuth(operands) => self.signed_pointer(operands),
            ConstantKind::Expr(expr) => self.expression(expr, ty),
            ConstantKind::InlineAsm(asm) => {
                let keywords = [asm.side_effect, asm.align_stack, asm.intel_dialect, asm.unwind];
                self.out.ty(ty).number(
                    (0..).zip(keywords).map(|(bit, is_on)| u64::from(is_on) << bit).sum::<u64>(),
                );
                for text in [asm.template, asm.constraints].map(|text| cx.text(text)) {
                    self.out.count(text.len()).numbers(text.iter().copied());
                }
                self.out.record(INLINE_ASM);
            }
            _ => unreachable!("addresses and metadata have tables of their own"),
        }
    }

    fn aggregate(&mut self, ty: Type, members: &[Constant]) {
        let cx = self.cx;
        let bits = |&member: &Constant| match &cx.constant_data(member).kind {
            ConstantKind::Int(number) => number.to_u64(),
            ConstantKind::Float(number) => Some(number.to_bits() as u64),
            _ => None,
        };
        let is_plain = cx.as_struct(ty).is_none()
            && cx.member_type(ty, 0).is_some_and(|it| is_plain_element(cx, it));
        if is_plain && members.iter().all(|member| bits(member).is_some()) {
            self.out.numbers(members.iter().filter_map(bits)).record(DATA);
        } else {
            members
                .iter()
                .fold(&mut *self.out, |out, &member| out.constant(member))
                .record(AGGREGATE);
        }
    }

    fn block_address(&mut self, function: Global, label: Symbol) {
        let (cx, body) = (self.cx, self.module.function(function));
        let Some((body, block)) = body.and_then(|body| Some((body, body.labelled_block(label)?)))
        else {
            // As in text, a block that was removed has an address that is not null.
            self.out.number(CastOp::IntToPtr.code());
            return self.typed(cx.int(Type::I32, 1)).record(CAST);
        };
        let id = self.block_ids.entry(function).or_insert_with(|| body.blocks().zip(0..).collect())
            [&block];
        self.typed(cx.global_address(function)).count(id).record(BLOCK_ADDRESS);
    }

    fn signed_pointer(&mut self, operands: &[Constant]) {
        let cx = self.cx;
        let has_symbol = operands.get(4).is_some_and(|&symbol| !cx.is_zero(symbol));
        let types = [Type::PTR, Type::I32, Type::I64, Type::PTR]
            .into_iter()
            .chain(has_symbol.then_some(Type::PTR));
        for (index, ty) in types.enumerate() {
            self.out.constant(operands.get(index).copied().unwrap_or_else(|| cx.zero(ty)));
        }
        self.out.record(if has_symbol { PTRAUTH_WITH_SYMBOL } else { PTRAUTH });
    }

    fn expression(&mut self, expr: &ConstantExpr, ty: Type) {
        let cx = self.cx;
        let flags = cx.spelled_flags(expr.op, ty, expr.flags);
        let flag_field = Some(encode_flags(expr.op, flags)).filter(|&field| field != 0);
        match (expr.op, &expr.operands[..]) {
            (Op::GetElementPtr(source), _) => self.address(expr, source, flags),
            (Op::Cast(op), &[value]) => {
                self.out.number(op.code());
                self.typed(value).record(CAST);
            }
            (Op::Int(op), &[left, right]) => self
                .out
                .number(op.code())
                .constant(left)
                .constant(right)
                .numbers(flag_field)
                .record(BINARY),
            (Op::Float(op), &[left, right]) => {
                self.out.number(op.code()).constant(left).constant(right).record(BINARY)
            }
            (Op::FNeg, &[value]) => self.out.number(0u8).constant(value).record(UNARY),
            (Op::ICmp(predicate), &[left, right]) => {
                self.typed(left).constant(right).number(predicate.code()).record(COMPARE)
            }
            (Op::FCmp(predicate), &[left, right]) => {
                self.typed(left).constant(right).number(predicate.code()).record(COMPARE)
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                self.out.constant(condition).constant(if_true).constant(if_false).record(SELECT)
            }
            (Op::ExtractElement, &[vector, index]) => {
                self.typed(vector);
                self.typed(index).record(EXTRACT_ELEMENT);
            }
            (Op::InsertElement, &[vector, element, index]) => {
                self.out.constant(vector).constant(element);
                self.typed(index).record(INSERT_ELEMENT);
            }
            (Op::ShuffleVector(mask), &[left, right]) => {
                let is_resizing = cx.constant_data(left).ty != ty;
                let out = if is_resizing { self.typed(left) } else { self.out.constant(left) };
                out.constant(right).constant(mask_constant(cx, mask, ty));
                out.record(if is_resizing { RESIZING_SHUFFLE } else { SHUFFLE });
            }
            (op, _) => {
                unreachable!("`{}` is not a constant expression with these operands", op.keyword())
            }
        }
    }

    fn address(&mut self, expr: &ConstantExpr, source: Type, flags: Flags) {
        let (cx, field) = (self.cx, encode_flags(expr.op, flags));
        self.out.ty(source);
        let code =
            match (cx.llvm_version().has_inrange_offsets(), expr.in_range, cx.index_in_range(expr))
            {
                (true, None, _) => {
                    self.out.number(field);
                    GEP
                }
                (true, Some((start, end)), _) => {
                    let pointer = cx.scalar_type(cx.constant_data(expr.operands[0]).ty);
                    let width = cx
                        .data_layout()
                        .index_bits(cx.address_space(pointer).unwrap_or_default())
                        .min(64);
                    self.out.numbers([field, width.into(), from_signed(start), from_signed(end)]);
                    GEP_WITH_RANGE
                }
                (false, _, Some(index)) => {
                    self.out.number((index as u64) << 1 | field);
                    GEP_WITH_MARKED_INDEX
                }
                (false, ..) if flags.contains(Flags::INBOUNDS) => INBOUNDS_GEP,
                (false, ..) => PLAIN_GEP,
            };
        expr.operands.iter().for_each(|&operand| _ = self.typed(operand));
        self.out.record(code);
    }
}
