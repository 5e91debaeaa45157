//! Simplifications of control flow.

use hashbrown::HashSet;
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst, Op, Type, Value};

use super::zero;
use crate::Sites;

fn terminators(function: &Function) -> Vec<(Block, Inst)> {
    function.blocks().filter_map(|block| Some((block, function.terminator(block)?))).collect()
}

fn reachable(function: &Function) -> HashSet<Block> {
    let (mut seen, mut pending) = (HashSet::from([function.entry()]), vec![function.entry()]);
    while let Some(block) = pending.pop() {
        pending.extend(function.successors(block).filter(|&next| seen.insert(next)));
    }
    seen
}

/// Erases `inst`, whose users get a zero.
fn erase(function: &mut Function, cx: &Context, inst: Inst) {
    let ty = function.inst(inst).ty;
    if function.is_used(inst) {
        function.replace_uses(inst, zero(cx, ty).unwrap_or_else(|| cx.poison(ty).into()));
    }
    function.erase(inst);
}

fn remove_blocks(function: &mut Function, cx: &Context, blocks: &[Block]) {
    for &block in blocks {
        while let Some(inst) = function.last_inst(block) {
            erase(function, cx, inst);
        }
        function.remove_block(block);
    }
}

/// Runs `edit`, and removes the blocks that it cuts off.
fn cutting(function: &mut Function, cx: &Context, edit: impl FnOnce(&mut Function)) {
    let (before, revision) = (reachable(function), function.revision());
    edit(function);
    if function.revision() == revision {
        return;
    }
    // A block that never ran may be what makes the test fail, so it stays, with its successors.
    let mut kept = reachable(function);
    let mut pending: Vec<_> = function.blocks().filter(|block| !before.contains(block)).collect();
    kept.extend(&pending);
    while let Some(block) = pending.pop() {
        pending.extend(function.successors(block).filter(|&next| kept.insert(next)));
    }
    let lost: Vec<_> = function.blocks().filter(|block| !kept.contains(block)).collect();
    remove_blocks(function, cx, &lost);
}

/// Replaces the terminator of `block` by a jump along its edge number `kept`, or by a return.
fn cut(function: &mut Function, cx: &Context, (block, old): (Block, Inst), kept: Option<usize>) {
    let mut targets: Vec<_> = function.successors(block).collect();
    let target = kept.map(|kept| targets.remove(kept));
    targets.into_iter().for_each(|target| function.remove_phi_edge(block, target));
    let result = zero(cx, cx.signature(function.global()).result());
    let mut build = Builder::new(function, cx, InsertPoint::Before(old));
    if let (Op::Invoke(site), Some(0)) = (build.function.op(old), kept) {
        let operands = build.function.operands(old);
        let operands = operands[..operands.len() - 2].to_vec();
        let call = build.inst(Op::Call(site), build.function.inst(old).ty, &operands);
        build.function.replace_uses(old, call);
    }
    match target {
        Some(target) => build.jump(target),
        None => build.inst(Op::Ret, Type::VOID, result.as_slice()),
    };
    erase(function, cx, old);
}

pub(super) fn return_early(function: &mut Function, cx: &Context, sites: &mut Sites) {
    cutting(function, cx, |function| {
        for end @ (_, inst) in terminators(function) {
            if function.op(inst) != Op::Ret && sites.take() {
                cut(function, cx, end, None);
            }
        }
    });
}

pub(super) fn keep_one_edge(function: &mut Function, cx: &Context, sites: &mut Sites, edge: usize) {
    cutting(function, cx, |function| {
        for end @ (block, inst) in terminators(function) {
            let has_edge = function.successors(block).nth(edge).is_some();
            if function.op(inst) != Op::Jump && has_edge && sites.take() {
                cut(function, cx, end, Some(edge));
            }
        }
    });
}

pub(super) fn drop_cases(function: &mut Function, cx: &Context, sites: &mut Sites) {
    cutting(function, cx, |function| {
        for (block, inst) in terminators(function) {
            let width = match function.op(inst) {
                Op::Switch => 2,
                Op::IndirectBr => 1,
                _ => continue,
            };
            for case in (1..function.operands(inst).len() / width).rev().filter(|_| sites.take()) {
                let mut operands = function.operands(inst).to_vec();
                let target =
                    operands.drain(width * case..width * (case + 1)).find_map(Value::as_block);
                function.remove_phi_edge(block, target.expect("a case has a target"));
                function.truncate_operands(inst, 0);
                operands.into_iter().for_each(|operand| function.push_operand(inst, operand));
            }
        }
    });
}

pub(super) fn drop_unreachable(function: &mut Function, cx: &Context, sites: &mut Sites) {
    let live = reachable(function);
    let dead: Vec<_> = function.blocks().filter(|block| !live.contains(block)).collect();
    if !dead.is_empty() && sites.take() {
        remove_blocks(function, cx, &dead);
    }
}

/// Drops blocks that no other block leads to.
pub(super) fn drop_orphans(function: &mut Function, cx: &Context, sites: &mut Sites) {
    let orphan = |&block: &Block| function.predecessors(block).all(|source| source == block);
    let chosen: Vec<_> =
        function.blocks().skip(1).filter(orphan).filter(|_| sites.take()).collect();
    remove_blocks(function, cx, &chosen);
}

pub(super) fn merge(function: &mut Function, cx: &Context, sites: &mut Sites) {
    for block in function.blocks().collect::<Vec<_>>() {
        let source = function.only_predecessor(block).filter(|&source| source != block);
        let jump = source.and_then(|source| function.terminator(source));
        if jump.is_some_and(|jump| function.op(jump) == Op::Jump) && sites.take() {
            function.merge_into_predecessor(cx, block);
        }
    }
}

/// Sends the edges into a block that only jumps straight on to its target.
pub(super) fn bypass(function: &mut Function, _: &Context, sites: &mut Sites) {
    for (block, jump) in terminators(function).into_iter().skip(1) {
        let only_jumps = function.first_inst(block) == Some(jump) && function.op(jump) == Op::Jump;
        let target = function.successors(block).next().filter(|&next| only_jumps && next != block);
        let Some(target) = target.filter(|_| sites.take()) else { continue };
        let edges: Vec<_> = function.uses(block).collect();
        let phis: Vec<_> = function.phis(target).collect();
        for edge in edges {
            for &phi in &phis {
                let input = function.phi_input(phi, block).expect("a phi covers each edge");
                function.add_phi_input(phi, input, function.block_of(edge.user));
            }
            function.set_operand(edge.user, edge.index, target);
        }
        function.remove_block(block);
    }
}
