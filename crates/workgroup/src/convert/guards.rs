//! Turns a test of an id into the bounds of work-item loops.
//!
//! ```text
//! for (id = 0; id < size; id++)          for (id = 0; id < min(d, size); id++) A
//!   if (id < d) A else B           =>    for (; id < size; id++) B
//! ```
//!
//! The test compares a uniform value with a local id, or with a local id plus something uniform,
//! such as a global id. That sum may wrap around within a group, so the loops then run once for the
//! ids before that point and once for those after it.

use passwright_core::{Flags, IntOp, IntPredicate};
use passwright_flow::Frontiers;
use passwright_ir::edit::{reopen, terminator};
use passwright_ir::{
    Block, Builder, CastOp, Context, Function, InsertPoint, Inst, Op, Type, Value,
};

use super::Id;
use super::edit::{insert_after, next};
use super::pieces::{Pieces, Range};
use super::prepare::Form;
use super::values::Router;
use crate::Uniformity;

/// A switch with more cases is left to each work-item.
const MOST_CASES: usize = 4;
/// How many operations may lie between an id and its test.
const DEEPEST: usize = 8;

/// A branch that ends a convergent block, and whose arms share no code before they join.
#[derive(Clone)]
pub(super) struct Guard {
    pub block: Block,
    pub join: Block,
    axis: usize,
    /// What is tested, which goes up by one with the id.
    subject: Value,
    /// Whether that is the id itself.
    is_bare: bool,
    test: Test,
}

/// An arm is named by its operand in the branch.
#[derive(Clone)]
enum Test {
    /// Each of these arms is for one value, and nothing happens for the others.
    Equals(Vec<(Value, usize)>),
    /// `predicate` is some "less than", which picks the first of `arms`.
    Below { predicate: IntPredicate, bound: Value, arms: [usize; 2] },
}

impl Guard {
    pub fn find(
        function: &Function,
        cx: &Context,
        uniformity: &Uniformity,
        frontiers: &Frontiers<Block>,
        block: Block,
    ) -> Option<Self> {
        let branch = terminator(function, block);
        let join = function.post_dominators().immediate_post_dominator(block)?;
        if !uniformity.is_convergent(block) || !uniformity.is_convergent(join) {
            return None;
        }
        let matcher = Matcher { function, cx, uniformity };
        let is_idle = |arm| {
            function.operand(branch, arm) == join.into() && function.phis(join).next().is_none()
        };
        let (subject, test) = match (function.op(branch), function.operands(branch)) {
            (Op::Switch, &[subject, _, ref cases @ ..])
                if cases.len() <= 2 * MOST_CASES && is_idle(1) =>
            {
                let cases = (2..).step_by(2).zip(cases.iter().step_by(2));
                (subject, Test::Equals(cases.map(|(at, &case)| (case, at + 1)).collect()))
            }
            (Op::Branch, &[condition, ..]) => matcher.comparison(condition.as_inst()?, is_idle)?,
            _ => return None,
        };
        let (axis, is_bare) = matcher.id_plus_uniform(subject, DEEPEST)?;

        let arms: Vec<_> = function.successors(block).filter(|&arm| arm != join).collect();
        let is_apart = |&arm: &Block| {
            function.only_use(arm).is_some() && frontiers.of(arm).all(|after| after == join)
        };
        let mut code = arms.iter().flat_map(|&arm| function.dominators().subtree(arm));
        let touches_memory = |&block: &Block| {
            function
                .insts(block)
                .any(|inst| function.memory_use(cx, inst) != passwright_ir::MemoryUse::None)
        };
        (arms.iter().all(is_apart) && code.any(touches_memory)).then_some(Self {
            block,
            join,
            axis,
            subject,
            is_bare,
            test,
        })
    }

    /// This guard with the values that the first work-item tests, computed once for the group.
    pub fn for_group(&self, router: &mut Router<'_, '_>) -> Self {
        let mut guard = self.clone();
        guard.subject = router.at_end(self.subject, self.block);
        match &mut guard.test {
            Test::Below { bound, .. } => *bound = router.at_end(*bound, self.block),
            Test::Equals(cases) => {
                cases.iter_mut().for_each(|(case, _)| *case = router.at_end(*case, self.block));
            }
        }
        guard
    }

