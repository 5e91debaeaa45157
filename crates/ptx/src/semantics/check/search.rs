//! The trials of a PTX function: each launches both versions on one made-up input.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use passwright_interp::check::{self, Blocks, Budget, Evidence, Outcome, Trial, Trials};
use passwright_interp::threads::{Device, Storage};
use passwright_interp::{Counterexample, Limit, Limits, Report, Stop};

use super::changes::Reach;
use super::order::{Order, orders};
use super::plan::{Plan, Planner};
use super::world::{Input, OwnWords, Record, World, buffer_name};
use crate::semantics::Step;
use crate::semantics::code::{Action, Code, Role};
use crate::semantics::interpreter::allocate_dynamic;
use crate::semantics::layout::{Layout, PARAM, RESULTS, WINDOW};
use crate::semantics::machine::Machine;
use crate::semantics::program::Program;
use crate::{Function, Module};

/// The steps that the original gets in its first launches. A launch that runs out makes that grow.
const FIRST_LIMIT: u64 = 1 << 21;
/// A check ends after that many steps and these for each run that it is allowed,
const STEPS_PER_RUN: u64 = 1 << 11;
/// or after these if no run has counted.
const MOST_STEPS: u64 = 1 << 26;
/// The launches that are tried, however few are asked for, until one counts.
const MOST_ATTEMPTS: u32 = 64;

/// What one launch did.
struct Run {
    /// It returned, or else why not.
    ending: Step,
    record: Record,
    reached: Vec<bool>,
    steps: u64,
}

impl Run {
    fn traps(&self) -> bool {
        self.ending.as_ref().is_err_and(|stop| **stop == Stop::Abort)
    }

    fn is_complete(&self) -> bool {
        self.ending.is_ok() || self.traps()
    }

    fn describe_ending(&self) -> String {
        match &self.ending {
            Ok(()) => "returns".into(),
            Err(_) if self.traps() => "traps".into(),
            Err(stop) => stop.to_string(),
        }
    }
}

fn launch(program: &Program<'_>, own: &OwnWords, input: &mut Input, steps: u64) -> Step<Run> {
    let (mut limits, launch, mut printed) = (Limits::default(), input.plan.launch, std::io::sink());
    (limits.steps, limits.depth) = (steps, 1 << 10);
    let mut device = Device::new(limits.memory);
    program.allocate(&mut device, 0, |storage| storage == Storage::Local)?;
    allocate_dynamic(&mut device, launch.shared_bytes)?;
    let mut machine = Machine::new(program, &mut device, &launch, limits, &mut printed)?;
    let order =
        Order::new(program.codes.iter().flat_map(|code| &code.ops).any(|op| orders(op.inst)));
    machine.world = Some(World { input, own, record: Record { order, ..Record::default() } });
    let ending = machine.run();
    let (steps, Machine { world, reached, .. }) = (steps - machine.limits.steps, machine);
    Ok(Run { ending, record: world.expect("it was set above").record, reached, steps })
}

struct Search<'a> {
    programs: [Program<'a>; 2],
    layout: Layout,
    /// For each side, the operations whose instruction the other lacks, by place.
    changed: [Vec<usize>; 2],
    /// For each side, the initial contents of its variables that are new or have changed.
    own: [OwnWords; 2],
    /// The words of the variables that start with other values than they did.
    changed_words: BTreeSet<u64>,
    /// Those of them that no matching run has read.
    unread_words: BTreeSet<u64>,
    /// Whether the replacement may rightly give other floats.
    may_round_otherwise: bool,
    /// Whether the original can do anything but print, trap or return.
    has_stores: bool,
    /// The first operation of each block of each side.
    block_starts: [Vec<usize>; 2],
    /// The parameters that a pass has fixed.
    fixed: &'a [(usize, Vec<u8>)],
    planner: Planner,
    /// The operations that any complete run of the original has reached.
    seen: Vec<bool>,
    /// The steps that the original gets.
    limit: u64,
}

