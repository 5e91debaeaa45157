//! What a pipeline needs to know about a form of code, such as LLVM IR or PTX.

use std::fmt::Display;
use std::io;

use crate::Diagnostic;

/// A whole module in some form of code: a list of functions, and the tables that they share. It
/// displays as its text.
///
/// Pipelines, diffs, remarks and reports are written against this trait alone. A [`Pass`] rewrites
/// one [`Function`](Self::Function), and a [`ModulePass`] the whole. A [`Reader`] makes one.
///
/// [`Pass`]: crate::Pass
/// [`ModulePass`]: crate::ModulePass
pub trait Form: Clone + Display + Send + Sync + 'static {
    /// A function with a body.
    type Function: Send + Sync;
    /// What the functions share, and a pass over one of them only reads.
    type Shared: Sync;

    /// What people call the form, such as `LLVM IR`.
    const NAME: &'static str;
    /// The extension of its files, without the dot.
    const EXTENSION: &'static str;
    /// What starts a comment line.
    const COMMENT: &'static str;

    /// The functions that have a body.
    fn functions(&self) -> &[Self::Function];

    /// What they share.
    fn shared(&self) -> &Self::Shared;

    /// The functions for editing, and what they share for reading.
    fn functions_mut(&mut self) -> (&mut [Self::Function], &Self::Shared);

    /// The symbol of `function`.
    fn function_name(function: &Self::Function, shared: &Self::Shared) -> String;

    /// The text of `function` alone.
    fn function_text(function: &Self::Function, shared: &Self::Shared) -> String;

    /// The number of instructions in `function`.
    fn instruction_count(function: &Self::Function) -> usize;

    /// Whether `function` is well formed.
    fn verify_function(function: &Self::Function, shared: &Self::Shared) -> Result<(), Diagnostic>;

    /// Whether everything but the functions' bodies is well formed.
    fn verify_globals(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Whether `function` asks not to be optimised.
    fn is_optnone(_function: &Self::Function, _shared: &Self::Shared) -> bool {
        false
    }

    /// A number for `function` that stays the same while other functions come and go. By default
    /// it is its `place` in [`functions`](Self::functions).
    fn function_id(_function: &Self::Function, place: usize) -> usize {
        place
    }

    /// A number that every edit of `function` changes, if the form keeps one. A pipeline then
    /// doesn't verify a function again that no pass has touched.
    fn revision(_function: &Self::Function) -> Option<u64> {
        None
    }

    /// Writes the text of the module.
    fn print(&self, out: &mut dyn io::Write) -> io::Result<()> {
        write!(out, "{self}")
    }
}

/// Reads one encoding of a [`Form`]. It is a trait of its own because a form may have several
/// encodings, and is useful without any.
pub trait Reader {
    /// What it makes.
    type Module: Form;

    /// Whether `input` starts as this encoding does. That chooses a reader for standard input.
    fn recognises(input: &[u8]) -> bool;

    /// The module in `input`, which may still fail to verify.
    fn read(input: &[u8]) -> Result<Self::Module, Diagnostic>;
}
