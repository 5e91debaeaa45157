//! Rules for integer operations. `C` and `D` are constants.

use passwright_core::IntOp::*;
use passwright_core::word::mask;
use passwright_core::{Flags, IntOp, word};
use passwright_ir::{CastOp, Op, Type, Value};

use super::site::Site;
use super::{Rule, Term, phis};
use crate::place::index_type;

pub(super) fn rules_for(op: IntOp) -> &'static [Rule] {
    match op {
        Add => ADD,
        Sub => SUB,
        Mul => MUL,
        UDiv | SDiv | URem | SRem => DIVISION,
        Shl | LShr | AShr => SHIFT,
        And => AND,
        Or => OR,
        Xor => XOR,
    }
}

const CONSTANT_LAST: Rule = Rule("C op x => x op C", |s| {
    let &[left, right] = s.operands else { return None };
    (left.as_constant().is_some() && right.as_constant().is_none())
        .then(|| s.make(s.op, s.flags, [right.into(), left.into()]))?
});
const ZERO_IS_NEUTRAL: Rule =
    Rule("x op 0 => x", |s| s.cx.is_zero(s.operands[1]).then(|| s.left().into()));
const ZERO_ABSORBS: Rule =
    Rule("x op 0 => 0", |s| s.cx.is_zero(s.operands[1]).then(|| s.constant(0)));
const IDEMPOTENT: Rule =
    Rule("x op x => x", |s| (s.left() == s.operands[1]).then(|| s.left().into()));
const CANCELS: Rule = Rule("x op x => 0", |s| (s.left() == s.operands[1]).then(|| s.constant(0)));
const JOIN_CONSTANTS: Rule = Rule("(x op C) op D => x op (C op D)", join_constants);
const NARROW_LOGIC: Rule = Rule("zext x op zext y => zext (x op y)", narrow_logic);

#[rustfmt::skip]
const ADD: &[Rule] = &[
    CONSTANT_LAST, ZERO_IS_NEUTRAL, JOIN_CONSTANTS,
    Rule("(x - y) + y => x", |s| s.either_way(|a, y| s.binary(Sub, a).filter(|it| it[1] == y).map(|it| it[0].into()))),
    Rule("x + (0 - y) => x - y", |s| s.either_way(|x, b| s.int(Sub, x, negated(s, b)?))),
    Rule("(C - x) + D => (C + D) - x", |s| {
        let (added, [left, x]) = (s.right?, s.binary(Sub, s.left())?);
        s.int(Sub, s.constant(s.number(left)?.wrapping_add(added)), x)
    }),
    phis::INTO_PHI,
];

#[rustfmt::skip]
const SUB: &[Rule] = &[
    ZERO_IS_NEUTRAL, CANCELS,
    Rule("x - C => x + -C", |s| {
        let is_minimum = s.right? == 1 << (s.width() - 1);
        let flags = if is_minimum { Flags::empty() } else { s.flags & Flags::NSW };
        s.make(Op::Int(Add), flags, [s.left().into(), s.constant(s.right?.wrapping_neg())])
    }),
    Rule("(x + y) - y => x", |s| other_than(s.binary(Add, s.left())?, s.operands[1]).map(Term::from)),
    Rule("x - (x - y) => y", |s| s.binary(Sub, s.operands[1]).filter(|it| it[0] == s.left()).map(|it| it[1].into())),
    Rule("x - (0 - y) => x + y", |s| s.int(Add, s.left(), negated(s, s.operands[1])?)),
    Rule("ptrtoint (p + C) - ptrtoint p => C", |s| {
        let [a, b] = [0, 1].map(|side| s.cast_of(CastOp::PtrToInt, s.operands[side]));
        let [a, b] = [a?, b?].map(|pointer| crate::place::Place::of(s.function, s.cx, pointer));
        let space = s.cx.address_space(s.type_of(a.base)).filter(|_| !s.cx.is_non_integral(s.type_of(a.base)))?;
        let fits = s.width() <= s.cx.data_layout().index_bits(space).min(64);
        (a.base == b.base && fits).then(|| s.constant((a.offset - b.offset) as u64))
    }),
    Rule("ptrtoint &p[n] - ptrtoint p => n * size", |s| {
        let [end, start] = [0, 1].map(|side| s.cast_of(CastOp::PtrToInt, s.operands[side]));
        let (Op::GetElementPtr(element), &[base, count]) = s.definition(end?)? else { return None };
        let is_whole = s.type_of(end?) == Type::PTR && [s.type_of(count), index_type(s.cx, Type::PTR)] == [s.ty; 2];
        let flags = s.flags_of(end?) & Flags::NUW | if s.flags_of(end?).contains(Flags::NUSW) { Flags::NSW } else { Flags::empty() };
        let size = s.cx.alloc_size(element).filter(|&size| Some(base) == start && is_whole && size < 1 << 15)?;
        s.make(Op::Int(Mul), flags, [count.into(), s.constant(size)])
    }),
];

