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
//! The [`search`] repeats this on inputs that [`steer`]ing derives from the comparisons of earlier
//! runs. It aims at the blocks that [`changes`] finds, and starts again with a callee run in full if
//! the transform may have looked into it.

mod changes;
mod compare;
mod describe;
mod environment;
mod event;
mod fingerprint;
mod globals;
mod input;
mod opaque;
mod promises;
mod search;
mod steer;
mod step_limits;
mod subject;
mod world;

use hashbrown::HashSet;
use passwright_ir::{Context, Function, Global, LocalNames, Module};
use rayon::prelude::*;

use self::changes::{
    body_named, changed_blocks, distances, follow, headers_changed, is_discardable, is_recursive,
    may_rely_on_callers, recounted_callees, twin,
};
use self::environment::CheckState;
use self::fingerprint::Fingerprints;
use self::input::Place;
use self::opaque::Exception;
use self::promises::Promises;
use self::search::{Plan, Search, USUAL_RUNS};
use self::world::World;
use super::{Report, Verdict};
use crate::memory::Memory;
use crate::ssa::machine::{Image, Intrinsics, Machine};
use crate::stop::Limits;

/// Looks for an input on which a changed function does something that it could not do before.
///
/// Both versions must verify. The same arguments always give the same report.
#[derive(Clone)]
pub struct Checker<'a> {
    runs: u32,
    seed: u64,
    extensions: Vec<&'a dyn Intrinsics>,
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

/// The host's bytes that one run may use.
const MEMORY: u64 = 1 << 26;
const DEEPEST_CALL: usize = 200;
/// How often a check starts again with more callees run.
const ESCALATIONS: usize = 8;

impl<'a> Checker<'a> {
    /// The number of inputs that are tried for each function, unless [`runs`](Self::runs) is set.
    pub const DEFAULT_RUNS: u32 = USUAL_RUNS;

    /// A checker with the default number of runs and the seed 0.
    pub fn new() -> Self {
        Self { runs: Self::DEFAULT_RUNS, seed: 0, extensions: Vec::new() }
    }

    /// Sets the most inputs that are tried for each function.
    #[must_use]
    pub fn runs(self, runs: u32) -> Self {
        Self { runs, ..self }
    }

    /// Sets the seed that all inputs derive from.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Adds the meaning of more intrinsics.
    #[must_use]
    pub fn intrinsics(mut self, intrinsics: &'a dyn Intrinsics) -> Self {
        self.extensions.push(intrinsics);
        self
    }

    /// Compares two bodies that share a context, such as a function before and after a function
    /// pass. No callee is run, so this doesn't suit a pass that looks into callees.
    pub fn bodies(&self, cx: &Context, before: &Function, after: &Function) -> Report {
        self.compare([before, after].map(|function| Version { cx, module: None, function }), false)
    }

    /// Compares two bodies whose callees are in `module`, such as its `@src` and `@tgt`.
    pub fn functions(&self, module: &Module, before: &Function, after: &Function) -> Report {
        self.compare(
            [before, after].map(|function| Version {
                cx: module.context(),
                module: Some(module),
                function,
            }),
            false,
        )
    }

    /// Compares each function of `before` with the one of its name in `after`, in parallel. An
    /// internal function that `after` no longer has is left out: its callers show what it did.
    pub fn modules(&self, before: &Module, after: &Module) -> Vec<(Global, Report)> {
        self.modules_where(before, after, |_| true)
    }

    /// As [`modules`](Self::modules), for the functions of `before` that `wanted` accepts.
    pub fn modules_where(
        &self,
        before: &Module,
        after: &Module,
        wanted: impl Fn(&Function) -> bool + Sync,
    ) -> Vec<(Global, Report)> {
        let headers_changed = headers_changed(before, after);
        let check = |function: &Function| {
            let (cx, global) = (before.context(), function.global());
            let report = match twin(cx, global, after.context())
                .and_then(|twin| after.function(twin))
            {
                Some(new) => {
                    let version = |module, function| Version {
                        cx: Module::context(module),
                        module: Some(module),
                        function,
                    };
                    self.compare([version(before, function), version(after, new)], headers_changed)
                }
                None if is_discardable(cx, global) => return None,
                None => Report::inconclusive("the function was removed"),
            };
            Some((global, report))
        };
        before
            .functions()
            .par_iter()
            .with_max_len(1)
            .filter(|function| wanted(function))
            .filter_map(check)
            .collect()
    }

