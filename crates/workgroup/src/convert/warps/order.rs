//! The blocks of a function without the edges that close its cycles, in a topological order.
//!
//! If the lanes that are earliest in such an order always run, they meet the others again at the
//! first block that they have in common, as on a GPU.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use passwright_flow::Cycles;
use passwright_ir::{Block, Function};

/// The reachable blocks in that order. Where it leaves a choice, the layout decides, as that is
/// usually the order of the source.
pub(super) fn blocks(function: &Function, cycles: &Cycles<Block>) -> Vec<Block> {
    let targets = |from| forward_targets(function, cycles, from);
    let (mut waits_for, mut layout) = (SecondaryMap::<_, u32>::new(), SecondaryMap::new());
    for &block in function.dominators().preorder() {
        targets(block).for_each(|to| waits_for[to] += 1);
    }
    for (place, block) in function.blocks().enumerate() {
        layout[block] = place;
    }
    let priority = |block: Block| (Reverse(layout[block]), block);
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

/// The successors of `from`, where an edge into a cycle counts as one to its header, and an edge back
/// to a header not at all.
pub(super) fn forward_targets(
    function: &Function,
    cycles: &Cycles<Block>,
    from: Block,
) -> impl Iterator<Item = Block> {
    function.successors(from).filter_map(move |to| {
        let around = std::iter::successors(cycles.innermost(to), |cycle| cycle.parent());
        match around.take_while(|cycle| !cycle.contains(from)).last() {
            Some(entered) => Some(entered.header()),
            None => (!is_header(cycles, to)).then_some(to),
        }
    })
}

pub(super) fn is_header(cycles: &Cycles<Block>, block: Block) -> bool {
    cycles.innermost(block).is_some_and(|cycle| cycle.header() == block)
}
