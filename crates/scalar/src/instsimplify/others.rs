//! Rules for selects, addresses, floats, `freeze` and intrinsics.

use passwright_core::{Flags, FloatOp, IntOp, IntPredicate, Remarks};
use passwright_ir::{
    Attr, CastOp, Constant, ConstantKind, Context, Function, GepStep, Intrinsic, Linkage, Op, Type,
    Value,
};

use super::{Rule, Term};
use crate::facts::{is_defined, is_tied_to_return};
use crate::fold::Address;
use crate::place::{Source, Transfer, constant_offset, index_type};

#[rustfmt::skip]
pub(super) const SELECT: &[Rule] = &[
    Rule("a select on a constant", |s| s.number(s.left()).map(|bit| s.operands[2 - bit as usize].into())),
    Rule("c ? x : x => x", |s| (s.operands[1] == s.operands[2]).then(|| s.operands[1].into())),
    Rule("c ? x : poison => x", |s| {
        let is_idle = |arm: Value, other| match s.cx.constant_kind(arm) {
            Some(ConstantKind::Poison) => true,
            Some(ConstantKind::Undef) => is_defined(s.function, s.cx, other),
            _ => false,
        };
        [(1, 2), (2, 1)].into_iter().find(|&(a, b)| is_idle(s.operands[a], s.operands[b])).map(|(_, b)| s.operands[b].into())
    }),
    Rule("c ? 1 : 0 => zext c", |s| {
        let condition = Some(s.left()).filter(|&it| s.cx.with_scalar_type(s.ty, Type::I1) == s.type_of(it))?;
        let not = || Term::Inst(Op::Int(IntOp::Xor), Flags::empty(), s.type_of(condition), vec![condition.into(), s.constant_like(condition, 1)]);
        let truth = match (s.number(s.operands[1])?, s.number(s.operands[2])?) {
            (1, 0) => condition.into(),
            (0, 1) => not(),
            _ => return None,
        };
        if s.ty == s.type_of(condition) { Some(truth) } else { s.cast(CastOp::ZExt, truth) }
    }),
    Rule("!c ? x : y => c ? y : x", |s| s.make(Op::Select, s.flags, [s.complemented(s.left())?, s.operands[2], s.operands[1]].map(Term::from))),
    Rule("c ? c : y => c ? true : y", |s| {
        let &[condition, yes, no] = s.operands else { return None };
        let known = |arm: Value, bit| if arm == condition { s.constant(bit) } else { arm.into() };
        (yes == condition || no == condition).then(|| s.make(Op::Select, s.flags, [condition.into(), known(yes, 1), known(no, 0)]))?
    }),
    Rule("x == y ? x : y => y, for integers", |s| {
        let (Op::ICmp(predicate), &[a, b]) = s.definition(s.left())? else { return None };
        let arms = [s.operands[1], s.operands[2]];
        ((arms == [a, b] || arms == [b, a]) && s.width_of(a) > 0 && arms.iter().all(|&it| is_defined(s.function, s.cx, it))).then_some(())?;
        match predicate { IntPredicate::Eq => Some(arms[1].into()), IntPredicate::Ne => Some(arms[0].into()), _ => None }
    }),
    Rule("c ? zext x : C => zext (c ? x : C), for truth values", |s| {
        let is_extended = |arm| s.cast_of(CastOp::ZExt, arm).filter(|&it| s.type_of(it) == Type::I1 && s.used_once(arm).is_some());
        s.operands[1..].iter().find_map(|&arm| is_extended(arm))?;
        let truth = |arm| is_extended(arm).or_else(|| s.number(arm).filter(|&it| it <= 1).map(|it| Constant::from(it == 1).into()));
        let operands = [s.left(), truth(s.operands[1])?, truth(s.operands[2])?].map(Term::from);
        s.cast(CastOp::ZExt, Term::Inst(Op::Select, Flags::empty(), Type::I1, operands.into()))
    }),
];

