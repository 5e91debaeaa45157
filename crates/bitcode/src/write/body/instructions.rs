//! The record of each instruction.

use passwright_ir::{
    Access, Alloca, Attachments, Call, Inst, InstData, Op, TailCall, Type, TypeData, Value,
};

use super::Body;
use crate::bitstream::from_signed;
use crate::format::codes::{alloca, call, inst::*};
use crate::format::enums::{Coded, encode_align, encode_flags};
use crate::write::constants::{mask_constant, typed_assembly};
use crate::write::draft::Tag;

impl Body<'_, '_> {
    #[inline]
    pub(super) fn inst(&mut self, inst: Inst) {
        let (data, operands) = (self.function.inst(inst), self.function.operands(inst));
        let flags = match data.flags.is_empty() {
            true => 0,
            false => encode_flags(data.op, self.cx.spelled_flags(data.op, data.ty, data.flags)),
        };
        let code = match self.function.call(self.cx, inst) {
            Some(call) => self.call(call, data.op, operands, flags),
            None => self.operation(data, operands, flags),
        };
        let has_result = data.ty != Type::VOID;
        self.out().item(if has_result { Tag::Definition } else { Tag::Record }, code as usize);
        self.next_value += u32::from(has_result);
        if data.attachments != Attachments::NONE {
            self.drafter.locals.attached.push((self.inst_count, data.attachments));
        }
        self.inst_count += 1;
    }

    /// The last field of many records, which is left out if it is 0.
    #[inline(always)]
    fn flags(&mut self, flags: u64) -> &mut Self {
        if flags != 0 { self.number(flags) } else { self }
    }

    /// Writes the fields of anything but a call, and gives the code.
    #[inline(always)]
    fn operation(&mut self, data: &InstData, operands: &[Value], flags: u64) -> u64 {
        let (_, code) = match (data.op, operands) {
            (Op::Load(access), &[address]) => {
                let code = if access.ordering.is_some() { ATOMIC_LOAD } else { LOAD };
                (self.typed(address).ty(data.ty).access(access), code)
            }
            (Op::Store(access), &[value, address]) => {
                let code = if access.ordering.is_some() { ATOMIC_STORE } else { STORE };
                (self.typed(address).typed(value).access(access), code)
            }
            (Op::GetElementPtr(source), _) => {
                (self.number(flags).ty(source).each(operands, Self::typed), GEP)
            }
            (Op::Int(op), &[left, right]) => (self.pair(left, right, op.code(), flags), BINARY),
            (Op::Float(op), &[left, right]) => (self.pair(left, right, op.code(), flags), BINARY),
            (Op::ICmp(predicate), &[left, right]) => {
                (self.pair(left, right, predicate.code(), flags), COMPARE)
            }
            (Op::FCmp(predicate), &[left, right]) => {
                (self.pair(left, right, predicate.code(), flags), COMPARE)
            }
            (Op::Cast(op), &[value]) => {
                (self.typed(value).ty(data.ty).number(op.code()).flags(flags), CAST)
            }
            (Op::Jump, &[target]) => (self.block(target), BRANCH),
            (Op::Branch, &[condition, if_true, if_false]) => {
                (self.block(if_true).block(if_false).value(condition), BRANCH)
            }
            (Op::Phi, _) => (self.phi(data.ty, operands).flags(flags), PHI),
            _ => return self.rare_operation(data, operands, flags),
        };
        code
    }

