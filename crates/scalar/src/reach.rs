//! The reachable blocks of a function, and the edges that close its cycles.

use passwright_ir::{Block, Function};
use smallvec::SmallVec;

use crate::marks::Marks;

/// Removes the blocks that are not in `kept`, which no edge from a kept block may enter.
pub(crate) fn remove_other_blocks(function: &mut Function, kept: &Marks<Block>) {
    let mut next = Some(function.entry());
    while let Some(block) = next {
        next = function.next_block(block);
        if !kept.contains(block) {
            function.remove_block(block);
        }
    }
}

/// The reachable blocks, by a depth-first search. This is much cheaper than the dominator tree.
pub(crate) struct Reach {
    pub blocks: Marks<Block>,
    /// Each block after its successors, except along the edges in `back_edges`.
    pub postorder: Vec<Block>,
    /// The source and the target of each edge that closes a cycle.
    pub back_edges: Vec<(Block, Block)>,
}

impl Reach {
    pub fn new(function: &Function) -> Self {
        let bound = function.block_bound();
        let (mut blocks, mut finished) = (Marks::new(bound), Marks::new(bound));
        let (mut postorder, mut back_edges) = (Vec::with_capacity(bound), Vec::new());
        // Backwards, so that the reverse postorder has the first successor first.
        let visit = |block| (block, function.successors(block).rev());
        let mut path: SmallVec<[_; 16]> = smallvec::smallvec![visit(function.entry())];
        blocks.insert(function.entry());
        while let Some((block, successors)) = path.last_mut() {
            match successors.next() {
                Some(next) if blocks.insert(next) => path.push(visit(next)),
                Some(next) if !finished.contains(next) => back_edges.push((*block, next)),
                Some(_) => {}
                None => {
                    finished.insert(*block);
                    postorder.push(*block);
                    path.pop();
                }
            }
        }
        Self { blocks, postorder, back_edges }
    }

    /// Searches `function`, and removes the blocks that the search doesn't reach.
    pub fn prune(function: &mut Function) -> Self {
        let reach = Self::new(function);
        remove_other_blocks(function, &reach.blocks);
        reach
    }
}
