//! Whether a value would fill a register for long, where registers are scarce.
//!
//! This is an estimate on the blocks in a row. It only decides what is worth doing.

use passwright_flow::Cycles;
use passwright_machine::{BlockId, Pressure};

use crate::analysis::Flow;

/// A value is taken to be live through at most this many of the loops around its use.
const MAX_LOOP_DEPTH: usize = 16;

pub(super) struct Distances<'a> {
    flow: &'a Flow<'a>,
    cycles: Cycles<BlockId>,
    /// By cycle: the time after its last instruction.
    ends: Vec<usize>,
    /// By time: how many earlier instructions leave more live registers than the budget.
    crowded: Vec<u32>,
    /// Without one, every use is far.
    gap: Option<usize>,
}

impl<'a> Distances<'a> {
    /// A use is near if at most `gap` instructions come between.
    pub fn new(flow: &'a Flow<'a>, pressure: &Pressure, budget: u32, gap: Option<usize>) -> Self {
        let listing = flow.defs.listing();
        let cycles = Cycles::new(listing);
        let mut ends = vec![0; cycles.iter().len()];
        for cycle in cycles.iter().rev() {
            let own =
                cycle.own_nodes().iter().filter_map(|&block| listing.insts(block).next_back());
            let inner = cycle.children().map(|child| ends[child.index()]);
            ends[cycle.index()] =
                own.map(|last| flow.defs.time(last) + 1).chain(inner).max().unwrap_or(0);
        }
        let mut crowded = vec![0];
        for inst in flow.in_time_order() {
            crowded.push(crowded[crowded.len() - 1] + u32::from(pressure.after(inst) > budget));
        }
        Self { flow, cycles, ends, crowded, gap }
    }

    /// Until what time a value from the block `home` is live for the sake of `user`.
    pub fn end(&self, home: BlockId, user: usize) -> usize {
        let block = self.flow.block(user);
        let innermost = if block == home { None } else { self.cycles.innermost(block) };
        let around = std::iter::successors(innermost, |cycle| cycle.parent()).take(MAX_LOOP_DEPTH);
        let outermost = around.take_while(|cycle| !cycle.contains(home)).last();
        outermost.map_or_else(|| self.flow.defs.time(user), |cycle| self.ends[cycle.index()])
    }

    /// Whether it pays to end a value that is live from the time `start` to the time `end`.
    pub fn is_far(&self, start: usize, end: usize) -> bool {
        self.gap.is_none_or(|gap| {
            end > start.saturating_add(gap) + 1 && self.crowded[end] > self.crowded[start]
        })
    }

    /// How many crowded instructions lie between two times.
    pub fn crowding(&self, start: usize, end: usize) -> u32 {
        self.crowded[end].saturating_sub(self.crowded[start])
    }
}
