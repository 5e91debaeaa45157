//! Lists of passes, and what can be done with one: parse, run, stream, check and fuzz it.

#[cfg(feature = "interp")]
mod check;
mod definition;
#[cfg(feature = "llvm")]
mod encoding;
mod form;
#[cfg(feature = "testgen")]
mod fuzz;
mod options;
mod parse;
mod registry;
mod report;
mod run;
#[cfg(feature = "llvm")]
mod stream;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use passwright_core::{self as core, Diagnostic};

#[cfg(feature = "interp")]
pub use check::{CheckRequest, Checkable};
use definition::Configured;
pub use definition::{PassDefinition, PassInfo, Precondition};
#[cfg(feature = "bitcode")]
pub use encoding::TextOrBitcode;
#[cfg(feature = "llvm")]
pub use encoding::{Encoding, OutputOptions};
pub use form::Form;
#[cfg(feature = "testgen")]
pub use fuzz::{Fuzzable, show_one_panic};
pub use options::{PassArguments, PassOption};
pub use parse::ParsePipelineError;
pub use registry::Registry;
pub use report::{FunctionReport, PassReport, RunError, RunOptions};
#[cfg(feature = "llvm")]
pub use stream::Streamed;

/// Passes with their options, in the order in which they run. Parse one from text such as
/// `mem2reg,sccp,osr<max-ivs=4>`, or with [`Registry::parse`] if it has passes of your own. It
/// displays in the same notation.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: Vec<Step>,
    /// The target of a pass that changes it.
    triple: Option<String>,
    cpu: String,
    features: String,
}

#[derive(Clone)]
struct Step {
    info: PassInfo,
    /// The name with its options.
    text: String,
    /// A [`Configured`] for the modules of the pass's form.
    pass: Arc<dyn Any + Send + Sync>,
}

impl Step {
    /// The pass, if it runs on modules of the type `M`.
    fn on<M: core::Form>(&self) -> Option<&Configured<M>> {
        self.pass.downcast_ref()
    }
}

impl Pipeline {
    /// Each pass as a pipeline of its own. Running these in turn gives the same module as running
    /// the whole, with a chance to look at it after each. [`FunctionReport::join`] joins the reports.
    pub fn split(&self) -> impl ExactSizeIterator<Item = Self> {
        self.steps.iter().map(|step| Self { steps: vec![step.clone()], ..self.clone() })
    }

    /// The passes, in order.
    pub fn passes(&self) -> impl ExactSizeIterator<Item = &PassInfo> {
        self.steps.iter().map(|step| &step.info)
    }

    /// The name of each pass, without its options.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.passes().map(|pass| pass.name)
    }

    /// Whether the module is for another target afterwards, as it is after `workgroup`.
    pub fn changes_target(&self) -> bool {
        self.passes().any(|pass| pass.changes_target)
    }

    /// Makes `triple` the target that the pipeline changes to, in place of the host.
    #[must_use]
    pub fn for_target(self, triple: &str) -> Self {
        Self { triple: Some(triple.into()), ..self }
    }

    /// Names the CPU of that target and its features, as LLVM spells them. Either may be empty.
    #[must_use]
    pub fn for_cpu(self, name: &str, features: &str) -> Self {
        Self { cpu: name.into(), features: features.into(), ..self }
    }

    /// The form of the first pass, or LLVM IR if there is none.
    pub fn form(&self) -> Form {
        self.passes().next().map_or(Form::Llvm, |pass| pass.form)
    }

    /// An error unless every pass runs on code of the form `given`.
    pub fn require(&self, given: Form) -> Result<(), RunError> {
        match self.passes().find(|pass| pass.form != given) {
            Some(pass) => Err(RunError::WrongForm { pass: pass.name, needs: pass.form, given }),
            None => Ok(()),
        }
    }

    /// An error unless `module` meets the [`Precondition`] of each pass of its form.
    pub fn validate<M: core::Form>(&self, module: &M) -> Result<(), Diagnostic> {
        self.preconditions().try_for_each(|precondition| precondition.validate(module))
    }

    /// What a user should be told when the pipeline runs on `module`.
    pub fn warnings<M: core::Form>(&self, module: &M) -> Vec<String> {
        self.preconditions().filter_map(|precondition| precondition.warning(module)).collect()
    }

    /// The number and the bytes of each parameter of `function`, which is in `module`, whose value
    /// a pass relies on.
    pub fn fixed_params<M: core::Form>(
        &self,
        module: &M,
        function: &M::Function,
    ) -> Vec<(usize, Vec<u8>)> {
        self.preconditions::<M>()
            .flat_map(|it| it.fixed_params(function, module.shared()))
            .collect()
    }

    fn preconditions<M: core::Form>(&self) -> impl Iterator<Item = &dyn Precondition<M>> {
        self.steps.iter().filter_map(|step| step.on::<M>()?.precondition.as_deref())
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spelling(&self.steps))
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipeline({self})")
    }
}

fn spelling(steps: &[Step]) -> String {
    steps.iter().map(|step| &step.text[..]).collect::<Vec<_>>().join(",")
}