    /// `headers_changed` says that the transform did more than rewrite each body on its own.
    fn compare(&self, versions: [Version<'_>; 2], headers_changed: bool) -> Report {
        let mut prints = versions.map(|version| Fingerprints::new(version.cx, version.module));
        let mut each = |hash: &dyn Fn(&mut Fingerprints<'_>, Version<'_>) -> u64| {
            [0, 1].map(|side| hash(&mut prints[side], versions[side]))
        };
        let bodies = each(&|prints, version| prints.function(version.function));
        let signatures = each(&|prints, version| {
            prints.ty(version.cx.global(version.function.global()).value_type)
        });
        if versions[0].cx.data_layout() != versions[1].cx.data_layout() {
            return Report::inconclusive("the data layout changed");
        } else if bodies[0] == bodies[1] {
            return Report::identical();
        } else if signatures[0] != signatures[1] {
            return Report::inconclusive(
                "the signature changed, so only its callers can be checked",
            );
        }
        let changed =
            changed_blocks([0, 1].map(|side| prints[side].blocks(versions[side].function)));
        let distances = [0, 1].map(|side| distances(versions[side].function, &changed[side]));
        let size = versions[0].function.all_insts().count() as u64;
        let names = LocalNames::new(versions[0].function);
        let parameters =
            versions[0].function.params().map(|param| format!("%{}", names.get(param))).collect();
        let plan = Plan { seed: self.seed, runs: self.runs, size, parameters, distances };

        let (recounted, mut followed) = (recounted_callees(versions), HashSet::new());
        let may_have_inlined =
            headers_changed || recounted.iter().any(|name| body_named(versions, name).is_some());
        for _ in 0..ESCALATIONS {
            let mut machine = self.machine(versions, &recounted, &followed);
            if let Err(stop) = machine.prepare(versions.map(|version| version.function)) {
                return Report::inconclusive(stop.to_string());
            }
            let mut search = Search::new(&mut machine, &plan);
            let report = super::run(&mut search, plan.budget());
            let parting_callees = search.parting_callees;
            let runnable =
                |name: &String| body_named(versions, name).is_some() && !followed.contains(name);
            if !matches!(report.verdict, Verdict::Differs(_)) {
                let more: Vec<String> =
                    recounted.iter().filter(|name| runnable(name)).cloned().collect();
                if report.verdict == Verdict::Agrees || more.is_empty() {
                    return report;
                }
                follow(versions, &mut followed, more);
                continue;
            }
            // Made-up effects prove nothing about a callee that the transform may have looked into.
            let names = |tags: &mut dyn Iterator<Item = _>| -> Vec<String> {
                let named = tags.filter_map(|tag| {
                    Some(machine.env.world.symbols.get(tag)?.0.strip_prefix('@')?.to_owned())
                });
                named
                    .filter(|name| {
                        runnable(name) && (may_have_inlined || is_recursive(versions, name))
                    })
                    .collect()
            };
            let mut more = names(&mut parting_callees.into_iter().flatten());
            if more.is_empty() && may_have_inlined {
                more = names(&mut machine.env.world.run.skipped_bodies.iter().copied());
            }
            if !more.is_empty() {
                follow(versions, &mut followed, more);
            } else if may_rely_on_callers(versions, headers_changed) {
                return Report {
                    verdict: Verdict::Inconclusive(
                        "the function is internal, and may now rely on what its callers do".into(),
                    ),
                    ..report
                };
            } else {
                return report;
            }
        }
        Report::inconclusive("the calls differ, and too many callees would have to be run")
    }

    fn machine<'v>(
        &self,
        versions: [Version<'v>; 2],
        recounted: &HashSet<String>,
        followed: &HashSet<String>,
    ) -> Machine<'v, CheckState<'v>>
    where
        'a: 'v,
    {
        let [before, after] =
            [0, 1].map(|side| Image::new(side, versions[side].cx, versions[side].module));
        let memory = Memory::for_short_runs(before.cx.data_layout().is_big_endian(), MEMORY);
        let state = CheckState {
            world: World::default(),
            other: after,
            fingerprints: versions.map(|version| Fingerprints::new(version.cx, version.module)),
            followed: followed.clone(),
            recounted: recounted.clone(),
            callees: Vec::new(),
            promises: Promises::default(),
            lasting_doubt: None,
            doubt_if_aliased: None,
            exception: Exception { key: 0, place: Place::Throws(0) },
            rules: Default::default(),
        };
        let limits = Limits { steps: 0, memory: MEMORY, depth: DEEPEST_CALL };
        let mut machine = Machine::new(state, before, memory, limits, self.extensions.clone());
        machine.env.world.pointer_bytes = machine.pointer_bytes;
        machine
    }
}
