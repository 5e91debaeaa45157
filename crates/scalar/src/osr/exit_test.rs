//! Moves the test of a counted loop from its counter to a new variable.
//!
//! Scaling both sides of `i < n` is wrong when the product overflows or the factor is not positive.
//! So the new test compares for equality, with the value that the new variable has when the old test
//! first fails. That is right if the number of passes until then is known, and if the new variable
//! can't reach that value earlier by wrapping around. A stride with `z` trailing zero bits repeats
//! after two to the `width - z` steps, so there must be fewer passes than that.

use passwright_core::{Flags, IntOp, IntPredicate};
use passwright_ir::edit::target;
use passwright_ir::{CastOp, Context, Function, Inst, Op, Value};

use super::Refusal;
use super::emit::Emitter;
use super::plan::Shape;
use super::region::Region;
use super::variables::{Variable, width_of};
use crate::facts::{interval_width, promised_interval};
use crate::interval::{Interval, Reading};

/// A test that every iteration runs, on a counter with a constant step.
#[derive(Clone, Copy)]
pub(super) struct ExitTest {
    pub compare: Inst,
    /// The phi or the update.
    pub tested: Inst,
    /// Whether the loop goes on when `compare` is true.
    pub stays_if_true: bool,
    pub start: Value,
    /// The loop goes on while `tested predicate bound`.
    predicate: IntPredicate,
    bound: Value,
    step: i128,
    /// What the counter gains before its first test.
    lead: i64,
}

/// The test `compare` of `variable`, and the index of the first of `shapes` that can carry it.
pub(super) fn plan<'a>(
    function: &Function,
    cx: &Context,
    region: &mut Region<'_>,
    variable: &Variable,
    compare: Inst,
    shapes: impl Iterator<Item = &'a Shape>,
) -> Result<(usize, ExitTest), Refusal> {
    let test = counted(function, cx, region, variable, compare).ok_or(Refusal::NotCounted)?;
    let most_passes = test.most_passes(function, cx, variable.updates[0].inst)?;
    let mut reason = Refusal::FactorMayBeZero;
    for (index, shape) in shapes.enumerate() {
        let width = width_of(cx, shape.ty).expect("a new variable has a width");
        let stride =
            shape.scale.times(variable.updates[0].step(shape.reading)).wrapped(width).as_constant();
        match stride {
            None | Some(0) => {}
            Some(stride) if most_passes < 1 << (width - stride.trailing_zeros()) => {
                return Ok((index, test));
            }
            Some(_) => reason = Refusal::BoundMayOverflow,
        }
    }
    Err(reason)
}

fn counted(
    function: &Function,
    cx: &Context,
    region: &mut Region<'_>,
    variable: &Variable,
    compare: Inst,
) -> Option<ExitTest> {
    let cycle = region.cycle;
    let (&[phi], [update]) = (&variable.phis[..], &variable.updates[..]) else { return None };
    let width = interval_width(cx, variable.ty)?;
    let (start, _) = function.phi_inputs(phi).find(|&(_, source)| !cycle.contains(source))?;
    let expected = |source| if cycle.contains(source) { update.inst.into() } else { start };
    let counts = cycle.is_reducible()
        && function.block_of(phi) == cycle.header()
        && function.phi_inputs(phi).all(|(input, source)| input == expected(source))
        && function.dominates(start, region.anchor);

    let branch = function.only_use(compare)?.user;
    let (Op::Branch, &[_, if_true, if_false]) = (function.op(branch), function.operands(branch))
    else {
        return None;
    };
    let [stays_if_true, stays_if_false] =
        [if_true, if_false].map(|block| cycle.contains(target(block)));
    let always_runs = cycle
        .latches()
        .iter()
        .all(|&latch| function.dominators().dominates(function.block_of(branch), latch));
    if !counts || !always_runs || !region.holds(function, branch) || stays_if_true == stays_if_false
    {
        return None;
    }

    let (Op::ICmp(predicate), &[left, right]) = (function.op(compare), function.operands(compare))
    else {
        return None;
    };
    let member = |value: Value| value.as_inst().filter(|&inst| inst == phi || inst == update.inst);
    let (tested, predicate, bound) = match member(left) {
        Some(tested) => (tested, predicate, right),
        None => (member(right)?, predicate.swapped(), left),
    };
    let predicate = if stays_if_true { predicate } else { predicate.inverse() };
    let bound = region.invariant(function, cx, bound).ok()?;

    // With `nuw`, adding 255 to an `i8` counts up. Without it, that counts down.
    let reading = Reading::of(predicate);
    let is_exact = predicate != IntPredicate::Ne
        && function.inst(update.inst).flags.contains(reading.no_wrap());
    let amount =
        function.operands(update.inst).iter().find_map(|&operand| cx.as_int(operand))?.to_u64()?;
    let amount = if is_exact { reading } else { Reading::Signed }.number(width, amount);
    let step = if function.op(update.inst) == Op::Int(IntOp::Sub) { -amount } else { amount };
    let approaches = match predicate {
        IntPredicate::Eq => false,
        IntPredicate::Ne => step.abs() == 1,
        IntPredicate::Slt | IntPredicate::Sle | IntPredicate::Ult | IntPredicate::Ule => step > 0,
        _ => step < 0,
    };
    let lead = if tested == phi { 0 } else { step as i64 };
    approaches.then_some(ExitTest {
        compare,
        tested,
        stays_if_true,
        start,
        predicate,
        bound,
        step,
        lead,
    })
}

