//! Passes that change the shape of loops.

mod rotate;
mod simplify;
mod unroll;

pub use rotate::rotate_loops;
pub use simplify::simplify_loops;
pub use unroll::unroll_loops;
pub(crate) use unroll::{Extent, unroll};