pub(super) fn compare(
    sides: [(&Module, &Function); 2],
    reaches: [&Reach<'_>; 2],
    fixed: &[(usize, Vec<u8>)],
    runs: u32,
    seed: u64,
) -> Step<Report> {
    let mut search = Search::new(sides, reaches, fixed, seed)?;
    if search.programs[0].params != search.programs[1].params {
        return Ok(Report::inconclusive("the parameters changed"));
    }
    let budget = Budget::inputs(runs).work(FIRST_LIMIT + u64::from(runs) * STEPS_PER_RUN);
    let report =
        check::run(&mut search, budget.extended_until(1, runs.max(MOST_ATTEMPTS), MOST_STEPS));
    let unread = search.unread_words.first().map(|&index| {
        format!("the initial value of {} changed, and no run read it", search.name(4 * index))
    });
    Ok(super::unless(report, unread))
}

impl Trials for Search<'_> {
    fn blocks(&self) -> Blocks {
        let block_of = |&op: &usize| self.block_starts[1].partition_point(|&start| start <= op) - 1;
        let mut changed: Vec<usize> = self.changed[1]
            .iter()
            .filter(|&&op| op < self.programs[1].codes[0].ops.len())
            .map(block_of)
            .collect();
        changed.dedup();
        Blocks::new(self.block_starts.each_ref().map(Vec::len), changed)
    }

    fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial> {
        // Each launch sets up every variable that the code reaches.
        let mut work = (16 * self.programs[0].statics.len() as u64).max(256);
        let outcome = self.launch_both(so_far, &mut work);
        Some(Trial {
            outcome: outcome.unwrap_or_else(|stop| Outcome::Unjudged(stop.to_string())),
            work,
        })
    }
}

/// Adds `more` to `all`, and says whether any of it was new.
fn merge(all: &mut [bool], more: &[bool]) -> bool {
    all.iter_mut()
        .zip(more)
        .fold(false, |grew, (own, &more)| grew | (more & !std::mem::replace(own, *own | more)))
}

impl<'a> Search<'a> {
    fn new(
        [before, after]: [(&'a Module, &'a Function); 2],
        reaches: [&Reach<'_>; 2],
        fixed: &'a [(usize, Vec<u8>)],
        seed: u64,
    ) -> Step<Self> {
        let mut layout = Layout::default();
        let programs = [
            Program::new(before.0, before.1, &mut layout)?,
            Program::new(after.0, after.1, &mut layout)?,
        ];
        let texts = programs.each_ref().map(|program| {
            let ops =
                program.codes.iter().flat_map(|code| code.ops.iter().map(move |op| (code, op)));
            ops.map(|(code, op)| code.function.inst_text(op.inst, &program.module.context))
                .collect::<Vec<_>>()
        });
        let mut surplus: HashMap<&str, i32> = HashMap::new();
        for (texts, sign) in texts.iter().zip([1, -1]) {
            texts.iter().for_each(|text| *surplus.entry(text).or_default() += sign);
        }
        let changed = texts.each_ref().map(|texts| {
            (0..texts.len()).filter(|&index| surplus[&texts[index][..]] != 0).collect()
        });
        let may_store = |code: &Code<'_>| {
            code.ops.iter().any(|op| match op.action {
                Action::Store(access) | Action::Atomic(access) => access.window == 0,
                Action::Refuse(_) => true,
                _ => false,
            })
        };
        let has_stores = programs[0].codes.iter().any(may_store);
        let own = [0, 1].map(|side| own_words(&programs, side, reaches));
        let has_changed =
            |&index: &u64| own[1].get(&index).is_some_and(|&new| own[0][&index] != new);
        let changed_words: BTreeSet<u64> = own[0].keys().copied().filter(has_changed).collect();
        Ok(Self {
            unread_words: changed_words.clone(),
            changed_words,
            own,
            may_round_otherwise: reaches[0].may_round_otherwise(reaches[1]),
            block_starts: programs.each_ref().map(|program| block_starts(&program.codes[0])),
            planner: Planner::new(&programs[0], [before.1, after.1], seed),
            seen: vec![false; programs[0].place_count()],
            limit: FIRST_LIMIT,
            programs,
            layout,
            changed,
            has_stores,
            fixed,
        })
    }

    /// Judges the next input, and adds its steps to `work`. It fails if a launch can't be set up.
    fn launch_both(&mut self, so_far: &Evidence, work: &mut u64) -> Step<Outcome> {
        let plan = self.planner.next();
        let mut input = self.input(plan, so_far.inputs());
        let old = launch(&self.programs[0], &self.own[0], &mut input, self.limit)?;
        *work += old.steps;
        let is_new = old.is_complete() && merge(&mut self.seen, &old.reached);
        if is_new || !self.planner.has_preference() {
            self.planner.prefer(&input.plan, input.params.iter().map(|param| param.0).collect());
        }
        if let (false, Err(stop)) = (old.is_complete(), &old.ending) {
            if **stop == Stop::Limit(Limit::Steps) && so_far.runs_through_changes() == 0 {
                self.limit += self.limit / 2;
            }
            return Ok(Outcome::of_original((**stop).clone()));
        }
        let new = launch(&self.programs[1], &self.own[1], &mut input, 16 * old.steps + (1 << 20))?;
        *work += new.steps;
        Ok(self.outcome(&input, &old, &new))
    }

