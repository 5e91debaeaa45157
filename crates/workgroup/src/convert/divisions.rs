//! Keeps integer division from trapping. On a GPU, dividing by zero or the least number by -1 gives
//! some value, and kernels compute such values in lanes that they then ignore.

use passwright_core::{Int, IntOp, IntPredicate};
use passwright_ir::{Builder, Context, Function, InsertPoint, Op, Type};

/// Makes each division that would trap divide by 1.
pub(super) fn make_total(function: &mut Function, cx: &Context) {
    for inst in function.all_insts().collect::<Vec<_>>() {
        let (Op::Int(op), &[dividend, divisor]) = (function.op(inst), function.operands(inst))
        else {
            continue;
        };
        if !op.can_trap() || function.is_speculatable(cx, inst) {
            continue;
        }
        let ty = function.inst(inst).ty;
        let mut build = Builder::new(function, cx, InsertPoint::Before(inst));
        let mut traps = build.like(inst).icmp(IntPredicate::Eq, divisor, cx.zero(ty));
        if matches!(op, IntOp::SDiv | IntOp::SRem) {
            let width = cx.int_width(cx.scalar_type(ty)).expect("the operands are integers");
            let least = cx.int_constant(Int::signed_min(width));
            let least = cx.as_vector(ty).map_or(least, |_| cx.splat(ty, least));
            let is_least = build.icmp(IntPredicate::Eq, dividend, least);
            let negates = build.icmp(IntPredicate::Eq, divisor, cx.int(ty, -1));
            // Unlike `and`, this lets no poison of the dividend into any other divisor.
            let overflows =
                build.select(negates, is_least, cx.zero(cx.with_scalar_type(ty, Type::I1)));
            traps = build.int_op(IntOp::Or, traps, overflows);
        }
        let safe = build.select(traps, cx.int(ty, 1), divisor);
        function.set_operand(inst, 1, safe);
    }
}
