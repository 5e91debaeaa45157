//! `mem2reg`: turns stack slots that are only loaded and stored into SSA values.
//!
//! ```text
//! entry: %s = alloca i32                          entry: br i1 %c, label %then, label %join
//!        store i32 1, ptr %s                      then:  br label %join
//!        br i1 %c, label %then, label %join  =>   join:  %s.0 = phi i32 [ 1, %entry ], [ 2, %then ]
//! then:  store i32 2, ptr %s                             ret i32 %s.0
//!        br label %join
//! join:  %v = load i32, ptr %s
//!        ret i32 %v
//! ```
//!
//! Legal for a slot of the entry block whose address goes nowhere but into loads and stores of one
//! type that fills it, none of them volatile, and into lifetime markers.
//!
//! [`SsaBuilder`](passwright_flow::SsaBuilder) places the phis and says which store each load sees.

mod debug;
mod rename;

use passwright_core::{Changed, Remarks};
use passwright_ir::{Context, Function, Inst, Intrinsic, Op, Type};

pub(crate) use rename::{add_unreachable_inputs, only_input, promote};

/// Promoting a slot that held the address of another can free that one. Each level of such
/// indirection takes a walk over the function, so there is a limit.
const MOST_ROUNDS: usize = 8;

/// Replaces the loads and stores of stack slots by values and phis. Variables that lived in the
/// slots stay visible to a debugger.
pub fn promote_allocas(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let revision = function.revision();
    promote_whole_slots(function, cx, remarks);
    if remarks.is_enabled() {
        for inst in function.all_insts().filter(|&inst| matches!(function.op(inst), Op::Alloca(_)))
        {
            let reason = plan_slot(function, cx, inst).err().unwrap_or(Refusal::TooIndirect);
            remarks.missed(function.inst(inst).position, reason);
        }
    }
    Changed::from(function.revision() != revision)
}

/// Gives the slots of the entry block that are left.
pub(crate) fn promote_whole_slots(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Vec<Inst> {
    let is_alloca = |&inst: &Inst| matches!(function.op(inst), Op::Alloca(_));
    let mut left: Vec<Inst> = function.insts(function.entry()).filter(is_alloca).collect();
    for _ in 0..MOST_ROUNDS {
        let mut slots = Vec::with_capacity(left.len());
        left.retain(|&alloca| {
            plan_slot(function, cx, alloca).map(|slot| slots.push(slot)).is_err()
        });
        if slots.is_empty() {
            break;
        }
        for slot in &slots {
            remarks.applied(function.inst(slot.alloca).position, "promoted the slot to values");
        }
        promote(function, cx, &slots);
    }
    left
}

/// A slot that can be promoted.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub alloca: Inst,
    /// The type of its loads and stores.
    pub ty: Type,
}

/// Why a slot must stay in memory, however it is used.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Pinned {
    #[error("the slot is not in the entry block")]
    NotInEntry,
    #[error("the slot belongs to a calling convention")]
    Convention,
    #[error("the slot must stay outside the frame of its coroutine")]
    OutsideFrame,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Pinned(#[from] Pinned),
    #[error("the slot holds several objects")]
    Array,
    #[error("the slot has a volatile access")]
    Volatile,
    #[error("the slot's address is stored")]
    Stored,
    #[error("the slot's address is an operand of `{0}`")]
    Escapes(&'static str),
    #[error("the slot is accessed with different types")]
    MixedTypes,
    #[error("the slot is accessed with a type of another size")]
    OtherSize,
    #[error("the slot's address is behind more than {MOST_ROUNDS} levels of other slots")]
    TooIndirect,
}

pub(crate) fn check_unpinned(
    function: &Function,
    cx: &Context,
    alloca: Inst,
) -> Result<(), Pinned> {
    if function.block_of(alloca) != function.entry() {
        return Err(Pinned::NotInEntry);
    }
    if matches!(function.op(alloca), Op::Alloca(allocated) if allocated.in_alloca) {
        return Err(Pinned::Convention);
    }
    // As a value, it would be kept in the frame, and read after that is freed.
    let attachments = cx.attachment_list(function.inst(alloca).attachments);
    if attachments.iter().any(|&(kind, _)| cx.text(kind.0) == b"coro.outside.frame") {
        return Err(Pinned::OutsideFrame);
    }
    Ok(())
}

fn plan_slot(function: &Function, cx: &Context, alloca: Inst) -> Result<Slot, Refusal> {
    let Op::Alloca(allocated) = function.op(alloca) else { unreachable!("only slots are planned") };
    check_unpinned(function, cx, alloca)?;
    let is_one = |&count| cx.as_int(count).and_then(|count| count.to_u64()) == Some(1);
    if !function.operands(alloca).iter().all(is_one) {
        return Err(Refusal::Array);
    }
    let mut accessed = None;
    for used in function.uses(alloca) {
        let user = used.user;
        let ty = match function.op(user) {
            Op::Load(access) | Op::Store(access) if access.volatile => {
                return Err(Refusal::Volatile);
            }
            Op::Load(_) => function.inst(user).ty,
            Op::Store(_) if used.index == 0 => return Err(Refusal::Stored),
            Op::Store(_) => function.value_type(cx, function.operand(user, 0)),
            _ if is_lifetime_marker(function, cx, user) => continue,
            op => return Err(Refusal::Escapes(op.keyword())),
        };
        if *accessed.get_or_insert(ty) != ty {
            return Err(Refusal::MixedTypes);
        }
    }
    // rustc gives its slots the type of an array of bytes.
    let ty = accessed.unwrap_or(allocated.ty);
    let same_size =
        || cx.alloc_size(ty).is_some_and(|size| Some(size) == cx.alloc_size(allocated.ty));
    if ty != allocated.ty && !same_size() {
        return Err(Refusal::OtherSize);
    }
    Ok(Slot { alloca, ty })
}

pub(crate) fn is_lifetime_marker(function: &Function, cx: &Context, inst: Inst) -> bool {
    matches!(function.op(inst), Op::Call(_))
        && matches!(
            function.intrinsic(cx, inst),
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
        )
}
