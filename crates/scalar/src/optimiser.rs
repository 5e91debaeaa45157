//! `default<O1>`: all the passes, in an order that does the work of LLVM's `-O1`.
//!
//! 1. `globaldce`, so that no time goes into code that nothing uses.
//! 2. Each function is [simplified](simplify).
//! 3. From callees to callers, each inlines its cheap calls, is simplified again, and
//!    gets its `function-attrs`.
//! 4. `globaldce` removes what was inlined everywhere.
//! 5. What is left is [finished](finish). The costly passes run only here, and once.

use passwright_core::{Changed, Diagnostic, FunctionOutcome, ModulePass, PassSettings, Remarks};
use passwright_ir::{Attr, Context, Function, Module, Op};

use crate::gvn::{number_with, take_decided_arms};
use crate::inline::{BottomUp, in_parallel};
use crate::loops::{Extent, unroll};
use crate::memory::Precision;
use crate::sroa::promote_copied_slots;
use crate::tail_calls::{mark_tail_calls, recursion_to_loops};
use crate::{
    eliminate_dead_code, eliminate_dead_stores, hoist_invariants, number_values,
    propagate_constants, reduce_strength, replace_loop_idioms, rotate_loops, simplify_cfg,
    simplify_instructions, simplify_variables, split_allocas, thread_jumps,
};

/// A whole optimiser, which runs on rayon's current pool. The result is the same at any thread count.
///
/// ```
/// # let mut module = passwright_ir::Module::new();
/// passwright_scalar::Optimiser::default().run(&mut module);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Optimiser {
    threshold: usize,
}

impl Default for Optimiser {
    fn default() -> Self {
        Self { threshold: crate::Inliner::DEFAULT_THRESHOLD }
    }
}

impl Optimiser {
    /// Inlines as [`Inliner::with_threshold`](crate::Inliner::with_threshold) says.
    pub fn inline_threshold(self, threshold: usize) -> Self {
        Self { threshold }
    }

    /// Optimises `module`, which must verify. Functions that are marked `optnone` stay as they are.
    pub fn run(&self, module: &mut Module) {
        let mut settings = PassSettings::default();
        settings.skip_remarks = true;
        self.optimise(module, &settings);
    }

    fn optimise(&self, module: &mut Module, settings: &PassSettings<'_>) -> Vec<FunctionOutcome> {
        crate::globaldce::sweep(module);
        let inliner = BottomUp { threshold: self.threshold, is_in_pipeline: true };
        let mut reports: Vec<_> = vec![None; module.context().global_bound()];
        for report in inliner.run(module, settings) {
            let index = report.function;
            reports[index] = Some(report);
        }
        crate::globaldce::sweep(module);

        let (functions, cx) = module.functions_mut();
        let mut jobs: Vec<_> = functions
            .iter_mut()
            .filter_map(|it| Some((reports[it.global().index()].take()?, it)))
            .collect();
        jobs.sort_by_key(|(_, body)| std::cmp::Reverse(body.inst_bound()));
        in_parallel(jobs, |(mut report, body): (FunctionOutcome, &mut Function)| {
            if settings.ignore_optnone || !cx.function_has(body.global(), Attr::OptNone) {
                report.changed |= finish(body, cx, &mut report.remarks);
            }
            report
        })
    }
}

impl ModulePass<Module> for Optimiser {
    fn run_on_module(
        &self,
        module: &mut Module,
        settings: &PassSettings<'_>,
    ) -> Result<Vec<FunctionOutcome>, Diagnostic> {
        Ok(self.optimise(module, settings))
    }
}

/// Makes `function` as small as it cheaply can, for its callers to weigh.
pub(crate) fn simplify(function: &mut Function, cx: &Context) -> Changed {
    /// What a function this large costs hardly matters, and [`finish`] will number its values.
    const LARGEST_NUMBERED: usize = 250;
    let (revision, quiet) = (function.revision(), &mut Remarks::default());
    split_allocas(function, cx, quiet);
    tidy(function, cx);
    if function.all_insts().nth(LARGEST_NUMBERED).is_none()
        && number_with(function, cx, quiet, Precision::Places) == Changed::Yes
    {
        split_allocas(function, cx, quiet);
        tidy(function, cx);
    }
    if function.revision() == revision {
        return Changed::No;
    }
    function.compact(cx);
    Changed::Yes
}

fn tidy(function: &mut Function, cx: &Context) {
    simplify_instructions(function, cx, &mut Remarks::default());
    if function.next_block(function.entry()).is_some()
        || function.all_insts().any(|it| function.op(it).call_site().is_some())
    {
        simplify_cfg(function, cx, &mut Remarks::default());
    }
}

fn finish(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let (revision, quiet) = (function.revision(), &mut Remarks::default());
    let has_branches = |function: &Function| function.next_block(function.entry()).is_some();
    let has_loops =
        |function: &Function| has_branches(function) && function.loops().iter().len() > 0;
    recursion_to_loops(function, cx, remarks);
    if has_branches(function) {
        propagate_constants(function, cx, quiet);
    }
    for _ in 0..2 {
        if thread_jumps(function, cx, quiet) == Changed::No {
            break;
        }
        tidy(function, cx);
    }
    if has_loops(function) {
        // An inlined iterator leaves selects in the header, which would become phis.
        let has_select = |block| function.insts(block).any(|it| function.op(it) == Op::Select);
        if function.loops().iter().any(|it| has_select(it.header())) {
            simplify_instructions(function, cx, quiet);
            if take_decided_arms(function) == Changed::Yes {
                simplify_instructions(function, cx, quiet);
            }
        }
        if rotate_loops(function, cx, remarks) == Changed::Yes {
            tidy(function, cx);
        }
        // Once an inner loop is gone, the one around it may follow.
        for _ in 0..2 {
            let loops = function.loops().iter().len();
            unroll(function, cx, quiet, Extent::Flat);
            if function.loops().iter().len() == loops {
                break;
            }
            tidy(function, cx);
        }
    }
    split_allocas(function, cx, remarks);
    if has_loops(function) {
        hoist_invariants(function, cx, remarks);
    }
    number_values(function, cx, remarks);
    eliminate_dead_stores(function, cx, remarks);
    promote_copied_slots(function, cx);
    if has_loops(function) {
        // A loop may be small enough by now, and `osr` would hide how often it runs.
        unroll(function, cx, quiet, Extent::Flat);
        simplify_variables(function, cx, remarks);
        replace_loop_idioms(function, cx, remarks);
        if reduce_strength(function, cx, quiet) == Changed::Yes {
            eliminate_dead_code(function, cx, quiet);
        }
        unroll(function, cx, remarks, Extent::All);
    }
    simplify_instructions(function, cx, remarks);
    eliminate_dead_code(function, cx, quiet);
    if has_branches(function) {
        simplify_cfg(function, cx, remarks);
    }
    mark_tail_calls(function, cx, remarks);
    let changed = Changed::from(function.revision() != revision);
    function.compact(cx);
    changed
}
