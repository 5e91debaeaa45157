//! The environments of a whole [`program`] and of a kernel's [`launch`], the C [`library`] that they
//! share, and the two ways in: [`Interpreter`] and [`Session`].

mod failure;
mod interpreter;
mod launch;
pub(crate) mod library;
mod observer;
pub(crate) mod program;
mod session;

pub use failure::Failure;
pub use interpreter::Interpreter;
pub use observer::{ObservedAccess, Observer};
pub use session::Session;