    /// Replaces the branch by its arms, one after the other, each with its range of ids.
    pub fn narrow(&self, function: &mut Function, cx: &Context, form: &Form, pieces: &mut Pieces) {
        let (branch, size) = (terminator(function, self.block), form.sizes[self.axis]);
        let heads: Vec<_> = function.operands(branch).iter().map(|it| it.as_block()).collect();
        let piece = |arm: usize| pieces.beside(heads[arm].expect("an arm is a block"));
        let mut arms: Vec<usize> =
            (1..heads.len()).filter(|&arm| heads[arm].is_some()).map(piece).collect();
        arms.sort_unstable();
        arms.dedup();
        let first = pieces.list[arms[0]].head;
        reopen(function, cx, self.block).jump(first);
        for pair in arms.windows(2) {
            let (tail, head) = (pieces.list[pair[0]].tail, pieces.list[pair[1]].head);
            function.remove_phi_edge(tail, self.join);
            function.set_operand(terminator(function, tail), 0, head);
        }

        let start = insert_after(function, cx, self.block);
        let mut build =
            Builder::new(function, cx, InsertPoint::Before(terminator(function, start)));
        let ranges = match self.test {
            Test::Equals(ref cases) => {
                let range = |&(case, arm): &(Value, usize)| {
                    (piece(arm), self.point(&mut build, case, size))
                };
                cases.iter().map(range).collect()
            }
            Test::Below { predicate, bound, arms: [low, high] } => {
                let last = pieces.list[arms[arms.len() - 1]].tail;
                let [from, middle, to] = self.split(&mut build, predicate, bound, size, last);
                vec![(piece(low), [from, middle]), (piece(high), [middle, to])]
            }
        };
        for (piece, [start, end]) in ranges {
            pieces.list[piece].range = Some(Range { axis: self.axis, start, end });
        }
    }

    /// The ids for which the subject is `case`: one or none.
    fn point(&self, build: &mut Builder<'_>, case: Value, size: Value) -> [Value; 2] {
        let distance = build.sub(case, self.subject);
        let distance = resize(build, distance.into(), Type::I64);
        let start = least(build, distance, size);
        let after = build.add(start, build.cx.int(Type::I64, 1));
        [start, least(build, after.into(), size)]
    }

    /// The first id of a run in which the subject doesn't wrap, the first for which the test fails,
    /// and the end. If there can be a second run, the way out of `last` leads back for it.
    fn split(
        &self,
        build: &mut Builder<'_>,
        predicate: IntPredicate,
        bound: Value,
        size: Value,
        last: Block,
    ) -> [Value; 3] {
        use IntPredicate::{Sle, Slt, Ule, Ult};
        let (cx, ty) = (build.cx, build.function.value_type(build.cx, bound));
        let [zero, one] = [0, 1].map(|number| Value::from(cx.int(Type::I64, number)));
        let (mut from, mut to, mut subject) = (zero, size, self.subject);
        if !self.is_bare {
            let start = build.block();
            let phi = build.phi(Type::I64, &[(zero, self.block)]);
            let skipped = resize(build, phi.into(), ty);
            (from, subject) = (phi.into(), build.add(subject, skipped).into());
            let shift = cx.int(ty, matches!(predicate, Slt | Sle).into());
            let highest = build.lshr(cx.int(ty, -1), shift);
            let room = build.sub(highest, subject);
            let room = resize(build, room.into(), Type::I64);
            let end = build.sub(size, one);
            let left = build.sub(end, from);
            let steps = least(build, room, left.into());
            let end = build.add(from, steps);
            to = build.add(end, one).into();

            let after = insert_after(build.function, cx, last);
            let again = insert_after(build.function, cx, after);
            debug_assert_eq!(next(build.function, after), again);
            let mut latch = reopen(build.function, cx, after);
            let more = latch.icmp(Ult, to, size);
            latch.branch(more, start, again);
            build.function.add_phi_input(phi, to, after);
        }
        let (length, gap) = (build.sub(to, from), build.sub(bound, subject));
        let gap = resize(build, gap.into(), Type::I64);
        let mut count = least(build, gap, length.into());
        if matches!(predicate, Sle | Ule) {
            let more = build.add(count, one);
            count = least(build, more.into(), length.into());
        }
        let holds = build.icmp(predicate, subject, bound);
        let count = build.select(holds, count, zero);
        [from, build.with(Flags::NUW | Flags::NSW).add(from, count).into(), to]
    }
}

