//! The intrinsics that only compute a value.

use std::cmp::Ordering;

use passwright_core::{Flags, Float, FloatOp, Int, IntOp, NoValue, Rounding};
use passwright_ir::{Intrinsic, Op};
use smallvec::SmallVec;

use super::float::Computed;
use super::lane::Lane;
use super::vector::Lanewise;
use super::{Evaluator, overwritten};
use crate::ssa::shape::{Class, Shape, Typed, Words};
use crate::stop::{Step, Stop, unsupported};
use crate::word::{Tag, Word};

impl Evaluator<'_> {
    pub(crate) fn pure_intrinsic(
        &mut self,
        which: Intrinsic,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        use Intrinsic::*;
        let immediate = |index: usize| operands[index].words[0].bits as usize;
        match which {
            Expect | ExpectWithProbability | ThreadLocalAddress | LaunderInvariantGroup => {
                Ok(operands[0].words.clone())
            }
            StepVector => self.each_lane(result, |_, lane| {
                Ok(Lane::known(Int::from_u64(result.lane().bits, lane as u64)))
            }),
            VectorReverse => {
                Ok(operands[0].words.rchunks(result.lane().words()).flatten().copied().collect())
            }
            VScale => Ok(Lane::fitting(result.lane().bits, self.shapes.vscale().into()).words()),
            VectorInsert => {
                let start = self.part_start(&operands[0].shape, &operands[1].shape, immediate(2));
                Ok(start.map_or_else(
                    || result.poison(),
                    |at| overwritten(&operands[0], at, &operands[1]),
                ))
            }
            VectorExtract => {
                let start = self.part_start(&operands[0].shape, result, immediate(1));
                Ok(start.map_or_else(
                    || result.poison(),
                    |at| operands[0].words[at..][..result.words].into(),
                ))
            }
            _ if (VectorInterleave2..=VectorInterleave8).contains(&which)
                && result.words == operands.len() * operands[0].words.len() =>
            {
                let lanes = (0..result.lanes())
                    .map(|lane| operands[lane % operands.len()].lane_words(lane / operands.len()));
                Ok(lanes.flatten().copied().collect())
            }
            _ if (VectorDeinterleave2..=VectorDeinterleave8).contains(&which)
                && result.words == operands[0].words.len() =>
            {
                let (factor, lanes) = (result.parts.len(), operands[0].shape.lanes());
                let picks = (0..factor).flat_map(|field| (field..lanes).step_by(factor));
                Ok(picks.flat_map(|lane| operands[0].lane_words(lane)).copied().collect())
            }
            _ if (VectorReduceAdd..=VectorReduceFMul).contains(&which) => {
                let lanes = operands.iter().flat_map(|operand| operand.words.chunks(result.words));
                self.reduce(which, flags, lanes, result)
            }
            _ if (SAddWithOverflow..=UMulWithOverflow).contains(&which) => {
                self.with_overflow(which, operands)
            }
            Frexp | Modf if result.parts.len() == 2 => {
                self.split_float(which, flags, operands, result)
            }
            PtrMask => self.each_lane(result, |this, lane| {
                let (pointer, mask) = (operands[0].lane(lane), operands[1].lane(lane));
                let high = Int::from_i64(mask.width(), -1).zext(pointer.width()).complement();
                let mask = Lane {
                    bits: super::lane::or(&mask.bits.zext(pointer.width()), &high),
                    undef: mask.undef.zext(pointer.width()),
                    ..mask
                };
                let (tag, masked) =
                    (pointer.tag, this.int_binary(IntOp::And, Flags::empty(), pointer, mask)?);
                this.nondeterminism.depend_on(Word::tagged(0, masked.tag));
                Ok(masked.tagged(tag))
            }),
            _ if operands.is_empty()
                || result.parts.len() != 1
                || operands[0].shape.parts.len() != 1 =>
            {
                Err(refusal(which))
            }
            _ if operands[0].shape.lane().class == Class::Int => self
                .each_lane(result, |this, lane| {
                    this.int_intrinsic(which, operands, lane, result.lane().bits)
                }),
            _ => self.float_intrinsic(which, flags, operands, result),
        }
    }

    /// The word of `whole` at which `part` starts, for the index `lane`, if all of it is inside.
    fn part_start(&self, whole: &Shape, part: &Shape, lane: usize) -> Option<usize> {
        let is_scalable = self.cx.as_vector(part.ty)?.scalable;
        let lane = lane.checked_mul(if is_scalable { self.shapes.vscale() as usize } else { 1 })?;
        let start = lane.checked_mul(whole.lane().words())?;
        (start.checked_add(part.words)? <= whole.words).then_some(start)
    }

    fn int_intrinsic(
        &mut self,
        which: Intrinsic,
        operands: &[Typed],
        lane: usize,
        width: u32,
    ) -> Step<Lane> {
        use Intrinsic::*;
        let mut lanes: SmallVec<[Lane; 3]> =
            operands.iter().map(|operand| operand.lane(lane)).collect();
        if lanes.iter().any(Lane::is_poison) {
            return Ok(Lane::poison(width));
        }
        let flagged = matches!(which, Abs | Ctlz | Cttz) && !lanes[1].bits.is_zero();
        let may_fail = flagged || matches!(which, SShlSat | UShlSat);
        let tag = self.derived_tag(&lanes.iter().collect::<SmallVec<[_; 3]>>(), may_fail);
        let apply = |x: &[&Int]| int_function(which, x, flagged, lane, width);
        if lanes.iter_mut().fold(true, |known, lane| self.settle(lane) & known) {
            let result = apply(&lanes.iter().map(|lane| &lane.bits).collect::<SmallVec<[_; 3]>>());
            return Ok(Lane::or_poison(result.ok_or_else(|| refusal(which))?, width).tagged(tag));
        }
        // These only move bits, so they move the `undef` ones in the same way.
        if matches!(which, Bswap | BitReverse | FShl | FShr)
            && lanes.get(2).is_none_or(|amount| amount.undef.is_zero())
        {
            let moved = |part: fn(&Lane) -> &Int| {
                let data =
                    lanes.iter().take(2).map(part).chain(lanes.get(2).map(|amount| &amount.bits));
                apply(&data.collect::<Vec<_>>()).and_then(Result::ok)
            };
            if let (Some(bits), Some(undef)) = (moved(|lane| &lane.bits), moved(|lane| &lane.undef))
            {
                return Ok(Lane { bits, undef, tag });
            }
        }
        Ok(self.unknown(width, may_fail))
    }

    fn with_overflow(&mut self, which: Intrinsic, operands: &[Typed]) -> Step<Words> {
        let (op, wrap) = arithmetic_of(which).ok_or_else(|| refusal(which))?;
        let (mut values, mut overflows) = (Words::new(), Words::new());
        for lane in 0..operands[0].shape.lanes() {
            let (mut a, mut b) = (operands[0].lane(lane), operands[1].lane(lane));
            let (width, tag) = (a.width(), self.derived_tag(&[&a, &b], false));
            let (value, overflow) = match (
                self.settle(&mut a) & self.settle(&mut b),
                a.bits.overflowing(op, wrap, &b.bits),
            ) {
                (true, Ok((value, overflow))) => (Lane::known(value), Lane::truth(overflow)),
                _ => (Lane::undef(width), Lane::undef(1)),
            };
            values.extend(value.tagged(tag).words());
            overflows.extend(overflow.tagged(tag).words());
        }
        values.extend(overflows);
        Ok(values)
    }

    /// `frexp` or `modf`, which give two values.
    fn split_float(
        &mut self,
        which: Intrinsic,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let mut words = Words::new();
        for index in 0..2 {
            let member = self.cx.member_type(result.ty, index).ok_or_else(|| refusal(which))?;
            let shape = self.shapes.of(self.cx, member)?;
            let is_exponent = which == Intrinsic::Frexp && index == 1;
            let suits = shape.parts.len() == 1 && shape.lanes() == operands[0].shape.lanes();
            if !suits || !(is_exponent || shape.ty == operands[0].shape.ty) {
                return Err(refusal(which));
            }
            words.extend(self.each_float(flags, operands, &shape, false, |this, x| {
                let (whole, (fraction, exponent)) =
                    (x[0].round(Rounding::TowardZero), x[0].split_exponent());
                if is_exponent && (x[0].is_nan() || x[0].is_infinite()) {
                    this.nondeterminism.doubt("the exponent of a value that isn't finite is open");
                }
                Computed::Number(match (which, index) {
                    _ if is_exponent => {
                        return Computed::Int(Int::from_i64(shape.lane().bits, exponent.into()));
                    }
                    (Intrinsic::Frexp, _) => fraction,
                    (_, 1) => whole,
                    _ if x[0].is_infinite() => Float::from_bits(whole.format(), 0).copy_sign(whole),
                    _ => x[0]
                        .binary(FloatOp::Sub, Flags::empty(), whole)
                        .map_or(whole, |part| part.copy_sign(whole)),
                })
            })?);
        }
        Ok(words)
    }

    /// Combines `lanes`, of which there is at least one, from the first to the last.
    pub(super) fn reduce<'w>(
        &mut self,
        which: Intrinsic,
        flags: Flags,
        mut lanes: impl Iterator<Item = &'w [Word]>,
        result: &Shape,
    ) -> Step<Words> {
        let combine = reduction_step(which).ok_or_else(|| refusal(which))?;
        let shape = self.shapes.of(self.cx, result.ty)?;
        let mut total = Words::from_slice(lanes.next().expect("a vector has a lane"));
        for lane in lanes {
            let pair = [total, lane.into()].map(|words| Typed { words, shape: shape.clone() });
            total = self.lanewise(combine, flags, &pair, result)?;
        }
        Ok(total)
    }

    fn float_intrinsic(
        &mut self,
        which: Intrinsic,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        use Intrinsic::*;
        let (format, width) = (operands[0].shape.lane().format()?, result.lane().bits);
        let is_float = |operand: &Typed| operand.shape.lane() == operands[0].shape.lane();
        self.each_lane(result, |this, lane| {
            let mut floats: SmallVec<[Lane; 3]> = operands
                .iter()
                .filter(|operand| is_float(operand))
                .map(|operand| operand.lane(lane))
                .collect();
            let mut number = operands
                .iter()
                .find(|operand| !is_float(operand))
                .map_or_else(|| Lane::truth(false), |operand| operand.lane(lane));
            if number.is_poison() || !this.settle(&mut number) {
                return Ok(this.unknown(width, true).tagged(number.tag));
            }
            this.nondeterminism.depend_on(Word::tagged(0, number.tag));
            let huge = if number.bits.is_negative() { i64::MIN } else { i64::MAX };
            let number =
                number.bits.to_i64().unwrap_or(huge).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
            // These can tell one NaN from another.
            let tells_nans_apart =
                which == CopySign || (which == IsFpClass && matches!(number & 3, 1 | 2));
            if let Some(inspected) =
                floats.last_mut().filter(|lane| tells_nans_apart && lane.tag == Tag::NAN)
            {
                inspected.tag = Tag::CHOSEN;
            }
            let mut known = true;
            let value =
                this.float_operation(flags, format, &mut floats, (width, false), |this, x| {
                    float_function(which, x, number, width, &mut || {
                        this.nondeterminism.choices.one_of(2) == 1
                    })
                    .unwrap_or_else(|| {
                        known = false;
                        Computed::Poison
                    })
                });
            if known { Ok(value) } else { Err(refusal(which)) }
        })
    }
}

