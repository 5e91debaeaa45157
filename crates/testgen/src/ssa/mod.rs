//! Generators of modules in the SSA form, and the form's [`Program`](crate::Program) and
//! [`Property`](crate::Property).

mod generate;
mod property;
mod references;
mod simplify;

pub use generate::{Body, Feature, Recipe};
pub use property::weightiest;
use references::unused_globals;
