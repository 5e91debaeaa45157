//! Rules for taking aggregates and vectors apart, and for building them.

use passwright_core::{Flags, IntOp};
use passwright_ir::{ConstantKind, Indices, Intrinsic, Op, Value};

use super::site::Site;
use super::{Rule, Term, phis};

/// How many insertions in a row are looked through.
const LONGEST_CHAIN: usize = 16;

#[rustfmt::skip]
pub(super) const AGGREGATE: &[Rule] = &[
    Rule("the member was just inserted", |s| {
        let Op::ExtractValue(path) = s.op else { return None };
        member(s, s.left(), s.cx.index_list(path)).map(Term::from)
    }),
    Rule("a result whose overflow nobody asks for => the plain operation", |s| {
        use Intrinsic::*;
        let Op::ExtractValue(path) = s.op else { return None };
        let call = s.function.call(s.cx, s.used_once(s.left())?.as_inst()?).filter(|it| it.info().bundles.is_empty())?;
        let op = match call.intrinsic().filter(|_| s.cx.index_list(path) == [0])? {
            SAddWithOverflow | UAddWithOverflow => IntOp::Add,
            SSubWithOverflow | USubWithOverflow => IntOp::Sub,
            SMulWithOverflow | UMulWithOverflow => IntOp::Mul,
            _ => return None,
        };
        s.int(op, call.args()[0], call.args()[1])
    }),
    Rule("an aggregate is built from all its own members", |s| {
        let Op::InsertValue(_) = s.op else { return None };
        rebuilt(s, |index| member(s, s.inst.into(), &[index]), |op, _, index| {
            matches!(op, Op::ExtractValue(path) if s.cx.index_list(path) == [index])
        })
    }),
    phis::INTO_PHI,
];

#[rustfmt::skip]
pub(super) const VECTOR: &[Rule] = &[
    Rule("the lane was just inserted or shuffled", |s| {
        let index = s.operands.get(1).filter(|_| s.op == Op::ExtractElement).and_then(|&it| s.number(it))?;
        let (vector, index) = trace_lane(s, s.left(), u32::try_from(index).ok()?)?;
        match index {
            None => Some(vector.into()),
            Some(_) if vector == s.left() => None,
            Some(index) => s.make(s.op, Flags::empty(), [vector.into(), s.cx.int(passwright_ir::Type::I32, index.into()).into()]),
        }
    }),
    Rule("a vector is built from all its own lanes", |s| {
        let lane = |index| trace_lane(s, s.inst.into(), index).filter(|it| it.1.is_none()).map(|it| it.0);
        (s.op == Op::InsertElement).then_some(())?;
        rebuilt(s, lane, |op, operands, index| op == Op::ExtractElement && s.number(operands[1]) == Some(index.into()))
    }),
    Rule("a shuffle that moves no lane => x", |s| {
        let Op::ShuffleVector(mask) = s.op else { return None };
        let stays = |(place, &lane): (u32, &u32)| lane == place || lane == Indices::POISON_LANE;
        let is_same = s.cx.member_count(s.ty).is_some() && s.type_of(s.left()) == s.ty;
        (is_same && (0..).zip(s.cx.index_list(mask)).all(stays)).then(|| s.left().into())
    }),
];

/// The member of `whole` at `path`, if that needs no instruction.
pub(super) fn member(s: &Site<'_>, mut whole: Value, mut path: &[u32]) -> Option<Value> {
    for _ in 0..LONGEST_CHAIN {
        if path.is_empty() {
            return Some(whole);
        }
        if let Some(constant) = whole.as_constant() {
            return path
                .iter()
                .try_fold(constant, |outer, &it| s.cx.constant_member(outer, it.into()))
                .map(Value::from);
        }
        let (Op::InsertValue(place), &[old, inserted]) = s.definition(whole)? else { return None };
        let place = s.cx.index_list(place);
        match path.strip_prefix(place) {
            Some(rest) => (whole, path) = (inserted, rest),
            None if place.starts_with(path) => return None,
            None => whole = old,
        }
    }
    None
}

/// Where the lane `index` of `vector` comes from: a scalar, or a lane of another vector.
fn trace_lane(s: &Site<'_>, mut vector: Value, mut index: u32) -> Option<(Value, Option<u32>)> {
    for _ in 0..LONGEST_CHAIN {
        s.cx.member_count(s.type_of(vector)).filter(|&lanes| u64::from(index) < lanes)?;
        match s.definition(vector) {
            Some((Op::InsertElement, &[old, lane, place])) => match s.number(place) {
                Some(place) if place == index.into() => return Some((lane, None)),
                Some(_) => vector = old,
                None => break,
            },
            Some((Op::ShuffleVector(mask), &[left, right])) => {
                let lanes = s.cx.member_count(s.type_of(left))? as u32;
                (vector, index) = match s.cx.index_list(mask)[index as usize] {
                    Indices::POISON_LANE => {
                        return Some((s.cx.poison(s.cx.scalar_type(s.type_of(left))).into(), None));
                    }
                    lane if lane < lanes => (left, lane),
                    lane => (right, lane - lanes),
                };
            }
            _ => break,
        }
    }
    Some((vector, Some(index)))
}

/// The value from which each `part` of the result was extracted, if they all keep their places.
fn rebuilt(
    s: &Site<'_>,
    part: impl Fn(u32) -> Option<Value>,
    extracts: impl Fn(Op, &[Value], u32) -> bool,
) -> Option<Term> {
    let source = |index| {
        let (op, operands) = s.definition(part(index)?)?;
        extracts(op, operands, index).then(|| operands[0])
    };
    let count = s.cx.member_count(s.ty).filter(|&count| count <= LONGEST_CHAIN as u64)? as u32;
    let whole = source(0).filter(|&it| {
        s.type_of(it) == s.ty && !matches!(s.cx.constant_kind(it), Some(ConstantKind::Undef))
    })?;
    (1..count).all(|index| source(index) == Some(whole)).then(|| whole.into())
}
