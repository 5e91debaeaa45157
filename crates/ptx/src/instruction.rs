//! An instruction, as users of the crate see it.

use std::fmt;
use std::ops::Deref;

use passwright_core::Position;

use crate::function::Inst;
use crate::isa::Mnemonic;
use crate::operand::{Guard, Operand};
use crate::{Context, Function};

/// An instruction in its function. It dereferences to its [`Mnemonic`].
#[derive(Clone, Copy)]
pub struct Instruction<'f> {
    pub(crate) function: &'f Function,
    pub(crate) inst: &'f Inst,
    pub(crate) number: usize,
    /// Its place among the statements of the body.
    pub(crate) stmt: u32,
}

impl Function {
    /// The instructions, in the order of the text.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        let insts = self.body.iter().zip(0..).filter_map(|(stmt, at)| Some((stmt.inst()?, at)));
        insts.enumerate().map(|(number, (inst, stmt))| Instruction {
            function: self,
            inst,
            number,
            stmt,
        })
    }
}

impl<'f> Instruction<'f> {
    /// Its place among the function's instructions, by which an [`Analysis`](crate::Analysis)
    /// knows it.
    pub fn number(self) -> usize {
        self.number
    }

    /// The opcode with its modifiers.
    pub fn mnemonic(self) -> &'f Mnemonic {
        &self.inst.mnemonic
    }

    /// The predicate on which it runs, if it has one.
    pub fn guard(self) -> Option<Guard> {
        self.inst.guard
    }

    /// All operands, in the order of the text.
    pub fn operands(self) -> &'f [Operand] {
        &self.function[self.inst.operands]
    }

    /// The first operand, if it is known to receive the result.
    pub fn destination(self) -> Option<Operand> {
        self.function.has_destination(self.inst).then(|| self.operands()[0])
    }

    /// The operands after the [destination](Self::destination). An instruction of
    /// [`Class::Unknown`](crate::isa::Class::Unknown) may write any of them.
    pub fn sources(self) -> &'f [Operand] {
        &self.operands()[usize::from(self.destination().is_some())..]
    }

    /// Where it is in the text that was read. A new one has the place of its neighbour.
    pub fn position(self) -> Position {
        self.inst.position
    }

    /// As it is printed in the module of `cx`, without the semicolon.
    pub fn to_text(self, cx: &Context) -> String {
        self.function.inst_text(self.inst, cx)
    }
}

impl Deref for Instruction<'_> {
    type Target = Mnemonic;

    fn deref(&self) -> &Mnemonic {
        self.mnemonic()
    }
}

impl fmt::Debug for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {} {:?}", self.number, self.mnemonic(), self.operands())
    }
}
