//! Decides whether each warp can be one vector, whose lanes need no barrier to meet or to keep step.

use cranelift_entity::EntitySet;
use hashbrown::HashSet;
use passwright_flow::Frontiers;
use passwright_ir::edit::terminator;
use passwright_ir::{Block, Context, Function, Inst};

use crate::convert::prepare::Form;
use crate::{Language, Primitive, Uniformity};

/// Whether `inst` is a barrier that only concerns one warp.
pub(in crate::convert) fn is_within_warp(function: &Function, cx: &Context, inst: Inst) -> bool {
    matches!(
        Primitive::called_by(function, cx, inst),
        Some(Primitive::WarpBarrier | Primitive::Step)
    )
}

/// A vector runs the arms of a branch one after the other. So this is false if lanes in different
/// arms may have to meet, or to wait for each other.
pub(in crate::convert) fn fit_vectors(
    function: &Function,
    cx: &Context,
    form: &Form,
    language: Language,
    uniformity: &Uniformity,
) -> bool {
    let all = |kind| {
        form.barriers
            .iter()
            .copied()
            .filter(move |&it| Primitive::called_by(function, cx, it) == Some(kind))
    };
    let mut ranks = HashSet::new();
    if !form.barriers.iter().any(|&it| is_within_warp(function, cx, it))
        || form.warp_size < 2
        || !form.warp_size.is_power_of_two()
        || all(Primitive::Yield).next().is_some()
        || !all(Primitive::Step).all(|step| ranks.insert(function.operand(step, 1)))
    {
        return false;
    }
    // In OpenCL, all work-items of a sub-group must make the same call.
    if language == Language::OpenCl {
        return true;
    }
    let meetings: Vec<Block> =
        all(Primitive::WarpBarrier).map(|it| function.block_of(it)).collect();
    let (mut leads_to_one, mut pending) = (EntitySet::new(), meetings.clone());
    let barriers: HashSet<_> = all(Primitive::Barrier).map(|it| function.block_of(it)).collect();
    while let Some(block) = pending.pop() {
        if !barriers.contains(&block) && leads_to_one.insert(block) {
            pending.extend(function.predecessors(block));
        }
    }
    let controls = Frontiers::control_dependence(function, function.post_dominators());
    controls.search().iterated(meetings).iter().all(|&block| {
        uniformity.is_uniform(terminator(function, block))
            || function.successors(block).filter(|&it| leads_to_one.contains(it)).count() <= 1
    })
}
