//! A shortcut for integer vectors whose lanes are plain bits or poison, as most are.

use passwright_core::{Flags, NoValue, word};
use passwright_ir::{CastOp, Op};

use crate::ssa::shape::{Shape, Typed, Words};
use crate::word::Word;

/// The result of `op`, unless it needs the general arithmetic.
pub(super) fn compute(op: Op, flags: Flags, operands: &[Typed], result: &Shape) -> Option<Words> {
    let (first, last) = (operands.first()?, operands.last()?);
    let (from, to) = (first.shape.parts.first()?.lane.bits, result.parts.first()?.lane.bits);
    if from > 64 || to > 64 {
        return None;
    }
    match op {
        Op::Int(op) if !op.can_trap() => {
            each(first, last, |a, b| word::binary(op, flags, from, a, b))
        }
        Op::ICmp(predicate) => {
            each(first, last, |a, b| word::compare(predicate, flags, from, a, b).map(u64::from))
        }
        Op::Cast(CastOp::Trunc) => each(first, last, |a, _| word::trunc(flags, from, to, a)),
        Op::Cast(CastOp::SExt) => {
            each(first, last, |a, _| Ok(word::signed(from, a) as u64 & word::mask(to)))
        }
        Op::Cast(CastOp::ZExt) => each(first, last, |a, _| {
            let breaks_flag = flags.contains(Flags::NNEG) && word::signed(from, a) < 0;
            if breaks_flag { Err(NoValue::Poison) } else { Ok(a) }
        }),
        _ => None,
    }
}

fn each(a: &Typed, b: &Typed, lane: impl Fn(u64, u64) -> Result<u64, NoValue>) -> Option<Words> {
    let mut words = Words::with_capacity(a.words.len());
    for (a, b) in a.words.iter().zip(&b.words) {
        words.push(if a.is_poison() || b.is_poison() {
            Word::POISON
        } else if a.is_plain() && b.is_plain() {
            lane(a.bits, b.bits).map_or(Word::POISON, Word::new)
        } else {
            return None;
        });
    }
    Some(words)
}
