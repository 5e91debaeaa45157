//! `inline<threshold=N>`: inlines the calls that are worth it, into functions whose callees are
//! already as small as they will get.
//!
//! All functions are simplified first. Then, in [`Waves`], each inlines those of earlier waves that
//! the [`cost`] model accepts, and is simplified again. That can make more calls cheap or direct, so
//! it is repeated a few times. A call back into a cycle finds its callee unfinished, and stays.

use passwright_core::{Changed, FunctionOutcome, PassSettings, Position, Remarks};
use passwright_ir::{
    Attr, AttributeList, Builder, CallGraph, Constant, Context, Function, Global, GlobalKind, Inst,
    Module, Op,
};
use rayon::prelude::*;

use super::copy::{Lifetimes, inline_calls};
use super::plan::{self, Callee, Exceptions, Refusal, Summary};
use super::{LARGEST, MOST_GROWTH, calls_of, cost};
use crate::function_attrs::{infer, set_attributes};
use crate::optimiser::simplify;
use crate::place::slot_extent;
use crate::references::References;
use crate::waves::Waves;

const MOST_ROUNDS: usize = 3;
/// A function that may call itself takes in no callee with more bytes of slots than this.
const LARGEST_RECURSIVE_FRAME: u64 = 1024;

#[derive(Clone, Copy)]
pub(crate) struct BottomUp {
    pub threshold: usize,
    /// Whether this is a part of `default<O1>`. It then infers attributes as it goes, and empties
    /// the functions that `globaldce` is going to remove.
    pub is_in_pipeline: bool,
}

/// A function whose own calls are done.
struct Finished {
    callee: Callee,
    base_cost: usize,
    frame_bytes: u64,
}

/// What a wave did to one function.
struct Outcome {
    finished: Finished,
    attributes: AttributeList,
    personality: Option<Constant>,
    added: usize,
    /// The callees whose only call is gone.
    absorbed: Vec<Global>,
}

struct Walk<'a> {
    options: BottomUp,
    ignores_optnone: bool,
    /// By global.
    finished: Vec<Option<Finished>>,
    is_called_once: &'a [bool],
    is_recursive: &'a [bool],
    /// How many instructions the waves so far have added.
    added: usize,
}

impl BottomUp {
    pub fn run(self, module: &mut Module, settings: &PassSettings<'_>) -> Vec<FunctionOutcome> {
        let is_skipped = |body: &Function, cx: &Context| {
            !settings.ignore_optnone && cx.function_has(body.global(), Attr::OptNone)
        };
        let (functions, cx) = module.functions_mut();
        let start = |body: &mut Function| {
            let remarks = settings.remarks();
            let changed = if is_skipped(body, cx) { Changed::No } else { simplify(body, cx) };
            (
                FunctionOutcome { function: body.global().index(), changed, remarks },
                cost::base_cost(body, cx),
            )
        };
        let started: Vec<_> = functions.par_iter_mut().with_max_len(8).map(start).collect();
        let mut reports: Vec<Option<FunctionOutcome>> = vec![None; cx.global_bound()];
        let mut is_small = vec![false; reports.len()];
        for (report, cost) in started {
            let index = report.function;
            (is_small[index], reports[index]) =
                (cost <= self.threshold.saturating_mul(3), Some(report));
        }

        let graph = CallGraph::new(module);
        let is_called_once = called_once(module, &graph);
        let waves =
            Waves::new(module, &graph, |it| is_small[it.index()] || is_called_once[it.index()]);
        let mut walk = Walk {
            options: self,
            ignores_optnone: settings.ignore_optnone,
            finished: reports.iter().map(|_| None).collect(),
            is_called_once: &is_called_once,
            is_recursive: &waves.is_recursive,
            added: 0,
        };
        for wave in &waves.all {
            let take = |&global: &Global| {
                let (slot, _) = module.function_mut(global).expect("a wave has defined functions");
                let report = reports[global.index()].take().expect("each function has a report");
                (std::mem::replace(slot, Function::with_params(global, &[])), report)
            };
            let mut taken: Vec<_> = wave.iter().map(take).collect();
            // The longest jobs start first.
            taken.sort_by_key(|(body, _)| std::cmp::Reverse(body.inst_bound()));
            let work = |(mut body, mut report): (Function, FunctionOutcome)| {
                let is_skipped = is_skipped(&body, module.context());
                let outcome = walk.finish(module, &mut body, is_skipped, &mut report);
                (body, report, outcome)
            };
            for (body, mut report, outcome) in in_parallel(taken, work) {
                let global = body.global();
                module.set_body(body);
                report.changed |= walk.commit(module, global, outcome);
                reports[global.index()] = Some(report);
            }
        }
        reports.into_iter().flatten().collect()
    }
}

