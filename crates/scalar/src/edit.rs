//! Edits that several passes make. Each keeps phis, loop metadata and branch weights in step.

use passwright_ir::{
    AttachmentKind, Block, Builder, Constant, Context, Function, InsertPoint, Inst, Op, Type, Value,
};
use smallvec::SmallVec;

use crate::marks::Marks;
use crate::weights;

pub(crate) fn terminator(function: &Function, block: Block) -> Inst {
    function.last_inst(block).expect("a valid block has a terminator")
}

/// The block that an operand of a terminator names.
pub(crate) fn target(operand: Value) -> Block {
    operand.as_block().expect("this operand of a valid terminator is a block")
}

/// The value and the target of each case of `switch`.
pub(crate) fn cases(function: &Function, switch: Inst) -> impl Iterator<Item = (Constant, Block)> {
    let pairs = function.operands(switch)[2..].as_chunks().0.iter();
    pairs.map(|&[case, block]| (case.as_constant().expect("a case is a constant"), target(block)))
}

/// Puts a new terminator in the place of `old`, with its loop metadata. Phis are left as they are.
pub(crate) fn replace_terminator(
    function: &mut Function,
    cx: &Context,
    old: Inst,
    op: Op,
    operands: &[Value],
) -> Inst {
    let loop_id = function.attachment(cx, old, AttachmentKind::LOOP);
    let new = Builder::new(function, cx, InsertPoint::After(old)).inst(op, Type::VOID, operands);
    function.erase(old);
    if loop_id.is_some() && op != Op::Unreachable {
        function.set_attachment(cx, new, AttachmentKind::LOOP, loop_id);
    }
    new
}

/// Ends `block` with a jump to `kept`, which is one of its successors, or else with `unreachable`.
pub(crate) fn keep_only_edge(
    function: &mut Function,
    cx: &Context,
    block: Block,
    kept: Option<Block>,
) {
    let mut to_keep = kept;
    for successor in function.successors(block).collect::<SmallVec<[_; 4]>>() {
        if to_keep.take_if(|&mut kept| kept == successor).is_none() {
            function.remove_phi_edge(block, successor);
        }
    }
    let old = terminator(function, block);
    match kept {
        Some(kept) => replace_terminator(function, cx, old, Op::Jump, &[kept.into()]),
        None => replace_terminator(function, cx, old, Op::Unreachable, &[]),
    };
}

/// Removes the edges of `switch` that `keep` rejects. It has one entry for the default and one for
/// each case. If the default goes, the first case that stays takes its place.
pub(crate) fn retain_switch_edges(
    function: &mut Function,
    cx: &Context,
    switch: Inst,
    keep: &[bool],
) {
    let block = function.block_of(switch);
    let old_weights = weights::of(function, cx, switch);
    let old = function.operands(switch).to_vec();
    let mut operands = Vec::new();
    for (&[case, successor], &keep) in old.as_chunks().0.iter().zip(keep) {
        if keep {
            operands.extend([if operands.is_empty() { old[0] } else { case }, successor]);
        } else {
            function.remove_phi_edge(block, target(successor));
        }
    }
    match operands[..] {
        [] => _ = replace_terminator(function, cx, switch, Op::Unreachable, &[]),
        [_, only] => _ = replace_terminator(function, cx, switch, Op::Jump, &[only]),
        _ => {
            function.truncate_operands(switch, operands.len());
            for (index, &operand) in operands.iter().enumerate() {
                function.set_operand(switch, index, operand);
            }
            let kept = |all: Vec<u64>| {
                all.into_iter()
                    .zip(keep)
                    .filter(|(_, keep)| **keep)
                    .map(|(weight, _)| weight)
                    .collect()
            };
            weights::set(function, cx, switch, old_weights.map(kept));
        }
    }
}

/// Erases `value` if nothing needs it, and then likewise what it was computed from.
pub(crate) fn erase_if_unused(function: &mut Function, cx: &Context, value: impl Into<Value>) {
    let mut pending: SmallVec<[Inst; 8]> = value.into().as_inst().into_iter().collect();
    while let Some(inst) = pending.pop() {
        if !function.is_erased(inst)
            && !function.is_used(inst)
            && !function.has_side_effects(cx, inst)
        {
            pending.extend(function.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            function.erase(inst);
        }
    }
}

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
