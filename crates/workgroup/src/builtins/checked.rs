//! The primitives that builtins use only when a kernel is run in the interpreter.
//!
//! On a CPU a barrier orders all memory, and a copy is a loop. The interpreter must know what the
//! kernel asked for, so that it can report what would go wrong on another device.

use passwright_core::keywords;

use super::emit::{Code, Ty, Val};

/// What a kernel's builtins are defined for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Conversion,
    Interpretation,
}

keywords! {
    /// Each stands for the interpreter's primitive of the same name.
    pub(crate) enum Checked {
        Barrier = "passwright.barrier_with_flags",
        WarpBarrier = "passwright.warp_barrier_with_flags",
        RequireLane = "passwright.require_lane",
        StartCopy = "passwright.start_copy",
        WaitForCopies = "passwright.wait_for_copies",
    }
}

impl<'a> Code<'a> {
    /// Calls `primitive`, unless the kernel is being converted.
    pub(super) fn checked(
        &'a self,
        primitive: Checked,
        ty: Ty,
        args: &[Val<'a>],
    ) -> Option<Val<'a>> {
        (self.purpose == Purpose::Interpretation)
            .then(|| self.call_declared(primitive.keyword(), ty, args))
    }
}
