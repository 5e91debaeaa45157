//! One lane of an instruction or an intrinsic on integers.

use passwright_core::{Flags, Int, IntOp, IntPredicate};
use passwright_interp::proof::arithmetic_of;
use passwright_ir::{CastOp, Intrinsic};

use super::{Encoder, Lane};
use crate::smt::{FALSE, TRUE, Term, extremes, wrapping};

impl Encoder<'_> {
    pub(super) fn int_binary(&mut self, op: IntOp, flags: Flags, a: Lane, b: Lane) -> Lane {
        use IntOp::*;
        let (t, x, y, width) = (self.t, a.bits, b.bits, self.t.width(a.bits));
        if op.can_trap() {
            self.undefined_if(t.any([b.poison, t.is_zero(y), self.is_undef(y)]));
        }
        if matches!(op, SDiv | SRem) {
            let is_least = t.or(a.poison, t.eq(x, t.int(Int::signed_min(width))));
            self.undefined_if(t.and(is_least, t.eq(y, t.ones(width))));
        }
        // An exact division by a power of two is a shift, which costs a solver far less.
        let power = t.value(y).filter(|it| it.count_ones() == 1 && !it.is_negative());
        if let (SDiv | UDiv, true, Some(power)) = (op, flags.contains(Flags::EXACT), power) {
            let amount = Lane { bits: t.number(width, power.trailing_zeros().into()), ..b };
            return self.int_binary(if op == SDiv { AShr } else { LShr }, flags, a, amount);
        }
        let bits = t.binary(op, x, y);
        let mut poison = vec![a.poison, b.poison, self.wraps(op, flags, x, y)];
        if matches!(op, Shl | LShr | AShr) {
            poison.push(self.is_too_far(y));
        }
        if flags.contains(Flags::EXACT) {
            let amount = t.small_value(y).filter(|&amount| amount < width.into());
            poison.push(match (op, amount) {
                (UDiv, _) => t.not(t.is_zero(t.binary(URem, x, y))),
                (SDiv, _) => t.not(t.is_zero(t.binary(SRem, x, y))),
                (_, Some(0)) => FALSE,
                (_, Some(amount)) => t.not(t.is_zero(t.extract(x, 0, amount as u32))),
                _ => t.ne(t.binary(Shl, bits, y), x),
            });
        }
        if flags.contains(Flags::DISJOINT) {
            poison.push(t.not(t.is_zero(t.binary(And, x, y))));
        }
        Lane::new(t, bits, t.any(poison))
    }

    /// Whether a shift by `amount` is poison.
    fn is_too_far(&self, amount: Term) -> Term {
        let (t, width) = (self.t, self.t.width(amount));
        t.ult(t.number(width, u64::from(width) - 1), amount)
    }

    /// Whether `x op y` breaks `nuw` or `nsw` among `flags`.
    pub(super) fn wraps(&self, op: IntOp, flags: Flags, x: Term, y: Term) -> Term {
        let breaks = |(flag, signed)| {
            if flags.contains(flag) { self.overflows(op, signed, x, y) } else { FALSE }
        };
        self.t.any([(Flags::NUW, false), (Flags::NSW, true)].map(breaks))
    }

    fn overflows(&self, op: IntOp, signed: bool, x: Term, y: Term) -> Term {
        use IntOp::*;
        let (t, width) = (self.t, self.t.width(x));
        let (x, y) = if op.is_commutative() && t.value(x).is_some() { (y, x) } else { (x, y) };
        let (least, greatest) = extremes(signed, width);
        let below =
            |inverse, number: &Int| t.less(signed, x, t.int(wrapping(inverse, &least, number)));
        let above =
            |inverse, number: &Int| t.less(signed, t.int(wrapping(inverse, &greatest, number)), x);
        let right_shift = if signed { AShr } else { LShr };
        let is_negative = |number: &Int| signed && number.is_negative();
        match (op, t.value(y)) {
            (_, Some(number)) if number.is_zero() => FALSE,
            (Add, Some(number)) if is_negative(&number) => below(Sub, &number),
            (Add, Some(number)) => above(Sub, &number),
            (Sub, Some(number)) if is_negative(&number) => above(Add, &number),
            (Sub, Some(number)) => below(Add, &number),
            (Mul, Some(number)) if !is_negative(&number) => {
                let division = if signed { SDiv } else { UDiv };
                t.or(below(division, &number), above(division, &number))
            }
            (Shl, Some(number)) => t.or(below(right_shift, &number), above(right_shift, &number)),
            (Shl, None) => t.ne(t.binary(right_shift, t.binary(Shl, x, y), y), x),
            (Add, None) if !signed => t.ult(t.add(x, y), x.min(y)),
            (Sub, None) if !signed => t.ult(x, y),
            _ => {
                let wide =
                    |term| t.extend(signed, term, if op == Mul { 2 * width } else { width + 1 });
                t.ne(t.binary(op, wide(x), wide(y)), wide(t.binary(op, x, y)))
            }
        }
    }

    pub(super) fn int_compare(
        &self,
        predicate: IntPredicate,
        flags: Flags,
        a: Lane,
        b: Lane,
    ) -> Lane {
        let t = self.t;
        let result =
            Lane::new(t, t.bit(t.compare(predicate, a.bits, b.bits)), t.or(a.poison, b.poison));
        match flags.contains(Flags::SAMESIGN) {
            true => result.poisoned_if(t, t.ne(t.is_negative(a.bits), t.is_negative(b.bits))),
            false => result,
        }
    }

    /// `trunc`, `zext` or `sext`.
    pub(super) fn int_cast(&self, op: CastOp, flags: Flags, x: Lane, width: u32) -> Lane {
        let (t, from) = (self.t, self.t.width(x.bits));
        let (bits, mut poison) = (t.extend(op == CastOp::SExt, x.bits, width), vec![x.poison]);
        for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
            poison.extend(flags.contains(flag).then(|| t.ne(t.extend(signed, bits, from), x.bits)));
        }
        poison.extend(flags.contains(Flags::NNEG).then(|| t.is_negative(x.bits)));
        Lane::new(t, bits, t.any(poison))
    }

    /// The wrapped result of an intrinsic that reports overflow, and whether it does.
    pub(super) fn with_overflow(&self, which: Intrinsic, x: &[Lane]) -> Option<[Lane; 2]> {
        let (t, (op, wrap), poison) =
            (self.t, arithmetic_of(which)?, self.t.or(x[0].poison, x[1].poison));
        let results =
            [t.binary(op, x[0].bits, x[1].bits), t.bit(self.wraps(op, wrap, x[0].bits, x[1].bits))];
        Some(results.map(|bits| Lane::new(t, bits, poison)))
    }

    /// An intrinsic whose result has `width` bits, if it is one of those on integers.
    pub(super) fn int_intrinsic(&self, which: Intrinsic, x: &[Lane], width: u32) -> Option<Lane> {
        use Intrinsic::*;
        let (t, a, b) = (self.t, x[0].bits, x.get(1).unwrap_or(&x[0]).bits);
        let (number, bit) =
            (|value: u32| t.number(width, value.into()), |index| t.extract(a, index, 1));
        let first_set = |order: &dyn Fn(u32) -> u32| {
            (0..width).rev().fold(number(width), |later, count| {
                t.ite(t.is_set(bit(order(count))), number(count), later)
            })
        };
        let mut poison = FALSE;
        let bits = match which {
            Abs => {
                poison = t.and(t.is_set(b), t.eq(a, t.int(Int::signed_min(width))));
                t.ite(t.is_negative(a), t.sub(number(0), a), a)
            }
            Ctlz | Cttz => {
                poison = t.and(t.is_set(b), t.is_zero(a));
                first_set(&|count| if which == Cttz { count } else { width - 1 - count })
            }
            Ctpop => {
                let narrow = (width.ilog2() + 1).min(width);
                let ones =
                    (0..width).map(|index| (t.zext(bit(index), narrow), Int::from_u64(narrow, 1)));
                t.zext(t.sum(ones, Int::from_u64(narrow, 0)), width)
            }
            Bswap => {
                t.concat(&(0..width / 8).map(|byte| t.extract(a, 8 * byte, 8)).collect::<Vec<_>>())
            }
            BitReverse => t.concat(&(0..width).map(bit).collect::<Vec<_>>()),
            SMax | UMax => t.ite(t.less(which == SMax, a, b), b, a),
            SMin | UMin => t.ite(t.less(which == SMin, a, b), a, b),
            SCmp | UCmp => {
                let above = t.ite(t.less(which == SCmp, b, a), number(1), number(0));
                t.ite(t.less(which == SCmp, a, b), t.ones(width), above)
            }
            FShl | FShr => {
                let (both, amount) =
                    (t.concat(&[a, b]), t.binary(IntOp::URem, x[2].bits, number(width)));
                let (op, low) = if which == FShl { (IntOp::Shl, width) } else { (IntOp::LShr, 0) };
                t.extract(t.binary(op, both, t.zext(amount, 2 * width)), low, width)
            }
            SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat => {
                let (op, wrap) = arithmetic_of(which)?;
                let (least, greatest) = extremes(wrap == Flags::NSW, width);
                let falls = match which {
                    UAddSat | UShlSat => FALSE,
                    USubSat => TRUE,
                    _ => t.is_negative(a),
                };
                if op == IntOp::Shl {
                    poison = self.is_too_far(b);
                }
                t.ite(
                    self.wraps(op, wrap, a, b),
                    t.ite(falls, t.int(least), t.int(greatest)),
                    t.binary(op, a, b),
                )
            }
            _ => return None,
        };
        Some(Lane::new(t, bits, t.any(x.iter().map(|lane| lane.poison).chain([poison]))))
    }
}
