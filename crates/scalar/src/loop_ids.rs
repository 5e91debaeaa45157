//! Keeps `!llvm.loop` metadata on its own loop.
//!
//! The metadata names no loop. It stands on a terminator, and describes whichever loop that
//! terminator is a latch of. It can promise that the iterations are independent, or that the loop
//! ends, so on another loop it is a miscompilation. The invariant is:
//!
//! > A terminator with an id closes exactly the loops that it closed in the input.
//!
//! A rewrite that would break this is refused. An id whose loop is gone is dropped, before a later
//! rewrite can make its terminator the latch of another.

use passwright_ir::edit::terminator;
use passwright_ir::{AttachmentKind, Block, Context, Function, Inst, Node};

use crate::reach::Reach;

pub(crate) fn loop_id(function: &Function, cx: &Context, terminator: Inst) -> Option<Node> {
    function.attachment(cx, terminator, AttachmentKind::LOOP)
}

/// One terminator would close loops that have different metadata.
pub(crate) struct TwoLoops;

/// Tells the edges that close a loop from the others.
///
/// An edge closes a loop if it doesn't go forward in a reverse postorder. The order stays valid
/// while edges are removed, blocks are merged into their predecessors, and edges skip blocks.
pub(crate) struct BackEdges {
    /// By block, its place in postorder.
    finished: Vec<u32>,
}

impl BackEdges {
    pub fn new(function: &Function, reach: &Reach) -> Self {
        let mut finished = vec![0; function.block_bound()];
        for (place, block) in (0..).zip(&reach.postorder) {
            finished[block.index()] = place;
        }
        Self { finished }
    }

    /// Whether an edge from `source` to `target` closes a loop, or would.
    pub fn closes(&self, source: Block, target: Block) -> bool {
        self.finished[target.index()] >= self.finished[source.index()]
    }

    /// Drops the id of `block`'s terminator, unless that still closes all its loops when only its
    /// edges to `kept` blocks are left.
    pub fn before_cut(
        &self,
        function: &mut Function,
        cx: &Context,
        block: Block,
        kept: impl Fn(Block) -> bool,
    ) {
        let end = terminator(function, block);
        if loop_id(function, cx, end).is_some() {
            let headers: Vec<_> =
                function.successors(block).filter(|&to| self.closes(block, to)).collect();
            if headers.is_empty() || !headers.into_iter().all(kept) {
                function.set_attachment(cx, end, AttachmentKind::LOOP, None);
            }
        }
    }

    /// The id for a terminator of `source` with edges to `targets`, which does the work of the
    /// terminators `old`.
    pub fn joint_id(
        &self,
        function: &Function,
        cx: &Context,
        old: &[Inst],
        source: Block,
        targets: impl Iterator<Item = Block>,
    ) -> Result<Option<Node>, TwoLoops> {
        if old.iter().all(|&end| loop_id(function, cx, end).is_none()) {
            return Ok(None);
        }
        let mut headers: Vec<_> = targets.filter(|&to| self.closes(source, to)).collect();
        headers.sort_unstable();
        headers.dedup();
        let closed_by = |end: Inst| {
            let block = function.block_of(end);
            let has_edge = |&&header: &&Block| function.successors(block).any(|to| to == header);
            headers.iter().filter(has_edge).count()
        };
        let latches = old.iter().map(|&end| (loop_id(function, cx, end), closed_by(end)));
        let mut latches = latches.filter(|&(_, closed)| closed > 0);
        match latches.clone().find_map(|(id, _)| id) {
            None => Ok(None),
            id if latches.all(|latch| latch == (id, headers.len())) => Ok(id),
            _ => Err(TwoLoops),
        }
    }
}
