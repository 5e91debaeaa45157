//! `adce`: removes the instructions and branches that no effect depends on.
//!
//! ```text
//! entry: br i1 %c, label %then, label %join          entry: br label %join
//! then:  %y = mul i32 %x, %x                   =>    join:  ret i32 %x
//!        br label %join
//! join:  ret i32 %x
//! ```
//!
//! Everything is dead until it is found to be live, so dead cycles of phis go too (Cytron, Ferrante,
//! Rosen, Wegman and Zadeck, "Efficiently Computing Static Single Assignment Form and the Control
//! Dependence Graph", 1991, section 7.1).
//!
//! A loop may never end, which is an effect, so every edge that closes a cycle is live. What is left
//! of the graph is acyclic. A branch is then live exactly if its successors disagree on which live
//! block runs next, and a sweep in postorder finds that without post-dominators.

use passwright_core::{Changed, Remarks};
use passwright_ir::edit::{keep_only_edge, terminator};
use passwright_ir::{Block, Context, Function, Inst, Op};

use crate::marks::Marks;
use crate::reach::Reach;

/// A sweep can make a block live that it has already passed, but only through a phi at the head of a
/// loop. Code that needs more sweeps than this keeps all its branches, so the pass stays linear.
const MOST_SWEEPS: usize = 16;

/// Removes dead instructions, dead branches and unreachable blocks. Loops stay.
pub fn eliminate_dead_code(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Changed {
    let revision = function.revision();
    let reach = Reach::prune(function);
    let mut marker = Marker::new(function);
    marker.mark_effects(cx, &reach);
    marker.mark_branches(&reach, remarks);
    let Marker { insts: live, next_live, .. } = marker;

    let mut edges_removed = false;
    for &block in reach.postorder.iter().rev() {
        let mut next = function.first_inst(block);
        while let Some(inst) = next {
            next = function.next_inst(inst);
            let (op, position) = (function.op(inst), function.inst(inst).position);
            if live.contains(inst) || matches!(op, Op::Jump) {
                continue;
            }
            remarks.applied(position, format_args!("removed a dead `{}`", op.keyword()));
            if op.is_terminator() {
                // Every successor leads to the same live block, so take the shortest way there.
                let direct = function.successors(block).find(|&to| to == next_live[block.index()]);
                let kept = direct.or(function.successors(block).next());
                keep_only_edge(function, cx, block, kept);
                edges_removed = true;
            } else {
                function.erase(inst);
            }
        }
    }
    if edges_removed {
        Reach::prune(function);
    }
    Changed::from(function.revision() != revision)
}

struct Marker<'a> {
    function: &'a Function,
    insts: Marks<Inst>,
    /// The blocks of which it matters whether they run.
    blocks: Marks<Block>,
    /// By block: the first live block that runs from there on, as of the last sweep.
    next_live: Vec<Block>,
    pending: Vec<Inst>,
}

impl<'a> Marker<'a> {
    fn new(function: &'a Function) -> Self {
        Self {
            function,
            insts: Marks::new(function.inst_bound()),
            blocks: Marks::new(function.block_bound()),
            next_live: vec![function.entry(); function.block_bound()],
            pending: Vec::new(),
        }
    }

    fn mark_effects(&mut self, cx: &Context, reach: &Reach) {
        let function = self.function;
        for inst in function.all_insts() {
            let only_steers = matches!(function.op(inst), Op::Jump | Op::Branch | Op::Switch);
            if !only_steers && function.has_side_effects(cx, inst) {
                self.mark(inst);
            }
        }
        for &(latch, _) in &reach.back_edges {
            self.mark(terminator(function, latch));
        }
    }

    fn mark_branches(&mut self, reach: &Reach, remarks: &mut Remarks) {
        let function = self.function;
        let mut undecided = reach.postorder.clone();
        for _ in 0..MOST_SWEEPS {
            let mut settled = true;
            undecided.retain(|&block| {
                let branch = terminator(function, block);
                let mut next = function.successors(block).map(|to| self.next_live[to.index()]);
                let first = next.next().unwrap_or(block);
                if !self.insts.contains(branch) && next.any(|other| other != first) {
                    self.mark(branch);
                    settled = false;
                }
                self.next_live[block.index()] =
                    if self.blocks.contains(block) { block } else { first };
                !self.insts.contains(branch)
            });
            if settled {
                return;
            }
        }
        let position = function.inst(terminator(function, function.entry())).position;
        remarks.missed(
            position,
            "kept all branches: they depend on each other through too many loops",
        );
        undecided.into_iter().for_each(|block| self.mark(terminator(function, block)));
    }

    /// Marks `root` and all that it is computed from.
    fn mark(&mut self, root: Inst) {
        if !self.insts.insert(root) {
            return;
        }
        let mut next = Some(root);
        while let Some(inst) = next {
            self.blocks.insert(self.function.block_of(inst));
            let is_phi = matches!(self.function.op(inst), Op::Phi);
            for operand in self.function.operands(inst) {
                if let Some(definition) = operand.as_inst() {
                    if self.insts.insert(definition) {
                        self.pending.push(definition);
                    }
                } else if is_phi && let Some(source) = operand.as_block() {
                    // The value of a phi tells which block ran last.
                    self.blocks.insert(source);
                }
            }
            next = self.pending.pop();
        }
    }
}
