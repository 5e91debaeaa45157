//! Checks one function: alone, then with more of its callees run, and then through its callers.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::HashSet;
use passwright_ir::{AttributeList, Function, Global, LocalNames, Op};

use super::changes::{
    body_named, changed_blocks, distances, follow, is_recursive, may_rely_on_callers,
    recounted_callees, twin,
};
use super::contract::Contract;
use super::environment::CheckState;
use super::exceptions::Exception;
use super::feedback::Outline;
use super::fingerprint::Fingerprints;
use super::input::Place;
use super::modules::Surroundings;
use super::obligation;
use super::obligation::Replay;
use super::promises::Promises;
use super::search::{FEW_FUNCTIONS, MOST_THINNING, Plan, Search, Searches, WHOLE_BUDGETS};
use super::unmodelled::function_difference;
use super::witness::Witness;
use super::world::World;
use super::{Checker, Version};
use crate::check::{self, Outcome, Report, Verdict};
use crate::memory::Memory;
use crate::ssa::machine::{Image, Machine};
use crate::ssa::shape::vscale_range;
use crate::stop::Limits;
use crate::word::Tag;

/// The host's bytes that one run may use.
const MEMORY: u64 = 1 << 26;
const DEEPEST_CALL: usize = 200;
/// How often a check starts again with more callees run.
const ESCALATIONS: usize = 16;
/// The most callers that a function is checked through, and how many must agree to end that early.
const MOST_CALLERS: usize = 8;
const ENOUGH_CALLERS: usize = 2;

/// The two versions of a function.
pub(super) type Versions<'a> = [Version<'a>; 2];

#[derive(Clone, Copy)]
pub(super) struct PairChecker<'a> {
    pub checker: &'a Checker<'a>,
    pub around: &'a Surroundings,
    /// How many changed functions share the budget of work.
    pub sharers: usize,
}

/// One search for a difference.
struct Task<'t, 'a> {
    /// The function that runs start in, each that it calls on the way, and last the one under test.
    chain: &'t [Versions<'a>],
    /// The budget is divided by this.
    thinning: u64,
    /// Whether the original is taken to promise nothing about what it does.
    waives_promises: bool,
    /// The work of the searches for this function so far.
    spent: &'t Cell<u64>,
    /// The one input to try, in place of a search.
    witness: Option<&'t Witness>,
}

impl<'t, 'a> Task<'t, 'a> {
    fn new(chain: &'t [Versions<'a>], spent: &'t Cell<u64>) -> Self {
        Self { chain, thinning: 1, waives_promises: false, spent, witness: None }
    }
}

impl<'a> PairChecker<'a> {
    pub fn check(&self, versions: Versions<'a>) -> Report {
        if self.around.layouts_clash {
            return Report::inconclusive("the data layout changed");
        }
        let (mut prints, is_same) = (self.fingerprints(versions), self.is_unchanged(versions));
        let mut names = HashSet::new();
        if !is_same {
            follow(versions, &mut names, recounted_callees(versions).into_iter().collect());
        }
        let inlined: Vec<_> =
            names.iter().filter_map(|name| body_named([versions[0]; 2], name)).collect();
        let survey = self.around.surveys[1].as_ref();
        let difference = self.around.difference.clone();
        let difference = difference
            .or_else(|| function_difference(versions, &mut prints, is_same, &inlined, survey));
        let report = if is_same { Report::identical() } else { self.run(versions) };
        match (difference, &report.verdict) {
            (Some(what), Verdict::Identical | Verdict::Agrees) => Report {
                verdict: Verdict::Inconclusive(format!("{what}, which no run can judge")),
                ..report
            },
            (None, Verdict::Agrees | Verdict::Inconclusive(_)) => {
                obligation::discharge(*self, versions, report)
            }
            _ => report,
        }
    }

    /// Runs both versions on `witness`.
    pub fn replay(&self, versions: Versions<'a>, witness: &Witness) -> Replay {
        let (chain, spent) = (&[versions], &Cell::new(0));
        let task = Task { witness: Some(witness), ..Task::new(chain, spent) };
        let plan = self.plan(&task);
        let callees = [&recounted_callees(versions), &HashSet::new()];
        let mut machine = self.machine(&task, &plan, plan.vscales[0], callees);
        if let Err(stop) = machine.prepare(chain).and_then(|()| machine.adopt(witness)) {
            let outcome = Outcome::of_original(*stop);
            return Replay { outcome, shown: Vec::new(), shows_all: true };
        }
        let replay = Search::new(&mut machine, &plan).replay();
        let outcome = match replay.outcome {
            // A difference only counts under the rules that the search has for callers and callees.
            Outcome::Differs(_) if self.may_rely_on_callers(versions) => {
                Outcome::Unclear("the function's callers may never give that input".into())
            }
            Outcome::Differs(_) => match self.search(&task).verdict {
                Verdict::Differs(found) => Outcome::Differs(found),
                _ => Outcome::Unclear("the transform may have looked into a callee".into()),
            },
            other => other,
        };
        Replay { outcome, ..replay }
    }

