//! Rules for `icmp`. `C` and `D` are constants.

use std::cmp::Ordering::Equal;

use passwright_core::IntPredicate::*;
use passwright_core::word::{mask, signed};
use passwright_core::{AddressSpace, Flags, IntOp, IntPredicate, word};
use passwright_ir::{AttachmentKind, Attr, CastOp, Op, Type, Value};

use super::site::Site;
use super::{Rule, Term, phis};
use crate::facts::{attribute, null_is_invalid};
use crate::fold::Folder;
use crate::interval::{Interval, Reading};
use crate::place::Place;

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    Rule("C < x => x > C", |s| {
        let &[left, right] = s.operands else { return None };
        (left.as_constant().is_some() && right.as_constant().is_none()).then(|| s.compare(predicate(s).swapped(), right, left))?
    }),
    Rule("x compared with itself", |s| (s.left() == s.operands[1]).then(|| truth(s, predicate(s).holds(Equal, Equal)))),
    Rule("a truth value compared with a constant => x or !x", |s| {
        let constant = s.right.filter(|_| s.width() == 1)?;
        by_cases(s, s.left(), [1, 0].map(|bit| holds(s, bit, constant)))
    }),
    Rule("ext x compared with C, or with ext y => the narrow comparison", narrow),
    Rule("the known bits of x decide the comparison with C", |s| {
        let (constant, known) = (s.right?, s.known(s.left()));
        if is_equality(s) && constant & known.zeros | !constant & known.ones != 0 {
            return Some(truth(s, predicate(s) == Ne));
        }
        let values = Interval::half_open(s.width(), known.ones, known.possible().wrapping_add(1));
        values.compare(predicate(s), Interval::single(s.width(), constant)).map(|it| truth(s, it))
    }),
    // The rule above has taken the constants at which this would wrap around.
    Rule("x <= C => x < C + 1, and x < 1 => x == 0", |s| {
        let (strict, step) = match (predicate(s), s.right?) {
            (Ult, 1) => (Eq, u64::MAX),
            (Ugt, 0) => (Ne, 0),
            (Ule, _) => (Ult, 1),
            (Sle, _) => (Slt, 1),
            (Uge, _) => (Ugt, u64::MAX),
            (Sge, _) => (Sgt, u64::MAX),
            _ => return None,
        };
        let (low, high) = Reading::of(predicate(s)).limits(s.width());
        let bound = Reading::of(predicate(s)).number(s.width(), s.right?) + i128::from(step as i64);
        (low..=high).contains(&bound).then(|| s.compare(strict, s.left(), s.constant_like(s.left(), bound as u64)))?
    }),
    Rule("x - y == 0 => x == y", |s| {
        let difference = s.used_once(s.left()).filter(|_| is_equality(s) && s.right == Some(0))?;
        let [x, y] = s.binary(IntOp::Sub, difference).or_else(|| s.binary(IntOp::Xor, difference))?;
        s.compare(predicate(s), x, y)
    }),
    Rule("x + C == D => x == D - C", |s| {
        let (constant, sum) = (s.right.filter(|_| is_equality(s))?, s.with_number(IntOp::Add, s.used_once(s.left())?)?);
        s.compare(predicate(s), sum.left, s.constant_like(sum.left, constant.wrapping_sub(sum.right)))
    }),
    Rule("(c ? C : D) compared with a constant => c or !c", |s| {
        let (Op::Select, &[condition, yes, no]) = s.definition(s.left())? else { return None };
        let decided = |arm: Value| {
            if is_equality(s) && s.cx.is_zero(s.operands[1]) && is_non_null(s, arm, &mut Vec::new()) {
                return Some(predicate(s) == Ne);
            }
            let operands = [arm.as_constant()?, s.operands[1].as_constant()?];
            s.number(Folder { function: s.function, cx: s.cx }.fold(s.inst, &operands)?.into()).map(|bit| bit == 1)
        };
        (s.type_of(condition) == s.ty).then_some(())?;
        let undecided = |arm| s.used_once(s.left()).and_then(|_| s.compare(predicate(s), arm, s.operands[1]));
        match (decided(yes), decided(no)) {
            (Some(yes), Some(no)) => by_cases(s, condition, [yes, no]),
            (Some(yes), None) => s.make(Op::Select, Flags::empty(), [condition.into(), truth(s, yes), undecided(no)?]),
            (None, Some(no)) => s.make(Op::Select, Flags::empty(), [condition.into(), undecided(yes)?, truth(s, no)]),
            (None, None) => None,
        }
    }),
    Rule("ptrtoint p == 0 => p == null", |s| {
        let pointer = s.cast_of(CastOp::PtrToInt, s.left()).filter(|&it| is_equality(s) && s.right == Some(0) && s.type_of(it) == Type::PTR)?;
        let (layout, space) = (s.cx.data_layout(), AddressSpace::default());
        let is_whole = [layout.pointer_bits(space), layout.index_bits(space)] == [s.width(); 2];
        is_whole.then(|| s.compare(predicate(s), pointer, s.cx.zero(Type::PTR)))?
    }),
    Rule("x % 2^n == 0 => x & (2^n - 1) == 0, signed", |s| {
        let rest = s.with_number(IntOp::SRem, s.used_once(s.left()).filter(|_| is_equality(s) && s.right == Some(0))?)?;
        let low_bits = vec![rest.left.into(), s.constant_like(rest.left, rest.right.wrapping_sub(1))];
        let low_bits = Term::Inst(Op::Int(IntOp::And), Flags::empty(), s.type_of(rest.left), low_bits);
        rest.right.is_power_of_two().then(|| s.compare(predicate(s), low_bits, s.operands[1]))?
    }),
    Rule("this address is not null", |s| {
        (is_equality(s) && s.cx.is_zero(s.operands[1]) && is_non_null(s, s.left(), &mut Vec::new())).then(|| truth(s, predicate(s) == Ne))
    }),
    Rule("p + C == p + D => C == D", |s| {
        s.cx.address_space(s.type_of(s.left())).filter(|_| is_equality(s))?;
        let [a, b] = [0, 1].map(|side| Place::of(s.function, s.cx, s.operands[side]));
        (a.base == b.base).then(|| truth(s, (a.offset == b.offset) == (predicate(s) == Eq)))
    }),
    phis::INTO_PHI,
];

