//! Translation validation by testing: the part that is the same for every form of code.
//!
//! # The problem
//!
//! A transform is right if its result *refines* the original: on every input for which the original
//! is defined, the replacement does something that the original might have done. It may be more
//! defined, and it may settle a choice that the original left open, but it may do nothing new. We
//! can't try every input, so a check is a search for one on which that fails.
//!
//! # The idea
//!
//! A form of code implements [`Trials`]. A *trial* makes up one input, runs both versions on it, and
//! says what that showed, as an [`Outcome`]. [`run`] asks for trials until one differs or the
//! [`Budget`] is spent, gathers the [`Evidence`], and turns it into a [`Verdict`]. Only the trials
//! know what an input is, or what counts as doing the same.
//!
//! | Form | An input | What is compared |
//! |---|---|---|
//! | SSA functions | Arguments, memory and the effects of callees, each made up when it is first read | Calls, volatile accesses, the result and memory |
//! | PTX | A launch, on memory that is made up when it is first read | Global memory, printed text and faults |
//! | Hexagon MIR | The registers on entry to each changed block | Stores, calls, jumps and live registers |
//! | Work-group functions | A launch, and its buffers | The buffers and printed text |
//!
//! # The invariant
//!
//! **`differs` is only said of an input that proves it, and `agrees` only if changed code ran.** So a
//! trial that can't be sure must say so, and the rules are, in order:
//!
//! 1. One [`Outcome::Differs`] decides.
//! 2. One [`Outcome::Unjudged`] or [`Outcome::Unsupported`] makes the check inconclusive, since some
//!    path was not understood.
//! 3. So do [`Outcome::Unclear`] ones, if there is more than one for each 32 matching runs through
//!    changed code. Right rewrites have a few of these, where the original had a choice.
//! 4. Otherwise the versions agree if a matching run went through changed code.
//! 5. If none did, the reason says how far the runs came.
//!
//! Agreement is evidence and no proof. The [`Report`] says how much there is: the number of runs, the
//! share of each version's blocks that they entered, and the changed blocks that they missed.
//!
//! # Example
//!
//! A form whose functions are Rust's, and a rewrite that is wrong for negative odd numbers:
//!
//! ```
//! use passwright_interp::check::{Blocks, Budget, Evidence, Outcome, Trial, Trials, run};
//! use passwright_interp::{Counterexample, Verdict};
//!
//! struct Halves;
//!
//! impl Trials for Halves {
//!     fn blocks(&self) -> Blocks {
//!         Blocks::new([1, 1], [0])
//!     }
//!
//!     fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial> {
//!         let x = 3 - so_far.inputs() as i32;
//!         let outcome = match (x / 2, x >> 1) {
//!             (old, new) if old == new => {
//!                 Outcome::Matched { blocks: [vec![0], vec![0]], ran_changes: true }
//!             }
//!             (old, new) => Outcome::Differs(Counterexample::new(
//!                 vec![format!("x = {x}")],
//!                 format!("gives {old}"),
//!                 format!("gives {new}"),
//!             )),
//!         };
//!         Some(Trial { outcome, work: 1 })
//!     }
//! }
//!
//! assert_eq!(run(&mut Halves, Budget::inputs(4)).verdict, Verdict::Agrees);
//! let Verdict::Differs(found) = run(&mut Halves, Budget::inputs(9)).verdict else { panic!() };
//! assert_eq!(found.inputs, ["x = -1"]);
//! ```

mod budget;
mod evidence;
mod report;
#[cfg(feature = "ir")]
pub(crate) mod ssa;
#[cfg(test)]
mod tests;

pub use budget::Budget;
pub use evidence::{Blocks, Evidence, Outcome};
pub use report::{Counterexample, Proof, Report, Verdict};

/// The two versions of a function, in some form of code, and a supply of inputs for them.
pub trait Trials {
    /// The blocks of the two versions.
    fn blocks(&self) -> Blocks;

    /// Runs both versions on one more input, unless there is no other that is worth trying.
    fn next_trial(&mut self, so_far: &Evidence) -> Option<Trial>;

    /// Whether the runs through changed code are still too shallow to end an
    /// [extension](Budget::extended_until) of the budget, however many they are.
    fn are_shallow(&self) -> bool {
        false
    }
}

/// What one input showed, and what it cost.
#[derive(Clone, Debug)]
pub struct Trial {
    /// What it showed.
    pub outcome: Outcome,
    /// The cost, in the units of [`Budget::work`]. It must not depend on the host, so that the same
    /// check always gives the same report.
    pub work: u64,
}

/// Runs trials until one differs or `budget` is spent, and gives the verdict.
pub fn run(trials: &mut impl Trials, budget: Budget) -> Report {
    let mut evidence = Evidence::new(trials.blocks());
    while !evidence.is_decided() && budget.allows(&evidence, trials.are_shallow()) {
        let Some(trial) = trials.next_trial(&evidence) else { break };
        evidence.add(trial.outcome, trial.work);
    }
    evidence.report()
}
