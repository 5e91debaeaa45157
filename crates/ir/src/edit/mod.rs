//! Edits that many passes make. Each keeps phis, loop metadata and branch weights in step.
//!
//! They are for valid functions, and may panic on a block without a terminator.

mod blocks;
mod terminators;
pub mod weights;

use smallvec::SmallVec;

pub use blocks::{edges, edges_by_target, funnel, reopen, split_before};
pub use terminators::{
    cases, keep_only_edge, replace_terminator, retain_switch_edges, target, terminator,
};

use crate::{Context, Function, Inst, Value};

/// Erases `value` if nothing needs it, and then likewise what it was computed from.
pub fn erase_if_unused(function: &mut Function, cx: &Context, value: impl Into<Value>) {
    let mut pending: SmallVec<[Inst; 8]> = value.into().as_inst().into_iter().collect();
    while let Some(inst) = pending.pop() {
        if !function.is_erased(inst)
            && !function.is_used(inst)
            && !function.has_side_effects(cx, inst)
        {
            pending.extend(function.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            function.erase(inst);
        }
    }
}
