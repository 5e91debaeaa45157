//! The operations of SMT-LIB's floats, which have only one NaN. Constants are folded with the
//! interpreter's own arithmetic.

use std::cmp::Ordering;

use passwright_core::{Flags, Float, FloatFormat, FloatOp, FloatPredicate, Int, Rounding};

use super::{Op, Sort, Term, Terms};

/// An operation on floats. It rounds to the nearest even number, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FpOp {
    /// The float that some bits stand for.
    Decode,
    /// The bits of a float. The second argument has those for a NaN, and must stand for one.
    Encode,
    /// Any but the remainder.
    Arithmetic(FloatOp),
    Sqrt,
    Fma,
    Floor,
    Ceil,
    Trunc,
    Round,
    RoundEven,
    Convert,
    FromInt {
        signed: bool,
    },
    /// It rounds towards zero, and its result is open where that doesn't fit.
    ToInt {
        signed: bool,
    },
    Less,
    Equal,
    IsNan,
}

/// The bits of the exponent and of the stored fraction, if SMT-LIB has the format.
pub(crate) fn fields(format: FloatFormat) -> Option<(u32, u32)> {
    Some(match format {
        FloatFormat::Half => (5, 10),
        FloatFormat::BFloat => (8, 7),
        FloatFormat::Single => (8, 23),
        FloatFormat::Double => (11, 52),
        FloatFormat::Quad => (15, 112),
        _ => return None,
    })
}

/// Whether each float of the sort `narrow` is one of the sort `wide`.
fn holds_all(wide: Sort, narrow: Sort) -> bool {
    let (Sort::Float(wide), Sort::Float(narrow)) = (wide, narrow) else { return false };
    fields(wide)
        .zip(fields(narrow))
        .is_some_and(|(wide, narrow)| wide.0 >= narrow.0 && wide.1 >= narrow.1)
}

impl Terms {
    pub fn fp(&self, op: FpOp, args: &[Term], sort: Sort) -> Term {
        let first = self.node(args[0]);
        match (op, &first.op, args) {
            (FpOp::Decode, Op::Fp(FpOp::Encode), _) if self.sort(first.args[0]) == sort => {
                first.args[0]
            }
            (FpOp::Decode, ..) => self.make(Op::Fp(op), args, sort),
            (FpOp::Convert, Op::Fp(FpOp::Convert), _)
                if self.sort(first.args[0]) == sort && holds_all(first.sort, sort) =>
            {
                first.args[0]
            }
            (FpOp::Arithmetic(FloatOp::Add | FloatOp::Mul) | FpOp::Equal, _, &[a, b]) if a > b => {
                self.fp(op, &[b, a], sort)
            }
            _ => self.fold(op, args, sort).unwrap_or_else(|| self.make(Op::Fp(op), args, sort)),
        }
    }

    pub fn float(&self, value: Float) -> Term {
        self.decode(self.float_bits(value), value.format())
    }

    fn float_bits(&self, value: Float) -> Term {
        self.int(Int::from_u128(value.format().bits(), value.to_bits()))
    }

    pub fn decode(&self, bits: Term, format: FloatFormat) -> Term {
        self.fp(FpOp::Decode, &[bits], Sort::Float(format))
    }

    pub fn is_nan(&self, float: Term) -> Term {
        self.fp(FpOp::IsNan, &[float], Sort::Bool)
    }

    pub fn float_less(&self, a: Term, b: Term) -> Term {
        self.fp(FpOp::Less, &[a, b], Sort::Bool)
    }

    fn float_value(&self, term: Term) -> Option<Float> {
        let node = self.node(term);
        let (Op::Fp(FpOp::Decode), Sort::Float(format)) = (&node.op, node.sort) else {
            return None;
        };
        Some(Float::from_bits(format, self.value(node.args[0])?.to_u128()?))
    }

    fn fold(&self, op: FpOp, args: &[Term], sort: Sort) -> Option<Term> {
        let x = |index: usize| self.float_value(args[index]);
        let holds = |order: Ordering| {
            let predicate = if order.is_lt() { FloatPredicate::Olt } else { FloatPredicate::Oeq };
            Some(self.truth(x(0)?.compare(predicate, Flags::empty(), x(1)?).ok()?))
        };
        let value = match (op, sort) {
            (FpOp::Encode, _) => {
                return Some(if x(0)?.is_nan() { args[1] } else { self.float_bits(x(0)?) });
            }
            (FpOp::Less, _) => return holds(Ordering::Less),
            (FpOp::Equal, _) => return holds(Ordering::Equal),
            (FpOp::IsNan, _) => return Some(self.truth(x(0)?.is_nan())),
            (FpOp::ToInt { signed: true }, Sort::Bits(width)) => {
                return Some(self.int(x(0)?.to_signed_saturating(width)));
            }
            (FpOp::ToInt { .. }, Sort::Bits(width)) => {
                return Some(self.int(x(0)?.to_unsigned_saturating(width)));
            }
            (FpOp::FromInt { signed: true }, Sort::Float(to)) => {
                Float::from_signed(to, &self.value(args[0])?)
            }
            (FpOp::FromInt { .. }, Sort::Float(to)) => {
                Float::from_unsigned(to, &self.value(args[0])?)
            }
            (FpOp::Convert, Sort::Float(to)) => x(0)?.convert(to),
            (FpOp::Arithmetic(op), _) => x(0)?.binary(op, Flags::empty(), x(1)?).ok()?,
            (FpOp::Sqrt, _) => x(0)?.sqrt(),
            (FpOp::Fma, _) => x(0)?.mul_add(x(1)?, x(2)?),
            (FpOp::Floor, _) => x(0)?.round(Rounding::Down),
            (FpOp::Ceil, _) => x(0)?.round(Rounding::Up),
            (FpOp::Trunc, _) => x(0)?.round(Rounding::TowardZero),
            (FpOp::Round, _) => x(0)?.round(Rounding::NearestAway),
            (FpOp::RoundEven, _) => x(0)?.round(Rounding::NearestEven),
            _ => return None,
        };
        Some(self.float(value))
    }
}
