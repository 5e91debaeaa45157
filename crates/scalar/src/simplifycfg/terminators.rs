//! Folds terminators whose outcome is known.

use passwright_ir::edit::{
    cases, erase_if_unused, replace_terminator, retain_switch_edges, target, terminator, weights,
};
use passwright_ir::{
    AttachmentKind, Attr, Block, Builder, Constant, Function, InsertPoint, Inst, Op, Value,
};

use super::Simplifier;

/// How many blocks up an earlier branch on the same condition is looked for.
const IMPLICATION_REACH: usize = 3;

/// With these personalities, a hardware fault unwinds even out of a `nounwind` callee.
const ASYNCHRONOUS_PERSONALITIES: &[&[u8]] =
    &[b"__C_specific_handler", b"_except_handler3", b"_except_handler4"];

impl Simplifier<'_> {
    /// A branch on a known condition, or with one way to go, becomes a jump.
    pub(super) fn fold_branch(&mut self, block: Block, branch: Inst) -> bool {
        let &[condition, if_true, if_false] = self.function.operands(branch) else { return false };
        let [if_true, if_false] = [if_true, if_false].map(target);
        let kept = match known_truth(self.function, block, condition) {
            Some(truth) => Some(if truth { if_true } else { if_false }),
            None if self.cx.is_undef_or_poison(condition) => None,
            None if if_true == if_false || is_dead_end(self.function, if_false) => Some(if_true),
            None if is_dead_end(self.function, if_true) => Some(if_false),
            None => return false,
        };
        self.note(branch, "this branch can only go one way");
        self.keep_only_edge(block, kept);
        true
    }

    /// A switch loses the cases that are impossible, or the same as its default.
    pub(super) fn fold_switch(&mut self, block: Block, switch: Inst) -> bool {
        let (function, cx) = (&*self.function, self.cx);
        let (value, default) = (function.operand(switch, 0), target(function.operand(switch, 1)));
        if cx.is_undef_or_poison(value)
            || cx.as_int(value).is_some()
            || function.operands(switch).len() == 2
        {
            let taken = cases(function, switch).find(|&(case, _)| value == case.into());
            let kept = taken.map_or(default, |(_, block)| block);
            self.note(switch, "this switch can only go one way");
            self.keep_only_edge(block, (!cx.is_undef_or_poison(value)).then_some(kept));
            return true;
        }
        // A default that can't be taken stays, because it tells the code generator so.
        let is_needed = |to| to != default && !is_dead_end(function, to);
        let first = cases(function, switch).map(|(_, to)| to).find(|&to| is_needed(to));
        let one_way = is_dead_end(function, default)
            && cases(function, switch).all(|(_, to)| Some(to) == first || !is_needed(to));
        if one_way {
            self.note(switch, "this switch can only go one way");
            self.keep_only_edge(block, first);
            return true;
        }
        if cases(function, switch).all(|(_, to)| is_needed(to)) {
            return false;
        }
        let keep: Vec<bool> = std::iter::once(true)
            .chain(cases(function, switch).map(|(_, to)| is_needed(to)))
            .collect();
        if let Some(mut weights) = weights::of(function, cx, switch) {
            let to_default =
                function.successors(block).zip(&weights).filter(|&(to, _)| to == default);
            weights[0] = to_default.map(|(_, weight)| weight).sum();
            weights::set(self.function, cx, switch, Some(weights));
        }
        self.note(switch, "removed the cases that the default covers");
        self.expect_lost_edges(block);
        // Only edges to dead ends, and repeats of the default's, go. So the same loops are closed.
        retain_switch_edges(self.function, cx, switch, &keep);
        erase_if_unused(self.function, cx, value);
        self.enqueue_around(block);
        true
    }

    /// An `invoke` becomes a `call` if it can't throw, or if its landing pad does nothing.
    pub(super) fn fold_invoke(&mut self, block: Block, invoke: Inst) -> bool {
        let (function, cx) = (&*self.function, self.cx);
        let (Op::Invoke(site), [operands @ .., normal, unwind]) =
            (function.op(invoke), function.operands(invoke))
        else {
            return false;
        };
        let (normal, unwind) = (*normal, target(*unwind));
        // The pads of Windows form scopes, which an edge can't be taken out of on its own.
        let Some(pad) = function.first_non_phi(unwind) else { return false };
        let Op::LandingPad { cleanup } = function.op(pad) else { return false };
        let end = terminator(function, unwind);
        let passes_on = cleanup
            && function.operands(pad).is_empty()
            && function.op(end) == Op::Resume
            && function.operand(end, 0) == pad.into();
        let does_nothing = function.next_inst(pad) == Some(end)
            && (passes_on || function.op(end) == Op::Unreachable);
        let never_throws = function.call(cx, invoke).is_some_and(|call| call.has(Attr::NoUnwind));
        if !(does_nothing || never_throws && !self.unwinds_asynchronously()) {
            return false;
        }

        let (old, operands, name) =
            (*function.inst(invoke), operands.to_vec(), function.name(invoke).to_vec());
        self.note(invoke, "turned the `invoke` into a `call`");
        self.expect_lost_edges(block);
        let call = Builder::new(self.function, cx, InsertPoint::After(invoke)).inst(
            Op::Call(site),
            old.ty,
            &operands,
        );
        // The weights of two edges mean nothing on a call.
        let kept = |kind, _| kind != AttachmentKind::PROF && kind != AttachmentKind::LOOP;
        self.function.edit_inst(call, |data| {
            data.attachments = cx.filter_attachments(old.attachments, kept)
        });
        self.function.set_name(call, name);
        self.function.replace_uses(invoke, call);
        self.function.remove_phi_edge(block, unwind);
        self.function.move_inst(invoke, InsertPoint::After(call));
        replace_terminator(self.function, cx, invoke, Op::Jump, &[normal]);
        self.cut_at_dead_end(call);
        true
    }

    fn unwinds_asynchronously(&self) -> bool {
        let header = self.cx.global(self.function.global()).as_function();
        let personality = header.and_then(|header| self.cx.as_global(header.personality?));
        personality
            .is_none_or(|global| ASYNCHRONOUS_PERSONALITIES.contains(&self.cx.global_name(global)))
    }
}

/// The value of `condition` in `block`, if it is a constant or a branch just above decided it.
fn known_truth(function: &Function, mut block: Block, condition: Value) -> Option<bool> {
    if let Some(constant) = condition.as_constant() {
        return [Constant::TRUE, Constant::FALSE]
            .contains(&constant)
            .then_some(constant == Constant::TRUE);
    }
    for _ in 0..IMPLICATION_REACH {
        let edge = function.only_use(block)?;
        if function.op(edge.user) == Op::Branch && function.operand(edge.user, 0) == condition {
            return Some(edge.index == 1);
        }
        block = function.block_of(edge.user);
    }
    None
}

/// Whether entering `block` is undefined behaviour at once.
fn is_dead_end(function: &Function, block: Block) -> bool {
    function.first_inst(block).is_some_and(|first| matches!(function.op(first), Op::Unreachable))
}
