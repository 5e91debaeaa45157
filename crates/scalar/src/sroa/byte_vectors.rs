//! Keeps a small slot that is only copied, as a whole, in a vector of bytes.
//!
//! That is exact, since each lane is poison by itself. But a vector has no fields, so this is for the
//! end of a pipeline, when no inlining can show more of the bytes.

use passwright_ir::{Builder, Context, Function, InsertPoint, Inst, Type};

use crate::mem2reg::{Slot, check_unpinned, is_lifetime_marker, promote};
use crate::place::{Source, Transfer, argument_align, slot_extent};

const LARGEST: u64 = 32;

pub(crate) fn promote_copied_slots(function: &mut Function, cx: &Context) {
    let slot = |alloca: Inst| {
        let (size, _) = slot_extent(function, cx, alloca)
            .filter(|&(size, _)| size <= LARGEST && size > 0 && size % 4 == 0)?;
        let is_whole_copy = |user| match Transfer::of(function, cx, user) {
            Some(Transfer { to, source: Source::Memory(from), size: copied }) => {
                to != from && copied == Some(size)
            }
            _ => is_lifetime_marker(function, cx, user),
        };
        (function.users(alloca).all(is_whole_copy) && check_unpinned(function, cx, alloca).is_ok())
            .then(|| Slot { alloca, ty: cx.vector_type(Type::I8, size as u32) })
    };
    let slots: Vec<Slot> = function.insts(function.entry()).filter_map(slot).collect();
    for &Slot { alloca, ty } in &slots {
        for copy in function
            .users(alloca)
            .filter(|&it| Transfer::of(function, cx, it).is_some())
            .collect::<Vec<_>>()
        {
            let call = function.call(cx, copy).expect("a copy is a call");
            let [to, from] = [0, 1].map(|index| (call.args()[index], argument_align(call, index)));
            let mut build = Builder::new(function, cx, InsertPoint::Before(copy));
            let bytes = build.load_aligned(ty, from.0, from.1);
            build.store_aligned(bytes, to.0, to.1);
            function.erase(copy);
        }
    }
    if !slots.is_empty() {
        promote(function, cx, &slots);
    }
}
