//! For each pass, a generator of modules that make it fire and reach its conditions.

mod counters;
mod expressions;
mod loops;
mod memory;
mod modules;

use passwright_core::{Flags, IntOp, IntPredicate};
use passwright_ir::{
    Attr, Attribute, AttributeList, Builder, CallInfo, CastOp, GlobalKind, InsertPoint, Inst,
    Module, Op, Type, Value,
};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Feature::*;
use passwright_testgen::ssa::{Body, Recipe};

pub use crate::osr::testgen::osr;
pub use counters::{indvars, loop_idiom};
pub use expressions::instsimplify;
pub use loops::{licm, loop_unroll, loops};
pub use memory::{dse, gvn, sroa};
pub use modules::{function_attrs, globaldce, inline_with_threshold, optimiser, tailcallelim};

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
        .statement(5, join)
        .generate(dice)
}

/// A choice between two constants, of which some are `undef` or poison, wholly or in one lane.
fn join(body: &mut Body<'_>) {
    let (cx, condition) = (body.cx, body.defined_value(Type::I1));
    let ty = cx.vector_type(Type::I8, 2);
    let [yes, no] = [(); 2].map(|()| {
        let lane = body.dice.pick(&[cx.int(Type::I8, 1), cx.poison(Type::I8), cx.undef(Type::I8)]);
        body.dice.pick(&[cx.undef(ty), cx.aggregate(ty, &[lane, cx.int(Type::I8, 2)])])
    });
    let chosen = match body.dice.chance(30) {
        true => body.build().select(condition, yes, no),
        false => either(body, condition, |_| yes.into(), no.into()),
    };
    body.observe(chosen);
}

