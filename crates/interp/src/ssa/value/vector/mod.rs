//! The vector intrinsics that the IR treats as plain calls, and that only compute a value.
//!
//! They are found by name when a call is first reached: the [`portable`] ones, the [`predicated`]
//! ones of `llvm.vp`, and those of a [`target`]. The ones that touch memory belong to the machine.

mod neon;
mod portable;
mod predicated;
mod signature;
mod target;
mod x86;

use passwright_core::Flags;
use passwright_ir::{Context, Function, Inst, Intrinsic, Op};

pub(crate) use self::signature::{base_name, fits, is_among};
use super::Evaluator;
use crate::ssa::shape::{Shape, Typed, Words};
use crate::stop::Step;

/// The meaning of an intrinsic, on operands that fit its signature.
type Body = fn(&mut Evaluator<'_>, Flags, &[Typed], &Shape) -> Step<Words>;

/// An instruction or an intrinsic that works on each lane alone.
#[derive(Clone, Copy, Debug)]
pub enum Lanewise {
    /// An instruction.
    Op(Op),
    /// An intrinsic.
    Intrinsic(Intrinsic),
}

/// What a call to a vector intrinsic computes.
#[derive(Clone, Copy)]
pub(crate) enum VectorOp {
    Body(Body),
    /// An operation with a mask and a length.
    Predicated(Lanewise),
    /// One of the `vector.reduce` intrinsics, with a start value, a mask and a length.
    PredicatedReduction(Intrinsic),
    /// A partial sum, and whether the code can see more of it than the sum of its lanes.
    PartialSum {
        is_exposed: bool,
    },
    Target(target::Operation),
}

impl VectorOp {
    /// The meaning of the call `inst`, if its callee has the [`base_name`] `name` and its types fit.
    pub fn find(cx: &Context, name: &str, function: &Function, inst: Inst) -> Option<Self> {
        let call = function.call(cx, inst)?;
        let mut rows = portable::ROWS.iter().chain(predicated::ROWS);
        if let Some(&(_, letters, body)) = rows.find(|row| is_among(name, row.0)) {
            return fits(cx, letters, call.signature()).then_some(Self::Body(body));
        }
        if let Some(name) = name.strip_prefix("vp.") {
            return predicated::find(cx, name, call);
        }
        portable::find_partial_sum(cx, name, function, inst)
            .or_else(|| target::Operation::find(cx, name, call.signature()).map(Self::Target))
    }
}

impl Evaluator<'_> {
    pub(crate) fn vector_op(
        &mut self,
        op: VectorOp,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        match op {
            VectorOp::Body(body) => body(self, flags, operands, result),
            VectorOp::Predicated(op) => self.predicated(op, flags, operands, result),
            VectorOp::PredicatedReduction(which) => {
                self.predicated_reduction(which, flags, operands, result)
            }
            VectorOp::PartialSum { is_exposed } => {
                self.partial_sum(is_exposed, flags, operands, result)
            }
            VectorOp::Target(operation) => self.target_operation(operation, operands, result),
        }
    }
}
