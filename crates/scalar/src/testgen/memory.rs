//! Generators for the passes that follow bytes through memory.

use passwright_core::{Flags, IntOp, IntPredicate};
use passwright_ir::{
    Access, Align, AttachmentKind, Builder, InsertPoint, Metadata, Module, NodeData, Op, Packing,
    Type, Value,
};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Feature::*;
use passwright_testgen::ssa::{Body, Recipe};

use super::either;

/// The bytes of a slot. A buffer has at least as many.
const ROOM: u64 = 16;
const SLOT_NAME: &[u8] = b"bytes";

fn recipe() -> Recipe {
    Recipe::default()
        .size(7, 6)
        .with(Integers, 12)
        .with(Floats, 2)
        .with(Vectors, 2)
        .with(Undef, 5)
        .with(Loops, 20)
}

/// Slots that are accessed in parts of many types, and copied among each other and other memory.
pub fn sroa(dice: &mut Dice) -> Module {
    let recipe =
        recipe().with(DebugInfo, 25).with(PartialAccesses, 12).with(Calls, 3).with(Addresses, 2);
    recipe
        .statement(120, any_access)
        .statement(50, transfer)
        .statement(6, chosen_load)
        .statement(6, pass_through)
        .generate(dice)
}

/// Operations and accesses that repeat, with and without something in between that matters.
pub fn gvn(dice: &mut Dice) -> Module {
    let recipe = recipe().with(Flags, 30).with(OrderedAccesses, 5).statement(80, few_accesses);
    let recipe = recipe.statement(25, any_access).statement(25, transfer).statement(30, repetition);
    recipe
        .statement(10, guarded_use)
        .statement(8, guarded_select)
        .statement(8, indexed_accesses)
        .statement(6, copy_of_copy)
        .generate(dice)
}

/// Many writes to a few places.
pub fn dse(dice: &mut Dice) -> Module {
    let recipe = recipe()
        .with(Exceptions, 4)
        .with(Lifetimes, 5)
        .statement(90, few_stores)
        .statement(25, few_accesses);
    recipe
        .statement(15, any_access)
        .statement(20, transfer)
        .statement(8, indexed_accesses)
        .generate(dice)
}

/// One of three slots that only these statements use.
fn slot(body: &mut Body<'_>) -> Value {
    let (number, is_zeroed) = (body.dice.below(3), body.dice.chance(60));
    let Builder { function, cx, .. } = body.build();
    let entry = function.entry();
    if let Some(slot) =
        function.insts(entry).filter(|&inst| function.name(inst) == SLOT_NAME).nth(number)
    {
        return slot.into();
    }
    let mut build = Builder::new(function, cx, InsertPoint::Start(entry));
    let slot = build.alloca(cx.array_type(Type::I8, ROOM));
    build.function.set_name(slot, SLOT_NAME);
    if is_zeroed {
        fill(&mut build, slot.into(), cx.int(Type::I8, 0).into(), ROOM);
    }
    slot.into()
}

pub(super) fn object(body: &mut Body<'_>, slots_in_100: u32) -> Value {
    if body.dice.chance(slots_in_100) { slot(body) } else { body.buffer() }
}

pub(super) fn at(body: &mut Body<'_>, base: Value, offset: u64) -> Value {
    let (bytes, flags) =
        (body.cx.int(Type::I32, offset as i64), body.dice.pick(&[Flags::INBOUNDS, Flags::empty()]));
    if offset == 0 {
        base
    } else {
        body.build().with(flags).gep(Type::I8, base, &[bytes.into()]).into()
    }
}

/// An address for `size` bytes in `base`, most often at a multiple of that size.
fn somewhere(body: &mut Body<'_>, base: Value, size: u64) -> Value {
    let step = if body.dice.chance(12) { 1 } else { size.clamp(1, 8) };
    let offset = step * body.dice.below(((ROOM - size) / step + 1) as usize) as u64;
    at(body, base, offset)
}

fn fill(build: &mut Builder<'_>, to: Value, byte: Value, size: u64) {
    let [size, plain] =
        [(Type::I32, size as i64), (Type::I1, 0)].map(|(ty, it)| build.cx.int(ty, it).into());
    build.intrinsic("llvm.memset.p0.i32", Type::VOID, &[to, byte, size, plain]);
}