    /// Whether the two have the same instructions and attributes, and name the same things.
    pub fn is_unchanged(&self, versions: Versions<'a>) -> bool {
        let [mut old, mut new] = self.fingerprints(versions);
        old.function(versions[0].function) == new.function(versions[1].function)
    }

    pub fn fingerprints(&self, versions: Versions<'a>) -> [Fingerprints<'a>; 2] {
        self.around.fingerprints(versions.map(|version| (version.cx, version.module)))
    }

    pub fn have_one_signature(&self, versions: Versions<'a>) -> bool {
        let mut prints = self.fingerprints(versions);
        let [old, new] = [0, 1].map(|side| {
            let Version { cx, function, .. } = versions[side];
            prints[side].ty(cx.global(function.global()).value_type)
        });
        old == new
    }

    /// The functions that call the replacement, if it is internal and they are all that can.
    fn callers(&self, [_, after]: Versions<'a>) -> Option<&'a [Global]> {
        let (survey, global) = (self.around.surveys[1].as_ref()?, after.function.global());
        survey.is_confined(after.cx, global).then(|| survey.callers(global))
    }

    /// Whether a difference may only be on inputs that no caller gives.
    fn may_rely_on_callers(&self, versions: Versions<'a>) -> bool {
        self.callers(versions).is_some()
            && may_rely_on_callers(versions, self.around.headers_changed)
    }

    fn run(&self, versions: Versions<'a>) -> Report {
        let spent = &Cell::new(0);
        if self.have_one_signature(versions) {
            let report = self.search(&Task::new(&[versions], spent));
            if !matches!(report.verdict, Verdict::Differs(_)) || !self.may_rely_on_callers(versions)
            {
                return report;
            }
        } else if self.callers(versions).is_none() {
            return Report::inconclusive(
                "the signature changed, so only its callers can be checked",
            );
        }
        let report = self.through_callers(versions, spent);
        // Only the first function of a run is held to its promises, so the replacement must run alone too.
        let chain = &[[versions[1]; 2]];
        let alone = Task { thinning: 8, waives_promises: true, ..Task::new(chain, spent) };
        if report.verdict == Verdict::Agrees
            && let Verdict::Differs(found) = self.search(&alone).verdict
        {
            let why = format!(
                "on an input that its callers may never give, the replacement {}",
                found.after
            );
            return Report { verdict: Verdict::Inconclusive(why), ..report };
        }
        report
    }

    /// Checks an internal function on the inputs that its callers give it, or that theirs do.
    fn through_callers(&self, versions: Versions<'a>, spent: &Cell<u64>) -> Report {
        let mut best = Report::inconclusive(
            "the function is internal and may rely on its callers, and none could be run",
        );
        let mut pending = VecDeque::from([vec![versions]]);
        let mut seen: HashSet<Global> = [versions[1].function.global()].into();
        let (mut tried, mut agreed) = (0, 0);
        while let Some(chain) = pending.pop_front() {
            for &caller in self.callers(chain[0]).unwrap_or_default() {
                if tried == MOST_CALLERS || agreed == ENOUGH_CALLERS {
                    return best;
                }
                let Some(caller) = versions_of(versions, caller).filter(|_| seen.insert(caller))
                else {
                    continue;
                };
                let chain = [&[caller], &chain[..]].concat();
                if !self.have_one_signature(caller) {
                    pending.push_back(chain);
                    continue;
                }
                tried += 1;
                let mut report = self.search(&Task { thinning: 2, ..Task::new(&chain, spent) });
                let name = caller[0].cx.display_global(caller[0].function.global());
                match &mut report.verdict {
                    Verdict::Differs(_) if self.may_rely_on_callers(caller) => {
                        pending.push_back(chain)
                    }
                    Verdict::Differs(found) => {
                        found.inputs.insert(0, format!("@{name}, which calls it, is run"));
                        return report;
                    }
                    Verdict::Inconclusive(why) if agreed == 0 => {
                        *why = format!("it may rely on its callers, and through @{name} {why}");
                        best = report;
                    }
                    Verdict::Agrees => {
                        agreed += 1;
                        if agreed == 1 || report.coverage > best.coverage {
                            best = report;
                        }
                    }
                    _ => {}
                }
            }
        }
        best
    }

    /// Searches, and starts again with more callees run for as long as they may explain a difference.
    fn search(&self, task: &Task<'_, 'a>) -> Report {
        let (versions, plan) = (task.chain[0], self.plan(task));
        let recounted: HashSet<String> =
            task.chain.iter().flat_map(|&it| recounted_callees(it)).collect();
        let name = |[before, _]: &Versions<'a>| before.cx.display_global(before.function.global());
        let mut followed: HashSet<String> = task.chain[1..].iter().map(name).collect();
        let may_have_inlined = self.around.headers_changed
            || recounted.iter().any(|name| body_named(versions, name).is_some());
        for escalation in 0..ESCALATIONS {
            let machine =
                |&vscale: &u32| self.machine(task, &plan, vscale, [&recounted, &followed]);
            let mut machines: Vec<_> = plan.vscales.iter().map(machine).collect();
            if let Err(stop) = machines.iter_mut().try_for_each(|machine| {
                machine.prepare(task.chain)?;
                task.witness.map_or(Ok(()), |witness| machine.adopt(witness))
            }) {
                return Report::inconclusive(stop.to_string());
            }
            let all = machines.iter_mut().map(|machine| Search::new(machine, &plan)).collect();
            let mut searches = Searches { all, latest: 0, work: 0 };
            let report = check::run(&mut searches, plan.budget(task.spent.get()));
            task.spent.update(|spent| spent + searches.work);
            let (latest, parting_callees) =
                (searches.latest, searches.all[searches.latest].parting_callees);
            let world = &machines[latest].env.world;
            let is_runnable =
                |name: &String| body_named(versions, name).is_some() && !followed.contains(name);
            // Made-up effects prove nothing about a callee that the transform may have looked into.
            // It may also know which callees write an internal variable.
            let may_know_callees = may_have_inlined || !world.input.confined.is_empty();
            let names = |tags: &mut dyn Iterator<Item = Tag>| -> Vec<String> {
                let named = tags.filter_map(|tag| {
                    Some(world.symbols.get(tag)?.0.strip_prefix('@')?.to_owned())
                });
                let recurses = |name: &str| {
                    body_named(versions, name).is_some_and(|it| is_recursive(it.cx, it.function))
                };
                named
                    .filter(|name| is_runnable(name) && (may_know_callees || recurses(name)))
                    .collect()
            };
            let mut more = match report.verdict {
                Verdict::Differs(_) => names(&mut parting_callees.into_iter().flatten()),
                Verdict::Inconclusive(_) => {
                    recounted.iter().filter(|name| is_runnable(name)).cloned().collect()
                }
                _ => return report,
            };
            if more.is_empty() && may_know_callees && matches!(report.verdict, Verdict::Differs(_))
            {
                more = names(&mut world.run.skipped_bodies.iter().copied());
            }
            if more.is_empty() {
                return report;
            }
            // One by one takes too long in a function that has taken in many callees.
            more.extend(
                recounted.iter().filter(|name| escalation >= 2 && is_runnable(name)).cloned(),
            );
            follow(versions, &mut followed, more);
        }
        Report::inconclusive("the calls differ, and too many callees would have to be run")
    }

    fn plan(&self, task: &Task<'_, 'a>) -> Plan {
        let (subject, callers) = task.chain.split_last().expect("there is a function under test");
        let mut prints = self.fingerprints(*subject);
        let changed =
            changed_blocks([0, 1].map(|side| prints[side].blocks(subject[side].function)));
        let outlines = [0, 1].map(|side| {
            let (mut outline, mut callee) = (Outline::default(), subject[side].function);
            outline.add(callee, distances(callee, &changed[side]));
            for Version { cx, function, .. } in callers.iter().rev().map(|caller| caller[side]) {
                let is_call = |inst| {
                    function
                        .call(cx, inst)
                        .is_some_and(|it| it.direct_callee() == Some(callee.global()))
                };
                let blocks = function.dominators().reverse_postorder().iter();
                let calls: Vec<bool> =
                    blocks.map(|&block| function.insts(block).any(is_call)).collect();
                outline.add(
                    function,
                    distances(function, &calls).into_iter().map(|it| it.saturating_add(1)),
                );
                callee = function;
            }
            outline
        });
        let size =
            task.chain.iter().map(|[before, _]| before.function.all_insts().count() as u64).sum();
        let entry = task.chain[0][0].function;
        let names = LocalNames::new(entry);
        let parameters = entry.params().map(|param| format!("%{}", names.get(param))).collect();
        Plan {
            seed: self.checker.seed,
            runs: if task.witness.is_some() {
                1
            } else {
                self.checker.runs.div_ceil(task.thinning as u32)
            },
            thinning: task.thinning
                * (self.sharers.div_ceil(WHOLE_BUDGETS) as u64).clamp(1, MOST_THINNING),
            is_persistent: self.sharers <= FEW_FUNCTIONS,
            size,
            parameters,
            outlines,
            vscales: vscales(*subject),
        }
    }

    fn machine<'m>(
        &self,
        task: &Task<'_, 'a>,
        plan: &'m Plan,
        vscale: u32,
        [recounted, followed]: [&HashSet<String>; 2],
    ) -> Machine<'m, CheckState<'m>>
    where
        'a: 'm,
    {
        let versions = task.chain[0];
        let [before, after] = [0, 1].map(|side| {
            Image::new(side, versions[side].cx, versions[side].module).with_vscale(vscale)
        });
        let memory = Memory::for_short_runs(before.cx.data_layout().is_big_endian(), MEMORY);
        let contracts = [0, 1]
            .map(|side| Rc::new(contract_of(versions[side], task.waives_promises && side == 0)));
        let state = CheckState {
            world: World::default(),
            other: after,
            fingerprints: self.fingerprints(versions),
            followed: followed.clone(),
            recounted: recounted.clone(),
            callees: Vec::new(),
            surveys: match self.around.surveys.each_ref().map(Option::as_ref) {
                [_, after] if task.waives_promises => [after, None],
                both => both,
            },
            outlines: &plan.outlines,
            promises: Promises::new(Rc::clone(&contracts[0])),
            contracts,
            waives_promises: task.waives_promises,
            claims: Default::default(),
            cycle: Default::default(),
            lasting_doubt: None,
            doubt_if_aliased: None,
            exception: Exception::new(0, Place::Throws(0)),
        };
        let limits = Limits { steps: 0, memory: MEMORY, depth: DEEPEST_CALL };
        let mut machine =
            Machine::new(state, before, memory, limits, self.checker.extensions.clone());
        machine.env.world.pointer_bytes = machine.pointer_bytes;
        machine
    }
}

