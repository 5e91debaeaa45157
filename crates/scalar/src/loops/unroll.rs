//! `loop-unroll`: repeats the body of a small innermost loop that tests at its bottom.
//!
//! A loop whose constants show that it runs a few times becomes that many copies, and is gone. A
//! counted loop gets a second loop before it, which does several iterations for each test:
//!
//! ```text
//! do body while (++i < n)    =>    while (more than 4 iterations are left) { body; body; body; body }
//!                                  do body while (++i < n)
//! ```
//!
//! The original always does the last iteration, so the code after it stays as it is.

use passwright_core::{Changed, IntOp, IntPredicate, Remarks};
use passwright_flow::Loop;
use passwright_ir::edit::{keep_only_edge, reopen, terminator};
use passwright_ir::{
    AttachmentKind, Attr, Block, Builder, CastOp, Constant, Context, Function, Inst, Metadata, Op,
    Type, Value,
};

use super::counter::{Counter, Edges, Variable};
use super::simplify_loops;
use crate::duplicate::{Duplicator, is_unique, phi_values, retarget};
use crate::facts::{code_may_move, is_defined};
use crate::fold::{Folder, taken_edge};
use crate::interval::Reading;
use crate::loop_ids::loop_id;

/// How many instructions all copies of a loop that goes may have together.
const LARGEST_FLAT: usize = 160;
/// The same for the body of a loop that stays, which should fit a processor's loop buffer.
const LARGEST_BODY: usize = 28;
const MOST_COPIES_IN_BODY: usize = 4;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("it has no preheader, or no single latch that tests")]
    Shape,
    #[error("its metadata or `optsize` forbids that")]
    Forbidden,
    #[error("it has something that can't be copied")]
    Unique,
    #[error("it is too large")]
    TooLarge,
    #[error("it doesn't count towards a fixed bound, or has a call or another exit")]
    NotCounted,
}

/// Which loops are unrolled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Those that then go.
    Flat,
    All,
}

/// Unrolls small loops. Run `instsimplify` and `simplifycfg` afterwards.
pub fn unroll_loops(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    unroll(function, cx, remarks, Extent::All)
}

pub(crate) fn unroll(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
    extent: Extent,
) -> Changed {
    if function.loops().iter().len() == 0 || !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let changed = simplify_loops(function, cx, &mut Remarks::default());
    let mut plans = Vec::new();
    for cycle in function.loops().iter().filter(|it| it.children().next().is_none()) {
        let position = function.inst(terminator(function, cycle.latches()[0])).position;
        match Plan::new(function, cx, cycle, extent) {
            Ok(plan) => {
                let how = if plan.counter.is_some() { "for each test" } else { "in all" };
                remarks.applied(
                    position,
                    format_args!("unrolled the loop: {} iterations {how}", plan.copies),
                );
                plans.push(plan);
            }
            Err(reason) => {
                remarks.missed(position, format_args!("the loop is not unrolled: {reason}"))
            }
        }
    }
    if plans.is_empty() {
        return changed;
    }
    let mut duplicator = Duplicator::default();
    for plan in plans {
        match plan.counter {
            Some(counter) => plan.add_fast_loop(function, cx, &mut duplicator, counter),
            None => plan.flatten(function, cx, &mut duplicator),
        }
    }
    duplicator.finish(function, cx);
    Changed::Yes
}

struct Plan {
    preheader: Block,
    /// In reverse postorder, so the header is first.
    blocks: Vec<Block>,
    latch: Block,
    exit: Block,
    copies: usize,
    /// For a loop that stays.
    counter: Option<Counter>,
}

