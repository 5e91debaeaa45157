//! `inline`: replaces calls of defined functions by their bodies.
//!
//! ```text
//! define i32 @twice(i32 %x) {
//!   %y = shl i32 %x, 1                      define i32 @f(i32 %a) {
//!   ret i32 %y                                %y = shl i32 %a, 1
//! }                                   =>      ret i32 %y
//! define i32 @f(i32 %a) {                   }
//!   %r = call i32 @twice(i32 %a)
//!   ret i32 %r
//! }
//! ```
//!
//! Legal when the linker can't replace the callee, and the callee needs no [`frame`] of its own, and
//! the caller's [`attributes`] can be made to suit both bodies. Callees are done before their
//! callers, so each body is copied once for each call in the input.
//!
//! Without a threshold there is no cost model, only a bound on growth: that is for code that must be
//! seen whole, such as a GPU kernel. With one, [`bottom_up`] does the work.

mod attributes;
mod bottom_up;
mod copy;
mod cost;
mod frame;
mod plan;
mod scopes;
mod unwind;

use cranelift_entity::{EntitySet, SecondaryMap};
use passwright_core::{Changed, Diagnostic, FunctionOutcome, ModulePass, PassSettings, Remarks};
use passwright_ir::{Context, Function, Global, GlobalKind, Inst, Module};

pub(crate) use bottom_up::{BottomUp, in_parallel};
use copy::Lifetimes;
use plan::{Callee, Exceptions, Refusal, Summary};

/// The number of instructions up to which a function grows, if it isn't bound to.
const LARGEST: usize = 50_000;
/// The number of instructions that the pass may add to a module.
const MOST_GROWTH: usize = 4_000_000;

/// Inlines calls, bottom-up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inliner {
    keeps_recursion: bool,
    ignores_optnone: bool,
    threshold: Option<usize>,
}

impl Inliner {
    /// The threshold of `default<O1>`.
    pub const DEFAULT_THRESHOLD: usize = 225;

    /// Inlines only the calls that add at most `threshold` to their caller, where an instruction
    /// counts 5. Each function is simplified before it is weighed, recursive calls stay, and an
    /// `invoke` is inlined too.
    pub fn with_threshold(self, threshold: usize) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Leaves recursive calls with a remark. By default they are an error.
    #[must_use]
    pub fn keeping_recursion(self) -> Self {
        Self { keeps_recursion: true, ..self }
    }

    /// Treats `optnone` functions, and the `noinline` that goes with that, like any others.
    #[must_use]
    pub fn ignoring_optnone(self) -> Self {
        Self { ignores_optnone: true, ..self }
    }

    /// Inlines every call that may be, in every function. Gives each function with whether it changed
    /// and the remarks about it.
    ///
    /// # Errors
    /// If a call that would be inlined is recursive. The module is then as it was.
    pub fn run(&self, module: &mut Module) -> Result<Vec<(Global, Changed, Remarks)>, Diagnostic> {
        let roots: Vec<_> = module.functions().iter().map(Function::global).collect();
        if let Some(threshold) = self.threshold {
            let mut settings = PassSettings::default();
            settings.ignore_optnone = self.ignores_optnone;
            let outcomes = BottomUp { threshold, is_in_pipeline: false }.run(module, &settings);
            let by_index: hashbrown::HashMap<_, _> =
                roots.iter().map(|&it| (it.index(), it)).collect();
            return Ok(outcomes
                .into_iter()
                .map(|it| (by_index[&it.function], it.changed, it.remarks))
                .collect());
        }
        let wanted = |caller: &Function, cx: &Context, call| {
            plan::is_allowed(caller, cx, call, self.ignores_optnone)
        };
        let order = callees_first(module, &roots, self.keeps_recursion, |caller, cx, call| {
            wanted(caller, cx, call).is_ok()
        })
        .map_err(|error| {
            error.with_help("mark the function `noinline`, or write `inline<recursion=keep>`")
        })?;
        let (mut growth, mut reports) = (Growth::default(), Vec::new());
        for caller in order {
            let mut remarks = Remarks::enabled();
            let decide = |site: Site<'_>| {
                wanted(site.caller, site.cx, site.call)?;
                let Some(callee) = site.known else { return Ok(()) };
                if site.so_far.size + callee.size > LARGEST {
                    return Err(Refusal::TooLarge(LARGEST));
                }
                site.so_far.keeps_vector_passing(site.cx, site.caller.global(), callee)
            };
            let changed =
                growth.inline_into(module, caller, decide, |outcome, position| match outcome {
                    Ok(()) => remarks.applied(position, "inlined the call"),
                    Err(reason) => remarks.missed(position, reason),
                });
            reports.push((caller, changed, remarks));
        }
        Ok(reports)
    }
}

