//! Generators of modules in the SSA form.

mod generate;
mod references;
mod simplify;

pub use generate::{Body, Feature, Recipe};
use references::unused_globals;