/// The least values of `vscale` that the original allows: three if it matters, and otherwise one.
fn vscales(versions: Versions<'_>) -> Vec<u32> {
    let depends_on_it = |Version { cx, function, .. }: Version<'_>| {
        let is_scalable = |ty| cx.type_layout(ty).is_some_and(|layout| layout.scalable);
        function.all_insts().any(|inst| match function.op(inst) {
            Op::GetElementPtr(ty) if is_scalable(ty) => true,
            Op::Call(_)
                if function.call(cx, inst).and_then(|call| call.direct_callee()).is_some_and(
                    |it| {
                        let name = cx.global_name(it);
                        name.starts_with(b"llvm.vscale")
                            || name.starts_with(b"llvm.experimental.get.vector.length")
                    },
                ) =>
            {
                true
            }
            _ => {
                let values =
                    function.operands(inst).iter().filter(|operand| operand.as_block().is_none());
                values.map(|&operand| function.value_type(cx, operand)).any(is_scalable)
            }
        })
    };
    let allowed = vscale_range(versions[0].cx, versions[0].function.global());
    let least = allowed.start().max(&1).checked_next_power_of_two().unwrap_or(1);
    let more = [2, 4]
        .map(|factor| least.saturating_mul(factor))
        .into_iter()
        .filter(|it| allowed.contains(it));
    let count = if versions.into_iter().any(depends_on_it) { 3 } else { 1 };
    std::iter::once(least).chain(more).take(count).collect()
}

/// The contract of a function. One that `waives_promises` keeps only the rules for its values.
fn contract_of(Version { cx, function, .. }: Version<'_>, waives_promises: bool) -> Contract {
    let count = function.params().len();
    let own = Contract::of(cx, cx.function_attributes(function.global()), count);
    if !waives_promises {
        return own;
    }
    let mut bare = Contract::of(cx, &AttributeList::default(), count);
    for (bare, own) in bare.params.iter_mut().zip(own.params) {
        (bare.rule, bare.is_returned) = (own.rule, own.is_returned);
    }
    Contract { result: own.result, never_returns: own.never_returns, ..bare }
}

/// Both versions of the function that is `global` in the module of the second of `others`.
fn versions_of<'a>(others: Versions<'a>, global: Global) -> Option<Versions<'a>> {
    let [before, after] = others;
    let old: &Function = before.module?.function(twin(after.cx, global, before.cx)?)?;
    Some([
        Version { function: old, ..before },
        Version { function: after.module?.function(global)?, ..after },
    ])
}
