//! The trials of an SSA function: each picks an input, and runs both versions on it.

use super::compare::Mismatch;
use super::environment::CheckState;
use super::feedback::Outline;
use super::input::Recipe;
use super::obligation::Replay;
use super::steer::{Progress, Steering};
use super::step_limits::{Length, StepLimits};
use super::world::World;
use crate::check::{Blocks, Budget, Evidence, Outcome, Trial, Trials};
use crate::choices::{Choices, mix};
use crate::ssa::machine::Machine;
use crate::ssa::value::{Doubt, Role};
use crate::stop::Stop;
use crate::word::Tag;

/// What to search, and for how long.
#[derive(Debug)]
pub(super) struct Plan {
    pub seed: u64,
    pub runs: u32,
    /// The budget of work is divided by this.
    pub thinning: u64,
    /// Whether so few functions are checked that one may take long to reach its changed code.
    pub is_persistent: bool,
    /// The number of instructions in the original.
    pub size: u64,
    /// The names of its parameters.
    pub parameters: Vec<String>,
    pub outlines: [Outline; 2],
    /// The values of `vscale` to try.
    pub vscales: Vec<u32>,
}

/// The number of inputs for which the budget of work is made. More inputs get more.
pub(super) const USUAL_RUNS: u32 = 2000;
/// The work that any function may take, and what each instruction adds.
const WORK: [u64; 2] = [1_200_000, 4_000];
/// While fewer runs than this have gone through changed code, the budget is larger.
const WELL_EXERCISED: u32 = 200;
/// So many changed functions of a module each get the whole budget. More share theirs, down to this part.
pub(super) const WHOLE_BUDGETS: usize = 192;
pub(super) const MOST_THINNING: u64 = 8;
/// Up to this many, the search for changed code is [persistent](Plan::is_persistent).
pub(super) const FEW_FUNCTIONS: usize = 16;
/// The most combinations of the original's choices that are tried for one input.
const COMBINATIONS: usize = 256;

impl Plan {
    fn work(&self) -> u64 {
        (WORK[0] + WORK[1] * self.size)
            * u64::from(self.runs.div_ceil(USUAL_RUNS))
            * self.vscales.len() as u64
    }

    /// The budget of a search, after others for the same function have `spent` some work.
    pub fn budget(&self, spent: u64) -> Budget {
        let (work, enough) = (self.work() / self.thinning, WELL_EXERCISED / self.thinning as u32);
        // A quick check stays quick.
        let [inputs, more_work] = match self.runs {
            ..USUAL_RUNS => [1, 10],
            _ if self.is_persistent => [12, 30],
            _ => [4, 10],
        };
        let inputs = self.runs.saturating_mul(inputs);
        let left = (u64::from(more_work) * work).saturating_sub(spent).max(work / 4);
        Budget::inputs(self.runs).work(work.min(left)).extended_until(enough, inputs, left)
    }
}

/// How one run of each version went.
enum Comparison {
    Matched,
    /// The original stopped early, or the replacement reached something unsupported.
    Stopped(Stop),
    Parted(Mismatch),
    /// The two did the same, but for this difference that can't be judged.
    Unjudged(String),
}

pub(super) struct Search<'s, 'a> {
    machine: &'s mut Machine<'a, CheckState<'a>>,
    plan: &'s Plan,
    steering: Steering,
    limits: StepLimits,
    attempts: u32,
    /// The next input, unless another would show nothing new.
    recipe: Option<Recipe>,
    /// The steps that the original gets on the current input, and the work that the input has taken.
    steps: u64,
    work: u64,
    /// Where the latest run of the original went wrong, as a number of sites.
    failed_after: Option<usize>,
    /// Whether it went wrong by reaching a limit.
    overlong: bool,
    /// The steps that it took.
    taken: u64,
    /// Whether it froze one value of five to eight bits, and no other.
    froze_a_byte: bool,
    /// The callees of the two versions at the point where they parted.
    pub parting_callees: [Option<Tag>; 2],
}

impl Trials for Search<'_, '_> {
    fn blocks(&self) -> Blocks {
        let (counts, after) =
            (self.plan.outlines.each_ref().map(Outline::own_blocks), &self.plan.outlines[1]);
        Blocks::new(counts, (0..counts[1]).filter(|&block| after.distances[block] == 0))
    }

    fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial> {
        let (mut recipe, attempt) = (self.recipe.take()?, self.attempts);
        if self.world().input.script.is_some() {
            return Some(Trial { outcome: self.replay().outcome, work: self.work });
        }
        self.attempts += 1;
        let length = self.limits.length(attempt, so_far.runs_through_changes());
        // A steered input is not worth a run that may take all the budget.
        let length = if length == Length::Growing
            && !recipe.picks.is_empty()
            && !self.plan.parameters.is_empty()
        {
            Length::Usual
        } else {
            length
        };
        recipe.pristine |= length == Length::Growing;
        // Promises about arguments can only be tested while each has its own object.
        recipe.separate = attempt < 8;
        recipe.short |= length == Length::Growing || (attempt < 8 && attempt.is_multiple_of(2));
        (self.steps, self.work) = (self.limits.steps(length).max(recipe.steps), 0);
        let length = if self.steps > self.limits.steps(length) { Length::Usual } else { length };
        self.world().input.restart(recipe);
        let comparison = self.compare();
        let ended = self.failed_after.is_none().then_some(self.taken);
        self.limits.learn(length, ended, self.overlong, self.work);
        self.steer(attempt, matches!(comparison, Comparison::Matched));
        Some(Trial { outcome: self.outcome(comparison), work: self.work })
    }
}