fn copy(body: &mut Body<'_>, to: Value, from: Value, size: u64) {
    let name =
        if body.dice.chance(60) { "llvm.memmove.p0.p0.i32" } else { "llvm.memcpy.p0.p0.i32" };
    let [size, plain] =
        [(Type::I32, size as i64), (Type::I1, 0)].map(|(ty, it)| body.cx.int(ty, it).into());
    body.build().intrinsic(name, Type::VOID, &[to, from, size, plain]);
}

fn store(body: &mut Body<'_>, ty: Type, pointer: Value) {
    let value = match body.dice.below(12) {
        0 => body.cx.poison(ty).into(),
        1 => body.cx.zero(ty).into(),
        _ => body.value(ty),
    };
    body.build().store_aligned(value, pointer, Align::ONE);
}

fn load(body: &mut Body<'_>, ty: Type, pointer: Value) {
    let (cx, is_volatile) = (body.cx, body.dice.chance(3));
    let load = body.build().inst(
        Op::Load(Access::aligned(Align::ONE).with_volatile(is_volatile)),
        ty,
        &[pointer],
    );
    if ty == Type::I32 && body.dice.chance(12) {
        let range = cx.node(NodeData::tuple([0, 2].map(|it| Metadata::Constant(cx.int(ty, it)))));
        body.build().function.set_attachment(cx, load, AttachmentKind::RANGE, Some(range));
    } else if ty != Type::PTR {
        body.define(load);
    }
    if body.dice.chance(70) {
        body.observe(load);
    }
}

fn any_access(body: &mut Body<'_>) {
    let cx = body.cx;
    let vector = |ty, lanes| cx.vector_type(ty, lanes);
    let rare = [
        Type::I1,
        cx.int_type(24),
        Type::FLOAT,
        Type::DOUBLE,
        Type::PTR,
        vector(Type::I32, 2),
        vector(Type::I16, 2),
        vector(Type::FLOAT, 4),
        vector(Type::I8, 3),
        vector(Type::I1, 8),
        cx.struct_type(&[Type::I8, Type::I32], Packing::Aligned),
    ];
    let ty = if body.dice.chance(40) {
        body.dice.pick(&rare)
    } else {
        body.dice.pick(&[Type::I32, Type::I8, Type::I16, Type::I64])
    };
    let base = object(body, 80);
    let pointer = somewhere(body, base, cx.store_size(ty).unwrap_or(ROOM));
    if body.dice.chance(50) { store(body, ty, pointer) } else { load(body, ty, pointer) }
}

fn few_places(body: &mut Body<'_>) -> Value {
    let (base, offset) = (object(body, 30), body.dice.pick(&[0, 0, 0, 4, 2]));
    at(body, base, offset)
}

fn few_accesses(body: &mut Body<'_>) {
    let pointer = few_places(body);
    match body.dice.below(10) {
        0..3 => store(body, Type::I32, pointer),
        3 => {
            let old = body.build().load_aligned(Type::I32, pointer, Align::ONE);
            if body.dice.chance(60) {
                few_stores(body);
            }
            body.build().store_aligned(old, pointer, Align::ONE);
        }
        _ => load(body, Type::I32, pointer),
    }
}

pub(super) fn few_stores(body: &mut Body<'_>) {
    let (pointer, ty) =
        (few_places(body), body.dice.pick(&[Type::I32, Type::I32, Type::I16, Type::I64]));
    store(body, ty, pointer);
}

fn transfer(body: &mut Body<'_>) {
    let size = body.dice.pick(&[ROOM, ROOM, 8, 8, 4, 3]);
    let [to, from] = [(); 2].map(|()| {
        let base = object(body, 65);
        somewhere(body, base, size)
    });
    if body.dice.chance(20) {
        let byte = if body.dice.chance(50) {
            body.constant(Type::I8).into()
        } else {
            body.value(Type::I8)
        };
        fill(&mut body.build(), to, byte, size);
    } else {
        copy(body, to, from, size);
    }
}

