//! Statements that compute one value from others.

use passwright_core::{FloatOp, FloatPredicate, IntOp, IntPredicate};
use passwright_ir::{CastOp, Indices, Type, Value};

use super::{Body, Feature};

/// `scalar`, or sometimes a vector of it.
pub(super) fn maybe_vector(body: &mut Body<'_>, scalar: Type) -> Type {
    let widen = body.dice.chance(2 * body.around.weights[Feature::Vectors]);
    if widen { body.cx.with_scalar_type(body.around.vectors[0], scalar) } else { scalar }
}

pub(super) fn width(body: &Body<'_>, ty: Type) -> u32 {
    let scalar = body.cx.scalar_type(ty);
    body.cx.type_layout(scalar).expect("generated types have a size").bits as u32
}

pub(super) fn integer(body: &mut Body<'_>) {
    let scalar = if body.dice.chance(10) { Type::I1 } else { body.integer_type() };
    let ty = maybe_vector(body, scalar);
    match body.dice.below(20) {
        0..=10 => binary(body, ty),
        11..=13 => _ = comparison(body, ty, Body::value),
        14..=16 => resize(body, ty),
        17..=18 => {
            let ty = if body.dice.chance(50) { body.any_type() } else { ty };
            let by_lane = body.dice.chance(50);
            let shape = if by_lane { body.cx.with_scalar_type(ty, Type::I1) } else { Type::I1 };
            let (condition, left, right) = (body.value(shape), body.value(ty), body.value(ty));
            body.emit(|build| build.select(condition, left, right));
        }
        _ => {
            let value = body.value(ty);
            body.suspect = false;
            body.emit(|build| build.freeze(value));
        }
    }
}

fn binary(body: &mut Body<'_>, ty: Type) {
    use IntOp::*;
    let common = [Add, Sub, Mul, And, Or, Xor];
    let op =
        if body.dice.chance(60) { body.dice.pick(IntOp::ALL) } else { body.dice.pick(&common) };
    let (left, width) = (body.value(ty), width(body, ty));
    let careless = body.dice.chance(10);
    let right = match op {
        Shl | LShr | AShr if careless => {
            body.suspect = true;
            body.value(ty)
        }
        Shl | LShr | AShr if body.dice.chance(30) => {
            let (amount, mask) = (body.value(ty), body.int(ty, (1 << width.ilog2()) - 1));
            body.build().and(amount, mask).into()
        }
        Shl | LShr | AShr => {
            let amount = body.dice.below(width as usize);
            body.int(ty, amount as i64)
        }
        _ if !op.can_trap() => body.value(ty),
        _ if careless => body.defined_value(ty),
        _ if body.dice.chance(40) => {
            let (divisor, one) = (body.defined_value(ty), body.int(ty, 1));
            body.build().or(divisor, one).into()
        }
        _ => {
            let divisor = body.dice.pick(&[1, 3, 5, 7, -1, -3, if width > 2 { 2 } else { 1 }]);
            body.int(ty, divisor)
        }
    };
    body.emit(|build| build.int_op(op, left, right));
}

pub(super) fn comparison<'a>(
    body: &mut Body<'a>,
    ty: Type,
    operand: fn(&mut Body<'a>, Type) -> Value,
) -> Value {
    let predicate = body.dice.pick(IntPredicate::ALL);
    let left = operand(body, ty);
    let right = Some(operand(body, ty)).filter(|&right| right != left || body.dice.chance(10));
    let right = right.unwrap_or_else(|| body.constant(ty).into());
    body.emit(|build| build.icmp(predicate, left, right))
}

fn resize(body: &mut Body<'_>, from: Type) {
    let scalar = if body.dice.chance(15) { Type::I1 } else { body.integer_type() };
    let to = body.cx.with_scalar_type(from, scalar);
    let op = match width(body, to).cmp(&width(body, from)) {
        std::cmp::Ordering::Less => CastOp::Trunc,
        std::cmp::Ordering::Greater => body.dice.pick(&[CastOp::ZExt, CastOp::SExt]),
        std::cmp::Ordering::Equal => return binary(body, from),
    };
    cast(body, op, from, to);
}

