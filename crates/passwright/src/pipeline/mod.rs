//! Runs a list of passes on a module.
//!
//! Each function is verified, taken through all the passes and verified again in one go, while it is
//! in the cache. Functions run in parallel, on rayon's current pool. A pass over the whole module
//! ends one such stage and starts the next.

#[cfg(feature = "hexagon")]
mod mir;
mod parse;
#[cfg(feature = "ptx")]
mod ptx;
mod stages;
#[cfg(feature = "llvm")]
mod stream;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use passwright_core::{Changed, Diagnostic, Remark, Remarks};
use passwright_ir::{Attr, Context, Function, Global, Module, verify_function, verify_globals};
use rayon::prelude::*;

pub use parse::ParsePipelineError;

use crate::registry::{AnyPass, Form, PassInfo, WORKGROUP};

/// Passes with their options, in the order in which they run. Parse one from text such as
/// `mem2reg,sccp,osr<max-ivs=4>`; it displays in the same notation.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: Vec<Step>,
    /// The target of `workgroup`.
    triple: Option<String>,
}

#[derive(Clone)]
struct Step {
    info: &'static PassInfo,
    /// The name with its options.
    text: String,
    pass: AnyPass,
}

/// How to run a [`Pipeline`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Collect remarks.
    pub remarks: bool,
    /// Measure each pass.
    pub time_passes: bool,
    /// Optimise functions that are marked `optnone` too.
    pub ignore_optnone: bool,
}

/// What a pipeline did to one defined function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionReport {
    /// The function.
    pub function: Global,
    /// Whether the optimisations left it alone because it is `optnone`.
    pub skipped: bool,
    /// What each pass that ran on it did, in order.
    pub passes: Vec<PassReport>,
}

/// What one pass did to one function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassReport {
    /// The name of the pass.
    pub pass: &'static str,
    /// Whether it edited the function.
    pub changed: Changed,
    /// Its remarks, if they were asked for.
    pub remarks: Vec<Remark>,
    /// How long it took, or zero if that wasn't asked for.
    pub time: Duration,
}

/// Why a pipeline stopped. Of several faults, this is the first in the order of the functions.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The module was not valid to begin with.
    #[error(transparent)]
    InvalidInput(Diagnostic),
    /// A pass can't do its job on this module.
    #[error(transparent)]
    Refused(Diagnostic),
    /// A pass is for another form of code.
    #[error("`{pass}` runs on {needs}, not on {given}")]
    WrongForm {
        /// The name of the pass.
        pass: &'static str,
        /// Its form.
        needs: Form,
        /// The module's form.
        given: Form,
    },
    /// A pass panicked.
    #[error("`{pass}` crashed in @{function}: {message}")]
    Crash {
        /// The pass, with its options.
        pass: String,
        /// The name of the function.
        function: String,
        /// What the panic said.
        message: String,
    },
    /// The passes made a function that doesn't verify.
    #[error("`{pipeline}` left @{function} invalid: {diagnostic}")]
    InvalidOutput {
        /// The passes that ran.
        pipeline: String,
        /// The name of the function.
        function: String,
        /// What the verifier said.
        diagnostic: Diagnostic,
    },
}

impl Pipeline {
    /// Each pass as a pipeline of its own. Running these in turn gives the same module as running
    /// the whole, with a chance to look at it after each.
    pub fn split(&self) -> impl ExactSizeIterator<Item = Self> {
        self.steps
            .iter()
            .map(|step| Self { steps: vec![step.clone()], triple: self.triple.clone() })
    }

    /// Whether the module is for another target afterwards, as it is after `workgroup`.
    pub fn changes_target(&self) -> bool {
        self.names().any(|name| name == WORKGROUP)
    }

    /// Makes `triple` the target that the pipeline changes to, in place of the host.
    #[must_use]
    pub fn for_target(self, triple: &str) -> Self {
        Self { triple: Some(triple.into()), ..self }
    }

    /// The name of each pass, without its options.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.steps.iter().map(|step| step.info.name)
    }

    /// The form of the first pass, or LLVM IR if there is none.
    pub fn form(&self) -> Form {
        self.steps.first().map_or(Form::Llvm, |step| step.info.form)
    }

    /// Whether every pass runs on code of the form `given`.
    pub fn require(&self, given: Form) -> Result<(), RunError> {
        match self.steps.iter().map(|step| step.info).find(|info| info.form != given) {
            Some(info) => Err(RunError::WrongForm { pass: info.name, needs: info.form, given }),
            None => Ok(()),
        }
    }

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

    fn run_on_functions(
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

    fn run_on(
        &self,
        function: &mut Function,
        cx: &Context,
        options: RunOptions,
    ) -> Result<FunctionReport, RunError> {
        verify_function(function, cx).map_err(RunError::InvalidInput)?;
        let (global, verified) = (function.global(), function.revision());
        let skipped = self.steps.iter().any(|step| !step.info.is_lowering)
            && !options.ignore_optnone
            && cx.function_has(global, Attr::OptNone);
        let steps = self.steps.iter().filter(|step| !skipped || step.info.is_lowering);
        let passes = steps.map(|step| step.run(function, cx, options)).collect::<Result<_, _>>()?;
        if function.revision() != verified {
            verify_function(function, cx).map_err(|diagnostic| RunError::InvalidOutput {
                pipeline: self.to_string(),
                function: cx.display_global(global),
                diagnostic,
            })?;
        }
        Ok(FunctionReport { function: global, skipped, passes })
    }
}

impl Step {
    fn run(
        &self,
        function: &mut Function,
        cx: &Context,
        options: RunOptions,
    ) -> Result<PassReport, RunError> {
        let report = match &self.pass {
            AnyPass::Llvm(pass) => self.observe(options, |remarks| pass.run(function, cx, remarks)),
            _ => unreachable!("the forms were checked, and a module pass is a stage of its own"),
        };
        report.map_err(|message| self.crash(cx.display_global(function.global()), message))
    }

    fn crash(&self, function: String, message: String) -> RunError {
        RunError::Crash { pass: self.text.clone(), function, message }
    }

    /// What `run` did, or the message of its panic.
    fn observe(
        &self,
        options: RunOptions,
        run: impl FnOnce(&mut Remarks) -> Changed,
    ) -> Result<PassReport, String> {
        let mut remarks = if options.remarks { Remarks::enabled() } else { Remarks::default() };
        let start = options.time_passes.then(Instant::now);
        let outcome = catch_unwind(AssertUnwindSafe(|| run(&mut remarks)));
        let time = start.map(|start| start.elapsed()).unwrap_or_default();
        let changed = outcome.map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned()
        })?;
        Ok(PassReport { pass: self.info.name, changed, remarks: remarks.take(), time })
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.steps.iter().map(|step| &step.text[..]).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipeline({self})")
    }
}

#[cfg(all(test, feature = "llvm"))]
mod tests {
    use std::sync::Arc;

    use super::*;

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
