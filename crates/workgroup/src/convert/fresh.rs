//! Keeps uninitialised memory uninitialised. Work-items and groups take turns at the same bytes,
//! and what one leaves there may be poison, which can't stand for the `undef` that the next expects.
//! So each turn starts with a `memset` of `undef`, for which LLVM emits no code.

use hashbrown::HashMap;
use passwright_flow::Cycles;
use passwright_ir::{
    Builder, Constant, Context, Function, InsertPoint, Inst, Intrinsic, Op, Type, Value,
};

pub(super) fn forget(build: &mut Builder<'_>, address: Inst, bytes: Value) -> Inst {
    let undef = build.cx.undef(Type::I8).into();
    let arguments = [address.into(), undef, bytes, Constant::FALSE.into()];
    build.intrinsic("llvm.memset.p0.i64", Type::VOID, &arguments)
}

/// The slots that are left become parts of the group's memory, which can have no markers. Only a
/// slot that can start a second lifetime needs anything in their place.
pub(super) fn replace_lifetime_markers(function: &mut Function, cx: &Context) {
    let (cycles, mut markers) = (Cycles::new(function), Vec::new());
    let mut starts: HashMap<Value, usize> = HashMap::new();
    for inst in function.all_insts() {
        let kind = function.intrinsic(cx, inst);
        if let Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) = kind {
            let slot = function.operands(inst).last().copied();
            let slot = slot.filter(|_| kind == Some(Intrinsic::LifetimeStart));
            if let Some(slot) = slot {
                *starts.entry(slot).or_default() +=
                    1 + cycles.depth(function.block_of(inst)).min(1);
            }
            markers.push((inst, slot));
        }
    }
    for (marker, started) in markers {
        if let Some(slot) = started.filter(|slot| starts[slot] > 1).and_then(Value::as_inst)
            && let Some(bytes) = size_of_slot(function, cx, slot)
        {
            let mut build = Builder::new(function, cx, InsertPoint::Before(marker));
            forget(&mut build, slot, cx.int(Type::I64, bytes as i64).into());
        }
        function.erase(marker);
    }
}

/// Marks the start of each slot of a finished function. Given an unmarked slot that is written as
/// several vectors and read as one, LLVM 22's SROA may use a stored value before it is defined.
pub(super) fn start_lifetimes(function: &mut Function, cx: &Context) {
    let is_slot = |&inst: &Inst| {
        matches!(function.op(inst), Op::Alloca(_)) && function.inst(inst).ty == Type::PTR
    };
    for slot in function.insts(function.entry()).filter(is_slot).collect::<Vec<_>>() {
        let mut build = Builder::new(function, cx, InsertPoint::After(slot));
        build.intrinsic("llvm.lifetime.start.p0", Type::VOID, &[slot.into()]);
    }
}

fn size_of_slot(function: &Function, cx: &Context, slot: Inst) -> Option<u64> {
    let Op::Alloca(alloca) = function.op(slot) else { return None };
    let count = function.operands(slot).first().map_or(Some(1), |&it| cx.as_int(it)?.to_u64());
    cx.alloc_size(alloca.ty)?.checked_mul(count?)
}