/// Searches that take turns, each on a machine with its own `vscale`.
pub(super) struct Searches<'s, 'a> {
    pub all: Vec<Search<'s, 'a>>,
    /// The one that made the latest trial.
    pub latest: usize,
    /// The work of all trials so far.
    pub work: u64,
}

impl Trials for Searches<'_, '_> {
    fn blocks(&self) -> Blocks {
        self.all[0].blocks()
    }

    fn are_shallow(&self) -> bool {
        let is_shallow = |search: &Search<'_, '_>| search.steering.has_short_changed_loop();
        let plan = self.all[0].plan;
        plan.is_persistent && plan.runs >= USUAL_RUNS && self.all.iter().all(is_shallow)
    }

    fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial> {
        self.latest = so_far.inputs() as usize % self.all.len();
        let mut trial = self.all[self.latest].next_trial(so_far)?;
        self.work += trial.work;
        if let (Outcome::Differs(found), [_, _, ..]) =
            (&mut trial.outcome, &self.all[0].plan.vscales[..])
        {
            found.inputs.insert(0, format!("vscale = {}", self.all[0].plan.vscales[self.latest]));
        }
        Some(trial)
    }
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(machine: &'s mut Machine<'a, CheckState<'a>>, plan: &'s Plan) -> Self {
        let mut steering = Steering::new(plan.seed);
        Self {
            machine,
            plan,
            recipe: Some(Recipe { seed: steering.random(), ..Recipe::default() }),
            steering,
            limits: StepLimits::new(400 + 2 * plan.size, 4 * plan.work()),
            attempts: 0,
            steps: 0,
            work: 0,
            failed_after: None,
            overlong: false,
            taken: 0,
            froze_a_byte: false,
            parting_callees: [None; 2],
        }
    }

    fn world(&mut self) -> &mut World {
        &mut self.machine.env.world
    }

    /// Runs the input that the machine has [adopted](Machine::adopt).
    pub fn replay(&mut self) -> Replay {
        /// A witness doesn't say what the replacement chooses, so a few choices are tried.
        const SEEDS: u64 = 8;
        self.steps = 1_000_000;
        self.world().input.restart(Recipe::default());
        self.attempt(Choices::default(), &Choices::default());
        let shown = self.world().shown_numbers();
        let shows_all = shown.len() == self.world().events.len();
        let mut replay = Replay { outcome: Outcome::Vacuous, shown, shows_all };
        for seed in 0..SEEDS {
            self.world().input.restart(Recipe { seed, ..Recipe::default() });
            let comparison = self.compare();
            replay.outcome = self.outcome(comparison);
            let has_chosen = self.world().nondeterminism.choices.count() > 0;
            if matches!(replay.outcome, Outcome::Differs(_)) || !has_chosen {
                break;
            }
        }
        replay
    }

    /// Whether the latest runs entered a changed block before event number `end`.
    fn reached_changes(&self, end: u32) -> bool {
        let mut sides = self.machine.env.world.feedback.blocks.iter().zip(&self.plan.outlines);
        sides.any(|(blocks, Outline { distances, .. })| {
            blocks.iter().any(|&(block, events)| events < end && distances[block as usize] == 0)
        })
    }

    /// Picks the next input.
    fn steer(&mut self, attempt: u32, matched: bool) {
        let world = &self.machine.env.world;
        // Code that reads no input does the same on every run, apart from its choices.
        let has_input = !world.input.sites.is_empty() || world.initialised;
        if !has_input && !self.overlong && attempt >= if world.input.has_chances { 127 } else { 15 }
        {
            return;
        }
        let progress = Progress {
            defined_events: if matched { world.events.len() as u32 } else { 0 },
            failed_after: self.failed_after,
            overlong: self.overlong,
            steps: self.taken,
            work: self.work,
        };
        self.steering.learn(world, &self.plan.outlines, progress);
        self.recipe = Some(self.steering.next(&world.input));
    }

    fn outcome(&mut self, comparison: Comparison) -> Outcome {
        let world = &self.machine.env.world;
        match comparison {
            Comparison::Matched => {
                let end = world.events.len() as u32;
                let blocks = [0, 1].map(|side| {
                    let entered =
                        world.feedback.blocks[side].iter().filter(|&&(_, events)| events < end);
                    let own = self.plan.outlines[side].own_blocks();
                    entered.map(|&(block, _)| block as usize).filter(|&block| block < own).collect()
                });
                Outcome::Matched { blocks, ran_changes: self.reached_changes(end) }
            }
            Comparison::Stopped(stop) => Outcome::of_original(stop),
            Comparison::Unjudged(why) => Outcome::Unjudged(why),
            Comparison::Parted(mismatch) => match mismatch.doubt.or_else(|| world.doubt_about_variables()) {
                Some(Doubt::BrokenPromise) => Outcome::Discarded(Stop::Undefined(
                    "the input breaks what the original promises about aliasing, or about a variable".into(),
                )),
                Some(Doubt::Approximation(why)) => Outcome::Unclear(why.into()),
                Some(Doubt::Unmodelled(why)) => Outcome::Unjudged(why.into()),
                None => {
                    self.parting_callees = mismatch.callees;
                    Outcome::Differs(world.counterexample(mismatch, &self.plan.parameters))
                }
            },
        }
    }

