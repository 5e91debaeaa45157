//! A generator for `instsimplify`.

use passwright_core::{Flags, FloatOp, IntOp, IntPredicate};
use passwright_ir::{CastOp, Inst, Module, Op, Packing, Type, Value};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Feature::*;
use passwright_testgen::ssa::{Body, Recipe};

use super::either;
use super::memory::at;

/// Short expressions of two variables and a few telling constants, so that patterns come up often.
pub fn instsimplify(dice: &mut Dice) -> Module {
    let recipe = Recipe::default()
        .size(4, 5)
        .with(Flags, 30)
        .with(Accesses, 4)
        .with(Vectors, 12)
        .with(Aggregates, 6);
    let recipe = recipe.statement(250, expression).statement(12, members).statement(12, lanes);
    recipe
        .statement(12, addresses)
        .statement(8, floats)
        .statement(5, expectation)
        .statement(12, lengths)
        .generate(dice)
}

/// The values of one expression, all of one type.
struct Pool {
    ty: Type,
    width: i64,
    /// Its own constant, which several operations may share.
    number: i64,
    values: Vec<Value>,
}

impl Pool {
    fn constant(&self, body: &mut Body<'_>) -> Value {
        let (own, top) = (self.number, 1i64 << (self.width - 1));
        let number = body.dice.pick(&[
            own,
            own,
            own,
            0,
            0,
            1,
            1,
            -1,
            2,
            1 << own,
            (1 << own) - 1,
            -1 << own,
            top,
            top.wrapping_sub(1),
            self.width - 1,
        ]);
        body.cx.int(self.ty, number).into()
    }

    fn last(&self) -> Value {
        self.values[self.values.len() - 1]
    }

    fn any(&self, body: &mut Body<'_>) -> Value {
        if body.dice.chance(55) { self.constant(body) } else { body.dice.pick(&self.values) }
    }

    fn operands(&self, body: &mut Body<'_>) -> [Value; 2] {
        let mut operands = [self.last(), self.any(body)];
        operands.rotate_left(body.dice.chance(20).into());
        operands
    }

    fn comparison(&self, body: &mut Body<'_>) -> Value {
        let predicate = if body.dice.chance(40) {
            body.dice.pick(&[IntPredicate::Eq, IntPredicate::Ne])
        } else {
            body.dice.pick(IntPredicate::ALL)
        };
        let (operands, ty) = (self.operands(body), body.cx.with_scalar_type(self.ty, Type::I1));
        let holds = flagged(body, Op::ICmp(predicate), ty, &operands);
        if body.dice.chance(15) {
            flagged(body, Op::Int(IntOp::Xor), ty, &[holds, body.cx.int(ty, 1).into()])
        } else {
            holds
        }
    }

    /// `value` as an integer of `width` bits.
    fn resized(&self, body: &mut Body<'_>, value: Value, width: i64) -> Value {
        let cx = body.cx;
        let from = cx
            .int_width(cx.scalar_type(body.build().function.value_type(cx, value)))
            .map_or(0, i64::from);
        let op = if width < from {
            CastOp::Trunc
        } else {
            body.dice.pick(&[CastOp::ZExt, CastOp::ZExt, CastOp::SExt])
        };
        let ty = cx.with_scalar_type(self.ty, cx.int_type(width as u32));
        if width == from { value } else { flagged(body, Op::Cast(op), ty, &[value]) }
    }
}

fn flagged(body: &mut Body<'_>, op: Op, ty: Type, operands: &[Value]) -> Value {
    let flags =
        (op.allowed_flags() - Flags::FAST).iter().filter(|_| body.dice.chance(25)).collect();
    body.build().with(flags).inst(op, ty, operands).into()
}

