//! The intrinsics that work lane by lane, and whose names have the result's type alone.

use passwright_ir::{Builder, Inst, Intrinsic, Type, Value};

/// The cycles that `intrinsic` takes for one vector register, if CPUs compute it in vectors.
pub(super) fn cycles(intrinsic: Intrinsic) -> Option<f32> {
    use Intrinsic::*;
    Some(match intrinsic {
        Abs | SMax | SMin | UMax | UMin | Bswap | FAbs | CopySign | Fma | FMulAdd
        | Canonicalize => 0.6,
        Floor | Ceil | Trunc | Rint | NearbyInt | RoundEven | FShl | FShr => 1.0,
        SAddSat | UAddSat | SSubSat | USubSat | MinNum | MaxNum | Round => 1.8,
        Ctlz | Cttz | Ctpop | BitReverse | Minimum | Maximum => 3.0,
        Sqrt => 14.0,
        _ => return None,
    })
}

/// Whether a call on vectors is one call for each element.
pub(super) fn is_elementwise(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    cycles(intrinsic).is_some()
        || matches!(intrinsic, Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh)
        || matches!(intrinsic, Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Pow)
}

/// Whether the argument `index` is a flag, which stays a scalar.
pub(super) fn is_flag(intrinsic: Intrinsic, index: usize) -> bool {
    index == 1 && matches!(intrinsic, Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz)
}

/// Calls `intrinsic`, whose name has the types `overloaded`, for a result of type `ty`.
pub(super) fn call(
    build: &mut Builder<'_>,
    intrinsic: Intrinsic,
    overloaded: &[Type],
    ty: Type,
    args: &[Value],
) -> Inst {
    let name = build.cx.intrinsic_name(&format!("llvm.{}", intrinsic.keyword()), overloaded);
    build.intrinsic(&name, ty, args)
}
