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
//! Phis are planned at the iterated dominance frontier of the stores, and one walk over the
//! dominator tree renames all slots (Cytron, Ferrante, Rosen, Wegman and Zadeck, 1991). A planned phi
//! is only made when a load turns out to need it. That gives pruned SSA form without a liveness
//! analysis for each slot, which would be quadratic.

mod debug;
mod rename;

use passwright_core::{Changed, Remarks};
use passwright_ir::{Context, Function, Inst, Intrinsic, Op, Type};

/// Promoting a slot that held the address of another can free that one. Each level of such
/// indirection takes a walk over the function, so there is a limit.
const MOST_ROUNDS: usize = 8;

/// Replaces the loads and stores of stack slots by values and phis. Variables that lived in the
/// slots stay visible to a debugger.
pub fn promote_allocas(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let is_alloca = |&inst: &Inst| matches!(function.op(inst), Op::Alloca(_));
    let mut left: Vec<Inst> = function.insts(function.entry()).filter(is_alloca).collect();
    let mut changed = Changed::No;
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
        rename::promote(function, cx, &slots);
        changed = Changed::Yes;
    }
    if remarks.is_enabled() {
        for inst in function.all_insts().filter(|&inst| matches!(function.op(inst), Op::Alloca(_)))
        {
            let reason = plan_slot(function, cx, inst).err().unwrap_or(Refusal::TooIndirect);
            remarks.missed(function.inst(inst).position, reason);
        }
    }
    changed
}

/// A slot that can be promoted.
struct Slot {
    alloca: Inst,
    /// The type of its loads and stores.
    ty: Type,
    /// Whether a load may see a store of another block. If not, the slot needs no phi.
    crosses_blocks: bool,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("the slot is not in the entry block")]
    NotInEntry,
    #[error("the slot holds several objects")]
    Array,
    #[error("the slot belongs to a calling convention")]
    Convention,
    #[error("the slot must stay outside the frame of its coroutine")]
    OutsideFrame,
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

fn plan_slot(function: &Function, cx: &Context, alloca: Inst) -> Result<Slot, Refusal> {
    let Op::Alloca(allocated) = function.op(alloca) else { unreachable!("only slots are planned") };
    if function.block_of(alloca) != function.entry() {
        return Err(Refusal::NotInEntry);
    }
    if function
        .operands(alloca)
        .iter()
        .any(|&count| cx.as_int(count).and_then(|count| count.to_u64()) != Some(1))
    {
        return Err(Refusal::Array);
    }
    if allocated.in_alloca {
        return Err(Refusal::Convention);
    }
    // As a value, it would be kept in the frame, and read after that is freed.
    let attachments = cx.attachment_list(function.inst(alloca).attachments);
    if attachments.iter().any(|&(kind, _)| cx.text(kind.0) == b"coro.outside.frame") {
        return Err(Refusal::OutsideFrame);
    }

    let (mut accessed, mut first_access, mut crosses_blocks) = (None, None::<Inst>, false);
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
        let first = first_access.get_or_insert(user);
        crosses_blocks |= function.block_of(*first) != function.block_of(user);
        if !crosses_blocks && function.comes_before(user, *first) {
            *first = user;
        }
    }
    // In a loop, a load that is first in its block sees the block's last store.
    crosses_blocks |= first_access.is_some_and(|first| matches!(function.op(first), Op::Load(_)));

    // rustc gives its slots the type of an array of bytes.
    let ty = accessed.unwrap_or(allocated.ty);
    let same_size =
        || cx.alloc_size(ty).is_some_and(|size| Some(size) == cx.alloc_size(allocated.ty));
    if ty != allocated.ty && !same_size() {
        return Err(Refusal::OtherSize);
    }
    Ok(Slot { alloca, ty, crosses_blocks })
}

fn is_lifetime_marker(function: &Function, cx: &Context, inst: Inst) -> bool {
    matches!(function.op(inst), Op::Call(_))
        && matches!(
            function.intrinsic(cx, inst),
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
        )
}
