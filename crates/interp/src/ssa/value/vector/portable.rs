//! The vector intrinsics of every target, apart from `llvm.vp`.

use hashbrown::HashSet;
use passwright_core::{Flags, FloatOp, Int, IntOp, IntPredicate, word};
use passwright_ir::{Context, Function, Inst, Intrinsic, Op};

use super::{Body, VectorOp, base_name, fits};
use crate::ssa::shape::{Class, Shape, Typed, Words};
use crate::ssa::value::{Evaluator, Lane, Role};
use crate::stop::{Step, undefined};
use crate::word::{Tag, Word};

/// The names, the [signature](super::signature) and the meaning of each.
pub(super) const ROWS: &[(&str, &str, Body)] = &[
    ("vector.splice.left", "VVVn", |_, _, x, result| Ok(splice(x, signed(&x[2]), result))),
    ("vector.splice.right", "VVVn", |_, _, x, result| {
        Ok(splice(x, (result.lanes() as i64).saturating_sub(signed(&x[2])), result))
    }),
    // Before LLVM 22 there was one splice, whose negative offsets count from the end.
    ("vector.splice experimental.vector.splice", "VVVn", |_, _, x, result| {
        let offset = signed(&x[2]);
        Ok(splice(x, if offset < 0 { result.lanes() as i64 + offset } else { offset }, result))
    }),
    ("experimental.get.vector.length", "nnnn", |it, _, x, result| Ok(it.vector_length(x, result))),
    ("experimental.cttz.elts", "nIn", |it, _, x, result| {
        it.trailing_zero_lanes(x, &vec![Some(true); x[0].shape.lanes()], result)
    }),
    ("experimental.vector.extract.last.active", "eVme", |it, _, x, result| {
        Ok(match it.active_lanes(&x[1], x[1].words.len()) {
            Some(lanes) => lanes.last().map_or(&x[2].words[..], |&it| x[0].lane_words(it)).into(),
            None => result.poison(),
        })
    }),
    ("experimental.vector.compress", "VVmV", |it, _, x, result| {
        let Some(active) = it.active_lanes(&x[1], result.lanes()) else {
            return Ok(result.poison());
        };
        let kept = (active.len()..result.lanes()).flat_map(|lane| x[2].lane_words(lane));
        Ok(active.iter().flat_map(|&lane| x[0].lane_words(lane)).chain(kept).copied().collect())
    }),
    ("experimental.vector.match", "mIwm", |it, _, x, result| {
        it.each_lane(result, |it, lane| it.matches_any(x, lane))
    }),
    ("loop.dependence.war.mask", "Ippn", |it, _, x, result| it.safe_lanes(x, result, |gap| gap)),
    ("loop.dependence.raw.mask", "Ippn", |it, _, x, result| it.safe_lanes(x, result, i128::abs)),
];

/// The value of an operand that is a constant.
pub(super) fn signed(operand: &Typed) -> i64 {
    word::signed(operand.shape.lane().bits, operand.words[0].bits)
}

/// The lanes from `start` on, of the first two operands one after the other.
fn splice(operands: &[Typed], start: i64, result: &Shape) -> Words {
    match usize::try_from(start).ok().filter(|&start| start <= result.lanes()) {
        Some(start) => {
            let both = operands[0].words.iter().chain(&operands[1].words);
            both.skip(start * result.lane().words()).take(result.words).copied().collect()
        }
        None => result.poison(),
    }
}

pub(super) fn find_partial_sum(
    cx: &Context,
    name: &str,
    function: &Function,
    inst: Inst,
) -> Option<VectorOp> {
    let letters = match name.trim_start_matches("experimental.") {
        "vector.partial.reduce.add" => "IIw",
        "vector.partial.reduce.fadd" => "FFw",
        _ => return None,
    };
    fits(cx, letters, function.call(cx, inst)?.signature())
        .then(|| VectorOp::PartialSum { is_exposed: !is_only_summed(cx, function, inst) })
}

/// Whether all that is ever computed from the vector `start` is the sum of its lanes.
fn is_only_summed(cx: &Context, function: &Function, start: Inst) -> bool {
    let is_partial_sum = |inst| {
        let callee = function.call(cx, inst).and_then(|call| call.direct_callee());
        let name = callee.map(|callee| cx.display_global(callee)).unwrap_or_default();
        base_name(&name).is_some_and(|name| name.ends_with("vector.partial.reduce.add"))
    };
    let (mut pending, mut seen) = (vec![start], HashSet::new());
    while let Some(inst) = pending.pop() {
        for user in function.users(inst).filter(|&user| seen.insert(user)) {
            if matches!(function.op(user), Op::Phi | Op::Int(IntOp::Add)) || is_partial_sum(user) {
                pending.push(user);
            } else if function.intrinsic(cx, user) != Some(Intrinsic::VectorReduceAdd) {
                return false;
            }
        }
    }
    true
}

