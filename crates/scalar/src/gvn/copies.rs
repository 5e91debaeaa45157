//! Lets a copy of a copy read from the original, so that `dse` can remove the one in between.
//!
//! ```text
//! memcpy(%t, %a, 32)          memcpy(%t, %a, 32)
//! memcpy(%b, %t, 32)    =>    memcpy(%b, %a, 32)
//! ```
//!
//! Legal when nothing writes either source between the two, and the second doesn't write the
//! original. A `byval` argument is a copy too.

use passwright_alias::Origin;
use passwright_core::Remarks;
use passwright_ir::{
    Align, Attachments, Attr, Attribute, Builder, Call, Context, Function, InsertPoint, Inst, Value,
};

use super::Numbering;
use crate::memory::Span;
use crate::place::{
    Source, Transfer, argument_align, is_alloca, offset_pointer, set_argument_align,
};

/// The argument `index` of `call` becomes the address `offset` bytes after `original`.
pub(super) struct Shortcut {
    call: Inst,
    index: usize,
    original: Value,
    offset: u64,
    /// The alignment to state, where a copy may state any.
    align: Option<Align>,
}

impl Numbering<'_> {
    pub(super) fn visit_copy(&mut self, inst: Inst, call: Call<'_>) {
        let Self { function, cx, .. } = *self;
        if let Some(Transfer { to, source, size }) = Transfer::of(function, cx, inst) {
            if let (Source::Memory(_), Some(size)) = (source, size)
                && let Some((shortcut, span)) = self.find_original(inst, call, 1, size)
            {
                let (Some(memory), leaders) = (&self.memory, &self.leaders) else { return };
                if !memory
                    .aliases
                    .mod_ref(inst, &span, |it| leaders.place(function, cx, it))
                    .writes()
                {
                    self.plan.copies.push(shortcut);
                }
            }
            self.seen.transfers.insert(self.leaders.place(function, cx, to).base);
        } else if !self.seen.transfers.is_empty() {
            for index in 0..call.args().len() {
                // Any other promise about the argument may not hold for the original.
                let is_known = |it: &Attribute| {
                    matches!(it.kind(), Some(Attr::ByVal | Attr::Align | Attr::NoUndef))
                };
                if let Some(Attribute::Type(_, ty)) = call.param_attribute(index, Attr::ByVal)
                    && call.param_attribute(index, Attr::Align).is_some()
                    && call.info().tail.is_none()
                    && cx.attributes(call.info().attributes.param(index)).iter().all(is_known)
                    && let Some((shortcut, _)) = cx
                        .alloc_size(ty)
                        .and_then(|size| self.find_original(inst, call, index, size))
                    && shortcut.align >= Some(argument_align(call, index))
                {
                    self.plan.copies.push(Shortcut { align: None, ..shortcut });
                }
            }
        }
    }

    /// Where the `size` bytes at the argument `index` were copied from, if they are still there.
    fn find_original(
        &mut self,
        inst: Inst,
        call: Call<'_>,
        index: usize,
        size: u64,
    ) -> Option<(Shortcut, Span)> {
        let Self { function, cx, .. } = *self;
        let pointer = call.args()[index];
        let span = Span::new(pointer, self.leaders.place(function, cx, pointer), size);
        if !self.seen.transfers.contains(&span.place.base) || !is_alloca(function, span.place.base)
        {
            return None;
        }
        let state = self.memory().before(inst);
        let clobber = self.clobber(state, &span);
        let Origin::Write(first) = self.memory().ssa.origin(clobber) else { return None };
        let Transfer { to, source: Source::Memory(original), size: Some(whole) } =
            Transfer::of(function, cx, first)?
        else {
            return None;
        };
        let offset = self.leaders.place(function, cx, to).holds(whole, span.place, size)?;
        let span = Span::new(original, self.leaders.place(function, cx, original), whole);
        if function.value_type(cx, original) != function.value_type(cx, pointer)
            || self.clobber(state, &span) >= clobber
        {
            return None;
        }
        let align = argument_align(function.call(cx, first)?, 1).at_offset(offset);
        Some((Shortcut { call: inst, index, original, offset, align: Some(align) }, span))
    }
}

impl Shortcut {
    pub fn apply(self, function: &mut Function, cx: &Context, remarks: &mut Remarks) {
        remarks.applied(
            function.inst(self.call).position,
            "this copies the original now, and not its copy",
        );
        let mut build = Builder::new(function, cx, InsertPoint::Before(self.call));
        let pointer = offset_pointer(&mut build, self.original, self.offset);
        function.set_operand(self.call, self.index + 1, pointer);
        // Its scopes and types were about the old source.
        function.edit_inst(self.call, |data| data.attachments = Attachments::NONE);
        if let Some(align) = self.align {
            set_argument_align(function, cx, self.call, self.index, align);
        }
    }
}