fn predicate(s: &Site<'_>) -> IntPredicate {
    let Op::ICmp(predicate) = s.op else { unreachable!("these rules are for comparisons") };
    predicate
}

fn is_equality(s: &Site<'_>) -> bool {
    matches!(predicate(s), Eq | Ne)
}

fn truth(s: &Site<'_>, holds: bool) -> Term {
    s.constant(holds.into())
}

fn holds(s: &Site<'_>, left: u64, right: u64) -> bool {
    word::compare(predicate(s), Flags::empty(), s.width(), left, right) == Ok(true)
}

/// What is the first of `results` if `condition` holds, and else the second.
fn by_cases(s: &Site<'_>, condition: Value, results: [bool; 2]) -> Option<Term> {
    match results {
        [true, false] => Some(condition.into()),
        [false, true] => s.not(condition),
        [both, _] => Some(truth(s, both)),
    }
}

fn narrow(s: &Site<'_>) -> Option<Term> {
    let (op, x) = s.extension(s.left())?;
    let other = match s.right {
        Some(wide) => {
            let cut = wide & mask(s.width_of(x));
            let again =
                if op == CastOp::ZExt { cut } else { signed(s.width_of(x), cut) as u64 & s.ones() };
            (again == wide).then(|| s.constant_like(x, cut))?
        }
        None => s
            .extension(s.operands[1])
            .filter(|&(other, y)| other == op && s.type_of(y) == s.type_of(x))?
            .1
            .into(),
    };
    // Both extensions keep the unsigned order, and what `zext` gives is never negative.
    let narrow = match (op, predicate(s)) {
        (CastOp::ZExt, Sgt) => Ugt,
        (CastOp::ZExt, Sge) => Uge,
        (CastOp::ZExt, Slt) => Ult,
        (CastOp::ZExt, Sle) => Ule,
        (_, same) => same,
    };
    s.compare(narrow, x, other)
}

/// Whether `pointer` is poison or not null, if the values that were `seen` on the way to it are.
fn is_non_null(s: &Site<'_>, pointer: Value, seen: &mut Vec<Value>) -> bool {
    const MOST_SEEN: usize = 12;
    let Site { function, cx, .. } = *s;
    if seen.contains(&pointer) {
        return true;
    }
    if seen.len() == MOST_SEEN || !null_is_invalid(function, cx, s.type_of(pointer)) {
        return false;
    }
    seen.push(pointer);
    match s.definition(pointer) {
        Some((Op::GetElementPtr(_), &[base, ..])) => {
            return s.flags_of(pointer).contains(Flags::INBOUNDS) && is_non_null(s, base, seen);
        }
        Some((Op::Phi, inputs)) if inputs.len() <= MOST_SEEN => {
            return inputs.iter().step_by(2).all(|&it| is_non_null(s, it, seen));
        }
        Some((Op::Select, &[_, yes, no])) => {
            return is_non_null(s, yes, seen) && is_non_null(s, no, seen);
        }
        _ => {}
    }
    let has = |kind| attribute(function, cx, pointer, kind).is_some();
    match (pointer.as_inst().map(|inst| (inst, function.op(inst))), pointer.as_constant()) {
        (Some((_, Op::Alloca(_))), _) => true,
        (Some((load, Op::Load(_))), _) => {
            function.attachment(cx, load, AttachmentKind::NONNULL).is_some()
        }
        (_, Some(constant)) => Folder { function, cx }.is_non_null(constant),
        _ => has(Attr::NonNull) || has(Attr::Dereferenceable),
    }
}