/// `work` on each of `jobs`, which start in their order.
pub(crate) fn in_parallel<T: Send, R: Send>(
    jobs: Vec<T>,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    if jobs.len() == 1 {
        return jobs.into_iter().map(work).collect();
    }
    let mut results: Vec<_> =
        jobs.into_iter().enumerate().par_bridge().map(|(place, job)| (place, work(job))).collect();
    results.sort_by_key(|&(place, _)| place);
    results.into_iter().map(|(_, result)| result).collect()
}

/// By global: whether it is a local function that the module names in one place.
fn called_once(module: &Module, graph: &CallGraph) -> Vec<bool> {
    let (cx, references) = (module.context(), References::new(module));
    let mut counts = vec![0usize; cx.global_bound()];
    references
        .of
        .iter()
        .flatten()
        .chain(&references.in_metadata)
        .for_each(|it| counts[it.index()] += 1);
    let mut is_called_once = vec![false; counts.len()];
    for global in module.functions().iter().map(Function::global) {
        let data = cx.global(global);
        is_called_once[global.index()] = counts[global.index()] == 1
            && graph.calls_of(global).next().is_some()
            && data.linkage.is_local()
            && data.comdat.is_none();
    }
    is_called_once
}

impl Walk<'_> {
    fn finish(
        &self,
        module: &Module,
        body: &mut Function,
        is_skipped: bool,
        report: &mut FunctionOutcome,
    ) -> Outcome {
        let (cx, global) = (module.context(), body.global());
        let personality = cx.global(global).as_function().and_then(|header| header.personality);
        let mut caller =
            Caller { summary: Summary::of(body, cx), personality, added: 0, absorbed: Vec::new() };
        let (revision, mut refusals) = (body.revision(), Vec::new());
        for round in 0..MOST_ROUNDS {
            refusals.clear();
            let chosen = self.choose(module, body, &mut caller, round, &mut refusals);
            if chosen.is_empty() {
                break;
            }
            chosen.iter().for_each(|&(call, _)| {
                report.remarks.applied(body.inst(call).position, "inlined the call")
            });
            inline_calls(body, cx, &chosen, Lifetimes::Always);
            simplify(body, cx);
            caller.summary.size = body.all_insts().count();
        }
        refusals.into_iter().for_each(|(position, reason)| report.remarks.missed(position, reason));
        report.changed |= Changed::from(body.revision() != revision);

        let mut attributes = cx.function_attributes(global).clone();
        attributes.function = caller.summary.attributes;
        if self.options.is_in_pipeline && !is_skipped {
            attributes = infer(body, cx, attributes, &mut Remarks::default());
        }
        let mut callee = Callee::of(body, cx, Exceptions::Allowed);
        callee.summary.attributes = attributes.function;
        callee.personality = caller.personality.filter(|_| {
            body.all_insts().any(|it| matches!(body.op(it), Op::LandingPad { .. } | Op::Resume))
        });
        let slots = body.insts(body.entry()).filter_map(|inst| slot_extent(body, cx, inst));
        let frame_bytes = slots.fold(0u64, |sum, (size, _)| sum.saturating_add(size));
        let finished = Finished { callee, base_cost: cost::base_cost(body, cx), frame_bytes };
        let Caller { personality, added, absorbed, .. } = caller;
        Outcome { finished, attributes, personality, added, absorbed }
    }

    fn choose<'m>(
        &self,
        module: &'m Module,
        body: &Function,
        caller: &mut Caller,
        round: usize,
        refusals: &mut Vec<(Position, Refusal)>,
    ) -> Vec<(Inst, &'m Function)> {
        let (cx, calls) = (module.context(), calls_of(module, body));
        if calls.is_empty() {
            return Vec::new();
        }
        let (warm, is_coroutine) = (cost::warm_blocks(body, cx), body.is_unsplit_coroutine(cx));
        let mut chosen = Vec::new();
        for (call, global) in calls {
            let callee =
                module.function(global).expect("only calls of defined functions are listed");
            // A later round may meet a copy of the call.
            let is_last_call = round == 0 && self.is_called_once[global.index()];
            let mut decide = || {
                let Finished { callee: known, base_cost, frame_bytes } =
                    self.finished[global.index()].as_ref().ok_or(Refusal::Recursive)?;
                known.obstacle.clone().map_or(Ok(()), Err)?;
                let (callee_size, is_cold) =
                    (known.summary.size, !warm.contains(body.block_of(call)));
                let candidate = cost::Candidate {
                    caller: body,
                    call,
                    callee,
                    callee_size,
                    base_cost: *base_cost,
                    is_last_call,
                    is_cold,
                };
                candidate.weigh(cx, self.options.threshold).map_err(Refusal::Costly)?;
                plan::is_allowed(body, cx, call, self.ignores_optnone)?;
                plan::fits(body, cx, call, global, Exceptions::Allowed)?;
                caller.summary.keeps_vector_passing(cx, body.global(), &known.summary)?;
                if known.calls_itself {
                    return Err(Refusal::Recursive);
                } else if is_coroutine {
                    return Err(Refusal::IntoCoroutine);
                } else if *frame_bytes > LARGEST_RECURSIVE_FRAME
                    && self.is_recursive[body.global().index()]
                {
                    return Err(Refusal::RecursiveFrame);
                } else if caller.summary.size + callee_size > LARGEST {
                    return Err(Refusal::TooLarge(LARGEST));
                } else if self.added > MOST_GROWTH {
                    return Err(Refusal::Growth(MOST_GROWTH));
                } else if caller.personality.zip(known.personality).is_some_and(|(a, b)| a != b) {
                    return Err(Refusal::Mismatch("personality".into()));
                }
                caller.summary.absorb(cx, &known.summary);
                caller.personality = caller.personality.or(known.personality);
                caller.added += callee_size;
                caller.absorbed.extend(is_last_call.then_some(global));
                Ok(())
            };
            match decide() {
                Ok(()) => chosen.push((call, callee)),
                Err(reason) => refusals.push((body.inst(call).position, reason)),
            }
        }
        chosen
    }

    /// Lets later waves see what became of `global`.
    fn commit(&mut self, module: &mut Module, global: Global, outcome: Outcome) -> Changed {
        if outcome.added > 0 && outcome.personality.is_some() {
            module.context_mut().edit_global(global, |data| {
                if let GlobalKind::Function(header) = &mut data.kind {
                    header.personality = outcome.personality;
                }
            });
        }
        for callee in outcome.absorbed.into_iter().filter(|_| self.options.is_in_pipeline) {
            let mut empty = Function::new(module.context(), callee);
            Builder::in_new_block(&mut empty, module.context()).unreachable();
            module.set_body(empty);
            self.finished[callee.index()] = None;
        }
        self.added += outcome.added;
        self.finished[global.index()] = Some(outcome.finished);
        set_attributes(module, global, outcome.attributes)
    }
}

/// A function, with the calls that were chosen so far.
struct Caller {
    summary: Summary,
    personality: Option<Constant>,
    added: usize,
    absorbed: Vec<Global>,
}
