//! Passes that change the shape of loops.

mod rotate;
mod simplify;

pub use rotate::rotate_loops;
pub use simplify::simplify_loops;
