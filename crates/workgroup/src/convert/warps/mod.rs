//! Makes explicit the two things that a GPU's scheduler gives a kernel without being asked.
//!
//! ```text
//! v[id] += v[id + 1]         =>    step(3); a = v[id + 1]; b = v[id]; step(4); v[id] = a + b
//! while (!load(flag)) {}     =>    while (!load(flag)) if (++turns >= 2) yield()
//! ```
//!
//! The lanes of a warp run in step, which code relies on when it shares `volatile` memory
//! without a barrier: [`lockstep`] puts a [`Primitive::Step`] before such accesses. And a work-item
//! that spins doesn't starve the one that it waits for: [`spins`] finds the loops that may spin, and
//! [`yields`] gives each a [`Primitive::Yield`].
//!
//! A step needs no code where each warp is one vector, which [`vectors`] decides. Otherwise the later
//! stages treat both as barriers. A step that the whole group reaches together becomes the end of a
//! work-item loop. The others become resume points, which `release.ll` schedules.
//!
//! [`Primitive::Step`]: crate::Primitive::Step
//! [`Primitive::Yield`]: crate::Primitive::Yield

mod calls;
mod lockstep;
mod order;
mod origins;
mod ranks;
mod retry;
mod spins;
mod vectors;
mod yields;

use passwright_core::Remarks;
use passwright_ir::{Context, Function, Inst, Op};

pub(super) use calls::make_calls_direct;
pub(super) use origins::{LocalMemory, Object};
pub(super) use vectors::{fit_vectors, is_within_warp};

use super::Runtime;
use crate::uniformity::observes;

/// Adds the steps and the yields that `function`, a kernel with its callees inlined, needs.
pub(super) fn schedule(
    function: &mut Function,
    cx: &Context,
    runtime: &Runtime,
    memory: &LocalMemory<'_>,
    remarks: &mut Remarks,
) {
    if !needs_scheduling(function, cx) {
        return;
    }
    let loops = spins::find(function, cx);
    let sharing = lockstep::Sharing::find(function, cx, memory, &loops.retry_loads);
    let is_in_step = !sharing.volatile.is_empty();
    if let Some(&first) = sharing.volatile.first() {
        let position = function.inst(first).position;
        remarks.applied(position, "kept each warp in step for volatile memory");
    }
    for spin in &loops.spins {
        remarks.applied(spin.position, "let other work-items run while one spins in this loop");
    }
    let spins: Vec<_> = loops.spins.iter().map(|spin| spin.header).collect();
    if is_in_step {
        lockstep::add_steps(function, cx, runtime.step, &sharing, &spins);
    }
    yields::add(function, cx, runtime.give_way, &loops.spins, is_in_step);
}

/// Whether `function` holds anything that may need a step or a yield. It must then be inlined.
pub(super) fn needs_scheduling(function: &Function, cx: &Context) -> bool {
    function.all_insts().any(|inst| {
        is_volatile(function, cx, inst)
            || observes(function, inst)
            || matches!(function.op(inst), Op::Fence(_))
    })
}

/// Whether `inst` is a volatile access that is not atomic too.
fn is_volatile(function: &Function, cx: &Context, inst: Inst) -> bool {
    match function.memory_access(cx, inst) {
        Some(it) => it.access.volatile && it.access.ordering.is_none(),
        None => function.call(cx, inst).is_some_and(|call| call.is_volatile()),
    }
}