/// A phi of what `then` computes if `condition` holds, and of `otherwise`.
fn either(
    body: &mut Body<'_>,
    condition: Value,
    then: impl FnOnce(&mut Builder<'_>) -> Value,
    otherwise: Value,
) -> Inst {
    let mut build = body.build();
    let (head, [arm, join]) = (build.block(), [(); 2].map(|()| build.function.add_block()));
    build.branch(condition, arm, join);
    let value = then(build.switch_to(arm));
    build.jump(join);
    let ty = build.function.value_type(build.cx, value);
    body.switch_to(join);
    body.build().phi(ty, &[(value, arm), (otherwise, head)])
}

/// A narrow value of known range that goes through one more instruction, and is then compared with
/// a constant near its bound. The checker can try every choice for a value this narrow.
fn bounded(body: &mut Body<'_>) {
    let (cx, ty) = (body.cx, body.cx.int_type(4));
    let (wide, bound) = (body.value(Type::I8), body.dice.pick(&[1, 3, 7]));
    let flags = body.dice.pick(&[Flags::NUW, Flags::empty()]);
    let narrow = body.build().with(flags).cast(CastOp::Trunc, wide, ty);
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

/// Branches on phis of constants, in blocks whose other values are used further on.
pub fn jump_threading(dice: &mut Dice) -> Module {
    let recipe = Recipe::default().size(10, 3).with(Phis, 90).with(Constants, 35).with(Loops, 20);
    recipe.with(DebugInfo, 25).statement(40, decided_branch).generate(dice)
}

fn decided_branch(body: &mut Body<'_>) {
    let (condition, unknown) = (body.defined_value(Type::I1), body.defined_value(Type::I8));
    let ([known, limit], predicate) =
        ([(); 2].map(|()| body.constant(Type::I8)), body.dice.pick(IntPredicate::ALL));
    let code = either(body, condition, |_| known.into(), unknown);
    let sum = body.build().add(code, unknown);
    let holds = body.build().icmp(predicate, code, limit);
    let result = either(body, holds.into(), |build| build.mul(sum, code).into(), sum.into());
    body.observe(result);
    body.define(sum);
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
    let recipe = recipe.with(Exceptions, 4).with(Unreachable, 6).with(EndlessLoops, 1);
    let recipe = recipe.with(GuardedAccesses, 8);
    recipe.statement(8, guarded_test).statement(4, guarded_operation).generate(dice)
}

/// `b ? a op b : c`, where the operation may trap if `b` is zero.
fn guarded_operation(body: &mut Body<'_>) {
    let [left, right, otherwise] = [(); 3].map(|()| body.defined_value(Type::I8));
    let (op, zero) = (body.dice.pick(IntOp::ALL), body.cx.int(Type::I8, 0));
    let guard = body.build().icmp(IntPredicate::Ne, right, zero);
    let result =
        either(body, guard.into(), |build| build.int_op(op, left, right).into(), otherwise);
    body.observe(result);
}

/// `if (a && b)`, where `b` may be poison or trap unless `a` holds.
fn guarded_test(body: &mut Body<'_>) {
    let (guard, left) = (body.defined_value(Type::I1), body.value(Type::I8));
    let (op, right) = (body.dice.pick(IntOp::ALL), body.constant(Type::I8));
    let flags = Op::Int(op).allowed_flags();
    let mut build = body.build();
    let [second, then, join] = [(); 3].map(|()| build.function.add_block());
    build.branch(guard, second, join);
    let risky = build.switch_to(second).with(flags).int_op(op, left, right);
    let holds = build.icmp(IntPredicate::Slt, risky, right);
    build.branch(holds, then, join);
    body.switch_to(then);
    body.observe(left);
    body.build().jump(join);
    body.switch_to(join);
}

/// Many calls of a second function, whose attributes often differ from its caller's.
pub fn inline(dice: &mut Dice) -> Module {
    if dice.chance(15) {
        return call_by_value(dice);
    }
    let recipe = Recipe::default().size(6, 4).with(Callees, 100).with(Calls, 60);
    let mut module = recipe.with(DebugInfo, 30).generate(dice);
    if dice.chance(40) {
        vary_attributes(&mut module, dice);
    }
    module
}

/// Gives each function its own choice of attributes that inlining must match or merge.
fn vary_attributes(module: &mut Module, dice: &mut Dice) {
    const KEYWORDS: &[&[Attr]] = &[
        &[Attr::MustProgress],
        &[Attr::NullPointerIsValid],
        &[Attr::NoImplicitFloat],
        &[Attr::SanitizeAddress],
        &[Attr::Ssp, Attr::SspStrong, Attr::SspReq],
    ];
    const STRINGS: &[(&str, &[&str])] = &[
        ("min-legal-vector-width", &["0", "128", "512"]),
        ("no-trapping-math", &["true", "false"]),
        ("no-builtins", &[""]),
        ("stack-probe-size", &["1024", "8192"]),
        ("aarch64_pstate_sm_enabled", &[""]),
        ("of-no-known-meaning", &["1", "2"]),
    ];
    for global in module.functions().iter().map(|it| it.global()).collect::<Vec<_>>() {
        let cx = module.context_mut();
        let mut set = cx.function_attributes(global).function;
        for _ in 0..dice.between(0..=2) {
            let attribute = if dice.chance(50) {
                let choices = dice.pick(KEYWORDS);
                set = choices.iter().fold(set, |set, &kind| cx.without_attribute(set, kind));
                Attribute::Keyword(dice.pick(choices))
            } else {
                let (key, values) = dice.pick(STRINGS);
                Attribute::String(cx.symbol(key), cx.symbol(dice.pick(values)))
            };
            set = cx.with_attribute(set, attribute);
        }
        cx.edit_global(global, |data| {
            if let GlobalKind::Function(header) = &mut data.kind {
                header.attributes.function = set;
            }
        });
    }
}

/// Calls of a function that writes its copy of an argument, and has two returns.
fn call_by_value(dice: &mut Dice) -> Module {
    let (mut module, params) = (Module::new(), [Type::PTR, Type::I32]);
    let (callee, cx) = module.add_function("g", Type::I32, &params).expect("the name is free");
    let mut attributes = AttributeList::default();
    attributes.set_param(0, cx.attribute_set(&[Attribute::Type(Attr::ByVal, Type::I32)]));
    let (global, [copy, number]) = (callee.global(), [0, 1].map(|index| callee.param(index)));
    let mut build = Builder::in_new_block(callee, cx);
    let old = build.load(Type::I32, copy);
    let new = build.int_op(dice.pick(&[IntOp::Add, IntOp::Xor, IntOp::Mul]), old, number);
    build.store(new, copy);
    let holds = build.icmp(dice.pick(IntPredicate::ALL), old, number);
    let [one, other] = [(); 2].map(|()| build.function.add_block());
    build.branch(holds, one, other);
    build.switch_to(one).ret(old);
    build.switch_to(other).ret(new);
    module.context_mut().edit_global(global, |data| {
        if let GlobalKind::Function(header) = &mut data.kind {
            header.attributes = attributes.clone();
        }
    });

    let (caller, cx) = module.add_function("f", Type::I32, &params).expect("the name is free");
    let mut info = CallInfo::new(cx.global(global).value_type);
    info.attributes = attributes;
    let [original, mut result] = [0, 1].map(|index| caller.param(index));
    let mut build = Builder::in_new_block(caller, cx);
    for _ in 0..dice.between(1..=3) {
        result =
            build.call_with(info.clone(), cx.global_address(global), &[original, result]).into();
    }
    build.ret(result);
    module
}