fn least(build: &mut Builder<'_>, a: Value, b: Value) -> Value {
    build.intrinsic("llvm.umin.i64", Type::I64, &[a, b]).into()
}

/// Converts an unsigned number to or from `i64`.
fn resize(build: &mut Builder<'_>, value: Value, to: Type) -> Value {
    match build.function.value_type(build.cx, value) {
        from if from == to => value,
        Type::I64 => build.cast(CastOp::Trunc, value, to).into(),
        _ => build.cast(CastOp::ZExt, value, to).into(),
    }
}

struct Matcher<'a> {
    function: &'a Function,
    cx: &'a Context,
    uniformity: &'a Uniformity,
}

impl Matcher<'_> {
    fn is_fixed(&self, value: Value) -> bool {
        self.uniformity.is_fixed(self.function, value)
    }

    fn comparison(&self, compare: Inst, is_idle: impl Fn(usize) -> bool) -> Option<(Value, Test)> {
        use IntPredicate::{Eq, Ne, Sle, Slt, Ule, Ult};
        let (predicate, subject, bound) =
            match (self.function.op(compare), self.function.operands(compare)) {
                (Op::ICmp(predicate), &[a, b]) if self.is_fixed(b) => (predicate, a, b),
                (Op::ICmp(predicate), &[a, b]) if self.is_fixed(a) => (predicate.swapped(), b, a),
                _ => return None,
            };
        let test = match predicate {
            Eq => is_idle(2).then(|| Test::Equals(vec![(bound, 1)]))?,
            Ne => is_idle(1).then(|| Test::Equals(vec![(bound, 2)]))?,
            Slt | Sle | Ult | Ule => Test::Below { predicate, bound, arms: [1, 2] },
            _ => Test::Below { predicate: predicate.inverse(), bound, arms: [2, 1] },
        };
        Some((subject, test))
    }

    /// The dimension of the id that `value` is, modulo its width, after adding something uniform;
    /// and whether nothing is added. An id fits 32 bits, so that casts leave a bare one as it is.
    fn id_plus_uniform(&self, value: Value, depth: usize) -> Option<(usize, bool)> {
        let (function, cx, inst) = (self.function, self.cx, value.as_inst()?);
        let (data, depth) = (function.inst(inst), depth.checked_sub(1)?);
        if data.ty != Type::I32 && data.ty != Type::I64 {
            return None;
        }
        if let Some(Id::Axis(axis)) = Id::of(function, cx, inst) {
            return Some((axis, true));
        }
        let any = |value| self.id_plus_uniform(value, depth);
        let bare = |value| any(value).filter(|&(_, is_bare)| is_bare);
        let moved = |value| any(value).map(|(axis, _)| (axis, false));
        let number = |value| cx.as_int(value).and_then(|it| it.to_i64());
        let adds = data.op == Op::Int(IntOp::Add) || data.flags.contains(Flags::DISJOINT);
        match (data.op, function.operands(inst)) {
            (Op::Cast(CastOp::Trunc), &[a]) => any(a),
            (Op::Cast(CastOp::ZExt | CastOp::SExt), &[a]) => bare(a),
            (Op::Int(IntOp::And), &[a, b]) if number(b) == Some(0xffff_ffff) => bare(a),
            (Op::Int(IntOp::Sub), &[a, b]) if self.is_fixed(b) => moved(a),
            (_, &[a, b]) if adds && self.is_fixed(b) => moved(a),
            (_, &[a, b]) if adds && self.is_fixed(a) => moved(b),
            _ => None,
        }
    }
}