    /// Judges the current input.
    fn compare(&mut self) -> Comparison {
        let alone = self.compare_choices();
        let world = &mut self.machine.env.world;
        let closer = match &alone {
            Comparison::Matched if world.has_atomics => &mut world.others_run,
            Comparison::Parted(Mismatch { doubt: Some(Doubt::Approximation(_)), .. })
                if self.froze_a_byte =>
            {
                &mut world.enumerates_bytes
            }
            _ => return alone,
        };
        *closer = true;
        let second = self.compare_choices();
        (self.world().others_run, self.world().enumerates_bytes) = (false, false);
        // Steering learns from the latest runs, so they must be those that count.
        if let Comparison::Stopped(_) = second { self.compare_choices() } else { second }
    }

    /// Compares one run of the replacement with all that the original may choose to do.
    fn compare_choices(&mut self) -> Comparison {
        let seed = self.world().input.recipe.seed;
        let choices = Choices::seeded(if mix(seed, 7).is_multiple_of(2) { 0 } else { seed });
        let (first, made) = self.attempt(choices.clone(), &choices);
        if !matches!(first, Comparison::Parted(_)) || made.none_made() {
            return first;
        }
        // The replacement is wrong only if no choice of the original's matches. The first walk may
        // grow objects, which can make the replacement defined, so the second one decides.
        let mut doubt = None;
        for _ in 0..2 {
            let mut next = Some(Choices::default());
            for _ in 0..COMBINATIONS {
                let Some(own) = next.take() else { break };
                let (comparison, made) = self.attempt(own, &choices);
                let Comparison::Parted(mismatch) = comparison else { return comparison };
                let cut_short = self.failed_after.map(|_| {
                    Doubt::Approximation(
                        "one of the original's choices leads to undefined behaviour",
                    )
                });
                doubt = doubt.or(mismatch.doubt).or(cut_short);
                next = made.successor();
            }
            doubt = doubt.or(next.map(|_| {
                Doubt::Approximation("the original has too many choices to try them all")
            }));
            if doubt.is_some() {
                break;
            }
        }
        match self.attempt(choices.clone(), &choices).0 {
            Comparison::Parted(mismatch) => {
                Comparison::Parted(Mismatch { doubt: mismatch.doubt.or(doubt), ..mismatch })
            }
            other => other,
        }
    }

    /// Runs each side once, and gives back the choices that the original made.
    fn attempt(&mut self, original: Choices, replacement: &Choices) -> (Comparison, Choices) {
        self.world().begin(Role::Original, original);
        let (stop, cost) = self.machine.run_version(self.steps);
        self.work += cost.work;
        let made = std::mem::take(&mut self.world().nondeterminism.choices);
        self.froze_a_byte = matches!(self.world().nondeterminism.frozen[..], [..=8]);
        self.failed_after = (!self.world().run.finished).then_some(self.world().input.sites.len());
        (self.overlong, self.taken) = (matches!(stop, Stop::Limit(_)), cost.steps);
        match stop {
            _ if self.world().run.finished => {}
            stop if matches!(stop, Stop::Unsupported(_)) || !self.world().stop_at_last_call() => {
                return (Comparison::Stopped(stop), made);
            }
            _ => {}
        }
        let skipped = std::mem::take(&mut self.world().run.skipped_bodies);
        self.world().begin(Role::Replacement, replacement.clone());
        self.world().run.skipped_bodies = skipped;
        let (stop, cost) = self.machine.run_version(4000 + self.steps + 16 * cost.steps);
        self.work += cost.work;
        let world = self.world();
        let comparison = match (world.run.mismatch.take(), stop) {
            (Some(mismatch), _) => Comparison::Parted(mismatch),
            _ if world.run.finished => match (world.late_mismatch(), world.run.unjudged.take()) {
                (Some(mismatch), _) => Comparison::Parted(mismatch),
                (None, Some(why)) => Comparison::Unjudged(why),
                (None, None) => Comparison::Matched,
            },
            (_, stop @ Stop::Unsupported(_)) => Comparison::Stopped(stop),
            (_, stop) => {
                let mut mismatch =
                    world.mismatch(&world.events[world.run.events as usize], format!("has {stop}"));
                if !matches!(stop, Stop::Undefined(_)) {
                    mismatch.doubt = Some(Doubt::Approximation(
                        "the replacement runs much longer than the original, and may not end",
                    ));
                }
                Comparison::Parted(mismatch)
            }
        };
        (comparison, made)
    }
}