    fn rare_operation(&mut self, data: &InstData, operands: &[Value], flags: u64) -> u64 {
        let cx = self.cx;
        let (_, code) = match (data.op, operands) {
            (Op::Alloca(slot), _) => {
                (self.alloca(slot, data.ty, operands.first().copied()), ALLOCA)
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                (self.typed(if_true).value(if_false).typed(condition).flags(flags), SELECT)
            }
            (Op::FNeg, &[value]) => (self.typed(value).number(0u8).flags(flags), UNARY),
            (Op::Freeze, &[value]) => (self.typed(value), FREEZE),
            (Op::VaArg, &[list]) => (self.ty(self.type_of(list)).value(list).ty(data.ty), VA_ARG),
            (Op::ExtractElement, _) => (self.each(operands, Self::typed), EXTRACT_ELEMENT),
            (Op::InsertElement, &[vector, element, index]) => {
                (self.typed(vector).value(element).typed(index), INSERT_ELEMENT)
            }
            (Op::ShuffleVector(mask), &[left, right]) => {
                let masks = self.drafter.masks.entry((mask, data.ty));
                let mask = *masks.or_insert_with(|| mask_constant(cx, mask, data.ty));
                (self.typed(left).value(right).value(mask.into()), SHUFFLE)
            }
            (Op::ExtractValue(path) | Op::InsertValue(path), _) => {
                self.each(operands, Self::typed).out().numbers(cx.index_list(path).iter().copied());
                (self, if operands.len() == 1 { EXTRACT_VALUE } else { INSERT_VALUE })
            }
            (Op::Fence(access), _) => (self.ordering_and_scope(access), FENCE),
            (Op::CmpXchg { access, failure, weak }, &[address, expected, new]) => {
                self.typed(address)
                    .typed(expected)
                    .value(new)
                    .number(access.volatile)
                    .ordering_and_scope(access);
                (
                    self.number(failure.code()).number(weak).number(encode_align(access.align)),
                    CMPXCHG,
                )
            }
            (Op::AtomicRmw(op, access), _) => {
                self.each(operands, Self::typed)
                    .number(op.code())
                    .number(access.volatile)
                    .ordering_and_scope(access);
                (self.number(encode_align(access.align)), ATOMIC_RMW)
            }
            _ => return self.control(data, operands),
        };
        code
    }

    /// Terminators and the pads of exceptions.
    fn control(&mut self, data: &InstData, operands: &[Value]) -> u64 {
        let count = |values: &[Value]| values.len() as u64;
        let (_, code) = match (data.op, operands) {
            (Op::Ret, _) => (self.each(operands, Self::typed), RET),
            (Op::Resume, _) => (self.each(operands, Self::typed), RESUME),
            (Op::Unreachable, _) => (self, UNREACHABLE),
            (Op::Switch, &[value, default, ref cases @ ..]) => {
                self.ty(self.type_of(value)).value(value).block(default);
                for &[case, target] in cases.as_chunks().0 {
                    Self::absolute(&self.drafter.locals, case, &mut self.drafter.code);
                    self.block(target);
                }
                (self, SWITCH)
            }
            (Op::IndirectBr, &[address, ref targets @ ..]) => (
                self.ty(self.type_of(address)).value(address).each(targets, Self::block),
                INDIRECT_BRANCH,
            ),
            (Op::LandingPad { cleanup }, clauses) => {
                self.ty(data.ty).number(cleanup).number(count(clauses));
                for &clause in clauses {
                    let is_filter =
                        matches!(self.cx.type_data(self.type_of(clause)), TypeData::Array(..));
                    self.number(is_filter).typed(clause);
                }
                (self, LANDING_PAD)
            }
            (Op::CatchPad | Op::CleanupPad, &[parent, ref arguments @ ..]) => {
                let code = if data.op == Op::CatchPad { CATCH_PAD } else { CLEANUP_PAD };
                (self.value(parent).number(count(arguments)).each(arguments, Self::typed), code)
            }
            (Op::CatchSwitch { unwinds }, &[parent, ref targets @ ..]) => {
                let handlers = count(targets) - u64::from(unwinds);
                (self.value(parent).number(handlers).each(targets, Self::block), CATCH_SWITCH)
            }
            (Op::CatchRet | Op::CleanupRet, &[pad, ref targets @ ..]) => {
                let code = if data.op == Op::CatchRet { CATCH_RET } else { CLEANUP_RET };
                (self.value(pad).each(targets, Self::block), code)
            }
            (op, _) => unreachable!("the verifier refuses `{}` with these operands", op.keyword()),
        };
        code
    }

    #[inline]
    fn pair(&mut self, left: Value, right: Value, operation: u64, flags: u64) -> &mut Self {
        self.typed(left).value(right).number(operation).flags(flags)
    }

    #[inline(always)]
    fn access(&mut self, access: Access) -> &mut Self {
        self.number(encode_align(access.align)).number(access.volatile);
        if access.ordering.is_some() { self.ordering_and_scope(access) } else { self }
    }