impl Evaluator<'_> {
    /// Which lanes a partial sum adds up is open. This one adds each part as long as the result.
    pub(super) fn partial_sum(
        &mut self,
        is_exposed: bool,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let (op, flags) = match result.lane().class {
            Class::Int => (Op::Int(IntOp::Add), flags),
            _ => (Op::Float(FloatOp::Add), flags | Flags::REASSOC),
        };
        let mut sum = operands[0].clone();
        for part in operands[1].words.chunks_exact(result.words) {
            let part = Typed { words: part.into(), shape: sum.shape.clone() };
            sum.words = self.compute(op, flags, &[sum.clone(), part], result)?;
        }
        if is_exposed && self.role() == Role::Original {
            // Poison in one lane might have gone to any other.
            let has_poison = sum.words.iter().any(|word| word.is_poison());
            let tag = if has_poison { Tag::VAGUE } else { Tag::CHOSEN };
            sum.words.iter_mut().for_each(|word| word.tag = word.tag.mix(tag));
        }
        Ok(sum.words)
    }

    /// How many of the remaining elements the next iteration of a vector loop takes.
    fn vector_length(&mut self, operands: &[Typed], result: &Shape) -> Words {
        let (mut count, width) = (operands[0].lane(0), result.lane().bits);
        if count.is_poison() || !self.settle(&mut count) {
            return self.unknown(width, false).tagged(count.tag).words();
        }
        let tag = self.derived_tag(&[&count], false);
        let scale = if operands[2].words[0].bits == 0 { 1 } else { self.shapes.vscale() };
        let most = operands[1].words[0].bits.saturating_mul(scale.into());
        let count = count.bits.to_u64().unwrap_or(u64::MAX);
        // A processor may share the last two iterations' elements evenly. It then always does, so
        // for a replacement that goes with the length of the registers.
        let shares = count > most
            && count / 2 < most
            && match self.role() {
                Role::Program => false,
                Role::Original => self.nondeterminism.choices.one_of(2) == 1,
                Role::Replacement => self.shapes.vscale() >= 4,
            };
        let length = if shares { count.div_ceil(2) } else { count.min(most) };
        Lane::fitting(width, length).tagged(tag).words()
    }

    /// The number of the first lane that is enabled and not zero, or else the length of `mask`. The
    /// second operand says whether that length is poison.
    pub(super) fn trailing_zero_lanes(
        &mut self,
        operands: &[Typed],
        mask: &[Option<bool>],
        result: &Shape,
    ) -> Step<Words> {
        let (width, none_is_poison) = (result.lane().bits, operands[1].words[0].bits != 0);
        if operands[0].shape.lanes() as u64 > word::mask(width) {
            return undefined("the result of `cttz.elts` is too narrow for the number of lanes");
        }
        let mut tag = Tag::NONE;
        for (index, &is_enabled) in mask.iter().enumerate() {
            let mut lane = operands[0].lane(index);
            match is_enabled {
                Some(false) => continue,
                Some(true) if !lane.is_poison() => {}
                _ => return Ok(result.poison()),
            }
            if !self.settle(&mut lane) && lane.bits.is_zero() {
                return Ok(self.unknown(width, true).words());
            }
            tag = tag.mix(self.derived_tag(&[&lane], true));
            if !lane.bits.is_zero() {
                return Ok(Lane::fitting(width, index as u64).tagged(tag).words());
            }
        }
        let length = Lane::fitting(width, mask.len() as u64);
        Ok(if none_is_poison { result.poison() } else { length.tagged(tag).words() })
    }

    /// One lane of `vector.match`.
    fn matches_any(&mut self, operands: &[Typed], lane: usize) -> Step<Lane> {
        let (wanted, mut found) = (operands[0].lane(lane), Lane::truth(false));
        match self.is_enabled(operands[2].words[lane]) {
            Some(true) => {}
            Some(false) => return Ok(found),
            None => return Ok(Lane::poison(1)),
        }
        for other in (0..operands[1].shape.lanes()).map(|other| operands[1].lane(other)) {
            let is_equal = self.int_compare(IntPredicate::Eq, Flags::empty(), &wanted, &other);
            found = self.int_binary(IntOp::Or, Flags::empty(), found, is_equal)?;
        }
        Ok(found)
    }

    /// The lanes that fit in the gap between two pointers, or all if `measure` finds no gap.
    fn safe_lanes(
        &mut self,
        operands: &[Typed],
        result: &Shape,
        measure: fn(i128) -> i128,
    ) -> Step<Words> {
        let [first, second]: [Word; 2] = [0, 1].map(|index| operands[index].words[0]);
        let (Some(from), Some(to)) = (first.bits(), second.bits()) else {
            return Ok(result.poison());
        };
        if first.tag != second.tag {
            self.nondeterminism.depend_on(Word::tagged(0, first.tag.mix(second.tag)));
        }
        let (gap, size) = (measure(i128::from(to) - i128::from(from)), operands[2].words[0].bits);
        self.each_lane(result, |_, lane| {
            let is_safe = gap <= 0 || i128::from(size) * (lane as i128) < gap;
            Ok(Lane::known(Int::from_u64(result.lane().bits, is_safe.into())))
        })
    }
}
