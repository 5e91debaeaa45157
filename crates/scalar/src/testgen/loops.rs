//! Generators for the loop passes.

use passwright_core::{IntOp, IntPredicate};
use passwright_ir::{Align, Block, Module, Type, Value};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Feature::*;
use passwright_testgen::ssa::{Body, Recipe};

use super::memory::{at, few_stores, object};

/// Loops that test at their top, and general ones with several entries, latches and exits.
pub fn loops(dice: &mut Dice) -> Module {
    let recipe = Recipe::default().size(10, 3).with(Loops, 45).with(Hints, 30).with(DebugInfo, 30);
    recipe.with(Phis, 85).with(Exceptions, 3).statement(30, counted_loop).generate(dice)
}

/// Small loops that count in many ways, some between constants.
pub fn loop_unroll(dice: &mut Dice) -> Module {
    Recipe::default()
        .size(4, 3)
        .with(DebugInfo, 25)
        .statement(70, small_loop)
        .statement(15, counted_loop)
        .generate(dice)
}

/// A few steps up or down, perhaps next to where the counter wraps around.
fn small_loop(body: &mut Body<'_>) {
    use IntPredicate::*;
    let (cx, any) = (body.cx, body.defined_value(Type::I32));
    let (number, step) =
        (|it| Value::from(cx.int(Type::I32, it)), body.dice.pick(&[1, 1, -1, 2, -3]));
    let near = body.dice.pick(&[0, 0, -5, 20, i32::MAX as i64 - 6]);
    let (is_known, ahead) = (body.dice.chance(35), body.dice.between(1..=11).into());
    let predicate =
        body.dice.pick(if step > 0 { &[Ne, Slt, Ult, Sle] } else { &[Ne, Sgt, Ugt, Sge] });
    let behind = if predicate == Ne { 0 } else { body.dice.pick(&[0, 4]) };
    let lags = body.dice.chance(20);
    let mut build = body.build();
    let few = build.and(any, number(15));
    let steps = if is_known { number(ahead) } else { build.add(few, number(1 - behind)).into() };
    let distance = build.mul(steps, number(step));
    let bound = if is_known {
        number(near + ahead * step)
    } else {
        build.add(distance, number(near)).into()
    };
    let (before, [header, exit]) = (build.block(), [(); 2].map(|()| build.function.add_block()));
    build.jump(header);
    let index = build.switch_to(header).phi(Type::I32, &[(number(near), before)]);
    let sum = build.phi(Type::I32, &[(any, before)]);
    body.switch_to(header);
    let value = if body.dice.chance(50) { index.into() } else { self::step(body, any, exit, 1) };
    let mut build = body.build();
    let (mixed, next, latch) =
        (build.mul(sum, number(3)), build.add(index, number(step)), build.block());
    let new_sum = build.add(mixed, value);
    let more = build.icmp(predicate, if lags { index } else { next }, bound);
    build.branch(more, header, exit);
    build.function.add_phi_input(index, next, latch);
    build.function.add_phi_input(sum, new_sum, latch);
    body.switch_to(exit);
    body.observe(sum);
}

/// Loops with invariant operations and accesses, of which some are guarded, trap or alias.
pub fn licm(dice: &mut Dice) -> Module {
    Recipe::default().size(5, 3).with(Loops, 25).statement(70, counted_loop).generate(dice)
}

fn counted_loop(body: &mut Body<'_>) {
    let sum = nested_loop(body, 0);
    body.observe(sum);
}

