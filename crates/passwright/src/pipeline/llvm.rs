//! Runs a pipeline on LLVM IR.

use passwright_core::{Diagnostic, Pass};
use passwright_ir::{Attr, Context, Function, Module, verify_function, verify_globals};
use rayon::prelude::*;

use super::{FunctionReport, Pipeline, RunError, RunOptions, Subject};
use crate::registry::{AnyPass, Form};

impl Pipeline {
    /// Verifies `module`, runs the passes and verifies the result. After an error, the module may be
    /// half rewritten.
    pub fn run(
        &self,
        module: &mut Module,
        options: RunOptions,
    ) -> Result<Vec<FunctionReport>, RunError> {
        self.require(Form::Llvm)?;
        verify_globals(module).map_err(RunError::InvalidInput)?;
        if self.steps.iter().any(|step| matches!(step.pass, AnyPass::Module(_))) {
            return self.run_in_stages(module, options);
        }
        self.run_on_functions(module, options)
    }

    pub(super) fn run_on_functions(
        &self,
        module: &mut Module,
        options: RunOptions,
    ) -> Result<Vec<FunctionReport>, RunError> {
        let (functions, cx) = module.functions_mut();
        // Functions differ too much in size for rayon's even split.
        let functions = functions.par_iter_mut().with_max_len(16);
        let reports: Vec<_> =
            functions.map(|function| self.run_on(function, cx, options)).collect();
        reports.into_iter().collect()
    }

    pub(super) fn run_on(
        &self,
        function: &mut Function,
        cx: &Context,
        options: RunOptions,
    ) -> Result<FunctionReport, RunError> {
        verify_function(function, cx).map_err(RunError::InvalidInput)?;
        self.transform(function.global().index(), function, cx, options)
    }
}

impl Subject for Function {
    type Shared = Context;

    fn pass(pass: &AnyPass) -> Option<&dyn Pass<Self, Context>> {
        if let AnyPass::Llvm(pass) = pass { Some(&**pass) } else { None }
    }

    fn name(&self, cx: &Context) -> String {
        cx.display_global(self.global())
    }

    fn is_optnone(&self, cx: &Context) -> bool {
        cx.function_has(self.global(), Attr::OptNone)
    }

    fn verify(&self, cx: &Context) -> Result<(), Diagnostic> {
        verify_function(self, cx)
    }

    fn revision(&self) -> Option<u64> {
        Some(self.revision())
    }
}

#[cfg(all(test, feature = "llvm"))]
mod tests {
    use std::sync::Arc;

    use passwright_core::{Changed, Remarks};

    use super::*;
    use crate::PassInfo;
    use crate::pipeline::Step;

    fn fault_of(pass: fn(&mut Function, &Context, &mut Remarks) -> Changed) -> String {
        static INFO: PassInfo = PassInfo::new("broken", "", &[], |_| unreachable!());
        let steps =
            vec![Step { info: &INFO, text: "broken".into(), pass: AnyPass::Llvm(Arc::new(pass)) }];
        let text = b"define void @f() { ret void }\ndefine void @g() { ret void }";
        let mut module = passwright_llvm::read(text).unwrap();
        Pipeline { steps, triple: None }
            .run(&mut module, RunOptions::default())
            .unwrap_err()
            .to_string()
    }

    #[test]
    fn a_crash_names_the_pass_and_the_first_function() {
        assert_eq!(fault_of(|_, _, _| panic!("oops")), "`broken` crashed in @f: oops");
    }

    #[test]
    fn the_result_is_verified_even_if_the_pass_admits_no_change() {
        let fault = fault_of(|function, _, _| {
            function.add_block();
            Changed::No
        });
        assert!(fault.starts_with("`broken` left @f invalid: "), "{fault}");
    }
}
