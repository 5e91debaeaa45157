//! Mends the `killed` flags of a block after reads have moved in it.

use passwright_machine::{FixedUnits as Units, Instruction};

use crate::inst::{Flags, Inst};
use crate::opcode::{Kind, Meaning};
use crate::register::reserved;

/// Drops each kill of a `moved` unit that is still needed, and marks a mux's last reads of one.
/// `live` is what is live after `insts`. A missing kill is never wrong, so other flags stay.
pub(crate) fn mend_kills(insts: &mut [Inst], moved: Units, mut live: Units) {
    for inst in insts.iter_mut().rev() {
        let effects = inst.effects();
        let needed = live - effects.writes;
        let is_alone = inst.bundled.is_empty();
        inst.edit_registers(&mut |kind, operand| {
            if !operand.is_read() || !operand.units().overlaps(moved) {
                return;
            }
            let is_mux = matches!(kind, Kind::Known(known) if known.meaning == Meaning::Mux);
            if operand.units().overlaps(needed) {
                operand.flags -= Flags::KILLED;
            } else if is_mux && is_alone && !operand.units().overlaps(reserved()) {
                operand.flags |= Flags::KILLED;
            }
        });
        effects.step_back(&mut live);
    }
}
