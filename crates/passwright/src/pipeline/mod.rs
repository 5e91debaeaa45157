//! Runs a list of passes on a module of any form.
//!
//! Each function is taken through all the passes and verified in one go, while it is in the cache.
//! Functions run in parallel, on rayon's current pool.

#[cfg(feature = "ir")]
mod llvm;
#[cfg(feature = "hexagon")]
mod mir;
mod parse;
#[cfg(feature = "ptx")]
mod ptx;
mod report;
#[cfg(feature = "ir")]
mod stages;
#[cfg(feature = "llvm")]
mod stream;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use passwright_core::{Changed, Diagnostic, Pass, Remarks, panic_message};

pub use parse::ParsePipelineError;
pub use report::{FunctionReport, PassReport, RunError, RunOptions};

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

/// A function of some form.
trait Subject: Sized {
    /// What the functions of a module share.
    type Shared;

    /// `pass`, if it takes one such function at a time.
    fn pass(pass: &AnyPass) -> Option<&dyn Pass<Self, Self::Shared>>;
    fn name(&self, shared: &Self::Shared) -> String;
    fn is_optnone(&self, shared: &Self::Shared) -> bool;
    fn verify(&self, shared: &Self::Shared) -> Result<(), Diagnostic>;

    /// A number that every edit changes, where the form keeps one.
    fn revision(&self) -> Option<u64> {
        None
    }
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
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub fn require(&self, given: Form) -> Result<(), RunError> {
        match self.steps.iter().map(|step| step.info).find(|info| info.form != given) {
            Some(info) => Err(RunError::WrongForm { pass: info.name, needs: info.form, given }),
            None => Ok(()),
        }
    }

    /// Runs the passes on a valid function, and verifies what they make of it.
    fn transform<F: Subject>(
        &self,
        id: usize,
        function: &mut F,
        shared: &F::Shared,
        options: RunOptions,
    ) -> Result<FunctionReport, RunError> {
        let verified = function.revision();
        let skipped = self.steps.iter().any(|step| !step.info.is_lowering)
            && !options.ignore_optnone
            && function.is_optnone(shared);
        let mut passes = Vec::with_capacity(self.steps.len());
        for step in self.steps.iter().filter(|step| !skipped || step.info.is_lowering) {
            let pass = F::pass(&step.pass).expect("the forms were checked, and stages split");
            let report = step.observe(options, |remarks| pass.run(function, shared, remarks));
            passes.push(report.map_err(|message| step.crash(function.name(shared), message))?);
        }
        // A faulty pass may not admit to a change.
        if !passes.is_empty() && (verified.is_none() || function.revision() != verified) {
            function.verify(shared).map_err(|diagnostic| RunError::InvalidOutput {
                pipeline: self.to_string(),
                function: function.name(shared),
                diagnostic,
            })?;
        }
        Ok(FunctionReport { id, skipped, passes })
    }
}

impl Step {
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
        let changed = outcome.map_err(|panic| panic_message(&*panic))?;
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
