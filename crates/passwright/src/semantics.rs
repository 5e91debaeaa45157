//! The meaning of the target intrinsics that passes emit.

use passwright_interp::{Checker, Interpreter, Intrinsics, Report};
use passwright_ir::{Global, Module};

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

/// Compares each function of `before` that is `wanted` with what it is in `after`, on up to `runs`
/// inputs from `seed`. A kernel that `workgroup` converted is compared with its work-group function.
pub fn check_modules(
    before: &Module,
    after: &Module,
    runs: u32,
    seed: u64,
    wanted: impl Fn(Global) -> bool + Sync,
) -> Vec<(Global, Report)> {
    #[cfg(feature = "workgroup")]
    {
        use rayon::prelude::*;
        /// A launch runs many work-items, so it counts as this many inputs.
        const PER_LAUNCH: u32 = 32;
        let conversion = crate::workgroup::Conversion::new(before, after);
        let kernels = conversion.kernels();
        if !kernels.is_empty() {
            let check =
                |kernel| (kernel, conversion.check(kernel, runs.div_ceil(PER_LAUNCH), seed));
            return kernels.into_par_iter().filter(|&kernel| wanted(kernel)).map(check).collect();
        }
    }
    checker()
        .runs(runs)
        .seed(seed)
        .modules_where(before, after, |function| wanted(function.global()))
}
