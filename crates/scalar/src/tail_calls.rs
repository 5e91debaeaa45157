//! `tailcallelim`: turns a function's last call of itself into a loop, and marks its other last calls
//! `tail`, so that the code generator can make jumps of them.
//!
//! ```text
//! f(n) = n == 0 ? 1 : n * f(n - 1)    =>    a = 1; while (n != 0) { a *= n; n -= 1 }; return a
//! ```
//!
//! Legal when the callee can't reach this frame. For a loop the function must have no slots at all.
//! One commutative and associative operation may stand between the call and the return.

use passwright_core::{Changed, IntOp, Remarks};
use passwright_ir::edit::{reopen, target, terminator};
use passwright_ir::{
    Attr, Block, Builder, Context, Function, InsertPoint, Inst, Op, TailCall, Type, Value,
};

use crate::facts::code_may_move;
use crate::marks::Marks;
use crate::mem2reg::is_lifetime_marker;
use crate::place::Transfer;

/// Turns tail recursion into loops, and marks tail calls.
pub fn eliminate_tail_calls(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Changed {
    recursion_to_loops(function, cx, remarks) | mark_tail_calls(function, cx, remarks)
}

/// A call after which the function only returns.
#[derive(Clone, Copy)]
struct LastCall {
    call: Inst,
    /// The operation on its result, if that is not returned as it is.
    accumulator: Option<(Inst, IntOp)>,
}

impl LastCall {
    fn of(function: &Function, cx: &Context, block: Block) -> Option<Self> {
        let end = terminator(function, block);
        let returned = match function.op(end) {
            Op::Ret => function.operands(end).first().copied(),
            Op::Jump => {
                let next = target(function.operand(end, 0));
                let ret =
                    Some(terminator(function, next)).filter(|&it| function.op(it) == Op::Ret)?;
                let phi = function.prev_inst(ret);
                match (function.operands(ret).first(), phi) {
                    (None, None) => None,
                    (Some(&value), Some(phi))
                        if value == phi.into() && function.op(phi) == Op::Phi =>
                    {
                        function.phi_input(phi, block)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        let mut before =
            std::iter::successors(function.prev_inst(end), |&it| function.prev_inst(it));
        let last = before.find(|&it| !is_lifetime_marker(function, cx, it))?;
        let (call, accumulator) = match function.op(last) {
            Op::Int(op) if op.is_commutative() => {
                let call = before.next()?;
                let is_only_use =
                    function.only_use(call)?.user == last && function.only_use(last).is_some();
                (is_only_use && returned.is_some()).then_some((call, Some((last, op))))?
            }
            _ => (last, None),
        };
        let info = function.call(cx, call)?.info();
        (returned.is_none_or(|it| it == last.into())
            && info.bundles.is_empty()
            && matches!(info.tail, None | Some(TailCall::May)))
        .then_some(Self { call, accumulator })
    }
}

/// Whether a parameter of the function, or an argument of `call`, lives in the frame.
fn has_frame_arguments(function: &Function, cx: &Context, call: Inst) -> bool {
    let kinds =
        [Attr::ByVal, Attr::InAlloca, Attr::Preallocated, Attr::SwiftError, Attr::SwiftAsync];
    let lists = [
        Some(cx.function_attributes(function.global())),
        function.call(cx, call).map(|it| &it.info().attributes),
    ];
    lists
        .into_iter()
        .flatten()
        .flat_map(|it| it.params())
        .any(|&set| kinds.iter().any(|&kind| cx.has_attribute(set, kind)))
}

/// Whether the frame must be there to come back to.
fn keeps_frame(function: &Function, cx: &Context) -> bool {
    let own = cx.function_attributes(function.global()).function;
    cx.string_attribute(own, "disable-tail-calls") == Some(b"true")
        || function
            .all_insts()
            .any(|it| function.call(cx, it).is_some_and(|it| it.has(Attr::ReturnsTwice)))
}

pub(crate) fn recursion_to_loops(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Changed {
    let (global, entry) = (function.global(), function.entry());
    let is_own = |last: &LastCall| {
        function.call(cx, last.call).is_some_and(|it| it.direct_callee() == Some(global))
    };
    let mut calls: Vec<LastCall> =
        function.blocks().filter_map(|it| LastCall::of(function, cx, it)).filter(is_own).collect();
    let Some(first) = calls.first().map(|it| it.call) else { return Changed::No };
    let needs_own_frame = |inst| {
        let sees_frame = |call: passwright_ir::Call<'_>| {
            let name = call.direct_callee().map_or(&[][..], |it| cx.global_name(it));
            call.has(Attr::Convergent)
                || call.info().tail == Some(TailCall::Must)
                || name.starts_with(b"llvm.") && call.intrinsic().is_none()
        };
        matches!(function.op(inst), Op::Alloca(_))
            || function.call(cx, inst).is_some_and(sees_frame)
    };
    if cx.global(global).is_interposable()
        || cx.signature(global).is_variadic()
        || has_frame_arguments(function, cx, first)
        || function.all_insts().any(needs_own_frame)
        || keeps_frame(function, cx)
        || !code_may_move(function, cx, &mut Remarks::default())
    {
        remarks.missed(
            function.inst(first).position,
            "the recursion stays: each call may need a frame of its own",
        );
        return Changed::No;
    }
    let op = calls.iter().find_map(|it| it.accumulator).map(|it| it.1);
    calls.retain(|it| it.accumulator.is_none_or(|it| Some(it.1) == op));

    let (start, ty) = (function.reserve_block(), cx.signature(global).result());
    function.place_block(start, None);
    Builder::at_end(function, cx, start).jump(entry);
    let phi_of = |function: &mut Function, ty| {
        Builder::new(function, cx, InsertPoint::Start(entry)).phi(ty, &[])
    };
    let mut phis = Vec::new();
    for param in function.params() {
        let phi = phi_of(function, function.value_type(cx, param));
        function.replace_uses(param, phi);
        function.add_phi_input(phi, param, start);
        phis.push(phi);
    }
    let total = op.map(|op| {
        let phi = phi_of(function, ty);
        function.add_phi_input(
            phi,
            cx.int(ty, i64::from(op == IntOp::Mul) - i64::from(op == IntOp::And)),
            start,
        );
        (phi, op)
    });
    for last in calls {
        remarks.applied(function.inst(last.call).position, "turned the recursion into a loop");
        last.jump_back(function, cx, entry, &phis, total);
    }
    if let Some((total, op)) = total {
        let returns = function
            .blocks()
            .map(|it| terminator(function, it))
            .filter(|&it| function.op(it) == Op::Ret);
        for ret in returns.collect::<Vec<_>>() {
            let value = function.operand(ret, 0);
            let result =
                Builder::new(function, cx, InsertPoint::Before(ret)).int_op(op, total, value);
            function.set_operand(ret, 0, result);
        }
    }
    Changed::Yes
}

impl LastCall {
    fn jump_back(
        self,
        function: &mut Function,
        cx: &Context,
        header: Block,
        phis: &[Inst],
        total: Option<(Inst, IntOp)>,
    ) {
        let block = function.block_of(self.call);
        if let Some(next) = { function.successors(block).next() } {
            function.remove_phi_edge(block, next);
        }
        reopen(function, cx, block).jump(header);
        for (index, &phi) in phis.iter().enumerate() {
            function.add_phi_input(phi, function.operand(self.call, index + 1), block);
        }
        if let Some((total, _)) = total {
            let mut next = Value::from(total);
            if let Some((inst, _)) = self.accumulator {
                // The operations now run in another order, so their flags no longer hold.
                let used =
                    function.only_use(self.call).expect("only the accumulator uses the result");
                function.set_operand(inst, used.index, total);
                function.edit_inst(inst, |data| data.flags = Default::default());
                next = inst.into();
            }
            function.add_phi_input(total, next, block);
        }
        if function.inst(self.call).ty != Type::VOID {
            function.replace_uses(self.call, cx.poison(function.inst(self.call).ty));
        }
        function.erase(self.call);
    }
}

pub(crate) fn mark_tail_calls(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Changed {
    let is_wanted = |last: &LastCall| {
        let is_unmarked = |call: passwright_ir::Call<'_>| {
            call.info().tail.is_none() && call.inline_asm().is_none()
        };
        last.accumulator.is_none()
            && function.call(cx, last.call).is_some_and(is_unmarked)
            && !has_frame_arguments(function, cx, last.call)
    };
    let calls: Vec<_> = function
        .blocks()
        .filter_map(|it| LastCall::of(function, cx, it))
        .filter(is_wanted)
        .collect();
    if calls.is_empty()
        || keeps_frame(function, cx)
        || !code_may_move(function, cx, &mut Remarks::default())
    {
        return Changed::No;
    }
    let (exposed, mut changed) = (blocks_with_exposed_slots(function, cx), Changed::No);
    for LastCall { call, .. } in calls {
        let data = *function.inst(call);
        if exposed.contains(function.block_of(call)) {
            remarks.missed(
                data.position,
                "this is no tail call: the callee may reach a slot of this frame",
            );
        } else if let Op::Call(site) = data.op {
            remarks.applied(data.position, "marked the tail call");
            let mut info = cx.call_info(site).clone();
            info.tail = Some(TailCall::May);
            function.edit_inst(call, |data| data.op = Op::Call(cx.call_site(info)));
            changed = Changed::Yes;
        }
    }
    changed
}

/// The blocks at whose end the address of a slot may have gone elsewhere than into a load or a store.
fn blocks_with_exposed_slots(function: &Function, cx: &Context) -> Marks<Block> {
    let mut pointers: Vec<Inst> =
        function.all_insts().filter(|&it| matches!(function.op(it), Op::Alloca(_))).collect();
    let (mut exposed, mut pending) = (Marks::new(function.block_bound()), Vec::new());
    while let Some(pointer) = pointers.pop() {
        for used in function.uses(pointer) {
            match function.op(used.user) {
                Op::GetElementPtr(_) => pointers.push(used.user),
                Op::Load(_) => {}
                Op::Store(_) if used.index == 1 => {}
                _ if is_lifetime_marker(function, cx, used.user) => {}
                // A copy keeps no address, but must not be marked itself.
                _ if Transfer::of(function, cx, used.user).is_some()
                    && LastCall::of(function, cx, function.block_of(used.user))
                        .is_none_or(|it| it.call != used.user) => {}
                _ => pending.push(function.block_of(used.user)),
            }
        }
    }
    while let Some(block) = pending.pop() {
        if exposed.insert(block) {
            pending.extend(function.successors(block));
        }
    }
    exposed
}
