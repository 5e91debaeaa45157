//! Removes the code after a point that control never passes, and the code that only leads to one.

use passwright_ir::edit::{erase_if_unused, keep_only_edge, terminator};
use passwright_ir::{Attr, Block, Constant, Inst, Intrinsic, Op, Value};
use smallvec::SmallVec;

use super::Simplifier;
use crate::facts::{is_tied_to_return, null_is_invalid};

impl Simplifier<'_> {
    pub(super) fn cut_after_dead_end(&mut self, block: Block) {
        let mut next = self.function.first_inst(block);
        while let Some(inst) = next {
            next = self.function.next_inst(inst);
            if matches!(self.function.op(inst), Op::Call(_) | Op::Store(_))
                && self.cut_at_dead_end(inst)
            {
                break;
            }
        }
    }

    /// Ends the block at `inst` if that is undefined behaviour, or after it if it never returns.
    pub(super) fn cut_at_dead_end(&mut self, inst: Inst) -> bool {
        let (function, cx) = (&*self.function, self.cx);
        let first_dead = match (function.op(inst), function.call(cx, inst)) {
            (Op::Store(access), _)
                if !access.volatile && self.points_nowhere(function.operand(inst, 1)) =>
            {
                inst
            }
            (_, Some(call)) if self.points_nowhere(call.callee()) => inst,
            (_, Some(call))
                if call.intrinsic() == Some(Intrinsic::Assume)
                    && call.args()[0] == Constant::FALSE.into() =>
            {
                inst
            }
            (_, Some(call))
                if call.has(Attr::NoReturn) && !is_tied_to_return(function, cx, inst) =>
            {
                function.next_inst(inst).expect("a call is not a terminator")
            }
            _ => return false,
        };
        if function.op(first_dead) == Op::Unreachable {
            return true;
        }
        let block = function.block_of(inst);
        self.note(inst, "control never gets past this, so what follows is removed");
        self.discard_from(Some(first_dead));
        let mut next = first_dead;
        while let Some(following) = self.function.next_inst(next) {
            self.function.erase(std::mem::replace(&mut next, following));
        }
        self.expect_lost_edges(block);
        keep_only_edge(self.function, cx, block, None);
        true
    }

    fn points_nowhere(&self, address: Value) -> bool {
        let (function, cx) = (&*self.function, self.cx);
        address.as_constant().is_some()
            && (cx.is_undef_or_poison(address) || cx.is_zero(address))
            && null_is_invalid(function, cx, function.value_type(cx, address))
    }

    /// Removes the instructions that are certain to run into `unreachable`. If none is left before it,
    /// the predecessors can drop their edges.
    pub(super) fn shorten_dead_end(&mut self, block: Block, end: Inst) -> bool {
        let mut shortened = false;
        while let Some(inst) = self.function.prev_inst(end)
            && self.function.always_continues(self.cx, inst)
            && !self.function.op(inst).is_exception_pad()
            && !self.function.is_used(inst)
        {
            let operands: SmallVec<[Value; 4]> = self.function.operands(inst).into();
            self.function.erase(inst);
            operands
                .into_iter()
                .for_each(|operand| erase_if_unused(self.function, self.cx, operand));
            shortened = true;
        }
        let is_bare = self
            .function
            .prev_inst(end)
            .is_none_or(|inst| self.function.op(inst).is_exception_pad());
        if is_bare {
            for predecessor in self.function.predecessors(block).collect::<SmallVec<[_; 4]>>() {
                match self.function.op(terminator(self.function, predecessor)) {
                    Op::Jump => self.keep_only_edge(predecessor, None),
                    _ => self.enqueue(predecessor),
                }
            }
        }
        if shortened {
            self.note(end, "removed code that only leads to `unreachable`");
        }
        // The block ends as it did, so there is no point in looking at it again.
        false
    }
}
