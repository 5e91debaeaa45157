//! What a check found, in words.

use std::fmt;

/// The result of checking one function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// What was found.
    pub verdict: Verdict,
    /// The number of inputs on which the original was defined and the replacement matched it.
    pub runs: u32,
    /// The share of the original's reachable blocks that those runs entered, from 0 to 1.
    pub coverage: f64,
    /// The same share of the replacement's blocks.
    pub coverage_after: f64,
    /// The number of blocks of the replacement that changed, and that none of those runs entered.
    pub changed_blocks_not_run: usize,
    /// What a prover made of the function, if there was one and the runs left it something to do.
    pub proof: Option<Proof>,
}

/// How far a prover came.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Proof {
    /// The replacement refines the original on all inputs. The verdict is [`Verdict::Agrees`].
    Complete,
    /// It does on all inputs on which no loop of either version goes round more often than this.
    Bounded(u32),
    /// The prover found an input, and the run of that input is the verdict's counterexample.
    Refuted,
    /// The prover found an input that should differ, and this is what its run did instead. So the
    /// prover or the interpreter is wrong.
    NotReplayed(String),
    /// There is neither a proof nor a counterexample, for this reason.
    Open(String),
}

/// Whether a function's replacement refines it. There will be no fifth verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The code did not change.
    Identical,
    /// No input showed a difference, and some ran through changed code. This is evidence, and only
    /// proof if [`Report::proof`] says so.
    Agrees,
    /// The replacement does something that the original can't.
    Differs(Counterexample),
    /// Nothing can be said, for this reason.
    Inconclusive(String),
}

impl Verdict {
    /// `identical`, `agrees`, `differs` or `inconclusive`.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Agrees => "agrees",
            Self::Differs(_) => "differs",
            Self::Inconclusive(_) => "inconclusive",
        }
    }
}

impl Report {
    /// `proved`, or else the [keyword](Verdict::keyword) of the verdict.
    pub fn keyword(&self) -> &'static str {
        if self.proof == Some(Proof::Complete) { "proved" } else { self.verdict.keyword() }
    }

    /// The report for code that did not change.
    pub fn identical() -> Self {
        Self::without_runs(Verdict::Identical)
    }

    /// A report that nothing can be said before any run, and why.
    pub fn inconclusive(why: impl Into<String>) -> Self {
        Self::without_runs(Verdict::Inconclusive(why.into()))
    }

    fn without_runs(verdict: Verdict) -> Self {
        Self {
            verdict,
            runs: 0,
            coverage: 0.0,
            coverage_after: 0.0,
            changed_blocks_not_run: 0,
            proof: None,
        }
    }
}

/// An input on which the two sides part.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterexample {
    /// One line for each argument, piece of memory and call result that the runs used.
    pub inputs: Vec<String>,
    /// How many outside calls and volatile accesses the two sides had in common first.
    pub common_events: u32,
    /// What the original does next.
    pub before: String,
    /// What the replacement does instead.
    pub after: String,
}

impl Counterexample {
    /// A counterexample in which the two sides have no event in common.
    pub fn new(inputs: Vec<String>, before: String, after: String) -> Self {
        Self { inputs, common_events: 0, before, after }
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, input) in self.inputs.iter().enumerate() {
            writeln!(f, "{:8}{input}", if index == 0 { "input:" } else { "" })?;
        }
        match self.common_events {
            0 => {}
            1 => writeln!(f, "both:   make the same first call or volatile access")?,
            count => writeln!(f, "both:   make the same first {count} calls or volatile accesses")?,
        }
        write!(f, "before: {}\nafter:  {}", self.before, self.after)
    }
}