#[rustfmt::skip]
pub(super) const ADDRESS: &[Rule] = &[
    Rule("p + 0 => p", |s| (s.type_of(s.left()) == s.ty && s.operands[1..].iter().all(|&it| s.cx.is_zero(it))).then(|| s.left().into())),
    Rule("constant indices => one offset in bytes", |s| {
        let offset = constant_offset(s.function, s.cx, s.inst)?;
        let inner = s.left().as_inst().and_then(|inner| Some((inner, constant_offset(s.function, s.cx, inner)?)));
        let (base, offset, mut flags) = match inner {
            Some((inner, more)) => (s.function.operand(inner, 0), offset + more, s.flags & s.flags_of(s.left())),
            None if s.op == Op::GetElementPtr(Type::I8) => return None,
            None => (s.left(), offset, s.flags),
        };
        // A sum of steps that stay in one object stays in it. Without that, nothing is kept.
        flags &= if !flags.contains(Flags::INBOUNDS) { Flags::empty() } else if offset < 0 { !Flags::NUW } else { flags };
        s.make(Op::GetElementPtr(Type::I8), flags, [base.into(), s.cx.int(index_type(s.cx, s.ty), offset).into()])
    }),
    Rule("p[i + C] => p[i] + C, which neighbours share", |s| {
        let (Op::GetElementPtr(source), [others @ .., index]) = (s.op, s.operands) else { return None };
        let narrow = s.cast_of(CastOp::SExt, s.used_once(*index)?);
        let sum = s.with_number(IntOp::Add, s.used_once(narrow.unwrap_or(*index))?)?;
        let is_exact = s.type_of(*index) == index_type(s.cx, s.ty) && (narrow.is_none() || sum.flags.contains(Flags::NSW));
        s.cx.address_space(s.ty).filter(|_| is_exact)?;
        let GepStep::Elements { size, .. } = s.cx.gep_steps(source, s.operands[1..].iter().copied()).try_fold(None, |_, it| it.map(Some))?? else { return None };
        let bytes = passwright_core::word::signed(s.width_of(sum.left), sum.right).checked_mul(size)?;
        let variable = narrow.map_or(sum.left.into(), |_| Term::Inst(Op::Cast(CastOp::SExt), Flags::empty(), s.type_of(*index), vec![sum.left.into()]));
        let element = Term::Inst(s.op, Flags::empty(), s.ty, others.iter().map(|&it| it.into()).chain([variable]).collect());
        s.make(Op::GetElementPtr(Type::I8), Flags::empty(), [element, s.constant_like(*index, bytes as u64)])
    }),
];

#[rustfmt::skip]
pub(super) const FLOAT: &[Rule] = &[
    Rule("-(-x) => x", |s| s.definition(s.left()).filter(|it| s.op == Op::FNeg && it.0 == Op::FNeg).map(|it| it.1[0].into())),
    Rule("x * 1.0, x / 1.0, x + -0.0 and x - 0.0 => x", |s| {
        let (Op::Float(op), &[x, constant]) = (s.op, s.operands) else { return None };
        let is_neutral = |constant| match (op, simple_float(s.cx, constant)) {
            (FloatOp::Mul | FloatOp::Div, Some(Simple::One)) => true,
            (FloatOp::Add, Some(Simple::MinusZero)) | (FloatOp::Sub, Some(Simple::Zero)) => true,
            (FloatOp::Add | FloatOp::Sub, Some(Simple::Zero | Simple::MinusZero)) => s.flags.contains(Flags::NSZ),
            _ => false,
        };
        let commutes = matches!(op, FloatOp::Add | FloatOp::Mul);
        if is_neutral(constant) { Some(x.into()) } else { (commutes && is_neutral(x)).then(|| constant.into()) }
    }),
];

pub(super) const FREEZE: &[Rule] = &[Rule("freeze x => x, if x is defined", |s| {
    is_defined(s.function, s.cx, s.left()).then(|| s.left().into())
})];

