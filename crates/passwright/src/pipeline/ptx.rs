//! Runs a pipeline on PTX.

use passwright_core::{Diagnostic, Pass};
use passwright_ptx::{Context, Function, Module, Specialize};
use rayon::prelude::*;

use super::{FunctionReport, Pipeline, RunError, RunOptions, Subject};
use crate::registry::{AnyPass, Form};

impl Pipeline {
    /// Runs the passes on `module` and verifies the result. If the options of `specialize` don't
    /// fit the module, nothing has changed.
    pub fn run_ptx(
        &self,
        module: &mut Module,
        options: RunOptions,
    ) -> Result<Vec<FunctionReport>, RunError> {
        self.require(Form::Ptx)?;
        self.specializations()
            .try_for_each(|pass| pass.validate(module))
            .map_err(RunError::InvalidInput)?;
        let (functions, cx) = module.functions_mut();
        let functions = functions.par_iter_mut().with_max_len(1).enumerate();
        let reports: Vec<_> =
            functions.map(|(id, function)| self.transform(id, function, cx, options)).collect();
        reports.into_iter().collect()
    }

    /// The passes that make a kernel right only for some launches.
    #[doc(hidden)]
    pub fn specializations(&self) -> impl Iterator<Item = &Specialize> {
        self.steps.iter().filter_map(|step| match &step.pass {
            AnyPass::Specialize(pass) => Some(pass),
            _ => None,
        })
    }

    /// The number and the bytes of each parameter of `function` that the passes fix.
    #[doc(hidden)]
    pub fn fixed_params(&self, function: &Function, cx: &Context) -> Vec<(usize, Vec<u8>)> {
        self.specializations().flat_map(|pass| pass.fixed_params(function, cx)).collect()
    }
}

impl Subject for Function {
    type Shared = Context;

    fn pass(pass: &AnyPass) -> Option<&dyn Pass<Self, Context>> {
        match pass {
            AnyPass::Ptx(pass) => Some(&**pass),
            AnyPass::Specialize(pass) => Some(pass),
            _ => None,
        }
    }

    fn name(&self, _: &Context) -> String {
        self.name().into()
    }

    fn is_optnone(&self, _: &Context) -> bool {
        false
    }

    fn verify(&self, _: &Context) -> Result<(), Diagnostic> {
        self.verify()
    }
}
