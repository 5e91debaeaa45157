//! Removes a `freeze` of arithmetic on ids. LLVM adds one where it derives a remainder from a
//! quotient, and it would keep an index from being computed again after a barrier.

use passwright_core::{Flags, IntOp};
use passwright_ir::{
    Attr, CastOp, ConstantKind, Context, Function, Inst, Intrinsic, Op, Value, ValueKind,
};

use crate::Primitive;

/// The most values that are looked at for one `freeze`.
const MOST_VALUES: usize = 64;

pub(super) fn remove(function: &mut Function, cx: &Context) {
    for freeze in
        function.all_insts().filter(|&it| function.op(it) == Op::Freeze).collect::<Vec<_>>()
    {
        let value = function.operand(freeze, 0);
        if let Some(operations) = defined_by(function, cx, value) {
            operations
                .into_iter()
                .for_each(|inst| function.edit_inst(inst, |data| data.flags = Flags::empty()));
            function.replace_inst(freeze, value);
        }
    }
}

/// The operations that compute `value`, if only their flags could make it poison or undefined.
fn defined_by(function: &Function, cx: &Context, value: Value) -> Option<Vec<Inst>> {
    use IntOp::{AShr, LShr, Shl};
    use Intrinsic::{SMax, SMin, UMax, UMin};
    let (mut pending, mut operations) = (vec![value], Vec::new());
    for _ in 0..MOST_VALUES {
        let Some(value) = pending.pop() else { return Some(operations) };
        let inst = match value.kind() {
            ValueKind::Inst(inst) => inst,
            ValueKind::Param(param) => {
                let attributes = cx.function_attributes(function.global()).param(param.index());
                cx.has_attribute(attributes, Attr::NoUndef).then_some(())?;
                continue;
            }
            _ if matches!(cx.constant_kind(value)?, ConstantKind::Int(_)) => continue,
            _ => return None,
        };
        let (operands, width) = (function.operands(inst), cx.int_width(function.inst(inst).ty)?);
        pending.extend(match (function.op(inst), function.intrinsic(cx, inst)) {
            (Op::Int(Shl | LShr | AShr), _)
                if cx.as_int(operands[1])?.to_u64()? >= width.into() =>
            {
                return None;
            }
            (Op::Int(_) | Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt), _) => operands,
            (_, Some(SMin | SMax | UMin | UMax)) => &operands[1..],
            _ if !Primitive::called_by(function, cx, inst)?.is_barrier() => &[],
            _ => return None,
        });
        operations.push(inst);
    }
    None
}
