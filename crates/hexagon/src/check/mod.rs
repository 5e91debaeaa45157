//! Compares two versions of a function after register allocation.
//!
//! There are two searches, because MIR is cheap to compare in pieces and hard to run as a whole.
//!
//! 1. **By block.** If both versions have the same blocks, each changed one runs on both sides from
//!    the same made-up registers. That reaches every change with no need to know what the function
//!    does, so it can show agreement. It can't show a difference, since the state may be one that
//!    the function never reaches, and a later block may make up for it.
//! 2. **From the entry.** Otherwise both versions [`run`] in full, with made-up arguments, memory
//!    and callees. A difference here is a proof, unless it rests on an instruction whose meaning is
//!    not known. The versions only agree if the runs reached all code from the changes on.
//!
//! What no run shows is found in the text, by [`changes`].

mod arithmetic;
mod changes;
mod compare;
mod decode;
mod liveness;
mod run;
mod search;
mod state;

use hashbrown::HashMap;
use passwright_interp::{Report, Verdict};

use self::run::Code;
use crate::function::{Function, Module};

/// Looks for an input on which a function and its replacement part.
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
    /// Runs each changed block this many times, and at least once. A function that must run as a
    /// whole gets more runs, as long as they are short.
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
        let variables = [before, after].map(changes::variables);
        let check = |function: &Function| {
            let Some(replacement) = by_name.get(function.name()) else {
                return Report::inconclusive("the second module doesn't define it");
            };
            let report = self.functions(function, replacement);
            unless(report, changes::changed_variable(function, &variables))
        };
        before.functions.iter().map(check).collect()
    }

    /// Compares two functions whose modules have the same variables.
    pub fn functions(&self, before: &Function, after: &Function) -> Report {
        let sides = [before, after];
        if let Some(why) = changes::unmodelled(sides) {
            return Report::inconclusive(why);
        }
        let renumbered = changes::renumbered(before, after);
        let code = [before, renumbered.as_ref().unwrap_or(after)].map(Code::new);
        let mut report = search::compare(&code, self.runs, self.seed);
        if let Some(found) = liveness::lost_liveness(sides)
            && !matches!(report.verdict, Verdict::Differs(_))
        {
            report.verdict = Verdict::Differs(found);
        }
        unless(report, changes::new_promise(sides).or_else(|| liveness::new_undef_read(sides)))
    }
}

/// `report`, but inconclusive if it found nothing and there is a `reason` to be.
fn unless(mut report: Report, reason: Option<String>) -> Report {
    if let (Verdict::Identical | Verdict::Agrees, Some(why)) = (&report.verdict, reason) {
        report.verdict = Verdict::Inconclusive(why);
    }
    report
}
