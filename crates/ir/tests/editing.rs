//! Random edits keep the use lists and the order of instructions in step with the operands.

use passwright_ir::{Builder, Function, InsertPoint, Inst, Module, Type, Use, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn assert_consistent(function: &Function, insts: &[Inst]) {
    assert_eq!(function.all_insts().collect::<Vec<_>>(), insts);
    assert!(insts.windows(2).all(|pair| function.comes_before(pair[0], pair[1])));
    for &value in insts {
        let operands = |&user: &Inst| {
            function
                .operands(user)
                .iter()
                .enumerate()
                .map(move |(index, &operand)| (Use { user, index }, operand))
        };
        let expected: Vec<Use> = insts
            .iter()
            .flat_map(operands)
            .filter(|&(_, operand)| operand == value.into())
            .map(|(at, _)| at)
            .collect();
        assert_eq!(function.uses(value).count(), expected.len());
        assert!(function.uses(value).all(|at| expected.contains(&at)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn use_lists_mirror_operands(edits in prop::collection::vec((0..8u8, any::<usize>(), any::<usize>()), 0..60)) {
        let mut module = Module::new();
        let (function, cx) = module.add_function("f", Type::VOID, &[Type::I8]).unwrap();
        let param = function.param(0);
        let mut insts = vec![Builder::in_new_block(function, cx).add(param, param)];
        for (edit, first, second) in edits {
            let place = first % insts.len();
            let (inst, other) = (insts[place], insts[second % insts.len()]);
            match edit {
                0..=2 => insts.insert(place, Builder::new(function, cx, InsertPoint::Before(inst)).add(other, inst)),
                3 | 4 => function.push_operand(inst, other),
                5 => function.truncate_operands(inst, second % 4),
                6 if inst != other => function.replace_inst(insts.remove(place), other),
                _ => {
                    function.move_inst(insts.remove(place), InsertPoint::End(function.entry()));
                    insts.push(inst);
                }
            }
            assert_consistent(function, &insts);
        }
    }
}

#[test]
fn order_holds_when_one_gap_is_used_up() {
    let mut module = Module::new();
    let (function, cx) = module.add_function("f", Type::VOID, &[Type::I8]).unwrap();
    let param: Value = function.param(0);
    let mut build = Builder::in_new_block(function, cx);
    let (first, last) = (build.freeze(param), build.ret_void());
    for _ in 0..20_000 {
        build.move_to(InsertPoint::After(first)).freeze(param);
        build.move_to(InsertPoint::Before(last)).freeze(param);
    }
    let insts: Vec<Inst> = function.all_insts().collect();
    assert!(insts.windows(2).all(|pair| function.comes_before(pair[0], pair[1])));
}
