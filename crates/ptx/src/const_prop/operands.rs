//! Which operands can hold a constant, and how it is written there.
//!
//! The ISA leaves much of this unsaid. Each rule was tried against `ptxas`.

use smallvec::SmallVec;

use super::solver::{Fact, Solver, literal};
use crate::arith;
use crate::isa::{Class, Kind, Modifier, Opcode, Space, Type};
use crate::operand::{Base, Group, List, Literal, Operand};

/// Slots of the pool, in the order of the operands, and what to put there.
pub(super) type Substitutions = SmallVec<[(usize, Operand); 4]>;

impl Solver<'_> {
    /// The constants that can replace registers in an instruction.
    pub fn substitutions(&self, index: usize) -> Substitutions {
        let (inst, function) = (self.flow.insts[index], self.flow.function);
        let mut found = Substitutions::new();
        let is_known =
            |value: &passwright_machine::Value| self.facts[value.index()] != Fact::Varies;
        if inst.pins_registers() || !self.flow.defs.reads(index).iter().any(is_known) {
            return found;
        }
        let first = usize::from(function.has_destination(inst));
        for (place, slot) in inst.operands.slots().enumerate().skip(first) {
            match function.pool[slot] {
                Operand::Address(..) if place == first => {
                    found.extend(self.address(index, function.pool[slot]).map(|new| (slot, new)))
                }
                Operand::Group(Group::Vector, list) => {
                    self.elements(index, place, list, &mut found)
                }
                operand => {
                    found.extend(self.scalar(index, place - first, operand).map(|new| (slot, new)))
                }
            }
        }
        found
    }

    fn address(&self, index: usize, address: Operand) -> Option<Operand> {
        let inst = self.flow.insts[index];
        let Operand::Address(Base::Reg(reg), bytes) = address else { return None };
        let takes_symbol = match inst.opcode {
            Opcode::Ldmatrix | Opcode::Stmatrix | Opcode::Mbarrier => true,
            Opcode::Cp => !inst.has(Modifier::Bulk),
            _ => matches!(inst.class, Class::Load | Class::Store | Class::Atomic),
        };
        let base = self.fact(index, Operand::Reg(reg), Type::U64);
        if let Fact::Bits(number) = base {
            let sum = i32::try_from(number)
                .ok()?
                .checked_add(bytes.try_into().ok()?)
                .filter(|&sum| sum >= 0)?;
            return (takes_symbol && inst.space == Some(Space::Local))
                .then_some(Operand::Address(Base::Zero, sum.into()));
        }
        let Fact::Address { symbol, offset, is_generic: false } = base.moved(bytes)? else {
            return None;
        };
        let variable = self.flow.function.variable(symbol, self.cx)?;
        let end = u64::try_from(offset)
            .ok()
            .zip(inst.access_bytes())
            .map(|(start, size)| start + u64::from(size));
        let is_inside = end.zip(variable.bytes()).is_some_and(|(end, size)| end <= size);
        let is_allowed = takes_symbol
            && inst.space == Some(variable.space)
            && (is_inside || variable.space != Space::Param);
        (is_allowed && self.flow.function.can_name(symbol))
            .then_some(Operand::Address(Base::Symbol(symbol), offset.into()))
    }

    /// The bits that `operand` gives as a `ty`, if it is a register that holds a known number.
    fn known(&self, index: usize, operand: Operand, ty: Type) -> Option<u64> {
        let (Operand::Reg(reg) | Operand::Not(reg)) = operand else { return None };
        let width = self.width(reg)?;
        let fits = width == ty.bits() || ty.is_integer() && width > ty.bits();
        Some(arith::truncate(self.fact(index, operand, ty).bits().filter(|_| fits)?, ty))
    }

    /// `source` counts from the first operand that is no destination.
    fn scalar(&self, index: usize, source: usize, operand: Operand) -> Option<Operand> {
        use Opcode::*;
        let inst = self.flow.insts[index];
        let is_predicate = self.flow.function.declaration(operand.register()?).ty == Type::Pred;
        let is_narrow_float =
            |ty: &Type| ty.kind() == Kind::Packed || ty.kind() == Kind::Float && ty.bits() < 32;
        let ty = match (inst.opcode, source) {
            (Cvt, 0 | 1) if inst.types.len() == 2 && !inst.has(Modifier::Pack) => inst.ty()?,
            (Cvt | Cvta | Isspacep | Fns | Lop3, _) if inst.opcode != Lop3 || source > 2 => {
                return None;
            }
            _ if inst.types.iter().any(is_narrow_float) || inst.lanes > 1 => return None,
            _ if matches!(inst.class, Class::Pure | Class::Carry) => {
                arith::source_type(inst, source)?
            }
            (St | Red | Atom, 1) if inst.class != Class::Ordered => inst.ty()?,
            (Atom, 2) if inst.has(Modifier::Cas) => inst.ty()?,
            (Vote, 0) => Type::Pred,
            (Shfl | Match | Redux, 0) => inst.ty()?,
            (Shfl | Vote | Match | Redux | Elect | Nanosleep, _) => Type::U32,
            (Bar | Barrier, _) if !is_predicate => Type::U32,
            (Cp, 3) if !is_predicate && !inst.has(Modifier::Bulk) => Type::U32,
            _ => return None,
        };
        let bits = self.known(index, operand, ty)?;
        let is_in_range = match (inst.opcode, source) {
            (Bfe, 1..) | (Bfi, 2..) => bits <= 0xff,
            (Shl | Shr, 1) => bits <= 0xffff,
            (Bar | Barrier, 0) => inst.has(Modifier::Warp) || bits < 16,
            (Bar | Barrier, _) => bits % 32 == 0 && (32..=1024).contains(&bits),
            (Shfl, 1) => bits < 32,
            (Shfl, 2) => bits <= 0x1f1f,
            (Cp, _) => {
                let fits = matches!(self.flow.operands(index)[2], Operand::Literal(Literal::Int(size)) if bits as i64 <= size);
                fits && self.width(operand.register()?) == Some(32)
            }
            _ => true,
        };
        literal(bits, ty).filter(|_| is_in_range).map(Operand::Literal)
    }

    fn elements(&self, index: usize, place: usize, list: List, found: &mut Substitutions) {
        let (inst, function) = (self.flow.insts[index], self.flow.function);
        let ty = match (inst.opcode, place) {
            (Opcode::Mov, 1) if inst.lanes == 1 => inst
                .ty()
                .and_then(|whole| Type::untyped(whole.bits().checked_div(list.len)?))
                .filter(|ty| ty.bits() > 8),
            (Opcode::Mov | Opcode::St, 1) if inst.class != Class::Ordered => inst.ty(),
            (Opcode::Mma, 3) => inst.types.get(3).copied().filter(|&ty| ty == Type::F32),
            _ => None,
        };
        let Some(ty) = ty else { return };
        // The elements must be all floats or all integers, whatever the instruction's type is.
        let staying =
            function[list].iter().filter(|&&element| self.known(index, element, ty).is_none());
        let mut types = staying.map(|&element| match element {
            Operand::Literal(Literal::F32(_)) => Type::F32,
            Operand::Literal(Literal::F64(_)) => Type::F64,
            Operand::Literal(Literal::Int(_)) => Type::U64,
            _ => element.register().map_or(Type::B64, |reg| function.declaration(reg).ty),
        });
        let written = match types.find(|other| !other.is_integer()) {
            Some(other) if other.bits() == ty.bits() => other,
            Some(_) => return,
            None => ty,
        };
        for slot in list.slots() {
            let constant =
                self.known(index, function.pool[slot], ty).and_then(|bits| literal(bits, written));
            found.extend(constant.map(|constant| (slot, Operand::Literal(constant))));
        }
    }
}