    fn outcome(&mut self, input: &Input, old: &Run, new: &Run) -> Outcome {
        if let Some((before, after)) = self.difference(input, old, new) {
            return match (new.ending.as_ref().map_err(|stop| &**stop), &old.record.flaw) {
                (Err(Stop::Unsupported(what)), _) => Outcome::Unsupported(what.clone()),
                (Err(stop @ Stop::Limit(_)), _) => {
                    Outcome::Unjudged(format!("only the original can be run: {stop}"))
                }
                (_, Some(flaw)) => Outcome::Unjudged(format!("it differs, but only after {flaw}")),
                (Ok(()), _) if self.may_round_otherwise && new.record.flaw.is_none() => {
                    Outcome::Unjudged(
                        "it differs, but may only fuse or approximate where the original allows it"
                            .into(),
                    )
                }
                _ => Outcome::Differs(Counterexample::new(self.describe(input), before, after)),
            };
        }
        if let Some(what) = old.record.order.weakening(&new.record.order).filter(|_| !old.traps()) {
            return Outcome::Unjudged(format!("{what}, which one thread at a time can't judge"));
        }
        if self.has_stores && (old.traps() || old.record.written.is_empty()) {
            return Outcome::Vacuous;
        }
        self.unread_words.retain(|index| !new.record.own_reads.contains(index));
        let hits = |(ops, run): (&Vec<usize>, &Run)| ops.iter().any(|&op| run.reached[op]);
        let ran_changes = self.changed.iter().zip([old, new]).any(hits)
            || new.record.own_reads.iter().any(|index| self.changed_words.contains(index))
            || self.changed.iter().all(Vec::is_empty);
        let blocks = [(&self.block_starts[0], old), (&self.block_starts[1], new)]
            .map(|(starts, run)| (0..starts.len()).filter(|&it| run.reached[starts[it]]).collect());
        Outcome::Matched { blocks, ran_changes }
    }

    fn input(&self, plan: Plan, attempt: u32) -> Input {
        let (mut input, program) = (Input::new(plan), &self.programs[0]);
        for variable in self.programs.iter().flat_map(|program| &program.statics) {
            // A host may have changed a variable, but a text must stay one.
            let is_text = variable.contents.first().is_some_and(|&(_, size, _)| size == 1);
            if variable.contents.is_empty()
                || variable.size > 1 << 20
                || !(is_text || attempt % 4 != 1)
            {
                continue;
            }
            (0..variable.size).step_by(8).for_each(|at| input.set(variable.address + at, 8, 0));
            for &(at, size, bits) in variable.contents.iter().filter(|part| part.0 < variable.size)
            {
                input.set(variable.address + at, size, bits);
            }
        }
        for (index, bytes) in self.fixed {
            let Some(&(offset, size)) = program.params.get(*index) else { continue };
            (0..size)
                .zip(bytes)
                .for_each(|(at, &byte)| input.set(PARAM + offset + at, 1, byte.into()));
        }
        input
    }

    /// What each side does, if the second does something that the first can't.
    fn difference(&self, input: &Input, old: &Run, new: &Run) -> Option<(String, String)> {
        if !new.is_complete() || old.traps() != new.traps() {
            return Some((old.describe_ending(), new.describe_ending()));
        } else if let (None, Some(flaw)) = (&old.record.flaw, &new.record.flaw) {
            return Some((old.describe_ending(), format!("has {flaw}")));
        } else if let Some(texts) = other_text([old, new]) {
            return Some(
                texts.map(|text| format!("prints {:?}", String::from_utf8_lossy(&text))).into(),
            );
        }
        let words = |index| {
            [(0, old), (1, new)]
                .map(|(side, run)| input.after(&self.own[side], &run.record.written, index))
        };
        // Which NaN an instruction gives depends on the order of its operands.
        let are_nans = |index: u64| match old.record.floats.get(&index) {
            Some(4) => words(index).iter().all(|word| f32::from_bits(word[0]).is_nan()),
            Some(_) => words(index & !1).into_iter().zip(words(index | 1)).all(|(low, high)| {
                f64::from_bits(u64::from(high[0]) << 32 | u64::from(low[0])).is_nan()
            }),
            None => false,
        };
        let differs = |&index: &u64| {
            let [[old, free], [new, undef]] = words(index);
            ((old ^ new) | undef) & !free != 0 && !are_nans(index)
        };
        // After a trap, nothing can be read back.
        let index = old
            .record
            .written
            .keys()
            .chain(new.record.written.keys())
            .copied()
            .filter(differs)
            .min();
        let index = index.filter(|_| !old.traps())?;
        let [before, after] = words(index).map(|[value, undef]| {
            let place = self.name(4 * index);
            match undef {
                0 => format!("leaves {value:#010x} at {place}"),
                _ => format!(
                    "leaves {value:#010x} at {place}, with the bits {undef:#x} uninitialised"
                ),
            }
        });
        Some((before, after))
    }

