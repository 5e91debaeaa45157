//! A pass with a bug, and the test that finds it. This prints a function of two instructions and an
//! input on which the pass breaks it, and fails.

use passwright_core::{Changed, IntOp, Remarks};
use passwright_ir::{Context, Function, Op};
use passwright_testgen::{Property, ssa::Recipe, strategy};
use proptest::proptest;

/// Turns `sdiv x, 2` into `ashr x, 1`, which rounds a negative `x` the wrong way.
fn halve_by_shifting(function: &mut Function, cx: &Context, _: &mut Remarks) -> Changed {
    let mut changed = Changed::No;
    for inst in function.all_insts().collect::<Vec<_>>() {
        let ty = function.inst(inst).ty;
        if function.op(inst) == Op::Int(IntOp::SDiv)
            && function.operand(inst, 1) == cx.int(ty, 2).into()
        {
            function.edit_inst(inst, |data| data.op = Op::Int(IntOp::AShr));
            function.set_operand(inst, 1, cx.int(ty, 1));
            changed = Changed::Yes;
        }
    }
    changed
}

// In a crate of your own, this function has `#[test]` on it.
proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(5000))]
    fn main(module in strategy(|dice| Recipe::default().generate(dice))) {
        Property::of_pass(halve_by_shifting).test(&module)?;
    }
}
