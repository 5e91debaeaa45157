//! The refinement checker, apart from any form of code.
//!
//! The original runs on an [`input`] and records what the [`outside`] world sees: a list of
//! [`event`]s. The replacement then runs on the same input and must match them one by one
//! ([`compare`]). The [`search`] repeats this on inputs that [`steer`]ing derives from earlier runs.

pub(crate) mod compare;
pub(crate) mod event;
pub(crate) mod input;
pub(crate) mod outside;
mod pace;
mod report;
pub(crate) mod search;
pub(crate) mod steer;

pub use report::{Counterexample, Report, Verdict};
