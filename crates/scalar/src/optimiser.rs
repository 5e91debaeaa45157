//! `default<O1>`: all the passes, in an order that does the work of LLVM's `-O1`.
//!
//! 1. `globaldce`, so that no time goes into code that nothing uses.
//! 2. Each function is [cleaned up](clean_up).
//! 3. From callees to callers, each inlines its cheap calls, is [simplified](simplify) again, and
//!    gets its `function-attrs`.
//! 4. `globaldce` removes what was inlined everywhere.
//! 5. What is left is [finished](finish). The costly passes run only here, and once.

use passwright_core::{Changed, Diagnostic, FunctionOutcome, ModulePass, PassSettings, Remarks};
use passwright_ir::{Attr, Context, Function, Module};

use crate::inline::{BottomUp, in_parallel};
use crate::{
    eliminate_dead_code, eliminate_dead_stores, hoist_invariants, number_values,
    propagate_constants, rotate_loops, simplify_cfg, simplify_instructions, split_allocas,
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

/// Makes a function as a front end gives it small enough to be judged for inlining.
pub(crate) fn clean_up(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    simplify(function, cx, remarks)
}

/// Takes up what inlining has exposed. What it leaves, [`finish`] will report.
pub(crate) fn simplify(function: &mut Function, cx: &Context, _: &mut Remarks) -> Changed {
    let (revision, quiet) = (function.revision(), &mut Remarks::default());
    split_allocas(function, cx, quiet);
    simplify_instructions(function, cx, quiet);
    simplify_cfg(function, cx, quiet);
    if number_values(function, cx, quiet) == Changed::Yes {
        split_allocas(function, cx, quiet);
    }
    if simplify_instructions(function, cx, quiet) == Changed::Yes {
        simplify_cfg(function, cx, quiet);
    }
    if function.revision() == revision {
        return Changed::No;
    }
    function.compact(cx);
    Changed::Yes
}

fn finish(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let revision = function.revision();
    let quiet = &mut Remarks::default();
    split_allocas(function, cx, remarks);
    propagate_constants(function, cx, quiet);
    if rotate_loops(function, cx, remarks) == Changed::Yes {
        simplify_instructions(function, cx, quiet);
        simplify_cfg(function, cx, quiet);
    }
    hoist_invariants(function, cx, remarks);
    number_values(function, cx, remarks);
    eliminate_dead_stores(function, cx, remarks);
    simplify_instructions(function, cx, remarks);
    eliminate_dead_code(function, cx, quiet);
    simplify_cfg(function, cx, remarks);
    Changed::from(function.revision() != revision)
}
