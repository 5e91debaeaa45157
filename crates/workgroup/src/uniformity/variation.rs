//! How a value varies across a work-group, and how operations carry that.

use std::fmt;

use passwright_core::{Flags, IntOp};
use passwright_ir::{CastOp, Context, Function, GepStep, Inst, Op, Value};

/// How a value differs between the work-items of a group that compute it together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Variation {
    /// All have the same value.
    Uniform,
    /// A uniform value plus each local id times its stride, which is in bytes for a pointer. `None`
    /// is a stride that is uniform but not constant. An integer is taken not to wrap around before
    /// it is extended, so this can guide a rewrite but not justify one.
    Linear([Option<i64>; 3]),
    /// Anything else.
    Varying,
}

use Variation::{Linear, Uniform, Varying};

impl Variation {
    pub(super) fn id(dimension: usize) -> Self {
        Linear(std::array::from_fn(|other| Some((other == dimension).into())))
    }

    /// The stride of each local id, unless the value is varying.
    pub(crate) fn strides(self) -> Option<[Option<i64>; 3]> {
        match self {
            Uniform => Some([Some(0); 3]),
            Linear(strides) => Some(strides),
            Varying => None,
        }
    }

    fn zip(self, other: Self, each: impl Fn(i64, i64) -> Option<i64>) -> Self {
        match (self.strides(), other.strides()) {
            _ if (self, other) == (Uniform, Uniform) => Uniform,
            (Some(a), Some(b)) => Linear(std::array::from_fn(|at| each(a[at]?, b[at]?))),
            _ => Varying,
        }
    }

    /// Of one of two values, where all work-items choose alike.
    pub(super) fn or(self, other: Self) -> Self {
        self.zip(other, |a, b| (a == b).then_some(a))
    }

    fn plus(self, other: Self) -> Self {
        self.zip(other, i64::checked_add)
    }

    /// Of a product with something uniform, which is `factor` if that is known.
    fn times(self, factor: Option<i64>) -> Self {
        let Linear(strides) = self else { return self };
        Linear(
            strides.map(|stride| if stride? == 0 { stride } else { stride?.checked_mul(factor?) }),
        )
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Linear(strides) = self else {
            return f.write_str(if *self == Uniform { "uniform" } else { "varying" });
        };
        let term = |(stride, id): (&Option<i64>, char)| match stride {
            Some(0) => None,
            Some(1) => Some(id.to_string()),
            Some(stride) => Some(format!("{stride}*{id}")),
            None => Some(format!("?*{id}")),
        };
        let terms: Vec<_> = strides.iter().zip(['x', 'y', 'z']).filter_map(term).collect();
        write!(f, "linear({})", if terms.is_empty() { "0".into() } else { terms.join(" + ") })
    }
}

/// The variation of `inst`, whose result depends on its operands alone.
pub(super) fn of_operation(
    function: &Function,
    cx: &Context,
    inst: Inst,
    of: impl Fn(Value) -> Variation,
) -> Variation {
    let (data, operands) = (function.inst(inst), function.operands(inst));
    if operands.iter().all(|&operand| of(operand) == Uniform) {
        return Uniform;
    }
    if cx.int_width(data.ty).is_none_or(|width| width < 16) && cx.address_space(data.ty).is_none()
        || cx.as_vector(data.ty).is_some()
    {
        return Varying;
    }
    let number = |value: Value| cx.as_int(value)?.to_i64();
    match (data.op, operands) {
        (Op::Int(IntOp::Add), &[a, b]) => of(a).plus(of(b)),
        (Op::Int(IntOp::Or), &[a, b]) if data.flags.contains(Flags::DISJOINT) => of(a).plus(of(b)),
        (Op::Int(IntOp::Sub), &[a, b]) => of(a).plus(of(b).times(Some(-1))),
        (Op::Int(IntOp::Mul), &[a, b]) if of(b) == Uniform => of(a).times(number(b)),
        (Op::Int(IntOp::Mul), &[a, b]) if of(a) == Uniform => of(b).times(number(a)),
        (Op::Int(IntOp::Shl), &[a, b]) if of(b) == Uniform => {
            of(a).times(number(b).filter(|bits| (0..63).contains(bits)).map(|bits| 1 << bits))
        }
        // These two are how `instcombine` spells the extension of a truncated value.
        (Op::Int(IntOp::And), &[a, b]) if number(b) == Some(0xffff_ffff) => of(a),
        (Op::Int(IntOp::AShr), &[a, b]) if data.flags.contains(Flags::EXACT) => {
            let divisor = number(b).filter(|bits| (0..63).contains(bits)).map(|bits| 1 << bits);
            let (Linear(strides), Some(divisor)) = (of(a), divisor) else { return Varying };
            Linear(strides.map(|it| it.filter(|it| it % divisor == 0).map(|it| it / divisor)))
        }
        (Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::AddrSpaceCast), &[a])
        | (Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr) | Op::Freeze, &[a]) => of(a),
        (Op::Select, &[condition, a, b]) if of(condition) == Uniform => of(a).or(of(b)),
        (Op::GetElementPtr(ty), &[base, ref indices @ ..]) => {
            cx.gep_steps(ty, indices.iter().copied()).fold(of(base), |sum, step| match step {
                Some(GepStep::Elements { index, size }) => sum.plus(of(index).times(Some(size))),
                Some(GepStep::Field(_)) => sum,
                None => Varying,
            })
        }
        _ => Varying,
    }
}
