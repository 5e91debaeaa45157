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
    Value,
};

use super::simplify_loops;
use crate::duplicate::{Duplicator, is_unique, phi_values, retarget};
use crate::facts::{code_may_move, is_defined};
use crate::fold::{Folder, taken_edge};
use crate::interval::Reading;
use crate::loop_ids::loop_id;
use crate::place::{constant_offset, index_type};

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

/// The loop goes on while `phi + step` has `predicate` to `bound`.
#[derive(Clone, Copy)]
struct Counter {
    phi: Inst,
    step: i64,
    predicate: IntPredicate,
    bound: Value,
}

impl Plan {
    fn new(
        function: &Function,
        cx: &Context,
        cycle: Loop<'_, Block>,
        extent: Extent,
    ) -> Result<Self, Refusal> {
        let (Some(preheader), &[latch]) = (cycle.preheader(), cycle.latches()) else {
            return Err(Refusal::Shape);
        };
        let (test, blocks) = (terminator(function, latch), cycle.own_nodes());
        let exit =
            function.successors(latch).find(|&to| !cycle.contains(to)).ok_or(Refusal::Shape)?;
        if function.op(test) != Op::Branch
            || function.op(terminator(function, preheader)) != Op::Jump
        {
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
        if blocks[1..].iter().any(is_odd) || function.uses(blocks[0]).count() != 2 {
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
            let counter = Counter::of(function, cx, cycle, test)
                .filter(|_| is_plain && cycle.exit_edges().count() == 1);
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
        let first = phi_values(function, header, preheader);
        let start =
            function.phi_input(counter.phi, preheader).expect("a phi has an input for each edge");
        let mut build = reopen(function, cx, preheader);
        let (distance, is_ahead) = counter.distance(&mut build, start);
        let ty = build.function.value_type(cx, distance);
        let stride = cx.int(ty, counter.step.abs() * self.copies as i64);
        let mut is_long = build.icmp(IntPredicate::Ugt, distance, stride);
        if let Some(is_ahead) = is_ahead {
            is_long = build.and(is_ahead, is_long);
        }
        build.branch(is_long, top, header);

        build.switch_to(top);
        let mut phi_of =
            |value: Value| build.phi(build.function.value_type(cx, value), &[(value, preheader)]);
        let (left, phis) =
            (phi_of(distance), first.into_iter().map(&mut phi_of).collect::<Vec<_>>());
        build.jump(header);
        let inputs = (top, phis.iter().copied().map(Value::from).collect());
        let (last, values) = self.repeat(function, cx, duplicator, inputs, self.copies);
        let mut build = reopen(function, cx, last);
        build.like(terminator(build.function, latch));
        let rest = build.sub(left, stride);
        let is_long = build.icmp(IntPredicate::Ugt, rest, stride);
        build.branch(is_long, top, header);
        function.add_phi_input(left, rest, last);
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

impl Counter {
    fn of(function: &Function, cx: &Context, cycle: Loop<'_, Block>, test: Inst) -> Option<Self> {
        use IntPredicate::*;
        let compare = function.operand(test, 0).as_inst()?;
        let (Op::ICmp(mut predicate), &[mut next, mut bound]) =
            (function.op(compare), function.operands(compare))
        else {
            return None;
        };
        let varies =
            |value: Value| value.as_inst().is_some_and(|it| cycle.contains(function.block_of(it)));
        if function.operand(test, 1) != cycle.header().into() {
            predicate = predicate.inverse();
        }
        if varies(bound) {
            (next, bound, predicate) = (bound, next, predicate.swapped());
        }
        let (update, ty) =
            (next.as_inst().filter(|_| !varies(bound))?, function.value_type(cx, next));
        let (step, bits) = match function.op(update) {
            Op::Int(IntOp::Add) => {
                (cx.as_int(function.operand(update, 1))?.to_i64()?, cx.int_width(ty)?)
            }
            _ => {
                let (layout, space) =
                    (cx.data_layout(), cx.address_space(ty).filter(|_| !cx.is_non_integral(ty))?);
                let bits = Some(layout.index_bits(space))
                    .filter(|&it| it == layout.pointer_bits(space))?;
                (constant_offset(function, cx, update)?, bits)
            }
        };
        let phi = function
            .operand(update, 0)
            .as_inst()
            .filter(|&it| function.block_of(it) == cycle.header())?;
        let is_counter = function.op(phi) == Op::Phi
            && function.phi_input(phi, function.block_of(test)) == Some(next);
        let approaches = match predicate {
            Ne => step != 0,
            Slt | Ult | Sle | Ule => step > 0,
            Sgt | Ugt | Sge | Uge => step < 0,
            Eq => false,
        };
        (is_counter && approaches && bits >= 32 && step.unsigned_abs() < 1 << 24).then_some(Self {
            phi,
            step,
            predicate,
            bound,
        })
    }

    /// How far `start` is from the bound, and unless only equality ends the loop, whether it is on
    /// the right side. Each step that is shorter than that distance passes the test.
    fn distance(self, build: &mut Builder<'_>, start: Value) -> (Value, Option<Inst>) {
        let cx = build.cx;
        let mut number = |mut value: Value| {
            let ty = build.function.value_type(cx, value);
            if cx.address_space(ty).is_some() {
                value = build.cast(CastOp::PtrToInt, value, index_type(cx, ty)).into();
            }
            if is_defined(build.function, cx, value) { value } else { build.freeze(value).into() }
        };
        let mut ends = [number(start), number(self.bound)];
        ends.rotate_left((self.step < 0).into());
        let below = if Reading::of(self.predicate) == Reading::Signed {
            IntPredicate::Slt
        } else {
            IntPredicate::Ult
        };
        let is_ahead =
            (self.predicate != IntPredicate::Ne).then(|| build.icmp(below, ends[0], ends[1]));
        (build.sub(ends[1], ends[0]).into(), is_ahead)
    }
}
