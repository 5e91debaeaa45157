//! Compares two versions of a function, block by block.
//!
//! Each changed block runs on both sides from the same made-up registers. The two must make the
//! same stores, calls and jumps in the same order, and leave the same values in the registers that
//! are live afterwards. Every block is reached this way, with no need to know what its function does.

mod run;

use hashbrown::HashMap;
use passwright_interp::check::{self, Blocks, Budget, Evidence, Trial, Trials};
use passwright_interp::{Counterexample, Report, mix};
use passwright_machine::{
    BlockId, FixedUnits as Units, Instruction, Unit, UnitSet, undefined_reads,
};

use self::run::{Code, Event, Outcome, World};
use crate::function::{Block, Function, Module};
use crate::inst::Operand;
use crate::opcode::{Kind, Meaning};
use crate::register::{PC, Register, reserved};

/// Looks for registers on which a block of a function and its replacement part.
#[derive(Clone, Copy, Debug)]
pub struct Checker {
    runs: u32,
    seed: u64,
}

impl Default for Checker {
    fn default() -> Self {
        Self { runs: 256, seed: 0 }
    }
}

impl Checker {
    /// Runs each changed block this many times, and at least once.
    #[must_use]
    pub fn runs(self, runs: u32) -> Self {
        Self { runs: runs.max(1), ..self }
    }

    /// Derives the inputs from `seed`.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// A report for each function of `before`, against the one of its name in `after`.
    pub fn modules(&self, before: &Module, after: &Module) -> Vec<Report> {
        let by_name: HashMap<_, _> = after.functions.iter().map(|it| (it.name(), it)).collect();
        let check = |function: &Function| match by_name.get(function.name()) {
            Some(replacement) => self.functions(function, replacement),
            None => Report::inconclusive("the second module doesn't define it"),
        };
        before.functions.iter().map(check).collect()
    }

    /// Compares two functions that have the same blocks and edges.
    pub fn functions(&self, before: &Function, after: &Function) -> Report {
        let pairs = || before.blocks.iter().zip(&after.blocks);
        let edges = |block: &Block| {
            let mut successors = block.successors.clone();
            successors.sort();
            successors.dedup();
            (block.label.number, successors)
        };
        if before.blocks.len() != after.blocks.len() || pairs().any(|(a, b)| edges(a) != edges(b)) {
            return Report::inconclusive(
                "the blocks or their edges differ, and MIR is compared by block",
            );
        }
        let needed =
            |block: &Block| if before.tracks_liveness { block.live_in } else { Units::NONE };
        let live_into = before.blocks.iter().map(|it| (it.label.number, needed(it))).collect();
        let sides = [before, after];
        let is_changed = |&id: &BlockId| {
            !is_same(sides, id)
                || before.blocks[id.index()].live_in != after.blocks[id.index()].live_in
        };
        let changed =
            before.block_ids().filter(is_changed).map(|id| BlockPair::new(sides, id, &live_into));
        let mut search = Search { sides, changed: changed.collect(), seed: self.seed };
        if search.changed.is_empty() {
            return Report::identical();
        }
        check::run(&mut search, Budget::inputs(self.runs))
    }
}

/// Each trial runs every changed block once.
struct Search<'a> {
    sides: [&'a Function; 2],
    changed: Vec<BlockPair<'a>>,
    seed: u64,
}

impl Trials for Search<'_> {
    fn blocks(&self) -> Blocks {
        Blocks::new(
            self.sides.map(|side| side.blocks.len()),
            self.changed.iter().map(|it| it.id.index()),
        )
    }

    fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial> {
        let seed = mix(self.seed, so_far.inputs().into());
        let mut found = self.changed.iter().find_map(|pair| pair.compare(seed));
        if so_far.inputs() == 0 {
            // A block's own text may be the same while a successor asks more of it.
            found = found
                .or_else(|| self.sides[0].block_ids().find_map(|id| lost_liveness(self.sides, id)));
        }
        let blocks = [0, 1].map(|_| self.changed.iter().map(|pair| pair.id.index()).collect());
        let matched = check::Outcome::Matched { blocks, ran_changes: true };
        Some(Trial { outcome: found.map_or(matched, check::Outcome::Differs), work: 1 })
    }
}

