//! Finds the loops in which a work-item may wait for another.
//!
//! A loop is known not to, if each turn passes a barrier, if it only [`retry`]s a compare-and-swap,
//! or if nothing that decides when it ends can see what another work-item writes meanwhile. What
//! decides is the backward slice of its exits, through operands, control dependence and memory.

use cranelift_entity::EntitySet;
use hashbrown::HashSet;
use passwright_core::Position;
use passwright_flow::{Cycles, Frontiers, Loop};
use passwright_ir::edit::terminator;
use passwright_ir::{Block, Context, Function, Inst, Op, RmwOp};

use super::origins::{self, Origin};
use super::retry;
use crate::Primitive;
use crate::uniformity::observes;

/// A loop that may spin.
pub(super) struct Spin {
    pub header: Block,
    pub position: Position,
    /// Whether it only polls: a turn changes nothing that decides the next, so once it has gone
    /// round twice, only another work-item can end it.
    pub polls: bool,
}

#[derive(Default)]
pub(super) struct Loops {
    pub spins: Vec<Spin>,
    /// The loads that feed a compare-and-swap, which checks them. They need no step, and in step
    /// all lanes but one would have to try again.
    pub retry_loads: EntitySet<Inst>,
}

pub(super) fn find(function: &Function, cx: &Context) -> Loops {
    let (cycles, mut found) = (Cycles::new(function), Loops::default());
    let controls = Frontiers::control_dependence(function, function.post_dominators());
    let is_fence = |inst| matches!(function.op(inst), Op::Fence(_));
    for cycle in cycles.iter() {
        let insts = || cycle.nodes().iter().flat_map(|&block| function.insts(block));
        // A fence makes the compiler repeat a plain load, and people spin on those too.
        let has_fence = insts().any(is_fence);
        if !has_fence && !insts().any(|inst| observes(function, inst)) {
            continue;
        }
        found.retry_loads.extend(retry::loads(function, cycle));
        if retry::only_retries(function, cx, cycle) {
            continue;
        }
        let is_barrier =
            |&inst: &Inst| Primitive::called_by(function, cx, inst) == Some(Primitive::Barrier);
        let is_in_each_turn = |inst| {
            let passes = |&latch| function.dominators().dominates(function.block_of(inst), latch);
            cycle.is_reducible() && cycle.latches().iter().all(passes)
        };
        if insts().filter(is_barrier).any(is_in_each_turn) {
            continue;
        }
        let slice = slice_of_exits(function, cx, cycle, &controls);
        let sees_others = |&inst: &Inst| {
            let is_shared = |origin: &Origin| !matches!(origin, Origin::Slot(_));
            (observes(function, inst) || has_fence && function.memory_use(cx, inst).reads())
                && origins::of_access(function, cx, inst).iter().any(is_shared)
        };
        if slice.iter().any(sees_others) {
            let header = cycle.header();
            let position = function.inst(terminator(function, cycle.latches()[0])).position;
            let polls = cycle.is_reducible()
                && slice.iter().all(|&inst| is_idempotent(function, cx, cycle, inst));
            found.spins.push(Spin { header, position, polls });
        }
    }
    found
}

/// The instructions of `cycle` that may decide when it ends.
fn slice_of_exits(
    function: &Function,
    cx: &Context,
    cycle: Loop<'_, Block>,
    controls: &Frontiers<Block>,
) -> Vec<Inst> {
    let insts = cycle.nodes().iter().flat_map(|&block| function.insts(block));
    let mut writers: Vec<_> = insts
        .filter(|&inst| writes(function, cx, inst))
        .map(|inst| (inst, origins::of_access(function, cx, inst)))
        .collect();
    let end = |block| terminator(function, block);
    let mut pending: Vec<Inst> = cycle.exit_edges().map(|(from, _)| end(from)).collect();
    let (mut slice, mut seen, mut read) = (Vec::new(), HashSet::new(), HashSet::new());
    while let Some(inst) = pending.pop() {
        if !cycle.contains(function.block_of(inst)) || !seen.insert(inst) {
            continue;
        }
        slice.push(inst);
        pending.extend(function.operands(inst).iter().filter_map(|operand| operand.as_inst()));
        if function.op(inst) == Op::Phi {
            pending.extend(function.phi_inputs(inst).map(|(_, from)| end(from)));
        } else if function.op(inst).is_terminator() || writes(function, cx, inst) {
            pending.extend(controls.of(function.block_of(inst)).map(end));
        }
        if function.memory_use(cx, inst).reads() {
            let new = origins::of_access(function, cx, inst).into_iter();
            for origin in new.filter(|&origin| read.insert(origin)) {
                let overlaps =
                    |&it: &Origin| it == origin || [it, origin].contains(&Origin::Unknown);
                let found = writers.extract_if(.., |(_, targets)| targets.iter().any(overlaps));
                pending.extend(found.map(|(writer, _)| writer));
            }
        }
    }
    slice
}

fn writes(function: &Function, cx: &Context, inst: Inst) -> bool {
    !matches!(function.op(inst), Op::Load(_) | Op::Fence(_))
        && Primitive::called_by(function, cx, inst).is_none()
        && function.memory_use(cx, inst).writes()
}

/// Whether running `inst` in one more turn of `cycle` leaves no trace.
fn is_idempotent(function: &Function, cx: &Context, cycle: Loop<'_, Block>, inst: Inst) -> bool {
    match function.op(inst) {
        Op::Phi => function.block_of(inst) != cycle.header(),
        Op::CmpXchg { .. } | Op::AtomicRmw(RmwOp::Xchg | RmwOp::And | RmwOp::Or, _) => {
            let mut values = function.operands(inst)[1..].iter().filter_map(|it| it.as_inst());
            values.all(|value| !cycle.contains(function.block_of(value)))
        }
        Op::AtomicRmw(RmwOp::Add | RmwOp::Sub, _) => cx.is_zero(function.operand(inst, 1)),
        _ => !writes(function, cx, inst),
    }
}
