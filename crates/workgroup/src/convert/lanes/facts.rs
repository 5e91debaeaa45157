//! What is known of an integer before it is computed: a signed range, and its lowest bits.

use passwright_core::{IntOp, word};
use passwright_ir::{CastOp, Context, Function, Op, Value};

/// How many operations deep [`Facts::of`] looks.
const DEEPEST: u32 = 6;

/// These hold unless the integer is poison. No flag such as `nsw` is relied on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub min: i64,
    pub max: i64,
    /// The integer is `low` modulo two to the power of `known`.
    known: u32,
    low: u64,
}

impl Facts {
    pub fn any(width: u32) -> Self {
        let max = (word::mask(width) >> 1) as i64;
        Self { min: !max, max, known: 0, low: 0 }
    }

    pub fn exactly(number: i64) -> Self {
        Self { min: number, max: number, known: 64, low: number as u64 }
    }

    /// A multiple of `step`, which is a power of two, from 0 to `max`.
    pub fn multiple(step: u64, max: i64) -> Self {
        Self::new(64, Some([0, max.into()]), step.trailing_zeros(), 0)
    }

    /// A `range` that doesn't fit `width` bits says nothing.
    fn new(width: u32, range: Option<[i128; 2]>, known: u32, low: u64) -> Self {
        let any = Self::any(width);
        let whole = [i128::from(any.min), any.max.into()];
        let [min, max] = range.filter(|it| it[0] >= whole[0] && it[1] <= whole[1]).unwrap_or(whole);
        let known = known.min(width);
        let (step, low) = (1i128 << known, i128::from(low) & ((1 << known) - 1));
        let (min, max) = (min + (low - min).rem_euclid(step), max - (max - low).rem_euclid(step));
        if min > max {
            any
        } else {
            Self { min: min as i64, max: max as i64, known, low: low as u64 }
        }
    }

    pub fn constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    fn zeros(self) -> u32 {
        self.known.min(self.low.trailing_zeros())
    }

    pub fn binary(op: IntOp, width: u32, a: Self, b: Self) -> Self {
        let [a_min, a_max, b_min, b_max] = [a.min, a.max, b.min, b.max].map(i128::from);
        let new = |range, known, low| Self::new(width, range, known, low);
        let both = a.known.min(b.known);
        let shift = b.constant().filter(|bits| (0..i64::from(width.min(63))).contains(bits));
        let divisor = b.constant().filter(|&it| it > 0).map(i128::from);
        match (op, shift, divisor) {
            (IntOp::Add, ..) => {
                new(Some([a_min + b_min, a_max + b_max]), both, a.low.wrapping_add(b.low))
            }
            (IntOp::Sub, ..) => {
                new(Some([a_min - b_max, a_max - b_min]), both, a.low.wrapping_sub(b.low))
            }
            (IntOp::Mul, ..) => {
                let mut corners = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
                corners.sort_unstable();
                let known = (a.known + b.zeros()).min(b.known + a.zeros());
                new(Some([corners[0], corners[3]]), known, a.low.wrapping_mul(b.low))
            }
            (IntOp::Shl, Some(bits), _) => {
                Self::binary(IntOp::Mul, width, a, Self::exactly(1 << bits))
            }
            (IntOp::AShr | IntOp::LShr, Some(bits), _) if op == IntOp::AShr || a.min >= 0 => {
                let known = a.known.saturating_sub(bits as u32);
                new(Some([a_min >> bits, a_max >> bits]), known, a.low >> bits)
            }
            (IntOp::And, ..) => {
                let max = [a, b].into_iter().filter(|it| it.min >= 0).map(|it| it.max).min();
                let known = both.max(a.zeros()).max(b.zeros());
                new(max.map(|max| [0, max.into()]), known, a.low & b.low)
            }
            (IntOp::Or | IntOp::Xor, ..) => {
                let range = (a.min >= 0 && b.min >= 0).then_some([0, a_max + b_max]);
                new(range, both, if op == IntOp::Or { a.low | b.low } else { a.low ^ b.low })
            }
            (IntOp::UDiv, _, Some(by)) if a.min >= 0 => new(Some([a_min / by, a_max / by]), 0, 0),
            (IntOp::URem, _, Some(by)) => {
                new(Some([0, by - 1]), a.known.min(by.trailing_zeros()), a.low)
            }
            _ => Self::any(width),
        }
    }

    pub fn cast(self, op: CastOp, from: u32, to: u32) -> Self {
        let range = match op {
            CastOp::ZExt if self.min < 0 => [0, word::mask(from).into()],
            _ => [self.min.into(), self.max.into()],
        };
        Self::new(to, Some(range), self.known.min(from), self.low)
    }

    /// What the operations that compute `value` show. `leaf` may know more of any value.
    pub fn of(
        function: &Function,
        cx: &Context,
        value: Value,
        leaf: &impl Fn(Value) -> Option<Self>,
    ) -> Self {
        Self::search(function, cx, value, leaf, DEEPEST)
    }

    fn search(
        function: &Function,
        cx: &Context,
        value: Value,
        leaf: &impl Fn(Value) -> Option<Self>,
        depth: u32,
    ) -> Self {
        let width_of = |value| cx.int_width(function.value_type(cx, value)).filter(|&it| it <= 64);
        let Some(width) = width_of(value) else { return Self::any(64) };
        let constant = cx.as_int(value).and_then(|it| it.to_i64()).map(Self::exactly);
        let derived = || {
            let (inst, depth) = (value.as_inst()?, depth.checked_sub(1)?);
            let of = |operand| Self::search(function, cx, operand, leaf, depth);
            match (function.op(inst), function.operands(inst)) {
                (Op::Int(op), &[a, b]) => Some(Self::binary(op, width, of(a), of(b))),
                (Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)), &[a]) => {
                    Some(of(a).cast(op, width_of(a)?, width))
                }
                _ => None,
            }
        };
        constant.or_else(|| leaf(value)).or_else(derived).unwrap_or(Self::any(width))
    }
}
