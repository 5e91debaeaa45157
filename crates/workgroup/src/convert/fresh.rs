//! Keeps uninitialised memory uninitialised. Work-items and groups take turns at the same bytes,
//! and what one leaves there may be poison, which can't stand for the `undef` that the next expects.
//! So each turn starts with a `memset` of `undef`, for which LLVM emits no code.

use cranelift_entity::EntitySet;
use hashbrown::HashMap;
use passwright_flow::Cycles;
use passwright_ir::edit::terminator;
use passwright_ir::{
    Block, Builder, Constant, Context, Function, InsertPoint, Inst, Intrinsic, Op, Type, Value,
};

use super::frame::{Area, Copies};

fn forget(build: &mut Builder<'_>, address: Inst, bytes: Value) -> Inst {
    let undef = build.cx.undef(Type::I8).into();
    let arguments = [address.into(), undef, bytes, Constant::FALSE.into()];
    build.intrinsic("llvm.memset.p0.i64", Type::VOID, &arguments)
}

/// Forgets all copies of `area`, of which there are `items` if each work-item has one.
fn forget_area(build: &mut Builder<'_>, area: &Area, items: Value) -> Inst {
    let bytes = Value::from(build.cx.int(Type::I64, area.bytes as i64));
    let bytes = if area.copies == Copies::PerItem { build.mul(bytes, items).into() } else { bytes };
    forget(build, area.slot, bytes)
}

/// Starts the turn of each slot: at the top of its block if it has one, and else with the group.
pub(super) fn start_turns(
    function: &mut Function,
    cx: &Context,
    slots: impl Iterator<Item = (Area, Option<Block>)>,
    items: Value,
    shared: &mut EntitySet<Inst>,
) {
    for (area, home) in slots {
        if function.is_used(area.slot) {
            let first = home.and_then(|block| function.first_non_phi(block));
            let at = first.unwrap_or_else(|| terminator(function, function.entry()));
            let mut build = Builder::new(function, cx, InsertPoint::Before(at));
            shared.insert(forget_area(&mut build, &area, items));
        }
    }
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

fn size_of_slot(function: &Function, cx: &Context, slot: Inst) -> Option<u64> {
    let Op::Alloca(alloca) = function.op(slot) else { return None };
    let count = function.operands(slot).first().map_or(Some(1), |&it| cx.as_int(it)?.to_u64());
    cx.alloc_size(alloca.ty)?.checked_mul(count?)
}
