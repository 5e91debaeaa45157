//! The state of an instruction's result, given the states of its operands.

use std::cmp::Ordering::Equal;

use passwright_core::{Flags, IntOp, IntPredicate, word};
use passwright_ir::{AttachmentKind, Attachments, Attr, CastOp, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::lattice::State;
use crate::facts::{
    attribute, interval_width, is_defined_constant, null_is_invalid, promised_interval,
};
use crate::fold::{Folder, propagates_poison};
use crate::interval::{Interval, Reading};

/// The state of `inst`, which has a result and is not a phi.
#[inline]
pub(super) fn evaluate(folder: Folder<'_>, inst: Inst, state: impl Fn(Value) -> State) -> State {
    let Folder { function, cx } = folder;
    let (data, operands) = (function.inst(inst), function.operands(inst));
    // Constants are interned, which is slow, so that waits until all operands are known to be some.
    let folded = |operands: &[Value]| {
        operands.iter().all(|&operand| state(operand).is_constant()).then_some(())?;
        let constant = |&operand: &Value| {
            operand
                .as_constant()
                .or_else(|| state(operand).to_constant(cx, function.value_type(cx, operand)))
        };
        let constants: SmallVec<[_; 4]> = operands.iter().map(constant).collect::<Option<_>>()?;
        Some(State::of_constant(cx, folder.fold(inst, &constants)?))
    };
    let width_of = |value: Value| interval_width(cx, function.value_type(cx, value));
    match (data.op, operands) {
        (Op::Load(_), _) => folded(operands).unwrap_or_else(|| {
            if data.attachments == Attachments::NONE {
                State::Any
            } else {
                promised(folder, inst.into())
            }
        }),
        (Op::GetElementPtr(_), &[base, ..]) => match state(base) {
            State::Any => State::Any,
            base => folded(operands).unwrap_or_else(|| {
                let stays_inside =
                    data.flags.contains(Flags::INBOUNDS) && null_is_invalid(function, cx, data.ty);
                if stays_inside && base.is_non_null(folder) { State::NonNull } else { State::Any }
            }),
        },
        (Op::Call(_), [_, args @ ..]) => {
            let result = function.intrinsic(cx, inst).and_then(|_| folded(args));
            result.unwrap_or_else(|| promised(folder, inst.into()))
        }
        // This type has no constants, not even poison.
        _ if data.ty == Type::X86_AMX => State::Any,
        (Op::Invoke(_), _) => promised(folder, inst.into()),
        (Op::Alloca(_), _) if null_is_invalid(function, cx, data.ty) => State::NonNull,
        (Op::Select, &[condition, if_true, if_false]) if data.ty != Type::TOKEN => {
            match state(condition) {
                State::Poison => State::Poison,
                State::Interval(truth) => state(if truth.contains(1) { if_true } else { if_false }),
                State::Constant(_) if let Some(result) = folded(operands) => result,
                // A condition for each lane mixes the two, which only equal operands survive.
                _ if cx.as_vector(data.ty).is_some() && state(if_true) != state(if_false) => {
                    State::Any
                }
                _ => state(if_true).join(state(if_false), folder),
            }
        }
        // Poison becomes any value at all, so an interval doesn't survive.
        (Op::Freeze, &[value]) => match state(value) {
            known @ State::Interval(interval) if interval.only_value().is_some() => known,
            known @ State::Constant(constant) if is_defined_constant(cx, constant) => known,
            _ => State::Any,
        },
        (Op::Int(op), &[left, right]) if let Some(width) = width_of(left) => {
            int_op(op, data.flags, width, [state(left), state(right)], left == right)
        }
        (Op::ICmp(predicate), &[left, right]) if data.ty == Type::I1 => {
            match [state(left), state(right)] {
                [State::Poison, _] | [_, State::Poison] => State::Poison,
                _ if left == right => State::of_truth(predicate.holds(Equal, Equal)),
                [State::Any, State::Any] => State::Any,
                [a, b] if let Some(width) = width_of(left) => a
                    .to_interval(width)
                    .compare(predicate, b.to_interval(width))
                    .map_or(State::Any, State::of_truth),
                [State::NonNull, State::Constant(null)]
                | [State::Constant(null), State::NonNull]
                    if cx.is_zero(null)
                        && matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) =>
                {
                    State::of_truth(predicate == IntPredicate::Ne)
                }
                _ => folded(operands).unwrap_or(State::Any),
            }
        }
        (Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)), &[value])
            if let Some((from, to)) = width_of(value).zip(interval_width(cx, data.ty)) =>
        {
            let state = state(value);
            let interval = state.to_interval(from);
            match op {
                _ if state == State::Poison => State::Poison,
                CastOp::Trunc => State::of_interval(interval.truncate(to)),
                CastOp::ZExt => State::of_interval(interval.extend(Reading::Unsigned, to)),
                _ => State::of_interval(interval.extend(Reading::Signed, to)),
            }
        }
        (op, _)
            if propagates_poison(op)
                && operands.iter().any(|&operand| state(operand) == State::Poison) =>
        {
            State::Poison
        }
        (op, _) if function.is_speculatable(cx, inst) || matches!(op, Op::Int(_)) => {
            folded(operands).unwrap_or(State::Any)
        }
        _ => State::Any,
    }
}

fn int_op(op: IntOp, flags: Flags, width: u32, states: [State; 2], same_operand: bool) -> State {
    if states.contains(&State::Poison) {
        return State::Poison;
    }
    if same_operand && matches!(op, IntOp::Sub | IntOp::Xor) {
        return State::Interval(Interval::single(width, 0));
    }
    let [left, right] = states.map(|state| state.to_interval(width));
    match (op, left.only_value(), right.only_value()) {
        (_, Some(a), Some(b)) => word::binary(op, flags, width, a, b)
            .map_or(State::Poison, |bits| State::Interval(Interval::single(width, bits))),
        (IntOp::Add | IntOp::Sub | IntOp::Xor, ..) if left.is_full() && right.is_full() => {
            State::Any
        }
        _ => State::of_interval(left.binary(op, flags, right)),
    }
}

/// What the attributes or metadata of a parameter, call or load promise.
pub(super) fn promised(folder: Folder<'_>, value: Value) -> State {
    let Folder { function, cx } = folder;
    if function.value_type(cx, value) != Type::PTR {
        return promised_interval(function, cx, value).map_or(State::Any, State::of_interval);
    }
    let marked = |inst| function.attachment(cx, inst, AttachmentKind::NONNULL).is_some();
    let non_null = attribute(function, cx, value, Attr::NonNull).is_some()
        || value.as_inst().is_some_and(marked);
    if non_null { State::NonNull } else { State::Any }
}
