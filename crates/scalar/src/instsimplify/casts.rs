//! Rules for conversions.

use passwright_core::word::mask;
use passwright_core::{Flags, IntOp};
use passwright_ir::CastOp::*;
use passwright_ir::{CastOp, Op, Value};

use super::site::Site;
use super::{Rule, Term, phis};

pub(super) fn rules_for(op: CastOp) -> &'static [Rule] {
    match op {
        ZExt | SExt => EXTENSION,
        Trunc => TRUNCATION,
        Bitcast | PtrToInt | FpTrunc => ROUND_TRIP,
        _ => &[],
    }
}

#[rustfmt::skip]
const EXTENSION: &[Rule] = &[
    Rule("ext (ext x) => ext x", |s| match (s.op, s.extension(s.left())?) {
        (Op::Cast(ZExt), (SExt, _)) => None,
        (_, (inner, x)) => s.cast(inner, x),
    }),
    Rule("ext (trunc x) => x, if no bit was lost", |s| {
        let x = s.cast_of(Trunc, s.left()).filter(|&x| s.type_of(x) == s.ty)?;
        let (flag, bits) = if s.op == Op::Cast(ZExt) { (Flags::NUW, s.width()) } else { (Flags::NSW, s.width() - 1) };
        let is_small = || s.width_of(x) <= 64 && s.known(x).possible() >> bits == 0;
        (s.flags_of(s.left()).contains(flag) || is_small()).then(|| x.into())
    }),
    Rule("sext x => zext nneg x, if x is not negative", |s| {
        (s.op == Op::Cast(SExt) && s.known(s.left()).is_non_negative()).then(|| s.make(Op::Cast(ZExt), Flags::NNEG, [s.left().into()]))?
    }),
    phis::INTO_PHI,
];

#[rustfmt::skip]
const TRUNCATION: &[Rule] = &[
    Rule("trunc (ext x) => x, or one cast of x", |s| {
        let (op, x) = s.extension(s.left())?;
        match s.width_of(x).cmp(&width(s)) {
            std::cmp::Ordering::Equal => Some(x.into()),
            std::cmp::Ordering::Less => s.cast(op, x),
            std::cmp::Ordering::Greater => s.cast(Trunc, x),
        }
    }),
    Rule("trunc (trunc x) => trunc x", |s| s.cast(Trunc, s.cast_of(Trunc, s.left())?)),
    Rule("trunc (x op y) => trunc x, if y only changes higher bits", |s| {
        let (low, (Op::Int(op), &[a, b])) = (mask(width(s).min(64)), s.definition(s.left())?) else { return None };
        let is_idle = |y| match op {
            _ if s.width() > 64 => false,
            IntOp::Or | IntOp::Xor | IntOp::Add => s.known(y).possible() & low == 0,
            IntOp::And => s.number(y).is_some_and(|bits| bits & low == low),
            _ => false,
        };
        s.cast(Trunc, [(a, b), (b, a)].into_iter().find(|&(_, y)| is_idle(y))?.0)
    }),
    Rule("trunc (ext x op ext y) => x op y", |s| {
        let (Op::Int(op), &[a, b]) = s.definition(s.used_once(s.left())?)? else { return None };
        let narrow = |wide: Value| match s.number(wide) {
            Some(bits) => Some(s.constant(bits)),
            None => s.extension(wide).filter(|it| s.type_of(it.1) == s.ty).map(|it| Term::from(it.1)),
        };
        (op.is_commutative() || op == IntOp::Sub).then(|| s.int(op, narrow(a)?, narrow(b)?))?
    }),
    phis::INTO_PHI,
];

#[rustfmt::skip]
const ROUND_TRIP: &[Rule] = &[
    Rule("a cast to the same type => x", |s| (s.type_of(s.left()) == s.ty).then(|| s.left().into())),
    Rule("bitcast (bitcast x) => x", |s| {
        s.cast_of(Bitcast, s.left()).filter(|&x| s.op == Op::Cast(Bitcast) && s.type_of(x) == s.ty).map(Term::from)
    }),
    // The other way round, the result would have another provenance.
    Rule("ptrtoint (inttoptr x) => x", |s| {
        let (x, pointer) = (s.cast_of(IntToPtr, s.left())?, s.type_of(s.left()));
        let bits = s.cx.data_layout().pointer_bits(s.cx.address_space(pointer)?);
        (s.op == Op::Cast(PtrToInt) && s.type_of(x) == s.ty && width(s) <= bits && !s.cx.is_non_integral(pointer)).then(|| x.into())
    }),
    Rule("fptrunc (fpext x) => x", |s| s.cast_of(FpExt, s.left()).filter(|&x| s.op == Op::Cast(FpTrunc) && s.type_of(x) == s.ty).map(Term::from)),
];

/// The bits of the result.
fn width(s: &Site<'_>) -> u32 {
    s.width_of(s.inst.into())
}
