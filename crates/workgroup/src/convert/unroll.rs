//! Unrolls short loops whose turns are known, as clang does from `-O2` on.
//!
//! Their counters become constants. So private arrays can become values, a shuffle has a fixed
//! permutation, and each step of a reduction has a fixed number of vectors.

use hashbrown::HashMap;
use passwright_core::{Int, Remarks};
use passwright_flow::Loop;
use passwright_ir::edit::{edges, target, terminator};
use passwright_ir::{
    AttachmentKind, Block, Builder, CastOp, Context, Function, InsertPoint, Inst, Metadata, Op,
    Use, Value,
};
use passwright_scalar::promote_allocas;

use super::copy::{Copies, Variable, place_of_use};
use crate::Primitive;

const MOST_TURNS: usize = 64;
/// The most instructions that a loop may become, and the most if it has one of those gains
/// or a `#pragma unroll`.
const SMALL: usize = 400;
const LARGE: usize = 4000;
/// The most operations between a counter and the test that ends its loop.
const DEEPEST: u32 = 6;

/// Unrolls the innermost such loops, for as long as `budget` has instructions left. Gives whether
/// there are any. `sccp` must then remove what can't be reached.
pub(super) fn unroll(function: &mut Function, cx: &Context, budget: &mut usize) -> bool {
    let (loops, mut chosen) = (function.loops().clone(), Vec::<(Loop<'_, Block>, usize)>::new());
    let mut holds_chosen = vec![false; loops.iter().len()];
    for candidate in loops.iter().rev() {
        let turns = (!holds_chosen[candidate.index()])
            .then(|| worthwhile_turns(function, cx, candidate, budget))
            .flatten();
        if let Some(parent) = candidate.parent() {
            holds_chosen[parent.index()] |= turns.is_some() || holds_chosen[candidate.index()];
        }
        chosen.extend(turns.map(|turns| (candidate, turns)));
    }
    for &(candidate, turns) in &chosen {
        peel(function, cx, candidate, turns);
    }
    if !chosen.is_empty() {
        promote_allocas(function, cx, &mut Remarks::default());
    }
    !chosen.is_empty()
}

/// How often `candidate` goes round, if that is known and few enough.
fn worthwhile_turns(
    function: &Function,
    cx: &Context,
    candidate: Loop<'_, Block>,
    budget: &mut usize,
) -> Option<usize> {
    let insts = || candidate.nodes().iter().flat_map(|&block| function.insts(block));
    let (&[latch], true) = (candidate.latches(), candidate.nodes().len() <= SMALL) else {
        return None;
    };
    let is_slot =
        |value: &Value| value.as_inst().is_some_and(|it| matches!(function.op(it), Op::Alloca(_)));
    let gains = |inst| match function.op(inst) {
        Op::GetElementPtr(_) => is_slot(&function.operand(inst, 0)),
        _ => Primitive::called_by(function, cx, inst) == Some(Primitive::WarpBarrier),
    };
    let mut tests =
        candidate.exit_edges().filter(|edge| function.dominators().dominates(edge.0, latch));
    let turns =
        tests.find_map(|(test, exit)| count_turns(function, cx, candidate, [latch, test, exit]))?;
    let size = insts().count() * turns;
    (turns > 0
        && size
            <= if insts().any(gains) || is_asked_for(function, cx, latch) { LARGE } else { SMALL })
    .then_some(())?;
    *budget = budget.checked_sub(size)?;
    Some(turns)
}

fn is_asked_for(function: &Function, cx: &Context, latch: Block) -> bool {
    let id = function.attachment(cx, terminator(function, latch), AttachmentKind::LOOP);
    let hints =
        id.into_iter().flat_map(|id| cx.node_data(id).values()).filter_map(Metadata::as_node);
    let names = ["llvm.loop.unroll.enable", "llvm.loop.unroll.full"]
        .map(|it| Metadata::String(cx.symbol(it)));
    hints.filter_map(|hint| cx.node_data(hint).operand(0)).any(|name| names.contains(&name))
}

/// How often `latch` is reached before `test` leads to `exit`, by running the loop's counters.
fn count_turns(
    function: &Function,
    cx: &Context,
    candidate: Loop<'_, Block>,
    [latch, test, exit]: [Block; 3],
) -> Option<usize> {
    let branch = terminator(function, test);
    let (Op::Branch, &[condition, yes, _]) = (function.op(branch), function.operands(branch))
    else {
        return None;
    };
    let start = |phi| {
        let mut starts =
            function.phi_inputs(phi).filter(|input| input.1 != latch).map(|input| input.0);
        let first = starts.next().filter(|&first| starts.all(|other| other == first))?;
        Some((phi, cx.as_int(first)?.clone()))
    };
    let mut counters: HashMap<Inst, Int> =
        function.phis(candidate.header()).filter_map(start).collect();
    for turns in 0..=MOST_TURNS {
        if evaluate(function, cx, &counters, condition, DEEPEST)?.is_zero() != (target(yes) == exit)
        {
            return Some(turns);
        }
        let next = |&phi| {
            Some((
                phi,
                evaluate(function, cx, &counters, function.phi_input(phi, latch)?, DEEPEST)?,
            ))
        };
        counters = counters.keys().filter_map(next).collect();
    }
    None
}

fn evaluate(
    function: &Function,
    cx: &Context,
    counters: &HashMap<Inst, Int>,
    value: Value,
    depth: u32,
) -> Option<Int> {
    let Some(inst) = value.as_inst() else { return cx.as_int(value).cloned() };
    let (data, of) = (function.inst(inst), |value| {
        evaluate(function, cx, counters, value, depth.checked_sub(1)?)
    });
    match (data.op, function.operands(inst)) {
        (Op::Phi, _) => counters.get(&inst).cloned(),
        (Op::Int(op), &[a, b]) => of(a)?.binary(op, data.flags, &of(b)?).ok(),
        (Op::ICmp(predicate), &[a, b]) => {
            Some(Int::from_u64(1, of(a)?.compare(predicate, data.flags, &of(b)?).ok()?.into()))
        }
        (Op::Cast(CastOp::Trunc), &[a]) => Some(of(a)?.trunc(cx.int_width(data.ty)?)),
        (Op::Cast(CastOp::ZExt), &[a]) => Some(of(a)?.zext(cx.int_width(data.ty)?)),
        (Op::Cast(CastOp::SExt), &[a]) => Some(of(a)?.sext(cx.int_width(data.ty)?)),
        _ => None,
    }
}

/// Puts copies of the loop's body for `turns` turns in front of it. That is right for any number.
fn peel(function: &mut Function, cx: &Context, cycle: Loop<'_, Block>, turns: usize) {
    let (header, latch) = (cycle.header(), cycle.latches()[0]);
    let blocks: hashbrown::HashSet<Block> = cycle.nodes().iter().copied().collect();
    for inst in cycle.nodes().iter().flat_map(|&block| function.insts(block)).collect::<Vec<_>>() {
        let is_after =
            |&used: &Use| !blocks.contains(&function.block_of(place_of_use(function, used)));
        let after: Vec<_> = function.uses(inst).filter(is_after).collect();
        if !after.is_empty() {
            let variable = Variable::new(function, cx, function.inst(inst).ty);
            variable.serve(function, cx, after);
            variable.follow(function, cx, inst);
        }
    }
    for phi in function.phis(header).collect::<Vec<_>>() {
        let variable = Variable::new(function, cx, function.inst(phi).ty);
        for (value, from) in function.phi_inputs(phi).collect::<Vec<_>>() {
            variable.set(
                &mut Builder::new(function, cx, InsertPoint::Before(terminator(function, from))),
                value,
            );
        }
        let body = InsertPoint::Before(function.first_non_phi(header).expect("a block has an end"));
        let value = variable.get(&mut Builder::new(function, cx, body));
        function.replace_inst(phi, value);
    }
    function.set_attachment(cx, terminator(function, latch), AttachmentKind::LOOP, None);
    let mut ways_in: Vec<Use> =
        function.uses(header).filter(|it| function.block_of(it.user) != latch).collect();
    for _ in 0..turns {
        let copies = Copies::make(function, cycle.nodes());
        ways_in
            .iter()
            .for_each(|edge| function.set_operand(edge.user, edge.index, copies.block(header)));
        ways_in = edges(function, copies.block(latch))
            .filter(|edge| edge.1 == copies.block(header))
            .map(|edge| edge.0)
            .collect();
    }
    ways_in.iter().for_each(|edge| function.set_operand(edge.user, edge.index, header));
}