fn refusal(which: Intrinsic) -> Box<Stop> {
    unsupported::<()>(format!("this use of `llvm.{which}`")).unwrap_err()
}

/// The operation with which a `vector.reduce` intrinsic combines two lanes.
pub fn reduction_step(which: Intrinsic) -> Option<Lanewise> {
    use Intrinsic::*;
    Some(match which {
        VectorReduceAdd => Lanewise::Op(Op::Int(IntOp::Add)),
        VectorReduceMul => Lanewise::Op(Op::Int(IntOp::Mul)),
        VectorReduceAnd => Lanewise::Op(Op::Int(IntOp::And)),
        VectorReduceOr => Lanewise::Op(Op::Int(IntOp::Or)),
        VectorReduceXor => Lanewise::Op(Op::Int(IntOp::Xor)),
        VectorReduceFAdd => Lanewise::Op(Op::Float(FloatOp::Add)),
        VectorReduceFMul => Lanewise::Op(Op::Float(FloatOp::Mul)),
        VectorReduceSMax => Lanewise::Intrinsic(SMax),
        VectorReduceSMin => Lanewise::Intrinsic(SMin),
        VectorReduceUMax => Lanewise::Intrinsic(UMax),
        VectorReduceUMin => Lanewise::Intrinsic(UMin),
        VectorReduceFMax => Lanewise::Intrinsic(MaxNum),
        VectorReduceFMin => Lanewise::Intrinsic(MinNum),
        VectorReduceFMaximum => Lanewise::Intrinsic(Maximum),
        VectorReduceFMinimum => Lanewise::Intrinsic(Minimum),
        _ => return None,
    })
}

