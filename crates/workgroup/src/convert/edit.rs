//! Small edits of the control-flow graph that the stages of `workgroup` share.

use passwright_flow::Loop;
use passwright_ir::edit::{funnel, split_before, terminator};
use passwright_ir::{Block, Context, Function, Use};

/// Leads the edges from `cycle` back to its header through one new block.
pub(super) fn funnel_back_edges(
    function: &mut Function,
    cx: &Context,
    cycle: Loop<'_, Block>,
) -> Block {
    let mut back: Vec<Use> = function.uses(cycle.header()).collect();
    back.retain(|edge| function.op(edge.user).is_terminator());
    back.retain(|edge| cycle.contains(function.block_of(edge.user)));
    funnel(function, cx, &back, cycle.header())
}

/// Puts a new block on the one edge out of `block`.
pub(super) fn insert_after(function: &mut Function, cx: &Context, block: Block) -> Block {
    split_before(function, cx, terminator(function, block))
}

/// The target of the jump that ends `block`.
pub(super) fn next(function: &Function, block: Block) -> Block {
    function.successors(block).next().expect("this block ends in a jump")
}