fn cast(body: &mut Body<'_>, op: CastOp, from: Type, to: Type) {
    let value = body.value(from);
    body.emit(|build| build.cast(op, value, to));
}

pub(super) fn float(body: &mut Body<'_>) {
    let scalar = body.dice.pick(&body.around.floats);
    let ty = maybe_vector(body, scalar);
    let (cx, bits) = (body.cx, width(body, ty));
    let integer = cx.with_scalar_type(ty, body.integer_type());
    match body.dice.below(12) {
        0..=3 => {
            let (op, left, right) = (body.dice.pick(FloatOp::ALL), body.value(ty), body.value(ty));
            body.emit(|build| build.float_op(op, left, right));
        }
        4..=6 => {
            let predicate = body.dice.pick(FloatPredicate::ALL);
            let (left, right) = (body.value(ty), body.value(ty));
            body.emit(|build| build.fcmp(predicate, left, right));
        }
        7 => {
            let value = body.value(ty);
            body.emit(|build| build.fneg(value));
        }
        8 => {
            let op = body.dice.pick(&[CastOp::SiToFp, CastOp::UiToFp]);
            cast(body, op, integer, ty);
        }
        9 => {
            let op = body.dice.pick(&[CastOp::FpToSi, CastOp::FpToUi]);
            body.suspect = true;
            cast(body, op, ty, integer);
        }
        _ => {
            let other = cx.with_scalar_type(ty, body.dice.pick(&body.around.floats));
            match width(body, other).cmp(&bits) {
                std::cmp::Ordering::Less => cast(body, CastOp::FpTrunc, ty, other),
                std::cmp::Ordering::Greater => cast(body, CastOp::FpExt, ty, other),
                std::cmp::Ordering::Equal => {
                    reinterpret(body, ty, cx.with_scalar_type(ty, cx.int_type(bits)));
                }
            }
        }
    }
}

/// A bitcast in either direction.
fn reinterpret(body: &mut Body<'_>, one: Type, other: Type) {
    let (from, to) = body.dice.pick(&[(one, other), (other, one)]);
    cast(body, CastOp::Bitcast, from, to);
}

pub(super) fn vector(body: &mut Body<'_>) {
    let ty = body.dice.pick(&body.around.vectors);
    let shape = body.cx.as_vector(ty).expect("these types are vectors");
    let index = if body.dice.chance(10) {
        body.suspect = true;
        let ty = body.integer_type();
        body.value(ty)
    } else {
        let lane = body.dice.between(0..=shape.lanes - 1);
        body.int(Type::I32, lane.into())
    };
    match body.dice.below(10) {
        0..=2 => {
            let vector = body.value(ty);
            body.emit(|build| build.extract_element(vector, index));
        }
        3..=5 => {
            let (vector, element) = (body.value(ty), body.value(shape.element));
            body.emit(|build| build.insert_element(vector, element, index));
        }
        6..=8 => {
            let (left, right) = (body.value(ty), body.value(ty));
            let mut mask: Vec<_> =
                (0..shape.lanes).map(|_| body.dice.between(0..=2 * shape.lanes - 1)).collect();
            if body.has(Feature::Undef) {
                (mask[0], body.suspect) = (Indices::POISON_LANE, true);
            }
            body.emit(|build| build.shuffle(left, right, &mask));
        }
        _ => reinterpret(body, ty, body.cx.int_type(shape.lanes * width(body, ty))),
    }
}

pub(super) fn aggregate(body: &mut Body<'_>) {
    let ty = body.around.aggregate;
    let (whole, path) = (body.value(ty), body.dice.pick(&[&[0][..], &[1, 0], &[1, 1], &[1]]));
    if body.dice.chance(50) {
        let member = body.value(body.cx.type_at_path(ty, path).expect("the struct has this path"));
        body.emit(|build| build.insert_value(whole, member, path));
    } else {
        body.emit(|build| build.extract_value(whole, path));
    }
}