impl ModulePass<Module> for Inliner {
    fn run_on_module(
        &self,
        module: &mut Module,
        settings: &PassSettings<'_>,
    ) -> Result<Vec<FunctionOutcome>, Diagnostic> {
        let inliner = if settings.ignore_optnone { self.ignoring_optnone() } else { *self };
        if let Some(threshold) = self.threshold {
            let mut settings = *settings;
            settings.ignore_optnone = inliner.ignores_optnone;
            return Ok(BottomUp { threshold, is_in_pipeline: false }.run(module, &settings));
        }
        let outcome = |(function, changed, remarks): (Global, _, _)| FunctionOutcome {
            function: function.index(),
            changed,
            remarks,
        };
        Ok(inliner.run(module)?.into_iter().map(outcome).collect())
    }
}

/// Inlines, into `roots` and what they call, each callee that `must` picks. `must` sees each
/// function once, after its own calls are done.
///
/// This is for a pass that goes on to give the code a new target, so it overrides `noinline` and
/// differences in the attributes that the code generator reads.
///
/// # Errors
/// On any recursion, and if a picked callee can't be inlined.
pub fn inline_callees(
    module: &mut Module,
    roots: &[Global],
    mut must: impl FnMut(&Function, &Context) -> bool,
) -> Result<(), Diagnostic> {
    let (mut picked, mut growth) = (EntitySet::new(), Growth::default());
    for caller in callees_first(module, roots, false, |_, _, _| true)? {
        let mut failure = None;
        let decide = |site: Site<'_>| {
            if picked.contains(site.callee) { Ok(()) } else { Err(Refusal::NotPicked) }
        };
        growth.inline_into(module, caller, decide, |outcome, position| match outcome {
            Ok(()) | Err(Refusal::NotPicked) => {}
            Err(reason) => _ = failure.get_or_insert((position, reason)),
        });
        if let Some((position, reason)) = failure {
            return Err(Diagnostic::new(
                position,
                format!("this call must be inlined, but {reason}"),
            ));
        }
        if module.function(caller).is_some_and(|body| must(body, module.context())) {
            picked.insert(caller);
        }
    }
    Ok(())
}

/// The calls in `caller` of functions that `module` defines.
fn calls_of(module: &Module, caller: &Function) -> Vec<(Inst, Global)> {
    let callee = |inst| caller.call(module.context(), inst)?.direct_callee();
    let calls = caller.all_insts().filter_map(|inst| Some((inst, callee(inst)?)));
    calls.filter(|&(_, callee)| module.function(callee).is_some()).collect()
}

