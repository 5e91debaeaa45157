//! Which pointers escape.
//!
//! A pointer escapes at every use that is not known to be harmless, and then so does all that it
//! is computed from. So a value that this does not follow, such as a loaded pointer, can only be
//! based on one that has escaped.

use hashbrown::HashSet;
use passwright_ir::{Attr, Captured, CastOp, Inst, Intrinsic, Op, Value};

use super::Body;

pub(super) fn escaped_pointers(body: &Body<'_>) -> HashSet<Value> {
    let function = body.function;
    let mut pending = Vec::new();
    let may_take_pointers = |inst| {
        !matches!(function.op(inst), Op::Int(_) | Op::ICmp(_) | Op::Load(_) | Op::Jump | Op::Branch)
    };
    for inst in function
        .all_insts()
        .filter(|&inst| may_take_pointers(inst) && !passes_pointer_on(body, inst))
    {
        for (index, &operand) in function.operands(inst).iter().enumerate() {
            let is_local = operand.as_inst().is_some() || operand.as_param().is_some();
            if is_local && body.is_pointer(operand) && !is_harmless(body, inst, index) {
                pending.push(operand);
            }
        }
    }
    let mut escaped = HashSet::new();
    while let Some(value) = pending.pop() {
        if escaped.insert(value)
            && let Some(inst) = value.as_inst().filter(|&inst| passes_pointer_on(body, inst))
        {
            pending.extend(function.operands(inst));
        }
    }
    escaped
}

/// Whether the result of `inst` is a pointer that is based on its pointer operands.
pub(super) fn passes_pointer_on(body: &Body<'_>, inst: Inst) -> bool {
    let op = body.function.op(inst);
    matches!(
        op,
        Op::GetElementPtr(_)
            | Op::Phi
            | Op::Select
            | Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast)
    ) && body.is_pointer(inst.into())
        && (op != Op::Cast(CastOp::Bitcast) || body.is_pointer(body.function.operand(inst, 0)))
}

fn is_harmless(body: &Body<'_>, inst: Inst, operand: usize) -> bool {
    match body.function.op(inst) {
        // Nothing in this call runs after a return.
        Op::Load(_) | Op::ICmp(_) | Op::Cast(CastOp::PtrToAddr) | Op::Ret => true,
        Op::Store(_) => operand == 1,
        Op::AtomicRmw(..) | Op::CmpXchg { .. } => operand == 0,
        _ => body.function.call(body.cx, inst).is_some_and(|call| {
            use Intrinsic::*;
            let keeps_nothing = matches!(
                call.intrinsic(),
                Some(
                    Assume
                        | Memcpy
                        | MemcpyInline
                        | Memmove
                        | Memset
                        | MemsetInline
                        | LifetimeStart
                        | LifetimeEnd
                        | MaskedLoad
                        | MaskedStore
                )
            );
            let Some(argument) = operand.checked_sub(1) else { return true };
            let captures = call.captures(argument);
            let is_kept = (captures.result | captures.other).intersects(Captured::PROVENANCE)
                && call.param_attribute(argument, Attr::ByVal).is_none();
            keeps_nothing || argument < call.args().len() && !is_kept
        }),
    }
}