/// The operation of a saturating or overflow-reporting intrinsic, and the wrap that it watches.
pub fn arithmetic_of(which: Intrinsic) -> Option<(IntOp, Flags)> {
    use Intrinsic::*;
    Some(match which {
        SAddSat | SAddWithOverflow => (IntOp::Add, Flags::NSW),
        UAddSat | UAddWithOverflow => (IntOp::Add, Flags::NUW),
        SSubSat | SSubWithOverflow => (IntOp::Sub, Flags::NSW),
        USubSat | USubWithOverflow => (IntOp::Sub, Flags::NUW),
        SMulWithOverflow => (IntOp::Mul, Flags::NSW),
        UMulWithOverflow => (IntOp::Mul, Flags::NUW),
        SShlSat => (IntOp::Shl, Flags::NSW),
        UShlSat => (IntOp::Shl, Flags::NUW),
        _ => return None,
    })
}

/// One lane of an intrinsic on integers. `flagged` says that its edge case is poison.
fn int_function(
    which: Intrinsic,
    x: &[&Int],
    flagged: bool,
    lane: usize,
    width: u32,
) -> Option<Result<Int, NoValue>> {
    use Intrinsic::*;
    let count = |bits: u32| Int::from_u64(width, bits.into());
    let pick = |first: bool| x[usize::from(!first)].clone();
    let sign = |order: Ordering| Int::from_i64(width, order as i64);
    Some(Ok(match which {
        Abs if flagged && x[0].is_signed_min() => return Some(Err(NoValue::Poison)),
        Ctlz | Cttz if flagged && x[0].is_zero() => return Some(Err(NoValue::Poison)),
        Abs => x[0].abs(),
        Ctlz => count(x[0].leading_zeros()),
        Cttz => count(x[0].trailing_zeros()),
        Ctpop => count(x[0].count_ones()),
        Bswap => x[0].swap_bytes(),
        BitReverse => x[0].reverse_bits(),
        SMax => pick(x[0].cmp_signed(x[1]).is_gt()),
        SMin => pick(x[0].cmp_signed(x[1]).is_lt()),
        UMax => pick(x[0].cmp_unsigned(x[1]).is_gt()),
        UMin => pick(x[0].cmp_unsigned(x[1]).is_lt()),
        SCmp => sign(x[0].cmp_signed(x[1])),
        UCmp => sign(x[0].cmp_unsigned(x[1])),
        FShl => x[0].funnel_left(x[1], x[2]),
        FShr => x[0].funnel_right(x[1], x[2]),
        GetActiveLaneMask => Int::from_u64(
            width,
            (x[0].to_u128()?.saturating_add(lane as u128) < x[1].to_u128()?).into(),
        ),
        _ => return arithmetic_of(which).map(|(op, wrap)| x[0].saturating(op, wrap, x[1])),
    }))
}

