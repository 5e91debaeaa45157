//! What a run reports about its path: the blocks that it entered, its loops and its comparisons.

use hashbrown::{HashMap, HashSet};
use passwright_core::word;
use passwright_ir::{Function, Global};

use super::world::World;
use crate::ssa::value::Role;
use crate::word::Word;

/// The reachable blocks of the functions that one version reports on. Each function's are numbered
/// in reverse postorder, and those of the function under test come first.
#[derive(Debug, Default)]
pub(super) struct Outline {
    /// Each function, and the number of its first block.
    starts: Vec<(Global, u32)>,
    /// For each block, the fewest edges from it to one that has no equal in the other version, or `u32::MAX`.
    pub distances: Vec<u32>,
    /// Whether an edge goes back to each block.
    pub is_header: Vec<bool>,
}

impl Outline {
    pub fn add(&mut self, function: &Function, distances: impl IntoIterator<Item = u32>) {
        self.starts.push((function.global(), self.distances.len() as u32));
        self.distances.extend(distances);
        let mut passed = HashSet::new();
        for &block in function.dominators().reverse_postorder() {
            let is_later =
                |from| !passed.contains(&from) && function.dominators().is_reachable(from);
            self.is_header.push(function.predecessors(block).any(is_later));
            passed.insert(block);
        }
    }

    /// How many blocks the function under test has.
    pub fn own_blocks(&self) -> usize {
        self.starts.get(1).map_or(self.distances.len(), |&(_, start)| start as usize)
    }

    /// The number of the block that is `index` in the reverse postorder of `function`.
    pub fn number(&self, function: &Function, index: u32) -> u32 {
        let start = self.starts.iter().find(|&&(global, _)| global == function.global());
        index + start.expect("only these functions report their blocks").1
    }
}

/// How control came to a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arrival {
    EntersLoop,
    RepeatsLoop,
    Other,
}

/// A loop that a run entered.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entered {
    pub side: usize,
    pub header: u32,
    /// The most times in a row that its header ran.
    pub rounds: u32,
    /// How far the run had come when it first ended a round, or else when it entered.
    pub sites: usize,
    pub events: u32,
}

/// How the first operand of a comparison relates to the second: the difference that gives each
/// case. A set of cases is a mask of their indices.
pub(super) const GAPS: [i64; 5] = [0, 1, -1, 9, -9];
pub(super) const EQUAL: u8 = 0b1;
pub(super) const EQUAL_OR_NOT: u8 = 0b1001;
pub(super) const ALL_CASES: u8 = 0b11111;

/// A comparison that a run made.
#[derive(Clone, Copy, Debug)]
pub(super) struct Test {
    /// Names the comparison within its side.
    pub point: u32,
    pub operands: [Word; 2],
    pub width: u32,
    /// The cases that are worth seeing.
    pub cases: u8,
}

/// A test, and how far its run had come.
#[derive(Clone, Copy, Debug)]
pub(super) struct Made {
    pub test: Test,
    pub side: usize,
    pub block: u32,
    pub sites: usize,
    pub events: u32,
}

/// What the latest run of each side did in the function under test.
#[derive(Debug, Default)]
pub(super) struct Feedback {
    side: usize,
    block: u32,
    /// How the latest comparisons in the block came out.
    context: u8,
    /// Each block that was entered, with the number of events before it first was.
    pub(super) blocks: [Vec<(u32, u32)>; 2],
    entered: Vec<bool>,
    pub tests: Vec<Made>,
    pub loops: Vec<Entered>,
    /// For each header that this run has entered, its place in `loops` and the rounds so far.
    rounds: Vec<(usize, u32)>,
    /// The cases that this run has already reported, by point.
    reported: HashMap<u32, u8>,
}

impl Feedback {
    pub(super) fn begin(&mut self, role: Role) {
        self.side = usize::from(role == Role::Replacement);
        self.entered.clear();
        self.reported.clear();
        self.blocks[1].clear();
        if role == Role::Original {
            self.blocks[0].clear();
            self.tests.clear();
            self.loops.clear();
        }
    }
}

impl Test {
    /// The first operand less the second.
    pub fn gap(&self) -> i64 {
        let [a, b] = self.operands;
        word::signed(self.width, a.bits.wrapping_sub(b.bits))
    }

    pub fn case(&self) -> u8 {
        match self.gap() {
            0 => 1,
            _ if self.cases != ALL_CASES => 1 << 3,
            1 => 1 << 1,
            -1 => 1 << 2,
            gap => {
                if gap > 0 {
                    1 << 3
                } else {
                    1 << 4
                }
            }
        }
    }
}

impl World {
    pub fn enter_block(&mut self, outline: &Outline, block: u32) -> Arrival {
        let (feedback, index) = (&mut self.feedback, block as usize);
        let goes_back = block <= feedback.block;
        (feedback.block, feedback.context) = (block, 0);
        feedback.entered.resize(outline.distances.len(), false);
        let is_first = !std::mem::replace(&mut feedback.entered[index], true);
        self.input.is_first_visit = is_first;
        let (side, sites, events) = (feedback.side, self.input.sites.len(), self.run.events);
        if is_first {
            feedback.blocks[side].push((block, events));
        }
        if !outline.is_header[index] {
            return Arrival::Other;
        }
        if is_first {
            feedback.rounds.resize(feedback.rounds.len().max(index + 1), (0, 0));
            feedback.rounds[index] = (feedback.loops.len(), 0);
            feedback.loops.push(Entered { side, header: block, rounds: 0, sites, events });
        }
        let (place, rounds) = &mut feedback.rounds[index];
        *rounds = if goes_back { *rounds + 1 } else { 1 };
        let entered = &mut feedback.loops[*place];
        if (*rounds, entered.rounds) == (2, 1) {
            entered.sites = sites;
        }
        entered.rounds = entered.rounds.max(*rounds);
        if *rounds > 1 { Arrival::RepeatsLoop } else { Arrival::EntersLoop }
    }

    /// Notes a comparison in the function under test.
    pub fn test(&mut self, mut test: Test) {
        let feedback = &mut self.feedback;
        // Comparisons in one block often feed one branch, so each combination is a goal.
        if test.cases != EQUAL {
            test.point ^= u32::from(feedback.context & 0x3f) << 26;
            let order = match test.case() {
                1 => 1,
                2 | 8 => 2,
                _ => 3,
            };
            feedback.context = feedback.context << 2 | order;
        }
        let (reported, case) = (feedback.reported.entry(test.point).or_default(), test.case());
        if *reported & case == 0 {
            *reported |= case;
            let (sites, events) = (self.input.sites.len(), self.run.events);
            feedback.tests.push(Made {
                test,
                side: feedback.side,
                block: feedback.block,
                sites,
                events,
            });
        }
    }
}
