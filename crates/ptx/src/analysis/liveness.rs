//! The registers that are live at any point of a function.

use std::cell::OnceCell;

use hashbrown::HashSet;
use passwright_flow::Graph;
use passwright_machine::{Pressure, Value};

use super::Flow;
use crate::Function;
use crate::operand::Reg;

/// Says which registers hold a value that some path will read.
///
/// The first question about a block takes time in the size of the function, and later ones in that
/// of the block. Nothing is live in code that can't be reached.
pub struct Liveness<'a> {
    flow: &'a Flow<'a>,
    /// Each value that is in a register has the weight 1.
    counts: Pressure,
    /// By block: the values that are live after its last instruction.
    live_out: Vec<OnceCell<Vec<Value>>>,
}

impl<'a> Liveness<'a> {
    pub(super) fn new(flow: &'a Flow<'a>) -> Self {
        let counts = Pressure::new(&flow.defs, |value| flow.holder(value).is_some().into());
        Self { flow, counts, live_out: vec![OnceCell::new(); flow.defs.listing().node_bound()] }
    }

    /// The registers that are live just before the instruction with this number.
    pub fn before(&self, inst: usize) -> LiveRegisters<'a> {
        self.needed_from(inst, inst)
    }

    /// The registers that are live just after it.
    pub fn after(&self, inst: usize) -> LiveRegisters<'a> {
        self.needed_from(inst, inst + 1)
    }

    /// Walks back from the end of the block of `inst` to just before `first`.
    fn needed_from(&self, inst: usize, first: usize) -> LiveRegisters<'a> {
        let (flow, defs, block) = (self.flow, &self.flow.defs, self.flow.block(inst));
        let mut live = HashSet::<Value>::new();
        if defs.dominators().is_reachable(block) {
            let end = defs.listing().insts(block).end;
            let at_end = || self.counts.live_after(defs, end - 1);
            live.extend(self.live_out[block.index()].get_or_init(at_end));
            for later in (first..end).rev() {
                defs.writes(later).for_each(|value| _ = live.remove(&value));
                live.extend(defs.reads(later));
            }
        }
        let mut registers: Vec<_> = live.into_iter().filter_map(|it| flow.holder(it)).collect();
        registers.sort_unstable();
        LiveRegisters { function: flow.function, registers }
    }
}

/// The registers that are live at one point.
#[derive(Clone)]
pub struct LiveRegisters<'a> {
    function: &'a Function,
    /// In rising order.
    registers: Vec<Reg>,
}

impl LiveRegisters<'_> {
    /// Each of them, predicates too, in the order of [`Function::registers`].
    pub fn registers(&self) -> &[Reg] {
        &self.registers
    }

    /// Their names, in the same order.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.registers.iter().map(|&reg| self.function.register_name(reg))
    }

    /// Whether one of them is called `name`, such as `%r7`.
    pub fn contains(&self, name: &str) -> bool {
        self.names().any(|live| live == name)
    }

    /// How many 32-bit registers they fill. Predicates are not counted.
    pub fn pressure(&self) -> u32 {
        self.registers.iter().map(|&reg| self.function.register_width(reg)).sum()
    }
}

impl std::fmt::Debug for LiveRegisters<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}
