//! Runs both sides on input after input, until they part or the budget is spent.

use super::compare::Mismatch;
use super::input::Recipe;
use super::outside::{Outside, Role};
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
    /// The steps that one run may take at first.
    pub steps: u64,
    /// For each reachable block of each side, whether it has no equal on the other side.
    pub changed: [Vec<bool>; 2],
}

/// The most steps that one run is ever given.
const LONGEST_RUN: u64 = 1 << 22;
/// The work that an input may take on average.
const AVERAGE_WORK: u64 = 5000;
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
}

/// Looks for an input on which the replacement does what the original can't. A mismatch is left in
/// the world with its input, and the report then counts the runs before it.
pub(crate) fn search(pair: &mut impl Pair, plan: &Plan) -> (Report, Option<Mismatch>) {
    let mut search = Search { pair, steps: plan.steps, spent: 0, failed_after: None };
    let mut steering = Steering::new(plan.seed);
    let mut covered = vec![false; plan.changed[0].len()];
    let (mut matched, mut through_changes, mut unclear, mut overlong) = (0, 0, 0, 0u32);
    let (mut last_stop, mut last_doubt, mut refusal, mut proof) = (None, None, None, None);
    let mut recipe = Recipe { seed: steering.random(), pristine: true, ..Recipe::default() };
    for attempt in 0..plan.runs {
        // Promises about arguments can only be tested while each has its own object.
        recipe.separate = attempt < 8;
        search.pair.outside().input.restart(recipe);
        let trial = search.trial();
        let outside = &*search.pair.outside();
        let defined_events =
            if matches!(trial, Trial::Matched) { outside.events.len() as u32 } else { 0 };
        let reaches_changes = |before: u32| {
            let mut sides = outside.feedback.blocks.iter().zip(&plan.changed);
            sides.any(|(blocks, changed)| {
                blocks.iter().any(|&(block, events)| events < before && changed[block as usize])
            })
        };
        match trial {
            Trial::Matched => {
                matched += 1;
                through_changes += u32::from(reaches_changes(defined_events));
                for &(block, events) in &outside.feedback.blocks[0] {
                    covered[block as usize] |= events < defined_events;
                }
            }
            Trial::Discarded(stop) => {
                overlong += u32::from(matches!(stop, Stop::Limit(_)));
                last_stop = Some(stop);
            }
            Trial::Unsupported(what) => refusal = Some(what),
            Trial::Parted(Mismatch { doubt: Some(doubt), .. }) => {
                (unclear, last_doubt) = (unclear + 1, Some(doubt))
            }
            Trial::Parted(mismatch) => {
                proof = Some(mismatch);
                break;
            }
        }
        if through_changes == 0
            && overlong > 0
            && (attempt == 0 || overlong >= 8)
            && search.steps < LONGEST_RUN
        {
            (search.steps, overlong) = (search.steps * 4, 1);
        }
        // Code that reads no input does the same on every run, apart from its choices.
        let constant = outside.input.sites.is_empty() && !outside.initialised && overlong == 0;
        let budget = u64::from(plan.runs) * AVERAGE_WORK * if through_changes < 8 { 8 } else { 1 };
        if search.spent > budget || (constant && attempt >= 15) {
            break;
        }
        let progress = Progress {
            defined_events,
            failed_after: search.failed_after,
            reached_changes: reaches_changes(u32::MAX),
        };
        steering.learn(outside, &plan.changed, progress);
        recipe = steering.next(&outside.input);
        // A whole program is most likely to be defined from its initial state.
        recipe.pristine |= matched == 0 && attempt % 2 == 1;
    }
    let verdict = match (refusal, last_doubt, last_stop) {
        (Some(what), ..) => Verdict::Inconclusive(format!("the checker can't model {what}")),
        (_, Some(doubt), _) if unclear * 4 > through_changes => {
            Verdict::Inconclusive(doubt.to_owned())
        }
        _ if through_changes > 0 => Verdict::Agrees,
        (.., Some(stop)) if matched == 0 => Verdict::Inconclusive(format!(
            "the original was defined on no input; on the last, {stop}"
        )),
        _ => Verdict::Inconclusive(
            "no run in which the original was defined reached the changed code".to_owned(),
        ),
    };
    let coverage =
        covered.iter().filter(|&&covered| covered).count() as f64 / covered.len().max(1) as f64;
    (Report { verdict, runs: matched, coverage }, proof)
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
        let (stop, cost) = self.pair.run(self.steps + 8 * cost.steps);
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
