//! Reads a value as another type, as a store and a load would.

use passwright_core::{Flags, FloatFormat, Int};
use passwright_ir::{Builder, CastOp, Constant, Context, Type, TypeData, Value};

/// Whether every pattern of the bytes of `ty` is a value of it, and loads and stores keep it.
pub(crate) fn fills_its_bytes(cx: &Context, ty: Type) -> bool {
    let scalar = cx.scalar_type(ty);
    matches!(cx.type_data(scalar), TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_))
        && cx.store_size(ty).is_some()
        && cx.type_layout(scalar).is_some_and(|layout| layout.bits % 8 == 0)
}

/// Whether `ty` converts to and from the integer of its size.
pub(crate) fn has_bits(cx: &Context, ty: Type) -> bool {
    let is_odd = match *cx.type_data(cx.scalar_type(ty)) {
        TypeData::Float(format) => matches!(format, FloatFormat::X87 | FloatFormat::DoubleDouble),
        TypeData::Pointer(_) => cx.as_vector(ty).is_some() || cx.is_non_integral(ty),
        _ => false,
    };
    fills_its_bytes(cx, ty) && !is_odd && cx.store_size(ty) <= Some(256)
}

pub(crate) fn size_of(cx: &Context, ty: Type) -> u64 {
    cx.store_size(ty).expect("this type has a fixed size")
}

pub(crate) fn int_of_size(cx: &Context, bytes: u64) -> Type {
    cx.int_type(8 * bytes as u32)
}

/// `value` as the type `to`, of the same size. Unless that is its own, both must [have bits](has_bits).
pub(crate) fn convert(build: &mut Builder<'_>, mut value: Value, to: Type) -> Value {
    let (cx, from) = (build.cx, build.function.value_type(build.cx, value));
    if from == to {
        return value;
    }
    let mut cast = |op, value: Value, to| match build.function.value_type(cx, value) == to {
        true => value,
        false => build.cast(op, value, to).into(),
    };
    let bits = int_of_size(cx, size_of(cx, to));
    if cx.address_space(from).is_some() {
        value = cast(CastOp::PtrToInt, value, bits);
    }
    if cx.address_space(to).is_none() {
        return cast(CastOp::Bitcast, value, to);
    }
    let number = cast(CastOp::Bitcast, value, bits);
    cast(CastOp::IntToPtr, number, to)
}

/// How many bits from the bottom of an integer of `whole` bytes the `size` bytes at `offset` are.
fn shift_of(cx: &Context, whole: u64, offset: u64, size: u64) -> i64 {
    8 * if cx.data_layout().is_big_endian() { whole - offset - size } else { offset } as i64
}

/// The value of type `ty` that lies `offset` bytes into `whole`. It is poison if any of `whole` is.
pub(crate) fn extract(build: &mut Builder<'_>, whole: Value, offset: u64, ty: Type) -> Value {
    let cx = build.cx;
    let (room, size) = (size_of(cx, build.function.value_type(cx, whole)), size_of(cx, ty));
    if room == size {
        return convert(build, whole, ty);
    }
    let mut bits = convert(build, whole, int_of_size(cx, room));
    if let shift @ 1.. = shift_of(cx, room, offset, size) {
        bits = build.lshr(bits, cx.int(int_of_size(cx, room), shift)).into();
    }
    let part = build.cast(CastOp::Trunc, bits, int_of_size(cx, size));
    convert(build, part.into(), ty)
}

/// The value of type `ty` whose bytes are those of `parts`, one after another.
pub(crate) fn concatenate(build: &mut Builder<'_>, parts: &[Value], ty: Type) -> Value {
    if let &[only] = parts {
        return convert(build, only, ty);
    }
    let (cx, room) = (build.cx, size_of(build.cx, ty));
    let (wide, mut offset, mut whole) = (int_of_size(cx, room), 0, None);
    for &part in parts {
        let size = size_of(cx, build.function.value_type(cx, part));
        let bits = convert(build, part, int_of_size(cx, size));
        let mut placed = build.cast(CastOp::ZExt, bits, wide);
        if let shift @ 1.. = shift_of(cx, room, offset, size) {
            placed = build.with(Flags::NUW).shl(placed, cx.int(wide, shift));
        }
        whole =
            Some(whole.map_or(placed, |earlier| build.with(Flags::DISJOINT).or(earlier, placed)));
        offset += size;
    }
    convert(build, whole.expect("a value has bytes").into(), ty)
}

/// The integer of `size` bytes that are all `byte`.
pub(crate) fn repeated(cx: &Context, byte: u8, size: u64) -> Constant {
    cx.int_constant(Int::from_le_bytes(8 * size as u32, &vec![byte; size as usize]))
}

/// The value of type `ty` whose bytes are all `byte`. Unless that is zero, `ty` must have bits.
pub(crate) fn fill(build: &mut Builder<'_>, byte: Value, ty: Type) -> Value {
    let (cx, size) = (build.cx, size_of(build.cx, ty));
    let bits = match cx.as_int(byte).and_then(Int::to_u64) {
        Some(0) => return cx.zero(ty).into(),
        Some(byte) => repeated(cx, byte as u8, size).into(),
        None if size == 1 => byte,
        None => {
            let wide = build.cast(CastOp::ZExt, byte, int_of_size(cx, size));
            build.mul(wide, repeated(cx, 1, size)).into()
        }
    };
    convert(build, bits, ty)
}
