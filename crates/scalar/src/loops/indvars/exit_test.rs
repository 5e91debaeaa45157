//! Turns `++i < n` into `++i != n`.
//!
//! Legal when the counter moves by one and starts before the bound, so that it can't pass it. It
//! then doesn't wrap around either, and its update gets the flag that says so.

use passwright_core::{Flags, IntPredicate};
use passwright_flow::Loop;
use passwright_ir::edit::{erase_if_unused, terminator};
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Op, Value};

use crate::facts::interval_width;
use crate::interval::Reading;
use crate::loops::counter::{Counter, Edges};

/// How many dominators of a loop are searched for its guard.
const MOST_DOMINATORS: usize = 16;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it doesn't count an integer by one towards a fixed bound")]
    NotCounted,
    #[error("no branch before the loop shows that the counter starts before its bound")]
    Unguarded,
    #[error("the bound may be the last number of its type, so that the loop never ends")]
    MayWrap,
}

pub(super) struct ExitTest {
    edges: Edges,
    counter: Counter,
    /// Whether the loop also runs with the counter at its bound.
    is_inclusive: bool,
    /// What the update is now known to promise.
    flags: Flags,
}

/// Gives `None` for a test that is `!=` already.
pub(super) fn plan(
    function: &Function,
    cx: &Context,
    cycle: Loop<'_, Block>,
    edges: Edges,
) -> Result<Option<ExitTest>, Refusal> {
    use IntPredicate::*;
    let counter = Counter::of(function, cx, cycle, edges).ok_or(Refusal::NotCounted)?;
    let Counter { variable, predicate, bound, .. } = counter;
    if predicate == Ne {
        return Ok(None);
    }
    let wanted =
        Inequality::new(function, cx, predicate, edges.start(function, variable.phi), bound);
    let wanted = wanted.filter(|_| variable.step.abs() == 1).ok_or(Refusal::NotCounted)?;
    // `nuw` says nothing useful of an addition of -1.
    let flags = match (wanted.reading, variable.step) {
        (Reading::Unsigned, -1) => Flags::empty(),
        (reading, _) => reading.no_wrap(),
    };
    let is_inclusive = matches!(predicate, Sle | Ule | Sge | Uge);
    if is_inclusive && (flags.is_empty() || !function.inst(variable.update).flags.contains(flags)) {
        return Err(Refusal::MayWrap);
    }
    if !wanted.holds_in(function, cx, edges.preheader) {
        return Err(Refusal::Unguarded);
    }
    Ok(Some(ExitTest { edges, counter, is_inclusive, flags }))
}

impl ExitTest {
    pub fn apply(&self, function: &mut Function, cx: &Context) {
        let Counter { variable, mut bound, .. } = self.counter;
        if self.is_inclusive {
            let (end, ty) =
                (terminator(function, self.edges.preheader), function.inst(variable.phi).ty);
            let mut build = Builder::new(function, cx, InsertPoint::Before(end));
            bound = build.add(bound, cx.int(ty, variable.step)).into();
        }
        function.edit_inst(variable.update, |data| data.flags |= self.flags);
        let branch = terminator(function, self.edges.latch);
        let (old, goes_on) =
            (function.operand(branch, 0), function.operand(branch, 1) == self.edges.header.into());
        let predicate = if goes_on { IntPredicate::Ne } else { IntPredicate::Eq };
        let mut build = Builder::new(function, cx, InsertPoint::Before(branch));
        let new = build.icmp(predicate, variable.update, bound);
        function.set_operand(branch, 0, new);
        erase_if_unused(function, cx, old);
    }
}

/// `low - high <= most`, where a constant counts as zero and is a part of `most`.
#[derive(Clone, Copy)]
struct Inequality {
    reading: Reading,
    low: Option<Value>,
    high: Option<Value>,
    most: i128,
}

impl Inequality {
    fn new(
        function: &Function,
        cx: &Context,
        predicate: IntPredicate,
        left: Value,
        right: Value,
    ) -> Option<Self> {
        use IntPredicate::*;
        let width = interval_width(cx, function.value_type(cx, left))?;
        let (low, high, most) = match predicate {
            Slt | Ult => (left, right, -1),
            Sle | Ule => (left, right, 0),
            Sgt | Ugt => (right, left, -1),
            Sge | Uge => (right, left, 0),
            Ne if cx.is_zero(right) => (right, left, -1),
            Eq | Ne => return None,
        };
        let reading = Reading::of(predicate);
        let [(low, below), (high, above)] =
            [low, high].map(|side| match cx.as_int(side).and_then(|it| it.to_u64()) {
                Some(bits) => (None, reading.number(width, bits)),
                None => (Some(side), 0),
            });
        Some(Self { reading, low, high, most: most - below + above })
    }

    /// Whether constants, or a branch on the way to `block`, show that this holds.
    fn holds_in(self, function: &Function, cx: &Context, block: Block) -> bool {
        if self.low.is_none() && self.high.is_none() {
            return self.most >= 0;
        }
        let shown_by_edge_into = |block: Block| {
            let edge = function.only_use(block).filter(|it| function.op(it.user) == Op::Branch)?;
            let compare = function.operand(edge.user, 0).as_inst()?;
            let (Op::ICmp(predicate), &[left, right]) =
                (function.op(compare), function.operands(compare))
            else {
                return None;
            };
            let predicate = if edge.index == 1 { predicate } else { predicate.inverse() };
            Self::new(function, cx, predicate, left, right)
        };
        let implies = |known: Self| {
            (known.reading, known.low, known.high) == (self.reading, self.low, self.high)
                && known.most <= self.most
        };
        std::iter::successors(Some(block), |&it| function.dominators().immediate_dominator(it))
            .take(MOST_DOMINATORS)
            .filter_map(shown_by_edge_into)
            .any(implies)
    }
}