impl Plan {
    fn new(
        function: &Function,
        cx: &Context,
        cycle: Loop<'_, Block>,
        extent: Extent,
    ) -> Result<Self, Refusal> {
        let edges @ Edges { preheader, latch, .. } =
            Edges::of(function, cycle).ok_or(Refusal::Shape)?;
        let (test, blocks) = (terminator(function, latch), cycle.own_nodes());
        let exit =
            function.successors(latch).find(|&to| !cycle.contains(to)).ok_or(Refusal::Shape)?;
        if function.op(test) != Op::Branch {
            return Err(Refusal::Shape);
        }
        let insts = || blocks.iter().flat_map(|&block| function.insts(block));
        if insts().nth(2 * LARGEST_FLAT).is_some() {
            return Err(Refusal::TooLarge);
        }
        // An edge in from unreachable code, or one that closes a cycle with several entries.
        let place = |block| function.dominators().preorder_index(block);
        let is_odd = |&block: &Block| {
            function
                .predecessors(block)
                .any(|from| !cycle.contains(from) || place(from) >= place(block))
        };
        if blocks[1..].iter().any(is_odd) {
            return Err(Refusal::Shape);
        }
        if is_forbidden(function, cx, test) {
            return Err(Refusal::Forbidden);
        }
        let is_free = |&inst: &Inst| {
            matches!(
                function.op(inst),
                Op::Phi | Op::Jump | Op::GetElementPtr(_) | Op::Cast(CastOp::Trunc)
            )
        };
        // The step, the test and the branch are not repeated.
        let size = insts().filter(|it| !is_free(it)).count().saturating_sub(3).max(1);
        let mut plan =
            Self { preheader, blocks: blocks.to_vec(), latch, exit, copies: 0, counter: None };
        if let Some(iterations) = plan.iterations(function, cx, LARGEST_FLAT / (size + 1)) {
            plan.copies = iterations;
        } else if extent == Extent::Flat || LARGEST_BODY / (size + 3) < 2 {
            return Err(Refusal::TooLarge);
        } else {
            let steers = |inst| matches!(function.op(inst), Op::Jump | Op::Branch | Op::Switch);
            let is_call = |inst| function.call(cx, inst).is_some_and(|it| it.intrinsic().is_none());
            let is_plain =
                insts().all(|it| steers(it) || function.always_continues(cx, it) && !is_call(it));
            let counter = Counter::of(function, cx, cycle, edges)
                .filter(|it| it.variable.bits >= 32 && is_plain && cycle.exit_edges().count() == 1);
            plan.counter = Some(counter.ok_or(Refusal::NotCounted)?);
            plan.copies = 1 << (LARGEST_BODY / (size + 2)).min(MOST_COPIES_IN_BODY).ilog2();
        }
        if insts().any(|inst| is_unique(function, cx, inst)) {
            Err(Refusal::Unique)
        } else {
            Ok(plan)
        }
    }

    /// How often the header runs until the latch leaves, if constants show it within `most`.
    fn iterations(&self, function: &Function, cx: &Context, most: usize) -> Option<usize> {
        let (header, test, folder) =
            (self.blocks[0], terminator(function, self.latch), Folder { function, cx });
        let first = function.phis(header).zip(phi_values(function, header, self.preheader));
        let mut known: Vec<(Inst, Constant)> =
            first.filter_map(|(phi, value)| Some((phi, value.as_constant()?))).collect();
        for iterations in 1..=most {
            let of_phi = |phi| known.iter().find(|it| it.0 == phi).map(|it| it.1);
            let evaluate = |value| folder.evaluate(value, header, &of_phi, 4);
            if taken_edge(function, cx, test, evaluate(function.operand(test, 0))?)? == self.exit {
                return Some(iterations);
            }
            let next = |&(phi, _): &(Inst, Constant)| {
                Some((phi, evaluate(function.phi_input(phi, self.latch)?)?))
            };
            known = known.iter().filter_map(next).collect();
        }
        None
    }

    /// Runs `count` iterations after `from`, which ends in a jump, with `values` for the phis at first.
    /// Gives the last block, which jumps to the header, and the next values.
    fn repeat(
        &self,
        function: &mut Function,
        cx: &Context,
        duplicator: &mut Duplicator,
        (mut from, mut values): (Block, Vec<Value>),
        count: usize,
    ) -> (Block, Vec<Value>) {
        let header = self.blocks[0];
        for _ in 0..count {
            let copied = duplicator.copy(function, cx, &self.blocks, &values, from);
            retarget(function, from, copied.block(header));
            from = copied.block(self.latch);
            keep_only_edge(function, cx, from, Some(header));
            values = phi_values(function, header, self.latch)
                .into_iter()
                .map(|it| copied.value(it))
                .collect();
        }
        (from, values)
    }

    /// Adds the inputs of an edge from `source` to the header.
    fn enter(&self, function: &mut Function, (source, values): (Block, Vec<Value>)) {
        for (phi, value) in function.phis(self.blocks[0]).zip(values).collect::<Vec<_>>() {
            function.add_phi_input(phi, value, source);
        }
    }

