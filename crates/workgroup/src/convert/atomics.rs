//! Makes atomics on local memory plain. One thread runs the whole group, and a locked instruction
//! would take ten times as long.
//!
//! They stay atomics until the loops are made, since work-items must still make them one at a time.

use passwright_core::{FloatOp, IntOp, IntPredicate};
use passwright_ir::{Access, Builder, Context, Function, InsertPoint, Op, RmwOp, SyncScope, Value};

use super::warps::LocalMemory;

const SCOPE: &str = "passwright.group";

/// Whether only the thread of this group can see `access`.
pub(super) fn is_private(cx: &Context, access: Access) -> bool {
    access.scope.name().is_some_and(|name| cx.text(name) == SCOPE.as_bytes())
}

enum Update {
    Replace,
    Operation(Op),
    /// The old value stays if it compares so with the new.
    KeepIf(IntPredicate),
}

fn update(op: RmwOp) -> Option<Update> {
    Some(match op {
        RmwOp::Xchg => Update::Replace,
        RmwOp::Add => Update::Operation(Op::Int(IntOp::Add)),
        RmwOp::Sub => Update::Operation(Op::Int(IntOp::Sub)),
        RmwOp::And => Update::Operation(Op::Int(IntOp::And)),
        RmwOp::Or => Update::Operation(Op::Int(IntOp::Or)),
        RmwOp::Xor => Update::Operation(Op::Int(IntOp::Xor)),
        RmwOp::FAdd => Update::Operation(Op::Float(FloatOp::Add)),
        RmwOp::FSub => Update::Operation(Op::Float(FloatOp::Sub)),
        RmwOp::Max => Update::KeepIf(IntPredicate::Sgt),
        RmwOp::Min => Update::KeepIf(IntPredicate::Slt),
        RmwOp::UMax => Update::KeepIf(IntPredicate::Ugt),
        RmwOp::UMin => Update::KeepIf(IntPredicate::Ult),
        _ => return None,
    })
}

/// Gives a scope of its own to each atomic that [`lower`] may make plain.
pub(super) fn mark(function: &mut Function, cx: &Context, memory: &LocalMemory<'_>) {
    for inst in function.all_insts().collect::<Vec<_>>() {
        let mut op = function.op(inst);
        let access = match &mut op {
            Op::AtomicRmw(op, access) if update(*op).is_some() => access,
            Op::CmpXchg { access, .. } => access,
            _ => continue,
        };
        if !memory.may_touch_global(function, cx, inst) {
            access.scope = SyncScope::named(cx.symbol(SCOPE));
            function.edit_inst(inst, |data| data.op = op);
        }
    }
}

pub(super) fn lower(function: &mut Function, cx: &Context) {
    for inst in function.all_insts().collect::<Vec<_>>() {
        let Some(access) = function.memory_access(cx, inst).filter(|it| is_private(cx, it.access))
        else {
            continue;
        };
        let (data, given) = (*function.inst(inst), function.operands(inst).to_vec());
        let mut build = Builder::new(function, cx, InsertPoint::Before(inst));
        let old = Value::from(build.load_aligned(access.ty, access.address, access.align));
        let mut result = old;
        let new: Value = match data.op {
            Op::AtomicRmw(op, _) => match update(op).expect("only these are marked") {
                Update::Replace => given[1],
                Update::Operation(op) => build.inst(op, access.ty, &[old, given[1]]).into(),
                Update::KeepIf(predicate) => {
                    let stays = build.icmp(predicate, old, given[1]);
                    build.select(stays, old, given[1]).into()
                }
            },
            _ => {
                let is_expected = build.icmp(IntPredicate::Eq, old, given[1]);
                let half = build.insert_value(cx.poison(data.ty), old, &[0]);
                result = build.insert_value(half, is_expected, &[1]).into();
                build.select(is_expected, given[2], old).into()
            }
        };
        build.store_aligned(new, access.address, access.align);
        function.replace_inst(inst, result);
    }
}
