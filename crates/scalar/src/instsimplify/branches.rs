//! Takes negations and `llvm.expect` out of the conditions of branches.

use passwright_core::{Flags, IntPredicate, Remarks, word};
use passwright_ir::edit::{cases, erase_if_unused, weights};
use passwright_ir::{AttachmentKind, Context, Function, Inst, Intrinsic, Op};

use super::site::{Site, number};

/// The weight of an expected edge, where any other weighs 1.
const EXPECTED: u64 = 2000;

/// Rewrites the condition of the terminator `end` by one step, if it can.
pub(super) fn simplify(
    function: &mut Function,
    cx: &Context,
    end: Inst,
    remarks: &mut Remarks,
) -> bool {
    let (Op::Branch | Op::Switch, &[condition, ..]) = (function.op(end), function.operands(end))
    else {
        return false;
    };
    let position = function.inst(end).position;
    if function.op(end) == Op::Branch
        && let Some(opposite) = Site::new(function, cx, end, &[]).complemented(condition)
    {
        remarks.applied(position, "a branch on !c => a branch on c, the other way");
        let (yes, no, mut odds) =
            (function.operand(end, 1), function.operand(end, 2), weights::of(function, cx, end));
        odds.iter_mut().for_each(|odds| odds.reverse());
        [opposite, no, yes]
            .into_iter()
            .enumerate()
            .for_each(|(index, it)| function.set_operand(end, index, it));
        weights::set(function, cx, end, odds);
        erase_if_unused(function, cx, condition);
        return true;
    }
    false
}

/// The value that `call` says to expect, if it is an `llvm.expect`.
fn expectation(function: &Function, cx: &Context, call: Inst) -> Option<u64> {
    (function.intrinsic(cx, call)? == Intrinsic::Expect)
        .then(|| number(cx, function.operand(call, 2)))?
}

/// Gives weights to the branches and switches that the `llvm.expect` `call` decides.
pub(super) fn weigh_expected(function: &mut Function, cx: &Context, call: Inst) {
    let Some(expected) = expectation(function, cx, call) else { return };
    let Some(width) = cx.int_width(function.inst(call).ty) else { return };
    let mut steered: Vec<(Inst, u64)> = Vec::new();
    for user in function.users(call) {
        match (function.op(user), function.operands(user)) {
            (Op::ICmp(predicate), &[_, other]) if let Some(other) = number(cx, other) => {
                let holds = holds(predicate, width, expected, other);
                steered.extend(function.users(user).map(|end| (end, holds.into())));
            }
            _ => steered.push((user, expected)),
        }
    }
    for (end, value) in steered {
        let likely = match function.op(end) {
            _ if function.attachment(cx, end, AttachmentKind::PROF).is_some() => continue,
            Op::Branch => usize::from(value == 0),
            Op::Switch => cases(function, end)
                .position(|it| number(cx, it.0.into()) == Some(value))
                .map_or(0, |it| it + 1),
            _ => continue,
        };
        let edges = 0..function.successors(function.block_of(end)).count();
        weights::set(
            function,
            cx,
            end,
            Some(edges.map(|edge| if edge == likely { EXPECTED } else { 1 }).collect()),
        );
    }
}

fn holds(predicate: IntPredicate, width: u32, left: u64, right: u64) -> bool {
    word::compare(predicate, Flags::empty(), width, left, right) == Ok(true)
}
