//! `simplifycfg`: removes blocks and branches that the program doesn't need.
//!
//! ```text
//! entry: br i1 %c, label %then, label %join
//! then:  %y = add i32 %x, 1                           entry: %y = add i32 %x, 1
//!        br label %join                          =>          %r = select i1 %c, i32 %y, i32 %x
//! join:  %r = phi i32 [ %y, %then ], [ %x, %entry ]          ret i32 %r
//!        ret i32 %r
//! ```
//!
//! Each module here holds a few small rewrites, and says when they are legal. A worklist applies
//! them until none fits. Every rewrite removes an edge, a block or an instruction, or shortens a
//! path, and then queues only the blocks next to it.

mod bypass;
mod dead_ends;
mod odds;
mod phis;
mod speculate;
mod switches;
mod terminators;

use std::collections::VecDeque;

use passwright_core::{Changed, Remarks};
use passwright_ir::edit::{erase_if_unused, keep_only_edge, target, terminator};
use passwright_ir::{Block, Context, Function, Inst, Op, Type};

use crate::loop_ids::BackEdges;
use crate::marks::Marks;
use crate::reach::Reach;

/// A loop that loses its last entry still has an edge into each block, so only a search of the whole
/// graph finds it. That may allow more rewrites, in a further round.
const MOST_ROUNDS: usize = 8;

/// Merges blocks, bypasses empty ones, folds branches, forms selects and switches, and removes code
/// that can't run.
pub fn simplify_cfg(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let revision = function.revision();
    let mut reach = Reach::prune(function);
    let blocks = function.block_bound();
    let mut simplifier = Simplifier {
        back_edges: BackEdges::new(function, &reach),
        is_coroutine: function.is_unsplit_coroutine(cx),
        function,
        cx,
        remarks,
        queue: VecDeque::new(),
        queued: Marks::new(blocks),
        lost_an_edge: Marks::new(blocks),
        loop_headers: Marks::new(blocks),
        may_have_cut_off_a_loop: false,
    };
    for &block in reach.postorder.iter().rev() {
        simplifier.cut_after_dead_end(block);
    }
    for _ in 0..MOST_ROUNDS {
        simplifier.run_round(&reach);
        if !std::mem::take(&mut simplifier.may_have_cut_off_a_loop) || reach.back_edges.is_empty() {
            break;
        }
        let before = simplifier.function.revision();
        reach = Reach::prune(simplifier.function);
        simplifier.back_edges = BackEdges::new(simplifier.function, &reach);
        if simplifier.function.revision() == before {
            break;
        }
    }
    if simplifier.remarks.is_enabled() {
        simplifier.explain_refusals();
    }
    Changed::from(function.revision() != revision)
}

/// Each rewrite is a method that returns whether it applied.
struct Simplifier<'a> {
    function: &'a mut Function,
    cx: &'a Context,
    remarks: &'a mut Remarks,
    queue: VecDeque<Block>,
    queued: Marks<Block>,
    lost_an_edge: Marks<Block>,
    loop_headers: Marks<Block>,
    back_edges: BackEdges,
    may_have_cut_off_a_loop: bool,
    /// Whether nothing may be speculated, as it could end up just after a suspension point.
    is_coroutine: bool,
}

