//! Checks SSA functions, which may be cut from real programs and so have no inputs of their own.
//!
//! The machine runs each version in an [`environment`] that makes up whatever the code asks for, at
//! the moment that it asks: an argument, a word of memory, or what a callee returns and overwrites.
//! Each such value has a key that doesn't depend on the order of reads, so both versions see the same
//! [`input`]. A made-up object is exactly as large as the original needs.
//!
//! The original runs first, and records what the outside [`world`] could see of it: a list of
//! [`event`]s, which are calls, volatile accesses and its return, each with the memory that is visible
//! then. The replacement must [`compare`] equal to that list, event by event.
//!
//! ```text
//! original                    events                         replacement
//! store i32 1, ptr %p                                        call void @g()     <- differs here:
//! call void @g()        =>    call @g, with 1 at object1     store i32 1, ptr %p   no 1 at object1
//! ret void                    return
//! ```
//!
//! Where the meaning of code is open, the original must cover all that it might do, and the
//! replacement does just one thing that it can. Small choices are enumerated. Any other leaves a tag on
//! its value, or a doubt on the run, which turns a later mismatch from a proof into an unclear outcome.
//!
//! Both versions must also keep what their attributes and metadata say: their [`promises`] about
//! memory, their claims about [`aliasing`], and the progress of [`endless`] loops. A made-up
//! [`callee`] does all that the original's attributes allow, so a replacement that promises more
//! [`breaches`] its promise. Calls that write nothing are matched apart from the events, as
//! [`readers`]. What no run can show is found in the text, as [`unmodelled`].
//!
//! The [`search`] repeats this on inputs that [`steer`]ing derives from the [`feedback`] of earlier
//! runs, and aims at the blocks that [`changes`] finds. The check of a [`pair`] starts again with a
//! callee run in full if the transform may have looked into it, and through a caller if the transform
//! may have relied on that.
//!
//! What the runs leave open goes to a prover, if there is one, as an [`obligation`]. An input that it
//! finds comes back as a [`witness`], and is run like any other.

mod aliasing;
mod breaches;
mod callee;
mod changes;
mod compare;
pub(crate) mod contract;
mod describe;
mod endless;
mod environment;
mod event;
mod exceptions;
mod feedback;
mod fingerprint;
mod globals;
mod input;
mod modules;
pub(crate) mod obligation;
mod opaque;
mod pair;
mod promises;
mod readers;
mod search;
mod steer;
mod step_limits;
mod subject;
mod survey;
mod threads;
mod trips;
mod unmodelled;
pub(crate) mod witness;
mod world;

use std::sync::atomic::{AtomicBool, Ordering};

use passwright_ir::{Context, Function, Global, Module};
use rayon::prelude::*;

use self::changes::{is_discardable, twin};
use self::modules::Surroundings;
use self::obligation::Prover;
use self::pair::PairChecker;
use self::search::{FEW_FUNCTIONS, USUAL_RUNS};
use super::Report;
use crate::ssa::machine::Intrinsics;

/// Looks for an input on which a changed function does something that it could not do before.
///
/// Both versions must verify. The same arguments always give the same report, unless a
/// [prover](Self::prover) runs out of time.
#[derive(Clone)]
pub struct Checker<'a> {
    runs: u32,
    seed: u64,
    shares_budget: bool,
    extensions: Vec<&'a dyn Intrinsics>,
    prover: Option<&'a dyn Prover>,
}

impl Default for Checker<'_> {
    fn default() -> Self {
        Self::new()
    }
}

/// One version of the function under test.
#[derive(Clone, Copy)]
struct Version<'a> {
    cx: &'a Context,
    module: Option<&'a Module>,
    function: &'a Function,
}

impl<'a> Version<'a> {
    fn within(module: &'a Module, function: &'a Function) -> Self {
        Self { cx: module.context(), module: Some(module), function }
    }
}

impl<'a> Checker<'a> {
    /// The number of inputs that are tried for each function, unless [`runs`](Self::runs) is set.
    pub const DEFAULT_RUNS: u32 = USUAL_RUNS;

