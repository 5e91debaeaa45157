//! Why a call can't run on a CPU.

use passwright_core::{Diagnostic, Position};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("depth, multisample and mipmapped images are not supported")]
    Image,
    #[error("pipes are not supported")]
    Pipe,
    #[error("device-side enqueue is not supported")]
    Enqueue,
    #[error("{0} is not supported")]
    Assembly(String),
    #[error("it is neither defined in the module nor a supported builtin")]
    Unknown,
    #[error(
        "it has no body in the module; if it is an `inline` function, make it `static inline`, or \
         compile with `-fgnu89-inline`"
    )]
    NoBody,
    #[error("the builtin of that name has other types")]
    Signature,
    #[error("it needs the function `{0}`, and the module uses that name for something else")]
    NameTaken(&'static str),
    #[error("{0}")]
    Because(&'static str),
}

impl Refusal {
    /// The error for a use of `what`, which `kernel` reaches.
    pub fn diagnostic(self, position: Position, kernel: &[u8], what: &str) -> Diagnostic {
        let message = format!("the kernel `{}` uses {what}: {self}", demangle(kernel));
        Diagnostic::new(position, message)
    }
}

pub fn demangle(name: &[u8]) -> String {
    passwright_core::names::demangle(&String::from_utf8_lossy(name))
}
