//! A pass with a bug, and the test that finds it. This prints a function of two instructions and an
//! input on which the pass breaks it, and fails.

use passwright_core::{Changed, IntOp, Remarks};
use passwright_ir::{Context, Cursor, Function, Op, Type};
use passwright_testgen::ssa::{Body, Recipe};
use passwright_testgen::{Dice, Property, strategy};
use proptest::test_runner::{Config, RngSeed};

/// Turns `sdiv x, 2` into `ashr x, 1`, which rounds a negative `x` the wrong way.
fn halve_by_shifting(function: &mut Function, cx: &Context, _: &mut Remarks) -> Changed {
    let mut changed = Changed::No;
    let mut cursor = Cursor::new(function, cx);
    while let Some(inst) = cursor.next_inst() {
        let data = *cursor.function.inst(inst);
        if let (Op::Int(IntOp::SDiv), &[x, divisor]) = (data.op, cursor.function.operands(inst))
            && cx.as_int(divisor).and_then(|divisor| divisor.to_i64()) == Some(2)
        {
            let shift = cursor.build().ashr(x, cx.int(data.ty, 1));
            cursor.replace(shift);
            changed = Changed::Yes;
        }
    }
    changed
}

/// Ordinary programs, with many of the divisions that the pass looks for.
fn programs(dice: &mut Dice) -> passwright_ir::Module {
    fn halving(body: &mut Body<'_>) {
        let (x, two) = (body.value(Type::I8), body.cx.int(Type::I8, 2));
        let half = body.build().sdiv(x, two);
        body.observe(half);
    }
    Recipe::default().statement(50, halving).generate(dice)
}

proptest::proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    })]

    // In a crate of your own, this has `#[test]` on it.
    fn the_pass_is_right(module in strategy(programs)) {
        Property::of_pass(halve_by_shifting).test(&module)?;
    }
}

fn main() {
    the_pass_is_right();
}

#[test]
fn the_bug_is_found_and_reduced() {
    let panic = std::panic::catch_unwind(the_pass_is_right).expect_err("the pass is wrong");
    let message = panic.downcast_ref::<String>().expect("proptest explains itself");
    let (fault, module) = message.split_once("minimal failing input").expect("it has a module");
    assert!(fault.contains("the result differs"), "{message}");
    let insts = module.lines().filter(|line| line.starts_with("  ")).count();
    assert!(module.contains(" = sdiv ") && insts <= 4, "{message}");
}
