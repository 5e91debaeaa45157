//! Generators for the passes over whole modules.

use passwright_core::{Flags, IntOp};
use passwright_ir::{
    Builder, ComdatSelection, Global, GlobalData, InsertPoint, Linkage, Module, Op, Type,
};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Feature::*;
use passwright_testgen::ssa::Recipe;

fn vary_linkage(module: &mut Module, dice: &mut Dice, choices: &[Linkage]) {
    if let Some(helper) = module.context().find_global("g") {
        let linkage = dice.pick(choices);
        module.context_mut().edit_global(helper, |data| data.linkage = linkage);
    }
}

/// Small functions, so that each often lacks some kind of effect.
pub fn function_attrs(dice: &mut Dice) -> Module {
    let recipe = Recipe::default().size(4, 2).with(Callees, 60).with(Calls, 15).with(Integers, 20);
    let recipe = recipe
        .with(OrderedAccesses, 5)
        .with(Addresses, 10)
        .with(PartialAccesses, 8)
        .with(Exceptions, 6);
    let mut module = recipe.with(EndlessLoops, 4).with(DeadEnds, 3).generate(dice);
    vary_linkage(&mut module, dice, &[Linkage::External, Linkage::Internal, Linkage::LinkOnceOdr]);
    module
}

/// Variables and functions that name each other, of which `@f` reaches some.
pub fn globaldce(dice: &mut Dice) -> Module {
    use Linkage::*;
    let mut module = Recipe::default().size(3, 3).with(Callees, 50).generate(dice);
    vary_linkage(&mut module, dice, &[Internal, External]);
    let comdat = module.context().symbol("group");
    module.comdats.push((comdat, ComdatSelection::Any));
    let mut added: Vec<Global> = Vec::new();
    for number in 0..dice.between(2..=6) {
        let (name, cx) = (format!("extra{number}"), module.context());
        let named = added
            .get(dice.below(added.len() + 1))
            .map_or(cx.zero(Type::PTR), |&it| cx.global_address(it));
        let global = if dice.chance(50) {
            module.context_mut().add_global(name, GlobalData::variable(Type::PTR, Some(named)))
        } else {
            module.add_function(&name, Type::PTR, &[]).map(|(function, cx)| {
                Builder::in_new_block(function, cx).ret(named);
                function.global()
            })
        };
        let (global, linkage) = (
            global.expect("the name is free"),
            dice.pick(&[Internal, Internal, Private, LinkOnceOdr, WeakOdr, External]),
        );
        let comdat = dice.chance(20).then_some(comdat);
        module
            .context_mut()
            .edit_global(global, |data| (data.linkage, data.comdat) = (linkage, comdat));
        added.push(global);
    }
    let main = module.context().find_global("f");
    if let Some((function, cx)) =
        main.filter(|_| dice.chance(60)).and_then(|it| module.function_mut(it))
    {
        let address = cx.global_address(dice.pick(&added));
        Builder::new(function, cx, InsertPoint::Start(function.entry())).freeze(address);
    }
    module
}

/// Calls and `invoke`s of a second function that may have landing pads of its own.
pub fn inline_with_threshold(dice: &mut Dice) -> Module {
    let recipe =
        Recipe::default().size(6, 3).with(Callees, 100).with(Calls, 50).with(Exceptions, 40);
    let mut module = recipe.with(DebugInfo, 30).generate(dice);
    vary_linkage(
        &mut module,
        dice,
        &[Linkage::External, Linkage::Internal, Linkage::LinkOnceOdr, Linkage::Weak],
    );
    module
}

/// A function that calls itself last, or nearly last, with a smaller number.
pub fn tailcallelim(dice: &mut Dice) -> Module {
    let mut module = Module::new();
    let outside =
        module.declare_function("outside", Type::I8, &[Type::PTR]).expect("the name is free");
    let (function, cx) = module
        .add_function("f", Type::I8, &[Type::I8, Type::I8, Type::PTR])
        .expect("the name is free");
    let (own, [count, other, pointer]) =
        (function.global(), [0, 1, 2].map(|it| function.param(it)));
    let mut build = Builder::in_new_block(function, cx);
    let slot = if dice.chance(25) { build.alloca(Type::I8).into() } else { pointer };
    let [base, left, right, done] = [(); 4].map(|()| build.function.add_block());
    let few = build.and(count, cx.int(Type::I8, 3));
    build.switch(few, right, &[(cx.int(Type::I8, 0), base), (cx.int(Type::I8, 2), left)]);
    let mut results = Vec::new();
    for block in [base, left, right] {
        build.switch_to(block).store(few, slot);
        let mut result = if block == base {
            build.call(outside, &[dice.pick(&[pointer, slot])])
        } else {
            let less = build.sub(few, cx.int(Type::I8, 1));
            build.call(own, &[less.into(), dice.pick(&[other, count]), slot])
        };
        if dice.chance(50) {
            let op = dice.pick(&[IntOp::Add, IntOp::Mul, IntOp::And, IntOp::Xor, IntOp::Sub]);
            let flags = if dice.chance(50) { Op::Int(op).allowed_flags() } else { Flags::empty() };
            result = build.with(flags).int_op(op, result, other);
        }
        if dice.chance(50) {
            build.ret(result);
        } else {
            build.jump(done);
            results.push((result.into(), block));
        }
    }
    let result = build.switch_to(done).phi(Type::I8, &results);
    build.ret(result);
    if results.is_empty() {
        build.function.remove_block(done);
    }
    module
}

/// The programs of each pass in the pipeline.
pub fn optimiser(dice: &mut Dice) -> Module {
    use super::{
        dse, gvn, indvars, instsimplify, jump_threading, licm, loop_idiom, loop_unroll, loops,
        sccp, simplifycfg, sroa,
    };
    #[rustfmt::skip]
    let all: [fn(&mut Dice) -> Module; 15] = [
        inline_with_threshold, sroa, gvn, dse, licm, loops, loop_unroll, instsimplify, function_attrs,
        sccp, simplifycfg, jump_threading, tailcallelim, indvars, loop_idiom,
    ];
    dice.pick(&all)(dice)
}
