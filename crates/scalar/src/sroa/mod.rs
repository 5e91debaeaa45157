//! `sroa`: scalar replacement of aggregates. Cuts stack slots into pieces, and makes each piece an
//! SSA value.
//!
//! ```text
//! %s = alloca { i32, i32 }
//! call void @llvm.memcpy(ptr %s, ptr %p, i64 8)          %q = getelementptr i8, ptr %p, i64 4
//! %f = getelementptr i8, ptr %s, i64 4             =>    %v = load i32, ptr %q
//! %v = load i32, ptr %f
//! ```
//!
//! Legal for a slot of the entry block whose address, plus constants, goes only into plain loads
//! and stores, copies and fills of a constant size, and lifetime markers ([`slots`]).
//!
//! A slot is cut wherever an access starts or ends, and so is each slot that it is copied to or
//! from ([`pieces`]). An access then covers whole pieces, and a store never has to merge its bytes
//! into an older value, which might be poison.
//!
//! A copy keeps the poison of each byte to itself, and a load doesn't. So bytes that are copied in
//! from other memory and then copied out again stay in the slot ([`copies`]).

mod byte_vectors;
mod choices;
mod copies;
mod debug;
mod pieces;
mod rewrite;
mod slots;

use passwright_core::{Changed, Remarks};
use passwright_ir::{Context, Function, Op};

use crate::mem2reg::promote_whole_slots;
pub(crate) use byte_vectors::promote_copied_slots;
use pieces::Pieces;
use slots::Slots;

/// Splitting a slot that held the address of another can free that one. Each level of such
/// indirection takes a walk over the function, so there is a limit.
const MOST_ROUNDS: usize = 6;

/// Replaces stack slots by values, as [`promote_allocas`](crate::promote_allocas) does, and also
/// structs, arrays and unions that are accessed at constant offsets. Variables that lived in them
/// stay visible to a debugger, piece by piece.
pub fn split_allocas(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let start = function.revision();
    for _ in 0..MOST_ROUNDS {
        let left = promote_whole_slots(function, cx, remarks);
        if left.is_empty() {
            break;
        }
        let revision = function.revision();
        let mut slots = Slots::find(function, cx, &left);
        if let Some(pieces) = Pieces::plan(function, cx, &mut slots) {
            let needs = copies::Needs::find(function, cx, &pieces);
            rewrite::apply(function, cx, &slots, &pieces, &needs, remarks);
        }
        for &choice in &slots.choices {
            choices::load_before_choosing(function, cx, choice, remarks);
        }
        if function.revision() == revision {
            break;
        }
    }
    if remarks.is_enabled() {
        explain_refusals(function, cx, remarks);
    }
    Changed::from(function.revision() != start)
}

fn explain_refusals(function: &Function, cx: &Context, remarks: &mut Remarks) {
    let left = function.all_insts().filter(|&inst| matches!(function.op(inst), Op::Alloca(_)));
    let mut slots = Slots::find(function, cx, &left.collect::<Vec<_>>());
    Pieces::plan(function, cx, &mut slots);
    for slot in &slots.all {
        remarks
            .missed(function.inst(slot.alloca).position, slot.refusal.unwrap_or(Refusal::Copied));
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Pinned(#[from] crate::mem2reg::Pinned),
    #[error("the slot has no fixed size")]
    Unsized,
    #[error("the slot has a volatile or atomic access")]
    Ordered,
    #[error("the slot's address is stored")]
    Stored,
    #[error("the slot's address is an operand of `{0}`")]
    Escapes(&'static str),
    #[error("the slot is accessed at an offset or with a size that is not constant")]
    Variable,
    #[error("an access is outside the slot")]
    Outside,
    #[error("the slot is copied onto itself")]
    Overlap,
    #[error("the slot would be cut into too many pieces")]
    TooManyPieces,
    #[error("the slot is accessed with types that don't convert into each other")]
    Types,
    #[error("bytes are only copied through the slot, and as one value they could spread poison")]
    Copied,
}