impl Simplifier<'_> {
    fn run_round(&mut self, reach: &Reach) {
        self.loop_headers.clear();
        reach.back_edges.iter().for_each(|&(_, header)| _ = self.loop_headers.insert(header));
        self.queue.clear();
        self.queued.clear();
        // In this order a chain of blocks merges from its head, so that no instruction moves twice.
        reach.postorder.iter().rev().for_each(|&block| self.enqueue(block));
        while let Some(block) = self.queue.pop_front() {
            self.queued.remove(block);
            if self.function.has_block(block) && !self.remove_if_unreachable(block) {
                self.simplify_phis(block);
                // After a block loses an edge, its last predecessor may absorb it.
                if let Some(predecessor) = self.function.only_predecessor(block)
                    && self.lost_an_edge.remove(block)
                {
                    self.enqueue(predecessor);
                }
                while self.function.has_block(block) && self.simplify_end(block) {}
            }
        }
    }

    fn simplify_end(&mut self, block: Block) -> bool {
        let end = terminator(self.function, block);
        match self.function.op(end) {
            Op::Jump => self.merge_successor(block, end) || self.bypass_empty_block(block, end),
            Op::Branch => {
                self.fold_branch(block, end)
                    || self.thread_constant_inputs(block, end)
                    || self.gather_cases(block, end)
                    || self.form_selects(block, end)
                    || self.join_conditions(block, end)
            }
            Op::Switch => self.fold_switch(block, end) || self.gather_cases(block, end),
            Op::Invoke(_) => self.fold_invoke(block, end),
            Op::Unreachable => self.shorten_dead_end(block, end),
            _ => false,
        }
    }

    fn enqueue(&mut self, block: Block) {
        if self.queued.insert(block) {
            self.queue.push_back(block);
        }
    }

    /// Queues the blocks whose rewrites look at what `block` holds or how it ends.
    fn enqueue_around(&mut self, block: Block) {
        self.enqueue(block);
        if let Some(predecessor) = self.function.only_predecessor(block) {
            self.enqueue(predecessor);
        }
    }

    /// Queues the successors of `block`, before some of them lose their edge from it.
    fn expect_lost_edges(&mut self, block: Block) {
        self.may_have_cut_off_a_loop = true;
        for successor in self.function.successors(block) {
            self.lost_an_edge.insert(successor);
            if self.queued.insert(successor) {
                self.queue.push_back(successor);
            }
        }
    }

    /// Ends `block` with a jump to its successor `kept`, or else with `unreachable`.
    fn keep_only_edge(&mut self, block: Block, kept: Option<Block>) {
        let condition = self.function.operands(terminator(self.function, block)).first().copied();
        self.expect_lost_edges(block);
        self.back_edges.before_cut(self.function, self.cx, block, |to| Some(to) == kept);
        keep_only_edge(self.function, self.cx, block, kept);
        condition
            .into_iter()
            .for_each(|condition| erase_if_unused(self.function, self.cx, condition));
        self.enqueue_around(block);
    }

    fn note(&mut self, inst: Inst, what: &str) {
        self.remarks.applied(self.function.inst(inst).position, what);
    }

    fn remove_if_unreachable(&mut self, block: Block) -> bool {
        if self.function.is_used(block) || block == self.function.entry() {
            return false;
        }
        self.expect_lost_edges(block);
        self.discard_from(self.function.first_inst(block));
        self.function.remove_block(block);
        true
    }

    /// Takes the values of `first` and what follows it out of use. Their users are unreachable, but
    /// may be looked at before that is known.
    fn discard_from(&mut self, first: Option<Inst>) {
        let mut next = first;
        while let Some(inst) = next {
            next = self.function.next_inst(inst);
            if self.function.is_used(inst) {
                self.function.replace_uses(inst, self.cx.poison(self.function.inst(inst).ty));
            }
        }
    }

    /// Whether `inst` is `llvm.experimental.convergence.loop`, which no convergent call may precede
    /// in its block.
    fn starts_convergent_iteration(&self, inst: Inst) -> bool {
        let callee = || self.function.call(self.cx, inst)?.direct_callee();
        self.function.inst(inst).ty == Type::TOKEN
            && callee().is_some_and(|callee| {
                self.cx.global_name(callee) == b"llvm.experimental.convergence.loop"
            })
    }

    /// Appends the target of `jump` to `block`, if nothing else leads there.
    fn merge_successor(&mut self, block: Block, jump: Inst) -> bool {
        let successor = target(self.function.operand(jump, 0));
        if successor == block
            || self.function.only_use(successor).is_none()
            || self.function.is_address_taken(successor)
            || self.function.insts(successor).any(|inst| self.starts_convergent_iteration(inst))
        {
            return false;
        }
        self.note(jump, "merged the next block into this one");
        self.function.merge_into_predecessor(self.cx, successor);
        self.enqueue_around(block);
        true
    }
}

/// Whether every phi of `block` has the same input from `a` as from `b`, where it has both.
fn phis_agree(function: &Function, block: Block, a: Block, b: Block) -> bool {
    function.phis(block).all(|phi| {
        function.phi_input(phi, a).zip(function.phi_input(phi, b)).is_none_or(|(a, b)| a == b)
    })
}
