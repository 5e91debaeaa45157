//! Instructions and their operands.

use passwright_core::Position;
use passwright_machine::{Effects, FixedUnits as Units, Instruction, Memory};
use smallvec::SmallVec;

use crate::function::Text;
use crate::opcode::{Kind, Slot};
use crate::register::{GENERAL, PC, PREDICATES, Register};

bitflags::bitflags! {
    /// The words before a register.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Flags: u16 {
        const DEF = 1;
        const IMPLICIT = 1 << 1;
        const INTERNAL = 1 << 2;
        const DEAD = 1 << 3;
        const KILLED = 1 << 4;
        const UNDEF = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const DEBUG_USE = 1 << 7;
        const RENAMABLE = 1 << 8;
    }
}

impl Flags {
    /// Each spelling, in the order of printing.
    pub const WORDS: &[(&str, Self)] = &[
        ("implicit-def", Self::IMPLICIT.union(Self::DEF)),
        ("implicit", Self::IMPLICIT),
        ("def", Self::DEF),
        ("internal", Self::INTERNAL),
        ("dead", Self::DEAD),
        ("killed", Self::KILLED),
        ("undef", Self::UNDEF),
        ("early-clobber", Self::EARLY_CLOBBER),
        ("debug-use", Self::DEBUG_USE),
        ("renamable", Self::RENAMABLE),
    ];
}

/// A register as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RegisterOperand {
    pub register: Register,
    pub flags: Flags,
    /// The index of the result that must be the same register.
    pub tied_to: Option<u16>,
}

impl RegisterOperand {
    pub fn new(register: Register, flags: Flags) -> Self {
        Self { register, flags, tied_to: None }
    }

    pub fn units(self) -> Units {
        self.register.units()
    }

    pub fn is_def(self) -> bool {
        self.flags.contains(Flags::DEF)
    }

    /// Whether it needs a value from before the instruction, or before its bundle.
    pub fn is_read(self) -> bool {
        !self.flags.intersects(Flags::DEF | Flags::UNDEF | Flags::INTERNAL | Flags::DEBUG_USE)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Register(RegisterOperand),
    /// A number, with the comment that explains it in inline assembly.
    Number(i64, Text),
    /// `%bb.N`, with `N`.
    Block(u32, Text),
    /// A register mask, with the units that it preserves.
    Mask(Units, Text),
    /// A symbol, metadata or anything else that names no register.
    Other(Text),
}

impl Operand {
    pub fn register(&self) -> Option<RegisterOperand> {
        if let Self::Register(register) = *self { Some(register) } else { None }
    }

    pub fn is_implicit(&self) -> bool {
        self.register().is_some_and(|operand| operand.flags.contains(Flags::IMPLICIT))
    }

    /// The units that it names, if it is a register.
    pub fn units(&self) -> Units {
        self.register().map_or(Units::NONE, RegisterOperand::units)
    }

    pub fn fits(&self, slot: Slot) -> bool {
        match (slot, self) {
            (Slot::General, Self::Register(operand)) => operand.register.is_one_of(GENERAL),
            (Slot::Predicate, Self::Register(operand)) => operand.register.is_one_of(PREDICATES),
            (Slot::AllPredicates, _) => self.units() == PREDICATES,
            (Slot::Constant, Self::Number(..) | Self::Other(_) | Self::Block(..)) => true,
            (Slot::Byte, &Self::Number(value, _)) => i8::try_from(value).is_ok(),
            _ => false,
        }
    }
}

/// An instruction, or a bundle with its members.
#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub position: Position,
    /// Words such as `frame-setup` and `nsw`.
    pub modifiers: Text,
    pub opcode: Text,
    pub kind: Kind,
    pub operands: SmallVec<[Operand; 4]>,
    /// What follows the operands, apart from debug information: `pre-instr-symbol` and the like.
    pub attachments: Text,
    /// `debug-instr-number N`
    pub debug_number: Text,
    /// `debug-location !N`
    pub location: Text,
    /// What follows `::`.
    pub memory_operands: Text,
    /// The instructions between `{` and `}`, which run at the same time as this one.
    pub bundled: Vec<Inst>,
}

impl Inst {
    pub fn is_debug(&self) -> bool {
        self.kind == Kind::Debug && self.bundled.is_empty()
    }

    /// This instruction, then those in its bundle.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.bundled)
    }

    /// The parts that make code.
    pub fn working_parts(&self) -> impl Iterator<Item = &Self> {
        self.parts().filter(|part| part.kind != Kind::Debug)
    }

    pub fn registers(&self) -> impl Iterator<Item = RegisterOperand> {
        self.operands.iter().filter_map(Operand::register)
    }

    /// Calls `edit` on each register operand, in the bundle too, with the kind of its instruction.
    pub fn edit_registers(&mut self, edit: &mut impl FnMut(Kind, &mut RegisterOperand)) {
        for operand in &mut self.operands {
            if let Operand::Register(register) = operand {
                edit(self.kind, register);
            }
        }
        // Bundles don't nest.
        self.bundled.iter_mut().for_each(|member| member.edit_registers(edit));
    }

    /// Whether the explicit operands are one result and its inputs, as `slots` lists them.
    pub fn has_shape(&self, slots: &[Slot]) -> bool {
        let Some((explicit, rest)) = self.operands.split_at_checked(slots.len()) else {
            return false;
        };
        let is_def = |operand: &Operand| operand.register().is_some_and(RegisterOperand::is_def);
        let fits = |(index, (operand, &slot)): (usize, (&Operand, &Slot))| {
            operand.fits(slot) && !operand.is_implicit() && is_def(operand) == (index == 0)
        };
        explicit.iter().zip(slots).enumerate().all(fits) && rest.iter().all(Operand::is_implicit)
    }
}

impl Instruction for Inst {
    type Units = Units;

    fn effects(&self) -> Effects<Units> {
        let mut effects = Effects::<Units>::default();
        let (mut results, mut clobbered) = (Units::NONE, Units::NONE);
        for part in self.working_parts() {
            let mut has_mask = false;
            for operand in &part.operands {
                match *operand {
                    Operand::Register(def) if def.is_def() => {
                        let is_dead = def.flags.contains(Flags::DEAD);
                        *(if is_dead { &mut clobbered } else { &mut results }) |= def.units();
                        // To LLVM, writing `p3_0` changes `p0` without making it live, so it must
                        // stay live through the write.
                        if def.units() & PREDICATES == PREDICATES {
                            effects.reads |= PREDICATES;
                        }
                    }
                    Operand::Register(read) if read.is_read() => {
                        effects.reads |= read.units();
                        if read.flags.contains(Flags::KILLED) {
                            effects.ends |= read.units();
                        }
                    }
                    Operand::Mask(preserved, _) => {
                        clobbered |= Units::ALL - preserved;
                        has_mask = true;
                    }
                    // `asm goto` jumps from the middle of a block, and doesn't name `pc`.
                    Operand::Block(..) => effects.may_leave |= part.kind != Kind::LoopSetup,
                    _ => {}
                }
            }
            if part.kind == Kind::Call && !has_mask {
                effects.writes = Units::ALL;
            }
            effects.memory = effects.memory.max(match part.kind {
                Kind::Known(_) | Kind::Arithmetic => Memory::Untouched,
                Kind::Load => Memory::Read,
                _ => Memory::Any,
            });
        }
        effects.writes |= results | clobbered;
        effects.ends = (effects.ends | clobbered) - results;
        effects.may_leave |= effects.writes.overlaps(PC);
        effects
    }
}
