//! Runs a pipeline on PTX.

use passwright_core::{Changed, Pass};
use passwright_ptx::{Context, Function, Module, Specialize};
use rayon::prelude::*;

use super::{PassReport, Pipeline, RunError, RunOptions};
use crate::registry::{AnyPass, Form};

impl Pipeline {
    /// Runs the passes on `module` and verifies the result. It gives what each pass did to each
    /// function. If the options of `specialize` don't fit the module, nothing has changed.
    pub fn run_ptx(
        &self,
        module: &mut Module,
        options: RunOptions,
    ) -> Result<Vec<Vec<PassReport>>, RunError> {
        self.require(Form::Ptx)?;
        self.specializations()
            .try_for_each(|pass| pass.validate(module))
            .map_err(RunError::InvalidInput)?;
        let (functions, cx) = module.functions_mut();
        let functions = functions.par_iter_mut().with_max_len(1);
        let reports: Vec<_> =
            functions.map(|function| self.run_on_ptx(function, cx, options)).collect();
        reports.into_iter().collect()
    }

    /// The passes that make a kernel right only for some launches.
    pub fn specializations(&self) -> impl Iterator<Item = &Specialize> {
        self.steps.iter().filter_map(|step| match &step.pass {
            AnyPass::Specialize(pass) => Some(pass),
            _ => None,
        })
    }

    /// The number and the bytes of each parameter of `function` that the passes fix.
    pub fn fixed_params(&self, function: &Function) -> Vec<(usize, Vec<u8>)> {
        self.specializations().flat_map(|pass| pass.fixed_params(function)).collect()
    }

    fn run_on_ptx(
        &self,
        function: &mut Function,
        cx: &Context,
        options: RunOptions,
    ) -> Result<Vec<PassReport>, RunError> {
        let mut reports = Vec::new();
        for step in &self.steps {
            let pass: &dyn Pass<Function, Context> = match &step.pass {
                AnyPass::Ptx(pass) => &**pass,
                AnyPass::Specialize(pass) => pass,
                _ => unreachable!("the forms were checked"),
            };
            let report = step.observe(options, |remarks| pass.run(function, cx, remarks));
            reports.push(report.map_err(|message| step.crash(function.name().into(), message))?);
        }
        if reports.iter().any(|report| report.changed == Changed::Yes) {
            function.verify().map_err(|diagnostic| RunError::InvalidOutput {
                pipeline: self.to_string(),
                function: function.name().into(),
                diagnostic,
            })?;
        }
        Ok(reports)
    }
}
