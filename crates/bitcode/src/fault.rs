//! Errors. Most code knows only what is wrong, and the loop over the records adds where.

use passwright_core::{Diagnostic, Position};

/// Boxed, so that a `Result` fits in registers.
pub(crate) type Fault = Box<Diagnostic>;
pub(crate) type Result<T> = std::result::Result<T, Fault>;

#[cold]
pub(crate) fn fault(message: impl Into<String>) -> Fault {
    Box::new(Diagnostic::new(Position::UNKNOWN, message))
}

/// The fault of a number that no table has.
#[cold]
pub(crate) fn unknown(what: &str, number: u64) -> Fault {
    fault(format!("{what} {number} is unknown"))
}

/// Returns a fault with a message unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::fault::fault(format!($($message)+)));
        }
    };
}
pub(crate) use require;

pub(crate) trait Locate {
    /// Gives a fault that has no position yet the byte `offset`.
    fn at(self, offset: usize) -> Self;
}

impl<T> Locate for Result<T> {
    #[inline(always)]
    fn at(self, offset: usize) -> Self {
        self.map_err(|mut fault| {
            if fault.position == Position::UNKNOWN {
                fault.position = Position::at(offset);
            }
            fault
        })
    }
}
