//! The order in which a warp runs the blocks that its lanes are spread over.
//!
//! Each block comes after all that lead to it without going round a cycle, and each cycle's blocks
//! come together. If the lanes that are earliest always run, they meet the others again at the
//! first block that they have in common, as on a GPU.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use passwright_flow::Cycles;
use passwright_ir::{Block, Function};

/// The reachable blocks in that order. Where it leaves a choice, the layout decides, as that is
/// usually the order of the source.
pub(super) fn blocks(function: &Function) -> Vec<Block> {
    let cycles = Cycles::new(function);
    // An edge into a cycle counts as one to its header, and an edge back to a header not at all.
    let target = |from: Block, to: Block| {
        let around = std::iter::successors(cycles.innermost(to), |cycle| cycle.parent());
        match around.take_while(|cycle| !cycle.contains(from)).last() {
            Some(entered) => Some(entered.header()),
            None => Some(to).filter(|_| cycles.innermost(to).is_none_or(|it| it.header() != to)),
        }
    };
    let targets = |from| function.successors(from).filter_map(move |to| target(from, to));

    let (mut waits_for, mut layout) = (SecondaryMap::<_, u32>::new(), SecondaryMap::new());
    for &block in function.dominators().preorder() {
        targets(block).for_each(|to| waits_for[to] += 1);
    }
    for (place, block) in function.blocks().enumerate() {
        layout[block] = place;
    }
    // The deepest go first, which finishes a cycle once its header has started it.
    let priority = |block: Block| {
        let is_header = cycles.innermost(block).is_some_and(|cycle| cycle.header() == block);
        (cycles.depth(block) - usize::from(is_header), Reverse(layout[block]), block)
    };
    let (mut ready, mut order) = (BinaryHeap::from([priority(function.entry())]), Vec::new());
    while let Some((.., block)) = ready.pop() {
        order.push(block);
        for to in targets(block) {
            waits_for[to] -= 1;
            ready.extend((waits_for[to] == 0).then(|| priority(to)));
        }
    }
    debug_assert_eq!(order.len(), function.dominators().preorder().len());
    order
}
