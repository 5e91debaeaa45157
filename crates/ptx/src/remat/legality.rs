//! Which instructions can be repeated, and where a copy gives the same value.

use passwright_machine::Value;

use super::Strategy;
use super::memory::{MAX_WALK, SharedMemory};
use crate::Context;
use crate::analysis::{Flow, unit};
use crate::isa::{Class, Modifier, Opcode, Space, Type};
use crate::operand::{Base, Group, Operand, Symbol};

/// Why an instruction is not repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is guarded")]
    Guarded,
    #[error("it is volatile or ordered")]
    Strong,
    #[error("it has a cache policy, a byte mask or an operand that can't be copied")]
    Unusual,
    #[error("one of its names may mean something else at the use")]
    Hidden,
    #[error("another definition reaches the use too")]
    Joined,
    #[error("a register that it reads has changed before the use")]
    Changed,
    #[error("the instruction that uses it must keep its registers")]
    Pinned,
    #[error("a store before the use may overwrite it, in this lane or another")]
    Store,
    #[error(
        "a branch before the use may part the warp, and a lane that runs ahead may overwrite it"
    )]
    Divergent,
    #[error(
        "a barrier, fence, atomic, call, asynchronous copy or unknown instruction comes before the use"
    )]
    Synchronised,
    #[error("over {MAX_WALK} stores and joins come before the use")]
    TooFar,
    #[error("that would not lower the peak of live registers")]
    NoGain,
}

pub(super) struct Legality<'a> {
    flow: &'a Flow<'a>,
    memory: SharedMemory<'a>,
    /// By register: whether an instruction may use it after the next has started.
    is_pinned: Vec<bool>,
}

/// Whether an instruction is an `ld.shared`.
pub(super) fn is_shared_load(flow: &Flow<'_>, index: usize) -> bool {
    flow.insts[index].class == Class::Load && flow.insts[index].space == Some(Space::Shared)
}

/// Whether `strategy` is about instructions such as this.
pub(super) fn is_of_interest(flow: &Flow<'_>, index: usize, strategy: &Strategy) -> bool {
    use Opcode::*;
    let inst = flow.insts[index];
    match (inst.class, inst.space) {
        (Class::Load, Some(Space::Shared)) => strategy.shared_loads,
        _ if !strategy.arithmetic => false,
        (Class::Load, Some(Space::Const)) => true,
        // The other variables of this space carry the arguments of calls, and do change.
        (Class::Load, Some(Space::Param)) => match flow.operands(index)[1] {
            Operand::Address(Base::Symbol(symbol), _) => flow.function.is_kernel_parameter(symbol),
            _ => false,
        },
        (Class::Pure, _) => match inst.opcode {
            Mov | Cvt | Cvta | Selp => true,
            // A second copy of a float operation could be fused otherwise than the first.
            Add | Sub | Mul | Mad | Neg | Min | Max | Shl | Shr | And | Or | Xor | Not | Lop3
            | Bfe | Bfi | Prmt => inst.types.iter().all(|ty| ty.is_integer()),
            _ => false,
        },
        _ => false,
    }
}

/// Whether a load has only what `ld.volatile` can have too.
pub(super) fn can_be_volatile(flow: &Flow<'_>, index: usize) -> bool {
    use Modifier::*;
    let has_mask = flow.function.pragmas_before(flow.stmts[index]).any(|pragma| pragma.1);
    let inst = flow.insts[index];
    inst.opcode == Opcode::Ld
        && inst.operands.len == 2
        && inst.has_only(&[Weak, Ca, Cg, Cs, Lu, Cv])
        && !has_mask
}

impl<'a> Legality<'a> {
    pub fn new(flow: &'a Flow<'a>, cx: &'a Context) -> Self {
        let mut is_pinned = vec![false; flow.function.registers.len() + 1];
        for index in (0..flow.insts.len()).filter(|&index| flow.insts[index].pins_registers()) {
            flow.defs
                .reads(index)
                .iter()
                .for_each(|&value| is_pinned[flow.defs.unit(value).0 as usize] = true);
        }
        Self { flow, memory: SharedMemory::new(flow, cx), is_pinned }
    }

    /// Whether an instruction [of interest](is_of_interest) can be repeated anywhere.
    pub fn can_repeat(&self, index: usize) -> Result<(), Refusal> {
        let (function, inst) = (self.flow.function, self.flow.insts[index]);
        if inst.guard.is_some() {
            return Err(Refusal::Guarded);
        }
        if inst.is_strong() {
            return Err(Refusal::Strong);
        }
        let is_scalar = |operand: &Operand| match *operand {
            Operand::Reg(reg) => {
                function.declaration(reg).lanes == 1 && function.declaration(reg).ty != Type::Pred
            }
            other => other == Operand::Sink,
        };
        let [destination, sources @ ..] = self.flow.operands(index) else {
            return Err(Refusal::Unusual);
        };
        let has_plain_destination = match *destination {
            Operand::Group(Group::Vector, list) => {
                list.len <= 8 && function[list].iter().all(is_scalar)
            }
            other => is_scalar(&other),
        };
        if !has_plain_destination || inst.class == Class::Load && !can_be_volatile(self.flow, index)
        {
            return Err(Refusal::Unusual);
        }
        let parts = |source| {
            if let &Operand::Group(_, list) = source {
                &function[list]
            } else {
                std::slice::from_ref(source)
            }
        };
        sources.iter().flat_map(parts).try_for_each(|&leaf| match leaf {
            Operand::Special(special) if !special.is_fixed() => Err(Refusal::Unusual),
            // The address of a device function's parameter is that of a copy.
            Operand::Symbol(Symbol::Local(local), _)
                if function.locals[local].space == Space::Param && !function.is_kernel =>
            {
                Err(Refusal::Unusual)
            }
            Operand::Text(_) | Operand::Label(_) | Operand::Group(..) => Err(Refusal::Unusual),
            _ if leaf.symbol().is_some_and(|symbol| !function.can_name(symbol)) => {
                Err(Refusal::Hidden)
            }
            _ => Ok(()),
        })
    }

    /// Whether the instruction `at` can find `value` in its register.
    ///
    /// The value's definition dominates the instruction that is being repeated, which dominates
    /// `at`. So if the same definition reaches `at`, it has not run again in between.
    pub fn is_available(&self, value: Value, at: usize) -> Result<(), Refusal> {
        let reg = self.flow.register(value).ok_or(Refusal::Unusual)?;
        if !self.flow.function.declaration(reg).is_nameable {
            return Err(Refusal::Hidden);
        }
        let is_same = self.flow.defs.before(at, unit(reg)) == Some(value);
        if is_same && !self.is_pinned[reg.as_u32() as usize] {
            Ok(())
        } else {
            Err(Refusal::Changed)
        }
    }

    /// Whether what `load` read is still there at `at`, which it dominates. Other instructions read
    /// nothing that changes.
    pub fn is_intact(&mut self, load: usize, at: usize) -> Result<(), Refusal> {
        if is_shared_load(self.flow, load) { self.memory.is_intact(load, at) } else { Ok(()) }
    }
}