    /// A checker with the default number of runs and the seed 0.
    pub fn new() -> Self {
        Self {
            runs: Self::DEFAULT_RUNS,
            seed: 0,
            shares_budget: true,
            extensions: Vec::new(),
            prover: None,
        }
    }

    /// Sets the most inputs that are tried for each function. From the default number on, one whose
    /// changed code is hard to reach gets more.
    #[must_use]
    pub fn runs(self, runs: u32) -> Self {
        Self { runs, ..self }
    }

    /// Sets the seed that all inputs derive from.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Gives each function of a module the whole budget of work. Otherwise, where over 192 have
    /// changed, they share that of 192, and each gets at least an eighth of its own.
    #[must_use]
    pub fn whole_budgets(self) -> Self {
        Self { shares_budget: false, ..self }
    }

    /// Adds the meaning of more intrinsics.
    #[must_use]
    pub fn intrinsics(mut self, intrinsics: &'a dyn Intrinsics) -> Self {
        self.extensions.push(intrinsics);
        self
    }

    /// Gives `prover` each changed function in which the runs find no difference.
    #[must_use]
    pub fn prover(self, prover: &'a dyn Prover) -> Self {
        Self { prover: Some(prover), ..self }
    }

    /// Compares two bodies that share a context, such as a function before and after a function
    /// pass. No callee is run, so this doesn't suit a pass that looks into callees.
    pub fn bodies(&self, cx: &Context, before: &Function, after: &Function) -> Report {
        let versions = [before, after].map(|function| Version { cx, module: None, function });
        PairChecker { checker: self, around: &Surroundings::default(), sharers: 1 }.check(versions)
    }

    /// Compares two bodies whose callees are in `module`, such as its `@src` and `@tgt`.
    pub fn functions(&self, module: &Module, before: &Function, after: &Function) -> Report {
        let versions = [before, after].map(|function| Version::within(module, function));
        PairChecker { checker: self, around: &Surroundings::within(module), sharers: 1 }
            .check(versions)
    }

    /// Compares each function of `before` with the one of its name in `after`, in parallel. An
    /// internal function that `after` no longer has is left out: its callers show what it did.
    ///
    /// After the functions comes an inconclusive report for each variable or alias whose change the
    /// code outside the module could see.
    pub fn modules(&self, before: &Module, after: &Module) -> Vec<(Global, Report)> {
        self.modules_where(before, after, |_| true)
    }

    /// As [`modules`](Self::modules), for the functions of `before` that `wanted` accepts. Other
    /// globals are only reported if it accepts them all.
    pub fn modules_where<'m>(
        &self,
        before: &'m Module,
        after: &'m Module,
        wanted: impl Fn(&Function) -> bool + Sync,
    ) -> Vec<(Global, Report)> {
        let (around, skips_any) = (Surroundings::between(before, after), AtomicBool::new(false));
        let versions = |function: &'m Function| {
            let new =
                after.function(twin(before.context(), function.global(), after.context())?)?;
            Some([Version::within(before, function), Version::within(after, new)])
        };
        let mut pairs = PairChecker { checker: self, around: &around, sharers: 1 };
        if self.shares_budget && before.functions().len() > FEW_FUNCTIONS {
            let changed = before
                .functions()
                .par_iter()
                .filter_map(versions)
                .filter(|&it| !pairs.is_unchanged(it));
            pairs.sharers = changed.count();
        }
        let check = |function: &'m Function| {
            if !wanted(function) {
                skips_any.store(true, Ordering::Relaxed);
                return None;
            }
            let report = match versions(function) {
                Some(versions) => pairs.check(versions),
                None if is_discardable(before.context(), function.global()) => return None,
                None => Report::inconclusive("the function was removed"),
            };
            Some((function.global(), report))
        };
        let mut reports: Vec<_> =
            before.functions().par_iter().with_max_len(1).filter_map(check).collect();
        if !skips_any.into_inner() {
            reports.extend(around.changed_globals(before, after));
        }
        reports
    }
}
