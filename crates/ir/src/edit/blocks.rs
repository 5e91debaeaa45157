//! Puts new blocks on edges, and inside blocks.

use smallvec::SmallVec;

use super::terminator;
use crate::{Block, Builder, Context, Function, InsertPoint, Inst, Use, Value};

/// Each edge out of `block`, with its target.
pub fn edges(function: &Function, block: Block) -> impl Iterator<Item = (Use, Block)> {
    let user = terminator(function, block);
    let operands = function.operands(user).iter().enumerate();
    operands.filter_map(move |(index, operand)| Some((Use { user, index }, operand.as_block()?)))
}

/// The edges out of `block`, gathered by their target.
pub fn edges_by_target(function: &Function, block: Block) -> Vec<(Block, Vec<Use>)> {
    let mut all: Vec<_> = edges(function, block).collect();
    all.sort_by_key(|&(_, target)| target);
    let runs = all.chunk_by(|a, b| a.1 == b.1);
    runs.map(|run| (run[0].1, run.iter().map(|&(edge, _)| edge).collect())).collect()
}

/// Leads `edges` to `target` through a new block, which has a phi where their inputs differ.
pub fn funnel(function: &mut Function, cx: &Context, edges: &[Use], target: Block) -> Block {
    let sources: SmallVec<[Block; 4]> = edges.iter().map(|it| function.block_of(it.user)).collect();
    let block = function.add_block_after(sources.last().copied().unwrap_or(target));
    for phi in function.phis(target).collect::<SmallVec<[_; 8]>>() {
        let take = |&source: &Block| {
            let number = function.find_phi_input(phi, source).expect("a phi has each edge's input");
            let value = function.operand(phi, 2 * number);
            function.remove_phi_input(phi, number);
            (value, source)
        };
        let inputs: SmallVec<[(Value, Block); 4]> = sources.iter().map(take).collect();
        let ty = function.inst(phi).ty;
        let value = match inputs[..] {
            [] => cx.poison(ty).into(),
            [(first, _), ..] if inputs.iter().all(|&(other, _)| other == first) => first,
            _ => Builder::new(function, cx, InsertPoint::End(block))
                .like(phi)
                .phi(ty, &inputs)
                .into(),
        };
        function.add_phi_input(phi, value, block);
    }
    let mut build = Builder::new(function, cx, InsertPoint::End(block));
    if let Some(edge) = edges.first() {
        build.like(edge.user);
    }
    build.jump(target);
    edges.iter().for_each(|edge| function.set_operand(edge.user, edge.index, block));
    block
}

/// Moves `inst` and what follows it to a new block, which the old one jumps to.
pub fn split_before(function: &mut Function, cx: &Context, inst: Inst) -> Block {
    let old = function.block_of(inst);
    let new = function.split_block(inst);
    Builder::new(function, cx, InsertPoint::End(old)).like(inst).jump(new);
    new
}

/// Erases the terminator of `block`, and gives a builder for the next. Phis are left as they are.
pub fn reopen<'a>(function: &'a mut Function, cx: &'a Context, block: Block) -> Builder<'a> {
    let old = terminator(function, block);
    let mut build = Builder::new(function, cx, InsertPoint::End(block));
    build.like(old).function.erase(old);
    build
}
