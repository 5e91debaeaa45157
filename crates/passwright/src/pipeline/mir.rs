//! Runs a pipeline on Hexagon MIR.

use passwright_core::{Diagnostic, Pass};
use passwright_hexagon::{Function, Module};
use rayon::prelude::*;

use super::{FunctionReport, Pipeline, RunError, RunOptions, Subject};
use crate::registry::{AnyPass, Form};

impl Pipeline {
    /// Runs the passes on `module` and verifies the result.
    pub fn run_mir(
        &self,
        module: &mut Module,
        options: RunOptions,
    ) -> Result<Vec<FunctionReport>, RunError> {
        self.require(Form::Mir)?;
        let functions = module.functions_mut().par_iter_mut().enumerate();
        let reports: Vec<_> =
            functions.map(|(id, function)| self.transform(id, function, &(), options)).collect();
        reports.into_iter().collect()
    }
}

impl Subject for Function {
    type Shared = ();

    fn pass(pass: &AnyPass) -> Option<&dyn Pass<Self, ()>> {
        match pass {
            AnyPass::Mir(pass) => Some(&**pass),
            _ => None,
        }
    }

    fn name(&self, (): &()) -> String {
        self.name().into()
    }

    fn is_optnone(&self, (): &()) -> bool {
        self.is_optnone()
    }

    fn verify(&self, (): &()) -> Result<(), Diagnostic> {
        self.verify()
    }
}
