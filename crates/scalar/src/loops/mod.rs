//! Passes that change the shape of loops.

mod counter;
mod idiom;
mod indvars;
mod rotate;
mod simplify;
mod unroll;

pub use idiom::replace_loop_idioms;
pub use indvars::simplify_variables;
pub use rotate::rotate_loops;
pub use simplify::simplify_loops;
pub use unroll::unroll_loops;
pub(crate) use unroll::{Extent, unroll};