#[rustfmt::skip]
const MUL: &[Rule] = &[
    CONSTANT_LAST, ZERO_ABSORBS,
    Rule("x * 1 => x", |s| (s.right? == 1).then(|| s.left().into())),
    Rule("x * -1 => 0 - x", |s| (s.right? == s.ones()).then(|| s.int(Sub, s.constant(0), s.left()))?),
    JOIN_CONSTANTS,
    Rule("(x / C, exact) * C => x", |s| {
        let quotient = s.with_number(SDiv, s.left()).or_else(|| s.with_number(UDiv, s.left()))?;
        (quotient.right == s.right? && quotient.flags.contains(Flags::EXACT)).then(|| quotient.left.into())
    }),
];

#[rustfmt::skip]
const DIVISION: &[Rule] = &[
    Rule("x / 1 => x, and x % 1 => 0", |s| (s.right? == 1).then(|| if is_quotient(s) { s.left().into() } else { s.constant(0) })),
    Rule("x / x => 1, and x % x => 0", |s| (s.left() == s.operands[1]).then(|| s.constant(is_quotient(s).into()))),
    Rule("0 / x => 0", |s| s.cx.is_zero(s.left()).then(|| s.constant(0))),
    Rule("(x * C) / C => x, if the product doesn't wrap around", |s| {
        let (product, exact) = (s.with_number(Mul, s.left())?, if s.op == Op::Int(UDiv) { Flags::NUW } else { Flags::NSW });
        (is_quotient(s) && product.right == s.right? && product.flags.contains(exact)).then(|| product.left.into())
    }),
    Rule("x / 2^n => x >> n, and x % 2^n => x & (2^n - 1), unsigned", |s| {
        let divisor = s.right.filter(|it| it.is_power_of_two())?;
        match s.op {
            Op::Int(UDiv) => s.make(Op::Int(LShr), s.flags, [s.left().into(), s.constant(divisor.ilog2().into())]),
            Op::Int(URem) => s.int(And, s.left(), s.constant(divisor - 1)),
            _ => None,
        }
    }),
    Rule("a signed division of positive numbers is unsigned", |s| {
        let op = match s.op { Op::Int(SDiv) => UDiv, Op::Int(SRem) => URem, _ => return None };
        let is_positive = s.operands.iter().all(|&it| s.known(it).is_non_negative());
        is_positive.then(|| s.make(Op::Int(op), s.flags, [s.left().into(), s.operands[1].into()]))?
    }),
];

