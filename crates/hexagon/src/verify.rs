//! Checks the operands of the instructions that we know.

use passwright_core::Diagnostic;

use crate::function::Function;
use crate::inst::Inst;
use crate::opcode::{Kind, Slot};

impl Function {
    /// Whether each transfer, mux and compare has operands that it can encode. What
    /// [`read`](crate::read) returns does.
    pub fn verify(&self) -> Result<(), Diagnostic> {
        for inst in self.blocks.iter().flat_map(|block| &block.insts).flat_map(Inst::parts) {
            if let Kind::Known(known) = inst.kind
                && !inst.has_shape(known.slots)
            {
                let slots: Vec<_> = known.slots.iter().map(|&slot| describe(slot)).collect();
                let (name, result, inputs) = (known.name, slots[0], slots[1..].join(", "));
                return Err(Diagnostic::new(inst.position, format!("`{name}` has wrong operands"))
                    .with_help(format!("its form is `{result} = {name} {inputs}`")));
            }
        }
        Ok(())
    }
}

fn describe(slot: Slot) -> &'static str {
    match slot {
        Slot::General => "$rN",
        Slot::Predicate => "$pN",
        Slot::AllPredicates => "$p3_0",
        Slot::Constant => "CONSTANT",
        Slot::Byte => "-128..127",
    }
}
