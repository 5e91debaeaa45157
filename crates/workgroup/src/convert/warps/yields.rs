//! Makes a loop that may spin let other work-items run, once it has gone round for long enough.

use hashbrown::HashMap;
use passwright_core::{IntPredicate, Remarks};
use passwright_flow::Cycles;
use passwright_ir::edit::{reopen, terminator};
use passwright_ir::{Builder, Constant, Context, Function, Global, InsertPoint, Type, Value};
use passwright_scalar::promote_allocas;

use super::spins::Spin;
use crate::convert::edit::{funnel_back_edges, insert_after};

/// The turns after which a loop that only polls is stuck.
const POLLS: i64 = 2;
/// The turns after which any other loop counts as stuck in a warp that is in step. Its other lanes
/// may then run ahead, so this is more than a walk over all of a GPU's shared memory takes.
const PATIENCE: i64 = 1 << 14;
/// Elsewhere, a loop yields after 4, 8, 16 and so on turns, and then each time after this many.
/// Most such loops only do work, which a yield in each turn would slow down.
const LONGEST_RUN: i64 = 1 << 10;

/// Adds a call of `give_way` to each of `spins`.
pub(super) fn add(
    function: &mut Function,
    cx: &Context,
    give_way: Global,
    spins: &[Spin],
    is_in_step: bool,
) {
    let (cycles, int) = (Cycles::new(function), |number| cx.int(Type::I64, number));
    let polls: HashMap<_, _> = spins.iter().map(|spin| (spin.header, spin.polls)).collect();
    let loops = cycles.iter().filter_map(|cycle| Some((cycle, *polls.get(&cycle.header())?)));
    // The counters come first, since `cycles` won't know the blocks that the yields add.
    let mut counted = Vec::new();
    for (cycle, polls) in loops {
        let counter =
            Builder::new(function, cx, InsertPoint::Start(function.entry())).alloca(Type::I64);
        let sources = cycle.entries().flat_map(|entry| function.predecessors(entry));
        for before in sources.filter(|&block| !cycle.contains(block)).collect::<Vec<_>>() {
            let end = InsertPoint::Before(terminator(function, before));
            Builder::new(function, cx, end).store(int(0), counter);
        }
        counted.push((cycle, polls, counter));
    }
    for (cycle, polls, counter) in counted {
        let test = funnel_back_edges(function, cx, cycle);
        let pause = insert_after(function, cx, test);
        let latch = insert_after(function, cx, pause);
        let mut build = reopen(function, cx, test);
        let before = build.load(Type::I64, counter);
        let turns = build.add(before, int(1));
        build.store(turns, counter);
        let (yields, is_first): (_, Value) = if polls || is_in_step {
            let limit = int(if polls { POLLS } else { PATIENCE });
            let is_first = build.icmp(IntPredicate::Eq, turns, limit);
            (build.icmp(IntPredicate::Uge, turns, limit), is_first.into())
        } else {
            let lower = build.or(before, int(3));
            let mask = build.and(lower, int(LONGEST_RUN - 1));
            let rest = build.and(turns, mask);
            (build.icmp(IntPredicate::Eq, rest, int(0)), Constant::FALSE.into())
        };
        build.branch(yields, pause, latch);
        build.move_to(InsertPoint::Start(pause)).call(give_way, &[is_first]);
    }
    promote_allocas(function, cx, &mut Remarks::default());
}
