//! What a value's own definition says about it, without any analysis.

use passwright_core::{Arch, Remarks};
use passwright_ir::{
    AttachmentKind, Attr, Attribute, Constant, ConstantKind, Context, Function, Inst, Intrinsic,
    Metadata, Op, Type, Value, ValueKind,
};

use crate::interval::Interval;

/// Whether no part of `constant` can be `undef` or `poison`.
pub(crate) fn is_defined_constant(cx: &Context, constant: Constant) -> bool {
    use ConstantKind::*;
    let is_plain = |&part: &Constant| {
        matches!(
            cx.constant_data(part).kind,
            Int(_) | Float(_) | Zero | Bytes(_) | Global(_) | BlockAddress(..)
        )
    };
    match &cx.constant_data(constant).kind {
        whole @ (Splat(_) | Aggregate(_)) => whole.operands().iter().all(is_plain),
        _ => is_plain(&constant),
    }
}

/// Whether `value` is known to be neither `undef` nor `poison`, so that freezing it is pointless.
pub(crate) fn is_defined(function: &Function, cx: &Context, mut value: Value) -> bool {
    use passwright_ir::CastOp::{SExt, Trunc, ZExt};
    // More casts in a row than this are not worth following.
    for _ in 0..4 {
        let inst = match value.kind() {
            ValueKind::Constant(constant) => return is_defined_constant(cx, constant),
            ValueKind::Inst(inst) => inst,
            _ => break,
        };
        match function.op(inst) {
            Op::Freeze | Op::Alloca(_) => return true,
            Op::Load(_) => return function.attachment(cx, inst, AttachmentKind::NOUNDEF).is_some(),
            Op::Cast(SExt | ZExt | Trunc) if function.inst(inst).flags.is_empty() => {
                value = function.operand(inst, 0)
            }
            _ => break,
        }
    }
    attribute(function, cx, value, Attr::NoUndef).is_some()
}

/// An attribute of a parameter, or of the result of a call.
pub(crate) fn attribute(
    function: &Function,
    cx: &Context,
    value: Value,
    kind: Attr,
) -> Option<Attribute> {
    match value.kind() {
        ValueKind::Param(param) => {
            cx.attribute(cx.function_attributes(function.global()).param(param.index()), kind)
        }
        ValueKind::Inst(inst) => function.call(cx, inst)?.result_attribute(kind),
        _ => None,
    }
}

/// The interval that a `range` attribute or `!range` metadata promises for a scalar `value`.
pub(crate) fn promised_interval(
    function: &Function,
    cx: &Context,
    value: Value,
) -> Option<Interval> {
    let between = |first: Constant, end: Constant| {
        let (first, end) = (cx.as_int(first)?, cx.as_int(end)?);
        let width = interval_width(cx, function.value_type(cx, value))
            .filter(|&width| width == first.width())?;
        Some(Interval::half_open(width, first.to_u64()?, end.to_u64()?))
    };
    let listed = |inst: Inst| {
        let node = cx.node_data(function.attachment(cx, inst, AttachmentKind::RANGE)?);
        let mut parts = node.operands.as_chunks().0.iter().map(|pair| match *pair {
            [(_, Metadata::Constant(first)), (_, Metadata::Constant(end))] => between(first, end),
            _ => None,
        });
        let first = parts.next()??;
        parts.try_fold(first, |all, part| Some(all.union(part?)))
    };
    match attribute(function, cx, value, Attr::Range) {
        Some(Attribute::Range(first, end)) => between(first, end),
        _ => listed(value.as_inst()?),
    }
}

/// The width of `ty`, if it is an integer type that has intervals.
pub(crate) fn interval_width(cx: &Context, ty: Type) -> Option<u32> {
    cx.int_width(ty).filter(|&width| width <= Interval::MAX_WIDTH)
}

/// Whether nothing can live at the null address of `pointer`, a type, while `function` runs.
pub(crate) fn null_is_invalid(function: &Function, cx: &Context, pointer: Type) -> bool {
    pointer == Type::PTR && !cx.function_has(function.global(), Attr::NullPointerIsValid)
}

/// Whether `function` runs on a GPU, which has no C library and slow 64-bit arithmetic.
pub(crate) fn is_for_gpu(function: &Function, cx: &Context) -> bool {
    matches!(cx.target(function.global()).arch(), Arch::Nvptx | Arch::AmdGpu | Arch::Spir)
}

/// Whether `inst` is a `lifetime.start`, which makes its slot uninitialised.
pub(crate) fn starts_lifetime(function: &Function, cx: &Context, inst: Inst) -> bool {
    function.intrinsic(cx, inst) == Some(Intrinsic::LifetimeStart)
}

/// Whether the rules of LLVM tie `inst` to a `ret` of its result just after it.
pub(crate) fn is_tied_to_return(function: &Function, cx: &Context, inst: Inst) -> bool {
    function.call(cx, inst).is_some_and(|call| {
        let deoptimises =
            |callee| cx.global_name(callee).starts_with(b"llvm.experimental.deoptimize");
        call.info().tail == Some(passwright_ir::TailCall::Must)
            || call.direct_callee().is_some_and(deoptimises)
    })
}

/// Whether values and accesses may move across the calls of `function`. If not, a remark says why.
pub(crate) fn code_may_move(function: &Function, cx: &Context, remarks: &mut Remarks) -> bool {
    let data = cx.global(function.global());
    let reason = if data.as_function().is_some_and(|header| header.collector.is_some()) {
        "a garbage collector may move objects under it"
    } else if function.is_unsplit_coroutine(cx) {
        "code must not move across a suspension point of a coroutine"
    } else {
        return true;
    };
    remarks.missed(data.position, format_args!("the function stays as it is: {reason}"));
    false
}
