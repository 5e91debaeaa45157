//! Splits a counter that starts at an id into that start and a uniform counter.
//!
//! ```text
//! p = phi [a + id, entry], [p + n, loop]    =>    i = phi [0, entry], [i + n, loop]
//!                                                 p = a + id + i
//! ```
//!
//! The first would be a vector, or be stored for each work-item. The second is computed where it is
//! needed, and an access through it is seen to be contiguous.

use passwright_core::IntOp;
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst, Op, Type, Value};

/// A phi that comes in as `start` from `entry`, and moves by `amount` at `step`.
pub(super) struct Counter {
    phi: Inst,
    entry: Block,
    pub start: Value,
    pub step: (Inst, Block),
    pub amount: Value,
}

/// Splits the counters of the loops with these `headers`. That is always legal, and `pays` tells
/// where the new counter will be uniform.
pub(super) fn split(
    function: &mut Function,
    cx: &Context,
    headers: impl IntoIterator<Item = Block>,
    pays: impl Fn(&Function, &Counter) -> bool,
) {
    let phis = headers.into_iter().flat_map(|header| function.phis(header));
    let counters: Vec<_> =
        phis.filter_map(|phi| find(function, cx, phi)).filter(|it| pays(function, it)).collect();
    for Counter { phi, step: (step, latch), entry, amount, .. } in counters {
        // An earlier counter may have been the start of this one.
        let start = function.phi_input(phi, entry).expect("the edge is still there");
        let (op, header) = (function.op(step), function.block_of(phi));
        // And it may have been the amount.
        let amount =
            function.operands(step).iter().copied().rfind(|&it| it != phi.into()).unwrap_or(amount);
        let ty = function.value_type(cx, amount);
        let mut build = Builder::new(function, cx, InsertPoint::Before(phi));
        let moved = build.phi(ty, &[(cx.zero(ty).into(), entry)]);
        let further = build.move_to(InsertPoint::After(step)).add(moved, amount);
        let body = build.function.first_non_phi(header).expect("a block has an end");
        let result = build.function.inst(phi).ty;
        let value =
            build.move_to(InsertPoint::Before(body)).inst(op, result, &[start, moved.into()]);
        function.add_phi_input(moved, further, latch);
        function.replace_inst(phi, value);
    }
}

fn find(function: &Function, cx: &Context, phi: Inst) -> Option<Counter> {
    let goes_round =
        |&(_, from): &(Value, Block)| function.dominators().dominates(function.block_of(phi), from);
    let mut inputs = function.phi_inputs(phi).filter(|_| function.phi_inputs(phi).len() == 2);
    let (first, second) = inputs.next().zip(inputs.next())?;
    let (start, (step, latch)) = match (goes_round(&first), goes_round(&second)) {
        (false, true) => (first, second),
        (true, false) => (second, first),
        _ => return None,
    };
    let step = step.as_inst()?;
    let amount = match (function.op(step), function.operands(step)) {
        (Op::Int(IntOp::Add), &[a, b] | &[b, a]) if a == phi.into() => b,
        // A narrower index is extended at each step, so the sum of the steps could wrap around.
        (Op::GetElementPtr(_), &[a, b])
            if a == phi.into() && function.value_type(cx, b) == Type::I64 =>
        {
            b
        }
        _ => return None,
    };
    (amount != phi.into()).then_some(Counter {
        phi,
        entry: start.1,
        start: start.0,
        step: (step, latch),
        amount,
    })
}
