//! Turns a test of a local id against a uniform value into the bounds of work-item loops.
//!
//! ```text
//! for (id = 0; id < size; id++) if (id < d) A    =>    for (id = 0; id < min(d, size); id++) A
//! ```
//!
//! The steps of a reduction then take time for their own work-items alone. Any other test is left
//! to masks, since a loop that starts at `d` would have no aligned vectors.

use passwright_core::{Flags, IntOp, IntPredicate};
use passwright_flow::Frontiers;
use passwright_ir::edit::{reopen, terminator};
use passwright_ir::{
    Block, Builder, CastOp, Context, Function, InsertPoint, Inst, MemoryUse, Op, Type, Value,
};

use super::Id;
use super::pieces::{Pieces, Range};
use super::prepare::{Form, is_barrier};
use super::values::Router;
use crate::Uniformity;

/// A switch with more cases is left to each work-item.
const MOST_CASES: usize = 4;
/// How many casts may lie between an id and its test.
const DEEPEST: usize = 4;
/// A row of up to this many work-items is about one vector, for which a mask is cheaper than bounds.
const SHORT_ROW: u64 = 16;

/// A branch that ends a convergent block, and whose arms share no code before they join.
#[derive(Clone)]
pub(super) struct Guard {
    pub block: Block,
    pub join: Block,
    axis: usize,
    test: Test,
}

/// An arm is named by its operand in the branch.
#[derive(Clone)]
enum Test {
    /// Each of these arms is for one value, and nothing happens for the others.
    Equals(Vec<(Value, usize)>),
    /// `predicate` is some "less than", which picks `arm`. Nothing happens in the other.
    Below { predicate: IntPredicate, bound: Value, arm: usize },
}

impl Guard {
    pub fn find(
        function: &Function,
        cx: &Context,
        form: &Form,
        uniformity: &Uniformity,
        frontiers: &Frontiers<Block>,
        block: Block,
    ) -> Option<Self> {
        let branch = terminator(function, block);
        let join = function.post_dominators().immediate_post_dominator(block)?;
        if !uniformity.is_convergent(block) || !uniformity.is_convergent(join) {
            return None;
        }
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
            (Op::Branch, &[condition, ..]) => {
                comparison(function, uniformity, condition.as_inst()?, is_idle)?
            }
            _ => return None,
        };
        let axis = axis_of(function, cx, subject)?;
        let is_short = number(cx, form.sizes[axis]).is_some_and(|size| size <= SHORT_ROW);
        if axis == 0 && is_short && matches!(test, Test::Below { .. }) {
            return None;
        }

        let arms: Vec<_> = function.successors(block).filter(|&arm| arm != join).collect();
        let is_apart = |&arm: &Block| {
            function.only_use(arm).is_some() && frontiers.of(arm).all(|after| after == join)
        };
        let blocks = arms.iter().flat_map(|&arm| function.dominators().subtree(arm));
        let code = || blocks.clone().flat_map(|&block| function.insts(block));
        let is_guard = arms.iter().all(is_apart)
            && code().any(|inst| function.memory_use(cx, inst) != MemoryUse::None)
            && !code().any(|inst| is_barrier(function, cx, inst));
        is_guard.then_some(Self { block, join, axis, test })
    }

    /// This guard with the values that it tests, computed once for the group.
    pub fn for_group(&self, router: &mut Router<'_, '_>) -> Self {
        let mut guard = self.clone();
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
        let jump = reopen(function, cx, self.block).jump(pieces.list[arms[0]].head);
        for pair in arms.windows(2) {
            let (tail, head) = (pieces.list[pair[0]].tail, pieces.list[pair[1]].head);
            function.remove_phi_edge(tail, self.join);
            function.set_operand(terminator(function, tail), 0, head);
        }

        let build = &mut Builder::new(function, cx, InsertPoint::Before(jump));
        let ranges = match self.test {
            Test::Equals(ref cases) => {
                let range = |&(case, arm): &(Value, usize)| {
                    let ends = [IntPredicate::Ult, IntPredicate::Ule];
                    (piece(arm), ends.map(|predicate| ids_below(build, predicate, case, size)))
                };
                cases.iter().map(range).collect()
            }
            Test::Below { predicate, bound, arm } => {
                vec![(
                    piece(arm),
                    [cx.zero(Type::I64).into(), ids_below(build, predicate, bound, size)],
                )]
            }
        };
        let is_point = matches!(self.test, Test::Equals(_));
        for (piece, [start, end]) in ranges {
            pieces.list[piece].range = Some(Range { axis: self.axis, start, end, is_point });
        }
    }
}

