//! Reads terminators, and takes edges out of them.

use smallvec::SmallVec;

use super::weights;
use crate::{
    AttachmentKind, Block, Builder, Constant, Context, Function, InsertPoint, Inst, Op, Type, Value,
};

/// The last instruction of `block`.
#[inline]
pub fn terminator(function: &Function, block: Block) -> Inst {
    function.last_inst(block).expect("a valid block has a terminator")
}

/// The block that an operand of a terminator names.
#[inline]
pub fn target(operand: Value) -> Block {
    operand.as_block().expect("this operand of a valid terminator is a block")
}

/// The value and the target of each case of `switch`.
pub fn cases(function: &Function, switch: Inst) -> impl Iterator<Item = (Constant, Block)> {
    let pairs = function.operands(switch)[2..].as_chunks().0.iter();
    pairs.map(|&[case, block]| (case.as_constant().expect("a case is a constant"), target(block)))
}

/// Puts a new terminator in the place of `old`, with its loop metadata. Phis are left as they are.
pub fn replace_terminator(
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
pub fn keep_only_edge(function: &mut Function, cx: &Context, block: Block, kept: Option<Block>) {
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
pub fn retain_switch_edges(function: &mut Function, cx: &Context, switch: Inst, keep: &[bool]) {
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
