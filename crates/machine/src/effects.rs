//! What an instruction reads and writes.

use crate::UnitSet;

/// An instruction of some instruction set.
pub trait Instruction {
    /// How this instruction set stores a set of units.
    type Units: UnitSet;

    /// What it does to registers and memory. A debug instruction has no effect.
    fn effects(&self) -> Effects<Self::Units>;
}

/// What an instruction does to memory and to the world outside the registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Memory {
    /// Nothing.
    #[default]
    Untouched,
    /// It only loads.
    Read,
    /// It may store, call, branch or do anything else whose order matters.
    Any,
}

/// What an instruction reads and writes. It reads before it writes. The default is no effect.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effects<Units> {
    /// The units whose values it needs.
    pub reads: Units,
    /// The units that it may change.
    pub writes: Units,
    /// The units that, by its own marks, nothing reads afterwards without writing them first.
    pub ends: Units,
    /// What it does to memory.
    pub memory: Memory,
    /// Whether control may go elsewhere than to the next instruction, where any unit may be read.
    pub may_leave: bool,
}

impl<Units: UnitSet> Effects<Units> {
    /// Turns the units that are live after the instruction into those that are live before it.
    pub fn step_back(&self, live: &mut Units) {
        live.remove_all(&self.writes);
        live.insert_all(&self.reads);
    }

    /// Turns the units that hold a value before the instruction into those that hold one after it.
    pub fn step_forward(&self, defined: &mut Units) {
        defined.insert_all(&self.writes);
        defined.remove_all(&self.ends);
    }
}