#[rustfmt::skip]
pub(super) const CALL: &[Rule] = &[
    Rule("an intrinsic with a trivial result", |s| {
        use Intrinsic::*;
        let call = s.function.call(s.cx, s.inst).filter(|it| it.intrinsic().is_some() && it.info().bundles.is_empty())?;
        match (call.intrinsic()?, call.args()) {
            _ if is_tied_to_return(s.function, s.cx, s.inst) => None,
            (Assume, &[holds]) if holds == Constant::TRUE.into() => Some(Term::Nothing),
            (IsConstant, &[x]) if matches!(s.cx.constant_kind(x), Some(ConstantKind::Int(_) | ConstantKind::Float(_))) => Some(s.constant(1)),
            (SMax | SMin | UMax | UMin, &[x, y]) if x == y => Some(x.into()),
            (Expect, &[x, _]) => Some(x.into()),
            (Memcpy | Memmove | Memset, _) => {
                let Transfer { to, source, size } = Transfer::of(s.function, s.cx, s.inst)?;
                (size == Some(0) || matches!(source, Source::Memory(from) if from == to)).then_some(Term::Nothing)
            }
            _ => None,
        }
    }),
    Rule("the length of a constant string", |s| {
        let call = s.function.call(s.cx, s.inst)?;
        let (&[string], callee) = (call.args(), call.direct_callee()?) else { return None };
        let address = Address::of(s.cx, string.as_constant().filter(|_| s.cx.global_name(callee) == b"strlen")?)?;
        let own = s.cx.function_attributes(s.function.global()).function;
        let is_off = ["no-builtins", "no-builtin-strlen"].into_iter().any(|key| s.cx.string_attribute(own, key).is_some());
        let is_library = !is_off && !call.has(Attr::NoBuiltin) && s.cx.global(callee).linkage == Linkage::External;
        (is_library && s.cx.int_width(s.ty) >= Some(32) && !is_tied_to_return(s.function, s.cx, s.inst)).then_some(())?;
        let ConstantKind::Bytes(bytes) = s.cx.constant_kind(s.cx.global(address.global).constant_contents()?)? else { return None };
        Some(s.constant(bytes.get(usize::try_from(address.offset).ok()?..)?.iter().position(|&byte| byte == 0)? as u64))
    }),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Simple {
    Zero,
    MinusZero,
    One,
}

fn simple_float(cx: &Context, value: Value) -> Option<Simple> {
    match *cx.constant_kind(value)? {
        _ if cx.is_zero(value) => Some(Simple::Zero),
        ConstantKind::Splat(lane) => simple_float(cx, lane.into()),
        ConstantKind::Float(number) if number.negate().to_bits() == 0 => Some(Simple::MinusZero),
        ConstantKind::Float(number) => {
            let one = passwright_core::Float::from_signed(
                number.format(),
                &passwright_core::Int::from_u64(8, 1),
            );
            (number.to_bits() == one.to_bits()).then_some(Simple::One)
        }
        _ => None,
    }
}

/// Says why the identities that hold for real numbers, and that people expect, were not used.
pub(super) fn explain_refusals(function: &Function, cx: &Context, remarks: &mut Remarks) {
    for inst in function.all_insts() {
        let (Op::Float(op), &[left, right]) = (function.op(inst), function.operands(inst)) else {
            continue;
        };
        let reason = match (op, simple_float(cx, right)) {
            (FloatOp::Add, Some(Simple::Zero)) => {
                "`x + 0.0` stays: without `nsz`, it differs from `x` for -0.0"
            }
            (FloatOp::Mul, Some(Simple::Zero)) => {
                "`x * 0.0` stays: it is not 0.0 for a negative or infinite `x`"
            }
            (FloatOp::Sub | FloatOp::Div, _) if left == right => {
                "this stays: for an infinite `x` it gives a NaN"
            }
            _ => continue,
        };
        remarks.missed(function.inst(inst).position, reason);
    }
}
