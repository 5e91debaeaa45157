//! What a run of a pipeline is told, and what it tells.

use std::collections::HashMap;
use std::time::Duration;

use passwright_core::{Changed, Diagnostic, Remark};

use super::Form;

/// How to run a [`Pipeline`](super::Pipeline).
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Collect remarks.
    pub remarks: bool,
    /// Measure each pass.
    pub time_passes: bool,
    /// Optimise functions that are marked `optnone` too.
    pub ignore_optnone: bool,
    /// Don't verify the module first, because that has just been done. The result is still verified.
    pub trust_input: bool,
}

/// What a pipeline did to one function. A run gives one for each of the module's `functions()`, in
/// their order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionReport {
    /// Names the function from one stage to the next, while others come and go.
    pub(super) id: usize,
    /// Whether the optimisations left it alone because it is `optnone`.
    pub skipped: bool,
    /// What each pass that ran on it did, in order.
    pub passes: Vec<PassReport>,
}

impl FunctionReport {
    /// The reports of `later`, each after what `earlier` says of the same function.
    pub fn join(earlier: Vec<Self>, mut later: Vec<Self>) -> Vec<Self> {
        let mut earlier: HashMap<_, _> = earlier.into_iter().map(|it| (it.id, it)).collect();
        for report in &mut later {
            if let Some(first) = earlier.remove(&report.id) {
                report.skipped |= first.skipped;
                report.passes.splice(0..0, first.passes);
            }
        }
        later
    }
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
    #[non_exhaustive]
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
    #[non_exhaustive]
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
    #[non_exhaustive]
    InvalidOutput {
        /// The passes that ran.
        pipeline: String,
        /// The name of the function.
        function: String,
        /// What the verifier said.
        diagnostic: Diagnostic,
    },
}
