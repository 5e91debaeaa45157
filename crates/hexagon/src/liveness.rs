//! The registers that are live at any point of a block.

use passwright_machine::{BlockId, FixedUnits as Units, Instruction, UnitSet, live_out};

use crate::function::Function;
use crate::register::{GENERAL, Register, reserved};

impl Function {
    /// What is live before each instruction of `block`, and then what is live after the last.
    ///
    /// It rests on the `liveins` of the successors, so without `tracksRegLiveness` everything is
    /// live at the end. The reserved registers, such as the stack pointer, are always live.
    pub fn liveness(&self, block: BlockId) -> Vec<LiveRegisters> {
        let mut live = self.live_after(block);
        // A jump in the middle of a block may go to any successor.
        let at_exit = if self.tracks_liveness { live_out(&self.blocks, block) } else { Units::ALL };
        let mut points = vec![LiveRegisters(live)];
        for effects in self.insts(block).iter().rev().map(Instruction::effects) {
            if effects.may_leave {
                live |= at_exit;
            }
            effects.step_back(&mut live);
            points.push(LiveRegisters(live | reserved()));
        }
        points.reverse();
        points
    }
}

/// The registers that are live at one point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveRegisters(Units);

impl LiveRegisters {
    /// Whether any part of the register with this name, such as `r0` or `$d3`, is live.
    pub fn contains(self, name: &str) -> bool {
        let register = Register::named(name.strip_prefix('$').unwrap_or(name));
        register.is_some_and(|register| register.units().overlaps(self.0))
    }

    /// The smallest registers that are live, apart from the reserved ones.
    pub fn registers(self) -> Vec<Register> {
        (self.0 - reserved()).units().map(Register::of_unit).collect()
    }

    /// How many of the 29 general registers that are not reserved are live.
    pub fn pressure(self) -> u32 {
        ((self.0 & GENERAL) - reserved()).units().count() as u32
    }

    /// The same set, as units.
    pub fn units(self) -> Units {
        self.0
    }
}
