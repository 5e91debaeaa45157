//! Chooses the uniform loops that go outside the work-item loop.
//!
//! ```text
//! for (id) for (i) sum += a[i][id]    =>    for (i) for (id) sum[id] += a[i][id]
//! ```
//!
//! A vectoriser works on the innermost loop, and the work-item loop is the one that is parallel.
//! The price is that what lives across an iteration is kept in memory.

use cranelift_entity::EntitySet;
use passwright_core::Remarks;
use passwright_flow::Loop;
use passwright_ir::edit::terminator;
use passwright_ir::{Block, Context, Function, Op};

use crate::{Primitive, Uniformity};

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("its work-items may leave it at different times")]
    Divergent,
    #[error("it holds a divergent loop")]
    HoldsDivergent,
    #[error("it holds a call, an atomic or a vector, so it would not be vectorised")]
    NotVectorisable,
    #[error("most of its accesses are not contiguous from one work-item to the next")]
    Scattered,
}

/// The headers of the loops to move out, which are not among `cuts` yet.
pub(super) fn choose(
    function: &Function,
    cx: &Context,
    uniformity: &Uniformity,
    cuts: &EntitySet<Block>,
    remarks: &mut Remarks,
) -> Vec<Block> {
    let mut headers = Vec::new();
    for candidate in function.loops().iter().filter(|it| !cuts.contains(it.header())) {
        let position = function.inst(terminator(function, candidate.latches()[0])).position;
        match judge(function, cx, uniformity, candidate) {
            Ok(()) => {
                headers.push(candidate.header());
                remarks.applied(position, "put the work-item loop inside this loop");
            }
            Err(reason) => {
                remarks.missed(
                    position,
                    format_args!("each work-item runs this loop alone: {reason}"),
                );
            }
        }
    }
    headers
}

fn judge(
    function: &Function,
    cx: &Context,
    uniformity: &Uniformity,
    candidate: Loop<'_, Block>,
) -> Result<(), Refusal> {
    if !uniformity.is_convergent(candidate.header()) {
        return Err(Refusal::Divergent);
    }
    if !candidate.children().all(|inner| uniformity.is_convergent(inner.header())) {
        return Err(Refusal::HoldsDivergent);
    }
    let mut balance = 0i64;
    for inst in candidate.own_nodes().iter().flat_map(|&block| function.insts(block)) {
        let is_opaque = match function.op(inst) {
            Op::Load(access) | Op::Store(access) => !access.is_simple(),
            Op::Call(_) => {
                !function.is_speculatable(cx, inst)
                    && Primitive::called_by(function, cx, inst).is_none()
            }
            _ => function.memory_access(cx, inst).is_some(),
        };
        if is_opaque || cx.as_vector(function.inst(inst).ty).is_some() {
            return Err(Refusal::NotVectorisable);
        }
        if let Some(access) = function.memory_access(cx, inst) {
            let stride = uniformity.variation(access.address).strides().and_then(|it| it[0]);
            balance += match stride.map(i64::unsigned_abs) {
                Some(0) => 0,
                Some(stride) if Some(stride) == cx.store_size(access.ty) => 1,
                _ => -1,
            };
        }
    }
    if balance < 0 { Err(Refusal::Scattered) } else { Ok(()) }
}
