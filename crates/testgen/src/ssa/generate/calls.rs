//! Statements that call functions and intrinsics.

use passwright_core::IntPredicate;
use passwright_ir::{Context, Global, Packing, Type, Value};

use super::arithmetic::{maybe_vector, width};
use super::{Body, Feature};

pub(super) fn call(body: &mut Body<'_>) {
    if body.dice.chance(50) {
        let (callee, arguments) = callee(body);
        let result = body.build().call(callee, &arguments);
        body.define(result);
    } else if let Some(entry) = body.recent(|entry| entry.ty != Type::PTR) {
        body.observe(entry.value);
    }
}

pub(super) fn dead_end(body: &mut Body<'_>) {
    // In the entry block, this would leave nothing else to test.
    if body.block == body.function.entry() {
        return;
    }
    let (stop, never, null) = (body.around.stop, body.int(Type::I1, 0), body.cx.zero(Type::PTR));
    // The undefined ones are rarer, since a function that always comes to one tests nothing.
    match body.dice.below(8) {
        ..6 => body.build().call(stop, &[]),
        6 => body.build().store(never, null),
        _ => body.build().intrinsic("llvm.assume", Type::VOID, &[never]),
    };
}

/// A function with a result, and arguments for it.
pub(super) fn callee(body: &mut Body<'_>) -> (Global, Vec<Value>) {
    let helper = body.around.helper.filter(|_| body.dice.chance(60));
    let callee = helper.unwrap_or_else(|| body.dice.pick(&body.around.callees));
    let types = body.cx.signature(callee).params().iter();
    let argument = |&ty| if ty == Type::PTR { body.buffer() } else { body.defined_value(ty) };
    (callee, types.map(argument).collect())
}

/// How an intrinsic's name spells the integer, float or vector `ty`.
fn suffix(cx: &Context, ty: Type) -> String {
    match (cx.as_vector(ty), cx.float_format(ty)) {
        (Some(vector), _) => format!("v{}{}", vector.lanes, suffix(cx, vector.element)),
        (_, Some(format)) => format!("f{}", format.bits()),
        _ => cx.display_type(ty).to_owned(),
    }
}

pub(super) fn intrinsic(body: &mut Body<'_>) {
    #[rustfmt::skip]
    const INTEGER: &[(&str, usize)] = &[
        ("smax", 2), ("smin", 2), ("umax", 2), ("umin", 2), ("ctpop", 1), ("bitreverse", 1),
        ("sadd.sat", 2), ("uadd.sat", 2), ("ssub.sat", 2), ("usub.sat", 2), ("fshl", 3), ("fshr", 3),
        ("abs", 1), ("ctlz", 1), ("cttz", 1), ("bswap", 1),
        ("sadd.with.overflow", 2), ("usub.with.overflow", 2),
        ("smul.with.overflow", 2), ("umul.with.overflow", 2),
    ];
    const FLOAT: &[(&str, usize)] =
        &[("fabs", 1), ("copysign", 2), ("floor", 1), ("minimum", 2), ("maximum", 2)];
    if body.dice.chance(8) {
        return assumption(body);
    }
    let is_float = body.dice.chance(2 * body.around.weights[Feature::Floats]);
    let (types, table) =
        if is_float { (&body.around.floats, FLOAT) } else { (&body.around.integers, INTEGER) };
    let (scalar, (name, arity)) = (body.dice.pick(types), body.dice.pick(table));
    let (cx, ty) = (body.cx, maybe_vector(body, scalar));
    let name = if name == "bswap" && !width(body, ty).is_multiple_of(16) { "ctpop" } else { name };
    let mut arguments: Vec<_> = (0..arity).map(|_| body.value(ty)).collect();
    if matches!(name, "abs" | "ctlz" | "cttz") {
        let makes_poison = body.has(Feature::Flags);
        body.suspect |= makes_poison;
        arguments.push(body.int(Type::I1, makes_poison.into()));
    }
    let full_name = format!("llvm.{name}.{}", suffix(cx, ty));
    if name.ends_with("overflow") {
        let result = cx.struct_type(&[ty, cx.with_scalar_type(ty, Type::I1)], Packing::Aligned);
        let pair = body.build().intrinsic(&full_name, result, &arguments);
        body.emit(|build| build.extract_value(pair, &[0]));
        body.emit(|build| build.extract_value(pair, &[1]));
    } else {
        body.emit(|build| build.intrinsic(&full_name, ty, &arguments));
    }
}

/// Assumes what holds on most inputs.
fn assumption(body: &mut Body<'_>) {
    let ty = body.integer_type();
    let Some(entry) = body.recent(|entry| entry.ty == ty && !entry.suspect) else { return };
    let excluded = body.constant(ty);
    let holds = body.build().icmp(IntPredicate::Ne, entry.value, excluded);
    body.build().intrinsic("llvm.assume", Type::VOID, &[holds.into()]);
    body.define(holds);
}