/// Bytes of which one is poison go through a slot, where they are also read as one number.
fn pass_through(body: &mut Body<'_>) {
    let (cx, from, slot, to) = (body.cx, body.buffer(), slot(body), body.buffer());
    body.build().store(cx.poison(Type::I8), from);
    copy(body, slot, from, 4);
    load(body, Type::I32, slot);
    let to = at(body, to, 8);
    copy(body, to, slot, 4);
}

fn copy_of_copy(body: &mut Body<'_>) {
    let (from, between, to) = (object(body, 30), slot(body), object(body, 30));
    copy(body, between, from, 8);
    if body.dice.chance(50) {
        few_stores(body);
    }
    let to = somewhere(body, to, 8);
    copy(body, to, between, 8);
}

/// A load through one of two addresses, of which the one that is not chosen may be invalid.
fn chosen_load(body: &mut Body<'_>) {
    let (slot, condition) = (slot(body), body.defined_value(Type::I1));
    let other =
        if body.dice.chance(25) { body.cx.zero(Type::PTR).into() } else { object(body, 80) };
    let chosen = match body.dice.chance(50) {
        true => body.build().select(condition, slot, other),
        false => either(body, condition, |_| slot, other),
    };
    if body.dice.chance(25) {
        few_stores(body);
    }
    load(body, Type::I32, chosen.into());
}

/// Accesses to `a[i]` and `a[i + 1]`, which meet if `i` changes between them.
fn indexed_accesses(body: &mut Body<'_>) {
    let (cx, base, any) = (body.cx, object(body, 40), body.defined_value(Type::I32));
    let index = body.build().and(any, cx.int(Type::I32, 1));
    let element = body.build().gep(Type::I32, base, &[index.into()]);
    for _ in 0..body.dice.between(1..=3) {
        let offset = body.dice.pick(&[0, 4]);
        let pointer = at(body, element.into(), offset);
        if body.dice.chance(50) {
            store(body, Type::I32, pointer)
        } else {
            load(body, Type::I32, pointer)
        }
    }
}

/// One operation twice, with other flags and perhaps with its operands the other way round.
fn repetition(body: &mut Body<'_>) {
    let mut operands = [(); 2].map(|()| body.defined_value(Type::I8));
    let op = match body.dice.chance(30) {
        true => Op::ICmp(body.dice.pick(IntPredicate::ALL)),
        false => {
            Op::Int(body.dice.pick(&[IntOp::Add, IntOp::Sub, IntOp::Mul, IntOp::Or, IntOp::Shl]))
        }
    };
    for _ in 0..2 {
        let flags = if body.dice.chance(50) { op.allowed_flags() } else { Flags::empty() };
        let ty = if let Op::ICmp(_) = op { Type::I1 } else { Type::I8 };
        let result = body.build().with(flags).inst(op, ty, &operands);
        body.observe(result);
        operands.rotate_left(body.dice.below(2));
    }
}

/// A comparison and its operand, used again under a branch on it and after that.
fn guarded_use(body: &mut Body<'_>) {
    let (value, constant, other) =
        (body.defined_value(Type::I8), body.constant(Type::I8), body.defined_value(Type::I1));
    let [first, second] = [(); 2].map(|()| body.dice.pick(&[IntPredicate::Eq, IntPredicate::Ne]));
    let test = body.build().icmp(first, value, constant);
    let condition = match body.dice.below(4) {
        0 => body.build().and(test, other),
        1 => body.build().or(test, other),
        _ => test,
    };
    let then = |build: &mut Builder<'_>| {
        let again = build.icmp(second, value, constant);
        let other = build.add(value, value);
        build.select(again, value, other).into()
    };
    let result = either(body, condition.into(), then, value);
    body.observe(result);
    body.observe(test);
}

/// A `select` that is used on both sides of a branch on its condition, and where the two meet.
fn guarded_select(body: &mut Body<'_>) {
    let (condition, [yes, no]) =
        (body.defined_value(Type::I1), [(); 2].map(|()| body.value(Type::I8)));
    let chosen = body.build().select(condition, yes, no);
    let joined = either(body, condition, |build| build.add(chosen, yes).into(), chosen.into());
    body.observe(joined);
    body.observe(chosen);
}
