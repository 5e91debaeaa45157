//! Replaces a phi that is one iteration behind the counter by the counter less its step.
//!
//! ```text
//! %i = phi i32 [ 0, %entry ], [ %j, %loop ]       =>    %i = sub i32 %j, 1
//! %j = phi i32 [ 1, %entry ], [ %next, %loop ]
//! ```
//!
//! `loop-rotate` makes such phis of a test like `i + 1 < n`. The latch branches on the counter's
//! update, so no iteration starts with a counter that is poison.

use passwright_core::{Flags, IntOp, Remarks, word};
use passwright_flow::Loop;
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst};

use crate::loops::counter::{Counter, Edges, Variable};

pub(super) fn replace(
    function: &mut Function,
    cx: &Context,
    cycle: Loop<'_, Block>,
    edges: Edges,
    remarks: &mut Remarks,
) {
    let Some(counter) = Counter::of(function, cx, cycle, edges).filter(|it| !it.lags) else {
        return;
    };
    let Variable { phi: leader, update, step, bits } = counter.variable;
    let plan = |phi: Inst| {
        (function.phi_input(phi, edges.latch)? == leader.into()).then_some(())?;
        let [own, ahead] = [phi, leader].map(|it| cx.as_int(edges.start(function, it))?.to_u64());
        let stepped = |flags| {
            word::binary(IntOp::Add, flags, bits, own?, step as u64 & word::mask(bits)).ok()
        };
        // Going back is exact where going forward was.
        let flags = function.inst(update).flags.iter().filter(|&flag| stepped(flag).is_some());
        (stepped(Flags::empty())? == ahead?).then(|| (phi, flags.collect()))
    };
    let first = function.first_non_phi(edges.header).expect("a block has a terminator");
    for (phi, flags) in function.phis(edges.header).filter_map(plan).collect::<Vec<(_, Flags)>>() {
        remarks.applied(function.inst(update).position, "a phi only held the counter's last value");
        let step = cx.int(function.inst(phi).ty, step);
        let behind =
            Builder::new(function, cx, InsertPoint::Before(first)).with(flags).sub(leader, step);
        function.replace_inst(phi, behind);
    }
}
