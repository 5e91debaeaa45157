//! The bits that an integer has whenever it is not poison. For a vector they hold in every lane.

use passwright_core::word::{mask, signed};
use passwright_core::{Flags, IntOp};
use passwright_ir::{CastOp, Context, Function, Op, Value};

use super::site::number;
use crate::facts::promised_interval;
use crate::interval::Reading;

/// How many operations deep a value is followed.
const DEPTH: u32 = 4;

/// Nothing is known of a value of more than 64 bits, and it has the width 0 here.
#[derive(Clone, Copy, Default)]
pub(super) struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
    width: u32,
}

impl KnownBits {
    pub fn of(function: &Function, cx: &Context, value: Value) -> Self {
        find(function, cx, value, DEPTH)
    }

    /// The bits that may be set, which is also the greatest unsigned value.
    pub fn possible(self) -> u64 {
        if self.width == 0 { u64::MAX } else { !self.zeros & mask(self.width) }
    }

    pub fn is_non_negative(self) -> bool {
        self.width > 0 && self.zeros >> (self.width - 1) & 1 == 1
    }

    pub fn is_known(self) -> bool {
        self.zeros | self.ones != 0
    }
}

/// The bits above the highest one of `bound`.
fn above(bound: u64) -> u64 {
    !u64::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0)
}

fn below(count: u32) -> u64 {
    !u64::MAX.checked_shl(count).unwrap_or(0)
}

fn find(function: &Function, cx: &Context, value: Value, depth: u32) -> KnownBits {
    let Some(width @ ..=64) = cx.int_width(cx.scalar_type(function.value_type(cx, value))) else {
        return KnownBits::default();
    };
    let (zeros, ones) = match number(cx, value) {
        Some(bits) => (!bits, bits),
        None => derive(function, cx, value, width, depth).unwrap_or((0, 0)),
    };
    KnownBits { zeros: zeros & mask(width), ones: ones & mask(width), width }
}

fn derive(
    function: &Function,
    cx: &Context,
    value: Value,
    width: u32,
    depth: u32,
) -> Option<(u64, u64)> {
    let promised = || {
        Some((above(promised_interval(function, cx, value)?.bounds(Reading::Unsigned).1 as u64), 0))
    };
    let Some(inst) = value.as_inst() else { return promised() };
    let depth = depth.checked_sub(1)?;
    let known = |value| find(function, cx, value, depth);
    let sign = 1 << (width - 1);
    let counts_up = |next: Value| {
        next.as_inst().is_some_and(|next| {
            function.op(next) == Op::Int(IntOp::Add)
                && function.inst(next).flags.contains(Flags::NSW)
                && function.operand(next, 0) == value
                && number(cx, function.operand(next, 1)).is_some_and(|step| step & sign == 0)
        })
    };
    Some(match (function.op(inst), function.operands(inst)) {
        (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)), &[old]) => {
            let old = Some(known(old)).filter(|it| it.width > 0)?;
            match op {
                CastOp::SExt => {
                    (signed(old.width, old.zeros) as u64, signed(old.width, old.ones) as u64)
                }
                _ => (!old.possible(), old.ones),
            }
        }
        (Op::Int(op), &[left, right]) => {
            let shift = || number(cx, right).filter(|&it| it < width.into()).map(|it| it as u32);
            match op {
                IntOp::And | IntOp::Or | IntOp::Xor => match (op, known(left), known(right)) {
                    (IntOp::And, a, b) => (a.zeros | b.zeros, a.ones & b.ones),
                    (IntOp::Or, a, b) => (a.zeros & b.zeros, a.ones | b.ones),
                    (_, a, b) => {
                        (a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros)
                    }
                },
                IntOp::Shl => {
                    let (shift, old) = (shift()?, known(left));
                    (old.zeros << shift | below(shift), old.ones << shift)
                }
                IntOp::LShr => match (shift(), known(left)) {
                    (Some(shift), old) => (!(old.possible() >> shift), old.ones >> shift),
                    (None, old) => (above(old.possible()), 0),
                },
                IntOp::AShr => {
                    let (shift, old) = (shift()?, known(left));
                    (
                        (signed(width, old.zeros) >> shift) as u64,
                        (signed(width, old.ones) >> shift) as u64,
                    )
                }
                IntOp::UDiv => {
                    (above(known(left).possible() / number(cx, right).unwrap_or(1).max(1)), 0)
                }
                IntOp::URem => (above(known(right).possible().saturating_sub(1)), 0),
                IntOp::Add | IntOp::Mul => {
                    let (a, b) = (known(left), known(right));
                    let lows = [a, b].map(|it| it.zeros.trailing_ones());
                    let (low, bound) = match op {
                        IntOp::Add => {
                            (lows[0].min(lows[1]), a.possible().checked_add(b.possible()))
                        }
                        _ => (lows[0] + lows[1], a.possible().checked_mul(b.possible())),
                    };
                    let stays_positive = function.inst(inst).flags.contains(Flags::NSW)
                        && a.zeros & b.zeros & sign != 0;
                    (below(low) | bound.map_or(0, above) | if stays_positive { sign } else { 0 }, 0)
                }
                IntOp::Sub | IntOp::SDiv | IntOp::SRem => return None,
            }
        }
        // A counter that can't wrap around keeps its sign.
        (Op::Phi, &[a, _, b, _]) if counts_up(a) || counts_up(b) => {
            (known(if counts_up(a) { b } else { a }).zeros & sign, 0)
        }
        (Op::Select, &[_, a, b]) | (Op::Phi, &[a, _, b, _]) => {
            // A phi may lead round a loop, so it is followed for one step.
            let depth = if function.op(inst) == Op::Phi { depth.min(1) } else { depth };
            let a = Some(find(function, cx, a, depth)).filter(|it| it.is_known())?;
            let b = find(function, cx, b, depth);
            (a.zeros & b.zeros, a.ones & b.ones)
        }
        (Op::Load(_) | Op::Call(_), _) => return promised(),
        _ => return None,
    })
}
