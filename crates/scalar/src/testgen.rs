//! For each pass, a generator of modules that make it fire and reach its conditions.

use passwright_core::{IntOp, IntPredicate};
use passwright_ir::{Builder, CastOp, InsertPoint, Module, Type};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Feature::*;
use passwright_testgen::ssa::{Body, Recipe};

pub use crate::osr::testgen::osr;

/// Many slots that are read and written across loops, of which some have one use that forbids
/// promoting them.
pub fn mem2reg(dice: &mut Dice) -> Module {
    let slots = Recipe::default().with(Allocas, 6).with(Globals, 1).with(Accesses, 90);
    let recipe = slots.with(Integers, 20).with(Addresses, 6).with(Loops, 20).with(Undef, 6);
    recipe.with(DebugInfo, 25).statement(15, slot_without_first_value).generate(dice)
}

/// A slot that only this statement uses, and that a load may find empty: it is written after the
/// load, for the next round of a loop, or only on one way to the load.
fn slot_without_first_value(body: &mut Body<'_>) {
    let ty = body.dice.pick(&[Type::I32, Type::I8]);
    let (value, condition) = (body.value(ty), body.defined_value(Type::I1));
    let Builder { function, cx, .. } = body.build();
    let slot = Builder::new(function, cx, InsertPoint::Start(function.entry())).alloca(ty);
    let stores_first = body.dice.chance(50);
    if stores_first {
        let mut build = body.build();
        let [then, join] = [(); 2].map(|()| build.function.add_block());
        build.branch(condition, then, join);
        build.switch_to(then).store(value, slot);
        build.jump(join);
        body.switch_to(join);
    }
    let loaded = body.build().load(ty, slot);
    body.observe(loaded);
    if !stores_first {
        body.build().store(value, slot);
    }
}

/// Constants, and values of known range, that flow through phis into conditions.
pub fn sccp(dice: &mut Dice) -> Module {
    let constants = Recipe::default().with(Constants, 45).with(Undef, 6).with(Flags, 20);
    let recipe = constants.with(Integers, 60).with(Phis, 85).with(Loops, 20).with(Globals, 4);
    recipe
        .with(Allocas, 1)
        .with(Accesses, 12)
        .with(Intrinsics, 10)
        .statement(15, bounded)
        .generate(dice)
}

/// A narrow value of known range that goes through one more instruction, and is then compared with
/// a constant near its bound. The checker can try every choice for a value this narrow.
fn bounded(body: &mut Body<'_>) {
    let (cx, ty) = (body.cx, body.cx.int_type(4));
    let (wide, bound) = (body.value(Type::I8), body.dice.pick(&[1, 3, 7]));
    let narrow = body.build().cast(CastOp::Trunc, wide, ty);
    let masked = body.build().and(narrow, cx.int(ty, bound));
    let (op, other) = (body.dice.pick(IntOp::ALL), body.constant(ty));
    let value = match body.dice.chance(40) {
        true => body.build().freeze(masked),
        false => body.build().int_op(op, masked, other),
    };
    let limit = cx.int(ty, bound + body.dice.pick(&[0, 1, -1]));
    let predicate = body.dice.pick(IntPredicate::ALL);
    let holds = body.build().icmp(predicate, value, limit);
    body.observe(value);
    body.observe(holds);
    body.define(holds);
}

/// Few effects, so that whole branches are dead, and calls that are only nearly free of them.
pub fn adce(dice: &mut Dice) -> Module {
    let quiet = Recipe::default().size(16, 3).with(Accesses, 8).with(EmptyBlocks, 35);
    quiet.with(OrderedAccesses, 4).with(Exceptions, 4).with(EndlessLoops, 1).generate(dice)
}

/// Small and empty blocks, with phis and conditions that repeat.
pub fn simplifycfg(dice: &mut Dice) -> Module {
    let small = Recipe::default().size(14, 2).with(EmptyBlocks, 45).with(Phis, 70);
    let recipe = small.with(Equalities, 30).with(Constants, 25).with(Flags, 30).with(Undef, 6);
    recipe.with(Exceptions, 4).with(Unreachable, 6).with(EndlessLoops, 1).generate(dice)
}