    fn ordering_and_scope(&mut self, access: Access) -> &mut Self {
        let scope = access.scope.name().unwrap_or(self.drafter.system);
        self.number(access.ordering.map_or(0, Coded::code)).out().name(Tag::SyncScope, scope);
        self
    }

    /// The inputs of a phi are often defined later, so their distances have a sign.
    fn phi(&mut self, ty: Type, operands: &[Value]) -> &mut Self {
        self.ty(ty);
        for &[value, source] in operands.as_chunks().0 {
            if let Some(constant) = value.as_constant() {
                self.out().name(Tag::SignedConstantDistance, constant);
            } else {
                self.number(from_signed(
                    i64::from(self.next_value) - i64::from(self.drafter.locals.value(value)),
                ));
            }
            self.block(source);
        }
        self
    }

    fn alloca(&mut self, slot: Alloca, result: Type, count: Option<Value>) -> &mut Self {
        let count = count.unwrap_or(self.drafter.one.into());
        let count_type = self.type_of(count);
        self.ty(slot.ty).ty(count_type);
        Self::absolute(&self.drafter.locals, count, &mut self.drafter.code);
        let (align, bit) =
            (encode_align(slot.align), |is_on: bool, bit| if is_on { bit } else { 0 });
        let keywords =
            bit(slot.in_alloca, alloca::IN_ALLOCA) | bit(slot.swift_error, alloca::SWIFT_ERROR);
        self.number(align & 31 | (align >> 5) << 8 | alloca::HAS_TYPE | keywords);
        match self.cx.address_space(result) {
            Some(space) if space != self.cx.data_layout().alloca_space() => self.number(space.0),
            _ => self,
        }
    }

    /// Writes the bundles of a call and then its fields, and gives its code.
    fn call(&mut self, call: Call<'_>, op: Op, operands: &[Value], flags: u64) -> u64 {
        let (info, params, arguments) = (call.info(), call.signature().params(), call.args());
        let mut targets = &operands[1 + arguments.len()..];
        for &(tag, count) in &info.bundles {
            self.out().name(Tag::Bundle, tag);
            for &value in targets.split_off(..count as usize).unwrap_or_default() {
                match self.type_of(value) {
                    Type::METADATA => self.number(METADATA_IN_BUNDLE).metadata_argument(value),
                    _ => self.typed(value),
                };
            }
            self.out().record(BUNDLE);
        }

        let convention = u64::from(info.convention.0);
        self.out().name(Tag::Attributes, op.call_site().expect("this is a call"));
        let (_, code) = match (op, targets) {
            (Op::Invoke(_), _) => {
                (self.number(convention | call::INVOKE_HAS_TYPE).each(targets, Self::block), INVOKE)
            }
            (Op::CallBr(_), &[fallthrough, ref others @ ..]) => {
                self.number(convention << 1 | call::HAS_TYPE).block(fallthrough);
                (self.number(others.len() as u64).each(others, Self::block), CALL_BR)
            }
            _ => {
                let tail = match info.tail {
                    None => 0,
                    Some(TailCall::Must) => call::MUST_TAIL | call::TAIL,
                    Some(TailCall::Never) => call::NO_TAIL,
                    Some(_) => call::TAIL,
                };
                let has_flags = if flags != 0 { call::HAS_FLAGS } else { 0 };
                (
                    self.number(convention << 1 | call::HAS_TYPE | tail | has_flags).flags(flags),
                    CALL,
                )
            }
        };
        let callee = call
            .inline_asm()
            .map_or(call.callee(), |asm| typed_assembly(self.cx, asm, info.signature).into());
        self.ty(info.signature).typed(callee);
        for (&argument, &ty) in arguments.iter().zip(params) {
            if ty == Type::METADATA {
                self.metadata_argument(argument)
            } else {
                self.value(argument)
            };
        }
        self.each(&arguments[params.len()..], Self::typed);
        code
    }

    /// Metadata, or a value that stands where metadata belongs.
    fn metadata_argument(&mut self, value: Value) -> &mut Self {
        match value.as_constant().filter(|_| self.type_of(value) == Type::METADATA) {
            Some(metadata) => self.out().name(Tag::MetadataDistance, metadata),
            None => {
                let place = self.wrap(value);
                self.out().item(Tag::LocalMetadataDistance, place)
            }
        };
        self
    }
}
