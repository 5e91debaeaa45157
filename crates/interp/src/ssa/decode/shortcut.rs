//! Picks the [`Action`] that the inner loop can take for an instruction.

use passwright_core::{Flags, FloatFormat, Int, IntOp};
use passwright_ir::{CastOp, GepStep, Inst, Intrinsic, Op, Type};

use super::{Decoder, starts_dead};
use crate::ssa::code::{Action, Binary, Hook, Register, Slot, SwitchTable, Transfer};
use crate::ssa::primitive::Primitive;
use crate::ssa::shape::{Class, alloca_align, size_of_type};
use crate::ssa::value::Role;

impl Decoder<'_, '_> {
    /// The shortcut for a call in a launch, whose slots are the last ones, from `first` on.
    pub(super) fn call_shortcut(&self, inst: Inst, first: usize) -> Option<Action> {
        let (cx, data) = (self.cx, self.function.inst(inst));
        let call = self.function.call(cx, inst).filter(|_| self.options.is_kernel)?;
        let (result, operands) = self.code.slots[first..].split_last()?;
        let (to, callee) = (result.start, call.direct_callee()?);
        if matches!(data.op, Op::Invoke(_)) {
            return None;
        }
        if call.intrinsic() == Some(Intrinsic::FMulAdd) {
            let operands = [1, 2, 3].map(|index| operands[index].start);
            let is_plain = data.ty == Type::FLOAT && data.flags.is_empty();
            return is_plain.then_some(Action::MulAddSingle { to, operands });
        }
        let primitive = self.linker.primitive(callee)?;
        let is_word = |slot: &Slot| slot.shape.small().is_some();
        let (bits, count) = (result.shape.small().map(|lane| lane.bits), call.args().len());
        let suits = match primitive {
            Primitive::Query(query) if bits? >= 32 => {
                match call.args().first().map_or(Some(0), |&axis| cx.as_int(axis)?.to_u64()) {
                    Some(axis @ 0..3) => {
                        return Some(Action::Query { to, query, axis: axis as u8 });
                    }
                    _ => true,
                }
            }
            Primitive::Query(_) => false,
            Primitive::Barrier => count <= 1 && result.shape.words == 0,
            Primitive::WarpBarrier => (1..=2).contains(&count) && is_word(result),
            Primitive::Scratch(_) => count == 0 && bits == Some(64),
            Primitive::RequireLane => count == 1 && is_word(result),
            Primitive::StartCopy => count == 7 && is_word(result),
            Primitive::WaitForCopies => count == 2 && result.shape.words == 0,
        };
        (suits && operands.iter().all(is_word)).then_some(Action::Hook(Hook::Primitive(primitive)))
    }