#[rustfmt::skip]
const SHIFT: &[Rule] = &[
    ZERO_IS_NEUTRAL,
    Rule("0 shifted => 0", |s| s.cx.is_zero(s.left()).then(|| s.constant(0))),
    Rule("a shift by the width or more => poison", |s| (s.right? >= s.width().into()).then(|| s.cx.poison(s.ty).into())),
    Rule("(x shifted by C) shifted by D => x shifted by C + D", |s| {
        let Op::Int(op) = s.op else { return None };
        let inner = s.with_number(op, s.left())?;
        match inner.right.saturating_add(s.right?) {
            total if total < s.width().into() => s.make(s.op, s.flags & inner.flags, [inner.left.into(), s.constant(total)]),
            _ if op == AShr => s.int(AShr, inner.left, s.constant(u64::from(s.width()) - 1)),
            _ => Some(s.constant(0)),
        }
    }),
    Rule("a shift back by the same amount => x, or x with a mask", |s| {
        let amount = s.right?;
        let undone = |op| s.with_number(op, s.left()).filter(|it| it.right == amount);
        let (inner, lossless, kept) = match s.op {
            Op::Int(Shl) => (undone(LShr).or_else(|| undone(AShr))?, Flags::EXACT, Some(s.ones() << amount)),
            Op::Int(LShr) => (undone(Shl)?, Flags::NUW, Some(s.ones() >> amount)),
            _ => (undone(Shl)?, Flags::NSW, None),
        };
        if inner.flags.contains(lossless) { Some(inner.left.into()) } else { s.int(And, inner.left, s.constant(kept?)) }
    }),
    Rule("(x * 2^C) >> C => x, if the product doesn't wrap around", |s| {
        let exact = match s.op { Op::Int(LShr) => Flags::NUW, Op::Int(AShr) => Flags::NSW, _ => return None };
        let (amount, product) = (s.right.filter(|&it| it + 1 < s.width().into())?, s.with_number(Mul, s.left())?);
        (product.right == 1 << amount && product.flags.contains(exact)).then(|| product.left.into())
    }),
    Rule("(x | y) >> C => x >> C, if y is below 2^C", |s| {
        let (amount, [a, b]) = (s.right.filter(|_| s.op == Op::Int(LShr))?, s.binary(Or, s.left())?);
        let kept = |x: Value, y| (s.known(y).possible() >> amount == 0).then_some(x);
        s.int(LShr, kept(a, b).or_else(|| kept(b, a))?, s.operands[1])
    }),
    Rule("x >> C => 0, if x is below 2^C, and a positive x shifts unsigned", |s| {
        let known = (s.op != Op::Int(Shl)).then(|| s.known(s.left()))?;
        match s.op {
            Op::Int(AShr) => known.is_non_negative().then(|| s.make(Op::Int(LShr), s.flags, [s.left().into(), s.operands[1].into()]))?,
            _ => (known.possible() >> s.right? == 0).then(|| s.constant(0)),
        }
    }),
];

#[rustfmt::skip]
const AND: &[Rule] = &[
    CONSTANT_LAST, ZERO_ABSORBS, IDEMPOTENT,
    Rule("x & C => x or a constant, by the known bits of x", |s| {
        let (kept, known) = (s.right?, s.known(s.left()));
        if known.possible() & !kept == 0 { return Some(s.left().into()) }
        (kept & !(known.zeros | known.ones) == 0).then(|| s.constant(kept & known.ones))
    }),
    JOIN_CONSTANTS,
    Rule("(x | y) & C => x & C, if y has no bit of C", |s| {
        let (kept, [a, b]) = (s.right?, s.binary(Or, s.left())?);
        let needed = |x: Value, y| (s.known(y).possible() & kept == 0).then_some(x);
        s.int(And, needed(a, b).or_else(|| needed(b, a))?, s.operands[1])
    }),
    Rule("x & ~x => 0", |s| s.either_way(|x, b| (s.complemented(b)? == x).then(|| s.constant(0)))),
    Rule("x & (x | y) => x", |s| s.either_way(|x, b| other_than(s.binary(Or, b)?, x).map(|_| x.into()))),
    NARROW_LOGIC, phis::INTO_PHI,
];

