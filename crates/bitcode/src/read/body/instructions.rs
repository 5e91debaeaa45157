//! Every instruction but the calls. This works out the type of each result, and leaves the types of
//! the operands to the verifier.

use passwright_ir::{
    Access, Alloca, CastOp, InstData, Op, Ordering, Packing, RmwOp, Type, TypeData, VectorType,
};
use smallvec::SmallVec;

use super::{Builder, Operand};
use crate::bitstream::{Fields, Span, to_signed};
use crate::fault::{Result, fault, require};
use crate::format::codes::{alloca, inst::*};
use crate::format::enums::{Coded, decode_align, decode_flags};
use crate::read::constants::{binary, comparison};
use crate::read::module::look_up;
use crate::read::types::address_space;

/// An instruction whose flags, if it has any, are the next field.
#[inline(always)]
fn flagged(op: Op, ty: Type, fields: &mut Fields<'_>) -> Result<InstData> {
    let mut data = InstData::new(op, ty);
    data.flags = decode_flags(op, fields.or_zero())?;
    Ok(data)
}

impl Builder<'_, '_, '_> {
    /// Reads a record. If it is an instruction, its operands are in the buffer.
    #[inline(always)]
    pub(super) fn instruction(
        &mut self,
        code: u64,
        fields: &mut Fields<'_>,
        span: Span,
    ) -> Result<Option<InstData>> {
        let cx = self.cx;
        Ok(Some(match code {
            LOAD | ATOMIC_LOAD => {
                self.typed_operand(fields)?;
                let ty = self.result_type(fields)?;
                InstData::new(Op::Load(self.access(fields, code == ATOMIC_LOAD)?), ty)
            }
            STORE | ATOMIC_STORE => {
                let (address, _) = self.typed(fields)?;
                self.typed_operand(fields)?;
                self.push(address);
                InstData::new(Op::Store(self.access(fields, code == ATOMIC_STORE)?), Type::VOID)
            }
            GEP => self.get_element_ptr(fields)?,
            BINARY => {
                let ty = self.typed_operand(fields)?;
                self.operand(fields)?;
                flagged(binary(cx, ty, fields.next()?)?, ty, fields)?
            }
            COMPARE => {
                let ty = self.typed_operand(fields)?;
                self.operand(fields)?;
                flagged(comparison(fields.next()?)?, cx.with_scalar_type(ty, Type::I1), fields)?
            }
            CAST => {
                self.typed_operand(fields)?;
                let ty = self.result_type(fields)?;
                flagged(Op::Cast(CastOp::decode(fields.next()?)?), ty, fields)?
            }
            BRANCH => {
                let (targets, op) = match fields.0.len() {
                    1 => (fields.take(1)?, Op::Jump),
                    _ => (fields.take(2)?, Op::Branch),
                };
                if op == Op::Branch {
                    self.operand(fields)?;
                }
                targets.iter().try_for_each(|&id| self.push_block(id))?;
                InstData::new(op, Type::VOID)
            }
            PHI => self.phi(fields)?,
            CALL | INVOKE | CALL_BR => return self.call(code, fields),
            ALLOCA => self.alloca(fields)?,
            _ => return self.rare_instruction(code, fields, span),
        }))
    }

    fn rare_instruction(
        &mut self,
        code: u64,
        fields: &mut Fields<'_>,
        span: Span,
    ) -> Result<Option<InstData>> {
        let (op, ty) = match code {
            SELECT => {
                let (if_true, ty) = self.typed(fields)?;
                let if_false = self.operand_with_id(self.id_at(fields.next()?));
                self.typed_operand(fields)?;
                [if_true, if_false].into_iter().for_each(|operand| self.push(operand));
                return flagged(Op::Select, ty, fields).map(Some);
            }
            UNARY => {
                let (ty, op) = (self.typed_operand(fields)?, fields.next()?);
                require!(op == 0, "the unary operation {op} is unknown");
                return flagged(Op::FNeg, ty, fields).map(Some);
            }
            FREEZE => (Op::Freeze, self.typed_operand(fields)?),
            VA_ARG => {
                self.ty(fields)?;
                self.operand(fields)?;
                (Op::VaArg, self.result_type(fields)?)
            }
            EXTRACT_ELEMENT | INSERT_ELEMENT | SHUFFLE => self.vector_operation(code, fields)?,
            EXTRACT_VALUE | INSERT_VALUE => self.aggregate_operation(code, fields)?,
            FENCE | CMPXCHG | ATOMIC_RMW => self.atomic(code, fields)?,
            LANDING_PAD | CATCH_PAD | CLEANUP_PAD | CATCH_SWITCH => self.pad(code, fields)?,
            RET | SWITCH | INDIRECT_BRANCH | UNREACHABLE | RESUME | CATCH_RET | CLEANUP_RET => {
                (self.terminator(code, fields)?, Type::VOID)
            }
            _ => return self.other_record(code, fields, span).map(|()| None),
        };
        Ok(Some(InstData::new(op, ty)))
    }

    /// The stated type of a result. `void` would upset the ids of all later values.
    #[inline(always)]
    fn result_type(&self, fields: &mut Fields<'_>) -> Result<Type> {
        let ty = self.ty(fields)?;
        require!(ty != Type::VOID, "this instruction must have a result");
        Ok(ty)
    }

    /// The alignment and volatility of a load or store, and its ordering if it `is_atomic`.
    #[inline(always)]
    fn access(&self, fields: &mut Fields<'_>, is_atomic: bool) -> Result<Access> {
        let mut access = Access::default()
            .with_align(decode_align(fields.next()?)?)
            .with_volatile(fields.flag()?);
        if is_atomic {
            require!(access.align.is_some(), "an atomic load or store needs an alignment");
            self.ordering_and_scope(&mut access, fields)?;
        }
        Ok(access)
    }

    fn ordering_and_scope(&self, access: &mut Access, fields: &mut Fields<'_>) -> Result<()> {
        access.ordering = Some(Ordering::decode(fields.next()?)?);
        access.scope = *look_up(&self.tables.sync_scopes, fields.next()?, "synchronisation scope")?;
        Ok(())
    }

    #[inline(always)]
    fn get_element_ptr(&mut self, fields: &mut Fields<'_>) -> Result<InstData> {
        let (cx, flags) = (self.cx, fields.next()?);
        let op = Op::GetElementPtr(self.ty(fields)?);
        // Only vectors make the result differ from the base.
        let mut ty = self.typed_operand(fields)?;
        while !fields.is_empty() {
            let index = self.typed_operand(fields)?;
            if cx.as_vector(index).is_some() && cx.address_space(ty).is_some() {
                ty = cx.with_scalar_type(index, ty);
            }
        }
        flagged(op, ty, &mut Fields(&[flags]))
    }

    fn phi(&mut self, fields: &mut Fields<'_>) -> Result<InstData> {
        let ty = self.result_type(fields)?;
        for &[distance, source] in fields.take(fields.0.len() as u64 & !1)?.as_chunks().0 {
            self.push(self.operand_with_id(self.id_at(to_signed(distance) as u64)));
            self.push_block(source)?;
        }
        flagged(Op::Phi, ty, fields)
    }

    fn alloca(&mut self, fields: &mut Fields<'_>) -> Result<InstData> {
        let (cx, ty) = (self.cx, self.ty(fields)?);
        self.ty(fields)?;
        // One object is written without a count.
        match self.operand_with_id(fields.narrow()?) {
            Operand::Known(count)
                if cx
                    .as_int(count)
                    .is_some_and(|it| it.width() == 32 && it.to_u64() == Some(1)) => {}
            count => self.push(count),
        }
        let bits = fields.next()?;
        require!(
            bits & alloca::HAS_TYPE != 0 && bits < 1 << 11,
            "the flags {bits:#x} of `alloca` are unknown"
        );
        let mut slot = Alloca::new(ty, decode_align(bits & 31 | (bits >> 8) << 5)?);
        (slot.in_alloca, slot.swift_error) =
            (bits & alloca::IN_ALLOCA != 0, bits & alloca::SWIFT_ERROR != 0);
        let space = fields.optional().map_or(Ok(cx.data_layout().alloca_space()), address_space)?;
        Ok(InstData::new(Op::Alloca(slot), cx.pointer_type(space)))
    }

    fn vector_operation(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<(Op, Type)> {
        let (cx, ty) = (self.cx, self.typed_operand(fields)?);
        let vector = cx.as_vector(ty).ok_or_else(|| fault("the first operand must be a vector"))?;
        if code == EXTRACT_ELEMENT {
            return self.typed_operand(fields).map(|_| (Op::ExtractElement, vector.element));
        }
        self.operand(fields)?;
        if code == INSERT_ELEMENT {
            return self.typed_operand(fields).map(|_| (Op::InsertElement, ty));
        }
        let mask = if let (Operand::Known(mask), _) = self.typed(fields)? {
            mask.as_constant()
        } else {
            None
        };
        let mask = mask.ok_or_else(|| fault("a shuffle mask is a constant"))?;
        let (indices, shape) = match self.caches.masks.get(&mask) {
            Some(&known) => known,
            None => *self.caches.masks.entry(mask).or_insert(cx.shuffle_mask(mask).map_err(fault)?),
        };
        Ok((
            Op::ShuffleVector(indices),
            cx.intern_type(TypeData::Vector(VectorType { element: vector.element, ..shape })),
        ))
    }

    fn aggregate_operation(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<(Op, Type)> {
        let (cx, ty) = (self.cx, self.typed_operand(fields)?);
        if code == INSERT_VALUE {
            self.typed_operand(fields)?;
        }
        let path: SmallVec<[u32; 4]> =
            (0..fields.0.len()).map(|_| fields.narrow()).collect::<Result<_>>()?;
        let member = cx
            .type_at_path(ty, &path)
            .ok_or_else(|| fault("the indices name no member of a struct or array"))?;
        Ok(match code {
            INSERT_VALUE => (Op::InsertValue(cx.indices(&path)), ty),
            _ => (Op::ExtractValue(cx.indices(&path)), member),
        })
    }

    fn atomic(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<(Op, Type)> {
        let mut access = Access::default();
        if code == FENCE {
            return self
                .ordering_and_scope(&mut access, fields)
                .map(|()| (Op::Fence(access), Type::VOID));
        }
        self.typed_operand(fields)?;
        let ty = self.typed_operand(fields)?;
        let operation = match code {
            CMPXCHG => self.operand(fields).map(|()| None)?,
            _ => Some(RmwOp::decode(fields.next()?)?),
        };
        access.volatile = fields.flag()?;
        self.ordering_and_scope(&mut access, fields)?;
        if let Some(operation) = operation {
            return Ok((
                Op::AtomicRmw(operation, access.with_align(decode_align(fields.or_zero())?)),
                ty,
            ));
        }
        let (failure, weak) = (Ordering::decode(fields.next()?)?, fields.flag()?);
        let access = access.with_align(decode_align(fields.or_zero())?);
        require!(
            self.cx.int_width(ty).is_some() || self.cx.address_space(ty).is_some(),
            "`cmpxchg` needs integers or pointers"
        );
        Ok((
            Op::CmpXchg { access, failure, weak },
            self.cx.struct_type(&[ty, Type::I1], Packing::Aligned),
        ))
    }

    fn pad(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<(Op, Type)> {
        if code == LANDING_PAD {
            let (ty, cleanup) = (self.result_type(fields)?, fields.flag()?);
            for _ in 0..fields.next()? {
                let (is_filter, clause) = (fields.flag()?, self.typed_operand(fields)?);
                let is_array = matches!(self.cx.type_data(clause), TypeData::Array(..));
                require!(is_filter == is_array, "a filter is an array, and no other clause is");
            }
            return Ok((Op::LandingPad { cleanup }, ty));
        }
        self.operand(fields)?;
        let count = fields.next()?;
        let op = if code == CATCH_SWITCH {
            let (handlers, unwind) = (fields.take(count)?, fields.optional());
            handlers.iter().chain(&unwind).try_for_each(|&id| self.push_block(id))?;
            Op::CatchSwitch { unwinds: unwind.is_some() }
        } else {
            (0..count).try_for_each(|_| self.typed_operand(fields).map(drop))?;
            if code == CATCH_PAD { Op::CatchPad } else { Op::CleanupPad }
        };
        Ok((op, Type::TOKEN))
    }

    fn terminator(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<Op> {
        let op = match code {
            UNREACHABLE => return Ok(Op::Unreachable),
            RET if fields.is_empty() => return Ok(Op::Ret),
            RET => return self.typed_operand(fields).map(|_| Op::Ret),
            RESUME => return self.typed_operand(fields).map(|_| Op::Resume),
            CATCH_RET => Op::CatchRet,
            CLEANUP_RET => Op::CleanupRet,
            SWITCH => self.ty(fields).map(|_| Op::Switch)?,
            _ => self.ty(fields).map(|_| Op::IndirectBr)?,
        };
        self.operand(fields)?;
        while let Some(target) = fields.optional() {
            self.push_block(target)?;
            if op == Op::Switch && !fields.is_empty() {
                self.push(self.operand_with_id(fields.narrow()?));
            }
        }
        Ok(op)
    }
}
