//! What the property and the reducer need to know about a form of code.

use std::fmt::Display;
use std::ops::Range;

use passwright_core::Diagnostic;

/// A whole program in some form of code. It displays as its text.
pub trait Program: Clone + Display + 'static {
    /// The ways to make a program simpler, the coarsest first. Each walks the program in a fixed
    /// order to its end, and edits it wherever [`Sites::take`] says so. An edit need not keep the
    /// meaning, and may leave the program invalid, but must never make it larger.
    const SIMPLIFICATIONS: &'static [fn(&mut Self, &mut Sites)];

    /// What starts a comment line.
    const COMMENT: &'static str = ";";

    /// Whether the program is well formed.
    fn verify(&self) -> Result<(), Diagnostic>;

    /// The same code without its debug information, if it has any.
    fn without_debug_info(&self) -> Option<Self> {
        None
    }
}

/// Counts the places where a simplification could edit, and picks those where it does.
#[derive(Debug)]
pub struct Sites {
    pub(crate) seen: usize,
    pub(crate) chosen: Range<usize>,
}

impl Sites {
    /// Counts one more place, and says whether to edit it.
    pub fn take(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}
