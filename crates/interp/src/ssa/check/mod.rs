//! The checker's SSA front end: which functions changed, and which callees must be run.

mod fingerprint;
mod opaque;
mod pair;
mod promises;

use cranelift_entity::SecondaryMap;
use hashbrown::{HashMap, HashSet};
use passwright_ir::{Block, Context, Function, Global, LocalNames, Module, Op};
use rayon::prelude::*;

use self::fingerprint::Fingerprints;
pub(super) use self::opaque::Opaque;
pub(super) use self::pair::Scrutiny;
use super::hooks::Intrinsics;
use super::machine::{Machine, Side};
use crate::check::input::Place;
use crate::check::search::{Plan, USUAL_RUNS, search};
use crate::check::{Report, Verdict};
use crate::memory::Memory;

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
            return Report::without_runs(Verdict::Identical);
        } else if signatures[0] != signatures[1] {
            return Report::inconclusive(
                "the signature changed, so only its callers can be checked",
            );
        }
        let changed =
            changed_blocks([0, 1].map(|side| prints[side].blocks(versions[side].function)));
        let distances = [0, 1].map(|side| distances(versions[side].function, &changed[side]));
        let size = versions[0].function.all_insts().count() as u64;
        let plan = Plan { seed: self.seed, runs: self.runs, size, distances };

        let (recounted, mut followed) = (recounted_callees(versions), HashSet::new());
        let may_have_inlined =
            headers_changed || recounted.iter().any(|name| body_named(versions, name).is_some());
        for _ in 0..ESCALATIONS {
            let mut machine = self.machine(versions, &recounted, &followed);
            if let Err(stop) = machine.prepare(versions.map(|version| version.function)) {
                return Report::inconclusive(stop.to_string());
            }
            let (report, mismatch) = search(&mut machine, &plan);
            let runnable =
                |name: &String| body_named(versions, name).is_some() && !followed.contains(name);
            let Some(mismatch) = mismatch else {
                let more: Vec<String> =
                    recounted.iter().filter(|name| runnable(name)).cloned().collect();
                if report.verdict == Verdict::Agrees || more.is_empty() {
                    return report;
                }
                follow(versions, &mut followed, more);
                continue;
            };
            // Made-up effects prove nothing about a callee that the transform may have looked into.
            let names = |tags: &mut dyn Iterator<Item = _>| -> Vec<String> {
                let named = tags.filter_map(|tag| {
                    Some(machine.outside.symbols.get(tag)?.0.strip_prefix('@')?.to_owned())
                });
                named
                    .filter(|name| {
                        runnable(name) && (may_have_inlined || is_recursive(versions, name))
                    })
                    .collect()
            };
            let mut more = names(&mut mismatch.callees.into_iter().flatten());
            if more.is_empty() && may_have_inlined {
                more = names(&mut machine.outside.run.skipped_bodies.iter().copied());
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
                let (function, names) =
                    (versions[0].function, LocalNames::new(versions[0].function));
                let parameters: Vec<String> =
                    function.params().map(|param| format!("%{}", names.get(param))).collect();
                return Report {
                    verdict: Verdict::Differs(
                        machine.outside.counterexample(mismatch, &parameters),
                    ),
                    ..report
                };
            }
        }
        Report::inconclusive("the calls differ, and too many callees would have to be run")
    }

    fn machine<'v>(
        &self,
        versions: [Version<'v>; 2],
        recounted: &HashSet<String>,
        followed: &HashSet<String>,
    ) -> Machine<'v>
    where
        'a: 'v,
    {
        let [before, after] =
            [0, 1].map(|side| Side::new(side, versions[side].cx, versions[side].module));
        let memory = Memory::for_short_runs(before.cx.data_layout().is_big_endian(), MEMORY);
        let mut machine = Machine::new(before, memory, self.extensions.clone());
        machine.deepest_call = DEEPEST_CALL;
        machine.scrutiny = Some(Box::new(Scrutiny {
            other: after,
            fingerprints: versions.map(|version| Fingerprints::new(version.cx, version.module)),
            followed: followed.clone(),
            recounted: recounted.clone(),
            promises: Default::default(),
            lasting_doubt: None,
            doubt_if_aliased: None,
            exception: (0, Place::Throws(0)),
            rules: Default::default(),
        }));
        machine
    }
}

/// The global of `other` that has the name, or the number, of `global`.
fn twin(cx: &Context, global: Global, other: &Context) -> Option<Global> {
    let unnamed = |cx: &Context| {
        cx.globals().filter(|&global| cx.global_name(global).is_empty()).collect::<Vec<_>>()
    };
    match cx.global_name(global) {
        _ if std::ptr::eq(cx, other) => Some(global),
        [] => unnamed(other).get(unnamed(cx).iter().position(|&own| own == global)?).copied(),
        name => other.find_global(name),
    }
}

fn is_discardable(cx: &Context, global: Global) -> bool {
    use passwright_ir::Linkage::{AvailableExternally, Internal, LinkOnce, LinkOnceOdr, Private};
    matches!(
        cx.global(global).linkage,
        Private | Internal | LinkOnce | LinkOnceOdr | AvailableExternally
    )
}