/// One lane of an intrinsic on floats, with its integer operand if it has one. `other_way` makes a
/// choice between two results.
fn float_function(
    which: Intrinsic,
    x: &[Float],
    number: i32,
    width: u32,
    other_way: &mut dyn FnMut() -> bool,
) -> Option<Computed> {
    use Intrinsic::*;
    let round = |rounding| x[0].round(rounding);
    let to_int = |value: Float| value.to_signed(width).ok().map(Computed::Int);
    let signals = x.iter().any(|value| value.class() == 1);
    Some(Computed::Number(match which {
        FAbs => return Some(Computed::Copied(x[0].abs())),
        CopySign => return Some(Computed::Copied(x[0].copy_sign(x[1]))),
        IsFpClass => {
            return Some(Computed::Int(Int::from_u64(
                1,
                (i32::from(x[0].class()) & number != 0).into(),
            )));
        }
        FpToSiSat => return Some(Computed::Int(x[0].to_signed_saturating(width))),
        FpToUiSat => return Some(Computed::Int(x[0].to_unsigned_saturating(width))),
        Lrint | Llrint => return to_int(round(Rounding::NearestEven)),
        Lround | Llround => return to_int(round(Rounding::NearestAway)),
        Sqrt => x[0].sqrt(),
        Floor => round(Rounding::Down),
        Ceil => round(Rounding::Up),
        Trunc => round(Rounding::TowardZero),
        Round => round(Rounding::NearestAway),
        Rint | NearbyInt | RoundEven => round(Rounding::NearestEven),
        Canonicalize => x[0].minimum(x[0]),
        Ldexp => x[0].scale(number),
        Minimum => x[0].minimum(x[1]),
        Maximum => x[0].maximum(x[1]),
        // A signalling NaN may be treated as a quiet one, or may win.
        MinNum | MaxNum if signals && other_way() => x[0].minimum(x[1]),
        MinNum | MinimumNum => x[0].minimum_number(x[1]),
        MaxNum | MaximumNum => x[0].maximum_number(x[1]),
        Fma => x[0].mul_add(x[1], x[2]),
        FMulAdd => {
            let product = x[0].binary(FloatOp::Mul, Flags::empty(), x[1]).ok()?;
            let (apart, fused) = (
                product.binary(FloatOp::Add, Flags::empty(), x[2]).ok()?,
                x[0].mul_add(x[1], x[2]),
            );
            if apart != fused && other_way() { fused } else { apart }
        }
        _ => return approximate(which, x, number).map(Computed::Approximate),
    }))
}

/// The functions whose rounding is not specified, as the host computes them in double precision.
fn approximate(which: Intrinsic, x: &[Float], number: i32) -> Option<Float> {
    use Intrinsic::*;
    let (a, b) = (x[0].to_f64(), x[x.len() - 1].to_f64());
    let value = match which {
        _ if x[0].format().bits() > 64 => return None,
        Sin => a.sin(),
        Cos => a.cos(),
        Tan => a.tan(),
        Asin => a.asin(),
        Acos => a.acos(),
        Atan => a.atan(),
        Sinh => a.sinh(),
        Cosh => a.cosh(),
        Tanh => a.tanh(),
        Exp => a.exp(),
        Exp2 => a.exp2(),
        Exp10 => 10f64.powf(a),
        Log => a.ln(),
        Log2 => a.log2(),
        Log10 => a.log10(),
        Pow => a.powf(b),
        Powi => a.powf(number.into()),
        Atan2 => a.atan2(b),
        _ => return None,
    };
    // The host's NaNs differ in sign.
    Some(Float::from_f64(
        x[0].format(),
        if value.is_nan() { f64::from_bits(0x7ff8 << 48) } else { value },
    ))
}
