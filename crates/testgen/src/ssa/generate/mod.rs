//! Makes valid modules whose functions end, and are defined on most inputs.
//!
//! A [`skeleton`] of blocks comes first. [`control`] then fills each block with statements from
//! [`arithmetic`], [`memory`] and [`calls`], whose operands are the values of its dominators, and
//! [`exits`] ends it.

mod arithmetic;
mod body;
mod calls;
mod constants;
mod control;
mod debug;
mod exits;
mod guarded;
mod memory;
mod recipe;
mod skeleton;
mod surroundings;

pub use body::Body;
pub use recipe::{Feature, Recipe};
