//! Gives a module the version of the LLVM that printed its text.

use passwright_ir::syntax::VersionEvidence;
use passwright_ir::{Context, Function, LlvmVersion, Module};

use crate::lexer::Result;
use crate::parser::Deferred;

/// What the version of a module was concluded from.
pub(crate) struct Origin {
    producer: Option<u32>,
    evidence: VersionEvidence,
    version: LlvmVersion,
}

impl Origin {
    /// Sets the version of `module`, from `evidence` and what each task of the reader saw.
    pub fn settle<'a>(
        module: &mut Module,
        evidence: VersionEvidence,
        mut tasks: impl Iterator<Item = &'a Deferred> + Clone,
    ) -> Result<Self> {
        let mut evidence = tasks.clone().fold(evidence, |all, task| all.and(task.evidence));
        evidence.is_old |= module.context().has_sized_lifetimes();
        let producer = module.producer_release();
        let version = module.oldest_version(evidence.least_version(producer));
        module.set_input_version(version);
        let origin = Self { producer, evidence, version };
        tasks.try_for_each(|task| task.check_expressions(origin.release()))?;
        Ok(origin)
    }

    /// The major number of the release, which may be older than any that we write for.
    fn release(&self) -> u32 {
        self.producer.unwrap_or(u32::MAX).min(self.version.major())
    }

    /// Whether the version would be the same if `body`, of which the reader saw `seen`, had been
    /// read with the rest.
    pub fn agrees_with(&self, body: &Function, seen: &Deferred, cx: &Context) -> bool {
        let least = |evidence: VersionEvidence| evidence.least_version(self.producer);
        (least(self.evidence)..=self.version).contains(&least(self.evidence.and(seen.evidence)))
            && seen.check_expressions(self.release()).is_ok()
            && body.check_version(cx).is_ok_and(|hints| hints.is_empty())
    }
}
