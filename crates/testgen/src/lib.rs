//! Random programs for testing compiler passes, and a reducer for those that fail.

mod dice;
mod program;
mod reduce;
#[cfg(feature = "ir")]
pub mod ssa;
mod strategy;

pub use dice::Dice;
pub use program::{Program, Sites};
pub use reduce::Reducer;
pub use strategy::strategy;
