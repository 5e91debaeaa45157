//! Runs both sides on input after input, until they part or the budget is spent.

use super::compare::Mismatch;
use super::input::Recipe;
use super::outside::{BAD_INPUT, Outside, Role};
use super::pace::{Length, Pace};
use super::report::{Report, Verdict};
use super::steer::{Progress, Steering};
use crate::choices::{Choices, mix};
use crate::stop::Stop;

/// A function and its replacement, in some form of code.
pub(crate) trait Pair {
    /// The world that both sides run in.
    fn outside(&mut self) -> &mut Outside;

    /// Runs the side that the world's role names for at most `steps`. It gives the reason why the
    /// run ended, which the world itself supplies after the last event, and what it took.
    fn run(&mut self, steps: u64) -> (Stop, Cost);
}

/// What one run took.
pub(crate) struct Cost {
    pub steps: u64,
    /// An estimate of the time, in units of the quickest step. It doesn't depend on the host.
    pub work: u64,
}

/// What to search, and for how long.
#[derive(Debug)]
pub(crate) struct Plan {
    pub seed: u64,
    pub runs: u32,
    /// The number of instructions in the original.
    pub size: u64,
    /// For each reachable block of each side, the fewest edges from it to a block that has no equal
    /// on the other side, or `u32::MAX`.
    pub distances: [Vec<u32>; 2],
}

/// The number of inputs for which the budget of work is made. More inputs get more.
pub(crate) const USUAL_RUNS: u32 = 2000;
/// The work that any function may take, and what each instruction adds.
const WORK: [u64; 2] = [1_200_000, 4_000];
/// While fewer runs than this have gone through changed code, the budget is ten times as large.
const WELL_EXERCISED: u32 = 200;
/// The most combinations of the original's choices that are tried for one input.
const COMBINATIONS: usize = 256;

/// How one input went.
enum Trial {
    Matched,
    /// The original has undefined behaviour, or runs too long.
    Discarded(Stop),
    Unsupported(String),
    Parted(Mismatch),
}

struct Search<'a, P> {
    pair: &'a mut P,
    steps: u64,
    spent: u64,
    /// Where the latest run of the original went wrong, as a number of sites.
    failed_after: Option<usize>,
    /// Whether it went wrong by reaching a limit.
    overlong: bool,
    /// The steps that it took.
    taken: u64,
}

