//! The trials of the two searches: by block, and from the entry.

use hashbrown::HashSet;
use passwright_interp::check::{self, Blocks, Budget, Evidence, Outcome, Trial, Trials};
use passwright_interp::{Counterexample, Limit, Report, Stop, Verdict, mix};
use passwright_machine::{BlockId, FixedUnits as Units, Instruction, UnitSet};

use super::compare::{Difference, Frames, assignment, difference};
use super::decode::{Action, Packet};
use super::run::{Code, Doubt, EventKind, Run};
use super::state::{CROWD, Hints, World, block_address};
use crate::inst::Inst;
use crate::register::{GENERAL, PREDICATES, reserved};

/// The instructions that the original may take in a run from the entry. Every eighth run gets more.
const STEPS: [usize; 2] = [1000, 30_000];
/// The runs from the entry, and their instructions in all, for each run that is asked for.
const RUNS_PER_RUN: u32 = 8;
const STEPS_PER_RUN: u64 = 1000;

pub(super) fn compare(code: &[Code<'_>; 2], runs: u32, seed: u64) -> Report {
    let changed = [0, 1].map(|side| changed_blocks(&code[side], &code[1 - side]));
    let has_same_blocks = code[0].blocks.len() == code[1].blocks.len()
        && code[0].tables == code[1].tables
        && twin(&code[0], 0, &code[1]).unwrap_or(0) == 0
        && (0..code[0].blocks.len()).all(|index| twin(&code[0], index, &code[1]).is_some());
    if has_same_blocks {
        let pair = |&index: &usize| {
            let indices = [index, twin(&code[0], index, &code[1])?];
            Some((indices, hints([0, 1].into_iter().flat_map(|it| &code[it].blocks[indices[it]]))))
        };
        let pairs: Vec<_> = changed[0].iter().filter_map(pair).collect();
        if pairs.is_empty() {
            return Report::identical();
        }
        let report =
            check::run(&mut ByBlock { code, pairs, seed, is_over: false }, Budget::inputs(runs));
        if report.verdict == Verdict::Agrees {
            return report;
        }
    }
    // What the entry or a jump table leads to is not in the text of a block.
    let is_told = code[0].tables == code[1].tables && changed.iter().any(|it| !it.is_empty());
    let changed =
        if is_told { changed } else { code.each_ref().map(|it| (0..it.blocks.len()).collect()) };
    let hints = hints(code.iter().flat_map(|side| side.blocks.iter().flatten()));
    let mut search = FromEntry { code, changed, hints, seed, executed: Default::default() };
    let budget =
        Budget::inputs(runs.saturating_mul(RUNS_PER_RUN)).work(u64::from(runs) * STEPS_PER_RUN);
    let report = check::run(&mut search, budget);
    super::unless(report, (0..2).find_map(|side| search.missed_code(side)))
}

/// The index in `other` of the block that has the number of block `index`.
fn twin(code: &Code<'_>, index: usize, other: &Code<'_>) -> Option<usize> {
    other.block_at(block_address(code.function.blocks.get(index)?.label.number))
}

/// The blocks of `code` that `other` lacks, or has with other contents.
fn changed_blocks(code: &Code<'_>, other: &Code<'_>) -> Vec<usize> {
    let describe = |code: &Code<'_>, index: usize| {
        let (function, block) = (code.function, &code.function.blocks[index]);
        let text = |part: &Inst| {
            let bare = Inst {
                location: Default::default(),
                debug_number: Default::default(),
                ..part.clone()
            };
            (function.inst_text(&bare), part.bundled.len())
        };
        let texts: Vec<_> = block.insts.iter().flat_map(Inst::working_parts).map(text).collect();
        let mut successors: Vec<u32> =
            block.successors.iter().map(|&it| function.block_number(it)).collect();
        successors.sort_unstable();
        (
            texts,
            block.live_in,
            successors,
            code.after(index).map(|it| function.blocks[it].label.number),
        )
    };
    let is_kept = |index| {
        twin(code, index, other).is_some_and(|it| describe(code, index) == describe(other, it))
    };
    (0..code.blocks.len()).filter(|&index| !is_kept(index)).collect()
}