/// A loop of up to three iterations, which may be none. Gives a value that it computes.
fn nested_loop(body: &mut Body<'_>, depth: u32) -> Value {
    let (cx, any, first) = (body.cx, body.defined_value(Type::I32), body.defined_value(Type::I32));
    let (number, tests_first) = (|it| cx.int(Type::I32, it), body.dice.chance(50));
    let mut build = body.build();
    let (count, before) = (build.and(any, number(3)), build.block());
    let [header, inside, exit] = [(); 3].map(|()| build.function.add_block());
    build.jump(header);
    let index = build.switch_to(header).phi(Type::I32, &[(number(0).into(), before)]);
    let sum = build.phi(Type::I32, &[(first, before)]);
    let early = build.mul(sum, index);
    if tests_first {
        let more = build.icmp(IntPredicate::Ult, index, count);
        build.branch(more, inside, exit);
    } else {
        build.jump(inside);
    }
    body.switch_to(inside);
    let mut new_sum = Value::from(body.dice.pick(&[sum, early]));
    for _ in 0..body.dice.between(1..=4) {
        let value = step(body, index.into(), exit, depth);
        new_sum = body.build().add(new_sum, value).into();
    }
    let mut build = body.build();
    let (next, latch) = (build.add(index, number(1)), build.block());
    if tests_first {
        build.jump(header);
    } else {
        let more = build.icmp(IntPredicate::Ult, next, count);
        build.branch(more, header, exit);
    }
    build.function.add_phi_input(index, next, latch);
    build.function.add_phi_input(sum, new_sum, latch);
    body.switch_to(exit);
    if body.dice.chance(50) {
        return body.dice.pick(&[sum, sum, early]).into();
    }
    let mut build = body.build();
    let leaving = |from| (Value::from(if from == header { sum } else { index }), from);
    let inputs: Vec<_> = build.function.predecessors(exit).map(leaving).collect();
    build.phi(Type::I32, &inputs).into()
}

/// One statement of a loop, which may be under a condition. It defines nothing for later statements.
fn step(body: &mut Body<'_>, index: Value, exit: Block, depth: u32) -> Value {
    let cx = body.cx;
    let (left, right, zero) =
        (body.defined_value(Type::I32), body.defined_value(Type::I32), cx.int(Type::I32, 0));
    match body.dice.below(12) {
        0 | 1 if depth < 3 => {
            let tested = body.dice.pick(&[right, index]);
            let holds = body.build().icmp(IntPredicate::Ne, tested, zero);
            let mut build = body.build();
            let (head, [then, join]) =
                (build.block(), [(); 2].map(|()| build.function.add_block()));
            build.branch(holds, then, join);
            body.switch_to(then);
            let value = match body.dice.chance(25) {
                true => body.build().udiv(left, right).into(),
                false => step(body, index, exit, depth + 1),
            };
            let end = body.build().block();
            body.build().jump(join);
            body.switch_to(join);
            body.build().phi(Type::I32, &[(value, end), (index, head)]).into()
        }
        2 if depth < 2 => nested_loop(body, depth + 1),
        3 => {
            let mut build = body.build();
            let (leaves, rest) =
                (build.icmp(IntPredicate::Eq, index, right), build.function.add_block());
            build.branch(leaves, exit, rest);
            body.switch_to(rest);
            index
        }
        4 => {
            let op = body.dice.pick(IntOp::ALL);
            body.build().int_op(op, left, right).into()
        }
        5 => {
            body.observe(index);
            index
        }
        6 => {
            few_stores(body);
            index
        }
        7 => {
            // The element that the next iteration reads, or that this one does.
            let base = object(body, 30);
            let element = body.build().gep(Type::I16, base, &[index]);
            let [read, written] = [(); 2].map(|()| {
                let offset = body.dice.pick(&[0, 2]);
                at(body, element.into(), offset)
            });
            let old = body.build().load_aligned(Type::I32, read, Align::ONE);
            body.build().store_aligned(left, written, Align::ONE);
            old.into()
        }
        kind => {
            // Only an access that runs may be beyond the object.
            let (base, offset) =
                (object(body, 30), body.dice.weighted(&[(8, 0), (4, 4), (depth, 4096)]));
            let pointer = at(body, base, offset);
            let old = body.build().load_aligned(Type::I32, pointer, Align::ONE);
            if kind > 9 {
                let new = body.build().add(old, index);
                body.build().store_aligned(new, pointer, Align::ONE);
            }
            old.into()
        }
    }
}
