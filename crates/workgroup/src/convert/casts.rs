//! Makes casts from floats to integers saturate, and NaN give 0, as they do on a GPU.
//!
//! LLVM's `fptosi.sat` means just that, but x86 would convert its vectors one lane at a time.

use passwright_core::{Float, FloatFormat, FloatPredicate, Int};
use passwright_ir::{Builder, CastOp, Constant, Context, Function, InsertPoint, Op, Type, Value};

pub(super) fn saturate(function: &mut Function, cx: &Context) {
    for cast in function.all_insts().collect::<Vec<_>>() {
        let Op::Cast(op @ (CastOp::FpToSi | CastOp::FpToUi)) = function.op(cast) else { continue };
        let (value, ty) = (function.operand(cast, 0), function.inst(cast).ty);
        let mut build = Builder::new(function, cx, InsertPoint::Before(cast));
        let result = convert(build.like(cast), op, value, ty);
        function.replace_inst(cast, result);
    }
}

fn convert(build: &mut Builder<'_>, op: CastOp, mut value: Value, to: Type) -> Value {
    let (cx, mut from) = (build.cx, build.function.value_type(build.cx, value));
    let format = |ty| cx.float_format(cx.scalar_type(ty)).expect("the cast is from a float");
    // The bounds of an `int` are beyond the range of a `half`.
    if format(from).bits() == 16 {
        from = cx.with_scalar_type(from, cx.float_type(FloatFormat::Single));
        value = build.cast(CastOp::FpExt, value, from).into();
    }
    let lanes = |ty, lane: Constant| cx.as_vector(ty).map_or(lane, |_| cx.splat(ty, lane));
    let float = |number| lanes(from, cx.float_constant(Float::from_f64(format(from), number)));
    let int = |number| lanes(to, cx.int_constant(number));
    let width = cx.int_width(cx.scalar_type(to)).expect("the cast is to an integer");

    let (low, high, least, greatest) = if op == CastOp::FpToSi {
        let high = 2f64.powi(width as i32 - 1);
        let is_nan = build.fcmp(FloatPredicate::Uno, value, value);
        let least = build.select(is_nan, cx.zero(to), int(Int::signed_min(width)));
        (-high, high, Value::from(least), int(Int::signed_max(width)))
    } else {
        (0.0, 2f64.powi(width as i32), cx.zero(to).into(), cx.int(to, -1))
    };
    let whole = build.cast(op, value, to);
    let is_above_low = build.fcmp(FloatPredicate::Ogt, value, float(low));
    let result = build.select(is_above_low, whole, least);
    let overflows = build.fcmp(FloatPredicate::Oge, value, float(high));
    build.select(overflows, greatest, result).into()
}
