//! Sends an edge past a block that holds only phis, straight to where control would go next.
//!
//! ```text
//! a:    br label %test                                   a:    br label %no
//! test: %c = phi i1 [ false, %a ], [ %x, %b ]      =>    test: br i1 %x, label %yes, label %no
//!       br i1 %c, label %yes, label %no
//! ```
//!
//! Legal when the block's phis serve only its terminator and the phis just after it, and when a
//! source that already has an edge to the target agrees with it on every phi there.

use passwright_ir::edit::target;
use passwright_ir::{AttachmentKind, Block, Constant, Function, Inst, Node, Op, Use, Value};
use smallvec::SmallVec;

use super::Simplifier;
use crate::loop_ids::{TwoLoops, loop_id};

/// A block with more edges than this waits until the empty block after it is gone. Otherwise the
/// edges into a row of empty blocks would move once for each.
const MANY_EDGES: usize = 16;

/// How many inputs one bypass may add to phis.
const MOST_NEW_INPUTS: usize = 4096;

impl Simplifier<'_> {
    /// Removes a block that only jumps.
    pub(super) fn bypass_empty_block(&mut self, block: Block, jump: Inst) -> bool {
        let function = &*self.function;
        let to = target(function.operand(jump, 0));
        if to == block
            || block == function.entry()
            || function.is_address_taken(block)
            || !holds_only_local_phis(function, jump)
        {
            return false;
        }
        let edges: SmallVec<[Use; 4]> = function.uses(block).collect();
        // Joining these would merge two loops, or give one loop several preheaders or latches.
        if edges.len() > 1 && (self.loop_headers.contains(block) || self.loop_headers.contains(to))
        {
            return false;
        }
        let only_jumps = |block| {
            function.first_non_phi(block).is_some_and(|first| function.op(first) == Op::Jump)
        };
        if edges.len() > MANY_EDGES && only_jumps(to)
            || edges.len() > 1 && edges.len() * function.phis(to).count() > MOST_NEW_INPUTS
            || !edges.iter().all(|&edge| self.can_bypass(edge, jump, to))
        {
            return false;
        }
        self.note(jump, "removed a block that only jumps");
        edges.into_iter().for_each(|edge| self.bypass(edge, jump, to));
        self.function.remove_block(block);
        true
    }

    /// Bypasses a branch on a phi, for each edge along which the phi is a constant.
    pub(super) fn thread_constant_inputs(&mut self, block: Block, branch: Inst) -> bool {
        let function = &*self.function;
        let &[condition, if_true, if_false] = function.operands(branch) else { return false };
        let Some(phi) = condition
            .as_inst()
            .filter(|&phi| function.op(phi) == Op::Phi && function.block_of(phi) == block)
        else {
            return false;
        };
        // An edge past the header of a loop would be a second entry.
        if self.loop_headers.contains(block) || !holds_only_local_phis(function, branch) {
            return false;
        }
        let mut threaded = false;
        for edge in function.uses(block).collect::<SmallVec<[_; 4]>>() {
            let to = match self
                .function
                .phi_input(phi, self.function.block_of(edge.user))
                .and_then(Value::as_constant)
            {
                Some(Constant::TRUE) => target(if_true),
                Some(Constant::FALSE) => target(if_false),
                _ => continue,
            };
            if to != block && self.can_bypass(edge, branch, to) {
                self.bypass(edge, branch, to);
                threaded = true;
            }
        }
        if threaded {
            self.note(branch, "edges that decide this branch now go straight to its target");
            self.may_have_cut_off_a_loop = true;
            if !self.remove_if_unreachable(block) {
                self.simplify_phis(block);
                self.enqueue_around(block);
            }
        }
        threaded
    }

    /// Whether `edge` can skip the block that ends with `end`, and go to its successor `to`.
    fn can_bypass(&self, edge: Use, end: Inst, to: Block) -> bool {
        let function = &*self.function;
        let (source, block) = (function.block_of(edge.user), function.block_of(end));
        let agrees = |phi| {
            function
                .phi_input(phi, source)
                .is_none_or(|direct| direct == input_through(function, phi, source, block))
        };
        matches!(
            function.op(edge.user),
            Op::Jump | Op::Branch | Op::Switch | Op::Invoke(_) | Op::CatchRet
        ) && source != block
            && self.loop_id_after_bypass(edge, end, to).is_ok()
            && function.phis(to).all(agrees)
    }

    /// The loop metadata that the terminator with `edge` must have, once that leads to `to`.
    fn loop_id_after_bypass(
        &self,
        edge: Use,
        end: Inst,
        to: Block,
    ) -> Result<Option<Node>, TwoLoops> {
        let (function, cx) = (&*self.function, self.cx);
        let (source, block) = (function.block_of(edge.user), function.block_of(end));
        let own = loop_id(function, cx, edge.user);
        let closes = |to| self.back_edges.closes(source, to);
        // These spare the many cases of a `switch` a look at all the others.
        let is_same_loop = function.op(end) == Op::Jump && own == loop_id(function, cx, end);
        if !closes(block) && (!closes(to) || is_same_loop && own.is_some()) {
            return Ok(own);
        }
        let others = function.successors(source).filter(|&other| other != block);
        self.back_edges.joint_id(function, cx, &[edge.user, end], source, others.chain([to]))
    }

    fn bypass(&mut self, edge: Use, end: Inst, to: Block) {
        let (source, block) = (self.function.block_of(edge.user), self.function.block_of(end));
        let id = self.loop_id_after_bypass(edge, end, to).unwrap_or(None);
        for phi in self.function.phis(to).collect::<SmallVec<[_; 8]>>() {
            let value = input_through(self.function, phi, source, block);
            self.function.add_phi_input(phi, value, source);
        }
        self.function.remove_phi_edge(source, block);
        self.function.set_operand(edge.user, edge.index, to);
        if id != loop_id(self.function, self.cx, edge.user) {
            self.function.set_attachment(self.cx, edge.user, AttachmentKind::LOOP, id);
        }
        self.enqueue_around(source);
        self.enqueue(to);
    }
}

/// The value of `phi` when control comes from `source` by way of `block`.
fn input_through(function: &Function, phi: Inst, source: Block, block: Block) -> Value {
    let value = function.phi_input(phi, block).expect("a phi has an input for each edge");
    let earlier = value.as_inst().filter(|&inst| function.block_of(inst) == block);
    earlier.and_then(|earlier| function.phi_input(earlier, source)).unwrap_or(value)
}

/// Whether only phis come before `end`, and only `end` and the edges out of its block use them.
fn holds_only_local_phis(function: &Function, end: Inst) -> bool {
    let block = function.block_of(end);
    let is_local = |used: Use| {
        used.user == end
            || function.op(used.user) == Op::Phi
                && function.operand(used.user, used.index + 1) == block.into()
    };
    function.prev_inst(end).is_none_or(|last| matches!(function.op(last), Op::Phi))
        && function.phis(block).all(|phi| function.uses(phi).all(is_local))
}
