//! Runs a pipeline on a module of any form.
//!
//! Each function is taken through a whole row of function passes and verified in one go, while it
//! is in the cache. Functions run in parallel, on rayon's current pool. A module pass ends one such
//! stage, and the next begins after it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use passwright_core::{self as core, ModulePass, Pass, PassSettings, Remarks, panic_message};
use rayon::prelude::*;

use super::definition::Scope;
use super::{Form, FunctionReport, PassReport, Pipeline, RunError, RunOptions, Step, spelling};

/// What an error calls the function, if the fault is in a module pass.
const WHOLE: &str = "(the module)";
/// Of up to this many functions the largest start first, as one that came last would keep all other
/// threads waiting.
const MANY_FUNCTIONS: usize = 256;

impl Pipeline {
    /// Verifies `module`, runs the passes and verifies the result.
    ///
    /// # Errors
    /// If a pass is for another form, or its precondition doesn't hold, nothing has changed. After
    /// any other error, the module may be half rewritten.
    pub fn run<M: core::Form>(
        &self,
        module: &mut M,
        options: RunOptions,
    ) -> Result<Vec<FunctionReport>, RunError> {
        self.require(Form::of::<M>())?;
        if !options.trust_input {
            module.verify_globals().map_err(RunError::InvalidInput)?;
        }
        self.validate(module).map_err(RunError::Refused)?;

        // The first stage verifies the bodies, even if it has no pass.
        let is_local = |step: &Step| step.function_pass::<M>().is_some();
        let (first, rest) =
            self.steps.split_at(self.steps.iter().take_while(|it| is_local(it)).count());
        let mut reports = run_on_functions(first, module, options)?;
        let options = RunOptions { trust_input: true, ..options };
        for steps in rest.chunk_by(|a, b| is_local(a) && is_local(b)) {
            let more = match steps[0].on::<M>().map(|pass| &pass.scope) {
                Some(Scope::Module(pass)) => {
                    self.run_on_module(&steps[0], &**pass, module, options)
                }
                _ => run_on_functions(steps, module, options),
            };
            reports = FunctionReport::join(reports, more?);
        }
        Ok(reports)
    }

    fn run_on_module<M: core::Form>(
        &self,
        step: &Step,
        pass: &dyn ModulePass<M>,
        module: &mut M,
        options: RunOptions,
    ) -> Result<Vec<FunctionReport>, RunError> {
        let mut settings = PassSettings::default();
        settings.ignore_optnone = options.ignore_optnone;
        settings.skip_remarks = !options.remarks;
        settings.triple = self.triple.as_deref();
        (settings.cpu, settings.features) = (&self.cpu, &self.features);
        let (outcomes, mut time) = observe(options, || pass.run_on_module(module, &settings))
            .map_err(|message| step.crash(WHOLE.into(), message))?;
        let outcomes = outcomes.map_err(RunError::Refused)?.into_iter();
        let mut outcomes: HashMap<_, _> = outcomes.map(|it| (it.function, it)).collect();

        let shared = module.shared();
        let invalid = |function, diagnostic| RunError::InvalidOutput {
            pipeline: step.text.clone(),
            function,
            diagnostic,
        };
        module.verify_globals().map_err(|fault| invalid(WHOLE.into(), fault))?;
        let fault = module.functions().par_iter().find_map_first(|function| {
            let fault = M::verify_function(function, shared).err()?;
            Some(invalid(M::function_name(function, shared), fault))
        });
        fault.map_or(Ok(()), Err)?;

        let report = |(place, function)| {
            let id = M::function_id(function, place);
            let skipped = !step.info.is_lowering
                && !options.ignore_optnone
                && M::is_optnone(function, shared);
            let own = outcomes.remove(&id).filter(|_| !skipped).map(|mut outcome| PassReport {
                pass: step.info.name,
                changed: outcome.changed,
                remarks: if options.remarks { outcome.remarks.take() } else { Vec::new() },
                // The time is that of the whole pass, and counts once.
                time: std::mem::take(&mut time),
            });
            FunctionReport { id, skipped, passes: own.into_iter().collect() }
        };
        Ok(module.functions().iter().enumerate().map(report).collect())
    }
}

fn run_on_functions<M: core::Form>(
    steps: &[Step],
    module: &mut M,
    options: RunOptions,
) -> Result<Vec<FunctionReport>, RunError> {
    let (functions, shared) = module.functions_mut();
    let run = |(place, function)| run_on_function::<M>(steps, function, place, shared, options);
    if functions.len() > MANY_FUNCTIONS {
        // Functions differ too much in size for rayon's even split.
        let batch = (functions.len() / 128).min(16);
        let functions = functions.par_iter_mut().with_max_len(batch).enumerate();
        return functions.map(run).collect::<Vec<_>>().into_iter().collect();
    }
    let mut jobs: Vec<_> = functions.iter_mut().enumerate().collect();
    jobs.sort_by_cached_key(|(_, function)| Reverse(M::instruction_count(function)));
    let mut reports: Vec<_> = jobs.into_iter().par_bridge().map(|job| (job.0, run(job))).collect();
    reports.sort_by_key(|&(place, _)| place);
    reports.into_iter().map(|(_, report)| report).collect()
}

/// Verifies `function`, runs `steps` on it, and verifies what they make of it.
pub(super) fn run_on_function<M: core::Form>(
    steps: &[Step],
    function: &mut M::Function,
    place: usize,
    shared: &M::Shared,
    options: RunOptions,
) -> Result<FunctionReport, RunError> {
    if !options.trust_input {
        M::verify_function(function, shared).map_err(RunError::InvalidInput)?;
    }
    let verified = M::revision(function);
    let skipped = steps.iter().any(|step| !step.info.is_lowering)
        && !options.ignore_optnone
        && M::is_optnone(function, shared);
    let mut passes = Vec::with_capacity(steps.len());
    for step in steps.iter().filter(|step| !skipped || step.info.is_lowering) {
        let pass = step.function_pass::<M>().expect("a stage has function passes of one form");
        let mut remarks = if options.remarks { Remarks::enabled() } else { Remarks::default() };
        let (changed, time) = observe(options, || pass.run(function, shared, &mut remarks))
            .map_err(|message| step.crash(M::function_name(function, shared), message))?;
        passes.push(PassReport { pass: step.info.name, changed, remarks: remarks.take(), time });
    }
    // A faulty pass may not admit to a change.
    if !passes.is_empty() && (verified.is_none() || M::revision(function) != verified) {
        M::verify_function(function, shared).map_err(|diagnostic| RunError::InvalidOutput {
            pipeline: spelling(steps),
            function: M::function_name(function, shared),
            diagnostic,
        })?;
    }
    Ok(FunctionReport { id: M::function_id(function, place), skipped, passes })
}

/// What `run` gives and how long it takes, or the message of its panic.
fn observe<T>(options: RunOptions, run: impl FnOnce() -> T) -> Result<(T, Duration), String> {
    let start = options.time_passes.then(Instant::now);
    let result = catch_unwind(AssertUnwindSafe(run)).map_err(|panic| panic_message(&*panic))?;
    Ok((result, start.map(|start| start.elapsed()).unwrap_or_default()))
}

impl Step {
    /// The pass, if it takes one function of an `M` at a time.
    pub(super) fn function_pass<M: core::Form>(&self) -> Option<&dyn Pass<M::Function, M::Shared>> {
        match &self.on::<M>()?.scope {
            Scope::Function(pass) => Some(&**pass),
            Scope::Module(_) => None,
        }
    }

    fn crash(&self, function: String, message: String) -> RunError {
        RunError::Crash { pass: self.text.clone(), function, message }
    }
}
