//! Runs a pipeline that has passes over the whole module. Each ends one stage and starts the next.

use std::collections::HashMap;
use std::time::Duration;

use passwright_core::Changed;
use passwright_ir::{Attr, Module, verify};

use super::{FunctionReport, PassReport, Pipeline, RunError, RunOptions, Step};
use crate::registry::{AnyPass, ModulePass, Setting};

impl Pipeline {
    pub(super) fn run_in_stages(
        &self,
        module: &mut Module,
        options: RunOptions,
    ) -> Result<Vec<FunctionReport>, RunError> {
        let is_local = |step: &Step| !matches!(step.pass, AnyPass::Module(_));
        let mut reports = Self::default().run_on_functions(module, options)?;
        for steps in self.steps.chunk_by(|a, b| is_local(a) && is_local(b)) {
            let more = match &steps[0].pass {
                AnyPass::Module(pass) => self.run_on_module(&steps[0], &**pass, module, options),
                _ => Self { steps: steps.to_vec(), triple: None }.run_on_functions(module, options),
            };
            reports = FunctionReport::join(reports, more?);
        }
        Ok(reports)
    }

    fn run_on_module(
        &self,
        step: &Step,
        pass: &ModulePass,
        module: &mut Module,
        options: RunOptions,
    ) -> Result<Vec<FunctionReport>, RunError> {
        const WHOLE: &str = "(the module)";
        let setting =
            Setting { ignore_optnone: options.ignore_optnone, triple: self.triple.as_deref() };
        let mut outcome = Ok(Vec::new());
        let whole = step.observe(options, |_| {
            outcome = pass(module, setting);
            Changed::Yes
        });
        let mut time = whole.map_err(|message| step.crash(WHOLE.into(), message))?.time;
        let outcome = outcome.map_err(RunError::Refused)?.into_iter();
        let mut done: HashMap<_, _> =
            outcome.map(|(it, changed, remarks)| (it, (changed, remarks))).collect();
        verify(module).map_err(|diagnostic| RunError::InvalidOutput {
            pipeline: step.text.clone(),
            function: WHOLE.into(),
            diagnostic,
        })?;

        let report = |function: &passwright_ir::Function| {
            let function = function.global();
            let skipped = !step.info.is_lowering
                && !options.ignore_optnone
                && module.context().function_has(function, Attr::OptNone);
            let own = done.remove(&function).filter(|_| !skipped).map(|(changed, mut remarks)| {
                let remarks = if options.remarks { remarks.take() } else { Vec::new() };
                // The time is that of the whole pass, and counts once.
                let time = std::mem::replace(&mut time, Duration::ZERO);
                PassReport { pass: step.info.name, changed, remarks, time }
            });
            FunctionReport { id: function.index(), skipped, passes: own.into_iter().collect() }
        };
        Ok(module.functions().iter().map(report).collect())
    }
}