/// What the inputs so far have shown.
#[derive(Default)]
struct Evidence {
    matched: u32,
    through_changes: u32,
    covered: Vec<bool>,
    /// The mismatches that prove nothing, and why the last one doesn't.
    unclear: (u32, &'static str),
    last_stop: Option<Stop>,
    refusal: Option<String>,
}

impl Evidence {
    fn report(self) -> Report {
        let inconclusive = |why: &str| Verdict::Inconclusive(why.to_owned());
        let verdict = match (self.refusal, self.last_stop) {
            (Some(what), _) => inconclusive(&format!("the checker can't model {what}")),
            _ if self.unclear.0 * 32 > self.through_changes => inconclusive(self.unclear.1),
            _ if self.through_changes > 0 => Verdict::Agrees,
            (_, Some(stop)) if self.matched == 0 => {
                inconclusive(&format!("the original was defined on no input; on the last, {stop}"))
            }
            _ => inconclusive("no run in which the original was defined reached the changed code"),
        };
        let covered = self.covered.iter().filter(|&&covered| covered).count();
        Report { verdict, runs: self.matched, coverage: covered as f64 / self.covered.len() as f64 }
    }
}

/// Looks for an input on which the replacement does what the original can't. A mismatch is left in
/// the world with its input, and the report then counts the runs before it.
pub(crate) fn search(pair: &mut impl Pair, plan: &Plan) -> (Report, Option<Mismatch>) {
    let mut search =
        Search { pair, steps: 0, spent: 0, failed_after: None, overlong: false, taken: 0 };
    let mut steering = Steering::new(plan.seed);
    let mut evidence =
        Evidence { covered: vec![false; plan.distances[0].len()], ..Evidence::default() };
    let budget = (WORK[0] + WORK[1] * plan.size) * u64::from(plan.runs.div_ceil(USUAL_RUNS));
    let mut pace = Pace::new(400 + 2 * plan.size, 4 * budget);
    let mut recipe = Recipe { seed: steering.random(), ..Recipe::default() };
    for attempt in 0..plan.runs {
        let length = pace.length(attempt, evidence.through_changes);
        recipe.pristine |= length == Length::Patient;
        // Promises about arguments can only be tested while each has its own object.
        recipe.separate = attempt < 8;
        search.steps = pace.steps(length);
        search.pair.outside().input.restart(recipe);
        let (spent_before, trial) = (search.spent, search.trial());
        let outside = &*search.pair.outside();
        let overlong = search.overlong;
        let defined_events =
            if matches!(trial, Trial::Matched) { outside.events.len() as u32 } else { 0 };
        let reaches_changes = |before: u32| {
            let mut sides = outside.feedback.blocks.iter().zip(&plan.distances);
            sides.any(|(blocks, distances)| {
                blocks
                    .iter()
                    .any(|&(block, events)| events < before && distances[block as usize] == 0)
            })
        };
        match trial {
            Trial::Matched => {
                evidence.matched += 1;
                evidence.through_changes += u32::from(reaches_changes(defined_events));
                for &(block, events) in &outside.feedback.blocks[0] {
                    evidence.covered[block as usize] |= events < defined_events;
                }
            }
            Trial::Discarded(stop) => evidence.last_stop = Some(stop),
            Trial::Unsupported(what) => evidence.refusal = Some(what),
            Trial::Parted(Mismatch { doubt: Some(BAD_INPUT), .. }) => {
                evidence.last_stop = Some(Stop::Undefined(BAD_INPUT.to_owned()));
            }
            Trial::Parted(Mismatch { doubt: Some(doubt), .. }) => {
                evidence.unclear = (evidence.unclear.0 + 1, doubt)
            }
            Trial::Parted(mismatch) => return (evidence.report(), Some(mismatch)),
        }
        pace.learn(
            length,
            (search.failed_after.is_none()).then_some(search.taken),
            overlong,
            search.spent - spent_before,
        );
        // Code that reads no input does the same on every run, apart from its choices.
        let constant = outside.input.sites.is_empty() && !outside.initialised && !overlong;
        let allowed = if evidence.through_changes < WELL_EXERCISED { 10 * budget } else { budget };
        if search.spent > allowed || (constant && attempt >= 15) {
            break;
        }
        let progress = Progress {
            defined_events,
            failed_after: search.failed_after,
            overlong,
            reached_changes: reaches_changes(u32::MAX),
        };
        steering.learn(outside, &plan.distances, progress);
        recipe = steering.next(&outside.input);
    }
    (evidence.report(), None)
}

impl<P: Pair> Search<'_, P> {
    /// Judges the current input.
    fn trial(&mut self) -> Trial {
        let seed = self.pair.outside().input.recipe.seed;
        let choices = Choices::seeded(if mix(seed, 7).is_multiple_of(2) { 0 } else { seed });
        let (first, made) = self.attempt(choices.clone(), &choices);
        if !matches!(first, Trial::Parted(_)) || made.none_made() {
            return first;
        }
        // The replacement is wrong only if no choice of the original's matches. The first walk may
        // grow objects, which can make the replacement defined, so the second one decides.
        let mut doubt = None;
        for _ in 0..2 {
            let mut next = Some(Choices::default());
            for _ in 0..COMBINATIONS {
                let Some(own) = next.take() else { break };
                let (trial, made) = self.attempt(own, &choices);
                let Trial::Parted(mismatch) = trial else { return trial };
                let cut_short = self
                    .failed_after
                    .map(|_| "one of the original's choices leads to undefined behaviour");
                doubt = doubt.or(mismatch.doubt).or(cut_short);
                next = made.successor();
            }
            doubt = doubt.or(next.map(|_| "the original has too many choices to try them all"));
            if doubt.is_some() {
                break;
            }
        }
        match self.attempt(choices.clone(), &choices).0 {
            Trial::Parted(mismatch) => {
                Trial::Parted(Mismatch { doubt: mismatch.doubt.or(doubt), ..mismatch })
            }
            other => other,
        }
    }

    /// Runs each side once, and gives back the choices that the original made.
    fn attempt(&mut self, original: Choices, replacement: &Choices) -> (Trial, Choices) {
        self.pair.outside().begin(Role::Original, original);
        let (stop, cost) = self.pair.run(self.steps);
        self.spent += cost.work;
        let made = std::mem::take(&mut self.pair.outside().choices);
        self.failed_after =
            (!self.pair.outside().run.finished).then_some(self.pair.outside().input.sites.len());
        (self.overlong, self.taken) = (matches!(stop, Stop::Limit(_)), cost.steps);
        match stop {
            _ if self.pair.outside().run.finished => {}
            Stop::Unsupported(what) => return (Trial::Unsupported(what), made),
            stop if !self.pair.outside().stop_at_last_call() => {
                return (Trial::Discarded(stop), made);
            }
            _ => {}
        }
        let skipped = std::mem::take(&mut self.pair.outside().run.skipped_bodies);
        self.pair.outside().begin(Role::Replacement, replacement.clone());
        self.pair.outside().run.skipped_bodies = skipped;
        let (stop, cost) = self.pair.run(4000 + self.steps + 16 * cost.steps);
        self.spent += cost.work;
        let outside = self.pair.outside();
        let trial = match (outside.run.mismatch.take(), stop) {
            (Some(mismatch), _) => Trial::Parted(mismatch),
            _ if outside.run.finished => Trial::Matched,
            (_, Stop::Unsupported(what)) => Trial::Unsupported(what),
            (_, stop) => {
                let mut mismatch = outside
                    .mismatch(&outside.events[outside.run.events as usize], format!("has {stop}"));
                if !matches!(stop, Stop::Undefined(_)) {
                    mismatch.doubt =
                        Some("the replacement runs much longer than the original, and may not end");
                }
                Trial::Parted(mismatch)
            }
        };
        (trial, made)
    }
}