impl ExitTest {
    /// 1 if the counter fails the test at the bound itself, and else 0.
    fn strictness(self) -> i64 {
        use IntPredicate::*;
        i64::from(!matches!(self.predicate, Sle | Ule | Sge | Uge))
    }

    /// How often the test can pass, if the counter can't step over the bound by wrapping around.
    fn most_passes(self, function: &Function, cx: &Context, update: Inst) -> Result<i128, Refusal> {
        let [start, bound] =
            [self.start, self.bound].map(|value| known_interval(function, cx, value, 3));
        let first = start.binary(
            IntOp::Add,
            Flags::empty(),
            Interval::single(start.width(), self.lead as u64),
        );
        let (low, high) = if self.step > 0 { (first, bound) } else { (bound, first) };
        if self.predicate == IntPredicate::Ne {
            return Ok(high.binary(IntOp::Sub, Flags::empty(), low).bounds(Reading::Unsigned).1);
        }
        let reading = Reading::of(self.predicate);
        let (low, high) = (low.bounds(reading).0, high.bounds(reading).1);
        let (least, greatest) = reading.limits(start.width());
        let overshoot = self.step.abs() - i128::from(self.strictness());
        let has_room =
            if self.step > 0 { high + overshoot <= greatest } else { low - overshoot >= least };
        // With the flag, a counter that wraps is poison, and the next test is undefined behaviour.
        if !has_room && !function.inst(update).flags.contains(reading.no_wrap()) {
            return Err(Refusal::CounterMayWrap);
        }
        Ok((high - low - i128::from(self.strictness())).max(0) / self.step.abs() + 1)
    }

    /// Computes how often the test passes, in `width` bits, for a counter that begins at `start`.
    pub fn passes(self, emitter: &mut Emitter<'_, '_>, start: Value, width: u32) -> Value {
        let bound = emitter.stable(self.bound);
        let ty = emitter.type_of(start);
        let first = emitter.int(IntOp::Add, start, emitter.constant(ty, self.lead));
        let (low, high) = if self.step > 0 { (first, bound) } else { (bound, first) };
        let distance = emitter.int(IntOp::Sub, high, low);
        let passes = if self.step.abs() == 1 && self.strictness() == 1 {
            emitter.resize(distance, Reading::Unsigned, width)
        } else {
            let inside = emitter.int(IntOp::Sub, distance, emitter.constant(ty, self.strictness()));
            // The divisor is a constant that isn't zero, so this can't trap.
            let later =
                emitter.int(IntOp::UDiv, inside, emitter.constant(ty, self.step.abs() as i64));
            let later = emitter.resize(later, Reading::Unsigned, width);
            emitter.int(IntOp::Add, later, emitter.constant(emitter.type_of(later), 1))
        };
        if self.predicate == IntPredicate::Ne {
            passes
        } else {
            emitter.zero_unless(self.predicate, first, bound, passes)
        }
    }
}

/// An interval that holds `value`, from up to `depth` instructions that compute it.
fn known_interval(function: &Function, cx: &Context, value: Value, depth: u32) -> Interval {
    let width_of = |value| interval_width(cx, function.value_type(cx, value));
    let width = width_of(value).expect("a counter has an interval");
    let operand = |value| known_interval(function, cx, value, depth - 1);
    let computed = |inst: Inst| match (function.op(inst), function.operands(inst)) {
        (Op::Cast(CastOp::ZExt), &[narrow]) => {
            Some(operand(narrow).extend(Reading::Unsigned, width))
        }
        (Op::Cast(CastOp::SExt), &[narrow]) => Some(operand(narrow).extend(Reading::Signed, width)),
        (Op::Int(op), &[left, right]) => {
            Some(operand(left).binary(op, function.inst(inst).flags, operand(right)))
        }
        _ => None,
    };
    let constant = cx
        .as_int(value)
        .and_then(|number| number.to_u64())
        .map(|bits| Interval::single(width, bits));
    constant
        .or_else(|| value.as_inst().filter(|_| depth > 0).and_then(computed))
        .or_else(|| promised_interval(function, cx, value))
        .unwrap_or(Interval::full(width))
}
