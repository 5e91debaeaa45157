//! How long a check goes on.

use super::evidence::Evidence;

/// The most inputs and the most work that a check may take. There is a second, larger allowance for
/// as long as too few runs have gone through changed code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    usual: Allowance,
    extended: Allowance,
    /// The runs through changed code that end the extension.
    enough: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Allowance {
    inputs: u32,
    work: u64,
}

impl Budget {
    /// At most this many inputs, whatever they cost.
    pub fn inputs(inputs: u32) -> Self {
        let usual = Allowance { inputs, work: u64::MAX };
        Self { usual, extended: usual, enough: 0 }
    }

    /// Starts no more trials once they have together cost more than `work`.
    #[must_use]
    pub fn work(self, work: u64) -> Self {
        Self { usual: Allowance { work, ..self.usual }, ..self }
    }

    /// Allows `inputs` and `work` instead, until `runs` matching runs have gone through changed code.
    #[must_use]
    pub fn extended_until(self, runs: u32, inputs: u32, work: u64) -> Self {
        Self { extended: Allowance { inputs, work }, enough: runs, ..self }
    }

    pub(super) fn allows(&self, so_far: &Evidence, is_shallow: bool) -> bool {
        let is_extended = is_shallow || so_far.runs_through_changes() < self.enough;
        let allowance = if is_extended && self.enough > 0 { self.extended } else { self.usual };
        so_far.inputs() < allowance.inputs && so_far.work() <= allowance.work
    }
}