    /// The shortcut for `inst`, whose slots are the last ones, from `first` on.
    pub(super) fn shortcut(&mut self, inst: Inst, first: usize, edge: u32) -> Option<Action> {
        let (cx, data) = (self.cx, self.function.inst(inst));
        let (result, operands) = self.code.slots[first..].split_last()?;
        let (to, flags) = (result.start, data.flags);
        if operands.iter().any(|slot| slot.shape.small().is_none()) || result.shape.words > 1 {
            return None;
        }
        let register = |index: usize| operands[index].start;
        let lane = operands.first().map(|slot| slot.shape.lane());
        let binary = |b| Some(Binary { to, a: register(0), b, width: lane?.bits as u8, flags });
        let cast = || binary(result.shape.small()?.bits);
        Some(match data.op {
            Op::Int(op) => int_shortcut(op)(binary(register(1))?),
            Op::ICmp(predicate) => Action::Compare(predicate, binary(register(1))?),
            Op::Float(op) if flags.is_empty() && self.options.role == Role::Program => {
                match lane?.class {
                    Class::Float(FloatFormat::Single) => Action::Single(op, binary(register(1))?),
                    Class::Float(FloatFormat::Double) => Action::Double(op, binary(register(1))?),
                    _ => return None,
                }
            }
            Op::FCmp(predicate)
                if flags.is_empty()
                    && self.options.role == Role::Program
                    && lane?.class == Class::Float(FloatFormat::Single) =>
            {
                Action::CompareSingle(predicate, binary(register(1))?)
            }
            Op::Cast(CastOp::Trunc) => Action::Trunc(cast()?),
            Op::Cast(CastOp::ZExt) => Action::ZExt(cast()?),
            Op::Cast(CastOp::SExt) => Action::SExt(cast()?),
            Op::Cast(CastOp::Bitcast | CastOp::PtrToInt | CastOp::AddrSpaceCast) | Op::Freeze
                if result.shape.small()?.bits == lane?.bits =>
            {
                Action::Keep { to, from: register(0) }
            }
            Op::Select if flags.is_empty() => {
                Action::Select { to, condition: register(0), a: register(1), b: register(2) }
            }
            Op::GetElementPtr(_) => return self.address_shortcut(inst, operands, to),
            Op::Load(access) | Op::Store(access)
                if access.is_simple()
                    || (self.options.role == Role::Program && !self.options.is_kernel) =>
            {
                let align = self.function.memory_access(cx, inst)?.align.bytes().try_into().ok()?;
                let is_load = operands.len() == 1;
                let (value, pointer) =
                    if is_load { (result, register(0)) } else { (&operands[0], register(1)) };
                let bits = value.shape.small().filter(|_| value.shape.lanes() == 1)?.bits;
                let choices: [fn(Transfer) -> Action; 2] = match bits {
                    8 => [Action::Store1, Action::Load1],
                    16 => [Action::Store2, Action::Load2],
                    32 => [Action::Store4, Action::Load4],
                    64 => [Action::Store8, Action::Load8],
                    _ => return None,
                };
                choices[usize::from(is_load)](Transfer { value: value.start, pointer, align })
            }
            Op::Alloca(alloca) if operands.is_empty() => Action::Alloca {
                to,
                size: size_of_type(cx, alloca.ty).ok()?.try_into().ok()?,
                align: alloca_align(cx, alloca.ty, alloca.align).try_into().ok()?,
                pointer_bits: result.shape.lane().bits as u8,
                starts_dead: starts_dead(cx, self.function, inst),
            },
            Op::Jump => Action::Jump(edge),
            Op::Branch => Action::Branch { condition: register(0), edge },
            Op::Switch => {
                let case = |slot: &Slot| {
                    self.code.constants[(slot.start - self.code.first_constant) as usize].bits
                };
                let mut cases: Vec<_> = operands[1..].iter().map(case).zip(edge + 1..).collect();
                cases.sort_unstable();
                let value = register(0);
                self.code.switches.push(SwitchTable { cases, default: edge });
                Action::Switch { value, table: self.code.switches.len() as u32 - 1 }
            }
            _ => return None,
        })
    }

    /// Both shortcuts check that the address stays inside its object, and then no flag can matter
    /// but `nuw` with a negative step.
    fn address_shortcut(&self, inst: Inst, operands: &[Slot], to: Register) -> Option<Action> {
        let (cx, data) = (self.cx, self.function.inst(inst));
        let Op::GetElementPtr(ty) = data.op else { return None };
        let (base, bits) = (operands[0].start, operands[0].shape.lane().bits);
        let space = cx.address_space(data.ty)?;
        if cx.data_layout().index_bits(space) != bits
            || operands.iter().any(|slot| slot.shape.lane().bits > bits)
        {
            return None;
        }
        let (mut offset, mut variable) = (0i64, None);
        let steps = cx.gep_steps(ty, self.function.operands(inst)[1..].iter().copied());
        let unsigned = data.flags.contains(Flags::NUW);
        for (slot, step) in operands[1..].iter().zip(steps) {
            let (index, step) = match step? {
                GepStep::Field(bytes) => (0, bytes),
                GepStep::Elements { index, size } => match cx.as_int(index).and_then(Int::to_i64) {
                    Some(index) => (index, index.checked_mul(size)?),
                    None if variable.is_some() || offset != 0 => return None,
                    None => {
                        variable = Some((slot, u32::try_from(size).ok()?));
                        continue;
                    }
                },
            };
            if (index < 0 && (unsigned || offset > 0 || variable.is_some()))
                || (step > 0 && offset < 0)
            {
                return None;
            }
            offset = offset.checked_add(step)?;
        }
        Some(match variable {
            None => Action::Offset { to, base, bytes: offset.try_into().ok()? },
            Some((slot, scale)) => {
                let width = slot.shape.lane().bits as u8;
                Action::Index {
                    to,
                    base,
                    index: slot.start,
                    width,
                    unsigned,
                    scale,
                    then: offset.try_into().ok()?,
                }
            }
        })
    }
}

fn int_shortcut(op: IntOp) -> fn(Binary) -> Action {
    match op {
        IntOp::Add => Action::Add,
        IntOp::Sub => Action::Sub,
        IntOp::Mul => Action::Mul,
        IntOp::UDiv => Action::UDiv,
        IntOp::SDiv => Action::SDiv,
        IntOp::URem => Action::URem,
        IntOp::SRem => Action::SRem,
        IntOp::Shl => Action::Shl,
        IntOp::LShr => Action::LShr,
        IntOp::AShr => Action::AShr,
        IntOp::And => Action::And,
        IntOp::Or => Action::Or,
        IntOp::Xor => Action::Xor,
    }
}