fn expression(body: &mut Body<'_>) {
    let cx = body.cx;
    let width = body.dice.weighted(&[(8, 8), (3, 4), (2, 32), (1, 64), (1, 1)]);
    let is_vector = body.dice.chance(8);
    let ty = if is_vector {
        cx.vector_type(cx.int_type(width as u32), 2)
    } else {
        cx.int_type(width as u32)
    };
    let mut pool = Pool { ty, width, number: body.dice.between(1..=4).into(), values: Vec::new() };
    for _ in 0..2 {
        // Parameters have the common types, and a constant would fold at once.
        let common = body.dice.pick(&[Type::I32, Type::I8, Type::I64]);
        let value = body.value(cx.with_scalar_type(ty, common));
        let value = if value.as_constant().is_some() {
            opaque(body, cx.with_scalar_type(ty, common))
        } else {
            value
        };
        pool.values.push(pool.resized(body, value, width));
    }
    let mut op = body.dice.pick(IntOp::ALL);
    for _ in 0..body.dice.between(1..=4) {
        let value = match body.dice.below(14) {
            0 | 1 => {
                let other = body.dice.pick(&[1, 2, 4, 8, 16, 65]);
                let value = pool.resized(body, pool.last(), other);
                pool.resized(body, value, width)
            }
            2 => {
                let holds = pool.comparison(body);
                pool.resized(body, holds, width)
            }
            3 => {
                let (holds, [yes, no]) = (pool.comparison(body), [(); 2].map(|()| pool.any(body)));
                body.build().select(holds, yes, no).into()
            }
            4 if !is_vector => {
                let (holds, [yes, no]) =
                    (body.defined_value(Type::I1), [(); 2].map(|()| pool.any(body)));
                either(body, holds, |_| yes, no).into()
            }
            _ => {
                use IntOp::*;
                if body.dice.chance(70) {
                    op = body.dice.pick(&[
                        Add, Add, Sub, Sub, Mul, Shl, Shl, LShr, LShr, AShr, And, And, Or, Or, Xor,
                        Xor, UDiv, SDiv, URem, SRem,
                    ]);
                }
                let operands = pool.operands(body);
                // Most divisions by a variable would be undefined on some input of every run.
                let is_safe = !op.can_trap()
                    || operands[1].as_constant().is_some() && !cx.is_zero(operands[1])
                    || body.dice.chance(15);
                flagged(body, Op::Int(if is_safe { op } else { Add }), ty, &operands)
            }
        };
        pool.values.push(value);
    }
    let result = match body.dice.below(5) {
        0 | 1 => pool.comparison(body),
        2 => pool.resized(body, pool.last(), (width / 2).max(1)),
        _ => pool.last(),
    };
    body.observe(result);
}

fn opaque(body: &mut Body<'_>, ty: Type) -> Value {
    let buffer = body.buffer();
    body.build().load_aligned(ty, buffer, passwright_ir::Align::ONE).into()
}

/// Members of a pair that is built in steps, perhaps on two paths.
fn members(body: &mut Body<'_>) {
    let cx = body.cx;
    let ty = cx.struct_type(&[Type::I32, cx.array_type(Type::I32, 2)], Packing::Aligned);
    const PATHS: [&[u32]; 4] = [&[0], &[1, 0], &[1, 1], &[1]];
    let mut wholes = vec![opaque(body, ty), cx.poison(ty).into()];
    for _ in 0..body.dice.between(1..=4) {
        let (path, from, into) =
            (body.dice.pick(&PATHS), body.dice.pick(&wholes), wholes[wholes.len() - 1]);
        let source =
            if path == [1] || body.dice.chance(60) { path } else { body.dice.pick(&PATHS[..3]) };
        let member = body.build().extract_value(from, source);
        let mut whole = body.build().insert_value(into, member, path);
        if body.dice.chance(25) {
            let holds = body.defined_value(Type::I1);
            whole = either(body, holds, |_| whole.into(), from);
        }
        wholes.push(whole.into());
    }
    let (path, whole) = (body.dice.pick(&PATHS), wholes[wholes.len() - 1]);
    let member = body.build().extract_value(whole, path);
    body.observe(member);
    body.observe(whole);
}

fn lanes(body: &mut Body<'_>) {
    let (cx, ty) = (body.cx, body.cx.vector_type(Type::I16, 2));
    let mut vectors = vec![opaque(body, ty), body.value(ty)];
    let index = |body: &mut Body<'_>| {
        Value::from(cx.int(Type::I32, body.dice.weighted(&[(8, 0), (8, 1), (1, 2)])))
    };
    for _ in 0..body.dice.between(1..=3) {
        let (from, into, [read, written]) =
            (body.dice.pick(&vectors), vectors[vectors.len() - 1], [(); 2].map(|()| index(body)));
        let vector: Inst = if body.dice.chance(30) {
            let mask = [(); 2].map(|()| body.dice.pick(&[0, 1, 2, 3, u32::MAX]));
            body.build().shuffle(into, from, &mask)
        } else {
            let lane = body.build().extract_element(from, read);
            body.build().insert_element(into, lane, written)
        };
        vectors.push(vector.into());
    }
    let (read, last) = (index(body), vectors[vectors.len() - 1]);
    let lane = body.build().extract_element(last, read);
    body.observe(lane);
    body.observe(last);
}

