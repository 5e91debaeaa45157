//! What the trials of a check have shown, and the rules that make a verdict of it.

use super::report::{Counterexample, Report, Verdict};
use crate::stop::Stop;

/// One unclear outcome is tolerated for this many matching runs through changed code.
const RUNS_PER_UNCLEAR: u32 = 32;

/// The reachable blocks of the original and of the replacement, each counted from 0.
#[derive(Clone, Debug, Default)]
pub struct Blocks {
    counts: [usize; 2],
    changed: Vec<usize>,
}

impl Blocks {
    /// The number of blocks in each version, and those of the replacement that the original lacks.
    pub fn new(counts: [usize; 2], changed: impl IntoIterator<Item = usize>) -> Self {
        Self { counts, changed: changed.into_iter().collect() }
    }
}

/// What running both versions on one input showed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The original was defined, and the replacement did what it allows.
    Matched {
        /// The [`Blocks`] that the original entered, and those that the replacement did.
        blocks: [Vec<usize>; 2],
        /// Whether either version ran code that the other lacks.
        ran_changes: bool,
    },
    /// The two matched, but did nothing that could have told them apart.
    Vacuous,
    /// The original has undefined behaviour on this input, or reached a limit.
    Discarded(Stop),
    /// One of the two reached this, whose meaning is not known.
    Unsupported(String),
    /// The two differ, but for this reason the original might have done the same.
    Unclear(String),
    /// The two may really differ, and for this reason the input can't prove it.
    Unjudged(String),
    /// The replacement does what the original can't.
    Differs(Counterexample),
}

impl Outcome {
    /// The outcome of an input on which the original stopped early.
    pub fn of_original(stop: Stop) -> Self {
        match stop {
            Stop::Unsupported(what) => Self::Unsupported(what),
            other => Self::Discarded(other),
        }
    }
}

/// The outcomes of a check so far.
#[derive(Debug, Default)]
pub struct Evidence {
    inputs: u32,
    work: u64,
    matched: u32,
    through_changes: u32,
    /// Whether a matching run has entered each block of each version.
    covered: [Vec<bool>; 2],
    /// The blocks of the replacement that changed.
    changed: Vec<usize>,
    unclear: u32,
    /// The latest outcome of each kind that has a reason.
    why_unclear: String,
    why_unjudged: Option<String>,
    last_stop: Option<Stop>,
    counterexample: Option<Counterexample>,
}

impl Evidence {
    pub(super) fn new(Blocks { counts, changed }: Blocks) -> Self {
        Self { covered: counts.map(|count| vec![false; count]), changed, ..Self::default() }
    }

    /// The number of inputs that have been tried.
    pub fn inputs(&self) -> u32 {
        self.inputs
    }

    /// What their trials have cost.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// The number of them on which the versions matched and changed code ran.
    pub fn runs_through_changes(&self) -> u32 {
        self.through_changes
    }

    /// The number of changed blocks of the replacement that none of them has entered.
    pub fn changed_blocks_not_run(&self) -> usize {
        self.changed.iter().filter(|&&block| !self.covered[1][block]).count()
    }

    pub(super) fn is_decided(&self) -> bool {
        self.counterexample.is_some()
    }

    pub(super) fn add(&mut self, outcome: Outcome, work: u64) {
        self.inputs += 1;
        self.work = self.work.saturating_add(work);
        match outcome {
            Outcome::Matched { blocks, ran_changes } => {
                self.matched += 1;
                self.through_changes += u32::from(ran_changes);
                for (covered, entered) in self.covered.iter_mut().zip(blocks) {
                    entered.into_iter().for_each(|block| covered[block] = true);
                }
            }
            Outcome::Vacuous => {}
            Outcome::Discarded(stop) => self.last_stop = Some(stop),
            Outcome::Unsupported(what) => {
                self.why_unjudged = Some(format!("the checker can't model {what}"))
            }
            Outcome::Unclear(why) => {
                self.unclear += 1;
                self.why_unclear = why;
            }
            Outcome::Unjudged(why) => self.why_unjudged = Some(why),
            Outcome::Differs(found) => self.counterexample = Some(found),
        }
    }

    pub(super) fn report(self) -> Report {
        let [coverage, coverage_after] = self.covered.each_ref().map(|blocks| {
            blocks.iter().filter(|&&covered| covered).count() as f64 / blocks.len().max(1) as f64
        });
        Report {
            runs: self.matched,
            coverage,
            coverage_after,
            changed_blocks_not_run: self.changed_blocks_not_run(),
            proof: None,
            verdict: self.verdict(),
        }
    }

    fn verdict(self) -> Verdict {
        if let Some(found) = self.counterexample {
            return Verdict::Differs(found);
        }
        Verdict::Inconclusive(match (self.why_unjudged, self.last_stop) {
            (Some(why), _) => why,
            _ if self.unclear > self.through_changes / RUNS_PER_UNCLEAR => self.why_unclear,
            _ if self.through_changes > 0 => return Verdict::Agrees,
            _ if self.matched > 0 => {
                "no run in which the original was defined reached the changed code".into()
            }
            (_, Some(stop)) => format!("the original was defined on no input; on the last, {stop}"),
            (_, None) => "no run did anything that could be compared".into(),
        })
    }
}
