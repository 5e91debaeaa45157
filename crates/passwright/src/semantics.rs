//! The meaning of the target intrinsics that passes emit.

use passwright_interp::{Checker, Interpreter, Intrinsics};
use passwright_ir::Module;

/// One row for each crate that has intrinsics of its own.
const INTRINSICS: &[&dyn Intrinsics] = &[
    #[cfg(feature = "interleave")]
    &crate::interleave::Semantics::new(),
    #[cfg(feature = "workgroup")]
    &crate::workgroup::Semantics::new(),
];

/// A checker that knows every intrinsic that a registered pass emits.
pub fn checker() -> Checker<'static> {
    INTRINSICS.iter().fold(Checker::new(), |checker, &more| checker.intrinsics(more))
}

/// An interpreter that knows every intrinsic that a registered pass emits.
pub fn interpreter(module: &Module) -> Interpreter<'_> {
    INTRINSICS
        .iter()
        .fold(Interpreter::new(module), |interpreter, &more| interpreter.intrinsics(more))
}