/// The two versions of a block.
struct BlockPair<'a> {
    id: BlockId,
    blocks: [&'a Block; 2],
    code: [Code<'a>; 2],
    /// The units that either version needs afterwards.
    live: Units,
    likely: Vec<u32>,
}

impl<'a> BlockPair<'a> {
    fn new(sides: [&'a Function; 2], id: BlockId, live_into: &HashMap<u32, Units>) -> Self {
        let blocks = sides.map(|side| &side.blocks[id.index()]);
        let live_into = |number| live_into.get(&number).copied().unwrap_or_default();
        let code = [0, 1].map(|side| Code::new(sides[side], blocks[side], live_into));
        let live = (sides[0].live_after(id) | sides[1].live_after(id)) - PC;
        Self { id, blocks, code, live, likely: likely_values(blocks) }
    }

    /// Runs both from the registers that `seed` stands for.
    fn compare(&self, seed: u64) -> Option<Counterexample> {
        let world = World { seed, likely: &self.likely };
        let outcomes = self.code.each_ref().map(|code| code.run(&world));
        let (common_events, [before, after]) = difference(&self.code, &outcomes, self.live)?;
        let mut read = Units::NONE;
        for block in self.blocks {
            let mut live = Units::NONE;
            block.insts.iter().rev().for_each(|inst| inst.effects().step_back(&mut live));
            read |= live;
        }
        let inputs = read.units().map(|unit| assignment(unit, world.on_entry(unit)));
        let inputs = std::iter::once(entering(self.blocks[0])).chain(inputs).collect();
        let mut found = Counterexample::new(inputs, before, after);
        found.common_events = common_events as u32;
        Some(found)
    }
}

fn entering(block: &Block) -> String {
    format!("control enters bb.{}", block.label.number)
}

fn assignment(unit: Unit, value: u32) -> String {
    format!("{} = {value:#x}", Register::of_unit(unit))
}

fn is_same(sides: [&Function; 2], id: BlockId) -> bool {
    let [before, after] = sides.map(|side| {
        let insts = side.blocks[id.index()].insts.iter().flat_map(|inst| inst.parts());
        insts.map(|part| (part.display(&side.strings).to_string(), part.bundled.len()))
    });
    before.eq(after)
}

/// Zero, the extremes, and the neighbours of each constant that `blocks` compare with.
fn likely_values(blocks: [&Block; 2]) -> Vec<u32> {
    let mut values = vec![0, 1, u32::MAX, 1 << 31];
    for inst in blocks.iter().flat_map(|block| &block.insts) {
        if let Kind::Known(known) = inst.kind
            && let Meaning::Compare(_) = known.meaning
            && let Operand::Number(value, _) = inst.operands[2]
        {
            values.extend([-1, 0, 1].map(|step| (value as u32).wrapping_add_signed(step)));
        }
    }
    values
}

/// How many events the two runs share, and what each does then, if they differ.
fn difference(
    code: &[Code<'_>; 2],
    outcomes: &[Outcome<'_>; 2],
    live: Units,
) -> Option<(usize, [String; 2])> {
    let [before, after] = outcomes;
    let pairs = before.events.iter().zip(&after.events);
    let common = pairs.take_while(|(old, new)| old.key == new.key).count();
    if outcomes.iter().any(|outcome| outcome.events.len() > common) {
        let describe = |side: usize| match outcomes[side].events.get(common) {
            Some(Event { inst, inputs, .. }) => {
                let inputs = inputs.iter().map(|&(unit, value)| assignment(unit, value));
                let (inst, inputs) = (inst.display(code[side].strings), inputs.collect::<Vec<_>>());
                let with = if inputs.is_empty() { "" } else { " with " };
                format!("runs `{inst}`{with}{}", inputs.join(", "))
            }
            None => "ends the block".to_owned(),
        };
        return Some((common, [0, 1].map(describe)));
    }
    let unit = live.units().find(|&unit| before.get(unit) != after.get(unit))?;
    let leaves = |side: &Outcome<'_>| format!("leaves {}", assignment(unit, side.get(unit)));
    Some((common, [before, after].map(leaves)))
}

/// A register that only the replacement needs where its own flags and live-ins say that it is dead.
/// Later passes would be free to overwrite it.
fn lost_liveness(sides: [&Function; 2], id: BlockId) -> Option<Counterexample> {
    if !sides.iter().all(|side| side.tracks_liveness) {
        return None;
    }
    let [before, after] = sides.map(|side| undefined_reads(&side.blocks, id));
    let register = Register::of_unit((after - before - reserved()).units().next()?);
    Some(Counterexample::new(
        vec![entering(&sides[0].blocks[id.index()])],
        format!("keeps {register} live wherever it needs it"),
        format!("needs {register} where it is killed, dead or not live in"),
    ))
}