#[rustfmt::skip]
const OR: &[Rule] = &[
    CONSTANT_LAST, ZERO_IS_NEUTRAL, IDEMPOTENT,
    Rule("x | C => x or C, by the known bits of x", |s| {
        let (set, known) = (s.right?, s.known(s.left()));
        if set & !known.ones == 0 { return Some(s.left().into()) }
        (known.possible() & !set == 0).then(|| s.constant(set))
    }),
    JOIN_CONSTANTS,
    Rule("(x & C) | (x & D) => x & (C | D)", |s| {
        let (a, b) = (s.with_number(And, s.left())?, s.with_number(And, s.operands[1])?);
        (a.left == b.left).then(|| s.int(And, a.left, s.constant(a.right | b.right)))?
    }),
    Rule("(x & C) | zext (trunc x) => x, if that is all of x", |s| s.either_way(|high, low| {
        let (high, narrow) = (s.with_number(And, high)?, s.cast_of(CastOp::ZExt, low)?);
        let is_whole = high.right | mask(s.width_of(narrow)) == mask(s.width_of(high.left));
        (s.cast_of(CastOp::Trunc, narrow)? == high.left && is_whole).then(|| high.left.into())
    })),
    Rule("x | ~x => -1", |s| s.either_way(|x, b| (s.complemented(b)? == x).then(|| s.constant(u64::MAX)))),
    Rule("x | (x & y) => x", |s| s.either_way(|x, b| other_than(s.binary(And, b)?, x).map(|_| x.into()))),
    NARROW_LOGIC,
];

#[rustfmt::skip]
const XOR: &[Rule] = &[
    CONSTANT_LAST, ZERO_IS_NEUTRAL, CANCELS, JOIN_CONSTANTS,
    Rule("(x ^ y) ^ y => x", |s| s.either_way(|a, y| other_than(s.binary(Xor, a)?, y).map(Term::from))),
    Rule("!(x < y) => x >= y", |s| match s.definition(s.used_once(s.left()).filter(|_| s.right == Some(1))?)? {
        (Op::ICmp(predicate), &[x, y]) => s.compare(predicate.inverse(), x, y),
        _ => None,
    }),
    NARROW_LOGIC, phis::INTO_PHI,
];

fn is_quotient(s: &Site<'_>) -> bool {
    matches!(s.op, Op::Int(UDiv | SDiv))
}

/// `x`, if `value` is `0 - x`.
fn negated(s: &Site<'_>, value: Value) -> Option<Value> {
    s.binary(Sub, value).filter(|it| s.cx.is_zero(it[0])).map(|it| it[1])
}

/// The other of a `pair` that has `one`.
fn other_than(pair: [Value; 2], one: Value) -> Option<Value> {
    pair.iter().position(|&it| it == one).map(|at| pair[1 - at])
}

fn join_constants(s: &Site<'_>) -> Option<Term> {
    let (Op::Int(op), outer) = (s.op, s.right?) else { return None };
    let inner = s.with_number(op, s.left())?;
    let joined = |flags| word::binary(op, flags, s.width(), inner.right, outer).ok();
    let flags = (s.flags & inner.flags).iter().filter(|&flag| joined(flag).is_some()).collect();
    s.make(s.op, flags, [inner.left.into(), s.constant(joined(Flags::empty())?)])
}

/// Only truth values are narrowed: processors do no better with other narrow numbers.
fn narrow_logic(s: &Site<'_>) -> Option<Term> {
    let truth =
        |value| s.cast_of(CastOp::ZExt, s.used_once(value)?).filter(|&it| s.width_of(it) == 1);
    let left = truth(s.left())?;
    let right = match s.right {
        Some(bits @ ..=1) => s.constant_like(left, bits),
        _ => truth(s.operands[1])?.into(),
    };
    s.cast(
        CastOp::ZExt,
        Term::Inst(s.op, Flags::empty(), s.type_of(left), vec![left.into(), right]),
    )
}