/// Zero, the extremes and the neighbours of each constant, and pointers that the offsets make overlap.
fn hints<'p, 'a: 'p>(packets: impl Iterator<Item = &'p Packet<'a>>) -> Hints {
    let (mut compared, mut crowded) = (vec![0, 1, 2, u32::MAX, 1 << 31], vec![CROWD]);
    for step in packets.flatten() {
        let is_test = step.results.iter().any(|it| it.overlaps(PREDICATES));
        if is_test || matches!(step.action, Action::Jump(Some(_))) {
            let neighbours = |it: u32| [it.wrapping_sub(1), it, it.wrapping_add(1)];
            compared.extend(step.constants().take(1).flat_map(neighbours));
        } else if let Action::Load { .. } | Action::Store { .. } | Action::Update { .. } =
            step.action
        {
            crowded.extend(step.constants().take(1).map(|offset| CROWD.wrapping_sub(offset)));
        }
    }
    for values in [&mut compared, &mut crowded] {
        values.sort_unstable();
        values.dedup();
    }
    Hints { compared, crowded }
}

/// Each trial runs every changed block once. The first mismatch ends the search.
struct ByBlock<'c, 'a> {
    code: &'c [Code<'a>; 2],
    /// The index of each changed block on both sides.
    pairs: Vec<([usize; 2], Hints)>,
    seed: u64,
    is_over: bool,
}

impl ByBlock<'_, '_> {
    /// The units that either version needs when the block `indices` goes on to `address`.
    fn live_into(&self, indices: [usize; 2], address: u32) -> Units {
        let needed = |(code, index): (&Code<'_>, usize)| {
            let (function, id) = (code.function, BlockId(index as u32));
            let pads =
                function.blocks[index].successors.iter().map(|it| &function.blocks[it.index()]);
            let pads = pads.filter(|block| function[block.label.rest].contains("landing-pad"));
            match code.block_at(address).filter(|_| function.tracks_liveness) {
                Some(target) => {
                    pads.fold(function.blocks[target].live_in, |all, it| all | it.live_in)
                }
                None => function.live_after(id),
            }
        };
        self.code.iter().zip(indices).map(needed).fold(reserved(), |all, units| all | units)
    }
}

impl Trials for ByBlock<'_, '_> {
    fn blocks(&self) -> Blocks {
        Blocks::new(
            self.code.each_ref().map(|it| it.blocks.len()),
            self.pairs.iter().map(|it| it.0[1]),
        )
    }

    fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial> {
        if self.is_over {
            return None;
        }
        let seed = mix(self.seed, so_far.inputs().into());
        self.is_over = self.pairs.iter().any(|&(indices, ref hints)| {
            let (world, live) = (World { seed, hints }, |address| self.live_into(indices, address));
            let runs = [0, 1].map(|side| Run::part(&self.code[side], world, indices[side], live));
            // Pointers seldom overlap by chance, so accesses must keep their order here.
            runs[0].order != runs[1].order
                || difference(self.code, &runs, &world, Frames::Whole).is_some()
        });
        let blocks = [0, 1].map(|side| self.pairs.iter().map(|pair| pair.0[side]).collect());
        let outcome = match self.is_over {
            true => Outcome::Unjudged("a block differs when it runs alone".into()),
            false => Outcome::Matched { blocks, ran_changes: true },
        };
        Some(Trial { outcome, work: 1 })
    }
}

/// Each trial calls both versions.
struct FromEntry<'c, 'a> {
    code: &'c [Code<'a>; 2],
    changed: [Vec<usize>; 2],
    hints: Hints,
    seed: u64,
    /// The blocks and instructions of each side that matching runs have executed.
    executed: [HashSet<[usize; 3]>; 2],
}

impl Trials for FromEntry<'_, '_> {
    fn blocks(&self) -> Blocks {
        Blocks::new(self.code.each_ref().map(|it| it.blocks.len()), self.changed[1].iter().copied())
    }

    fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial> {
        let world = World { seed: mix(self.seed, so_far.inputs().into()), hints: &self.hints };
        let old = Run::whole(&self.code[0], world, STEPS[usize::from(so_far.inputs() % 8 == 7)]);
        let new = Run::whole(&self.code[1], world, 100 + 4 * old.executed.len());
        let runs = [old, new];
        let work =
            runs.iter().map(|run| 32 + run.executed.len() + 16 * run.events.len()).sum::<usize>()
                as u64;
        let outcome =
            match (difference(self.code, &runs, &world, Frames::Visible), runs[0].events.len()) {
                (Some(found), _) => self.judge(found, &runs, &world),
                (None, 0) if runs[0].is_cut_short => Outcome::Discarded(Stop::Limit(Limit::Steps)),
                (None, 0) => Outcome::Vacuous,
                (None, count) => {
                    // Only what led up to a compared event has been tested.
                    let tested = runs.each_ref().map(|run| {
                        let events = run.events[..count].iter();
                        let last = events.rev().find(|event| event.kind != EventKind::Ordered);
                        &run.executed[..last.map_or(0, |event| event.executed)]
                    });
                    self.executed.iter_mut().zip(tested).for_each(|(all, more)| all.extend(more));
                    let blocks: [Vec<usize>; 2] = tested.map(|places| {
                        places.iter().filter(|it| it[1] == usize::MAX).map(|it| it[0]).collect()
                    });
                    let mut sides = blocks.iter().zip(&self.changed);
                    let ran_changes = sides.any(|(run, changed)| {
                        run.iter().any(|it| changed.binary_search(it).is_ok())
                    });
                    Outcome::Matched { blocks, ran_changes }
                }
            };
        Some(Trial { outcome, work })
    }
}

impl FromEntry<'_, '_> {
    fn judge(&self, found: Difference, runs: &[Run<'_, '_>; 2], world: &World<'_>) -> Outcome {
        let [before, after] = found.texts;
        let is_misaligned = |run: &Run<'_, '_>| {
            run.events
                .get(found.common_events)
                .is_some_and(|it| it.doubt == Some(Doubt::Misaligned))
        };
        let cause = match (found.doubt, runs[0].unknown.or(runs[1].unknown)) {
            _ if is_misaligned(&runs[0]) => {
                return Outcome::Discarded(Stop::Undefined("a misaligned access".into()));
            }
            (None | Some(Doubt::Misaligned), _) if found.is_certain => {
                let mut counterexample = Counterexample::new(self.inputs(world), before, after);
                counterexample.common_events = found.common_events as u32;
                return Outcome::Differs(counterexample);
            }
            (Some(Doubt::Overlap), _) => "on accesses that are promised not to overlap".into(),
            (_, Some(opcode)) => format!("on the meaning of `{opcode}`, which is not modelled"),
            (_, None) => "only on the frame, on marks or on undefined values".into(),
        };
        Outcome::Unjudged(format!(
            "the original {before} and the replacement {after}, but that may rest {cause}"
        ))
    }

    /// The registers on entry that matter.
    fn inputs(&self, world: &World<'_>) -> Vec<String> {
        let mut read = Units::NONE;
        for entry in self.code.iter().filter_map(|side| side.function.blocks.first()) {
            let mut live = entry.live_in;
            entry.insts.iter().rev().for_each(|inst| inst.effects().step_back(&mut live));
            read |= live | entry.live_in;
        }
        let number = self.code[0].function.blocks.first().map_or(0, |block| block.label.number);
        let read = read & (GENERAL | PREDICATES);
        let registers = read.units().map(|it| assignment(it, world.on_entry(it)));
        std::iter::once(format!("control enters bb.{number}")).chain(registers).collect()
    }

    /// An instruction at or after a change that no matching run has executed. A wrong value might
    /// only have shown there.
    fn missed_code(&self, side: usize) -> Option<String> {
        let (code, executed) = (&self.code[side], &self.executed[side]);
        let mut pending = self.changed[side].clone();
        let mut seen: HashSet<usize> = pending.iter().copied().collect();
        while let Some(block) = pending.pop() {
            for (place, packet) in code.blocks[block].iter().enumerate() {
                if let Some(member) =
                    (0..packet.len()).find(|&it| !executed.contains(&[block, place, it]))
                {
                    return Some(format!(
                        "the blocks differ when they run alone, and no run from the entry reached `{}` in bb.{} of the {}",
                        code.function.inst_text(packet[member].inst),
                        code.function.blocks[block].label.number,
                        ["original", "replacement"][side],
                    ));
                }
            }
            let successors = code.function.blocks[block].successors.iter().map(|it| it.index());
            pending.extend(successors.filter(|&it| seen.insert(it)));
        }
        None
    }
}
