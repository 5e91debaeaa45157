//! The trials of an SSA function: each picks an input, and runs both versions on it.

use super::compare::Mismatch;
use super::environment::CheckState;
use super::input::Recipe;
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
    /// The number of instructions in the original.
    pub size: u64,
    /// The names of its parameters.
    pub parameters: Vec<String>,
    /// For each reachable block of each side, the fewest edges from it to a block that has no equal
    /// on the other side, or `u32::MAX`.
    pub distances: [Vec<u32>; 2],
}

/// The number of inputs for which the budget of work is made. More inputs get more.
pub(super) const USUAL_RUNS: u32 = 2000;
/// The work that any function may take, and what each instruction adds.
const WORK: [u64; 2] = [1_200_000, 4_000];
/// While fewer runs than this have gone through changed code, the budget is ten times as large.
const WELL_EXERCISED: u32 = 200;
/// The most combinations of the original's choices that are tried for one input.
const COMBINATIONS: usize = 256;

impl Plan {
    fn work(&self) -> u64 {
        (WORK[0] + WORK[1] * self.size) * u64::from(self.runs.div_ceil(USUAL_RUNS))
    }

    pub fn budget(&self) -> Budget {
        Budget::inputs(self.runs).work(self.work()).extended_until(
            WELL_EXERCISED,
            self.runs,
            10 * self.work(),
        )
    }
}

/// How one run of each version went.
enum Comparison {
    Matched,
    /// The original stopped early, or the replacement reached something unsupported.
    Stopped(Stop),
    Parted(Mismatch),
}

pub(super) struct Search<'s, 'a> {
    machine: &'s mut Machine<'a, CheckState<'a>>,
    plan: &'s Plan,
    steering: Steering,
    limits: StepLimits,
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
    /// The callees of the two versions at the point where they parted.
    pub parting_callees: [Option<Tag>; 2],
}

impl Trials for Search<'_, '_> {
    fn blocks(&self) -> Blocks {
        let [before, after] = &self.plan.distances;
        Blocks::new([before.len(), after.len()], (0..after.len()).filter(|&it| after[it] == 0))
    }

    fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial> {
        let (mut recipe, attempt) = (self.recipe.take()?, so_far.inputs());
        let length = self.limits.length(attempt, so_far.runs_through_changes());
        recipe.pristine |= length == Length::Growing;
        // Promises about arguments can only be tested while each has its own object.
        recipe.separate = attempt < 8;
        (self.steps, self.work) = (self.limits.steps(length), 0);
        self.world().input.restart(recipe);
        let comparison = self.compare();
        let ended = self.failed_after.is_none().then_some(self.taken);
        self.limits.learn(length, ended, self.overlong, self.work);
        self.steer(attempt, matches!(comparison, Comparison::Matched));
        Some(Trial { outcome: self.outcome(comparison), work: self.work })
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
            steps: 0,
            work: 0,
            failed_after: None,
            overlong: false,
            taken: 0,
            parting_callees: [None; 2],
        }
    }

    fn world(&mut self) -> &mut World {
        &mut self.machine.env.world
    }

    /// Whether the latest runs entered a changed block before event number `end`.
    fn reached_changes(&self, end: u32) -> bool {
        let mut sides = self.machine.env.world.feedback.blocks.iter().zip(&self.plan.distances);
        sides.any(|(blocks, distances)| {
            blocks.iter().any(|&(block, events)| events < end && distances[block as usize] == 0)
        })
    }

    /// Picks the next input.
    fn steer(&mut self, attempt: u32, matched: bool) {
        let world = &self.machine.env.world;
        // Code that reads no input does the same on every run, apart from its choices.
        if world.input.sites.is_empty() && !world.initialised && !self.overlong && attempt >= 15 {
            return;
        }
        let progress = Progress {
            defined_events: if matched { world.events.len() as u32 } else { 0 },
            failed_after: self.failed_after,
            overlong: self.overlong,
            reached_changes: self.reached_changes(u32::MAX),
        };
        self.steering.learn(world, &self.plan.distances, progress);
        self.recipe = Some(self.steering.next(&world.input));
    }

    fn outcome(&mut self, comparison: Comparison) -> Outcome {
        let world = &self.machine.env.world;
        match comparison {
            Comparison::Matched => {
                let end = world.events.len() as u32;
                let blocks = world.feedback.blocks.each_ref().map(|blocks| {
                    let entered = blocks.iter().filter(|&&(_, events)| events < end);
                    entered.map(|&(block, _)| block as usize).collect()
                });
                Outcome::Matched { blocks, ran_changes: self.reached_changes(end) }
            }
            Comparison::Stopped(stop) => Outcome::of_original(stop),
            Comparison::Parted(mismatch) => match mismatch.doubt {
                Some(Doubt::BrokenPromise) => Outcome::Discarded(Stop::Undefined(
                    "the input breaks what the original promises about aliasing".into(),
                )),
                Some(Doubt::Approximation(why)) => Outcome::Unclear(why.into()),
                None => {
                    self.parting_callees = mismatch.callees;
                    Outcome::Differs(world.counterexample(mismatch, &self.plan.parameters))
                }
            },
        }
    }

    /// Judges the current input.
    fn compare(&mut self) -> Comparison {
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
            _ if world.run.finished => Comparison::Matched,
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
