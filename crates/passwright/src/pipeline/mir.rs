//! Runs a pipeline on Hexagon MIR.

use passwright_hexagon::{Function, Module};
use rayon::prelude::*;

use super::{PassReport, Pipeline, RunError, RunOptions};
use crate::registry::{AnyPass, Form};

impl Pipeline {
    /// Runs the passes on `module` and verifies the result. It gives what each pass did to each
    /// function, or nothing for a function that was left alone because it is `optnone`.
    pub fn run_mir(
        &self,
        module: &mut Module,
        options: RunOptions,
    ) -> Result<Vec<Option<Vec<PassReport>>>, RunError> {
        self.require(Form::Mir)?;
        let functions = module.functions_mut().par_iter_mut();
        let reports: Vec<_> =
            functions.map(|function| self.run_on_mir(function, options)).collect();
        reports.into_iter().collect()
    }

    fn run_on_mir(
        &self,
        function: &mut Function,
        options: RunOptions,
    ) -> Result<Option<Vec<PassReport>>, RunError> {
        if function.is_optnone() && !options.ignore_optnone && !self.steps.is_empty() {
            return Ok(None);
        }
        let mut reports = Vec::new();
        for step in &self.steps {
            let AnyPass::Mir(pass) = &step.pass else { unreachable!("the forms were checked") };
            let report = step.observe(options, |remarks| pass.run(function, &(), remarks));
            reports.push(report.map_err(|message| step.crash(function.name().into(), message))?);
        }
        function.verify().map_err(|diagnostic| RunError::InvalidOutput {
            pipeline: self.to_string(),
            function: function.name().into(),
            diagnostic,
        })?;
        Ok(Some(reports))
    }
}