    fn flatten(&self, function: &mut Function, cx: &Context, duplicator: &mut Duplicator) {
        let first = (self.preheader, phi_values(function, self.blocks[0], self.preheader));
        function.remove_phi_edge(self.preheader, self.blocks[0]);
        let last = self.repeat(function, cx, duplicator, first, self.copies - 1);
        self.enter(function, last);
        function.set_attachment(cx, terminator(function, self.latch), AttachmentKind::LOOP, None);
        keep_only_edge(function, cx, self.latch, Some(self.exit));
    }

    fn add_fast_loop(
        &self,
        function: &mut Function,
        cx: &Context,
        duplicator: &mut Duplicator,
        counter: Counter,
    ) {
        let Self { preheader, latch, .. } = *self;
        let (header, top) = (self.blocks[0], function.add_block_after(preheader));
        let Variable { phi, step, bits, .. } = counter.variable;
        let index =
            function.phis(header).position(|it| it == phi).expect("the header has the counter");
        let (mut first, ty) = (phi_values(function, header, preheader), cx.int_type(bits));
        let mut build = reopen(function, cx, preheader);
        let ends =
            [first[index], counter.bound].map(|end| match is_defined(build.function, cx, end) {
                true => end,
                false => build.freeze(end).into(),
            });
        first[index] = ends[0];
        let (distance, is_ahead) = distance(&mut build, counter, ends);
        let stride = cx.int(ty, step.abs() * self.copies as i64);
        let mut is_long = build.icmp(IntPredicate::Ugt, distance, stride);
        if let Some(is_ahead) = is_ahead {
            is_long = build.and(is_ahead, is_long);
        }
        // The most whole strides that stay short of the bound.
        let short = build.sub(distance, cx.int(ty, 1));
        let odd = build.int_op(IntOp::URem, short, stride);
        let span = if step > 0 { build.sub(short, odd) } else { build.sub(odd, short) };
        let end = match build.function.inst(phi).ty == ty {
            true => build.add(ends[0], span),
            false => build.gep(Type::I8, ends[0], &[span.into()]),
        };
        build.branch(is_long, top, header);

        build.switch_to(top);
        let phi_of =
            |value: Value| build.phi(build.function.value_type(cx, value), &[(value, preheader)]);
        let phis: Vec<Inst> = first.into_iter().map(phi_of).collect();
        build.jump(header);
        let inputs = (top, phis.iter().copied().map(Value::from).collect());
        let (last, values) = self.repeat(function, cx, duplicator, inputs, self.copies);
        let mut build = reopen(function, cx, last);
        build.like(terminator(build.function, latch));
        let goes_on = build.icmp(IntPredicate::Ne, values[index], end);
        build.branch(goes_on, top, header);
        phis.into_iter()
            .zip(&values)
            .for_each(|(phi, &value)| function.add_phi_input(phi, value, last));
        self.enter(function, (last, values));
    }
}

fn is_forbidden(function: &Function, cx: &Context, latch: Inst) -> bool {
    let forbids = |hint: Metadata| match hint.as_node().and_then(|it| cx.node_data(it).operand(0)) {
        Some(Metadata::String(name)) => {
            matches!(
                cx.text(name),
                b"llvm.loop.unroll.disable"
                    | b"llvm.loop.unroll.count"
                    | b"llvm.loop.disable_nonforced"
            )
        }
        _ => false,
    };
    loop_id(function, cx, latch).is_some_and(|id| cx.node_data(id).values().any(forbids))
        || [Attr::OptSize, Attr::MinSize]
            .into_iter()
            .any(|kind| cx.function_has(function.global(), kind))
}

/// How far the counter moves from `start` until it passes no more tests, and unless only equality ends
/// the loop, whether it is on the right side of its bound. Both ends are neither `undef` nor poison.
fn distance(build: &mut Builder<'_>, counter: Counter, ends: [Value; 2]) -> (Inst, Option<Inst>) {
    let (cx, Counter { variable, predicate, .. }) = (build.cx, counter);
    let ty = cx.int_type(variable.bits);
    let mut ends = ends.map(|end| match build.function.value_type(cx, end) == ty {
        true => end,
        false => build.cast(CastOp::PtrToInt, end, ty).into(),
    });
    ends.rotate_left((variable.step < 0).into());
    let below = if Reading::of(predicate) == Reading::Signed {
        IntPredicate::Slt
    } else {
        IntPredicate::Ult
    };
    let is_ahead = (predicate != IntPredicate::Ne).then(|| build.icmp(below, ends[0], ends[1]));
    let mut distance = build.sub(ends[1], ends[0]);
    if counter.lags {
        distance = build.add(distance, cx.int(ty, variable.step.abs()));
    }
    (distance, is_ahead)
}
