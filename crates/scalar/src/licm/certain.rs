//! The instructions that run in the first iteration of their loop, whenever it is entered.
//!
//! A sweep takes the loop's blocks in reverse postorder, and counts the edges that lead out of those
//! behind it. A block is certain if all of these edges lead to it. An edge that leaves the loop,
//! closes a cycle or enters an inner loop is never followed, so nothing after one is certain. Nor is
//! anything after an instruction that may throw or never end.

use passwright_ir::{Context, Function, Inst, Op};

pub(super) struct Certain {
    /// By block: its last instruction that is certain to run.
    last: Vec<Option<Inst>>,
}

impl Certain {
    pub fn new(function: &Function, cx: &Context) -> Self {
        let mut last = vec![None; function.block_bound()];
        let mut arrivals = vec![0usize; function.block_bound()];
        for cycle in function.loops().iter() {
            let mut open_edges = 0;
            for &block in cycle.own_nodes() {
                let arrived = if block == cycle.header() { 0 } else { arrivals[block.index()] };
                let stop = function.insts(block).find(|&inst| !function.always_continues(cx, inst));
                last[block.index()] = stop.filter(|_| arrived == open_edges);
                if !stop
                    .is_some_and(|it| matches!(function.op(it), Op::Jump | Op::Branch | Op::Switch))
                {
                    break;
                }
                open_edges -= arrived;
                for successor in function.successors(block) {
                    open_edges += 1;
                    let is_own = function
                        .loops()
                        .innermost(successor)
                        .is_some_and(|it| it.index() == cycle.index());
                    arrivals[successor.index()] += usize::from(is_own);
                }
            }
        }
        Self { last }
    }

    pub fn runs(&self, function: &Function, inst: Inst) -> bool {
        self.last[function.block_of(inst).index()]
            .is_some_and(|last| !function.comes_before(last, inst))
    }
}