    fn name(&self, address: u64) -> String {
        if let Some(offset) = address.checked_sub(RESULTS).filter(|&offset| offset < WINDOW) {
            return format!("byte {} of the results of thread {}", offset & 0xffff, offset >> 16);
        }
        let variable =
            || self.layout.before(address).map(|(name, at)| format!("{name}+{}", address - at));
        buffer_name(address).or_else(variable).unwrap_or_else(|| format!("{address:#x}"))
    }

    fn describe(&self, input: &Input) -> Vec<String> {
        let (launch, program) = (input.plan.launch, &self.programs[0]);
        let list = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
        let mut lines =
            vec![format!("grid {}, block {}", list(launch.groups), list(launch.group_size))];
        let (mut params, function) = (input.params.clone(), program.codes[0].function);
        params.sort_by_key(|param| param.0);
        for (address, size, value, role) in params {
            let offset = address - PARAM;
            let Some(index) = program.params.iter().rposition(|param| param.0 <= offset) else {
                continue;
            };
            let (name, inner) =
                (&function.locals[function.params[index]].name, offset - program.params[index].0);
            let inner = if inner == 0 { String::new() } else { format!("+{inner}") };
            let value = match role {
                Role::Pointer => self.name(value),
                Role::Count => passwright_core::word::signed(8 * size as u32, value).to_string(),
                Role::Data => format!("{value:#x}"),
            };
            lines.push(format!("{name}{inner} = {value}"));
        }
        lines
    }
}

/// The initial words of those variables of one side that the other lacks, or gives other contents.
fn own_words(programs: &[Program<'_>; 2], side: usize, reaches: [&Reach<'_>; 2]) -> OwnWords {
    let mut words = OwnWords::new();
    let others: HashMap<_, _> =
        programs[1 - side].statics.iter().map(|it| (it.address, it)).collect();
    for variable in programs[side].statics.iter().filter(|it| it.storage != Storage::Local) {
        let is_own = match others.get(&variable.address) {
            Some(other) => other.contents != variable.contents,
            None => {
                side == 1
                    && reaches[1].has_own_contents(reaches[0], variable.name.trim_matches('`'))
            }
        };
        if !is_own {
            continue;
        }
        // Beyond this, only the words that either side sets are taken to be known.
        let zeros = (0..variable.size.min(1 << 20)).step_by(4);
        let set =
            others.get(&variable.address).into_iter().flat_map(|it| &it.contents).map(|it| it.0);
        words.extend(zeros.chain(set).map(|at| ((variable.address + at) / 4, 0)));
        for &(at, size, bits) in variable.contents.iter().filter(|part| part.0 < variable.size) {
            for (address, byte) in
                (variable.address + at..).zip(&bits.to_le_bytes()[..size as usize])
            {
                *words.entry(address / 4).or_default() |= u32::from(*byte) << (8 * (address % 4));
            }
        }
    }
    words
}

/// What each run prints, if that differs by more than which thread prints a line.
fn other_text(runs: [&Run; 2]) -> Option<[Vec<u8>; 2]> {
    fn lines<'t>(texts: impl Iterator<Item = &'t Vec<u8>>) -> Vec<&'t [u8]> {
        let mut lines: Vec<_> =
            texts.flat_map(|it| it.split_inclusive(|&byte| byte == b'\n')).collect();
        lines.sort_unstable();
        lines
    }
    let [old, new] = runs.map(|run| &run.record.printed);
    let is_permuted = |(thread, text): (_, &Vec<u8>)| {
        new.get(thread)
            .is_some_and(|it| it != text && lines([it].into_iter()) == lines([text].into_iter()))
    };
    let differs = old.iter().any(is_permuted) || lines(old.values()) != lines(new.values());
    differs.then(|| [old, new].map(|texts| texts.values().flatten().copied().collect()))
}

fn block_starts(code: &Code<'_>) -> Vec<usize> {
    let mut starts = vec![0];
    for (index, op) in code.ops.iter().enumerate() {
        match op.action {
            Action::Jump(target) => starts.push(target as usize),
            Action::Switch(table) => {
                starts.extend(code.tables[table as usize].iter().map(|&at| at as usize))
            }
            Action::Return | Action::Exit | Action::Trap => {}
            _ => continue,
        }
        starts.extend(op.inst.guard.map(|_| index + 1));
    }
    starts.retain(|&start| start < code.ops.len());
    starts.sort_unstable();
    starts.dedup();
    starts
}