/// Constant steps from one pointer, which may leave its object and come back.
fn addresses(body: &mut Body<'_>) {
    let (cx, base) = (body.cx, body.buffer());
    let [a, b] = [(); 2].map(|()| {
        let distance = body.dice.pick(&[0, 4, 8, 100]);
        let (first, back) =
            (at(body, base, distance), cx.int(Type::I32, body.dice.pick(&[0, -1, -25, 1])));
        let flags = body.dice.pick(&[
            Flags::empty(),
            Flags::INBOUNDS,
            Flags::NUW,
            Flags::INBOUNDS | Flags::NUW,
        ]);
        Value::from(body.build().with(flags).gep(Type::I32, first, &[back.into()]))
    });
    let (index, step) = (body.defined_value(Type::I8), body.constant(Type::I8));
    let sum = flagged(body, Op::Int(IntOp::Add), Type::I8, &[index, step.into()]);
    let wide = body.build().cast(CastOp::SExt, sum, Type::I64);
    let element = body.build().gep(Type::I16, base, &[wide.into()]);
    body.observe(element);
    let (predicate, other) =
        (body.dice.pick(IntPredicate::ALL), body.dice.pick(&[b, cx.zero(Type::PTR).into()]));
    let mut build = body.build();
    let holds = build.icmp(predicate, a, other);
    let [a, b] = [a, b].map(|it| build.cast(CastOp::PtrToInt, it, Type::I32));
    let distance = build.sub(a, b);
    body.observe(holds);
    body.observe(distance);
}

fn floats(body: &mut Body<'_>) {
    let (cx, value, op) = (body.cx, opaque(body, Type::FLOAT), body.dice.pick(FloatOp::ALL));
    let bits = body.dice.pick(&[0.0f32, -0.0, 1.0, -1.0]).to_bits();
    let mut operands = [
        value,
        cx.float_constant(passwright_core::Float::from_bits(
            passwright_core::FloatFormat::Single,
            bits.into(),
        ))
        .into(),
    ];
    operands.rotate_left(body.dice.below(2));
    let flags = body.dice.pick(&[Flags::empty(), Flags::empty(), Flags::NSZ]);
    let result = body.build().with(flags).inst(Op::Float(op), Type::FLOAT, &operands);
    body.observe(result);
}

fn expectation(body: &mut Body<'_>) {
    let (value, [expected, other]) =
        (body.defined_value(Type::I32), [(); 2].map(|()| body.constant(Type::I32)));
    let hinted = body.build().intrinsic("llvm.expect.i32", Type::I32, &[value, expected.into()]);
    let holds = body.build().icmp(IntPredicate::Ne, hinted, other);
    let result = either(body, holds.into(), |_| value, other.into());
    body.observe(result);
}

/// What iterators leave: the length of an array from its two ends, and checked arithmetic.
fn lengths(body: &mut Body<'_>) {
    let (cx, base, wide) = (body.cx, body.buffer(), crate::place::index_type(body.cx, Type::PTR));
    let (count, size) = (body.value(wide), body.dice.pick(&[1, 4, 24]));
    let end =
        flagged(body, Op::GetElementPtr(cx.array_type(Type::I8, size)), Type::PTR, &[base, count]);
    let [start, stop] = [base, end].map(|it| body.build().cast(CastOp::PtrToInt, it, wide));
    let bytes = body.build().sub(stop, start);
    let (op, right) = body.dice.pick(&[
        (IntOp::UDiv, size),
        (IntOp::SDiv, size),
        (IntOp::AShr, 2),
        (IntOp::LShr, 2),
    ]);
    let length =
        flagged(body, Op::Int(op), wide, &[bytes.into(), cx.int(wide, right as i64).into()]);
    body.observe(length);

    let (holds, narrow) = (body.defined_value(Type::I1), body.dice.pick(&[wide, wide, Type::I8]));
    let mut build = body.build();
    let maybe = build.select(holds, end, cx.zero(Type::PTR));
    let address = build.cast(CastOp::PtrToInt, maybe, narrow);
    let is_some = build.icmp(IntPredicate::Ne, address, cx.zero(narrow));
    body.observe(is_some);

    let (operands, name) =
        ([(); 2].map(|()| body.value(Type::I8)), body.dice.pick(&["sadd", "usub", "smul"]));
    let (pair, member) =
        (cx.struct_type(&[Type::I8, Type::I1], Packing::Aligned), body.dice.pick(&[0, 0, 1]));
    let checked = body.build().intrinsic(&format!("llvm.{name}.with.overflow.i8"), pair, &operands);
    let result = body.build().extract_value(checked, &[member]);
    body.observe(result);

    let (modulus, zero) = (cx.int(Type::I8, body.dice.pick(&[2, 8, -128, 6])), cx.zero(Type::I8));
    let rest = body.build().int_op(IntOp::SRem, operands[0], modulus);
    let predicate = body.dice.pick(&[IntPredicate::Eq, IntPredicate::Ne, IntPredicate::Slt]);
    let divides = body.build().icmp(predicate, rest, zero);
    body.observe(divides);
}