fn number(cx: &Context, value: Value) -> Option<u64> {
    cx.as_int(value)?.to_u64()
}

/// How many of the ids below `size` compare with `bound` by `predicate`, which is some "less than".
fn ids_below(build: &mut Builder<'_>, predicate: IntPredicate, bound: Value, size: Value) -> Value {
    let (cx, ty) = (build.cx, build.function.value_type(build.cx, bound));
    let is_signed = matches!(predicate, IntPredicate::Slt | IntPredicate::Sle);
    let includes = matches!(predicate, IntPredicate::Sle | IntPredicate::Ule);
    if let (Some(bound), Some(size)) = (cx.as_int(bound), number(cx, size)) {
        let count = bound.to_u64().unwrap_or(size).saturating_add(includes.into()).min(size);
        return cx
            .int(Type::I64, if is_signed && bound.is_negative() { 0 } else { count as i64 })
            .into();
    }
    let least = |build: &mut Builder<'_>, value: Value| {
        build.intrinsic("llvm.umin.i64", Type::I64, &[value, size])
    };
    let wide =
        if ty == Type::I64 { bound } else { build.cast(CastOp::ZExt, bound, Type::I64).into() };
    let mut count = least(build, wide);
    if includes {
        let more = build.with(Flags::NUW | Flags::NSW).add(count, cx.int(Type::I64, 1));
        count = least(build, more.into());
    }
    if is_signed {
        let is_negative = build.icmp(IntPredicate::Slt, bound, cx.zero(ty));
        count = build.select(is_negative, cx.zero(Type::I64), count);
    }
    count.into()
}

/// What `compare` tests, and how. `is_idle` tells whether nothing happens in an arm.
fn comparison(
    function: &Function,
    uniformity: &Uniformity,
    compare: Inst,
    is_idle: impl Fn(usize) -> bool,
) -> Option<(Value, Test)> {
    use IntPredicate::{Eq, Ne, Sle, Slt, Ule, Ult};
    let (predicate, subject, bound) = match (function.op(compare), function.operands(compare)) {
        (Op::ICmp(predicate), &[a, b]) if uniformity.is_fixed(function, b) => (predicate, a, b),
        (Op::ICmp(predicate), &[a, b]) if uniformity.is_fixed(function, a) => {
            (predicate.swapped(), b, a)
        }
        _ => return None,
    };
    let test = match predicate {
        Eq => is_idle(2).then(|| Test::Equals(vec![(bound, 1)]))?,
        Ne => is_idle(1).then(|| Test::Equals(vec![(bound, 2)]))?,
        Slt | Sle | Ult | Ule => is_idle(2).then_some(Test::Below { predicate, bound, arm: 1 })?,
        _ => is_idle(1).then_some(Test::Below { predicate: predicate.inverse(), bound, arm: 2 })?,
    };
    Some((subject, test))
}

/// The dimension of the id that `value` is. An id fits 31 bits, so that these casts leave it as it is.
fn axis_of(function: &Function, cx: &Context, mut value: Value) -> Option<usize> {
    for _ in 0..=DEEPEST {
        let inst =
            value.as_inst().filter(|&it| [Type::I32, Type::I64].contains(&function.inst(it).ty))?;
        if let Some(Id::Axis(axis)) = Id::of(function, cx, inst) {
            return Some(axis);
        }
        value = match (function.op(inst), function.operands(inst)) {
            (Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt), &[a]) => a,
            (Op::Int(IntOp::And), &[a, b]) if number(cx, b) == Some(0xffff_ffff) => a,
            _ => return None,
        };
    }
    None
}
