//! Compares two versions of a function by launching both on the same made-up memory.

mod changes;
mod order;
mod plan;
mod search;
mod world;

use hashbrown::HashMap;
use passwright_interp::{Report, Verdict};
use rayon::prelude::*;

use self::changes::Reach;
pub(super) use self::world::World;
use crate::{Function, Module};

/// The number and the bytes of each parameter of a function that a pass has fixed.
type Precondition<'a> = dyn Fn(&Function) -> Vec<(usize, Vec<u8>)> + Sync + 'a;

/// Looks for a launch on which a transform changed what a kernel or a device function does.
///
/// A new `.reqntid` is a precondition, so only launches of that size are tried.
#[derive(Clone, Copy)]
pub struct Checker<'a> {
    runs: u32,
    seed: u64,
    precondition: Option<&'a Precondition<'a>>,
}

impl Default for Checker<'_> {
    fn default() -> Self {
        Self { runs: 200, seed: 0, precondition: None }
    }
}

impl<'a> Checker<'a> {
    /// Tries at most `runs` launches of each function. Large kernels get fewer.
    #[must_use]
    pub fn runs(self, runs: u32) -> Self {
        Self { runs, ..self }
    }

    /// Derives the inputs from `seed`.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Gives the parameters that `fixed` lists for a function, by number, those bytes in every run.
    #[must_use]
    pub fn assuming(self, fixed: &'a Precondition<'a>) -> Self {
        Self { precondition: Some(fixed), ..self }
    }

    /// A report for each function of `before`, in order, on the one of its name in `after`.
    pub fn modules(&self, before: &Module, after: &Module) -> Vec<Report> {
        let names: HashMap<_, _> = after.functions.iter().map(|one| (&one.name, one)).collect();
        let stray = changes::changed_stray_variable(before, after);
        let check = |function: &Function| match names.get(&function.name) {
            Some(other) => {
                unless(self.functions((before, function), (after, other)), stray.clone())
            }
            None => Report::inconclusive("it is gone"),
        };
        before.functions.par_iter().map(check).collect()
    }

    /// Compares two functions, each with the module that holds it.
    pub fn functions(&self, before: (&Module, &Function), after: (&Module, &Function)) -> Report {
        let [old, new] = &[before, after].map(|(module, function)| Reach::new(module, function));
        if old.is_same(new) {
            return Report::identical();
        }
        if let Some(why) = old.changed_declaration(new) {
            return Report::inconclusive(why);
        }
        let fixed = self.precondition.map(|fixed| fixed(before.1)).unwrap_or_default();
        let report = search::compare([before, after], [old, new], &fixed, self.runs, self.seed)
            .unwrap_or_else(|stop| Report::inconclusive(stop.to_string()));
        unless(report, old.new_licence(new))
    }
}

/// `report`, but inconclusive if it found nothing and there is a `reason` to be.
fn unless(mut report: Report, reason: Option<String>) -> Report {
    if let (Verdict::Identical | Verdict::Agrees, Some(why)) = (&report.verdict, reason) {
        report.verdict = Verdict::Inconclusive(why);
    }
    report
}