/// The functions that `roots` reach by calls that `follows` accepts, each after its callees.
fn callees_first(
    module: &Module,
    roots: &[Global],
    allows_cycles: bool,
    follows: impl Fn(&Function, &Context, Inst) -> bool,
) -> Result<Vec<Global>, Diagnostic> {
    let cx = module.context();
    let (mut seen, mut done, mut order) = (EntitySet::new(), EntitySet::new(), Vec::new());
    let enter = |global| {
        let body = module.function(global).expect("only defined functions are entered");
        (body, calls_of(module, body).into_iter().filter(|&(call, _)| follows(body, cx, call)))
    };
    for &root in roots {
        let mut path = Vec::from_iter(seen.insert(root).then(|| enter(root)));
        while let Some((caller, calls)) = path.last_mut() {
            match calls.next() {
                Some((_, callee)) if seen.insert(callee) => path.push(enter(callee)),
                Some((call, callee)) if !done.contains(callee) && !allows_cycles => {
                    let position = caller.inst(call).position;
                    let cycle = path.iter().map(|(body, _)| body.global());
                    let cycle = cycle.skip_while(|&global| global != callee).chain([callee]);
                    let names: Vec<_> = cycle.map(|global| cx.display_global(global)).collect();
                    let message =
                        format!("recursion can't be inlined: @{}", names.join(" calls @"));
                    return Err(Diagnostic::new(position, message));
                }
                Some(_) => {}
                None => {
                    done.insert(caller.global());
                    order.push(caller.global());
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

/// A call that is up for inlining.
#[derive(Clone, Copy)]
struct Site<'a> {
    cx: &'a Context,
    caller: &'a Function,
    call: Inst,
    callee: Global,
    /// The caller, with the calls that were chosen before this one.
    so_far: &'a Summary,
    /// The callee, unless it is still being worked on.
    known: Option<&'a Summary>,
}

/// The state of one bottom-up walk.
#[derive(Default)]
struct Growth {
    /// What is known of each function whose own calls are done.
    done: SecondaryMap<Global, Option<Callee>>,
    added: usize,
}

impl Growth {
    /// Inlines the calls in `global` that `decide` accepts and that can be.
    fn inline_into(
        &mut self,
        module: &mut Module,
        global: Global,
        decide: impl Fn(Site<'_>) -> Result<(), Refusal>,
        mut note: impl FnMut(Result<(), Refusal>, passwright_core::Position),
    ) -> Changed {
        let Some((slot, _)) = module.function_mut(global) else { return Changed::No };
        let mut caller = std::mem::replace(slot, Function::with_params(global, &[]));
        let (cx, mut chosen) = (module.context(), Vec::new());
        let (mut so_far, is_coroutine) =
            (Summary::of(&caller, cx), caller.is_unsplit_coroutine(cx));
        for (call, callee) in calls_of(module, &caller) {
            let known = self.done[callee].as_ref();
            let summary = known.map(|known| &known.summary);
            let site = Site { cx, caller: &caller, call, callee, so_far: &so_far, known: summary };
            let outcome = decide(site).and_then(|()| {
                let Callee { summary, obstacle, .. } = known.ok_or(Refusal::Recursive)?;
                obstacle.clone().map_or(Ok(()), Err)?;
                plan::fits(&caller, cx, call, callee, Exceptions::Refused)?;
                if is_coroutine {
                    Err(Refusal::IntoCoroutine)
                } else if self.added + summary.size > MOST_GROWTH {
                    Err(Refusal::Growth(MOST_GROWTH))
                } else {
                    Ok(summary)
                }
            });
            if let (Ok(summary), Some(body)) = (&outcome, module.function(callee)) {
                so_far.absorb(cx, summary);
                self.added += summary.size;
                chosen.push((call, body));
            }
            note(outcome.map(drop), caller.inst(call).position);
        }
        let changed = Changed::from(!chosen.is_empty());
        copy::inline_calls(&mut caller, cx, &chosen, Lifetimes::WhereNeeded);
        if so_far.attributes != cx.function_attributes(global).function {
            module.context_mut().edit_global(global, |data| {
                if let GlobalKind::Function(header) = &mut data.kind {
                    header.attributes.function = so_far.attributes;
                }
            });
        }
        self.done[global] = Some(Callee::of(&caller, module.context(), Exceptions::Refused));
        if let Some((slot, _)) = module.function_mut(global) {
            *slot = caller;
        }
        changed
    }
}
