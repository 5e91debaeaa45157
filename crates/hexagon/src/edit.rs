//! Edits of a block, for the passes of users.

use passwright_core::{Diagnostic, Position};
use passwright_machine::{BlockId, Instruction};

use crate::function::Function;
use crate::inst::{Flags, Inst, Operand};
use crate::register::reserved;

impl Function {
    /// A new instruction, for any block of this function. `operands` has the results first.
    pub fn new_inst(&mut self, opcode: &str, operands: impl IntoIterator<Item = Operand>) -> Inst {
        let mut inst = Inst::new(opcode, &mut self.strings);
        inst.operands.extend(operands);
        crate::read::refine(&mut inst, opcode, "");
        inst
    }

    /// Lets `edit` add, change and remove the instructions of `block`, and then drops each `killed`
    /// and `dead` flag there that no longer holds. The block's successors stay, and so do the
    /// registers that are live into each block.
    ///
    /// It fails, with no change, if the YAML lists the function's `callSites` by their offsets.
    pub fn edit_block(
        &mut self,
        block: BlockId,
        edit: impl FnOnce(&mut Vec<Inst>),
    ) -> Result<(), Diagnostic> {
        if self.has_call_sites {
            let message =
                "the function's call sites are listed by offset, which an edit would shift";
            return Err(Diagnostic::new(Position::UNKNOWN, message));
        }
        edit(&mut self.blocks[block.index()].insts);
        let points = self.liveness(block);
        for (inst, after) in self.blocks[block.index()].insts.iter_mut().zip(&points[1..]) {
            let needed = after.units() - reserved();
            let unchanged = needed - inst.effects().writes;
            inst.edit_registers(&mut |_, operand| {
                if operand.units().overlaps(needed) {
                    operand.flags -= Flags::DEAD;
                }
                if operand.units().overlaps(unchanged) {
                    operand.flags -= Flags::KILLED;
                }
            });
        }
        Ok(())
    }
}
