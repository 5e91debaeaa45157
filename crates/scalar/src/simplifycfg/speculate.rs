//! Runs a few cheap instructions unconditionally, to get rid of the branch that guarded them.
//!
//! ```text
//! a: br i1 %c, label %b, label %no            a: %d = icmp eq i32 %x, 0
//! b: %d = icmp eq i32 %x, 0             =>       %both = select i1 %c, i1 %d, i1 false
//!    br i1 %d, label %yes, label %no             br i1 %both, label %yes, label %no
//! ```
//!
//! Legal when the instructions can't trap or have an effect. They may give poison where they didn't
//! run before, so their results only ever pass through a `select` on the old condition, never `and`.

use passwright_core::{FloatOp, IntPredicate};
use passwright_ir::edit::{erase_if_unused, replace_terminator, target, terminator, weights};
use passwright_ir::{
    AttachmentKind, Block, Builder, Constant, Function, InsertPoint, Inst, Node, Op, Type, Value,
};
use smallvec::SmallVec;

use super::{Simplifier, odds, phis_agree};
use crate::loop_ids::TwoLoops;

/// How many cheap instructions may run for nothing, to save the branch around them.
const SELECT_BUDGET: usize = 4;
const MOST_SELECTS: usize = 3;
/// The same for joining two conditions: the second one, and one instruction more.
const CONDITION_BUDGET: usize = 2;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("the `{0}` may trap or has an effect")]
    Unsafe(&'static str),
    #[error("too much work would run for nothing")]
    Costly,
    #[error("it would take more than {MOST_SELECTS} selects")]
    ManySelects,
    #[error("its weights say that it is predictable")]
    Predictable,
    #[error("its edges belong to different loops")]
    TwoLoops,
    #[error("code must not move to just after a suspension point of a coroutine")]
    Coroutine,
    #[error("a `select` can't choose between tiles")]
    Tiles,
}

impl From<TwoLoops> for Refusal {
    fn from(_: TwoLoops) -> Self {
        Self::TwoLoops
    }
}

/// A branch whose two ways meet again after at most one block each.
struct Diamond {
    branch: Inst,
    /// For the true way and the false way, the last block before the join.
    ways: [Block; 2],
    join: Block,
}

impl Diamond {
    fn at(function: &Function, branch: Inst) -> Option<Self> {
        let head = function.block_of(branch);
        let [yes, no] = [1, 2].map(|index| target(function.operand(branch, index)));
        let after = |arm| {
            let end = terminator(function, arm);
            (function.op(end) == Op::Jump && is_private_to(function, arm, head))
                .then(|| target(function.operand(end, 0)))
        };
        let (ways, join) = match (after(yes), after(no)) {
            (Some(a), Some(b)) if a == b => ([yes, no], a),
            (Some(a), _) if a == no => ([yes, head], no),
            (_, Some(b)) if b == yes => ([head, no], yes),
            _ => return None,
        };
        Some(Self { branch, ways, join })
    }

    fn arms(&self, function: &Function) -> impl Iterator<Item = Block> + use<> {
        let head = function.block_of(self.branch);
        self.ways.into_iter().filter(move |&way| way != head)
    }

    /// The phis of the join whose inputs differ, with the input for each way.
    fn choices(&self, function: &Function) -> impl Iterator<Item = (Inst, [Value; 2])> {
        let inputs = |phi| {
            (
                phi,
                self.ways.map(|way| function.phi_input(phi, way).expect("an input for each edge")),
            )
        };
        function.phis(self.join).map(inputs).filter(|(_, [yes, no])| yes != no)
    }
}

