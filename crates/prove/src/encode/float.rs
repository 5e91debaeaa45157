//! One lane of an instruction or an intrinsic on floats.
//!
//! A lane keeps its bits, and only arithmetic goes through the solver's floats. As in the checker, a
//! computed NaN may be any NaN.

use std::cmp::Ordering;

use passwright_core::{Flags, Float, FloatFormat, FloatOp, Int, IntOp};
use passwright_ir::{CastOp, Inst, Intrinsic, Op};

use super::undef::Choice;
use super::{Encoder, Lane, Scalar};
use crate::obstacle::{Result, uncovered};
use crate::smt::{FALSE, FpOp, Sort, Symbol, Term, extremes, fields, wrapping};

/// Masks of `llvm.is.fpclass`.
const SIGNALLING: u16 = 0x001;
const INFINITE: u16 = 0x204;

impl Encoder<'_> {
    /// The format of `scalar`, if arithmetic with `flags` on it is covered.
    pub(super) fn format(&self, scalar: Scalar, flags: Flags) -> Result<FloatFormat> {
        let set = self.cx.function_attributes(self.function.global()).function;
        let flushes = |key| {
            self.cx.string_attribute(set, key).is_some_and(|it| it != b"ieee" && it != b"ieee,ieee")
        };
        let is_loose = flags.intersects(Flags::FAST - Flags::NNAN - Flags::NINF);
        match scalar {
            _ if is_loose && self.is_replacement() => {
                uncovered("fast-math flags beyond `nnan` and `ninf`")
            }
            _ if flushes("denormal-fp-math") || flushes("denormal-fp-math-f32") => {
                uncovered("floats in a function that may take a subnormal number for zero")
            }
            Scalar::Float(format) if fields(format).is_some() => {
                if is_loose {
                    self.shared.loosen("fast-math flags");
                }
                Ok(format)
            }
            _ => uncovered("arithmetic on floats of this format"),
        }
    }

    /// Whether `bits` are in one of the classes of `mask`, as `llvm.is.fpclass` has them.
    pub(super) fn has_class(&self, bits: Term, format: FloatFormat, mask: u16) -> Term {
        let (t, (exponent_bits, fraction_bits)) =
            (self.t, fields(format).expect("the format is covered"));
        let exponent = t.extract(bits, fraction_bits, exponent_bits);
        let (is_top, is_bottom) = (t.eq(exponent, t.ones(exponent_bits)), t.is_zero(exponent));
        let is_whole = t.is_zero(t.extract(bits, 0, fraction_bits));
        let (is_quiet, is_negative) =
            (t.is_set(t.extract(bits, fraction_bits - 1, 1)), t.is_negative(bits));
        let has = |bit: u32| t.truth(mask >> bit & 1 != 0);
        // The classes of the two signs mirror each other around the zeros.
        let signed = |rank: u32| t.ite(is_negative, has(5 - rank), has(6 + rank));
        let top = t.ite(is_whole, signed(3), t.ite(is_quiet, has(1), has(0)));
        t.ite(is_top, top, t.ite(is_bottom, t.ite(is_whole, signed(0), signed(1)), signed(2)))
    }

    /// Whether `lane` is poison, or is made so by `nnan` or `ninf` among `flags`.
    fn is_excluded(&self, flags: Flags, format: FloatFormat, lane: Lane) -> Term {
        let t = self.t;
        let nan = flags.contains(Flags::NNAN).then(|| t.is_nan(t.decode(lane.bits, format)));
        let infinite =
            flags.contains(Flags::NINF).then(|| self.has_class(lane.bits, format, INFINITE));
        t.any([Some(lane.poison), nan, infinite].into_iter().flatten())
    }

    /// The lane with `bits`, which are computed from the operands `x` of `format`.
    fn float_result(&self, flags: Flags, format: FloatFormat, x: &[Lane], bits: Term) -> Lane {
        let lanes = x.iter().copied().chain([Lane::plain(self.t, bits)]);
        Lane::new(self.t, bits, self.t.any(lanes.map(|lane| self.is_excluded(flags, format, lane))))
    }

    /// The bits of the computed `float`. Its `operands` are those of its own format.
    fn encode(&mut self, float: Term, format: FloatFormat, operands: &[Lane]) -> Term {
        let (t, sort) = (self.t, Sort::Bits(format.bits()));
        let if_nan = |bits, other| t.ite(t.is_nan(t.decode(bits, format)), bits, other);
        let quiet =
            t.int(Int::from_u128(format.bits(), Float::from_f64(format, f64::NAN).to_bits()));
        self.shared.loosen("the bits of a NaN");
        let nan = match self.twin_choice(Choice::Nan, float, sort) {
            Some(choice) => if_nan(choice, quiet),
            // The replacement computes nothing, so it can only hand on an operand.
            None => operands.iter().rev().fold(quiet, |later, operand| if_nan(operand.bits, later)),
        };
        t.fp(FpOp::Encode, &[float, nan], sort)
    }

    /// `op` on the operands `x`, which have the format of the result.
    fn apply(&mut self, op: FpOp, format: FloatFormat, x: &[Lane]) -> Term {
        let floats: Vec<Term> = x.iter().map(|lane| self.t.decode(lane.bits, format)).collect();
        self.encode(self.t.fp(op, &floats, Sort::Float(format)), format, x)
    }

    /// Applies the fast-math flags of a `select`, a phi or a call, which only judge its result.
    pub(super) fn with_float_flags(&mut self, inst: Inst, lanes: Vec<Lane>) -> Result<Vec<Lane>> {
        let data = self.function.inst(inst);
        if data.flags.is_empty() {
            return Ok(lanes);
        }
        let members = self.members(data.ty)?;
        let judge = |(lane, member): (Lane, &super::Member)| {
            Ok(self.float_result(
                data.flags,
                self.format(member.scalar, data.flags)?,
                &[lane],
                lane.bits,
            ))
        };
        lanes.into_iter().zip(members.iter()).map(judge).collect()
    }

    pub(super) fn float_arithmetic(
        &mut self,
        op: Op,
        flags: Flags,
        scalar: Scalar,
        x: &[Lane],
    ) -> Result<Lane> {
        let (t, format) = (self.t, self.format(scalar, flags)?);
        let bits = match op {
            Op::Float(FloatOp::Rem) => {
                self.shared.loosen("`frem`");
                let bits =
                    t.symbol(Symbol::Remainder, &[x[0].bits, x[1].bits], Sort::Bits(format.bits()));
                self.encode(t.decode(bits, format), format, x)
            }
            Op::Float(op) => self.apply(FpOp::Arithmetic(op), format, x),
            Op::FCmp(predicate) => {
                let [a, b] = [0, 1].map(|index| t.decode(x[index].bits, format));
                let cases = [
                    (None, t.or(t.is_nan(a), t.is_nan(b))),
                    (Some(Ordering::Less), t.float_less(a, b)),
                    (Some(Ordering::Equal), t.fp(FpOp::Equal, &[a, b], Sort::Bool)),
                    (Some(Ordering::Greater), t.float_less(b, a)),
                ];
                // An unordered predicate is the negation of an ordered one, which it then shares terms with.
                let is_negated = predicate.holds(None);
                let holds = t.any(
                    cases.iter().filter(|it| predicate.holds(it.0) != is_negated).map(|it| it.1),
                );
                let poison = t.any(x.iter().map(|&lane| self.is_excluded(flags, format, lane)));
                return Ok(Lane::new(
                    t,
                    t.bit(if is_negated { t.not(holds) } else { holds }),
                    poison,
                ));
            }
            _ => t.binary(IntOp::Xor, x[0].bits, t.int(Int::signed_min(format.bits()))),
        };
        Ok(self.float_result(flags, format, x, bits))
    }

    pub(super) fn float_cast(
        &mut self,
        op: CastOp,
        flags: Flags,
        [from, to]: [Scalar; 2],
        x: Lane,
    ) -> Result<Lane> {
        let t = self.t;
        Ok(match op {
            CastOp::SiToFp | CastOp::UiToFp => {
                let format = self.format(to, flags)?;
                let float = t.fp(
                    FpOp::FromInt { signed: op == CastOp::SiToFp },
                    &[x.bits],
                    Sort::Float(format),
                );
                let bits = t.fp(FpOp::Encode, &[float, t.ones(to.bits())], Sort::Bits(to.bits()));
                Lane::new(
                    t,
                    bits,
                    t.or(
                        x.poison,
                        t.and(t.truth(flags.contains(Flags::NNEG)), t.is_negative(x.bits)),
                    ),
                )
            }
            CastOp::FpToSi | CastOp::FpToUi => {
                let (bits, [above_least, below_greatest]) =
                    self.to_integer(op == CastOp::FpToSi, x, [from, to])?;
                Lane::new(t, bits, t.or(x.poison, t.not(t.and(above_least, below_greatest))))
            }
            CastOp::FpExt | CastOp::FpTrunc => {
                let [from, to] = [self.format(from, flags)?, self.format(to, flags)?];
                let bits = self.encode(
                    t.fp(FpOp::Convert, &[t.decode(x.bits, from)], Sort::Float(to)),
                    to,
                    &[],
                );
                self.float_result(flags, to, &[], bits)
                    .poisoned_if(t, self.is_excluded(flags, from, x))
            }
            other => return uncovered(format!("`{}`", other.keyword())),
        })
    }

    /// `x` as an integer, and whether it is neither too low nor too high for that. A NaN is both.
    fn to_integer(
        &self,
        signed: bool,
        x: Lane,
        [from, to]: [Scalar; 2],
    ) -> Result<(Term, [Term; 2])> {
        let (t, format, width) = (self.t, self.format(from, Flags::empty())?, to.bits());
        let (float, (least, greatest)) = (t.decode(x.bits, format), extremes(signed, width));
        let bound = |number: &Int, step: i64| {
            let wide = if signed { number.sext(width + 2) } else { number.zext(width + 2) };
            Float::from_signed(
                format,
                &wrapping(IntOp::Add, &wide, &Int::from_i64(width + 2, step)),
            )
        };
        let (too_low, mut above_least) = (bound(&least, -1), FALSE);
        // The format may have no number between the least integer and the one before it.
        if too_low == bound(&least, 0) && !too_low.is_infinite() {
            above_least = t.fp(FpOp::Equal, &[float, t.float(too_low)], Sort::Bool);
        }
        let above_least = t.or(above_least, t.float_less(t.float(too_low), float));
        let below_greatest = t.float_less(float, t.float(bound(&greatest, 1)));
        Ok((
            t.fp(FpOp::ToInt { signed }, &[float], Sort::Bits(width)),
            [above_least, below_greatest],
        ))
    }

    /// An intrinsic on floats that are each a `from`, if it is covered.
    pub(super) fn float_intrinsic(
        &mut self,
        which: Intrinsic,
        flags: Flags,
        [from, to]: [Scalar; 2],
        x: &[Lane],
    ) -> Result<Option<Lane>> {
        use Intrinsic::*;
        let (t, format, a) = (self.t, self.format(from, flags)?, x[0].bits);
        let (width, magnitude) = (format.bits(), t.extract(a, 0, format.bits() - 1));
        let bits = match which {
            FAbs => t.zext(magnitude, width),
            CopySign => t.concat(&[t.extract(x[1].bits, width - 1, 1), magnitude]),
            Sqrt => self.apply(FpOp::Sqrt, format, x),
            Fma => self.apply(FpOp::Fma, format, x),
            Floor => self.apply(FpOp::Floor, format, x),
            Ceil => self.apply(FpOp::Ceil, format, x),
            Trunc => self.apply(FpOp::Trunc, format, x),
            Round => self.apply(FpOp::Round, format, x),
            Rint | NearbyInt | RoundEven => self.apply(FpOp::RoundEven, format, x),
            FMulAdd => {
                let product =
                    Lane::plain(t, self.apply(FpOp::Arithmetic(FloatOp::Mul), format, &x[..2]));
                let apart = self.apply(FpOp::Arithmetic(FloatOp::Add), format, &[product, x[2]]);
                let fused = self.apply(FpOp::Fma, format, x);
                t.ite(self.choose(Choice::Either, fused, Sort::Bool), fused, apart)
            }
            Minimum | Maximum | MinimumNum | MaximumNum | MinNum | MaxNum => {
                self.extreme(which, format, x)
            }
            IsFpClass => {
                let mask = t.small_value(x[1].bits).expect("the mask is an immediate") as u16;
                return Ok(Some(Lane::new(t, t.bit(self.has_class(a, format, mask)), x[0].poison)));
            }
            FpToSiSat | FpToUiSat => {
                let (bits, [above_least, below_greatest]) =
                    self.to_integer(which == FpToSiSat, x[0], [from, to])?;
                let (least, greatest) = extremes(which == FpToSiSat, to.bits());
                let bits =
                    t.ite(above_least, t.ite(below_greatest, bits, t.int(greatest)), t.int(least));
                let bits = t.ite(t.is_nan(t.decode(a, format)), t.number(to.bits(), 0), bits);
                return Ok(Some(Lane::new(t, bits, x[0].poison)));
            }
            _ => return Ok(None),
        };
        Ok(Some(self.float_result(flags, format, x, bits)))
    }

    /// The lesser or the greater of two floats, where -0 is less than +0.
    fn extreme(&mut self, which: Intrinsic, format: FloatFormat, x: &[Lane]) -> Term {
        use Intrinsic::*;
        let (t, a, b) = (self.t, x[0].bits, x[1].bits);
        let [first, second] = [a, b].map(|bits| t.decode(bits, format));
        let (if_less, if_greater, tie) = match which {
            Minimum | MinimumNum | MinNum => (a, b, IntOp::Or),
            _ => (b, a, IntOp::And),
        };
        let if_not_less = t.ite(t.float_less(second, first), if_greater, t.binary(tie, a, b));
        let ordered = t.ite(t.float_less(first, second), if_less, if_not_less);
        let number = t.ite(t.is_nan(first), b, t.ite(t.is_nan(second), a, ordered));
        let nan_wins = match which {
            Minimum | Maximum => t.or(t.is_nan(first), t.is_nan(second)),
            MinimumNum | MaximumNum => FALSE,
            // A signalling NaN may be treated as a quiet one, or may win.
            _ => {
                let signals = t.any([a, b].map(|bits| self.has_class(bits, format, SIGNALLING)));
                t.and(signals, self.choose(Choice::Either, number, Sort::Bool))
            }
        };
        self.encode(t.decode(t.ite(nan_wins, t.ones(format.bits()), number), format), format, x)
    }
}