/// Whether a signature, an attribute or a variable changed.
fn headers_changed(before: &Module, after: &Module) -> bool {
    let cx = before.context();
    let [mut old, mut new] =
        [before, after].map(|module| Fingerprints::new(module.context(), Some(module)));
    cx.globals().any(|global| {
        let (name, data) = (cx.global_name(global), cx.global(global));
        let is_constant = |data: &passwright_ir::GlobalData| data.constant_contents().is_some();
        match after.context().find_global(name) {
            _ if name.is_empty() || name.starts_with(b"llvm.") => false,
            Some(twin) if is_constant(data) && is_constant(after.context().global(twin)) => false,
            Some(twin) => old.header(global) != new.header(twin),
            None => data
                .as_variable()
                .is_some_and(|variable| variable.initializer.is_some() && !variable.is_constant),
        }
    })
}

/// For each side, which blocks have no equal on the other. A block whose own instructions differ
/// goes before one that only uses or leads to something else. If none differs, all count as changed.
fn changed_blocks(hashes: [Vec<[u64; 2]>; 2]) -> [Vec<bool>; 2] {
    let mut surplus: HashMap<(usize, u64), i64> = HashMap::new();
    for (blocks, step) in hashes.iter().zip([1, -1]) {
        for key in blocks.iter().flat_map(|block| block.iter().copied().enumerate()) {
            *surplus.entry(key).or_default() += step;
        }
    }
    let rank = |block: &[u64; 2]| {
        (0..2).rev().take_while(|&kind| surplus[&(kind, block[kind])] != 0).count()
    };
    let highest = hashes.iter().flatten().map(rank).max();
    [0, 1].map(|side| hashes[side].iter().map(|block| Some(rank(block)) == highest).collect())
}

/// For each block in reverse postorder, the fewest edges from it to a `changed` one.
fn distances(function: &Function, changed: &[bool]) -> Vec<u32> {
    let order = function.dominators().reverse_postorder();
    let mut found: Vec<Block> = order
        .iter()
        .zip(changed)
        .filter_map(|(&block, &changed)| changed.then_some(block))
        .collect();
    let mut distance = SecondaryMap::with_default(u32::MAX);
    found.iter().for_each(|&block| distance[block] = 0);
    let mut next = 0;
    while let Some(&block) = found.get(next) {
        for predecessor in function.predecessors(block) {
            if distance[predecessor] == u32::MAX {
                distance[predecessor] = distance[block] + 1;
                found.push(predecessor);
            }
        }
        next += 1;
    }
    order.iter().map(|&block| distance[block]).collect()
}

/// The direct callees that the two sides call, or use the result of, a different number of times.
fn recounted_callees(versions: [Version<'_>; 2]) -> HashSet<String> {
    let mut surplus: HashMap<(String, bool), i64> = HashMap::new();
    for (version, step) in versions.into_iter().zip([1, -1]) {
        callees(version).for_each(|call| *surplus.entry(call).or_default() += step);
    }
    surplus.into_iter().filter(|&(_, count)| count != 0).map(|((name, _), _)| name).collect()
}

/// Adds `more` callees to those that are run, with all that they call and the replacement doesn't:
/// those were probably inlined too.
fn follow(versions: [Version<'_>; 2], followed: &mut HashSet<String>, mut more: Vec<String>) {
    let kept: HashSet<String> = callees(versions[1]).map(|(name, _)| name).collect();
    while let Some(name) = more.pop() {
        if let Some(body) = body_named(versions, &name).filter(|_| followed.insert(name)) {
            more.extend(callees(body).map(|(name, _)| name).filter(|name| !kept.contains(name)));
        }
    }
}

/// The callee of each direct call, and whether its result is used.
fn callees(Version { cx, function, .. }: Version<'_>) -> impl Iterator<Item = (String, bool)> {
    function.all_insts().filter_map(move |inst| {
        let callee = cx.as_global(function.call(cx, inst)?.callee())?;
        Some((cx.display_global(callee), function.is_used(inst)))
    })
}

fn body_named<'v>(versions: [Version<'v>; 2], name: &str) -> Option<Version<'v>> {
    versions.into_iter().find_map(|version| {
        Some(Version { function: version.module?.find_function(name)?, ..version })
    })
}

/// Whether a function calls itself. Inlining such a one leaves the number of its calls the same.
fn is_recursive(versions: [Version<'_>; 2], name: &str) -> bool {
    body_named(versions, name).is_some_and(|body| callees(body).any(|(callee, _)| callee == name))
}

/// Whether an internal function shows the marks of a transform that knew all its callers.
fn may_rely_on_callers([before, after]: [Version<'_>; 2], headers_changed: bool) -> bool {
    let returns_nothing = |Version { cx, function, .. }: Version<'_>| {
        let mut results = function
            .all_insts()
            .filter(|&inst| function.op(inst) == Op::Ret)
            .flat_map(|inst| function.operands(inst))
            .peekable();
        results.peek().is_some() && results.all(|&result| cx.is_undef_or_poison(result))
    };
    let lost_parameter = before
        .function
        .params()
        .any(|param| before.function.is_used(param) && !after.function.is_used(param));
    let is_internal = before.cx.global(before.function.global()).linkage.is_local()
        && !std::ptr::eq(before.cx, after.cx);
    is_internal
        && (headers_changed
            || lost_parameter
            || (returns_nothing(after) && !returns_nothing(before)))
}
