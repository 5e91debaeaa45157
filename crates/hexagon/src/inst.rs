//! Instructions and their operands.

use passwright_core::Position;
use passwright_machine::{Effects, FixedUnits as Units, Instruction, Memory};
use smallvec::SmallVec;

use crate::function::{Strings, Text};
use crate::opcode::{Kind, Meaning, Slot};
use crate::register::{GENERAL, PC, PREDICATES, Register};

bitflags::bitflags! {
    /// The words before a register.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u16 {
        /// The register is written. A result before `=` has this too.
        const DEF = 1;
        /// The encoding has no place for the operand.
        const IMPLICIT = 1 << 1;
        /// The value comes from the same bundle.
        const INTERNAL = 1 << 2;
        /// Nothing reads the result.
        const DEAD = 1 << 3;
        /// This is the last read of the value.
        const KILLED = 1 << 4;
        /// The value that is read doesn't matter.
        const UNDEF = 1 << 5;
        /// The result is written before the sources are read.
        const EARLY_CLOBBER = 1 << 6;
        /// Only debug information reads it.
        const DEBUG_USE = 1 << 7;
        /// Another register would do.
        const RENAMABLE = 1 << 8;
    }
}

impl Flags {
    /// Each spelling, in the order of printing.
    pub(crate) const WORDS: &[(&str, Self)] = &[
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
#[non_exhaustive]
pub struct RegisterOperand {
    /// Which one.
    pub register: Register,
    /// How the instruction uses it.
    pub flags: Flags,
    /// The index of the result that must be the same register.
    pub tied_to: Option<u16>,
}

impl RegisterOperand {
    /// An operand that is tied to no other.
    pub fn new(register: Register, flags: Flags) -> Self {
        Self { register, flags, tied_to: None }
    }

    /// The units of the register.
    pub fn units(self) -> Units {
        self.register.units()
    }

    /// Whether the instruction writes it.
    pub fn is_def(self) -> bool {
        self.flags.contains(Flags::DEF)
    }

    /// Whether it needs a value from before the instruction, or before its bundle.
    pub fn is_read(self) -> bool {
        !self.flags.intersects(Flags::DEF | Flags::UNDEF | Flags::INTERNAL | Flags::DEBUG_USE)
    }
}

/// An operand of an instruction. Index its function with a [`Text`] to read that.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand {
    /// A physical register.
    Register(RegisterOperand),
    /// A number, with the comment that explains it in inline assembly.
    Number(i64, Text),
    /// `%bb.N`, with `N` and the block's name.
    Block(u32, Text),
    /// A register mask, with the units that it preserves.
    Mask(Units, Text),
    /// A symbol, metadata or anything else that names no register.
    Other(Text),
}

impl From<i64> for Operand {
    fn from(number: i64) -> Self {
        Self::Number(number, Text::default())
    }
}

impl Operand {
    /// `register` as a result.
    pub fn result(register: Register) -> Self {
        Self::Register(RegisterOperand::new(register, Flags::DEF))
    }

    /// `register` as a source.
    pub fn source(register: Register) -> Self {
        Self::Register(RegisterOperand::new(register, Flags::empty()))
    }

    /// The register and its flags, if this is one.
    pub fn register(&self) -> Option<RegisterOperand> {
        if let Self::Register(register) = *self { Some(register) } else { None }
    }

    /// Whether it is a register for which the encoding has no place.
    pub fn is_implicit(&self) -> bool {
        self.register().is_some_and(|operand| operand.flags.contains(Flags::IMPLICIT))
    }

    /// The units that it names, if it is a register.
    pub fn units(&self) -> Units {
        self.register().map_or(Units::NONE, RegisterOperand::units)
    }

    pub(crate) fn fits(&self, slot: Slot) -> bool {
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

/// An instruction, or a bundle with its members. What it reads and writes is its
/// [`effects`](Instruction::effects).
#[derive(Clone, Debug)]
pub struct Inst {
    pub(crate) position: Position,
    /// Words such as `frame-setup` and `nsw`.
    pub(crate) modifiers: Text,
    pub(crate) opcode: Text,
    pub(crate) kind: Kind,
    pub(crate) operands: SmallVec<[Operand; 4]>,
    /// What follows the operands, apart from debug information: `pre-instr-symbol` and the like.
    pub(crate) attachments: Text,
    /// `debug-instr-number N`
    pub(crate) debug_number: Text,
    /// `debug-location !N`
    pub(crate) location: Text,
    /// What follows `::`.
    pub(crate) memory_operands: Text,
    /// The instructions between `{` and `}`, which run at the same time as this one.
    pub(crate) bundled: Vec<Inst>,
}

impl Inst {
    /// An instruction with nothing but its opcode, which `strings` gets.
    pub(crate) fn new(opcode: &str, strings: &mut Strings) -> Self {
        Self {
            position: Position::UNKNOWN,
            modifiers: Text::default(),
            opcode: strings.add(opcode),
            kind: Kind::of(opcode),
            operands: SmallVec::new(),
            attachments: Text::default(),
            debug_number: Text::default(),
            location: Text::default(),
            memory_operands: Text::default(),
            bundled: Vec::new(),
        }
    }

    /// This instruction, with the position and the source line of `other`.
    #[must_use]
    pub fn in_place_of(self, other: &Self) -> Self {
        Self { position: other.position, location: other.location, ..self }
    }

    /// LLVM's name for it, such as `A2_addi`. Index the function with this.
    pub fn opcode(&self) -> Text {
        self.opcode
    }

    /// What it computes, if it is a copy, a transfer, a mux or a compare.
    pub fn meaning(&self) -> Option<Meaning> {
        if let Kind::Known(known) = self.kind { Some(known.meaning) } else { None }
    }

    /// The results, then the other explicit operands, then the implicit ones.
    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// The same, to change them.
    pub fn operands_mut(&mut self) -> &mut [Operand] {
        &mut self.operands
    }

    /// Where it is in the text that was read.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Whether something else refers to it, as through `pre-instr-symbol`, so that it must stay.
    pub fn has_attachment(&self) -> bool {
        !self.attachments.is_empty()
    }

    /// Whether it describes the source program, and makes no code.
    pub fn is_debug(&self) -> bool {
        self.kind == Kind::Debug && self.bundled.is_empty()
    }

    /// This instruction, then those in its bundle.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.bundled)
    }

    /// The parts that make code.
    pub(crate) fn working_parts(&self) -> impl Iterator<Item = &Self> {
        self.parts().filter(|part| part.kind != Kind::Debug)
    }

    /// The operands that are registers.
    pub fn registers(&self) -> impl Iterator<Item = RegisterOperand> {
        self.operands.iter().filter_map(Operand::register)
    }

    /// Calls `edit` on each register operand, in the bundle too, with the kind of its instruction.
    pub(crate) fn edit_registers(&mut self, edit: &mut impl FnMut(Kind, &mut RegisterOperand)) {
        for operand in &mut self.operands {
            if let Operand::Register(register) = operand {
                edit(self.kind, register);
            }
        }
        // Bundles don't nest.
        self.bundled.iter_mut().for_each(|member| member.edit_registers(edit));
    }

    /// Whether the explicit operands are one result and its inputs, as `slots` lists them.
    pub(crate) fn has_shape(&self, slots: &[Slot]) -> bool {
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