impl Simplifier<'_> {
    /// The loop metadata for the jump that replaces `diamond`, if that is legal and worthwhile.
    fn plan_selects(&self, diamond: &Diamond) -> Result<Option<Node>, Refusal> {
        let function = &*self.function;
        self.check_speculation(diamond.branch, diamond.arms(function), SELECT_BUDGET)?;
        if diamond.choices(function).nth(MOST_SELECTS).is_some() {
            return Err(Refusal::ManySelects);
        }
        if diamond.choices(function).any(|(phi, _)| function.inst(phi).ty == Type::X86_AMX) {
            return Err(Refusal::Tiles);
        }
        let (head, old) =
            (function.block_of(diamond.branch), diamond.ways.map(|way| terminator(function, way)));
        Ok(self.back_edges.joint_id(function, self.cx, &old, head, [diamond.join].into_iter())?)
    }

    /// Says why each branch that is left and that only chooses values didn't become selects.
    pub(super) fn explain_refusals(&mut self) {
        let function = &*self.function;
        let ends = function.blocks().map(|block| terminator(function, block));
        for branch in ends.filter(|&end| function.op(end) == Op::Branch) {
            if let Some(diamond) = Diamond::at(function, branch)
                && diamond.choices(function).next().is_some()
                && let Err(reason) = self.plan_selects(&diamond)
            {
                let position = function.inst(branch).position;
                self.remarks.missed(position, format_args!("the branch stays: {reason}"));
            }
        }
    }

    /// Turns a branch that only chooses values into selects.
    pub(super) fn form_selects(&mut self, block: Block, branch: Inst) -> bool {
        let cx = self.cx;
        let Some(diamond) = Diamond::at(self.function, branch) else { return false };
        let Ok(loop_id) = self.plan_selects(&diamond) else { return false };
        self.note(branch, "turned the branch into selects");
        let arms: SmallVec<[Block; 2]> = diamond.arms(self.function).collect();
        arms.iter().for_each(|&arm| self.hoist(arm, branch));

        let condition = self.function.operand(branch, 0);
        let hints = |kind, _| kind == AttachmentKind::PROF || kind == AttachmentKind::UNPREDICTABLE;
        let hints = cx.filter_attachments(self.function.inst(branch).attachments, hints);
        // The edge of the true way stands for both from now on.
        let kept = diamond.ways[0];
        for (phi, [yes, no]) in
            diamond.choices(self.function).collect::<SmallVec<[_; MOST_SELECTS]>>()
        {
            let value = if [yes, no] == [Constant::TRUE, Constant::FALSE].map(Value::from) {
                condition
            } else {
                let select = Builder::new(self.function, cx, InsertPoint::Before(branch))
                    .select(condition, yes, no);
                self.function.edit_inst(select, |data| data.attachments = hints);
                select.into()
            };
            let input = self.function.find_phi_input(phi, kept).expect("an input for each edge");
            self.function.set_operand(phi, 2 * input, value);
        }
        self.function.remove_phi_edge(diamond.ways[1], diamond.join);
        self.function.replace_phi_uses(kept, block);
        let jump = replace_terminator(self.function, cx, branch, Op::Jump, &[diamond.join.into()]);
        self.function.set_attachment(cx, jump, AttachmentKind::LOOP, loop_id);
        arms.into_iter().for_each(|arm| self.function.remove_block(arm));
        erase_if_unused(self.function, cx, condition);
        self.enqueue_around(block);
        self.enqueue(diamond.join);
        true
    }

    /// Joins `branch` with the branch of a successor that shares its other target.
    pub(super) fn join_conditions(&mut self, block: Block, branch: Inst) -> bool {
        let (function, cx) = (&*self.function, self.cx);
        let plan = [1, 2].into_iter().find_map(|side| {
            let (middle, shared) =
                (target(function.operand(branch, side)), function.operand(branch, 3 - side));
            let second =
                Some(terminator(function, middle)).filter(|&end| function.op(end) == Op::Branch)?;
            let second_side = [1, 2].into_iter().find(|&index| {
                function.operand(second, 3 - index) == shared
                    && function.operand(second, index) != shared
            })?;
            let legal = is_private_to(function, middle, block)
                && (side == second_side
                    || inverted(function, function.operand(branch, 0)).is_some())
                && self.check_speculation(branch, [middle], CONDITION_BUDGET).is_ok()
                && phis_agree(function, target(shared), block, middle);
            legal.then_some(())?;
            let targets = function.successors(middle);
            let id = self.back_edges.joint_id(function, cx, &[branch, second], block, targets);
            Some((side, second, second_side, id.ok()?))
        });
        let Some((side, second, second_side, loop_id)) = plan else { return false };

        let (middle, shared) =
            (function.block_of(second), target(function.operand(branch, 3 - side)));
        let [old_condition, second_condition] =
            [branch, second].map(|inst| function.operand(inst, 0));
        let joint = weights::of(function, cx, branch).zip(weights::of(function, cx, second)).map(
            |(first, second)| {
                let (onward, rest) = odds::in_series(&first, side - 1, &second, second_side - 1);
                if second_side == 1 { vec![onward, rest] } else { vec![rest, onward] }
            },
        );
        let inverse = inverted(function, old_condition).filter(|_| side != second_side);
        self.note(branch, "joined this condition with the next");
        self.hoist(middle, branch);
        let mut build = Builder::new(self.function, cx, InsertPoint::Before(branch));
        let first = inverse.map_or(old_condition, |(predicate, [left, right])| {
            build.icmp(predicate, left, right).into()
        });
        let condition = if second_side == 1 {
            build.select(first, second_condition, Constant::FALSE)
        } else {
            build.select(first, Constant::TRUE, second_condition)
        };
        let operands =
            [condition.into(), self.function.operand(second, 1), self.function.operand(second, 2)];
        self.function.remove_phi_edge(block, shared);
        self.function.replace_phi_uses(middle, block);
        let joined = replace_terminator(self.function, cx, branch, Op::Branch, &operands);
        self.function.set_attachment(cx, joined, AttachmentKind::LOOP, loop_id);
        weights::set(self.function, cx, joined, joint);
        self.function.remove_block(middle);
        erase_if_unused(self.function, cx, old_condition);
        self.enqueue_around(block);
        self.enqueue(shared);
        true
    }

    /// Whether all of `blocks` may run before `branch`, and costs no more than `budget`.
    fn check_speculation(
        &self,
        branch: Inst,
        blocks: impl IntoIterator<Item = Block>,
        mut budget: usize,
    ) -> Result<(), Refusal> {
        let (function, cx) = (&*self.function, self.cx);
        if self.is_coroutine {
            return Err(Refusal::Coroutine);
        }
        for inst in blocks.into_iter().flat_map(|block| function.insts(block)) {
            let cost = match function.op(inst) {
                op if op.is_terminator() => continue,
                op if !function.is_speculatable(cx, inst) => {
                    return Err(Refusal::Unsafe(op.keyword()));
                }
                Op::Int(op) if op.can_trap() => SELECT_BUDGET,
                Op::Float(FloatOp::Rem) => return Err(Refusal::Costly),
                Op::Float(FloatOp::Div) | Op::Call(_) => SELECT_BUDGET,
                _ => 1,
            };
            budget = budget.checked_sub(cost).ok_or(Refusal::Costly)?;
        }
        if odds::is_predictable(function, cx, branch) { Err(Refusal::Predictable) } else { Ok(()) }
    }

    /// Moves all of `arm` but its terminator to before `branch`.
    fn hoist(&mut self, arm: Block, branch: Inst) {
        while let Some(inst) =
            self.function.first_inst(arm).filter(|&inst| !self.function.op(inst).is_terminator())
        {
            self.function.move_inst(inst, InsertPoint::Before(branch));
            self.function.edit_inst(inst, |data| {
                // Metadata may only hold under the branch, and a debugger must not stop at a line that
                // isn't running. A call needs its location, in case it is inlined.
                data.attachments = self
                    .cx
                    .filter_attachments(data.attachments, |kind, _| kind == AttachmentKind::FPMATH);
                data.set_location(data.location().filter(|_| data.op.call_site().is_some()));
            });
        }
    }
}

/// Whether `block` can only be entered by one edge from `head`, which is another block.
pub(super) fn is_private_to(function: &Function, block: Block, head: Block) -> bool {
    block != head
        && function.only_predecessor(block) == Some(head)
        && !function.is_address_taken(block)
}

/// The opposite of `condition`, if that is an `icmp` that it could replace.
fn inverted(function: &Function, condition: Value) -> Option<(IntPredicate, [Value; 2])> {
    let compare = condition.as_inst().filter(|&inst| function.only_use(inst).is_some())?;
    let (Op::ICmp(predicate), &[left, right]) = (function.op(compare), function.operands(compare))
    else {
        return None;
    };
    Some((predicate.inverse(), [left, right]))
}
